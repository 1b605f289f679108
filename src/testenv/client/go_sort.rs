//! The order in which kubectl's sort leaves items with equal keys. It decides which of them a patch changes.
//!
//! kubectl gives Go's `sort.Sort` a comparison that is also true for equal keys. That sort is an unstable,
//! pattern-defeating quicksort, so only the same steps give the same order:
//! <https://github.com/golang/go/blob/go1.24.0/src/sort/zsortinterface.go>

use std::ops::Range;

const MAX_INSERTION_SORT: usize = 12;
/// From this length on, Go takes more samples for a pivot, and repairs a nearly sorted range.
const LONG: usize = 50;

pub(super) fn sorted_indices(keys: &[String]) -> Vec<usize> {
    let mut indices: Vec<_> = (0..keys.len()).collect();
    indices.sort_by_key(|&index| &keys[index]);
    if indices.windows(2).all(|pair| keys[pair[0]] != keys[pair[1]]) {
        return indices;
    }
    let mut sorter = Sorter { keys, indices: (0..keys.len()).collect() };
    sorter.sort(0..keys.len(), bit_length(keys.len()));
    sorter.indices
}

struct Sorter<'a> {
    keys: &'a [String],
    indices: Vec<usize>,
}

impl Sorter<'_> {
    fn precedes(&self, first: usize, second: usize) -> bool {
        self.keys[self.indices[first]] <= self.keys[self.indices[second]]
    }

    /// `retries` is how many lopsided partitions may still happen.
    fn sort(&mut self, mut range: Range<usize>, mut retries: u32) {
        let (mut was_balanced, mut was_partitioned) = (true, true);
        while range.len() > MAX_INSERTION_SORT {
            if retries == 0 {
                // Go turns to heapsort, which is not imitated: only a list that is built for it gets here.
                return self.indices[range].sort_by_key(|&index| &self.keys[index]);
            }
            if !was_balanced {
                self.scatter(&range);
                retries -= 1;
            }
            let (mut pivot, swaps) = self.choose_pivot(&range);
            let looks_reversed = swaps == 12;
            if looks_reversed {
                self.indices[range.clone()].reverse();
                pivot = range.end - 1 - (pivot - range.start);
            }
            if was_balanced && was_partitioned && (swaps == 0 || looks_reversed) && self.repair(&range) {
                return;
            }
            // Go has a special case for a pivot that equals the item before the range. With this comparison it never applies.
            let middle;
            (middle, was_partitioned) = self.partition(&range, pivot);
            let (left, right) = (range.start..middle, middle + 1..range.end);
            let (shorter, longer) = if left.len() <= right.len() { (left, right) } else { (right, left) };
            was_balanced = (middle - range.start).min(range.end - middle) >= range.len() / 8;
            self.sort(shorter, retries);
            range = longer;
        }
        for index in range.clone() {
            self.move_left(index, range.start);
        }
    }

    fn move_left(&mut self, mut index: usize, limit: usize) {
        while index > limit && self.precedes(index, index - 1) {
            self.indices.swap(index, index - 1);
            index -= 1;
        }
    }

    /// Swaps three items near the middle with others, which a xorshift generator picks.
    fn scatter(&mut self, range: &Range<usize>) {
        let length = range.len();
        let mut random = length as u64;
        for offset in 0..3 {
            random ^= random << 13;
            random ^= random >> 7;
            random ^= random << 17;
            let other = (random & ((1 << bit_length(length)) - 1)) as usize % length;
            self.indices.swap(range.start + length / 4 * 2 - 1 + offset, range.start + other);
        }
    }

    /// The median of some samples, and how many of the comparisons found them out of order.
    fn choose_pivot(&self, range: &Range<usize>) -> (usize, u32) {
        let mut swaps = 0;
        let mut median = |mut samples: [usize; 3]| {
            for at in [0, 1, 0] {
                if self.precedes(samples[at + 1], samples[at]) {
                    samples.swap(at, at + 1);
                    swaps += 1;
                }
            }
            samples[1]
        };
        let mut samples = [1, 2, 3].map(|quarter| range.start + range.len() / 4 * quarter);
        if range.len() >= LONG {
            samples = samples.map(|at| median([at - 1, at, at + 1]));
        }
        (median(samples), swaps)
    }

    /// Moves up to five misplaced items of a long range, and says whether the range is then sorted.
    fn repair(&mut self, range: &Range<usize>) -> bool {
        let mut from = range.start + 1;
        for _ in 0..5 {
            let Some(at) = (from..range.end).find(|&at| self.precedes(at, at - 1)) else { return true };
            if range.len() < LONG {
                return false;
            }
            self.indices.swap(at, at - 1);
            if at - range.start >= 2 {
                self.move_left(at - 1, 0);
            }
            for next in at + 1..range.end {
                if !self.precedes(next, next - 1) {
                    break;
                }
                self.indices.swap(next, next - 1);
            }
            from = at;
        }
        false
    }

    /// Where the pivot ends up, and whether no other item had to move.
    fn partition(&mut self, range: &Range<usize>, pivot: usize) -> (usize, bool) {
        self.indices.swap(range.start, pivot);
        let (mut low, mut high, mut was_partitioned) = (range.start + 1, range.end - 1, true);
        loop {
            while low <= high && self.precedes(low, range.start) {
                low += 1;
            }
            while low <= high && !self.precedes(high, range.start) {
                high -= 1;
            }
            if low > high {
                self.indices.swap(high, range.start);
                return (high, was_partitioned);
            }
            self.indices.swap(low, high);
            (low, high, was_partitioned) = (low + 1, high - 1, false);
        }
    }
}

fn bit_length(number: usize) -> u32 {
    usize::BITS - number.leading_zeros()
}
