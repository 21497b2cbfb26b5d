//! What is known of each tool without running it. The tools crate fills this in, and decisions only read it.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sidekeep_protocol::SessionId;
use sidekeep_protocol::facts::TodosChanged;

use crate::{Settings, ToolSpec};

/// The pure half of a tool.
#[derive(Clone)]
pub struct Descriptor {
    pub spec: ToolSpec,
    pub effect: Effect,
    pub offer: Offer,
    /// Gives the arguments as the schema has them, from those that a model sent. The error is for the model.
    pub understand: fn(&Descriptor, &Map<String, Value>) -> Result<Value, String>,
    /// Gives this tool's arguments for an understood call of the named tool that was meant for this one.
    pub takes_over: fn(&str, &Value) -> Option<Value>,
    /// Checks a call's arguments, and says who carries the call out. The error names the argument.
    pub route: fn(&Value) -> Result<Route, String>,
    /// Gives the end of the description, where that depends on the settings.
    pub describe_settings: fn(&Settings, Catalog) -> String,
}

/// The most that a tool's calls can do. Plan mode and the built-in roles choose their tools by this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// It changes no file and starts nothing, so its calls can run side by side, and again after a crash.
    Reads,
    /// It replaces a file whole, so the file must be as the model last saw it.
    ReplacesFile,
    /// It changes part of a file. Success or failure tells of the file's text, so it needs leave to read too.
    EditsFile,
    /// It runs commands, each of which is judged by itself.
    RunsCommands,
    /// It reads from the network, and each host is judged by itself.
    Fetches,
    /// It shows the person something, or asks them.
    AddressesPerson,
    /// It starts children.
    Delegates,
    /// It records a child's progress or end. Every child has such a tool, and no root does.
    Reports,
    /// Nothing vouches for it, so neither plan mode nor a built-in role has it.
    Unknown,
}

/// How a child comes to have a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    /// Its role must allow the tool.
    ByRole,
    /// It has the tool if its parent does.
    Inherited,
    /// Any session has the tool exactly when it has this other one.
    With(&'static str),
    /// A model that is trained on it gets it in the place of this other one, and a role that has either has both.
    InPlaceOf(&'static str),
}

/// Who carries a call out.
#[derive(Clone, Debug, PartialEq)]
pub enum Route {
    /// A worker examines it, and performs it once that is allowed. All other calls only make events, so the
    /// engine carries them out.
    Worker,
    SetTodos(TodosChanged),
    Tree(TreeCall),
}

/// The gates check these arguments, since they refuse in an order of their own.
#[derive(Clone, Debug, PartialEq)]
pub enum TreeCall {
    Spawn { brief: Value },
    Succeed { node: SessionId, patch: Value },
    List,
    Steer { node: SessionId, message: String },
    Stop { node: SessionId, reason: Option<String> },
    Checkpoint,
    Report,
}

impl Descriptor {
    /// Describes a tool of unknown effect whose calls go to a worker if their arguments make an `A`.
    pub fn new<A: DeserializeOwned>(name: &str, description: &str, parameters: Value) -> Self {
        Self {
            spec: ToolSpec {
                name: name.to_owned(),
                description: description.to_owned(),
                parameters,
                grammar: None,
            },
            effect: Effect::Unknown,
            offer: Offer::ByRole,
            understand: |_, arguments| Ok(Value::Object(arguments.clone())),
            takes_over: |_, _| None,
            route: |arguments| parse_arguments::<A>(arguments).map(|_| Route::Worker),
            describe_settings: |_, _| String::new(),
        }
    }

    pub fn name(&self) -> &str {
        &self.spec.name
    }
}

/// The error is for the model, and names the argument.
pub fn parse_arguments<A: DeserializeOwned>(arguments: &Value) -> Result<A, String> {
    serde_path_to_error::deserialize(arguments).map_err(|error| error.to_string())
}

impl Effect {
    /// Whether a call can change a file by itself. A child can change no more than its parent could.
    pub fn may_change_files(self) -> bool {
        match self {
            Self::Reads | Self::Fetches | Self::AddressesPerson | Self::Delegates | Self::Reports => false,
            Self::ReplacesFile | Self::EditsFile | Self::RunsCommands | Self::Unknown => true,
        }
    }

    /// Plan mode has commands too, because it lets through only those that read.
    pub fn suits_planning(self) -> bool {
        !self.may_change_files() || self == Self::RunsCommands
    }
}

/// The built-in tools, in the order in which models are offered them.
#[derive(Clone, Copy)]
pub struct Catalog(pub &'static [Descriptor]);

impl Catalog {
    pub fn iter(self) -> impl Iterator<Item = &'static Descriptor> + Clone {
        self.0.iter()
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.iter().map(Descriptor::name)
    }

    pub fn named(self, name: &str) -> Option<&'static Descriptor> {
        self.iter().find(|tool| tool.name() == name)
    }

    /// Names the tool that stands in for this one, or that this one stands in for.
    pub fn twin_of(self, name: &str) -> Option<&'static str> {
        self.iter().find_map(|tool| match tool.offer {
            Offer::InPlaceOf(usual) if usual == name => Some(tool.name()),
            Offer::InPlaceOf(usual) if tool.name() == name => Some(usual),
            _ => None,
        })
    }

    /// The tools for a model whose settings list none. It gets one of each pair of twins.
    pub fn usual_names(self, takes_stand_ins: bool) -> impl Iterator<Item = &'static str> {
        let suits = move |tool: &&Descriptor| {
            self.twin_of(tool.name()).is_none()
                || matches!(tool.offer, Offer::InPlaceOf(_)) == takes_stand_ins
        };
        self.iter().filter(suits).map(Descriptor::name)
    }

    /// The effect of any other tool, such as an MCP server's, is unknown.
    pub fn effect_of(self, name: &str) -> Effect {
        self.named(name).map_or(Effect::Unknown, |tool| tool.effect)
    }
}

impl PartialEq for Catalog {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl fmt::Debug for Catalog {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_list().entries(self.names()).finish()
    }
}
