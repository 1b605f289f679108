use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::diagnostic::Diagnostic;
use super::document::Document;
use super::finding::Finding;
use super::locate::DocumentLocator;
use super::read::read_documents;
use super::rule::Rule;
use crate::manifest::{FieldPath, Object, PathStep, Redactor, SourceFile, to_yaml};

const HEAD: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

fn documents(text: impl AsRef<[u8]>) -> Vec<Document> {
    read_documents(SourceFile::decode("in.yaml", text.as_ref().to_vec())).documents
}

fn findings(text: impl AsRef<[u8]>) -> Vec<Finding> {
    let mut locator = DocumentLocator::default();
    let documents = documents(text);
    let diagnostics = documents.iter().flat_map(|d| d.diagnostics.iter().map(move |r| (d, r.clone())));
    diagnostics.map(|(document, diagnostic)| locator.finding(document, diagnostic)).collect()
}

fn place(finding: &Finding) -> (usize, usize) {
    let position = finding.location.as_ref().unwrap().position.unwrap();
    (position.line, position.column)
}

fn snippet(text: &str, index: usize, path: &str) -> Option<String> {
    let diagnostic = Diagnostic::new(Rule::Server, "").on(FieldPath::of(path));
    let finding = DocumentLocator::default().finding(&documents(text)[index], diagnostic);
    finding.location.unwrap().snippet.map(|snippet| snippet.text)
}

#[test]
fn a_syntax_error_has_a_place_and_spares_its_neighbours() {
    let text = format!("{HEAD}---\n{HEAD}data:\n  é: a: b\n---\n{HEAD}");
    let readable: Vec<_> = documents(&text).iter().map(|d| d.object().is_some()).collect();
    assert_eq!(readable, [true, false, true]);
    assert_eq!(place(&findings(&text)[0]), (9, 7));
}

#[test]
fn an_unclosed_quote_is_blamed_where_it_opens() {
    assert_eq!(place(&findings(format!("{HEAD}data:\n  a: \"x\n  b: c\n"))[0]), (5, 6));
}

#[test]
fn the_usual_accidents_are_named() {
    for (body, cause) in [
        ("data:\n  a: {{ .Values.a }}\n", "unrendered template"),
        ("{{- if .Values.on }}\ndata: {}\n{{- end }}\n", "unrendered template"),
        ("data:\n\ta: b\n", "not tabs"),
        ("data:\n  a: *.example.com\n", "must be quoted"),
        ("data:\n  a: \"\\d\"\n", "single quotes"),
        ("<<<<<<< HEAD\ndata: {}\n=======\n>>>>>>> main\n", "merge conflict"),
        ("data: a\0\n", "UTF-16"),
    ] {
        let help = findings(format!("{HEAD}{body}"))[0].help.join("");
        assert!(help.contains(cause), "{body:?}: {help}");
    }
    assert!(findings("apiversion: v1\nkind: Pod\n")[0].message.contains("did you mean `apiVersion`"));
}

#[test]
fn overriding_a_merged_key_is_no_duplicate() {
    let merged = format!("{HEAD}x: &x {{a: b}}\ndata:\n  <<: *x\n  a: c\n");
    assert_eq!(findings(&merged), []);
    assert_eq!(findings(format!("{merged}  a: d\n"))[0].rule, Rule::DuplicateKey);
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
        let run = std::thread::Builder::new().stack_size(16 << 20).spawn(|| findings(text));
        let message = &run.unwrap().join().unwrap()[0].message;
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
        let findings = findings(&text);
        assert!(!findings.is_empty() && !format!("{findings:?}").contains("hunter2"), "{findings:?}");
    }
}

#[test]
fn the_redactor_knows_each_spelling_and_spares_other_words() {
    let mut redactor = Redactor::default();
    redactor.learn_secret(&json!({"data": {"a": "aHVudGVyMg=="}, "stringData": {"b": "al", "c": "x\"y"}}));
    assert_eq!(
        redactor.redact(r#"Invalid value al: hunter2, aHVudGVyMg==, "x\"y""#),
        r#"Invalid value ***: ***, ***, "***""#
    );
}

#[test]
fn follows_each_spelling_of_a_path() {
    let object = json!({"metadata": {"labels": {"a": "", "a.b/c": ""}}, "spec": {
        "template": {"metadata": {"labels": {}}},
        "ports": [{"name": "x]", "port": 1}, {"port": 80}], "set": ["p", "q"]}});
    for (spelling, path, rest) in [
        ("spec.ports[1].port", "spec.ports[1].port", ""),
        (".spec.ports[name=\"x]\"].port", "spec.ports[0].port", ""),
        (".spec.ports[port=80,protocol=\"TCP\"]", "spec.ports[1]", ""),
        (".spec.set[=\"q\"]", "spec.set[1]", ""),
        (".metadata.labels.a.b/c", "metadata.labels[a.b/c]", ""),
        ("metadata.labels[a]", "metadata.labels.a", ""),
        ("spec.template.labels", "spec.template.metadata.labels", ""),
        ("spec.ports[0].absent", "spec.ports[0]", ".absent"),
        ("spec.ports[7]", "spec.ports", "[7]"),
    ] {
        let (found, left) = FieldPath::follow(spelling, &object);
        assert_eq!((found.to_string().as_str(), left), (path, rest));
    }
}

fn any_text() -> impl Strategy<Value = String> {
    let typed = ["no", "0644", "1e3", "~", "<<", "---", "a\n---\nb", " a", "a\n\n", "0x1F", "1_0", ".inf"];
    prop_oneof![
        any::<String>(),
        "[ -~\t\n\r\u{85}\u{2028}\u{feff}]{0,12}",
        prop::sample::select(typed.to_vec()).prop_map(String::from)
    ]
}

fn any_value(key: BoxedStrategy<String>) -> impl Strategy<Value = Value> {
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

fn all_paths(path: FieldPath, value: &Value) -> Vec<FieldPath> {
    let below = path.children(value).into_iter().flat_map(|(path, child)| all_paths(path, child));
    below.chain([path.clone()]).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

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
    fn every_finding_lies_inside_the_file(text in "([-:,&*!|>'\"#{}\\[\\] \t\r\n\\\\é]|---|\\.\\.\\.|kind|items|<<|a){0,40}") {
        for finding in findings(&text) {
            prop_assert!(place(&finding).0 <= text.split('\n').count());
        }
    }

    #[test]
    fn a_printed_path_is_followed_back(value in any_value("[a-c./]{1,3}".boxed())) {
        for path in all_paths(FieldPath::default(), &value) {
            let spelling = path.to_string();
            let (found, rest) = FieldPath::follow(&spelling, &value);
            // `a.b` may also be one key, which the server's spelling cannot tell apart.
            let ambiguous = found.steps().iter().any(|step| matches!(step, PathStep::Key(key) if key.contains('.') && !spelling.contains(&format!("[{key}]"))));
            prop_assert!(ambiguous || (found == path && rest.is_empty()), "{} became {}", path, found);
        }
    }

    #[test]
    fn any_spelling_leads_to_a_field_that_exists(spelling in "[a-c.=,\"0-2\\[\\]é]{0,16}", value in any_value("[a-c.]{0,2}".boxed())) {
        let (path, rest) = FieldPath::follow(&spelling, &value);
        prop_assert!(path.get(&value).is_some() && spelling.ends_with(rest));
    }
}

#[test]
fn a_secret_value_is_found_as_templates_spell_it() {
    let mut secrets = Redactor::default();
    secrets.learn("it's a p@ss/word");
    for spelt in ["'it''s a p@ss/word'", "it's a\n    p@ss/word", "it%27s+a+p%40ss%2Fword"] {
        assert_eq!(secrets.redact(spelt).trim_matches('\''), "***", "{spelt}");
    }
    for user in ["u:", "us:", "use:"] {
        let encoded =
            base64::Engine::encode(&base64::prelude::BASE64_STANDARD, format!("{user}it's a p@ss/word@host"));
        assert!(secrets.redact(&encoded).len() <= encoded.len() - 17, "{user}");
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
