//! Says which user applies each document: the ServiceAccount that a Flux controller impersonates, or that of `--as`.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::manifest::{FieldPath, Object, placeholder, text};
use crate::model::{Diagnostic, DocumentSet, Inputs, SkipReason, UnitId, User, objects_of};

static DEFAULT_ACCOUNT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"--default-service-account(?:=|",")([A-Za-z0-9.-]+)"#).expect("the pattern is valid")
});

/// `fallback` applies what no ServiceAccount does.
pub(crate) fn attach_users(inputs: &mut Inputs, fallback: Option<&User>) {
    let fallback = fallback.cloned().map(Arc::new);
    let Inputs { desired, existing, base } = inputs;
    for set in std::iter::once(desired).chain(base) {
        let accounts = service_accounts(set, existing);
        for document in &mut set.documents {
            let own = document.unit_id().and_then(|unit| accounts.get(unit));
            document.apply.user = own.unwrap_or(&fallback).clone();
        }
    }
}

/// Whether the object makes a Flux controller impersonate a ServiceAccount.
pub(crate) fn names_account(object: &Object) -> bool {
    let is_flux_unit = || UnitId::of(object).is_some_and(|unit| unit.is_flux());
    sets_default_account(object)
        || (is_flux_unit() && object.value()["spec"]["serviceAccountName"].is_string())
}

pub(crate) fn sets_default_account(object: &Object) -> bool {
    DefaultAccounts::among([object].into_iter()) != DefaultAccounts::default()
}

/// The account of each Flux unit that has one. It is `None` where its name is not known here, which gets a note.
fn service_accounts(set: &mut DocumentSet, existing: &DocumentSet) -> HashMap<UnitId, Option<Arc<User>>> {
    let mut accounts = HashMap::new();
    if !set.units.iter().any(|loaded| loaded.unit.id.is_flux()) {
        return accounts;
    }
    let defaults = DefaultAccounts::among(objects_of(&existing.documents).chain(objects_of(&set.documents)));
    for document in &mut set.documents {
        let Some(object) = document.object() else { continue };
        let Some(unit) = UnitId::of(object).filter(UnitId::is_flux) else { continue };
        let spec = object.value()["spec"].take();
        let own = Some(text(&spec["serviceAccountName"])).filter(|name| !name.is_empty());
        // With `kubeConfig`, Flux impersonates the ServiceAccount on another cluster. Those rights are not checked.
        let Some(name) = own.or(defaults.of(&unit)).filter(|_| spec["kubeConfig"].is_null()) else {
            continue;
        };
        let user = User::service_account(object.namespace.as_deref().unwrap_or_default(), name);
        let is_known = !placeholder::is_in(&user.name);
        if !is_known {
            let message = "the name of its ServiceAccount is not known here, so its rights were not checked";
            let note = Diagnostic::not_checked(SkipReason::for_placeholders_in(&user.name), message);
            document.diagnostics.push(note.on(FieldPath::of("spec.serviceAccountName")));
        }
        accounts.insert(unit, is_known.then(|| Arc::new(user)));
    }
    accounts
}

/// `--default-service-account` of each controller: <https://fluxcd.io/flux/installation/configuration/multitenancy/>.
#[derive(Default, PartialEq)]
struct DefaultAccounts {
    kustomize_controller: Option<String>,
    helm_controller: Option<String>,
    flux_operator: Option<String>,
}

impl DefaultAccounts {
    /// Of two copies of a controller's Deployment, the later one counts.
    fn among<'a>(objects: impl Iterator<Item = &'a Object>) -> Self {
        let mut found = Self::default();
        for object in objects {
            let flag = || Some(DEFAULT_ACCOUNT.captures(&object.json)?[1].to_owned());
            match (object.kind.as_str(), object.name.as_deref().unwrap_or_default()) {
                ("Deployment", "kustomize-controller") => found.kustomize_controller = flag(),
                ("Deployment", "helm-controller") => found.helm_controller = flag(),
                ("Deployment", "flux-operator") => found.flux_operator = flag(),
                ("FluxInstance", _) => {
                    let cluster = object.value()["spec"]["cluster"].take();
                    let named = cluster["tenantDefaultServiceAccount"].as_str().unwrap_or("default");
                    let account = (cluster["multitenant"] == true).then(|| named.to_owned()).or_else(flag);
                    if account.is_some() {
                        (found.kustomize_controller, found.helm_controller) = (account.clone(), account);
                    }
                }
                _ => {}
            }
        }
        found
    }

    fn of(&self, unit: &UnitId) -> Option<&str> {
        match unit {
            UnitId::Kustomization { .. } => self.kustomize_controller.as_deref(),
            UnitId::HelmRelease { .. } => self.helm_controller.as_deref(),
            _ => self.flux_operator.as_deref(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::SourceFile;
    use crate::model::{DeployUnit, LoadedUnit, read_documents};

    fn read(text: &str) -> DocumentSet {
        read_documents(SourceFile::decode("", text.into()))
    }

    fn controller(name: &str, args: &str) -> String {
        format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}}}, \
             spec: {{template: {{spec: {{containers: [{{args: [{args}]}}]}}}}}}}}"
        )
    }

    /// The account of a Kustomization in `shop` with this spec, and how many notes it has.
    fn account(spec: &str, beside: &str, existing: &str) -> (Option<String>, usize) {
        let mut set = read(&format!(
            "---\n{{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, \
             metadata: {{name: apps, namespace: shop}}, spec: {{{spec}}}}}\n---\n{beside}"
        ));
        set.units.push(LoadedUnit::rendered(DeployUnit::alone(UnitId::Entry)));
        let user = service_accounts(&mut set, &read(existing)).into_values().next().flatten();
        (user.map(|user| user.name.replace("system:serviceaccount:", "")), set.documents[0].diagnostics.len())
    }

    #[test]
    fn a_controller_among_the_inputs_replaces_the_one_on_the_cluster() {
        let locked = controller("kustomize-controller", "--default-service-account=tenant");
        let open = controller("kustomize-controller", "");
        assert_eq!(account("", &locked, &open).0.as_deref(), Some("shop:tenant"));
        assert_eq!(account("", &open, &locked).0, None);
        assert_eq!(account("", "", &locked).0.as_deref(), Some("shop:tenant"));
    }

    #[test]
    fn a_unit_is_applied_as_its_own_account_or_else_as_its_controllers_default() {
        let locked = controller("kustomize-controller", "--default-service-account=tenant");
        let instance = "{apiVersion: fluxcd.controlplane.io/v1, kind: FluxInstance, metadata: {name: flux}, \
                        spec: {cluster: {multitenant: true}}}";
        for (spec, beside, expected) in [
            ("", "", None),
            ("serviceAccountName: own", &locked, Some("shop:own")),
            ("", &locked, Some("shop:tenant")),
            ("", &controller("kustomize-controller", "--default-service-account, two"), Some("shop:two")),
            ("", &controller("helm-controller", "--default-service-account=tenant"), None),
            ("", instance, Some("shop:default")),
            ("serviceAccountName: own, kubeConfig: {secretRef: {name: far}}", "", None),
            (r#"serviceAccountName: "a\nb""#, "", Some("shop:a?b")),
        ] {
            assert_eq!(account(spec, beside, ""), (expected.map(str::to_owned), 0), "{spec} {beside}");
        }
    }
}
