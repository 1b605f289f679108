//! The phrases that several formats share. They hold users' text, which each format must escape.

use crate::manifest::{Location, Redactor};
use crate::model::{
    Finding, Identity, IdentityScope, RootCause, RootCauseKind, Rule, SetIn, Severity, Waiver,
};
use crate::report::failure_policy::Selector;
use crate::report::model::{FailedRun, Report, Run};
use crate::report::unit::{UnitKind, UnitName};
use crate::testenv::Origin;

/// Such as `1 note` or `2 notes`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Such as `manifests/app.yaml:6:7`.
pub(super) fn file_and_position(location: &Location) -> String {
    let position = location.position.map(|at| format!(":{}:{}", at.line, at.column)).unwrap_or_default();
    format!("{}{position}", location.file)
}

impl UnitName {
    /// Such as `HelmRelease shop/till` or `release shop`.
    pub(super) fn title(&self) -> String {
        let path = self.path();
        match self.kind {
            UnitKind::Chart => format!("release {path}"),
            UnitKind::Overlay => format!("overlay {path}"),
            UnitKind::FluxEntry => "the entry folder".to_owned(),
            UnitKind::ArgoCdEntry => "the entry".to_owned(),
            // The other variants are named after the kinds of their objects.
            kind => format!("{kind:?} {path}"),
        }
    }

    /// Whether a controller in the cluster applies it.
    fn has_controller(&self) -> bool {
        !matches!(self.kind, UnitKind::Chart | UnitKind::Overlay | UnitKind::ArgoCdEntry)
    }
}

impl RootCause {
    /// Such as `it comes from the Helm value service.port`.
    pub(super) fn sentence(&self) -> String {
        let noun = match self.kind {
            RootCauseKind::HelmValue => "Helm value",
            RootCauseKind::FluxVariable => "Flux variable",
        };
        match self.set_in {
            SetIn::File(_) => format!("it comes from the {noun} {}", self.name),
            SetIn::Unlocated => {
                format!("it comes from the {noun} {}, set by a patch or a generator", self.name)
            }
            SetIn::Option(option) => format!("it comes from the {noun} {}, set by {option}", self.name),
        }
    }
}

impl Run {
    /// What starts its summary line, such as `production` or `production, cluster north`.
    pub(super) fn label(&self) -> Option<String> {
        let cluster = self.cluster.iter().map(|cluster| format!("cluster {cluster}"));
        self.target.iter().cloned().chain(cluster).reduce(|all, part| format!("{all}, {part}"))
    }

    /// Such as `in target production, on cluster north`. `quote` formats each name.
    pub(super) fn place(&self, quote: impl Fn(&str) -> String) -> Option<String> {
        let target = self.target.iter().map(|target| format!("in target {}", quote(target)));
        let cluster = self.cluster.iter().map(|cluster| format!("on cluster {}", quote(cluster)));
        target.chain(cluster).reduce(|all, part| format!("{all}, {part}"))
    }

    /// Such as `Kubernetes 1.34.3`.
    pub(super) fn server(&self) -> String {
        format!(
            "Kubernetes {}{}",
            self.kubernetes,
            if self.origin == Origin::Unpinned { " (unpinned)" } else { "" }
        )
    }
}

impl FailedRun {
    /// Such as `target production`.
    pub(super) fn label(&self) -> String {
        self.target.as_ref().map_or_else(|| "the input".to_owned(), |target| format!("target {target}"))
    }

    /// The first line of the error. The others hold advice or the servers' logs.
    pub(super) fn cause(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    pub(super) fn sentence(&self) -> String {
        format!("{} could not be checked: {}", self.label(), self.cause())
    }
}

impl Waiver {
    pub(super) fn reason(self) -> &'static str {
        match self {
            Self::InBase => "the base already has this, so it does not fail the run",
            Self::Allowed => "--allow names this, so it does not fail the run",
            Self::Listed => "a waiver names this, so it does not fail the run",
        }
    }
}

impl Finding {
    /// Such as `manifests/app.yaml:6:7`.
    pub(super) fn file_and_position(&self) -> Option<String> {
        self.location.as_ref().map(file_and_position)
    }

    /// The position of its cause, or else its own.
    pub(super) fn position_to_edit(&self) -> Option<String> {
        self.cause.as_ref().and_then(RootCause::location).or(self.location.as_ref()).map(file_and_position)
    }

    /// Why it does not fail the run, if it is waived.
    pub(super) fn waiver_note(&self) -> Option<String> {
        let own = self.waiver_reason.as_ref().map(|reason| format!("waived: {reason}"));
        own.or(self.waiver.map(|waiver| waiver.reason().to_owned()))
    }
}

impl Report {
    /// What the finding is about, if that is an object.
    pub(super) fn headline(&self, finding: &Finding) -> Option<String> {
        let label = self.document_of(finding).filter(|document| document.kind.is_some())?.label();
        Some(match finding.rule {
            Rule::Server => format!("{label} is invalid"),
            Rule::Update => format!("{label} cannot be updated"),
            Rule::Pod => format!("{label} cannot run"),
            Rule::Quota => format!("{label} does not fit its quota"),
            _ => label,
        })
    }

    /// The deploy unit that the finding is in.
    pub(super) fn unit_of(&self, finding: &Finding) -> Option<UnitName> {
        let of_document = self.document_of(finding).and_then(|document| document.unit.clone());
        of_document.or_else(|| Some(UnitName::new(finding.unit.as_ref()?, &Redactor::default())))
    }

    /// The message and its help, a line each, as the JSON report has them.
    pub(super) fn full_message(&self, finding: &Finding) -> String {
        let is_about_object = finding.severity == Severity::Error
            && matches!(finding.rule, Rule::Server | Rule::Update | Rule::Pod | Rule::UndefinedVariable);
        // One file can serve many Kustomizations or Applications.
        let unit = self.unit_of(finding).filter(|unit| match unit.kind {
            UnitKind::Application | UnitKind::ApplicationSet => finding.severity > Severity::Note,
            _ => unit.has_controller() && is_about_object,
        });
        let help =
            finding.help.iter().cloned().chain(unit.map(|unit| format!("it is applied by {}", unit.title())));
        help.fold(finding.message.clone(), |text, help| format!("{text}\nhelp: {help}"))
    }

    /// The message, after its headline unless it starts with the same words.
    pub(super) fn sentence(&self, finding: &Finding) -> String {
        match self.headline(finding).filter(|headline| !finding.message.starts_with(&format!("{headline} ")))
        {
            Some(headline) => format!("{headline}: {}", finding.message),
            None => finding.message.clone(),
        }
    }

    /// The message, its help, its cause and its second place, a line each.
    pub(super) fn statement(&self, finding: &Finding) -> Vec<String> {
        let help = finding.help.iter().map(|help| format!("help: {help}"));
        let cause = finding.cause.as_ref().map(|cause| {
            let set = cause.location().map(|location| format!(", set at {}", file_and_position(location)));
            let used = finding.file_and_position().map(|place| format!(", used at {place}"));
            format!("note: {}{}{}", cause.sentence(), set.unwrap_or_default(), used.unwrap_or_default())
        });
        let related = finding.related.iter();
        let related = related
            .map(|related| format!("note: see {}: {}", file_and_position(&related.location), related.label));
        [self.sentence(finding)].into_iter().chain(help).chain(cause).chain(related).collect()
    }

    /// All that there is to say without showing the input: the statement, then notes.
    pub(super) fn explanation(&self, finding: &Finding) -> Vec<String> {
        let notes = self.context_notes(finding).into_iter().map(|note| format!("note: {note}"));
        self.statement(finding).into_iter().chain(notes).collect()
    }

    /// The finding's template, deploy unit, target and Kubernetes versions, and why it is waived or denied, where
    /// those apply.
    pub(super) fn context_notes(&self, finding: &Finding) -> Vec<String> {
        let own = self.runs.get(finding.run);
        let versions = self.runs.iter().filter(|run| own.is_some_and(|own| own.has_inputs_of(run))).count();
        let template = self.document_of(finding).and_then(|document| document.template.as_ref());
        let is_elsewhere =
            |template: &&String| finding.location.as_ref().is_none_or(|location| location.file != **template);
        // A note that speaks for many documents is only attached to the first of them.
        let is_for_many = finding.reason.is_some()
            && matches!(finding.identity, Identity::Own { scope: IdentityScope::Group, .. });
        let unit = self
            .unit_of(finding)
            .filter(|unit| !matches!(unit.kind, UnitKind::FluxEntry | UnitKind::ArgoCdEntry) && !is_for_many);
        let notes = [
            template.filter(is_elsewhere).map(|template| format!("rendered from {template}")),
            unit.map(|unit| {
                format!("{} {}", if unit.has_controller() { "applied by" } else { "in" }, unit.title())
            }),
            own.and_then(|run| run.place(str::to_owned)),
            (versions > 1).then(|| format!("on Kubernetes {}", finding.kubernetes.join(", "))),
            finding.waiver_note(),
            (finding.reason.is_some() && finding.fails(Severity::Error)).then(|| {
                format!(
                    "--strict or --deny makes this an error; to accept it, use --allow {}",
                    Selector::of(finding)
                )
            }),
        ];
        notes.into_iter().flatten().collect()
    }
}
