//! Images, attached and read.

use serde_json::json;

use crate::harness::{Project, Reply, assert_contains};

const GIF: &[u8] = b"GIF89a\x01\x00\x01\x00\x00\x00";
const URL: &str = "data:image/gif;base64,R0lGODlhAQABAAAA";

#[test]
fn an_attached_and_a_read_image_reach_the_model_also_after_a_restart() {
    let project = Project::new();
    project.write("a b.gif", GIF);
    project.model.script([
        Reply::call("read", json!({"path": "a b.gif"})),
        Reply::text("A dot."),
        Reply::text("Yes."),
    ]);
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let attachments =
        json!([{"kind": "image", "path": "a b.gif"}, {"kind": "image", "data": "R0lGODlhAQABAAAA"}]);
    rpc.call("prompt", json!({"sessionId": session, "text": "What is it?", "attachments": attachments}));
    rpc.wait(&session);
    project.run(&["server", "stop"]).success();
    std::fs::remove_file(project.path("a b.gif")).unwrap();
    project.rpc().turn(&session, "Sure?");

    let counts = project.model.requests().into_iter().map(|request| request.body_text().matches(URL).count());
    assert_eq!(counts.collect::<Vec<_>>(), [2, 3, 3]);
}

#[test]
fn what_is_no_image_or_too_large_is_refused_with_the_cause() {
    let project = Project::new();
    project.write("notes.png", "text");
    project.write("huge.gif", [GIF, &vec![0; 3_750_000]].concat());
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    for (image, cause) in [
        (json!({"kind": "image", "path": "notes.png"}), "notes.png is not a PNG"),
        (json!({"kind": "image", "path": "gone.png"}), "gone.png cannot be read"),
        (json!({"kind": "image", "path": "."}), "not a regular file"),
        (json!({"kind": "image", "path": "huge.gif"}), "scale it down"),
        (json!({"kind": "image", "data": "?"}), "attachments[0].data is not base64"),
        (json!({"kind": "image"}), "attachments[0].data is needed"),
    ] {
        let refusal = rpc.refused(
            "prompt",
            json!({"sessionId": session, "text": "x", "attachments": [image]}),
            "INVALID_PARAMS",
        );
        assert_contains(refusal["message"].as_str().unwrap(), cause);
    }
    assert_contains(project.run_tool("read", json!({"path": "huge.gif"})).failure(), "scale it down");
}
