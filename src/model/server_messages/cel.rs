//! The errors of the CEL compiler.

use super::parts::split_value;
use crate::model::status::Status;

/// One complaint about a CEL expression.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum CelError {
    /// From the parser, or from one of the macros that every CEL environment has.
    Syntax(String),
    /// There is no such variable or function, or none for these arguments.
    Unknown {
        name: String,
        complaint: String,
    },
    NotBoolean,
    Other(String),
}

/// The first thing that the server has against a field of an admission policy, without the field's value.
pub(crate) fn cel_complaint(message: &str) -> String {
    let detail = message.strip_prefix("Invalid value: ").map_or(message, |rest| split_value(rest).1);
    let first = detail.trim_start_matches("compilation failed: ").lines().next().unwrap_or_default();
    let first = first.split(" expecting {").next().unwrap_or(first).trim_end_matches(" (in container '')");
    first.replace("ERROR: <input>:", "at ")
}

/// Why an expression of an admission policy failed, from the denial that says so.
pub(crate) fn cel_runtime_error(denial: &str) -> Option<&str> {
    Some(denial.split_once("' resulted in error: ")?.1)
}

/// What the server has against the one validation of an admission policy.
pub(crate) fn cel_errors(status: &Status) -> Vec<CelError> {
    // https://github.com/google/cel-go/tree/master/parser
    const OF_PARSER: [&str; 7] = [
        "invalid argument to has() macro",
        "argument must be a simple name",
        "argument is not an identifier",
        "reserved identifier: ",
        "invalid int literal",
        "invalid uint literal",
        "invalid double literal",
    ];
    const OF_NAME: [&str; 2] = ["undeclared reference to '", "found no matching overload for '"];
    let causes = status.details.causes.iter().filter(|cause| cause.field == "spec.validations[0].expression");
    let mut details =
        causes.filter_map(|cause| Some(split_value(cause.message.strip_prefix("Invalid value: ")?).1));
    let Some(detail) = details.next() else { return Vec::new() };
    let Some(list) = detail.strip_prefix("compilation failed: ") else {
        let is_other_type = detail.starts_with("must evaluate to bool");
        return vec![if is_other_type { CelError::NotBoolean } else { CelError::Other(detail.to_owned()) }];
    };
    // Each is `ERROR: <input>:LINE:COLUMN: WORDS`. The lines that show the source start with a bar.
    let complaints =
        list.lines().filter_map(|line| Some(line.strip_prefix("ERROR: <input>:")?.split_once(": ")?.1));
    let classify = |words: &str| {
        let complaint = words.trim_end_matches(" (in container '')").to_owned();
        if let Some(words) = words.strip_prefix("Syntax error: ") {
            // The rest lists every token of the grammar.
            CelError::Syntax(words.split(" expecting {").next().unwrap_or(words).to_owned())
        } else if OF_PARSER.iter().any(|start| words.starts_with(start)) {
            CelError::Syntax(complaint)
        } else if let Some(rest) = OF_NAME.iter().find_map(|start| words.strip_prefix(start)) {
            CelError::Unknown { name: rest.split('\'').next().unwrap_or(rest).to_owned(), complaint }
        } else {
            CelError::Other(complaint)
        }
    };
    complaints.map(classify).collect()
}
