//! A command that would use up the machine is ended. Each hog here is bounded, and meets a small limit of its own.

use super::run;
use crate::faults::disk::Disk;
use crate::harness::{Project, assert_contains};

const SIDEKEEP: &str = env!("CARGO_BIN_EXE_sidekeep");

#[test]
fn a_command_with_too_many_processes_is_ended_and_the_next_one_runs() {
    let project = Project::sandboxed();
    // In a user namespace, the limit counts none of the other tests' processes.
    project.launch_with([
        "unshare",
        "--map-user=1000",
        "--map-group=1000",
        "prlimit",
        "--nproc=300",
        SIDEKEEP,
    ]);
    run(&project, "for _ in {1..100}; do sleep 0.3 & done; wait").ok();
    let hog = run(&project, "for _ in {1..180}; do sleep 60 & done; wait");
    assert_contains(hog.failure(), "it had more than 150 processes and threads");
    assert_eq!(project.running("sleep"), [0; 0]);
    assert_eq!(run(&project, "echo on").ok(), "on\n");
}

#[test]
fn a_command_with_too_much_memory_is_ended_and_the_kernel_would_choose_it_before_the_service() {
    let project = Project::sandboxed();
    project.launch_with(["prlimit", "--rss=50000000", SIDEKEEP]);
    let score: u32 = run(&project, "sleep 0.3; cat /proc/self/oom_score_adj").ok().trim().parse().unwrap();
    assert!(score >= 500, "{score}");
    let hog = run(&project, "python3 -c 'import time; kept = b\"x\" * 80_000_000; time.sleep(60)'");
    assert_contains(hog.failure(), "MiB of memory, and `ulimit -m` allows less");
}

#[test]
fn a_command_that_fills_a_disk_is_ended_while_there_is_room_and_one_that_frees_it_runs() {
    let project = Project::sandboxed();
    let _disk = Disk::mount_with_size(&project, &project.workspace, 40 << 20);
    let fill =
        "head -c 33M /dev/zero > big; for _ in {1..200}; do head -c 50K /dev/zero >> big; sleep 0.01; done";
    assert_contains(run(&project, fill).failure(), "it was filling a disk");
    assert_eq!(run(&project, "head -c 100K /dev/zero > more && sleep 0.3 && rm big && ls").ok(), "more\n");
}
