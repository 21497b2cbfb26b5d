//! The logins among the user's Gradle properties. A script says which repository takes which.
//!
//! A script is a program, and is not run here. Of each expression, the first word or string that names a property counts.

use sidekeep_secrets::{is_credential, without_credentials};
use url::Url;

use super::{Header, Logins, Sources, Tie};
use crate::gradle::{Token, property, tokens};

const PREFIX: &str = "ORG_GRADLE_PROJECT_";
const SCRIPTS: [&str; 4] = ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
/// A project can take the user's name from a variable with one of these, but from no other.
const WORDS_FOR_A_USER: [&str; 3] = ["ACTOR", "LOGIN", "USER"];

type Expression<'a> = &'a [Token<'a>];

/// What a `maven { … }` block says.
#[derive(Default)]
struct Repository<'a> {
    url: Expression<'a>,
    name: Expression<'a>,
    username: Expression<'a>,
    password: Expression<'a>,
    header_name: Expression<'a>,
    header_value: Expression<'a>,
}

struct Properties<'a> {
    sources: &'a Sources<'a>,
    of_the_user: &'a str,
    /// The project's and the user's, as a command can read them.
    open: String,
}

pub fn read(sources: &Sources, logins: &mut Logins) {
    let of_the_user = sources.home.text(".gradle/gradle.properties");
    if of_the_user.is_empty() && !sources.environment.iter().any(|(name, _)| name.starts_with(PREFIX)) {
        return;
    }
    let of_the_project = SCRIPTS.iter().flat_map(|name| sources.project_texts(name));
    let scripts = [(sources.home.text(".gradle/init.gradle"), true)].into_iter();
    let scripts = scripts.chain(of_the_project.map(|script| (script, false)));
    for (script, is_the_users) in scripts.filter(|(script, _)| script.contains("redentials")) {
        // The project's properties could move a repository in the user's own script.
        let mut open =
            if is_the_users { Vec::new() } else { sources.read_in_the_project("gradle.properties") };
        open.push(without_credentials(of_the_user).to_string());
        let properties = Properties { sources, of_the_user, open: open.join("\n") };
        let script = tokens(script);
        for repository in repositories(&script) {
            let url = properties.text(repository.url, &script).and_then(|url| Url::parse(&url).ok());
            if let Some((url, (name, header))) = url.zip(properties.login(&repository, &script)) {
                let variable =
                    Some(format!("{PREFIX}{name}")).filter(|it| sources.environment.get(it).is_some());
                let tie = if is_the_users { Tie::User } else { Tie::ProjectsHost(name) };
                logins.add(&url, header, tie, variable.into_iter().collect());
            }
        }
    }
}

impl Properties<'_> {
    /// Gives the name of the property that holds the secret too.
    fn login(&self, repository: &Repository, script: &[Token]) -> Option<(String, Header)> {
        // A script that only names the kind of login leaves Gradle to find it by the repository's name.
        let name = self.text(repository.name, script).unwrap_or_else(|| "maven".to_owned());
        let secret = |expression: Expression, end: &str| {
            let mut names = names_in(expression, script).into_iter().chain([format!("{name}{end}")]);
            names.find_map(|name| self.secret(&name).map(|value| (name, value)))
        };
        let other = |expression: Expression, end: &str| {
            self.text(expression, script).or_else(|| self.open(&format!("{name}{end}")))
        };
        if let Some((secret, password)) = secret(repository.password, "Password") {
            let user = other(repository.username, "Username").unwrap_or_default();
            return Some((secret, Header::basic(&user, &password)));
        }
        let (secret, value) = secret(repository.header_value, "AuthHeaderValue")?;
        let has_a_scheme = |token: &Token| matches!(token, Token::Text(text) if text.starts_with("Bearer "));
        let scheme = if repository.header_value.iter().any(has_a_scheme) { "Bearer " } else { "" };
        let name = other(repository.header_name, "AuthHeaderName")?;
        Some((secret, Header { name, value: format!("{scheme}{value}") }))
    }

    fn secret(&self, name: &str) -> Option<String> {
        let variable = || self.sources.environment.get(&format!("{PREFIX}{name}")).map(str::to_owned);
        property(self.of_the_user, name).or_else(variable)
    }

    fn open(&self, name: &str) -> Option<String> {
        let variable = |name: &str| self.sources.environment.get(name).filter(|it| !is_credential(name, it));
        let is_for_a_user = WORDS_FOR_A_USER.iter().any(|word| name.contains(word));
        let of_a_variable = variable(&format!("{PREFIX}{name}")).or(variable(name).filter(|_| is_for_a_user));
        property(&self.open, name).or(of_a_variable.map(str::to_owned))
    }

    /// The value of an expression that holds no secret: a string with properties in it, or a property.
    fn text(&self, expression: Expression, script: &[Token]) -> Option<String> {
        let defined = expression.iter().flat_map(|token| definition(token, script));
        let tokens = || expression.iter().chain(defined.clone());
        let of_a_property = tokens().find_map(|token| match token {
            Token::Word(name) | Token::Text(name) => self.open(name),
            _ => None,
        });
        let last_string = || {
            tokens().fold(None, |last, token| if let Token::Text(text) = token { Some(*text) } else { last })
        };
        of_a_property.or_else(|| {
            let mut parts = last_string()?.split('$');
            let start = parts.next()?.to_owned();
            parts.try_fold(start, |text, part| {
                let (name, rest) = placeholder(part);
                let value = self.open(name).or_else(|| match definition(&Token::Word(name), script) {
                    [.., Token::Text(value)] => Some((*value).to_owned()),
                    _ => None,
                })?;
                Some(text + &value + rest)
            })
        })
    }
}

/// Each name in an expression that could be a property's, also by way of one of the script's own variables.
fn names_in(expression: Expression, script: &[Token]) -> Vec<String> {
    let defined = expression.iter().flat_map(|token| definition(token, script));
    let names = expression.iter().chain(defined).flat_map(|token| match token {
        Token::Text(text) if text.contains('$') => {
            text.split('$').skip(1).map(|it| placeholder(it).0).collect()
        }
        Token::Word(name) | Token::Text(name) => vec![*name],
        _ => Vec::new(),
    });
    names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

/// Splits what follows a `$` in a string into a name and the rest.
fn placeholder(text: &str) -> (&str, &str) {
    let Some((inside, rest)) = text.strip_prefix('{').and_then(|rest| rest.split_once('}')) else {
        return text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
    };
    (inside.split('\'').nth(1).unwrap_or(inside.trim_start_matches("project.")), rest)
}

/// The expression that a script gives its variable of this name.
fn definition<'a>(name: &Token, script: &'a [Token<'a>]) -> Expression<'a> {
    let Token::Word(name) = name else { return &[] };
    let found = script.split(Token::ends_a_statement).find_map(|statement| match statement {
        [Token::Word("def" | "val" | "var" | "String" | "ext"), Token::Word(defined), rest @ ..] => {
            (defined == name).then_some(rest)
        }
        _ => None,
    });
    found.unwrap_or_default()
}

fn repositories<'a>(script: &'a [Token<'a>]) -> Vec<Repository<'a>> {
    let (mut all, mut depth) = (Vec::<Repository>::new(), 0_usize);
    for whole in script.split_inclusive(Token::ends_a_statement) {
        let Some((end, statement)) = whole.split_last() else { continue };
        let (is_in_the_login, statement) = match statement {
            [Token::Word("credentials"), rest @ ..] => (true, rest),
            _ => (depth > 1, statement),
        };
        match (statement, all.last_mut().filter(|_| depth > 0)) {
            ([Token::Word(key), value @ ..], Some(repository)) => match *key {
                "url" | "setUrl" => repository.url = value,
                "name" if is_in_the_login => repository.header_name = value,
                "name" => repository.name = value,
                "username" => repository.username = value,
                "password" => repository.password = value,
                "value" => repository.header_value = value,
                _ => {}
            },
            (
                [Token::Word("maven" | "ivy"), url @ ..]
                | [Token::Word("repositories"), Token::Word("maven" | "ivy"), url @ ..],
                None,
            ) if *end == Token::Open => {
                all.push(Repository { url, ..Repository::default() });
                depth = 1;
                continue;
            }
            _ => {}
        }
        match end {
            Token::Open if depth > 0 => depth += 1,
            Token::Close => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    all
}
