//! Facts: rows that are read from a release's data, and that neither a later release nor the
//! passing of time may change. A fact keeps its definition once it has been recorded.

use serde_json::{Value, json};

use super::answers::{Program, items};

/// What a new recording holds.
pub const NAMES: [&str; 21] = [
    "annotations",
    "assigned",
    "audit",
    "categories",
    "closed review",
    "decisions",
    "edits",
    "failures",
    "jobs",
    "known issue revisions",
    "known issues",
    "linked failures",
    "linked skips",
    "problems",
    "pull requests",
    "reports",
    "results",
    "runs",
    "skips",
    "tickets",
    "tokens",
];

/// A row is recorded as JSON, unless it is one text.
pub fn parse_row(recorded: &str) -> Value {
    serde_json::from_str(recorded).unwrap_or_else(|_| recorded.into())
}

pub struct Facts<'a> {
    pub program: &'a Program,
    /// Those of the recording. They tell which week and which projects the facts are of.
    pub questions: Vec<&'a str>,
}

impl Facts<'_> {
    pub async fn rows(&self, name: &str) -> Vec<Value> {
        match name {
            "annotations" => {
                let page = self.answer("/annotations/").await;
                rows(items(&page["items"]), "test reason assignee comments")
            }
            "assigned" => self.assigned().await,
            "audit" => rows(&self.edits().await, "at actor"),
            "categories" => vec![self.answer("/categories/").await["rules"].clone()],
            "closed review" => self.closed_review().await,
            "decisions" => self.decisions().await,
            "edits" => rows(&self.edits().await, "id subject action detail"),
            "failures" => self.failures().await,
            "jobs" => self.jobs().await,
            "known issue revisions" => self.revisions().await,
            "known issues" => self.listed("/known-issues", "id ticket targets").await,
            "linked failures" => self.linked_failures().await,
            "linked skips" => self.linked_skips().await,
            "problems" => {
                let status = self.program.answer("/status").await;
                let mut found = rows(items(&status["problems"]), "subject problem url");
                found.extend(rows(items(&status["incidents"]), "subject problem times"));
                found
            }
            "pull requests" => self.listed("/pulls", "repo number title state landed_commit").await,
            "reports" => {
                let runs = self.each_in_full("/runs").await;
                nested_rows(&runs, "id", "reports", "name format tests failed truncated")
            }
            "results" => self.results().await,
            "runs" => {
                let counts = "counts.passed counts.failed counts.skipped";
                self.listed("/runs", &format!("id project branch target commit at {counts}")).await
            }
            "skips" => self.listed("/skips", "id path line pattern owner revisit_on").await,
            "tickets" => self.listed("/tickets", "key summary status is_done failures skips").await,
            "tokens" => {
                let tokens = self.program.answer("tokens list").await;
                rows(items(&tokens), "id name scope created_at revoked_at")
            }
            other => panic!("the fact `{other}` is recorded, but not defined"),
        }
    }

    /// The answer to the recording's question that starts so.
    async fn answer(&self, start: &str) -> Value {
        let question = self.questions.iter().find(|question| question.starts_with(start));
        self.program.answer(question.unwrap()).await
    }

    async fn listed(&self, path: &str, fields: &str) -> Vec<Value> {
        rows(&self.program.list(path).await, fields)
    }

    /// What `PATH/{id}` answers for each item of the list at `PATH`.
    async fn each_in_full(&self, path: &str) -> Vec<Value> {
        let mut answers = Vec::new();
        for item in self.program.list(path).await {
            answers.push(self.program.answer(&format!("{path}/{}", item["id"])).await);
        }
        answers
    }

    async fn assigned(&self) -> Vec<Value> {
        let mut causes = self.program.list("/inbox").await;
        causes.retain(|cause| cause["assignee"].is_string() || cause["snoozed_until"].is_string());
        rows(&causes, "title assignee snoozed_until")
    }

    /// Those that people made. An upgrade that regroups causes adds one of its own.
    async fn revisions(&self) -> Vec<Value> {
        let mut issues = self.each_in_full("/known-issues").await;
        for issue in &mut issues {
            issue["history"].as_array_mut().unwrap().retain(|one| one["actor"].is_string());
        }
        nested_rows(&issues, "issue.id", "history", "revision at actor rule.ticket rule.note")
    }

    /// The audit trail, less the entry that `restore` makes of itself.
    async fn edits(&self) -> Vec<Value> {
        let mut events = self.program.list("/audit").await;
        events.retain(|event| event["action"] != "restored the backup of");
        events
    }

    async fn closed_review(&self) -> Vec<Value> {
        let review = self.answer("/reviews/").await;
        let mut found = vec![review["summary"].clone()];
        found.extend(rows(
            items(&review["targets"]),
            "project target new_failures still_failing fixed",
        ));
        found.extend(rows(items(&review["notes"]), "text"));
        found.extend(rows(&review_items(&review), "title detail"));
        found
    }

    async fn decisions(&self) -> Vec<Value> {
        let review = self.answer("/reviews/").await;
        let decisions: Vec<Value> = review_items(&review)
            .iter()
            .map(|item| item["decision"].clone())
            .filter(Value::is_object)
            .collect();
        rows(&decisions, "id subject text owner due ticket actor")
    }

    /// Those of each project whose failures the recording asked for.
    async fn failures(&self) -> Vec<Value> {
        let mut found = Vec::new();
        for question in self.questions.iter().filter(|line| line.starts_with("failures ")) {
            let failures = self.program.answer(question).await;
            found.extend(rows(items(&failures), "test target branch first_failure.at"));
        }
        found
    }

    /// Each run's workflow run and jobs, and the checks and statuses of its commit.
    async fn jobs(&self) -> Vec<Value> {
        let runs = self.each_in_full("/runs").await;
        let job = "name attempt conclusion runner url started_at failed_step \
            infrastructure is_superseded tests failed";
        let mut found = rows(&runs, "id pull_number complete origin.workflow origin.workflow_url");
        found.extend(nested_rows(&runs, "id", "jobs", job));
        found.extend(nested_rows(&runs, "id", "checks", "name conclusion summary url"));
        found
    }

    /// The failures that have the ticket of the newest known issue, which a person linked.
    async fn linked_failures(&self) -> Vec<Value> {
        let issues = self.program.list("/known-issues").await;
        let newest = issues.iter().max_by_key(|issue| issue["id"].as_i64()).unwrap();
        let mut failures = self.program.list("/failures").await;
        failures.retain(|failure| items(&failure["tickets"]).contains(&newest["ticket"]));
        rows(&failures, "test target")
    }

    /// The skips to which a person linked a ticket.
    async fn linked_skips(&self) -> Vec<Value> {
        let is_linked = |ticket: &Value| ticket["origin"] == "person";
        let mut skips = self.program.list("/skips").await;
        skips.retain(|skip| items(&skip["ticket_origins"]).iter().any(is_linked));
        rows(&skips, "id")
    }

    /// The view that is there for people's own queries.
    async fn results(&self) -> Vec<Value> {
        let mut db = self.program.sandbox.connect().await;
        sqlx::query_scalar(
            "SELECT json_build_array(run_id, project, target, outcome, array_agg(
                concat_ws(' | ', file, test, reason, message)
                ORDER BY file COLLATE \"C\", test COLLATE \"C\", report_id))
            FROM result GROUP BY run_id, project, target, outcome",
        )
        .fetch_all(&mut db)
        .await
        .unwrap()
    }
}

fn review_items(review: &Value) -> Vec<Value> {
    let groups = items(&review["sections"]).iter().flat_map(|section| items(&section["groups"]));
    groups.flat_map(|group| items(&group["items"])).cloned().collect()
}

/// `a.b` reaches into an object.
fn field(object: &Value, name: &str) -> Value {
    let found = object.pointer(&format!("/{}", name.replace('.', "/")));
    found.unwrap_or_else(|| panic!("`{name}` is missing from {object}")).clone()
}

/// The named fields of each object.
fn rows(objects: &[Value], fields: &str) -> Vec<Value> {
    let row = |object| fields.split(' ').map(|name| field(object, name)).collect();
    objects.iter().map(row).collect()
}

/// The rows of a list inside each parent, each with the parent's key.
fn nested_rows(parents: &[Value], key: &str, list: &str, fields: &str) -> Vec<Value> {
    let mut found = Vec::new();
    for parent in parents {
        for row in rows(items(&parent[list]), fields) {
            found.push(json!([field(parent, key), row]));
        }
    }
    found
}
