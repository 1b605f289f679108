//! Tests of reading a file and locating its problems, which take most of this folder together.

use proptest::prelude::*;
use serde_json::json;

use super::document::ReadProblem;
use super::emit::to_yaml;
use super::field_path::FieldPath;
use super::locate::{Locator, Target};
use super::location::Location;
use super::object::Object;
use super::testing::{any_text, any_value, documents, parse, seeded};

const HEAD: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

fn problems(text: impl AsRef<[u8]>) -> Vec<(ReadProblem, Location)> {
    let (mut locator, mut located) = (Locator::default(), Vec::new());
    for (document, problems) in parse(text).documents {
        for problem in problems {
            let location = locator.in_document(&document, &Target::Span(problem.span.clone()));
            located.push((problem, location));
        }
    }
    located
}

fn line_and_column((_, location): &(ReadProblem, Location)) -> (usize, usize) {
    let position = location.position.unwrap();
    (position.line, position.column)
}

fn snippet(text: &str, index: usize, path: &str) -> Option<String> {
    let location =
        Locator::default().in_document(&documents(text)[index], &Target::Field(FieldPath::of(path)));
    location.snippet.map(|snippet| snippet.text)
}

#[test]
fn a_syntax_error_has_a_position_and_leaves_other_documents_readable() {
    let text = format!("{HEAD}---\n{HEAD}data:\n  é: a: b\n---\n{HEAD}");
    let readable: Vec<_> = documents(&text).iter().map(|d| d.object().is_some()).collect();
    assert_eq!(readable, [true, false, true]);
    assert_eq!(line_and_column(&problems(&text)[0]), (9, 7));
}

#[test]
fn an_unclosed_quote_is_reported_where_it_opens() {
    assert_eq!(line_and_column(&problems(format!("{HEAD}data:\n  a: \"x\n  b: c\n"))[0]), (5, 6));
}

#[test]
fn common_mistakes_get_a_hint() {
    for (body, cause) in [
        ("data:\n  a: {{ .Values.a }}\n", "unrendered template"),
        ("{{- if .Values.on }}\ndata: {}\n{{- end }}\n", "unrendered template"),
        ("data:\n\ta: b\n", "not tabs"),
        ("data:\n  a: *.example.com\n", "must be quoted"),
        ("data:\n  a: \"\\d\"\n", "single quotes"),
        ("<<<<<<< HEAD\ndata: {}\n=======\n>>>>>>> main\n", "merge conflict"),
        ("data: a\0\n", "UTF-16"),
    ] {
        let help = problems(format!("{HEAD}{body}"))[0].0.help.unwrap_or_default();
        assert!(help.contains(cause), "{body:?}: {help}");
    }
    assert!(problems("apiversion: v1\nkind: Pod\n")[0].0.message.contains("did you mean `apiVersion`"));
}

#[test]
fn each_limit_is_named() {
    let mut bomb = format!("{HEAD}a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n");
    let mut tower = format!("{HEAD}a0: &a0 x\n");
    for level in 1..12 {
        let alias = format!("*a{}", level - 1);
        bomb += &format!("a{level}: &a{level} [{}]\n", [alias.as_str(); 10].join(", "));
        tower += &format!("a{level}: &a{level} {}{alias}{}\n", "[".repeat(99), "]".repeat(99));
    }
    let nest = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    for (text, limit) in [
        (bomb, "alias expansion limit"),
        (tower, "nesting limit"),
        (format!("{HEAD}a: {nest}"), "nesting limit"),
        (format!("{{\"a\": {nest}}}"), "nesting limit"),
        (format!("{{\"a\": [{}1]}}", "1,".repeat(2_000_000)), "1500000 values"),
    ] {
        let run = std::thread::Builder::new().stack_size(16 << 20).spawn(|| problems(text));
        let message = &run.unwrap().join().unwrap()[0].0.message;
        assert!(message.contains(limit), "{message}");
    }
}

#[test]
fn snippets_mask_secret_values() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {k: hunter2}} # hunter2";
    let shown = snippet(secret, 0, "data.k").unwrap();
    assert!(shown.contains("{name: a}, data: {k: ***}}") && !shown.contains("hunter2"), "{shown}");

    let json = r#"{"apiVersion":"v1","kind":"Secret","data":{"k":"hunter2"}}"#;
    let neighbour = r#"{"apiVersion":"v1","kind":"ConfigMap","data":{"k":"public"}}"#;
    let list = format!(r#"{{"apiVersion":"v1","kind":"List","items":[{json},{neighbour}]}}"#);
    for text in [format!("{json}{neighbour}"), list] {
        let shown = snippet(&text, 1, "data.k").unwrap();
        assert!(shown.contains("public") && !shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn broken_secrets_show_no_values() {
    for text in [
        "apiVersion: v1\nkind: Secret\ndata:\n  k: hunter2: x\n".to_owned(),
        "apiVersion: v1\nkind: Secret\ndata:\n  k: *hunter2\n".to_owned(),
        "apiVersion: v1\nkind: Secret\ndata:\n  k: x\n  k: hunter2\n".to_owned(),
        "apiVersion: v1\nkind: Secret\n---\nhunter2\n".to_owned(),
        "- {apiVersion: v1, kind: Secret, data: {k: hunter2}}\n".to_owned(),
        "{kind: Secert, data: {k: hunter2}}\n".to_owned(),
        format!("{HEAD}...\n{{kind: Secret, data: {{k: hunter2}}}}\n"),
    ] {
        let problems = problems(&text);
        assert!(!problems.is_empty() && !format!("{problems:?}").contains("hunter2"), "{problems:?}");
    }
}

#[test]
fn wide_characters_survive_the_parsers_buffer() {
    let text = "é→𝄞".repeat(9000);
    assert_eq!(
        documents(format!("{HEAD}data: {{a: {text}}}"))[0].object().unwrap().value()["data"]["a"],
        text
    );
}

#[test]
fn leading_comments_end_at_the_first_content() {
    let documents = documents(format!("---\r\n# a\r\n\r\n# b\n{HEAD}# c\n"));
    assert_eq!(documents[0].leading_comments().collect::<Vec<_>>(), ["# a", "# b"]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_written_is_read_back(spec in any_value(any_text().boxed())) {
        let object = json!({"apiVersion": "v1", "kind": "Thing", "spec": spec});
        for text in [to_yaml(&object), object.to_string(), format!("{object:#}")] {
            let documents = documents(&text);
            prop_assert_eq!(documents.len(), 1);
            prop_assert_eq!(documents[0].object().map(Object::value), Some(object.clone()), "{}", text);
        }
    }

    #[test]
    fn every_problem_lies_inside_the_file(text in "([-:,&*!|>'\"#{}\\[\\] \t\r\n\\\\é]|---|\\.\\.\\.|kind|items|<<|a){0,40}") {
        for problem in problems(&text) {
            prop_assert!(line_and_column(&problem).0 <= text.split('\n').count());
        }
    }

}
