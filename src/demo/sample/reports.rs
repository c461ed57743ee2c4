//! Writes sample results as each runner would.

use quick_xml::escape::escape;
use serde_json::json;

use super::plot::{Case, Verdict};

pub fn pytorch_xml(cases: &[Case<'_>]) -> Vec<(String, String)> {
    let files = cases.chunk_by(|a, b| a.file == b.file).map(|cases| {
        let file = cases[0].file;
        let elements = cases.iter().filter(|case| !matches!(case.verdict, Verdict::Crashed(_))).map(|case| {
 let (class, name) = case.name.split_once("::").unwrap_or_default();
            let error = |tag: &str, message: &str| {
                let trace = format!(
                    "Traceback (most recent call last):\n  File \"/work/pytorch/test/{file}\", line 412, in {name}\n    \
                     self.assertEqual(actual, expected)\n{message}\n\nTo run this test, from the repository's top:\n    \
                     PYTORCH_TEST_WITH_ROCM=1 python test/{file} {class}.{name}"
                );
                format!("<{tag} message=\"{}\">{}</{tag}>", escape(message), escape(&trace))
            };
            let child = match &case.verdict {
                Verdict::Passed | Verdict::Crashed(_) => String::new(),
 Verdict::Failed(message) => error("failure", message),
                Verdict::Flaky(message) => error("rerun", message),
                Verdict::Skipped(reason) => format!("<skipped type=\"pytest.skip\" message=\"{}\"/>", escape(*reason)),
            };
            format!("<testcase classname=\"{class}\" name=\"{name}\" file=\"{file}\" time=\"{:.3}\">{child}</testcase>", case.seconds)
        });
        let module = file.trim_end_matches(".py").replace('/', ".");
        let xml = format!("<testsuites><testsuite name=\"pytest\">{}</testsuite></testsuites>", elements.collect::<String>());
        (format!("test-reports/python-pytest/{module}/{module}-0.xml"), xml)
    });
    files.collect()
}

pub fn pytest_json(cases: &[Case<'_>]) -> Vec<(String, String)> {
    let tests = cases.iter().map(|Case { file, name, verdict, seconds }| {
        let (outcome, mut call) = match verdict {
            Verdict::Passed => ("passed", json!({"outcome": "passed"})),
            Verdict::Flaky(message) => ("rerun", json!({"outcome": "passed", "stderr": message})),
            Verdict::Skipped(reason) => {
                ("skipped", json!({"outcome": "skipped", "longrepr": format!("('/work/jax/{file}', 88, 'Skipped: {reason}')")}))
            }
            Verdict::Failed(message) | Verdict::Crashed(message) => { let trace = format!("{file}:214: in {name}\n    result = compiled(*arguments)\nE   {message}");
                ("failed", json!({"outcome": "failed", "crash": {"message": message}, "longrepr": trace}))
            }
        };
        call["duration"] = json!(seconds);
        json!({"nodeid": format!("{file}::{name}"), "outcome": outcome, "call": call})
    });
    let report = json!({"exitcode": 0, "summary": {}, "tests": tests.collect::<Vec<_>>()});
    vec![("logs/pytest_results.json".into(), report.to_string())]
}
