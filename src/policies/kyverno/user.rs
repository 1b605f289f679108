//! The user of a request as Kyverno sees it, with the roles that the supplied bindings give it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::manifest::{items, text};
use crate::model::{RBAC_GROUP, User};
use crate::policies::admission::Admission;

/// The file for `--userinfo`. See <https://github.com/kyverno/kyverno/blob/v1.17.1/pkg/userinfo/roleRef.go>.
pub(super) fn user_info(admission: &Admission, user: &User) -> Value {
    let (mut roles, mut cluster_roles) = (BTreeSet::new(), BTreeSet::new());
    // Every cluster has these bindings.
    cluster_roles.extend(user.is_in_masters().then(|| "cluster-admin".to_owned()));
    if let Some(("kube-system", name)) =
        user.as_service_account().filter(|(_, name)| name.ends_with("-controller"))
    {
        cluster_roles.insert(format!("system:controller:{name}"));
    }
    for binding in ["RoleBinding", "ClusterRoleBinding"]
        .into_iter()
        .flat_map(|kind| admission.of_kind((RBAC_GROUP, kind)))
    {
        let (value, own_namespace) = (binding.value(), binding.namespace.unwrap_or_default());
        let is_user = |subject: &Value| match (text(&subject["kind"]), text(&subject["name"])) {
            ("ServiceAccount", name) => {
                user.as_service_account()
                    == Some((subject["namespace"].as_str().unwrap_or(own_namespace), name))
            }
            ("Group", name) => user.groups.iter().any(|group| group == name),
            (_, name) => user.name == name,
        };
        match (text(&value["roleRef"]["kind"]), text(&value["roleRef"]["name"])) {
            _ if !items(&value["subjects"]).iter().any(is_user) => false,
            ("Role", name) => roles.insert(format!("{own_namespace}:{name}")),
            (_, name) => cluster_roles.insert(name.to_owned()),
        };
    }
    json!({
        "apiVersion": "cli.kyverno.io/v1alpha1", "kind": "UserInfo", "metadata": {"name": "user"},
        "roles": roles, "clusterRoles": cluster_roles, "userInfo": {"username": user.name, "groups": user.groups},
    })
}
