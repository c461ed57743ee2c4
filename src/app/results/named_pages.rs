//! The pull request, pipeline or component that a pasted text names.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::{Result, Window, ci::component},
    model::PullBrief,
    recognize::{self, regex},
    store::{
        Db,
        ci::wholes::{self, Whole},
        pulls::summaries::{self, RecentFilter},
    },
};

const PULLS: Window = Window { offset: 0, limit: 10 };

#[derive(Default, Serialize, JsonSchema)]
pub struct NamedPages {
    pub pulls: Vec<PullBrief>,
    pub pipelines: Vec<Whole>,
    pub component: Option<String>,
}

impl NamedPages {
    pub fn is_empty(&self) -> bool {
        self.pulls.is_empty() && self.pipelines.is_empty() && self.component.is_none()
    }
}

pub async fn find(db: &mut Db, text: &str) -> Result<NamedPages> {
    Ok(NamedPages {
        pulls: pulls(db, text).await?,
        pipelines: pipelines(db, text).await?,
        component: component::is_known(db, text).await?.then(|| text.to_owned()),
    })
}

async fn pulls(db: &mut Db, text: &str) -> Result<Vec<PullBrief>> {
    let (repo, number) = match recognize::pulls::parse(text) {
        Ok((repo, number)) => (Some(repo), number),
        Err(_) => match text.trim_start_matches('#').parse() {
            Ok(number) => (None, number),
            Err(_) => return Ok(Vec::new()),
        },
    };
    let word = format!("#{number}");
    let filter = RecentFilter { words: vec![&word], ..RecentFilter::default() };
    let mut pulls = summaries::recent(db, &filter, PULLS).await?;
    pulls.retain(|pull| {
        pull.number == number
            && repo.as_ref().is_none_or(|repo| repo.as_str().eq_ignore_ascii_case(&pull.repo))
    });
    Ok(pulls)
}

/// A short number is more likely to mean something else.
async fn pipelines(db: &mut Db, text: &str) -> Result<Vec<Whole>> {
    let Some(parts) = regex!(r"/runs/(\d+)|^(\d{7,})$").captures(text) else {
        return Ok(Vec::new());
    };
    let (_, [id]) = parts.extract();
    let found = wholes::find(db, id, None).await?;
    Ok(wholes::get(db, found.as_slice()).await?)
}
