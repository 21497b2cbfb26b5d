//! The package managers' files in the user's home folder. Every call needs them, so they are read again only when
//! one has changed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use sidekeep_host::Stamps;

use crate::logins::variables_named_in;
use crate::settings::text_of;

/// These can name a proxy, a registry or a login.
const SETTINGS: [&str; 15] = [
    ".cargo/config",
    ".cargo/config.toml",
    ".config/git/config",
    ".config/go/env",
    ".config/pip/pip.conf",
    ".config/pnpm/rc",
    ".config/uv/uv.toml",
    ".gitconfig",
    ".gradle/gradle.properties",
    ".gradle/init.gradle",
    ".m2/settings.xml",
    ".npmrc",
    ".pip/pip.conf",
    ".yarnrc",
    ".yarnrc.yml",
];
/// These are read only for their logins.
const OF_LOGINS: [&str; 6] = [
    ".bundle/config",
    ".bunfig.toml",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".config/pypoetry/auth.toml",
    ".netrc",
];

/// It holds logins, so it cannot be printed.
#[derive(Default)]
pub struct HomeFiles {
    pub settings: Vec<(PathBuf, String)>,
    pub of_logins: Vec<(PathBuf, String)>,
    /// The variables that they take a token or a password from.
    pub variables: Vec<String>,
}

impl HomeFiles {
    /// It may read files, and so it blocks.
    pub fn of(home: &Path) -> Arc<Self> {
        static LAST: Mutex<Option<(PathBuf, Stamps, Arc<HomeFiles>)>> = Mutex::new(None);
        let mut last = LAST.lock();
        last.take_if(|(folder, stamps, _)| folder != home || !stamps.are_current());
        let (_, _, files) = last.get_or_insert_with(|| {
            let mut stamps = Stamps::default();
            let files = Self::read(home, &mut stamps);
            (home.to_owned(), stamps, Arc::new(files))
        });
        files.clone()
    }

    /// The text of the file with this name in the home folder, which is empty if there is none.
    pub fn text(&self, name: &str) -> &str {
        let mut all = self.settings.iter().chain(&self.of_logins);
        all.find(|(path, _)| path.ends_with(name)).map_or("", |(_, text)| text)
    }

    fn read(home: &Path, stamps: &mut Stamps) -> Self {
        let mut read = |name: &&str| {
            let path = home.join(name);
            stamps.watch(&path);
            text_of(&path).map(|text| (path, text))
        };
        let settings = SETTINGS.iter().filter_map(&mut read).collect();
        let of_logins = OF_LOGINS.iter().filter_map(&mut read).collect();
        let files = Self { settings, of_logins, variables: Vec::new() };
        Self { variables: variables_named_in(&files), ..files }
    }
}
