//! The Services to which an Ingress or a Gateway API route sends requests.

use serde_json::Value;

use super::field_pattern::fields_at;
use super::object::ClusterObject;
use super::objects::Objects;
use crate::manifest::{FieldPath, GroupKind, items, text};
use crate::model::PortRef;

pub(in crate::rules) const GATEWAY_GROUP: &str = "gateway.networking.k8s.io";
const INGRESS: (&str, &str) = ("networking.k8s.io", "Ingress");
const ROUTES: [&str; 5] = ["HTTPRoute", "GRPCRoute", "TCPRoute", "TLSRoute", "UDPRoute"];

/// A port of a Service, as another object names it.
pub(in crate::rules) struct Backend {
    pub namespace: String,
    pub name: String,
    pub port: Option<PortRef>,
    /// The map that has the Service's `name` and `port`.
    pub field: FieldPath,
}

pub(in crate::rules) fn is_router(kind: &GroupKind) -> bool {
    kind.as_strs() == INGRESS || (kind.group == GATEWAY_GROUP && ROUTES.contains(&kind.kind.as_str()))
}

impl Backend {
    /// Those of every Ingress and route of the cluster.
    pub fn all_in<'a>(cluster: &Objects<'a>) -> Vec<(ClusterObject<'a>, Self)> {
        let kinds = [INGRESS].into_iter().chain(ROUTES.map(|kind| (GATEWAY_GROUP, kind)));
        let own = |router: ClusterObject<'a>| {
            let backends = Self::all_of(&router.written.value(), router.namespace.unwrap_or_default());
            backends.into_iter().map(move |backend| (router, backend))
        };
        kinds.flat_map(|kind| cluster.of_kind(kind)).flat_map(own).collect()
    }

    /// Those that get requests. `router` is an Ingress or a route.
    pub fn all_of(router: &Value, namespace: &str) -> Vec<Self> {
        let below = |pattern| fields_at(router, &FieldPath::of("spec"), pattern);
        if router["kind"] == INGRESS.1 {
            let services = ["defaultBackend.service", "rules.*.http.paths.*.backend.service"].map(below);
            // The AWS Load Balancer Controller reads such a backend's name as that of an annotation.
            let services = services
                .into_iter()
                .flatten()
                .filter(|(_, service)| service["port"]["name"] != "use-annotation");
            let backend = |(field, service): (FieldPath, &Value)| {
                let port = &service["port"];
                let name = port.get("name").filter(|name| !text(name).is_empty());
                Self::new(field, service, namespace, PortRef::of(name.unwrap_or(&port["number"])))
            };
            return services.filter_map(backend).collect();
        }
        let services = below("rules.*.backendRefs.*").into_iter();
        let services = services.filter(|(_, backend)| is_service(backend) && backend["weight"] != 0);
        services
            .filter_map(|(field, service)| {
                Self::new(field, service, namespace, PortRef::of(&service["port"]))
            })
            .collect()
    }

    /// `service` has a `name`, and perhaps a `namespace`.
    pub fn new(field: FieldPath, service: &Value, namespace: &str, port: Option<PortRef>) -> Option<Self> {
        let namespace = service["namespace"].as_str().unwrap_or(namespace).to_owned();
        Some(Self { namespace, name: service["name"].as_str()?.to_owned(), port, field })
    }

    pub fn service<'a>(&self, cluster: &Objects<'a>) -> Option<ClusterObject<'a>> {
        cluster.get(("", "Service"), Some(&self.namespace), &self.name)
    }
}

fn is_service(backend: &Value) -> bool {
    text(&backend["group"]).is_empty() && backend["kind"].as_str().is_none_or(|kind| kind == "Service")
}

/// Whether a route is attached only to Services, as in a service mesh.
pub(in crate::rules) fn is_mesh_route(route: &Value) -> bool {
    let parents = items(&route["spec"]["parentRefs"]);
    !parents.is_empty() && parents.iter().all(|parent| parent["kind"] == "Service")
}
