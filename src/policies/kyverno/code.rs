//! Finds and replaces names in the CEL and JMESPath of a policy, without parsing either.

use std::ops::Range;

use serde_json::Value;

/// The fields that hold CEL.
const CEL_FIELDS: [&str; 3] = ["expression", "messageExpression", "valueExpression"];

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Where `name` stands by itself: not within a longer name, and not as a field of something else.
pub(super) fn find<'a>(code: &'a str, name: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    code.match_indices(name).map(|(at, _)| at..at + name.len()).filter(|found| {
        !code[..found.start].ends_with(|last| is_in_name(last) || last == '.')
            && !code[found.end..].starts_with(is_in_name)
    })
}

pub(super) fn has(code: &str, name: &str) -> bool {
    find(code, name).next().is_some()
}

/// The names in `code`, in their order.
pub(super) fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|character| !is_in_name(character)).filter(|word| !word.is_empty())
}

/// `ranges` must be in order, and must not overlap.
pub(super) fn replace(code: &str, ranges: impl Iterator<Item = Range<usize>>, new: &str) -> String {
    let (mut replaced, mut copied) = (String::new(), 0);
    for range in ranges {
        replaced.extend([&code[copied..range.start], new]);
        copied = range.end;
    }
    replaced + &code[copied..]
}

/// The CEL with spaces for its comments and the insides of its strings. All offsets stay the same.
pub(super) fn without_literals(cel: &str) -> String {
    let (mut blanked, mut rest) = (String::new(), cel);
    while let Some(start) = rest.find(['"', '\'', '/']) {
        let (code, literal) = rest.split_at(start);
        blanked += code;
        let open = ["\"\"\"", "'''", "\"", "'", "//", "/"].into_iter().find(|open| literal.starts_with(open));
        let open = open.unwrap_or_default();
        let (close, has_escapes) = match open {
            "/" => ("", false),
            "//" => ("\n", false),
            quote => (quote, !code.ends_with(['r', 'R'])),
        };
        let (inside, mut length) = (&literal.as_bytes()[open.len()..], 0);
        while length < inside.len() && !inside[length..].starts_with(close.as_bytes()) {
            length += if has_escapes && inside[length] == b'\\' { 2 } else { 1 };
        }
        let end = (open.len() + length + close.len()).min(literal.len());
        blanked.extend([&open[..1], &" ".repeat(end - 1)]);
        rest = &literal[end..];
    }
    blanked + rest
}

/// The arguments of the call whose name ends at `name_end` in `blanked`, and where the call ends.
pub(super) fn arguments(blanked: &str, name_end: usize) -> Option<(Vec<Range<usize>>, usize)> {
    let rest = blanked[name_end..].trim_start().strip_prefix('(')?;
    let first = blanked.len() - rest.len();
    let (mut start, mut depth, mut found) = (first, 0_usize, Vec::new());
    for (at, byte) in (first..).zip(rest.bytes()) {
        match (byte, depth) {
            (b'(' | b'[' | b'{', _) => depth += 1,
            (b')', 0) => {
                found.push(start..at);
                return Some((found, at + 1));
            }
            (b')' | b']' | b'}', _) => depth = depth.checked_sub(1)?,
            (b',', 0) => {
                found.push(start..at);
                start = at + 1;
            }
            _ => {}
        }
    }
    None
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    Cel,
    /// Any other string, which may hold JMESPath.
    Text,
}

/// Visits each string below `value`.
pub(super) fn edit_strings(value: &mut Value, edit: &mut impl FnMut(&mut String, Syntax)) {
    match value {
        Value::String(string) => edit(string, Syntax::Text),
        Value::Array(items) => items.iter_mut().for_each(|item| edit_strings(item, edit)),
        Value::Object(fields) => {
            for (key, field) in fields {
                match field {
                    Value::String(string) if CEL_FIELDS.contains(&key.as_str()) => edit(string, Syntax::Cel),
                    _ => edit_strings(field, edit),
                }
            }
        }
        _ => {}
    }
}

/// The keys and strings below `value`, one on each line.
pub(super) fn text_of(value: &Value) -> String {
    match value {
        Value::String(string) => format!("{string}\n"),
        Value::Array(items) => items.iter().map(text_of).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| format!("{key}\n{}", text_of(field))).collect()
        }
        _ => String::new(),
    }
}

/// The values of every field with this `key`, at any depth.
pub(super) fn fields_named<'a>(value: &'a Value, key: &str) -> Vec<&'a Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(|item| fields_named(item, key)).collect(),
        Value::Object(fields) => {
            let below = fields.values().flat_map(|field| fields_named(field, key));
            fields.get(key).into_iter().chain(below).collect()
        }
        _ => Vec::new(),
    }
}

/// All the CEL below `value`.
pub(super) fn expressions(value: &Value) -> impl Iterator<Item = &str> {
    CEL_FIELDS.into_iter().flat_map(|key| fields_named(value, key)).filter_map(Value::as_str)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_name_counts_only_as_code() {
        let has_http = |cel| has(&without_literals(cel), "http");
        for cel in
            ["http.Get('x')", "'a' + http .Get(u)", "[http][0]", "r'\\' + http", "// it's\nhttp", "1/http"]
        {
            assert!(has_http(cel), "{cel}");
        }
        for cel in ["rule.http.paths", "'http://a'", "\"a\\\" http\"", "'''a ' http'''", "1 // http", "https"]
        {
            assert!(!has_http(cel), "{cel}");
        }
    }

    #[test]
    fn arguments_may_hold_commas() {
        let cel = "f ('a,b', g(1, 2), [3, 4]).x";
        let (found, end) = arguments(&without_literals(cel), 1).unwrap();
        let found: Vec<_> = found.into_iter().map(|range| cel[range].trim()).collect();
        assert_eq!((found, &cel[end..]), (vec!["'a,b'", "g(1, 2)", "[3, 4]"], ".x"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn blanking_keeps_the_offsets(cel in "[ar'\"\\\\/\n(),é]{0,16}") {
            let blanked = without_literals(&cel);
            prop_assert_eq!(blanked.len(), cel.len());
            for range in arguments(&blanked, 0).into_iter().flat_map(|(ranges, _)| ranges) {
                prop_assert!(cel.get(range).is_some());
            }
        }
    }
}
