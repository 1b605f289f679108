//! A short form of the findings of a JSON report.

use serde_json::Value;

use super::Outcome;

/// Asserts that the findings match `expected` one to one. Each is `SEVERITY RULE NAME FIELD: MESSAGE` or its start.
#[track_caller]
pub fn assert_findings(outcome: &Outcome, expected: &[&str]) {
    let report = outcome.json();
    let text = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    let line = |finding: &Value| {
        let name = finding["document"]
            .as_u64()
            .map_or(&Value::Null, |index| &report["documents"][index as usize]["name"]);
        let head = [&finding["severity"], &finding["rule"], name, &finding["field"]].map(text).join(" ");
        format!("{head}: {}", text(&finding["message"]))
    };
    let mut left: Vec<_> = report["findings"].as_array().unwrap().iter().map(line).collect();
    let mut take =
        |start: &str| left.iter().position(|line| line.starts_with(start)).map(|at| left.remove(at));
    let missing: Vec<_> = expected.iter().filter(|start| take(start).is_none()).collect();
    assert!(missing.is_empty() && left.is_empty(), "missing: {missing:#?}\nnot expected: {left:#?}");
}
