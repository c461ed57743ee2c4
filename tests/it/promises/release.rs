//! The folder in which one release is recorded.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::postgres;
use crate::support::Sandbox;

pub const ANSWERS: &str = "answers.json";
pub const API_DOCUMENT: &str = "openapi.json";
pub const BACKUP: &str = "backup.zip";
pub const DUMP: &str = "database.sql.gz";
pub const SETTINGS: &str = "settings.toml";

/// The content of [`ANSWERS`].
#[derive(Default, Serialize, Deserialize)]
pub struct Recorded {
    /// The rows of each fact, in any order.
    pub facts: BTreeMap<String, Vec<String>>,
    /// The dotted fields of the answer to each API address or command line.
    pub fields: BTreeMap<String, BTreeSet<String>>,
    /// The long flags of each command.
    pub flags: BTreeMap<String, BTreeSet<String>>,
    /// The status of each request outside the API, such as `GET /runs`.
    #[serde(default)]
    pub pages: BTreeMap<String, u16>,
}

pub struct Release {
    pub name: String,
    pub recorded: Recorded,
    folder: PathBuf,
}

impl Release {
    pub fn read(folder: &Path) -> Self {
        let answers = std::fs::read(folder.join(ANSWERS)).unwrap();
        Self {
            name: folder.file_name().unwrap().display().to_string(),
            recorded: serde_json::from_slice(&answers).unwrap(),
            folder: folder.canonicalize().unwrap(),
        }
    }

    /// One for each subfolder that holds a dump.
    pub fn all_in(parent: &Path) -> Vec<Self> {
        let folders = std::fs::read_dir(parent).unwrap().map(|entry| entry.unwrap().path());
        let releases: Vec<Self> = folders
            .filter(|folder| folder.join(DUMP).exists())
            .map(|folder| Self::read(&folder))
            .collect();
        assert!(!releases.is_empty(), "{} holds no release", parent.display());
        releases
    }

    pub fn file(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.folder.join(name))
            .unwrap_or_else(|error| panic!("{}/{name}: {error}", self.name))
    }

    pub fn api_document(&self) -> serde_json::Value {
        serde_json::from_slice(&self.file(API_DOCUMENT)).unwrap()
    }

    /// The database as the release left it. The first command to open it upgrades it.
    pub async fn load_dump(&self) -> Sandbox {
        let sandbox = Sandbox::new().await;
        postgres::load(&sandbox, &self.file(DUMP)).await;
        sandbox
    }

    pub async fn restore_backup(&self) -> Sandbox {
        let sandbox = Sandbox::new().await;
        sandbox.write(BACKUP, self.file(BACKUP));
        sandbox.ok(&format!("restore {BACKUP}")).await;
        sandbox
    }
}
