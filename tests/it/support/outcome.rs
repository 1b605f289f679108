//! What a command did, with assertions that show all of it when they fail.

use std::process::{Command, Output};

use serde_json::Value;

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    pub fn text(&self) -> String {
        format!("{}\n{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.text());
        self
    }

    /// Asserts that `words` is on standard output or standard error.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.text().contains(words), "{words:?} is not in:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn never_says(self, words: &str) -> Self {
        assert!(!self.text().contains(words), "{words:?} is in:\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}", self.text()))
    }

    /// Each finding as `rule file:line`.
    #[track_caller]
    pub fn places(&self) -> Vec<String> {
        let place = |finding: &Value| {
            format!("{} {}:{}", finding["rule"], finding["file"], finding["line"]).replace('"', "")
        };
        self.json()["findings"].as_array().unwrap().iter().map(place).collect()
    }

    /// The messages of the findings of one rule.
    #[track_caller]
    pub fn messages(&self, rule: &str) -> Vec<String> {
        let report = self.json();
        let findings =
            report["findings"].as_array().unwrap().iter().filter(|finding| finding["rule"] == rule);
        findings.map(|finding| finding["message"].as_str().unwrap().to_owned()).collect()
    }

    /// The first line of each of those messages, which leaves out the help.
    #[track_caller]
    pub fn headlines(&self, rule: &str) -> Vec<String> {
        self.messages(rule).iter().map(|message| message.lines().next().unwrap().to_owned()).collect()
    }

    /// One field of each document, such as its `verdict`.
    #[track_caller]
    pub fn documents(&self, field: &str) -> Vec<String> {
        let text = |document: &Value| document[field].as_str().unwrap_or_default().to_owned();
        self.json()["documents"].as_array().unwrap().iter().map(text).collect()
    }
}
