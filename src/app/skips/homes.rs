//! The files in which a failing test could be skipped.

use crate::{
    app::Result,
    clients::git::Repo,
    config::Config,
    ingest::source_tree,
    model::TestName,
    recognize::glob,
    store::{
        Db,
        failures::open_failures::OpenFailure,
        results::tests::Test,
        skips::{
            files::{self, ListFile, Origin},
            homes::{self, Home},
        },
    },
    triage::skip_scope,
};

/// Each costs a few scans of its file.
const MAX_LISTS_PER_MECHANISM: usize = 3;

pub struct Candidate {
    pub home: Home,
    pub file: ListFile,
}

/// The lists that the failing jobs read, the most fitting first, and then the test's own file.
pub async fn of_test(
    db: &mut Db,
    config: &Config,
    test: &Test,
    branch: Option<&str>,
    failures: &[OpenFailure],
) -> Result<Vec<Candidate>> {
    let mut all = homes::of_project(db, &test.project, test.key.file).await?;
    all.retain(|home| serves(home, &test.name, branch, failures));
    let (in_tests, in_lists): (Vec<Home>, Vec<Home>) =
        all.into_iter().partition(|home| home.is_in_tests);
    let mut chosen: Vec<Home> = Vec::new();
    for home in in_lists {
        if chosen.iter().filter(|other| other.mechanism == home.mechanism).count()
            < MAX_LISTS_PER_MECHANISM
        {
            chosen.push(home);
        }
    }
    let is_own_file = |home: &&Home| {
        TestName::canonical_file(home.path.trim_start_matches(&home.prefix)) == test.name.file
    };
    let in_source = in_tests.iter().find(is_own_file).or(in_tests.first());

    let ids = Vec::from_iter(chosen.iter().chain(in_source).map(|home| home.list_id));
    let files = files::get(db, &ids).await?;
    let with_file = |home: &Home| {
        Some(Candidate { file: files.get(&home.list_id)?.clone(), home: home.clone() })
    };
    let mut candidates = Vec::from_iter(chosen.iter().filter_map(with_file));
    if let Some(mut candidate) = in_source.and_then(with_file) {
        if !is_own_file(&&candidate.home) {
            candidate.file =
                own_file(config, candidate.file.origin, &candidate.home.prefix, &test.name).await;
        }
        candidate.home.mechanism = "decorator".to_owned();
        candidates.push(candidate);
    }
    Ok(candidates)
}

fn serves(home: &Home, test: &TestName, branch: Option<&str>, failures: &[OpenFailure]) -> bool {
    let is_on = |branch: &str| {
        home.branch.as_ref().is_none_or(|own| own == branch)
            && home
                .version
                .as_ref()
                .is_none_or(|version| skip_scope::is_of_version(branch, version))
    };
    let is_read_by = |failure: &OpenFailure| {
        is_on(&failure.branch)
            && home.variants.as_ref().is_none_or(|pattern| glob::matches(pattern, &failure.variant))
            && is_for_component(home, test, failure)
    };
    match failures {
        [] => branch.is_none_or(is_on) && (home.component.is_none() || home.is_near),
        _ => failures.iter().any(is_read_by),
    }
}

/// A library's list is for that library's job. Where jobs are not told apart, its tests tell.
fn is_for_component(home: &Home, test: &TestName, failure: &OpenFailure) -> bool {
    let Some(component) = home.component.as_deref().map(skip_scope::letters) else { return true };
    let mut words = failure
        .variant
        .split(' ')
        .chain(failure.component.as_deref())
        .chain([failure.project.as_str()]);
    if words.any(|word| skip_scope::letters(word) == component) {
        return true;
    }
    let skips_its_suite = home.is_near && test.file != "ctest";
    failure.component.is_none()
        && (skips_its_suite || skip_scope::letters(&test.to_string()).contains(&component))
}

/// A test file with no skip is not stored. The worker's mirror has it, if that is on this machine.
async fn own_file(config: &Config, origin: Origin, prefix: &str, test: &TestName) -> ListFile {
    let mirror = config.source(&origin.name).map(|source| config.mirror_folder(source));
    let paths = [format!("{prefix}{}", test.file), format!("{prefix}test/{}", test.file)];
    let commit = origin.commit.clone();
    let read = move || {
        let repo = Repo::existing_mirror(&mirror?)?;
        let text_at = |path: String| {
            Some((source_tree::text_at(&repo, commit.as_ref()?, &path).ok()??, path))
        };
        paths.into_iter().find_map(text_at)
    };
    match tokio::task::spawn_blocking(read).await.ok().flatten() {
        Some((text, path)) => ListFile { origin, path, text: Some(text) },
        None => ListFile { origin, path: test.file.clone(), text: None },
    }
}
