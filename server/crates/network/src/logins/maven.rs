//! The logins of the servers in Maven's settings. Each belongs to the mirrors and repositories that have its id.

use url::Url;

use super::{Header, Logins, Sources, Tie};
use crate::registries::{contents, mavens_repositories, without_parts};

pub const FILE: &str = ".m2/settings.xml";

pub fn read(sources: &Sources, logins: &mut Logins) {
    let settings = without_parts(sources.home.text(FILE), "<!--", "-->");
    let servers = contents(&settings, "server");
    if servers.is_empty() {
        return;
    }
    let own = mavens_repositories(&settings);
    // Maven only publishes to these.
    let for_fetching =
        |pom: &str| without_parts(pom, "<distributionManagement>", "</distributionManagement>");
    let poms = sources.project_texts("pom.xml").into_iter().map(for_fetching);
    let of_the_project: Vec<_> = poms.flat_map(|pom| mavens_repositories(&pom)).collect();
    for server in servers {
        let mut variables = Vec::new();
        let Some((id, header)) = first(server, "id").zip(header_of(server, sources, &mut variables)) else {
            continue;
        };
        let (repositories, tie) = match own.iter().any(|(its_id, _)| its_id == id) {
            true => (&own, Tie::User),
            false => (&of_the_project, Tie::ProjectsHost(id.to_owned())),
        };
        let addresses = repositories.iter().filter(|(its_id, _)| its_id == id);
        for url in addresses.filter_map(|(_, url)| Url::parse(url).ok()) {
            logins.add(&url, header.clone(), tie.clone(), variables.clone());
        }
    }
}

fn header_of(server: &str, sources: &Sources, variables: &mut Vec<String>) -> Option<Header> {
    let mut text = |within: &str, name: &str| sources.expanded(&unescaped(first(within, name)?), variables);
    // Only Maven can open a password in braces, which is encrypted.
    if let Some(password) = text(server, "password").filter(|password| !password.starts_with('{')) {
        return Some(Header::basic(&text(server, "username").unwrap_or_default(), &password));
    }
    let properties = contents(first(server, "httpHeaders")?, "property").into_iter();
    properties
        .filter_map(|property| {
            Some(Header { name: text(property, "name")?, value: text(property, "value")? })
        })
        .find(Header::is_usable)
}

fn first<'a>(xml: &'a str, element: &str) -> Option<&'a str> {
    contents(xml, element).into_iter().next().map(str::trim)
}

fn unescaped(text: &str) -> String {
    if let Some(plain) = text.strip_prefix("<![CDATA[").and_then(|rest| rest.strip_suffix("]]>")) {
        return plain.to_owned();
    }
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
    entities.into_iter().fold(text.to_owned(), |text, (entity, sign)| text.replace(entity, sign))
}
