//! `/reviews/{week}`: what changed this week, and what did we decide?

use askama::Template;
use axum::{
    extract::{Path, State},
    response::{IntoResponse, Redirect, Response},
};
use serde::Deserialize;

use crate::{
    app::{
        App,
        reviews::{
            self, Group, Item, Review, TargetWeek, export,
            meeting::{self, Act},
        },
    },
    config::{Config, check_name},
    model::{ShowCount, Week},
    store::{results::lanes, reviews::decisions::MeetingDecision},
    triage::diff::Change,
    web::{
        AppState, assets,
        auth::visitor::Actor,
        error::{PageError, PageResult},
        form::{self, Form},
        link::{Choice, Link},
        pages::{
            files,
            format::ShowTime,
            frame::{self, Frame},
            sparkline::Sparkline,
        },
    },
};

/// The review itself, as the page and the exported file both show it.
#[derive(Template)]
#[template(path = "reviews/review_body.html")]
struct ReviewBody<'a> {
    review: &'a Review,
    /// What links start with.
    root: String,
    /// A file has no page on which to unfold a list.
    is_export: bool,
    /// `None` where nothing can be decided.
    form: Option<&'a Form>,
    /// The one section to show; 0 is the summary.
    only: Option<usize>,
    /// The list that is shown in full.
    unfolded: Option<&'a str>,
}

impl ReviewBody<'_> {
    fn shows(&self, section: usize) -> bool {
        self.only.is_none_or(|only| only == section)
    }

    fn items<'g>(&self, group: &'g Group) -> Vec<&'g Item> {
        group.shown(self.unfolded == Some(&group.key))
    }

    fn url(&self, path: &str) -> Link {
        Link::at(format!("{}{path}", self.root))
            .with("project", self.review.project.as_deref().unwrap_or_default())
    }

    fn more_url(&self, group: &Group) -> String {
        match &group.url {
            Some(url) if self.unfolded == Some(&group.key) || self.is_export => {
                format!("{}{url}", self.root)
            }
            _ => format!(
                "{}#{}",
                self.url(&format!("/reviews/{}", self.review.week)).with("all", &group.key),
                group.key
            ),
        }
    }

    /// Each column's figure, change, list and trend.
    fn cells(&self, row: &TargetWeek) -> Vec<(String, String, Option<Link>, Option<Sparkline>)> {
        let list =
            |path: &str| self.url(path).with("project", &row.project).with("target", &row.target);
        let counts = Change::ALL.map(|change| {
            let count = row.figures.count(change);
            let url = (count > 0).then(|| {
                list(&format!("/reviews/{}/tests", self.review.week)).with("show", change.key())
            });
            (
                count.grouped(),
                row.change_of(change),
                url,
                Sparkline::of_weeks(&row.trend(Some(change)), false),
            )
        });
        let parity = (
            row.parity_text(),
            row.parity_change(),
            row.figures.parity.map(|_| list("/parity")),
            Sparkline::of_weeks(&row.trend(None), true),
        );
        counts.into_iter().chain(self.review.has_parity().then_some(parity)).collect()
    }

    /// The fields of an item: as they were typed if they were refused, else as they are stored.
    fn fields(&self, item: &Item) -> Form {
        match (self.form, item.decision.as_ref().or(item.earlier.as_ref())) {
            (Some(form), _) if !form.is_valid() && form.text("subject") == item.subject => {
                form.clone()
            }
            (_, Some(old)) => Form::filled([
                ("decision", old.text.clone()),
                ("owner", old.owner.clone().unwrap_or_default()),
                ("due", old.due.map(|day| day.to_string()).unwrap_or_default()),
                ("ticket", old.ticket.clone().unwrap_or_default()),
            ]),
            _ => Form::default(),
        }
    }
}

#[derive(Template)]
#[template(path = "reviews/review.html")]
struct ReviewPage<'a> {
    frame: Frame<'a>,
    params: &'a Link,
    form: &'a Form,
    choices: Vec<Choice>,
    week: Week,
    body: ReviewBody<'a>,
}

#[derive(Template)]
#[template(path = "reviews/review_file.html")]
struct ReviewFile<'a> {
    styles: String,
    body: ReviewBody<'a>,
}

#[derive(Clone, Copy, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ExportFormat {
    Md,
    Html,
    Csv,
}

pub fn export(review: &Review, format: ExportFormat, config: &Config) -> anyhow::Result<Vec<u8>> {
    let page_url = |path: &str| config.page_url(path);
    Ok(match format {
        ExportFormat::Md => export::markdown(review, page_url).into(),
        ExportFormat::Csv => export::csv(review, page_url)?,
        ExportFormat::Html => ReviewFile {
            styles: assets::all_styles(),
            body: ReviewBody {
                review,
                root: page_url(""),
                is_export: true,
                form: None,
                only: None,
                unfolded: None,
            },
        }
        .render()?
        .into(),
    })
}

pub fn week_of(text: &str) -> PageResult<Week> {
    text.parse().map_err(PageError::NotFound)
}

pub async fn load(app: &App, week: &str, params: &Link) -> PageResult<Review> {
    let mut db = app.store.db().await?;
    let project = params.project(&mut db).await?;
    Ok(reviews::load(&mut db, &app.config, project, week_of(week)?).await?)
}

pub async fn show(
    State(app): AppState,
    Path(week): Path<String>,
    params: Link,
) -> PageResult<Response> {
    let Some(format) = params.one_of("format")? else {
        return render(&app, &week, &params, &Form::default()).await;
    };
    let review = load(&app, &week, &params).await?;
    Ok(files::download(
        &format!("review-{}.{}", review.week, params.get("format").unwrap_or_default()),
        export(&review, format, &app.config)?,
    ))
}

pub async fn edit(
    State(app): AppState,
    actor: Actor,
    Path(week): Path<String>,
    params: Link,
    mut form: Form,
) -> PageResult<Response> {
    if apply(&app, &actor, &week, &params, &mut form).await? {
        let place: String = form.text("at").chars().filter(char::is_ascii_alphabetic).collect();
        return Ok(Redirect::to(&format!("{params}#{place}")).into_response());
    }
    render(&app, &week, &params, &form).await
}

/// False if the form is refused.
pub async fn apply(
    app: &App,
    actor: &Actor,
    week: &str,
    params: &Link,
    form: &mut Form,
) -> PageResult<bool> {
    let decision = MeetingDecision {
        subject: form.text("subject").to_owned(),
        project: form.text("of").to_owned(),
        text: form.read("decision", form::any_text).unwrap_or_default(),
        owner: form.read("owner", check_name),
        due: form.read("due", form::day),
        ticket: form.read("ticket", |text| app.config.tickets.parse(text)),
        ..MeetingDecision::default()
    };
    let earlier = decision.subject.strip_prefix("decision ").and_then(|id| id.parse().ok());
    let act = match (form.read("note", form::any_text), form.text("do"), earlier) {
        (Some(text), ..) => Act::Note(text),
        (_, "close", _) => Act::Close,
        (_, word @ ("done" | "reopen"), Some(decision)) => {
            Act::Done { decision, is_done: word == "done" }
        }
        _ => {
            if form.is_valid()
                && decision.describe().is_empty()
                && (decision.subject.is_empty() || earlier.is_some())
            {
                form.refuse("do", "Fill in a field first.");
            }
            Act::Decide(Box::new(decision))
        }
    };
    if form.is_valid() {
        let mut transaction = app.store.begin().await?;
        let project = params.project(&mut transaction).await?;
        match meeting::act(&mut transaction, &app.config, project, week_of(week)?, &actor.0, act)
            .await?
        {
            Ok(()) => transaction.commit().await?,
            Err(refusal) => form.refuse("do", refusal),
        }
    }
    Ok(form.is_valid())
}

async fn render(app: &App, week: &str, params: &Link, form: &Form) -> PageResult<Response> {
    let review = load(app, week, params).await?;
    let projects = lanes::project_names(&mut app.store.db().await?).await?;
    let page = ReviewPage {
        frame: Frame::new(app, "/reviews"),
        params,
        form,
        choices: vec![params.choice("project", "Project", projects.iter().map(String::as_str))],
        week: week_of(week)?,
        body: ReviewBody {
            review: &review,
            root: app.config.path_prefix().to_owned(),
            is_export: false,
            form: review.closed_by.is_none().then_some(form),
            only: params
                .parsed::<usize>("present")?
                .map(|slide| slide.clamp(1, review.sections.len() + 1) - 1),
            unfolded: params.get("all"),
        },
    };
    Ok(form.respond(frame::render(&page)?))
}
