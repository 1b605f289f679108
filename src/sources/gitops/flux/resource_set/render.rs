//! Renders each template of a ResourceSet with each set of inputs.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::fault::{SetFault, SetResult};
use super::inputs::InputSet;
use super::templates::{Form, ObjectTemplate};
use crate::manifest::{Object, SourceFile, parse_json, placeholder};
use crate::model::{Document, SkipReason, read_documents};
use crate::sources::failure::Failure;
use crate::sources::flux_annotations::OperatorAnnotation;
use crate::sources::gitops::flux::placeholders;
use crate::sources::gitops::go_template::{Data, Dialect, Engine, MissingKey, Problem, TemplateError};

/// For all the ResourceSets of a cluster together.
pub(super) const MAX_OBJECTS: usize = 50_000;

/// What reading a document counts for in the limit on the total size, beyond its text.
const BYTES_PER_DOCUMENT: usize = 1024;

pub(super) struct RenderedObject<'a> {
    pub document: Document,
    pub template: &'a ObjectTemplate<'a>,
}

/// The inputs of a ResourceSet that has neither `inputs` nor `inputsFrom`.
pub(super) fn no_inputs() -> InputSet {
    InputSet { values: json!({}), origin: "a ResourceSet without inputs".into() }
}

/// `room` is how many objects may still be made.
pub(super) fn render_all<'a>(
    templates: &'a [ObjectTemplate<'a>],
    sets: &[InputSet],
    room: usize,
) -> SetResult<Vec<RenderedObject<'a>>> {
    let mut engine = Engine::new(Dialect::ResourceSet);
    let sets: Vec<_> = sets.iter().map(PreparedInputs::new).collect();
    let (mut objects, mut steps_by_identity) = (Vec::new(), HashMap::new());
    for template in templates {
        // A template without inputs to render it with can still be broken.
        engine.compile(&template.text).map_err(|error| fault_of(template, error, None))?;
        for inputs in &sets {
            let mut documents = render(&mut engine, template, inputs, &inputs.data)?;
            mark_computed(&mut documents, &mut engine, template, inputs);
            for document in documents {
                let Some(object) = document.object() else { continue };
                if object.has_operator_annotation(OperatorAnnotation::NotReconciled) {
                    continue;
                }
                let Object { api_version, kind, namespace, name, .. } = object.clone();
                match steps_by_identity.insert((api_version, kind, namespace, name), template.step.index) {
                    None => objects.push(RenderedObject { document, template }),
                    Some(step) if step == template.step.index => {}
                    Some(step) => return Err(in_two_steps(object, template, step)),
                }
            }
            if objects.len() > room {
                let message = format!("the ResourceSets make more than the limit of {MAX_OBJECTS} objects");
                return Err(SetFault::broken(&template.field, "object-limit", message));
            }
        }
    }
    Ok(objects)
}

struct PreparedInputs<'a> {
    set: &'a InputSet,
    data: Data,
    /// The same inputs with digits for their placeholders, if they have any, and why the real values are unknown.
    varied: Option<(Data, SkipReason)>,
}

impl<'a> PreparedInputs<'a> {
    fn new(set: &'a InputSet) -> Self {
        let json = set.values.to_string();
        let varied = placeholder::is_in(&json).then(|| {
            // `int` makes 0 of any word, so only digits change its result.
            let values: Value =
                parse_json(placeholder::replace(&json, "4201").as_bytes()).unwrap_or_default();
            (Data::new(&values), SkipReason::for_placeholders_in(&json))
        });
        Self { set, data: Data::new(&set.values), varied }
    }
}

fn render(
    engine: &mut Engine,
    template: &ObjectTemplate,
    inputs: &PreparedInputs,
    data: &Data,
) -> SetResult<Vec<Document>> {
    let to_fault = |error| fault_of(template, error, Some(inputs));
    let text = engine.render(&template.text, data, MissingKey::Error).map_err(to_fault)?;
    let documents = 1 + text.matches("\n---").count();
    engine.count_bytes(2 * text.len() + documents * BYTES_PER_DOCUMENT).map_err(to_fault)?;
    let has_placeholders = placeholder::is_in(&text);
    let mut documents = read_documents(SourceFile::decode("", text.into())).documents;
    if let Form::Resource(_) = template.form {
        documents.truncate(1);
    }
    let Some(unreadable) = documents.iter().find(|document| document.object().is_none()) else {
        return Ok(documents);
    };
    let why =
        unreadable.diagnostics.first().map_or("apiVersion and kind are not set", |first| &first.message);
    let message = format!("{} gives no valid object for {}: {why}", template.field, inputs.set.origin);
    let failure = Failure::broken("rendered-syntax", "", message);
    // A placeholder is good YAML wherever a word is, but it may stand for a whole map.
    let may_be_from_placeholder = has_placeholders
        && unreadable.parsed.file.text.lines().any(|line| placeholder::is_in(line) && !line.contains(':'));
    Err(SetFault::new(
        &template.field,
        if may_be_from_placeholder { with_placeholders(&failure) } else { failure },
    ))
}

/// Lists the fields that a function has computed from a placeholder, by rendering again with other text for it.
fn mark_computed(
    documents: &mut [Document],
    engine: &mut Engine,
    template: &ObjectTemplate,
    inputs: &PreparedInputs,
) {
    documents.iter_mut().for_each(placeholders::mark_visible);
    let Some((data, reason)) = &inputs.varied else { return };
    let value = |document: &Document| document.object().map(Object::value).unwrap_or_default();
    let others = match engine.render(&template.text, data, MissingKey::Error) {
        Ok(text) => read_documents(SourceFile::decode("", text.into())).documents,
        Err(_) => Vec::new(),
    };
    for (index, document) in documents.iter_mut().enumerate() {
        let ours = value(document);
        placeholders::add(document, placeholders::visible_fields(&ours));
        if let Some(theirs) = others.get(index).map(value).filter(|theirs| theirs["kind"] == ours["kind"]) {
            let fields = placeholders::differing_fields(&ours, &theirs);
            placeholders::add(document, fields.into_iter().map(|field| (field, *reason)).collect());
        }
    }
}

fn fault_of(template: &ObjectTemplate, error: TemplateError, inputs: Option<&PreparedInputs>) -> SetFault {
    let TemplateError { line, problem } = error;
    let may_depend_on_value =
        matches!(problem, Problem::NotAMap { .. } | Problem::Call { .. } | Problem::Execution(_));
    let may_be_from_placeholder = placeholder::is_in(template.line(line))
        && !matches!(problem, Problem::Limit(_) | Problem::MissingKey(_))
        || may_depend_on_value && inputs.is_some_and(|inputs| inputs.varied.is_some());
    let lacks_id = problem == Problem::MissingKey("id".into())
        && inputs.is_some_and(|inputs| inputs.set.values["provider"]["kind"] == "ResourceSet");
    let origin = inputs.map(|inputs| format!(", for {}", inputs.set.origin)).unwrap_or_default();
    let failure = match problem.into_failure().map_broken(|message| format!("{message}{origin}")) {
        _ if lacks_id => Failure::not_rendered(
            "it reads the id of an inline input that sets none, and Flux Operator may or may not add one",
        ),
        failure @ Failure::Broken(_) if may_be_from_placeholder => with_placeholders(&failure),
        failure => failure,
    };
    SetFault { target: template.target_of(line), failure: failure.into() }
}

fn with_placeholders(failure: &Failure) -> Failure {
    let circumstance = "with placeholders for the values that are encrypted or not in Git";
    Failure::not_rendered(format!("{circumstance}, a template fails: {}", failure.message()))
}

fn in_two_steps(object: &Object, template: &ObjectTemplate, earlier: usize) -> SetFault {
    let name = format!("{} {}", object.kind, object.name.as_deref().unwrap_or_default());
    let message = format!("{name} is a duplicate: spec.steps[{earlier}] has it too");
    SetFault::new(&template.field, Failure::broken("object-in-two-steps", name, message))
}
