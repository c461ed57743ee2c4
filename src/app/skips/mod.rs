//! The skip ledger.
