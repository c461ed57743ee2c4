//! The Postgres that the product runs for itself when no `DATABASE_URL` is set.
//!
//! Commands that run at the same time share it. Each holds a shared lock on `users.lock`, which
//! the kernel drops however the command ends, and each has a watchdog process that outlives it
//! and stops the server if no such lock is left. `control.lock` keeps starts and stops apart.

mod binaries;
mod download;
mod server;

use std::{
    fs::File,
    io,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use sqlx::postgres::PgConnectOptions;

use self::server::Server;

/// The hidden subcommand that runs [`watch`].
pub const WATCHDOG_COMMAND: &str = "postgres-watchdog";

#[derive(Clone, Debug)]
pub struct Settings {
    pub data_dir: PathBuf,
    /// The folder that holds `initdb`.
    pub bin_dir: Option<PathBuf>,
    pub download_url: Option<String>,
    /// The `gfxtriage` executable, which is run as the watchdog.
    pub program: PathBuf,
}

/// A claim on the running server, given up on drop.
pub struct PrivatePostgres {
    server: Arc<Server>,
    user_lock: File,
    watchdog: Child,
    reviver: tokio::task::AbortHandle,
}

impl PrivatePostgres {
    pub async fn start(settings: &Settings) -> Result<Self> {
        let folder = server::prepare_folder(&settings.data_dir)?;
        let _control = lock_control(&folder).await?;
        let bin_dir = binaries::find(settings, &folder, server::major_version(&folder)).await?;
        let server = Arc::new(Server::new(folder, bin_dir)?);
        let user_lock = lock_file(&server.folder, "users.lock")?;
        user_lock.lock_shared()?;
        let watchdog = Command::new(&settings.program)
            .arg(WATCHDOG_COMMAND)
            .arg(&server.folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Its own group keeps it alive through Ctrl-C.
            .process_group(0)
            .spawn()
            .context("cannot start the process that stops the private Postgres")?;
        server.ensure_running().await?;
        let reviver = tokio::spawn(revive(Arc::clone(&server))).abort_handle();
        Ok(Self { server, user_lock, watchdog, reviver })
    }

    pub fn connect_options(&self) -> PgConnectOptions {
        self.server.connect_options()
    }
}

impl Drop for PrivatePostgres {
    fn drop(&mut self) {
        self.reviver.abort();
        let _ = self.user_lock.unlock();
        // Waiting closes its input first. Once it is over, the server's files are at rest.
        let _ = self.watchdog.wait();
        self.server.reap();
    }
}

/// Starts the server again whenever it dies.
async fn revive(server: Arc<Server>) {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        if server::running_pid(&server.folder).is_none()
            && let Ok(_control) = lock_control(&server.folder).await
            && let Err(error) = server.ensure_running().await
        {
            tracing::error!("{error:#}");
        }
    }
}

/// The watchdog: waits for its parent to go, then stops the server unless another command uses it.
pub fn watch(folder: &Path) -> Result<()> {
    io::copy(&mut io::stdin(), &mut io::sink())?;
    let control = lock_file(folder, "control.lock");
    let users = lock_file(folder, "users.lock");
    let (control, users) = (control?, users?);
    control.lock()?;
    // A killed parent's pipe may close a moment before its lock is dropped.
    for _ in 0..5 {
        if users.try_lock().is_ok() {
            server::stop(folder);
            return Ok(users.unlock()?);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

async fn lock_control(folder: &Path) -> Result<File> {
    let control = lock_file(folder, "control.lock")?;
    Ok(tokio::task::spawn_blocking(move || control.lock().map(|()| control)).await??)
}

fn lock_file(folder: &Path, name: &str) -> Result<File> {
    let path = folder.join(name);
    File::options()
        .create(true)
        .append(true)
        .open(&path)
        .with_context(|| format!("cannot open {}", path.display()))
}
