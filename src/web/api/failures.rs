//! Causes, known issues and tickets.

use std::collections::BTreeSet;

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    call::{Call, Done, as_form},
    old_paging::{Listed, Seek},
    routes::Routes,
};
use crate::{
    model::{Cause, CauseId, IssueId, Target},
    store::{
        Db, Window,
        events::Event,
        failures::{
            cause_edits, causes,
            inbox::{self, InboxCause},
            known_issues::{self, Catch, IssueFilter, Revision, StoredIssue},
            open_failures::{self, CauseGroup, FailureFilter},
            tickets::{self, Flag, Ticket},
        },
        results::lanes,
    },
    web::{
        auth::visitor::Actor,
        error::{self, PageResult},
        form::Form,
        pages::failures::{
            cause::{self, Dossier},
            filing, known_issue,
            tickets::TicketView,
        },
    },
};

pub fn declare(api: &mut Routes) {
    api.get(
        "/causes",
        "Causes with open failures",
        "project branch target after limit",
        list_causes,
    );
    api.get(
        "/inbox",
        "Causes with open failures that have no ticket",
        "project branch target after limit",
        list_inbox,
    );
    api.get("/causes/{id}", "What a cause is, where, and since when", "", get_cause);
    api.post(
        "/causes",
        "Link a ticket to causes, assign, snooze or note them",
        "project",
        edit_causes,
    );
    api.post("/causes/{id}/merge", "Count a cause under another, or under itself again", "", merge);
    api.get("/causes/{id}/ticket", "A cause written up as a ticket", "", draft);
    api.post("/causes/{id}/ticket", "File that in Jira and link it; a token files once", "", file);
    api.get("/known-issues", "Known issues", "ticket after limit", list_issues);
    api.get("/known-issues/{id}", "A known issue, its history and what it catches", "", get_issue);
    api.post(
        "/known-issues/{id}",
        "Change a known issue, or with the id `new` make one",
        "dry_run=true",
        save_issue,
    );
    api.get(
        "/tickets",
        "The tickets of known issues and skips",
        "project flag=closed-but-failing|closed-but-skipped|open-but-passing after limit",
        list_tickets,
    );
    api.get(
        "/tickets/{key}",
        "All that hangs on a ticket; write / and # in its key as %2F and %23",
        "",
        get_ticket,
    );
}

fn filter<'a>(call: &'a Call, targets: &'a Option<Vec<Target>>) -> FailureFilter<'a> {
    FailureFilter {
        project: call.params.get("project"),
        branch: call.params.get("branch"),
        targets: targets.as_deref(),
        ..FailureFilter::default()
    }
}

async fn list_causes(call: Call) -> PageResult<Listed<CauseGroup>> {
    let targets = call.params.targets(&call.app.config)?;
    Seek::among(
        &call,
        open_failures::causes(&mut *call.db().await?, filter(&call, &targets), Window::ALL).await?,
        |cause| cause.id,
    )
}

async fn list_inbox(call: Call) -> PageResult<Listed<InboxCause>> {
    let targets = call.params.targets(&call.app.config)?;
    Seek::among(
        &call,
        inbox::list(&mut *call.db().await?, filter(&call, &targets)).await?,
        |cause| cause.id,
    )
}

#[derive(Serialize, JsonSchema)]
struct CauseDetails {
    #[serde(flatten)]
    dossier: Dossier,
    similar: Vec<Cause>,
    merged: Vec<Cause>,
    events: Vec<Event>,
}

async fn get_cause(call: Call) -> PageResult<CauseDetails> {
    let mut db = call.db().await?;
    let lanes = lanes::live(&mut db, None).await?;
    let dossier = Dossier::load(&call.app, &mut db, &lanes, call.text("id")).await?;
    let id = dossier.cause.id;
    Ok(CauseDetails {
        similar: causes::near(&mut db, &dossier.cause).await?,
        merged: causes::merged_into(&mut db, id).await?,
        events: causes::events(&mut db, id).await?,
        dossier,
    })
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CauseEdits {
    ids: Vec<CauseId>,
    ticket: Option<String>,
    assignee: Option<String>,
    snooze: Option<NaiveDate>,
    note: Option<String>,
    /// In place of the other fields.
    action: Option<CauseAction>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum CauseAction {
    Wake,
    Unassign,
}

async fn edit_causes(call: Call, body: CauseEdits) -> PageResult<Done> {
    let (mut form, mut ids, mut db) =
        (as_form(&body, &[("action", "do")])?, Vec::new(), call.db().await?);
    for id in BTreeSet::from_iter(body.ids) {
        ids.push(cause::find(&mut db, &id.to_string()).await?.id);
    }
    drop(db);
    cause::apply(&call.app, &call.actor, &ids, call.params.get("project"), &mut form).await?;
    Done::unless_refused(&form)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Merge {
    /// Null splits it off.
    into: Option<CauseId>,
}

async fn merge(call: Call, body: Merge) -> PageResult<Done> {
    let (from, mut transaction) = (call.id::<CauseId>("cause")?, call.app.store.begin().await?);
    for id in body.into.into_iter().chain([from]) {
        cause::find(&mut transaction, &id.to_string()).await?;
    }
    cause_edits::merge(&mut transaction, &call.actor.0, from, body.into).await?;
    transaction.commit().await?;
    Done::unless_refused(&Form::default())
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Draft {
    summary: String,
    text: String,
    token: String,
}

async fn draft(call: Call) -> PageResult<Draft> {
    let (_, _, form) = filing::draft(&call.app, call.text("id")).await?;
    let [summary, text, token] =
        ["summary", "text", "token"].map(|name| form.text(name).to_owned());
    Ok(Draft { summary, text, token })
}

#[derive(Serialize, JsonSchema)]
struct Filed {
    key: String,
}

async fn file(call: Call, body: Draft) -> PageResult<Filed> {
    let mut form = as_form(&body, &[])?;
    let key =
        filing::apply(&call.app, Actor(call.actor.0.clone()), call.text("id"), &mut form).await?;
    form.check().map(|()| Filed { key: key.unwrap_or_default() })
}

async fn list_issues(call: Call) -> PageResult<Listed<StoredIssue>> {
    let all = known_issues::list(
        &mut *call.db().await?,
        IssueFilter { ticket: call.params.get("ticket"), ..IssueFilter::default() },
    )
    .await?;
    Seek::among(&call, all, |issue| issue.id)
}

#[derive(Serialize, JsonSchema)]
struct IssueDetails {
    /// Null for a dry run.
    issue: Option<StoredIssue>,
    catches: Vec<Catch>,
    history: Vec<Revision>,
}

async fn issue_details(db: &mut Db, id: IssueId) -> PageResult<IssueDetails> {
    let issue = known_issues::get(db, id)
        .await?
        .ok_or_else(|| error::missing("known issue", &id.to_string()))?;
    Ok(IssueDetails {
        catches: known_issues::preview(db, &issue.rule, Some(id)).await?,
        history: known_issues::history(db, id).await?,
        issue: Some(issue),
    })
}

async fn get_issue(call: Call) -> PageResult<IssueDetails> {
    issue_details(&mut *call.db().await?, IssueId(call.id("known issue")?)).await
}

/// The whole rule. In patterns, `*` is any text.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct IssueEdit {
    /// The one that is being changed.
    revision: Option<u16>,
    /// In place of the rule: an earlier revision to return to, or 0 to withdraw it.
    back_to: Option<u16>,
    project: Option<String>,
    ticket: Option<String>,
    causes: Vec<CauseId>,
    message: Option<String>,
    tests: Option<String>,
    branches: Option<String>,
    targets: Vec<String>,
    note: Option<String>,
}

async fn save_issue(call: Call, body: IssueEdit) -> PageResult<IssueDetails> {
    let mut form = as_form(
        &IssueEdit { targets: vec![body.targets.join(" ")], ..body },
        &[("causes", "cause"), ("back_to", "back-to")],
    )?;
    if call.text("dry_run") == "true" {
        let mut db = call.db().await?;
        let stored = known_issue::find(&mut db, call.text("id")).await?;
        let rule = known_issue::rule_of(&call.app, &mut db, stored.as_ref(), &mut form).await?;
        form.check()?;
        return Ok(IssueDetails {
            issue: None,
            catches: known_issues::preview(&mut db, &rule, stored.map(|stored| stored.id)).await?,
            history: Vec::new(),
        });
    }
    let id = known_issue::apply(&call.app, &call.actor, call.text("id"), &mut form).await?;
    form.check()?;
    issue_details(&mut *call.db().await?, id.ok_or_else(|| call.missing("known issue"))?).await
}

async fn list_tickets(call: Call) -> PageResult<Listed<Ticket>> {
    let (flag, mut all) = (
        call.params.one_of::<Flag>("flag")?,
        tickets::list(&mut *call.db().await?, call.params.get("project"), None).await?,
    );
    all.retain(|ticket| flag.is_none_or(|flag| ticket.flags.contains(&flag)));
    Seek::among(&call, all, |ticket| ticket.key.clone())
}

async fn get_ticket(call: Call) -> PageResult<TicketView> {
    TicketView::load(&call.app, call.text("key")).await
}

pub fn routes() -> aide::axum::ApiRouter<crate::app::App> {
    aide::axum::ApiRouter::new()
}
