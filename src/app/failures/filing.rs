//! A cause written up as a ticket, to copy, to open as a tracker's form, or to file in Jira.

use std::collections::BTreeSet;

use chrono::{TimeDelta, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    cause,
    prefilled::{self, PrefilledForm},
    write_up::WriteUp,
};
use crate::{
    app::{
        App, Error, Result, Window,
        input::{Problems, any_text, tidy},
    },
    clients::jira::{Jira, NoClearAnswer},
    config::{Config, JiraSite},
    model::{Cause, CauseId, text::few},
    store::{
        Db, Store,
        failures::{
            cause_edits::{self, CauseEdit, Chosen},
            filings::{self, Unanswered},
            links::Reach,
            open_failures::{self, FailureFilter},
            tickets,
        },
        results::{lanes, run_details},
    },
};

const TESTS_NAMED: Window = Window { offset: 0, limit: 20 };
/// How long a new issue may be missing from Jira's search.
const SEARCH_LAG: TimeDelta = TimeDelta::minutes(2);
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
    pub doubts: Doubts,
    /// Those in which it fails.
    repositories: BTreeSet<String>,
}

/// Why a new ticket may be one too many.
pub struct Doubts {
    /// Those that the cause has.
    pub tickets: Vec<String>,
    pub unanswered: Option<Unanswered>,
}

impl Doubts {
    async fn read(db: &mut Db, cause: CauseId) -> Result<Self> {
        Ok(Self {
            tickets: tickets::of_cause(db, cause).await?,
            unanswered: filings::unanswered(db, cause).await?,
        })
    }

    /// What a form sends to say that its person has seen just these. Empty if there are none.
    pub fn mark(&self) -> String {
        let sent =
            self.unanswered.iter().map(|attempt| attempt.sent_at.timestamp_micros().to_string());
        Vec::from_iter(self.tickets.iter().cloned().chain(sent)).join(" ")
    }
}

/// Who files a ticket.
pub enum Filer {
    /// With the [`Doubts::mark`] of those that they have waved aside.
    Person { despite: String },
    /// It cannot be asked, and can read the cause's tickets itself.
    Program,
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
    let doubts = Doubts::read(&mut db, dossier.cause.id).await?;
    Ok(Filing { cause: dossier.cause, draft, doubts, repositories })
}

impl Filing {
    pub fn prefilled_forms(&self, config: &Config) -> Vec<PrefilledForm> {
        let Draft { summary, text, .. } = &self.draft;
        prefilled::forms(config, self.cause.id, self.repositories.iter(), summary, text)
    }
}

/// The site in which tickets can be filed.
pub fn writable_site(config: &Config) -> Option<&JiraSite> {
    config.jira.iter().find(|site| site.can_file())
}

/// Makes the ticket, links it, and returns its key. A token files once.
pub async fn file(
    app: &App,
    actor: &str,
    id: CauseId,
    typed: &Draft,
    filer: Filer,
) -> Result<String> {
    let cause = cause::find(&mut app.store.db().await?, id).await?.id;
    let site = writable_site(&app.config)
        .ok_or_else(|| Error::Forbidden("Writing to Jira is not switched on.".into()))?;
    let request =
        Request { site: site.clone(), actor: actor.to_owned(), cause, draft: typed.read()?, filer };
    // A second click drops the first request, which must still link the ticket that it makes.
    tokio::spawn(request.carry_out(app.store.clone())).await.map_err(anyhow::Error::from)?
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

struct Request {
    site: JiraSite,
    actor: String,
    cause: CauseId,
    draft: Draft,
    filer: Filer,
}

impl Request {
    async fn carry_out(self, store: Store) -> Result<String> {
        let mut transaction = store.begin().await?;
        let Draft { summary, token, .. } = &self.draft;
        if let Some(key) = filings::begin(&mut transaction, self.cause, token).await? {
            return Ok(key);
        }
        let doubts = Doubts::read(&mut transaction, self.cause).await?;
        let jira = Jira::connect(&self.site).await.map_err(not_filed)?;
        let mut found = None;
        if let Some(Unanswered { summary, sent_at }) = &doubts.unanswered {
            found = look_for(&jira, summary, Utc::now() - *sent_at, &doubts).await;
        }
        let key = match found {
            Some(key) => key,
            None => match self.create(&jira, &doubts).await? {
                Ok(key) => key,
                Err(silence) => {
                    filings::note_unanswered(&mut transaction, token, self.cause, summary).await?;
                    transaction.commit().await?;
                    return Err(may_exist(&silence.to_string()));
                }
            },
        };
        let whole = [Chosen { cause: self.cause, reach: Reach::default() }];
        let link = [CauseEdit::Link(key.clone())];
        cause_edits::apply(&mut transaction, &self.actor, &whole, &link).await?;
        filings::end(&mut transaction, token, &self.actor, self.cause, &key).await?;
        transaction.commit().await?;
        Ok(key)
    }

    /// The inner error means that the ticket may exist.
    async fn create(
        &self,
        jira: &Jira<'_>,
        doubts: &Doubts,
    ) -> Result<std::result::Result<String, NoClearAnswer>> {
        self.check(doubts)?;
        let Draft { summary, text, .. } = &self.draft;
        let started = Utc::now();
        let silence = match jira.create(summary, text).await {
            Ok(key) => return Ok(Ok(key)),
            Err(error) => error.downcast::<NoClearAnswer>().map_err(not_filed)?,
        };
        Ok(look_for(jira, summary, Utc::now() - started, doubts).await.ok_or(silence))
    }

    fn check(&self, doubts: &Doubts) -> Result<()> {
        let is_waved_aside = match &self.filer {
            Filer::Person { despite } => doubts.mark().is_empty() || *despite == doubts.mark(),
            Filer::Program => {
                doubts.unanswered.as_ref().is_none_or(|last| Utc::now() - last.sent_at > SEARCH_LAG)
            }
        };
        match &doubts.unanswered {
            _ if is_waved_aside => Ok(()),
            Some(_) => Err(may_exist("Jira gave no clear answer to the last try")),
            None => Err(Error::refused(
                "despite",
                format!(
                    "Nothing was filed, since this cause already has {}.",
                    few(&doubts.tickets, 4)
                ),
            )),
        }
    }
}

/// `None` also if Jira cannot be asked, which leaves the doubt as it was.
async fn look_for(
    jira: &Jira<'_>,
    summary: &str,
    age: TimeDelta,
    doubts: &Doubts,
) -> Option<String> {
    let keys = jira.filed(summary, age).await.ok()?;
    keys.into_iter().find(|key| !doubts.tickets.contains(key))
}

fn not_filed(refusal: anyhow::Error) -> Error {
    Error::refused("summary", format!("It was not filed: {refusal:#}"))
}

fn may_exist(why: &str) -> Error {
    Error::refused(
        "summary",
        format!(
            "The ticket may exist, though a search did not find it: {why}. Try again in two minutes, \
             which looks for it first."
        ),
    )
}
