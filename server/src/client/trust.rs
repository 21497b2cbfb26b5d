//! Answers `trust` here in the front, which has the user's files at hand.

use serde_json::{Map, Value};
use sidekeep_protocol::methods::Trust;
use sidekeep_protocol::rpc;

use super::Target;

pub(super) fn answer(target: &Target, params: Map<String, Value>) -> rpc::Answer {
    let Trust { accept, revoke } = rpc::parse_params(params)?;
    if revoke == Some(true) {
        target.consent().revoke_trust()?;
    }
    let review = || target.loader().review(&target.workspace);
    if let Some(digest) = accept.filter(|_| revoke != Some(true)) {
        review()?.give_if_unchanged(&digest)?;
    }
    Ok(rpc::to_raw(&review()?.state()))
}
