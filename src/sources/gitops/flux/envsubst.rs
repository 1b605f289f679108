//! Flux's dialect of `${…}`: <https://github.com/fluxcd/pkg/tree/main/envsubst>.

use crate::manifest::placeholder;

const MAX_DEPTH: usize = 32;

/// Gives the value of a variable, which may hold placeholders, or `None` if it is unset.
type VariableLookup<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Debug, Default)]
pub(super) struct Expansion {
    pub text: String,
    /// Each variable that was used, with the text that its expression gave.
    pub used: Vec<(String, String)>,
    /// The variables that are unset and have no default.
    pub undefined: Vec<String>,
}

impl Expansion {
    fn append(&mut self, mut other: Self) -> String {
        self.used.append(&mut other.used);
        self.undefined.append(&mut other.undefined);
        other.text
    }
}

/// Fails with the start of the expression that is malformed.
pub(super) fn expand(text: &str, lookup: VariableLookup) -> Result<Expansion, String> {
    let mut reader = Reader { rest: text, lookup, depth: 0 };
    let mut whole = Expansion::default();
    while !reader.rest.is_empty() {
        let start = reader.rest;
        let part = reader.part("", &["$$"]).ok_or_else(|| {
            start
                .split_inclusive(['}', '\n', ' '])
                .next()
                .unwrap_or(start)
                .trim_end()
                .chars()
                .take(40)
                .collect::<String>()
        })?;
        let text = whole.append(part);
        whole.text.push_str(&text);
    }
    Ok(whole)
}

struct Reader<'a> {
    rest: &'a str,
    lookup: VariableLookup<'a>,
    depth: usize,
}

impl Reader<'_> {
    fn take(&mut self, options: &[&'static str]) -> Option<&'static str> {
        let found = options.iter().find(|option| self.rest.starts_with(**option))?;
        self.rest = &self.rest[found.len()..];
        Some(found)
    }

    /// One expression, or text up to the next one or to any of `ends`. An escape gives its second character.
    fn part(&mut self, ends: &str, escapes: &[&'static str]) -> Option<Expansion> {
        if self.take(&["${"]).is_some() {
            self.depth += 1;
            let expansion = (self.depth <= MAX_DEPTH).then(|| self.expression())?;
            self.depth -= 1;
            return expansion;
        }
        let mut text = String::new();
        while let Some(c) =
            self.rest.chars().next().filter(|c| !ends.contains(*c) && !self.rest.starts_with("${"))
        {
            match self.take(escapes) {
                Some(escape) => text.push_str(&escape[1..]),
                None => {
                    text.push(c);
                    self.rest = &self.rest[c.len_utf8()..];
                }
            }
        }
        (!text.is_empty()).then(|| Expansion { text, ..Expansion::default() })
    }

    fn expression(&mut self) -> Option<Expansion> {
        const ESCAPES: [&str; 3] = ["$$", "\\/", "\\\\"];
        const DEFAULTS: [&str; 5] = [":=", ":-", ":?", ":+", "="];
        let wants_length = self.take(&["#"]).is_some();
        let end = self.rest.find(|c: char| !c.is_alphanumeric() && c != '_').filter(|end| *end > 0)?;
        let name;
        (name, self.rest) = self.rest.split_at(end);
        let others = [":", ",,", ",^", "^,", "^^", ",", "^", "//", "/#", "/%", "/", "##", "#", "%%", "%"];
        let operator = if wants_length {
            "length"
        } else {
            self.take(&DEFAULTS).or_else(|| self.take(&others)).unwrap_or("")
        };
        let has_default = DEFAULTS.contains(&operator);

        let mut parts = Vec::new();
        match operator {
            _ if has_default => {
                while !self.rest.starts_with('}') {
                    parts.push(self.part("}", &[])?);
                }
            }
            ":" => {
                parts.push(self.part(":}", &[])?);
                if self.rest.starts_with(':') {
                    self.rest = self.rest.trim_start_matches(':');
                    parts.push(self.part("}", &[])?);
                }
            }
            "#" | "##" | "%" | "%%" => parts.push(self.part("}", &[])?),
            _ if operator.starts_with('/') => {
                parts.push(self.part("/", &ESCAPES)?);
                self.rest = self.rest.strip_prefix('/')?.trim_start_matches('/');
                if !self.rest.starts_with('}') {
                    parts.push(self.part("}", &ESCAPES)?);
                }
            }
            _ => {}
        }
        self.take(&["}"])?;

        let mut result = Expansion::default();
        let value = (self.lookup)(name).unwrap_or_else(|| {
            result.undefined.extend((!has_default).then(|| name.to_owned()));
            String::new()
        });
        let parts = parts.into_iter().filter(|_| !has_default || value.is_empty());
        let arguments: Vec<_> = parts.map(|part| result.append(part)).collect();
        let operands = format!("{value} {operator} {arguments:?}");
        result.text = match () {
            () if has_default && value.is_empty() => arguments.concat(),
            () if has_default || operator.is_empty() => value,
            // An operator would cut or change the placeholder, so its result gets a placeholder of its own.
            () if placeholder::has_variable(&operands) => placeholder::for_variable(&operands),
            () if placeholder::is_in(&operands) => placeholder::for_encrypted(&operands),
            () => apply(operator, &value, &arguments),
        };
        result.used.push((name.to_owned(), result.text.clone()));
        Some(result)
    }
}

fn apply(operator: &str, value: &str, arguments: &[String]) -> String {
    let [first, second] = [0, 1].map(|index| arguments.get(index).map_or("", String::as_str));
    let (head, tail) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
    let mut cuts = value.char_indices().map(|(at, _)| at).chain([value.len()]);
    let is_prefix = |at: &usize| *at > 0 && matches(first, &value[..*at]);
    let is_suffix = |at: &usize| *at < value.len() && matches(first, &value[*at..]);
    match operator {
        "length" => value.len().to_string(),
        "," => head.to_lowercase() + tail,
        "^" => head.to_uppercase() + tail,
        ",," => value.to_lowercase(),
        "^^" => value.to_uppercase(),
        ":" => substring(value, arguments).unwrap_or_else(|| value.to_owned()),
        "/" => value.replacen(first, second, 1),
        "//" => value.replace(first, second),
        "/#" if arguments.len() == 2 => {
            value.strip_prefix(first).map_or(value.to_owned(), |rest| format!("{second}{rest}"))
        }
        "/%" if arguments.len() == 2 => {
            value.strip_suffix(first).map_or(value.to_owned(), |rest| format!("{rest}{second}"))
        }
        "#" => value[cuts.find(is_prefix).unwrap_or(0)..].to_owned(),
        "##" => value[cuts.rfind(is_prefix).unwrap_or(0)..].to_owned(),
        "%" => value[..cuts.rfind(is_suffix).unwrap_or(value.len())].to_owned(),
        "%%" => value[..cuts.find(is_suffix).unwrap_or(value.len())].to_owned(),
        _ => value.to_owned(),
    }
}

/// `${NAME:START:LENGTH}`, which Flux counts in bytes.
fn substring(value: &str, arguments: &[String]) -> Option<String> {
    let start: isize = arguments.first()?.parse().ok()?;
    let start =
        if start < 0 { value.len().saturating_sub(start.unsigned_abs()) } else { start.unsigned_abs() };
    let length = arguments.get(1).map_or(Some(usize::MAX), |length| length.parse().ok())?;
    Some(String::from_utf8_lossy(&value.bytes().skip(start).take(length).collect::<Vec<_>>()).into_owned())
}

/// A shell pattern in which `*` also matches `/`.
fn matches(pattern: &str, text: &str) -> bool {
    let plain = pattern.replace('{', "\\{").replace('}', "\\}").replace("**", "*");
    let glob = || globset::GlobBuilder::new(&plain).backslash_escape(true).build();
    match pattern.contains(['*', '?', '[', '\\']) {
        true => glob().is_ok_and(|glob| glob.compile_matcher().is_match(text)),
        false => pattern == text,
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use proptest::prelude::*;

    use super::*;

    const VARIABLES: [(&str, &str); 3] = [("V", "ab.cd/ab.Ef"), ("W", "Zz"), ("E", "")];

    fn ours(text: &str) -> Option<String> {
        let find = |name: &str| VARIABLES.iter().find(|(known, _)| *known == name);
        Some(expand(text, &|name| find(name).map(|(_, value)| (*value).to_owned())).ok()?.text)
    }

    fn theirs(text: &str) -> Option<String> {
        let mut flux = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/conda/bin/flux"));
        flux.arg("envsubst")
            .env_clear()
            .envs(VARIABLES)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut flux = flux.spawn().expect("flux is missing; run the tests with ci/test");
        flux.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        let output = flux.wait_with_output().unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }

    #[test]
    fn substitution_equals_that_of_flux() {
        let operators = ":= :- :+ :? = # ## % %% : /a/ //ab/ /#ab/ /%Ef/ //\\// :1:".split(' ');
        let mut lines: Vec<_> =
            ["$V $(V) $$ $${V} $$${V} $ é", "${V}${U}${#V} ${V^} ${V^^} ${W,} ${V,,} ${V:-3} ${V/ab/}"]
                .map(String::from)
                .into();
        for (name, operator) in operators.flat_map(|operator| ["V", "E", "U"].map(|name| (name, operator))) {
            lines.extend(
                ["2", "ab", "*.", ".*", "*/", "?b", "[a-c]*b", "${W}", "${U:=x}", "a b"]
                    .map(|word| format!("${{{name}{operator}{word}}}")),
            );
        }
        let printed = theirs(&(lines.join("\n") + "\n")).unwrap();
        assert_eq!(printed.lines().count(), lines.len());
        for (line, expected) in lines.iter().zip(printed.lines()) {
            assert_eq!(ours(line).as_deref(), Some(expected), "{line}");
        }
        for line in ["${U-d}", "${a[@]}", "${a.b}", "${}", "${V", "${V#}", "${V/a}", "${V:=a"] {
            assert_eq!((ours(line), theirs(line)), (None, None), "{line}");
        }
    }

    #[test]
    fn an_operator_on_a_placeholder_gives_another_whole_placeholder() {
        let unknown = placeholder::for_variable("U");
        let lookup = |name: &str| Some(if name == "U" { unknown.clone() } else { "abc".to_owned() });
        let text = expand("${U} ${U:=d} ${U^^} ${U:0:3} ${#U} ${U%%-*} ${K/b/${U}}", &lookup).unwrap().text;
        let words: Vec<_> = text.split(' ').collect();
        assert_eq!(placeholder::all_in(&text).collect::<Vec<_>>(), words);
        assert_eq!(words[..2], [&unknown, &unknown]);
        assert_eq!(words.iter().collect::<std::collections::HashSet<_>>().len(), 6);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(8), ..ProptestConfig::default() })]

        #[test]
        fn doubling_each_dollar_protects_any_text(text in "(\\$|\\$\\{|V|é|[}:=#%/^,*0-9\\\\-]){0,12}") {
            ours(&text);
            prop_assert_eq!(ours(&text.replace('$', "$$")), Some(text));
        }
    }
}
