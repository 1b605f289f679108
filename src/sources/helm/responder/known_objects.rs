//! The objects that `lookup` can find.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::manifest::{GroupKind, Object, SYSTEM_NAMESPACES, ServedKind};
use crate::model::{CacheKey, Document, V4_SERVICE_RANGE, objects_of};
use crate::sources::render::Lookup;

pub(in crate::sources::helm) struct KnownObjects {
    /// Of two objects with one name, the later counts.
    by_kind: Arc<HashMap<GroupKind, Vec<Object>>>,
    /// Those of one release, which come later than all others.
    installed: Vec<Object>,
    default_namespace: String,
}

impl KnownObjects {
    /// `live` are on the cluster already, so their namespaces exist. `others` are applied along with the chart.
    pub fn new(live: [&[Document]; 2], others: &[Document], default_namespace: &str) -> Self {
        fn applied(documents: &[Document]) -> impl Iterator<Item = &Object> + Clone {
            documents.iter().filter(|document| document.skip.is_none()).filter_map(Document::object)
        }
        let live = live.into_iter().flat_map(applied);
        let used = live.clone().filter_map(|object| object.namespace.as_deref());
        let namespaces = BTreeSet::from_iter(used.chain(SYSTEM_NAMESPACES));
        let namespaces = namespaces.into_iter().map(|name| object("v1", "Namespace", None, name, json!({})));
        let mut by_kind: HashMap<_, Vec<_>> = HashMap::new();
        for object in namespaces.chain([api_server_service()]).chain(live.chain(applied(others)).cloned()) {
            by_kind.entry(object.group_kind()).or_default().push(object);
        }
        Self {
            by_kind: by_kind.into(),
            installed: Vec::new(),
            default_namespace: default_namespace.to_owned(),
        }
    }

    /// These objects, and those that a release has `stored` since.
    pub fn with(&self, stored: Vec<Document>) -> Self {
        let installed = objects_of(&stored).cloned().collect();
        Self { by_kind: self.by_kind.clone(), installed, default_namespace: self.default_namespace.clone() }
    }

    /// The matching objects in the server's order, each with its namespace.
    pub fn find(&self, lookup: &Lookup) -> Vec<(Option<&str>, &Object)> {
        let mut found = BTreeMap::new();
        let installed = self.installed.iter().filter(|object| object.group_kind() == lookup.group_kind);
        for object in self.by_kind.get(&lookup.group_kind).into_iter().flatten().chain(installed) {
            let namespace = object.namespace.as_deref().unwrap_or(&self.default_namespace);
            let namespace = lookup.is_namespaced.then_some(namespace);
            let matches = |wanted: &Option<String>, own| wanted.is_none() || wanted.as_deref() == own;
            if let Some(name) = object.name.as_deref()
                && matches(&lookup.namespace, namespace)
                && matches(&lookup.name, Some(name))
            {
                found.insert((namespace, name), object);
            }
        }
        found.into_iter().map(|((namespace, _), object)| (namespace, object)).collect()
    }

    pub(super) fn crd_of(&self, group_kind: &GroupKind) -> Option<&Object> {
        let crds = self.by_kind.get(&crd_kind()).into_iter().flatten().rev();
        let mut of_group = crds.filter(|crd| crd.defined_group() == Some(&group_kind.group));
        of_group.find(|crd| ServedKind::of(crd).is_some_and(|kind| kind.group_kind == *group_kind))
    }

    /// The digest of all that the answers to `lookups` are made from.
    pub fn key(&self, lookups: &[Lookup]) -> CacheKey {
        let answers =
            lookups.iter().map(|lookup| (lookup, self.find(lookup), self.crd_of(&lookup.group_kind)));
        CacheKey::of(&answers.collect::<Vec<_>>())
    }
}

pub(super) fn crd_kind() -> GroupKind {
    GroupKind::new("apiextensions.k8s.io", "CustomResourceDefinition")
}

/// The outline of a CRD in the chart's `crds/`, which Helm installs before it renders the templates.
pub(super) fn crd_for(kind: &ServedKind) -> Object {
    let GroupKind { group, kind: name } = &kind.group_kind;
    let versions: Value = kind.versions.iter().map(|name| json!({"name": name, "served": true})).collect();
    let spec = json!({
        "group": group, "names": {"kind": name, "plural": kind.plural}, "versions": versions,
        "scope": if kind.namespaced { "Namespaced" } else { "Cluster" },
    });
    let name = format!("{}.{group}", kind.plural);
    object("apiextensions.k8s.io/v1", &crd_kind().kind, None, &name, json!({"spec": spec}))
}

fn api_server_service() -> Object {
    let address = std::net::Ipv4Addr::from_bits(V4_SERVICE_RANGE.0.to_bits() + 1).to_string();
    let port = json!({"name": "https", "port": 443, "protocol": "TCP", "targetPort": 6443});
    let spec = json!({"type": "ClusterIP", "clusterIP": address, "clusterIPs": [address], "ports": [port]});
    object("v1", "Service", Some("default"), "kubernetes", json!({"spec": spec}))
}

fn object(api_version: &str, kind: &str, namespace: Option<&str>, name: &str, mut body: Value) -> Object {
    body["metadata"] = json!({"name": name});
    Object {
        api_version: api_version.to_owned(),
        kind: kind.to_owned(),
        name: Some(name.to_owned()),
        generate_name: None,
        namespace: namespace.map(str::to_owned),
        holds_secrets: false,
        json: body.to_string().into(),
    }
}
