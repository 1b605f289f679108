//! ConfigMaps and Secrets whose data Flux Operator takes from another object on the cluster.

use serde_json::{Value, json};

use crate::manifest::{FieldPath, Object, Redactor, placeholder, text};
use crate::model::{Diagnostic, Document, FluxRef, Rule, SkipReason};
use crate::sources::gitops::flux::object_index::{ObjectIndex, unknown_keys};
use crate::sources::gitops::flux::placeholders;

const COPY_FROM: &str = "fluxcd.controlplane.io/copyFrom";
const CONVERT_KUBECONFIG: &str = "fluxcd.controlplane.io/convertKubeConfigFrom";

/// The keys that the server requires in each type of Secret.
const REQUIRED_KEYS: [(&str, &[&str]); 5] = [
    ("kubernetes.io/dockerconfigjson", &[".dockerconfigjson"]),
    ("kubernetes.io/dockercfg", &[".dockercfg"]),
    ("kubernetes.io/basic-auth", &["password"]),
    ("kubernetes.io/ssh-auth", &["ssh-privatekey"]),
    ("kubernetes.io/tls", &["tls.crt", "tls.key"]),
];

fn annotation(object: &Object, key: &str) -> Option<String> {
    let holds_data = matches!(object.group_kind().as_strs(), ("", "ConfigMap" | "Secret"));
    object.annotation(key).filter(|_| holds_data)
}

/// The object that `object` is a copy of.
pub(super) fn source_of(object: &Object) -> Option<FluxRef> {
    let written = annotation(object, COPY_FROM)?;
    let (namespace, name) = written.split_once('/').filter(|(_, name)| !name.contains('/'))?;
    Some(FluxRef { kind: object.kind.clone(), namespace: namespace.into(), name: name.into() })
}

/// Gives `document` the data of its source. `secrets` gains the Secret values that came with it.
pub(super) fn fill(document: &mut Document, object_index: &ObjectIndex, secrets: &mut Redactor) {
    let Some(object) = document.object() else { return };
    let Some((key, written)) =
        [COPY_FROM, CONVERT_KUBECONFIG].into_iter().find_map(|key| Some((key, annotation(object, key)?)))
    else {
        return;
    };
    let (mut value, source) = (object.value(), source_of(object));
    let field = FieldPath::of("metadata.annotations").key(key);
    if let Some(entry) = source.as_ref().and_then(|source| object_index.get(source)) {
        // With `sops`, the copy counts as encrypted too, and gets placeholders.
        for key in ["data", "stringData", "binaryData", "sops"] {
            FieldPath::of(key).remove(&mut value);
            if let Some(copied) = entry.value.get(key) {
                value[key] = copied.clone();
            }
        }
        if value["type"].is_null() && entry.value["type"].is_string() {
            value["type"] = entry.value["type"].clone();
        }
        secrets.absorb(&entry.secrets);
        document.set_value(&value);
        return placeholders::mark_visible(document);
    }
    if source.is_none() && key == COPY_FROM && !placeholder::is_in(&written) {
        let message = format!("{COPY_FROM} must have the form NAMESPACE/NAME");
        document.diagnostics.push(Diagnostic::new(Rule::Render, message).about(&"copy-from").on(field));
    } else {
        let message =
            secrets.redact(&format!("its data comes from {written} on the cluster, and was not checked"));
        let help = source.map(|source| secrets.redact(&format!("--with can supply {source}")));
        document
            .diagnostics
            .push(Diagnostic::not_checked(SkipReason::UnknownVariable, message).on(field).with_help(help));
    }
    add_stand_in_data(&mut value);
    document.set_value(&value);
}

fn add_stand_in_data(object: &mut Value) {
    let required =
        REQUIRED_KEYS.iter().filter(|(name, _)| text(&object["type"]) == *name).flat_map(|(_, keys)| *keys);
    let keys: Vec<_> = required.map(|key| key.to_string()).chain([unknown_keys()]).collect();
    if !object["data"].is_object() {
        object["data"] = json!({});
    }
    // This is `{}` in base64, which is also what a Docker configuration must parse as.
    keys.into_iter().for_each(|key| object["data"][key] = "e30=".into());
}
