//! Says what was not rendered and why, and what is wrong with the order of the rest.

use indexmap::IndexMap;

use super::inventory::Inventory;
use super::unit::{State, Unit};
use super::{order, secrets_of};
use crate::manifest::FieldPath;
use crate::model::{Diagnostic, Document, DocumentSet, LoadedUnit, Rule, SkipReason, UnitState};
use crate::rules::{Certainty, dependency_cycle, missing_dependency, unordered};
use crate::sources::render::Failure;
use crate::sources::{SourceError, helm};

/// `entry` is what findings call the entry folder.
pub(super) fn conclude(
    units: Vec<Unit>,
    mut documents: Vec<Document>,
    inventory: &Inventory,
    existing: &[Document],
    entry: String,
) -> Result<DocumentSet, SourceError> {
    let mut reading = DocumentSet::default();
    let has_unseen = units
        .iter()
        .any(|unit| !unit.is_release() && !unit.is_elsewhere() && matches!(unit.state, State::Failed(_)));
    let certainty = if has_unseen { Certainty::SomeIsUnseen } else { Certainty::AllIsSeen };
    let mut absent: IndexMap<&str, Vec<&Unit>> = IndexMap::new();
    let mut diagnostics = Vec::new();
    for unit in &units {
        let mut say = |diagnostic: Diagnostic| match unit.document {
            Some(document) => diagnostics.push((document, diagnostic)),
            None => reading.findings.push(diagnostic.in_file(&entry)),
        };
        for (index, dependency) in unit.dependencies().enumerate() {
            if inventory.get(&dependency).is_none() && !dependency.is_bootstrap() {
                say(missing_dependency::diagnostic(
                    &dependency,
                    FieldPath::of("spec.dependsOn").index(index),
                    certainty,
                ));
            }
        }
        let field = |fields: &[&str]| {
            FieldPath::of("spec")
                .key(fields.iter().find(|field| !unit.spec[**field].is_null()).unwrap_or(&""))
        };
        let state = match &unit.state {
            _ if unit.is_elsewhere() => UnitState::NotRendered(SkipReason::OtherCluster),
            State::Failed(Failure::Unavailable(_)) => UnitState::NotRendered(SkipReason::SourceUnavailable),
            State::Lacks(_) | State::Failed(_) => UnitState::Failed,
            State::New | State::Built(_) | State::Done => UnitState::Rendered,
        };
        reading.units.push(LoadedUnit { unit: unit.owner.clone(), state });
        match &unit.state {
            State::Lacks(source) => say(missing_dependency::diagnostic(
                source,
                field(&["sourceRef", "chartRef", "chart"]),
                certainty,
            )
            .with_help([format!(
                "if it is not in Git, pass --source {}/{}/{}=DIR",
                source.kind, source.namespace, source.name
            )])),
            State::Failed(Failure::Fatal(why)) => return Err(SourceError::Render(unit.secrets.redact(why))),
            State::Failed(Failure::Broken(why)) => {
                let message = format!("{} cannot be rendered: {}", unit.owner.id, unit.secrets.redact(why));
                say(Diagnostic::new(Rule::Render, message).pointing_at(field(&["path", "chartRef", "chart"])));
            }
            State::Failed(Failure::Unavailable(why)) => absent.entry(why).or_default().push(unit),
            State::New | State::Built(_) | State::Done => {}
        }
    }
    helm::withhold_spare_crds(&mut documents);
    let order = order::of(&units, &documents, existing);
    diagnostics.extend(dependency_cycle::check(&order));
    diagnostics.extend(unordered::check(&order));

    let secrets = secrets_of(&units);
    for (why, units) in &absent {
        let names: Vec<_> = units
            .iter()
            .map(|unit| format!("{}/{}", unit.reference.namespace, unit.reference.name))
            .collect();
        let diagnostic = Diagnostic::not_checked(
            SkipReason::SourceUnavailable,
            format!("{} not rendered ({}): {why}", count(units), names.join(", ").trim_start_matches('/')),
        );
        match units[0].document {
            Some(document) => diagnostics.push((document, diagnostic)),
            None => reading.findings.push(
                Diagnostic::not_checked(
                    SkipReason::SourceUnavailable,
                    format!("the entry folder was not rendered: {why}"),
                )
                .in_file(&entry),
            ),
        }
    }
    for (document, mut diagnostic) in diagnostics {
        if diagnostic.rule != Rule::Render {
            diagnostic.message = secrets.redact(&diagnostic.message);
        }
        documents[document].diagnostics.push(diagnostic);
    }
    let absent: Vec<_> = absent.into_values().flatten().filter(|unit| unit.document.is_some()).collect();
    if !absent.is_empty() {
        let all: Vec<_> = units.iter().filter(|unit| unit.document.is_some()).collect();
        let message = format!("of {}, {} could not be rendered here", count(&all), count(&absent));
        let help = "--charts, --source, --var and --with supply what is not at hand";
        reading.findings.push(
            Diagnostic::not_checked(SkipReason::NotRendered, message).with_help([help]).into_finding(None),
        );
    }
    Ok(DocumentSet { documents, ..reading })
}

fn count(units: &[&Unit]) -> String {
    let releases = units.iter().filter(|unit| unit.is_release()).count();
    let counts = [(units.len() - releases, "Kustomization"), (releases, "HelmRelease")]
        .into_iter()
        .filter(|(count, _)| *count > 0);
    counts
        .map(|(count, kind)| format!("{count} {kind}{}", if count == 1 { "" } else { "s" }))
        .collect::<Vec<_>>()
        .join(" and ")
}
