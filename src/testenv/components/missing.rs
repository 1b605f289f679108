//! Finds the ConfigMap, Secret, key or claim for which a kubelet would keep a Pod waiting.
//!
//! This shares no code with the `missing-reference` rule, which is tested against it. The messages are those of
//! <https://github.com/kubernetes/kubernetes/blob/v1.34.3/pkg/kubelet/kubelet_pods.go> and of the volume plugins.

use serde_json::Value;

use super::informer::{Informer, Key};
use super::informers::Informers;
use crate::manifest::{items, text};
use crate::model::ObjectRef;

/// Admission mounts this ConfigMap into every Pod, and every Namespace gets it within a moment.
const ROOT_CA: &str = "kube-root-ca.crt";

/// What a Pod waits for.
#[derive(Debug, Clone)]
pub(crate) struct Missing {
    /// The object that is absent, lacks a key, or is an unbound claim.
    pub object: ObjectRef,
    /// The container whose environment needs it. `None` if a volume does.
    pub container: Option<String>,
    /// In the kubelet's words.
    pub message: String,
}

impl Informers {
    /// The first thing that a Pod of this `spec` lacks, in the order in which the kubelet looks.
    pub fn missing(&self, namespace: &str, spec: &Value) -> Option<Missing> {
        let lookup = Lookup { informers: self, namespace };
        let containers = || items(&spec["initContainers"]).iter().chain(items(&spec["containers"]));
        // The kubelet sets up only the volumes that a container uses.
        let is_used = |volume: &Value| {
            let mut uses = containers().flat_map(|container| {
                items(&container["volumeMounts"]).iter().chain(items(&container["volumeDevices"]))
            });
            uses.any(|mount| mount["name"] == volume["name"])
        };
        let mut volumes = items(&spec["volumes"]).iter().filter(|volume| is_used(volume));
        volumes
            .find_map(|volume| lookup.for_volume(volume))
            .or_else(|| containers().find_map(|container| lookup.for_environment(container)))
    }
}

struct Lookup<'a> {
    informers: &'a Informers,
    namespace: &'a str,
}

/// What is wrong with a reference to a ConfigMap or a Secret.
enum Lack<'a> {
    Object,
    Key(&'a str),
}

impl Lookup<'_> {
    fn for_volume(&self, volume: &Value) -> Option<Missing> {
        let Informers { secrets, config_maps, .. } = self.informers;
        let mut sources =
            vec![(secrets, &volume["secret"], "secretName"), (config_maps, &volume["configMap"], "name")];
        for source in items(&volume["projected"]["sources"]) {
            sources.push((secrets, &source["secret"], "name"));
            sources.push((config_maps, &source["configMap"], "name"));
        }
        let lacking = sources.into_iter().find_map(|(informer, source, name_field)| {
            let key = Key::new(self.namespace, source[name_field].as_str()?);
            let keys = items(&source["items"]).iter().map(|item| text(&item["key"]));
            let cause = match lack(informer, &key, source, keys, &["data", "binaryData"])? {
                Lack::Object => not_found(informer, &key),
                Lack::Key(key) if informer.resource.kind == "Secret" => {
                    format!("references non-existent secret key: {key}")
                }
                Lack::Key(key) => format!("configmap references non-existent config key: {key}"),
            };
            let message = format!("MountVolume.SetUp failed for volume {} : {cause}", volume["name"]);
            Some(Missing { object: informer.reference(&key), container: None, message })
        });
        lacking.or_else(|| self.for_claim(volume))
    }

    fn for_claim(&self, volume: &Value) -> Option<Missing> {
        let (claims, name) = (&self.informers.claims, volume["persistentVolumeClaim"]["claimName"].as_str()?);
        let key = Key::new(self.namespace, name);
        let cause = match claims.get(&key) {
            None => {
                format!("failed to fetch PVC from API server: persistentvolumeclaims \"{name}\" not found")
            }
            Some(claim) if claim["status"]["phase"] != "Bound" => "PVC is not bound".to_owned(),
            Some(_) => return None,
        };
        Some(Missing {
            object: claims.reference(&key),
            container: None,
            message: format!(
                "Unable to attach or mount volumes: error processing PVC {}/{name}: {cause}",
                self.namespace
            ),
        })
    }

    fn for_environment(&self, container: &Value) -> Option<Missing> {
        let Informers { secrets, config_maps, .. } = self.informers;
        let mut references = Vec::new();
        for source in items(&container["envFrom"]) {
            for (informer, field) in [(config_maps, "configMapRef"), (secrets, "secretRef")] {
                references.push((informer, &source[field]));
            }
        }
        for variable in items(&container["env"]) {
            for (informer, field) in [(config_maps, "configMapKeyRef"), (secrets, "secretKeyRef")] {
                references.push((informer, &variable["valueFrom"][field]));
            }
        }
        references.into_iter().find_map(|(informer, reference)| {
            let key = Key::new(self.namespace, reference["name"].as_str()?);
            let message = match lack(informer, &key, reference, reference["key"].as_str(), &["data"])? {
                Lack::Object => not_found(informer, &key),
                Lack::Key(lacking) => {
                    let kind = &informer.resource.kind;
                    format!("couldn't find key {lacking} in {kind} {}/{}", key.namespace, key.name)
                }
            };
            let container = Some(text(&container["name"]).to_owned());
            Some(Missing { object: informer.reference(&key), container, message })
        })
    }
}

/// `maps` are the fields of the object in which the `wanted` keys may be.
fn lack<'a>(
    informer: &Informer,
    key: &Key,
    reference: &Value,
    wanted: impl IntoIterator<Item = &'a str>,
    maps: &[&str],
) -> Option<Lack<'a>> {
    if reference["optional"] == true || (informer.resource.kind == "ConfigMap" && key.name == ROOT_CA) {
        return None;
    }
    let Some(object) = informer.get(key) else { return Some(Lack::Object) };
    wanted.into_iter().find(|key| maps.iter().all(|map| object[map].get(key).is_none())).map(Lack::Key)
}

fn not_found(informer: &Informer, key: &Key) -> String {
    format!("{} \"{}\" not found", informer.resource.kind.to_lowercase(), key.name)
}
