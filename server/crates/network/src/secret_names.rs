//! Tells a secret from the name of a host.
//!
//! A careless `curl -H Authorization: Bearer $KEY` takes the key for a host. In lower case no redaction would know
//! it, so it must reach neither a question nor a look-up.

use serde::{Deserialize, Serialize};
use sidekeep_domain::{digest, host_name};
use sidekeep_protocol::Digest;
use sidekeep_secrets::has_a_tokens_shape;

/// The digests of the known secrets as they would be spelt as hosts, so that a runner is given none of them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SecretNames(Vec<Digest>);

impl SecretNames {
    pub fn of<'a>(secrets: impl Iterator<Item = &'a str>) -> Self {
        Self(secrets.filter_map(host_name).map(|name| digest(name.as_bytes())).collect())
    }

    /// What is wrong with the name, as the end of a sentence about it.
    pub(crate) fn objection_to(&self, name: &str) -> Option<&'static str> {
        if name.split('.').chain([name]).any(|part| self.0.contains(&digest(part.as_bytes()))) {
            return Some("holds one of the user's secrets");
        }
        // Real names have random labels too, but not as their last.
        let last = name.rsplit('.').next().unwrap_or_default();
        (!last.starts_with("xn--") && has_a_tokens_shape(last)).then_some("looks like a key")
    }
}
