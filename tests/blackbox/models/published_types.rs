//! Checks the bodies that the binary sends against the types in Anthropic's and OpenAI's own packages.

use std::path::Path;

use serde_json::json;

use super::{on_openai, picture, with_variables};
use crate::harness::{Project, Reply, Running, node};

const PACKAGES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/provider-types/node_modules");

type InItsApi = fn(Reply) -> Reply;

/// Sends a prompt with a picture, makes calls that give text, a picture and an error, and asks for a summary.
fn bodies(project: &Project, in_its_api: InItsApi) -> Vec<String> {
    project.write("a.png", picture(4, 4));
    project.write("a.txt", "text\n".repeat(500));
    let read = |reply: Reply, path| reply.and_call("read", json!({"path": path}));
    let calls = ["a.txt", "a.png", "missing"].into_iter().fold(Reply::text("Looking."), read);
    let calls =
        calls.and_call_as("patch", "apply_patch", "*** Begin Patch\n*** Add File: b\n+b\n*** End Patch");
    project.model.script([calls, Reply::text("Done."), Reply::text("Again.")].map(in_its_api));
    project.model.respond_with(move |_| in_its_api(Reply::text("A summary.")));
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    rpc.call(
        "prompt",
        json!({"sessionId": session, "text": "Go.", "attachments": [{"kind": "image", "path": "a.png"}]}),
    );
    assert_eq!(rpc.answer(&session), "Done.");
    rpc.call("setModel", json!({"sessionId": session, "effort": "high"}));
    rpc.turn(&session, "More.");
    rpc.compact(&session);
    project.model.requests().iter().map(|request| request.body_text().to_owned()).collect()
}

#[test]
fn request_bodies_have_the_types_that_the_providers_publish() {
    let apis: [(&str, &str, Project, InItsApi); 3] = [
        (
            "MessageCreateParamsStreaming",
            "@anthropic-ai/sdk/resources/messages",
            with_variables("ANTHROPIC"),
            Reply::for_anthropic,
        ),
        (
            "ResponseCreateParamsStreaming",
            "openai/resources/responses/responses",
            on_openai(),
            Reply::for_responses,
        ),
        ("ChatCompletionCreateParamsStreaming", "openai/resources/chat", with_variables("OPENAI"), |reply| {
            reply
        }),
    ];
    let mut source = String::new();
    for (name, module, project, in_its_api) in apis {
        source += &format!("import type {{ {name} }} from {module:?};\n");
        let bodies = bodies(&project, in_its_api);
        assert!(bodies.len() >= 3);
        for body in &bodies {
            source += &format!("({body}) satisfies {name};\n");
        }
        // The check must be able to fail.
        let wrong = bodies[0].replacen(r#""stream":true"#, r#""stream":true,"no_such_field":1"#, 1);
        source += &format!("// @ts-expect-error\n({wrong}) satisfies {name};\n");
    }

    let checker = Project::new();
    let compiler = Path::new(PACKAGES).join("typescript/bin/tsc");
    assert!(compiler.exists(), "scripts/test installs the providers' packages");
    std::os::unix::fs::symlink(PACKAGES, checker.path("node_modules")).unwrap();
    checker.write("bodies.ts", source);
    let options =
        ["--strict", "--noEmit", "--skipLibCheck", "--module", "node16", "--target", "es2022", "bodies.ts"];
    Running::start(checker.program(node()).arg(compiler).args(options)).wait().success();
}
