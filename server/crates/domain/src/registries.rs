//! The public package registries, which are one question.

use sidekeep_protocol::facts::Host;

/// These serve packages and toolchains, and take no upload without a login. A host such as github.com, which
/// serves much else, is not among them.
pub const REGISTRIES: [&str; 24] = [
    "api.nuget.org",
    "crates.io",
    "files.pythonhosted.org",
    "index.crates.io",
    "index.rubygems.org",
    "jsr.io",
    "npm.jsr.io",
    "plugins-artifacts.gradle.org",
    "plugins.gradle.org",
    "proxy.golang.org",
    "pub.dev",
    "pypi.org",
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "repo.hex.pm",
    "repo.maven.apache.org",
    "repo.packagist.org",
    "repo.yarnpkg.com",
    "repo1.maven.org",
    "rubygems.org",
    "services.gradle.org",
    "static.crates.io",
    "static.rust-lang.org",
    "sum.golang.org",
];

pub fn is_a_registry(host: &Host) -> bool {
    !host.is_private() && host.has_a_web_port() && REGISTRIES.contains(&host.name.as_str())
}
