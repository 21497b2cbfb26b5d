//! `subsession_manage` shows a parent its children, and steers or stops one.

use serde::Deserialize;
use serde_json::json;
use sidekeep_domain::{Descriptor, Effect, Headline, Offer, Route, TreeCall, parse_arguments};
use sidekeep_protocol::SessionId;
use sidekeep_protocol::transcript::{BlockKind, Topic};

use crate::headline::{Recorded, block, headline};
use crate::tool::Tool;

pub struct Manage;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    node_id: Option<SessionId>,
    message: Option<String>,
    #[serde(default)]
    stop: bool,
}

impl Tool for Manage {
    fn descriptor(&self) -> Descriptor {
        let description = "List your children's status, or send a running one a message, or stop it.";
        let parameters = json!({
            "type": "object",
            "properties": {
                "nodeId": { "type": "string" },
                "message": { "type": "string" },
                "stop": { "type": "boolean" },
            },
        });
        Descriptor {
            effect: Effect::Delegates,
            offer: Offer::With("subsession_spawn"),
            route: |arguments| parse_arguments(arguments).and_then(Arguments::into_call).map(Route::Tree),
            ..Descriptor::new::<Arguments>("subsession_manage", description, parameters)
        }
    }

    fn headline(&self, call: Recorded) -> Headline {
        let (node, message) = (call.text("/nodeId"), block(BlockKind::Quote, call.text("/message")));
        match message {
            _ if call.arguments["stop"] == true => headline(Topic::Subsession, "Stop", node),
            Some(message) => Headline { body: vec![message], ..headline(Topic::Subsession, "Steer", node) },
            None => {
                Headline { body: call.folded_output(), ..headline(Topic::Subsession, "List", "subsessions") }
            }
        }
    }
}

impl Arguments {
    fn into_call(self) -> Result<TreeCall, String> {
        let message = self.message.filter(|message| !message.trim().is_empty());
        match (self.node_id, message, self.stop) {
            (_, None, false) => Ok(TreeCall::List),
            (None, ..) => Err("`nodeId` is missing".to_owned()),
            (Some(node), reason, true) => Ok(TreeCall::Stop { node, reason }),
            (Some(node), Some(message), false) => Ok(TreeCall::Steer { node, message }),
        }
    }
}
