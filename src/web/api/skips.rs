//! The skip ledger.

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    call::{Call, Done, as_form},
    old_paging::{Listed, Seek},
    routes::Routes,
};
use crate::{
    model::{SkipId, TestId, TestName},
    store::{
        Window,
        events::{self, Event},
        results::tests,
        skips::{
            coverage, details, evidence,
            ledger::{self, Skip},
        },
    },
    triage::skip_evidence::Standing,
    web::{
        error::PageResult,
        pages::skips::{ledger as skips, new_skip, skip},
    },
};

pub fn declare(api: &mut Routes) {
    api.get("/skips", "Skips with their findings", "project branch target q ticket mechanism owner finding state=active|pending|removed only=failing after limit", list);
    api.get(
        "/skips/{id}",
        "A skip with its evidence per target, its history and the patch that removes it",
        "",
        get,
    );
    api.get("/skips/{id}/tests", "The tests that a skip covers", "after limit", covered);
    api.post(
        "/skips",
        "Link a ticket to skips, or give them an owner, a revisit date or a note",
        "",
        edit,
    );
    api.get(
        "/tests/{id}/skip",
        "Entries that would skip a test, the narrowest first",
        "branch target ticket",
        propose,
    );
}

async fn list(call: Call) -> PageResult<Listed<Skip>> {
    let mut db = call.db().await?;
    let ids = Seek::among(
        &call,
        skips::chosen(&skips::in_scope(&call.app, &mut db, &call.params).await?, &call.params)?,
        |id| *id,
    )?;
    let skips = ledger::get(&mut db, &ids.items).await?;
    Ok(ids.with(skips))
}

#[derive(Serialize, JsonSchema)]
struct SkipDetails {
    #[serde(flatten)]
    skip: Skip,
    standings: Vec<Standing>,
    patch: Option<String>,
    /// The same entry on other branches.
    twins: Vec<SkipId>,
    events: Vec<Event>,
}

async fn get(call: Call) -> PageResult<SkipDetails> {
    let (id, mut db) = (SkipId(call.id("skip")?), call.db().await?);
    let skip = ledger::get(&mut db, &[id]).await?.pop().ok_or_else(|| call.missing("skip"))?;
    let lanes = evidence::of_skip(&mut db, id).await?;
    Ok(SkipDetails {
        standings: Standing::per_target(
            &skip.scope,
            &lanes
                .iter()
                .map(|(_, target, evidence)| (target, evidence.as_ref()))
                .collect::<Vec<_>>(),
            &call.app.config.targets,
        ),
        patch: details::source(&mut db, id)
            .await?
            .removal
            .map(|hunk| crate::skips::patch(&skip.path, &hunk)),
        twins: details::twins(&mut db, id).await?,
        events: events::of(&mut db, &[format!("skip {id}")]).await?,
        skip,
    })
}

#[derive(Serialize, JsonSchema)]
struct CoveredTest {
    id: TestId,
    test: TestName,
}

async fn covered(call: Call) -> PageResult<Listed<CoveredTest>> {
    let (id, mut db) = (SkipId(call.id("skip")?), call.db().await?);
    let keys = Seek::among(
        &call,
        coverage::tests_of(&mut db, &[id]).await?.remove(&id).unwrap_or_default(),
        |key| key.test,
    )?;
    let named = tests::named(&mut db, &keys.items, Window::ALL).await?;
    Ok(keys.with(named.into_iter().map(|(key, test)| CoveredTest { id: key.test, test }).collect()))
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SkipEdits {
    ids: Vec<SkipId>,
    ticket: Option<String>,
    owner: Option<String>,
    revisit: Option<NaiveDate>,
    note: Option<String>,
    action: Option<SkipAction>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum SkipAction {
    Unlink,
    ClearOwner,
    ClearRevisit,
}

async fn edit(call: Call, body: SkipEdits) -> PageResult<Done> {
    let mut form = as_form(&body, &[("action", "do")])?;
    skip::apply(&call.app, &call.actor, &body.ids, &mut form).await?;
    Done::unless_refused(&form)
}

#[derive(Serialize, JsonSchema)]
struct SkipOffer {
    mechanism: String,
    path: String,
    text: String,
    is_for_all_targets: bool,
    /// How many other tests it would hide.
    also_hides: usize,
}

async fn propose(call: Call) -> PageResult<Listed<SkipOffer>> {
    let offers =
        new_skip::load(&call.app, call.text("id"), &call.params).await?.offers.into_iter().map(
            |offer| SkipOffer {
                mechanism: offer.proposal.mechanism.to_string(),
                path: offer.path,
                text: offer.proposal.text,
                is_for_all_targets: offer.proposal.is_for_all_targets,
                also_hides: offer.all_others,
            },
        );
    Ok(Listed { items: offers.collect(), next: None })
}

pub fn routes() -> aide::axum::ApiRouter<crate::app::App> {
    aide::axum::ApiRouter::new()
}
