//! Picks the [`Applier`] for each document, and sets the document's apply options from it.

use super::annotations::Annotations;
use super::any_tool::AnyTool;
use super::applier::{Applier, ApplyDecision};
use super::argo_cd::{ApplicationSetController, ArgoCd, ArgoCdNamespace};
use super::argo_cd_removal;
use super::flux_operator::FluxOperator;
use super::helm::Helm;
use super::kustomize_controller::KustomizeController;
use crate::manifest::FieldPath;
use crate::model::{
    AppliedBy, ApplyMethod, ApplyMode, ChartPart, Diagnostic, Document, HelmAction, HelmRunner, Inputs,
    OnRemoval, Rule, SkipReason, SyncPart, UnitId,
};

pub(crate) fn attach_options(inputs: &mut Inputs, mode: ApplyMode) {
    let Inputs { desired, existing, base } = inputs;
    let base = base.as_mut().map_or(&mut [][..], |base| &mut base.documents);
    // Beside one chart, a plain base is that release's manifest, as `helm get manifest` prints it.
    let is_one_chart = matches!(&desired.units[..], [only] if matches!(only.unit.id, UnitId::Chart { .. }))
        && desired.documents.iter().all(|document| document.unit().is_some());
    let has_plain_base = base.iter().any(|document| document.unit().is_none());
    for document in &mut desired.documents {
        let action = match document.applied_by() {
            AppliedBy::Helm { run, .. } if run.runner != HelmRunner::Cli || !has_plain_base => run.action,
            _ if base.is_empty() => HelmAction::Install,
            _ => HelmAction::Upgrade,
        };
        attach(document, &*applier(&document.applied_by(), mode, action));
    }
    for document in &mut existing.documents {
        attach(document, &AnyTool { method: ApplyMethod::ServerSide });
    }
    for document in base {
        let applied_by = document.applied_by();
        let model = |action| match (&applied_by, mode) {
            (AppliedBy::ConfiguredTool, ApplyMode::Server) if is_one_chart => {
                Box::new(Helm::version_4(action))
            }
            _ => applier(&applied_by, mode, action),
        };
        attach(document, &*model(HelmAction::Install));
        // A hook for upgrades is on the cluster only if the base was itself applied as an upgrade.
        if document.apply.applications.is_empty() {
            attach(document, &*model(HelmAction::Upgrade));
            document.apply.on_removal = OnRemoval::MayBeGone;
        }
    }
    argo_cd_removal::attach(inputs);
}

fn applier(applied_by: &AppliedBy, mode: ApplyMode, action: HelmAction) -> Box<dyn Applier> {
    match (applied_by, mode) {
        (AppliedBy::ArgoCd { options, part: SyncPart::Sources }, _) => {
            Box::new(ArgoCd { application: Some(options.clone()) })
        }
        (AppliedBy::ArgoCd { part, .. }, _) => {
            Box::new(ArgoCdNamespace { is_managed: *part == SyncPart::ManagedNamespace })
        }
        (AppliedBy::ApplicationSetController, _) => Box::new(ApplicationSetController),
        (AppliedBy::FluxOperator { force, step }, _) => Box::new(FluxOperator { force: *force, step: *step }),
        (AppliedBy::KustomizeController { force }, _) => Box::new(KustomizeController { force: *force }),
        (AppliedBy::Helm { run, part: ChartPart::Templates }, ApplyMode::Client)
            if run.runner == HelmRunner::Cli =>
        {
            Box::new(AnyTool { method: ApplyMethod::Kubectl })
        }
        (AppliedBy::Helm { run, part }, ApplyMode::Helm3 | ApplyMode::Client) => {
            Box::new(Helm::version_3(action).running(run, *part))
        }
        (AppliedBy::Helm { run, part }, _) => Box::new(Helm::version_4(action).running(run, *part)),
        (AppliedBy::ConfiguredTool, ApplyMode::Server) => {
            Box::new(AnyTool { method: ApplyMethod::ServerSide })
        }
        (AppliedBy::ConfiguredTool, ApplyMode::Client) => Box::new(AnyTool { method: ApplyMethod::Kubectl }),
        (AppliedBy::ConfiguredTool, ApplyMode::ArgoCd) => Box::new(ArgoCd { application: None }),
        (AppliedBy::ConfiguredTool, ApplyMode::Helm3) => Box::new(Helm::version_3(action)),
    }
}

fn attach(document: &mut Document, applier: &dyn Applier) {
    let Some(object) = document.object().filter(|_| document.skip.is_none() || document.unit().is_some())
    else {
        return;
    };
    match applier.decide(object, &Annotations::of(object)) {
        ApplyDecision::Apply(options) => document.apply = options,
        ApplyDecision::NameAndApply(name, options) => {
            document.set_name(name);
            document.apply = options;
        }
        ApplyDecision::Unrecognised(key) => {
            let message =
                format!("{key} names no hook type that the tool knows, so the object is never applied");
            document.diagnostics.push(
                Diagnostic::new(Rule::LostContent, message)
                    .on(FieldPath::of("metadata.annotations").key(key)),
            );
            document.skip(SkipReason::NotApplied, "a hook of an unknown type is never applied");
        }
        ApplyDecision::Never(explanation) => document.skip(SkipReason::NotApplied, explanation),
    }
}
