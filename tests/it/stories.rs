//! Real situations, told by the demo's history, which it pulls through `sync`.

use serde_json::json;

use crate::{
    operations::api::assert_it_pages,
    support::{Sandbox, lines, site::Site},
};

/// One demo serves them all, since it takes a while to start.
#[tokio::test]
async fn the_demo_tells_its_stories() {
    let mut sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "demo").await;
    sandbox.use_database_of(&site).await;
    a_fix_ported_to_a_release_branch(&sandbox, &site).await;
    a_ticket_that_only_the_fork_mentions(&sandbox, &site).await;
    an_old_import_with_no_ticket(&sandbox, &site).await;
    a_skip_that_did_nothing(&sandbox, &site).await;
    a_jenkins_failure_on_an_unrelated_pull_request(&sandbox, &site).await;
    a_nightly_with_much_red_that_has_no_test_name(&sandbox, &site).await;
    what_changed_stands_in_each_ticket(&site).await;
    what_has_become_slow(&sandbox, &site).await;
    site.stop().await;
}

async fn a_fix_ported_to_a_release_branch(sandbox: &Sandbox, site: &Site) {
    let pull = sandbox.json("pr ROCm/pytorch#3869").await;
    assert_eq!(
        lines(&pull["ports"], "repo number branch state"),
        ["pytorch/pytorch 201771 main landed"]
    );
    assert_eq!(
        lines(&pull["tests"], "test"),
        [
            "profiler/test_profiler.py::TestProfiler::test_region_device_time",
            "test_utils.py::TestStandaloneCPPJIT::test_load_standalone"
        ]
    );
    for test in pull["tests"].as_array().unwrap() {
        assert_eq!(
            lines(&test["targets"], "target state"),
            ["gfx942 confirmed", "gfx950 confirmed", "gfx1201 confirmed"]
        );
    }
    assert_eq!(
        lines(&pull["branches"], "branch state failing"),
        ["release/2.15 landed 0", "release/2.14 missing 2", "release/2.13 missing 0"]
    );
    assert!(site.page("/pulls/ROCm/pytorch/3869").await.says("A port ofpytorch/pytorch#201771"));
    let first = &site.page("/backports?project=pytorch").await.texts("tbody tr")[0];
    assert!(
        first.contains("pytorch/pytorch#201771") && first.contains("missing 2 tests of it failing"),
        "{first}"
    );
}

async fn a_ticket_that_only_the_fork_mentions(sandbox: &Sandbox, site: &Site) {
    let pull = sandbox.json("pr pytorch/pytorch#153545").await;
    assert_eq!((&pull["state"], &pull["tickets"]), (&json!("landed"), &json!(["SWDEV-525883"])));
    assert_eq!(
        lines(&pull["ports"], "number branch"),
        ["2110 release/2.15", "2201 release/2.14", "2202 release/2.13"]
    );
    assert_eq!(lines(&pull["ticket_origins"], "origin number"), ["pull-body 2110"]);
    let tests = lines(&pull["tests"], "test");
    assert!(
        tests.len() == 2
            && tests.iter().all(|test| test.contains("test_trace_while_active_timing_enabled_")),
        "{tests:?}"
    );

    let page = site.page("/pulls/pytorch/pytorch/153545").await;
    assert!(page.links("a.away")[0].ends_with("/jira-data-center/browse/SWDEV-525883"));
    let verdict_of = |test: &str| {
        let rows = page.texts(".cause-row");
        rows.into_iter().find(|row| row.contains(test)).unwrap()
    };
    assert!(verdict_of("test_barrier").starts_with("new"));
    assert!(page.row(&["test_barrier"]).contains("main on gfx942 passed it"));
    assert!(verdict_of("test_eigh_cuda_float32").starts_with("also on base"));
    assert_eq!(page.texts("#summary"), ["Look at 1 new failure."]);
}

async fn an_old_import_with_no_ticket(sandbox: &Sandbox, site: &Site) {
    let pull = sandbox.json("pr pytorch/pytorch#26300").await;
    assert_eq!(lines(&json!([pull]), "state tickets ports failures tests"), ["landed [] [] [] []"]);
    assert!(site.page("/pulls/pytorch/pytorch/26300").await.says("No test results are stored"));
}

async fn a_skip_that_did_nothing(sandbox: &Sandbox, site: &Site) {
    let pull = sandbox.json("pr ROCm/jax#790").await;
    assert_eq!(lines(&pull["skips_added"], "state tickets"), ["pending [ROCM-25581]"; 2]);
    assert_eq!(
        lines(&pull["branches"], "branch state number"),
        ["rocm-jaxlib-v0.9.2 open 790", "rocm-jaxlib-v0.9.1 landed 788"]
    );
    let landed = sandbox.json("pr ROCm/jax#788").await;
    assert_eq!(lines(&landed["skips_added"], "state tickets"), ["active [ROCM-25581]"; 2]);

    let skips = sandbox.json("skips list --project jax").await;
    let is_old = |skip: &&serde_json::Value| {
        skip["path"] == "ci/pytest_skips.ini"
            && skip["pattern"].as_str().unwrap().ends_with("testAutoPgle")
    };
    let proof = &skips.as_array().unwrap().iter().find(is_old).unwrap()["evidence"][0];
    assert_eq!(proof["finding"], "ineffective");
    assert!(site.page(&format!("/runs/{}", proof["runs"][0])).await.says("testAutoPgle"));

    let page = site
        .submit(&format!("/skips/{}", landed["skips_added"][0]["id"]), &[("revisit", "2020-01-01")])
        .await;
    assert!(page.says("never seen to pass") && page.says("It was to be revisited on 2020-01-01"));
    assert!(sandbox.ok("review --project jax").await.stdout.contains("### Skips to revisit (1)"));
}

async fn a_jenkins_failure_on_an_unrelated_pull_request(sandbox: &Sandbox, site: &Site) {
    let failures = &sandbox.json("pr ROCm/pytorch#3299").await["failures"];
    assert_eq!(
        lines(failures, "test target verdict"),
        [
            "inductor/test_torchinductor.py::GPUTests::test_var_mean_tile_reduction_True_cuda unknown no-baseline"
        ]
    );
    let page = site.page("/pulls/ROCm/pytorch/3299").await;
    assert_eq!(
        page.texts(".command pre"),
        [
            "PYTORCH_TEST_WITH_ROCM=1 python test/inductor/test_torchinductor.py GPUTests.test_var_mean_tile_reduction_True_cuda"
        ]
    );
    assert!(page.says("On release/2.15 it passes on gfx1201, passes on gfx942"));
    assert!(
        site.page(&page.links("a.test")[0]).await.says("pytorch/pytorch"),
        "XML reports have the same test"
    );
}

async fn a_nightly_with_much_red_that_has_no_test_name(sandbox: &Sandbox, site: &Site) {
    let night = sandbox.json("pipeline --project rocm --repo ROCm/rockrel").await;
    assert_eq!(night["cells"].as_array().unwrap().len(), 25 * 6);
    assert_eq!(lines(&night["untested"], "target components"), ["gfx90a 25", "gfx1201 25"]);
    let worst = site.page("/inbox?project=rocm").await.texts("a.cause")[..4].join("\n");
    for story in ["load_tile_transposed", "undefined symbol", "i/o timeout", "hipErrorNoDevice"] {
        assert!(worst.contains(story), "{story} is not in {worst}");
    }
    let grid = site.page(&format!("/pipelines/{}", night["id"])).await;
    assert!(grid.row(&["miopen on Linux"]).contains("ROCM-25904"));
    let bump = sandbox.json("pr ROCm/TheRock#7412").await;
    assert_eq!(lines(&bump["jobs"], "kind verdict"), ["build new"]);
    assert_eq!(lines(&bump["suspects"][0]["commits"], "name"), ["ROCm/rocm-systems#5178"]);
}

async fn what_changed_stands_in_each_ticket(site: &Site) {
    let causes = site.api("/causes?project=rocm").await;
    for (title, facts) in [
        (
            "hipErrorInvalidKernelFile",
            &["Suspect 1: ROCm/rocm-libraries#4391", "only changes docs"][..],
        ),
        ("hsa_queue_create", &["The driver went from 6.16.13 to 6.18.2."]),
        (
            "rocroller was too slow",
            &["42 minutes, usually 12", "The pool linux-gfx942-shared is slower"],
        ),
        ("“GPU sanity check” ran out", &["It follows runner windows-gfx1151-gpu-12"]),
        ("hipErrorNoDevice", &["5 jobs asked for gfx950, but the machines reported gfx942."]),
    ] {
        let mut all = causes["items"].as_array().unwrap().iter();
        let cause =
            all.find(|cause| cause["title"].as_str().unwrap().contains(title)).expect(title);
        let ticket = site
            .api(&format!("/causes/{}/ticket", cause["id"].as_str().unwrap()))
            .await
            .to_string();
        assert!(facts.iter().all(|fact| ticket.contains(fact)), "{ticket}");
    }
    let story = site.page(&site.page("/").await.links("#tour a")[2]).await;
    let columns = story.texts("#matrix th[scope=col]");
    assert!(columns.contains(&"gfx942".into()), "{columns:?}");
    assert!(!columns.contains(&"gfx950".into()), "its jobs ran on another chip");
    let worst = &site.page("/runners").await.texts("#runners tbody tr")[0];
    assert!(
        worst.contains("linux-gfx950-1gpu") && worst.contains("25 got the wrong chip"),
        "{worst}"
    );
}

async fn what_has_become_slow(sandbox: &Sandbox, site: &Site) {
    let slow = sandbox.json("slow --project pytorch").await;
    assert_eq!(
        lines(&slow, "name target"),
        ["test_linalg.py::TestLinalgCUDA::test_matrix_exp_cuda_float64 gfx942"]
    );
    assert_it_pages(site, "/slow?").await;
    let page = site.page("/slow?project=rocm").await;
    page.row(&["slower", "job rocthrust", "26 minutes 12 minutes"]);
    page.row(&["near its limit", "job rccl"]);
    let parity = site.page("/parity?project=pytorch&target=gfx1100").await;
    assert_eq!(parity.texts("#slower summary"), ["Much slower than on CUDA: 4 tests"]);
}
