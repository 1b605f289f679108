//! A renderer's error text shows no Secret value, and a renderer that is stopped gives no verdict.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{chart, named, sync};
use crate::support::{Outcome, Project, Running, eventually, tools};

const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\n";

#[test]
fn kustomize_errors_show_no_secret_value() {
    let broken = format!("{SECRET}stringData:\n  user: admin\n   name: Zq1leak\n");
    let json_patch = "- op: add\n  path: /stringData/a\n   value: Zq2leak\n";
    let overlays = [
        format!("patches: [{{patch: {broken:?}}}]"),
        format!("patches: [{{target: {{kind: Secret}}, patch: {json_patch:?}}}]"),
        format!("patchesStrategicMerge: [{broken:?}]"),
        "patches: [{path: broken.yaml}]".to_owned(),
        "patches: [{target: {name: s}, path: json-patch.yaml}]".to_owned(),
        "patches: [{path: alias.yaml}]".to_owned(),
        "secretGenerator: [{name: g, literals: [a=Zq3leak, Zq4leak]}]".to_owned(),
        "generators: ['{apiVersion: builtin, kind: SecretGenerator, metadata: {name: g}, literals: [Zq5leak]}']".to_owned(),
        "secretGenerator: [{name: g, envs: [bytes.env]}]".to_owned(),
    ];
    let project = Project::new();
    for (index, overlay) in overlays.iter().enumerate() {
        let write = |name: &str, bytes: &[u8]| project.write(&format!("o{index}/{name}"), bytes);
        write("kustomization.yaml", format!("resources: [s.yaml]\n{overlay}").as_bytes());
        write("s.yaml", SECRET.as_bytes());
        write("broken.yaml", broken.as_bytes());
        write("json-patch.yaml", json_patch.as_bytes());
        write("alias.yaml", format!("{SECRET}stringData:\n  a: *Zq6leak\n").as_bytes());
        write("bytes.env", b"A=Zq7leak\xff\n");
    }
    let words: String = (0..overlays.len()).map(|index| format!("-k o{index} ")).collect();
    let outcome = project.check(words.trim()).exits(1).never_says("Zq").never_says("90 113");
    assert_eq!(outcome.messages("render").len(), overlays.len(), "{}", outcome.text());
    outcome.says("invalid literal source").says("kind: Secret");
}

#[test]
fn helm_errors_show_no_secret_value() {
    let template = "{{ if .Values.mode }}{{ fail (printf \"no mode %s for %q\" .Values.mode .Values.db.login) }}{{ end }}";
    let patch = format!("{SECRET}stringData:\n  a: b\n   c: Zq5leak\n");
    let releases = [
        named("alias", "values: {db: {login: '*Zq1leak'}}"),
        named("raised", "values: {mode: turbo, db: {login: Zq2leak}}"),
        named("schema", "values: {pin: Zq3leak}"),
        named("key", "values: {db: {login: '{{Zq4leak}}'}}"),
        named("patched", &format!("postRenderers: [{{kustomize: {{patches: [{{patch: {patch:?}}}]}}}}]")),
    ];
    let project = Project::with(&[
        ("cluster/all.yaml", &releases.concat()),
        ("charts/c/Chart.yaml", &chart("c")),
        ("charts/c/values.yaml", "db: {login: a}\npin: x"),
        ("charts/c/values.schema.json", r#"{"properties": {"pin": {"pattern": "^x$"}}}"#),
        ("charts/c/templates/_helpers.tpl", "{{ define \"login\" }}{{ .Values.db.login }}{{ end }}"),
        ("charts/c/templates/check.yaml", template),
        (
            "charts/c/templates/s.yaml",
            &format!("{SECRET}stringData:\n  a: {{{{ include \"login\" . }}}}\n  b: {{{{ .Values.pin }}}}\n"),
        ),
    ]);
    let outcome = project.check("--flux cluster").exits(1).never_says("Zq").says("no mode turbo");
    assert_eq!(outcome.messages("render").len(), releases.len(), "{}", outcome.text());
    project
        .check("--helm charts/c --set db.login=Zq6leak,Zq7leak")
        .exits(1)
        .never_says("Zq")
        .says("has no value");
}

/// Puts a `helm` on PATH that runs `script` for `helm template`, with the real one in `$helm`.
fn with_helm_wrapper(project: &Project, script: &str) -> std::process::Command {
    let path =
        project.command("sh").get_envs().find(|(name, _)| *name == "PATH").unwrap().1.unwrap().to_owned();
    let path = path.to_str().unwrap();
    let real = format!("PATH='{path}'; helm=$(command -v helm)");
    project.write_program(
        "bin/helm",
        &format!("{real}\n[ \"$1\" = template ] || exec \"$helm\" \"$@\"\n{script}"),
    );
    let mut command = project.dryrun("--helm c");
    command.env("PATH", format!("{}:{path}", project.path("bin").display()));
    command
}

fn slow_chart() -> Project {
    let slow = "{{ range until 3000 }}{{ range until 2000 }}{{ end }}{{ end }}";
    Project::with(&[("c/Chart.yaml", &chart("c")), ("c/templates/a.yaml", slow)])
}

/// Waits until the wrapper has written a process id, and that process is the real helm at work.
#[cfg(target_os = "linux")]
fn helm_pid(project: &Project) -> Pid {
    let read = || std::fs::read_to_string(project.path("pid")).ok()?.trim().parse::<i32>().ok();
    let has_socket = |pid: i32| {
        let files = std::fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        files
            .filter_map(|file| file.path().read_link().ok())
            .any(|to| to.to_string_lossy().starts_with("socket"))
    };
    eventually("helm to reach the server", || read().is_some_and(has_socket));
    let pid = Pid::from_raw(read().unwrap());
    std::fs::remove_file(project.path("pid")).unwrap();
    pid
}

#[test]
#[cfg(target_os = "linux")]
fn a_signalled_helm_is_exit_2() {
    let project = slow_chart();
    let script = format!("echo $$ >{}; exec \"$helm\" \"$@\"", project.path("pid").display());
    // Helm catches SIGTERM and SIGINT alike, and Go's runtime catches SIGQUIT.
    for signal in [Signal::SIGTERM, Signal::SIGQUIT] {
        let running = Running::start(&mut with_helm_wrapper(&project, &script));
        kill(helm_pid(&project), signal).unwrap();
        running.finish().exits(2).says("helm was stopped by a signal").never_says("goroutine");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_renderers_children_die_with_dryrun() {
    let project = Project::with(&[("o/kustomization.yaml", "resources: []\n")]);
    let script = format!("/bin/sleep 600 &\necho $! >{}; wait", project.path("pid").display());
    project.write_program("bin/kustomize", &script);
    let running = Running::start(project.dryrun("-k o").env("PATH", project.path("bin")));
    let pid = || std::fs::read_to_string(project.path("pid")).unwrap_or_default();
    eventually("the child to start", || pid().ends_with('\n'));
    running.signal(Signal::SIGKILL);
    let status = || std::fs::read_to_string(format!("/proc/{}/stat", pid().trim()));
    eventually("the child to die", || status().map_or(true, |status| status.contains(") Z")));
}

#[test]
fn a_tool_that_dies_or_is_too_old_is_not_taken_for_absent() {
    let project = Project::with(&[
        ("cluster/a.yaml", &sync("app", "")),
        ("app/a.yaml", ""),
        ("c/Chart.yaml", &chart("c")),
    ]);
    project.commit();
    let run = |program: &str, script: &str, words: &str| {
        project.write_program(&format!("{program}-bin/{program}"), script);
        let path = format!(
            "{}:{}:/usr/bin:/bin",
            project.path(&format!("{program}-bin")).display(),
            tools().display()
        );
        Outcome::of(project.dryrun(words).env("PATH", path)).exits(2)
    };
    run("flux", "kill $$", "--flux cluster").says("flux died");
    run("git", "kill $$", "--flux cluster").says("git died");
    run("git", "kill $$", "app --base HEAD").says("git died");
    run("helm", "echo v3.16.4+g7877b45", "--helm c").says("needs Helm 3.17 or later");
}
