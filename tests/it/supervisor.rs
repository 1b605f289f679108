//! The servers are private, dial nobody, and do not outlive the run.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::Signal;

use crate::support::objects::{config_map, crd, custom, stream};
use crate::support::{Outcome, Project, Running, cache, eventually, servers_in, tools};

/// A run whose servers are up while it waits for standard input.
fn waiting(project: &Project) -> Running {
    let mut run = Running::start(&mut project.dryrun("-v -"));
    run.hear("server start took");
    assert_eq!(servers_in(&project.temp()).len(), 2);
    run
}

#[track_caller]
pub fn assert_nothing_left(project: &Project) {
    assert_eq!(servers_in(&project.temp()), []);
    assert_eq!(fs::read_dir(project.temp()).unwrap().count(), 0);
}

/// A `--bin-dir` with the real servers, one of them behind a few lines of shell.
pub fn wrap(project: &Project, program: &str, prologue: &str) {
    for name in ["etcd", "kube-apiserver"] {
        let prologue = if name == program { prologue } else { "" };
        let script = format!("{prologue}\nexec '{}' \"$@\"", tools().join(name).display());
        project.write_program(&format!("bin/{name}"), &script);
    }
}

#[test]
fn eight_runs_at_once_all_give_their_verdict_and_leave_nothing() {
    let project = Project::with(&[("0.yaml", &config_map("good")), ("1.yaml", &config_map("BAD"))]);
    let runs: Vec<_> = (0..8)
        .map(|run| (run % 2, Running::start(&mut project.dryrun(&format!("{}.yaml", run % 2)))))
        .collect();
    for (status, run) in runs {
        run.finish().exits(status);
    }
    assert_nothing_left(&project);
}

#[test]
fn signals_and_errors_leave_nothing() {
    let project = Project::new();
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let mut run = waiting(&project);
        run.signal(signal);
        eventually("dryrun to end", || run.child.try_wait().unwrap().is_some());
        run.finish().exits(128 + signal as i32);
        assert_nothing_left(&project);
    }
    waiting(&project).finish().exits(2).says("no Kubernetes documents");
    assert_nothing_left(&project);
}

#[test]
fn a_signal_ends_a_run_whose_main_thread_is_blocked() {
    let project = Project::with(&[("a.yaml", &config_map("a"))]);
    nix::unistd::mkfifo(&project.path("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        // Opening a pipe that nobody reads blocks for good, and `--watch` keeps the servers up meanwhile.
        let _ = fs::remove_file(project.path("first"));
        let run =
            Running::start(&mut project.dryrun("a.yaml --watch --report text=first --report text=pipe"));
        eventually("the first report", || project.path("first").exists());
        assert_eq!(servers_in(&project.temp()).len(), 2);
        run.signal(signal);
        run.finish().exits(128 + signal as i32);
        assert_nothing_left(&project);
    }
}

#[test]
fn the_servers_die_with_a_killed_dryrun_and_the_next_run_removes_their_folder() {
    let project = Project::with(&[("a.yaml", &config_map("a"))]);
    waiting(&project).signal(Signal::SIGKILL);
    eventually("the servers to die", || servers_in(&project.temp()).is_empty());
    assert_eq!(fs::read_dir(project.temp()).unwrap().count(), 1);

    let foreign = project.temp().join("dryrun-of-the-user");
    fs::create_dir(&foreign).unwrap();
    project.run("a.yaml").exits(0);
    fs::remove_dir(foreign).unwrap();
    assert_nothing_left(&project);
}

#[test]
fn a_panic_leaves_nothing() {
    let (sender, folder) = std::sync::mpsc::channel();
    let panicking = std::thread::spawn(move || {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let mut options = dryrun::ControlPlaneOptions::default();
            options.server.binaries.cache_dir = Some(cache());
            options.server.binaries.offline = true;
            let control_plane = dryrun::ControlPlane::start(options).await.unwrap();
            let folder = control_plane.kubeconfig().parent().unwrap().to_owned();
            sender.send((servers_in(&folder).len(), folder)).unwrap();
            std::panic::resume_unwind(Box::new(()));
        })
    });
    assert!(panicking.join().is_err());
    let (started, folder) = folder.recv().unwrap();
    assert_eq!(
        (
            started,
            servers_in(folder.parent().unwrap()).iter().filter(|(_, pid)| is_in(pid, &folder)).count(),
            folder.exists()
        ),
        (2, 0, false)
    );
}

/// A removed working folder reads as `PATH (deleted)`.
fn is_in(pid: &nix::unistd::Pid, folder: &std::path::Path) -> bool {
    fs::read_link(format!("/proc/{pid}/cwd"))
        .is_ok_and(|cwd| cwd.to_string_lossy().starts_with(&*folder.to_string_lossy()))
}

#[test]
fn only_this_run_can_reach_its_servers() {
    let project = Project::new();
    let _run = waiting(&project);
    let folder = fs::read_dir(project.temp()).unwrap().next().unwrap().unwrap().path();
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);

    let token = fs::read_to_string(folder.join("tokens.csv")).unwrap()[..64].to_owned();
    let mut listening = Vec::new();
    for (name, pid) in servers_in(&project.temp()) {
        assert!(!fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap().contains(&token));
        let sockets: Vec<_> = fs::read_dir(format!("/proc/{pid}/fd"))
            .unwrap()
            .flatten()
            .filter_map(|fd| fs::read_link(fd.path()).ok())
            .collect();
        let tables = ["tcp", "tcp6"]
            .map(|table| fs::read_to_string(format!("/proc/{pid}/net/{table}")).unwrap_or_default())
            .concat();
        for row in tables.lines().map(|row| row.split_whitespace().collect::<Vec<_>>()) {
            if row[3] == "0A"
                && sockets.iter().any(|socket| socket.to_str() == Some(&format!("socket:[{}]", row[9])))
            {
                listening.push((name.clone(), row[1].to_owned()));
            }
        }
    }
    listening.dedup();
    let [(name, address)] = &listening[..] else { panic!("{listening:?}") };
    let port =
        u16::from_str_radix(address.strip_prefix("0100007F:").expect("it listens on 127.0.0.1"), 16).unwrap();
    assert_eq!(name, "kube-apiserver");
    let server = format!("--server=https://127.0.0.1:{port}");
    let stranger = Outcome::of(project.command("kubectl").args([
        &server,
        "--insecure-skip-tls-verify",
        "--token=guess",
        "get",
        "--raw=/api",
    ]));
    stranger.exits(1).says("must be logged in");
}

#[test]
fn the_server_dials_nobody() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    let client = format!("clientConfig: {{url: 'https://{address}/'}}");
    let webhook = |kind| {
        format!(
            "{{apiVersion: admissionregistration.k8s.io/v1, kind: {kind}WebhookConfiguration, metadata: {{name: a}}, webhooks: [{{name: a.example.com, \
             {client}, sideEffects: None, admissionReviewVersions: [v1], rules: [{{apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*']}}]}}]}}"
        )
    };
    let converted = crd("Shelf", 5).replace(
        "versions: [",
        &format!(
            "conversion: {{strategy: Webhook, webhook: {{{client}, conversionReviewVersions: [v1]}}}}, versions: [{{name: v2, served: true, storage: false, \
             schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}, "
        ),
    );
    let port = address.port();
    let service = format!(
        "{{apiVersion: v1, kind: Service, metadata: {{name: api}}, spec: {{type: ExternalName, externalName: localhost, ports: [{{port: {port}}}]}}}}"
    );
    let api = format!(
        "{{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {{name: v1.own.example.org}}, spec: {{group: own.example.org, version: v1, \
         groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {{name: api, namespace: default, port: {port}}}}}}}"
    );
    let project = Project::with(&[
        (
            "callers.yaml",
            &stream(&[&webhook("Validating"), &webhook("Mutating"), &converted, &service, &api]),
        ),
        ("user.yaml", &custom("Shelf", "a", "size: 1").replace("/v1", "/v2")),
    ]);
    let proxied = |words: &str| {
        let mut command = project.dryrun(words);
        Outcome::of(
            command
                .envs(
                    ["HTTPS_PROXY", "https_proxy", "ALL_PROXY"]
                        .map(|name| (name, format!("http://{address}"))),
                )
                .env("KUBECONFIG", "user.yaml"),
        )
    };
    proxied("-v callers.yaml user.yaml --base callers.yaml --base user.yaml")
        .exits(0)
        .says("admission webhooks do not run")
        .says("conversion webhooks do not run");

    // Under exec the user can store them as they are, so only the egress configuration keeps the server from connecting.
    project.write("store.sh", "kubectl apply -f callers.yaml && kubectl wait --for=condition=Established crd --all; kubectl apply -f user.yaml; kubectl wait --for=jsonpath='{.status.conditions[0].reason}'=FailedDiscoveryCheck apiservice/v1.own.example.org");
    proxied("exec -- sh store.sh").exits(0).says("dial unix egress");
    assert!(listener.accept().is_err(), "the server connected");
}

#[test]
fn a_refused_tuning_flag_is_dropped() {
    let project = Project::with(&[("a.yaml", &config_map("a"))]);
    for (program, flag) in [("etcd", "unsafe-no-fsync"), ("kube-apiserver", "watch-cache")] {
        // The real program refuses the misspelt flag in its own words.
        wrap(&project, program, &format!("case \"$*\" in *{flag}*) set -- \"$@\" --{flag}-of-old;; esac"));
        project.run("a.yaml --bin-dir bin").exits(0).says("starting again without").says("1.34.3 (unpinned)");
    }
}

#[test]
fn a_server_that_does_not_start_is_exit_2_with_both_logs() {
    let project = Project::with(&[("a.yaml", &config_map("a"))]);
    let outcome = project.run("a.yaml --apiserver-flag feature-gates=Nonsense=true").exits(2);
    outcome.says("kube-apiserver died").says("unrecognized feature gate: Nonsense").says("etcd's log");
    wrap(&project, "etcd", "echo never ready; exec sleep 600");
    project.run("a.yaml --bin-dir bin --timeout 1s").exits(2).says("timed out after 1 s").says("never ready");
    assert_nothing_left(&project);
}
