//! Pull requests and backports.
