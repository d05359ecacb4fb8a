//! What the machine gives this process: memory, file descriptors and CPU time.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use rlimit::Resource;
use sysinfo::{MemoryRefreshKind, System};

/// In bytes: the machine's memory, or the limit of this process's cgroup if that is smaller.
pub fn total_memory() -> u64 {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let memberships = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limit = cgroup_limit(&memberships, Path::new("/sys/fs/cgroup"));
    // Zero means that the system would not say.
    let installed = Some(system.total_memory()).filter(|bytes| *bytes > 0);
    installed.into_iter().chain(limit).min().unwrap_or(u64::MAX)
}

/// In bytes. Reading it takes a file descriptor; without one, this repeats its last answer.
pub fn resident_memory() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    if let Some(usage) = memory_stats::memory_stats() {
        LAST.store(usage.physical_mem as u64, Ordering::Relaxed);
    }
    LAST.load(Ordering::Relaxed)
}

/// How many file descriptors are open, sockets included.
pub fn open_files() -> Option<u64> {
    // Since Linux 6.2 the folder's size is the count, which saves listing every connection.
    let size = fs::metadata("/proc/self/fd").ok().map(|folder| folder.len());
    size.filter(|count| *count > 0).or_else(|| {
        let with_this_listing = fs::read_dir("/dev/fd").ok()?.count() as u64;
        Some(with_this_listing.saturating_sub(1))
    })
}

/// Raises the limit on open files as far as it may go, and returns the limit then in force.
pub fn raise_file_limit() -> u64 {
    rlimit::increase_nofile_limit(u64::MAX)
        .or_else(|_| Resource::NOFILE.get_soft())
        .unwrap_or(u64::MAX)
}

/// Lets this thread take its core from a busy one as soon as it wakes, for no larger share of the
/// CPU. On one core that is worth a fifth of the rate of confirmed messages. Linux has heeded it
/// since 6.12; a refusal only loses the gain.
pub(crate) fn shorten_time_slice() {
    #[cfg(target_os = "linux")]
    #[expect(unsafe_code, reason = "no safe library offers sched_setattr")]
    {
        let attributes = libc::sched_attr {
            size: size_of::<libc::sched_attr>() as u32,
            sched_policy: libc::SCHED_OTHER as u32,
            sched_flags: 0,
            sched_nice: rustix::process::getpriority_process(None).unwrap_or(0),
            sched_priority: 0,
            sched_runtime: 100_000,
            sched_deadline: 0,
            sched_period: 0,
        };
        // SAFETY: the kernel only reads `size` bytes of the struct, which outlives the call.
        unsafe { libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0) };
    }
}

/// The tightest limit of the process's groups and their parents. A container may see its own group
/// as the root, so a folder that is missing is passed over.
fn cgroup_limit(memberships: &str, root: &Path) -> Option<u64> {
    let limit_of = |membership: &str| {
        let (controllers, group) = membership.split_once(':')?.1.split_once(':')?;
        let (mount, file) = match controllers {
            "" => (root.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (root.join("memory"), "memory.limit_in_bytes")
            }
            _ => return None,
        };
        Path::new(group.trim_start_matches('/'))
            .ancestors()
            .filter_map(|group| fs::read_to_string(mount.join(group).join(file)).ok())
            .filter_map(|text| text.trim().parse().ok())
            .min()
    };
    memberships.lines().filter_map(limit_of).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(memberships: &str, files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        cgroup_limit(memberships, root.path())
    }

    #[test]
    fn the_tightest_limit_among_a_group_and_its_parents_counts() {
        let files = [
            ("a/memory.max", "900\n"),
            ("a/b/memory.max", "500\n"),
            ("a/b/c/memory.max", "max\n"),
            ("other/memory.max", "1\n"),
        ];

        assert_eq!(limit("0::/a/b/c\n", &files), Some(500));
        assert_eq!(limit("0::/a\n", &files), Some(900));
        assert_eq!(limit("0::/\n", &files), None);
    }

    #[test]
    fn a_version_1_container_finds_its_limit_at_the_root() {
        let files = [("memory/memory.limit_in_bytes", "700\n")];

        assert_eq!(limit("5:cpu:/x\n4:memory:/docker/1f\n0::/\n", &files), Some(700));
        assert_eq!(limit("5:cpu:/x\n", &files), None);
    }

    #[test]
    fn memory_that_is_touched_is_resident() {
        let block = std::hint::black_box(vec![1_u8; 64 << 20]);

        assert!((block.len() as u64..total_memory()).contains(&resident_memory()));
        assert!(total_memory() < u64::MAX);
    }

    #[test]
    fn open_files_are_counted_and_stay_under_the_limit() {
        let limit = raise_file_limit();
        let files: Vec<_> = (0..100).map(|_| tempfile::tempfile().unwrap()).collect();

        assert!((files.len() as u64..limit).contains(&open_files().unwrap()));
        assert_eq!(limit, Resource::NOFILE.get_soft().unwrap());
    }
}
