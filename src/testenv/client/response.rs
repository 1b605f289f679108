//! What the server answered.

use bytes::Bytes;
use http::{HeaderMap, StatusCode, header};
use serde::Deserialize;
use serde_json::Value;

use super::requests::ApiError;
use crate::manifest::parse_json;

/// How errors begin that are the server's own trouble. The status cannot tell:
/// server-side apply answers 500 to the user's mistakes as well.
const TROUBLE: &[&str] = &[
    "etcdserver:",
    "rpc error:",
    "context deadline exceeded",
    "context canceled",
    "Timeout:",
    "StorageError:",
    "resource quota evaluation timed out",
    "failed to allocate a serviceIP",
    "This request caused apiserver to panic",
];

/// Of those, the two ways in which etcd says that an object is too large.
const TOO_LARGE: &[&str] = &["request is too large", "trying to send message larger than max"];

#[derive(Debug, Clone)]
pub(crate) struct Response {
    pub status: StatusCode,
    pub warnings: Vec<String>,
    pub(super) body: Bytes,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Status {
    pub message: String,
    /// One for each invalid field, where the server got as far as validating.
    pub causes: Vec<StatusCause>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct StatusCause {
    pub field: String,
    pub message: String,
}

impl Response {
    pub(super) fn new(status: StatusCode, headers: &HeaderMap, body: Bytes) -> Self {
        let warnings = headers.get_all(header::WARNING).iter();
        let warnings = warnings.filter_map(|value| warning_text(&String::from_utf8_lossy(value.as_bytes())));
        Self { status, warnings: warnings.collect(), body }
    }

    pub fn is_success(&self) -> bool {
        self.status.is_success()
    }

    /// The server validates a create before it finds that the object exists.
    pub fn is_already_exists(&self) -> bool {
        self.status == StatusCode::CONFLICT && self.json()["reason"] == "AlreadyExists"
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

    pub fn refusal(&self) -> Option<Status> {
        if self.is_success() {
            return None;
        }
        let status = self.json();
        let message = match status["message"].as_str() {
            Some(message) => message.to_owned(),
            None => format!("{}: {}", self.status, String::from_utf8_lossy(&self.body).trim()),
        };
        let causes = Vec::deserialize(&status["details"]["causes"]).unwrap_or_default();
        Some(Status { message, causes })
    }

    /// For requests of our own, whose refusal is no verdict on anything.
    pub fn expect_success(&self) -> Result<(), ApiError> {
        self.refusal().map_or(Ok(()), |refusal| Err(ApiError::Server(refusal.message)))
    }

    pub fn refusal_says(&self, words: &str) -> bool {
        self.refusal().is_some_and(|refusal| refusal.message.contains(words))
    }

    /// The message, if the answer says nothing about the object that was sent.
    pub(super) fn trouble(&self) -> Option<String> {
        let message = self.refusal()?.message;
        let is_trouble = match self.status.as_u16() {
            401 | 429 | 501.. => true,
            403 | 422 => ["not yet ready to handle request", "not yet synced to use for admission"]
                .iter()
                .any(|words| message.ends_with(words)),
            500 => {
                let inner = message.strip_prefix("Internal error occurred: ").unwrap_or(&message);
                let is_status = self.body.starts_with(b"{");
                !is_status
                    || (TROUBLE.iter().any(|start| inner.starts_with(start))
                        && !Status::means_too_large(inner))
            }
            _ => false,
        };
        is_trouble.then_some(message)
    }
}

impl Status {
    pub fn means_too_large(message: &str) -> bool {
        TOO_LARGE.iter().any(|words| message.contains(words))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_the_servers_trouble_from_the_documents_fault() {
        for (status, message, is_trouble) in [
            (500, "etcdserver: request timed out", true),
            (500, "Internal error occurred: rpc error: code = Unavailable", true),
            (504, "Timeout: request did not complete", true),
            (500, "etcdserver: request is too large", false),
            (500, "failed to create typed patch object: .etcdserver: field not declared in schema", false),
            (422, "etcdserver: is what a CEL rule says", false),
        ] {
            let body = serde_json::json!({"message": message}).to_string().into();
            let response = Response::new(StatusCode::from_u16(status).unwrap(), &HeaderMap::new(), body);
            assert_eq!(response.trouble().is_some(), is_trouble, "{message}");
        }
    }
}
