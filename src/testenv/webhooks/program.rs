//! The value of `--webhook`.

use std::fmt;
use std::str::FromStr;

use crate::model::ServiceRef;

/// A program that serves the webhooks of one Service, parsed from `NAMESPACE/SERVICE=COMMAND`. `/bin/sh` runs the command.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct WebhookProgram {
    pub(crate) service: ServiceRef,
    pub(super) command: String,
}

impl WebhookProgram {
    /// The first of `programs` whose Service an earlier one has too.
    pub(crate) fn repeated_in(programs: &[Self]) -> Option<&Self> {
        let is_repeated =
            |index: &usize| programs[..*index].iter().any(|it| it.service == programs[*index].service);
        (0..programs.len()).find(is_repeated).map(|index| &programs[index])
    }
}

impl FromStr for WebhookProgram {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts =
            text.split_once('=').and_then(|(service, command)| Some((service.split_once('/')?, command)));
        let Some(((namespace, name), command)) = parts.filter(|(_, command)| !command.trim().is_empty())
        else {
            return Err("expected NAMESPACE/SERVICE=COMMAND".to_owned());
        };
        if let Some(wrong) = [namespace, name].into_iter().find(|part| !is_dns_label(part)) {
            return Err(format!("{wrong:?} cannot be the name of a namespace or a Service"));
        }
        let service = ServiceRef { namespace: namespace.to_owned(), name: name.to_owned() };
        Ok(Self { service, command: command.to_owned() })
    }
}

/// `NAMESPACE/SERVICE`. The command is left out, since it may hold a credential.
impl fmt::Display for WebhookProgram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.service.namespace, self.service.name)
    }
}

fn is_dns_label(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        && text.trim_matches('-') == text
}

#[cfg(test)]
mod tests {
    use super::WebhookProgram;

    #[test]
    fn the_command_is_all_that_follows_the_first_equals_sign() {
        let program: WebhookProgram = "shop/hook-1=A=b ./bin/manager --port=1".parse().unwrap();
        assert_eq!(
            (program.to_string().as_str(), program.command.as_str()),
            ("shop/hook-1", "A=b ./bin/manager --port=1")
        );
        for wrong in
            ["", "a/b", "a/b= ", "b=./a/c", "/b=c", "a/=c", "a/b/c=d", "A/b=c", "a/b:443=c", "a/-b=c"]
        {
            assert!(wrong.parse::<WebhookProgram>().is_err(), "{wrong}");
        }
    }
}
