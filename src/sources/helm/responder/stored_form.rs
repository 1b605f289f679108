//! Turns an object as it is written into the object that a cluster would return.
//!
//! A real server gives the defaults of built-in kinds. The kinds that charts look up most have next to none, and
//! are done here, so that most renderings start no server. A test compares those with the real server.

use base64::prelude::*;
use serde_json::{Value, json};

use super::apis::Apis;
use super::known_objects::KnownObjects;
use crate::manifest::{FieldPath, Object, items, sops, text};
use crate::model::{CacheKey, KindClass, V4_SERVICE_RANGE};
use crate::plan::{is_built_in_group, strip_exported_metadata};
use crate::sources::render::RenderServer;

const FIRST_NODE_PORT: u64 = 30000;
const NODE_PORTS: u64 = 2768;

pub(super) async fn stored_form(
    (namespace, object): (Option<&str>, &Object),
    known: &KnownObjects,
    apis: &Apis<'_>,
    server: &dyn RenderServer,
) -> Result<Value, String> {
    let mut written = object.value();
    if sops::is_encrypted(object) {
        sops::replace_ciphertext(&mut written);
    }
    match namespace {
        Some(namespace) => FieldPath::of("metadata.namespace").set(&mut written, namespace.into()),
        None => drop(FieldPath::of("metadata.namespace").remove(&mut written)),
    }
    let group_kind = object.group_kind();
    // What a server chooses is made from the object's name, so that it is the same in every run.
    let chosen = CacheKey::of(&(&group_kind, namespace, &object.name));
    let mut stored = written.clone();
    match KindClass::of(&group_kind) {
        KindClass::Secret => encode_string_data(&mut stored),
        KindClass::Namespace => activate_namespace(&mut stored),
        KindClass::Crd => establish(&mut stored),
        _ if group_kind.as_strs() == ("", "ConfigMap") => {}
        _ if !is_built_in_group(&group_kind.group) => {
            let crd = known.crd_of(&group_kind).map(Object::value).unwrap_or_default();
            let mut versions = items(&crd["spec"]["versions"]).iter();
            let own =
                versions.find(|version| object.api_version.rsplit('/').next() == version["name"].as_str());
            own.iter().for_each(|version| add_defaults(&mut stored, &version["schema"]["openAPIV3Schema"]));
        }
        class => {
            let resources = apis.resources(&object.api_version).unwrap_or_default();
            if let Some(resource) = resources.iter().find(|resource| resource.kind == object.kind) {
                let reference = resource.object(namespace.unwrap_or_default(), object.name.as_deref());
                let mut body = written.clone();
                strip_exported_metadata(&mut body);
                let mut unsent = vec![FieldPath::of("metadata.resourceVersion")];
                if class == KindClass::Service && body["spec"]["clusterIP"] != "None" {
                    unsent.extend(["spec.clusterIP", "spec.clusterIPs"].map(FieldPath::of));
                }
                unsent.iter().for_each(|path| drop(path.remove(&mut body)));
                stored = server.with_defaults(&reference, &body).await?.unwrap_or(stored);
            }
            if class == KindClass::Service {
                allocate(&mut stored, &written, chosen);
            }
        }
    }
    let hex = chosen.hex();
    let uid = [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-");
    FieldPath::of("metadata.managedFields").remove(&mut stored);
    for (field, fallback) in
        [("uid", &*uid), ("resourceVersion", "1"), ("creationTimestamp", "2000-01-01T00:00:00Z")]
    {
        let value = written["metadata"][field].as_str().unwrap_or(fallback);
        FieldPath::of("metadata").key(field).set(&mut stored, value.into());
    }
    // An export from a cluster has the real status.
    if written["status"].as_object().is_some_and(|status| !status.is_empty()) && !object.is_crd() {
        stored["status"] = written["status"].take();
    }
    Ok(stored)
}

fn encode_string_data(secret: &mut Value) {
    let plain = FieldPath::of("stringData").remove(secret).unwrap_or_default();
    for (key, value) in plain.as_object().into_iter().flatten() {
        if !secret["data"].is_object() {
            secret["data"] = json!({});
        }
        secret["data"][key] = BASE64_STANDARD.encode(text(value)).into();
    }
    if text(&secret["type"]).is_empty() {
        secret["type"] = "Opaque".into();
    }
}

fn activate_namespace(namespace: &mut Value) {
    if !namespace["metadata"]["labels"].is_object() {
        FieldPath::of("metadata.labels").set(namespace, json!({}));
    }
    let name = namespace["metadata"]["name"].clone();
    FieldPath::of("metadata.labels").key("kubernetes.io/metadata.name").set(namespace, name);
    namespace["spec"] = json!({"finalizers": ["kubernetes"]});
    namespace["status"] = json!({"phase": "Active"});
}

fn establish(crd: &mut Value) {
    let conditions = ["NamesAccepted", "Established"].map(|kind| json!({"type": kind, "status": "True"}));
    let stored = items(&crd["spec"]["versions"]).iter().filter(|version| version["storage"] == true);
    let stored: Value = stored.map(|version| version["name"].clone()).collect();
    crd["status"] =
        json!({"acceptedNames": crd["spec"]["names"], "conditions": conditions, "storedVersions": stored});
}

/// <https://kubernetes.io/docs/tasks/extend-kubernetes/custom-resources/custom-resource-definitions/#defaulting>
fn add_defaults(value: &mut Value, schema: &Value) {
    match value {
        Value::Array(list) => list.iter_mut().for_each(|item| add_defaults(item, &schema["items"])),
        Value::Object(map) => {
            for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                let is_unset =
                    map.get(key).is_none_or(|value| value.is_null() && property["nullable"] != true);
                if let Some(default) = property.get("default").filter(|_| is_unset) {
                    map.insert(key.clone(), default.clone());
                }
            }
            for (key, child) in map {
                add_defaults(child, schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]));
            }
        }
        _ => {}
    }
}

/// A dry run gives every Service the same address and ports.
fn allocate(service: &mut Value, written: &Value, chosen: CacheKey) {
    let number = u32::from_be_bytes([0, 0, chosen.bytes()[0].max(1), chosen.bytes()[1]]);
    if service["spec"]["clusterIP"].is_string() {
        let own = std::net::Ipv4Addr::from_bits(V4_SERVICE_RANGE.0.to_bits() + number).to_string();
        let address = written["spec"]["clusterIP"].as_str().filter(|text| !text.is_empty()).unwrap_or(&own);
        (service["spec"]["clusterIP"], service["spec"]["clusterIPs"]) = (address.into(), json!([address]));
    }
    let ports =
        (0..items(&service["spec"]["ports"]).len()).map(|index| FieldPath::of("spec.ports").index(index));
    let ports = ports.map(|port| port.key("nodePort")).chain([FieldPath::of("spec.healthCheckNodePort")]);
    for (offset, path) in (u64::from(number)..).zip(ports) {
        let is_set = |service: &Value| path.get(service).and_then(Value::as_u64).is_some_and(|port| port > 0);
        if is_set(service) && !is_set(written) {
            path.set(service, (FIRST_NODE_PORT + offset % NODE_PORTS).into());
        }
    }
}
