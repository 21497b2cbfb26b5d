//! Lets one search at a time hold a very long line. Sixteen can run at once, each on several threads.

use std::io::{self, Read};

use parking_lot::{Mutex, MutexGuard};

/// A searcher that asks for more than this at once has grown its buffer for a long line.
const USUAL_READ: usize = 1 << 20;

static LONG_LINE: Mutex<()> = Mutex::new(());

pub struct Guarded<R> {
    file: R,
    turn: Option<MutexGuard<'static, ()>>,
}

impl<R> Guarded<R> {
    pub fn new(file: R) -> Self {
        Self { file, turn: None }
    }

    /// If so, the searcher's buffer must be freed before this is dropped.
    pub fn has_a_long_line(&self) -> bool {
        self.turn.is_some()
    }
}

impl<R: Read> Read for Guarded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.len() > USUAL_READ {
            self.turn.get_or_insert_with(|| LONG_LINE.lock());
        }
        self.file.read(buffer)
    }
}
