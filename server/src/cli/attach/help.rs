//! What `/help` says.

use crate::show::{Line, Screen, style};

const GROUPS: &[&[(&str, &str)]] = &[
    &[
        ("Enter", "send; while the agent works, steer it at its next step"),
        ("Tab, /queue TEXT", "while the agent works, send as the next turn"),
        ("Alt-Enter, \\ Enter", "start a new line"),
        ("Up, Down, Ctrl-R", "recall prompts; Ctrl-R finds what you have typed"),
        ("Ctrl-C", "interrupt the turn, or else clear the line"),
        ("/resume", "continue a paused, interrupted or failed turn"),
        ("Ctrl-D, Ctrl-Q, /quit", "detach; the work goes on"),
    ],
    &[
        ("/diff [all]", "show the last turn's changes, or the session's"),
        ("/undo", "take back your last prompt, and its changes to files"),
        ("/checkpoint [LABEL]", "mark this point"),
        ("/revert [SEQ|LABEL]", "go back to a point, or list the latest ones"),
        ("/fork [SEQ|LABEL]", "go on in a copy of the session"),
    ],
    &[
        ("/recap [MODEL]", "say in a line where the session stands"),
        ("Tab, Esc", "take a suggestion into the empty input, or dismiss it"),
        ("/tree", "show the subsessions, and those that are blocked"),
        ("/stop [ID]", "end a command that runs in the background"),
    ],
    &[
        ("/plan [TEXT]", "switch plan mode, in which nothing can be changed"),
        ("/image PATH", "attach a picture to your next prompt"),
        ("/model [MODEL]", "show or change the session's model"),
        ("/models [TEXT]", "list the models, or those that have the text"),
        ("/effort [LEVEL]", "show or change how hard the model thinks"),
    ],
    &[
        ("/compact", "make room in the model's window"),
        ("/pin [TEXT], /unpin N", "keep a constraint before the model, word for word"),
        ("/rename TITLE", "give the session another title"),
    ],
];

pub fn print(screen: &mut Screen) {
    for group in GROUPS {
        screen.gap();
        for (keys, meaning) in *group {
            let lead = Line::of(style::ACCENT, format!("  {keys:23}"));
            let indent = Line::of(style::PLAIN, " ".repeat(lead.width()));
            screen.print_beside(&lead, &indent, &Line::of(style::PLAIN, meaning));
        }
    }
}
