//! What the tests are written with.

pub mod browser;
pub mod fixtures;
pub mod old_schemas;
pub mod site;

use std::{
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    process::Stdio,
    time::{Duration, Instant},
};

use gfxtriage::internal::{
    ScratchDatabase, Store,
    postgres::{PrivatePostgres, Settings},
    standin::{StandIn, TOKEN},
    world::Repo,
};
use serde_json::Value;
use sqlx::ConnectOptions;
use tempfile::TempDir;
use tokio::{process::Command, sync::OnceCell};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_gfxtriage");

/// Never dropped: the launcher's watchdog stops it when the test process has ended.
static CLUSTER: OnceCell<PrivatePostgres> = OnceCell::const_new();

async fn cluster() -> &'static PrivatePostgres {
    let start = async || {
        let settings = Settings {
            // Not under the checkout, which Postgres's user may be unable to enter.
            data_dir: format!("/tmp/gfxtriage-tests-{}", nix::unistd::geteuid()).into(),
            bin_dir: std::env::var_os("GFXTRIAGE_POSTGRES_BIN").map(PathBuf::from),
            download_url: std::env::var("GFXTRIAGE_POSTGRES_URL").ok(),
            program: PROGRAM.into(),
        };
        PrivatePostgres::start(&settings).await.unwrap()
    };
    CLUSTER.get_or_init(start).await
}

/// A working folder and an environment for the program, which sees nothing of the caller's.
pub struct Sandbox {
    pub folder: TempDir,
    variables: Vec<(String, String)>,
    database: Option<ScratchDatabase>,
}

pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// With a database of its own.
    pub async fn new() -> Self {
        let database = ScratchDatabase::create(&cluster().await.connect_options()).await.unwrap();
        let mut sandbox = Self::without_database();
        sandbox.set("DATABASE_URL", database.connect_options().to_url_lossy());
        sandbox.database = Some(database);
        sandbox
    }

    pub fn without_database() -> Self {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        std::fs::set_permissions(folder.path(), std::fs::Permissions::from_mode(0o755)).unwrap();
        let passed_on = ["PATH", "GFXTRIAGE_POSTGRES_BIN", "GFXTRIAGE_POSTGRES_URL"];
        let variables =
            std::env::vars().filter(|(name, _)| passed_on.contains(&name.as_str())).collect();
        let mut sandbox = Self { folder, variables, database: None };
        sandbox.set("GFXTRIAGE_DATA_DIR", sandbox.path("data").display().to_string());
        sandbox.set("GITHUB_API_URL", "http://127.0.0.1:1");
        sandbox.set("BUILDKITE_API_URL", "http://127.0.0.1:1");
        sandbox
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.variables.push((name.to_owned(), value.to_string()));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub async fn github(&mut self, repos: Vec<Repo>) -> StandIn {
        let standin = StandIn::start(repos).await.unwrap();
        self.aim_at(&standin);
        standin
    }

    /// Gives it the addresses and tokens of the stand-in's CI services.
    pub fn aim_at(&mut self, standin: &StandIn) {
        self.set("GITHUB_API_URL", &standin.url);
        self.set("BUILDKITE_API_URL", standin.buildkite_url());
        for name in ["GITHUB_TOKEN", "BUILDKITE_API_TOKEN", "JENKINS_TOKEN"] {
            self.set(name, TOKEN);
        }
    }

    pub async fn store(&self) -> Store {
        Store::open(self.database.as_ref().unwrap().connect_options()).await.unwrap()
    }

    pub async fn connect(&self) -> sqlx::PgConnection {
        self.database.as_ref().unwrap().connect_options().connect().await.unwrap()
    }

    pub async fn sql(&self, statements: &'static str) {
        sqlx::raw_sql(statements).execute(&mut self.connect().await).await.unwrap();
    }

    pub async fn count(&self, query: &'static str) -> i64 {
        sqlx::query_scalar(query).fetch_one(&mut self.connect().await).await.unwrap()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        command.args(shlex::split(line).unwrap()).current_dir(&self.folder);
        command.env_clear().envs(self.variables.iter().cloned());
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        command
    }

    pub async fn run(&self, line: &str) -> Finished {
        let output = tokio::time::timeout(Duration::from_secs(300), self.command(line).output());
        let output = output.await.unwrap_or_else(|_| panic!("`{line}` hangs")).unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Finished {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub async fn ok(&self, line: &str) -> Finished {
        let finished = self.run(line).await;
        assert_eq!(finished.code, Some(0), "`{line}` failed: {}", finished.stderr);
        finished
    }

    pub async fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("--json {line}")).await.stdout).unwrap()
    }

    /// Asserts exit 1, no results, and one message with each of the phrases.
    pub async fn fails(&self, line: &str, phrases: &[&str]) {
        let Finished { code, stdout, stderr } = self.run(line).await;
        assert_eq!((code, stdout.as_str()), (Some(1), ""), "`{line}`: {stderr}");
        assert_eq!(
            stderr.lines().filter(|line| line.starts_with("error: ")).count(),
            1,
            "{stderr}"
        );
        for phrase in phrases {
            assert!(stderr.contains(phrase), "`{line}` does not say `{phrase}`: {stderr}");
        }
    }
}

/// The named fields of each item of a list, as one line per item. `a.b` reaches into an object.
pub fn lines(list: &Value, fields: &str) -> Vec<String> {
    let line = |item: &Value| {
        let values =
            fields.split(' ').map(|field| item.pointer(&format!("/{}", field.replace('.', "/"))));
        values.map(|value| plain(value.unwrap_or(&Value::Null))).collect::<Vec<_>>().join(" ")
    };
    list.as_array().unwrap().iter().map(line).collect()
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(plain).collect::<Vec<_>>().join(","))
        }
        other => other.to_string(),
    }
}

pub async fn wait_until(what: &str, mut is_so: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !is_so().await {
        assert!(started.elapsed() < Duration::from_secs(120), "waited in vain until {what}");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

impl Sandbox {
    /// Points later commands at the database that a demo has made for itself.
    pub async fn use_database_of(&mut self, demo: &site::Site) {
        self.set("DATABASE_URL", database_of(demo).await.to_url_lossy());
    }

    pub async fn connect_to_demo(&self, demo: &site::Site) -> sqlx::PgConnection {
        database_of(demo).await.connect().await.unwrap()
    }

    /// Stores a report as project `p`'s run of so many days ago.
    pub async fn import(&self, target: &str, days: i64, report: String) {
        self.write("r.xml", report);
        self.ok(&format!(
            "import r.xml --project p --target {target} --at {}",
            fixtures::days_ago(days).to_rfc3339()
        ))
        .await;
    }
}

async fn database_of(demo: &site::Site) -> sqlx::postgres::PgConnectOptions {
    let name = demo.log.split("database ").nth(1).unwrap().split_whitespace().next().unwrap();
    cluster().await.connect_options().database(name)
}
