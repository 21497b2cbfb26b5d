//! What must hold of each parser of ours, whatever it is fed. `scripts/fuzz` searches for inputs that break
//! it.

mod calls;
mod framing;
mod git;
mod globs;
mod hooks;
mod import;
mod logins;
// The file that `hooks` includes looks for this one here.
#[path = "../../server/crates/sandbox/src/makefile.rs"]
mod makefile;
mod markdown;
mod mcp;
mod mutator;
mod network;
mod recap;
mod search;
mod secrets;
mod set_up;
mod show;
mod streams;
mod texts;

pub use mutator::Mutator;
use sidekeep_protocol::facts::Api;

pub struct Target {
    /// Its seeds are in `fuzz/seeds/NAME`.
    pub name: &'static str,
    /// Panics if a property fails. Says whether the parser accepted the input.
    pub check: fn(&[u8]) -> bool,
    /// Files whose quoted words the parser knows, from the repository's root.
    vocabulary: &'static [&'static str],
}

pub static TARGETS: &[Target] = &[
    Target { name: "lines", check: framing::lines, vocabulary: &["server/crates/protocol/src/rpc.rs"] },
    Target { name: "frames", check: framing::frames, vocabulary: &["server/crates/protocol/src/rpc.rs"] },
    Target {
        name: "chat",
        check: |input| streams::check(Api::OpenAiChat, input),
        vocabulary: &[
            "server/crates/models/src/openai_chat/reply.rs",
            "server/crates/models/src/openai_chat/calls.rs",
            "server/crates/models/src/openai_chat/opaque.rs",
        ],
    },
    Target {
        name: "responses",
        check: |input| streams::check(Api::OpenAiResponses, input),
        vocabulary: &["server/crates/models/src/openai_responses/reply.rs"],
    },
    Target {
        name: "messages",
        check: |input| streams::check(Api::Anthropic, input),
        vocabulary: &["server/crates/models/src/anthropic/reply.rs"],
    },
    Target { name: "recap", check: recap::check, vocabulary: &["server/crates/assist/src/reply.rs"] },
    Target { name: "globs", check: globs::check, vocabulary: &[] },
    Target { name: "commands", check: commands, vocabulary: &["server/crates/permissions/src/tests.rs"] },
    Target { name: "import", check: import::check, vocabulary: &["protocol.schema.json"] },
    Target { name: "patch", check: calls::patch, vocabulary: &[] },
    Target { name: "edit", check: calls::edit, vocabulary: &[] },
    Target {
        name: "arguments",
        check: calls::arguments,
        vocabulary: &["server/crates/tools/src/arguments/foreign.rs"],
    },
    Target { name: "call_as_text", check: calls::as_text, vocabulary: &[] },
    Target { name: "think", check: streams::think, vocabulary: &[] },
    Target { name: "errors", check: streams::error, vocabulary: &["server/crates/models/src/complaint.rs"] },
    Target { name: "front_matter", check: set_up::front_matter, vocabulary: &[] },
    Target { name: "mentions", check: set_up::mentions, vocabulary: &[] },
    Target { name: "slash", check: set_up::slash_command, vocabulary: &[] },
    Target {
        name: "project",
        check: set_up::project,
        vocabulary: &["server/crates/config/src/mcp/entries.rs"],
    },
    Target { name: "proxy", check: network::request, vocabulary: &[] },
    Target { name: "upstream", check: network::upstream, vocabulary: &[] },
    Target { name: "hosts", check: network::hosts, vocabulary: &[] },
    Target { name: "logins", check: logins::logins, vocabulary: &[] },
    Target { name: "listings", check: logins::listings, vocabulary: &[] },
    Target { name: "page", check: network::page, vocabulary: &[] },
    Target {
        name: "broker",
        check: git::broker,
        vocabulary: &["server/crates/sandbox/src/broker/request.rs"],
    },
    Target { name: "git", check: git::files, vocabulary: &[] },
    Target { name: "hooks", check: hooks::check, vocabulary: &[] },
    Target { name: "redaction", check: secrets::redaction, vocabulary: &[] },
    Target { name: "cleaning", check: secrets::cleaning, vocabulary: &[] },
    Target { name: "markdown", check: markdown::check, vocabulary: &[] },
    Target { name: "search", check: search::check, vocabulary: &[] },
    Target { name: "form", check: mcp::form, vocabulary: &["server/crates/mcp/src/form.rs"] },
    Target { name: "variables", check: mcp::variables, vocabulary: &[] },
    Target { name: "challenge", check: mcp::challenge, vocabulary: &[] },
    Target { name: "settings", check: set_up::settings, vocabulary: &[] },
    Target {
        name: "attachments",
        check: set_up::attachments,
        vocabulary: &["server/crates/domain/src/attachment.rs"],
    },
    Target { name: "positions", check: texts::positions, vocabulary: &[] },
    Target { name: "merge", check: texts::merge, vocabulary: &[] },
    Target { name: "names", check: texts::names, vocabulary: &[] },
];

/// As a command, whose `sh -c` and `eval` are followed, and as a rule.
fn commands(input: &[u8]) -> bool {
    let script = String::from_utf8_lossy(input);
    sidekeep_permissions::can_switch_branch(&script);
    sidekeep_permissions::check_rule(&script).is_ok()
}

/// Splits an input that stands for several texts at its lines of `====`. Those that it lacks are empty.
fn parts<const N: usize>(input: &[u8]) -> [String; N] {
    let text = String::from_utf8_lossy(input);
    let mut parts = text.splitn(N, "\n====\n");
    [(); N].map(|()| parts.next().unwrap_or_default().to_owned())
}
