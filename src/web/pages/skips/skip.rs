//! `/skips/{id}`: one skip, its evidence, and what people have said of it.

use askama::Template;
use axum::{extract::State, response::Response};

use super::offers::Chosen;
use crate::{
    app::{
        App,
        input::Problems,
        seen::Seen,
        skips::{
            details::{self, LeadOrigin, SkipDetails, SkipWithTests, TestFilter},
            edit::{self, SkipChanges},
            ledger::Skip,
        },
    },
    model::{Finding, Reading, SkipId, SkipState, TestName},
    web::{
        auth::visitor::Actor,
        error::{PageError, PageResult},
        extract::{Form, Id, PageNumber, Query},
        link::{Link, Pager},
        pages::{
            files,
            format::{ShowCount, ShowText, ShowTime},
            forms::{self, Submission},
            frame::Frame,
        },
    },
};

const ROWS_PER_PAGE: i64 = 60;

#[derive(Template)]
#[template(path = "skips/skip.html")]
struct SkipPage<'a> {
    frame: Frame<'a>,
    view: &'a SkipWithTests,
    details: &'a SkipDetails,
    skip: &'a Skip,
    pager: Pager,
    seen: Seen,
    changes: &'a SkipChanges,
    problems: &'a Problems,
}

impl SkipPage<'_> {
    /// Only an active skip stands in the branch that a patch would apply to.
    fn patch(&self) -> Option<&str> {
        self.details.patch.as_deref().filter(|_| self.skip.state == SkipState::Active)
    }

    fn should_be_removed(&self) -> bool {
        let reasons = [Finding::Removable, Finding::Dead, Finding::Redundant];
        reasons.into_iter().any(|finding| self.skip.has(finding))
    }

    /// Whether it stands in a list, which has an effect only where CI reads it.
    fn is_in_a_list(&self) -> bool {
        self.skip.line > 0 && !self.details.selector.is_in_tests()
    }

    fn numbered_lines(&self) -> impl Iterator<Item = (i32, &String)> {
        let excerpt = &self.details.excerpt;
        (excerpt.first_line..).zip(&excerpt.lines)
    }

    fn describe(&self, origin: &LeadOrigin) -> &'static str {
        match origin {
            LeadOrigin::KnownIssue => "a known issue of its tests",
            LeadOrigin::Change => "the change that added it, which names it in passing",
            LeadOrigin::OtherSkip => "another skip of its failing tests",
            LeadOrigin::Error => "the error of one of its tests",
            LeadOrigin::SkipReason => "the reason that one of its tests is skipped with",
        }
    }
}

pub async fn show(
    State(app): State<App>,
    Id(id): Id<SkipId>,
    Query(filter): Query<TestFilter>,
    Query(page): Query<PageNumber>,
    Query(chosen): Query<Chosen>,
    link: Link,
) -> PageResult<Response> {
    if chosen.is_download() {
        let patch = details::details(&app, id).await?.patch;
        let patch =
            patch.ok_or_else(|| PageError::NotFound("No patch can take this skip out.".into()))?;
        return Ok(files::download(&format!("skip-{id}.patch"), patch));
    }
    render(&app, id, &filter, page, &link, &SkipChanges::default(), &Problems::default()).await
}

pub async fn edit(
    State(app): State<App>,
    Actor(actor): Actor,
    Id(id): Id<SkipId>,
    Query(filter): Query<TestFilter>,
    Query(page): Query<PageNumber>,
    link: Link,
    Form(changes): Form<SkipChanges>,
) -> PageResult<Response> {
    let result = edit::apply(&app, &actor, &[id], &changes).await;
    match Submission::of(result)? {
        Submission::Stored(()) => Ok(forms::go_to(link)),
        Submission::Refused(problems) => {
            render(&app, id, &filter, page, &link, &changes, &problems).await
        }
    }
}

async fn render(
    app: &App,
    id: SkipId,
    filter: &TestFilter,
    page: PageNumber,
    link: &Link,
    changes: &SkipChanges,
    problems: &Problems,
) -> PageResult<Response> {
    let window = page.window(ROWS_PER_PAGE);
    let seen = Seen::now(app).await?;
    let view = details::with_tests(app, id, filter, window).await?;
    let page = SkipPage {
        frame: Frame::new(app, "/skips"),
        view: &view,
        details: &view.details,
        skip: &view.details.skip,
        pager: link.pager(window, view.tests.len(), Some(view.total_tests as i64))?,
        seen,
        changes,
        problems,
    };
    forms::render(&page, problems)
}
