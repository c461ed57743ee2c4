//! The skip ledger.

use aide::axum::{ApiRouter, routing::get_with};
use axum::{Json, extract::State};
use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    answers::{Answer, Done, Listed},
    document::summary,
};
use crate::{
    app::{
        App,
        paging::Seek,
        skips::{
            details::{self, CoveredTest, SkipDetails},
            edit::{self, Action, SkipChanges},
            ledger::{self, LedgerFilter, Skip},
            proposal::{self, SkipOffer, SkipWish},
            ticked,
            trial::{self, Trial},
        },
    },
    model::{SkipId, TestId},
    web::{
        auth::visitor::Actor,
        extract::{Body, Id, Query},
    },
};

pub fn routes() -> ApiRouter<App> {
    ApiRouter::new()
        .api_route(
            "/skips",
            get_with(list_skips, summary("Skips with their findings")).post_with(
                edit_skips,
                summary("Link a ticket to skips, or give them an owner, a revisit date or a note"),
            ),
        )
        .api_route(
            "/skips/trial",
            get_with(get_trial, summary("The patch and the pull request's text that take skips out"))
                .post_with(open_trial, summary("Have such a patch opened as a draft pull request")),
        )
        .api_route(
            "/skips/{id}",
            get_with(
                get_skip,
                summary(
                    "A skip with its evidence per target, its history and the patch that removes it",
                ),
            ),
        )
        .api_route(
            "/skips/{id}/tests",
            get_with(list_covered_tests, summary("The tests that a skip covers")),
        )
        .api_route(
            "/tests/{id}/skip",
            get_with(propose, summary("Entries that would skip a test, the narrowest first"))
                .post_with(open_proposal, summary("Have such an entry opened as a draft pull request")),
        )
}

async fn list_skips(
    State(app): State<App>,
    Query(filter): Query<LedgerFilter>,
    seek: Seek<SkipId>,
) -> Answer<Listed<Skip>> {
    let skips = ledger::seek(&app, &filter, &seek).await?;
    Ok(Json(skips.into()))
}

async fn get_skip(State(app): State<App>, Id(id): Id<SkipId>) -> Answer<SkipDetails> {
    let details = details::details(&app, id).await?;
    Ok(Json(details))
}

async fn list_covered_tests(
    State(app): State<App>,
    Id(id): Id<SkipId>,
    seek: Seek<TestId>,
) -> Answer<Listed<CoveredTest>> {
    let tests = details::covered_tests(&app, id, &seek).await?;
    Ok(Json(tests.into()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SkipEdits {
    ids: Vec<SkipId>,
    ticket: Option<String>,
    owner: Option<String>,
    revisit: Option<NaiveDate>,
    note: Option<String>,
    action: Option<SkipAction>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum SkipAction {
    Unlink,
    ClearOwner,
    ClearRevisit,
}

impl From<SkipEdits> for SkipChanges {
    fn from(body: SkipEdits) -> Self {
        Self {
            action: match body.action {
                None => Action::Save,
                Some(SkipAction::Unlink) => Action::Unlink,
                Some(SkipAction::ClearOwner) => Action::ClearOwner,
                Some(SkipAction::ClearRevisit) => Action::ClearRevisit,
            },
            ticket: body.ticket.unwrap_or_default(),
            owner: body.owner.unwrap_or_default(),
            revisit: body.revisit.into(),
            note: body.note.unwrap_or_default(),
            ..Self::default()
        }
    }
}

async fn edit_skips(
    State(app): State<App>,
    Actor(actor): Actor,
    Body(body): Body<SkipEdits>,
) -> Answer<Done> {
    let ids = body.ids.clone();
    edit::apply(&app, &actor, &ids, &body.into()).await?;
    Ok(Json(Done::SAVED))
}

async fn propose(
    State(app): State<App>,
    Id(id): Id<TestId>,
    Query(wish): Query<SkipWish>,
) -> Answer<Listed<SkipOffer>> {
    let proposals = proposal::for_test(&app, id, &wish).await?;
    Ok(Json(Listed::whole(proposals.offers)))
}

#[derive(Deserialize, JsonSchema)]
struct TrialSkips {
    /// Ids and ranges of them, such as `3,7-12`.
    #[schemars(required)]
    id: Option<String>,
}

impl TrialSkips {
    fn ids(self) -> Vec<SkipId> {
        ticked::parse(&self.id)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ChosenPatch {
    /// As the same address gives it.
    key: String,
}

async fn get_trial(State(app): State<App>, Query(skips): Query<TrialSkips>) -> Answer<Trial> {
    Ok(Json(trial::without(&app, &skips.ids()).await?))
}

async fn open_trial(
    State(app): State<App>,
    Actor(actor): Actor,
    Query(skips): Query<TrialSkips>,
    Body(chosen): Body<ChosenPatch>,
) -> Answer<Done> {
    trial::open(&app, &actor, &skips.ids(), &chosen.key).await?;
    Ok(Json(Done::SAVED))
}

async fn open_proposal(
    State(app): State<App>,
    Actor(actor): Actor,
    Id(id): Id<TestId>,
    Query(wish): Query<SkipWish>,
    Body(chosen): Body<ChosenPatch>,
) -> Answer<Done> {
    proposal::open(&app, &actor, id, &wish, &chosen.key).await?;
    Ok(Json(Done::SAVED))
}
