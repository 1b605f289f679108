//! One document of the input, with what its source knows about it.

use std::sync::Arc;

use super::applied_by::AppliedBy;
use super::apply_options::ApplyOptions;
use super::deploy_unit::{DeployUnit, UnitId};
use super::diagnostic::Diagnostic;
use super::mutation::DerivedMutation;
use super::rendered::{EmbeddingDocument, Rendered, Written};
use super::replaced_field::ReplacedField;
use super::skip_reason::SkipReason;
use super::value_origins::{DataFiles, ObjectField, ValueHolder, ValueOrigins};
use crate::manifest::{Content, FieldPath, Object, ParsedDocument, Redactor, SourceFile, locate_in_template};

#[derive(Debug, Clone)]
pub(crate) struct Document {
    /// If a renderer made it, its `file` has the name of the source file and no text.
    pub parsed: ParsedDocument,
    /// The Helm template that rendered it.
    pub template: Option<String>,
    /// What reading and rendering it had to say.
    pub diagnostics: Vec<Diagnostic>,
    pub apply: ApplyOptions,
    /// Why the server is not asked about it.
    pub skip: Option<Skip>,
    /// The fields into which a renderer put a placeholder, or something that it computed from one.
    pub placeholders: Vec<Placeholder>,
    /// The fields that differ on every rendering.
    pub unstable: Vec<FieldPath>,
    /// The fields that also differ from what an earlier rendering has left on the cluster.
    pub replaced: Vec<ReplacedField>,
    pub data_files: DataFiles,
    /// What a policy engine changes in the objects that its controller creates.
    pub derived_mutations: Vec<DerivedMutation>,
    pub(super) rendered: Option<Box<Rendered>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Skip {
    pub reason: SkipReason,
    /// Completes "skipped 2 documents: …".
    pub explanation: String,
}

/// A field whose real value cannot be known here.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Placeholder {
    pub path: FieldPath,
    pub reason: SkipReason,
    pub value_type: ValueType,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum ValueType {
    /// The real value has the placeholder's type, as SOPS records it.
    Same,
    /// A template or a substitution may give the real value any type.
    Unknown,
}

/// The documents that are applied together.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum DocumentGroup<'a> {
    Unit(&'a UnitId),
    File(&'a str),
}

impl Document {
    pub fn group(&self) -> DocumentGroup<'_> {
        self.unit_id().map_or(DocumentGroup::File(self.file()), DocumentGroup::Unit)
    }

    pub fn object(&self) -> Option<&Object> {
        self.parsed.object()
    }

    /// The name of its file in reports.
    pub fn file(&self) -> &str {
        &self.parsed.file.name
    }

    pub fn line(&self) -> usize {
        let location = match self.rendered.as_ref().map(|rendered| &rendered.written) {
            None => return self.parsed.line(),
            Some(Written::As(written) | Written::Verbatim { document: written, .. }) => {
                return written.line();
            }
            Some(Written::InFile) => None,
            Some(Written::Elsewhere { line, .. } | Written::Within { line, .. }) => return *line,
            Some(Written::InTemplate(template)) => self.object().and_then(|object| {
                locate_in_template(template, object, &serde_json::Value::Null, &FieldPath::default())
            }),
        };
        location.and_then(|location| location.position).map_or(1, |position| position.line)
    }

    pub fn rendered_from(mut self, file: &str, rendered: Rendered) -> Self {
        self.parsed.file = Arc::new(SourceFile::decode(file, Vec::new()));
        Self { rendered: Some(Box::new(rendered)), ..self }
    }

    /// `None` for a plain file.
    pub fn unit(&self) -> Option<&Arc<DeployUnit>> {
        Some(&self.rendered.as_ref()?.unit)
    }

    pub fn unit_id(&self) -> Option<&UnitId> {
        self.unit().map(|unit| &unit.id)
    }

    /// The cluster that it is applied to, unless that is the local one.
    pub fn cluster(&self) -> &Option<String> {
        self.unit().map_or(&None, |unit| &unit.destination.remote)
    }

    /// `None` for a plain file.
    pub fn written(&self) -> Option<&Written> {
        Some(&self.rendered.as_ref()?.written)
    }

    pub fn applied_by(&self) -> AppliedBy {
        self.rendered.as_ref().map(|rendered| rendered.applied_by.clone()).unwrap_or_default()
    }

    /// The Secret values that a renderer may have put in it.
    pub fn secrets(&self) -> Option<&Redactor> {
        Some(&self.rendered.as_ref()?.secrets)
    }

    /// Adds to the values that are masked wherever the document is shown.
    pub fn hide(&mut self, secrets: &Redactor) {
        self.rendered.iter_mut().for_each(|rendered| rendered.secrets.absorb(secrets));
    }

    /// For the objects whose templates it holds.
    pub fn as_embedding(&self) -> Arc<EmbeddingDocument> {
        let written = self.rendered.as_ref().map(|rendered| rendered.written.clone());
        Arc::new(EmbeddingDocument { parsed: self.parsed.clone(), written })
    }

    /// Replaces the object's body. Its type, name and namespace must stay the same.
    pub fn set_value(&mut self, value: &serde_json::Value) {
        if let Content::Object(object) = &mut self.parsed.content {
            object.json = value.to_string().into();
        }
    }

    /// `None` for a plain file.
    pub fn origins(&self) -> Option<&ValueOrigins> {
        Some(&self.rendered.as_ref()?.origins)
    }

    /// One of its fields, as a place that sets Helm values or Flux variables.
    pub fn field(&self, path: FieldPath) -> Option<ObjectField> {
        let written = match self.rendered.as_ref().map(|rendered| &rendered.written) {
            None => Some((Arc::new(self.parsed.clone()), FieldPath::default())),
            Some(Written::As(document)) => Some((document.clone(), FieldPath::default())),
            Some(Written::Verbatim { document, below }) => Some((document.clone(), below.clone())),
            Some(Written::Within { embedding, .. }) => match &embedding.document.written {
                None => Some((Arc::new(embedding.document.parsed.clone()), embedding.field.clone())),
                Some(Written::As(document)) => Some((document.clone(), embedding.field.clone())),
                Some(_) => None,
            },
            Some(_) => None,
        };
        let holder = ValueHolder {
            object: self.object()?.clone(),
            file: self.file().to_owned(),
            written,
            data_files: self.data_files.clone(),
            variables: self.origins().map(|origins| origins.variables.clone()).unwrap_or_default(),
            secrets: self.secrets().cloned().unwrap_or_default(),
        };
        Some(ObjectField { holder: Arc::new(holder), path })
    }

    /// Keeps it from the server. The first reason stands.
    pub fn skip(&mut self, reason: SkipReason, explanation: impl Into<String>) {
        self.skip.get_or_insert_with(|| Skip { reason, explanation: explanation.into() });
    }

    pub fn default_namespace(&mut self, namespace: &str) {
        if let Content::Object(object) = &mut self.parsed.content {
            object.namespace.get_or_insert_with(|| namespace.to_owned());
        }
    }

    /// Names an object that has only a `generateName`, as Argo CD does for a hook.
    pub fn set_name(&mut self, name: String) {
        let Content::Object(object) = &mut self.parsed.content else { return };
        let mut value = object.value();
        FieldPath::of("metadata.name").set(&mut value, name.as_str().into());
        (object.json, object.name) = (value.to_string().into(), Some(name));
    }

    /// Changes the object's fields, but not its kind, namespace or name.
    pub fn edit(&mut self, change: impl FnOnce(&mut serde_json::Value)) {
        let Content::Object(object) = &mut self.parsed.content else { return };
        let mut value = object.value();
        change(&mut value);
        object.json = value.to_string().into();
    }

    /// Sets labels or annotations, as a tool does before it applies. Malformed metadata is left for the server to refuse.
    pub fn set_metadata<'a>(&mut self, map: &str, entries: impl IntoIterator<Item = (&'a str, &'a str)>) {
        let mut entries = entries.into_iter().peekable();
        let (Content::Object(object), Some(_)) = (&mut self.parsed.content, entries.peek()) else { return };
        let mut value = object.value();
        if value["metadata"].is_object()
            && (value["metadata"][map].is_object() || value["metadata"][map].is_null())
        {
            entries.for_each(|(key, text)| value["metadata"][map][key] = text.into());
            object.json = value.to_string().into();
        }
    }
}

pub(crate) fn objects_of(documents: &[Document]) -> impl Iterator<Item = &Object> {
    documents.iter().filter_map(Document::object)
}

/// Those of `documents` that are applied to `cluster`, as [`Document::cluster`] names it.
pub(crate) fn documents_on(cluster: &Option<String>, documents: &[Document]) -> Vec<Document> {
    documents.iter().filter(|document| document.cluster() == cluster).cloned().collect()
}

/// The Secret values that renderers put in any of `documents`.
pub(crate) fn rendered_secrets<'a>(documents: impl IntoIterator<Item = &'a Document>) -> Redactor {
    let mut all = Redactor::default();
    documents.into_iter().filter_map(Document::secrets).for_each(|secrets| all.absorb(secrets));
    all
}
