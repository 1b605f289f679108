//! A URL that is safe to hand to a program.

use std::fmt;

use reqwest::Url;

use crate::manifest::MASK;
use crate::sources::render::{Failure, Outcome};

/// It has a network scheme and a host. Its `Display` leaves out credentials and the query.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Address(String);

impl Address {
    pub fn new(text: &str, schemes: &[&str]) -> Outcome<Self> {
        let url = Url::parse(text).ok().filter(|url| text.starts_with(&format!("{}://", url.scheme())));
        let is_word = |word: &str| !word.starts_with(['-', '%']);
        let is_safe = |url: &Url| {
            schemes.contains(&url.scheme())
                && url.host_str().is_some_and(|host| !host.is_empty() && is_word(host))
                && is_word(url.username())
        };
        let refusal = || {
            let shown = text.rsplit('@').next().unwrap_or(text);
            Failure::Broken(format!(
                "{shown:?} is not fetched: a URL needs a host and one of the schemes {}",
                schemes.join(", ")
            ))
        };
        url.filter(is_safe).map(|url| Self(url.into())).ok_or_else(refusal)
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    /// The last part of its path, made safe as the name of a file.
    pub fn file_name(&self) -> String {
        let shown = self.to_string();
        let name = shown.rsplit('/').next().unwrap_or_default().trim_start_matches('.');
        if name.is_empty() { "file".to_owned() } else { name.to_owned() }
    }

    pub(super) fn without_credentials(&self, text: &str) -> String {
        let Ok(url) = Url::parse(&self.0) else { return text.to_owned() };
        let token = Some(url.username()).filter(|_| url.password().is_none() && url.scheme() != "ssh");
        let secrets =
            [url.password(), url.query(), token].into_iter().flatten().filter(|secret| !secret.is_empty());
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let url = Url::parse(&self.0).map_err(|_| fmt::Error)?;
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        write!(
            f,
            "{}://{}{port}{}",
            url.scheme(),
            url.host_str().unwrap_or_default(),
            url.path().trim_end_matches('/')
        )
    }
}
