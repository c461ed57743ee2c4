//! The tests that pull requests name, and how they have done since.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use schemars::JsonSchema;
use serde::Serialize;

use super::summaries::PullBrief;
use crate::{
    model::{LaneId, Outcome, ProjectId, PullState, RunId, Target, TestId, TestName},
    recognize::test_query,
    skips::Matcher,
    store::{
        Db, Result, Window,
        results::{lanes::LiveLane, outcomes::TestKey, tests},
        skips::{coverage, details},
    },
};

const MAX_TESTS: usize = 500;
const TESTS_SHOWN: Window = Window { offset: 0, limit: 60 };

/// Matches changed pull requests against all tests, and those of the last 90 days against new ones.
pub async fn refresh(db: &mut Db, project: ProjectId, name: &str) -> Result<()> {
    let pulls = sqlx::query!(
        r#"WITH newest AS (SELECT coalesce(max(id), 0) AS id FROM test), stale AS (
            SELECT pull.id, matched_test_id FROM pull, newest
            WHERE project = $1 AND (matched_test_id IS NULL OR (matched_test_id < newest.id AND updated_at > now() - interval '90 days'))
            FOR NO KEY UPDATE OF pull SKIP LOCKED
        ), cleared AS (DELETE FROM pull_test WHERE pull_id IN (SELECT id FROM stale WHERE matched_test_id IS NULL))
        UPDATE pull SET matched_test_id = newest.id FROM stale, newest WHERE pull.id = stale.id
        RETURNING pull.id, title || E'\n' || body AS "text!", coalesce(stale.matched_test_id, 0) AS "after!""#,
        name
    ).fetch_all(&mut *db).await?;
    let mut groups: BTreeMap<i32, Vec<(i32, Matcher)>> = BTreeMap::new();
    for pull in pulls {
        groups.entry(pull.after).or_default().extend(
            test_query::named_in(&pull.text)
                .iter()
                .filter_map(Matcher::of_name)
                .map(|matcher| (pull.id, matcher)),
        );
    }
    for (after, matchers) in groups {
        let mut found = coverage::covered(db, project, &matchers, after).await?;
        found.sort_unstable();
        let found: Vec<_> =
            found.chunk_by(|a, b| a.0 == b.0).flat_map(|own| own.iter().take(MAX_TESTS)).collect();
        sqlx::query!(
            "INSERT INTO pull_test SELECT * FROM unnest($1::integer[], $2::integer[], $3::integer[]) ON CONFLICT DO NOTHING",
            &found.iter().map(|row| row.0).collect::<Vec<_>>(),
            &found.iter().map(|row| row.1.file.0).collect::<Vec<_>>(),
            &found.iter().map(|row| row.1.test.0).collect::<Vec<_>>(),
        ).execute(&mut *db).await?;
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Claim {
    Confirmed,
    StillFailing,
    NotYetRun,
}

impl Claim {
    /// Its words, and the class of its mark.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Confirmed => ("fix confirmed", "passed"),
            Self::StillFailing => ("still failing", "failing"),
            Self::NotYetRun => ("not yet run", "not-run"),
        }
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct NamedTest {
    pub id: TestId,
    pub test: TestName,
    /// For each target of the branch. Empty until the pull request has landed.
    pub targets: Vec<Since>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Since {
    pub target: Target,
    pub state: Claim,
    pub run: Option<RunId>,
}

/// The tests that any pull request of its change names. `lanes` are those of its branch, by target.
pub async fn of_pull(db: &mut Db, pull: &PullBrief, lanes: &[&LiveLane]) -> Result<Vec<NamedTest>> {
    let keys = sqlx::query!(
        "SELECT DISTINCT file_id, test_id FROM change_member c JOIN pull_test t ON t.pull_id = c.member_id WHERE c.pull_id = $1",
        pull.id.0
    );
    let keys: Vec<TestKey> = keys
        .fetch_all(&mut *db)
        .await?
        .into_iter()
        .map(|row| TestKey::new(row.file_id, row.test_id))
        .collect();
    let named = tests::named(db, &keys, TESTS_SHOWN).await?;
    let lanes = if pull.state == PullState::Landed { lanes } else { &[] };
    // GitHub stamps a merge a moment after its commit.
    let since = pull.landed_at.or(pull.closed_at).map(|at| at - TimeDelta::seconds(5));
    let (ids, keys): (Vec<LaneId>, Vec<TestKey>) =
        (lanes.iter().map(|lane| lane.id).collect(), named.iter().map(|(key, _)| *key).collect());
    let last = details::last_outcomes(db, &ids, &keys, since).await?;
    let since = |key: TestKey, target: &Target| {
        let last = last.get(&(key.test, target.clone())).filter(|last| last.outcome.ran());
        let state = last.map_or(Claim::NotYetRun, |last| {
            if last.outcome == Outcome::Passed { Claim::Confirmed } else { Claim::StillFailing }
        });
        Since { target: target.clone(), state, run: last.map(|last| last.run) }
    };
    let of_test = |(key, test): (TestKey, TestName)| NamedTest {
        id: key.test,
        test,
        targets: lanes
            .chunk_by(|a, b| a.target == b.target)
            .map(|same| since(key, &same[0].target))
            .collect(),
    };
    Ok(named.into_iter().map(of_test).collect())
}
