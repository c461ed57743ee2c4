//! `/parity/annotations`: the annotation table, out to a spreadsheet and back.

use askama::Template;
use axum::{
    extract::{Multipart, State, multipart::MultipartError},
    response::Response,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;

use crate::{
    app::{
        App,
        filters::ProjectFilter,
        input::Problems,
        reviews::parity::{
            annotations::{self, Amendment, Mode},
            project::KnownProject,
        },
        seen::Seen,
    },
    model::ShowCount,
    web::{
        auth::visitor::Actor,
        error::PageResult,
        extract::Query,
        link::Link,
        pages::{
            files,
            forms::{self, Submission},
            frame::{self, Frame},
        },
    },
};

pub const MAX_BYTES: usize = 16 << 20;
const CHANGES_SHOWN: usize = 300;

#[derive(Template)]
#[template(path = "reviews/annotations.html")]
struct AnnotationsPage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    project: &'a str,
    problems: Problems,
    changes: Option<Vec<Amendment>>,
    /// The file of a preview, to be sent again with the confirmation.
    previewed: Option<String>,
    seen: Seen,
    /// It was to be imported, but its preview is out of date.
    is_previewed_again: bool,
}

/// The one of the preview that an import confirms.
#[derive(Deserialize)]
pub struct Confirmed {
    #[serde(default)]
    seen: Seen,
}

impl<'a> AnnotationsPage<'a> {
    fn new(app: &'a App, link: &'a Link, project: &'a KnownProject) -> Self {
        Self {
            frame: Frame::new(app, "/parity"),
            link,
            project: project.name(),
            problems: Problems::default(),
            changes: None,
            previewed: None,
            seen: Seen::default(),
            is_previewed_again: false,
        }
    }

    fn unknown_tests(&self) -> usize {
        self.changes.iter().flatten().filter(|change| !change.is_known).count()
    }
}

pub async fn show(
    State(app): State<App>,
    Query(filter): Query<ProjectFilter>,
    link: Link,
) -> PageResult {
    let project = KnownProject::find(&app, filter.project.as_deref()).await?;
    frame::render(&AnnotationsPage::new(&app, &link, &project))
}

pub async fn export(
    State(app): State<App>,
    Query(filter): Query<ProjectFilter>,
) -> PageResult<Response> {
    let project = KnownProject::find(&app, filter.project.as_deref()).await?;
    let all = annotations::of_project(&app, project.name()).await?;
    let table = annotations::write_table(&all).map_err(anyhow::Error::from)?;
    Ok(files::download("annotations.tsv", table))
}

pub async fn import(
    State(app): State<App>,
    Actor(actor): Actor,
    Query(filter): Query<ProjectFilter>,
    Query(confirmed): Query<Confirmed>,
    link: Link,
    fields: Multipart,
) -> PageResult<Response> {
    let project = KnownProject::find(&app, filter.project.as_deref()).await?;
    let link = link.without("seen");
    let mut page = AnnotationsPage::new(&app, &link, &project);
    let Upload { table, mut mode } = match Upload::receive(fields).await {
        Ok(upload) => upload,
        Err(problem) => {
            page.problems.add("file", problem);
            return forms::render(&page, &page.problems);
        }
    };
    page.seen = Seen::now(&app).await?;
    if mode == Mode::Store && annotations::have_changed(&app, &project, &confirmed.seen).await? {
        mode = Mode::Preview;
        page.is_previewed_again = true;
    }
    match Submission::of(annotations::import(&app, &actor, &project, &table, mode).await)? {
        Submission::Stored(mut changes) => {
            changes.sort_by_key(|change| change.is_known);
            page.changes = Some(changes);
            if mode == Mode::Preview {
                page.previewed = Some(BASE64_STANDARD.encode(table));
            }
        }
        Submission::Refused(problems) => page.problems = problems,
    }
    forms::render(&page, &page.problems)
}

struct Upload {
    table: Vec<u8>,
    mode: Mode,
}

impl Upload {
    /// The field `file` asks for a preview, which sends the file back in the field `confirmed`.
    async fn receive(mut fields: Multipart) -> Result<Self, String> {
        let Some(field) = fields.next_field().await.map_err(unreceivable)? else {
            return Err("no file was chosen".into());
        };
        let is_confirmed = field.name() == Some("confirmed");
        let sent = field.bytes().await.map_err(unreceivable)?;
        Ok(if is_confirmed {
            Self { table: BASE64_STANDARD.decode(&sent).unwrap_or_default(), mode: Mode::Store }
        } else {
            Self { table: sent.into(), mode: Mode::Preview }
        })
    }
}

fn unreceivable(error: MultipartError) -> String {
    let reason = error.body_text();
    format!("the file cannot be received ({reason}); the limit is {} MiB", MAX_BYTES >> 20)
}
