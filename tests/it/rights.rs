//! `--as` and Flux's ServiceAccounts, under the real RBAC authorizer.

use serde_json::{Value, json};

use crate::support::{Outcome, Project};

fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

fn config_map(namespace: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": namespace, "name": name}})
}

fn role(namespace: &str, name: &str, resource: &str, verbs: &str) -> Value {
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role",
        "metadata": {"namespace": namespace, "name": name},
        "rules": [{"apiGroups": [""], "resources": [resource], "verbs": Vec::from_iter(verbs.split(' '))}],
    })
}

/// Binds the ServiceAccount `flux-system/ACCOUNT`.
fn binding(namespace: &str, account: &str, (kind, role): (&str, &str)) -> Value {
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding",
        "metadata": {"namespace": namespace, "name": format!("{account}-{role}")},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role},
        "subjects": [{"kind": "ServiceAccount", "namespace": "flux-system", "name": account}],
    })
}

/// A Namespace, and a Kustomization that applies the folder of that name as the account of that name.
fn tenant(name: &str) -> [Value; 2] {
    let source = json!({"kind": "GitRepository", "name": "flux-system"});
    let spec = json!({"interval": "1h", "prune": true, "path": name, "sourceRef": source, "serviceAccountName": name});
    [
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
        json!({
            "apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization",
            "metadata": {"namespace": "flux-system", "name": name}, "spec": spec,
        }),
    ]
}

/// Each `forbidden` finding as `SEVERITY: MESSAGE`, sorted, without the accounts' common prefix.
fn forbidden(outcome: &Outcome) -> Vec<String> {
    let report = outcome.json();
    let findings =
        report["findings"].as_array().unwrap().iter().filter(|finding| finding["rule"] == "forbidden");
    let line = |finding: &Value| {
        let message = finding["message"].as_str().unwrap().lines().next().unwrap();
        let message = message.replace("system:serviceaccount:flux-system:", "");
        format!("{}: {message}", finding["severity"].as_str().unwrap())
    };
    let mut lines: Vec<_> = findings.map(line).collect();
    lines.sort();
    lines
}

#[test]
fn each_flux_unit_has_the_rights_of_its_account() {
    let project = Project::new();
    let mut cluster = ["editor", "climber", "keeper", "charts"].map(tenant).concat();
    cluster.extend([
        binding("editor", "editor", ("ClusterRole", "edit")),
        binding("climber", "climber", ("ClusterRole", "admin")),
        role("keeper", "maps", "configmaps", "get create patch"),
        binding("keeper", "keeper", ("Role", "maps")),
        binding("charts", "charts", ("ClusterRole", "cluster-admin")),
        role("charts", "maps", "configmaps", "*"),
        binding("charts", "release", ("Role", "maps")),
        json!({
            "apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease",
            "metadata": {"namespace": "flux-system", "name": "release"},
            "spec": {
                "interval": "1h", "serviceAccountName": "release", "targetNamespace": "charts",
                "chart": {"spec": {"chart": "./chart", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}},
            },
        }),
    ]);
    let quota = json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"namespace": "climber", "name": "own"}});
    project.write("cluster/all.yaml", stream(&cluster));
    project.write("editor/all.yaml", stream(&[config_map("editor", "own"), config_map("keeper", "theirs")]));
    project.write("keeper/all.yaml", stream(&[config_map("keeper", "stays"), config_map("keeper", "goes")]));
    project.write("charts/all.yaml", stream(&[config_map("charts", "plain")]));
    project.write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}");
    project.write("chart/templates/map.yaml", stream(&[config_map("charts", "rendered")]));
    // The role and its binding are within its rights. The last binding is not, and so does not allow the LimitRange.
    let climbing = [
        binding("climber", "reader", ("Role", "reads")),
        role("climber", "reads", "pods", "get"),
        binding("climber", "climber", ("ClusterRole", "cluster-admin")),
        quota,
    ];
    project.write("climber/all.yaml", stream(&climbing));
    project.commit();
    project.write("keeper/all.yaml", stream(&[config_map("keeper", "stays")]));

    let outcome = project.check("--flux cluster --complete").exits(1);
    let found = forbidden(&outcome);
    assert!(found[3].contains("is attempting to grant RBAC permissions not currently held"), "{found:#?}");
    assert_eq!(
        [&found[..3], &found[4..]].concat(),
        [
            "error: climber may not create or patch limitranges in the namespace climber",
            "error: editor may not get, create or patch configmaps in the namespace keeper",
            "error: release may not get, list, create or update secrets in the namespace flux-system, where Helm keeps the release",
            "warning: keeper may not delete configmaps in the namespace keeper, so this object could not be pruned once it is removed",
        ]
    );

    // Only a binding and `keeper` change. The first reaches the unchanged objects of `editor`.
    cluster[8] = binding("editor", "editor", ("ClusterRole", "view"));
    project.write("cluster/all.yaml", stream(&cluster));
    let found = forbidden(&project.check("--flux cluster --base HEAD --changed"));
    for expected in [
        "note: editor may not patch configmaps in the namespace editor",
        "note: keeper may not delete configmaps in the namespace keeper, so this object cannot be pruned",
    ] {
        assert!(found.iter().any(|line| line == expected), "{expected} is not in {found:#?}");
    }
    assert!(found.iter().all(|line| line.starts_with("note")), "{found:#?}");
}

#[test]
fn the_user_of_as_has_the_rights_of_their_groups_and_is_seen_by_policies() {
    let mut named = role("default", "one", "configmaps", "get create patch");
    named["rules"][0]["resourceNames"] = json!(["allowed", "guarded"]);
    let mut bound = binding("default", "team", ("Role", "one"));
    bound["subjects"] = json!([{"kind": "Group", "name": "team"}]);
    let policy = "---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: who}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: ['*'], resources: [configmaps]}]
  validations:
  - expression: object.metadata.name != 'guarded'
    messageExpression: \"'not for ' + request.userInfo.username + ' of ' + request.userInfo.groups[0]\"
  - expression: authorizer.path('/healthz').check('get').allowed()
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: who}
spec: {policyName: who, validationActions: [Deny]}
";
    let maps = ["allowed", "guarded", "other"].map(|name| config_map("default", name));
    let project =
        Project::with(&[("with.yaml", &(stream(&[named, bound]) + policy)), ("in.yaml", &stream(&maps))]);
    // The flag is for `exec`, and may stand in a dryrun.toml that checks read too.
    let options = "--as jö --as-group team --complete --apiserver-flag authorization-mode=RBAC";
    let outcome = project.check(&format!("in.yaml --with with.yaml {options}")).exits(1);
    assert_eq!(outcome.documents("verdict"), ["accepted", "rejected", "rejected"]);
    assert_eq!(
        forbidden(&outcome),
        ["error: jö may not get, create or patch configmaps in the namespace default"]
    );
    outcome.says("not for jö of team").says("the policy who asks the authorizer");
}

#[test]
fn a_command_under_exec_meets_the_authorizer() {
    let project =
        Project::with(&[("with.yaml", &stream(&[binding("default", "editor", ("ClusterRole", "edit"))]))]);
    let run = |options: &str, script: &str| {
        let mut command = project.dryrun(&format!("exec --with with.yaml {options} -- sh -c"));
        Outcome::of(command.arg(script)).stdout
    };
    let account = "system:serviceaccount:flux-system:editor";
    let questions =
        |user: &str| format!("for what in pods roles; do kubectl auth can-i create $what {user}; done");
    let as_administrator = format!("{}; {}", questions(""), questions(&format!("--as {account}")));
    assert_eq!(run("--apiserver-flag authorization-mode=RBAC", &as_administrator), "yes\nyes\nyes\nno\n");
    assert_eq!(run(&format!("--as {account}"), &questions("")), "yes\nno\n");
}

#[test]
fn a_user_or_an_authorizer_that_cannot_be_used_is_refused() {
    let project = Project::with(&[("in.yaml", &stream(&[config_map("default", "a")]))]);
    project.run("in.yaml --as-group team").exits(2).says("--as-group needs --as");
    project
        .run("in.yaml --apiserver-flag authorization-mode=Webhook")
        .exits(2)
        .says("authorization-mode=RBAC");
    Outcome::of(project.dryrun("in.yaml --as").arg("a\nb")).exits(2).says("expected a name");
}
