//! A real terminal: a shell in tmux, on a socket in the test's scratch folder.

use std::path::{Path, PathBuf};

use crate::harness::{Project, Running, wait_until};

pub struct Terminal<'a> {
    project: &'a Project,
    socket: PathBuf,
}

impl<'a> Terminal<'a> {
    /// 80 columns by 30 rows, with `command` entered at the shell's prompt.
    pub fn run(project: &'a Project, command: &str) -> Self {
        let socket = tempfile::tempdir_in(project.scratch()).unwrap().keep().join("tmux");
        let terminal = Self { project, socket };
        let binaries = Path::new(env!("CARGO_BIN_EXE_sidekeep")).parent().unwrap();
        let path = format!("PATH={}:/usr/bin:/bin", binaries.display());
        let shell = ["env", "PS1=$ ", &path, "bash", "--norc", "--noprofile", "--noediting"];
        terminal.tmux(&[&["new-session", "-d", "-x", "80", "-y", "30"], &shell[..]].concat());
        terminal.wait_for("$");
        terminal.enter(command);
        terminal
    }

    pub fn write(&self, text: &str) {
        self.tmux(&["send-keys", "-l", "--", text]);
    }

    /// Keys by their names in tmux, such as `C-c` or `M-Enter`.
    pub fn press(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    pub fn enter(&self, line: &str) {
        self.write(&format!("{line}\r"));
    }

    pub fn paste(&self, text: &str) {
        let file = self.socket.with_file_name("pasted");
        std::fs::write(&file, text).unwrap();
        self.tmux(&["load-buffer", file.to_str().unwrap(), ";", "paste-buffer", "-p"]);
    }

    pub fn resize(&self, columns: usize, rows: usize) {
        self.tmux(&["resize-window", "-x", &columns.to_string(), "-y", &rows.to_string()]);
    }

    /// All that it shows and has scrolled away.
    pub fn text(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-S", "-"]).trim_end().to_owned()
    }

    /// The same, with escape sequences for the colours.
    pub fn styled(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-e", "-S", "-"])
    }

    /// One of tmux's variables, such as `pane_title`.
    pub fn variable(&self, name: &str) -> String {
        self.tmux(&["display-message", "-p", &format!("#{{{name}}}")]).trim_end().to_owned()
    }

    #[track_caller]
    pub fn wait_for(&self, part: &str) {
        wait_until(&format!("{part:?} on the screen"), || self.text().contains(part));
    }

    #[track_caller]
    pub fn wait_until_gone(&self, part: &str) {
        wait_until(&format!("{part:?} to leave the screen"), || !self.text().contains(part));
    }

    /// Waits until the screen ends with `end`, so that no frame is half drawn, and gives it [`masked`].
    #[track_caller]
    pub fn settled(&self, end: &str) -> String {
        let text = crate::harness::wait_for(end, || Some(self.text()).filter(|text| text.ends_with(end)));
        masked(self.project, &text)
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let mut command = self.project.program("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(&self.socket).args(arguments);
        Running::start(&mut command).finish().success().stdout
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        let tmux = |arguments: &[&str]| {
            self.project.program("tmux").arg("-S").arg(&self.socket).args(arguments).output()
        };
        if let (true, Ok(screen)) = (std::thread::panicking(), tmux(&["capture-pane", "-p", "-S", "-100"])) {
            eprintln!("--- screen\n{}", String::from_utf8_lossy(&screen.stdout));
        }
        tmux(&["kill-server"]).ok();
    }
}

/// The workspace's sessions, the latest first.
pub fn session_ids(project: &Project) -> Vec<String> {
    let listed = project.run(&["ps", "--json"]).success().json();
    let sessions = listed["services"][0]["sessions"].as_array().unwrap();
    sessions.iter().map(|session| session["sessionId"].as_str().unwrap().to_owned()).collect()
}

/// Without what differs from run to run: ids, folders, the process id, times and the spinner's phase.
pub fn masked(project: &Project, text: &str) -> String {
    let mut text = text.replace(project.scratch().to_str().unwrap(), "/SCRATCH");
    for id in session_ids(project) {
        text = text.replace(&id, &"#".repeat(id.len()));
    }
    if let Some(pid) = project.service_pid() {
        text = text.replace(&format!("pid {pid}"), "pid PID");
    }
    let has_shape = |word: &str, shape| word.replace(|c: char| c.is_ascii_digit(), "0").trim_end() == shape;
    let is_day =
        |line: &str| line.len() < 16 && line.get(4..).is_some_and(|date| has_shape(date, "0000-00-00"));
    // Around midnight there are two.
    let text: String =
        text.split_inclusive('\n').filter(|line| !is_day(line)).map(without_pending_work).collect();
    let is_seconds = |word: &str| word.trim_end().strip_suffix('s').is_some_and(|n| n.parse::<u8>().is_ok());
    let words = text.split_inclusive([' ', '\n']).map(|word| match word.split_once('s') {
        Some((_, space)) if is_seconds(word) => format!("Ns{space}"),
        _ if has_shape(word, "00:00:00") => format!("HH:MM:SS{}", &word[8..]),
        _ => word.replace(|c| ('⠁'..='⣿').contains(&c), "*"),
    });
    words.collect()
}

/// The end of the rule above the input comes from the inbox, a moment after the conversation that it tells of.
fn without_pending_work(line: &str) -> String {
    match line.split_once(" ─").filter(|_| line.starts_with("── ")) {
        Some((name, rest)) => format!("{name} ─{}", rest.replace(|c| c != '\n', "─")),
        None => line.to_owned(),
    }
}
