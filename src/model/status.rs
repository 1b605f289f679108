//! A refusal of the server, and the errors that it lists.

use serde::Deserialize;

use super::finding::ServerStatus;
use crate::manifest::FieldPath;

/// How the server begins the denial of a webhook.
pub(super) const ADMISSION_WEBHOOK: &str = "admission webhook \"";

/// The `Status` object with which the server refuses a request.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Status {
    pub code: u16,
    pub reason: String,
    pub message: String,
    pub details: StatusDetails,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct StatusDetails {
    /// One for each invalid field, if the server got as far as validating.
    pub causes: Vec<StatusCause>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct StatusCause {
    pub reason: String,
    pub field: String,
    pub message: String,
}

impl Status {
    /// The server validates and admits a create before it finds that the name is taken, so this is a yes.
    pub fn is_already_exists(&self) -> bool {
        // A webhook chooses the code and the reason of its denial.
        self.code == 409 && self.reason == "AlreadyExists" && !self.message.starts_with(ADMISSION_WEBHOOK)
    }
}

/// Whose fault a refusal is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blame {
    /// It is a verdict on the object that was sent.
    Object,
    /// The server is starting or overloaded, and may answer if it is asked again.
    BusyServer,
    /// The server failed in a way that says nothing about the object.
    FailedServer,
}

/// One error of a refusal.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct FieldError {
    pub status: ServerStatus,
    pub cause: Cause,
    /// The server's words, field included.
    pub message: String,
    /// The field as reports name it.
    pub field: Option<String>,
    /// As much of the field as the object has.
    pub path: FieldPath,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Cause {
    UnknownField,
    WrongType,
    /// A list item repeats or lacks its key, which only server-side apply refuses.
    ListKey,
    /// The decoder names a field that cannot be found in the object.
    UnlocatedDecoding,
    /// Go cannot decode a value, and the server does not say which.
    Undecodable,
    Invalid,
    Required,
    /// The value is none of these.
    Unsupported(Vec<String>),
    /// Other errors kept the server from running the CEL rules of a CRD.
    CelRulesNotRun,
    /// A node port or a cluster IP is taken.
    AlreadyAllocated,
    /// The admission policy of this name denies the request.
    Policy(String),
    /// An admission webhook denies the request, or a conversion webhook refuses the object.
    Webhook,
    PodSecurity,
    LimitRange,
    /// An admission plugin cannot find an object that this one names.
    Missing(MissingKind),
    SecondDefaultPriorityClass,
    /// The amounts that the object requests, by resource name.
    QuotaExceeded(Vec<(String, String)>),
    /// A quota limits a resource that a container does not request.
    QuotaNeedsRequest,
    TooLarge,
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum MissingKind {
    Namespace,
    ServiceAccount,
    PriorityClass,
    RuntimeClass,
}

/// The steps by which the server handles a write. An error in one hides those of the later ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum RequestPhase {
    Decoding,
    Validation,
    Admission,
}

impl FieldError {
    pub fn phase(&self) -> RequestPhase {
        match self.cause {
            Cause::UnknownField
            | Cause::WrongType
            | Cause::ListKey
            | Cause::UnlocatedDecoding
            | Cause::Undecodable => RequestPhase::Decoding,
            Cause::Invalid
            | Cause::Required
            | Cause::Unsupported(_)
            | Cause::CelRulesNotRun
            | Cause::AlreadyAllocated => RequestPhase::Validation,
            _ => RequestPhase::Admission,
        }
    }

    /// The words after the field.
    pub fn detail(&self) -> &str {
        let field = self.field.as_deref().unwrap_or_default();
        self.message.strip_prefix(field).and_then(|rest| rest.strip_prefix(": ")).unwrap_or(&self.message)
    }
}

/// A `Warning` header of a response.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ServerWarning {
    pub text: String,
    pub path: FieldPath,
    pub is_from_policy: bool,
}
