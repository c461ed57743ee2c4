//! `/tests/{id}/skip`: the narrowest entry that would skip a failing test, and what else it would hide.

use askama::Template;
use axum::extract::{Path, State};

use crate::{
    app::App,
    model::{Selector, Target, TestId, TestName},
    recognize::{causes, cut, regex},
    skips::{
        Matcher,
        propose::{self, Proposal, Wish},
    },
    store::{
        Window,
        failures::open_failures::{self, FailureFilter},
        results::{
            outcomes::TestKey,
            tests::{self, Test},
        },
        skips::{
            coverage,
            details::{self, Home},
        },
    },
    web::{
        AppState,
        error::{self, PageError, PageResult},
        link::{Choice, Link},
        pages::{
            format::ShowCount,
            frame::{self, Frame},
        },
    },
};

const OTHERS_SHOWN: Window = Window { offset: 0, limit: 15 };
/// For a project that has no list yet.
const USUAL_MECHANISMS: [&str; 3] = ["pytest-deselect", "gtest-filter", "ctest-exclude-regex"];

#[derive(Template)]
#[template(path = "skips/new_skip.html")]
pub struct NewSkipPage<'a> {
    frame: Frame<'a>,
    test: Test,
    choices: Vec<Choice>,
    targets: Vec<Target>,
    ticket: Option<String>,
    pub offers: Vec<Offer>,
}

pub struct Offer {
    pub proposal: Proposal,
    /// The list to paste it in, if there is one.
    pub path: String,
    others: Vec<(TestKey, TestName)>,
    pub all_others: usize,
}

pub async fn show(State(app): AppState, Path(id): Path<String>, params: Link) -> PageResult {
    frame::render(&load(&app, &id, &params).await?)
}

pub async fn load<'a>(app: &'a App, id: &str, params: &Link) -> PageResult<NewSkipPage<'a>> {
    let frame = Frame::new(app, "/skips");
    let mut db = app.store.snapshot().await?;
    let test = tests::get(&mut db, TestId(error::parse_id(id, "test")?))
        .await?
        .ok_or_else(|| error::missing("test", id))?;
    let filter = FailureFilter {
        project: Some(&test.project),
        test: Some(test.key.test),
        ..FailureFilter::default()
    };
    let all = open_failures::list(&mut db, filter, Window::ALL, &app.config.tickets).await?;
    let branch = params.get("branch");
    let open: Vec<_> =
        all.iter().filter(|failure| branch.is_none_or(|branch| branch == failure.branch)).collect();
    let failing_on = frame.in_order(
        open.iter()
            .map(|failure| &failure.target)
            .filter(|target| target.as_str().starts_with("gfx")),
    );
    let targets =
        params.targets(&app.config)?.map_or(failing_on.clone(), |targets| targets[..1].to_vec());
    let typed = params
        .get("ticket")
        .map(|text| app.config.tickets.parse(text))
        .transpose()
        .map_err(PageError::BadRequest)?;
    let ticket = typed.or_else(|| open.iter().flat_map(|failure| &failure.tickets).next().cloned());
    let error = open.first().map(|failure| causes::of_message(&failure.message).title);
    let note = [ticket.as_deref(), error.as_deref().map(|title| cut(title, 100))]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(": ");

    // Suffixes are ambiguous, so the traceback tells best which function a generated test is of.
    let errors = tests::errors(
        &mut db,
        test.key.test,
        &open.iter().map(|failure| failure.last_failure.run.0).collect::<Vec<_>>(),
    )
    .await?;
    let frames =
        errors.iter().flat_map(|error| regex!(r"(?:in|def) (test\w+)").captures_iter(&error.trace));
    let function = frames
        .filter_map(|parts| Some(parts.get(1)?.as_str()))
        .filter(|name| test.name.leaf().starts_with(name))
        .max_by_key(|name| name.len());
    let wish = Wish {
        test: &test.name,
        function,
        targets: &targets,
        note: if note.is_empty() { "Fails on ROCm" } else { &note },
    };

    let mut homes = details::homes(&mut db, &test.project, branch, test.key.file).await?;
    let propose = |home: &Home| propose::entry(&home.mechanism, &home.example, &home.prefix, &wish);
    if !homes.iter().any(|home| propose(home).is_some()) {
        homes = USUAL_MECHANISMS
            .map(|name| Home {
                mechanism: name.into(),
                path: String::new(),
                example: String::new(),
                prefix: String::new(),
            })
            .into();
    }
    let mut offers: Vec<Offer> = Vec::new();
    for (home, proposal) in homes.iter().filter_map(|home| Some((home, propose(home)?))) {
        let Ok(matcher) = Matcher::new(&proposal.selector, &proposal.pattern, &test.name.file, "")
        else {
            continue;
        };
        if offers.iter().any(|offer| offer.proposal.text == proposal.text) {
            continue;
        }
        let mut others = coverage::covered_by(&mut db, test.project_id, &matcher).await?;
        others.retain(|key| *key != test.key);
        let path = if matches!(proposal.selector, Selector::Functions(_)) {
            &test.name.file
        } else {
            &home.path
        };
        offers.push(Offer {
            path: path.clone(),
            others: tests::named(&mut db, &others, OTHERS_SHOWN).await?,
            all_others: others.len(),
            proposal,
        });
    }
    offers.sort_by_key(|offer| (offer.proposal.is_for_all_targets, offer.all_others));
    let choices = vec![
        params.choice("branch", "Branch", all.iter().map(|failure| failure.branch.as_str())),
        params.choice("target", "Target", failing_on.iter().map(Target::as_str)),
    ];
    Ok(NewSkipPage { frame, test, choices, targets, ticket, offers })
}
