//! The Postgres that the program starts for itself.

use std::{os::unix::fs::PermissionsExt, path::PathBuf};

use axum::{Router, http::HeaderMap, routing::get};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use sha2::Digest;
use sqlx::ConnectOptions;

use crate::support::{
    PROGRAM, Sandbox,
    fixtures::{junit, tar_gz},
    site::Site,
    wait_until,
};

const IMPORT: &str = "import r.xml --project p --target gfx942";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::without_database();
    sandbox.write("r.xml", junit("a!"));
    sandbox
}

fn server(sandbox: &Sandbox) -> Option<Pid> {
    let text = std::fs::read_to_string(sandbox.path("data/postgres/data/postmaster.pid")).ok()?;
    Some(Pid::from_raw(text.lines().next()?.parse().ok()?))
}

#[tokio::test]
async fn commands_share_one_server_which_survives_kills_and_stops_after_the_last() {
    let sandbox = sandbox();
    tokio::join!(sandbox.ok(IMPORT), sandbox.ok(IMPORT), sandbox.ok("runs list"));
    assert_eq!(server(&sandbox), None);

    let mut site = Site::start(&sandbox, "serve").await;
    let first = server(&sandbox).unwrap();
    sandbox.ok(&format!("{IMPORT} --branch release")).await;
    assert_eq!(server(&sandbox), Some(first));
    let options = sqlx::postgres::PgConnectOptions::new_without_pgpass()
        .socket(sandbox.path("data/postgres/socket"));
    let mut db =
        options.port(5432).username("gfxtriage").database("postgres").connect().await.unwrap();
    let settings: String = sqlx::query_scalar(
        "SELECT concat_ws(',', current_setting('fsync'), current_setting('listen_addresses'))",
    )
    .fetch_one(&mut db)
    .await
    .unwrap();
    assert_eq!(settings, "on,");

    kill(first, Signal::SIGKILL).unwrap();
    wait_until("another server runs", async || server(&sandbox).is_some_and(|pid| pid != first))
        .await;
    wait_until("the pages are back", async || site.get("/").await.says("2 open failures")).await;

    site.process.kill().await.unwrap();
    wait_until("the server has stopped", async || server(&sandbox).is_none()).await;
    assert_eq!(sandbox.json("runs list").await.as_array().unwrap().len(), 2);
}

/// Root runs the server as another user; this takes the path that everyone else does.
#[tokio::test]
async fn a_plain_user_keeps_the_data_in_a_home_with_a_long_path() {
    let sandbox = sandbox();
    let home = sandbox.path(&format!("a home, {}", "x".repeat(100)));
    std::fs::create_dir(&home).unwrap();
    std::fs::set_permissions(&home, std::fs::Permissions::from_mode(0o777)).unwrap();
    let copied =
        tokio::process::Command::new("cp").arg(PROGRAM).arg(sandbox.path("gfxtriage")).status();
    assert!(copied.await.unwrap().success());
    let mut command = tokio::process::Command::new(sandbox.path("gfxtriage"));
    command.args(IMPORT.split(' ')).current_dir(&sandbox.folder).env("HOME", &home);
    command.env_remove("DATABASE_URL").env_remove("GFXTRIAGE_DATA_DIR").env_remove("XDG_DATA_HOME");
    if nix::unistd::geteuid().is_root() {
        let nobody = nix::unistd::User::from_name("nobody").unwrap().unwrap();
        command.uid(nobody.uid.as_raw()).gid(nobody.gid.as_raw());
    }
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(
        walkdir::WalkDir::new(&home)
            .into_iter()
            .flatten()
            .any(|entry| entry.file_name() == "PG_VERSION")
    );
}

/// Where the server that is running for this sandbox has its programs.
fn bin_dir(sandbox: &Sandbox) -> PathBuf {
    let started_as =
        std::fs::read_to_string(sandbox.path("data/postgres/data/postmaster.opts")).unwrap();
    PathBuf::from(started_as.split(" \"").next().unwrap()).parent().unwrap().to_owned()
}

#[tokio::test]
async fn without_postgres_it_is_downloaded_and_else_the_install_command_is_given() {
    let installed = sandbox();
    installed.ok(IMPORT).await;
    // As Homebrew's, these do not start without a locale.
    let wrapper = |name: &str| {
        format!(
            "#!/bin/sh\n[ \"$1\" = -V ] || [ \"$LC_ALL\" = C ] || exit 1\nexec '{}' \"$@\"\n",
            bin_dir(&installed).join(name).display()
        )
    };
    let archive = tar_gz(&[
        ("pg/bin/initdb", wrapper("initdb").as_bytes()),
        ("pg/bin/postgres", wrapper("postgres").as_bytes()),
    ]);
    let checksum = hex::encode(sha2::Sha256::digest(&archive));
    let serve_archive = async move |headers: HeaderMap| {
        assert!(!headers.contains_key("authorization"));
        archive.clone()
    };
    let broken = b"#!/bin/sh\necho libxml2.so.2 is missing >&2; exit 127";
    let broken = tar_gz(&[("pg/bin/initdb", broken), ("pg/bin/postgres", broken)]);
    let routes = Router::new()
        .route("/broken/pg.tar.gz.sha256", get(hex::encode(sha2::Sha256::digest(&broken))))
        .route("/broken/pg.tar.gz", get(broken))
        .route("/{kind}/pg.tar.gz", get(serve_archive))
        .route("/good/pg.tar.gz.sha256", get(checksum))
        .route("/bad/pg.tar.gz.sha256", get("0000"));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move { axum::serve(listener, routes).await });

    let mut sandbox = sandbox();
    sandbox.set("GITHUB_TOKEN", "secret");
    sandbox.set("GFXTRIAGE_POSTGRES_BIN", "/nowhere");
    for (kind, cause) in [("bad", "SHA-256"), ("missing", "404")] {
        sandbox.set("GFXTRIAGE_POSTGRES_URL", format!("{url}/{kind}/pg.tar.gz"));
        sandbox.fails(IMPORT, &[cause, "Install it with", "DATABASE_URL"]).await;
    }
    sandbox.set("GFXTRIAGE_POSTGRES_URL", format!("{url}/broken/pg.tar.gz"));
    for is_first in [true, false] {
        let stderr = sandbox.run(IMPORT).await.stderr;
        assert!(stderr.contains("does not run on this system (libxml2.so.2"), "{stderr}");
        assert_eq!(stderr.contains("downloading PostgreSQL"), is_first);
    }
    sandbox.set("GFXTRIAGE_POSTGRES_URL", format!("{url}/good/pg.tar.gz"));
    assert!(sandbox.ok(IMPORT).await.stderr.contains("downloading PostgreSQL"));
    assert_eq!(sandbox.ok(IMPORT).await.stderr, "");
}
