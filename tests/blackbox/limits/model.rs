//! What a model replies.

use super::{Capped, nested};
use crate::harness::{Reply, assert_contains, tool_results};

fn megabytes(count: usize) -> Reply {
    (0..count).fold(Reply::empty(), |reply, _| reply.and_text("x".repeat(1 << 20)))
}

#[test]
fn the_longest_reply_is_kept_whole_and_one_that_runs_on_is_cut_off() {
    let capped = Capped::new();
    capped.project.model.script([megabytes(8), megabytes(32).and_stall()]);
    let mut rpc = capped.project.rpc();
    let [inside, past] = [(); 2].map(|()| rpc.create_session());

    assert_eq!(rpc.turn(&inside, "Go.")["text"].as_str().map(str::len), Some(8 << 20));
    let failed = rpc.turn(&past, "Go.");
    assert_eq!(failed["outcome"], "failed");
    assert_contains(failed["message"].as_str().unwrap(), "8 MiB");
    capped.assert_lives_on();
}

#[test]
fn a_calls_arguments_may_nest_to_their_limit_and_deeper_ones_run_nothing() {
    let capped = Capped::new();
    let call = |levels: usize| {
        let arguments = format!(r#"{{"command":"touch {levels}","extra":{}}}"#, nested(levels - 1));
        Reply::empty().and_call_as(&format!("call_{levels}"), "shell", &arguments)
    };
    capped.project.model.script([call(64), call(65), call(1_000_000), Reply::text("Done.")]);
    let mut rpc = capped.project.rpc();
    let session = rpc.create_session();
    assert_eq!(rpc.turn(&session, "Go.")["outcome"], "succeeded");

    assert_eq!(["64", "65", "1000000"].map(|name| capped.project.exists(name)), [false; 3]);
    let results = tool_results(&rpc.journal(&session));
    assert_contains(results[0].failure(), "`extra` is not an argument");
    assert_contains(results[1].failure(), "nested more than 64 deep");
    assert_contains(results[2].failure(), "recursion limit exceeded");
    capped.assert_lives_on();
}
