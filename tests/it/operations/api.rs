//! The JSON API.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::{
    Sandbox,
    fixtures::{junit, zipped},
    lines,
    site::Site,
};

async fn post(site: &Site, path: &str, body: Value) -> (u16, Value) {
    let response = site.call(&format!("POST /api/v1{path}"), &[], body.to_string()).await;
    (response.status().as_u16(), response.json().await.unwrap())
}

/// `path` has a query already.
pub async fn assert_it_pages(site: &Site, path: &str) {
    let sorted = |items: &[Value]| BTreeSet::from_iter(items.iter().map(Value::to_string));
    let whole = site.api(&format!("{path}&limit=1000")).await;
    let all = whole["items"].as_array().unwrap();
    assert!(all.len() >= 2, "{path} has no second page to check");
    let (mut paged, mut after) = (Vec::new(), Some(String::new()));
    while let Some(cursor) = after {
        let limit = all.len().div_ceil(3);
        let page = site.api(&format!("{path}&limit={limit}&after={cursor}")).await;
        assert!(page["items"].as_array().unwrap().len() <= limit, "{path}");
        paged.extend(page["items"].as_array().unwrap().clone());
        after = page["next"].as_str().map(str::to_owned);
    }
    assert_eq!((paged.len(), sorted(&paged)), (all.len(), sorted(all)), "{path}");
}

#[tokio::test]
async fn every_answer_on_the_demo_fits_the_document_and_every_list_pages() {
    let sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "demo --one-night").await;
    let document = site.api("/openapi.json").await;
    let failure = site.api("/failures?project=pytorch").await["items"][0].clone();
    let runs = site.api("/runs?project=pytorch&branch=main&target=gfx942&limit=1000").await;
    let runs = lines(&runs["items"], "id");
    let skips = site.api("/skips").await;
    let wide_skip = skips["items"].as_array().unwrap().iter().find(|skip| skip["tests"] == 4);
    let notes =
        json!([{"test": "t.py::a", "assignee": "QA"}, {"test": "t.py::b", "assignee": "QA"}]);
    assert_eq!(post(&site, "/annotations/pytorch", notes).await.0, 200);
    let values = [
        ("causes/{id}", format!("causes/{}", failure["cause"].as_str().unwrap())),
        ("tests/{id}", format!("tests/{}", failure["test_id"])),
        ("runs/{id}", format!("runs/{}", runs[0])),
        ("skips/{id}", format!("skips/{}", wide_skip.unwrap()["id"])),
        ("{id}", "1".into()),
        ("{key}", "ROCM-25581".into()),
        ("{owner}/{name}/{number}", "pytorch/pytorch/153545".into()),
        ("runners/{name}", "runners/linux.rocm.gpu.gfx942.1".into()),
        ("{name}", "rocblas".into()),
        ("{week}", crate::reviews::weekly::week_of(1)),
        ("{project}", "pytorch".into()),
        ("{target}", "gfx942".into()),
    ];
    let routes = document["paths"].as_object().unwrap().iter();
    for (route, operation) in routes.filter_map(|(path, methods)| Some((path, methods.get("get")?)))
    {
        let route = route.trim_start_matches("/api/v1");
        let query = match route {
            "/search" => "q=pgle".to_owned(),
            "/compare" => format!("a={}&b={}", runs[runs.len() - 1], runs[0]),
            // Its figures depend on the day of the week, and at least this one is never small.
            "/reviews/{week}/tests" => "show=still_failing".to_owned(),
            _ => String::new(),
        };
        let path =
            values.iter().fold(route.to_owned(), |path, (name, value)| path.replace(name, value));
        let path = format!("{path}?{query}");
        let whole = site.api(&format!("{path}&limit=1000")).await;
        let mut schema =
            operation["responses"]["200"]["content"]["application/json"]["schema"].clone();
        schema["components"] = document["components"].clone();
        jsonschema::validate(&schema, &whole).unwrap_or_else(|error| panic!("{path}: {error}"));
        // Proposed skips come all at once, and the stories page through what takes many nights to be slow.
        if whole["items"].is_array() && !["/tests/{id}/skip", "/slow"].contains(&route) {
            assert_it_pages(&site, &path).await;
        }
    }
    site.stop().await;
}

#[tokio::test]
async fn it_does_what_the_pages_do_and_has_one_shape_of_error() {
    let sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "serve").await;
    let upload = "POST /api/v1/uploads?project=p&target=gfx942&at=2025-12-09";
    assert_eq!(
        site.call(upload, &[], zipped("a! b!")).await.json::<Value>().await.unwrap()["counts"]["failed"],
        2
    );
    sandbox.write("skips.ini", "[pytest]\naddopts = --deselect tests/t.py::T::a");
    sandbox.ok("skips import skips.ini --project p").await;
    let causes = lines(&site.api("/inbox").await["items"], "id");
    for (path, body) in [
        (format!("/causes/{}/merge", causes[0]), json!({"into": causes[1]})),
        ("/causes".into(), json!({"ids": [causes[0]], "ticket": "rocm-11111", "note": "seen"})),
        (
            "/known-issues/1".into(),
            json!({"revision": 1, "ticket": "ROCM-22222", "tests": "b", "targets": ["mi300", "gfx950"]}),
        ),
        ("/skips".into(), json!({"ids": [1], "owner": "QA", "revisit": "2020-01-01"})),
        ("/annotations/p".into(), json!([{"test": "tests/t.py::T::a", "assignee": "QA"}])),
        ("/categories/p".into(), json!({"rules": "All | test: t", "revision": 0})),
        ("/reviews/2025-W50".into(), json!({"decision": "Meet weekly"})),
        ("/reviews/2025-W50".into(), json!({"action": "close"})),
    ] {
        let before = site.api("/audit").await["items"].as_array().unwrap().len();
        assert_eq!(post(&site, &path, body).await.0, 200, "{path}");
        assert!(site.api("/audit").await["items"].as_array().unwrap().len() > before, "{path}");
    }
    assert_eq!(
        lines(&site.api("/causes").await["items"], "id failures"),
        [format!("{} 2", causes[1])]
    );
    assert_eq!(lines(&site.api("/tickets").await["items"], "key failures"), ["ROCM-22222 1"]);
    assert_eq!(lines(&site.api("/skips?finding=overdue").await["items"], "owner"), ["QA"]);

    let (status, refusal) = post(&site, "/skips", json!({"ids": [1], "ticket": "none"})).await;
    assert!(
        status == 422
            && refusal["error"]["fields"]["ticket"].as_str().unwrap().contains("is no ticket")
    );
    for (line, body, status) in [
        ("GET /api/v1/nothing", String::new(), 404),
        ("DELETE /api/v1/runs", String::new(), 405),
        ("GET /api/v1/runs?after=x", String::new(), 400),
        ("POST /api/v1/skips", "{".into(), 400),
        ("POST /api/v1/skips", " ".repeat((2 << 20) + 1), 413),
        (upload, "no report".into(), 422),
        ("POST /api/v1/uploads?project=p&target=gfx9", junit("a"), 422),
    ] {
        assert_eq!(
            site.call(line, &[], body).await.json::<Value>().await.unwrap()["error"]["status"],
            status,
            "{line}"
        );
    }

    let mut stream =
        tokio::net::TcpStream::connect(site.url.trim_start_matches("http://")).await.unwrap();
    stream
        .write_all(
            format!("{upload} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n")
                .as_bytes(),
        )
        .await
        .unwrap();
    let mut answer = [0; 12];
    stream.read_exact(&mut answer).await.unwrap();
    assert_eq!(&answer, b"HTTP/1.1 413");
}
