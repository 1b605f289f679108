//! How server-side apply names an item of a list: by its key fields, and not by its index.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

/// The inside of `[name="c",port=80]`, or of `[="value"]` for a list that is a set.
pub(crate) struct Selector<'a>(Vec<(&'a str, Value)>);

impl<'a> Selector<'a> {
    /// Reads from just after the `[`, and also returns what follows the `]`.
    pub fn parse(mut text: &'a str) -> Option<(Self, &'a str)> {
        let mut pairs = Vec::new();
        loop {
            let (key, rest) = text.split_once('=')?;
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
            pairs.push((key, values.next()?.ok()?));
            let rest = &rest[values.byte_offset()..];
            match rest.strip_prefix(',') {
                Some(more) => text = more,
                None => return Some((Self(pairs), rest.strip_prefix(']')?)),
            }
        }
    }

    /// The indices of the matching items. An item may leave out a key that has a default, such as `protocol`.
    pub fn select(self, items: &[Value]) -> impl Iterator<Item = usize> {
        (0..items.len()).filter(move |&index| {
            let written = |key: &str| key_value(&items[index], key);
            self.keys().any(|key| written(key).is_some())
                && self.0.iter().all(|(key, value)| written(key).is_none_or(|written| written == value))
        })
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| *key)
    }
}

fn key_value<'a>(item: &'a Value, key: &str) -> Option<&'a Value> {
    if key.is_empty() { Some(item) } else { item.get(key) }
}

/// Gives what [`Selector::select`] gives without a scan, for selectors that all have the same keys.
pub(super) struct ListIndex<'a> {
    /// The indices of the items, by the values that they have for the keys.
    by_values: HashMap<Vec<Option<&'a Value>>, Vec<usize>>,
    /// Each combination of keys that some item writes.
    written_keys: BTreeSet<Vec<bool>>,
}

impl<'a> ListIndex<'a> {
    pub fn new(items: &'a [Value], selector: &Selector) -> Self {
        let mut index = Self { by_values: HashMap::new(), written_keys: BTreeSet::new() };
        for (position, item) in items.iter().enumerate() {
            let values: Vec<_> = selector.keys().map(|key| key_value(item, key)).collect();
            if values.iter().any(Option::is_some) {
                index.written_keys.insert(values.iter().map(Option::is_some).collect());
                index.by_values.entry(values).or_default().push(position);
            }
        }
        index
    }

    pub fn select(&self, selector: &Selector, nth: usize) -> Option<usize> {
        let mut matches: Vec<usize> = Vec::new();
        for written in &self.written_keys {
            let pairs = selector.0.iter().zip(written);
            let values: Vec<_> = pairs.map(|((_, value), is_written)| is_written.then_some(value)).collect();
            matches.extend(self.by_values.get(&values).into_iter().flatten().take(nth + 1));
        }
        matches.sort_unstable();
        matches.get(nth).copied()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::testing::seeded;
    use super::*;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_index_selects_what_a_scan_selects(
            items in prop::collection::vec(prop::collection::vec(("[a-c]", 0..2), 0..3), 0..12),
            text in "a=[01](,b=[01])?\\]",
            nth in 0..3usize,
        ) {
            let items: Vec<Value> = items.into_iter().map(Value::from_iter).collect();
            let (selector, _) = Selector::parse(&text).unwrap();
            let indexed = ListIndex::new(&items, &selector).select(&selector, nth);
            prop_assert_eq!(indexed, selector.select(&items).nth(nth));
        }
    }
}
