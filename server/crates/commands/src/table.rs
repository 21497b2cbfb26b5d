//! Every built-in command. After a change, `UPDATE_DOCS=1 cargo test -p sidekeep-commands` rewrites
//! `docs/commands.md`.

use sidekeep_protocol::methods::Front::{self, Acp, Lsp, Neovim, Terminal, Vscode};

use crate::handlers::{
    help, history, inbox, ports, prompts, revert, review, search, sessions, settings, subsessions, trust,
    turns, usage,
};
use crate::row::{Group, Row, row};

pub const GROUPS: &[Group] = &[
    Group { title: "Prompts", rows: PROMPTS },
    Group { title: "Turns", rows: TURNS },
    Group { title: "The model", rows: SETTINGS },
    Group { title: "Sessions", rows: SESSIONS },
    Group { title: "Changes and history", rows: HISTORY },
    Group { title: "Subsessions", rows: SUBSESSIONS },
    Group { title: "Help", rows: HELP },
];

pub fn rows() -> impl Iterator<Item = &'static Row> {
    GROUPS.iter().flat_map(|group| group.rows)
}

pub fn find(name: &str) -> Option<&'static Row> {
    rows().find(|row| row.names().any(|known| known == name))
}

type Reason = (Front, &'static str);

const ACP_INPUT: Reason = (Acp, "an agent cannot reach the editor's input");
const ACP_QUESTIONS: Reason = (Acp, "the editor shows each question with its own buttons");
const ACP_SESSIONS: Reason = (Acp, "the editor decides which session is on show");
const ONE_FOLDER: &str = "it serves the one folder that it was started in";
const EDITOR_QUITS: &str = "the editor has its own way to quit, and the work goes on";
const REVERT_FLAGS: &[&str] =
    &["--dry-run", "--files-only", "--include-commands", "--exclude-commands", "--yes", "--path"];

const PROMPTS: &[Row] = &[
    row!("send", "[TEXT]", prompts::send, "Send a prompt; during a turn, steer it")
        .details("With no text, it sends what you have written. The text may begin with `/`."),
    row!("queue", "[TEXT]", prompts::queue, "Send a prompt as a turn of its own, after this one"),
    row!("prompt", "[TEXT]", prompts::compose, "Go to the input, and put the text there unsent")
        .not_in(&[ACP_INPUT]),
    row!("image", "[PATH]", prompts::image, "Attach a picture to your next prompt")
        .details("With no path, it drops what is attached.")
        .not_in(&[ACP_INPUT]),
    row!("unattach", "", prompts::unattach, "Drop what is attached to your next prompt").not_in(&[ACP_INPUT]),
    row!("recap", "[MODEL]", prompts::recap, "Say in a line where the session stands")
        .details("It always asks for a new [recap and suggestion](assist.md)."),
    row!("accept", "", prompts::accept, "Put the suggestion in the input, unsent").not_in(&[ACP_INPUT]),
    row!("dismiss", "", prompts::dismiss, "Dismiss the suggestion, for every client")
        .not_in(&[(Acp, "it shows no suggestion")]),
];

const TURNS: &[Row] = &[
    row!("interrupt", "", turns::interrupt, "End the turn, and those in the queue")
        .details("The queued prompts return to the input, with their attachments."),
    row!("resume", "", turns::resume, "Continue a paused, interrupted or failed turn")
        .details("In a subsession, it continues the root."),
    row!("allow", "[SCOPE]", turns::allow, "Allow what the agent asks for")
        .details("Alone, it allows it this once. `/allow edits` allows all edits for the rest of the session, and `/allow session` does so for a host. `/allow always` saves a rule.")
        .aliases(&["approve"])
        .values(&["session", "always", "edits"])
        .not_in(&[ACP_QUESTIONS]),
    row!("always", "", turns::always, "Allow it, and do not ask again")
        .details("It [saves the rule](permissions.md#always) that the question shows.")
        .not_in(&[ACP_QUESTIONS]),
    row!("deny", "[REASON]", turns::deny, "Refuse it, and tell the model why").not_in(&[ACP_QUESTIONS]),
    row!("answer", "OPTION|TEXT", turns::answer, "Answer any question, with an option or in words")
        .details("An option is named by its number, its label or its id."),
    row!("trust", "[revoke]", trust::trust, "Show what trust would allow here, and offer it")
        .details("It gives [trust](permissions.md#trust) only once you pick the option that it shows.")
        .values(&["revoke"]),
    row!("stop", "[ID]", turns::stop, "End a command that runs in the background")
        .details("With no id, it ends the only one, or lists them. VS Code and Neovim always list them."),
    row!("browse", "[PORT]", ports::browse, "Open the agent's dev server in your browser")
        .details("With no port, it opens [all that listen in the sandbox](network.md#opening-a-server)."),
    row!("compact", "", turns::compact, "Make room in the model's window"),
    row!("verify", "[COMMAND|off]", settings::verify, "Name a command that every turn must pass")
        .details("It holds for the session. See [verifying](tools.md#verifying-a-turn)."),
    row!("usage", "[all]", usage::usage, "Show where the tokens and the money went")
        .values(&["all"])
        .details("It is [about this session](cli.md#usage), or with `all` about the workspace."),
    row!("pin", "[TEXT]", turns::pin, "Keep a constraint before the model, word for word")
        .details("With no text, it lists [the pins](context.md#pins)."),
    row!("unpin", "N|TEXT", turns::unpin, "Drop a pinned constraint"),
];

const SETTINGS: &[Row] = &[
    row!("model", "[MODEL]", settings::model, "Show or change the session's model")
        .details("A model is named `PROVIDER/MODEL`, and is used from the next request on."),
    row!("models", "[TEXT]", settings::models, "List the models, or those that have the text")
        .details("A terminal and ACP list the first 40."),
    row!("effort", "[LEVEL]", settings::effort, "Show or change how hard the model thinks")
        .values(settings::EFFORTS),
    row!("plan", "[on|off|TEXT]", settings::plan, "Switch plan mode, in which nothing can be changed")
        .details("With a text, it switches plan mode on and sends the text.")
        .values(&["on", "off"]),
    row!("mode", "[normal|plan]", settings::mode, "Choose a mode, or switch to the other")
        .values(&["normal", "plan"]),
];

const SESSIONS: &[Row] = &[
    row!("new", "", sessions::new, "Begin a new session at your next prompt").not_in(&[ACP_SESSIONS]),
    row!("sessions", "", sessions::list, "List the sessions, to switch to one")
        .details("A terminal lists the latest 20.")
        .not_in(&[ACP_SESSIONS]),
    row!("inbox", "", inbox::list, "List the sessions that need you, or are running")
        .details("See [coming back](review.md#the-inbox).")
        .not_in(&[ACP_SESSIONS]),
    row!("next", "", inbox::next, "Go to the next session that needs you").not_in(&[ACP_SESSIONS]),
    row!("search", "[TEXT]", search::search, "Find words in all of the workspace's sessions")
        .not_in(&[ACP_SESSIONS]),
    row!("switch", "[SESSION]", sessions::switch, "Go to another session")
        .details("Any prefix that only one id has will do. An archived session is brought back. A search adds the position of its match.")
        .not_in(&[ACP_SESSIONS]),
    row!("transcript", "[SESSION]", sessions::transcript, "Read this session, another, or a subsession")
        .not_in(&[ACP_SESSIONS]),
    row!("rename", "[TITLE]", sessions::rename, "Give the session another title"),
    row!("archive", "", sessions::archive, "Take the session off the list, and leave it")
        .not_in(&[ACP_SESSIONS]),
    row!("folder", "[NAME]", sessions::folder, "Move to another of the editor's workspace folders").not_in(
        &[
            (Terminal, ONE_FOLDER),
            (Acp, ONE_FOLDER),
            (Neovim, "it follows the current directory, which `:cd` changes"),
        ],
    ),
];

const HISTORY: &[Row] = &[
    row!("diff", "[all|turn]", history::diff, "Show the last turn's changes, or the session's")
        .details("Alone, it shows the last turn, but in VS Code and Neovim the whole session.")
        .values(&["all", "turn"]),
    row!("review", "[SESSION]", review::review, "Go through the changes that you have not reviewed")
        .details("See [reviewing](review.md#reviewing)."),
    row!("keep", "[PATH]", review::keep, "Keep all unreviewed changes, or those of a file"),
    row!("reject", "all|PATH", review::reject, "Take unreviewed changes back, and tell the model").values(&["all"]),
    row!("undo", "[FLAGS]", revert::undo, "Take back your last prompt, and its changes to files")
        .details("Repeat it to go further back. It takes the flags of `/revert`.")
        .values(REVERT_FLAGS),
    row!("unrevert", "[FLAGS]", revert::unrevert, "Take back the last undo, revert or rejection")
        .details("It takes the flags of `/revert`. After a further prompt, choose a point with `/history` instead.")
        .values(REVERT_FLAGS),
    row!("revert", "[POINT] [FLAGS]", revert::revert, "Go back to a point, or list the latest ones")
        .details(
            "A [point](undo.md#naming-a-point) is the start of a prompt, or a checkpoint's label. `--dry-run`, `--files-only`, `--include-commands` and `--exclude-commands` are [as on the command line](cli.md#revert). \
             `--path FILE` comes last, and reverts only that file or folder. VS Code and Neovim say what would \
             happen and ask first, unless you add `--yes`.",
        )
        .values(REVERT_FLAGS),
    row!("checkpoint", "[LABEL]", history::checkpoint, "Mark this point"),
    row!("history", "[POINT]", history::list, "List the points to revert to or fork from")
        .details("With a point, it lists what can be done with that one.")
        .aliases(&["checkpoints"]),
    row!("fork", "[POINT]", history::fork, "Go on in a copy of the session")
        .details("The files stay as they are. Alone, it forks here, but VS Code and Neovim ask where.")
        .not_in(&[ACP_SESSIONS]),
    row!("events", "[SEQ|TEXT]", history::events, "Browse the session's events").not_in(&[
        (Terminal, "`sidekeep events` searches and explains them"),
        (Acp, "it has no view for them, so use `sidekeep events`"),
    ]),
];

const SUBSESSIONS: &[Row] = &[
    row!("tree", "", subsessions::tree, "Show the subsessions, and those that are blocked"),
    row!("handover", "[NODE]", subsessions::handover, "Show a subsession's mission, blockers and checkpoint"),
    row!("succeed", "[NODE [RULE]]", subsessions::succeed, "Start a successor to a subsession").details(
        "It gets the node's own grant and the rule. In place of a rule, `--needed` adds the one that blocked \
         the node, and `--no-grant` grants nothing at all.",
    ),
];

const HELP: &[Row] = &[
    row!("help", "", help::help, "List the commands"),
    row!("commands", "", help::own_commands, "List your own slash commands"),
    row!("quit", "", help::quit, "Detach; the work goes on").not_in(&[
        (Lsp, EDITOR_QUITS),
        (Acp, EDITOR_QUITS),
        (Vscode, EDITOR_QUITS),
        (Neovim, EDITOR_QUITS),
    ]),
];
