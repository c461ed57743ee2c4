//! A cause written up as a ticket, to copy, to open as a tracker's form, or to file in Jira.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::form_urlencoded;

use super::{cause, write_up::WriteUp};
use crate::{
    app::{
        App, Error, Result, Window,
        input::{Problems, any_text, tidy},
    },
    clients::jira::{self, Jira},
    config::{Config, JiraSite},
    model::{Cause, CauseId, text::cut},
    store::{
        Store,
        failures::{
            cause_edits::{self, CauseEdit},
            filings,
            open_failures::{self, FailureFilter},
        },
        results::{lanes, run_details},
    },
};

const TESTS_NAMED: Window = Window { offset: 0, limit: 20 };
/// Servers refuse longer addresses.
const MAX_PREFILLED_BYTES: usize = 2200;
const MAX_TOKEN_BYTES: usize = 99;

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    pub summary: String,
    pub text: String,
    pub token: String,
}

pub struct Filing {
    pub cause: Cause,
    pub draft: Draft,
    /// Those in which it fails.
    repositories: BTreeSet<String>,
}

/// A tracker's own form for a new ticket, filled in.
pub struct PrefilledForm {
    pub tracker: String,
    pub url: String,
}

pub async fn draft(app: &App, id: CauseId) -> Result<Filing> {
    let mut db = app.store.snapshot().await?;
    let lanes = lanes::live_with_jobs(&mut db, None).await?;
    let dossier = cause::read_dossier(app, &mut db, &lanes, id).await?;
    let filter = FailureFilter::of_cause(&dossier.cause.id);
    let open = open_failures::list(&mut db, filter, TESTS_NAMED, &app.config.tickets).await?;
    let runs = Vec::from_iter(open.iter().map(|failure| failure.last_failure.run));
    let jobs = run_details::jobs(&mut db, &runs).await?;
    let write_up = WriteUp { config: &app.config, dossier: &dossier, open: &open, jobs: &jobs };
    let draft = Draft {
        summary: write_up.summary(),
        text: tidy(&write_up.text()),
        token: format!("{:032x}", fastrand::u128(..)),
    };
    let repositories = open.into_iter().filter_map(|failure| failure.repository).collect();
    Ok(Filing { cause: dossier.cause, draft, repositories })
}

impl Filing {
    pub fn prefilled_forms(&self, config: &Config) -> Vec<PrefilledForm> {
        let summary = &self.draft.summary;
        let text = cut(&self.draft.text, MAX_PREFILLED_BYTES);
        let in_jira = config.jira.iter().map(|site| jira_form(site, summary, text));
        let on_github = self.repositories.iter().map(|repository| {
            let body = format!("```\n{}\n```", text.replace("```", "` ` `"));
            let query = query_of(&[("body", &body), ("title", summary)]);
            let url = format!("{}/{repository}/issues/new?{query}", config.github_web_url());
            PrefilledForm { tracker: repository.clone(), url }
        });
        in_jira.chain(on_github).collect()
    }
}

fn jira_form(site: &JiraSite, summary: &str, text: &str) -> PrefilledForm {
    let id_text = |id: Option<u64>| id.map(|id| id.to_string()).unwrap_or_default();
    let query = query_of(&[
        ("description", &jira::as_plain_text(text)),
        ("issuetype", &id_text(site.issue_type_id)),
        ("pid", &id_text(site.project_id)),
        ("summary", summary),
    ]);
    let project = site.project.as_ref().or(site.prefixes.first());
    PrefilledForm {
        tracker: project.map_or("Jira".to_owned(), |project| format!("Jira {project}")),
        url: format!("{}/secure/CreateIssueDetails!init.jspa?{query}", site.url),
    }
}

fn query_of(fields: &[(&str, &str)]) -> String {
    let filled = fields.iter().filter(|(_, value)| !value.is_empty());
    form_urlencoded::Serializer::new(String::new()).extend_pairs(filled).finish()
}

/// The site in which tickets can be filed.
pub fn writable_site(config: &Config) -> Option<&JiraSite> {
    config.jira.iter().find(|site| site.can_file())
}

/// Makes the ticket, links it, and returns its key. A token files once.
pub async fn file(app: &App, actor: &str, id: CauseId, typed: &Draft) -> Result<String> {
    let cause = cause::find(&mut app.store.db().await?, id).await?.id;
    let site = writable_site(&app.config)
        .ok_or_else(|| Error::Forbidden("Writing to Jira is not switched on.".into()))?;
    let draft = typed.read()?;
    // A second click drops the first request, which must still link the ticket that it makes.
    let filing = create_and_link(app.store.clone(), site.clone(), actor.to_owned(), cause, draft);
    tokio::spawn(filing).await.map_err(anyhow::Error::from)?
}

impl Draft {
    fn read(&self) -> Result<Self> {
        let mut problems = Problems::default();
        let summary = problems.read("summary", &self.summary, any_text);
        let text = problems.read("text", &self.text, any_text);
        let token = problems.read("token", &self.token, any_text);
        match (summary, text, token) {
            (Some(summary), Some(text), Some(token)) if token.len() <= MAX_TOKEN_BYTES => {
                Ok(Self { summary, text, token })
            }
            _ => {
                problems.add("summary", "A ticket needs a summary and a text.");
                Err(problems.into())
            }
        }
    }
}

async fn create_and_link(
    store: Store,
    site: JiraSite,
    actor: String,
    cause: CauseId,
    draft: Draft,
) -> Result<String> {
    let mut transaction = store.begin().await?;
    if let Some(key) = filings::begin(&mut transaction, &draft.token).await? {
        return Ok(key);
    }
    let creation = async { Jira::connect(&site).await?.create(&draft.summary, &draft.text).await };
    let key = creation
        .await
        .map_err(|refusal| Error::refused("summary", format!("It was not filed: {refusal:#}")))?;
    let link = CauseEdit::Link { ticket: key.clone(), project: None };
    cause_edits::apply(&mut transaction, &actor, &[cause], &[link]).await?;
    filings::end(&mut transaction, &draft.token, &actor, cause, &key).await?;
    transaction.commit().await?;
    Ok(key)
}
