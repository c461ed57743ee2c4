//! Creates, starts and stops the private cluster.

use std::{
    fs::{self, File, Permissions},
    io,
    os::unix::{
        fs::{DirBuilderExt, MetadataExt, PermissionsExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
    sync::{Mutex, MutexGuard, PoisonError},
    thread::JoinHandle,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use nix::{
    sys::signal::{Signal, kill},
    unistd::{Pid, User, geteuid},
};
use sqlx::{Connection, PgConnection, postgres::PgConnectOptions};

const START_TIMEOUT: Duration = Duration::from_secs(300);
const STOP_TIMEOUT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(10);
/// A socket's whole path must fit in about 100 bytes.
const MAX_SOCKET_FOLDER_BYTES: usize = 80;

pub struct Server {
    pub folder: PathBuf,
    bin_dir: PathBuf,
    socket_dir: PathBuf,
    /// Postgres refuses to run as root, so root runs it as this user.
    owner: Option<User>,
    /// Waits for the server that this process launched, so that it leaves no zombie.
    reaper: Mutex<Option<JoinHandle<io::Result<ExitStatus>>>>,
}

/// Makes `<data dir>/postgres`, which holds the cluster, its log and the locks.
pub fn prepare_folder(data_dir: &Path) -> Result<PathBuf> {
    let folder = data_dir.join("postgres");
    let remedy = || {
        format!(
            "cannot write to {}; set GFXTRIAGE_DATA_DIR to a folder of yours, or set DATABASE_URL",
            data_dir.display()
        )
    };
    if geteuid().is_root() {
        // The server's user has to pass through the product's own folders, whatever the umask.
        let missing: Vec<&Path> = folder.ancestors().take_while(|path| !path.exists()).collect();
        fs::create_dir_all(&folder).with_context(remedy)?;
        for path in missing.into_iter().chain([data_dir]).filter(|path| path.exists()) {
            fs::set_permissions(path, Permissions::from_mode(path.metadata()?.mode() | 0o011))?;
        }
    } else {
        fs::create_dir_all(&folder).with_context(remedy)?;
    }
    Ok(folder.canonicalize()?)
}

pub fn major_version(folder: &Path) -> Option<u32> {
    fs::read_to_string(folder.join("data/PG_VERSION")).ok()?.trim().parse().ok()
}

impl Server {
    pub fn new(folder: PathBuf, bin_dir: PathBuf) -> Result<Self> {
        let owner = geteuid().is_root().then(|| unprivileged_user(&folder)).transpose()?;
        let mut socket_dir = folder.join("socket");
        // Postgres reads the setting as a list, with quoting of its own.
        let is_plain = socket_dir.to_str().is_some_and(|path| !path.contains([',', '"', ' ']));
        if socket_dir.as_os_str().len() > MAX_SOCKET_FOLDER_BYTES || !is_plain {
            let digest = blake3::hash(folder.as_os_str().as_encoded_bytes()).to_hex();
            socket_dir = PathBuf::from(format!("/tmp/gfxtriage-{}", &digest[..16]));
        }
        Ok(Self { folder, bin_dir, socket_dir, owner, reaper: Mutex::default() })
    }

    pub fn connect_options(&self) -> PgConnectOptions {
        (PgConnectOptions::new_without_pgpass().socket(&self.socket_dir).port(5432))
            .username("gfxtriage")
            .database("postgres")
            .ssl_mode(sqlx::postgres::PgSslMode::Disable)
    }

    /// The caller holds the control lock.
    pub async fn ensure_running(&self) -> Result<()> {
        self.make_private_dir(&self.socket_dir)?;
        if major_version(&self.folder).is_none() {
            self.create_cluster()?;
        }
        let started = Instant::now();
        let mut launches = 0;
        loop {
            if let Ok(connection) = PgConnection::connect_with(&self.connect_options()).await {
                return Ok(connection.close().await?);
            }
            let is_starting = self.reaper().as_ref().is_some_and(|reaper| !reaper.is_finished());
            if !is_starting && running_pid(&self.folder).is_none() {
                // The processes of a killed server need a moment to let go of its memory.
                ensure!(launches < 10, "the private Postgres does not start: {}", self.log_tail());
                tokio::time::sleep(POLL * 5 * launches).await;
                launches += 1;
                let mut server = self.launch()?;
                *self.reaper() = Some(std::thread::spawn(move || server.wait()));
            }
            ensure!(
                started.elapsed() < START_TIMEOUT,
                "the private Postgres does not answer: {}",
                self.log_tail()
            );
            tokio::time::sleep(POLL).await;
        }
    }

    /// Once the server has stopped, waits for the last of its process.
    pub fn reap(&self) {
        let started = Instant::now();
        let is_alive = || self.reaper().as_ref().is_some_and(|reaper| !reaper.is_finished());
        while is_alive() && running_pid(&self.folder).is_none() && started.elapsed() < POLL * 100 {
            std::thread::sleep(POLL / 10);
        }
    }

    fn reaper(&self) -> MutexGuard<'_, Option<JoinHandle<io::Result<ExitStatus>>>> {
        self.reaper.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Built aside and then renamed, so that a kill halfway leaves no broken cluster.
    fn create_cluster(&self) -> Result<()> {
        tracing::info!("creating a private Postgres in {}", self.folder.display());
        for entry in fs::read_dir(&self.folder)?.flatten() {
            if entry.file_name().to_string_lossy().starts_with("unfinished-") {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        let unfinished = self.folder.join(format!("unfinished-{}", std::process::id()));
        self.make_private_dir(&unfinished)?;
        let output = (self.command("initdb").arg("--pgdata").arg(&unfinished))
            .args(["--username=gfxtriage", "--auth=trust", "--encoding=UTF8", "--no-locale"])
            .output()
            .with_context(|| self.cannot_run("initdb"))?;
        ensure!(
            output.status.success(),
            "initdb failed: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(fs::rename(unfinished, self.folder.join("data"))?)
    }

    fn launch(&self) -> Result<std::process::Child> {
        // No server runs, so these are a killed one's. Its id may by now be another process's.
        let _ = fs::remove_file(self.folder.join("data/postmaster.pid"));
        let _ = fs::remove_file(self.socket_dir.join(".s.PGSQL.5432.lock"));
        let log = File::create(self.folder.join("server.log"))?;
        (self
            .command("postgres")
            .arg("-D")
            .arg(self.folder.join("data"))
            .arg("-k")
            .arg(&self.socket_dir))
        .args(["-p", "5432", "-c", "listen_addresses=", "-c", "max_connections=200"])
        .args(["-c", "shared_buffers=512MB", "-c", "log_checkpoints=off"])
        .stdout(log.try_clone()?)
        .stderr(log)
        .process_group(0)
        .spawn()
        .with_context(|| self.cannot_run("postgres"))
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.bin_dir.join(program));
        // The server has no use for the product's secrets, nor for the user's PG* variables.
        command.env_clear().current_dir("/").stdin(Stdio::null());
        command.envs(
            std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "LD_LIBRARY_PATH"),
        );
        // With no locale, macOS starts a thread to look one up, and Postgres then refuses to run.
        command.env("LC_ALL", "C");
        if let Some(owner) = &self.owner {
            command.uid(owner.uid.as_raw()).gid(owner.gid.as_raw());
        }
        command
    }

    fn cannot_run(&self, program: &str) -> String {
        let user = self.owner.as_ref().map(|owner| format!(" as user {}", owner.name));
        format!("cannot run {}{}", self.bin_dir.join(program).display(), user.unwrap_or_default())
    }

    /// Whoever can enter the socket's folder is the database's superuser.
    fn make_private_dir(&self, path: &Path) -> Result<()> {
        let uid = self.owner.as_ref().map_or(geteuid(), |owner| owner.uid).as_raw();
        if fs::DirBuilder::new().mode(0o700).create(path).is_ok() {
            chown(path, Some(uid), None)?;
        }
        let found =
            path.symlink_metadata().with_context(|| format!("cannot create {}", path.display()))?;
        ensure!(
            found.is_dir() && found.uid() == uid,
            "{} belongs to another user; run as that user, or set GFXTRIAGE_DATA_DIR to another folder",
            path.display()
        );
        Ok(fs::set_permissions(path, Permissions::from_mode(0o700))?)
    }

    fn log_tail(&self) -> String {
        let log = fs::read_to_string(self.folder.join("server.log")).unwrap_or_default();
        let lines: Vec<&str> = log.lines().collect();
        lines[lines.len().saturating_sub(4)..].join("\n")
    }
}

fn unprivileged_user(folder: &Path) -> Result<User> {
    let cluster_owner =
        folder.join("data").metadata().ok().map(|data| data.uid()).filter(|&uid| uid != 0);
    let user = match cluster_owner {
        Some(uid) => User::from_uid(uid.into())?,
        None => User::from_name("postgres")?.or(User::from_name("nobody")?),
    };
    let user =
        user.context("Postgres cannot run as root, and there is no user `postgres` or `nobody`")?;
    for parent in folder.ancestors() {
        let found = parent.metadata()?;
        let may_enter = match () {
            () if found.uid() == user.uid.as_raw() => 0o100,
            () if found.gid() == user.gid.as_raw() => 0o010,
            () => 0o001,
        };
        if found.mode() & may_enter == 0 {
            bail!(
                "Postgres cannot run as root, and user {} may not enter {}; set GFXTRIAGE_DATA_DIR \
                 to a folder outside it, such as /var/lib/gfxtriage",
                user.name,
                parent.display()
            );
        }
    }
    Ok(user)
}

/// The server's process, unless its pid file is only what a killed one left.
pub fn running_pid(folder: &Path) -> Option<Pid> {
    let pid_file = fs::read_to_string(folder.join("data/postmaster.pid")).ok()?;
    let pid = Pid::from_raw(pid_file.lines().next()?.parse().ok().filter(|&pid| pid > 1)?);
    kill(pid, None).ok()?;
    // Where there is a /proc, it tells a zombie and a reused id from the server.
    let is_ours = |arguments: Vec<u8>| {
        memchr::memmem::find(&arguments, folder.join("data").as_os_str().as_encoded_bytes())
            .is_some()
    };
    fs::read(format!("/proc/{pid}/cmdline")).map_or(true, is_ours).then_some(pid)
}

pub fn stop(folder: &Path) {
    let started = Instant::now();
    // A server whose parent was killed just after launching it has no pid file yet.
    while running_pid(folder).is_none() && started.elapsed() < POLL * 20 {
        std::thread::sleep(POLL);
    }
    let Some(pid) = running_pid(folder) else { return };
    let _ = kill(pid, Signal::SIGINT);
    while running_pid(folder).is_some() && started.elapsed() < STOP_TIMEOUT {
        std::thread::sleep(POLL / 2);
    }
}
