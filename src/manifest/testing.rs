//! Inputs for the unit tests of this folder.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::document::ParsedDocument;
use super::read::{ParsedFile, parse_file};
use super::source_file::SourceFile;

/// A fixed seed, so that a property test fails on every run or on none.
pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

pub fn parse(text: impl AsRef<[u8]>) -> ParsedFile {
    parse_file(SourceFile::decode("in.yaml", text.as_ref().to_vec()), |_| false)
}

pub fn documents(text: impl AsRef<[u8]>) -> Vec<ParsedDocument> {
    parse(text).documents.into_iter().map(|(document, _)| document).collect()
}

pub fn any_text() -> impl Strategy<Value = String> {
    let typed = ["no", "0644", "1e3", "~", "<<", "---", "a\n---\nb", " a", "a\n\n", "0x1F", "1_0", ".inf"];
    prop_oneof![
        any::<String>(),
        "[ -~\t\n\r\u{85}\u{2028}\u{feff}]{0,12}",
        prop::sample::select(typed.to_vec()).prop_map(String::from)
    ]
}

pub fn any_value(key: BoxedStrategy<String>) -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<i32>().prop_map(|whole| Value::from(f64::from(whole) + 0.25)),
        any_text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((key.clone(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}
