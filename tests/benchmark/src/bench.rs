//! What a run is to measure, and what its measurements share.

use std::cell::OnceCell;
use std::env;
use std::path::PathBuf;

use crate::Result;
use crate::workload::Session;

const USAGE: &str = "usage: scripts/benchmark [--binary FILE] [--alone] [--small] [MEASUREMENT...]";

pub struct Bench {
    pub binary: PathBuf,
    /// Where `scripts/benchmark install-peers` puts them.
    pub peers: PathBuf,
    /// The peers are left out.
    pub alone: bool,
    divisor: usize,
    sessions: OnceCell<[Session; 2]>,
}

impl Bench {
    /// With the names of the chosen measurements.
    pub fn from_arguments(mut arguments: impl Iterator<Item = String>) -> Result<(Self, Vec<String>)> {
        let mut binary = env::current_exe()?.with_file_name("sidekeep");
        let (mut alone, mut divisor, mut chosen) = (false, 1, Vec::new());
        while let Some(argument) = arguments.next() {
            match argument.as_str() {
                "--binary" => binary = arguments.next().ok_or(USAGE)?.into(),
                "--alone" => alone = true,
                "--small" => divisor = 20,
                option if option.starts_with('-') => return Err(USAGE.into()),
                _ => chosen.push(argument),
            }
        }
        let binary = binary.canonicalize().map_err(|error| format!("{}: {error}", binary.display()))?;
        let cache = env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache"))).ok_or("HOME is not set")?;
        let peers = cache.join("sidekeep-peers");
        Ok((Self { binary, peers, alone, divisor, sessions: OnceCell::new() }, chosen))
    }

    /// `full`, or less with `--small`.
    pub fn scaled(&self, full: usize) -> usize {
        full.div_ceil(self.divisor)
    }

    /// Of 1,000 and 100,000 events, made when they are first needed.
    pub fn short_and_long(&self) -> Result<&[Session; 2]> {
        if let Some(sessions) = self.sessions.get() {
            return Ok(sessions);
        }
        let made = [Session::make(self, 1000)?, Session::make(self, self.scaled(100_000))?];
        Ok(self.sessions.get_or_init(|| made))
    }
}
