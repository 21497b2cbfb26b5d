//! The terminal in raw mode, as a stream of keys.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use crossterm::{execute, terminal};
use rustix::process::{Signal, kill_current_process_group};
use tokio::sync::mpsc;

/// How often the reader looks whether the terminal is still there.
const HANGUP_CHECK: Duration = Duration::from_secs(1);

pub struct Stroke {
    pub event: Event,
    pub at: Instant,
}

/// Restores the terminal when it is dropped.
pub struct Keyboard {
    strokes: mpsc::UnboundedReceiver<Stroke>,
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
        let forward = move || {
            event::read().is_ok_and(|event| sender.send(Stroke { event, at: Instant::now() }).is_ok())
        };
        // Keys that were typed ahead get their time now, before any question can be shown.
        if rustix::io::ioctl_fionread(io::stdin())? > 0 {
            while event::poll(Duration::from_millis(20))? && forward() {}
        }
        std::thread::spawn(move || {
            while event::poll(HANGUP_CHECK)
                .is_ok_and(|ready| if ready { forward() } else { io::stdin().is_terminal() })
            {}
        });
        Ok(keyboard)
    }

    /// `None` once the terminal is gone.
    pub async fn next(&mut self) -> Option<Stroke> {
        self.strokes.recv().await
    }

    /// What Ctrl-Z does outside raw mode. It returns after `fg`.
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

fn make_raw() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    execute!(io::stdout(), EnableBracketedPaste)
}

fn restore() {
    execute!(io::stdout(), DisableBracketedPaste).ok();
    terminal::disable_raw_mode().ok();
}
