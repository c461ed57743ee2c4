//! Who may read, and who may write.

use gfxtriage::internal::standin::TOKEN;

use crate::support::{Sandbox, fixtures::junit, lines, site::Site};

const PROXY: &str = "[access]\nmode = 'proxy'\ntrusted_proxies = ['127.0.0.1']\ngroups_header = 'X-Groups'\nviewers = ['viewer']\ntriagers = ['qa']";

/// Every method and path of the router's source and of the API's document.
async fn routes(site: &Site) -> Vec<String> {
    let source = include_str!("../../../src/web/routes.rs").split(".route(").skip(1);
    let pages = source.flat_map(|route| {
        let (path, route) =
            (route.split('"').nth(1).unwrap(), route.split(".fallback").next().unwrap());
        ["get", "post"]
            .into_iter()
            .filter(move |method| route.contains(&format!("{method}(")))
            .map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    let document: serde_json::Value = site
        .call("GET /api/v1/openapi.json", &[("x-forwarded-user", "viewer")], "")
        .await
        .json()
        .await
        .unwrap();
    let api = document["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods
            .as_object()
            .unwrap()
            .keys()
            .map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    pages
        .chain(api)
        .map(|line| regex::Regex::new(r"\{.*?\}").unwrap().replace_all(&line, "1").into_owned())
        .collect()
}

#[tokio::test]
async fn every_route_refuses_a_stranger_and_every_write_a_viewer() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 1, junit("a!")).await;
    sandbox.write("gfxtriage.toml", PROXY);
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let routes = routes(&site).await;
    assert!(routes.len() > 80);
    for route in routes.iter().filter(|route| {
        !["/static/", "/auth/", "/webhooks/"].iter().any(|open| route.contains(open))
    }) {
        assert_eq!(site.call(route, &[], "").await.status(), 401, "{route}");
        assert_eq!(
            site.call(route, &[("x-forwarded-user", "other")], "").await.status(),
            403,
            "{route}"
        );
        let status =
            site.call(route, &[("x-forwarded-user", "viewer")], "").await.status().as_u16();
        assert!(
            // That one only leads on to a tracker's own form.
            if route.starts_with("POST") && !route.ends_with("/ticket/form") {
                status == 403
            } else {
                ![401, 403, 500].contains(&status)
            },
            "{route}: {status}"
        );
    }
    let cause = lines(&sandbox.json("failures --project p").await, "cause").remove(0);
    site.call(
        &format!("POST /causes/{cause}"),
        &[("x-forwarded-user", "lead"), ("x-groups", "staff, qa")],
        "note=seen",
    )
    .await;
    let trail: serde_json::Value = site
        .call("GET /api/v1/audit", &[("x-forwarded-user", "viewer")], "")
        .await
        .json()
        .await
        .unwrap();
    assert_eq!(lines(&trail["items"], "actor action detail")[0], "lead noted seen");

    sandbox.write("gfxtriage.toml", PROXY.replace("127.0.0.1", "10.0.0.0/8"));
    assert_eq!(
        Site::start(&sandbox, "serve")
            .await
            .call("GET /", &[("x-forwarded-user", "viewer")], "")
            .await
            .status(),
        401
    );
}

#[tokio::test]
async fn without_sign_in_it_serves_only_this_machine() {
    let sandbox = Sandbox::new().await;
    sandbox.fails("serve --listen 0.0.0.0:0", &["access is not configured"]).await;
    let site = Site::start(&sandbox, "serve").await;
    for (line, header, status) in [
        ("GET /", ("host", "localhost:9"), 200),
        ("GET /", ("host", "[::1]"), 200),
        ("GET /", ("host", "localhost.example.invalid"), 403),
        ("POST /inbox", ("origin", "http://example.invalid"), 403),
        ("POST /api/v1/uploads", ("sec-fetch-site", "same-site"), 403),
    ] {
        let response = site.call(line, &[header], "").await;
        assert_eq!(response.status(), status, "{header:?}");
        assert!(
            response.headers()["content-security-policy"]
                .to_str()
                .unwrap()
                .starts_with("default-src 'none'")
        );
    }
}

#[tokio::test]
async fn a_token_has_a_scope_is_stored_hashed_and_can_be_revoked() {
    let mut sandbox = Sandbox::new().await;
    sandbox.write("gfxtriage.toml", PROXY);
    let site = Site::start(&sandbox, "serve").await;
    sandbox.write("first/r.xml", junit("a!"));
    sandbox.write("first/again.xml", junit("b"));
    let upload =
        format!("import first --project p --target mi300 --at 2026-01-05 --server {}", site.url);
    sandbox.fails(&upload, &["401", "GFXTRIAGE_TOKEN"]).await;
    let [reader, jenkins] = [
        sandbox.ok("tokens create grafana").await,
        sandbox.ok("tokens create jenkins --scope upload").await,
    ]
    .map(|made| made.stdout.trim().to_owned());
    sandbox.set("GFXTRIAGE_TOKEN", &reader);
    sandbox.fails(&upload, &["403"]).await;
    sandbox.set("GFXTRIAGE_TOKEN", &jenkins);
    assert!(sandbox.ok(&upload).await.stdout.contains("1 passed, 1 failed"));
    assert_eq!(sandbox.json(&upload).await["is_new"], false);
    assert_eq!(
        site.call("POST /api/v1/causes", &[("authorization", &format!("Bearer {jenkins}"))], "")
            .await
            .status(),
        403
    );

    let stored: String = sqlx::query_scalar("SELECT (SELECT string_agg(c::text, '') FROM credential c) || (SELECT string_agg(e::text, '') FROM event e)").fetch_one(&mut sandbox.connect().await).await.unwrap();
    assert!(stored.contains("token jenkins") && !stored.contains(&jenkins[4..]));
    sandbox.ok("tokens revoke 2").await;
    sandbox.fails(&upload, &["401"]).await;
}

#[tokio::test]
async fn github_sign_in_checks_the_state_the_verifier_and_active_membership() {
    let mut sandbox = Sandbox::new().await;
    let github = sandbox.github(Vec::new()).await;
    sandbox.write("gfxtriage.toml", "public_url = 'https://triage.invalid/qa'\n[access]\nmode = 'github'\nclient_id = 'c'\nviewers = ['acme']\ntriagers = ['acme/qa']");
    sandbox.fails("serve --listen 127.0.0.1:0", &["GFXTRIAGE_CLIENT_SECRET"]).await;
    sandbox.set("GFXTRIAGE_CLIENT_SECRET", TOKEN);
    let site = Site::start(&sandbox, "serve").await;
    let header = |response: &reqwest::Response, name: &str| {
        response.headers()[name].to_str().unwrap().to_owned()
    };
    let sign_in = async |next: &str, tamper: fn(String) -> String| {
        let start = site.call(&format!("GET /qa/auth/login?next={next}"), &[], "").await;
        let client = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .unwrap();
        let back =
            header(&client.get(header(&start, "location")).send().await.unwrap(), "location");
        site.call(
            &tamper(back.replace("https://triage.invalid", "GET ")),
            &[("cookie", header(&start, "set-cookie").split(';').next().unwrap())],
            "",
        )
        .await
    };
    assert_eq!(
        header(&site.call("GET /qa/skips", &[], "").await, "location"),
        "/qa/auth/login?next=%2Fskips"
    );
    github.world().memberships.insert("acme".into(), "pending".into());
    assert_eq!(sign_in("/", |url| url).await.status(), 403);
    let restricted = "The organization has enabled OAuth App access restrictions";
    github.world().memberships.insert("acme".into(), restricted.into());
    let refusal = sign_in("/", |url| url).await.text().await.unwrap();
    assert!(refusal.contains(restricted) && !refusal.contains("no active member"), "{refusal}");
    github.world().memberships.insert("acme".into(), "active".into());
    assert_eq!(sign_in("/", |url| url.replace("state=", "state=x")).await.status(), 403);
    assert!(
        sign_in("/", |url| url.replace("code=", "code=x"))
            .await
            .text()
            .await
            .unwrap()
            .contains("bad_verification_code")
    );
    assert_eq!(header(&sign_in("//example.invalid", |url| url).await, "location"), "/qa/");

    for (team, status) in [("pending", 403), ("active", 422)] {
        github.world().memberships.insert("acme/qa".into(), team.into());
        let done = sign_in("/skips", |url| url).await;
        let cookie = header(&done, "set-cookie");
        assert!(
            header(&done, "location") == "/qa/skips"
                && ["HttpOnly", "Secure", "SameSite=Lax"].iter().all(|flag| cookie.contains(flag))
        );
        let session = [("cookie", cookie.split(';').next().unwrap())];
        let page = site.call("GET /status", &session, "").await.text().await.unwrap();
        assert!(
            page.contains("Sign out sample")
                && page.matches("=\"/").count() == page.matches("=\"/qa/").count()
        );
        assert_eq!(site.call("POST /qa/inbox", &session, "").await.status(), status);
        site.call("POST /qa/auth/logout", &session, "").await;
        assert_eq!(site.call("GET /qa/api/v1/runs", &session, "").await.status(), 401);
    }
}
