//! An Ingress, a route, a webhook, a conversion webhook or an APIService names a port that its Service lacks.

use std::collections::HashMap;

use serde_json::Value;

use super::wording::known_ports;
use crate::manifest::{FieldPath, items, text};
use crate::model::{Diagnostic, PortRef, Rule, RuleFindings, Severity};
use crate::rules::cluster::backends::Backend;
use crate::rules::cluster::field_pattern::fields_at;
use crate::rules::cluster::{Cluster, ClusterObject};

/// The kinds by which the API server calls a Service, and where they name it.
const CALLERS: [((&str, &str), &str); 4] = [
    (("admissionregistration.k8s.io", "MutatingWebhookConfiguration"), "webhooks.*.clientConfig.service"),
    (("admissionregistration.k8s.io", "ValidatingWebhookConfiguration"), "webhooks.*.clientConfig.service"),
    (("apiextensions.k8s.io", "CustomResourceDefinition"), "spec.conversion.webhook.clientConfig.service"),
    (("apiregistration.k8s.io", "APIService"), "spec.service"),
];
const DEFAULT_PORT: i64 = 443;

pub(super) fn check(cluster: &Cluster, findings: &mut RuleFindings) {
    let mut specs = HashMap::new();
    for (user, backend) in Backend::all_in(cluster).into_iter().chain(called_by_server(cluster)) {
        let Some((service, wanted)) = backend.service(cluster).zip(backend.port.as_ref()) else { continue };
        let spec = specs.entry(service.index).or_insert_with(|| service.written.value()["spec"].take());
        let ports = items(&spec["ports"]);
        let key = if matches!(wanted, PortRef::Name(_)) { "name" } else { "port" };
        let has_as = |key: &str| ports.iter().any(|port| PortRef::of(&port[key]).as_ref() == Some(wanted));
        if has_as(key) || spec["type"] == "ExternalName" {
            continue;
        }
        let (field, listed) = (backend.field.key("port"), FieldPath::of("spec.ports"));
        let knows_ports = match ports.len() {
            0 => service.knows(&listed),
            count => (0..count).all(|index| service.knows(&listed.index(index).key(key))),
        };
        if !(knows_ports && service.knows(&FieldPath::of("spec.type")) && user.knows(&field)) {
            continue;
        }
        let message = format!("{user} names the port {wanted}, which {service} does not have");
        let mut diagnostic = Diagnostic::new(Rule::UnknownPort, message)
            .with_help([known_ports("of ports, the Service has", ports.iter().map(shown))])
            .about(&(&user.written.kind, user.name, &backend.field, service.name, wanted));
        if has_as("targetPort") {
            diagnostic = diagnostic.with_help(["that is a targetPort; name the Service's own port"]);
            // https://github.com/kubernetes/ingress-nginx/blob/main/internal/ingress/controller/controller.go
            if is_for_ingress_nginx(cluster, user) {
                diagnostic = diagnostic
                    .with_severity(Severity::Warning)
                    .with_help(["ingress-nginx also takes a targetPort, but other controllers do not"]);
            }
        }
        findings.add_between(
            user.at(field, format!("the port that {user} names")),
            service.at(listed, format!("the ports of {service}")),
            diagnostic,
        );
    }
}

fn called_by_server<'a>(cluster: &Cluster<'a>) -> Vec<(ClusterObject<'a>, Backend)> {
    let mut all = Vec::new();
    for (kind, pattern) in CALLERS {
        // CRDs are large, so only those with a conversion webhook are parsed.
        let may_call = |caller: &ClusterObject| {
            !caller.written.is_crd() || caller.written.json.contains("\"strategy\":\"Webhook\"")
        };
        for caller in cluster.of_kind(kind).into_iter().filter(may_call) {
            let value = caller.written.value();
            // With one version there is nothing to convert.
            if caller.written.is_crd() && items(&value["spec"]["versions"]).len() < 2 {
                continue;
            }
            all.extend(fields_at(&value, &FieldPath::default(), pattern).into_iter().filter_map(
                |(field, service)| {
                    let port =
                        if service["port"].is_null() { Some(DEFAULT_PORT) } else { service["port"].as_i64() };
                    Some((caller, Backend::new(field, service, "", port.map(PortRef::Number))?))
                },
            ));
        }
    }
    all
}

/// Such as `80 (http)`.
fn shown(port: &Value) -> String {
    match text(&port["name"]) {
        "" => port["port"].to_string(),
        name => format!("{} ({name})", port["port"]),
    }
}

fn is_for_ingress_nginx(cluster: &Cluster, user: ClusterObject) -> bool {
    if user.written.kind != "Ingress" {
        return false;
    }
    let named = user.written.value()["spec"]["ingressClassName"].as_str().map(str::to_owned);
    let named = named.or_else(|| user.written.annotation("kubernetes.io/ingress.class"));
    let is_used = |class: &ClusterObject| match &named {
        Some(name) => class.name == name,
        None => class
            .written
            .annotation("ingressclass.kubernetes.io/is-default-class")
            .is_some_and(|is| is == "true"),
    };
    match cluster.of_kind(("networking.k8s.io", "IngressClass")).into_iter().find(is_used) {
        Some(class) => text(&class.written.value()["spec"]["controller"]).contains("ingress-nginx"),
        None => {
            named.is_some_and(|name| name.contains("nginx"))
                || user.written.json.contains("\"nginx.ingress.kubernetes.io/")
        }
    }
}
