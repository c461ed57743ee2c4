//! The labels that tell a pull request's state: from the settings, a preset or an older database.

use std::path::Path;

use gfxtriage::internal::world::{Pull, Repo};
use sqlx::migrate::Migrator;

use super::pull_requests::pull;
use crate::support::{Sandbox, fixtures::repo_with, lines, site::Site};

/// The last schema with the view `pull_state`, which knew PyTorch's labels.
const SCHEMA_WITH_THE_VIEW: i64 = 9;

/// A pull request for each mix of labels, openness, landing and revert.
const EVERY_MIX: &str = "
    INSERT INTO repository (name, default_branch) VALUES ('acme/lib', 'main');
    CREATE TEMPORARY TABLE mix AS
    SELECT row_number() OVER ()::integer AS number, labels::text[], open, landed, reverted
    FROM unnest(ARRAY['{}', '{bug,Merged}', '{mergedx2}', '{Merged,Reverted}', '{RevertedX12}',
            '{unmerged}', '{merged-by-hand}']) labels,
        unnest(ARRAY[true, false]) open,
        unnest(ARRAY[NULL, now() - interval '2 days']) landed,
        unnest(ARRAY[NULL, now() - interval '3 days', now() - interval '1 day']) reverted;
    INSERT INTO pull (project, repository_id, number, title, body, open, labels, base_branch,
        head_branch, head_sha, created_at, updated_at)
    SELECT 'lib', 1, number, '', '', open, labels, 'main', '', '', now() - interval '9 days', now()
    FROM mix;
    INSERT INTO git_commit (repository_id, sha, named_number, reverts_number)
    SELECT 1, 'a' || number, number, NULL FROM mix WHERE landed IS NOT NULL
    UNION ALL SELECT 1, 'b' || number, NULL, number FROM mix WHERE reverted IS NOT NULL;
    INSERT INTO branch_commit (repository_id, branch, sha, committed_at, test_files, is_mirrored)
    SELECT 1, 'main', sha, CASE WHEN named_number IS NULL THEN reverted ELSE landed END, '{}', true
    FROM git_commit JOIN mix ON number IN (named_number, reverts_number);";

fn closed_with(number: i32, label: &str) -> Pull {
    Pull { is_closed: true, labels: vec![label.into()], ..pull(number, "main", "") }
}

async fn state(sandbox: &Sandbox, name: &str) -> String {
    sandbox.json(&format!("pr {name}")).await["state"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn an_older_database_keeps_its_states_without_any_setting() {
    let mut sandbox = Sandbox::new().await;
    let mut db = sandbox.connect().await;
    let migrations = Migrator::new(Path::new("migrations")).await.unwrap();
    migrations.run_to(SCHEMA_WITH_THE_VIEW, &mut db).await.unwrap();
    sqlx::raw_sql(EVERY_MIX).execute(&mut db).await.unwrap();
    let before: Vec<String> = sqlx::query_scalar(
        "SELECT number || ' ' || state FROM pull JOIN pull_state USING (id) ORDER BY id DESC",
    )
    .fetch_all(&mut db)
    .await
    .unwrap();
    assert_eq!(before.len(), 84);

    let site = Site::start(&sandbox, "serve --no-worker").await;
    let after = site.api("/pulls").await;
    assert_eq!(lines(&after["items"], "number state"), before);

    let pulls = vec![closed_with(100, "Merged")];
    let _github = sandbox.github(vec![Repo { pulls, ..repo_with(Vec::new()) }]).await;
    sandbox.ok("sync --repo acme/lib").await;
    assert_eq!(state(&sandbox, "acme/lib#100").await, "landed");
}

#[tokio::test]
async fn a_sync_stores_the_setting_for_all_pull_requests_until_another_is_given() {
    let mut sandbox = Sandbox::new().await;
    let pulls = vec![closed_with(1, "shipped")];
    let _github = sandbox.github(vec![Repo { pulls, ..repo_with(Vec::new()) }]).await;
    for (setting, expected) in [
        ("", "closed"),
        ("state_labels.landed = ['Ship*']", "landed"),
        ("", "landed"),
        ("state_labels = {}", "closed"),
    ] {
        sandbox.write("gfxtriage.toml", format!("[[source]]\nrepo = 'acme/lib'\n{setting}"));
        sandbox.ok("sync").await;
        sandbox.write("gfxtriage.toml", "");
        assert_eq!(state(&sandbox, "acme/lib#1").await, expected, "after `{setting}`");
    }
}

#[tokio::test]
async fn an_original_from_pytorch_has_the_presets_labels_though_it_is_no_source() {
    let mut sandbox = Sandbox::new().await;
    let port = pull(1, "main", "Cherry-pick of https://github.com/pytorch/pytorch/pull/7");
    let upstream =
        Repo { pulls: vec![closed_with(7, "Merged")], ..Repo::new("pytorch/pytorch", "") };
    let own =
        Repo { pulls: vec![port], parent: Some("pytorch/pytorch".into()), ..repo_with(Vec::new()) };
    let _github = sandbox.github(vec![own, upstream]).await;
    sandbox.ok("sync --repo acme/lib").await;
    assert_eq!(state(&sandbox, "pytorch/pytorch#7").await, "landed");
}
