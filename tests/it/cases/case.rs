//! One folder of `tests/cases`. tests/cases/README.md explains the keys of its `expect.json`.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::support::{Project, files_below, repository};

/// The optional cases in which dryrun differs from kubectl, as docs/input.md says.
const KNOWN_DIFFERENCES: [&str; 3] =
    ["yaml-escape-apostrophe", "yaml-escape-line-separators", "yaml-flow-key-no-value"];

pub struct Case {
    pub name: String,
    pub expect: Expect,
    folder: PathBuf,
}

/// An unknown key is an error, so that no expectation goes unchecked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expect {
    pub verdict: Verdict,
    pub client: Option<Verdict>,
    pub exit: Option<i32>,
    pub message: Option<String>,
    pub rule: Option<String>,
    pub no_rule: Option<String>,
    pub shows: Option<String>,
    pub hides: Option<String>,
    pub stored: Option<Stored>,
    pub inputs: Option<Vec<String>>,
    #[serde(default)]
    pub args: Vec<String>,
    remote: Option<String>,
    expand: Option<Expand>,
    #[serde(default)]
    optional: bool,
    #[serde(rename = "why")]
    _why: Option<IgnoredAny>,
    #[serde(rename = "basis")]
    _basis: Option<IgnoredAny>,
    #[serde(rename = "source")]
    _source: Option<IgnoredAny>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Accept,
    Reject,
}

#[derive(Deserialize)]
pub struct Stored {
    pub path: String,
    pub values: Vec<Value>,
}

#[derive(Deserialize)]
struct Expand {
    token: String,
    with: String,
    times: usize,
}

impl Case {
    /// Every case but the known differences, by name.
    pub fn all() -> Vec<Self> {
        let entries = fs::read_dir(repository().join("tests/cases")).unwrap().map(|entry| entry.unwrap());
        let folders = entries.filter(|entry| entry.path().is_dir());
        let mut cases: Vec<_> =
            folders.map(|entry| Self::read(entry.file_name().to_str().unwrap())).collect();
        cases.retain(|case| !(case.expect.optional && KNOWN_DIFFERENCES.contains(&case.name.as_str())));
        cases.sort_by(|a, b| a.name.cmp(&b.name));
        cases
    }

    pub fn read(name: &str) -> Self {
        let folder = repository().join("tests/cases").join(name);
        let json = fs::read(folder.join("expect.json")).unwrap_or_else(|error| panic!("{name}: {error}"));
        let expect = serde_json::from_slice(&json).unwrap_or_else(|error| panic!("{name}: {error}"));
        Self { name: name.to_owned(), expect, folder }
    }

    /// The first word of the name, such as `yaml`.
    pub fn family(&self) -> &str {
        self.name.split('-').next().unwrap()
    }

    pub fn has_folder(&self, name: &str) -> bool {
        self.folder.join(name).is_dir()
    }

    /// Whether the case can be one of many in a single run of dryrun.
    ///
    /// It must name its objects or their namespace after itself, so that they meet no others, and it
    /// must expect nothing of the run as a whole.
    pub fn can_share_a_server(&self) -> bool {
        let Expect { exit, no_rule, shows, hides, inputs, remote, .. } = &self.expect;
        let is_about_whole_run = exit.is_some()
            || inputs.is_some()
            || [no_rule, shows, hides, remote].iter().any(|key| key.is_some());
        // Without its zero bytes, UTF-16 can be searched too. The name of a CRD has no hyphens.
        let has_own_name = |file: &PathBuf| {
            let bytes = fs::read(self.folder.join("new").join(file)).unwrap();
            String::from_utf8_lossy(&bytes).replace(['\0', '-'], "").contains(&self.name.replace('-', ""))
        };
        !is_about_whole_run
            && !self.folder.join("dryrun.toml").exists()
            && files_below(&self.folder.join("new")).iter().any(has_own_name)
    }

    /// Whether the case says that dryrun skips something, by an option or by the rule that it expects.
    pub fn is_about_skipping(&self) -> bool {
        self.expect.rule.as_deref() == Some("not-checked")
            || self.expect.args.iter().any(|word| {
                ["--ignore-missing-crds", "--skip", "--exclude"].iter().any(|option| word.starts_with(option))
            })
    }

    /// Copies the case's files into `project`, with `prefix` before each name.
    pub fn copy_into(&self, project: &Project, prefix: &str) {
        for file in files_below(&self.folder).iter().filter(|file| *file != Path::new("expect.json")) {
            let mut bytes = fs::read(self.folder.join(file)).unwrap();
            if let Some(Expand { token, with, times }) = &self.expect.expand {
                bytes = String::from_utf8(bytes).unwrap().replace(token, &with.repeat(*times)).into();
            }
            project.write(&format!("{prefix}{}", file.display()), bytes);
        }
        if let Some(url) = &self.expect.remote {
            project.git(&format!("-C {prefix}new init"));
            project.git(&format!("-C {prefix}new remote add origin {url}"));
        }
    }
}
