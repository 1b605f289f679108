//! The CPU, memory and open-file limits of this machine, or of the container that we run in.

use std::fs;
use std::path::Path;

use nix::sys::resource::{Resource, getrlimit};

/// kube-apiserver opens a connection to etcd for each kind.
pub(super) const MIN_OPEN_FILES: u64 = 256;

/// Respects a container's CPU quota.
pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// In bytes: the least of the machine's memory and the limits of our control groups.
pub(super) fn memory() -> Option<u64> {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limit = memory_limit(&groups, Path::new("/sys/fs/cgroup"));
    let meminfo = fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let kibibytes = meminfo
        .strip_prefix("MemTotal:")
        .and_then(|rest| rest.split_whitespace().next()?.parse::<u64>().ok());
    limit.into_iter().chain(kibibytes.map(|total| total << 10)).min()
}

fn memory_limit(groups: &str, mount: &Path) -> Option<u64> {
    let paths = groups.lines().filter_map(|line| line.splitn(3, ':').nth(2));
    let ancestors = paths.flat_map(|path| Path::new(path.trim_start_matches('/')).ancestors());
    let files = ancestors.flat_map(|group| {
        [mount.join(group).join("memory.max"), mount.join("memory").join(group).join("memory.limit_in_bytes")]
    });
    files.filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok()).min()
}

/// Go programs raise their soft limit themselves, so only the hard one matters.
pub(super) fn open_file_limit() -> Option<u64> {
    getrlimit(Resource::RLIMIT_NOFILE).ok().map(|(_, hard)| hard)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_limit_up_the_tree_counts() {
        let mount = tempfile::tempdir().unwrap();
        fs::create_dir_all(mount.path().join("pod/job")).unwrap();
        fs::write(mount.path().join("pod/job/memory.max"), "max\n").unwrap();
        assert_eq!(memory_limit("0::/pod/job\n", mount.path()), None);
        fs::write(mount.path().join("pod/memory.max"), "2048\n").unwrap();
        fs::write(mount.path().join("memory.max"), "4096\n").unwrap();
        assert_eq!(memory_limit("0::/pod/job\n", mount.path()), Some(2048));
    }
}
