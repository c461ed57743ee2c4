//! A tracker's own form for a new ticket, filled in through its address.

use url::form_urlencoded;

use crate::{
    clients::jira,
    config::{Config, JiraSite},
    model::{CauseId, text::cut},
};

/// Servers refuse longer addresses.
const MAX_TEXT_BYTES: usize = 2200;
const MAX_SUMMARY_BYTES: usize = 250;

pub struct PrefilledForm {
    pub tracker: String,
    pub url: String,
    /// Its text has been shortened.
    pub is_cut: bool,
}

/// One for each Jira site, and for each of these repositories.
pub(super) fn forms<'a>(
    config: &Config,
    cause: CauseId,
    repositories: impl Iterator<Item = &'a String>,
    summary: &str,
    whole_text: &str,
) -> Vec<PrefilledForm> {
    let summary = cut(summary, MAX_SUMMARY_BYTES);
    let text = shortened(whole_text, &config.page_url(&format!("/causes/{cause}")));
    let form = |(tracker, url)| PrefilledForm { tracker, url, is_cut: text != whole_text };
    let in_jira = config.jira.iter().map(|site| in_jira(site, summary, &text));
    let on_github = repositories.map(|repository| {
        let body = format!("```\n{}\n```", text.replace("```", "` ` `"));
        let query = query_of(&[("body", &body), ("title", summary)]);
        (repository.clone(), format!("{}/{repository}/issues/new?{query}", config.github_web_url()))
    });
    in_jira.chain(on_github).map(form).collect()
}

/// A text that is too long ends after a whole line or word, with the link to the cause's page.
fn shortened(text: &str, page: &str) -> String {
    if text.len() <= MAX_TEXT_BYTES {
        return text.to_owned();
    }
    let start = cut(text, MAX_TEXT_BYTES);
    let line_end = start.rfind('\n').filter(|end| *end > MAX_TEXT_BYTES / 2);
    let end = line_end.or(start.rfind(char::is_whitespace)).unwrap_or(start.len());
    format!("{}\n[…]\n\nThe rest: {page}", start[..end].trim_end())
}

/// The tracker's name, and the address.
fn in_jira(site: &JiraSite, summary: &str, text: &str) -> (String, String) {
    let id_text = |id: Option<u64>| id.map(|id| id.to_string()).unwrap_or_default();
    let query = query_of(&[
        ("description", &jira::as_plain_text(text)),
        ("issuetype", &id_text(site.issue_type_id)),
        ("pid", &id_text(site.project_id)),
        ("summary", summary),
    ]);
    let project = site.project.as_ref().or(site.prefixes.first());
    let name = project.map_or("Jira".to_owned(), |project| format!("Jira {project}"));
    (name, format!("{}/secure/CreateIssueDetails!init.jspa?{query}", site.url))
}

fn query_of(fields: &[(&str, &str)]) -> String {
    let filled = fields.iter().filter(|(_, value)| !value.is_empty());
    form_urlencoded::Serializer::new(String::new()).extend_pairs(filled).finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_ends_after_a_whole_line_or_word_and_keeps_the_way_back() {
        assert_eq!(shortened("short", "URL"), "short");
        for separator in ["\n", " "] {
            let text = shortened(&format!("matrices{separator}").repeat(999), "URL");
            assert!(text.ends_with("matrices\n[…]\n\nThe rest: URL"), "{text}");
            assert!(text.len() < MAX_TEXT_BYTES + 30);
        }
    }
}
