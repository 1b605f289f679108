//! Pins for small scripts that `exec` the real kube-apiserver, etcd and controllers.
//!
//! dryrun hashes both pinned programs on every run, which is a third of a short run's CPU time on a
//! processor without SHA instructions. `--bin-dir` would avoid that too, but it changes how the server starts.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use sha2::{Digest, Sha256};

/// A dryrun cache that holds the scripts, and `pins.toml` for them.
static CACHE: LazyLock<PathBuf> = LazyLock::new(|| {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("launchers");
    let mut file: toml::Table = include_str!("../../../pins.toml").parse().unwrap();
    let pins = file["pin"].as_array_mut().unwrap();
    pins.retain(|pin| pin["etcd"].get("package").is_some());
    for pin in pins {
        for name in ["kube-apiserver", "etcd"] {
            let real = cached(&super::cache(), pin[name]["sha256"].as_str().unwrap(), name);
            pin[name]["sha256"] = write_launcher(&cache, name, &real).into();
        }
    }
    let pins = file["controllers"].as_array_mut().unwrap();
    // The tools have the controllers of the default version, which is the newest from conda-forge.
    pins.retain(|pin| pin["kube-scheduler"].get("package").is_some());
    pins.drain(..pins.len() - 1);
    for name in ["kube-controller-manager", "kube-scheduler"] {
        pins[0][name]["sha256"] = write_launcher(&cache, name, &super::tools().join(name)).into();
    }
    write_atomically(&cache.join("pins.toml"), &file.to_string());
    cache
});

/// Makes the dryrun that `command` starts use the scripts.
pub fn use_launchers(command: &mut Command) -> &mut Command {
    command.env("DRYRUN_CACHE_DIR", &*CACHE).env("DRYRUN_PINS", CACHE.join("pins.toml"))
}

/// Returns the script's digest.
fn write_launcher(cache: &Path, name: &str, real: &Path) -> String {
    let script = format!("#!/bin/sh\nexec '{}' \"$@\"\n", real.to_str().unwrap().replace('\'', r"'\''"));
    let digest = hex::encode(Sha256::digest(&script));
    write_atomically(&cached(cache, &digest, name), &script);
    digest
}

fn cached(cache: &Path, digest: &str, name: &str) -> PathBuf {
    cache.join("servers").join(&digest[..32]).join(name)
}

/// Another test process may be running the file.
fn write_atomically(path: &Path, text: &str) {
    let temporary = path.with_extension(std::process::id().to_string());
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&temporary, text).unwrap();
    fs::set_permissions(&temporary, fs::Permissions::from_mode(0o755)).unwrap();
    fs::rename(temporary, path).unwrap();
}
