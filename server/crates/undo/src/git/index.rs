//! What git's index says is staged, by gitformat-index(5).

use memchr::memchr;

/// The times, the device and the inode come first in an entry. The owner and the size follow its mode.
const BEFORE_MODE: usize = 24;
const AFTER_MODE: usize = 12;
const IS_EXTENDED: u16 = 0x4000;
const NAME_LENGTH: u16 = 0x0fff;

/// A digest of each entry's name, mode, object and flags. It leaves out what `git status` refreshes. `None` for an
/// index that is damaged, or that is split over two files.
pub fn staged(index: &[u8]) -> Option<blake3::Hash> {
    // The index does not say whether its repository uses SHA-1 or SHA-256.
    [20, 32].into_iter().find_map(|id_length| read(index, id_length))
}

fn read(index: &[u8], id_length: usize) -> Option<blake3::Hash> {
    let mut rest = index.get(..index.len().checked_sub(id_length)?)?.strip_prefix(b"DIRC")?;
    let (version, count) = (number(&mut rest)?, number(&mut rest)?);
    let (mut hasher, mut name) = (blake3::Hasher::new(), Vec::new());
    for _ in 0..count {
        let length_before = rest.len();
        take(&mut rest, BEFORE_MODE)?;
        hasher.update(take(&mut rest, 4)?);
        take(&mut rest, AFTER_MODE)?;
        hasher.update(take(&mut rest, id_length)?);
        let flags = u16::from_be_bytes(take(&mut rest, 2)?.try_into().ok()?);
        hasher.update(&flags.to_be_bytes());
        hasher.update(take(&mut rest, if flags & IS_EXTENDED == 0 { 0 } else { 2 })?);
        let shared = if version == 4 { name.len().checked_sub(varint(&mut rest)?)? } else { 0 };
        name.truncate(shared);
        let ending = memchr(0, rest)?;
        name.extend(take(&mut rest, ending)?);
        let padding = if version == 4 { 1 } else { 8 - (length_before - rest.len()) % 8 };
        take(&mut rest, padding)?;
        if name.len().min(NAME_LENGTH.into()) != usize::from(flags & NAME_LENGTH) {
            return None;
        }
        hasher.update(&name);
    }
    while !rest.is_empty() {
        let (extension, length) = (take(&mut rest, 4)?, number(&mut rest)?);
        take(&mut rest, length).filter(|_| extension != b"link")?;
    }
    Some(hasher.finalize())
}

fn take<'a>(rest: &mut &'a [u8], length: usize) -> Option<&'a [u8]> {
    rest.split_off(..length)
}

fn number(rest: &mut &[u8]) -> Option<usize> {
    u32::from_be_bytes(take(rest, 4)?.try_into().ok()?).try_into().ok()
}

/// In the encoding of a pack's offsets.
fn varint(rest: &mut &[u8]) -> Option<usize> {
    let mut value = 0_usize;
    loop {
        let byte = *rest.split_off_first()?;
        value = value.checked_add(usize::from(byte & 0x7f))?;
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_refresh_changes_nothing_and_staging_does_in_every_format_that_git_writes() {
        for (hash, version) in [("sha1", 2), ("sha1", 4), ("sha256", 2), ("sha256", 4)] {
            let scratch = tempfile::tempdir().unwrap();
            let index_after = |code: &str| {
                let mut shell = Command::new("sh");
                shell.env_clear().envs(std::env::var("PATH").map(|path| ("PATH", path)));
                assert!(shell.args(["-ec", code]).current_dir(scratch.path()).status().unwrap().success());
                std::fs::read(scratch.path().join(".git/index")).unwrap()
            };
            let first = index_after(&format!(
                "git init -q -b main --object-format={hash}; long=$(printf %0200d 0); mkdir a; echo | tee a/$long a/b c > d
                 git add a c; git add -N d; git write-tree > /dev/null; git update-index --index-version {version}"
            ));
            let refreshed = index_after("touch -d 2001-01-01 c; git status > /dev/null");
            assert!(first != refreshed && staged(&first).is_some(), "{hash} {version}");
            assert_eq!(staged(&first), staged(&refreshed));
            assert_ne!(staged(&first), staged(&index_after("chmod +x c; git add c")));
            assert!((0..first.len() - 100).all(|end| staged(&first[..end]).is_none() || end > 400));
        }
    }
}
