//! The list of pull requests, and the grid of backports.

use gfxtriage::internal::{
    git_history,
    world::{Pull, Repo},
};

use super::pull_requests::{merged, pull};
use crate::{
    skips::lists::commit,
    support::{
        Sandbox,
        fixtures::{repo_with, run_with},
        site::Site,
    },
};

const SYNC: &str = "sync --repo acme/lib";

#[tokio::test]
async fn a_pull_request_is_found_by_number_or_word_and_is_no_ticket() {
    let mut sandbox = Sandbox::new().await;
    let pulls = vec![
        pull(3299, "main", ""),
        Pull { title: "Mend the tiles".into(), ..pull(7, "main", "") },
    ];
    let _github = sandbox.github(vec![Repo { pulls, ..repo_with(vec![run_with(1, "a!")]) }]).await;
    sandbox.ok(SYNC).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    for (text, found) in
        [("#3299", "acme/lib#3299"), ("3299", "acme/lib#3299"), ("TILES mend", "acme/lib#7")]
    {
        assert_eq!(site.search("/pulls", text).await.texts("#pulls tbody a"), [found], "{text}");
    }
    assert!(site.search("/pulls", "acme/lib#7").await.texts("h1")[0].starts_with("Mend the tiles"));
    for text in ["#7", "acme/lib#7", "https://github.com/acme/lib/pull/7"] {
        let found = site.search("/search", text).await;
        assert_eq!(found.texts("#pages a, #tickets li"), ["acme/lib#7"], "{text}");
    }
    let page = "/pulls/acme/lib/7";
    assert!(site.submit(page, &[("other", "#7")]).await.says("That is this pull request."));
    assert!(site.submit(page, &[("other", "#3299")]).await.says("joined it with acme/lib#3299"));

    let cause = site.page("/inbox").await.values("[name=id]").remove(0);
    for typed in ["https://github.com/other/lib/pull/12", "acme/lib#7"] {
        let refused = site.submit("/inbox", &[("id", &cause), ("ticket", typed)]).await;
        assert!(refused.texts(".for-ticket .problem")[0].contains("is a pull request"), "{typed}");
    }
}

#[tokio::test]
async fn a_ticket_has_landed_only_where_all_of_it_is() {
    let mut sandbox = Sandbox::new().await;
    let origin = sandbox.path("origin");
    let landing = "Change 5 (#5)\n\nPull Request resolved: https://github.com/acme/lib/pull/5";
    let revert = "Revert \"Change 5 (#5)\"\n\nReverted https://github.com/acme/lib/pull/5 as it broke the build";
    let history = [
        commit("main", 9, "Start", "a", "0"),
        commit("release/1", 3, landing, "a", "1"),
        commit("release/1", 2, revert, "a", "0"),
    ];
    git_history::commit_all(&origin, &history).unwrap();
    let pulls = vec![
        merged(pull(1, "main", "For ROCM-11111")),
        merged(pull(2, "main", "For ROCM-11111")),
        merged(pull(3, "release/1", "Backport of #1")),
        merged(pull(4, "main", "For ROCM-22222")),
        Pull { is_closed: true, ..pull(5, "release/1", "Backport of #4") },
        Pull {
            title: "Revert \"Change 5\"".into(),
            ..merged(pull(6, "release/1", "For ROCM-22222"))
        },
        merged(pull(7, "main", "For ROCM-33333")),
    ];
    let repo = Repo { pulls, ..Repo::new("acme/lib", &git_history::clone_url(&origin)) };
    let _github = sandbox.github(vec![repo]).await;
    sandbox.ok(SYNC).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let grid = site.page("/backports?by=ticket").await;
    for (ticket, state) in
        [("ROCM-11111", "in part"), ("ROCM-22222", "missing"), ("ROCM-33333", "missing")]
    {
        assert!(grid.row(&[ticket]).ends_with(state), "{}", grid.row(&[ticket]));
    }
    site.page("/backports").await.row(&["acme/lib#7", "missing"]);
}
