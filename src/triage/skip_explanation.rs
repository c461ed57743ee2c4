//! The evidence that is shown for each finding of a stored skip.

use chrono::NaiveDate;

use crate::model::{Finding, Judgement};

pub struct Facts<'a> {
    /// From when the skip was last judged.
    pub judgements: &'a [Judgement],
    pub revisit_on: Option<NaiveDate>,
    pub tickets: &'a [String],
}

impl Facts<'_> {
    /// The findings that rest on the date or on tickets can change at any time, so they have no
    /// stored judgement.
    pub fn explain(&self, finding: Finding) -> Judgement {
        let evidence = match finding {
            Finding::Overdue => {
                format!("It was to be revisited on {}.", self.revisit_on.unwrap_or_default())
            }
            Finding::TicketClosed => {
                format!("The tracker has closed {}.", self.tickets.join(" and "))
            }
            Finding::Untracked => {
                "No ticket is in its comment or in a change that is about it, and none is linked."
                    .to_owned()
            }
            _ => match self.judgements.iter().find(|stored| stored.finding == finding) {
                Some(stored) => return stored.clone(),
                None => String::new(),
            },
        };
        Judgement::new(finding, evidence)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_is_explained_by_its_stored_judgement_or_by_the_date_and_tickets() {
        let facts = Facts {
            judgements: &[Judgement::new(Finding::Dead, "No such file.")],
            revisit_on: NaiveDate::from_ymd_opt(2026, 1, 31),
            tickets: &["ROCM-1".into(), "ROCM-2".into()],
        };
        let evidence = |finding| facts.explain(finding).evidence;
        assert_eq!(evidence(Finding::Dead), "No such file.");
        assert_eq!(evidence(Finding::Overdue), "It was to be revisited on 2026-01-31.");
        assert_eq!(evidence(Finding::TicketClosed), "The tracker has closed ROCM-1 and ROCM-2.");
    }
}
