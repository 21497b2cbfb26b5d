//! A prompt that calls an MCP server's prompt waits for that server's text, and is then handled like any other.

use std::sync::Arc;

use sidekeep_domain::Environment;
use sidekeep_mcp::PROMPT_PREFIX;
use sidekeep_protocol::methods::Prompt;
use sidekeep_protocol::{ErrorCode, Refusal};

use super::Writer;
use super::clients::Caller;
use crate::executor::{Errand, PromptFetch};
use crate::request::Request;

pub struct FetchedPrompt {
    caller: Caller,
    prompt: Result<Prompt, String>,
    receipt: Option<String>,
}

pub fn calls_mcp_prompt(text: &str) -> bool {
    text.trim_start().strip_prefix('/').is_some_and(|line| line.starts_with(PROMPT_PREFIX))
}

impl Writer {
    /// The client's later requests wait meanwhile, so its prompts keep their order.
    pub(super) fn fetch_mcp_prompt(
        &mut self,
        caller: Caller,
        prompt: Prompt,
        environment: Arc<Environment>,
        receipt: Option<&str>,
    ) {
        let text = prompt.text.trim().trim_start_matches('/');
        let (command, line) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let (command, line) = (command.to_owned(), line.to_owned());
        self.mcp.follow_settings(&self.context);
        let mut servers = match self.sessions.load(&prompt.session_id) {
            Ok(loaded) => self.mcp.of(loaded.session()),
            Err(refusal) => return caller.answer(&Err(refusal)),
        };
        servers.retain(|server| server.may_have_prompt(&command));
        let Some(server) = servers.into_iter().max_by_key(|server| server.settings.name.len()) else {
            let message = format!(
                "no MCP server has the prompt /{command:.200}; `sidekeep mcp list` shows the servers"
            );
            return caller.answer(&Err(Refusal::new(ErrorCode::InvalidParams, message)));
        };
        let receipt = receipt.map(str::to_owned);
        let then = Box::new(move |text: Result<String, String>| FetchedPrompt {
            caller,
            prompt: text.map(|text| Prompt { text, ..prompt }),
            receipt,
        });
        let config = self.context.config().clone();
        let fetch = PromptFetch { server, command, line, config, environment, then };
        self.context.executor.run_errand(Errand::FetchMcpPrompt(fetch));
    }

    pub(super) fn take_mcp_prompt(&mut self, FetchedPrompt { caller, prompt, receipt }: FetchedPrompt) {
        match prompt {
            Ok(prompt) => self.change(caller, Request::ServersPrompt(prompt), receipt.as_deref()),
            Err(problem) => caller.answer(&Err(Refusal::new(ErrorCode::McpUnavailable, problem))),
        }
    }
}
