//! Asks the program what a recording asked the release.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Sandbox, site::Site};

/// The program on a database, with no worker to change what is in it.
pub struct Program {
    pub sandbox: Sandbox,
    pub site: Site,
}

impl Program {
    pub async fn serve(sandbox: Sandbox) -> Self {
        let site = Site::start(&sandbox, "serve --no-worker").await;
        Self { sandbox, site }
    }

    /// A question is an address under `/api/v1`, or a command line.
    pub async fn answer(&self, question: &str) -> Value {
        if question.starts_with('/') {
            self.site.api(question).await
        } else {
            self.sandbox.json(command_line(question)).await
        }
    }

    /// All items of one of the API's lists.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        let page = self.site.api(&format!("{path}?limit=1000")).await;
        assert_eq!(page["next"], Value::Null, "{path} has more than one page");
        items(&page["items"]).to_vec()
    }

    /// The status of a request such as `GET /runs`. A `POST` sends an empty form.
    pub async fn status(&self, request: &str) -> u16 {
        let headers = [("content-type", "application/x-www-form-urlencoded")];
        self.site.call(request, &headers, "").await.status().as_u16()
    }
}

/// The recordings of the demo have short names for their command lines.
fn command_line(question: &str) -> &str {
    match question {
        "failures jax" => "failures --project jax",
        "failures pytorch" => "failures --project pytorch",
        "skips jax" => "skips list --project jax",
        "skips pytorch" => "skips list --project pytorch",
        "pr" => "pr 'ROCm/pytorch#3869'",
        "diff" => "diff --project pytorch --target gfx942",
        line => line,
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("{list} is no list"))
}

/// Every field of an answer, such as `runs.commit`. A list has the fields of all its items.
pub fn fields(answer: &Value) -> BTreeSet<String> {
    match answer {
        Value::Array(items) => items.iter().flat_map(fields).collect(),
        Value::Object(object) => {
            let mut all = BTreeSet::new();
            for (name, value) in object {
                all.insert(name.clone());
                all.extend(fields(value).iter().map(|inner| format!("{name}.{inner}")));
            }
            all
        }
        _ => BTreeSet::new(),
    }
}

/// Lists that reach back only so many days from today, and so run empty as a recording ages:
/// the unplaced jobs of the status, and the release branches of a pull request.
const RECENT_LISTS: [&str; 2] = ["unplaced", "branches"];

/// Whether the field belongs to the items of such a list, and the list is there but empty. The API
/// document still has to name the field.
pub fn has_aged_out(answer: &Value, field: &str) -> bool {
    field.split_once('.').is_some_and(|(list, _)| {
        RECENT_LISTS.contains(&list) && answer[list].as_array().is_some_and(Vec::is_empty)
    })
}
