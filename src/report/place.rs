//! Where a finding points, in the terms of a code host: a file below the repository's root.

use std::path::{Path, PathBuf};

use super::model::Report;
use crate::manifest::Position;
use crate::model::Finding;
use crate::paths::work_tree;

pub(super) struct Place {
    pub file: File,
    pub position: Option<Position>,
}

pub(crate) enum File {
    /// From the repository's root.
    InRepository(String),
    /// An absolute path.
    Outside(String),
    /// A name such as `<stdin>` or `main:app.yaml`.
    NotOnDisk(String),
}

impl File {
    pub fn name(&self) -> &str {
        let (Self::InRepository(name) | Self::Outside(name) | Self::NotOnDisk(name)) = self;
        name
    }
}

/// The git work tree around the working folder, or else that folder.
pub(super) struct Repository {
    root: PathBuf,
}

impl Repository {
    pub fn find() -> Self {
        let working = Path::new(".").canonicalize().unwrap_or_default();
        let root = work_tree(&working).unwrap_or(&working);
        Self { root: root.to_owned() }
    }

    /// Code hosts drop or refuse a finding with no file, so it gets the nearest one.
    pub fn place_of(&self, report: &Report, finding: &Finding) -> Place {
        let document = report.document_of(finding);
        let Some(location) = &finding.location else {
            let nearest = document.or_else(|| report.documents.iter().find(|first| first.run == finding.run));
            return Place { file: self.file(nearest.map_or(".", |document| &document.file)), position: None };
        };
        let file = self.file(&location.file);
        let template = document.and_then(|document| document.template.as_deref());
        match (&file, template.map(|template| self.file(template))) {
            (File::Outside(_) | File::NotOnDisk(_), Some(template @ File::InRepository(_))) => {
                Place { file: template, position: None }
            }
            _ => Place { file, position: location.position },
        }
    }

    fn file(&self, name: &str) -> File {
        let Ok(real) = Path::new(name).canonicalize() else { return File::NotOnDisk(name.to_owned()) };
        match real.strip_prefix(&self.root) {
            Ok(inside) if inside.as_os_str().is_empty() => File::InRepository(".".to_owned()),
            Ok(inside) => File::InRepository(inside.to_string_lossy().into_owned()),
            Err(_) => File::Outside(real.to_string_lossy().into_owned()),
        }
    }
}
