//! A scratch home and workspace, and commands run in them.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use parking_lot::Mutex;
use serde_json::Value;
use sidekeep_host::os::{self, BackEnds};
use tempfile::TempDir;

use super::process::stop_passing_on_ignored_signals;
use super::{Output, Running, ScriptedModel};

/// The variable that holds the scripted provider's key.
pub const KEY_VARIABLE: &str = "SCRIPTED_KEY";
pub const KEY: &str = "not-a-real-key-5f0c1d7e9b";

/// The scripted commands are written for GNU's tools, which `scripts/install.sh` puts here on a Mac.
const HOMEBREW: &str = "/opt/homebrew/opt/coreutils/libexec/gnubin:/opt/homebrew/opt/gnu-sed/libexec/gnubin:\
    /opt/homebrew/opt/util-linux/bin:/opt/homebrew/bin:";

/// Dropping it ends the service and whatever that started, and removes every file.
pub struct Project {
    pub model: ScriptedModel,
    /// `SIDEKEEP_HOME`.
    pub home: PathBuf,
    /// Canonical. Commands run here.
    pub workspace: PathBuf,
    settings: Mutex<BTreeMap<String, Value>>,
    environment: Mutex<BTreeMap<String, OsString>>,
    launcher: Mutex<Vec<OsString>>,
    scratch: TempDir,
}

impl Project {
    /// An empty workspace outside any repository. The settings are the defaults, but for the model
    /// `test/scripted` of the provider `test`, whose key is [`KEY`], `permissions.shell = "allow"`, the
    /// sandbox, which [`Project::sandboxed`] leaves on, and Session Assist, which is off so that it takes no
    /// reply from a script.
    pub fn new() -> Self {
        Self::with_folders("home", "workspace")
    }

    /// The same, with a home and a workspace at these paths under the scratch folder.
    pub fn with_folders(home: &str, workspace: &str) -> Self {
        stop_passing_on_ignored_signals();
        // A Mac's own temporary folder has a path too long for the sockets that tests bind.
        let temporary = if os::IS_MACOS { "/tmp".into() } else { std::env::temp_dir() };
        let temporary = temporary.canonicalize().unwrap();
        let scratch = tempfile::Builder::new().prefix("sidekeep-").tempdir_in(temporary).unwrap();
        let [home, workspace, user] = [home, workspace, "user"].map(|name| scratch.path().join(name));
        for folder in [&home, &workspace, &user] {
            fs::create_dir_all(folder).unwrap();
        }
        let (settings, environment) = Default::default();
        let launcher = Mutex::new(vec![env!("CARGO_BIN_EXE_sidekeep").into()]);
        let model = ScriptedModel::start();
        let project = Self { model, home, workspace, settings, environment, launcher, scratch };
        project.set_env("SIDEKEEP_HOME", &project.home);
        project.set_env("HOME", user);
        let homebrew = if os::IS_MACOS { HOMEBREW } else { "" };
        project.set_env("PATH", format!("{homebrew}/usr/local/bin:/usr/bin:/bin"));
        project.set_env("LANG", if os::IS_MACOS { "en_US.UTF-8" } else { "C.UTF-8" });
        if let Some(stand_in) = std::env::var_os(BackEnds::VARIABLE) {
            project.set_env(BackEnds::VARIABLE, stand_in);
        }
        project.set_env(KEY_VARIABLE, KEY);
        project.set("model", "test/scripted");
        project.set("providers.test.api", "openai-chat");
        project.set("providers.test.base_url", project.model.base_url());
        project.set("providers.test.api_key_env", KEY_VARIABLE);
        project.set("providers.test.models.scripted.context_window", 1_000_000);
        project.set("permissions.shell", "allow");
        project.set("sandbox.enabled", false);
        project.set("assist.recap", false);
        project.set("assist.suggestion", false);
        project
    }

    /// Switches Session Assist on. With `small_model` set, it asks for no list of models.
    pub fn assist_after(&self, idle: &str) {
        self.set("small_model", "test/small");
        self.set("assist.idle", idle);
        self.unset("assist.recap");
        self.unset("assist.suggestion");
    }

    /// The folder above the home and the workspace: the place for files outside the workspace.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Rewrites the config with one more setting, such as `set("turn.max_steps", 3)`. The value is a
    /// string, a number, a boolean or a list of them.
    pub fn set(&self, key: &str, value: impl Into<Value>) {
        self.settings.lock().insert(key.to_owned(), value.into());
        self.write_settings();
    }

    pub fn unset(&self, key: &str) {
        self.settings.lock().remove(key);
        self.write_settings();
    }

    pub fn config_file(&self) -> PathBuf {
        self.home.join("config.toml")
    }

    /// Replaces the whole config, until the next `set`.
    pub fn write_config(&self, text: impl AsRef<[u8]>) {
        // A running service must never read half of it.
        let staged = self.home.join("config.staged");
        fs::write(&staged, text).unwrap();
        fs::rename(staged, self.config_file()).unwrap();
    }

    fn write_settings(&self) {
        let settings = self.settings.lock();
        self.write_config(
            settings.iter().map(|(key, value)| format!("{key} = {value}\n")).collect::<String>(),
        );
    }

    /// For the commands started from now on.
    pub fn set_env(&self, name: &str, value: impl AsRef<OsStr>) {
        self.environment.lock().insert(name.to_owned(), value.as_ref().to_owned());
    }

    pub fn unset_env(&self, name: &str) {
        self.environment.lock().remove(name);
    }

    /// A path in the workspace.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.workspace.join(path)
    }

    /// Creates the folders too.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).exists()
    }

    /// Any program, in the workspace, with the project's environment and no other.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.environment.lock().iter()).current_dir(&self.workspace);
        command
    }

    /// The words that stand for `sidekeep` in the commands started from now on.
    pub fn launch_with(&self, words: impl IntoIterator<Item = impl Into<OsString>>) {
        *self.launcher.lock() = words.into_iter().map(Into::into).collect();
    }

    /// `sidekeep ARGUMENTS`, to adjust and then give to [`Running::start`] or [`super::Rpc::start`].
    pub fn command(&self, arguments: &[&str]) -> Command {
        let launcher = self.launcher.lock();
        let mut command = self.program(&launcher[0]);
        command.args(&launcher[1..]).args(arguments);
        command
    }

    /// Starts `sidekeep ARGUMENTS`, with stdin open. That of `run` is closed, since it would wait for the input.
    pub fn spawn(&self, arguments: &[&str]) -> Running {
        let mut running = Running::start(&mut self.command(arguments));
        if arguments.first() == Some(&"run") && !arguments.contains(&"-") {
            running.close_stdin();
        }
        running
    }

    /// Runs `sidekeep ARGUMENTS` to its end, with empty input.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Output {
        self.spawn(arguments).finish()
    }

    #[track_caller]
    pub fn run_with_input(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
        let mut running = Running::start(&mut self.command(arguments));
        running.write(input);
        running.finish()
    }

    /// Runs git in the workspace. It must succeed.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> Output {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
        Running::start(self.program("git").args(identity).args(arguments)).finish().success()
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        self.end_processes();
        if std::thread::panicking() {
            eprintln!("--- the model had {} requests", self.model.request_count());
            let log = self.log();
            eprintln!("--- service log\n{}", &log[log.floor_char_boundary(log.len().saturating_sub(8000))..]);
        }
    }
}
