use std::fs;
use std::time::Duration;

use scripted_model::Reply as Scripted;
use sidekeep_domain::{Header, KeyCommand};
use sidekeep_protocol::ErrorCode;
use tempfile::TempDir;

use super::*;

/// It can keep files in `$DIR`.
fn command(script: &str, folder: &TempDir) -> KeyCommand {
    let environment =
        [("PATH", "/usr/bin:/bin"), ("DIR", folder.path().to_str().unwrap())].into_iter().collect();
    KeyCommand { program: "sh".to_owned(), arguments: vec!["-c".to_owned(), script.to_owned()], environment }
}

fn bench(command: KeyCommand, script: impl IntoIterator<Item = Scripted>) -> Bench {
    let mut bench = Bench::new(script);
    (bench.endpoint.key, bench.endpoint.provider.api_key_command) = (None, Some(command));
    bench
}

#[tokio::test]
async fn a_commands_key_is_kept_until_it_is_refused_and_is_renewed_once() {
    let folder = TempDir::new().unwrap();
    let counting = command(r#"echo >> $DIR/runs; printf 'key-%s\r\nnotes\n' $(wc -l < $DIR/runs)"#, &folder);
    let (hi, no) = (|| Scripted::text("Hi"), |key| Scripted::error(401, key));
    let bench = bench(counting, [hi(), hi(), no("key-1"), hi(), no("key-2"), no("key-3")]);
    tokio::join!(bench.answer(), bench.answer());
    bench.answer().await;
    assert_eq!(bench.models.command_keys(), [Secret::new("key-2")]);

    let (reply, progress) = bench.ask().await;
    assert_says(reply.as_ref().unwrap_err(), &["providers.local.api_key_command"]);
    assert!(!format!("{reply:?}{progress:?}").contains("key-"));
    let sent = bench
        .server
        .requests()
        .into_iter()
        .map(|request| request.header("authorization").unwrap().to_owned());
    assert_eq!(Vec::from_iter(sent), [1, 1, 1, 2, 2, 3].map(|run| format!("Bearer key-{run}")));
}

#[tokio::test]
async fn a_key_that_is_refused_for_a_listing_is_forgotten() {
    let bench = bench(command("echo stale", &TempDir::new().unwrap()), [Scripted::error(401, "no")]);
    bench.models.list(&bench.endpoint).await.unwrap_err();
    assert_eq!(bench.server.request(1).header("authorization"), Some("Bearer stale"));
    assert_eq!(bench.models.command_keys(), []);
}

#[tokio::test]
async fn a_command_that_gives_no_key_is_reported_without_its_output() {
    let folder = TempDir::new().unwrap();
    let missing = KeyCommand { program: "no-such-SECRET".to_owned(), ..command("", &folder) };
    for (command, expected) in [
        (command("echo SECRET; echo SECRET >&2; exit 3", &folder), "exit status: 3"),
        (command("echo; echo SECRET", &folder), "printed no key"),
        (command("yes SECRET | tr -d '\n'", &folder), "16 KiB"),
        (missing, "cannot be started"),
    ] {
        let bench = bench(command, []);
        let error = bench.refusal().await;
        assert_says(&error, &[expected, "api_key_command"]);
        assert!(error.error_code == ErrorCode::ModelAuth && !error.message.contains("SECRET"));
        assert_eq!(bench.server.request_count(), 0);
    }
}

#[tokio::test]
async fn a_command_that_hangs_is_given_up() {
    let hanging = command("sleep 60", &TempDir::new().unwrap());
    let problem = crate::key_command::run(&hanging, Duration::from_millis(50)).await.unwrap_err();
    assert!(problem.contains("did not end"), "{problem}");
}

#[tokio::test]
async fn an_interrupted_command_ends_with_all_that_it_started() {
    let folder = TempDir::new().unwrap();
    let fifo = folder.path().join("fifo");
    assert!(std::process::Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let bench = bench(command("sleep 600 > $DIR/fifo & wait", &folder), []);
    let opened = tokio::select! {
        _ = bench.ask() => panic!("the command ended"),
        opened = tokio::task::spawn_blocking(|| fs::File::open(fifo)) => opened.unwrap().unwrap(),
    };
    let (sender, closed) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(std::io::read_to_string(opened)));
    closed.recv_timeout(scripted_model::PATIENCE).expect("its child lives on").unwrap();
}

#[tokio::test]
async fn headers_are_sent_replace_ours_and_are_hidden_in_errors() {
    let mut bench = Bench::new([Scripted::error(400, "neither t0ken nor s3cret is right")]);
    let header = |(name, value): (&str, &str)| Header {
        name: name.to_owned(),
        variable: None,
        value: Secret::new(value),
    };
    bench.endpoint.provider.headers =
        [("authorization", "Basic t0ken"), ("x-gate", "s3cret")].map(header).into();
    assert_says(&bench.refusal().await, &["neither [hidden] nor [hidden]"]);
    let request = bench.server.request(1);
    assert_eq!(
        ["authorization", "x-gate"].map(|name| request.header(name).unwrap()),
        ["Basic t0ken", "s3cret"]
    );
}
