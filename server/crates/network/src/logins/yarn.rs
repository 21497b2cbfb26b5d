//! The logins of Yarn 2 and later: at the top of `.yarnrc.yml`, for a scope, or for a registry.

use std::collections::BTreeMap;

use url::Url;

use super::{Header, Logins, STAND_IN, Sources, Tie};

pub const FILE: &str = ".yarnrc.yml";
const SERVER: &str = "npmRegistryServer";

/// The settings of each block, by the keys that lead to it.
type Blocks<'a> = BTreeMap<Vec<&'a str>, BTreeMap<&'a str, &'a str>>;

pub fn read(sources: &Sources, logins: &mut Logins) {
    for (keys, fields) in blocks(sources.home.text(FILE)) {
        let mut variables = Vec::new();
        let mut field = |name: &str| sources.expanded(fields.get(name)?, &mut variables);
        let header = match (field("npmAuthToken"), field("npmAuthIdent")) {
            (Some(token), _) => Header::authorization(format!("Bearer {token}")),
            (None, Some(pair)) => match pair.split_once(':') {
                Some((user, password)) => Header::basic(user, password),
                None => Header::authorization(format!("Basic {pair}")),
            },
            (None, None) => continue,
        };
        let own = match keys[..] {
            ["npmRegistries", registry] => Some(registry),
            _ => fields.get(SERVER).copied(),
        };
        let of_the_project = || {
            let mut texts = sources.project_texts(FILE).into_iter();
            let server = texts.find_map(|text| Url::parse(blocks(text).get(&keys)?.get(SERVER)?).ok())?;
            Some((server, Tie::ProjectsHost(keys.last().copied().unwrap_or("npmAuthToken").to_owned())))
        };
        let place = match own {
            Some(own) => (own.strip_prefix("//"))
                .map_or_else(|| Url::parse(own).ok(), |place| sources.address_of(place))
                .map(|url| (url, Tie::User)),
            None => of_the_project(),
        };
        if let Some((url, tie)) = place {
            logins.add(&url, header, tie, variables);
        }
    }
}

/// Mends settings from which the logins were taken. Yarn gives up at a key with no value, and at an empty login if it
/// is always to send one.
pub fn with_stand_ins_for_yarn(settings: &str) -> String {
    let insists = blocks(settings).values().any(|fields| fields.get("npmAlwaysAuth") == Some(&"true"));
    let mended = |line: &str| match line.split_once(':') {
        Some((key, value))
            if matches!(unquoted(key), "npmAuthToken" | "npmAuthIdent")
                && unquoted(value.split('#').next().unwrap_or_default()).is_empty() =>
        {
            format!("{key}: \"{}\"\n", if insists { STAND_IN } else { "" })
        }
        _ => line.to_owned(),
    };
    settings.split_inclusive('\n').map(mended).collect()
}

/// Yarn writes only block mappings with one setting to a line.
fn blocks(text: &str) -> Blocks<'_> {
    let (mut blocks, mut open) = (Blocks::new(), Vec::<(usize, &str)>::new());
    for whole in text.lines() {
        let line = whole.split(" #").next().unwrap_or_default().trim();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let indent = whole.len() - whole.trim_start().len();
        open.retain(|(outer, _)| *outer < indent);
        if let Some((key, value)) = line.split_once(": ") {
            let keys = open.iter().map(|(_, key)| *key).collect();
            blocks.entry(keys).or_default().insert(unquoted(key), unquoted(value));
        } else if let Some(key) = line.strip_suffix(':') {
            open.push((indent, unquoted(key)));
        }
    }
    blocks
}

pub fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}
