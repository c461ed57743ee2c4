//! Tests whose names hold an id that is new in every run. Such a name never comes back, so its
//! failure would stay open for a month, beside those of all the runs since.

use crate::recognize::regex;

/// The name without its ids, or `None` if it has nothing that looks like one.
pub fn stem(name: &str) -> Option<String> {
    let stem = regex!("[A-Za-z0-9]{5,}").replace_all(name, |word: &regex::Captures<'_>| {
        if is_id(&word[0]) { "*".to_owned() } else { word[0].to_owned() }
    });
    (stem != name).then(|| stem.into_owned())
}

fn is_id(word: &str) -> bool {
    let is_shape = regex!(r"^\d+(x\d+)+$").is_match(word);
    let is_random =
        regex!(r"\d{5}|^[0-9a-f]{6,}$|^.*\d[A-Za-z]+\d.*$|^.{4,}\d[A-Za-z]{2}|\d[A-Za-z]{4}");
    is_random.is_match(word) && !is_shape
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_words_go_and_types_and_shapes_stay() {
        for name in ["test_job[9f3ac2d1]", "test_job[48213]", "test_job[k2x9qwpz]"] {
            assert_eq!(stem(name).as_deref(), Some("test_job[*]"));
        }
        assert_eq!(stem("test_conv2d_bfloat16[128x128x64-4096]"), None);
    }
}
