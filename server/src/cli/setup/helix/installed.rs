//! Asks the installed Helix for its default language servers, which a person's own list replaces.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anstream::adapter::strip_str;
use tempfile::TempDir;

use crate::cli::failure::Failure;
use crate::cli::setup::on_path;

/// The year and month of the oldest usable Helix. Earlier ones report a server's program, and not its name.
const OLDEST: (u32, u32) = (25, 7);

pub struct Helix {
    program: PathBuf,
    /// This empty folder stands in for the config folder and the project, so that only the defaults count.
    nowhere: TempDir,
}

impl Helix {
    pub fn find() -> Result<Self, Failure> {
        let missing = || Failure::failed("cannot find Helix; put `hx` on your PATH, and run this again");
        let program = std::path::absolute(on_path("hx").or_else(|| on_path("helix")).ok_or_else(missing)?)?;
        let helix = Self { program, nowhere: tempfile::tempdir()? };
        let version = helix.ask(&["--version"])?;
        let mut numbers = version.split([' ', '.']).filter_map(|part| part.trim().parse::<u32>().ok());
        match numbers.next().zip(numbers.next()) {
            Some(found) if found >= OLDEST && version.starts_with("helix") => Ok(helix),
            _ => {
                let (program, version, (year, month)) = (helix.program.display(), version.trim(), OLDEST);
                Err(Failure::failed(format!(
                    "{program} is {version:?}; Sidekeep needs Helix {year}.{month:02} or later"
                )))
            }
        }
    }

    /// Gives `None` for a language that Helix does not know.
    pub fn default_servers(&self, language: &str) -> Result<Option<Vec<String>>, Failure> {
        let report = self.ask(&["--health", language])?;
        if report.contains(&format!("'{language}' not found\n")) {
            return Ok(None);
        }
        let Some((_, servers)) = report.split_once("Configured language servers:") else {
            return Err(Failure::failed(format!(
                "`hx --health {language}` does not list its language servers"
            )));
        };
        // Each row is "  ✓ NAME: WHERE".
        let rows = servers.lines().skip(1).take_while(|row| row.starts_with(' '));
        let name = |row: &str| Some(row.trim().split_once(' ')?.1.split_once(": ")?.0.to_owned());
        let names = rows.map(name).collect::<Option<_>>();
        names
            .map(Some)
            .ok_or_else(|| Failure::failed(format!("cannot read what `hx --health {language}` prints")))
    }

    fn ask(&self, arguments: &[&str]) -> Result<String, Failure> {
        let mut command = Command::new(&self.program);
        command.args(arguments).env("XDG_CONFIG_HOME", self.nowhere.path()).current_dir(&self.nowhere);
        let failed = |error| Failure::failed(format!("cannot run {}: {error}", self.program.display()));
        let output = command.stdin(Stdio::null()).output().map_err(failed)?;
        Ok(strip_str(&String::from_utf8_lossy(&output.stdout)).to_string())
    }
}
