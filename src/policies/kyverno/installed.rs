//! The policies and exceptions that are in force, as far as Kyverno takes them.

use std::collections::HashSet;

use super::exception::Exception;
use super::loading::{self, Definition, KnownLoadErrors, LoadError};
use super::matching::{Review, may_match};
use super::policy::{Phase, Policy};
use super::settings::Settings;
use crate::manifest::FieldPath;
use crate::model::kyverno::KyvernoKind;
use crate::model::{Checked, Diagnostic, Rule, StateIndex};
use crate::policies::admission::{Admission, ClusterObject};
use crate::policies::engine::{Engine, Engines, Missing};
use crate::policies::findings::PolicyFindings;
use crate::policies::outcome::{Effect, Outcome};
use crate::policies::request::holds_secret_values;
use crate::sources::SourceError;
use crate::testenv::RenderTool;

pub(super) struct Installed<'a> {
    /// Those for the whole cluster come first, and each group is in the order of the names.
    pub policies: Vec<Policy<'a>>,
    pub exceptions: Vec<Exception<'a>>,
    /// The exceptions that this installation does not honour, each with why.
    pub ignored: Vec<(Exception<'a>, String)>,
    pub settings: Settings,
    /// `None` if no rule can be evaluated.
    pub engine: Option<Engine>,
    /// The policies that Kyverno refuses, each with why.
    invalid: Vec<(StateIndex, String)>,
}

impl<'a> Installed<'a> {
    /// Reads Kyverno's objects among `objects`, and starts nothing.
    pub fn read(admission: &Admission<'a>, objects: &[ClusterObject<'a>]) -> Self {
        let view = admission.view;
        let own: Vec<_> =
            objects.iter().filter_map(|one| Some((KyvernoKind::of(one.written)?, *one))).collect();
        let settings = Settings::of(&own);
        let policies = own.iter().flat_map(|(_, one)| Policy::all_of(*one, view, &settings.match_conditions));
        let mut policies: Vec<_> = policies.collect();
        policies.sort_by_key(|policy| (policy.namespace, policy.object.name()));
        let (mut exceptions, mut ignored) = (Vec::new(), Vec::new());
        for (_, object) in own.iter().filter(|(kind, _)| *kind == KyvernoKind::Exception) {
            let exception = Exception::new(*object, view.default_namespace);
            match settings.ignores_exceptions_in(exception.namespace) {
                _ if !policies.iter().any(|policy| exception.is_for(policy)) => {}
                Some(why) => ignored.push((exception, why)),
                None => exceptions.push(exception),
            }
        }
        Self { policies, exceptions, ignored, settings, engine: None, invalid: Vec::new() }
    }

    pub fn acts_in(&self, phase: Phase) -> bool {
        self.policies.iter().any(|policy| policy.phase == phase && policy.evaluated_rules().next().is_some())
    }

    /// Finds the program, and leaves out what it does not take.
    pub async fn load(
        &mut self,
        engines: &Engines<'_>,
        known: &mut KnownLoadErrors,
    ) -> Result<(), SourceError> {
        let needs_engine =
            |policy: &&mut Policy| policy.rules.is_empty() || policy.evaluated_rules().next().is_some();
        let mut policies: Vec<_> = self.policies.iter_mut().filter(needs_engine).collect();
        if policies.is_empty() {
            return Ok(());
        }
        let engine = match engines.get(RenderTool::Kyverno).await? {
            Ok(engine) => engine,
            Err(Missing(why)) => {
                policies.iter_mut().for_each(|policy| policy.leave_out(&why));
                return Ok(());
            }
        };
        let exceptions: Vec<_> = self.exceptions.iter_mut().filter(|one| one.left_out.is_none()).collect();
        let mut definitions: Vec<_> =
            policies.iter().map(|one| Definition::new(&one.value, one.namespace, one.is_sensitive)).collect();
        definitions.extend(exceptions.iter().map(|one| {
            Definition::new(&one.value, Some(one.namespace), holds_secret_values(one.object.document))
        }));
        let errors = loading::errors(&engine, engines.store, known, &definitions).await?;
        let (of_policies, of_exceptions) = errors.split_at(policies.len());
        for (policy, error) in policies.into_iter().zip(of_policies) {
            let Some(error) = error else { continue };
            policy.leave_out(&describe(error));
            if let LoadError::Invalid(why) = error {
                self.invalid.push((policy.object.index, why.clone()));
            } else if policy.rules.is_empty() {
                self.invalid.push((policy.object.index, describe(error)));
            }
        }
        for (exception, error) in exceptions.into_iter().zip(of_exceptions) {
            exception.left_out = error.as_ref().map(describe);
        }
        self.engine = Some(engine);
        Ok(())
    }

    /// Adds a finding for each policy, rule and exception that is not evaluated.
    pub fn report_left_out(&self, admission: &Admission, reviews: &[Review], findings: &mut PolicyFindings) {
        let mut reported = HashSet::new();
        for policy in &self.policies {
            let (index, title) = (policy.object.index, policy.title());
            let invalid = self.invalid.iter().find(|(invalid, _)| *invalid == index);
            if let (Some((_, why)), StateIndex::Desired(document)) = (invalid, index)
                && admission.is_wanted[document]
            {
                // The server's own refusal says enough.
                if admission.view.results[document].checks.create != Checked::Failed
                    && reported.insert(title.clone())
                {
                    let error = Diagnostic::new(Rule::Policy, format!("Kyverno refuses {title}: {why}"));
                    findings.on_policy(policy.object, error.on(FieldPath::of("spec")));
                }
                continue;
            }
            let siblings = self.policies.iter().filter(|other| other.object.index == index);
            let reasons: HashSet<_> =
                siblings.flat_map(|one| &one.rules).map(|rule| &rule.left_out).collect();
            for rule in &policy.rules {
                let Some(why) = &rule.left_out else { continue };
                let rule_name = rule.name.clone().filter(|_| reasons.len() > 1);
                let name =
                    rule_name.as_ref().map_or_else(|| title.clone(), |rule| format!("{title}, rule {rule}"));
                if !matches!(index, StateIndex::Desired(document) if !admission.is_wanted[document]) {
                    if reported.insert(name.clone()) {
                        findings.skip_policy(policy.object, &name, why);
                    }
                } else if let Some(review) =
                    reviews.iter().find(|one| may_match(policy, rule, one) != Ok(false))
                    && reported.insert(name)
                {
                    // A narrowed run does not report on the policy's own document.
                    let (effect, message, field) = (Effect::NotChecked, why.clone(), FieldPath::default());
                    let outcome = Outcome {
                        policy: title.clone(),
                        rule: rule_name,
                        effect,
                        message,
                        field,
                        help: None,
                    };
                    findings.add(review.request, &[outcome], |_| "");
                }
            }
        }
        for exception in &self.exceptions {
            exception
                .left_out
                .iter()
                .for_each(|why| findings.skip_policy(exception.object, &exception.title(), why));
        }
    }
}

fn describe(error: &LoadError) -> String {
    match error {
        LoadError::Dropped(why) => format!("kyverno cannot read it: {why}"),
        LoadError::Invalid(why) => format!("kyverno refuses it: {why}"),
    }
}
