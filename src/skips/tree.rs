//! The files of a repository at one commit, or as many of them as there are.

use std::collections::BTreeMap;

#[derive(Default)]
pub struct Tree {
    /// Each file's text with plain spacing, or why it cannot be read.
    pub(super) texts: BTreeMap<String, Result<String, String>>,
    /// The text as it is stored, where that differs.
    originals: BTreeMap<String, String>,
    /// It is a whole repository, so a file that it lacks does not exist.
    pub is_whole: bool,
}

impl Tree {
    pub fn of_file(path: &str, text: &str) -> Self {
        let mut tree = Self::default();
        tree.insert(path.to_owned(), Ok(text.to_owned()));
        tree
    }

    pub fn insert(&mut self, path: String, text: Result<String, String>) {
        let text = text.map(|original| {
            let Some(plain) = with_plain_spacing(&original) else { return original };
            self.originals.insert(path.clone(), original);
            plain
        });
        self.texts.insert(path, text);
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.texts.keys().map(String::as_str)
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        self.texts.get(path)?.as_deref().ok()
    }

    /// What a patch has to fit. `None` for a file whose lines git counts otherwise.
    pub fn original(&self, path: &str) -> Option<&str> {
        let Some(original) = self.originals.get(path) else { return self.text(path) };
        let has_lone_return = original.matches('\r').count() != original.matches("\r\n").count();
        (!has_lone_return && !original.contains('\0')).then_some(original)
    }
}

/// With line feeds for line ends, plain spaces for no-break ones, and neither a NUL nor a byte
/// order mark. `None` if it is so already.
fn with_plain_spacing(text: &str) -> Option<String> {
    if !text.contains('\r')
        && !text.contains('\0')
        && !text.contains('\u{a0}')
        && !text.starts_with('\u{feff}')
    {
        return None;
    }
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    Some(text.replace('\0', "").replace('\u{a0}', " "))
}
