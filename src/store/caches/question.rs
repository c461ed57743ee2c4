//! The key of all that is kept.

use std::{any::type_name, hash::Hash};

use xxhash_rust::xxh3::Xxh3Default;

/// Names an answer by its type and its fields. Derive `Hash`, so that no field is left out.
pub trait Question: Hash {
    type Answer: Send + Sync + 'static;
}

/// Long enough that two questions never meet by chance.
pub(super) type Digest = u128;

pub(super) fn digest<Q: Question>(question: &Q) -> Digest {
    let mut hasher = Xxh3Default::new();
    (type_name::<Q>(), question).hash(&mut hasher);
    hasher.digest128()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Hash)]
    struct Flakes<'a>(&'a [&'a str]);
    #[derive(Hash)]
    struct Skips<'a>(&'a [&'a str]);

    impl Question for Flakes<'_> {
        type Answer = ();
    }

    impl Question for Skips<'_> {
        type Answer = ();
    }

    #[test]
    fn questions_differ_by_type_and_by_how_their_fields_are_split() {
        let flakes = digest(&Flakes(&["ab", "c"]));
        assert_eq!(flakes, digest(&Flakes(&["ab", "c"])));
        assert_ne!(flakes, digest(&Skips(&["ab", "c"])));
        assert_ne!(flakes, digest(&Flakes(&["a", "bc"])));
    }
}
