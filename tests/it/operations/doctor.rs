//! `doctor` names each fault with its remedy.

use gfxtriage::internal::standin::Fault;

use crate::support::{Sandbox, fixtures::repo_with, lines};

async fn complaints(sandbox: &Sandbox, options: &str) -> String {
    let finished = sandbox.run(&format!("doctor {options}")).await;
    assert_eq!(finished.code, Some(1));
    finished.stdout.lines().filter(|line| line.starts_with("FAILED")).collect::<Vec<_>>().join("\n")
}

#[tokio::test]
async fn each_part_is_checked() {
    let mut sandbox = Sandbox::new().await;
    let github = sandbox.github(vec![repo_with(Vec::new())]).await;
    sandbox.ok("doctor").await;
    assert!(github.world().requests.is_empty());
    let names = lines(&sandbox.json("doctor --repo acme/lib").await, "name");
    assert_eq!(
        names,
        ["settings", "data folder", "temporary folder", "database", "git", "GitHub", "acme/lib"]
    );

    assert!(complaints(&sandbox, "--repo acme/typo").await.contains("no repository acme/typo"));
    github.world().faults.push(Fault {
        on: "check-runs".into(),
        times: 1,
        status: Some(403),
        ..Fault::default()
    });
    assert!(
        complaints(&sandbox, "--repo acme/lib").await.contains("Give GITHUB_TOKEN read access")
    );
    sandbox.set("GITHUB_TOKEN", "expired");
    sandbox.set("DATABASE_URL", "postgres://me:secret@127.0.0.1:1/db");
    sandbox.set("PATH", "/nowhere");
    let all = complaints(&sandbox, "--repo acme/lib").await;
    for phrase in ["refused the token", "Check DATABASE_URL", "cannot run git"] {
        assert!(all.contains(phrase) && !all.contains("secret"), "{all}");
    }
    sandbox.write("gfxtriage.toml", "\nlisten = 5");
    assert!(complaints(&sandbox, "").await.contains("line 2"));
}
