//! Cargo's tokens, for the sparse registries in the user's own settings.

use toml::Table;
use url::Url;

use super::{Header, Logins, Sources, Tie};

pub fn read(sources: &Sources, logins: &mut Logins) {
    let registries = |name: &str| {
        sources.home.text(name).parse::<Table>().ok()?.remove("registries")?.try_into::<Table>().ok()
    };
    let files = [".cargo/config", ".cargo/config.toml"].into_iter();
    let sparse = files.filter(|name| sources.home.text(name).contains("sparse+"));
    for (name, registry) in sparse.filter_map(registries).flatten() {
        let credentials = [".cargo/credentials.toml", ".cargo/credentials"].into_iter().find_map(registries);
        let stored = credentials.as_ref().and_then(|all| all.get(&name)).unwrap_or(&registry);
        let variable = format!("CARGO_REGISTRIES_{}_TOKEN", name.to_uppercase().replace('-', "_"));
        let token = sources.environment.get(&variable).or_else(|| stored.get("token")?.as_str());
        let index = registry.get("index").and_then(|index| index.as_str()?.strip_prefix("sparse+"));
        if let Some((url, token)) = index.and_then(|index| Url::parse(index).ok()).zip(token) {
            logins.add(&url, Header::authorization(token.to_owned()), Tie::User, vec![variable]);
        }
    }
}
