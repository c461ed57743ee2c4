//! The causes that a person has picked, and which of their failures the screen showed.

use std::collections::BTreeSet;

use super::cause;
use crate::{
    app::{
        Result,
        scope::{Resolved, Scope},
    },
    config::Config,
    model::{CauseId, Target},
    store::{
        Db,
        failures::{
            cause_edits::Chosen,
            inbox::{self, Counted},
            links::Reach,
            open_failures::FailureFilter,
        },
    },
};

#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub causes: &'a [CauseId],
    /// A ticket is linked only here.
    pub scope: &'a Scope,
    /// The rows as a page showed them, each a cause and its targets with spaces between them. A
    /// ticket is for no target that has come since.
    pub shown: &'a [String],
}

/// What a selection was made from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Picked {
    /// Each stands for the failures of its cause that have no ticket.
    InboxRows,
    WholeCauses,
}

impl Selection<'_> {
    /// Each cause once, under the one that it is merged into.
    pub(super) async fn chosen(
        self,
        db: &mut Db,
        config: &Config,
        picked: Picked,
    ) -> Result<Vec<Chosen>> {
        let scope = self.scope.resolve(db, config).await?;
        let mut heads = BTreeSet::new();
        let mut chosen = Vec::new();
        for &id in self.causes {
            let cause = cause::find(db, id).await?.id;
            if !heads.insert(cause) {
                continue;
            }
            let mut reach = reach_of(&scope);
            if picked == Picked::InboxRows {
                narrow_to_row(db, &scope, cause, &mut reach).await?;
            }
            reach.targets = self.targets_shown(id).or(reach.targets);
            chosen.push(Chosen { cause, reach });
        }
        Ok(chosen)
    }

    fn targets_shown(self, cause: CauseId) -> Option<Vec<Target>> {
        let start = format!("{cause} ");
        let targets = self.shown.iter().find_map(|row| row.strip_prefix(&start))?;
        Some(targets.split(' ').map(|name| name.to_owned().into()).collect())
    }
}

fn reach_of(resolved: &Resolved<'_>) -> Reach {
    let Scope { lanes, origin } = resolved.scope;
    Reach {
        targets: resolved.targets.clone(),
        branch: lanes.branch.clone(),
        repository: origin.repository.clone(),
        component: lanes.component.clone(),
        os: lanes.os,
        ..Reach::of_project(lanes.project.as_deref())
    }
}

/// Somebody else may have given the row a ticket meanwhile, and it then stands for what it was.
async fn narrow_to_row(
    db: &mut Db,
    scope: &Resolved<'_>,
    cause: CauseId,
    reach: &mut Reach,
) -> Result<()> {
    let filter = FailureFilter { causes: Some(&[cause]), ..scope.filter() };
    for counted in [Counted::WithoutTicket, Counted::All] {
        if let Some(row) = inbox::list(db, filter, counted).await?.pop() {
            reach.projects = Some(row.projects);
            reach.targets = Some(row.targets.into_iter().map(Target::from).collect());
            break;
        }
    }
    Ok(())
}
