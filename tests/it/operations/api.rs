//! The JSON API.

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

#[tokio::test]
async fn every_answer_on_the_demo_fits_the_document_and_every_list_pages() {
    let sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "demo --one-night").await;
    let (document, failure) = (
        site.api("/openapi.json").await,
        site.api("/failures?project=pytorch").await["items"][0].clone(),
    );
    let values = [
        ("causes/{id}", format!("causes/{}", failure["cause"].as_str().unwrap())),
        ("tests/{id}", format!("tests/{}", failure["test_id"])),
        ("{id}", "1".into()),
        ("{key}", "ROCM-25581".into()),
        ("{owner}/{name}/{number}", "pytorch/pytorch/153545".into()),
        ("runners/{name}", "runners/linux.rocm.gpu.gfx942.1".into()),
        ("{name}", "rocblas".into()),
        ("{week}", crate::reviews::weekly::week_of(1)),
        ("{project}", "pytorch".into()),
        ("{target}", "gfx942".into()),
    ];
    let mut too_short = Vec::new();
    for (route, operation) in document["paths"]
        .as_object()
        .unwrap()
        .iter()
        .filter_map(|(path, methods)| Some((path, methods.get("get")?)))
    {
        let path = values
            .iter()
            .fold(route.replace("/api/v1", ""), |path, (name, value)| path.replace(name, value))
            + if route.ends_with("search") { "?q=pgle" } else { "?a=1&b=2" };
        let (whole, mut schema) = (
            site.api(&format!("{path}&limit=1000")).await,
            operation["responses"]["200"]["content"]["application/json"]["schema"].clone(),
        );
        schema["components"] = document["components"].clone();
        jsonschema::validate(&schema, &whole).unwrap_or_else(|error| panic!("{path}: {error}"));
        let Some(all) = whole["items"].as_array() else { continue };
        if all.len() < 2 {
            too_short.push(path.clone());
        }
        let (mut paged, mut after) = (Vec::new(), Some(String::new()));
        while let Some(cursor) = after {
            let page =
                site.api(&format!("{path}&limit={}&after={cursor}", all.len() / 3 + 1)).await;
            paged.extend(page["items"].as_array().unwrap().iter().map(Value::to_string));
            after = page["next"].as_str().map(str::to_owned);
        }
        paged.sort();
        assert!(
            paged.len() == all.len()
                && all.iter().all(|item| paged.binary_search(&item.to_string()).is_ok()),
            "{path}"
        );
    }
    assert_eq!(too_short, [""; 0], "these lists have no second page to check");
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
