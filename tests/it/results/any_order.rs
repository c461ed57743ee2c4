//! A random history, imported in several orders, against a simple model of what it should give.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::{Sandbox, lines, site::Site};

const TESTS: usize = 14;
const VARIANTS: [&str; 2] = ["asan", "plain"];
/// Days of March 2026. The week under review begins on the 9th.
const DAYS: [u32; 5] = [1, 3, 7, 10, 13];
const LAST_BEFORE_WEEK: usize = 2;
const LATEST: usize = DAYS.len() - 1;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Passes,
    Fails(char),
    Skipped,
    Absent,
}

/// One test in one variant, run by run.
type Line = [Outcome; DAYS.len()];

struct Open {
    state: &'static str,
    cause: char,
    first_failure: usize,
    last_pass: Option<usize>,
}

fn open_failure(line: &Line) -> Option<Open> {
    let last_pass = line.iter().rposition(|result| *result == Outcome::Passes);
    let since_pass = || (0..line.len()).filter(|&run| Some(run) > last_pass);
    let (last_failure, cause) = since_pass().rev().find_map(|run| match line[run] {
        Outcome::Fails(cause) => Some((run, cause)),
        _ => None,
    })?;
    let first_failure = since_pass().find(|&run| line[run] == Outcome::Fails(cause))?;
    let state = if last_failure < LATEST {
        "not-run"
    } else if first_failure > 0 && DAYS[LATEST] - DAYS[first_failure] < 7 {
        "new"
    } else {
        "failing"
    };
    Some(Open { state, cause, first_failure, last_pass })
}

/// In the order in which one wins over another among variants.
const CHANGES: [&str; 5] = ["still_failing", "new_failures", "fixed", "newly_skipped", "not_run"];

fn change(before: Outcome, after: Outcome) -> Option<usize> {
    match (before, after) {
        (Outcome::Fails(_), _) if before == after => Some(0),
        (_, Outcome::Fails(_)) => Some(1),
        (Outcome::Fails(_), Outcome::Passes) => Some(2),
        (Outcome::Fails(_) | Outcome::Passes, Outcome::Skipped) => Some(3),
        (_, Outcome::Absent) if before != Outcome::Absent => Some(4),
        _ => None,
    }
}

/// By test, and then by variant.
struct History(Vec<[Line; 2]>);

impl History {
    fn random(random: &mut fastrand::Rng) -> Self {
        use Outcome::*;
        let results = [Passes, Passes, Passes, Fails('x'), Fails('x'), Fails('y'), Skipped, Absent];
        let mut line = || DAYS.map(|_| results[random.usize(..results.len())]);
        Self((0..TESTS).map(|_| [line(), line()]).collect())
    }

    /// Half of the tests, and one that always passes.
    fn shard(&self, variant: usize, run: usize, shard: usize) -> String {
        let case = |(test, lines): (usize, &[Line; 2])| {
            let child = match lines[variant][run] {
                Outcome::Passes => String::new(),
                Outcome::Fails(cause) => format!(r#"<failure message="OSError: fault {cause}"/>"#),
                Outcome::Skipped => "<skipped/>".to_owned(),
                Outcome::Absent => return String::new(),
            };
            format!(r#"<testcase classname="S" name="t{test:02}">{child}</testcase>"#)
        };
        let cases: String = self.0.iter().enumerate().skip(shard).step_by(2).map(case).collect();
        let time = format!("2026-03-{:02}T0{shard}:00:00", DAYS[run]);
        format!(
            r#"<testsuite timestamp="{time}"><testcase classname="S" name="steady{shard}"/>{cases}</testsuite>"#
        )
    }

    fn failures(&self) -> BTreeSet<String> {
        let rank =
            |open: &Open| ["failing", "new", "not-run"].iter().position(|s| *s == open.state);
        let of_test = |(test, lines): (usize, &[Line; 2])| {
            let all = lines.iter().filter_map(open_failure);
            let open = all.min_by_key(|open| (rank(open), open.first_failure))?;
            let dates = format!("{} {}", day(Some(open.first_failure)), day(open.last_pass));
            Some(format!("S::t{test:02} {} OSError: fault {} {dates}", open.state, open.cause))
        };
        self.0.iter().enumerate().filter_map(of_test).collect()
    }

    /// The tests of each kind of change, from one run to the latest.
    fn changes(&self, from: usize) -> [Vec<String>; 5] {
        let mut lists: [Vec<String>; 5] = Default::default();
        for (test, lines) in self.0.iter().enumerate() {
            if let Some(kind) =
                lines.iter().filter_map(|line| change(line[from], line[LATEST])).min()
            {
                lists[kind].push(format!("S::t{test:02}"));
            }
        }
        lists
    }

    /// Each cause's last pass and first failure. The tests that began to fail in one run of one
    /// variant count together, by the one that passed last.
    fn onsets(&self) -> BTreeMap<String, String> {
        let onset = |cause: char| {
            let mut passes: BTreeMap<(usize, usize), Option<usize>> = BTreeMap::new();
            for (variant, line) in self.0.iter().flat_map(|lines| lines.iter().enumerate()) {
                if let Some(open) = open_failure(line).filter(|open| open.cause == cause) {
                    let pass = passes.entry((open.first_failure, variant)).or_default();
                    *pass = open.last_pass.max(*pass);
                }
            }
            let &(first, _) = passes.keys().next()?;
            let pass = passes.into_values().flatten().filter(|&pass| pass < first).max();
            Some((format!("OSError: fault {cause}"), format!("{} {}", day(pass), day(Some(first)))))
        };
        // A test counts under one variant, so a cause that only the other has is not in the inbox.
        let listed = String::from_iter(self.failures());
        let is_listed = |cause: &char| listed.contains(&format!("fault {cause}"));
        ['x', 'y'].into_iter().filter(is_listed).filter_map(onset).collect()
    }
}

fn day(run: Option<usize>) -> String {
    run.map_or("null".to_owned(), |run| format!("2026-03-{:02}T00:00:00Z", DAYS[run]))
}

async fn onsets(site: &Site) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for id in lines(&site.api("/inbox").await["items"], "id") {
        let cause = site.api(&format!("/causes/{id}")).await;
        let ends = lines(&cause["onsets"], "last_pass.at first_failure.at").join(" and ");
        found.insert(cause["title"].as_str().unwrap().to_owned(), ends);
    }
    found
}

/// What the review says of its causes, without the links, whose ids depend on the order.
fn told_of_causes(review: &Value) -> Vec<String> {
    let sections = review["sections"].as_array().unwrap().iter();
    let groups = sections.flat_map(|section| section["groups"].as_array().unwrap());
    let told = groups
        .filter(|group| group["key"] == "new" || group["key"] == "back")
        .map(|group| format!("{} {:?}", group["key"], lines(&group["items"], "title detail")));
    told.collect()
}

#[tokio::test]
async fn failures_diff_onsets_and_the_review_agree_with_a_model() {
    let seeds = std::env::var("GFXTRIAGE_TEST_HISTORIES").map_or(2, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let history = History::random(&mut random);
        let mut order = Vec::from_iter((0..DAYS.len() * 4).map(|n| (n % 2, n / 4, n / 2 % 2)));
        let mut reviews = BTreeSet::new();
        for _ in 0..3 {
            reviews.insert(check(&history, &order, seed).await);
            random.shuffle(&mut order);
        }
        assert_eq!(reviews.len(), 1, "seed {seed}: {reviews:#?}");
        assert!(reviews.first().unwrap().concat().contains("OSError: fault"));
    }
}

/// `order` has each upload's variant, run and shard.
async fn check(history: &History, order: &[(usize, usize, usize)], seed: u64) -> Vec<String> {
    let sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    for &(variant, run, shard) in order {
        let lane = format!("project=p&target=gfx942&variant={}", VARIANTS[variant]);
        let request = format!("POST /api/v1/uploads?{lane}&run={run}&job={shard}");
        let answer = site.call(&request, &[], history.shard(variant, run, shard)).await;
        assert_eq!(answer.status(), 200);
    }
    let context = format!("seed {seed}, order {order:?}");

    let failures = sandbox.json("failures --project p").await;
    let failures = lines(&failures, "test state message first_failure.at last_pass.at");
    assert_eq!(BTreeSet::from_iter(failures), history.failures(), "{context}");

    let diff = sandbox.json("diff --project p --target gfx942").await;
    let expected = history.changes(LATEST - 1).map(|tests| json!(tests));
    assert_eq!(CHANGES.map(|kind| diff[kind].clone()), expected, "{context}");

    assert_eq!(onsets(&site).await, history.onsets(), "{context}");

    let review = sandbox.json("review --week 2026-W11").await;
    let expected = history.changes(LAST_BEFORE_WEEK).map(|tests| json!(tests.len()));
    assert_eq!(CHANGES.map(|kind| review["targets"][0][kind].clone()), expected, "{context}");
    told_of_causes(&review)
}
