//! Notices a sandboxed command that is about to use up the machine's processes, memory or disk.
//!
//! Each look costs a few small reads. The command's processes are counted only when the machine is short of something,
//! and it is ended only if it is to blame. A command that ends before the first look pays nothing.

use std::path::Path;
use std::time::Duration;

use sidekeep_host::os::processes::usage::{Frozen, Limits, Memory, Threads, Usage};

const MIB: u64 = 1 << 20;
/// The time between two looks, and that time while a nearly full disk fills.
const USUAL_PAUSE: Duration = Duration::from_millis(100);
const SHORT_PAUSE: Duration = Duration::from_millis(20);
/// The processes and threads of one command. It also gets no more than half of the user's.
const THREADS: u64 = 8192;
/// With so many threads running, this process would get too little time to count them.
const CROWD: u64 = 256;
/// What is kept free of the memory and of each disk: this much, or on a small one a twentieth.
const RESERVE: u64 = 256 * MIB;
const SHARE_IN_RESERVE: u64 = 20;
/// Either is nearly full with less than this many reserves.
const NEARLY_FULL: u64 = 4;
/// A command is to blame for a lack of memory only if it has a tenth of it.
const SHARE_OF_A_HOG: u64 = 10;

pub struct Hogs<'a> {
    limits: Option<Limits>,
    /// The fewest threads that other programs are known to have.
    other_threads: u64,
    memory: Room,
    disks: [Disk<'a>; 2],
}

struct Disk<'a> {
    folder: &'a Path,
    room: Room,
}

/// Follows what is left of the memory or of a disk, and how much of the last of it the command has taken.
#[derive(Default)]
struct Room {
    free: Option<u64>,
    /// Whether it is nearly full, and has less left than at the last look.
    is_filling: bool,
    /// What the command had used when that was last so.
    used: Option<u64>,
    /// What it has taken since the room is nearly full, less what other programs have taken and what was freed.
    taken: u64,
}

impl<'a> Hogs<'a> {
    /// The folders are those on whose disks the command writes.
    pub fn new(folders: [&'a Path; 2]) -> Self {
        let disks = folders.map(|folder| Disk { folder, room: Room::default() });
        Self { limits: None, other_threads: 0, memory: Room::default(), disks }
    }

    pub fn pause(&self) -> Duration {
        if self.disks.iter().any(|disk| disk.room.is_filling) { SHORT_PAUSE } else { USUAL_PAUSE }
    }

    /// Says why the command must be ended, if it must. Its processes may then have been stopped.
    pub fn look(&mut self) -> Option<String> {
        let Limits { threads, memory } = *self.limits.get_or_insert_with(Limits::now);
        self.too_many_threads(threads.map_or(THREADS, |all| THREADS.min(all / 2)))
            .or_else(|| memory.and_then(beyond_the_users_limit))
            .or_else(|| self.too_much_memory())
            .or_else(|| self.disks.iter_mut().find_map(Disk::too_full))
    }

    fn too_many_threads(&mut self, limit: u64) -> Option<String> {
        let Threads { running, all } = Threads::now()?;
        self.other_threads = self.other_threads.min(all);
        if all - self.other_threads <= limit {
            return None;
        }
        let frozen = (running > CROWD).then(Frozen::freeze);
        let own = Usage::of_descendants().threads;
        if own > limit {
            return Some(format!("it had more than {limit} processes and threads"));
        }
        frozen.into_iter().for_each(Frozen::thaw);
        self.other_threads = all.saturating_sub(own);
        None
    }

    fn too_much_memory(&mut self) -> Option<String> {
        let Memory { total, available } = Memory::now()?;
        let is_to_blame = self.memory.is_being_used_up(available, total, || Usage::of_descendants().memory);
        let used = self.memory.used.filter(|used| is_to_blame && *used > total / SHARE_OF_A_HOG)?;
        Some(format!("it used {} MiB of memory, and the machine had next to none left", used / MIB))
    }
}

fn beyond_the_users_limit(limit: u64) -> Option<String> {
    let used = Usage::of_descendants().memory;
    (used > limit).then(|| format!("it used {} MiB of memory, and `ulimit -m` allows less", used / MIB))
}

impl Disk<'_> {
    fn too_full(&mut self) -> Option<String> {
        let disk = rustix::fs::statvfs(self.folder).ok()?;
        let [free, size] = [disk.f_bavail, disk.f_blocks].map(|blocks| blocks.saturating_mul(disk.f_frsize));
        let written = || Usage::of_descendants().written_to_the_disk_of(self.folder);
        self.room.is_being_used_up(free, size, written).then(|| {
            format!("it was filling a disk, which has {} MiB left. What it wrote is still there", free / MIB)
        })
    }
}

impl Room {
    /// Whether the command is eating into the reserve, and has taken more than is left. So it may use half of what
    /// was left at its start, or of what another program has left it since.
    fn is_being_used_up(&mut self, free: u64, size: u64, used: impl FnOnce() -> u64) -> bool {
        let reserve = RESERVE.min(size / SHARE_IN_RESERVE);
        let before = self.free.replace(free).unwrap_or(free);
        self.is_filling = free < NEARLY_FULL * reserve && free < before;
        if !self.is_filling {
            self.taken = self.taken.saturating_sub(free.saturating_sub(before));
            return false;
        }
        let (lost, used) = (before - free, used());
        let own = lost.min(used.saturating_sub(self.used.replace(used).unwrap_or(used)));
        let of_others = lost - own;
        self.taken = (self.taken + own).saturating_sub(of_others);
        free < reserve && own > of_others && self.taken > free
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each look gives the MiB that are free, and those that the command has used.
    fn free_when_ended(looks: impl IntoIterator<Item = (u64, u64)>) -> Option<u64> {
        let mut room = Room::default();
        let is_ended = |(free, used): &(u64, u64)| room.is_being_used_up(free * MIB, 1 << 40, || used * MIB);
        looks.into_iter().find(is_ended).map(|(free, _)| free)
    }

    #[test]
    fn a_command_may_use_all_but_the_reserve_or_half_of_what_was_left() {
        let from = |free: u64| free_when_ended((0..free).map(|used| (free - used, used)));
        assert_eq!([5000, 300].map(from), [Some(255), Some(149)]);
    }

    #[test]
    fn a_large_command_is_not_blamed_for_what_another_program_takes() {
        let by_another = (100..2000).rev().map(|free| (free, 4000));
        let then_its_own = (1..100).map(|more| (100 - more, 4000 + more));
        assert_eq!(free_when_ended(by_another.chain(then_its_own)), Some(49));
    }

    #[test]
    fn nor_for_what_it_gives_back() {
        let rounds = (0..100).flat_map(|round| [(200, round * 50), (150, round * 50 + 50)]);
        assert_eq!(free_when_ended(rounds), None);
    }
}
