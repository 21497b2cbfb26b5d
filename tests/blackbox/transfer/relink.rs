//! A workspace moves.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::json;

use super::{session_ids, worked};
use crate::harness::{Project, Running, assert_contains};

/// As to another disk: the folder is a new one. Gives the old path.
fn move_by_copy(project: &mut Project) -> PathBuf {
    let new = project.scratch().join("moved");
    Running::start(project.program("cp").arg("-R").arg(".").arg(&new)).finish().success();
    fs::remove_dir_all(&project.workspace).unwrap();
    std::mem::replace(&mut project.workspace, new)
}

#[test]
fn relink_lists_the_old_path_and_brings_back_sessions_and_undo() {
    for service_runs_here in [false, true] {
        let mut project = Project::new();
        let session = worked(&project);
        let old = move_by_copy(&mut project);
        if service_runs_here {
            project.run(&["server", "start"]).success();
        }
        assert_eq!(session_ids(&project), [""; 0]);
        let listed = format!("{}  (1 session)", old.display());
        assert_contains(&project.run(&["session", "relink"]).exits_with(2).stderr, &listed);
        assert_contains(&project.run(&["session", "relink", "../typo"]).exits_with(2).stderr, &listed);

        assert_contains(
            &project.run(&["session", "relink", "../workspace/"]).success().stdout,
            "Moved 1 session",
        );
        assert_eq!(session_ids(&project), [session.as_str()]);
        assert_eq!(fs::read_dir(project.home.join("state/stores")).unwrap().count(), 1);
        project.rpc().call("revert", json!({"sessionId": session, "toSequence": 1, "includeCommands": true}));
        assert_eq!(project.read("a.txt"), "old é\r\n");
        assert!(!old.exists());

        fs::create_dir(&old).unwrap();
        project.workspace = old;
        assert_eq!(session_ids(&project), [""; 0]);
    }
}

#[test]
fn sessions_begun_before_the_relink_stay_and_a_second_relink_adds_nothing() {
    let mut project = Project::new();
    let earlier = worked(&project);
    let old = move_by_copy(&mut project);
    symlink(&project.workspace, &old).unwrap();
    let later = project.rpc().create_session();

    for copied in ["Copied 1 session", "Copied 0 sessions"] {
        assert_contains(&project.run(&["session", "relink", old.to_str().unwrap()]).success().stdout, copied);
    }
    let ids = session_ids(&project);
    assert!(ids.len() == 2 && ids.contains(&earlier) && ids.contains(&later), "{ids:?}");
}

#[test]
fn a_rename_needs_no_relink_even_if_a_link_or_a_new_folder_has_the_old_path() {
    for links in [true, false] {
        let mut project = Project::new();
        let session = project.rpc().create_session();
        let new = project.scratch().join("renamed");
        let old = std::mem::replace(&mut project.workspace, new.clone());
        fs::rename(&old, &new).unwrap();
        if links { symlink(&new, &old) } else { fs::create_dir(&old) }.unwrap();
        assert_eq!(session_ids(&project), [session]);
    }
}
