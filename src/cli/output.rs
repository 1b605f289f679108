//! Writes the report to standard output and to files.

use std::collections::HashSet;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use dryrun::{Format, RenderOptions, Report};
use indexmap::IndexMap;

use super::Status;
use super::console::Verbosity;
use super::settings::Settings;
use super::words::{Color, ReportFile};

const STDOUT: &str = "-";

pub struct Output {
    pub format: Format,
    options: RenderOptions,
    files: Vec<ReportFile>,
    /// One for each check.
    defaulted: Vec<Option<PathBuf>>,
}

/// Whether anybody still reads standard output.
#[derive(PartialEq)]
pub enum Reader {
    Present,
    Gone,
}

impl Output {
    pub fn new(settings: Settings, defaulted: Vec<Option<PathBuf>>, verbosity: Verbosity) -> Self {
        let mut options = RenderOptions::default();
        options.fail_on = settings.fail_on.unwrap_or(options.fail_on);
        options.only_failures = verbosity == Verbosity::Quiet;
        options.color = match settings.color.unwrap_or_default() {
            Color::Always => true,
            Color::Never => false,
            Color::Auto => anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never,
        };
        Self { format: settings.format.unwrap_or_default(), options, files: settings.report, defaulted }
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().map(|file| &file.path).chain(self.defaulted.iter().flatten())
    }

    pub fn refuse_to_overwrite<'a>(&self, inputs: impl Iterator<Item = &'a Path>) -> anyhow::Result<()> {
        let inputs: HashSet<_> = inputs.collect();
        for output in self.paths().filter(|path| *path != Path::new(STDOUT)) {
            let Ok(real) = output.canonicalize() else { continue };
            if inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == real)) {
                bail!(
                    "{} is an input, and would be overwritten; write elsewhere, or --exclude it if dryrun wrote it",
                    output.display()
                );
            }
        }
        Ok(())
    }

    /// `reports` has one for each check.
    pub fn emit(&self, reports: Vec<Report>, elapsed: Duration) -> anyhow::Result<(Status, Reader)> {
        // Only now is it known which files of a folder, a chart or an overlay hold objects.
        let objects =
            reports.iter().flat_map(|report| &report.documents).filter(|document| document.kind.is_some());
        self.refuse_to_overwrite(objects.map(|document| Path::new(&document.file)))?;

        let mut defaulted: IndexMap<&Path, Report> = IndexMap::new();
        let mut report = Report::default();
        for (part, path) in reports.into_iter().zip(&self.defaulted) {
            if let Some(path) = path {
                defaulted.entry(path).or_default().append(part.clone());
            }
            report.append(part);
        }
        report.elapsed = elapsed;

        let reader = print(&report.render_with(self.format, self.options))?;
        let mut whole = RenderOptions::default();
        whole.fail_on = self.options.fail_on;
        for file in &self.files {
            write(&file.path, &report.render_with(file.format, whole))?;
        }
        for (path, part) in defaulted {
            let is_json = path.extension().is_some_and(|extension| extension == "json");
            write(path, &if is_json { part.defaulted_json() } else { part.defaulted_yaml() })?;
        }
        Ok((if report.fails(self.options.fail_on) { Status::Findings } else { Status::Passed }, reader))
    }
}

/// A closed pipe is no error: the reader has seen what it wanted.
pub fn print(text: &str) -> anyhow::Result<Reader> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(Reader::Gone),
        outcome => outcome.map(|()| Reader::Present).context("cannot write to standard output"),
    }
}

fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    if path == Path::new(STDOUT) {
        return print(text).map(drop);
    }
    let write = || {
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        std::fs::write(path, text)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
