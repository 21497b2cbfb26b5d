//! The commands that MCP servers' prompts add, as those servers last listed them.

use sidekeep_mcp::PromptCache;
use sidekeep_protocol::methods::SlashCommand;

use super::Target;

pub fn commands(target: &Target) -> Vec<SlashCommand> {
    let Target { folders, workspace, .. } = target;
    let cache = PromptCache::in_state(&folders.state, workspace);
    if cache.is_empty() {
        return Vec::new();
    }
    // A server that is no longer in use has left its list behind. Faulty settings are reported elsewhere.
    let config = target.loader().load(workspace);
    let servers = config.iter().flat_map(|config| &config.settings.mcp);
    servers.flat_map(|server| cache.commands(&server.name)).collect()
}
