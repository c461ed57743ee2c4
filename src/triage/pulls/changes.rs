//! Which pull requests are one change.

use foldhash::HashMap;

use crate::model::PullId;

/// Beyond this, references have run together that have nothing to do with each other.
const MAX_MEMBERS: usize = 60;

/// Two pull requests, of which one is said to be a port of the other.
pub struct Tie {
    pub one: PullId,
    pub other: PullId,
    /// A person said so, which holds however large the change becomes.
    pub is_decided: bool,
}

/// The change of each pull request that has a port. A change goes by the lowest id in it.
pub fn group(ties: &[Tie]) -> HashMap<PullId, PullId> {
    let mut change_of: HashMap<PullId, PullId> = HashMap::default();
    let mut members: HashMap<PullId, Vec<PullId>> = HashMap::default();
    for tie in ties {
        let one = *change_of.get(&tie.one).unwrap_or(&tie.one);
        let other = *change_of.get(&tie.other).unwrap_or(&tie.other);
        let size = |change| members.get(&change).map_or(1, Vec::len);
        let may_join = tie.is_decided || size(one) + size(other) <= MAX_MEMBERS;
        if one == other || !may_join {
            continue;
        }
        let mut joined = members.remove(&one).unwrap_or_else(|| vec![one]);
        joined.extend(members.remove(&other).unwrap_or_else(|| vec![other]));
        let change = one.min(other);
        change_of.extend(joined.iter().map(|&pull| (pull, change)));
        members.insert(change, joined);
    }
    change_of
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tie(one: i32, other: i32) -> Tie {
        Tie { one: PullId(one), other: PullId(other), is_decided: false }
    }

    #[test]
    fn ports_of_ports_are_one_change_in_any_order() {
        let changes = group(&[tie(4, 3), tie(2, 1), tie(3, 2), tie(1, 4), tie(9, 8)]);
        assert_eq!([1, 2, 3, 4, 8, 9].map(|id| changes[&PullId(id)].0), [1, 1, 1, 1, 8, 8]);
    }

    #[test]
    fn only_a_person_can_add_to_a_change_of_sixty() {
        let mut ties: Vec<Tie> = (2..=61).map(|id| tie(id, 1)).collect();
        ties.push(Tie { is_decided: true, ..tie(62, 1) });
        let changes = group(&ties);
        assert!(changes.contains_key(&PullId(60)));
        assert!(!changes.contains_key(&PullId(61)));
        assert!(changes.contains_key(&PullId(62)));
    }
}
