//! Which variants of the two sides stand for each configuration of a parity report.

use std::collections::{BTreeMap, BTreeSet};

use super::parity::Sides;

const DEFAULT: &str = "default";

/// The words of a variant.
#[derive(Default)]
struct Variant<'a> {
    /// The configuration of AMD's report that it names, if any.
    config: Option<&'static str>,
    other_words: BTreeSet<&'a str>,
}

impl<'a> Variant<'a> {
    fn parse(variant: &'a str) -> Self {
        let other_words = variant.split_whitespace().filter(|word| config_named(word).is_none());
        Self {
            config: variant.split(' ').find_map(config_named),
            other_words: other_words.collect(),
        }
    }

    /// The indexes of those with its configuration whose other words differ least from its own.
    fn nearest_among(&self, variants: &[Variant<'_>]) -> Vec<usize> {
        // A side with a single variant need not call it the default.
        let has_its_config = |other: &Variant<'_>| {
            other.config == self.config
                || (variants.len() == 1 && self.config.or(other.config) == Some(DEFAULT))
        };
        let distance = |index: &usize| {
            variants[*index].other_words.symmetric_difference(&self.other_words).count()
        };
        let mut fitting =
            Vec::from_iter((0..variants.len()).filter(|&index| has_its_config(&variants[index])));
        let least = fitting.iter().map(distance).min();
        fitting.retain(|index| Some(distance(index)) == least);
        fitting
    }
}

fn config_named(word: &str) -> Option<&'static str> {
    if word.starts_with("distributed_") {
        return Some("distributed");
    }
    [DEFAULT, "distributed", "inductor"].into_iter().find(|name| *name == word)
}

/// For each of CUDA's configurations, the indexes of the variants that stand for it: the plainest
/// of CUDA's, and the nearest of ROCm's.
pub fn pair(rocm_names: &[&str], cuda_names: &[&str]) -> BTreeMap<String, Sides<Vec<usize>>> {
    let rocm = Vec::from_iter(rocm_names.iter().copied().map(Variant::parse));
    let cuda = Vec::from_iter(cuda_names.iter().copied().map(Variant::parse));
    let mut pairs = BTreeMap::new();
    for (index, &name) in cuda_names.iter().enumerate() {
        let (config, on_cuda) = match cuda[index].config {
            Some(config) => {
                let plainest = Variant { config: Some(config), ..Variant::default() };
                (config, plainest.nearest_among(&cuda))
            }
            None if name.is_empty() => (DEFAULT, vec![index]),
            None => (name, vec![index]),
        };
        let on_rocm = cuda[on_cuda[0]].nearest_among(&rocm);
        pairs.insert(config.to_owned(), Sides { rocm: on_rocm, cuda: on_cuda });
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_configuration_is_compared_with_its_own() {
        let pairs = pair(
            &["default preview", "default trunk", "distributed", "distributed_4gpu", "slow"],
            &[
                "default trunk",
                "default trunk mem_leak_check",
                "distributed trunk",
                "inductor trunk",
            ],
        );
        assert_eq!(pairs["default"], Sides { rocm: vec![1], cuda: vec![0] });
        assert_eq!(pairs["distributed"], Sides { rocm: vec![2, 3], cuda: vec![2] });
        assert_eq!(pairs["inductor"], Sides { rocm: vec![], cuda: vec![3] });
    }

    #[test]
    fn a_side_s_only_variant_stands_for_the_default() {
        let pairs = pair(&[""], &["default", "inductor"]);
        assert_eq!(pairs["default"].rocm, [0]);
        assert!(pairs["inductor"].rocm.is_empty());
    }
}
