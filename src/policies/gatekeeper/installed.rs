//! The templates and constraints that the cluster holds after the apply, as far as they can be evaluated.

use std::collections::HashMap;

use serde_json::Value;

use super::action::Action;
use super::constraint::Constraint;
use super::exemptions::CONFIG_NAME;
use super::kinds::GatekeeperKind;
use super::template::{Code, Template, constraint_kind};
use super::unusable::Unusable;
use super::{crd, parameter_schema};
use crate::manifest::FieldPath;
use crate::model::{CacheKey, Checked, Diagnostic, Disposition, Rule, StateIndex};
use crate::policies::admission::{Admission, ClusterObject};
use crate::policies::findings::PolicyFindings;
use crate::policies::request::holds_secret_values;

pub(super) struct Installed<'a> {
    /// Those that a constraint uses, and those under check.
    pub templates: Vec<InstalledTemplate<'a>>,
    pub constraints: Vec<InstalledConstraint<'a>>,
}

pub(super) struct InstalledTemplate<'a> {
    pub object: ClusterObject<'a>,
    pub parsed: Template,
    pub is_sensitive: bool,
}

pub(super) struct InstalledConstraint<'a> {
    pub object: ClusterObject<'a>,
    /// The index of its template.
    pub template: usize,
    pub parsed: Constraint,
    pub action: Action,
    /// With the defaults of its schema. It may hold Secret values.
    pub value: Value,
    /// Its template's code and its parameters, to search for the names of fields.
    pub source: String,
    pub is_sensitive: bool,
    /// The digest of all that the engine sees of it and of its template.
    pub key: CacheKey,
}

/// Its kind and name, as findings give them.
pub(super) fn name_of(object: ClusterObject) -> String {
    format!("{} {}", object.written.kind, object.name())
}

impl<'a> Installed<'a> {
    /// Adds a finding for each object that is left out.
    pub fn read(admission: &Admission<'a>, findings: &mut PolicyFindings) -> Self {
        let of_kind = |kind: GatekeeperKind| {
            admission.objects.iter().copied().filter(move |one| kind.includes(one.written))
        };
        let constraints: Vec<_> = of_kind(GatekeeperKind::Constraint).collect();
        let (mut installed, mut by_kind) =
            (Self { templates: Vec::new(), constraints: Vec::new() }, HashMap::new());
        for object in of_kind(GatekeeperKind::Template) {
            let value = object.unmasked_value();
            let kind = constraint_kind(&value).to_owned();
            if matches!(object.index, StateIndex::Live(_))
                && constraints.iter().all(|one| one.written.kind != kind)
            {
                continue;
            }
            let parsed = require_known_values(object).and_then(|()| Template::parse(&value));
            let parsed = parsed.inspect_err(|fault| report(object, fault, findings)).ok();
            let usable = parsed.map(|parsed| {
                let is_sensitive = holds_secret_values(object.document);
                installed.templates.push(InstalledTemplate { object, parsed, is_sensitive });
                (installed.templates.len() - 1, crd::constraint_spec(&value))
            });
            let entry = by_kind.entry(kind).or_insert(None);
            *entry = entry.take().or(usable);
        }
        for config in of_kind(GatekeeperKind::Config).filter(|config| config.name() != CONFIG_NAME) {
            let fault =
                Unusable::invalid(FieldPath::of("metadata.name"), format!("its name must be {CONFIG_NAME}"));
            report(config, &fault, findings);
        }
        for object in constraints.into_iter().filter(|object| !is_refused_by_server(admission, *object)) {
            let read = match by_kind.get(&object.written.kind) {
                Some(Some((template, schema))) => installed.constraint(object, *template, schema),
                Some(None) => Err(unusable_template()),
                None => Err(missing_template(admission, object)),
            };
            installed
                .constraints
                .extend(read.inspect_err(|fault| report(object, fault, findings)).ok().flatten());
        }
        installed
    }

    pub fn code_of(&self, constraint: &InstalledConstraint) -> &Code {
        &self.templates[constraint.template].parsed.code
    }

    /// `None` if it does nothing at admission.
    fn constraint(
        &self,
        object: ClusterObject<'a>,
        template: usize,
        schema: &Value,
    ) -> Result<Option<InstalledConstraint<'a>>, Unusable> {
        require_known_values(object)?;
        let mut value = object.unmasked_value();
        parameter_schema::apply_defaults(schema, &mut value["spec"]);
        let (parsed, of_template) = (Constraint::parse(&value)?, &self.templates[template]);
        let code = &of_template.parsed.code;
        let generated = parsed.generated_policy_action.filter(|_| matches!(code, Code::Cel(_)));
        let is_sensitive = of_template.is_sensitive || holds_secret_values(object.document);
        Ok(parsed.action.max(generated).map(|action| InstalledConstraint {
            source: format!("{} {}", code.searchable(), value["spec"]["parameters"]),
            key: CacheKey::of(&(code, value.to_string(), is_sensitive)),
            object,
            template,
            parsed,
            action,
            value,
            is_sensitive,
        }))
    }
}

/// That has a finding of its own.
fn is_refused_by_server(admission: &Admission, object: ClusterObject) -> bool {
    matches!(object.index, StateIndex::Desired(index) if admission.view.results[index].checks.create == Checked::Failed)
}

fn require_known_values(object: ClusterObject) -> Result<(), Unusable> {
    match object.placeholders().iter().find(|unknown| unknown.path.starts_with(&FieldPath::of("spec"))) {
        Some(unknown) => Err(Unusable::Unsupported(format!("the value of {} is not known", unknown.path))),
        None => Ok(()),
    }
}

pub(super) fn unusable_template() -> Unusable {
    Unusable::Unsupported("its ConstraintTemplate cannot be used".into())
}

fn missing_template(admission: &Admission, constraint: ClusterObject) -> Unusable {
    let pruned = admission.view.state.live.iter().filter(|entry| entry.disposition == Disposition::Pruned);
    let mut templates = pruned
        .filter_map(|entry| entry.document.object())
        .filter(|one| GatekeeperKind::Template.includes(one));
    match templates.any(|template| constraint_kind(&template.value()) == constraint.written.kind) {
        true => Unusable::invalid(
            FieldPath::of("kind"),
            "the apply deletes its ConstraintTemplate, and so its CRD",
        ),
        false => Unusable::Unsupported("its ConstraintTemplate was not supplied".into()),
    }
}

/// What is not under check only gets a note.
pub(super) fn report(object: ClusterObject, fault: &Unusable, findings: &mut PolicyFindings) {
    match (fault, object.index) {
        (Unusable::Invalid { field, why }, StateIndex::Desired(_)) => {
            let error =
                Diagnostic::new(Rule::Policy, format!("Gatekeeper cannot use {}: {why}", name_of(object)));
            findings.on_policy(object, error.on(field.clone()));
        }
        (Unusable::Invalid { why, .. } | Unusable::Unsupported(why) | Unusable::Unfinished(why), _) => {
            findings.skip_policy(object, &name_of(object), why)
        }
    }
}
