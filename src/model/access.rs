use serde::Serialize;

/// What a person or a token may do. Each includes those before it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, sqlx::Type, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum Permission {
    Read,
    /// Read, and upload reports
    Upload,
    /// All that a triager may do
    Write,
}

#[derive(Clone, Debug)]
pub struct Identity {
    /// What its changes are recorded under.
    pub name: String,
    pub permission: Permission,
}
