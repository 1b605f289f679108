//! One document of the input, and where it came from.

use std::sync::Arc;

use super::Redactor;
use super::field_path::FieldPath;
use super::object::Object;
use super::remark::Remark;
use super::rendered::{Applier, Owner, Rendered, Written};
use super::source_file::SourceFile;
use super::split::Piece;

#[derive(Debug, Clone)]
pub(crate) struct Document {
    pub file: Arc<SourceFile>,
    pub(super) piece: Piece,
    /// Its index among the `items`, where the piece is a List.
    pub(super) item: Option<usize>,
    /// The offset of its first character.
    pub(super) start: usize,
    /// The Helm template that rendered it.
    pub template: Option<String>,
    pub content: Content,
    /// What reading it had to say.
    pub remarks: Vec<Remark>,
    /// If a renderer made it, `file` is the name of its source, without the text.
    pub(super) rendered: Option<Box<Rendered>>,
}

#[derive(Debug, Clone)]
pub(crate) enum Content {
    Object(Object),
    /// A mapping with neither `apiVersion` nor `kind`, as in a values file.
    Foreign,
    Unreadable,
}

impl Document {
    pub fn object(&self) -> Option<&Object> {
        match &self.content {
            Content::Object(object) => Some(object),
            Content::Foreign | Content::Unreadable => None,
        }
    }

    pub fn line(&self) -> usize {
        match self.rendered.as_ref().map(|rendered| &rendered.written) {
            None => self.file.line_number(self.start),
            Some(Written::As(written) | Written::Elsewhere(written)) => written.line(),
            Some(Written::InFile) => 1,
            Some(Written::InTemplate(template)) => {
                let kind = self.object().and_then(|object| template.span(object, &FieldPath::default()));
                kind.map_or(1, |kind| template.file.line_number(kind.start))
            }
        }
    }

    pub fn rendered_from(self, file: &str, rendered: Rendered) -> Self {
        Self {
            file: Arc::new(SourceFile::decode(file, Vec::new())),
            rendered: Some(Box::new(rendered)),
            ..self
        }
    }

    pub fn owner(&self) -> Option<&Arc<Owner>> {
        Some(&self.rendered.as_ref()?.owner)
    }

    pub fn applier(&self) -> Applier {
        self.rendered.as_ref().map_or(Applier::Configured, |rendered| rendered.applier)
    }

    /// The Secret values that a renderer may have put in it.
    pub fn secrets(&self) -> Option<&Redactor> {
        Some(&self.rendered.as_ref()?.secrets)
    }

    /// Why the server is not asked about it.
    pub fn withheld(&self) -> Option<&str> {
        self.rendered.as_ref()?.withheld.as_deref()
    }

    /// Only a rendered document can be withheld. The first reason stands.
    pub fn withhold(&mut self, why: &str) {
        if let Some(rendered) = &mut self.rendered {
            rendered.withheld.get_or_insert_with(|| why.to_owned());
        }
    }

    pub fn default_namespace(&mut self, namespace: &str) {
        if let Content::Object(object) = &mut self.content {
            object.namespace.get_or_insert_with(|| namespace.to_owned());
        }
    }

    /// Sets labels or annotations, as a tool does before it applies. What is malformed is left to the server.
    pub fn set_metadata<'a>(&mut self, map: &str, entries: impl IntoIterator<Item = (&'a str, &'a str)>) {
        let mut entries = entries.into_iter().peekable();
        let (Content::Object(object), Some(_)) = (&mut self.content, entries.peek()) else { return };
        let mut value = object.value();
        if value["metadata"].is_object()
            && (value["metadata"][map].is_object() || value["metadata"][map].is_null())
        {
            entries.for_each(|(key, text)| value["metadata"][map][key] = text.into());
            object.json = value.to_string().into();
        }
    }
}
