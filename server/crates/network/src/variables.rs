//! The variables by which programs find the proxy, and wait for it while a person is asked.

use std::net::SocketAddr;
use std::path::Path;

use crate::logins::STAND_IN;
use crate::settings::UserSettings;

const PROXY: [&str; 6] = ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "all_proxy", "http_proxy", "https_proxy"];
/// Yarn 2 and later heed none of the variables above.
const PROXY_OF_YARN: [&str; 2] = ["YARN_HTTPS_PROXY", "YARN_HTTP_PROXY"];
/// A tool prefers its own settings to the usual variables, and these to its settings.
const PROXY_OF_A_TOOL: [&str; 4] =
    ["CARGO_HTTP_PROXY", "PIP_PROXY", "npm_config_https_proxy", "npm_config_proxy"];
const LOOPBACK: &str = "localhost,.localhost,127.0.0.1,0.0.0.0,::1";
/// These tools would give up on a person within minutes. The command's own time-out still ends a download that hangs.
const PATIENCE: [(&str, &str); 6] = [
    ("CARGO_HTTP_TIMEOUT", "86400"),
    ("PIP_TIMEOUT", "86400"),
    ("UV_HTTP_CONNECT_TIMEOUT", "86400"),
    ("UV_HTTP_TIMEOUT", "86400"),
    ("YARN_HTTP_TIMEOUT", "86400000"),
    ("npm_config_fetch_timeout", "86400000"),
];
/// A check for updates or a report of usage is not worth a question.
const QUIET: [(&str, &str); 8] = [
    ("CHECKPOINT_DISABLE", "1"),
    ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
    ("DO_NOT_TRACK", "1"),
    ("NEXT_TELEMETRY_DISABLED", "1"),
    ("NO_UPDATE_NOTIFIER", "1"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("YARN_ENABLE_TELEMETRY", "0"),
    ("npm_config_update_notifier", "false"),
];
const GRADLE_PATIENCE: &str =
    "-Dorg.gradle.internal.http.connectionTimeout=86400000 -Dorg.gradle.internal.http.socketTimeout=86400000";

/// Java would otherwise send no password with a tunnel, and would connect from an IPv6 socket, which Seatbelt does not
/// take for localhost.
const JAVA_ON_THE_MACHINE: &str =
    "-Djdk.http.auth.tunneling.disabledSchemes= -Djava.net.preferIPv4Stack=true";
/// The name that goes with a proxy's password.
pub const USER: &str = "sidekeep";

/// How a command reaches its proxy.
pub struct ProxyAccess<'a> {
    pub proxy: SocketAddr,
    pub for_java: SocketAddr,
    /// With one, the proxy is on the machine's loopback, and is the only way to the rest of that too.
    pub password: Option<&'a str>,
    pub node_script: &'a Path,
}

/// `own` gives the value that a variable has without them.
pub fn variables(
    ProxyAccess { proxy, for_java, password, node_script }: &ProxyAccess,
    settings: &UserSettings,
    own: impl Fn(&str) -> Option<String>,
) -> Vec<(String, String)> {
    let login = password.map(|password| format!("{USER}:{password}@")).unwrap_or_default();
    let (url, host, port) = (format!("http://{login}{proxy}"), for_java.ip(), for_java.port());
    let direct = if password.is_some() { "" } else { LOOPBACK };
    let mut variables = Vec::new();
    let mut set = |name: &str, value: &str| variables.push((name.to_owned(), value.to_owned()));
    let extended = |name: &str, more: &str| own(name).map_or(more.to_owned(), |own| format!("{own} {more}"));
    PROXY.into_iter().chain(PROXY_OF_YARN).for_each(|name| set(name, &url));
    ["NO_PROXY", "no_proxy"].into_iter().for_each(|name| set(name, direct));
    PATIENCE
        .into_iter()
        .chain(QUIET)
        .filter(|(name, _)| own(name).is_none())
        .for_each(|(name, value)| set(name, value));

    settings.logins.variables.iter().filter(|name| own(name).is_none()).for_each(|name| set(name, STAND_IN));

    set("NODE_USE_ENV_PROXY", "1");
    let script = node_script.to_string_lossy();
    let script = match script.contains([' ', '"']) {
        true => format!("\"{}\"", script.replace('\\', "\\\\").replace('"', "\\\"")),
        false => script.into_owned(),
    };
    set("NODE_OPTIONS", &extended("NODE_OPTIONS", &format!("--require={script}")));
    let mut java = format!(
        "-Dhttp.proxyHost={host} -Dhttp.proxyPort={port} -Dhttps.proxyHost={host} -Dhttps.proxyPort={port}"
    );
    if let Some(password) = password {
        let login = |scheme| format!("-D{scheme}.proxyUser={USER} -D{scheme}.proxyPassword={password}");
        java += &format!(" {} {} {JAVA_ON_THE_MACHINE}", login("http"), login("https"));
    }
    set("JAVA_TOOL_OPTIONS", &extended("JAVA_TOOL_OPTIONS", &java));
    set("GRADLE_OPTS", &extended("GRADLE_OPTS", &format!("{java} {GRADLE_PATIENCE}")));
    set("MAVEN_OPTS", &extended("MAVEN_OPTS", "-Daether.connector.http.useSystemProperties=true"));

    if settings.has_proxy_in_a_file {
        for name in PROXY_OF_A_TOOL {
            set(name, &url);
            own(&name.to_uppercase()).into_iter().for_each(|_| set(&name.to_uppercase(), &url));
        }
        set("npm_config_noproxy", direct);
        let count = own("GIT_CONFIG_COUNT").and_then(|count| count.parse::<u16>().ok()).map_or(0, u32::from);
        set(&format!("GIT_CONFIG_KEY_{count}"), "http.proxy");
        set(&format!("GIT_CONFIG_VALUE_{count}"), &url);
        set("GIT_CONFIG_COUNT", &(count + 1).to_string());
    }
    variables
}
