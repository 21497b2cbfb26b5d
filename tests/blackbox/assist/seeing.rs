//! What Assist's model is shown.

use serde_json::json;

use super::*;
use crate::harness::{brief, reply_done, reply_spawn};

/// Has a recap made, and gives the one message that its model got.
#[track_caller]
fn shown(rpc: &mut Rpc, small: &ScriptedModel, session: &str) -> String {
    generate(rpc, session);
    let request = last_request(small);
    assert_eq!((request.messages().len(), request.tools().len()), (2, 0));
    request.last_text().to_owned()
}

/// The part between the transcript's tags.
#[track_caller]
fn transcript(rpc: &mut Rpc, small: &ScriptedModel, session: &str) -> String {
    let text = shown(rpc, small, session);
    text.strip_prefix("<transcript>\n").unwrap().split_once("</transcript>").unwrap().0.to_owned()
}

#[test]
fn it_sees_the_last_three_turns_with_an_interrupted_one_marked() {
    let Setup { project, small } = setup("1h");
    let mut rpc = project.rpc();
    let session = answered(&mut rpc);
    rpc.turn(&session, "Two.");
    project.model.script([Reply::text("Half").and_stall()]);
    rpc.prompt(&session, "Three.");
    rpc.delta("Half");
    rpc.call("interrupt", about(&session));
    rpc.wait(&session);
    rpc.turn(&session, "Thanks.");

    let expected = "<user>Two.</user>\n<agent>Answer 2.</agent>\n\
                    <user>Three.</user>\n<agent status=\"unfinished\">Half</agent>\n\
                    <user>Thanks.</user>\n<agent>Answer 4.</agent>\n";
    assert_eq!(transcript(&mut rpc, &small, &session), expected);
}

#[test]
fn a_turn_of_500_calls_still_finds_its_request() {
    let Setup { project, small } = setup("1h");
    let call = |reply: Reply, n| reply.and_call("glob", json!({ "pattern": format!("payload{n}") }));
    let step = |step| (0..10).map(|n| step * 10 + n).fold(Reply::text("Looking."), call);
    project.model.script((0..50).map(step).chain([Reply::text("Found none.")]));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.turn(&session, "Look everywhere.");

    assert_eq!(payloads(&rpc.journal(&session), "ToolResult").len(), 500);
    assert_eq!(
        transcript(&mut rpc, &small, &session),
        "<user>Look everywhere.</user>\n<agent>Found none.</agent>\n"
    );
}

#[test]
fn it_sees_no_tool_output_instructions_summary_or_reverted_turn() {
    let Setup { project, small } = setup("1h");
    project.write("AGENTS.md", "Injected instructions.");
    project.write("a.txt", "A tool's payload.");
    project.model.intercept(|request| request.wants_summary().then(|| Reply::text("The summary.")));
    project.model.script([
        Reply::call("read", json!({"path": "a.txt"})),
        Reply::text("Read."),
        Reply::text("Taken back."),
        Reply::text("Done."),
    ]);
    let mut rpc = project.rpc();
    let session = answered(&mut rpc);
    let kept = rpc.sequence(&session);
    rpc.turn(&session, "A wrong turn.");
    rpc.call("revert", json!({"sessionId": session, "toSequence": kept}));
    assert_unavailable(&mut rpc, &session, "does not end in a complete answer");
    rpc.compact(&session);
    rpc.turn(&session, "Commit it.");

    assert_contains(last_request(&project.model).body_text(), "Injected instructions.");
    only(&rpc.journal(&session), "Compacted");
    let expected = "<user>Port the parser, then test it.</user>\n<agent>Read.</agent>\n\
                    <user>Commit it.</user>\n<agent>Done.</agent>\n";
    assert_eq!(transcript(&mut rpc, &small, &session), expected);
    assert!(!small.request(1).body_text().contains("Injected"));
}

#[test]
fn every_kind_of_attachment_reaches_the_agent_and_assist() {
    let (path, url) =
        (json!({"path": "a.rs", "lines": {"start": 3, "end": 4}}), json!({"url": "https://a.example/1"}));
    let none = json!({});
    let kinds = [
        ("code_comment", &path),
        ("file_quote", &path),
        ("diagnostics", &path),
        ("chat_quote", &none),
        ("browser_annotation", &url),
        ("pr_comment", &path),
        ("pr_check", &url),
        ("terminal_selection", &none),
        ("github_issue", &url),
        ("github_pr", &url),
        ("linear_issue", &url),
    ];
    let attachments = kinds.map(|(kind, own)| {
        let mut attachment = own.clone();
        attachment["kind"] = kind.into();
        for field in ["label", "quote", "comment"] {
            attachment[field] = format!("the {field} of {kind}").into();
        }
        attachment
    });
    let Setup { project, small } = setup("1h");
    let mut lsp = project.lsp();
    let session = lsp.create_session();
    lsp.call("prompt", json!({"sessionId": session, "text": "See these.", "attachments": attachments}));
    lsp.answer(&session);

    let (agent, assist) = (project.model.request(1), shown(&mut lsp, &small, &session));
    for (kind, _) in kinds {
        for field in ["label", "quote", "comment"] {
            assert_contains(agent.last_text(), &format!("the {field} of {kind}"));
        }
        assert_contains(&assist, &format!("<attachment kind=\"{kind}\" label=\"the label of {kind}"));
        let blocks =
            format!(">the quote of {kind}</attachment>\n<user_comment>the comment of {kind}</user_comment>");
        assert_contains(&assist, &blocks);
    }
    assert_contains(agent.last_text(), "lines 3-4");
    assert_contains(&assist, "lines=\"3-4\"");
}

#[test]
fn a_malformed_attachment_refuses_the_whole_prompt_and_names_its_field() {
    let project = Project::new();
    let mut lsp = project.lsp();
    let session = lsp.create_session();
    for (bad, field) in [
        (json!({"kind": "sketch"}), "kind"),
        (json!({"kind": "code_comment", "path": "a.rs"}), "comment"),
        (json!({"kind": "file_quote", "path": "a.rs", "lines": {"start": 0}}), "lines.start"),
    ] {
        let attachments = json!([{"kind": "chat_quote", "quote": "Fine."}, bad]);
        let params = json!({"sessionId": session, "text": "Go.", "attachments": attachments});
        assert_eq!(
            lsp.refused("prompt", params, "INVALID_PARAMS")["data"]["field"],
            format!("attachments[1].{field}")
        );
    }
    assert!(!kinds(&lsp.journal(&session)).contains(&"UserInput"));
}

#[test]
fn long_texts_keep_both_ends_and_a_small_window_drops_older_turns_first() {
    let Setup { project, small } = setup("1h");
    let long = |letter: &str| format!("Start {} end.", letter.repeat(20_000));
    let count = |text: &str, letter| text.matches(letter).count();
    let mut rpc = project.rpc();
    let session = answered(&mut rpc);
    project.model.script([Reply::text(long("ø"))]);
    rpc.turn(&session, &long("å"));

    let text = transcript(&mut rpc, &small, &session);
    assert!((7_900..8_000).contains(&count(&text, "å")) && (15_900..16_000).contains(&count(&text, "ø")));
    assert_contains(&text, "Port the parser");

    let instructions = small.request(1).texts("system")[0].to_owned();
    project.set("providers.other.models.small.context_window", 2_000);
    let text = transcript(&mut rpc, &small, &session);
    assert!(text.len() < 8_000 && !text.contains("Port the parser"), "{text}");
    assert!(count(&text, "å") * 2 >= count(&text, "ø") - 50, "{text}");
    assert_eq!(["Start ", "[Content omitted]", " end."].map(|part| count(&text, part)), [2; 3]);
    assert_eq!(small.request(2).texts("system"), [instructions]);
}

#[test]
fn the_language_is_the_users_own_and_a_field_in_another_script_is_dropped() {
    let Setup { project, small } = setup("1h");
    let (russian, chinese) = ("Парсер перенесён.", "请为解析器编写测试。");
    small.script([advice(russian, chinese), advice(RECAP, russian)]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.turn(&session, "Перенеси парсер и напиши для него тесты.");
    rpc.turn(&session, "ok");
    let made = generate(&mut rpc, &session);
    assert_eq!((&made["recap"], &made["suggestion"]), (&json!(russian), &json!("")));
    assert_contains(small.request(1).last_text(), "<language_sample>Перенеси парсер");

    let session = rpc.create_session();
    let quote = json!([{"kind": "chat_quote", "quote": "Здесь что-то сломалось вчера вечером."}]);
    rpc.call(
        "prompt",
        json!({"sessionId": session, "text": "Please explain what this says.", "attachments": quote}),
    );
    rpc.answer(&session);
    let made = generate(&mut rpc, &session);
    assert_eq!((&made["recap"], &made["suggestion"]), (&json!(RECAP), &json!("")));
}

#[test]
fn a_childs_report_stays_inside_the_human_turn_and_the_child_gets_no_recap() {
    let Setup { project, small } = setup("1h");
    project.model.script([reply_spawn([brief("Port it", "src/**")])]);
    project.model.script_for("Port it", [reply_done("The child's report.")]);
    project.model.respond_with(|_| Reply::text("Ported."));
    let mut rpc = project.rpc();
    let session = answered(&mut rpc);
    let child = rpc.nodes(&session)[0]["nodeId"].as_str().unwrap().to_owned();
    assert_unavailable(&mut rpc, &child, "subsession");

    let seen = transcript(&mut rpc, &small, &session);
    assert!(seen.starts_with("<user>Port the parser, then test it.</user>\n"), "{seen}");
    let ending = "The child's report.\nchanges: None.</subagent_report>\n<agent>Ported.</agent>\n";
    assert!(seen.ends_with(ending) && seen.matches("<user>").count() == 1, "{seen}");
    settle(&project, rpc);
    assert_eq!(small.request_count(), 1);
}

#[test]
fn a_clients_spawn_is_a_request_and_its_report_stays_in_the_turn() {
    let Setup { project, small } = setup("1h");
    let mut rpc = project.rpc();
    let session = rpc.call("createSession", json!({}))["sessionId"].as_str().unwrap().to_owned();
    for (turns, mission) in [(1, "Port the lexer"), (2, "Port the parser")] {
        project.model.script_for(mission, [reply_done("Ported.")]);
        rpc.spawn(&session, brief(mission, "**"));
        rpc.answer(&session);
        let shown = shown(&mut rpc, &small, &session);
        assert_contains(&shown, &format!("<user>{mission}</user>\n<subagent_report>[Final report"));
        assert_eq!(shown.matches("</subagent_report>\n<agent>Answer").count(), turns, "{shown}");
    }
}

#[test]
fn attachments_that_are_no_list_are_refused_with_the_field_named() {
    let Setup { project, .. } = setup("1h");
    let mut rpc = project.rpc();
    let params = json!({ "sessionId": answered(&mut rpc), "text": "Look", "attachments": {} });
    assert_eq!(rpc.refused("prompt", params, "INVALID_PARAMS")["data"]["field"], "attachments");
}
