//! The stand-in's check runs and commit statuses.

use serde_json::{Value, json};

use super::json::{Objects, time};
use crate::demo::world::Check;

impl Objects<'_> {
    /// Newest first, with the jobs of Actions among them. Unless `all`, only the newest of each name.
    pub fn check_runs(&self, sha: &str, all: bool) -> Vec<Value> {
        let mut names = std::collections::HashSet::new();
        let checks = self
            .repo
            .checks
            .iter()
            .rev()
            .filter(|check| check.sha == sha && (names.insert(&check.name) || all));
        let jobs = self.repo.runs.iter().filter(|run| run.sha == sha).flat_map(|run| &run.jobs);
        let of_jobs = jobs.map(|job| Check {
            id: job.id,
            ..Check::new(sha, &job.name, &job.conclusion, "", job.started_at)
        });
        let checks = checks.map(|check| self.check_run(check, "jenkins"));
        checks.chain(of_jobs.map(|check| self.check_run(&check, "github-actions"))).collect()
    }

    fn check_run(&self, check: &Check, app: &str) -> Value {
        let at = time(check.at);
        let has_ended = !check.conclusion.is_empty();
        let app = json!({
            "id": 1, "slug": app, "name": app, "owner": self.user(), "description": null, "permissions": {}, "events": [],
            "created_at": at, "updated_at": at,
        });
        let mut run = self.with_links(
            json!({
                "id": check.id, "head_sha": check.sha, "name": check.name,
                "status": if has_ended { "completed" } else { "in_progress" },
                "conclusion": has_ended.then_some(&check.conclusion), "completed_at": has_ended.then_some(&at),
                "html_url": self.page(format!("/runs/{}", check.id)), "started_at": at,
                "external_id": null, "check_suite": null, "pull_requests": [], "app": self.with_links(app, "external"),
                "output": {
                    "title": check.title, "summary": check.title, "text": (!check.text.is_empty()).then_some(&check.text),
                    "annotations_count": 0, "annotations_url": self.url,
                },
            }),
            "details",
        );
        if let Some(link) = &check.link {
            run["details_url"] = json!(link);
        }
        run
    }

    pub fn status(&self, status: &Check) -> Value {
        let mut object = self.with_links(
            json!({
                "id": status.id, "context": status.name, "state": status.conclusion, "description": status.title,
                "created_at": time(status.at), "updated_at": time(status.at), "creator": null,
            }),
            "avatar target",
        );
        if let Some(link) = &status.link {
            object["target_url"] = json!(link);
        }
        object
    }
}
