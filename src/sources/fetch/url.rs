//! A URL that is safe to hand to a program.

use std::fmt;

use reqwest::Url;

use crate::manifest::Redactor;
use crate::sources::failure::{Failure, RenderResult};

/// A URL with a network scheme and a host. `Display` leaves out its credentials and its query.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct RemoteUrl(String);

impl RemoteUrl {
    pub fn new(text: &str, schemes: &[&str]) -> RenderResult<Self> {
        let url = Url::parse(text).ok().filter(|url| text.starts_with(&format!("{}://", url.scheme())));
        let is_word = |word: &str| !word.starts_with(['-', '%']);
        let is_safe = |url: &Url| {
            schemes.contains(&url.scheme())
                && url.host_str().is_some_and(|host| !host.is_empty() && is_word(host))
                && is_word(url.username())
        };
        let refusal = || {
            let shown = text.rsplit('@').next().unwrap_or(text);
            Failure::broken(
                "url",
                shown,
                format!(
                    "{shown:?} is not fetched: a URL needs a host and one of the schemes {}",
                    schemes.join(", ")
                ),
            )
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

    /// The password, token and query, which a program may repeat in its errors.
    pub(super) fn credentials(&self) -> Redactor {
        let mut secrets = Redactor::default();
        let Ok(url) = Url::parse(&self.0) else { return secrets };
        let token = Some(url.username()).filter(|_| url.password().is_none() && url.scheme() != "ssh");
        [url.password(), url.query(), token].into_iter().flatten().for_each(|secret| secrets.learn(secret));
        secrets
    }
}

impl fmt::Display for RemoteUrl {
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
