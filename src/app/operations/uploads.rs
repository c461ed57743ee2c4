//! Reports that a person imports, or that a CI job pushes.

use std::fs::File;

use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::Semaphore;

pub use crate::ingest::{
    files::NoRoom,
    import::{Destination, Import, Imported, RunOptions},
};
use crate::{
    app::{App, Error, Result, input::Problems},
    config::check_name,
    model::Target,
    recognize::{cut, facts, time},
    store::{events, operations::status::REFUSED_IMPORT},
};

const MAX_REFUSAL_BYTES: usize = 1000;

/// Each upload is held in memory while it is stored.
static TURNS: Semaphore = Semaphore::const_new(2);

/// Where an upload's results belong, as its sender wrote it.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("required" = ["project", "target"]))]
pub struct UploadOptions {
    project: Option<String>,
    target: Option<String>,
    branch: Option<String>,
    variant: Option<String>,
    commit: Option<String>,
    at: Option<String>,
    repo: Option<String>,
    /// Uploads with the same key and commit are one run.
    run: Option<String>,
    /// Tells the shards of a run apart.
    job: Option<String>,
    /// What the tests ran with, such as `driver=6.16.13,rocm=7.1`.
    env: Option<String>,
}

/// Options that have been checked, which is done before the file is received.
pub struct Upload {
    destination: Destination,
    run: RunOptions,
}

impl UploadOptions {
    pub fn check(&self, app: &App) -> Result<Upload> {
        fn typed(option: &Option<String>) -> &str {
            option.as_deref().unwrap_or_default()
        }
        let mut problems = Problems::default();
        for (field, option) in [("project", &self.project), ("target", &self.target)] {
            if option.is_none() {
                problems.add(field, format!("Give a {field}."));
            }
        }
        let project = problems.read("project", typed(&self.project), check_name);
        let target =
            problems.read("target", typed(&self.target), |text| app.config.targets.parse(text));
        let branch = problems.read("branch", typed(&self.branch), check_name);
        let variant = problems.read("variant", typed(&self.variant), check_name);
        let repo = problems.read("repo", typed(&self.repo), str::parse);
        let pairs = |text: &str| -> std::result::Result<Vec<_>, String> {
            text.split(',').map(facts::parse_pair).collect()
        };
        let run = RunOptions {
            facts: problems.read("env", typed(&self.env), pairs).unwrap_or_default(),
            commit: problems.read("commit", typed(&self.commit), check_name),
            at: problems.read("at", typed(&self.at), time::parse),
            key: problems.read("run", typed(&self.run), check_name),
            job: problems.read("job", typed(&self.job), check_name),
        };
        problems.check()?;
        let destination = Destination {
            project: project.unwrap_or_default(),
            repo,
            branch: branch.unwrap_or_else(|| "main".into()),
            target: target.unwrap_or_else(Target::unknown),
            variant: variant.unwrap_or_default(),
        };
        Ok(Upload { destination, run })
    }
}

impl Upload {
    /// Reads a file that has been received, and stores it. One that cannot be read is refused.
    pub async fn store(self, app: &App, actor: &str, file: File) -> Result<Imported> {
        let _turn = TURNS.acquire().await.map_err(anyhow::Error::from)?;
        let runners = app.config.runners.clone();
        let read = move || Import::read_upload(file, self.run, &runners);
        let reading = tokio::task::spawn_blocking(read).await.map_err(anyhow::Error::from)?;
        let import = match reading.map_err(unreadable) {
            Err(Error::Refused(problems)) => {
                note_refusal(app, actor, &self.destination, &problems.to_string()).await?;
                return Err(problems.into());
            }
            other => other?,
        };
        save(app, actor, import, &self.destination).await.map_err(|error| match error {
            Error::Internal(cause) if !cause.is::<sqlx::Error>() => {
                Error::refused("body", format!("{cause}."))
            }
            other => other,
        })
    }
}

fn unreadable(error: anyhow::Error) -> Error {
    if error.is::<NoRoom>() {
        return Error::Internal(error);
    }
    Error::refused("body", format!("Nothing was stored: {error:#}."))
}

/// Puts files that could not be read on the status page, since a CI job's log may go unread.
pub async fn note_refusal(app: &App, actor: &str, place: &Destination, why: &str) -> Result<()> {
    let subject = format!("imports {} on {}", place.project, place.target);
    let why = cut(why, MAX_REFUSAL_BYTES).replace('\0', "");
    events::record_one(&mut app.store.db().await?, actor, &subject, REFUSED_IMPORT, &why).await?;
    Ok(())
}

/// Stores files that have been read, and works out all that follows from them.
pub async fn save(
    app: &App,
    actor: &str,
    import: Import,
    destination: &Destination,
) -> Result<Imported> {
    Ok(import.save(&app.store, &app.config, actor, destination).await?)
}
