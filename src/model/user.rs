//! Who applies an object.

/// The group that every authorizer lets do everything.
const MASTERS: &str = "system:masters";

/// A user whom dryrun impersonates, as `kubectl --as` and `--as-group` do.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[non_exhaustive]
pub struct User {
    /// Such as `jo@example.com` or `system:serviceaccount:shop:deployer`.
    pub name: String,
    /// Without any, a ServiceAccount has its usual groups. Every user is in `system:authenticated`.
    pub groups: Vec<String>,
}

impl User {
    /// The user of this name, with no groups of their own.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), groups: Vec::new() }
    }

    pub(crate) fn administrator(name: &str) -> Self {
        Self { name: name.into(), groups: vec![MASTERS.into()] }
    }

    pub(crate) fn service_account(namespace: &str, name: &str) -> Self {
        // An HTTP header cannot hold a control character, and no binding can name such an account either.
        Self::new(format!("system:serviceaccount:{namespace}:{name}").replace(char::is_control, "?"))
    }

    /// Its namespace and name, if it is a ServiceAccount.
    pub(crate) fn as_service_account(&self) -> Option<(&str, &str)> {
        self.name.strip_prefix("system:serviceaccount:")?.split_once(':')
    }

    /// The groups that the server sees:
    /// <https://github.com/kubernetes/apiserver/blob/v0.34.3/pkg/endpoints/filters/impersonation.go>.
    pub(crate) fn all_groups(&self) -> Vec<String> {
        let mut groups = self.groups.clone();
        if let Some((namespace, _)) = self.as_service_account().filter(|_| groups.is_empty()) {
            groups = vec!["system:serviceaccounts".into(), format!("system:serviceaccounts:{namespace}")];
        }
        if !groups.iter().any(|group| group == "system:authenticated") {
            groups.push("system:authenticated".into());
        }
        groups
    }

    pub(crate) fn is_in_masters(&self) -> bool {
        self.groups.iter().any(|group| group == MASTERS)
    }
}
