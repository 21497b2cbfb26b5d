//! The logins in the settings of npm and pnpm, whose keys have the form `//HOST/PATH/:_authToken`.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{Header, Logins, Sources, Tie};

pub const FILES: [&str; 2] = [".npmrc", ".config/pnpm/rc"];

pub fn read(sources: &Sources, logins: &mut Logins) {
    let mut registries = BTreeMap::<_, BTreeMap<_, _>>::new();
    let lines = FILES.iter().flat_map(|name| sources.home.text(name).lines());
    for (key, value) in lines.filter_map(|line| line.trim().strip_prefix("//")?.split_once('=')) {
        if let Some((place, field)) = key.trim().rsplit_once(':') {
            registries.entry(place).or_default().insert(field, value.trim().trim_matches(['"', '\'']));
        }
    }
    for (place, fields) in registries {
        let mut variables = Vec::new();
        let mut field = |name: &str| sources.expanded(fields.get(name)?, &mut variables);
        let header = if let Some(token) = field("_authToken") {
            Header::authorization(format!("Bearer {token}"))
        } else if let Some(pair) = field("_auth") {
            Header::authorization(format!("Basic {pair}"))
        } else if let Some((user, password)) = field("username").zip(field("_password")) {
            let password = BASE64_STANDARD.decode(password).unwrap_or_default();
            Header::basic(&user, &String::from_utf8_lossy(&password))
        } else {
            continue;
        };
        if let Some(url) = sources.address_of(place) {
            logins.add(&url, header, Tie::User, variables);
        }
    }
}
