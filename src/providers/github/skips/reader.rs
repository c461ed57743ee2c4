//! What the reading of branches and of pull requests share: a mirror, and where its skips belong.

use std::sync::Arc;

use anyhow::Result;
use foldhash::HashSet;

use crate::{
    config::Source,
    ingest::skip_scan::Scanner,
    model::Repository,
    providers::github::{
        context::Context,
        mirror::{self, Mirror, run_git},
    },
    recognize::{TicketScope, glob},
    store::skips::lists::{Scan, SkipSource},
};

pub struct Reader {
    pub context: Context,
    pub source: Source,
    pub repository: Repository,
    pub mirror: Mirror,
}

impl Reader {
    /// `None` where the repository is not to be cloned.
    pub async fn open(
        context: &Context,
        source: &Source,
        repository: Repository,
    ) -> Result<Option<Arc<Self>>> {
        let Some(mirror) = mirror::open(context, source, &repository).await? else {
            return Ok(None);
        };
        let reader = Self { context: context.clone(), source: source.clone(), repository, mirror };
        Ok(Some(Arc::new(reader)))
    }

    pub async fn with_git<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let reader = Arc::clone(self);
        run_git(move || work(&reader)).await
    }

    pub fn scanner<'a>(&'a self, known: &'a HashSet<(String, String, i32)>) -> Scanner<'a> {
        Scanner {
            config: &self.context.config,
            scope: TicketScope::of(&self.repository),
            files: self.source.skips.files.as_deref(),
            known,
        }
    }

    pub fn skip_source<'a>(&'a self, branch: &'a str) -> SkipSource<'a> {
        SkipSource {
            project: self.source.project(),
            repository: Some(self.repository.id),
            branch,
            covers_all_branches: self.source.skips.all_branches
                && self.repository.default_branch.as_deref() == Some(branch),
            prefix: self.source.skips.prefix.as_deref(),
            ..SkipSource::default()
        }
    }

    /// The source's own project comes last, since its row says that the commit has been read.
    pub fn by_project<'a>(
        &'a self,
        own: SkipSource<'a>,
        mut scan: Scan,
    ) -> Vec<(SkipSource<'a>, Scan)> {
        let mut parts = Vec::new();
        for other in &self.source.skips.others {
            let lists = scan
                .lists
                .extract_if(.., |list| glob::matches_any(&other.files, &list.path))
                .collect();
            let part = Scan {
                commit: scan.commit.clone(),
                is_whole: scan.is_whole,
                lists,
                emptied: Vec::new(),
                named_files: scan.named_files.clone(),
            };
            parts.push((
                SkipSource { project: &other.project, variants: other.variants.as_deref(), ..own },
                part,
            ));
        }
        parts.push((own, scan));
        parts
    }
}
