//! `/inbox`: what has no ticket yet?

use askama::Template;
use axum::{extract::State, response::Response};
use serde::Deserialize;

use crate::{
    app::{
        App,
        failures::{
            edit::{self, CauseChanges},
            inbox::{self, Inbox, InboxFilter, List},
            receipt::{self, Receipt, Undone},
            selection::Selection,
        },
        filters::NOBODY,
        input::Problems,
        seen::Seen,
    },
    model::{CauseId, EditId},
    web::{
        auth::visitor::Actor,
        error::PageResult,
        extract::{Form, PageNumber, Query},
        link::{Choice, Link, Pager},
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            forms::{self, Submission},
            frame::{Frame, Tile},
            glossary,
        },
    },
};

const ROWS_PER_PAGE: i64 = 30;
const TARGETS_NAMED: usize = 4;

#[derive(Template)]
#[template(path = "failures/inbox.html")]
struct InboxPage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    inbox: &'a Inbox,
    choices: Vec<Choice>,
    tiles: Vec<Tile>,
    is_snoozed: bool,
    receipt: Option<Receipt>,
    pager: Pager,
    seen: Seen,
    ticked_ids: Vec<CauseId>,
    changes: &'a CauseChanges,
    problems: &'a Problems,
}

impl InboxPage<'_> {
    /// Such as `gfx942 only`, below which the list of targets would say nothing new.
    fn names_its_target(&self, row: &inbox::InboxRow) -> bool {
        match (&row.diagnosis, &row.cause.targets[..]) {
            (Some(found), [only]) => found.reach.verdict.starts_with(only.as_str()),
            _ => false,
        }
    }

    /// The failures that a row counts.
    fn failures_of(&self, cause: &CauseId) -> String {
        let list = self.link.on(format!("/causes/{cause}")).with("only", "untriaged");
        format!("{}#failures", list.without("show").without("order").without("assignee"))
    }
}

/// The edit that has led to a page.
#[derive(Deserialize)]
pub struct LastEdit {
    pub done: Option<EditId>,
}

#[derive(Default, Deserialize)]
pub struct InboxForm {
    #[serde(default, rename = "id")]
    ticked: Vec<String>,
    #[serde(default)]
    shown: Vec<String>,
    /// An edit to take back, in place of all else.
    undo: Option<EditId>,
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
        Self { ticked: vec![id.to_owned()], changes, ..self }
    }

    fn ticked_ids(&self) -> Vec<CauseId> {
        self.ticked.iter().filter_map(|id| id.parse().ok()).collect()
    }
}

pub async fn show(
    State(app): State<App>,
    Query(filter): Query<InboxFilter>,
    Query(last): Query<LastEdit>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult<Response> {
    let receipt = receipt::of(&app, last.done).await?;
    render(&app, &filter, page, &link, receipt, &InboxForm::default(), &Problems::default()).await
}

pub async fn edit(
    State(app): State<App>,
    Actor(actor): Actor,
    Query(filter): Query<InboxFilter>,
    Query(page): Query<PageNumber>,
    link: Link,
    Form(form): Form<InboxForm>,
) -> PageResult<Response> {
    let form = form.with_button_applied();
    let ticked = form.ticked_ids();
    let selection = Selection { causes: &ticked, scope: &filter.scope, shown: &form.shown };
    let result = match form.undo {
        Some(id) => receipt::undo(&app, &actor, id).await,
        None => edit::apply_to_ticked(&app, &actor, selection, &form.changes).await,
    };
    match Submission::of(result)? {
        Submission::Stored(id) => {
            let row = ticked.first().map(|cause| format!("#cause-{cause}")).unwrap_or_default();
            Ok(forms::go_to(format!("{}{row}", link.on_same_page_with("done", id))))
        }
        Submission::Refused(problems) => {
            render(&app, &filter, page, &link, None, &form, &problems).await
        }
    }
}

async fn render(
    app: &App,
    filter: &InboxFilter,
    page: PageNumber,
    link: &Link,
    receipt: Option<Receipt>,
    form: &InboxForm,
    problems: &Problems,
) -> PageResult<Response> {
    let window = page.window(ROWS_PER_PAGE);
    let seen = Seen::now(app).await?;
    let inbox = inbox::view(app, filter, window).await?;
    let pager = link.pager(window, inbox.rows.len(), Some(inbox.count(filter.list)))?;
    let link = link.without("done");
    let frame = Frame::new(app, "/inbox").sorting(&link);
    let mut choices = link.lane_choices(&frame, &inbox.lanes);
    choices.extend(link.origin_choices(&inbox.lanes));
    let assignees = inbox.assignees.iter().map(String::as_str).chain([NOBODY]);
    choices.push(link.choice("assignee", "Owner", assignees));
    let page = InboxPage {
        frame,
        link: &link,
        inbox: &inbox,
        choices,
        tiles: tiles(&link, &inbox, filter.list),
        is_snoozed: filter.list == List::Snoozed,
        receipt,
        pager,
        seen,
        ticked_ids: form.ticked_ids(),
        changes: &form.changes,
        problems,
    };
    forms::render(&page, problems)
}

fn tiles(link: &Link, inbox: &Inbox, shown: List) -> Vec<Tile> {
    let tile = |list, key, mark, label, meaning| Tile {
        mark,
        label,
        meaning,
        count: inbox.count(list),
        url: link.with("show", key).to_string(),
        is_current: list == shown,
    };
    vec![
        tile(List::ToTriage, "", "", "causes to triage", glossary::meaning("word", "cause")),
        tile(List::New, "new", "new", "of them new", glossary::meaning("state", "new")),
        tile(
            List::Snoozed,
            "snoozed",
            "muted",
            "snoozed besides",
            glossary::meaning("word", "snoozed"),
        ),
    ]
}
