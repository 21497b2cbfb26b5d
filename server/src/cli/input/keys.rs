//! The terminal in raw mode, as a stream of keys.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use crossterm::{execute, terminal};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Signal, kill_current_process_group};
use sidekeep_host::os::BackEnds;
use tokio::sync::mpsc;

/// How often a system that cannot wait for a terminal's end is asked whether it is still there.
const HANGUP_CHECK: Duration = Duration::from_secs(1);

pub struct Stroke {
    pub event: Event,
    pub at: Instant,
}

/// Restores the terminal when it is dropped.
pub struct Keyboard {
    /// `None` says that the terminal is gone.
    strokes: mpsc::UnboundedReceiver<Option<Stroke>>,
}

impl Keyboard {
    pub fn take() -> io::Result<Self> {
        let (sender, strokes) = mpsc::unbounded_channel();
        let keyboard = Self { strokes };
        // A panic aborts, and drops nothing.
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
        }));
        make_raw()?;
        let of_hangup = sender.clone();
        std::thread::spawn(move || {
            wait_for_hangup();
            of_hangup.send(None).ok();
        });
        let forward = move || {
            let stroke = event::read().ok().map(|event| Stroke { event, at: Instant::now() });
            let is_there = stroke.is_some();
            sender.send(stroke).is_ok() && is_there
        };
        // Keys that were typed ahead get their time now, before any question can be shown.
        if rustix::io::ioctl_fionread(io::stdin())? > 0 {
            while event::poll(Duration::from_millis(20))? && forward() {}
        }
        std::thread::spawn(move || while forward() {});
        Ok(keyboard)
    }

    /// Gives `None` once the terminal is gone.
    pub async fn next(&mut self) -> Option<Stroke> {
        self.strokes.recv().await.flatten()
    }

    /// Does what Ctrl-Z does outside raw mode. It returns after `fg`.
    pub fn suspend(&self) -> io::Result<()> {
        restore();
        kill_current_process_group(Signal::TSTP)?;
        make_raw()
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        restore();
    }
}

/// The reader of keys does not notice a hang-up, and no signal tells a process that has left the terminal's session.
fn wait_for_hangup() {
    let stdin = io::stdin();
    loop {
        // With nothing asked for, only a hang-up or an error ends the wait. On macOS nothing would.
        if BackEnds::current() == BackEnds::Linux {
            poll(&mut [PollFd::new(&stdin, PollFlags::empty())], None).ok();
        }
        if !stdin.is_terminal() {
            return;
        }
        std::thread::sleep(HANGUP_CHECK);
    }
}

fn make_raw() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    execute!(io::stdout(), EnableBracketedPaste)
}

fn restore() {
    execute!(io::stdout(), DisableBracketedPaste).ok();
    terminal::disable_raw_mode().ok();
}
