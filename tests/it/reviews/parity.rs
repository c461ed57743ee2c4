//! Parity with CUDA, AMD's sheet, and the tables that people edit.

use gfxtriage::internal::world;
use serde_json::json;

use crate::support::{
    Sandbox,
    fixtures::{days_ago, junit, repo_with, run_with},
    lines,
    site::Site,
};

const PARITY: &str = "parity --project p --target gfx942";
const FIGURES: &str = "cuda_total skipped missed agree_percent";
const SHEET: &str = "\
test_file,test_class,test_name,test_config,skip_reason,assignee,comments,status_rocm,message_rocm,status_cuda,message_cuda
inductor.test_fp8,T,test_a,default,,,,SKIPPED,\"{'type': 'pytest.skip', 'message': 'needs fp8, really'}\",PASSED,
inductor.test_fp8,T,test_a,inductor,,,,PASSED,,PASSED,
test_x,T,test_b,default,Misc,Kernels team,=1+1,MISSED,,PASSED,
test_x,T,test_c,default,,,,SKIPPED,only on TPU,PASSED,
test_x,T,test_d,default,,,,SKIPPED,odd,SKIPPED,odd
test_x,T,test_e,default,,,,ERROR,\"{'message': 'OSError: no'}\",PASSED,
test_x,T,test_f,default,,,,PASSED,,MISSED,
test_x,T,test_g,default,,,,SKIPPED,née,PASSED,
test_x,T,test_h,default,,,,XFAILED,,PASSED,
inductor.test_cpu_repro,T,test_i,default,,,,MISSED,,PASSED,
rpc.test_agent,TensorPipeCudaRpcTest,test_j,default,,,,MISSED,,PASSED,
";

async fn figures(sandbox: &Sandbox, command: &str) -> String {
    lines(&json!([sandbox.json(command).await]), FIGURES).remove(0)
}

/// The table as spreadsheets give it back.
fn variants(table: &str, separator: u8) -> Vec<Vec<u8>> {
    let rows: Vec<Vec<String>> = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .from_reader(table.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect();
    let written = |separator, reversed: bool| {
        let mut writer = csv::WriterBuilder::new()
            .delimiter(separator)
            .terminator(csv::Terminator::CRLF)
            .from_writer(Vec::new());
        for (index, mut row) in rows.iter().cloned().enumerate() {
            if reversed {
                row.reverse();
                row.iter_mut()
                    .filter(|_| index == 0)
                    .for_each(|name| *name = name.to_uppercase().replace('_', " "));
            }
            writer.write_record(row).unwrap();
        }
        String::from_utf8(writer.into_inner().unwrap()).unwrap()
    };
    vec![
        format!("\u{feff}Parity, week 50;;\r\n\r\n{};;;\r\n\r\n", written(b';', true)).into(),
        format!("\u{feff}{}", written(b'\t', false))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        written(b',', false).chars().map(|c| c as u8).collect(),
    ]
}

#[tokio::test]
async fn the_newest_commit_that_is_complete_on_both_sides_counts() {
    let sandbox = Sandbox::new().await;
    let import = async |target: &str, days, report: &str| {
        sandbox.write("r.xml", report);
        sandbox
            .ok(&format!(
                "import r.xml --project p --target {target} --commit c{days} --at {}",
                days_ago(days).to_rfc3339()
            ))
            .await;
    };
    import("gfx942", 3, &junit("a b- c- d! only")).await;
    import("cuda", 4, &junit("a")).await;
    sandbox.fails(PARITY, &["no commit of p has complete runs on both gfx942 and cuda"]).await;
    import("cuda", 3, &junit("a b c- d gone also_gone!")).await;
    import("cuda", 2, &junit("a b")).await;
    import("gfx942", 2, junit("a b").trim_end_matches("</testsuite></testsuites>")).await;
    assert_eq!(figures(&sandbox, PARITY).await, "6 1 1 66.67");
}

#[tokio::test]
async fn a_sheet_gives_both_sides_however_it_was_saved_and_comes_back_out() {
    let sandbox = Sandbox::new().await;
    for sheet in variants(SHEET, b',')
        .into_iter()
        .chain([SHEET.replace("test_config", "work_flow_name").into()])
    {
        sandbox.write("sheet.csv", sheet);
        sandbox
            .ok("import sheet.csv --project p --target mi300 --commit abc --at 2026-01-05")
            .await;
        assert_eq!(figures(&sandbox, PARITY).await, "8 3 1 50.0");
    }
    assert_eq!(
        sandbox.json(PARITY).await["categories"],
        json!({"FP8": 1, "Misc": 1, "TPU only": 1, "unclassified": 1})
    );
    assert_eq!(
        lines(&sandbox.json("failures --project p").await, "test message"),
        ["test_x.py::T::test_e OSError: no"]
    );

    let exported = sandbox.ok(&format!("{PARITY} --format csv")).await.stdout;
    assert!(
        exported
            .contains("test_x,T,test_b,default,Misc,Kernels team,'=1+1,MISSED,,,PASSED,,,,,,\n"),
        "{exported}"
    );
    sandbox.write("again.csv", &exported);
    sandbox.ok("import again.csv --project q --target gfx942").await;
    assert_eq!(
        sandbox.ok("parity --project q --target gfx942 --format csv").await.stdout,
        exported
    );

    sandbox.write("bad.csv", SHEET.replace("XFAILED", "MAYBE"));
    sandbox.fails("import bad.csv --project r --target gfx942", &["line 10", "MAYBE"]).await;
    sandbox.write("bad.csv", SHEET.replace("_cuda", "_set2"));
    sandbox.fails("import bad.csv --project r --target gfx942", &["compares rocm with set2"]).await;
}

#[tokio::test]
async fn a_sheet_is_read_from_an_artifact() {
    let mut sandbox = Sandbox::new().await;
    let mut run = run_with(1, "");
    run.artifacts.clear();
    run.jobs.clear();
    run.add_job("generate-parity", "ubuntu-latest");
    run.add_artifact(
        "parity-results",
        world::zip([("all_tests_status_mi300.csv", SHEET)]).unwrap(),
    );
    let _github = sandbox.github(vec![repo_with(vec![run])]).await;
    sandbox.ok("sync --repo acme/lib").await;
    assert_eq!(figures(&sandbox, "parity --project lib --target gfx942").await, "8 3 1 50.0");
}

#[tokio::test]
async fn annotations_are_imported_whole_or_not_at_all() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 1, junit("a")).await;
    let table = "test_file\ttest_name\ttest_class\tskip_reason\tassignee\tcomments\ntest_x\ttest_a\tT\tFP8\tÉquipe\t'=SUM(A1)\ntest_x\ttest_b\tT\t\t\t\"two\nlines\"\n";
    let (import, export) =
        ("annotations import t.tsv --project p", "annotations export --project p");
    sandbox.write("t.tsv", format!("{table}\n\ntest_x\ttest_a\tT\tOther\t\t\n"));
    sandbox.fails(import, &["line 7", "line 2 says something else"]).await;
    sandbox.write("t.tsv", table);
    assert_eq!(
        lines(&sandbox.json(&format!("{import} --dry-run")).await, "after.comments"),
        ["=SUM(A1)", "two\nlines"]
    );
    assert_eq!(sandbox.json(export).await, json!({}));
    sandbox.ok(import).await;
    assert_eq!(sandbox.ok(export).await.stdout, table);
    for variant in variants(table, b'\t') {
        sandbox.write("t.tsv", variant);
        assert_eq!(sandbox.json(import).await, json!([]));
    }
}

#[tokio::test]
async fn the_page_drills_down_and_takes_rules_and_annotations() {
    let sandbox = Sandbox::new().await;
    sandbox.write("sheet.csv", SHEET);
    sandbox.ok("import sheet.csv --project p --target gfx942").await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let path = site.page("/parity").await.links("tbody a").remove(0);
    let page = site.page(&path).await;
    assert!(
        page.row(&["test_c"]).contains("not ROCm's debt")
            && page.row(&["test_g"]).contains("no ticket")
    );
    assert_eq!(
        site.page(&format!("{path}&category=unclassified")).await.texts("#tests b"),
        ["test_g"]
    );

    let figures = async || sandbox.json("review --project p").await["targets"].clone();
    let (before, rules) = (figures().await, "/parity/categories?project=p&target=gfx942");
    assert!(site.submit(rules, &[("rules", "Odd | mesage: x")]).await.says("Line 1"));
    assert!(
        site.submit(rules, &[("rules", "Accents | message: n*e")])
            .await
            .row(&["test_g"])
            .contains("Accents")
    );
    assert_eq!(site.submit(rules, &[("rules", ""), ("revision", "0")]).await.status, 422);
    assert_eq!(figures().await, before);

    let id = page.links("#tests a.test")[0].replace("/tests/", "");
    assert!(
        site.submit(&path, &[("id", &id), ("assignee", "Compiler team")])
            .await
            .row(&["test_a"])
            .contains("Compiler team")
    );
    let upload = async |field: &str, content: &str| {
        let body = format!(
            "--x\r\nContent-Disposition: form-data; name=\"{field}\"\r\n\r\n{content}\r\n--x--\r\n"
        );
        let request = site
            .client()
            .post(format!("{}/parity/annotations?project=p", site.url))
            .header("content-type", "multipart/form-data; boundary=x");
        request.body(body).send().await.unwrap().text().await.unwrap()
    };
    let preview =
        upload("file", "test_file,test_class,test_name,assignee\ntest_x,T,test_g,Runtime team")
            .await;
    assert!(
        preview.contains("It would change 1 test") && !site.page(&path).await.says("Runtime team")
    );
    upload(
        "confirmed",
        preview.split("name=\"confirmed\" value=\"").nth(1).unwrap().split('"').next().unwrap(),
    )
    .await;
    assert!(site.page(&path).await.says("Runtime team"));
}
