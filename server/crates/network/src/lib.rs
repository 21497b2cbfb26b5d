//! The proxy through which sandboxed commands and `fetch` reach hosts. Internal. `docs/network.md` is its manual.
//!
//! Each command has a proxy of its own, in its runner, so a download goes on if the service dies. The proxy decides
//! nothing: its [`Gate`] leaves each new host in the [`Mailbox`], and waits for the service's verdict.

mod address;
mod certificates;
mod client;
mod command;
mod download;
mod end;
mod forward;
mod gate;
mod gradle;
mod home_files;
mod java;
mod limits;
mod listings;
mod login_use;
mod logins;
mod mailbox;
mod paths;
mod proxy;
mod proxy_logins;
mod registries;
mod secret_names;
mod server;
mod settings;
mod tls;
mod upstream;
mod variables;

pub use command::{CommandProxy, NODE_SCRIPT};
pub use download::{Download, download, parse_url};
pub use forward::{Forward, servers_in};
pub use gate::{Gate, LOGIN_WITHHELD, Order};
pub use logins::{variables_with_logins, with_stand_ins_for_yarn, without_logins_in_addresses};
pub use mailbox::{Mailbox, Request, Slip, Wish};
pub use secret_names::SecretNames;
pub use settings::UserSettings;

/// These are public only for the fuzzer.
pub mod parsers {
    pub use crate::address::Target;
    pub use crate::end::End;
    pub use crate::gradle::{exemptions_in, proxy_in};
    pub use crate::home_files::HomeFiles;
    pub use crate::listings::{Kind, pages_for};
    pub use crate::logins::{Logins, Sources, variables_named_in};
    pub use crate::paths::plain as plain_path;
    pub use crate::proxy::{Head, copy_body};
    pub use crate::proxy_logins::without as without_login;
    pub use crate::registries::{settings_in, targets_in, urls_in};
    pub use crate::upstream::Upstream;
}
