//! Jira Cloud under `/jira-cloud`, and Data Center under `/jira-data-center`.

use axum::{
    Json, Router,
    body::Bytes,
    extract::{Path, State},
    response::{IntoResponse, Response},
    routing::any,
};
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};

use super::{Shared, TOKEN, basic_credentials};
use crate::demo::world::JiraIssue;

pub fn routes() -> Router<Shared> {
    let site = |is_cloud| {
        any(move |world, path, headers, body| answer(is_cloud, world, path, headers, body))
    };
    Router::new()
        .route("/jira-cloud/rest/api/{*path}", site(true))
        .route("/jira-data-center/rest/api/{*path}", site(false))
}

fn error(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({"errorMessages": [message], "errors": {}}))).into_response()
}

async fn answer(
    is_cloud: bool,
    State(world): State<Shared>,
    Path(path): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let sent =
        headers.get("authorization").and_then(|value| value.to_str().ok()).unwrap_or_default();
    let is_known = basic_credentials(&headers)
        .is_some_and(|pair| pair.ends_with(&format!(":{TOKEN}")))
        || (!is_cloud && sent == format!("Bearer {TOKEN}"));
    if !is_known {
        // Cloud takes the call for an anonymous one, which sees no issues.
        let anonymous =
            ([("x-seraph-loginreason", "AUTHENTICATED_FAILED")], Json(json!({"issues": []})));
        return if is_cloud {
            anonymous.into_response()
        } else {
            error(StatusCode::UNAUTHORIZED, "Login required")
        };
    }
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let tickets = &mut world.lock().tickets;
    let find = |key: &str| {
        tickets
            .iter()
            .filter(|issue| !issue.is_hidden)
            .find(|issue| issue.key == key || issue.former_key.as_deref() == Some(key))
            .map(to_json)
    };
    let answer = match (is_cloud, &path.split('/').collect::<Vec<_>>()[..]) {
        (_, [_, "myself"]) => json!({"displayName": "Sample"}),
        (_, [_, "serverInfo"]) => {
            json!({"deploymentType": if is_cloud { "Cloud" } else { "Server" }})
        }
        (true, [_, "search", "jql"]) | (false, ["2", "search"])
            if body["jql"].as_str().is_some_and(|query| query.contains("currentUser()")) =>
        {
            let filed = tickets.iter().rev().filter(|issue| !issue.description.is_empty());
            json!({"issues": Vec::from_iter(filed.map(to_json))})
        }
        (true, [_, "search"]) => return error(StatusCode::GONE, "This endpoint has been removed"),
        (true, ["3", "issue", "bulkfetch"]) => {
            let keys =
                body["issueIdsOrKeys"].as_array().into_iter().flatten().filter_map(Value::as_str);
            json!({"issues": keys.filter_map(find).collect::<Vec<_>>(), "issueErrors": []})
        }
        (false, ["2", "search"]) => {
            let found: Vec<Option<Value>> = body["jql"]
                .as_str()
                .unwrap_or_default()
                .split('"')
                .skip(1)
                .step_by(2)
                .map(find)
                .collect();
            if body["validateQuery"] != false && found.contains(&None) {
                return error(StatusCode::BAD_REQUEST, "An issue with that key does not exist");
            }
            let issues: Vec<Value> = found.into_iter().flatten().collect();
            json!({"startAt": 0, "maxResults": 100, "total": issues.len(), "issues": issues})
        }
        (_, ["2", "issue"]) => {
            let text = |pointer| {
                body.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned()
            };
            let key = format!("{}-{}", text("/fields/project/key"), 26_000 + tickets.len());
            tickets.push(JiraIssue {
                key: key.clone(),
                summary: text("/fields/summary"),
                description: text("/fields/description"),
                ..JiraIssue::default()
            });
            return (StatusCode::CREATED, Json(json!({"id": "1", "key": key}))).into_response();
        }
        (true, [_, "issue", key]) | (false, ["2", "issue", key]) if let Some(issue) = find(key) => {
            issue
        }
        (false, ["2", "issue", key]) if tickets.iter().any(|issue| issue.key == *key) => {
            return error(
                StatusCode::FORBIDDEN,
                "You do not have the permission to see this issue",
            );
        }
        _ => return error(StatusCode::NOT_FOUND, "It does not exist, or you may not see it"),
    };
    Json(answer).into_response()
}

fn to_json(issue: &JiraIssue) -> Value {
    let (status, category) = if issue.resolved_at.is_some() {
        ("Closed", "done")
    } else {
        ("In Progress", "indeterminate")
    };
    json!({"id": "1", "key": issue.key, "fields": {
        "summary": issue.summary,
        "status": {"name": status, "statusCategory": {"key": category}},
        "resolution": issue.resolved_at.map(|_| json!({"name": "Fixed"})),
        "resolutiondate": issue.resolved_at.map(|at| at.format("%FT%T%.3f+0000").to_string()),
        "assignee": {"displayName": "Libraries team"},
        "priority": {"name": "P2"},
        "fixVersions": [{"name": "7.3"}],
    }})
}
