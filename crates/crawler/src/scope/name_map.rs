//! A map from names to small values, with the names in one string, so that millions take little more than their text.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Ends each name. No host name has it.
const END: char = '\n';

#[derive(Debug)]
pub(super) struct NameMap<V> {
    names: String,
    /// Where each name starts.
    entries: HashTable<([u8; 5], V)>,
    hasher: RandomState,
}

impl<V> Default for NameMap<V> {
    fn default() -> Self {
        Self { names: String::new(), entries: HashTable::new(), hasher: RandomState::default() }
    }
}

fn name_at<'a>(names: &'a str, &[a, b, c, d, e]: &[u8; 5]) -> &'a str {
    let rest = &names[u64::from_le_bytes([a, b, c, d, e, 0, 0, 0]) as usize..];
    rest.split(END).next().unwrap_or(rest)
}

impl<V: Copy> NameMap<V> {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn get(&self, name: &str) -> Option<V> {
        let is_its = |(start, _): &(_, V)| name_at(&self.names, start) == name;
        self.entries.find(self.hasher.hash_one(name), is_its).map(|(_, value)| *value)
    }

    /// Gives the name the value that `change` makes of its present one.
    pub(super) fn update(&mut self, name: &str, change: impl FnOnce(Option<V>) -> V) {
        let Self { names, entries, hasher } = self;
        let hash = hasher.hash_one(name);
        if let Some((_, value)) = entries.find_mut(hash, |(start, _)| name_at(names, start) == name) {
            *value = change(Some(*value));
            return;
        }
        let [start @ .., _, _, _] = (names.len() as u64).to_le_bytes();
        names.push_str(name);
        names.push(END);
        entries
            .insert_unique(hash, (start, change(None)), |(start, _)| hasher.hash_one(name_at(names, start)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_not_taken_for_one_that_it_begins() {
        let mut map = NameMap::default();
        for number in (0..1000).chain(0..10) {
            map.update(&format!("a.test:{number}"), |count| count.unwrap_or(0) + 1);
        }
        assert_eq!(map.len(), 1000);
        assert_eq!(["a.test:1", "a.test:10", "a.test"].map(|name| map.get(name)), [Some(2), Some(1), None]);
    }
}
