//! Holds the crate's modules to their layers, and free of import circles at every depth.
//!
//! `cargo test --test imports` reads the source only, and lists every violation.

mod circles;
mod examples;
mod layers;
mod modules;

use std::path::Path;

use layers::Layers;
use modules::Crate;

/// docs/architecture.md explains these layers.
const LAYERS: Layers = Layers {
    highest_first: &[
        &["batch"],
        &["checker", "control_plane", "prune"],
        &["pipeline"],
        &["error", "rehearsal"],
        &["check"],
        &["report", "execute", "policies"],
        &["sources"],
        &["plan", "rules"],
        &["testenv", "cache"],
        &["model"],
        &["manifest"],
        &["blocking", "paths", "progress", "tls"],
    ],
    independent: &[["report", "execute"], ["plan", "rules"]],
    pure: &["plan", "rules"],
    io: &["crate::testenv", "tokio", "std::fs", "std::process"],
};

fn read_crate(root_file: &str) -> Crate {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR"));
    Crate::read(root_file, &|file| std::fs::read_to_string(repository.join(file)).ok())
}

#[track_caller]
fn assert_none(violations: &[String]) {
    assert!(violations.is_empty(), "{} violations:\n\n{}\n", violations.len(), violations.join("\n"));
}

#[test]
fn the_library_has_no_import_circle() {
    assert_none(&circles::violations(&read_crate("src/lib.rs")));
}

#[test]
fn the_command_line_has_no_import_circle() {
    assert_none(&circles::violations(&read_crate("src/main.rs")));
}

#[test]
fn the_library_keeps_to_its_layers() {
    assert_none(&LAYERS.violations(&read_crate("src/lib.rs")));
}
