//! A rule that ties failures to a ticket: what it would catch, its history, and saving it.

use std::{collections::BTreeSet, str::FromStr};

use schemars::JsonSchema;
use serde::Serialize;

use super::{cause, rule_input::RuleInput, tickets};
pub use crate::store::failures::known_issues::StoredIssue;
use crate::{
    app::{App, Error, Result, input::Problems},
    model::{Cause, CauseId, IssueId, KnownIssue},
    recognize::{self, pasted, test_query::TestQuery},
    store::{
        Db,
        failures::{
            catches::{self, Catch},
            causes::{self, SeenIn},
            issue_edits::{self, Seen},
            known_issues::{self, IssueFilter, Revision},
        },
        results::lanes,
    },
};

const MAX_CAUSES_SHOWN: usize = 50;
/// With a fault in one of these, it is not known what a rule would catch.
const MATCHING_FIELDS: [&str; 8] =
    ["project", "message", "tests", "branches", "targets", "components", "os", "repository"];

/// Written as its number, or as `new`.
#[derive(Clone, Copy)]
pub enum WhichIssue {
    New,
    Stored(IssueId),
}

impl FromStr for WhichIssue {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        if text == "new" { Ok(Self::New) } else { text.parse().map(Self::Stored) }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct IssueDetails {
    /// Null for a dry run.
    pub issue: Option<StoredIssue>,
    pub catches: Vec<Catch>,
    pub history: Vec<Revision>,
}

/// A rule as it stands in the form, with what it would catch.
pub struct Editor {
    pub input: RuleInput,
    pub problems: Problems,
    pub details: IssueDetails,
    /// Those that the form can tick.
    pub offered_causes: Vec<Cause>,
    pub caught_causes: Vec<Cause>,
    /// An upgrade has split a cause that it caught.
    pub has_split_cause: bool,
}

pub async fn list(app: &App, ticket: Option<&str>) -> Result<Vec<StoredIssue>> {
    let filter = IssueFilter { ticket, ..IssueFilter::default() };
    Ok(known_issues::list(&mut *app.store.snapshot().await?, filter).await?)
}

pub async fn details(app: &App, id: IssueId) -> Result<IssueDetails> {
    let mut db = app.store.snapshot().await?;
    let issue = get(&mut db, id).await?;
    Ok(IssueDetails {
        catches: catches::of_rule(&mut db, &issue.rule, Some(id)).await?,
        history: known_issues::history(&mut db, id).await?,
        issue: Some(issue),
    })
}

/// The form of a stored rule, as it is first shown.
pub async fn input_of_stored(app: &App, id: IssueId) -> Result<RuleInput> {
    let stored = get(&mut app.store.db().await?, id).await?;
    Ok(RuleInput::of(&stored.rule, stored.revision))
}

/// The form of a new rule that catches a cause where it has been seen most.
pub async fn input_for_cause(app: &App, id: CauseId) -> Result<RuleInput> {
    let mut db = app.store.snapshot().await?;
    let cause = cause::find(&mut db, id).await?.id;
    let SeenIn { project, targets } =
        causes::seen_in(&mut db, cause).await?.into_iter().next().unwrap_or_default();
    let rule = KnownIssue { project, targets, causes: vec![cause], ..KnownIssue::default() };
    Ok(RuleInput::of(&rule, 0))
}

/// The same change, made to the rule's newest revision.
pub async fn input_on_newest(app: &App, which: WhichIssue, input: &RuleInput) -> Result<RuleInput> {
    let mut db = app.store.snapshot().await?;
    let stored = find(&mut db, which).await?;
    let rule = wanted_rule(app, &mut db, stored.as_ref(), input, &mut Problems::default()).await?;
    Ok(RuleInput::of(&rule, stored.map_or(0, |stored| stored.revision)))
}

/// `problems` are those that a refused submission had.
pub async fn editor(
    app: &App,
    which: WhichIssue,
    input: RuleInput,
    mut problems: Problems,
) -> Result<Editor> {
    let mut db = app.store.snapshot().await?;
    let stored = find(&mut db, which).await?;
    let id = stored.as_ref().map(|stored| stored.id);
    let rule = typed_rule(app, &mut db, stored.as_ref(), &input, &mut problems).await?;
    let mut catches = Vec::new();
    if MATCHING_FIELDS.iter().all(|field| problems.of(field).is_none()) {
        catches = catches::of_rule(&mut db, &rule, id).await?;
        catches.sort_by_cached_key(|catch| app.config.targets.sort_key(&catch.target));
    }
    let history = match id {
        Some(id) => known_issues::history(&mut db, id).await?,
        None => Vec::new(),
    };
    let caught: BTreeSet<CauseId> = catches.iter().flat_map(|catch| catch.causes.clone()).collect();
    let caught: Vec<CauseId> = caught.into_iter().take(MAX_CAUSES_SHOWN).collect();
    let offered = [&input.offered[..], &input.causes].concat();
    Ok(Editor {
        offered_causes: causes::titled(&mut db, &offered).await?,
        caught_causes: causes::titled(&mut db, &caught).await?,
        has_split_cause: causes::were_one(&mut db, &caught).await?,
        details: IssueDetails { issue: stored, catches, history },
        input,
        problems,
    })
}

/// What the rule would catch. Nothing is stored.
pub async fn dry_run(app: &App, which: WhichIssue, input: &RuleInput) -> Result<IssueDetails> {
    let mut db = app.store.snapshot().await?;
    let stored = find(&mut db, which).await?;
    let mut problems = Problems::default();
    let rule = typed_rule(app, &mut db, stored.as_ref(), input, &mut problems).await?;
    problems.check()?;
    let catches = catches::of_rule(&mut db, &rule, stored.map(|stored| stored.id)).await?;
    Ok(IssueDetails { issue: None, catches, history: Vec::new() })
}

pub async fn save(app: &App, actor: &str, which: WhichIssue, input: &RuleInput) -> Result<IssueId> {
    let mut transaction = app.store.begin().await?;
    let stored = find_locked(&mut transaction, which).await?;
    let mut problems = Problems::default();
    let rule = wanted_rule(app, &mut transaction, stored.as_ref(), input, &mut problems).await?;
    if rule.ticket.is_empty() && problems.of("ticket").is_none() {
        problems.add("ticket", "A known issue needs a ticket.");
    }
    problems.check()?;
    if let Some(id) = same_rule(&mut transaction, stored.as_ref(), &rule).await? {
        return Ok(id);
    }
    // A withdrawal replaces nothing that somebody else has typed meanwhile.
    let is_withdrawal = input.back_to == Some(0);
    let seen = stored.map(|stored| Seen {
        id: stored.id,
        revision: if is_withdrawal { stored.revision } else { input.revision },
    });
    let Some(id) = issue_edits::save(&mut transaction, Some(actor), seen, &rule).await? else {
        return Err(Error::refused(
            "revision",
            "Someone changed this rule while you had it open; their version is in the history. \
             Save again to replace it with yours.",
        ));
    };
    transaction.commit().await?;
    Ok(id)
}

/// A double click sends a rule twice, and the second finds it stored.
async fn same_rule(
    db: &mut Db,
    stored: Option<&StoredIssue>,
    rule: &KnownIssue,
) -> Result<Option<IssueId>> {
    if let Some(stored) = stored {
        return Ok((stored.rule == *rule).then_some(stored.id));
    }
    lanes::lock_project(db, &rule.project).await?;
    let of_ticket = IssueFilter { ticket: Some(&rule.ticket), ..IssueFilter::default() };
    let others = known_issues::list(db, of_ticket).await?;
    Ok(others.iter().find(|other| other.rule == *rule).map(|other| other.id))
}

/// As it stands once nobody else can change it.
async fn find_locked(db: &mut Db, which: WhichIssue) -> Result<Option<StoredIssue>> {
    let Some(stored) = find(db, which).await? else { return Ok(None) };
    lanes::lock_project(db, &stored.rule.project).await?;
    find(db, which).await
}

async fn get(db: &mut Db, id: IssueId) -> Result<StoredIssue> {
    known_issues::get(db, id).await?.ok_or_else(|| Error::missing("known issue", id))
}

async fn find(db: &mut Db, which: WhichIssue) -> Result<Option<StoredIssue>> {
    match which {
        WhichIssue::New => Ok(None),
        WhichIssue::Stored(id) => get(db, id).await.map(Some),
    }
}

/// The typed rule, or the earlier one that the input goes back to.
async fn wanted_rule(
    app: &App,
    db: &mut Db,
    stored: Option<&StoredIssue>,
    input: &RuleInput,
    problems: &mut Problems,
) -> Result<KnownIssue> {
    let Some((stored, back_to)) = stored.zip(input.back_to) else {
        return typed_rule(app, db, stored, input, problems).await;
    };
    let history = known_issues::history(db, stored.id).await?;
    Ok(match history.into_iter().find(|old| old.revision == back_to) {
        Some(earlier) => earlier.rule.0,
        None => KnownIssue { is_active: false, ..stored.rule.clone() },
    })
}

async fn typed_rule(
    app: &App,
    db: &mut Db,
    stored: Option<&StoredIssue>,
    input: &RuleInput,
    problems: &mut Problems,
) -> Result<KnownIssue> {
    let own_project = stored.map(|stored| stored.rule.project.as_str());
    let mut rule = input.read(&app.config, own_project, problems);
    rule.ticket =
        tickets::read(db, &app.config, &input.ticket, problems).await?.unwrap_or_default();
    // Only going back to an earlier revision brings a withdrawn rule back.
    rule.is_active = stored.is_none_or(|stored| stored.rule.is_active);
    respell(db, &mut rule, stored.map(|stored| &stored.rule)).await?;
    if !lanes::project_names(db).await?.contains(&rule.project) {
        problems.add("project", format!("There is no project “{}”.", rule.project));
    }
    let catches_all = rule.causes.is_empty()
        && [&rule.message, &rule.tests, &rule.components].iter().all(|one| one.is_none());
    if catches_all && problems.is_empty() {
        problems.add(
            "message",
            "Tick a cause, or give a part of a title, tests or components. Otherwise the rule \
             would catch every failure.",
        );
    }
    Ok(rule)
}

/// Turns what was pasted from a log or a command into patterns that find it. A field that is as it
/// was `stored` stays so.
async fn respell(db: &mut Db, rule: &mut KnownIssue, stored: Option<&KnownIssue>) -> Result<()> {
    if let Some(typed) = &rule.tests
        && stored.is_none_or(|stored| stored.tests != rule.tests)
    {
        let spellings = TestQuery::parse(typed).patterns();
        let candidates = [std::slice::from_ref(typed), &spellings].concat();
        let known = catches::first_naming_a_test(db, &rule.project, &candidates).await?;
        rule.tests = known.or(spellings.into_iter().next());
    }
    if let Some(typed) = &rule.message
        && stored.is_none_or(|stored| stored.message != rule.message)
        && !catches::is_in_a_title(db, typed).await?
    {
        let title = recognize::causes::of_message(&pasted::message(typed)).title;
        if !title.is_empty() && catches::is_in_a_title(db, &title).await? {
            rule.message = Some(title);
        }
    }
    Ok(())
}
