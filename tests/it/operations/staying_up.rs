//! A server among silent clients, killed uploads, restores, and other projects' imports.

use std::time::Duration;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::{Sandbox, fixtures::junit, lines, site::Site, wait_until};

async fn connect(site: &Site, sent: &str) -> TcpStream {
    let mut stream = TcpStream::connect(site.url.trim_start_matches("http://")).await.unwrap();
    stream.write_all(sent.as_bytes()).await.unwrap();
    stream
}

#[tokio::test]
async fn connections_that_fall_silent_are_closed() {
    let sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let closed = async |sent| connect(&site, sent).await.read_to_end(&mut Vec::new()).await;
    let whole = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n";
    let all = futures_util::future::join_all(["", "GET / HT", whole].map(closed));
    let ends = tokio::time::timeout(Duration::from_secs(120), all).await.unwrap();
    assert!(ends.iter().all(Result::is_ok));
}

#[tokio::test]
async fn a_killed_upload_leaves_no_file() {
    let mut sandbox = Sandbox::new().await;
    let folder = sandbox.path("temporary");
    std::fs::create_dir(&folder).unwrap();
    sandbox.set("TMPDIR", folder.display());
    let mut site = Site::start(&sandbox, "serve --no-worker").await;
    let head = "POST /api/v1/uploads?project=p&target=gfx942 HTTP/1.1\r\nHost: localhost\r\n\
                Content-Length: 1000\r\nExpect: 100-continue\r\n\r\n";
    // The server asks for the body once it has a place for it.
    let mut upload = connect(&site, head).await;
    let mut answer = [0; 12];
    upload.read_exact(&mut answer).await.unwrap();
    assert_eq!(&answer, b"HTTP/1.1 100");
    site.process.kill().await.unwrap();
    assert_eq!(folder.read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn a_server_that_stays_up_through_a_restore_shows_the_restored_results() {
    let other = Sandbox::new().await;
    other.import("gfx942", 1, junit("x- y z")).await;
    other.ok("backup all.zip").await;
    let restore = format!("restore {}", other.path("all.zip").display());
    let emptyings = [
        "DROP SCHEMA public CASCADE; CREATE SCHEMA public",
        "SET session_replication_role = replica; DO $$ DECLARE name text; BEGIN
            FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename NOT LIKE '%sqlx%'
            LOOP EXECUTE format('DELETE FROM %I', name); END LOOP;
        END $$",
    ];
    for emptying in emptyings {
        let sandbox = Sandbox::new().await;
        sandbox.import("gfx942", 1, junit("a b- c-")).await;
        let site = Site::start(&sandbox, "serve --no-worker").await;
        let skipped =
            async || lines(&site.api("/runs/1/tests?show=skipped").await["items"], "name");
        assert_eq!(skipped().await.len(), 2);
        site.search("/search", "T::a").await;
        sandbox.sql(emptying).await;
        sandbox.ok(&restore).await;
        assert_eq!(skipped().await, ["tests/t.py::T::x"]);
        assert!(site.search("/search", "T::z").await.says("tests/t.py::T::z"));
    }
}

#[tokio::test]
async fn an_import_does_not_wait_for_another_project_s() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 2, junit("a!")).await;
    // The import of `p` gets its project's lock, and then waits for this row.
    let mut holder = sandbox.connect().await;
    sqlx::raw_sql("BEGIN; SELECT FROM lane FOR UPDATE").execute(&mut holder).await.unwrap();
    let held_up = sandbox.command("import r.xml --project p --target gfx942").spawn().unwrap();
    let waiting = "SELECT count(*) FROM pg_stat_activity
        WHERE datname = current_database() AND wait_event_type = 'Lock'";
    wait_until("the import waits", async || sandbox.count(waiting).await == 1).await;

    sandbox.ok("import r.xml --project q --target gfx942").await;
    assert_eq!(sandbox.count(waiting).await, 1);
    drop(holder);
    assert!(held_up.wait_with_output().await.unwrap().status.success());
}
