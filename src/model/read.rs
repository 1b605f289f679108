//! Reads a file into documents, with a diagnostic for each problem of the parser.

use super::apply_options::ApplyOptions;
use super::diagnostic::Diagnostic;
use super::document::Document;
use super::inputs::DocumentSet;
use super::rule::Rule;
use crate::manifest::{ParsedFile, ReadProblem, ReadProblemKind, SourceFile, Target, parse_file};

pub(crate) fn read_documents(file: SourceFile) -> DocumentSet {
    read_documents_unless(file, |_| false)
}

/// Leaves out the YAML documents whose text `is_unwanted`, without parsing them.
pub(crate) fn read_documents_unless(file: SourceFile, is_unwanted: impl Fn(&str) -> bool) -> DocumentSet {
    let ParsedFile { documents, problems } = parse_file(file, is_unwanted);
    let documents = documents.into_iter().map(|(parsed, problems)| {
        // `helm template` writes this comment above each document.
        let template = parsed
            .leading_comments()
            .find_map(|line| line.strip_prefix("# Source: "))
            .map(|template| template.trim().to_owned());
        Document {
            template,
            parsed,
            diagnostics: problems.into_iter().map(diagnostic).collect(),
            apply: ApplyOptions::default(),
            skip: None,
            unstable: Vec::new(),
            replaced: Vec::new(),
            data_files: Vec::new(),
            derived_mutations: Vec::new(),
            placeholders: Vec::new(),
            rendered: None,
        }
    });
    let findings =
        problems.into_iter().map(|(location, problem)| diagnostic(problem).into_finding(Some(location)));
    DocumentSet { documents: documents.collect(), findings: findings.collect(), units: Vec::new() }
}

fn diagnostic(problem: ReadProblem) -> Diagnostic {
    let rule = match problem.kind {
        ReadProblemKind::DuplicateKey { .. } => Rule::DuplicateKey,
        ReadProblemKind::InvalidUtf8 | ReadProblemKind::DroppedText => Rule::LostContent,
        ReadProblemKind::Malformed
        | ReadProblemKind::NotAnObject
        | ReadProblemKind::MissingType
        | ReadProblemKind::MalformedList
        | ReadProblemKind::WrongType { .. } => Rule::Syntax,
    };
    let mut diagnostic = Diagnostic::new(rule, problem.message).about(&problem.kind).with_help(problem.help);
    diagnostic.target = Target::Span(problem.span);
    diagnostic
}
