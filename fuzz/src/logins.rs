//! The package managers' logins, and the pages on which registries list their files.

use std::path::PathBuf;

use sidekeep_domain::Environment;
use sidekeep_network::parsers::{
    HomeFiles, Kind, Logins, Sources, pages_for, plain_path, urls_in, variables_named_in,
};

use crate::parts;

const IN_THE_HOME_FOLDER: [&str; 9] = [
    ".bundle/config",
    ".bunfig.toml",
    ".cargo/config.toml",
    ".cargo/credentials.toml",
    ".config/pypoetry/auth.toml",
    ".gradle/gradle.properties",
    ".m2/settings.xml",
    ".npmrc",
    ".yarnrc.yml",
];
const IN_THE_PROJECT: [&str; 6] =
    [".cargo/config.toml", ".npmrc", ".yarnrc.yml", "build.gradle", "pom.xml", "pyproject.toml"];

/// The input is each of the user's files, and each of a project's. No login can break a line of a request.
pub fn logins(input: &[u8]) -> bool {
    let [users, projects] = parts(input);
    let files = |names: &[&str], text: &String| -> Vec<_> {
        names.iter().map(|name| (PathBuf::from(name), text.clone())).collect()
    };
    let home = HomeFiles { settings: files(&IN_THE_HOME_FOLDER, &users), ..HomeFiles::default() };
    assert!(variables_named_in(&home).iter().all(|name| users.contains(name)));
    let [by_the_user, by_the_project] = [&users, &projects].map(|text| urls_in(text).collect::<Vec<_>>());
    let logins = Logins::read(&Sources {
        environment: &Environment::from_iter([("TOKEN", "not-a-real-token")]),
        home: &home,
        netrc: &users,
        project: &files(&IN_THE_PROJECT, &projects),
        folders: &[],
        named_by_the_user: &by_the_user,
        named_by_the_project: &by_the_project,
    });
    for registry in logins.registries() {
        for login in logins.of(registry) {
            let line =
                format!("{}{}{}{}", registry.authority(), login.path, login.header.name, login.header.value);
            assert!(!line.contains(char::is_control), "{line:?}");
        }
    }
    logins.registries().count() > 0
}

/// The input is a file's path and a page. A path that counts as plain has no way up, and its pages lie in the index.
pub fn listings(input: &[u8]) -> bool {
    let [file, page] = parts(input);
    let index = urls_in("https://registry.test/index/").next().unwrap();
    if let Some(plain) = plain_path(&file) {
        assert!(plain.split('/').all(|name| name != ".."), "{plain}");
        assert!(pages_for("/index/", &plain).iter().all(|(_, page)| page.starts_with("/index/")));
    }
    [Kind::Npm, Kind::Python, Kind::Cargo].map(|kind| kind.files_on(&index, page.as_bytes()).len()) != [0; 3]
}
