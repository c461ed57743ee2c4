//! The narrowest entry that skips one test: in each mechanism's own words, and as a patch.

mod beside;
mod check;
mod decorator;
mod dicts;
mod drafts;
mod sections;
mod wish;

pub use self::wish::Wish;
use self::{check::Change, drafts::Draft};
use super::{
    file::{File, Found},
    patching, read_alone,
};
use crate::{
    model::{LineEdit, Selector},
    recognize::Targets,
};

pub struct Proposal {
    pub mechanism: String,
    /// The new lines alone.
    pub text: String,
    /// `None` where the file is not known.
    pub patch: Option<String>,
    pub selector: Selector,
    /// As reports spell its path.
    pub pattern: String,
    /// It holds on more targets than were asked for.
    pub is_for_all_targets: bool,
}

/// A list that an entry is to stand in.
#[derive(Clone, Copy, Default)]
pub struct Home<'a> {
    pub mechanism: &'a str,
    pub path: &'a str,
    /// The file as it is stored.
    pub text: Option<&'a str>,
    /// One of its patterns.
    pub example: &'a str,
    /// What its paths have in front of those in reports.
    pub prefix: &'a str,
}

/// `None` where the mechanism cannot skip such a test, or no entry that was tried passes the check.
pub fn entry(home: Home<'_>, wish: &Wish<'_>, targets: &Targets) -> Option<Proposal> {
    let note = wish.note.split_whitespace().collect::<Vec<_>>().join(" ");
    let wish = Wish { note: &note, ..*wish };
    let draft = drafts::of(home, &wish)?;
    let mut proposal = Proposal {
        mechanism: home.mechanism.to_owned(),
        text: draft.text.clone(),
        patch: None,
        selector: draft.selector.clone(),
        pattern: draft.pattern.clone(),
        is_for_all_targets: !draft.can_name_targets && !wish.targets.is_empty(),
    };
    let Some(original) = home.text else { return Some(proposal) };

    let mut text = original.to_owned();
    let mut added = Vec::new();
    proposal.is_for_all_targets = false;
    for place in wish.places() {
        let request = check::Request { home, wish: &wish, place };
        let change = read_alone(home.path, &text, targets, |file, found| {
            if found.iter().any(|one| request.is_met_by(&one.entry, targets)) {
                return Some(None);
            }
            best_change(&request, &draft, file, &found, &text).map(Some)
        })?;
        let Some(change) = change else { continue };
        proposal.is_for_all_targets |= place.target.is_some() && change.is_for_all_targets();
        text = change.text;
        let target = place.target.map_or("all targets", |target| target.as_str());
        let heading =
            format!("# For {target} on {}, near line {}:", place.os.label(), change.row + 1);
        added.push((heading, change.added_lines.join("\n")));
    }
    proposal.text = match &added[..] {
        [] => return None,
        [(_, lines)] => lines.clone(),
        _ => Vec::from_iter(added.iter().map(|(heading, lines)| format!("{heading}\n{lines}")))
            .join("\n\n"),
    };
    proposal.patch = Some(patching::between(home.path, original, &text));
    Some(proposal)
}

/// Of the edits that pass the check, the one with the narrowest scope. A script with several
/// commands for that scope gets the entry in each.
fn best_change(
    request: &check::Request<'_>,
    draft: &Draft,
    file: &File<'_>,
    found: &[Found],
    text: &str,
) -> Option<Change> {
    let try_edits = |edits: &[LineEdit]| request.check(file, found, text, edits);
    let mut passed: Vec<(LineEdit, Change)> = Vec::new();
    for alternatives in candidates(request, draft, file, found) {
        let checked = |edit: LineEdit| Some((edit.clone(), try_edits(&[edit])?));
        passed.extend(alternatives.into_iter().find_map(checked));
    }
    passed.sort_by_key(|(_, change)| change.breadth(file.targets));
    let mut passed = passed.into_iter();
    let (first, best) = passed.next()?;
    let mut edits = vec![first];
    edits.extend(passed.filter(|(_, other)| other.is_twin_of(&best)).map(|(edit, _)| edit));
    if edits.len() == 1 { Some(best) } else { try_edits(&edits).or(Some(best)) }
}

/// Each place where the entry could go, with the ways to write it there, the best first.
fn candidates(
    request: &check::Request<'_>,
    draft: &Draft,
    file: &File<'_>,
    found: &[Found],
) -> Vec<Vec<LineEdit>> {
    let check::Request { home, wish, place } = *request;
    let siblings =
        Vec::from_iter(found.iter().filter(|one| request.could_join(&one.entry, file.targets)));
    let mut all = match home.mechanism {
        "decorator" => return vec![decorator::edits(file, wish, place)],
        "therock-pytorch" | "therock-jax" => Vec::new(),
        _ => beside::edits(file, &siblings, draft, wish.note),
    };
    all.extend(dicts::edits(file, found, home.mechanism, draft, wish, place));
    all.extend(sections::edit(file, home.mechanism, draft, wish, place).map(|edit| vec![edit]));
    all
}
