//! Jira of both kinds, GitHub's issues, and the chat.

use std::time::Duration;

use gfxtriage::internal::{
    standin::{Fault, StandIn, TOKEN},
    world::{Issue, JiraIssue, Repo},
};

use crate::support::{
    Sandbox,
    fixtures::{days_ago, junit, junit_failing_with},
    lines,
    site::Site,
};

pub(super) fn issue(key: &str, resolved_days_ago: Option<i64>) -> JiraIssue {
    JiraIssue {
        key: key.into(),
        summary: format!("About {key}"),
        resolved_at: resolved_days_ago.map(days_ago),
        ..JiraIssue::default()
    }
}

pub(super) async fn with_jira(more: &str) -> (Sandbox, StandIn) {
    let mut sandbox = Sandbox::new().await;
    let standin = sandbox.github(Vec::new()).await;
    let url = &standin.url;
    sandbox.set("A_TOKEN", TOKEN);
    sandbox.write("gfxtriage.toml", format!(
        "[[jira]]\nurl = '{url}/jira-data-center'\nprefixes = ['SWDEV']\ntoken_env = 'A_TOKEN'\n\
         [[jira]]\nurl = '{url}/jira-cloud'\nemail = 'qa@example.invalid'\ntoken_env = 'A_TOKEN'\n{more}"
    ));
    (sandbox, standin)
}

#[tokio::test]
async fn tickets_are_read_from_each_kind_of_tracker_and_kept_while_it_is_down() {
    let (mut sandbox, standin) = with_jira("[[source]]\nrepo = 'acme/lib'\nproject = 'p'\n").await;
    let keys = [
        "ROCM-100",
        "ROCM-101",
        "ROCM-404",
        "SWDEV-500001",
        "SWDEV-500002",
        "SWDEV-500404",
        "acme/lib#5",
    ];
    sandbox.write(
        "s.ini",
        keys.map(|key| format!("# {key}\n--deselect t.py::{}x\n", key.replace(['#', '/'], "")))
            .concat(),
    );
    sandbox.ok("skips import s.ini --project p").await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    site.page("/tickets").await.row(&["ROCM-100", "unknown"]);
    {
        let mut world = standin.world();
        let moved = |old: &str, new| JiraIssue { former_key: Some(old.into()), ..issue(new, None) };
        world.tickets = vec![
            issue("ROCM-100", Some(3)),
            moved("ROCM-101", "QA-9"),
            issue("SWDEV-500001", None),
            moved("SWDEV-500002", "QA-8"),
        ];
        world.repos.push(Repo {
            issues: vec![Issue {
                number: 5,
                title: "On GitHub".into(),
                closed_at: Some(days_ago(1)),
                ..Issue::default()
            }],
            ..Repo::new("acme/lib", "")
        });
        world.faults.push(Fault {
            on: "bulkfetch".into(),
            times: 1,
            status: Some(429),
            headers: vec![("retry-after", "0".into())],
            ..Fault::default()
        });
    }
    sandbox.ok("sync").await;
    let page = site.page("/tickets").await;
    for row in [
        &["ROCM-100", "Closed Fixed", "closed but still skipped"][..],
        &["ROCM-101", "now QA-9", "In Progress"],
        &["ROCM-404", "not found"],
        &["SWDEV-500001", "About", "Libraries team"],
        &["SWDEV-500002", "now QA-8"],
        &["SWDEV-500404", "not found"],
        &["acme/lib#5", "On GitHub", "closed completed"],
    ] {
        page.row(row);
    }
    assert!(site.page("/tickets/acme/lib%235").await.says("On GitHub"));
    assert_eq!(site.page("/skips?finding=ticket-closed").await.texts("a.test").len(), 2);

    sandbox.set("A_TOKEN", "expired");
    let warnings = sandbox.ok("sync").await.stderr;
    assert!(
        warnings.contains("jira-cloud refused the token")
            && warnings.contains("jira-data-center refused the token"),
        "{warnings}"
    );
    site.page("/tickets").await.row(&["ROCM-100", "Closed", "as it was just now"]);
    assert!(sandbox.run("doctor").await.stdout.contains("refused the token"));
}

#[tokio::test]
async fn ci_contradicts_a_ticket_s_status() {
    let (sandbox, standin) = with_jira("").await;
    standin.world().tickets = vec![issue("QA-1", Some(3)), issue("QA-2", None)];
    sandbox.import("gfx942", 9, junit("a! b!")).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    for (ticket, test) in [("QA-1", "a"), ("QA-2", "b")] {
        site.submit("/known-issues/new", &[("project", "p"), ("ticket", ticket), ("tests", test)])
            .await;
    }
    let flags = async || {
        sandbox.ok("sync").await;
        site.page("/tickets").await.texts("td div.mark")
    };
    for days in 5..9 {
        sandbox.import("gfx942", days, junit("a! b")).await;
    }
    assert_eq!(flags().await, [""; 0]);
    sandbox.import("gfx942", 1, junit("a! b")).await;
    assert_eq!(flags().await, ["closed but still failing", "open but passing everywhere"]);
    site.page("/tickets/qa-2").await.row(&["gfx942", "5 passes in a row"]);
}

#[tokio::test]
async fn a_double_click_files_one_ticket() {
    let (sandbox, standin) = with_jira("project = 'QA'\nwrite = true\n").await;
    sandbox.import("gfx942", 2, junit("a")).await;
    sandbox.import("gfx942", 1, junit_failing_with("OSError: {noformat} [~admin]", "a!")).await;
    let site = Site::start(&sandbox, "serve").await;
    let path = format!(
        "/causes/{}/ticket",
        lines(&sandbox.json("failures --project p").await, "cause")[0]
    );
    let text = site.page(&path).await.texts("textarea").remove(0);
    for part in
        ["OSError", "Fails on: gfx942", "First failure", "Last pass", "pytest tests/t.py::T::a"]
    {
        assert!(text.contains(part), "{text}");
    }
    let form = [("token", "t"), ("summary", "It broke"), ("text", &text)];
    let fault = |status, delay| Fault {
        on: "/2/issue".into(),
        times: 1,
        status,
        delay,
        body: r#"{"errors": {"x": "A component is required"}}"#.into(),
        ..Fault::default()
    };
    standin.world().faults =
        vec![fault(Some(400), Duration::ZERO), fault(None, Duration::from_millis(300))];
    let refused = site.submit(&path, &form).await;
    assert!(
        refused.says("A component is required") && refused.texts("[value='It broke']").len() == 1
    );
    tokio::join!(site.submit(&path, &form), site.submit(&path, &form));
    let filed = standin.world().tickets.clone();
    assert_eq!((filed.len(), filed[0].description.matches("{noformat}").count()), (1, 2));
    assert_eq!(
        lines(&sandbox.json("failures --project p").await, "tickets"),
        [format!("[{}]", filed[0].key)]
    );
}

#[tokio::test]
async fn the_chat_hears_of_a_new_cause_once() {
    for (kind, pointer, expected) in [
        ("slack", "/text", "&lt;!channel&gt;"),
        ("teams", "/attachments/0/content/body/0/inlines/0/text", "<!channel>"),
    ] {
        let settings = format!("[chat]\nkind = '{kind}'\n[[owner]]\nname = 'qa'\nproject = 'p'\n");
        let (mut sandbox, standin) = with_jira(&settings).await;
        sandbox.set("GFXTRIAGE_CHAT_WEBHOOK", format!("{}/chat", standin.url));
        sandbox.import("gfx942", 2, junit("a")).await;
        sandbox.import("gfx942", 1, junit_failing_with("OSError: &lt;!channel&gt;", "a!")).await;
        standin.world().faults.push(Fault {
            on: "/chat".into(),
            times: 1,
            status: Some(500),
            ..Fault::default()
        });
        for _ in 0..3 {
            sandbox.ok("sync").await;
        }
        let messages = &standin.world().messages;
        assert!(
            messages.len() == 1
                && messages[0].pointer(pointer).unwrap().as_str().unwrap().contains(expected),
            "{messages:?}"
        );
        assert!(messages[0].to_string().contains("It belongs to qa."), "{messages:?}");
    }
}

#[tokio::test]
async fn an_issue_that_data_center_hides_costs_no_other_its_state() {
    let (sandbox, standin) = with_jira("").await;
    sandbox
        .write("s.ini", "# SWDEV-500001\n--deselect t.py::a\n# SWDEV-500002\n--deselect t.py::b\n");
    sandbox.ok("skips import s.ini --project p").await;
    let hidden = JiraIssue { is_hidden: true, ..issue("SWDEV-500001", None) };
    standin.world().tickets = vec![hidden, issue("SWDEV-500002", None)];
    sandbox.ok("sync").await;
    let tickets = Site::start(&sandbox, "serve --no-worker").await.page("/tickets").await;
    tickets.row(&["SWDEV-500001", "no access"]);
    tickets.row(&["SWDEV-500002", "In Progress"]);
}
