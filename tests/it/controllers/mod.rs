//! `exec --controllers`, with the real controller manager, scheduler, kubectl and Helm.
//!
//! Each script in this folder runs on one cluster, and ends at the first command that fails.

use nix::sys::signal::{Signal, kill};

use crate::support::objects::workload;
use crate::support::{Outcome, Project, Running, eventually, helm3, repository, servers_in, use_launchers};

fn run_script(project: &Project, name: &str, words: &str) -> Outcome {
    let folder = repository().join("tests/it/controllers");
    let mut command = project.dryrun(words);
    command.args(["--", "bash", "-eu"]).arg(folder.join(name)).env("HERE", &folder).env("HELM3", helm3());
    Outcome::of(use_launchers(&mut command))
}

fn project_with(name: &str) -> Project {
    let text = std::fs::read_to_string(repository().join("tests/it/controllers").join(name)).unwrap();
    Project::with(&[(name, &text)])
}

#[test]
fn workloads_roll_out_and_what_they_own_is_collected() {
    let words = "exec --controllers --apiserver-flag authorization-mode=RBAC";
    run_script(&Project::new(), "made_nodes.sh", words).exits(0).says("all held");
}

#[test]
fn an_exported_cluster_keeps_its_nodes_volumes_and_owned_objects() {
    let project = project_with("export.yaml");
    run_script(&project, "exported.sh", "exec --controllers --with export.yaml").exits(0).says("all held");
}

#[test]
fn exported_nodes_change_nothing_in_an_ordinary_check() {
    let project = project_with("export.yaml");
    project.write("a.yaml", workload("Deployment", "web", "", ""));
    assert_eq!(project.check("a.yaml --with export.yaml").exits(0).places(), [""; 0]);
}

#[test]
fn bad_nodes_and_missing_programs_are_explained() {
    let node = |name: &str, spec: &str| {
        format!("---\n{{apiVersion: v1, kind: Node, metadata: {{name: {name}}}, {spec}}}\n")
    };
    let project =
        Project::with(&[("bad.yaml", &(node("good", "") + &node("bad", "status: {capacity: [4]}")))]);
    project
        .run("exec --controllers --with bad.yaml -- true")
        .exits(2)
        .says("bad.yaml:4: cannot register Node bad");
    project.write("many.yaml", (0..501).map(|index| node(&format!("n{index}"), "")).collect::<String>());
    project
        .run("exec --controllers --with many.yaml -- true")
        .exits(2)
        .says("501 Nodes, and the limit is 500");
    project.write("large.yaml", workload("Deployment", "web", "replicas: 5001,", ""));
    project
        .run("exec --controllers --with large.yaml -- true")
        .exits(2)
        .says("5001 Pods, and the limit is 5000");
    ["bin/kube-apiserver", "bin/etcd"].iter().for_each(|name| project.write_program(name, "exec sleep 60"));
    project.run("exec --controllers --bin-dir bin -- true").exits(2).says("has no kube-controller-manager");
}

#[test]
#[cfg(target_os = "linux")]
fn the_controllers_get_the_gates_and_no_port_or_environment_and_a_death_is_reported() {
    let project = Project::new();
    let mut command =
        project.dryrun("exec --controllers --apiserver-flag feature-gates=MaxUnavailableStatefulSet=true --");
    command.args(["sh", "-c", "echo started >&2; cat"]).env("HTTPS_PROXY", "http://127.0.0.1:9");
    let mut running = Running::start(use_launchers(&mut command));
    running.hear("started");
    let servers = servers_in(&project.temp());
    let names: Vec<_> = servers.iter().map(|(name, _)| name.as_str()).collect();
    assert_eq!(names, ["etcd", "kube-apiserver", "kube-controller", "kube-scheduler"]);
    for (name, pid) in &servers[2..] {
        let read = |file: &str| std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap();
        assert!(read("cmdline").contains("MaxUnavailableStatefulSet=true"), "{name}");
        assert!(!read("environ").contains("PROXY") && !read("environ").contains("HOME"), "{name}");
        let files = std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
        let open: Vec<_> = files.filter_map(|file| std::fs::read_link(file.path()).ok()).collect();
        let sockets = read("net/tcp") + &read("net/tcp6");
        let rows = sockets.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let own: Vec<_> = rows.filter(|row| open.contains(&format!("socket:[{}]", row[9]).into())).collect();
        // Each is an established connection to 127.0.0.1.
        assert!(
            !own.is_empty() && own.iter().all(|row| row[3] == "01" && row[2].starts_with("0100007F:")),
            "{own:?}"
        );
    }
    kill(servers[3].1, Signal::SIGKILL).unwrap();
    running.hear("kube-scheduler died");
    running.hear("The end of kube-scheduler's log");
    running.finish().exits(2);
    crate::supervisor::assert_nothing_left(&project);
}

#[test]
#[cfg(target_os = "linux")]
fn the_controllers_die_with_a_killed_dryrun() {
    let project = Project::new();
    let mut command = project.dryrun("exec --controllers --");
    let mut running = Running::start(use_launchers(command.args(["sh", "-c", "echo started >&2; cat"])));
    running.hear("started");
    assert_eq!(servers_in(&project.temp()).len(), 4);
    running.signal(Signal::SIGKILL);
    eventually("the processes to end", || servers_in(&project.temp()).is_empty());
}
