//! The inbox, causes, known issues and tickets.
