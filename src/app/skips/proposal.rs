//! The narrowest entries that would skip a failing test, and what else each would hide.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    details::CoveredTest,
    homes::{self, Candidate},
    offer::{self, PullOffer, Words},
};
use crate::{
    app::{App, Error, Result, Window, filters, input::Problems},
    config::Config,
    model::{
        Os, ShowCount, Target, TestId, TestName,
        text::{few, one_line},
    },
    recognize::{causes, cut, markdown, repro},
    skips::{
        Matcher,
        propose::{self, Proposal, Wish},
    },
    store::{
        Db,
        failures::open_failures::{self, FailureFilter, OpenFailure},
        results::tests::{self, Test},
        skips::{coverage, files::ListFile, homes::Home},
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
    pub project: String,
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
    /// The new lines alone.
    pub text: String,
    /// For `git apply`. `None` where the file's text is not known.
    pub patch: Option<String>,
    /// The same patch, with the words for its pull request.
    pub pull: Option<PullOffer>,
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
        project: &test.project,
        test: &test.name,
        function: repro::function_of(&test.name, errors.iter().map(|error| error.trace.as_str())),
        targets: &targets,
        systems: &Vec::from_iter(
            Os::ALL.into_iter().filter(|os| failures.iter().any(|one| one.os == *os)),
        ),
        note: &note(ticket.as_deref(), failures.first()),
    };
    let candidates = homes::of_test(&mut db, config, &test, branch, &failures).await?;
    let offers = offers(&mut db, config, &test, &wish, entries(candidates, &wish, config)).await?;
    Ok(Proposals {
        project: test.project,
        test: test.name,
        targets,
        ticket,
        offers,
        failing_branches,
        failing_targets,
    })
}

/// Has the offer with this key opened as a draft pull request.
pub async fn open(app: &App, actor: &str, id: TestId, asked: &SkipWish, key: &str) -> Result<()> {
    let proposals = for_test(app, id, asked).await?;
    let subjects = vec![format!("skips {}", proposals.project)];
    let offers =
        proposals.offers.iter().filter_map(|one| Some((one.pull.as_ref()?, subjects.clone())));
    offer::open(app, actor, Vec::from_iter(offers), key).await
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
    if note.is_empty() { "Skipped on ROCm".to_owned() } else { note }
}

struct Entry {
    proposal: Proposal,
    file: ListFile,
}

/// For each mechanism and branch, the first list that takes the test. With none, each usual mechanism.
fn entries(candidates: Vec<Candidate>, wish: &Wish<'_>, config: &Config) -> Vec<Entry> {
    let entry_in = |Candidate { home, file }: Candidate| {
        let list = propose::Home {
            mechanism: &home.mechanism,
            path: &file.path,
            text: file.text.as_deref(),
            example: &home.example,
            prefix: &home.prefix,
        };
        Some(Entry { proposal: propose::entry(list, wish, &config.targets)?, file })
    };
    let mut entries: Vec<Entry> = Vec::new();
    for candidate in candidates {
        let is_alike = |entry: &Entry| {
            entry.proposal.mechanism == candidate.home.mechanism
                && entry.file.origin == candidate.file.origin
        };
        if !entries.iter().any(is_alike) {
            entries.extend(entry_in(candidate));
        }
    }
    if !entries.is_empty() {
        return entries;
    }
    let usual = |mechanism: &str| Candidate {
        home: Home { mechanism: mechanism.to_owned(), ..Home::default() },
        file: ListFile::default(),
    };
    USUAL_MECHANISMS.into_iter().map(usual).filter_map(entry_in).collect()
}

async fn offers(
    db: &mut Db,
    config: &Config,
    test: &Test,
    wish: &Wish<'_>,
    entries: Vec<Entry>,
) -> Result<Vec<SkipOffer>> {
    if !test.name.can_be_pasted() {
        return Ok(Vec::new());
    }
    let mut offers: Vec<SkipOffer> = Vec::new();
    for Entry { proposal, file } in entries {
        let matcher = Matcher::new(&proposal.selector, &proposal.pattern, &test.name.file, "");
        let Ok(matcher) = matcher else { continue };
        if proposal.patch.is_none() && offers.iter().any(|offer| offer.text == proposal.text) {
            continue;
        }
        let mut others = coverage::covered_by(db, test.project_id, &matcher).await?;
        others.retain(|key| *key != test.key);
        let named = tests::named(db, &others, OTHERS_SHOWN).await?;
        let pull = match proposal.patch.clone() {
            Some(patch) => Some(
                PullOffer::new(db, config, &file.origin, patch, words(wish, others.len())).await?,
            ),
            None => None,
        };
        offers.push(SkipOffer {
            mechanism: proposal.mechanism,
            path: file.path,
            text: proposal.text,
            patch: proposal.patch,
            pull,
            is_for_all_targets: proposal.is_for_all_targets,
            also_hides: others.len(),
            others: named.into_iter().map(CoveredTest::from).collect(),
        });
    }
    offers.sort_by_key(|offer| (offer.is_for_all_targets, offer.also_hides));
    Ok(offers)
}

fn words(wish: &Wish<'_>, also_hides: usize) -> Words {
    let names = Vec::from_iter(wish.targets.iter().map(Target::as_str));
    let targets = if names.is_empty() { "ROCm".to_owned() } else { few(&names, 4) };
    let test = markdown::code(&wish.test.to_string());
    let mut text = format!("This skips {test} on {targets}.\n\n{}", markdown::text(wish.note));
    if also_hides > 0 {
        text += &format!("\n\nThe entry also hides {}.", also_hides.counting("other test"));
    }
    Words { title: format!("Skip {} on {targets}", one_line(wish.test.leaf())), text }
}
