//! Many skips as a short text, such as `1-80,95`, for a form or an address.

use crate::model::SkipId;

const MAX_SKIPS: usize = 100_000;

pub fn as_text(ids: &[SkipId]) -> String {
    let mut ids = Vec::from_iter(ids.iter().map(|id| id.0));
    ids.sort_unstable();
    let range = |run: &[i64]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    Vec::from_iter(ids.chunk_by(|a, b| a + 1 == *b).map(range)).join(",")
}

/// Each skip once. What is no id is passed over.
pub fn parse<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<SkipId> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.trim().parse::<i64>().ok()?..=last.trim().parse().ok()?)
    };
    let ids = texts.into_iter().flat_map(|text| text.split(',')).filter_map(range).flatten();
    Vec::from_iter(std::collections::BTreeSet::from_iter(ids.take(MAX_SKIPS).map(SkipId)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_of_ids_fold_and_unfold() {
        let ids = [1, 2, 3, 7].map(SkipId);
        assert_eq!(as_text(&ids), "1-3,7");
        assert_eq!(parse(&["7".into(), "1-3,x,2".into()]), ids);
        assert_eq!(parse(&["1-9000000000".into()]).len(), MAX_SKIPS);
    }
}
