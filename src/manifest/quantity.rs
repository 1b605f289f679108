//! Kubernetes quantities, such as `500m` or `1.5Gi`, with the arithmetic that quotas need.

use std::fmt;
use std::str::FromStr;

const NANOS: i128 = 1_000_000_000;
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// From a billionth upwards, in steps of a thousand.
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct NotAQuantity;

/// Exact to a billionth, as on the server. Amounts above about 10^29 all count as equal.
#[derive(Debug, Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Quantity {
    nanos: i128,
    /// Prints with a suffix such as `Mi`, where that is exact.
    binary: bool,
}

impl Quantity {
    pub fn count(count: u64) -> Self {
        Self { nanos: i128::from(count) * NANOS, binary: false }
    }

    /// One spelling for equal amounts, for comparing them. Text that is no quantity stays as it is.
    pub fn canonical(text: String) -> String {
        text.parse::<Self>().map_or(text, |amount| amount.nanos.to_string())
    }

    /// In billionths.
    pub fn nanos(self) -> i128 {
        self.nanos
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

/// Reads all that the server's `ParseQuantity` reads, because the server often prints a quantity as it was written.
/// <https://github.com/kubernetes/apimachinery/blob/v0.34.3/pkg/api/resource/quantity.go>
impl FromStr for Quantity {
    type Err = NotAQuantity;

    fn from_str(text: &str) -> Result<Self, NotAQuantity> {
        let text = Some(text.trim()).filter(|text| !text.is_empty()).ok_or(NotAQuantity)?;
        let (whole, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let position = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix);
        let (power_of_1024, power_of_ten) = match (position(&DECIMAL), position(&BINARY)) {
            (Some(step), _) => (0, 3 * step as i64 - 9),
            (None, Some(step)) => (step as u32, 0),
            (None, None) => {
                let exponent = suffix.strip_prefix(['e', 'E']).and_then(|exponent| exponent.parse().ok());
                (0, exponent.ok_or(NotAQuantity)?)
            }
        };
        let digits = multiply(whole.bytes().chain(fraction.bytes()), 1024u128.pow(power_of_1024));
        let mut nanos = scale(&digits, power_of_ten.saturating_add(9 - fraction.len() as i64));
        let binary = power_of_1024 > 0;
        if binary {
            nanos = nanos.min(i128::from(i64::MAX) * NANOS);
        }
        Ok(Self { nanos: if text.starts_with('-') { -nanos } else { nanos }, binary })
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()))
}

/// The decimal digits of a product, lowest first. The number may be too long for any integer type.
fn multiply(ascii_digits: impl DoubleEndedIterator<Item = u8>, factor: u128) -> Vec<u8> {
    let (mut product, mut carry) = (Vec::new(), 0);
    for digit in ascii_digits.rev() {
        carry += u128::from(digit - b'0') * factor;
        product.push((carry % 10) as u8);
        carry /= 10;
    }
    while carry > 0 {
        product.push((carry % 10) as u8);
        carry /= 10;
    }
    product
}

/// The number with these `digits`, lowest first, times a power of ten. It is rounded up, as on the server.
fn scale(digits: &[u8], power_of_ten: i64) -> i128 {
    let below_one = usize::try_from(power_of_ten.min(0).unsigned_abs()).unwrap_or(usize::MAX);
    let (dropped, kept) = digits.split_at(below_one.min(digits.len()));
    let number = kept
        .iter()
        .rev()
        .fold(0i128, |number, &digit| number.saturating_mul(10).saturating_add(digit.into()));
    let unit = 10i128.saturating_pow(power_of_ten.clamp(0, u32::MAX.into()) as u32);
    number.saturating_mul(unit).saturating_add(dropped.iter().any(|&digit| digit > 0).into())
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
    use proptest::prelude::*;

    use super::super::testing::seeded;
    use super::*;

    fn nanos(text: &str) -> Result<i128, NotAQuantity> {
        text.parse::<Quantity>().map(|quantity| quantity.nanos)
    }

    #[test]
    fn every_legal_spelling_is_read() {
        for (text, printed) in [
            ("1.500", "1500m"),
            (".5", "500m"),
            ("5.", "5"),
            ("+1", "1"),
            ("-1.5", "-1500m"),
            ("007", "7"),
            ("1.5Gi", "1536Mi"),
            ("0.5Ki", "512"),
            ("0.1Ki", "102400m"),
            ("1.5k", "1500"),
            ("1E3", "1k"),
            ("1e+3", "1k"),
            ("1e-3", "1m"),
            ("1.5e2", "150"),
            ("1E", "1E"),
            ("1Ei", "1Ei"),
            ("100n", "100n"),
            ("2u", "2u"),
            (" 1 ", "1"),
            ("-0", "0"),
            ("0e99", "0"),
            // The server takes missing digits for zero.
            (".", "0"),
            ("+", "0"),
            ("Mi", "0"),
            // It rounds away from zero to a billionth, and caps a binary quantity at 2^63 - 1.
            ("0.1n", "1n"),
            ("-0.1n", "-1n"),
            ("1e-99", "1n"),
            ("9Ei", "9223372036854775807"),
            ("1.000000000000000000000000000000000000000000001", "1000000001n"),
            ("0.000000000000000000867361737988403547205962240695953369140625Ei", "1"),
        ] {
            assert_eq!(
                text.parse::<Quantity>().map(|read| read.to_string()),
                Ok(printed.to_owned()),
                "{text}"
            );
        }
    }

    #[test]
    fn other_text_is_no_quantity() {
        for text in [
            "", "1MB", "1K", "1ki", "1mi", "1 Gi", "1.1.M", "1e", "1e1.5", "1e3Ki", "--1", "0x10", "1_0", "é",
        ] {
            assert_eq!(nanos(text), Err(NotAQuantity), "{text}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_amount_is_the_number_times_its_suffix(
            sign in "[+-]?",
            whole in 0..8i128,
            fraction in "[0-9]{0,6}",
            (suffix, unit) in prop_oneof![
                (0..10u32).prop_map(|step| (DECIMAL[step as usize].to_owned(), 1000i128.pow(step))),
                (1..7u32).prop_map(|step| (BINARY[step as usize].to_owned(), 1024i128.pow(step) * NANOS)),
                ("[eE]", 0..25u32).prop_map(|(e, power)| (format!("{e}{}", power as i32 - 9), 10i128.pow(power))),
            ],
        ) {
            let digits: i128 = format!("{whole}{fraction}").parse().unwrap();
            let amount = ((digits * unit) as u128).div_ceil(10u128.pow(fraction.len() as u32)) as i128;
            let expected = Ok(if sign == "-" { -amount } else { amount });
            let text = format!("{sign}{whole}.{fraction}{suffix}");
            prop_assert_eq!(&nanos(&text), &expected, "{}", text);
            prop_assert_eq!(nanos(&text.parse::<Quantity>().unwrap().to_string()), expected);
        }

        #[test]
        fn a_huge_quantity_keeps_its_sign(text in "-?[1-9][0-9]{0,60}(\\.[0-9]{0,60})?(e-?[0-9]{1,18}|Ei|E|n)") {
            prop_assert_eq!(nanos(&text).map(i128::signum), Ok(if text.starts_with('-') { -1 } else { 1 }));
        }
    }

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
