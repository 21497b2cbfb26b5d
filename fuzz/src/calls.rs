//! What a model sends to its tools.

use serde_json::{Map, json};
use sidekeep_engine::parsers::holds_a_call;
use sidekeep_tools::parsers::patch::{Action, Sign, parse, with_paths};
use sidekeep_tools::parsers::{hunks, refit};
use sidekeep_tools::{catalog, describe};

use crate::parts;

/// The input is a patch and a file. No path escapes being moved to a working folder, and a file gains and loses just the
/// lines that the patch says.
pub fn patch(input: &[u8]) -> bool {
    let [patch, file] = parts(input);
    let Ok(sections) = parse(&patch) else { return false };
    for section in parse(&with_paths(&patch, |path| format!("in/{path}"))).unwrap_or_default() {
        assert!(
            section.move_to.iter().chain([&section.path]).all(|path| path.starts_with("in/")),
            "{section:?}"
        );
    }
    let file = file + "\n";
    for section in sections {
        let Action::Update(changes) = section.action else { continue };
        let Ok((changed, _)) = hunks::apply(file.as_bytes(), &changes) else { continue };
        let signed =
            |wanted| changes.iter().flat_map(|hunk| &hunk.lines).filter(|(sign, _)| *sign == wanted).count();
        let lines = |text: &[u8]| text.iter().filter(|byte| **byte == b'\n').count();
        assert_eq!(lines(&changed) + signed(Sign::Removed), lines(file.as_bytes()) + signed(Sign::Added));
    }
    true
}

/// The input is a file, an old text and a new one. A forgiving edit forgives only quotes and blanks.
pub fn edit(input: &[u8]) -> bool {
    let [file, old, new] = parts(input);
    let Some((found, respelled)) = refit(file.as_bytes(), &old, &new) else { return false };
    let plain = |text: &str| text.replace([' ', '\t'], "").replace(['‘', '’'], "'").replace(['“', '”'], "\"");
    assert!(file.contains(&found));
    assert_eq!([plain(&found), plain(&respelled)], [plain(&old), plain(&new)]);
    true
}

/// Each line is a tool's name and its arguments. What was understood once stays as it is, and has only the tool's own names.
pub fn arguments(input: &[u8]) -> bool {
    let check = |line: &str| {
        let (name, sent) = line.split_once(' ')?;
        let (tool, sent) = (catalog().named(name)?, serde_json::from_str::<Map<_, _>>(sent).ok()?);
        describe(name, &json!(sent), None);
        let understood = (tool.understand)(tool, &sent).ok()?;
        let fields = understood.as_object().expect("arguments are an object");
        assert!(
            fields.keys().all(|name| tool.spec.parameters["properties"].get(name).is_some()),
            "{understood}"
        );
        assert_eq!((tool.understand)(tool, fields).as_ref(), Ok(&understood));
        catalog().iter().for_each(|other| _ = (other.takes_over)(name, &understood));
        describe(name, &understood, None);
        (tool.route)(&understood).ok()
    };
    String::from_utf8_lossy(input).lines().filter(|line| check(line).is_none()).count() == 0
}

/// A call after any prose is noticed, and one that is only quoted inside an answer is not.
pub fn as_text(input: &[u8]) -> bool {
    let (text, offered) = (String::from_utf8_lossy(input), ["read".to_owned()]);
    let prose = text.replace('`', "'");
    assert!(holds_a_call(&format!("{prose}\n<tool_call>\n{{}}"), &offered));
    assert!(!holds_a_call(&format!("It looks like this:\n```\n{prose}\n```\nThat is all."), &offered));
    assert!(!holds_a_call(&text, &[]));
    holds_a_call(text.trim(), &offered)
}
