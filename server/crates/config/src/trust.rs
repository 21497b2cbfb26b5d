//! All that trusting a workspace would allow, to be shown before it is given.

use sidekeep_domain::digest;
use sidekeep_protocol::methods::{TrustState, TrustStatus};
use sidekeep_protocol::{ErrorCode, Refusal};

use crate::Consent;
use crate::consent::Allowance;
use crate::source::Source;

/// This much of a hash is enough to tell two states of a workspace apart, even if somebody made them to match.
const DIGEST_LENGTH: usize = 20;

pub struct Review {
    pub(crate) consent: Consent,
    /// The text of the workspace's settings, and whether that is trusted.
    pub(crate) settings: Option<(String, TrustStatus)>,
    pub(crate) allowances: Vec<Allowance>,
    /// The settings as they were before commands changed them.
    pub(crate) held: Vec<Source>,
}

impl Review {
    pub fn state(&self) -> TrustState {
        let trusted = self.consent.trusted_allowances();
        let of_settings = self.settings.as_ref().map(|(_, status)| *status);
        let is_whole = of_settings.is_none_or(|status| status == TrustStatus::Given)
            && self.allowances.iter().all(|allowance| trusted.contains(allowance));
        let status = match of_settings {
            _ if !self.held.is_empty() => TrustStatus::Outdated,
            None if self.allowances.is_empty() => TrustStatus::NotNeeded,
            _ if is_whole => TrustStatus::Given,
            None | Some(TrustStatus::NotGiven) if trusted.is_empty() => TrustStatus::NotGiven,
            _ => TrustStatus::Outdated,
        };
        let mut allows: Vec<_> = self.allowances.iter().map(Allowance::to_string).collect();
        if let Some((text, _)) = &self.settings {
            let lines = indented(text);
            allows.push(format!(
                ".sidekeep/config.toml would count as much as your own settings, and your programs would start here{}{lines}",
                if lines.is_empty() { "" } else { ":" }
            ));
        }
        for before in &self.held {
            let lines = indented(&before.text);
            allows.push(format!(
                "what .sidekeep/config.toml said before a command changed it would no longer hold:{lines}"
            ));
        }
        let digest = digest(allows.join("\n").as_bytes()).0[..DIGEST_LENGTH].to_owned();
        TrustState { status, allows, digest }
    }

    pub fn give(&self) -> Result<(), Refusal> {
        self.consent.give_trust(self.settings.as_ref().map(|(text, _)| text.as_str()), &self.allowances)?;
        self.consent.give_up_held(&self.held)
    }

    /// Gives trust only if it allows what it did when the person was shown this digest.
    pub fn give_if_unchanged(&self, shown: &str) -> Result<(), Refusal> {
        if self.state().digest != shown {
            let message =
                "that is not what the workspace asks for now, so nothing was trusted; `/trust` shows what is";
            return Err(Refusal::new(ErrorCode::InvalidParams, message).with("field", "accept"));
        }
        self.give()
    }
}

/// Puts a line break and an indent before each line.
fn indented(text: &str) -> String {
    text.trim().lines().flat_map(|line| ["\n  ", line]).collect()
}

/// The warning that tells a person of what waits for their trust.
pub(crate) fn offer(refused: &[&Allowance]) -> Option<String> {
    let (first, others) = refused.split_first()?;
    let first = first.to_string();
    let shown = &first[..first.floor_char_boundary(200)];
    let more = if others.is_empty() { String::new() } else { format!(", with {} more,", others.len()) };
    Some(format!("{shown}. That{more} waits for `sidekeep trust`; `/trust` shows what it would allow"))
}
