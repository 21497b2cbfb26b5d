//! Bounds that a client can meet. `docs/limits.md` lists them.

/// One JSON-RPC message from a client, in bytes.
pub const FRAME: usize = 16 << 20;
/// The JSON values in one. An empty list or object counts as two.
pub const VALUES: usize = 100_000;
/// Its levels of lists and objects: all that the JSON parser allows.
pub const NESTING: usize = 127;
/// A prompt's text, in bytes.
pub const PROMPT: usize = 2 << 20;
/// Attachments of one prompt. Together they may hold as much as its text.
pub const ATTACHMENTS: usize = 100;
/// An attachment's label, path or address, in bytes.
pub const ATTACHMENT_NAME: usize = 4096;
/// A title, a model's name, a request id or another label, in bytes.
pub const LABEL: usize = 1024;
/// Steered and queued prompts that one session may hold.
pub const UNDELIVERED_PROMPTS: usize = 100;
/// Pinned constraints in one session.
pub const PINS: usize = 50;
/// A pinned constraint, in bytes.
pub const PIN: usize = 4096;
/// Commands that one session may have running in the background.
pub const BACKGROUND_COMMANDS: usize = 8;
/// Events in one page.
pub const PAGE_EVENTS: usize = 1000;
/// Items in a page of a transcript, unless the client asks for another number.
pub const USUAL_PAGE_ITEMS: usize = 100;
/// Items in one page.
pub const PAGE_ITEMS: usize = 1000;
/// The changed files that one item lists.
pub const ITEM_FILES: usize = 200;
/// The latest points that `revertPoints` lists.
pub const REVERT_POINTS: usize = 200;
/// The files that the event of a revert names.
pub const REVERTED_FILES: usize = 1000;
/// The paths in each list of the answer to a revert.
pub const REVERTED_PATHS: usize = 10_000;
/// A page ends with the event that takes its payloads past this many bytes.
pub const PAGE_BYTES: usize = 1 << 20;
/// Connections to one service.
pub const CLIENTS: usize = 256;
/// Unanswered `wait` requests on one connection.
pub const WAITS: usize = 1000;
/// Nodes in one tree, closed ones included.
pub const NODES: usize = 2000;
/// Levels of children below a root.
pub const TREE_DEPTH: u32 = 8;
/// A brief's mission, in bytes.
pub const MISSION: usize = 64 << 10;
/// The items in a brief's `scope`, `verify` or `report.sections`, or in a grant.
pub const BRIEF_ITEMS: usize = 50;
/// The largest `report.maxTokens`.
pub const REPORT_TOKENS: u64 = 16_000;
/// The reports that a node shows.
pub const REPORTS_SHOWN: usize = 50;
/// The text of a subsession's checkpoint, in bytes.
pub const SUBSESSION_CHECKPOINT: usize = 16 << 10;
/// The items in a to-do list.
pub const TODOS: usize = 100;
/// An image, in bytes. In base64 that is the 5 MB which every provider takes.
pub const IMAGE: usize = 3_750_000;
/// The pixels on each side of an image that a model is sent. A larger image is scaled down.
pub const IMAGE_SIDE: u32 = 2000;
/// The lines of a running command's output that are sent.
pub const LIVE_LINES: usize = 20;
/// The same, in bytes.
pub const LIVE_BYTES: usize = 4 << 10;
/// Hits in a page of a search, unless the client asks for another number.
pub const USUAL_PAGE_HITS: usize = 50;
/// Hits in one page.
pub const PAGE_HITS: usize = 500;
/// The latest sessions at rest whose unreviewed changes the inbox counts.
pub const INBOX_REVIEWS: usize = 20;
