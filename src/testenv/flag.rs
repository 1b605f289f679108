//! The kube-apiserver flags that users may set.

use std::fmt;
use std::str::FromStr;

const AUTHORIZATION_MODE: &str = "authorization-mode";
const SERVICE_RANGE: &str = "service-cluster-ip-range";

/// Flags that change what the server accepts, and name no file or address to dial.
const ALLOWED: &[&str] = &[
    "allow-privileged",
    AUTHORIZATION_MODE,
    "default-not-ready-toleration-seconds",
    "default-unreachable-toleration-seconds",
    "emulated-version",
    "feature-gates",
    "runtime-config",
    SERVICE_RANGE,
    "service-node-port-range",
];

/// A kube-apiserver flag from a short allow-list, parsed from `NAME=VALUE` with or without dashes.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ApiserverFlag {
    name: &'static str,
    value: String,
}

/// Which authorizer a server runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
pub(crate) enum Authorization {
    #[default]
    AlwaysAllow,
    /// The Node authorizer decides only about kubelets.
    #[strum(to_string = "RBAC", serialize = "Node,RBAC")]
    Rbac,
}

impl ApiserverFlag {
    /// The authorizer that it asks for. Only a server for another program heeds that: a check needs every right
    /// on its server, and asks about its users' rights on another.
    pub(crate) fn authorization(&self) -> Option<Authorization> {
        self.value.parse().ok().filter(|_| self.name == AUTHORIZATION_MODE)
    }

    /// Whether kube-controller-manager and kube-scheduler must be given it too.
    pub(crate) fn is_for_every_component(&self) -> bool {
        ["feature-gates", "emulated-version"].contains(&self.name)
    }

    pub(crate) fn sets_service_range(&self) -> bool {
        self.name == SERVICE_RANGE
    }
}

impl FromStr for ApiserverFlag {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text.split_once('=').unwrap_or((text, ""));
        let name = name.trim_start_matches('-');
        match ALLOWED.iter().find(|allowed| **allowed == name) {
            None => Err(format!("this flag is not allowed; the allowed ones are {}", ALLOWED.join(", "))),
            Some(_) if value.is_empty() => Err(format!("expected {name}=VALUE")),
            Some(&AUTHORIZATION_MODE) if value.parse::<Authorization>().is_err() => {
                Err(format!("expected {name}=RBAC or {name}=AlwaysAllow"))
            }
            Some(name) => Ok(Self { name, value: value.to_owned() }),
        }
    }
}

impl fmt::Display for ApiserverFlag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--{}={}", self.name, self.value)
    }
}
