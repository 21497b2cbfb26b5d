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
/// A disk is nearly full with less than this many reserves.
const NEARLY_FULL: u64 = 4;
/// A command is to blame for a lack of memory if it has a tenth of it.
const SHARE_OF_A_HOG: u64 = 10;

pub struct Hogs<'a> {
    limits: Option<Limits>,
    /// The fewest threads that other programs are known to have.
    other_threads: u64,
    disks: [Disk<'a>; 2],
}

struct Disk<'a> {
    folder: &'a Path,
    /// On a disk that was nearly full from the start, a command may still use half of what was left.
    free_at_first: Option<u64>,
    free: Option<u64>,
    /// Whether it is nearly full, and has less room than at the last look.
    is_filling: bool,
    /// The free bytes when that was last so, and what the command had written by then.
    last: Option<(u64, u64)>,
}

impl<'a> Hogs<'a> {
    /// The folders are those on whose disks the command writes.
    pub fn new(folders: [&'a Path; 2]) -> Self {
        let disks = folders.map(|folder| Disk {
            folder,
            free_at_first: None,
            free: None,
            is_filling: false,
            last: None,
        });
        Self { limits: None, other_threads: 0, disks }
    }

    pub fn pause(&self) -> Duration {
        if self.disks.iter().any(|disk| disk.is_filling) { SHORT_PAUSE } else { USUAL_PAUSE }
    }

    /// Says why the command must be ended, if it must. Its processes may then have been stopped.
    pub fn look(&mut self) -> Option<String> {
        let Limits { threads, memory } = *self.limits.get_or_insert_with(Limits::now);
        self.too_many_threads(threads.map_or(THREADS, |all| THREADS.min(all / 2)))
            .or_else(|| too_much_memory(memory))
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
}

fn too_much_memory(limit: Option<u64>) -> Option<String> {
    let Memory { total, available } = Memory::now()?;
    let of_a_hog = (available < RESERVE.min(total / SHARE_IN_RESERVE)).then_some(total / SHARE_OF_A_HOG);
    let limit = limit.into_iter().chain(of_a_hog).min()?;
    let used = Usage::of_descendants().memory;
    let why =
        if of_a_hog.is_some() { "the machine had next to none left" } else { "`ulimit -m` allows less" };
    (used > limit).then(|| format!("it used {} MiB of memory, and {why}", used / MIB))
}

impl Disk<'_> {
    fn too_full(&mut self) -> Option<String> {
        let disk = rustix::fs::statvfs(self.folder).ok()?;
        let [free, size] = [disk.f_bavail, disk.f_blocks].map(|blocks| blocks.saturating_mul(disk.f_frsize));
        let reserve = RESERVE.min(size / SHARE_IN_RESERVE);
        let floor = reserve.min(*self.free_at_first.get_or_insert(free) / 2);
        let free_before = self.free.replace(free).unwrap_or(free);
        self.is_filling = free < NEARLY_FULL * reserve && free < free_before;
        if !self.is_filling {
            return None;
        }
        let written = Usage::of_descendants().written;
        let (free_then, written_then) = self.last.replace((free, written))?;
        // Another program may be the one that fills it.
        let is_to_blame = free < free_then && written.saturating_sub(written_then) > (free_then - free) / 2;
        (free < floor && is_to_blame).then(|| {
            format!("it was filling a disk, which has {} MiB left. What it wrote is still there", free / MIB)
        })
    }
}
