//! The hosts that commands and `fetch` connect to.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Host {
    /// A name in lower case, or an address. An IPv6 address is in brackets.
    pub name: String,
    pub port: u16,
    /// Present if the name leads to this machine or to a private network. The connection goes to this address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    /// Whether the proxy is to add the user's login for this registry to what the command fetches from it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub with_login: bool,
    /// Whether that login goes only to the registry's own paths and to the files that it lists, and not to all of the host.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub packages_only: bool,
    /// The name of that login in the user's settings, if only the project's settings tie it to this host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub login_name: Option<String>,
}

/// The command or the `fetch` that waits for a host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct NeededBy {
    /// `b` and the sequence of the call's `AgentAction`, which is also a background command's id.
    pub id: String,
    /// The command, or the address of the page.
    pub text: String,
}

impl Host {
    /// A host that is not known to be private, and gets no login.
    pub fn new(name: &str, port: u16) -> Self {
        let name = name.to_owned();
        Self { name, port, address: None, with_login: false, packages_only: false, login_name: None }
    }

    pub fn is_private(&self) -> bool {
        self.address.is_some()
    }

    pub fn has_a_web_port(&self) -> bool {
        matches!(self.port, 80 | 443)
    }
}

impl fmt::Display for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.has_a_web_port() && !self.is_private() {
            formatter.write_str(&self.name)
        } else {
            write!(formatter, "{}:{}", self.name, self.port)
        }
    }
}
