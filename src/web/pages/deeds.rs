//! What a page says after a form whose result would not show at a glance.

use serde::Deserialize;

use crate::web::link::{DEED_PARAMETER, Link};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deed {
    File,
    Merge,
    Split,
    SaveRule,
    SaveCategories,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub struct Told {
    pub did: Option<Deed>,
}

impl Deed {
    /// The page, with this said on top.
    pub fn told_on(self, page: &Link) -> Link {
        let name = match self {
            Self::File => "file",
            Self::Merge => "merge",
            Self::Split => "split",
            Self::SaveRule => "save-rule",
            Self::SaveCategories => "save-categories",
        };
        page.on_same_page_with(DEED_PARAMETER, name)
    }

    pub fn sentence(self) -> &'static str {
        match self {
            Self::File => "The ticket is filed, and linked to this cause.",
            Self::Merge => {
                "The other cause now counts under this one. “Split off” takes that back."
            }
            Self::Split => "The other cause counts under itself again.",
            Self::SaveRule => "The rule is saved.",
            Self::SaveCategories => "The category rules are saved.",
        }
    }
}
