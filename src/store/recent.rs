//! The things used last, within a budget of memory.

/// Keeps the latest entry whatever its size, and older ones as far as the budget allows.
#[derive(Debug)]
pub(crate) struct Recent<K, V> {
    budget_bytes: usize,
    /// The latest comes last.
    entries: Vec<Entry<K, V>>,
}

#[derive(Debug)]
struct Entry<K, V> {
    key: K,
    value: V,
    bytes: usize,
}

/// Few enough to search one by one.
const MOST_ENTRIES: usize = 256;

impl<K, V> Recent<K, V> {
    pub fn new(budget_bytes: usize) -> Self {
        Self { budget_bytes, entries: Vec::new() }
    }

    pub fn get<Q: ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: PartialEq<Q>,
    {
        self.entries.iter().rfind(|entry| entry.key == *key).map(|entry| &entry.value)
    }

    /// Returns the other keys' values that no longer fit.
    pub fn insert(&mut self, key: K, value: V, bytes: usize) -> Vec<V>
    where
        K: PartialEq,
    {
        self.entries.retain(|entry| entry.key != key);
        let mut total = 0;
        let fitting = self.entries.iter().rev().take(MOST_ENTRIES).take_while(|entry| {
            total += entry.bytes;
            total <= self.budget_bytes
        });
        let excess = self.entries.len() - fitting.count();
        self.entries.push(Entry { key, value, bytes });
        self.entries.drain(..excess).map(|entry| entry.value).collect()
    }
}
