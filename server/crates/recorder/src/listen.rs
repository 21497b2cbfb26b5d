//! The recorder's thread. It answers the command's calls, settles names in the pauses, and cuts batches.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::getpid;
use sidekeep_files::limits::FILE as LARGEST_FILE;
use sidekeep_host::os::calls::{Call, Caller, Listener};
use sidekeep_host::os::processes;
use sidekeep_protocol::Sequence;
use sidekeep_protocol::facts::EntryKind;
use sidekeep_undo::{Keep, Versions};

use crate::operations::Room;
use crate::recorder::Shared;
use crate::seal::spare_room;
use crate::settle::Activity;
use crate::touches::{Content, Progress, Snapshot, Touches};
use crate::{Batch, NoRoom, Order};

/// The pause between two looks at the unsettled names grows from the first to the second while none settles.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// How long settling may keep a call waiting.
const SLICE: Duration = Duration::from_millis(2);
const ANSWER_POLL: Duration = Duration::from_millis(20);

pub struct Listening {
    listener: Listener,
    bell: File,
    touches: Touches,
    allowance: Allowance,
    /// The last call of each thread that touched something, with its number, until it is seen to be over.
    callers: HashMap<u32, (Caller, u64)>,
    batches: u32,
    pause: Duration,
    next_look: Option<Instant>,
}

/// The room for copies, and the answer for when it runs out.
struct Allowance {
    order: Order,
    versions: Versions,
    shared: Arc<Shared>,
    /// These two are asked of the store when they are first needed.
    room: Option<u64>,
    spare: Option<u64>,
    /// One answer holds for the rest of the command.
    may_lose: Option<bool>,
    refused: Option<NoRoom>,
}

impl Listening {
    pub fn begin(order: Order, listener: Listener, shared: Arc<Shared>) -> io::Result<Self> {
        let bell = order.recording.begin()?;
        let touches = Touches::begin(&order)?;
        // A command in the background runs on between turns, when nobody can be asked.
        let may_lose = order.is_background.then_some(false);
        let versions = order.versions();
        let allowance =
            Allowance { order, versions, shared, room: None, spare: None, may_lose, refused: None };
        let callers = HashMap::new();
        Ok(Self {
            listener,
            bell,
            touches,
            allowance,
            callers,
            batches: 0,
            pause: SHORTEST_PAUSE,
            next_look: None,
        })
    }

    /// Runs until the command has ended. It gives the listener back, with the first change that it refused for lack
    /// of room.
    ///
    /// After an error the log stays, and the service makes the batch from that.
    pub fn run(mut self) -> io::Result<(Listener, Option<NoRoom>)> {
        while !self.allowance.shared.is_ending() {
            let patience = self.next_look.map(|at| at.saturating_duration_since(Instant::now()));
            let (has_call, has_rung) = self.wait(patience)?;
            if has_call && let Some(call) = self.listener.receive()? {
                self.answer(call);
            }
            if has_rung {
                self.bell.read_exact(&mut [0]).ok();
                self.cut_as_asked()?;
            }
            if self.next_look.is_some_and(|at| at <= Instant::now()) {
                self.settle();
            }
        }
        for folder in self.allowance.shared.take_made_folders() {
            if !self.touches.has(&folder) {
                self.touches.touch_afresh(&folder, None);
            }
        }
        if !self.touches.all.is_empty() {
            self.allowance.order.recording.begin_listing();
            self.add_batch(None)?;
        }
        self.allowance.order.recording.end()?;
        Ok((self.listener, self.allowance.refused))
    }

    /// Whether a call waits, and whether the bell has rung.
    fn wait(&self, patience: Option<Duration>) -> io::Result<(bool, bool)> {
        let mut watched =
            [PollFd::new(&self.listener, PollFlags::IN), PollFd::new(&self.bell, PollFlags::IN)];
        let patience = patience.and_then(|patience| Timespec::try_from(patience).ok());
        match poll(&mut watched, patience.as_ref()) {
            Ok(_) | Err(Errno::INTR) => Ok(watched.map(|one| one.revents().contains(PollFlags::IN)).into()),
            Err(error) => Err(error.into()),
        }
    }

    fn answer(&mut self, call: Call) {
        let caller = call.caller();
        if self.allowance.shared.is_the_builder(caller.thread()) {
            return self.listener.answer(call, Ok(()));
        }
        self.callers.remove(&caller.thread());
        let verdict = self.listener.operation(&call, &self.touches.workspace).and_then(|operation| {
            let Some(operation) = operation else { return Ok(()) };
            self.touches.call += 1;
            let prepared = self.touches.prepare(&operation, &mut self.allowance);
            if self.touches.last_touching_call == self.touches.call {
                self.callers.insert(caller.thread(), (caller, self.touches.call));
                self.look_soon();
            }
            prepared.map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO))
        });
        self.listener.answer(call, verdict);
    }

    fn look_soon(&mut self) {
        self.pause = SHORTEST_PAUSE;
        let soon = Instant::now() + SHORTEST_PAUSE;
        self.next_look = Some(self.next_look.map_or(soon, |at| at.min(soon)));
    }

    fn settle(&mut self) {
        let activity = self.activity();
        self.touches.coverage.refresh();
        let (listener, started) = (&self.listener, Instant::now());
        let shared = self.allowance.shared.clone();
        let is_needed = || {
            let mut watched = [PollFd::new(listener, PollFlags::IN)];
            shared.is_ending() || poll(&mut watched, Some(&Timespec::default())) != Ok(0)
        };
        let Allowance { spare, versions, .. } = &mut self.allowance;
        let spare = spare.get_or_insert_with(|| spare_room(versions));
        let has_progressed =
            self.touches.settle(&activity, spare, || started.elapsed() > SLICE && is_needed());
        self.pause = if has_progressed { SHORTEST_PAUSE } else { (self.pause * 2).min(LONGEST_PAUSE) };
        self.next_look = (!self.touches.unsettled.is_empty()).then(|| Instant::now() + self.pause);
    }

    /// The calls come first: one that is over by now has left its descriptor where the second look finds it.
    fn activity(&mut self) -> Activity {
        self.callers.retain(|_, (caller, _)| !caller.has_moved_on());
        let calls = self.callers.values().map(|(_, call)| *call).collect();
        Activity { calls, open_files: processes::files_open_for_writing(getpid()).ok() }
    }

    fn cut_as_asked(&mut self) -> io::Result<()> {
        for (before, request) in self.allowance.order.recording.requested_cuts() {
            if !self.touches.all.is_empty() {
                self.cut(before)?;
            }
            fs::remove_file(request)?;
        }
        Ok(())
    }

    /// No further call will announce a write to a file that is open, so each of those is kept afresh.
    fn cut(&mut self, before: Option<Sequence>) -> io::Result<()> {
        let activity = self.activity();
        let mut busy = self.touches.unsettled.clone();
        busy.retain(|place| activity.concerns(&self.touches.names, &self.touches.all[*place]));
        let carried: Vec<_> = busy.into_iter().map(|place| self.keep_afresh(place)).collect();
        self.add_batch(before)?;

        let call = self.touches.call;
        self.touches = Touches::begin(&self.allowance.order)?;
        (self.allowance.room, self.allowance.spare) = (None, None);
        for (path, snapshot, its_call) in carried {
            self.touches.call = its_call;
            match snapshot {
                Some(snapshot) => _ = self.touches.touch_afresh(&path, Some(snapshot)),
                None => {
                    let found = self.touches.look(&path).ok().flatten();
                    self.touches.touch(&path, found.as_ref())?;
                }
            }
        }
        self.touches.call = call;
        Ok(())
    }

    /// One copy serves as the end of this batch's change and as the start of the next one's.
    fn keep_afresh(&mut self, place: usize) -> (Rc<Path>, Option<Snapshot>, u64) {
        let touch = &self.touches.all[place];
        let (path, area, call) = (touch.path.clone(), touch.area, touch.call);
        let found = self.touches.look(&path).ok().flatten();
        let Some(found) = found.filter(|found| found.stamp.kind == EntryKind::File) else {
            return (path, None, call);
        };
        let content = match &touch.before {
            Some(Snapshot { stamp, content: known @ Content::Known(_) })
                if *stamp == found.stamp && stamp.size > LARGEST_FILE as u64 =>
            {
                known.clone()
            }
            _ if self.allowance.take(found.stamp.size) => {
                let mut keeper = self.allowance.versions.keeper(&self.allowance.order.holder);
                let kept = keeper.keep_file(found.place.path(), area, Keep::Copy);
                kept.and_then(|digest| keeper.flush().map(|()| digest))
                    .map_or(Content::Unread, Content::Known)
            }
            _ => Content::Unread,
        };
        self.touches.all[place].progress =
            Progress::Settled(Some(self.touches.left(&found, content.clone())));
        (path, Some(Snapshot { stamp: found.stamp, content }), call)
    }

    fn add_batch(&mut self, before: Option<Sequence>) -> io::Result<()> {
        let Allowance { order, versions, .. } = &self.allowance;
        let changes = self.touches.seal(versions, &order.holder)?;
        self.batches += 1;
        order.recording.add_batch(&Batch { number: self.batches, before, changes })
    }
}

impl Room for Allowance {
    fn take(&mut self, size: u64) -> bool {
        // A store that cannot be read now may be mended by the time that the copies are put in it.
        let room = self.room.get_or_insert_with(|| self.versions.room().unwrap_or(self.order.quota));
        room.checked_sub(size).inspect(|left| *room = *left).is_some()
    }

    fn may_lose(&mut self, file: NoRoom) -> bool {
        let may_lose = self.may_lose.unwrap_or_else(|| self.ask(&file));
        self.may_lose = Some(may_lose);
        if !may_lose {
            self.refused.get_or_insert(file);
        }
        may_lose
    }
}

impl Allowance {
    /// Every other call that would change something waits too. So does this, for a service that has died.
    fn ask(&self, file: &NoRoom) -> bool {
        if self.order.recording.ask(file).is_err() {
            return false;
        }
        while !self.shared.is_ending() {
            if let Some(answer) = self.order.recording.answer() {
                return answer;
            }
            let started = Instant::now();
            std::thread::sleep(ANSWER_POLL);
            self.shared.add_time_paused(started.elapsed());
        }
        false
    }
}
