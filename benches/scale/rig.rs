//! The running Postgres, the program, and the clock.

use std::{
    path::PathBuf,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use gfxtriage::internal::postgres::{PrivatePostgres, Settings};
use sqlx::{AssertSqlSafe, ConnectOptions, postgres::PgConnectOptions};

const PROGRAM: &str = env!("CARGO_BIN_EXE_gfxtriage");

pub struct Rig {
    pub folder: PathBuf,
    server: PrivatePostgres,
}

impl Rig {
    pub async fn start() -> Self {
        let folder =
            std::env::temp_dir().join(format!("gfxtriage-bench-{}", nix::unistd::geteuid()));
        let settings = Settings {
            data_dir: folder.clone(),
            bin_dir: None,
            download_url: None,
            program: PROGRAM.into(),
        };
        Self { server: PrivatePostgres::start(&settings).await.unwrap(), folder }
    }

    pub fn database(&self, name: &str) -> PgConnectOptions {
        self.server.connect_options().database(name)
    }

    pub async fn execute(&self, database: &str, statement: String) {
        sqlx::raw_sql(AssertSqlSafe(statement))
            .execute(&mut self.database(database).connect().await.unwrap())
            .await
            .unwrap();
    }

    /// An empty database with the product's tables. Commits wait for the disk, as they do for users.
    pub async fn renew(&self, name: &str) {
        self.execute("postgres", format!("DROP DATABASE IF EXISTS {name} WITH (FORCE)")).await;
        self.execute("postgres", format!("CREATE DATABASE {name}")).await;
        seconds(&mut self.command(name, "runs list"));
    }

    pub fn command(&self, database: &str, line: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        command
            .args(line.split(' '))
            .current_dir(&self.folder)
            .env_clear()
            .envs(std::env::vars().filter(|(name, _)| name == "PATH"));
        command
            .env("DATABASE_URL", self.database(database).to_url_lossy().as_str())
            .env("GFXTRIAGE_DATA_DIR", &self.folder);
        command
    }
}

pub fn seconds(command: &mut Command) -> f64 {
    let started = Instant::now();
    let status = command
        .stdout(Stdio::null())
        .status()
        .unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program()));
    assert!(status.success(), "{:?} failed", command.get_program());
    started.elapsed().as_secs_f64()
}

/// With the most memory that the process had.
pub fn seconds_and_mib(command: &mut Command) -> (f64, u64) {
    let started = Instant::now();
    let mut process = command.stdout(Stdio::null()).spawn().unwrap();
    let mut peak = 0;
    while process.try_wait().unwrap().is_none() {
        peak = peak_mib(process.id()).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(5));
    }
    assert!(process.wait().unwrap().success(), "{:?} failed", command.get_program());
    (started.elapsed().as_secs_f64(), peak)
}

/// The most memory that it has had, read from Linux's /proc while it runs.
pub fn peak_mib(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse::<u64>().ok()? / 1024)
}

pub fn percentile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() as f64 * share).ceil() as usize).saturating_sub(1)]
}
