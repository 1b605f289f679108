//! How kube-apiserver is started.

use std::io;
use std::net::{Ipv4Addr, TcpListener};

use serde_json::{Value, json};

use super::client::SETUP_USER;
use super::credentials::Credentials;
use super::flag::{ApiserverFlag, Authorization};
use super::process::Invocation;
use super::workdir::Workdir;
use super::{etcd, machine};
use crate::model::{DisabledApis, V4_SERVICE_RANGE, V6_SERVICE_RANGE};

/// The server makes every outgoing connection through this socket in its folder. Only the webhook relay creates it.
pub(super) const EGRESS_SOCKET: &str = "egress";

/// These plugins call the webhooks that are stored.
const WEBHOOK_PLUGINS: &str = "MutatingAdmissionWebhook,ValidatingAdmissionWebhook";
/// These plugins refuse an object whose Namespace, ServiceAccount, PriorityClass or RuntimeClass is missing.
const REFERENCE_PLUGINS: &str = "NamespaceLifecycle,ServiceAccount,Priority,RuntimeClass";

/// The upper bound of `GOMEMLIMIT`, the heap size at which Go collects garbage more often.
const MAX_HEAP_TARGET: u64 = 1536 << 20;

/// Which admission plugins may refuse an object because another is missing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum AdmissionProfile {
    /// As on a real cluster.
    All,
    /// Only PodSecurity, which needs no more than a Namespace.
    Namespaces,
}

pub(super) struct Features {
    pub lookups: AdmissionProfile,
    pub disabled: DisabledApis,
    pub calls_webhooks: bool,
    pub authorization: Authorization,
}

/// Another process may take the port before the server does; the caller then starts again.
pub(super) fn free_port() -> io::Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}

/// Writes the server's files. Their paths are relative to the folder, in which it runs.
pub(super) fn prepare(
    workdir: &Workdir,
    credentials: &Credentials,
    port: u16,
    features: &Features,
    user_flags: &[ApiserverFlag],
) -> io::Result<Invocation> {
    let file = |flag: &str, name: &str, contents: &str| {
        workdir.write(name, contents).map(|()| format!("--{flag}={name}"))
    };
    let plugins_off = [
        (!features.calls_webhooks).then_some(WEBHOOK_PLUGINS),
        (features.lookups == AdmissionProfile::Namespaces).then_some(REFERENCE_PLUGINS),
    ];
    let plugins_off: Vec<_> = plugins_off.into_iter().flatten().collect();
    let ((v4, v4_length), (v6, v6_length)) = (V4_SERVICE_RANGE, V6_SERVICE_RANGE);
    let mut flags = vec![
        format!("--etcd-servers={}", etcd::URL),
        "--bind-address=127.0.0.1".into(),
        "--advertise-address=127.0.0.1".into(),
        format!("--secure-port={port}"),
        "--endpoint-reconciler-type=none".into(),
        "--anonymous-auth=false".into(),
        format!("--authorization-mode={}", features.authorization),
        "--allow-privileged=true".into(),
        "--service-account-issuer=https://kubernetes.default.svc".into(),
        format!("--service-cluster-ip-range={v4}/{v4_length},{v6}/{v6_length}"),
        format!("--disable-admission-plugins={}", plugins_off.join(",")),
        file("tls-cert-file", "serving.crt", &credentials.serving_certificate)?,
        file("tls-private-key-file", "serving.key", &credentials.serving_key)?,
        file("service-account-key-file", "accounts.pub", &credentials.service_account_public_key)?,
        file("service-account-signing-key-file", "accounts.key", &credentials.service_account_key)?,
        file(
            "token-auth-file",
            "tokens.csv",
            &format!("{},dryrun,dryrun,system:masters\n", credentials.token),
        )?,
        file("egress-selector-config-file", "egress.json", &egress().to_string())?,
        file("admission-control-config-file", "admission.json", &admission().to_string())?,
    ];
    // The last of a repeated flag wins.
    flags.extend(user_flags.iter().filter(|flag| flag.authorization().is_none()).map(ToString::to_string));

    let mut tuning = Vec::from(
        ["--watch-cache=false", "--enable-priority-and-fairness=false", "--profiling=false"]
            .map(String::from),
    );
    let DisabledApis { apis, plugins } = &features.disabled;
    if !apis.is_empty() {
        tuning.push(format!("--runtime-config={}=false", apis.join("=false,")));
    }
    if !plugins.is_empty() {
        // Unlike the others, this flag adds to its earlier value when repeated.
        tuning.push(format!("--disable-admission-plugins={}", plugins.join(",")));
    }
    let heap = machine::memory().map_or(MAX_HEAP_TARGET, |memory| (memory / 2).min(MAX_HEAP_TARGET));
    Ok(Invocation {
        flags,
        tuning,
        environment: vec![
            ("GOGC", "400".into()),
            ("GOMEMLIMIT", heap.to_string()),
            ("GOMAXPROCS", machine::cores().to_string()),
        ],
    })
}

/// Sends every outgoing connection, such as a conversion webhook's, to [`EGRESS_SOCKET`].
fn egress() -> Value {
    let socket = json!({"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": EGRESS_SOCKET}}});
    json!({
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [
            {"name": "cluster", "connection": socket},
            {"name": "controlplane", "connection": socket},
        ],
    })
}

/// Pods that a cluster already holds are stored whatever their Namespace enforces.
fn admission() -> Value {
    json!({
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "AdmissionConfiguration",
        "plugins": [{"name": "PodSecurity", "configuration": {
            "apiVersion": "pod-security.admission.config.k8s.io/v1",
            "kind": "PodSecurityConfiguration",
            "exemptions": {"usernames": [SETUP_USER]},
        }}],
    })
}
