//! The narrowest entries that would skip a failing test, and what else each would hide.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::details::CoveredTest;
use crate::{
    app::{App, Error, Result, Window, filters, input::Problems},
    config::Config,
    model::{Selector, Target, TestId, TestName},
    recognize::{causes, cut, repro},
    skips::{
        Matcher,
        propose::{self, Proposal, Wish},
    },
    store::{
        Db,
        failures::open_failures::{self, FailureFilter, OpenFailure},
        results::tests::{self, Test},
        skips::{
            coverage,
            details::{self, Home},
        },
    },
};

const OTHERS_SHOWN: Window = Window { offset: 0, limit: 15 };
const MAX_ERROR_BYTES: usize = 100;
/// For a project that has no list yet.
const USUAL_MECHANISMS: [&str; 3] = ["pytest-deselect", "gtest-filter", "ctest-exclude-regex"];

#[derive(Deserialize, JsonSchema)]
pub struct SkipWish {
    pub branch: Option<String>,
    /// By default, all on which the test fails.
    pub target: Option<String>,
    /// By default, that of the test's failure.
    pub ticket: Option<String>,
}

impl SkipWish {
    /// Takes out a ticket that is none, so that a page can still show the entries. Returns its text.
    pub fn take_wrong_ticket(
        &mut self,
        config: &Config,
        problems: &mut Problems,
    ) -> Option<String> {
        let typed = self.ticket.as_deref()?;
        let key = problems.read("ticket", typed, |text| config.tickets.parse(text));
        self.ticket.take_if(|_| key.is_none())
    }
}

pub struct Proposals {
    pub test: TestName,
    /// Those that the entries are for. Empty: all.
    pub targets: Vec<Target>,
    pub ticket: Option<String>,
    /// The narrowest first.
    pub offers: Vec<SkipOffer>,
    /// Each branch on which the test fails, once for each such lane.
    pub failing_branches: Vec<String>,
    pub failing_targets: Vec<Target>,
}

#[derive(Serialize, JsonSchema)]
pub struct SkipOffer {
    pub mechanism: String,
    /// The file to paste it in. Empty if the project has no such list.
    pub path: String,
    pub text: String,
    pub is_for_all_targets: bool,
    /// How many other tests it would hide.
    pub also_hides: usize,
    /// The first few of those.
    #[serde(skip)]
    pub others: Vec<CoveredTest>,
}

pub async fn for_test(app: &App, id: TestId, asked: &SkipWish) -> Result<Proposals> {
    let config = &app.config;
    let branch = asked.branch.as_deref();
    let mut db = app.store.snapshot().await?;
    let test = tests::get(&mut db, id).await?.ok_or_else(|| Error::missing("test", id))?;
    let of_test =
        FailureFilter { project: Some(&test.project), test: Some(id), ..FailureFilter::default() };
    let mut failures = open_failures::list(&mut db, of_test, Window::ALL, &config.tickets).await?;
    let failing_branches = failures.iter().map(|failure| failure.branch.clone()).collect();
    failures.retain(|failure| branch.is_none_or(|branch| branch == failure.branch));

    let mut failing_targets = config.targets.in_order(failures.iter().map(|one| &one.target));
    failing_targets.retain(|target| target.as_str().starts_with("gfx"));
    let targets = match filters::targets(config, asked.target.as_deref())? {
        Some(with_relatives) => with_relatives[..1].to_vec(),
        None => failing_targets.clone(),
    };
    let ticket = ticket(config, asked, &failures)?;

    let failed_runs: Vec<i64> = failures.iter().map(|one| one.last_failure.run.0).collect();
    let errors = tests::errors(&mut db, id, &failed_runs).await?;
    let wish = Wish {
        test: &test.name,
        function: repro::function_of(&test.name, errors.iter().map(|error| error.trace.as_str())),
        targets: &targets,
        note: &note(ticket.as_deref(), failures.first()),
    };
    let homes = details::homes(&mut db, &test.project, branch, test.key.file).await?;
    let offers = offers(&mut db, &test, entries(homes, &wish)).await?;
    Ok(Proposals { test: test.name, targets, ticket, offers, failing_branches, failing_targets })
}

fn ticket(config: &Config, asked: &SkipWish, failures: &[OpenFailure]) -> Result<Option<String>> {
    match &asked.ticket {
        Some(typed) => config.tickets.parse(typed).map(Some).map_err(Error::BadRequest),
        None => Ok(failures.iter().flat_map(|failure| &failure.tickets).next().cloned()),
    }
}

/// What the entry's comment says.
fn note(ticket: Option<&str>, failure: Option<&OpenFailure>) -> String {
    let title = failure.map(|failure| causes::of_message(&failure.message).title);
    let error = title.as_deref().map(|title| cut(title, MAX_ERROR_BYTES));
    let parts: Vec<&str> = ticket.into_iter().chain(error).collect();
    let note = parts.join(": ");
    if note.is_empty() { "Fails on ROCm".to_owned() } else { note }
}

struct Entry {
    proposal: Proposal,
    /// Of the list that it is written for.
    path: String,
}

/// One for each of the project's lists that can skip the test, or else for each usual mechanism.
fn entries(homes: Vec<Home>, wish: &Wish<'_>) -> Vec<Entry> {
    let entry_in = |home: Home| {
        let proposal = propose::entry(&home.mechanism, &home.example, &home.prefix, wish)?;
        Some(Entry { proposal, path: home.path })
    };
    let in_own_lists: Vec<Entry> = homes.into_iter().filter_map(entry_in).collect();
    if !in_own_lists.is_empty() {
        return in_own_lists;
    }
    let usual = USUAL_MECHANISMS.map(|name| Home { mechanism: name.into(), ..Home::default() });
    usual.into_iter().filter_map(entry_in).collect()
}

async fn offers(db: &mut Db, test: &Test, entries: Vec<Entry>) -> Result<Vec<SkipOffer>> {
    let mut offers: Vec<SkipOffer> = Vec::new();
    for Entry { proposal, path } in entries {
        let matcher = Matcher::new(&proposal.selector, &proposal.pattern, &test.name.file, "");
        let Ok(matcher) = matcher else { continue };
        if offers.iter().any(|offer| offer.text == proposal.text) {
            continue;
        }
        let mut others = coverage::covered_by(db, test.project_id, &matcher).await?;
        others.retain(|key| *key != test.key);
        let named = tests::named(db, &others, OTHERS_SHOWN).await?;
        let is_in_own_file = matches!(proposal.selector, Selector::Functions(_));
        offers.push(SkipOffer {
            mechanism: proposal.mechanism,
            path: if is_in_own_file { test.name.file.clone() } else { path },
            text: proposal.text,
            is_for_all_targets: proposal.is_for_all_targets,
            also_hides: others.len(),
            others: named.into_iter().map(CoveredTest::from).collect(),
        });
    }
    offers.sort_by_key(|offer| (offer.is_for_all_targets, offer.also_hides));
    Ok(offers)
}
