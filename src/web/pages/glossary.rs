//! What the words on the pages mean. `/help` lists them, and each page explains them where they stand.

use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Group {
    pub key: String,
    pub title: String,
    /// Each with its meaning.
    pub words: Vec<(String, String)>,
}

#[derive(Deserialize)]
struct File {
    group: Vec<Group>,
}

static FILE: LazyLock<File> = LazyLock::new(|| {
    toml::from_str(include_str!("glossary.toml")).expect("the glossary is a valid constant")
});

pub fn groups() -> &'static [Group] {
    &FILE.group
}

/// Empty for a word that the group lacks. A count may follow the word, as in `flaky, 3 of 30 runs`.
pub fn meaning(group: &str, word: &str) -> &'static str {
    let words = groups().iter().filter(|own| own.key == group).flat_map(|own| &own.words);
    let fitting = words.filter(|(own, _)| word.starts_with(own.as_str()));
    fitting.max_by_key(|(own, _)| own.len()).map_or("", |(_, meaning)| meaning)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_explained_by_its_own_group() {
        assert!(meaning("state", "new").contains("seven days"));
        assert!(meaning("verdict", "new").contains("base branch"));
        assert!(meaning("history", "flaky, 3 of 30 runs").contains("retry"));
        assert_eq!(meaning("state", "lane"), "");
    }
}
