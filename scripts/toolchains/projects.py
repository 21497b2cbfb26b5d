"""The small projects, each with the settings that its user would have. `@URL@` stands for the registry."""

from dataclasses import dataclass, field, replace

from registry import PNPM, TOKEN


@dataclass(frozen=True)
class Project:
    files: dict[str, str]
    commands: list[str]
    # What the commands add to the repository. Anything else is litter.
    adds: list[str] = field(default_factory=list)
    home: dict[str, str] = field(default_factory=dict)
    # This command fills the user's real caches.
    by_the_user: str = ""
    variables: dict[str, str] = field(default_factory=dict)
    # Its registry speaks TLS and wants a login.
    is_private: bool = False


PYTHON_TEST = """import unittest, greet
class Test(unittest.TestCase):
    def test(self): self.assertEqual(greet.HELLO, "hello")
"""
GRADLE_BUILD = """plugins { id 'java' }
repositories { maven { url = '@URL@/maven'; allowInsecureProtocol = true } }
dependencies { implementation 'example:greet:1.0.0' }
tasks.register('greets', JavaExec) { classpath = sourceSets.main.runtimeClasspath; mainClass = 'Main' }
"""
MAVEN_BUILD = """<project><modelVersion>4.0.0</modelVersion><artifactId>sample</artifactId>
<parent><groupId>example</groupId><artifactId>parent</artifactId><version>1.0.0</version></parent>
<repositories><repository><id>team</id><url>@URL@/maven</url></repository></repositories></project>
"""
MAVEN_SETTINGS = f"""<settings><servers>
<server><id>team</id><username>me</username><password>{TOKEN}</password></server>
</servers></settings>
"""
JAVA_MAIN = """public class Main {
    public static void main(String[] words) { if (!greet.Greet.hello().equals("hello")) System.exit(1); }
}"""
GO_TEST = """package sample
import ("testing"; "example.invalid/greet")
func TestHello(t *testing.T) { if greet.Hello != "hello" { t.Fail() } }
"""
MANIFEST = '"scripts": {"test": "node --test"}, "dependencies": {"greet": "1.0.0"}}'

NPM = Project(
    files={
        "package.json": "{" + MANIFEST,
        "a.test.js": "require('node:assert').equal(require('greet').hello, 'hello')",
        ".gitignore": "node_modules\n",
    },
    commands=["npm install", "npm test"],
    adds=["package-lock.json"],
    home={".npmrc": "registry=@URL@/npm/\n"},
    by_the_user="npm install",
)
PNPM_PROJECT = replace(
    NPM,
    commands=["pnpm install", "pnpm test"],
    adds=["pnpm-lock.yaml"],
    by_the_user="pnpm install",
)

PROJECTS = {
    "cargo": Project(
        files={
            "Cargo.toml": '[package]\nname = "sample"\nedition = "2021"\n[dependencies]\ngreet = "1"\n',
            "src/lib.rs": '#[test] fn greets() { assert_eq!(greet::HELLO, "hello") }',
            ".gitignore": "target\n",
        },
        commands=["cargo build", "cargo test"],
        adds=["Cargo.lock"],
        home={
            ".cargo/config.toml": '[source.crates-io]\nreplace-with = "ours"\n'
            '[source.ours]\nregistry = "sparse+@URL@/cargo/"\n'
        },
        by_the_user="cargo build",
    ),
    "pip": Project(
        files={"requirements.txt": "greet\n", "test_a.py": PYTHON_TEST, ".gitignore": ".venv\n__pycache__\n"},
        commands=[
            "python -m venv .venv && .venv/bin/pip install -r requirements.txt",
            ".venv/bin/python -m unittest",
        ],
        home={".config/pip/pip.conf": "[global]\nindex-url = @URL@/simple\n"},
        by_the_user="python -m pip download greet",
    ),
    "uv": Project(
        files={
            "pyproject.toml": '[project]\nname = "sample"\nversion = "1"\ndependencies = ["greet"]\n',
            "test_a.py": PYTHON_TEST,
            ".gitignore": "__pycache__\n",
        },
        commands=["uv sync", "uv run python -m unittest"],
        adds=["uv.lock"],
        home={".config/uv/uv.toml": 'index-url = "@URL@/simple"\n'},
        by_the_user="uv sync",
    ),
    "npm": NPM,
    "pnpm": PNPM_PROJECT,
    "corepack": replace(
        PNPM_PROJECT,
        files=NPM.files | {"package.json": f'{{"packageManager": "pnpm@{PNPM}", {MANIFEST}'},
        commands=["corepack pnpm install", "corepack pnpm test"],
        by_the_user="corepack pnpm install",
        variables={"COREPACK_NPM_REGISTRY": "@URL@/npm", "COREPACK_INTEGRITY_KEYS": "0"},
    ),
    "go": Project(
        files={
            "go.mod": "module sample\n\ngo 1.21\n\nrequire example.invalid/greet v1.0.0\n",
            "a.go": "package sample\n",
            "a_test.go": GO_TEST,
        },
        commands=["go mod tidy", "go build ./... && go test ./..."],
        adds=["go.sum"],
        by_the_user="go mod tidy",
        variables={"GOPROXY": "@URL@/go", "GOSUMDB": "off"},
    ),
    "gradle": Project(
        files={
            "settings.gradle": "",
            "build.gradle": GRADLE_BUILD,
            "src/main/java/Main.java": JAVA_MAIN,
            ".gitignore": ".gradle\nbuild\n",
        },
        commands=["gradle --offline help", "gradle build greets"],
        by_the_user="gradle --no-daemon build",
    ),
}

NETRC = {".netrc": f"machine 127.0.0.1 login me password {TOKEN}\n"}
NPMRC = {".npmrc": f"registry=@URL@/npm/\n@HOST@/npm/:_authToken={TOKEN}\n"}
PIP_CONF = {".config/pip/pip.conf": f"[global]\nindex-url = https://me:{TOKEN}@@AUTHORITY@/simple\n"}
for name, logins in {"pip": PIP_CONF, "uv": NETRC, "npm": NPMRC, "pnpm": NPMRC, "go": NETRC}.items():
    public = PROJECTS[name]
    PROJECTS[f"{name}-private"] = replace(public, home=public.home | logins, by_the_user="", is_private=True)

for name, variable, path in [
    ("pip", "PIP_INDEX_URL", "simple"),
    ("uv", "UV_INDEX_URL", "simple"),
    ("npm", "npm_config_registry", "npm/"),
    ("go", "GOPROXY", "go"),
]:
    private = PROJECTS[f"{name}-private"]
    address = {variable: f"https://me:{TOKEN}@@AUTHORITY@/{path}"}
    PROJECTS[f"{name}-variable"] = replace(private, home={}, variables=private.variables | address)

YARNRC = f'npmRegistryServer: "@URL@/npm"\nnpmAlwaysAuth: true\nnpmAuthToken: {TOKEN}\n'
PROJECTS["yarn-private"] = replace(
    PROJECTS["npm-private"],
    files=NPM.files | {".gitignore": ".yarn\n.pnp.*\n"},
    commands=["yarn install", "yarn test"],
    # Yarn lays the manifest out afresh.
    adds=["package.json", "yarn.lock"],
    home={".yarnrc.yml": YARNRC},
)

GRADLE_LOGIN = "name = 'team'; credentials(PasswordCredentials)"
PROJECTS["gradle-private"] = replace(
    PROJECTS["gradle"],
    files=PROJECTS["gradle"].files
    | {"build.gradle": GRADLE_BUILD.replace("allowInsecureProtocol = true", GRADLE_LOGIN)},
    commands=["gradle build greets"],
    home={".gradle/gradle.properties": f"teamUsername=me\nteamPassword={TOKEN}\n"},
    by_the_user="",
    is_private=True,
)
# Maven fetches a parent before it needs any plugin, which this registry does not have.
PROJECTS["maven-private"] = Project(
    files={"pom.xml": MAVEN_BUILD},
    commands=["mvn --batch-mode validate"],
    home={".m2/settings.xml": MAVEN_SETTINGS},
    is_private=True,
)
