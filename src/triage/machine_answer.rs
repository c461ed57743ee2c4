//! The answer to "Is it the machine?", from all that speaks for it.

use super::{environments::Difference, machine::Machines, timeouts::Timeout};
use crate::model::{Environment, ShowCount};

pub struct Signs<'a> {
    pub machines: &'a Machines,
    pub timeout: Option<&'a Timeout>,
    /// Between the last pass and the first failure.
    pub differences: &'a [Difference],
    /// Its jobs fail with an error of the network, the disk or the runner.
    pub has_error_of_machine: bool,
}

pub struct MachineAnswer {
    pub headline: String,
    pub evidence: String,
    /// Something speaks for the machine.
    pub is_a_lead: bool,
}

impl MachineAnswer {
    /// The strongest sign gives the answer.
    pub fn of(signs: &Signs<'_>) -> Self {
        let lead = (signs.wrong_chip())
            .or_else(|| signs.slower_pool())
            .or_else(|| signs.follows())
            .or_else(|| signs.changed_machine())
            .or_else(|| signs.error_of_machine());
        lead.unwrap_or_else(|| signs.no_lead())
    }
}

fn lead(headline: String, evidence: String) -> Option<MachineAnswer> {
    Some(MachineAnswer { headline, evidence, is_a_lead: true })
}

impl Signs<'_> {
    fn wrong_chip(&self) -> Option<MachineAnswer> {
        let wrong =
            self.machines.wrong_chips.first().filter(|one| 2 * one.jobs > self.machines.failed)?;
        lead("Its jobs got the wrong chip".to_owned(), format!("In a sample, {}", wrong.sentence()))
    }

    fn slower_pool(&self) -> Option<MachineAnswer> {
        let slower = self.timeout?.slower_pool.as_ref()?;
        if self.machines.follows.as_ref().is_some_and(|suspect| suspect.name != *slower) {
            return None;
        }
        let mut evidence =
            "The same tests were quicker in the pool that ran them before.".to_owned();
        if let Some(rate) = self.machines.pools.iter().find(|rate| rate.name == *slower) {
            evidence += &format!(
                " {} of {} ran out of time there.",
                rate.failed,
                rate.jobs.counting("job")
            );
        }
        lead(format!("The pool {slower} is slower"), evidence)
    }

    fn follows(&self) -> Option<MachineAnswer> {
        let suspect = self.machines.follows.as_ref()?;
        lead(format!("It follows {suspect}"), suspect.evidence.clone())
    }

    fn changed_machine(&self) -> Option<MachineAnswer> {
        let is_of_machine =
            |one: &&Difference| Environment::OF_MACHINE.contains(&one.name.as_str());
        let changed = self.differences.iter().filter(|one| one.is_telling()).find(is_of_machine)?;
        lead(format!("It began with a new {}", changed.name), changed.sentence())
    }

    fn error_of_machine(&self) -> Option<MachineAnswer> {
        if !self.has_error_of_machine {
            return None;
        }
        let mut evidence = "Its error is one of the network, the disk or the runner.".to_owned();
        let all = self.machines.failed;
        if let Some(pool) = self.machines.pools.iter().find(|pool| all > 1 && 2 * pool.failed > all)
        {
            evidence += &format!(
                " In a sample, the pool {} had {} of its {all} failed jobs.",
                pool.name, pool.failed
            );
        }
        lead("Likely".to_owned(), evidence)
    }

    fn no_lead(&self) -> MachineAnswer {
        let (headline, mut evidence) = match self.machines.runners.len() {
            0 | 1 => (
                "Cannot tell",
                "Fewer than two runners are known to have run its tests.".to_owned(),
            ),
            runners => ("No sign of it", format!("None of {runners} runners stands out.")),
        };
        let wrong = self.machines.wrong_chips.first();
        if let Some(wrong) = wrong {
            evidence += &format!(" In a sample, {}", wrong.sentence());
        }
        MachineAnswer { headline: headline.to_owned(), evidence, is_a_lead: wrong.is_some() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        model::Target,
        recognize::Targets,
        triage::{
            environments::{self, Sides, tests::environment},
            machine::Trial,
        },
    };

    /// For three failed jobs of one pool that asked for gfx950.
    fn answer(chip: &str, before: &str, after: &str, has_error_of_machine: bool) -> String {
        let (asked, chips) = (&Target::from("gfx950"), &[chip.to_owned()]);
        let trials =
            ["a", "b", "c"].map(|runner| Trial { pool: "p", runner, asked, chips, failed: true });
        let machines = &Machines::of(&trials, false, &Targets::default());
        let (passes, failures) = (vec![environment(before)], vec![environment(after)]);
        let differences =
            &environments::differences(&[Sides { target: asked.clone(), passes, failures }]);
        let found = MachineAnswer::of(&Signs {
            machines,
            timeout: None,
            differences,
            has_error_of_machine,
        });
        format!("{}. {}", found.headline, found.evidence)
    }

    #[test]
    fn the_strongest_sign_answers() {
        assert_eq!(
            answer("gfx942", "driver=1", "driver=2", true),
            "Its jobs got the wrong chip. In a sample, 3 jobs asked for gfx950, but the machines reported gfx942."
        );
        assert_eq!(
            answer("gfx950", "driver=1", "driver=2", true),
            "It began with a new driver. The driver went from 1 to 2."
        );
        assert!(answer("gfx950", "", "", true).ends_with("the pool p had 3 of its 3 failed jobs."));
        assert_eq!(
            answer("gfx950", "torch=1", "torch=2", false),
            "No sign of it. None of 3 runners stands out."
        );
    }
}
