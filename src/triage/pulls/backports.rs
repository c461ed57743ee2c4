//! Which release branches a change has reached, and how urgent it is where it is missing.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{PullBrief, PullState, RepositoryId, Time},
    recognize::regex,
};

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct ReleaseBranch {
    #[serde(skip)]
    pub repository_id: RepositoryId,
    pub repo: String,
    pub branch: String,
}

/// A pull request with its ports, and what is known of them on each branch.
#[derive(Default)]
pub struct Change {
    /// Oldest first.
    pub pulls: Vec<PullBrief>,
    pub tickets: BTreeSet<String>,
    /// The branches whose history has a commit that landed it. One that was cut after the landing
    /// has the change without any port.
    pub held_by: Vec<Branch>,
    /// The names of the branches that people say do not need it.
    pub not_needed_on: Vec<String>,
    pub failing: Vec<FailingTests>,
}

#[derive(Clone)]
pub struct Branch {
    pub repository_id: RepositoryId,
    pub name: String,
}

/// How many of the tests that a change names are failing on a branch.
pub struct FailingTests {
    pub on: Branch,
    pub count: i64,
}

/// In the order in which one outweighs another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Presence {
    Landed,
    Open,
    Conflicted,
    NotNeeded,
    /// Of a ticket: some of its changes have landed, and others are missing.
    Partial,
    Missing,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Cell {
    #[serde(flatten)]
    pub place: ReleaseBranch,
    pub state: Presence,
    pub number: Option<i32>,
    /// How many of the tests that the change names are failing there.
    pub failing: i64,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Backport {
    /// The one that stands for the change: upstream's if there is one, else the oldest.
    pub original: PullBrief,
    pub tickets: Vec<String>,
    pub cells: Vec<Cell>,
    /// It is missing on a branch which fails tests that pass where it has landed.
    pub is_urgent: bool,
    pub updated_at: Time,
}

impl Branch {
    fn is(&self, repository_id: RepositoryId, name: &str) -> bool {
        self.repository_id == repository_id && self.name == name
    }
}

impl Presence {
    pub fn label(self) -> &'static str {
        match self {
            Self::Landed => "landed",
            Self::Open => "open",
            Self::Conflicted => "conflicted",
            Self::NotNeeded => "not needed",
            Self::Partial => "in part",
            Self::Missing => "missing",
        }
    }

    /// What a pull request brings to its branch. One that was closed or reverted brings nothing.
    fn brought_by(pull: &PullBrief) -> Option<Self> {
        match pull.state {
            PullState::Landed => Some(Self::Landed),
            PullState::Open if pull.is_conflicted => Some(Self::Conflicted),
            PullState::Open => Some(Self::Open),
            PullState::Reverted | PullState::Closed => None,
        }
    }
}

impl Cell {
    fn fails_without_it(&self) -> bool {
        matches!(self.state, Presence::Missing | Presence::Partial) && self.failing > 0
    }
}

impl Change {
    /// `None` for a change that was given up everywhere.
    pub fn on(&self, branches: &[ReleaseBranch]) -> Option<Backport> {
        let is_for_release =
            |pull: &PullBrief| branches.iter().any(|release| release.branch == pull.branch);
        let alive = self.pulls.iter().filter(|pull| Presence::brought_by(pull).is_some());
        let original = alive.min_by_key(|pull| (is_for_release(pull), pull.created_at))?;
        let cells: Vec<Cell> = branches.iter().map(|branch| self.cell(branch)).collect();
        Some(Backport {
            original: original.clone(),
            tickets: self.tickets.iter().cloned().collect(),
            is_urgent: self.works_somewhere() && cells.iter().any(Cell::fails_without_it),
            updated_at: self.pulls.iter().map(|pull| pull.updated_at).max()?,
            cells,
        })
    }

    fn cell(&self, place: &ReleaseBranch) -> Cell {
        let without_a_port = self.presence_without_a_port(place);
        let best_port = self
            .pulls
            .iter()
            .filter(|pull| pull.repository_id == place.repository_id && pull.branch == place.branch)
            .filter_map(|pull| Some((Presence::brought_by(pull)?, pull.number)))
            .min_by_key(|(state, _)| *state);
        let (state, number) = match best_port {
            Some((state, number)) if state <= without_a_port => (state, Some(number)),
            _ => (without_a_port, None),
        };
        let failing = self.failing_on(place.repository_id, &place.branch);
        Cell { place: place.clone(), state, number, failing }
    }

    fn presence_without_a_port(&self, place: &ReleaseBranch) -> Presence {
        if self.held_by.iter().any(|branch| branch.is(place.repository_id, &place.branch)) {
            Presence::Landed
        } else if self.not_needed_on.contains(&place.branch) {
            Presence::NotNeeded
        } else {
            Presence::Missing
        }
    }

    fn failing_on(&self, repository_id: RepositoryId, branch: &str) -> i64 {
        let found = self.failing.iter().find(|tests| tests.on.is(repository_id, branch));
        found.map_or(0, |tests| tests.count)
    }

    /// It has landed on a branch that fails none of its tests.
    fn works_somewhere(&self) -> bool {
        self.pulls.iter().any(|pull| {
            pull.state == PullState::Landed
                && self.failing_on(pull.repository_id, &pull.branch) == 0
        })
    }
}

/// By repository, the highest version first.
pub fn sort_branches(branches: &mut [ReleaseBranch]) {
    let version = |name: &str| -> Vec<u64> {
        regex!(r"\d+").find_iter(name).filter_map(|number| number.as_str().parse().ok()).collect()
    };
    branches.sort_by_cached_key(|place| {
        (place.repo.clone(), Reverse(version(&place.branch)), place.branch.clone())
    });
}

/// The urgent ones first, then those with a gap, and among equals the newest.
pub fn sort_by_urgency(rows: &mut [Backport]) {
    let is_settled = |cell: &Cell| matches!(cell.state, Presence::Landed | Presence::NotNeeded);
    rows.sort_by_key(|row| {
        (!row.is_urgent, row.cells.iter().all(is_settled), Reverse(row.updated_at))
    });
}

/// One row per ticket. It has landed on a branch only once all of its changes have.
pub fn by_ticket(changes: &[Backport]) -> Vec<Backport> {
    let mut of_ticket: BTreeMap<&String, Vec<&Backport>> = BTreeMap::new();
    // A revert cites the ticket of what it takes out.
    let is_revert = |change: &Backport| bare_title(change).starts_with("revert");
    for change in changes.iter().filter(|change| !is_revert(change)) {
        for key in &change.tickets {
            of_ticket.entry(key).or_default().push(change);
        }
    }
    let mut rows = Vec::from_iter(of_ticket.into_iter().map(|(key, changes)| {
        let columns = 0..changes[0].cells.len();
        let cells = Vec::from_iter(columns.filter_map(|column| cell_of_ticket(&changes, column)));
        Backport {
            original: changes[0].original.clone(),
            tickets: vec![key.clone()],
            is_urgent: changes.iter().any(|change| change.is_urgent)
                && cells.iter().any(Cell::fails_without_it),
            updated_at: changes.iter().map(|change| change.updated_at).max().unwrap_or_default(),
            cells,
        }
    }));
    sort_by_urgency(&mut rows);
    rows
}

/// Without the branch that people put before it, and the number that GitHub puts after it.
fn bare_title(change: &Backport) -> String {
    let frame = regex!(r"^(\s*\[[^\]]*\])*\s*|(\s*\(#\d+\))*\s*$");
    frame.replace_all(&change.original.title, "").to_lowercase()
}

/// Changes with one title are ports of each other that do not say so, and any of them will do.
fn cell_of_ticket(changes: &[&Backport], column: usize) -> Option<Cell> {
    let mut best: BTreeMap<String, &Cell> = BTreeMap::new();
    for change in changes {
        let cell = &change.cells[column];
        let known = best.entry(bare_title(change)).or_insert(cell);
        if cell.state < known.state {
            *known = cell;
        }
    }
    let needed = best.values().filter(|cell| cell.state != Presence::NotNeeded);
    let furthest_behind = needed.max_by_key(|cell| (cell.state, cell.failing));
    let cell = (*furthest_behind.or(best.values().next())?).clone();
    let has_some = best.values().any(|other| other.state == Presence::Landed);
    let is_partial = cell.state == Presence::Missing && has_some;
    Some(if is_partial { Cell { state: Presence::Partial, ..cell } } else { cell })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::triage::pulls::examples::{REPOSITORY, pull};

    fn release(name: &str) -> ReleaseBranch {
        ReleaseBranch { repository_id: REPOSITORY, repo: "acme/lib".into(), branch: name.into() }
    }

    fn branch(name: &str) -> Branch {
        Branch { repository_id: REPOSITORY, name: name.into() }
    }

    /// It has landed on `main`, and its tests fail on these branches.
    fn landed(number: i32, failing: &[&str]) -> Change {
        let tests = |name: &&str| FailingTests { on: branch(name), count: 1 };
        Change {
            pulls: vec![pull(number, "main", PullState::Landed)],
            tickets: ["ROCM-1".to_owned()].into(),
            failing: failing.iter().map(tests).collect(),
            ..Change::default()
        }
    }

    fn row(change: &Change) -> Backport {
        change.on(&[release("v1")]).unwrap()
    }

    #[test]
    fn a_branch_has_the_best_that_its_ports_its_history_or_a_person_gives_it() {
        let mut change = landed(1, &[]);
        let standing = |change: &Change| {
            let cell = row(change).cells.remove(0);
            (cell.state, cell.number)
        };
        change.pulls.push(pull(2, "v1", PullState::Reverted));
        assert_eq!(standing(&change), (Presence::Missing, None));
        change.not_needed_on.push("v1".into());
        assert_eq!(standing(&change), (Presence::NotNeeded, None));
        change.pulls.push(PullBrief { is_conflicted: true, ..pull(3, "v1", PullState::Open) });
        assert_eq!(standing(&change), (Presence::Conflicted, Some(3)));
        change.pulls.push(pull(4, "v1", PullState::Open));
        assert_eq!(standing(&change), (Presence::Open, Some(4)));
        change.held_by.push(branch("v1"));
        assert_eq!(standing(&change), (Presence::Landed, None));
        change.pulls.push(pull(5, "v1", PullState::Landed));
        assert_eq!(standing(&change), (Presence::Landed, Some(5)));
    }

    #[test]
    fn it_is_urgent_where_a_branch_lacks_it_and_fails_what_it_fixed() {
        assert!(row(&landed(1, &["v1"])).is_urgent);
        assert!(!row(&landed(1, &[])).is_urgent);
        assert!(!row(&landed(1, &["v1", "main"])).is_urgent, "it fixed nothing");
        let mut ported = landed(1, &["v1"]);
        ported.pulls.push(pull(2, "v1", PullState::Open));
        assert!(!row(&ported).is_urgent);
    }

    #[test]
    fn upstream_stands_for_a_change_and_one_that_was_given_up_has_no_row() {
        let mut change = landed(2, &[]);
        change.pulls.insert(0, pull(1, "v1", PullState::Landed));
        assert_eq!(row(&change).original.number, 2);
        change.pulls = vec![pull(1, "v1", PullState::Closed), pull(2, "main", PullState::Reverted)];
        assert!(change.on(&[release("v1")]).is_none());
    }

    #[test]
    fn urgent_rows_come_first_then_gaps_then_the_newest() {
        let settled = Change { held_by: vec![branch("v1")], ..landed(4, &[]) };
        let mut rows =
            [settled, landed(2, &[]), landed(3, &[]), landed(1, &["v1"])].map(|one| row(&one));
        sort_by_urgency(&mut rows);
        assert_eq!(rows.map(|row| row.original.number), [1, 3, 2, 4]);
    }

    #[test]
    fn a_ticket_has_reached_a_branch_only_with_all_of_its_changes() {
        let titled = |title: &str, mut change: Change| {
            change.pulls[0].title = title.into();
            row(&change)
        };
        let arrived = || Change { held_by: vec![branch("v1")], ..landed(2, &[]) };
        let with = |other: Backport| {
            let rows = by_ticket(&[titled("Mend it", landed(1, &["v1"])), other]);
            assert_eq!(rows.len(), 1);
            (rows[0].cells[0].state, rows[0].is_urgent)
        };
        assert_eq!(with(titled("Mend the rest", arrived())), (Presence::Partial, true));
        assert_eq!(with(titled("[v1] Mend it (#1)", arrived())), (Presence::Landed, false));
        assert_eq!(with(titled("[v1] Revert \"Mend it\"", arrived())), (Presence::Missing, true));
    }

    #[test]
    fn versions_are_ordered_as_numbers() {
        let mut branches = ["release/2.9", "release/2.10", "release/1.13"].map(release);
        sort_branches(&mut branches);
        let names = branches.map(|place| place.branch);
        assert_eq!(names, ["release/2.10", "release/2.9", "release/1.13"]);
    }
}
