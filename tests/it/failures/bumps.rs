//! The commits inside a bump of a submodule, and the suspects among them.

use gfxtriage::internal::{
    git_history::{self, NewCommit, gitmodules, submodule_at},
    standin::StandIn,
    world::{Commit, Pull, Repo, Run},
};
use serde_json::Value;

use crate::support::{
    Sandbox,
    fixtures::{days_ago, zipped},
    lines,
    site::Site,
};

/// Each with the file that it changes. The failing tests are those of `tests/t.py`, on gfx942.
const INNER: [(&str, &str); 5] = [
    ("Start", "start.txt"),
    ("Tune the kernels (#11)", "logic/gfx942/gemm.yaml"),
    ("Explain gfx942 (#12)", "docs/gfx942.md"),
    ("Tighten a bound (#13)", "python/tests/t.py"),
    ("Tidy up", "other/main.cpp"),
];

fn commit(days: i64, message: &str, files: Vec<(String, String)>) -> NewCommit {
    NewCommit { branch: "main".into(), message: message.into(), at: days_ago(days), files }
}

fn run_on(sha: &str, days: i64, tests: &str) -> Run {
    let mut run = Run::new("ci", "main", sha, days_ago(days));
    run.add_job("test", "linux-mi300");
    run.add_artifact("test-reports", zipped(tests));
    run
}

/// `acme/libs`, and `acme/rock`, which has it as a submodule.
struct World {
    sandbox: Sandbox,
    libs: Repo,
    rock: Repo,
}

impl World {
    async fn new() -> Self {
        let sandbox = Sandbox::new().await;
        let url = |name| git_history::clone_url(&sandbox.path(name));
        let (mut libs, rock) =
            (Repo::new("acme/libs", &url("libs")), Repo::new("acme/rock", &url("rock")));
        let new = INNER.map(|(title, path)| commit(9, title, vec![(path.into(), "text".into())]));
        let shas = git_history::commit_all(&sandbox.path("libs"), &new).unwrap();
        for ((title, path), sha) in INNER.into_iter().zip(shas) {
            libs.changed_files.insert(sha.clone(), vec![path.into()]);
            libs.commits.push(Commit {
                branch: "main".into(),
                sha,
                message: title.into(),
                at: days_ago(9),
            });
        }
        Self { sandbox, libs, rock }
    }

    fn link(&self, place: usize) -> (String, String) {
        ("libs".into(), submodule_at(&self.libs.commits[place].sha))
    }

    /// Two nights of `acme/rock`, with the submodule at these of its commits. The second one fails.
    fn bump(&mut self, modules: (String, String), from: usize, to: usize) {
        let commits = [
            commit(3, "Add libs", vec![modules, self.link(from)]),
            commit(2, "Bump libs", vec![self.link(to)]),
        ];
        let shas = git_history::commit_all(&self.sandbox.path("rock"), &commits).unwrap();
        self.rock.runs = vec![run_on(&shas[0], 3, "a b"), run_on(&shas[1], 2, "a! b")];
    }

    async fn sync(&mut self, sources: &str) -> (StandIn, Site) {
        let github = self.sandbox.github(vec![self.libs.clone(), self.rock.clone()]).await;
        self.sandbox.ok(&format!("sync {sources}")).await;
        (github, Site::start(&self.sandbox, "serve --no-worker").await)
    }
}

/// The address of the cause that is open in `acme/rock`, and where it began there.
async fn onset(site: &Site) -> (String, Value) {
    let failure = &site.api("/failures?project=rock").await["items"][0];
    let path = format!("/causes/{}", failure["cause"].as_str().unwrap());
    let onsets = site.api(&path).await["onsets"].clone();
    let own = onsets.as_array().unwrap().iter().find(|onset| onset["project"] == "rock");
    (path, own.unwrap().clone())
}

fn comparisons(github: &StandIn) -> usize {
    github.world().requests.iter().filter(|seen| seen.uri.contains("/compare/")).count()
}

#[tokio::test]
async fn the_mirror_and_the_api_give_the_same_suspects() {
    for (sources, compared) in [("--repo acme/rock --repo acme/libs", 0), ("--repo acme/rock", 1)] {
        let mut world = World::new().await;
        world.bump(gitmodules(&["acme/libs"]), 0, 4);
        let (github, site) = world.sync(sources).await;
        world.sandbox.ok(&format!("sync {sources}")).await;
        assert_eq!(comparisons(&github), compared);

        let (path, onset) = onset(&site).await;
        assert_eq!(
            lines(&onset["suspects"], "name reasons"),
            [
                "acme/libs#13 [It changes the test's file, python/tests/t.py.]",
                "acme/libs#11 [It changes files for gfx942.,But only the target links it to this failure.]",
                "acme/libs#12 [It changes files for gfx942.,Its title names gfx942.,But it only changes docs.]",
            ]
        );
        assert_eq!(lines(&onset["bumps"][0]["commits"], "pull_number"), ["11", "12", "13", "null"]);
        let page = site.page(&path).await;
        assert!(page.texts(".suspect")[0].starts_with("Suspect 1 acme/libs#13 Tighten a bound"));
        assert!(page.links(".suspect a")[0].ends_with("/acme/libs/pull/13"));
        assert!(
            site.api(&format!("{path}/ticket"))
                .await
                .to_string()
                .contains("Suspect 1: acme/libs#13")
        );
    }
}

#[tokio::test]
async fn the_submodules_own_ci_narrows_the_range() {
    let mut world = World::new().await;
    world.bump(gitmodules(&["acme/libs"]), 0, 4);
    let own = [(3, 8, "a b"), (4, 7, "a! b")];
    world.libs.runs =
        own.map(|(place, days, tests)| run_on(&world.libs.commits[place].sha, days, tests)).into();
    let (_github, site) = world.sync("--repo acme/rock --repo acme/libs").await;
    assert_eq!(
        lines(&onset(&site).await.1["suspects"], "title reasons"),
        ["Tidy up [The CI of libs itself began to fail in the same way at this commit.]"]
    );
}

#[tokio::test]
async fn a_rollback_lists_what_it_takes_out() {
    for sources in ["--repo acme/rock --repo acme/libs", "--repo acme/rock"] {
        let mut world = World::new().await;
        world.bump(gitmodules(&["acme/libs"]), 3, 1);
        let (_github, site) = world.sync(sources).await;
        let (path, onset) = onset(&site).await;
        assert_eq!(lines(&onset["bumps"][0]["commits"], "pull_number"), ["12", "13"]);
        assert!(site.page(&path).await.says("which takes out 2 commits"));
    }
}

#[tokio::test]
async fn a_submodule_that_cannot_be_read_says_why() {
    let (name, text) = gitmodules(&["acme/libs"]);
    for (address, why, has_link) in [
        ("https://github.com/acme/hidden", "GitHub has no such commits in acme/hidden", true),
        ("https://git.invalid/acme/libs", "does not place it on the configured GitHub", false),
    ] {
        let mut world = World::new().await;
        world.bump((name.clone(), text.replace("https://github.com/acme/libs", address)), 0, 4);
        let (_github, site) = world.sync("--repo acme/rock").await;
        let page = site.page(&onset(&site).await.0).await;
        assert!(page.texts(".bump")[0].contains(why), "{:?}", page.texts(".bump"));
        assert_eq!(
            page.links(".bump a").iter().any(|link| link.contains("/acme/hidden/compare/")),
            has_link
        );
    }
}

#[tokio::test]
async fn a_pull_request_gets_suspects_and_cannot_choose_where_they_are_read() {
    let mut world = World::new().await;
    world.bump(gitmodules(&["acme/libs"]), 0, 1);
    let elsewhere = commit(1, "Bump libs", vec![gitmodules(&["stranger/libs"]), world.link(4)]);
    let head_sha = git_history::commit_pull(&world.sandbox.path("rock"), 7, elsewhere).unwrap();
    let run = Run {
        event: "pull_request".into(),
        branch: "bump".into(),
        ..run_on(&head_sha, 1, "a! b!")
    };
    world.rock.runs.push(run);
    let (base, head_branch) = ("main".into(), "bump".into());
    world.rock.pulls.push(Pull {
        number: 7,
        base,
        head_branch,
        head_sha,
        updated_at: days_ago(1),
        ..Pull::default()
    });
    let (github, site) = world.sync("--repo acme/rock").await;
    assert!(!github.world().requests.iter().any(|seen| seen.uri.contains("stranger")));

    let report = world.sandbox.json("pr acme/rock#7").await;
    assert_eq!(
        lines(&report["suspects"], "title commits.0.name"),
        ["RuntimeError: b broke acme/libs#13"]
    );
    assert!(
        site.page("/pulls/acme/rock/7").await.texts("#bumps .suspect")[0].contains("acme/libs#13")
    );
    assert!(
        world.sandbox.ok("pr acme/rock#7 --format md").await.stdout.contains("is `acme/libs#13`")
    );
    let ticket = site
        .api(&format!("/causes/{}/ticket", report["suspects"][0]["cause"].as_str().unwrap()))
        .await;
    assert!(ticket.to_string().contains("Suspect 1: acme/libs#13"), "{ticket}");
}
