use super::document::Document;
use super::finding::Finding;
use super::locate::DocumentLocator;
use super::read::read_documents;
use super::rule::Rule;
use crate::manifest::SourceFile;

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

#[test]
fn overriding_a_merged_key_is_no_duplicate() {
    let merged = format!("{HEAD}x: &x {{a: b}}\ndata:\n  <<: *x\n  a: c\n");
    assert_eq!(findings(&merged), []);
    assert_eq!(findings(format!("{merged}  a: d\n"))[0].rule, Rule::DuplicateKey);
}

#[test]
fn each_problem_of_the_parser_has_its_rule() {
    for (text, rule) in [
        (format!("{HEAD}a: b: c\n"), Rule::Syntax),
        ("kind: Pod\n".to_owned(), Rule::Syntax),
        (format!("{HEAD}...\na: b\n"), Rule::LostContent),
    ] {
        assert_eq!(findings(&text).iter().map(|finding| finding.rule).collect::<Vec<_>>(), [rule], "{text}");
    }
}
