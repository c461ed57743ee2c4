//! What a process keeps in memory of rows that never change. It works on one database all its life.

use std::{hash::Hash, sync::Arc};

use quick_cache::{Weighter, sync::Cache};

/// For each kind of row.
const CAPACITY_BYTES: u64 = 96 << 20;

pub trait Footprint {
    fn bytes(&self) -> usize;
}

#[derive(Clone)]
struct ByFootprint;

impl<K, V: Footprint> Weighter<K, Arc<V>> for ByFootprint {
    fn weight(&self, _: &K, value: &Arc<V>) -> u64 {
        value.bytes() as u64 + 200
    }
}

pub struct Kept<K, V>(Cache<K, Arc<V>, ByFootprint>);

impl<K: Eq + Hash, V: Footprint> Default for Kept<K, V> {
    fn default() -> Self {
        // Few items make for few shards, so that one large item still fits in its own.
        Self(Cache::with_weighter(256, CAPACITY_BYTES, ByFootprint))
    }
}

impl<K: Eq + Hash, V: Footprint> Kept<K, V> {
    pub fn get(&self, key: &K) -> Option<Arc<V>> {
        self.0.get(key)
    }

    pub fn insert(&self, key: K, value: Arc<V>) {
        self.0.insert(key, value);
    }
}
