//! A set of byte offsets that is built from spans.

use super::node::Span;

/// Sorted spans that do not overlap, so that a look-up is a binary search.
#[derive(Default)]
pub(super) struct SpanSet(Vec<Span>);

impl SpanSet {
    pub fn new(mut spans: Vec<Span>) -> Self {
        spans.sort_unstable_by_key(|span| span.start);
        spans.dedup_by(|next, previous| {
            let overlaps = next.start <= previous.end;
            if overlaps {
                previous.end = previous.end.max(next.end);
            }
            overlaps
        });
        Self(spans)
    }

    pub fn contains(&self, offset: usize) -> bool {
        let first_not_before = self.0.partition_point(|span| span.end <= offset);
        self.0.get(first_not_before).is_some_and(|span| span.start <= offset)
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
        fn the_set_has_the_offsets_of_its_spans(spans in prop::collection::vec((0..30usize, 0..8usize), 0..8)) {
            let spans: Vec<_> = spans.into_iter().map(|(start, length)| start..start + length).collect();
            let set = SpanSet::new(spans.clone());
            for offset in 0..40 {
                prop_assert_eq!(set.contains(offset), spans.iter().any(|span| span.contains(&offset)));
            }
        }
    }
}
