//! Tests the checks themselves, on small crates in memory.

use std::path::Path;

use crate::circles;
use crate::layers::Layers;
use crate::modules::Crate;

fn in_memory(files: &[(&str, &str)]) -> Crate {
    let read_file = |path: &Path| {
        files.iter().find(|(name, _)| path == Path::new(name)).map(|(_, text)| (*text).to_owned())
    };
    Crate::read("lib.rs", &read_file)
}

/// The violations when `a::x` holds `code`, and its sibling `a::y` imports from it.
fn circles_with(code: &str) -> Vec<String> {
    circles::violations(&in_memory(&[
        ("lib.rs", "mod a; mod b; pub use a::X;"),
        ("a/mod.rs", "mod x; mod y; pub use self::x::X; fn f() { y::g() }"),
        ("a/x.rs", code),
        ("a/y.rs", "use super::x::X;"),
        ("b.rs", ""),
    ]))
}

#[test]
fn every_way_to_name_a_sibling_closes_a_circle() {
    for code in [
        "use super::y::Y;",
        "use super::y;",
        "use super::y::*;",
        "pub use super::{y::{self as other}};",
        "use crate::a::y::Y;",
        "use super::super::a::y::Y;",
        "fn f() { use super::y::Y; }",
        "fn f() { super::y::g() }",
        "struct X(Vec<crate::a::y::Y>);",
        "impl super::y::Trait for X {}",
        "fn f() { println!(\"{}\", [(1, super::y::g())]) }",
        "#[error(\"{}\", super::y::g())] struct X;",
        "mod inner { use super::super::y::Y; }",
        "#[cfg(not(test))] use super::y::Y;",
    ] {
        let found = circles_with(code);
        assert!(found.len() == 1 && found[0].starts_with("a circle joins a::x, a::y\n"), "{code}: {found:?}");
    }
}

#[test]
fn an_import_from_an_enclosing_module_is_a_circle() {
    for (code, path) in [
        ("use super::X;", "crate::a::X"),
        ("use super::*;", "crate::a::*"),
        ("use crate::a;", "crate::a"),
        ("use crate::X;", "crate::X"),
        ("fn g() { super::f() }", "crate::a::f"),
        ("mod inner { use super::X; }", "crate::a::x::X"),
    ] {
        assert_eq!(circles_with(code), [format!("a/x.rs imports {path}, from a module that contains it")]);
    }
}

#[test]
fn tests_visibility_and_text_are_no_imports() {
    for code in [
        "use crate::b::B; use std::fs; use self::Enum::*;",
        "#[cfg(test)] mod tests { use super::*; use crate::a::y::Y; }",
        "#[cfg(test)] mod in_a_file;",
        "#[cfg(test)] use super::y::Y;",
        "impl X { #[cfg(test)] fn f() { super::f() } }",
        "pub(in crate::a) struct X { pub(super) field: u8 }",
        "/// See [`super::y::Y`].\nfn f() { println!(\"super::y::Y\") }",
    ] {
        assert_eq!(circles_with(code), [""; 0], "{code}");
    }
}

#[test]
fn a_long_circle_through_nested_modules_lists_only_its_own_imports() {
    let source = in_memory(&[
        ("lib.rs", "mod a; mod b; mod c; mod d { use crate::a::A; } mod e {}"),
        ("a.rs", "mod deep;"),
        ("a/deep.rs", "use crate::b::B;"),
        ("b.rs", "use crate::{c::inner::C, e::E};"),
        ("c.rs", "mod inner {} use crate::a::A;"),
    ]);
    let expected = "a circle joins a, b, c\n    a/deep.rs imports crate::b::B\n    \
        b.rs imports crate::c::inner::C\n    c.rs imports crate::a::A";
    assert_eq!(circles::violations(&source), [expected]);
}

#[test]
fn each_rule_of_the_layers_is_held() {
    let layers = Layers {
        highest_first: &[&["top"], &["plan", "rules"], &["server"], &["model"]],
        independent: &[["rules", "plan"]],
        pure: &["plan"],
        io: &["crate::server", "tokio", "std::fs"],
    };
    let violations = |root: &str, plan: &str| {
        let root = format!(
            "mod top {{ use {{crate::plan::P, std::fs}}; }} mod plan; mod rules {{}} mod server {{}} mod model {{}} {root}"
        );
        layers.violations(&in_memory(&[("lib.rs", &root), ("plan.rs", plan)]))
    };
    assert_eq!(violations("", "use crate::model::M; use std::fmt; use tokio_like::T;"), [""; 0]);
    assert_eq!(violations("mod new {}", ""), ["the top-level module new has no layer; add it to LAYERS"]);
    for (plan, objection) in [
        ("use crate::top::T;", "top is in a higher layer than plan"),
        ("mod deep { use crate::rules::R; }", "plan and rules must not import each other"),
        ("use crate::server::S;", "plan must do no I/O"),
        ("use std::{fmt, fs};", "plan must do no I/O"),
        ("fn f() { ::std::fs::read(\"a\"); }", "plan must do no I/O"),
        ("fn f() { tokio::join!(a, b); }", "plan must do no I/O"),
    ] {
        let found = violations("", plan);
        assert!(found.len() == 1 && found[0].ends_with(objection), "{plan}: {found:?}");
    }
}
