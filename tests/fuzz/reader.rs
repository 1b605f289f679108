//! Feeds any bytes to the reader, and locates all that it has to say. Run it with `ci/fuzz`.

#![no_main]
#![allow(unused)]

// The reader is private, and needs none of the crate's heavy dependencies.
#[path = "../../src/finding.rs"]
mod finding;
#[path = "../../src/manifest/mod.rs"]
mod manifest;

use manifest::{FieldPath, Locator, Remark, SourceFile};

libfuzzer_sys::fuzz_target!(init: {
    // libFuzzer's hook would abort even on the parser's panics, which the reader catches. Any that escapes still aborts.
    std::panic::set_hook(Box::new(|panic| {
        if panic.location().is_none_or(|location| !location.file().contains("libyaml-safer")) {
            eprintln!("{panic}");
        }
    }));
}, |bytes: &[u8]| {
    let mut locator = Locator::default();
    for document in manifest::read(SourceFile::decode("fuzz", bytes.to_vec())).documents {
        let value = document.object().map(|object| object.value()).unwrap_or_default();
        let fields = FieldPath::default().children(&value).into_iter().take(8);
        let on_fields = fields.map(|(path, _)| Remark::new(finding::Rule::Server, "").on(path));
        for remark in document.remarks.iter().cloned().chain(on_fields) {
            let snippet = locator.finding(&document, remark).location.and_then(|location| location.snippet);
            assert!(snippet.is_none_or(|snippet| snippet.text.get(snippet.highlight).is_some()));
        }
        manifest::to_yaml(&value);
    }
});
