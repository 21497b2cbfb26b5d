//! The real Helix, in tmux, as `sidekeep setup helix` leaves it.

mod coming_back;

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::json;

use crate::harness::{Gate, Project, Reply, assert_contains, brief, payloads, reply_spawn, wait_until};
use crate::terminal::{Terminal, session_ids};

const RECAP: &str = "Set the answer to 42.";
const SUGGESTION: &str = "Build the docs next";

/// Puts the Helix that `scripts/test` installs on the project's PATH, and gives its config folder.
pub fn install(project: &Project) -> PathBuf {
    let usual = Path::new(&env::var_os("HOME").unwrap()).join(".cache");
    let programs = env::var_os("XDG_CACHE_HOME").map_or(usual, PathBuf::from).join("sidekeep/helix/bin");
    assert!(programs.join("hx").exists(), "Helix is missing; scripts/test installs it");
    project.set_env("HX", programs.join("hx"));
    project.set_env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", programs.display()));
    let folder = project.scratch().join("user/.config/helix");
    fs::create_dir_all(&folder).unwrap();
    folder
}

struct Helix<'a>(Terminal<'a>);

impl<'a> Helix<'a> {
    fn open(project: &'a Project, file: &str) -> Self {
        let terminal = Terminal::run(project, "");
        terminal.resize(160, 40);
        terminal.enter(&format!("\"$HX\" {file}; echo \"Helix ended with $?\""));
        terminal.wait_for(" NOR ");
        Self(terminal)
    }

    /// With `answer.lua` open behind the prompt, whose panel shows that the server has started.
    fn at_prompt(project: &'a Project) -> Self {
        let helix = Self::open(project, "answer.lua");
        helix.menu("i");
        helix.0.wait_for("Space a for more");
        helix
    }

    fn menu(&self, key: &str) {
        self.0.press(&["Space", "i", key]);
    }

    fn insert(&self, text: &str) {
        self.0.write(&format!("i{text}"));
        self.0.wait_for(text);
        self.0.wait_for(" INS ");
        // An escape that a key follows at once would read as Alt and that key.
        self.0.press(&["Escape"]);
        self.0.wait_for(" NOR ");
    }

    fn send(&self, text: &str) {
        self.insert(text);
        self.menu("Enter");
    }

    /// The code action that is `place` down from the first, once `title` is on offer.
    fn act(&self, title: &str, place: usize) {
        self.0.press(&["Space", "a"]);
        self.0.wait_for(title);
        self.0.press(&[vec!["Down"; place], vec!["Enter"]].concat());
    }

    /// With no `!`, so anything unsaved stops it.
    fn quit(self) {
        self.0.enter(":qa");
        self.0.wait_for("Helix ended with 0");
    }
}

fn set_up(home: &str) -> Project {
    let project = Project::with_folders(home, "workspace");
    // No other server starts, and setup need not run Helix for each language's defaults.
    let names = include_str!("../../editors/helix/language-names.txt").lines();
    let lists = names.map(|name| format!("[[language]]\nname = \"{name}\"\nlanguage-servers = []\n"));
    fs::write(install(&project).join("languages.toml"), lists.collect::<String>()).unwrap();
    project.run(&["setup", "helix"]).success();
    project.git(&["init", "--quiet"]);
    project.write("answer.lua", "-- Make it 42.\nreturn 41\n");
    project
}

#[test]
fn a_turn_outlives_helix_and_its_recap_chip_and_blocked_child_are_there_on_return() {
    let project = set_up("user/Sidekeep's hóme");
    project.assist_after("50ms");
    project.set("permissions.shell", "ask");
    let advice = json!({"recap": RECAP, "suggestion": SUGGESTION}).to_string();
    project
        .model
        .intercept(move |request| (request.json()["model"] == "small").then(|| Reply::text(&advice)));
    let gate = Gate::new();
    project.model.script([
        Reply::call("edit", json!({"path": "answer.lua", "old": "return 41", "new": "return 42"})),
        Reply::text("Half of it").and_gate(&gate).and_text(", and what was missed."),
        reply_spawn([brief("Write the manual", "docs/**")]),
    ]);
    project.model.script_for("Write the manual", [Reply::shell("mkdir docs")]);
    project.model.respond_with(|_| Reply::text("Waiting."));

    let helix = Helix::open(&project, "answer.lua");
    helix.menu("v");
    helix.0.wait_for("New session");
    assert_eq!((project.service_pid(), project.model.request_count()), (None, 0));
    helix.send("Mend the answer");
    helix.0.wait_for("● Edit answer.lua · +1 -1");
    helix.0.wait_for("Half of it");
    assert_contains(&project.read("answer.lua"), "return 42");
    helix.menu("t");
    helix.0.wait_for("transcript.md");
    helix.0.wait_for("Space i x interrupts");
    helix.quit();
    gate.open();

    let helix = Helix::open(&project, "");
    helix.menu("i");
    helix.0.wait_for("Half of it, and what was missed.");
    helix.0.wait_for(&format!("Recap: {RECAP}"));
    helix.0.wait_for(&format!("[ {SUGGESTION} ]"));
    helix.act("Use the suggestion", 0);
    helix.0.wait_for(&format!("1  {SUGGESTION}"));
    helix.0.wait_until_gone(&format!("[ {SUGGESTION} ]"));
    let session = session_ids(&project).remove(0);
    assert_eq!(payloads(&project.events(&session), "UserInput").len(), 1);

    helix.menu("Enter");
    helix.0.wait_for("1 subsession blocked");
    helix.0.enter(":lsp-workspace-command sidekeep.tree");
    helix.0.wait_for("blocked · worker: Write the manual");
    helix.0.wait_for("needs the grant `mkdir docs`");
    helix.quit();
    assert_eq!(project.git(&["status", "--short"]).stdout, "?? answer.lua\n");
}

#[test]
fn a_comment_is_sent_from_the_code_and_a_command_is_approved_in_the_prompt() {
    let project = set_up("home");
    project.set("permissions.shell", "ask");
    project.model.script([Reply::shell("touch made"), Reply::text("Made it.")]);
    let helix = Helix::open(&project, "answer.lua");
    // Helix offers nothing until the server has started, which the prompt's panel shows.
    helix.menu("i");
    helix.0.wait_for("New session");
    helix.0.write("ga");
    helix.act("Sidekeep: do what this comment says", 0);
    assert_contains(project.model.request(1).last_text(), "Make it 42.");
    helix.0.wait_for("Sidekeep: waiting for you");
    helix.menu("i");
    helix.0.wait_for("$ touch made");
    helix.0.wait_for("Always · Saves, for this workspace: touch made");
    assert!(!project.exists("made"));
    helix.act("Allow: touch made", 0);
    wait_until("the command to run", || project.exists("made"));
    helix.0.wait_for("Made it.");
    helix.quit();
}

#[test]
fn the_panel_fits_a_small_terminal_and_a_stale_buffer_gets_the_edit_when_it_is_typed_in() {
    let project = set_up("home");
    project.write("answer.lua", "-- The answer.\n\n\nreturn 41\n");
    project.assist_after("50ms");
    project.model.script([
        Reply::call("edit", json!({"path": "answer.lua", "old": "return 41", "new": "return 42"})),
        Reply::text("A line.\n".repeat(40) + "The last line."),
        Reply::text(json!({"recap": RECAP, "suggestion": SUGGESTION}).to_string()),
    ]);
    let helix = Helix::open(&project, "answer.lua");
    helix.0.resize(80, 24);
    helix.menu("i");
    helix.0.wait_for("New session");
    helix.send("Mend the answer");
    wait_until("the whole panel", || {
        let screen = helix.0.text();
        [SUGGESTION, "The last line.", RECAP, "Idle · ", "Space a for more"]
            .iter()
            .all(|it| screen.contains(it))
    });

    helix.0.write("ga");
    helix.0.wait_for("return 41");
    helix.insert("%");
    helix.0.wait_for("return 42");
    helix.0.enter(":w!");
    // Helix renames the old file away before it writes the new one.
    let saved = || std::fs::read_to_string(project.path("answer.lua")).unwrap_or_default();
    wait_until("the save", || saved() == "%-- The answer.\n\n\nreturn 42\n");
}

#[test]
fn with_no_model_it_says_what_to_do_and_gives_the_prompt_back() {
    let project = set_up("home");
    project.write_config("");
    let helix = Helix::open(&project, "answer.lua");
    helix.menu("i");
    helix.0.wait_for("New session");
    helix.send("Words worth keeping");
    helix.0.wait_for("sidekeep init");
    // Helix's own reload empties it first.
    wait_until("the prompt to come back", || {
        let screen = helix.0.text();
        screen.contains("1  Words worth keeping") && screen.contains("prompt.md [+]")
    });
}

#[test]
fn an_edit_that_is_undone_and_saved_over_is_told_to_the_person_and_the_model() {
    let project = set_up("home");
    project.write("answer.lua", "-- The answer.\n\n\nreturn 41\n");
    project.model.script([
        Reply::call("edit", json!({"path": "answer.lua", "old": "return 41", "new": "return 42"})),
        Reply::text("Mended."),
        Reply::text("Oh."),
    ]);
    let helix = Helix::at_prompt(&project);
    helix.send("Mend the answer");
    helix.0.wait_for("Idle · ");
    helix.0.write("ga");
    helix.insert("%");
    helix.0.wait_for("return 42");
    helix.0.write("u");
    helix.0.wait_for("return 41");
    helix.insert("@");
    helix.0.enter(":w!");
    helix.0.wait_for("overwrote the agent's change");
    helix.menu("i");
    helix.0.wait_for("Mended.");
    helix.send("Go on");
    assert_contains(project.model.request(3).body_text(), "overwrote your change to answer.lua");
}

#[test]
fn asking_about_a_line_keeps_the_code_in_view_and_a_long_answer_fills_the_pane() {
    let project = set_up("home");
    let answer: String = (1..=28).map(|number| format!("- Point {number}.\n")).collect();
    project.model.script([Reply::text(answer)]);
    let helix = Helix::at_prompt(&project);
    helix.0.enter(":bc");
    helix.0.wait_for("return 41");
    helix.act("Sidekeep: ask about line 1", 1);
    helix.0.wait_for("With this prompt: file quote answer.lua (line 1)");
    helix.0.press(&["C-w", "h", "j"]);
    helix.act("Sidekeep: ask about line 2", 0);
    helix.0.wait_for("attached · write in the prompt");
    assert_contains(&helix.0.text(), "return 41");
    helix.0.press(&["C-w", "l"]);
    helix.send("Why?");
    wait_until("the code and the whole answer", || {
        let screen = helix.0.text();
        ["return 41", "Point 1.", "Point 28.", "Idle · "].iter().all(|part| screen.contains(part))
    });
}
