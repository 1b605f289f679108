//! A response of kube-apiserver.

use bytes::Bytes;
use http::{HeaderMap, StatusCode, header};
use serde_json::Value;

use super::error::ApiError;
use crate::manifest::parse_json;
use crate::model::{FieldError, Status, server_messages};

#[derive(Debug, Clone)]
pub(crate) struct Response {
    pub code: StatusCode,
    pub warnings: Vec<String>,
    pub(super) body: Bytes,
}

impl Response {
    pub(super) fn new(code: StatusCode, headers: &HeaderMap, body: Bytes) -> Self {
        let warnings = headers.get_all(header::WARNING).iter();
        let warnings = warnings.filter_map(|value| warning_text(&String::from_utf8_lossy(value.as_bytes())));
        Self { code, warnings: warnings.collect(), body }
    }

    pub fn is_success(&self) -> bool {
        self.code.is_success()
    }

    pub fn is_already_exists(&self) -> bool {
        self.code == StatusCode::CONFLICT && self.status().is_some_and(|status| status.is_already_exists())
    }

    /// Whether the object passed validation and admission.
    pub fn is_valid(&self) -> bool {
        self.is_success() || self.is_already_exists()
    }

    pub fn size(&self) -> usize {
        self.body.len()
    }

    pub fn json(&self) -> Value {
        parse_json(&self.body).unwrap_or_default()
    }

    /// The returned object, without its managed fields.
    pub fn object(&self) -> Value {
        let mut object = self.json();
        if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.shift_remove("managedFields");
        }
        object
    }

    /// `None` if the request succeeded.
    pub fn status(&self) -> Option<Status> {
        if self.is_success() {
            return None;
        }
        let status = parse_json::<Status>(&self.body)
            .ok()
            .filter(|status| !status.message.is_empty())
            .unwrap_or_else(|| Status {
                message: format!("{}: {}", self.code, String::from_utf8_lossy(&self.body).trim()),
                ..Status::default()
            });
        Some(Status { code: self.code.as_u16(), ..status })
    }

    /// The errors of a refusal of `object`. There are none if the object is valid.
    pub fn errors(&self, object: &Value) -> Vec<FieldError> {
        let status = self.status().filter(|status| !status.is_already_exists());
        status.map(|status| server_messages::field_errors(&status, object)).unwrap_or_default()
    }

    /// For a request of our own, whose refusal is no verdict on the user's objects.
    pub fn expect_success(&self) -> Result<(), ApiError> {
        self.status().map_or(Ok(()), |status| {
            Err(ApiError::Server { request: "a request of dryrun's own".into(), status })
        })
    }
}

/// The text of `299 - "text"`.
fn warning_text(header: &str) -> Option<String> {
    let mut quoted = header.split_once('"')?.1.chars();
    let mut text = String::new();
    loop {
        match quoted.next()? {
            '"' => return Some(text),
            '\\' => text.push(quoted.next()?),
            other => text.push(other),
        }
    }
}
