//! What dryrun reports on Pods, policies, quotas and references, in more detail than `tests/cases` checks.

use crate::support::Project;
use crate::support::objects::{config_map, crd, custom, policy, service, stream, workload};

fn namespace(name: &str, labels: &str) -> String {
    format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}, labels: {{{labels}}}}}}}")
}

fn quota(name: &str, spec: &str) -> String {
    format!("{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: {name}}}, spec: {{{spec}}}}}")
}

#[test]
fn a_pod_error_is_reported_once_and_is_only_a_warning_at_zero_replicas() {
    let cron = "\
apiVersion: batch/v1
kind: CronJob
metadata: {name: c}
spec:
  schedule: '@daily'
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: shop
              securityContext: {privileged: true}
";
    let project = Project::with(&[
        ("with.yaml", &namespace("default", "pod-security.kubernetes.io/enforce: baseline")),
        ("cron.yaml", cron),
        (
            "a.yaml",
            &stream(&[
                &workload("Deployment", "a", "", "hostNetwork: true,"),
                &workload("Deployment", "b", "replicas: 0,", "hostNetwork: true,"),
                &workload("Deployment", "c", "", "dnsPolicy: Never,"),
                &workload("StatefulSet", &"d".repeat(53), "", ""),
            ]),
        ),
    ]);
    let outcome = project.check("cron.yaml a.yaml --with with.yaml");
    assert_eq!(
        outcome.places(),
        ["pod cron.yaml:14", "pod a.yaml:2", "pod a.yaml:4", "server a.yaml:6", "pod a.yaml:8"],
        "{}",
        outcome.stdout
    );
    assert_eq!(outcome.documents("verdict"), ["rejected", "rejected", "accepted", "rejected", "rejected"]);
}

#[test]
fn a_policy_on_all_resources_applies_to_the_inputs_and_not_to_the_setup() {
    let rule = policy("*", "has(object.metadata.labels) && 'team' in object.metadata.labels", "", "");
    let project = Project::with(&[
        ("with.yaml", &stream(&[&rule, &quota("q", "hard: {configmaps: 9}"), &crd("Shelf", 5)])),
        ("base.yaml", &config_map("old")),
        (
            "a.yaml",
            &stream(&[
                &namespace("bare", ""),
                &config_map("old, labels: {team: a}"),
                &config_map("a, namespace: undefined, labels: {team: a}"),
                &custom("Shelf", "b", ""),
                &crd("Other", 5),
            ]),
        ),
    ]);
    let outcome = project.check("a.yaml --with with.yaml --base base.yaml");
    assert_eq!(
        outcome.places(),
        ["server a.yaml:2", "server a.yaml:8", "server a.yaml:10"],
        "{}",
        outcome.stdout
    );
    assert_eq!(outcome.documents("operation")[1], "update");
}

#[test]
fn a_custom_resource_can_be_a_parameter_and_a_policy_sees_a_namespace_change() {
    let parameter = "paramRef: {name: limit, namespace: default, parameterNotFoundAction: Deny},";
    let expression = "oldObject == null || size(object.metadata.labels) - size(oldObject.metadata.labels) < params.spec.size";
    let rule =
        policy("namespaces", expression, "paramKind: {apiVersion: example.com/v1, kind: Shelf},", parameter);
    let project = Project::with(&[
        ("with.yaml", &stream(&[&rule, &crd("Shelf", 5), &custom("Shelf", "limit", "size: 2")])),
        ("base.yaml", &stream(&[&namespace("a", ""), &namespace("b", "")])),
        ("a.yaml", &stream(&[&namespace("a", "p: q"), &namespace("b", "p: q, r: s")])),
    ]);
    let outcome = project.check("a.yaml --with with.yaml --base base.yaml").says("against policy");
    assert_eq!(outcome.places(), ["update a.yaml:4"], "{}", outcome.stdout);
}

#[test]
fn a_mutating_policy_acts_where_the_server_serves_it() {
    let head = "apiVersion: admissionregistration.k8s.io/v1beta1, metadata: {name: m}";
    let project = Project::with(&[(
        "a.yaml",
        &stream(&[
            &format!(
                "{{{head}, kind: MutatingAdmissionPolicy, spec: {{reinvocationPolicy: Never, matchConstraints: {{resourceRules: [{{apiGroups: [''], apiVersions: [v1], \
             operations: [CREATE], resources: [configmaps]}}]}}, mutations: [{{patchType: ApplyConfiguration, applyConfiguration: {{expression: \"Object{{data: {{'added': 'by policy'}}}}\"}}}}]}}}}"
            ),
            &format!("{{{head}, kind: MutatingAdmissionPolicyBinding, spec: {{policyName: m}}}}"),
            &config_map("a"),
        ]),
    )]);
    project.run("a.yaml").exits(1).says("runtime-config");
    let flags = "--apiserver-flag runtime-config=admissionregistration.k8s.io/v1beta1=true --apiserver-flag feature-gates=MutatingAdmissionPolicy=true";
    project.run(&format!("a.yaml {flags} --defaulted out.yaml")).exits(0);
    assert!(project.read("out.yaml").contains("added: by policy"));
}

#[test]
fn quotas_count_existing_objects_and_keep_to_their_scopes() {
    let pvc_templates = "volumeClaimTemplates: [{metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],";
    let project = Project::with(&[
        (
            "with.yaml",
            &stream(&[
                &quota(
                    "cpu",
                    "hard: {requests.cpu: 2, requests.storage: 1536Mi, count/shelfs.example.com: 1}",
                ),
                &quota("timed", "hard: {pods: 0}, scopes: [Terminating]"),
                &workload("Deployment", "existing", "replicas: 2,", ""),
                &crd("Shelf", 5),
            ]),
        ),
        (
            "a.yaml",
            &stream(&[
                &workload("Deployment", "fits", "", ""),
                &workload("Deployment", "huge", "replicas: 1000000,", ""),
                &workload("StatefulSet", "stores", &format!("replicas: 2, {pvc_templates}"), ""),
                &workload("Deployment", "no-request", "", "").replace("cpu: 400m", ""),
                &custom("Shelf", "a", ""),
                &custom("Shelf", "b", ""),
            ]),
        ),
    ]);
    let outcome = project.check("a.yaml --with with.yaml");
    assert_eq!(
        outcome.places(),
        ["quota a.yaml:4", "quota a.yaml:6", "quota a.yaml:8", "quota a.yaml:12"],
        "{}",
        outcome.stdout
    );
    let outcome = outcome.says("exceeded quota: cpu, requested: requests.cpu=400k, total in the namespace: requests.cpu=400002, limited: requests.cpu=2");
    outcome.says("requests.storage=2Gi").says("must specify requests.cpu");
}

#[test]
fn with_complete_every_object_that_a_pod_refers_to_must_exist() {
    let with_volume = |name: &str, volume: &str| {
        workload("Deployment", name, "", &format!("volumes: [{{name: v, {volume}}}],"))
    };
    let project = Project::with(&[
        (
            "with.yaml",
            &stream(&[
                "{apiVersion: v1, kind: ConfigMap, metadata: {name: existing}, data: {a: b}}",
                "{apiVersion: v1, kind: ServiceAccount, metadata: {name: clerk}}",
                "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 5}",
                "{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: x}, spec: {target: {name: fetched}}}",
                "{apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, metadata: {name: sealed}, spec: {encryptedData: {a: b}}}",
            ]),
        ),
        ("base.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: dropped}}"),
        (
            "a.yaml",
            &stream(&[
                &workload("Deployment", "a", "", "serviceAccountName: clerk, priorityClassName: high,"),
                &with_volume(
                    "b",
                    "projected: {sources: [{secret: {name: fetched}}, {secret: {name: sealed, items: [{key: a, path: a}]}}]}",
                ),
                &with_volume("c", "configMap: {name: existing, items: [{key: absent, path: a}]}"),
                &with_volume("d", "persistentVolumeClaim: {claimName: absent}"),
                &workload("Deployment", "e", "", "serviceAccountName: dropped,"),
            ]),
        ),
    ]);
    let outcome = project.check("a.yaml --with with.yaml --base base.yaml --complete");
    assert_eq!(
        outcome.places()[..3],
        [6, 8, 10].map(|line| format!("missing-reference a.yaml:{line}")),
        "{}",
        outcome.stdout
    );
    assert_eq!(outcome.json()["summary"]["errors"], 3);
}

#[test]
fn the_default_priority_class_can_change_but_there_is_only_one() {
    let priority_class = |name: &str, default: bool| {
        format!(
            "{{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {{name: {name}}}, value: 1, globalDefault: {default}}}"
        )
    };
    let project = Project::with(&[
        ("base.yaml", &priority_class("a", true)),
        (
            "moved.yaml",
            &stream(&[&priority_class("b", true), &priority_class("a", false), &priority_class("c", true)]),
        ),
    ]);
    project.run("base.yaml --base base.yaml --complete").exits(0);
    assert_eq!(
        project.check("moved.yaml --base base.yaml --complete").documents("verdict"),
        ["accepted", "accepted", "rejected"]
    );
}

#[test]
fn a_quota_counts_each_object_once_and_reports_the_new_one() {
    let pvc_spec = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    let hook = |name: &str| {
        format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, annotations: {{helm.sh/hook: test}}}}, spec: {{containers: [{{name: a, image: a}}]}}}}"
        )
    };
    let project = Project::with(&[
        ("with.yaml", &quota("q", "hard: {persistentvolumeclaims: 1, pods: 2, configmaps: 2}")),
        ("base.yaml", &config_map("old")),
        (
            "a.yaml",
            &stream(&[
                &config_map("new"),
                &config_map("old"),
                &workload(
                    "StatefulSet",
                    "s",
                    &format!("volumeClaimTemplates: [{{metadata: {{name: d}}, spec: {pvc_spec}}}],"),
                    "",
                ),
                &format!(
                    "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: d-s-0}}, spec: {pvc_spec}}}"
                ),
                &hook("one"),
                &hook("two"),
            ]),
        ),
    ]);
    assert_eq!(project.check("a.yaml --with with.yaml --base base.yaml").places(), ["quota a.yaml:2"]);
}

#[test]
fn a_policy_sees_the_job_of_a_cron_job_and_cannot_print_a_secret_parameter() {
    let reference = "paramRef: {name: p, namespace: default, parameterNotFoundAction: Deny},";
    let rule = policy(
        "jobs",
        "has(object.spec.ttlSecondsAfterFinished)",
        "paramKind: {apiVersion: v1, kind: Secret},",
        reference,
    )
    .replace("message: against policy", "messageExpression: \"'needs a ttl ' + string(params.data.k)\"");
    let project = Project::with(&[
        (
            "with.yaml",
            &stream(&[
                &rule,
                "{apiVersion: v1, kind: Secret, metadata: {name: p}, stringData: {k: hunter2}}",
            ]),
        ),
        (
            "a.yaml",
            "{apiVersion: batch/v1, kind: CronJob, metadata: {name: c}, spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}",
        ),
    ]);
    project.run("a.yaml --with with.yaml").exits(1).says("its Jobs would be refused").says("needs a ttl ***");
}

#[test]
fn policies_see_pods_and_replica_sets_as_the_controllers_create_them() {
    let rule = "object.kind == 'Pod' ? object.spec.serviceAccountName != 'default' && object.spec.priority < 5 \
        : object.kind != 'ReplicaSet' || 'pod-template-hash' in object.spec.selector.matchLabels";
    let project = Project::with(&[
        (
            "with.yaml",
            &stream(&[
                &policy("*", rule, "", ""),
                "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 9}",
            ]),
        ),
        (
            "a.yaml",
            &stream(&[
                &workload("Deployment", "a", "", "serviceAccountName: own,"),
                &workload("Deployment", "b", "", ""),
                &workload("Deployment", "c", "", "serviceAccountName: own, priorityClassName: high,"),
                "{apiVersion: v1, kind: Pod, metadata: {name: d}, spec: {serviceAccountName: own, containers: [{name: a, image: a}]}}",
            ]),
        ),
    ]);
    let outcome = project.check("a.yaml --with with.yaml --base a.yaml").never_says("no such key");
    assert_eq!(outcome.documents("verdict"), ["accepted", "rejected", "rejected", "accepted"]);
}

#[test]
fn a_quota_counts_explicit_node_ports_and_existing_pods_but_not_refused_pods() {
    let ports = "type: LoadBalancer, allocateLoadBalancerNodePorts: false, \
        ports: [{name: a, port: 1, nodePort: 30011}, {name: b, port: 2, nodePort: 30012}, {name: c, port: 3}]";
    let project = Project::with(&[
        (
            "with.yaml",
            &stream(&[
                &namespace("default", "pod-security.kubernetes.io/enforce: baseline"),
                &quota("q", "hard: {services.nodeports: 1, limits.cpu: 1500m}"),
                "{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, default: {cpu: 1}}]}}",
                &workload("Deployment", "existing", "", "serviceAccountName: unsupplied,"),
            ]),
        ),
        (
            "a.yaml",
            &stream(&[
                &service("s", ports),
                &workload("Deployment", "refused", "", "hostPID: true,"),
                &workload("Deployment", "second", "", ""),
                &workload(
                    "Deployment",
                    "idle",
                    "replicas: 0,",
                    "volumes: [{name: v, secret: {secretName: absent}}],",
                ),
            ]),
        ),
    ]);
    let outcome = project.check("a.yaml --with with.yaml --complete").says("requested: services.nodeports=2");
    assert_eq!(
        outcome.places(),
        ["quota a.yaml:2", "pod a.yaml:4", "quota a.yaml:6", "missing-reference a.yaml:8"]
    );
    assert_eq!(outcome.documents("verdict")[3], "accepted");
}
