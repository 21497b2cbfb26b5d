//! The program's file is replaced in the middle of a turn.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use sidekeep_host::os::BackEnds;

use crate::harness::{Project, Reply, tool_results, with_and_without_the_sandbox};

with_and_without_the_sandbox!(a_turn_finishes_on_the_program_that_began_it_even_through_a_crash);

fn a_turn_finishes_on_the_program_that_began_it_even_through_a_crash(project: Project) {
    // A link is quicker than a copy, and needs the same file system.
    // The portable back ends hold the program by a link in the store, so for them it must be there instead.
    let is_portable = BackEnds::current() == BackEnds::Portable;
    let place = if is_portable { project.scratch() } else { env!("CARGO_TARGET_TMPDIR").as_ref() };
    let folder = tempfile::tempdir_in(place).unwrap();
    let (installed, upgrade) = (folder.path().join("sidekeep"), folder.path().join("upgrade"));
    if fs::hard_link(env!("CARGO_BIN_EXE_sidekeep"), &installed).is_err() {
        // A file that this process writes could be held open by another test's child, and then could not be run.
        assert!(
            project
                .program("cp")
                .arg(env!("CARGO_BIN_EXE_sidekeep"))
                .arg(&installed)
                .status()
                .unwrap()
                .success()
        );
    }
    project.launch_with([&installed]);
    project.write("a.txt", "old");
    fs::hard_link(project.path("a.txt"), project.path("b.txt")).unwrap();
    let (first, second) = (project.latch(), project.latch());
    // Each of these starts the program again: a runner, a writer for the linked file, and a runner.
    project.model.script([
        Reply::shell(first.command()),
        Reply::call("write", json!({"path": "a.txt", "content": "new"})),
        Reply::shell(second.command()),
        Reply::text("Done."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Go.");
    first.wait_until_reached();

    fs::write(&upgrade, "#!/bin/sh\nexit 99\n").unwrap();
    fs::set_permissions(&upgrade, Permissions::from_mode(0o755)).unwrap();
    fs::rename(upgrade, installed).unwrap();
    first.open();
    second.wait_until_reached();
    // With the portable back ends, only a service holds its program. A front would start the one that is installed.
    if !is_portable {
        project.kill_service();
    }
    second.open();

    assert_eq!(rpc.answer(&session), "Done.");
    let statuses: Vec<_> =
        tool_results(&rpc.journal(&session)).into_iter().map(|result| result.status).collect();
    assert_eq!(statuses, ["ok"; 3]);
    assert_eq!(project.read("b.txt"), "new");
    assert_eq!((first.arrivals().len(), second.arrivals().len()), (1, 1));
}
