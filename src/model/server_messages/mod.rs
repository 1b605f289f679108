//! The only module that knows how kube-apiserver words its messages.
//!
//! A policy or a CEL rule can say anything, and a message quotes the user's values. So a phrase counts only
//! at the place where the server itself writes it. `tests/recorded` has the real responses of each version.

mod admission;
mod blame;
mod cel;
mod complaints;
mod field_errors;
mod parts;
mod phrases;
mod random_text;
mod warnings;
mod webhooks;

pub(crate) use self::admission::{escalation, pod_security_violations, without_object_name};
pub(crate) use self::blame::blame;
pub(crate) use self::cel::{CelError, cel_complaint, cel_errors, cel_runtime_error};
pub(crate) use self::complaints::{
    Complaint, ExpectedType, complains_of, expected_type, forbids_a_character_of,
};
pub(crate) use self::field_errors::{field_errors, undecodable_value};
pub(crate) use self::parts::{
    FieldMessage, final_clause, names_unknown_field, split_field_message, without_dumps, without_go_value,
    without_version_differences,
};
pub(crate) use self::warnings::{parse_warning, without_field};
pub(crate) use self::webhooks::{failed_webhook, is_refused_by_proxy};
