//! Each kind of caution is given where it applies, and nowhere else.

use sidekeep_protocol::facts::CautionKind::{self, Destructive, Network, Outside, Protected, Secret};

use super::*;

fn kinds(access: &Access) -> Vec<CautionKind> {
    crate::cautions(access).into_iter().map(|caution| caution.kind).collect()
}

#[test]
fn a_command_has_every_caution_that_applies_with_the_gravest_first() {
    let cases: [(_, _, &[_]); 8] = [
        ("cargo test", Sandboxed, &[]),
        ("cargo test", Unavailable, &[]),
        ("git commit -m 'Avoid git reset --hard and .env'", Sandboxed, &[]),
        ("make && git reset --hard", Unavailable, &[Destructive]),
        ("git push -f", Networked, &[Destructive, Network]),
        ("cat .env; git clean -f", Unsandboxed, &[Destructive, Secret, CautionKind::Unsandboxed]),
        ("cat <<E $(git clean -f)\nE", Sandboxed, &[Destructive]),
        ("git reset --hard; echo 'open", Sandboxed, &[Destructive]),
    ];
    for (command, confinement, wanted) in cases {
        assert_eq!(kinds(&run(command, confinement)), wanted, "{command}");
    }
}

#[test]
fn a_file_has_cautions_for_its_name_and_for_its_place() {
    let cases: [(_, _, &[_]); 4] = [
        ("src/a.rs", Place::Workspace, &[]),
        (".env", Place::Workspace, &[Secret]),
        (".git/config", Place::Protected, &[Protected]),
        ("/home/a/.ssh/id_rsa", Place::Outside, &[Secret, Outside]),
    ];
    for (path, place, wanted) in cases {
        assert_eq!(kinds(&Access::Read { path: path.into(), place }), wanted, "{path}");
        assert_eq!(kinds(&Access::Write { path: path.into(), place }), wanted, "{path}");
    }
}
