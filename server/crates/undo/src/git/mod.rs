//! What a revert must know of git's folder. It reads git's files itself, since git would run what its config names.

pub mod config;
pub mod index;
pub mod refs;

/// A name that is a `.git`, or lies in one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GitPath<'a> {
    /// The `.git` that it lies in.
    pub top: &'a str,
    /// That, or the folder of a submodule or a worktree within it.
    pub folder: &'a str,
    /// The rest of the name, such as `refs/heads/main`.
    pub name: &'a str,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Object,
    Reflog,
    RemoteRef,
    Ref,
    PackedRefs,
    Index,
    /// A hook, or a file that can name a program or another repository.
    Setting,
    /// A note of the last command, such as `ORIG_HEAD`.
    Scratch,
    Other,
}

/// The names with which a path goes on after the folder of a submodule, whose own name may have slashes.
const FOLDERS: [&str; 9] =
    ["objects", "refs", "logs", "hooks", "info", "lfs", "reftable", "rebase-merge", "sequencer"];

impl<'a> GitPath<'a> {
    pub fn of(path: &'a str) -> Option<Self> {
        let mut ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
        let last_name = |end: usize| path[..end].rsplit('/').next().unwrap_or_default();
        let top_end = ends.find(|end| last_name(*end).eq_ignore_ascii_case(".git"))?;
        let after = |end: usize| path.get(end + 1..).unwrap_or_default();
        let mut folder_end = top_end;
        if ["modules/", "worktrees/"].iter().any(|nest| after(top_end).starts_with(nest)) {
            let begins_a_name =
                |end: &usize| after(*end).split_once('/').is_none_or(|(next, _)| FOLDERS.contains(&next));
            folder_end = ends.skip(1).find(begins_a_name).unwrap_or(top_end);
        }
        let name = after(folder_end);
        Some(Self { top: &path[..top_end], folder: &path[..folder_end], name, part: Part::of(name) })
    }
}

impl Part {
    fn of(name: &str) -> Self {
        let lower = name.to_ascii_lowercase();
        match lower.split('/').collect::<Vec<_>>()[..] {
            [.., last] if last.ends_with(".lock") => Self::Other,
            ["objects", "info", "alternates"] => Self::Setting,
            ["objects", folder, file] if is_object(folder, file) => Self::Object,
            ["lfs", "objects", _, ..] => Self::Object,
            ["objects" | "lfs", ..] => Self::Scratch,
            // This log is the list of stashes itself.
            ["logs", "refs", "stash"] => Self::Ref,
            ["logs", _, ..] => Self::Reflog,
            ["refs", "remotes", _, ..] => Self::RemoteRef,
            ["head"] | ["refs" | "reftable", _, ..] => Self::Ref,
            ["packed-refs"] => Self::PackedRefs,
            ["index"] => Self::Index,
            ["hooks", file] if file.ends_with(".sample") => Self::Other,
            ["" | "config" | "config.worktree" | "commondir"] | ["hooks", ..] => Self::Setting,
            ["orig_head" | "fetch_head" | "commit_editmsg" | "auto_merge" | "gc.log" | "gc.pid"] => {
                Self::Scratch
            }
            ["info", "refs"] => Self::Scratch,
            _ => Self::Other,
        }
    }
}

/// A backup such as `sed -i.bak` leaves beside an object is not one.
fn is_object(folder: &str, file: &str) -> bool {
    let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let of_a_pack = ["pack", "idx", "rev", "mtimes", "bitmap", "promisor", "keep"];
    match folder {
        "pack" => file.rsplit_once('.').is_some_and(|(_, kind)| of_a_pack.contains(&kind)),
        _ => folder.len() == 2 && is_hex(folder) && is_hex(file),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_has_its_folder_and_its_part() {
        assert_eq!([".gitignore", "a.git/HEAD"].map(GitPath::of), [None, None]);
        for (path, folder, part) in [
            (".git", ".git", Part::Setting),
            ("a/.GIT/Hooks/pre-commit", "a/.GIT", Part::Setting),
            (".git/hooks/pre-commit.sample", ".git", Part::Other),
            (".git/objects/ab/cdef", ".git", Part::Object),
            (".git/objects/ab/cdef.bak", ".git", Part::Scratch),
            (".git/objects/pack/pack-1.idx", ".git", Part::Object),
            (".git/refs/heads/objects/ab/cd", ".git", Part::Ref),
            (".git/refs/heads/main.lock", ".git", Part::Other),
            (".git/refs/remotes/origin/main", ".git", Part::RemoteRef),
            (".git/logs/refs/stash", ".git", Part::Ref),
            (".git/logs/HEAD", ".git", Part::Reflog),
            (".git/modules/lib/a/HEAD", ".git/modules/lib/a", Part::Ref),
            (".git/modules/hooks/config", ".git/modules/hooks", Part::Setting),
            (".git/modules/a/hooks/post-merge", ".git/modules/a", Part::Setting),
            (".git/worktrees/a/logs/HEAD", ".git/worktrees/a", Part::Reflog),
            (".git/worktrees/a/index", ".git/worktrees/a", Part::Index),
        ] {
            assert_eq!(
                GitPath::of(path).map(|found| (found.folder, found.part)),
                Some((folder, part)),
                "{path}"
            );
        }
    }
}
