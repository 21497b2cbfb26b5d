//! What outlives a service: the files, the time, and the state of the disk.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use sidekeep_host::{Folders, Store};
use sidekeep_journal::Journal;
use sidekeep_protocol::{SessionId, Timestamp};
use tempfile::TempDir;

use crate::Options;
use crate::clock::Clock;

pub const MAX_CONCURRENT: usize = 3;
pub const MAX_TOTAL: usize = 5;
pub const TREE_BUDGET: u64 = 100_000;

pub struct Machine {
    pub clock: Rc<FakeClock>,
    /// Whether the clients have the provider's key.
    pub has_key: bool,
    settings: Settings,
    instructions: Option<String>,
    sessions_created: Rc<Cell<u32>>,
    /// The writer's commits fail through a trigger that this connection controls, so SQLite really rolls them back.
    database: rusqlite::Connection,
    folder: TempDir,
}

/// The settings that a schedule changes.
pub struct Settings {
    pub provider: &'static str,
    pub window: u64,
    pub max_steps: u32,
    pub recap: bool,
    pub suggestion: bool,
}

pub struct FakeClock {
    start: Instant,
    elapsed: Cell<Duration>,
}

impl FakeClock {
    pub fn advance(&self, time: Duration) {
        self.elapsed.set(self.elapsed.get() + time);
    }
}

impl Clock for FakeClock {
    fn now(&self) -> Timestamp {
        Timestamp(1_700_000_000_000).plus(self.elapsed.get())
    }

    fn instant(&self) -> Instant {
        self.start + self.elapsed.get()
    }
}

impl Machine {
    pub fn new(settings: Settings) -> Self {
        // In memory, a commit does not wait for a disk.
        // The model is told the workspace's path, so two runs on one thread must have the same.
        let name = format!("sidekeep-{}-{:?}", std::process::id(), std::thread::current().id());
        let mut builder = tempfile::Builder::new();
        builder.prefix(&name).rand_bytes(0);
        let folder = builder.tempdir_in("/dev/shm").or_else(|_| builder.tempdir()).unwrap();
        let store = Store::at(folder.path().join("store"));
        fs::create_dir_all(store.folder()).unwrap();
        fs::create_dir_all(folder.path().join("workspace/.git")).unwrap();
        drop(Journal::open(&store.journal()).unwrap());
        let database = rusqlite::Connection::open(store.journal()).unwrap();
        let fault = "
            CREATE TABLE disk (last_commit INTEGER);
            INSERT INTO disk VALUES (NULL);
            CREATE TRIGGER full_disk BEFORE UPDATE ON clock WHEN NEW.commits > (SELECT last_commit FROM disk)
            BEGIN SELECT RAISE(ABORT, 'the simulated disk is full'); END;
            CREATE TRIGGER no_copying BEFORE UPDATE ON sessions
            WHEN NEW.id GLOB '#*' AND (SELECT commits >= last_commit FROM clock, disk)
            BEGIN SELECT RAISE(ABORT, 'the simulated disk is full'); END;
            CREATE TRIGGER no_sweeping BEFORE DELETE ON events WHEN (SELECT commits >= last_commit FROM clock, disk)
            BEGIN SELECT RAISE(ABORT, 'the simulated disk is full'); END";
        database.execute_batch(fault).unwrap();
        let mut machine = Self {
            clock: Rc::new(FakeClock { start: Instant::now(), elapsed: Cell::default() }),
            has_key: true,
            settings,
            instructions: None,
            sessions_created: Rc::default(),
            database,
            folder,
        };
        machine.change_settings(|_| ());
        machine.switch_branch("main");
        machine
    }

    pub fn options(&self) -> Options {
        let home = self.folder.path();
        let folders = Folders { config_file: home.join("config.toml"), state: home.join("state") };
        Options { folders, home: None, store: self.store(), workspace: self.workspace(), environment: None }
    }

    pub fn store(&self) -> Store {
        Store::at(self.folder.path().join("store"))
    }

    pub fn workspace(&self) -> PathBuf {
        self.folder.path().join("workspace")
    }

    pub fn environment(&self) -> BTreeMap<String, String> {
        self.has_key.then(|| ("SIMULATED_KEY".to_owned(), "a-simulated-key".to_owned())).into_iter().collect()
    }

    pub fn session_ids(&self) -> Box<dyn Fn() -> SessionId> {
        let created = self.sessions_created.clone();
        Box::new(move || SessionId(format!("root{:03}", created.replace(created.get() + 1))))
    }

    /// The number of the journal's last commit.
    pub fn commits(&self) -> i64 {
        let mut select = self.database.prepare_cached("SELECT commits FROM clock").unwrap();
        select.query_row([], |row| row.get(0)).unwrap()
    }

    /// Lets this many more commits succeed, or with `None` any number.
    pub fn allow_commits(&self, count: Option<usize>) {
        let last = count.map(|count| self.commits() + count as i64);
        self.database.prepare_cached("UPDATE disk SET last_commit = ?").unwrap().execute([last]).unwrap();
    }

    /// This counts what no reader sees, too.
    pub fn rows(&self, table: &str) -> u64 {
        let count = self.database.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0));
        count.map(i64::cast_unsigned).unwrap()
    }

    pub fn is_disk_full(&self) -> bool {
        let query = "SELECT coalesce(commits >= last_commit, 0) FROM clock, disk";
        self.database.prepare_cached(query).unwrap().query_row([], |row| row.get(0)).unwrap()
    }

    pub fn switch_branch(&self, name: &str) {
        fs::write(self.workspace().join(".git/HEAD"), format!("ref: refs/heads/{name}\n")).unwrap();
    }

    pub fn instructions(&self) -> Option<&str> {
        self.instructions.as_deref()
    }

    pub fn set_instructions(&mut self, text: Option<String>) {
        fs::write(self.workspace().join("AGENTS.md"), text.as_deref().unwrap_or_default()).unwrap();
        self.instructions = text;
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The providers' address is never contacted, since the workers are fake.
    pub fn change_settings(&mut self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.settings);
        let Settings { provider, window, max_steps, recap, suggestion } = self.settings;
        let endpoint = format!(
            r#"{{ base_url = "http://127.0.0.1:1", api_key_env = "SIMULATED_KEY", models.m = {{ context_window = {window} }} }}"#
        );
        let text = format!(
            r#"
            model = "{provider}/m"
            providers = {{ p = {endpoint}, q = {endpoint} }}
            turn = {{ max_steps = {max_steps}, ask_timeout = "30s" }}
            assist = {{ recap = {recap}, suggestion = {suggestion} }}
            service = {{ resume_within = "90s", session_timeout = "3m", idle_exit = "5m" }}
            journal = {{ event_retention = 100 }}

            [subsessions]
            max_concurrent = {MAX_CONCURRENT}
            max_total = {MAX_TOTAL}
            tree_budget = {TREE_BUDGET}
            retire_timeout = "45s"
            "#
        );
        fs::write(self.options().folders.config_file, text).unwrap();
    }
}
