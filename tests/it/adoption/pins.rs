//! `ci/add-pin`, against a mirror on loopback.

use std::fs::File;
use std::io::Read;

use sha2::{Digest, Sha256};

use super::{GOOD, file_server};
use crate::support::{Outcome, Project, repository, tools};

const ETCD: &str = "mirror/etcd-io/etcd/releases/download/v3.9.9";

/// A Kubernetes 1.99.1 whose programs are these bytes.
fn publish(project: &Project, server: &[u8], etcd: &[u8]) -> String {
    let mut listing = format!("{}  etcd-v3.9.9-windows-amd64.zip\n", "0".repeat(64));
    for arch in ["amd64", "arm64"] {
        let path = format!("mirror/release/v1.99.1/bin/linux/{arch}/kube-apiserver");
        project.write(&path, server);
        project.write(&format!("{path}.sha256"), hex::encode(Sha256::digest(server)));
        let folder = format!("etcd-v3.9.9-linux-{arch}");
        project.write(&format!("{folder}/etcd"), etcd);
        let archive =
            Outcome::of(project.command("sh").args(["-ec", "tar -c $0 | gzip -1 >$0.tar.gz", &folder]));
        archive.exits(0);
        let archive = std::fs::read(project.path(&format!("{folder}.tar.gz"))).unwrap();
        project.write(&format!("{ETCD}/{folder}.tar.gz"), &archive);
        listing += &format!("{}  {folder}.tar.gz\n", hex::encode(Sha256::digest(&archive)));
    }
    project.write(&format!("{ETCD}/SHA256SUMS"), listing);
    file_server::serve(project.path("mirror"))
}

fn add_pin(project: &Project, mirror: &str, words: &str) -> Outcome {
    let mut command = project.command(repository().join("ci/add-pin"));
    Outcome::of(
        command.args(["--file", "pins.toml", "--etcd", "3.9.9", "--mirror", mirror]).args(words.split(' ')),
    )
}

#[test]
#[cfg(target_os = "linux")]
fn an_added_version_is_downloaded_with_a_bar_and_runs() {
    let project = Project::with(&[("a.yaml", GOOD)]);
    let [server, etcd] = ["kube-apiserver", "etcd"].map(|name| std::fs::read(tools().join(name)).unwrap());
    let mirror = publish(&project, &server, &etcd);
    add_pin(&project, &mirror, "1.99.1")
        .exits(0)
        .says("for linux-amd64, linux-arm64")
        .says("darwin-arm64: left out");

    let terminal = nix::pty::openpty(None, None).unwrap();
    let screen = std::thread::spawn(move || {
        let mut screen = Vec::new();
        // Linux ends a terminal with an error.
        let _ = File::from(terminal.master).read_to_end(&mut screen);
        String::from_utf8_lossy(&screen).into_owned()
    });
    let words = format!(
        "a.yaml --kubernetes 1.99 --pins pins.toml --mirror {mirror} --cache-dir cache --offline=false"
    );
    Outcome::of(project.dryrun(&words).env("TERM", "xterm").stderr(terminal.slave))
        .exits(0)
        .says("1 accepted");
    let screen = screen.join().unwrap();
    assert!(screen.contains(['█', '░']) && screen.contains("MiB"), "{screen}");
}

#[test]
fn macos_is_added_once_its_archive_is_published_and_nothing_is_added_twice() {
    let project = Project::new();
    let mirror = publish(&project, b"server", b"etcd");
    add_pin(&project, &mirror, "1.99.1").exits(0);
    let (archive, digest) = ("envtest-v1.99.1-darwin-arm64.tar.gz", "ab".repeat(64));
    let release = "kubernetes-sigs/controller-tools/releases/download/envtest-v1.99.1";
    project.write(&format!("mirror/{release}/{archive}.sha512"), format!("{digest}  /{archive}\n"));
    add_pin(&project, &mirror, "v1.99.1")
        .exits(0)
        .says("linux-amd64: already pinned")
        .says("for darwin-arm64");

    let pins: toml::Table = project.read("pins.toml").parse().unwrap();
    assert_eq!(pins["pin"].as_array().unwrap().len(), 3);
    assert_eq!(pins["pin"][2]["etcd"]["sha512"].as_str(), Some(&*digest));
    assert_eq!(
        pins["pin"][2]["etcd"]["url"].as_str(),
        Some(&*format!("https://github.com/{release}/{archive}"))
    );
    project.run("fetch --list --pins pins.toml").exits(0).says("1.99.1");
}

#[test]
fn controllers_are_added_to_a_pinned_version_once_they_are_published() {
    let project = Project::new();
    let mirror = publish(&project, b"server", b"etcd");
    add_pin(&project, &mirror, "1.99.1").exits(0).says("linux-amd64: controllers left out");
    let fetch = format!(
        "fetch --controllers --tools=false --kubernetes 1.99 --pins pins.toml --mirror {mirror} --cache-dir cache"
    );
    let online = format!("{fetch} --offline=false");
    project
        .run(&online)
        .exits(2)
        .says("kube-scheduler 1.99.1 are not pinned")
        .says("--origin")
        .says("--bin-dir");

    for name in ["kube-controller-manager", "kube-scheduler"] {
        for arch in ["amd64", "arm64"] {
            let path = format!("mirror/release/v1.99.1/bin/linux/{arch}/{name}");
            project.write(&path, name);
            project.write(&format!("{path}.sha256"), hex::encode(Sha256::digest(name)));
        }
    }
    add_pin(&project, &mirror, "1.99.1").exits(0).says("added the controllers of 1.99.1");
    add_pin(&project, &mirror, "1.99.1").exits(0).never_says("added");
    project.run(&online.replace("--controllers", "")).exits(0).never_says("kube-scheduler");
    project.run(&fetch).exits(2).says("run `dryrun fetch --controllers` first");

    let tampered =
        ["amd64", "arm64"].map(|arch| format!("mirror/release/v1.99.1/bin/linux/{arch}/kube-scheduler"));
    tampered.iter().for_each(|path| project.write(path, "another"));
    project.run(&online).exits(2).says("does not match its pinned digest");
    tampered.iter().for_each(|path| project.write(path, "kube-scheduler"));
    project.run(&online).exits(0).says("Controllers 1.99 (official)");

    // Old downloads stay for as long as a pin names them.
    Outcome::of(project.command("sh").args(["-ec", "touch -d 2020-01-01 cache/servers/*"])).exits(0);
    project.run("fetch --prune --pins pins.toml --cache-dir cache").exits(0);
    project.run(&fetch).exits(0);
    project
        .run("fetch --list --controllers --pins pins.toml --cache-dir cache")
        .says("1.99.1      official     yes");
    project.run("fetch --prune --cache-dir cache").exits(0);
    assert_eq!(crate::support::files_below(&project.path("cache/servers")), [std::path::Path::new("lock")]);
}

#[test]
fn a_missing_or_garbled_checksum_writes_nothing() {
    let project = Project::new();
    let mirror = publish(&project, b"server", b"etcd");
    add_pin(&project, &mirror, "1.99").exits(2).says("three numbers");
    add_pin(&project, &mirror, "1.99.2").exits(1).says("404");
    add_pin(&project, &mirror, "1.99.1 --platform darwin-amd64").exits(1).says("404");
    project.write("mirror/release/v1.99.1/bin/linux/arm64/kube-apiserver.sha256", "<html>Sign in</html>");
    add_pin(&project, &mirror, "1.99.1").exits(1).says("does not hold one sha256 digest");
    assert!(!project.path("pins.toml").exists());
}

#[test]
fn an_added_tool_is_pinned_as_the_built_in_ones_are() {
    let project = Project::new();
    let mirror = publish(&project, b"server", b"etcd");
    let add_tool = |name: &str, version: &str, platforms: &[String]| {
        let words = ["--file", "pins.toml", "--mirror", &mirror, "--tool", name, version];
        Outcome::of(project.command(repository().join("ci/add-pin")).args(words).args(platforms))
    };
    let built_in: toml::Table = include_str!("../../../pins.toml").parse().unwrap();
    let mut official = built_in["tool"].as_array().unwrap().clone();
    official.retain(|pin| pin["binary"].get("url").is_some());
    let text = |value: &toml::Value| value.as_str().unwrap().to_owned();
    for pins in official.chunk_by(|one, other| one["name"] == other["name"]) {
        let (name, version) = (text(&pins[0]["name"]), text(&pins[0]["version"]));
        let mut listing = String::new();
        for pin in pins {
            let url = text(&pin["binary"]["url"]);
            let path = format!("mirror/{}", url.splitn(4, '/').last().unwrap());
            let (folder, archive) = path.rsplit_once('/').unwrap();
            listing += &format!("{}  {archive}\n", text(&pin["binary"]["sha256"]));
            let file = match &*name {
                "helm" => format!("{path}.sha256sum"),
                "opa" => format!("{path}.sha256"),
                "flux" => format!("{folder}/flux_{version}_checksums.txt"),
                _ => format!("{folder}/checksums.txt"),
            };
            project.write(&file, &listing);
        }
        let platforms: Vec<_> =
            pins.iter().map(|pin| format!("--platform={}", text(&pin["platform"]))).collect();
        add_tool(&name, &version, &platforms).exits(0);
    }
    add_tool("helm", "9.9.9", &[]).exits(1).says("remove that pin first");
    let added: toml::Table = project.read("pins.toml").parse().unwrap();
    assert_eq!(added["tool"].as_array(), Some(&official));
}
