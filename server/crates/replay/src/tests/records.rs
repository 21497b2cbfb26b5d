//! What a recorded input holds, and what it must not.

use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use sidekeep_domain::{Blob, Intent, Reply, ToolOutcome};
use sidekeep_engine::{Input, Work, unpack};
use sidekeep_protocol::facts::{Access, FileChange, Place, Policy};

use super::recorder::{ROOT, Recorder};
use super::{replayed, stand_ins};

/// It is long, and has characters that JSON escapes.
fn long(word: &str) -> String {
    format!("<{word}> {}", "and \"so\" on\n".repeat(100))
}

/// Gives the result of examining the root's next call, which is to change the file `.env`.
fn examine(recorder: &mut Recorder, diff: &str, problem: Option<&str>) {
    let Work::Examine { job, .. } = recorder.streams[ROOT].work().remove(0) else { panic!("no call is due") };
    let (before, after) = (Some("hash-before".into()), "hash-after".into());
    let change =
        FileChange { path: ".env".into(), before, after: Some(after), mode: None, diff: diff.into() };
    let access = Access::Write { path: ".env".into(), place: Place::Workspace };
    let intent = Intent { change: Some(change), problem: problem.map(str::to_owned), ..Intent::of(access) };
    recorder.feed(ROOT, Input::Examined { call: job.call_id, intent });
}

#[track_caller]
fn assert_replays(recorder: &Recorder) {
    let report = replayed(&recorder.export());
    assert!(report.difference.is_none() && report.requests > 0, "{report:#?}");
}

#[test]
fn no_long_text_is_stored_twice() {
    let mut recorder = Recorder::new();
    recorder.instructions = Some(long("first rules"));
    recorder.model.system_prompt = Some(long("system"));
    let (attachments, delivery, options) = Default::default();
    recorder.feed(ROOT, Input::Prompt { text: long("prompt"), attachments, delivery, options });
    recorder.call("write", &format!("{:#}", json!({"path": "f", "content": long("content")})));
    let Work::Examine { job, .. } = recorder.streams[ROOT].work().remove(0) else { panic!("no call is due") };
    let change = FileChange {
        path: "f".into(),
        before: None,
        after: Some("1".into()),
        mode: None,
        diff: long("diff"),
    };
    let access = Access::Write { path: "f".into(), place: Place::Workspace };
    let intent = Intent { change: Some(change), ..Intent::of(access) };
    recorder.feed(ROOT, Input::Examined { call: job.call_id.clone(), intent });
    recorder.instructions = Some(long("later rules"));
    recorder.feed(ROOT, Input::Finished { call: job.call_id, outcome: ToolOutcome::ok(long("output")) });
    let request_hash = recorder.request(&recorder.streams[ROOT]);
    let reply = Reply { text: long("answer"), ..stand_ins::reply(0) };
    recorder.feed(ROOT, Input::Replied { id: "r".into(), request_hash, reply });
    recorder.chat();

    let export = recorder.export();
    for word in ["first rules", "system", "prompt", "content", "diff", "later rules", "output", "answer"] {
        assert_eq!(export.matches(&format!("<{word}>")).count(), 1, "{word}");
    }
    let description = &sidekeep_tools::catalog().named("grep").unwrap().spec.description[..20];
    assert_eq!(export.matches(description).count(), 1);
    assert!(recorder.streams[ROOT].inputs.values().all(|input| input.get().len() < 500));
    assert_replays(&recorder);
}

#[test]
fn what_an_examination_found_in_a_file_is_recorded_only_as_far_as_the_events_show_it() {
    let arguments = r#"{"path": ".env", "old": "a", "new": "b"}"#;
    let mut recorder = Recorder::new();
    recorder.settings.permissions.edit = Policy::Deny;
    recorder.prompt(ROOT, 0);
    recorder.call("edit", arguments);
    examine(&mut recorder, " PIN=1234", Some("the nearest line is PIN=1234"));
    let export = recorder.export();
    assert!(export.contains(r#""status":"denied""#) && !export.contains("PIN") && !export.contains("hash-"));

    // The person is asked, and is shown the diff. The problem would go to the model, which may not know it yet.
    recorder.settings.permissions.edit = Policy::Ask;
    recorder.call("edit", arguments);
    examine(&mut recorder, "+b", Some("the nearest line is PIN=1234"));
    let export = recorder.export();
    assert!(export.contains("ApprovalRequested") && !export.contains("PIN"));
    assert_replays(&recorder);
}

#[test]
fn data_that_looks_like_a_reference_stays_data() {
    let mut recorder = Recorder::new();
    recorder.prompt(ROOT, 0);
    let opaque = json!({"$plain": {"$text": "x"}}).as_object().unwrap().clone();
    let (request_hash, reply) =
        (recorder.request(&recorder.streams[ROOT]), Reply { opaque, ..stand_ins::reply(0) });
    recorder.feed(ROOT, Input::Replied { id: "r".into(), request_hash, reply });
    assert_replays(&recorder);
}

#[test]
fn a_reference_that_leads_nowhere_too_deep_or_to_too_much_is_an_error() {
    let event = Recorder::new().streams[ROOT].records[0].to_event(&"s".into());
    // Each blob names the one before it.
    let chain = |first: String, links: usize, link: &dyn Fn(Value) -> Value| {
        let mut blobs = vec![Blob::new(first)];
        for _ in 0..links {
            blobs.push(Blob::new(link(json!({"$blob": blobs.last().unwrap().digest})).to_string()));
        }
        (json!({"$blob": blobs.last().unwrap().digest}), blobs)
    };
    let wide = json!(format!("{:1$}", "", 60_000)).to_string();
    for ((packed, blobs), cause) in [
        ((json!({"$event": "s-1/nothing"}), Vec::new()), "which its commit does not hold"),
        ((json!({"$event": "s-2"}), Vec::new()), "which its commit does not hold"),
        ((json!({"$text": "0"}), Vec::new()), "holds the blob 0"),
        ((json!({"$later": 1}), Vec::new()), "unknown form"),
        (chain("1".into(), 300, &|inner| inner), "nested more than"),
        (chain(wide, 30, &|inner| json!([inner, inner])), "more than 128 MiB"),
    ] {
        let blobs = blobs.into_iter().map(|blob| (blob.digest, blob.bytes)).collect();
        let error = unpack(&to_raw_value(&packed).unwrap(), &event, std::slice::from_ref(&event), &blobs)
            .unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
