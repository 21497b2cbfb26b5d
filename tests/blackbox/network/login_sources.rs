//! Where the proxy finds a login. `scripts/check-toolchains` tries the real Gradle and Maven.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::logins::{TOKEN, put, requests_with, with_tls};
use super::{Web, begin, connected, finish, shell};
use crate::harness::{Project, Reply, assert_contains};

/// Fetches `/NAME/a` for each name. Gives the header with which each request arrived, and checks that no command can find a token.
fn headers_for<const N: usize>(project: &Project, web: &Web, names: [&str; N]) -> [String; N] {
    project.set("permissions.shell", "allow");
    let urls: String = names.iter().map(|name| format!(" https://a.test/{name}/a")).collect();
    let search = format!("(env; find ~/.[a-z]* -type f -exec cat {{}} +) | grep -c {}", &TOKEN[..7]);
    project.write("search.sh", search);
    let command = format!("curl -s{urls} > /dev/null; sh search.sh; true");
    assert_eq!(project.run_tool("shell", json!({ "command": command })).ok(), "0\n");
    names.map(|name| {
        let start = format!("GET /{name}/a ");
        let request = web.requests().into_iter().find(|request| request.starts_with(&start)).unwrap();
        let is_a_login = |line: &&str| line.starts_with("Authorization") || line.contains(TOKEN);
        request.lines().find(is_a_login).unwrap_or_default().to_owned()
    })
}

fn basic(user: &str) -> String {
    format!("Authorization: Basic {}", BASE64_STANDARD.encode(format!("{user}:{TOKEN}")))
}

#[test]
fn a_password_in_a_registrys_address_stays_outside_and_one_for_the_projects_own_server_does_not() {
    let (project, web) = with_tls();
    let address = |name: &str| format!("https://{name}:{TOKEN}@a.test/{name}/");
    project.set_env("PIP_EXTRA_INDEX_URL", format!("https://b.test/simple {}", address("pip")));
    project.set_env("UV_INDEX", format!("own={}", address("uv")));
    project.set_env("GOPROXY", format!("{},direct", address("go")));
    project.set_env("npm_config_registry", address("npm"));
    project.set_env("RUSTUP_DIST_SERVER", address("rust"));
    project.set_env("DATABASE_URL", "postgres://me:word@db/app");
    project.set_env("SEARCH_INDEX_URL", "http://me:word@search/");
    let check = "echo $GOPROXY $DATABASE_URL $SEARCH_INDEX_URL | tr -d : ; curl -s ${npm_config_registry}b";
    let (mut rpc, session) = begin(&project, [shell(check)]);
    assert_eq!(rpc.decide(&session, "once")["rule"], "credential:registry:a.test:443:packages");
    assert_eq!(
        finish(&mut rpc, &session)[0].ok(),
        "https//a.test/go/,direct postgres//meword@db/app http//meword@search/\nserved /npm/b\n"
    );
    let names = ["pip", "uv", "go", "npm", "rust"];
    assert_eq!(headers_for(&project, &web, names), names.map(basic));

    project.set("permissions.allow", vec!["credential:registries"]);
    let shown = project.run_tool("shell", json!({ "command": "printenv GOPROXY" }));
    assert_contains(shown.ok(), "https://go:[redacted");
}

#[test]
fn mavens_servers_go_with_the_repositories_that_have_their_ids() {
    let (project, web) = with_tls();
    let server = |id: &str, login: &str| format!("<server>\r\n<id>{id}</id>{login}</server>");
    let password = |user: &str, word: &str| format!("<username>{user}</username><password>{word}</password>");
    let header = format!("<property><name>Private-Token</name>\n<value>{TOKEN}</value></property>");
    let place =
        |kind: &str, id: &str| format!("<{kind}><id>{id}</id><url>https://a.test/{id}</url></{kind}>");
    let settings = [
        server("mirror", &password("a&amp;b", TOKEN)),
        server("team", &password("me", "${env.FEED}")),
        server("lab", &format!("<configuration><httpHeaders>{header}</httpHeaders></configuration>")),
        format!("<!-- {} -->", server("old", &password("me", "gone"))),
        place("mirror", "mirror"),
    ];
    put(&project, ".m2/settings.xml", &settings.join("\n"));
    project.set_env("FEED", TOKEN);
    let moved = place("repository", "mirror").replace("test/mirror", "test/moved");
    project.write("app/pom.xml", ["team", "lab", "old"].map(|id| place("repository", id)).concat() + &moved);
    assert_eq!(
        headers_for(&project, &web, ["mirror", "team", "lab", "old", "moved"]),
        [basic("a&b"), basic("me"), format!("Private-Token: {TOKEN}"), String::new(), String::new()]
    );
}

#[test]
fn gradles_properties_go_with_the_repositories_whose_scripts_name_them() {
    let (project, web) = with_tls();
    let properties = format!(
        "teamUsername=team\nteamPassword={TOKEN}\ngpr.user=gpr\ngpr.key={TOKEN}\nlabToken={TOKEN}\nbase=https://a.test\n"
    );
    put(&project, ".gradle/gradle.properties", &properties);
    project.set_env("ORG_GRADLE_PROJECT_feedPassword", TOKEN);
    project.set_env("CLOUD_SECRET", TOKEN);
    let groovy = r#"repositories {
        maven { name = 'team'; url = 'https://a.test/team'; credentials(PasswordCredentials) }
        maven {
            url "${base}/feed" // The team's feed.
            credentials { username 'feed'; password "$feedPassword" }
        }
        maven { url 'https://a.test/open' }
        maven { url 'https://a.test/cloud'; credentials { password System.getenv('CLOUD_SECRET') } }
        maven {
            url 'https://a.test/echo'
            credentials(HttpHeaderCredentials) { name = 'Origin'; value = labToken }
        }
    }"#;
    project.write("build.gradle", groovy);
    let kotlin = r#"val key = project.findProperty("gpr.key") as String? ?: System.getenv("TOKEN")
    dependencyResolutionManagement { repositories {
        maven("https://a.test/gpr") {
            credentials.username = providers.gradleProperty("gpr.user").get()
            credentials.password = key
        }
        maven {
            url = uri("https://a.test/lab")
            name = "Lab"
            credentials(HttpHeaderCredentials::class) {
                name = "Private-Token"
                value = findProperty("labToken") as String?
            }
        }
    } }"#;
    project.write("settings.gradle.kts", kotlin);
    let (mut rpc, session) = begin(&project, [shell("curl -s https://a.test/team/b")]);
    assert_eq!(
        rpc.decide(&session, "once")["summary"],
        "Connect to a.test, even if it is private, and let commands read anything there with your login \
         `teamPassword`, which only the project ties to it"
    );
    finish(&mut rpc, &session)[0].ok();
    project.set("permissions.allow", vec!["credential:registry:a.test:443"]);
    let found = headers_for(&project, &web, ["team", "feed", "gpr", "lab", "open", "cloud", "echo"]);
    assert_eq!(found[..4], [basic("team"), basic("feed"), basic("gpr"), format!("Private-Token: {TOKEN}")]);
    assert_eq!(found[4..], [""; 3]);
}

#[test]
fn a_policy_that_asks_nothing_sends_no_login_to_a_host_that_only_the_project_names() {
    let (project, web) = with_tls();
    let repository = |host: &str| {
        format!("repositories {{ maven {{ url 'https://{host}/m'; credentials {{ password teamKey }} }} }}")
    };
    put(&project, ".gradle/gradle.properties", &format!("teamKey={TOKEN}\n"));
    put(&project, ".gradle/init.gradle", &repository("a.test"));
    put(&project, ".npmrc", &format!("//c.test/:_authToken={TOKEN}\n"));
    project.write("build.gradle", repository("b.test"));
    let fetch = "curl -s https://a.test/m/users https://b.test/m/projects";
    project.model.script([shell(fetch), shell("echo npm error code E401; false"), Reply::text("Done.")]);
    let session = project.run(&["run", "--detach", "--yes", "Go."]).success().stdout.trim().to_owned();
    let results = finish(&mut project.rpc(), &session);
    assert_contains(results[0].ok(), "served /m/projects\n[The user's login is withheld from b.test:443");
    assert_contains(results[0].ok(), "the rule \"credential:registry:b.test:443\"");
    assert_contains(&results[1].output, "commands do not get the user's");
    assert_eq!(requests_with(&web, &basic("")), ["GET /m/users"]);

    project.set("permissions.shell", "allow");
    let (mut rpc, session) = begin(&project, [shell("curl -s https://b.test/m/asked")]);
    assert_eq!(rpc.decide(&session, "once")["rule"], "credential:registry:b.test:443");
    finish(&mut rpc, &session)[0].ok();
    assert_eq!(requests_with(&web, &basic("")), ["GET /m/users", "GET /m/asked"]);
}

#[test]
fn the_logins_of_yarn_poetry_uv_and_bundler_are_added_too() {
    let (project, web) = with_tls();
    let yarn = format!(
        "npmScopes:\r\n  own:\r\n    npmRegistryServer: \"https://a.test/scope\"\r\n    npmAuthToken: {TOKEN}\r\n\
         npmRegistries:\n  //a.test/yarn:\n    npmAuthIdent: 'yarn:${{FEED:-none}}'\n"
    );
    put(&project, ".yarnrc.yml", &yarn);
    project.set_env("FEED", TOKEN);
    let poetry = format!("[http-basic.own]\nusername = \"poetry\"\npassword = \"{TOKEN}\"\n");
    put(&project, ".config/pypoetry/auth.toml", &poetry);
    project.set_env("UV_INDEX_OUR_OWN_USERNAME", "uv");
    project.set_env("UV_INDEX_OUR_OWN_PASSWORD", TOKEN);
    let manifest = "[[tool.poetry.source]]\nname = 'own'\nurl = 'https://a.test/poetry/simple'\n\
        [[tool.uv.index]]\nname = 'our-own'\nurl = 'https://a.test/uv/simple'\n";
    project.write("pyproject.toml", manifest);
    put(&project, ".bundle/config", &format!("---\nBUNDLE_A__TEST: \"gems:{TOKEN}\"\n"));
    project.write("Gemfile", "source 'https://a.test/gems' do\nend\n");
    assert_eq!(
        headers_for(&project, &web, ["scope", "yarn", "poetry", "uv", "gems"]),
        [
            format!("Authorization: Bearer {TOKEN}"),
            basic("yarn"),
            basic("poetry"),
            basic("uv"),
            basic("gems")
        ]
    );
}

#[test]
fn yarn_gets_the_proxy_and_settings_that_it_can_read() {
    let (project, _web) = with_tls();
    project.set("permissions.shell", "allow");
    let command = "[ \"$YARN_HTTPS_PROXY\" = \"$HTTPS_PROXY\" ] && head -n 1 ~/.yarnrc.yml";
    for (always, value) in [(false, ""), (true, "added-by-sidekeep")] {
        put(&project, ".yarnrc.yml", &format!("npmAuthToken: {TOKEN}\nnpmAlwaysAuth: {always}\n"));
        let shown = project.run_tool("shell", json!({ "command": command }));
        assert_eq!(shown.ok(), format!("npmAuthToken: \"{value}\"\n"));
    }
}

#[test]
fn a_project_cannot_have_a_login_sent_with_no_tls() {
    let (project, web) = with_tls();
    project.set("permissions.shell", "allow");
    put(&project, ".m2/settings.xml", &format!("<server><id>a</id><password>{TOKEN}</password></server>"));
    project.write("pom.xml", "<repository><id>a</id><url>http://a.test/</url></repository>");
    let result = project.run_tool("shell", json!({ "command": "curl -s http://a.test/a" }));
    assert_eq!(result.ok(), "served /a\n");
    assert!(!web.has_heard("Authorization"));
}

#[test]
fn java_keeps_its_own_authorities_beside_the_proxys_and_the_proxy_trusts_those_too() {
    let (project, web) = connected();
    project.set("permissions.shell", "allow");
    let authority = web.speak_tls(&["a.test"]);
    let authority: String = authority.lines().filter(|line| !line.starts_with('-')).collect();
    let store = [b"start".to_vec(), BASE64_STANDARD.decode(authority).unwrap(), b"end".to_vec()].concat();
    let java = project.scratch().join("user/jdk");
    project.write(java.join("lib/security/cacerts"), store);
    project.set_env("JAVA_HOME", java);
    put(&project, ".npmrc", &format!("//a.test/:_authToken={TOKEN}\n"));
    let names = "-e \"test's authority\" -e 'for one command'";
    let command =
        format!("curl -s https://a.test/a; grep -ao {names} ${{JAVA_TOOL_OPTIONS##*trustStore=}} | uniq");
    assert_eq!(
        project.run_tool("shell", json!({ "command": command })).ok(),
        "served /a\ntest's authority\nfor one command\n"
    );
    assert_eq!(requests_with(&web, TOKEN), ["GET /a"]);
}
