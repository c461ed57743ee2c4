//! The weekly review and parity.

use std::cmp::Reverse;

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    call::{Call, Done, as_form},
    old_paging::{Listed, Seek},
    routes::Routes,
};
use crate::{
    app::reviews::{
        Review,
        annotation_table::{self, Amendment},
        parity::{GapTest, ParityReport},
    },
    model::TestName,
    store::reviews::{annotations, category_rules},
    web::{
        error::PageResult,
        pages::reviews::{
            categories,
            parity::{self, ParityRow},
            review,
            review_tests::{self, WeekTest},
            weeks::{self, ReviewWeek},
        },
    },
};

pub fn declare(api: &mut Routes) {
    api.get(
        "/reviews",
        "The weeks that have results or a closed review",
        "project after limit",
        list,
    );
    api.get("/reviews/{week}", "The review of an ISO week, such as 2025-W50", "project", get);
    api.post(
        "/reviews/{week}",
        "Record a decision, finish an action, close the review or add a note",
        "project",
        edit,
    );
    api.get(
        "/reviews/{week}/tests",
        "The tests behind a figure",
        "project target show=new_failures|still_failing|fixed|newly_skipped|not_run after limit",
        week_tests,
    );
    api.get("/parity", "Each target against CUDA", "project after limit", list_parity);
    api.get(
        "/parity/{project}/{target}",
        "One target against CUDA, by configuration and category",
        "branch",
        get_parity,
    );
    api.get(
        "/parity/{project}/{target}/tests",
        "The tests on which they disagree",
        "branch config status=skipped|missed|failed category file reason assignee after limit",
        gaps,
    );
    api.get(
        "/annotations/{project}",
        "People's reasons, assignees and comments",
        "after limit",
        list_annotations,
    );
    api.post(
        "/annotations/{project}",
        "Set annotations, all or none; the answer is what changes",
        "dry_run=true",
        annotate,
    );
    api.get("/categories/{project}", "The rules that sort skip reasons", "", get_rules);
    api.post("/categories/{project}", "Replace them", "", save_rules);
}

async fn list(call: Call) -> PageResult<Listed<ReviewWeek>> {
    Seek::among(
        &call,
        weeks::weeks(&call.app, &mut *call.db().await?, call.params.get("project")).await?,
        |week| Reverse(week.week.clone()),
    )
}

async fn get(call: Call) -> PageResult<Review> {
    review::load(&call.app, call.text("week"), &call.params).await
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct MeetingEdit {
    /// An item's; without one, a decision is other business.
    subject: Option<String>,
    /// The item's project, where its subject stands for several.
    of: Option<String>,
    decision: Option<String>,
    owner: Option<String>,
    due: Option<NaiveDate>,
    ticket: Option<String>,
    /// Each of these comes in place of a decision.
    note: Option<String>,
    action: Option<MeetingAction>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum MeetingAction {
    Done,
    Reopen,
    Close,
}

async fn edit(call: Call, body: MeetingEdit) -> PageResult<Done> {
    let mut form = as_form(&body, &[("action", "do")])?;
    review::apply(&call.app, &call.actor, call.text("week"), &call.params, &mut form).await?;
    Done::unless_refused(&form)
}

async fn week_tests(call: Call) -> PageResult<Listed<WeekTest>> {
    let (week, seek) = (review::week_of(call.text("week"))?, Seek::of(&call)?);
    let tests =
        review_tests::after(&call.app, week, &call.params, seek.after, seek.fetch() as usize)
            .await?;
    Ok(seek.page(tests, |test| (test.run, test.row.id)))
}

async fn list_parity(call: Call) -> PageResult<Listed<ParityRow>> {
    let rows = parity::rows(&call.app, &mut call.app.store.db().await?, call.params.get("project"))
        .await?;
    Seek::among(&call, rows, |row| (row.project.clone(), row.target.clone()))
}

async fn get_parity(call: Call) -> PageResult<ParityReport> {
    parity::report(&call.app, &mut call.app.store.db().await?, &call.params).await
}

async fn gaps(call: Call) -> PageResult<Listed<GapTest>> {
    let report = parity::report(&call.app, &mut call.app.store.db().await?, &call.params).await?;
    let page = Seek::among(&call, parity::chosen(&report, &call.params)?, |gap| {
        (gap.id, gap.config.clone())
    })?;
    let tests = page.items.iter().map(|&gap| gap.clone()).collect();
    Ok(page.with(tests))
}

/// In a change, a field that is null or left out stays as it is.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Annotated {
    test: String,
    reason: Option<String>,
    assignee: Option<String>,
    comments: Option<String>,
}

async fn list_annotations(call: Call) -> PageResult<Listed<Annotated>> {
    let all =
        annotations::of_project(&mut *call.db().await?, call.text("project")).await?.into_iter();
    let all = all.map(|(test, note)| Annotated {
        test: test.to_string(),
        reason: Some(note.reason),
        assignee: Some(note.assignee),
        comments: Some(note.comments),
    });
    Seek::among(&call, all.collect(), |one| one.test.clone())
}

async fn annotate(call: Call, body: Vec<Annotated>) -> PageResult<Listed<Amendment>> {
    let clean = |text: String| text.replace('\0', "");
    let entries = body.into_iter().map(|one| {
        (
            TestName::from_node_id(&clean(one.test)),
            [one.reason, one.assignee, one.comments].map(|cell| cell.map(clean)),
        )
    });
    let mut transaction = call.app.store.begin().await?;
    let project = call.params.needed_project(&mut transaction).await?;
    let items =
        annotation_table::apply(&mut transaction, &call.actor.0, project, entries.collect())
            .await?;
    if call.text("dry_run") != "true" {
        transaction.commit().await?;
    }
    Ok(Listed { items, next: None })
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CategoryRules {
    rules: String,
    /// In a change, the one that is being replaced.
    revision: i32,
}

async fn get_rules(call: Call) -> PageResult<CategoryRules> {
    let (rules, revision) =
        category_rules::text(&mut *call.db().await?, call.text("project")).await?;
    Ok(CategoryRules { rules, revision })
}

async fn save_rules(call: Call, body: CategoryRules) -> PageResult<Done> {
    let (mut form, project) =
        (as_form(&body, &[])?, call.params.needed_project(&mut *call.db().await?).await?);
    categories::apply(&call.app, &call.actor, project, &mut form).await?;
    Done::unless_refused(&form)
}

pub fn routes() -> aide::axum::ApiRouter<crate::app::App> {
    aide::axum::ApiRouter::new()
}
