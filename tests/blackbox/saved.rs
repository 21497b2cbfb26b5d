//! Files as people really save them give what clean ones give, or a message that names the cause.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{Project, Reply, assert_contains};

type Saver = fn(&str) -> Vec<u8>;

const HARMLESS: [(&str, Saver); 6] = [
    ("clean", |text| text.into()),
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("a BOM", |text| format!("\u{feff}{text}").into()),
    ("no last line end", |text| text.trim_end().into()),
    ("blank lines", |text| format!("\n\n{text}\n  \n\n").into()),
    ("all of them", |text| format!("\u{feff}\n{text}\n\n").replace('\n', "\r\n").into()),
];

const FOREIGN: [(&str, Saver); 4] = [
    ("UTF-16 from PowerShell", |text| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    }),
    ("big-endian UTF-16", |text| {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect()
    }),
    ("UTF-16 that is valid UTF-8", |text| {
        text.replace('é', "e").encode_utf16().flat_map(u16::to_le_bytes).collect()
    }),
    ("Latin-1", |text| text.chars().map(|letter| u8::try_from(letter).unwrap_or(b'?')).collect()),
];

const COMMAND: &str = "---\ndescription: Relis le café\n---\nReview $ARGUMENTS.\n\n  Change nothing.\n";
const PROMPT: &str = "  Fix the café.\n\nThen test.\n";

fn project() -> Project {
    let project = Project::with_folders("mön home", "my wörk (2)");
    project.model.respond_with(|_| Reply::text("Fine."));
    project
}

fn save(path: &Path, bytes: Vec<u8>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

fn last_prompt(project: &Project) -> String {
    project.model.request(project.model.request_count()).last_text().to_owned()
}

fn commands(project: &Project) -> Value {
    project.rpc().call("commands", json!({}))
}

#[test]
fn settings_instructions_and_commands_make_the_same_request_however_they_were_saved() {
    let project = project();
    let config = fs::read_to_string(project.config_file()).unwrap();
    let files = [
        (project.config_file(), config.as_str()),
        (project.home.join("AGENTS.md"), "My rule.\n"),
        (project.path("AGENTS.md"), "# Café\n\nOur rule.\n"),
        (project.path(".sidekeep/config.toml"), "# Café\nmodel = \"test/picked\"\n"),
        (project.path(".sidekeep/commands/vérifie.md"), COMMAND),
        (project.path("CLAUDE.local.md"), "@notes.md\n"),
        (project.path("notes.md"), "A note.\n"),
        (project.path(".claude/rules/some.md"), "---\npaths:\n  - src/**\n---\nNot yet.\n"),
        (
            project.path(".claude/skills/a/SKILL.md"),
            "---\ndescription: Un café\nuser-invocable: false\n---\nGo.\n",
        ),
    ];
    for (number, (form, saver)) in (1..).zip(HARMLESS) {
        files.iter().for_each(|(path, text)| save(path, saver(text)));
        assert_eq!(project.run(&["run", "/vérifie a.rs"]).success().stderr, "", "{form}");
        assert_eq!(project.model.request(number).body_text(), project.model.request(1).body_text(), "{form}");
        let listed = json!([{"name": "vérifie", "description": "Relis le café"}]);
        assert_eq!(commands(&project)["commands"], listed, "{form}");
    }
    let request = project.model.request(1);
    assert_contains(request.texts("system")[0], "My rule.\n\n# Café\n\nOur rule.");
    assert_eq!(request.json()["model"], "picked");
    assert_eq!(request.last_text(), "Review a.rs.\n\n  Change nothing.");
}

#[test]
fn settings_in_another_encoding_are_named_and_nothing_is_sent() {
    let project = project();
    for (form, saver) in FOREIGN {
        save(&project.path(".sidekeep/config.toml"), saver("# Café\n"));
        let refusal = project.run(&["run", "Go"]).exits_with(2).stderr;
        assert!(refusal.contains("config.toml:1: ") && refusal.contains("UTF-8"), "{form}: {refusal}");
    }
    assert_eq!(project.model.request_count(), 0);
}

#[test]
fn markdown_in_another_encoding_is_read_if_it_says_which_and_else_named() {
    let project = project();
    let texts = [Some("Café rule."), Some("Café rule."), None, Some("Caf\u{fffd} rule.")];
    for ((form, saver), text) in FOREIGN.into_iter().zip(texts) {
        save(&project.path("AGENTS.md"), saver("Café rule.\r\n"));
        let warning = project.run(&["run", "Go"]).success().stderr;
        assert_eq!(
            warning.contains("AGENTS.md") && warning.contains("UTF-8"),
            text != Some("Café rule."),
            "{form}"
        );
        let request = project.model.request(project.model.request_count());
        assert_eq!(request.texts("system")[0].lines().find(|line| line.ends_with(" rule.")), text, "{form}");
    }
}

#[test]
fn a_commands_front_matter_stays_out_of_the_prompt_however_it_is_fenced() {
    let project = project();
    for (text, prompt) in [
        ("--- \ndescription: Go \n---\t\nBody.", "Body."),
        ("---\n---\nBody.", "Body."),
        ("---\nA rule, not a fence.\n----\nBody.", "---\nA rule, not a fence.\n----\nBody."),
    ] {
        project.write(".sidekeep/commands/go.MD", text);
        project.run(&["run", "/go"]).success();
        assert_eq!(last_prompt(&project), prompt);
    }
}

#[test]
fn a_command_whose_name_cannot_be_typed_is_reported_and_an_editors_hidden_file_is_not() {
    let project = project();
    for name in ["my review.md", "cafe\u{301}.md", "._go.md", "notes.txt"] {
        project.write(format!(".sidekeep/commands/{name}"), COMMAND);
    }
    let list = commands(&project);
    assert_eq!(list["commands"], json!([]));
    let [accent, space] = &list["warnings"].as_array().unwrap()[..] else { panic!("{list}") };
    assert_contains(accent.as_str().unwrap(), r"but no '\u{301}'");
    assert_contains(space.as_str().unwrap(), "my review.md is ignored: a command's name has letters");
}

#[test]
fn a_prompt_from_a_file_is_the_same_however_it_was_saved() {
    let project = project();
    let old_mac: (_, Saver) = ("CR", |text| text.replace('\n', "\r").into());
    for (form, saver) in HARMLESS.into_iter().chain([old_mac]) {
        project.run_with_input(&["run", "-"], saver(PROMPT)).success();
        assert_eq!(last_prompt(&project), PROMPT.trim_end(), "{form}");
    }
}

#[test]
fn a_script_for_attach_gives_the_same_prompts_however_it_was_saved() {
    let project = project();
    for (form, saver) in HARMLESS {
        project.run_with_input(&["attach", "--new"], saver("One café.\nTwo \\\nlines.\n")).success();
        let request = project.model.request(project.model.request_count());
        assert_eq!(request.texts("user"), ["One café.", "Two \nlines."], "{form}");
    }
}

#[test]
fn a_prompt_in_another_encoding_is_refused_and_nothing_is_sent() {
    let project = project();
    for (form, saver) in FOREIGN {
        for command in [&["run", "-"][..], &["attach", "--new"]] {
            let refusal = project.run_with_input(command, saver(PROMPT)).exits_with(2).stderr;
            assert!(refusal.contains("stdin is not UTF-8 text; save it as plain UTF-8"), "{form}: {refusal}");
        }
    }
    assert_eq!(project.model.request_count(), 0);
}

#[test]
fn an_export_is_imported_the_same_however_it_was_saved_or_is_refused_for_its_encoding() {
    let project = project();
    project.run(&["run", "Fix the café."]).success();
    let exported = project.run(&["session", "export"]).success().stdout;
    let name = "my éxport (1).jsonl";
    let import = |file, bytes: Vec<u8>| {
        project.write(name, bytes);
        let mut front = project.command(&["session", "import", file]);
        front.stdin(fs::File::open(project.path(name)).unwrap()).output().unwrap()
    };
    let payloads =
        |session: &str| project.events(session).iter().map(|event| event["payload"].clone()).collect();

    let mut imported: Vec<Vec<Value>> = Vec::new();
    for file in [name, "-"] {
        for (form, saver) in HARMLESS {
            let output = import(file, saver(&exported));
            assert!(output.status.success(), "{form}: {output:?}");
            imported.push(payloads(str::from_utf8(&output.stdout).unwrap().trim()));
            assert_eq!(imported.last(), imported.first(), "{form}");
        }
        for (form, saver) in FOREIGN {
            let refusal = String::from_utf8(import(file, saver(&exported)).stderr).unwrap();
            assert!(refusal.contains("it is not UTF-8 text"), "{form}: {refusal}");
        }
    }
    assert!(imported[0].iter().any(|payload| payload.to_string().contains("Fix the café.")));
}
