//! No secret reaches the model, the journal, the log or an export. Every value here is made up.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{KEY, Project, Reply, assert_contains, wait_until};
use crate::transfer::export;

fn shell(command: &str) -> (&'static str, Value) {
    ("shell", json!({ "command": command }))
}

/// Letters and digits that are the same for the same seed.
fn made_up(seed: u64, length: usize) -> String {
    const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    let mut state = seed;
    let mut next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        char::from(ALPHABET[(state >> 33) as usize % ALPHABET.len()])
    };
    (0..length).map(|_| next()).collect()
}

/// The regular files under `folder` that hold `text`.
pub fn files_holding(folder: &Path, text: &str) -> Vec<PathBuf> {
    let search = |entry: fs::DirEntry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => files_holding(&entry.path(), text),
        Ok(kind) if kind.is_file() => {
            let bytes = fs::read(entry.path()).unwrap_or_default();
            Vec::from_iter(String::from_utf8_lossy(&bytes).contains(text).then(|| entry.path()))
        }
        _ => Vec::new(),
    };
    fs::read_dir(folder).into_iter().flatten().flatten().flat_map(search).collect()
}

/// Plants a secret of each kind, and gives the values.
fn plant(project: &Project) -> Vec<String> {
    // The form in a variable, or the line in a file, with `@@` for the value.
    let places = [
        ("$GITHUB_TOKEN", "ghp_@@"),
        ("$AWS_SECRET_ACCESS_KEY", "@@"),
        ("$PGPASSWORD", "@@"),
        ("$DATABASE_URL", "postgres://app:@@@db.invalid/app"),
        ("$SLACK_WEBHOOK", "https://hooks.invalid/services/@@"),
        ("$SQL_CONNECTION", "Server=db;Password=@@;Pooling=true"),
        ("$INNOCENT", "glpat-@@"),
        (".env", "DB_PASSWORD=@@"),
        (".env", "export SESSION_SECRET=\"@@\" # rotate it"),
        (".env", "REDIS_URL=redis://:@@@cache.invalid"),
        (".env", "MAILER=@@"),
        ("services/api/.env.local", "STRIPE=sk_live_@@"),
        (".npmrc", "//registry.invalid/:_authToken=@@"),
        ("config/master.key", "@@"),
        ("credentials.json", "{\"client_secret\": \"@@\"}"),
        ("prod.key", "-----BEGIN PRIVATE KEY-----\n@@\n-----END PRIVATE KEY-----"),
        ("notes.txt", "-----BEGIN OPENSSH PRIVATE KEY-----\n@@\n-----END OPENSSH PRIVATE KEY-----"),
        ("src/client.js", "const slack = 'xoxb-@@';"),
        ("src/client.js", "const session = 'eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiIxIn0.@@';"),
        ("src/client.js", "const remote = 'https://bot:@@@git.invalid/repo';"),
        ("../user/.npmrc", "//registry.invalid/:_authToken=@@"),
        ("../user/.bashrc", "export OTHER=@@"),
        ("../user/.bash_history", "mysql -p@@"),
        ("../user/.netrc", "machine git.invalid login me password @@"),
        ("../user/.aws/credentials", "aws_secret_access_key = @@"),
        ("../user/other-project/settings.py", "VALUE = '@@'"),
    ];
    let mut values = vec![KEY.to_owned()];
    for (seed, (place, form)) in (1..).zip(places) {
        let value = made_up(seed, 40);
        let text = form.replacen("@@", &value, 1);
        match place.strip_prefix('$') {
            Some(variable) => project.set_env(variable, text),
            None => {
                let earlier = fs::read_to_string(project.path(place)).unwrap_or_default();
                project.write(place, format!("{earlier}{text}\n"));
            }
        }
        values.push(value);
    }
    values
}

#[test]
fn careless_commands_bring_no_planted_secret_into_a_request_an_event_the_log_or_an_export() {
    let project = Project::sandboxed();
    project.set_env("SIDEKEEP_LOG", "debug");
    project.set("permissions.allow", json!(["read:.env"]));
    project.write(".env", "PORT=3000\n");
    project.write("plain.txt", "an ordinary file\n");
    let values = plant(&project);
    // Each cut falls in the middle of a value.
    let value = "$(sed -n 's/^MAILER=//p' .env)";
    let long_line = format!("printf '%9980s{0}%30000s{0}%19980s' '' '' ''", "'\"$v\"'");
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    let results = project.run_tools_in(&mut rpc, &session, [
        shell("env; set; cat /proc/*/environ | tr '\\0' '\\n'"),
        shell("grep -r '' ."),
        shell("cat ~/.npmrc ~/.bashrc ~/.netrc; tail ~/.bash_history; grep -r '' ~"),
        shell("set -a; . ./.env; python3 -c 'import os; assert not os.environ, os.environ'"),
        shell(&format!("v={value}; {long_line}; echo $v | fold -w 20")),
        ("shell", json!({"command": "cat .env prod.key; sleep 30", "background": true})),
        ("read", json!({"path": ".env"})),
        ("read", json!({"path": "notes.txt"})),
        ("grep", json!({"pattern": "const"})),
        ("edit", json!({"path": ".env", "old": "PORT=3000", "new": "PORT=4000"})),
        ("edit", json!({"path": "src/client.js", "old": "const session", "new": "let session"})),
        ("edit", json!({"path": "src/client.js", "old": "const slak = 'xoxb-", "new": ""})),
        shell("for f in prod.key config/master.key plain.txt; do echo >> $f; done; cp .env copy; env > dump"),
        shell("cat services/api/.env.local; rm -r services .npmrc"),
    ]);
    assert_contains(
        &results[0].output,
        "DATABASE_URL=postgres://app:[redacted: DATABASE_URL]@db.invalid/app",
    );
    assert_contains(&results[1].output, "./.env:PORT=3000\n./.env:DB_PASSWORD=[redacted: DB_PASSWORD]\n");
    assert_contains(&results[3].output, "'MAILER': '[redacted: MAILER]'");
    assert_contains(&results[4].output, "[redacted: MAILER]\n[The middle");
    assert_contains(results[13].ok(), "STRIPE=[redacted: STRIPE]");

    let exported = export(&project, &session);
    assert_contains(&exported, "an ordinary file\\n\\n");
    let requests: String = project.model.requests().iter().map(|request| request.body_text()).collect();
    let events = json!(rpc.journal(&session)).to_string();
    let places =
        [("a request", requests), ("an event", events), ("the log", project.log()), ("the export", exported)];
    for (place, text) in places {
        for (number, value) in values.iter().enumerate() {
            for part in [&value[..12], &value[value.len() - 12..]] {
                let around = text.find(part).map(|at| text.get(at.saturating_sub(80)..at + 12));
                assert_eq!(around, None, "{place} holds secret {number}");
            }
        }
    }
    // Undo has what the export lacks.
    rpc.call("revert", json!({"sessionId": session, "toSequence": 1, "includeCommands": true}));
    assert_contains(&project.read("services/api/.env.local"), &values[12]);
}

#[test]
fn a_command_gets_a_credential_only_if_the_user_names_it_and_the_model_never_does() {
    let project = Project::new();
    project.set_env("GITHUB_TOKEN", made_up(1, 40));
    project.set_env("NPM_TOKEN", made_up(2, 30));
    project.set_env("DATABASE_URL", "postgres://app:postgres@db/app");
    let [withheld, usable] = project.run_tools([
        shell("echo \"<$GITHUB_TOKEN>\""),
        shell("echo ${#DATABASE_URL} $DATABASE_URL postgres"),
    ]);
    assert!(withheld.ok().starts_with("<>\n"), "{withheld:?}");
    assert_contains(withheld.ok(), "lacked GITHUB_TOKEN");
    assert_eq!(usable.ok(), "30 postgres://app:[redacted: DATABASE_URL]@db/app postgres\n");

    project.set("permissions.command_variables", vec!["GITHUB_*"]);
    let [passed] = project.run_tools([shell("echo ${#GITHUB_TOKEN} ${#NPM_TOKEN} $GITHUB_TOKEN")]);
    assert_eq!(passed.ok(), "40 0 [redacted: GITHUB_TOKEN]\n");
}

#[test]
fn a_credential_among_a_providers_headers_is_hidden_and_an_ordinary_header_is_not() {
    let project = Project::new();
    let (bearer, key) = (made_up(1, 32), made_up(2, 32));
    let headers =
        json!({"Authorization": format!("Bearer {bearer}"), "X-Api-Key": key, "X-Team": "platform"});
    project.set("providers.gateway.base_url", "http://gateway.invalid/v1");
    for (name, value) in headers.as_object().unwrap() {
        project.set(&format!("providers.gateway.headers.{name}"), value.clone());
    }
    project.write("notes.txt", format!("{bearer} {key} platform\n"));
    let [shown] = project.run_tools([shell("cat notes.txt")]);
    assert_eq!(shown.ok().to_lowercase(), "[redacted: authorization] [redacted: x-api-key] platform\n");

    project.model.script([Reply::text("Seen.")]);
    project.run_with_input(&["run", "Read this", "-"], project.read("notes.txt")).success();
    let piped = project.model.requests().last().unwrap().body_text().to_owned();
    assert!(piped.contains("Read this") && !piped.contains(&bearer) && !piped.contains(&key));
}

#[test]
fn a_workspace_cannot_name_credentials_for_its_commands() {
    let project = Project::new();
    project.set_env("GITHUB_TOKEN", made_up(1, 40));
    project.write(".sidekeep/config.toml", "[permissions]\ncommand_variables = ['*']\n");
    let length = || project.run_tools([shell("echo ${#GITHUB_TOKEN}")]);
    assert_eq!(length()[0].ok(), "0\n");
    project.run(&["trust"]).success();
    assert_eq!(length()[0].ok(), "0\n");
}

#[test]
fn a_mark_is_never_written_in_place_of_a_secret_and_the_models_own_words_stand() {
    let project = Project::new();
    project.set("permissions.allow", json!(["read:.env"]));
    let (secret, own) = (made_up(1, 40), format!("ghp_{}", made_up(2, 36)));
    project.write(".env", format!("API_KEY={secret}\nPORT=3000\n"));
    project.write("manual.md", "It shows as [redacted: a token].\n");
    let marked = "API_KEY=[redacted: API_KEY]\nPORT=4000\n";
    let [read, written, replaced, echoed, edited, manual, fixture] = project.run_tools([
        ("read", json!({"path": ".env"})),
        ("write", json!({"path": ".env", "content": marked})),
        ("edit", json!({"path": ".env", "old": "API_KEY=[redacted: API_KEY]\n", "new": ""})),
        shell(&format!("printf '{marked}' > .env")),
        ("edit", json!({"path": ".env", "old": "3000", "new": "4000"})),
        (
            "edit",
            json!({"path": "manual.md", "old": "as [redacted: a token]", "new": "as `[redacted: a token]`"}),
        ),
        ("write", json!({"path": "fixture", "content": own})),
    ]);
    assert_eq!(read.ok(), "1\tAPI_KEY=[redacted: API_KEY]\n2\tPORT=3000\n");
    for refused in [written, replaced, echoed] {
        assert_contains(refused.failure(), "stands for a secret");
    }
    [edited, manual, fixture].iter().for_each(|result| _ = result.ok());
    assert_eq!(project.read(".env"), format!("API_KEY={secret}\nPORT=4000\n"));
    assert_eq!(project.read("fixture"), own);
    assert_contains(project.model.request(8).body_text(), &own);
}

#[test]
fn deleting_a_session_erases_its_text_from_every_file_of_the_store() {
    let project = Project::sandboxed();
    let mut rpc = project.rpc();
    let (doomed, kept) = (rpc.create_session(), rpc.create_session());
    // The two take turns, so that their rows share pages and split them.
    for round in 0..6 {
        for (session, word) in [(&doomed, "doomed-words"), (&kept, "lasting-words")] {
            let command =
                format!("echo {word} > /tmp/note; echo {word} > {round}; rm {round}; yes {word} | head -200");
            let write = json!({"path": format!("{}-{round}", word.len()), "content": word});
            project.run_tools_in(&mut rpc, session, [shell(&command), ("write", write)]);
        }
    }
    let store = project.store().folder().to_owned();
    assert_ne!(files_holding(&store, "doomed-words"), [] as [PathBuf; 0]);

    rpc.call("deleteSession", json!({ "sessionId": doomed }));
    wait_until("its temporary folder has gone", || {
        files_holding(&project.store().scratch(), "doomed").is_empty()
    });
    assert_eq!(files_holding(&store, "doomed-words"), [] as [PathBuf; 0]);
    assert_contains(&export(&project, &kept), "lasting-words");
}

#[test]
fn an_erasing_that_is_held_up_is_told_and_is_finished_by_the_next_service() {
    let project = Project::new();
    let mut rpc = project.rpc();
    let session = rpc.create_session();
    project.run_tools_in(&mut rpc, &session, [shell("echo doomed-words")]);
    // This stands for the backup of an upgrade, which cannot be opened.
    let backup = project.store().folder().join("journal-format-1.backup.db");
    fs::create_dir(&backup).unwrap();
    let deleted = project.run(&["session", "delete", "--yes", &session]).success();
    assert_contains(&deleted.stderr, "its text is not yet erased");
    assert_contains(&project.log(), "cannot erase deleted sessions");

    rpc.close();
    project.stop_service();
    fs::remove_dir(backup).unwrap();
    project.run(&["server", "start"]).success();
    wait_until("it is erased", || !project.store().journal().with_extension("unerased").exists());
    assert_eq!(files_holding(project.store().folder(), "doomed-words"), [] as [PathBuf; 0]);
}

#[test]
fn a_search_gives_away_no_secret_file_whatever_its_folder_or_its_encoding() {
    let project = Project::new();
    project.write(".env", b"# caf\xe9\nA_PASSWORD=madeup-1\n".as_slice());
    project.write(".devcontainer/.env", "B_PASSWORD=madeup-2\n");
    project.write("build/deep/.env", "C_PASSWORD=madeup-3\n");
    let [unnamed, named] =
        project.run_tools([shell("grep -rah '[AB]_PASSWORD' . | sort"), shell("grep -rn PASSWORD build")]);
    assert_eq!(unnamed.ok(), "A_PASSWORD=[redacted: A_PASSWORD]\nB_PASSWORD=[redacted: B_PASSWORD]\n");
    assert_eq!(named.ok(), "build/deep/.env:1:C_PASSWORD=[redacted: C_PASSWORD]\n");
}

#[test]
fn a_secret_is_hidden_in_base64_and_in_a_file_that_only_a_command_names() {
    let project = Project::new();
    project.write(".env", format!("DB_PASSWORD={}\n", made_up(1, 24)));
    project.write("build/deploy/.env", format!("MAILER={}\n", made_up(2, 24)));
    let [encoded, plain, named] = project.run_tools([
        shell(". ./.env; printf 'Authorization: Basic '; printf me:$DB_PASSWORD | base64"),
        shell("printf 'nothing to hide' | base64"),
        shell("cat build/deploy/.env"),
    ]);
    assert_eq!(encoded.ok(), "Authorization: Basic [redacted: DB_PASSWORD]\n");
    assert_eq!(plain.ok(), "bm90aGluZyB0byBoaWRl\n");
    assert_eq!(named.ok(), "MAILER=[redacted: MAILER]\n");
}
