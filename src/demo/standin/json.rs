//! The stand-in's objects, with every field that GitHub's API description requires.

use chrono::{SecondsFormat, TimeDelta};
use serde_json::{Value, json};

use crate::{
    demo::world::{Artifact, Commit, Issue, Job, Pull, Repo, Run},
    model::Time,
};

pub struct Objects<'a> {
    pub url: &'a str,
    pub repo: &'a Repo,
}

pub(super) fn time(at: Time) -> String {
    at.to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// Sets each of the named fields that the object lacks. Nothing reads them.
fn fill(object: &mut Value, value: &Value, names: &str) {
    for name in names.split_whitespace() {
        if let Some(fields) = object.as_object_mut() {
            fields.entry(name).or_insert_with(|| value.clone());
        }
    }
}

pub fn workflow_id(name: &str) -> u32 {
    blake3::hash(name.as_bytes())
        .as_bytes()
        .first_chunk()
        .map_or(0, |bytes| u32::from_be_bytes(*bytes))
}

fn steps(job: &Job) -> Value {
    let main = if job.name.to_lowercase().contains("test") { "Test" } else { "Run" };
    let own = job.failed_step.as_deref().unwrap_or(main);
    let step = |number: i32, name: &str, conclusion: &str, end| {
        json!({
            "number": number, "name": name, "status": "completed", "conclusion": conclusion,
            "started_at": time(job.started_at), "completed_at": time(end),
        })
    };
    json!([
        step(1, "Set up job", "success", job.started_at),
        step(2, own, &job.conclusion, job.completed_at)
    ])
}

impl Objects<'_> {
    pub(super) fn page(&self, path: impl std::fmt::Display) -> String {
        format!("{}/{}{path}", self.url, self.repo.name)
    }

    pub(super) fn with_links(&self, mut object: Value, kinds: &str) -> Value {
        let names: Vec<String> =
            kinds.split_whitespace().map(|kind| format!("{kind}_url")).collect();
        fill(&mut object, &json!(self.url), &format!("url html_url {}", names.join(" ")));
        fill(&mut object, &json!("node"), "node_id");
        object
    }

    pub(super) fn user(&self) -> Value {
        self.with_links(
            json!({"login": "sample", "id": 1, "type": "User", "site_admin": false, "gravatar_id": null}),
            "avatar events followers following gists organizations received_events repos starred subscriptions",
        )
    }

    pub fn repository(&self) -> Value {
        let Repo { id, name, default_branch, clone_url, .. } = self.repo;
        let mut object = self.with_links(
            json!({
                "id": id, "full_name": name, "name": name.rsplit('/').next(), "owner": self.user(),
                "html_url": self.page(""), "default_branch": default_branch, "clone_url": clone_url,
            }),
            "archive assignees blobs branches collaborators comments commits compare contents contributors \
             deployments downloads events forks git git_commits git_refs git_tags hooks issue_comment \
             issue_events issues keys labels languages merges milestones notifications pulls releases ssh \
             stargazers statuses subscribers subscription svn tags teams trees",
        );
        if let Some(parent) = &self.repo.parent {
            object["parent"] = json!({"full_name": parent});
        }
        fill(&mut object, &Value::Null, "description homepage language license mirror_url");
        fill(&mut object, &json!(time(Time::default())), "created_at updated_at pushed_at");
        fill(
            &mut object,
            &json!(false),
            "private fork archived disabled has_discussions has_downloads has_issues has_pages has_projects has_wiki",
        );
        fill(
            &mut object,
            &json!(0),
            "forks forks_count network_count open_issues open_issues_count size stargazers_count \
             subscribers_count watchers watchers_count",
        );
        object
    }

    pub fn run(&self, run: &Run) -> Value {
        let mut head_repository = self.repository();
        if run.from_fork {
            head_repository["id"] = json!(1);
        }
        let current = || run.jobs.iter().filter(|job| job.attempt == run.attempt);
        let conclusion =
            if current().all(|job| job.conclusion == "success") { "success" } else { "failure" };
        let ended_at = current().map(|job| job.completed_at).max().unwrap_or(run.started_at);
        self.with_links(
            json!({
                "id": run.id, "name": run.workflow, "path": format!(".github/workflows/{}.yml", run.workflow),
                "display_title": run.title.as_deref().or(run.message.lines().next()).unwrap_or(&run.workflow), "event": run.event,
                "status": if run.finished { "completed" } else { "in_progress" },
                "conclusion": run.finished.then_some(conclusion),
                "head_branch": run.branch, "head_sha": run.sha, "run_attempt": run.attempt,
                "run_number": 1, "workflow_id": workflow_id(&run.workflow), "pull_requests": [],
                "head_commit": {
                    "id": run.sha, "tree_id": run.sha, "message": run.message,
                    "timestamp": time(run.committed_at), "author": null, "committer": null,
                },
                "repository": self.repository(), "head_repository": head_repository,
                "html_url": self.page(format!("/actions/runs/{}", run.id)),
                "created_at": time(run.created_at), "run_started_at": time(run.started_at), "updated_at": time(ended_at),
            }),
            "jobs logs check_suite artifacts cancel rerun workflow",
        )
    }

    pub fn job(&self, run: &Run, job: &Job) -> Value {
        let mut object = self.with_links(
            json!({
                "id": job.id, "run_id": run.id, "run_attempt": job.attempt, "name": job.name,
                "head_sha": run.sha, "head_branch": run.branch, "workflow_name": run.workflow,
                "status": "completed", "conclusion": job.conclusion, "steps": steps(job), "labels": [job.label], "runner_name": job.runner,
                "html_url": self.page(format!("/actions/runs/{}/job/{}", run.id, job.id)),
                "created_at": time(if job.attempt == run.attempt { run.started_at - job.waited } else { job.started_at }),
                "started_at": time(job.started_at), "completed_at": time(job.completed_at),
            }),
            "run check_run",
        );
        fill(&mut object, &Value::Null, "runner_id runner_group_id runner_group_name");
        object
    }

    pub fn workflow(&self, name: &str) -> Value {
        let mut object = self.with_links(
            json!({"id": workflow_id(name), "name": name, "path": format!(".github/workflows/{name}.yml"), "state": "active"}),
            "badge",
        );
        fill(&mut object, &json!(time(Time::default())), "created_at updated_at");
        object
    }

    pub fn branch_commit(&self, commit: &Commit) -> Value {
        let mut object = self.commit(&commit.message);
        object["sha"] = json!(commit.sha);
        object["commit"]["committer"] = json!({"date": time(commit.at)});
        object
    }

    pub fn commit_with_files(&self, commit: &Commit) -> Value {
        let paths = self.repo.changed_files.get(&commit.sha).into_iter().flatten();
        let mut object = self.branch_commit(commit);
        object["files"] =
            paths.map(|path| json!({"filename": path, "status": "modified"})).collect();
        object
    }

    /// Of two commits of one branch, written as `base...head`.
    pub fn comparison(&self, range: &str) -> Option<Value> {
        let place = |sha| self.repo.commits.iter().position(|commit| commit.sha == sha);
        let (base, head) = range.split_once("...")?;
        let (base, head) = (place(base)?, place(head)?);
        let ahead = self.repo.commits.get(base + 1..=head).unwrap_or_default();
        Some(json!({
            "status": if head < base { "behind" } else { "ahead" }, "total_commits": ahead.len(),
            "commits": Value::from_iter(ahead.iter().map(|commit| self.branch_commit(commit))),
        }))
    }

    pub fn artifact(&self, artifact: &Artifact) -> Value {
        self.with_links(
            json!({
                "id": artifact.id, "name": artifact.name, "size_in_bytes": artifact.claimed_bytes.unwrap_or(artifact.body.len()), "expired": artifact.expired,
                "created_at": time(artifact.created_at), "updated_at": null, "expires_at": null,
            }),
            "archive_download",
        )
    }

    pub fn pull(&self, pull: &Pull) -> Value {
        let side = |branch: &str, sha: &str| json!({"ref": branch, "label": branch, "sha": sha, "user": self.user(), "repo": self.repository()});
        let merged_at = pull.merge_sha.as_ref().map(|_| time(pull.updated_at));
        let closed_at = (pull.is_closed || merged_at.is_some()).then(|| time(pull.updated_at));
        let mut links = json!({});
        fill(
            &mut links,
            &json!({"href": self.url}),
            "comments commits statuses html issue review_comments review_comment self",
        );
        let mut object = self.with_links(
            json!({
                "id": pull.number, "number": pull.number, "title": pull.title, "body": pull.body, "user": self.user(),
                "state": if closed_at.is_some() { "closed" } else { "open" }, "labels": pull.labels.iter().map(|name| json!({"name": name})).collect::<Vec<_>>(), "_links": links,
                "base": side(&pull.base, &pull.head_sha), "head": side(&pull.head_branch, &pull.head_sha),
                "merged": merged_at.is_some(), "merged_at": merged_at, "closed_at": closed_at, "merge_commit_sha": pull.merge_sha,
                "created_at": time(pull.updated_at - TimeDelta::days(2)), "updated_at": time(pull.updated_at),
                "html_url": self.page(format!("/pull/{}", pull.number)),
                "author_association": "MEMBER", "mergeable_state": "unknown",
            }),
            "comments commits diff issue patch review_comment review_comments statuses",
        );
        if pull.has_no_head_repo {
            object["head"]["repo"] = Value::Null;
        }
        fill(&mut object, &Value::Null, "assignee auto_merge mergeable merged_by milestone");
        fill(&mut object, &json!(false), "locked maintainer_can_modify");
        fill(
            &mut object,
            &json!(0),
            "additions changed_files comments commits deletions review_comments",
        );
        object
    }

    pub fn commit(&self, message: &str) -> Value {
        let sha = &blake3::hash(message.as_bytes()).to_hex()[..40];
        let commit = json!({
            "message": message, "author": null, "committer": null, "comment_count": 0, "tree": {"sha": sha, "url": self.url},
        });
        self.with_links(
            json!({"sha": sha, "commit": self.with_links(commit, ""), "author": null, "committer": null, "parents": []}),
            "comments",
        )
    }

    pub fn issue(&self, issue: &Issue) -> Value {
        let object = json!({
            "id": issue.number, "number": issue.number, "title": issue.title, "body": issue.body, "labels": [{"name": issue.label}],
            "state": if issue.closed_at.is_some() { "closed" } else { "open" }, "state_reason": issue.closed_at.map(|_| "completed"),
            "created_at": time(issue.created_at), "updated_at": time(issue.closed_at.unwrap_or(issue.created_at)), "closed_at": issue.closed_at.map(time),
            "user": self.user(), "assignee": null, "milestone": null, "locked": false, "comments": 0, "author_association": "MEMBER",
        });
        self.with_links(object, "repository labels comments events")
    }

    pub fn comment(&self, id: usize, body: &str) -> Value {
        let mut object = self.with_links(
            json!({"id": id, "body": body, "user": self.user(), "author_association": "MEMBER"}),
            "issue",
        );
        fill(&mut object, &json!(time(Time::default())), "created_at updated_at");
        object
    }
}
