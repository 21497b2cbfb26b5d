//! What the user lets commands and MCP servers see, of all that is kept from them.

/// No workspace can change this, even one that is trusted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Exposure {
    /// The variables with credentials that commands get. A name may have `*` for any text.
    pub command_variables: Vec<String>,
    /// The variables with credentials that MCP servers get.
    pub mcp_variables: Vec<String>,
    /// The places in the home folder that sandboxed commands may read, besides toolchains and caches.
    pub command_reads: Vec<String>,
}

impl Exposure {
    /// Each list, with its key in `[permissions]`.
    pub(crate) fn lists(&mut self) -> [(&'static str, &mut Vec<String>); 3] {
        [
            ("command_variables", &mut self.command_variables),
            ("mcp_variables", &mut self.mcp_variables),
            ("command_reads", &mut self.command_reads),
        ]
    }
}
