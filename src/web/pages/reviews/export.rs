//! A review as a file, for download and for the command line.

use askama::Template;
use serde::Deserialize;

use super::review_body::ReviewBody;
use crate::{
    app::reviews::weekly::{document::Review, export},
    config::Config,
    web::{assets, pages::mentions::Mentions},
};

#[derive(Clone, Copy, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ExportFormat {
    Md,
    Html,
    Csv,
}

#[derive(Template)]
#[template(path = "reviews/review_file.html")]
struct ReviewFile<'a> {
    styles: String,
    body: ReviewBody<'a>,
}

impl ExportFormat {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Md => "md",
            Self::Html => "html",
            Self::Csv => "csv",
        }
    }

    pub fn write(self, review: &Review, config: &Config) -> anyhow::Result<Vec<u8>> {
        Ok(match self {
            Self::Md => export::markdown(review, config).into(),
            Self::Html => html(review, config)?.into(),
            Self::Csv => export::csv(review, config)?,
        })
    }
}

fn html(review: &Review, config: &Config) -> askama::Result<String> {
    let body = ReviewBody {
        mentions: Mentions::default(),
        review,
        root: config.page_url(""),
        is_export: true,
        form: None,
        slide: None,
        unfolded: None,
    };
    ReviewFile { styles: assets::all_styles(), body }.render()
}
