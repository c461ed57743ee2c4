//! All that is known of one pull request, for its page, the command and its comment alike.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    backports::{self, Cell},
    failed_tests::{self, PullFailure},
    named_tests::{self, NamedTest},
    summaries::{self, Found, PullBrief},
};
use crate::{
    model::{PullId, SkipId},
    recognize::{
        Targets,
        markdown::{self, code},
        regex,
    },
    store::{
        Db, Result,
        results::{
            lanes::{self, LiveLane},
            runs::RunSummary,
        },
        skips::ledger::{self, Skip},
    },
    triage::verdict::{self, Verdict},
};

const FAILURES_IN_MARKDOWN: usize = 40;

#[derive(Debug, Serialize, JsonSchema)]
pub struct PullReport {
    #[serde(flatten)]
    pub pull: PullBrief,
    pub summary: String,
    pub tickets: Vec<String>,
    pub ticket_origins: Vec<TicketOrigin>,
    /// The pull requests that it says it is a port of, stored or not.
    pub port_of: Vec<String>,
    /// The rest of its change.
    pub ports: Vec<PullBrief>,
    pub is_split: bool,
    pub branches: Vec<Cell>,
    pub runs: Vec<RunSummary>,
    pub failures: Vec<PullFailure>,
    pub tests: Vec<NamedTest>,
    pub skips_added: Vec<Skip>,
    pub skips_removed: Vec<Skip>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct TicketOrigin {
    #[serde(flatten)]
    pub found: Found,
    pub repo: String,
    pub number: i32,
}

impl PullReport {
    /// `is_release` picks the release branches, by repository and name.
    pub async fn load(
        db: &mut Db,
        id: PullId,
        targets: &Targets,
        is_release: impl Fn(&str, &str) -> bool,
    ) -> Result<Self> {
        let members = summaries::members(db, &[id]).await?;
        let pull = members
            .iter()
            .find(|member| member.id == id)
            .cloned()
            .ok_or(sqlx::Error::RowNotFound)?;
        let found =
            summaries::tickets(db, &members.iter().map(|member| member.id).collect::<Vec<_>>())
                .await?;
        let ticket_origins: Vec<TicketOrigin> = found
            .into_iter()
            .filter_map(|found| {
                let member = members.iter().find(|member| member.id == found.pull)?;
                Some(TicketOrigin { repo: member.repo.clone(), number: member.number, found })
            })
            .collect();

        let lanes = lanes::live(db, None).await?;
        let on = |branch: Option<&String>| -> Vec<&LiveLane> {
            let is_own = |lane: &&LiveLane| {
                lane.repository_id
                    .map_or(lane.project == pull.project, |own| own == pull.repository_id)
            };
            lanes.iter().filter(is_own).filter(|lane| Some(&lane.branch) == branch).collect()
        };
        // A stacked pull request is for a branch of its own, and lands on the default one.
        let mut base = on(if regex!(r"^gh/.*/base$").is_match(&pull.branch) {
            pull.default_branch.as_ref()
        } else {
            Some(&pull.branch)
        });
        base.sort_by_cached_key(|lane| targets.sort_key(&lane.target));
        let runs = failed_tests::runs(db, &pull).await?;
        let mut failures = Vec::new();
        for run in &runs {
            failures.extend(failed_tests::of_run(db, &pull, run, &base, targets).await?);
        }
        failures.sort_by_key(|failure| failure.verdict);
        let gaps = runs
            .iter()
            .filter(|run| !run.complete || run.commit.as_ref().is_some_and(|sha| *sha != pull.head))
            .count();

        let said = summaries::said(db, &pull).await?;
        let skips = |ids: &[i64]| ids.iter().map(|&id| SkipId(id)).collect::<Vec<_>>();
        let releases = backports::branches(db, &pull.project, is_release).await?;
        Ok(Self {
            summary: verdict::headline(
                &failures.iter().map(|failure| failure.verdict).collect::<Vec<_>>(),
                runs.len(),
                gaps,
            ),
            tickets: Vec::from_iter(BTreeSet::from_iter(
                ticket_origins.iter().map(|origin| origin.found.key.clone()),
            )),
            branches: backports::of_changes(db, members.clone(), &releases)
                .await?
                .pop()
                .map(|row| row.cells)
                .unwrap_or_default(),
            tests: named_tests::of_pull(db, &pull, &base).await?,
            skips_added: ledger::get(db, &skips(&said.added_skips)).await?,
            skips_removed: ledger::get(db, &skips(&said.removed_skips)).await?,
            ports: members.into_iter().filter(|member| member.id != id).collect(),
            port_of: said.originals,
            is_split: said.is_split,
            pull,
            ticket_origins,
            runs,
            failures,
        })
    }

    pub fn skip_changes(&self) -> [(&'static str, &[Skip]); 2] {
        [("adds", &self.skips_added), ("removes", &self.skips_removed)]
    }

    pub fn needs_attention(&self) -> bool {
        self.failures.iter().any(|failure| failure.verdict <= Verdict::Infrastructure)
    }

    /// `page_url` gives the whole address of one of the product's pages.
    pub fn markdown(&self, page_url: impl Fn(&str) -> String) -> String {
        let mut lines = vec![format!("**{}**", self.summary)];
        if !self.failures.is_empty() {
            lines.push("\n| Verdict | Test | Target | Evidence |\n|---|---|---|---|".to_owned());
        }
        for failure in self.failures.iter().take(FAILURES_IN_MARKDOWN) {
            let base = failure
                .base_run
                .map(|run| markdown::link("base run", &page_url(&format!("/runs/{run}"))))
                .unwrap_or_default();
            lines.push(format!(
                "| {} | {} | {} | {} {base} |",
                failure.verdict.words().0,
                code(&failure.test),
                failure.target,
                markdown::prose(&failure.evidence)
            ));
        }
        lines.extend(
            self.failures
                .len()
                .checked_sub(FAILURES_IN_MARKDOWN + 1)
                .map(|more| format!("\nAnd {} more.", more + 1)),
        );
        lines.push(String::new());
        for (verb, skips) in self.skip_changes().into_iter().filter(|(_, skips)| !skips.is_empty())
        {
            lines.push(format!(
                "- It {verb} {} skip(s), covering {} known test(s).",
                skips.len(),
                skips.iter().map(|skip| skip.tests).sum::<i32>()
            ));
        }
        for test in
            self.tests.iter().filter(|test| !test.targets.is_empty()).take(FAILURES_IN_MARKDOWN)
        {
            let states: Vec<String> = test
                .targets
                .iter()
                .map(|since| format!("{} on {}", since.state.words().0, since.target))
                .collect();
            lines.push(format!("- {}: {}", code(&test.test.to_string()), states.join(", ")));
        }
        lines.extend(self.ports.iter().map(|port| {
            format!(
                "- Same change: {} for {}, {}",
                code(&format!("{}#{}", port.repo, port.number)),
                code(&port.branch),
                port.state.words().0
            )
        }));
        lines.extend(
            (!self.tickets.is_empty())
                .then(|| format!("- Tickets: {}", code(&self.tickets.join(", ")))),
        );
        lines.push(format!("\n{}", markdown::link("All evidence", &page_url(&self.pull.path()))));
        lines.join("\n").replace("\n\n\n", "\n\n")
    }
}
