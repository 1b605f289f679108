//! Feeds any bytes to the manifest reader, and locates each problem and field. Run it with `ci/fuzz`.

#![no_main]
#![allow(unused)]

// The reader is private, and needs none of the crate's heavy dependencies.
#[path = "../../src/manifest/mod.rs"]
mod manifest;

use manifest::{FieldPath, Locator, SourceFile, Target};

libfuzzer_sys::fuzz_target!(init: {
    // libFuzzer's hook would abort even on the parser's panics, which the reader catches. Any that escapes still aborts.
    std::panic::set_hook(Box::new(|panic| {
        if panic.location().is_none_or(|location| !location.file().contains("libyaml-safer")) {
            eprintln!("{panic}");
        }
    }));
}, |bytes: &[u8]| {
    let mut locator = Locator::default();
    let file = manifest::parse_file(SourceFile::decode("fuzz", bytes.to_vec()), |_| false);
    for (document, problems) in file.documents {
        let value = document.object().map(|object| object.value()).unwrap_or_default();
        let fields = FieldPath::default().children(&value).into_iter().take(8);
        let problems = problems.into_iter().map(|problem| Target::Span(problem.span));
        for target in problems.chain(fields.map(|(path, _)| Target::Field(path))) {
            let snippet = locator.in_document(&document, &target).snippet;
            assert!(snippet.is_none_or(|snippet| snippet.text.get(snippet.highlight).is_some()));
        }
        manifest::to_yaml(&value);
    }
});
