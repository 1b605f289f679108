//! Says what was not rendered and why, and what is wrong with the order of the rest.

use indexmap::IndexMap;

use super::inventory::Inventory;
use super::unit::{State, Unit};
use super::{order, secrets_of};
use crate::finding::{Finding, Rule};
use crate::manifest::{Document, FieldPath, Reading, Remark};
use crate::rules::missing_dependency::{self, Certainty};
use crate::rules::{dependency_cycle, unordered};
use crate::source::render::Failure;
use crate::source::{SourceError, helm};

/// `entry` is what findings call the entry folder.
pub(super) fn conclude(
    units: Vec<Unit>,
    mut documents: Vec<Document>,
    inventory: &Inventory,
    setting: &[Document],
    entry: String,
) -> Result<Reading, SourceError> {
    let mut reading = Reading::default();
    let has_unseen = units
        .iter()
        .any(|unit| !unit.is_release() && !unit.is_elsewhere() && matches!(unit.state, State::Failed(_)));
    let certainty = if has_unseen { Certainty::SomeIsUnseen } else { Certainty::AllIsSeen };
    let mut absent: IndexMap<&str, Vec<&Unit>> = IndexMap::new();
    let mut remarks = Vec::new();
    for unit in &units {
        let mut say = |remark: Remark| match unit.document {
            Some(document) => remarks.push((document, remark)),
            None => reading.findings.push(remark.about_file(&entry)),
        };
        for (index, dependency) in unit.dependencies().enumerate() {
            if inventory.get(&dependency).is_none() && !dependency.is_bootstrap() {
                say(missing_dependency::remark(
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
        match &unit.state {
            State::Lacks(source) => {
                say(missing_dependency::remark(source, field(&["sourceRef", "chartRef", "chart"]), certainty)
                    .with_help([format!(
                        "if it is not in Git, pass --source {}/{}/{}=DIR",
                        source.kind, source.namespace, source.name
                    )]))
            }
            State::Failed(Failure::Fatal(why)) => return Err(SourceError::Render(unit.secrets.redact(why))),
            State::Failed(Failure::Broken(why)) => {
                let message = format!("{} cannot be rendered: {}", unit.owner.id, unit.secrets.redact(why));
                say(Remark::new(Rule::Render, message).pointing_at(field(&["path", "chartRef", "chart"])));
            }
            State::Failed(Failure::NotAtHand(why)) => absent.entry(why).or_default().push(unit),
            State::New | State::Built(_) | State::Done => continue,
        }
        reading.gaps.extend((!unit.is_elsewhere()).then(|| unit.owner.id.clone()));
    }
    helm::withhold_spare_crds(&mut documents);
    let order = order::of(&units, &documents, setting);
    remarks.extend(dependency_cycle::check(&order));
    remarks.extend(unordered::check(&order));

    let secrets = secrets_of(&units);
    for (why, units) in &absent {
        let names: Vec<_> = units
            .iter()
            .map(|unit| format!("{}/{}", unit.reference.namespace, unit.reference.name))
            .collect();
        let remark = Remark::new(
            Rule::NotChecked,
            format!("{} not rendered ({}): {why}", count(units), names.join(", ").trim_start_matches('/')),
        );
        match units[0].document {
            Some(document) => remarks.push((document, remark)),
            None => reading.findings.push(
                Remark::new(Rule::NotChecked, format!("the entry folder was not rendered: {why}"))
                    .about_file(&entry),
            ),
        }
    }
    for (document, mut remark) in remarks {
        if remark.rule != Rule::Render {
            remark.message = secrets.redact(&remark.message);
        }
        documents[document].remarks.push(remark);
    }
    let absent: Vec<_> = absent.into_values().flatten().filter(|unit| unit.document.is_some()).collect();
    if !absent.is_empty() {
        let all: Vec<_> = units.iter().filter(|unit| unit.document.is_some()).collect();
        let message = format!("of {}, {} could not be rendered here", count(&all), count(&absent));
        let help = "--charts, --source, --var and --with supply what is not at hand";
        reading.findings.push(Finding::new(Rule::NotChecked, message).with_help(help));
    }
    Ok(Reading { documents, ..reading })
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
