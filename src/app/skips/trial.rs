//! "Try without these": one patch that takes skips out, so that their tests run on a pull request.

use std::collections::BTreeMap;

use chrono::Utc;
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    ledger::Skip,
    offer::{self, PullOffer, Words},
};
use crate::{
    app::{App, Error, Result},
    config::Config,
    model::{Finding, ShowCount, SkipId, SkipState},
    recognize::markdown,
    skips::trial::{self, Listed},
    store::{
        Db,
        skips::{
            edits,
            files::{self, Cut, ListFile, Origin},
            ledger,
        },
    },
};

/// A reviewer cannot weigh more at once.
const MAX_SKIPS: usize = 500;

#[derive(Default, Serialize, JsonSchema)]
pub struct Trial {
    /// One for each repository and branch.
    pub batches: Vec<Batch>,
    /// Those that no patch can take out.
    pub by_hand: Vec<Skip>,
}

#[derive(Serialize, JsonSchema)]
pub struct Batch {
    #[serde(flatten)]
    pub offer: PullOffer,
    pub skips: Vec<Skip>,
}

pub async fn without(app: &App, ids: &[SkipId]) -> Result<Trial> {
    if ids.len() > MAX_SKIPS {
        return Err(Error::BadRequest(format!(
            "A trial takes at most {MAX_SKIPS} skips. Tick fewer."
        )));
    }
    load(&mut *app.store.snapshot().await?, &app.config, ids).await
}

/// Has the batch with this key opened as a draft pull request.
pub async fn open(app: &App, actor: &str, ids: &[SkipId], key: &str) -> Result<()> {
    let trial = without(app, ids).await?;
    let subjects =
        |batch: &Batch| edits::subjects(&Vec::from_iter(batch.skips.iter().map(|skip| skip.id)));
    let offers = Vec::from_iter(trial.batches.iter().map(|batch| (&batch.offer, subjects(batch))));
    offer::open(app, actor, offers, key).await
}

pub(in crate::app) async fn load(db: &mut Db, config: &Config, ids: &[SkipId]) -> Result<Trial> {
    let cuts: HashMap<SkipId, Cut> =
        files::cuts(db, ids).await?.into_iter().map(|cut| (cut.skip, cut)).collect();
    let mut trial = Trial::default();
    let mut by_list: BTreeMap<i32, Vec<Skip>> = BTreeMap::new();
    for skip in ledger::get(db, ids).await? {
        match cuts.get(&skip.id).filter(|cut| cut.edit.is_some()) {
            _ if skip.state != SkipState::Active => {}
            Some(cut) => by_list.entry(cut.list_id).or_default().push(skip),
            None => trial.by_hand.push(skip),
        }
    }
    let files = files::get(db, &Vec::from_iter(by_list.keys().copied())).await?;
    let mut by_origin: BTreeMap<&Origin, (String, Vec<Skip>)> = BTreeMap::new();
    for (list, skips) in by_list {
        let Some((file, patch)) =
            files.get(&list).and_then(|file| Some((file, patch_of(file, &skips, &cuts, config)?)))
        else {
            trial.by_hand.extend(skips);
            continue;
        };
        let (whole, all) = by_origin.entry(&file.origin).or_default();
        whole.push_str(&patch);
        all.extend(skips);
    }
    for (origin, (patch, skips)) in by_origin {
        let offer = PullOffer::new(db, config, origin, patch, words(&skips, config)).await?;
        trial.batches.push(Batch { offer, skips });
    }
    Ok(trial)
}

fn patch_of(
    file: &ListFile,
    skips: &[Skip],
    cuts: &HashMap<SkipId, Cut>,
    config: &Config,
) -> Option<String> {
    let mut listed = Vec::new();
    for skip in skips {
        let cut = cuts.get(&skip.id)?;
        listed.push(Listed {
            mechanism: &skip.mechanism,
            pattern: &skip.pattern,
            scope: &skip.scope,
            edit: cut.edit.as_deref()?.clone(),
            is_in_tests: cut.selector.is_in_tests() || skip.mechanism == "bazel-tag",
        });
    }
    trial::patch(&file.path, file.text.as_deref()?, listed, &config.targets)
}

fn words(skips: &[Skip], config: &Config) -> Words {
    let count = skips.len().counting("skip");
    let mut lines = vec![
        format!("This takes out {count}, so that CI shows which of their tests pass now."),
        String::new(),
        "| Skip | Targets | Age | Ticket | Evidence |".to_owned(),
        "|---|---|---|---|---|".to_owned(),
    ];
    lines.extend(skips.iter().map(|skip| format!("| {} |", cells(skip, config).join(" | "))));
    Words { title: format!("Try the tests of {count} again"), text: lines.join("\n") }
}

fn cells(skip: &Skip, config: &Config) -> [String; 5] {
    let age = match skip.added_at {
        Some(at) => (Utc::now() - at).num_days().counting("day"),
        None => "not known".to_owned(),
    };
    let ticket = |key: &String| match config.ticket_url(key) {
        Some(url) => markdown::link(&markdown::text(key), &url),
        None => markdown::text(key),
    };
    let tickets = Vec::from_iter(skip.tickets.iter().map(ticket)).join(", ");
    let telling = skip.evidence.iter().filter(|one| one.finding != Finding::Untracked);
    let mut evidence = Vec::from_iter(telling.map(|one| markdown::prose(&one.evidence)));
    if skip.failing > 0 {
        evidence.push(format!("{} of it failed when last run.", skip.failing.counting("test")));
    } else if evidence.is_empty() {
        evidence.push("No run shows whether it is still needed.".to_owned());
    }
    [
        format!("{} in {}", markdown::code(&skip.pattern), markdown::code(&skip.place())),
        markdown::text(&skip.scope.describe_targets()),
        age,
        if tickets.is_empty() { "none".to_owned() } else { tickets },
        evidence.join(" "),
    ]
}
