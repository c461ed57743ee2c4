//! Owners of components, and the page of all that belongs to one of them.

use gfxtriage::internal::standin::buildkite::Build;

use crate::{
    ci::buildkite::{SETTINGS, start},
    reviews::weekly::week_of,
    support::{Sandbox, fixtures::days_ago, lines, site::Site},
};

const OWNERS: &str = "
[[owner]]
name = 'math'
members = ['lead']
components = ['*blas']

[[owner]]
name = 'media & io'
project = 'lib'
components = ['decode']
";

/// Each component has a cause of its own. Nobody owns `comm`.
async fn with_three_broken_components() -> (Sandbox, Site) {
    let mut build = Build::nightly("acme/amd", 1, days_ago(1));
    for name in ["rocblas", "decode", "comm"] {
        let error = format!("ModuleNotFoundError: No module named '{name}'");
        build.add_job(name, "amd_mi300_1", "failed").print(&error);
    }
    build.add_job("hipblas", "amd_mi355_1", "passed");
    let (sandbox, _standin) = start(vec![build]).await;
    sandbox.write("gfxtriage.toml", format!("{SETTINGS}{OWNERS}"));
    sandbox.ok("sync").await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    (sandbox, site)
}

async fn causes_of(site: &Site, owner: &str) -> Vec<String> {
    let mut components =
        lines(&site.api(&format!("/mine?owner={owner}")).await["causes"], "components");
    components.sort();
    components
}

#[tokio::test]
async fn a_cause_goes_to_the_owner_of_its_component_until_somebody_is_assigned() {
    let (_sandbox, site) = with_three_broken_components().await;
    assert_eq!(causes_of(&site, "math").await, ["[rocblas]"]);
    assert_eq!(causes_of(&site, "LEAD").await, ["[rocblas]"]);
    let unowned = site.page("/inbox?assignee=nobody").await;
    assert!(unowned.texts("a.cause").len() == 1 && unowned.says("'comm'"));
    assert_eq!(causes_of(&site, "nobody").await, ["[comm]"]);

    let decode = site.page("/inbox?assignee=media+%26+io").await.values("[name=id]");
    assert_eq!(decode.len(), 1);
    site.submit("/inbox", &[("id", &decode[0]), ("assignee", "lead")]).await;
    assert_eq!(causes_of(&site, "math").await, ["[decode]", "[rocblas]"]);
    for (order, first) in [("title", "'decode'"), ("-title", "'rocblas'")] {
        let page = site.page(&format!("/mine?owner=math&sort={order}")).await;
        assert!(page.texts("#causes a.cause")[0].ends_with(first));
        assert!(page.texts("#components a.sort").is_empty());
    }
    assert_eq!(causes_of(&site, "media+%26+io").await, [""; 0]);
}

#[tokio::test]
async fn the_page_gathers_components_skips_and_actions() {
    let (sandbox, site) = with_three_broken_components().await;
    sandbox.write("s.ini", "--deselect t.py::taken\n--deselect t.py::left\n");
    sandbox.ok("skips import s.ini --project lib").await;
    let skips = sandbox.json("skips list --project lib").await;
    let taken = skips.as_array().unwrap().iter().find(|skip| skip["pattern"] == "t.py::taken");
    site.submit(&format!("/skips/{}", taken.unwrap()["id"]), &[("owner", "lead")]).await;
    for (decision, owner) in [("Bisect it", "math"), ("Ask the lab", "media & io")] {
        let fields = [("decision", decision), ("owner", owner), ("due", "2020-01-01")];
        site.submit(&format!("/reviews/{}", week_of(0)), &fields).await;
    }

    let page = site.page("/mine?owner=lead").await;
    assert_eq!(page.texts("#components td:first-child"), ["rocblas", "hipblas"]);
    assert!(page.says("taken") && !page.says("t.py::left"));
    let actions = page.texts("#actions li");
    assert!(actions.len() == 1 && actions[0].contains("Bisect it"), "{actions:?}");
    assert!(actions[0].starts_with("overdue"));
    assert_eq!(
        lines(&site.api("/components").await["items"], "name owner failing_on clear_on"),
        [
            "comm null [gfx942] []",
            "decode media & io [gfx942] []",
            "hipblas math [] [gfx950]",
            "rocblas math [gfx942] []"
        ]
    );
}

#[tokio::test]
async fn skips_sort_by_the_owner_that_their_row_shows() {
    let sandbox = Sandbox::new().await;
    let owners = "owner = [{ name = 'zoo', project = 'one' }, { name = 'art', project = 'two' }]";
    sandbox.write("gfxtriage.toml", owners);
    for project in ["one", "two"] {
        sandbox.write("s.ini", format!("--deselect t.py::of_{project}\n"));
        sandbox.ok(&format!("skips import s.ini --project {project}")).await;
    }
    let site = Site::start(&sandbox, "serve --no-worker").await;
    assert_eq!(site.page("/skips?sort=owner").await.texts("a.test b"), ["of_two", "of_one"]);
    assert_eq!(site.page("/skips?sort=-owner").await.texts("a.test b"), ["of_one", "of_two"]);
}

#[tokio::test]
async fn a_browser_remembers_whose_page_it_opens() {
    let (_sandbox, site) = with_three_broken_components().await;
    assert!(site.page("/mine").await.says("Nothing belongs to"));
    let kept = site.call("GET /mine/keep?owner=media+%26+io", &[], "").await;
    let cookie = kept.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let page = site.call("GET /mine", &[("cookie", cookie)], "").await.text().await.unwrap();
    assert!(page.contains("/components/decode") && !page.contains("/components/rocblas"));
}

#[tokio::test]
async fn an_owner_of_nothing_is_refused() {
    let sandbox = Sandbox::without_database();
    sandbox.write("gfxtriage.toml", "[[owner]]\nname = 'math'\n");
    sandbox.fails("runs list", &["math needs components, a project or members"]).await;
}
