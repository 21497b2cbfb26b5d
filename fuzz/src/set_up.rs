//! The files that people write for an agent.

use std::fs;

use serde_json::json;
use sidekeep_config::parsers::{self, FrontMatter, Values};
use sidekeep_config::{Loader, slash_commands};

use crate::parts;

/// The body is a part of the file, each text is one line, and a description is read whatever lines follow it.
pub fn front_matter(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let (front, body) = FrontMatter::split(&text);
    assert!(text.trim_end().ends_with(body));
    assert!(!front.description(body).contains(char::is_control));
    assert!(front.list("paths").unwrap_or_default().iter().all(|path| !path.is_empty()));

    let (front_with_noise, _) =
        FrontMatter::split(&format!("---\ndescription: Ships it\nname: x\n{text}\n---\n"));
    assert_eq!(front_with_noise.text("description").as_deref(), Some("Ships it"));
    front.has("description")
}

/// Each mention is in the text, and none is taken from a block of code.
pub fn mentions(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let found = parsers::mentions(&text);
    let unescaped = text.replace("\\ ", " ");
    found
        .iter()
        .for_each(|mention| assert!(unescaped.contains(mention.trim_end_matches('\\')), "{mention:?}"));
    let fence = "`".repeat(text.matches('`').count() + 3);
    assert_eq!(parsers::mentions(&format!("{fence}\n{text}\n{fence}\n\n@after.md")), ["after.md"]);
    !found.is_empty()
}

/// The input is a command's text and what was typed. What was typed is never searched for variables itself.
pub fn slash_command(input: &[u8]) -> bool {
    let [body, typed] = parts(input);
    let values = |first| Values {
        typed: &typed,
        first,
        names: vec!["issue".to_owned()],
        variables: vec![("CLAUDE_SESSION_ID", "session".to_owned())],
    };
    for values in [None, Some(0), Some(1)].map(values) {
        assert_eq!(values.fill("<$ARGUMENTS>"), Some(format!("<{typed}>")));
        let Some(filled) = values.fill(&body) else { return false };
        let mut rest = filled.as_str();
        // Whatever follows a line's end is no part of a name.
        for line in body.lines().map(str::trim).filter(|line| !line.contains('$') && !body.contains('[')) {
            rest = rest.split_once(line).unwrap_or_else(|| panic!("{line:?} is lost")).1;
        }
    }
    true
}

/// The input is in each file of a cloned project. Nothing blocks a prompt, no server starts, and each thing that trust
/// would allow is shown on one line.
pub fn project(input: &[u8]) -> bool {
    // An import must not lead the fuzzer out of its folder.
    let input: Vec<_> = input.iter().copied().filter(|byte| *byte != b'@').collect();
    let folder = tempfile::tempdir().unwrap();
    let (user_file, root) = (folder.path().join("config.toml"), folder.path().join("project"));
    for name in [".mcp.json", ".claude/agents/a.md", ".claude/rules/a.md", ".claude/skills/a/SKILL.md"] {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), &input).unwrap();
    }
    let mut loader = Loader::new(user_file.clone(), sidekeep_tools::catalog());
    let settings = loader.load(&root).expect("one bad file blocked a prompt").settings.clone();
    let defaults = sidekeep_domain::Settings::default();
    assert!(settings.mcp.is_empty() && settings.permissions == defaults.permissions);
    assert!(defaults.subsessions.roles.iter().all(|(name, role)| settings.subsessions.roles[name] == *role));

    let allows = loader.review(&root).unwrap().state().allows;
    assert!(!allows.concat().contains(char::is_control), "{}", json!(allows));
    slash_commands(&user_file, None, &root, |_| false);
    !allows.is_empty()
}

/// The input is the user's settings, and then an untrusted project's. Those cannot start a server or allow a command.
pub fn settings(input: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let (user_file, root) = (folder.path().join("config.toml"), folder.path().join("project"));
    fs::create_dir_all(root.join(".sidekeep")).unwrap();
    let load = || {
        Loader::new(user_file.clone(), sidekeep_tools::catalog()).load(&root).map(|it| it.settings.clone())
    };
    fs::write(&user_file, input).unwrap();
    let is_valid = load().is_ok();
    fs::rename(&user_file, root.join(".sidekeep/config.toml")).unwrap();
    assert!(
        load().into_iter().all(|settings| settings.mcp.is_empty() && settings.permissions.allow.is_empty())
    );
    is_valid
}

/// Each line is an attachment. A refusal names its field, and what is accepted can be put in a prompt.
pub fn attachments(input: &[u8]) -> bool {
    let values: Vec<_> = input.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice).collect();
    let parsed = sidekeep_domain::parse_attachments(&values);
    match &parsed {
        Ok(attachments) => assert!(sidekeep_domain::prompt_text("Look.", attachments).contains("Look.")),
        Err(refusal) => assert!(refusal.message.contains("attachments"), "{refusal}"),
    }
    parsed.is_ok()
}
