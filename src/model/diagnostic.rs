//! A finding that has no line yet. Lines cost a second parse, so they are looked up only for the report.

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::finding::{Finding, Identity, IdentityScope, ServerStatus};
use super::root_cause::RootCause;
use super::rule::{Rule, Severity};
use super::server_messages;
use super::skip_reason::SkipReason;
use super::state_index::StateIndex;
use super::status::{Cause, FieldError, ServerWarning};
use crate::manifest::{FieldPath, Location, Target};

#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct Diagnostic {
    pub rule: Rule,
    pub severity: Severity,
    pub message: String,
    pub help: Vec<String>,
    /// The field as reports name it. The document need not have it.
    pub field: Option<String>,
    pub target: Target,
    pub status: Option<ServerStatus>,
    pub identity: Identity,
    /// The message comes from an admission policy, which can quote its parameter.
    pub is_from_policy: bool,
    /// Set only on an error of Helm, which is never among the cached results.
    #[serde(skip)]
    pub cause: Option<Box<RootCause>>,
    /// Set only by the rules, whose findings are not cached.
    #[serde(skip)]
    pub related: Option<Box<RelatedField>>,
    reason: Option<SkipReason>,
}

/// The second place of a finding that is about two objects, or two fields of one.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct RelatedField {
    pub object: StateIndex,
    pub field: FieldPath,
    /// What is there, such as "the Service's ports".
    pub label: String,
}

impl Diagnostic {
    /// A finding in our own words. Its identity is its rule, document and field; [`Diagnostic::about`] adds to that.
    pub fn new(rule: Rule, message: impl Into<String>) -> Self {
        debug_assert!(rule != Rule::NotChecked, "a note needs a reason; call `not_checked`");
        Self::with_reason(rule, None, message.into())
    }

    /// A note that something was not checked.
    pub fn not_checked(reason: SkipReason, message: impl Into<String>) -> Self {
        Self::with_reason(Rule::NotChecked, Some(reason), message.into())
    }

    /// A finding in the server's words, which are also its identity.
    pub fn from_server(rule: Rule, message: impl Into<String>) -> Self {
        let message = message.into();
        let identity = Identity::Server {
            text: message.clone(),
            across_versions: server_messages::without_version_differences(&message),
        };
        Self { identity, ..Self::new(rule, message) }
    }

    /// The finding for an error of the server. `message` is the server's text, perhaps shortened or introduced.
    pub fn from_error(rule: Rule, error: &FieldError, message: impl Into<String>) -> Self {
        let rule = match error.cause {
            Cause::Missing(_) => Rule::MissingReference,
            Cause::Webhook => Rule::Webhook,
            _ => rule,
        };
        Self {
            field: error.field.clone(),
            status: Some(error.status.clone()),
            is_from_policy: matches!(error.cause, Cause::Policy(_)),
            ..Self::from_server(rule, message).pointing_at(error.path.clone())
        }
    }

    pub fn from_warning(warning: &ServerWarning) -> Self {
        Self {
            is_from_policy: warning.is_from_policy,
            ..Self::from_server(Rule::ServerWarning, &warning.text).on(warning.path.clone())
        }
    }

    fn with_reason(rule: Rule, reason: Option<SkipReason>, message: String) -> Self {
        Self {
            rule,
            severity: rule.severity(),
            message,
            help: Vec::new(),
            field: None,
            target: Target::Field(FieldPath::default()),
            status: None,
            is_from_policy: false,
            cause: None,
            related: None,
            identity: Identity::Own { about: None, scope: IdentityScope::Document },
            reason,
        }
    }

    /// Adds the data that tells it from other findings of its rule on the same field, such as an `ObjectId`.
    /// Never pass a sentence of ours, a line number or a count: fingerprints would change with them.
    pub fn about(mut self, data: &impl Serialize) -> Self {
        if let Identity::Own { about, .. } = &mut self.identity {
            let json = serde_json::to_string(&(&about, data)).unwrap_or_default();
            *about = Some(hex::encode(&Sha256::digest(json)[..16]));
        }
        self
    }

    /// Marks it as speaking for several documents, so that it stays the same when another of them comes first.
    pub fn for_group(mut self) -> Self {
        if let Identity::Own { scope, .. } = &mut self.identity {
            *scope = IdentityScope::Group;
        }
        self
    }

    /// Names the field and points at it.
    pub fn on(self, path: FieldPath) -> Self {
        Self { field: (!path.is_empty()).then(|| path.to_string()), ..self.pointing_at(path) }
    }

    pub fn pointing_at(self, path: FieldPath) -> Self {
        Self { target: Target::Field(path), ..self }
    }

    /// Points at a second place as well.
    pub fn also_at(self, object: StateIndex, field: FieldPath, label: impl Into<String>) -> Self {
        Self { related: Some(Box::new(RelatedField { object, field, label: label.into() })), ..self }
    }

    /// Takes the field, the place and the HTTP status of `other`.
    pub fn in_place_of(self, other: &Self) -> Self {
        Self {
            target: other.target.clone(),
            field: other.field.clone(),
            status: other.status.clone(),
            is_from_policy: other.is_from_policy,
            ..self
        }
    }

    /// Moves a finding on a derived Pod or PersistentVolumeClaim to the workload's `template`.
    pub fn beneath(self, template: &FieldPath) -> Self {
        let (Target::Field(path), false) = (&self.target, template.is_empty()) else { return self };
        let field =
            self.field.as_ref().map_or_else(|| template.to_string(), |field| format!("{template}.{field}"));
        Self { field: Some(field), target: Target::Field(template.join(path)), ..self }
    }

    pub fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn with_help(mut self, help: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.help.extend(help.into_iter().map(Into::into));
        self
    }

    /// Changes the message, and the copies of it in the identity, as redaction must.
    pub fn rewrite(&mut self, rewrite: impl Fn(&str) -> String) {
        self.message = rewrite(&self.message);
        if let Identity::Server { text, across_versions } = &mut self.identity {
            (*text, *across_versions) = (rewrite(text), rewrite(across_versions));
        }
    }

    pub fn reason(&self) -> Option<SkipReason> {
        self.reason
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The finding for a whole file.
    pub fn in_file(self, file: &str) -> Finding {
        self.into_finding(Some(Location::whole_file(file)))
    }

    pub fn into_finding(self, location: Option<Location>) -> Finding {
        let Self { rule, severity, message, help, field, status, identity, reason, cause, .. } = self;
        Finding {
            run: 0,
            document: None,
            other_documents: Vec::new(),
            rule,
            severity,
            field,
            location,
            message,
            help,
            kubernetes: Vec::new(),
            waiver: None,
            cause: cause.map(|cause| *cause),
            related: None,
            unit: None,
            waiver_reason: None,
            object: None,
            reason,
            status,
            identity,
        }
    }
}
