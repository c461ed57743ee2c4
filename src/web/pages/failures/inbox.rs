//! `/inbox`: what has no ticket yet?

use askama::Template;
use axum::{extract::State, response::Response};
use serde::Deserialize;

use crate::{
    app::{
        App,
        failures::{
            edit::{self, CauseChanges, Selection},
            inbox::{self, Inbox, InboxFilter, List},
        },
        input::Problems,
    },
    model::{CauseId, IssueId},
    web::{
        auth::visitor::Actor,
        error::PageResult,
        extract::{Form, PageNumber, Query},
        link::{Choice, Link, Pager},
        pages::{
            format::{ShowCount, ShowTime},
            forms::{self, Submission},
            frame::{Frame, Tile},
        },
    },
};

const ROWS_PER_PAGE: i64 = 30;
const OTHER_ORDERS: [&str; 3] = ["newest", "oldest", "most-failures"];
const MAX_ISSUES_NAMED: usize = 10;

#[derive(Template)]
#[template(path = "failures/inbox.html")]
struct InboxPage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    inbox: &'a Inbox,
    choices: Vec<Choice>,
    tiles: Vec<Tile>,
    is_snoozed: bool,
    made: Vec<IssueId>,
    pager: Pager,
    ticked_ids: Vec<CauseId>,
    changes: &'a CauseChanges,
    problems: &'a Problems,
}

#[derive(Deserialize)]
pub struct InboxQuery {
    #[serde(flatten)]
    filter: InboxFilter,
    /// The known issues that the last submission made, with commas between them.
    #[serde(default)]
    made: String,
}

#[derive(Default, Deserialize)]
pub struct InboxForm {
    #[serde(default, rename = "id")]
    ticked: Vec<String>,
    /// From a row's own button: its cause and a ticket, with a space between them.
    #[serde(default)]
    extend: String,
    #[serde(flatten)]
    changes: CauseChanges,
}

impl InboxForm {
    /// A row's button does what ticking that row and typing its ticket would.
    fn with_button_applied(self) -> Self {
        let Some((id, ticket)) = self.extend.split_once(' ') else { return self };
        let changes = CauseChanges { ticket: ticket.to_owned(), ..CauseChanges::default() };
        Self { ticked: vec![id.to_owned()], changes, ..Self::default() }
    }

    fn ticked_ids(&self) -> Vec<CauseId> {
        self.ticked.iter().filter_map(|id| id.parse().ok()).collect()
    }
}

pub async fn show(
    State(app): State<App>,
    Query(query): Query<InboxQuery>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult<Response> {
    render(&app, &query, page, &link, &InboxForm::default(), &Problems::default()).await
}

pub async fn edit(
    State(app): State<App>,
    Actor(actor): Actor,
    Query(query): Query<InboxQuery>,
    Query(page): Query<PageNumber>,
    link: Link,
    Form(form): Form<InboxForm>,
) -> PageResult<Response> {
    let form = form.with_button_applied();
    let project = query.filter.lanes.project.as_deref();
    let selection = Selection { causes: &form.ticked_ids(), project };
    let result = edit::apply_to_ticked(&app, &actor, selection, &form.changes).await;
    match Submission::of(result)? {
        Submission::Stored(made) => {
            let made = Vec::from_iter(made.iter().take(MAX_ISSUES_NAMED).map(IssueId::to_string));
            Ok(forms::go_to(link.with("made", made.join(","))))
        }
        Submission::Refused(problems) => render(&app, &query, page, &link, &form, &problems).await,
    }
}

async fn render(
    app: &App,
    InboxQuery { filter, made }: &InboxQuery,
    page: PageNumber,
    link: &Link,
    form: &InboxForm,
    problems: &Problems,
) -> PageResult<Response> {
    let window = page.window(ROWS_PER_PAGE);
    let inbox = inbox::view(app, filter, window).await?;
    let frame = Frame::new(app, "/inbox");
    let link = link.without("made");
    let mut choices = link.lane_choices(&frame, &inbox.lanes);
    let assignees = inbox.assignees.iter().map(String::as_str).chain([inbox::NOBODY]);
    choices.push(link.choice("assignee", "Assignee", assignees));
    choices.push(Choice { unchosen: "impact", ..link.choice("order", "Order", OTHER_ORDERS) });
    let page = InboxPage {
        frame,
        link: &link,
        inbox: &inbox,
        choices,
        tiles: tiles(&link, &inbox, filter.list),
        is_snoozed: filter.list == List::Snoozed,
        made: made.split(',').filter_map(|id| id.parse().ok()).collect(),
        pager: link.pager(window, inbox.rows.len(), Some(inbox.count(filter.list))),
        ticked_ids: form.ticked_ids(),
        changes: &form.changes,
        problems,
    };
    forms::render(&page, problems)
}

fn tiles(link: &Link, inbox: &Inbox, shown: List) -> Vec<Tile> {
    let tile = |list, key, mark, label| Tile {
        mark,
        label,
        count: inbox.count(list),
        url: link.with("show", key).to_string(),
        is_current: list == shown,
    };
    vec![
        tile(List::ToTriage, "", "", "to triage"),
        tile(List::New, "new", "new", "new"),
        tile(List::Snoozed, "snoozed", "muted", "snoozed"),
    ]
}
