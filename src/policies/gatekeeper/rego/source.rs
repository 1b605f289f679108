//! A template's Rego, held to Gatekeeper's limits and moved into packages of its own.
//!
//! Gatekeeper compiles each template alone. One start of opa holds many, whose package names may be equal.
//! <https://github.com/open-policy-agent/frameworks/blob/master/constraint/pkg/regorewriter/regorewriter.go>

use std::ops::Range;

use serde_json::Value;

use super::scanner;
use crate::manifest::{FieldPath, items, text};
use crate::policies::gatekeeper::unusable::Unusable;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum RegoVersion {
    V0,
    V1,
}

impl RegoVersion {
    /// The option by which opa reads it.
    pub fn flag(self) -> Option<&'static str> {
        (self == Self::V0).then_some("--v0-compatible")
    }
}

#[derive(Hash)]
pub(in crate::policies::gatekeeper) struct RegoSource {
    pub(super) version: RegoVersion,
    /// The one with the rule `violation`, and then the libraries.
    pub(super) modules: Vec<Module>,
}

#[derive(Hash)]
pub(super) struct Module {
    pub field: FieldPath,
    text: String,
    /// Where the template's own package goes, each with what stands before and after it.
    places: Vec<(Range<usize>, &'static str, &'static str)>,
    reads_inventory: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Entry,
    Library,
}

impl RegoSource {
    /// `source` has the keys `rego`, `libs` and `version`.
    pub fn parse(source: &Value, field: &FieldPath) -> Result<Self, Unusable> {
        let libraries = items(&source["libs"]).iter().enumerate();
        let libraries = libraries.map(|(index, code)| (code, field.key("libs").index(index), Role::Library));
        let modules = [(&source["rego"], field.key("rego"), Role::Entry)].into_iter().chain(libraries);
        let modules = modules.map(|(code, field, role)| Module::parse(text(code), field, role));
        let version = if source["version"] == "v1" { RegoVersion::V1 } else { RegoVersion::V0 };
        Ok(Self { version, modules: modules.collect::<Result<_, _>>()? })
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.modules.iter().map(|module| module.text.as_str())
    }

    pub fn reads_inventory(&self) -> bool {
        self.modules.iter().any(|module| module.reads_inventory)
    }
}

impl Module {
    fn parse(code: &str, field: FieldPath, role: Role) -> Result<Self, Unusable> {
        let invalid = |at: usize, why: &str| {
            let line = 1 + code[..at].matches('\n').count();
            Unusable::invalid(field.clone(), format!("line {line} of its Rego: {why}"))
        };
        let names = scanner::names(code);
        let [(_, "package"), (start, root), rest @ ..] = names.as_slice() else {
            return Err(invalid(0, "a package is expected"));
        };
        let mut after = &code[start + root.len()..];
        let mut places = match role {
            Role::Library if *root == "lib" && scanner::key(after).is_some() => {
                vec![(*start..*start, "", ".")]
            }
            Role::Library => return Err(invalid(*start, "the package of a library must start with `lib.`")),
            Role::Entry if rest.iter().any(|(_, name)| *name == "violation") => {
                while let Some((_, rest)) = scanner::key(after) {
                    after = rest;
                }
                vec![(*start..code.len() - after.len(), "", ".entry")]
            }
            Role::Entry => return Err(invalid(*start, "the package has no rule `violation`")),
        };
        let (mut reads_inventory, mut is_imported, package_end) = (false, false, places[0].0.end);
        for &(at, name) in rest.iter().filter(|(at, _)| *at >= package_end) {
            let end = at + name.len();
            match (name, scanner::key(&code[end..]).map(|(key, _)| key)) {
                ("data", Some("lib")) => places.push((end..end, ".", "")),
                _ if is_imported && name != "future" => {
                    return Err(invalid(at, "only data.lib and future can be imported"));
                }
                ("data", Some("inventory")) => reads_inventory = true,
                ("data", _) => return Err(invalid(at, "only data.inventory and data.lib can be read")),
                _ => {}
            }
            is_imported = name == "import" && code[end..].starts_with([' ', '\t']);
        }
        Ok(Self { field, text: code.to_owned(), places, reads_inventory })
    }

    /// The text below `data.PACKAGE`, where the entry is `entry` and the libraries are in `lib`. Lines stay as they are.
    pub fn below(&self, package: &str) -> String {
        let (mut moved, mut copied) = (String::new(), 0);
        for (place, before, after) in &self.places {
            moved.extend([&self.text[copied..place.start], before, package, after]);
            copied = place.end;
        }
        moved + &self.text[copied..]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn moved(code: &str, role: Role) -> Result<String, Unusable> {
        Ok(Module::parse(code, FieldPath::default(), role)?.below("t"))
    }

    #[test]
    fn only_the_package_and_references_to_libraries_move() {
        let kept = r#"# data.x
violation[x.data.lib] { "data.lib \" data"; `data\`; data.inventory.cluster; metadata.lib }"#;
        let code = format!("package a.b[\"c\"]\nimport data.lib.x\nimport future.keywords\n{kept}");
        let expected = format!("package t.entry\nimport data.t.lib.x\nimport future.keywords\n{kept}");
        assert_eq!(moved(&code, Role::Entry), Ok(expected));
        assert_eq!(
            moved(r#"package lib.x f := $"data {data["lib"].y} \{data} {{1}}""#, Role::Library).unwrap(),
            r#"package t.lib.x f := $"data {data.t["lib"].y} \{data} {{1}}""#
        );
    }

    #[test]
    fn what_gatekeeper_forbids_is_refused_with_its_line() {
        for (code, expected) in [
            ("violation[1]", "line 1 of its Rego: a package"),
            ("package a\ndeny[1] # violation", "no rule `violation`"),
            ("package a\nviolation[data.t0.entry]", "line 2 of its Rego: only data.inventory"),
            ("package a\nviolation[x] { x := data }", "only data.inventory"),
            ("package a\nviolation[$`{data[_]}`]", "only data.inventory"),
            ("package a\n\nimport rego.v1\nviolation", "line 3 of its Rego: only data.lib and future"),
            ("package a\nimport data.inventory\nviolation", "can be imported"),
        ] {
            let Err(Unusable::Invalid { why, .. }) = moved(code, Role::Entry) else { panic!("{code}") };
            assert!(why.contains(expected), "{why}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_is_moved_or_refused(rest in r#"(data|\.lib|\["|"\]|import |[$"`{}\\#é\n .a]){0,24}"#) {
            for (start, role) in [("package a", Role::Entry), ("package lib.a", Role::Library)] {
                if let Ok(moved) = moved(&format!("{start}{rest}\nviolation"), role) {
                    prop_assert!(moved.starts_with("package t."));
                }
            }
        }
    }
}
