//! The words that the engine, the journal, the models and the tools share. Internal.
//!
//! Plain data only: no I/O, no clock and no tokio.

mod any_case;
mod asking;
mod attachment;
mod blob;
mod catalog;
mod conversation;
mod environment;
mod failure;
mod first_few;
mod headline;
mod host_names;
mod image;
mod json;
mod mcp;
mod model;
mod path_glob;
mod question;
mod registries;
mod role;
mod run_later;
mod secret_files;
mod settings;
mod skill;
mod tool;
mod wildcard;

pub use any_case::fold_case;
pub use asking::{Answers, Ask, denial_text};
pub use attachment::{parse_attachments, prompt_text};
pub use blob::{Blob, digest, paragraphs_with_digest};
pub use catalog::{Catalog, Descriptor, Effect, Offer, Route, TreeCall, parse_arguments};
pub use conversation::{Call, Frame, Message, ProposedCall, Reply};
pub use environment::{Environment, Secret};
pub use failure::{FailureKind, ModelFailure};
pub use first_few::first_few;
pub use headline::{DescribeCall, Headline};
pub use host_names::{host_name, names_the_loopback};
pub use image::{Image, MediaType};
pub use json::json_depth;
pub use mcp::{
    McpEndpoint, McpHelper, McpImport, McpInput, McpOauth, McpRule, McpServer, McpTool, McpTransport,
};
pub use model::{Endpoint, Knowledge, Model, ModelFacts, Price, Window, nearest_effort};
pub use path_glob::PathGlob;
pub use question::{call_question, permission_question};
pub use registries::{REGISTRIES, is_a_registry};
pub use role::{Role, RoleTools, SubsessionSettings, Tier};
pub use run_later::obeyed_by;
pub use secret_files::is_likely_secret;
pub use settings::{
    AssistSettings, DEFAULT_MAX_COST, Header, JournalSettings, KeyCommand, ModelSettings, Provider,
    SandboxSettings, ServiceSettings, Settings,
};
pub use sidekeep_protocol::facts::{Effort, Permissions};
pub use skill::{SKILL_FILE, is_skill_file};
pub use tool::{Intent, Shell, ToolOutcome, ToolSpec};
pub use wildcard::fits;
