//! Plain dumps, written and loaded by Postgres's own programs as an operator would.

use std::{
    io::{Read, Write},
    path::Path,
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use tokio::process::Command;

use crate::support::Sandbox;

pub async fn load(sandbox: &Sandbox, compressed: &[u8]) {
    let mut sql = Vec::new();
    GzDecoder::new(compressed).read_to_end(&mut sql).unwrap();
    sandbox.write("dump.sql", sql);
    let options = ["--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1"];
    run(sandbox, "psql", &[&options[..], &["--file=dump.sql"]].concat()).await;
}

/// The sandbox's database, compressed.
pub async fn dump(sandbox: &Sandbox) -> Vec<u8> {
    let sql = run(sandbox, "pg_dump", &["--no-owner", "--no-privileges"]).await;
    // An older psql does not know these two commands.
    let is_portable =
        |line: &&str| !line.starts_with("\\restrict ") && !line.starts_with("\\unrestrict ");
    let mut compressed = GzEncoder::new(Vec::new(), Compression::best());
    for line in sql.lines().filter(is_portable) {
        writeln!(compressed, "{line}").unwrap();
    }
    compressed.finish().unwrap()
}

/// Runs a program of the server's own version on the sandbox's database, and gives its output.
async fn run(sandbox: &Sandbox, program: &str, arguments: &[&str]) -> String {
    let mut db = sandbox.connect().await;
    let (bin_dir, connection): (String, String) = sqlx::query_as(
        "SELECT setting, format('host=%L port=%L user=%L dbname=%L',
            current_setting('unix_socket_directories'), current_setting('port'),
            current_user, current_database())
        FROM pg_config WHERE name = 'BINDIR'",
    )
    .fetch_one(&mut db)
    .await
    .unwrap();
    let mut command = Command::new(Path::new(&bin_dir).join(program));
    command.args(arguments).arg(connection).current_dir(&sandbox.folder);
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
