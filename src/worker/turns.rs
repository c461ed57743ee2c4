//! Which task is claimed next. Most turns go to the most urgent task. The others go round all sources
//! and classes, so that none starves however much more urgent work there is.

use anyhow::Result;

use crate::{
    model::TaskClass,
    store::operations::tasks::{Claimed, Group, Owner},
};

/// Of this many turns, one goes round.
const TURNS_PER_FAIR_ONE: u64 = 4;
/// Git can take an hour, so it never gets all of a worker's places.
const GIT_TASKS_AT_ONCE: usize = 2;

pub struct Turns {
    sources: Vec<String>,
    taken: u64,
    /// The groups that have yet to have their turn in this round.
    round: Vec<Group>,
}

impl Turns {
    pub fn new(sources: Vec<String>) -> Self {
        Self { sources, taken: 0, round: Vec::new() }
    }

    pub async fn claim(
        &mut self,
        owner: &mut Owner,
        running: &[&Claimed],
    ) -> Result<Option<Claimed>> {
        let without_git = self.sources_without_git(running);
        let mut claim = None;
        if self.is_fair_turn() {
            claim = self.claim_in_round(owner, &without_git).await?;
        }
        if claim.is_none() {
            claim = owner.claim(None, &without_git).await?;
        }
        self.taken += u64::from(claim.is_some() || self.is_fair_turn());
        Ok(claim)
    }

    fn is_fair_turn(&self) -> bool {
        self.taken % TURNS_PER_FAIR_ONE == TURNS_PER_FAIR_ONE - 1
    }

    async fn claim_in_round(
        &mut self,
        owner: &mut Owner,
        without_git: &[String],
    ) -> Result<Option<Claimed>> {
        if self.round.is_empty() {
            self.round = owner.groups().await?;
        }
        while let Some(group) = self.round.pop() {
            if let Some(claim) = owner.claim(Some(&group), without_git).await? {
                return Ok(Some(claim));
            }
        }
        Ok(None)
    }

    /// A second task for the same mirror would only wait for the first.
    fn sources_without_git(&self, running: &[&Claimed]) -> Vec<String> {
        let in_git = running.iter().filter(|claim| claim.class == TaskClass::Git);
        let busy = Vec::from_iter(in_git.map(|claim| claim.source.clone()));
        if busy.len() < GIT_TASKS_AT_ONCE { busy } else { self.sources.clone() }
    }
}
