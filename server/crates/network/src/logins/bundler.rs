//! Bundler's logins, which are named after their hosts, for the sources in the project's `Gemfile`.

use percent_encoding::percent_decode_str;

use super::yarn::unquoted;
use super::{Header, Logins, Sources, Tie};
use crate::registries::urls_in;

pub fn read(sources: &Sources, logins: &mut Logins) {
    let stored = sources.home.text(".bundle/config").lines().filter_map(|line| line.split_once(": "));
    let settings = sources.environment.iter().chain(stored.map(|(key, value)| (key, unquoted(value))));
    let settings: Vec<_> =
        settings.filter(|(key, _)| key.starts_with("BUNDLE_") && key.contains("__")).collect();
    if settings.is_empty() {
        return;
    }
    let gemfiles = sources.read_in_the_project("Gemfile");
    let lines = gemfiles.iter().flat_map(|text| text.lines());
    let lines = lines.filter_map(|line| Some(line.split('#').next()?.split_once("source")?.1));
    for url in lines.flat_map(urls_in) {
        let whole = format!("{}/", url.as_str().trim_end_matches('/'));
        let keys = [whole.as_str(), url.host_str().unwrap_or_default()]
            .map(|name| format!("BUNDLE_{}", name.replace('.', "__").replace('-', "___").to_uppercase()));
        let login = keys.iter().find_map(|wanted| settings.iter().find(|(key, _)| *key == wanted.as_str()));
        if let Some(&(_, login)) = login {
            let (user, password) = login.split_once(':').unwrap_or((login, ""));
            let [user, password] = [user, password].map(|part| percent_decode_str(part).decode_utf8_lossy());
            logins.add(&url, Header::basic(&user, &password), Tie::ProjectsPath, Vec::new());
        }
    }
}
