//! Sums of the quantities that the server prints.

use std::fmt;
use std::str::FromStr;

const NANOS: i128 = 1_000_000_000;
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// From a billionth upwards, in steps of a thousand.
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Quantity {
    nanos: i128,
    binary: bool,
}

impl Quantity {
    pub fn count(count: u64) -> Self {
        Self { nanos: i128::from(count) * NANOS, binary: false }
    }

    /// One spelling for equal amounts, as far as `text` can be read.
    pub fn canonical(text: String) -> String {
        text.parse::<Self>().map_or(text, |amount| amount.nanos.to_string())
    }

    pub fn plus(self, other: Self) -> Self {
        Self { nanos: self.nanos.saturating_add(other.nanos), binary: self.binary || other.binary }
    }

    pub fn times(self, factor: u64) -> Self {
        Self { nanos: self.nanos.saturating_mul(factor.into()), ..self }
    }

    pub fn exceeds(self, limit: Self) -> bool {
        self.nanos > limit.nanos
    }
}

/// Reads the canonical form, which has no fraction.
impl FromStr for Quantity {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (digits, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        let number: i128 = digits.parse().map_err(drop)?;
        let power = |base: i128, exponent: usize| base.saturating_pow(exponent as u32);
        let position = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix);
        let (unit, binary) = match (position(&DECIMAL), position(&BINARY)) {
            (Some(step), _) => (power(1000, step), false),
            (None, Some(step)) => (power(1024, step) * NANOS, true),
            (None, None) => {
                let exponent: i32 = suffix.strip_prefix('e').ok_or(())?.parse().map_err(drop)?;
                (power(10, exponent.saturating_add(9).max(0) as usize), false)
            }
        };
        Ok(Self { nanos: number.saturating_mul(unit), binary })
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut number, base, suffixes) = match self.nanos {
            0 => return f.write_str("0"),
            nanos if self.binary && nanos % NANOS == 0 => (nanos / NANOS, 1024, &BINARY[..]),
            nanos => (nanos, 1000, &DECIMAL[..]),
        };
        let mut step = 0;
        while number % base == 0 && step + 1 < suffixes.len() {
            (number, step) = (number / base, step + 1);
        }
        write!(f, "{number}{}", suffixes[step])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_are_exact_and_print_as_the_server_does() {
        for (each, times, total) in [
            ("400m", 3, "1200m"),
            ("250m", 4, "1"),
            ("512Mi", 2, "1Gi"),
            ("1e3", 2, "2k"),
            ("5", 0, "0"),
            ("1536Mi", 1, "1536Mi"),
        ] {
            assert_eq!(each.parse::<Quantity>().unwrap().times(times).to_string(), total);
        }
        let [decimal, binary] = ["1G", "1Gi"].map(|text| text.parse::<Quantity>().unwrap());
        assert!(binary.exceeds(decimal) && !decimal.exceeds(decimal));
    }
}
