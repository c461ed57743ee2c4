//! `/known-issues/new` and `/known-issues/{id}`: a rule, what it would catch, and its history.

use askama::Template;
use axum::{extract::State, response::Response};

use crate::{
    app::{
        App, Error,
        failures::{
            known_issue::{self, Editor, IssueDetails, WhichIssue},
            rule_input::RuleInput,
        },
        input::Problems,
    },
    web::{
        auth::visitor::Actor,
        error::PageResult,
        extract::{Form, Id, Query},
        link::Link,
        pages::{
            deeds::{Deed, Told},
            format::{ShowCount, ShowTime},
            forms::{self, Submission},
            frame::{self, Frame},
        },
    },
};

#[derive(Template)]
#[template(path = "failures/known_issue.html")]
struct IssuePage<'a> {
    frame: Frame<'a>,
    editor: &'a Editor,
    details: &'a IssueDetails,
    input: &'a RuleInput,
    problems: &'a Problems,
    told: Told,
}

impl<'a> IssuePage<'a> {
    fn new(app: &'a App, editor: &'a Editor, told: Told) -> Self {
        let Editor { details, input, problems, .. } = editor;
        Self { frame: Frame::new(app, "/tickets"), editor, details, input, problems, told }
    }
}

pub async fn show(
    State(app): State<App>,
    Id(which): Id<WhichIssue>,
    Query(told): Query<Told>,
    Form(asked): Form<RuleInput>,
) -> PageResult {
    // The whole form is in the address when it is sent for a preview.
    let is_preview = !asked.project.is_empty();
    let input = match (which, asked.causes.first()) {
        _ if is_preview => asked,
        (WhichIssue::Stored(id), _) => known_issue::input_of_stored(&app, id).await?,
        (WhichIssue::New, Some(&cause)) => known_issue::input_for_cause(&app, cause).await?,
        (WhichIssue::New, None) => {
            return Err(Error::NotFound("Make a known issue from a cause's page.".into()).into());
        }
    };
    let editor = known_issue::editor(&app, which, input, Problems::default()).await?;
    frame::render(&IssuePage::new(&app, &editor, told))
}

pub async fn save(
    State(app): State<App>,
    Actor(actor): Actor,
    Id(which): Id<WhichIssue>,
    Form(mut input): Form<RuleInput>,
) -> PageResult<Response> {
    let problems = match Submission::of(known_issue::save(&app, &actor, which, &input).await)? {
        Submission::Stored(id) => {
            let page = Link::at(format!("/known-issues/{id}"));
            return Ok(forms::go_to(Deed::SaveRule.told_on(&page)));
        }
        Submission::Refused(problems) => problems,
    };
    if problems.of("revision").is_some() {
        input = known_issue::input_on_newest(&app, which, &input).await?;
    }
    let editor = known_issue::editor(&app, which, input, problems).await?;
    forms::render(&IssuePage::new(&app, &editor, Told::default()), &editor.problems)
}
