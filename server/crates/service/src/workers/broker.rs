//! Serves a command's requests to sign and to use SSH, and lets it have the logins of private registries.

use std::convert::Infallible;
use std::future::pending;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use sidekeep_domain::{Environment, ToolOutcome};
use sidekeep_files::text::add_note;
use sidekeep_network::{Mailbox, Wish};
use sidekeep_protocol::SessionId;
use sidekeep_protocol::facts::Access;
use sidekeep_runner::Waiting;
use sidekeep_sandbox::broker::{Frame, Request, SOCKET, signs_commits};
use sidekeep_sandbox::{LOGIN_VARIABLES, Reach, Sandbox};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::OwnedWriteHalf;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tracing::warn;

use super::Assignment;
use super::asker::Asker;
use crate::secrets::Secrets;

const REQUEST_BYTES: u64 = 64 << 10;
/// The requests of one command that are served at once. Others wait.
const AT_ONCE: usize = 16;
const LAST_ERRORS: Duration = Duration::from_millis(250);
const REGISTRIES: &str = "registries";
/// How a command tells git not to sign.
const UNSIGNED: [&str; 5] = ["--no-gpg-sign", "gpgsign=false", "gpgsign=0", "gpgsign=no", "gpgsign=off"];

pub struct Broker<'a> {
    pub root: &'a Path,
    /// The environment for the user's own programs.
    pub environment: Environment,
    /// The folders besides the workspace that the command may write to.
    pub writable: &'a [String],
    pub spool: &'a Path,
    pub approver: Approver<'a>,
}

/// Where a command asks for permission to use a credential.
pub enum Approver<'a> {
    ThroughItsCall(&'a Asker),
    /// A background command outlives its call, so it asks where it asks for hosts.
    ByMailbox {
        mailbox: Mailbox,
        session: &'a SessionId,
        id: &'a str,
    },
}

impl Approver<'_> {
    async fn ask(&self, name: String) -> Result<(), String> {
        match self {
            Self::ThroughItsCall(asker) => asker.permit(Access::Credential { name }).await,
            Self::ByMailbox { mailbox, session, id } => {
                let (session, id, wish) = ((*session).clone(), (*id).to_owned(), Wish::Credential(name));
                let (mailbox, request) = (mailbox.clone(), sidekeep_network::Request { session, id, wish });
                let dropped = CancellationToken::new();
                let _guard = dropped.clone().drop_guard();
                let ask = move || mailbox.ask(&request, || !dropped.is_cancelled());
                tokio::task::spawn_blocking(ask).await.map_err(|error| error.to_string())?
            }
        }
    }
}

pub fn listen(folder: &Path) -> Option<UnixListener> {
    let listener = sidekeep_host::socket::listen_in(folder, SOCKET);
    listener.inspect_err(|error| warn!(%error, "cannot serve signing and SSH")).ok()
}

impl Broker<'_> {
    /// It never ends. Dropping it ends the programs that it has started.
    pub async fn serve(self, listener: Option<UnixListener>) -> Infallible {
        let Some(listener) = listener else { return pending().await };
        let turn = Mutex::new(());
        let mut served = FuturesUnordered::new();
        loop {
            tokio::select! {
                Ok((stream, _)) = listener.accept(), if served.len() < AT_ONCE => served.push(self.answer(stream, &turn)),
                Some(_) = served.next() => {}
                else => return pending().await,
            }
        }
    }

    async fn answer(&self, stream: UnixStream, turn: &Mutex<()>) -> io::Result<()> {
        let (input, output) = stream.into_split();
        let mut input = BufReader::new(input);
        let output = Mutex::new(output);
        let mut line = String::new();
        (&mut input).take(REQUEST_BYTES).read_line(&mut line).await?;
        let permitted = self.permit(&line, turn).await;
        send(&output, Frame::Begin, &[]).await?;
        let ran = match permitted {
            Ok(request) => self.run(request, input, &output).await.map_err(|error| error.to_string()),
            Err(refusal) => Err(refusal),
        };
        if let Err(why) = &ran {
            send(&output, Frame::Errors, format!("sidekeep: {why}\n").as_bytes()).await?;
        }
        send(&output, Frame::Exit, &[ran.unwrap_or(1)]).await
    }

    async fn permit(&self, line: &str, turn: &Mutex<()>) -> Result<Request, String> {
        let request: Request = serde_json::from_str(line).map_err(|error| error.to_string())?;
        let name = request.credential().ok_or("only git's own calls are run outside the sandbox")?;
        let _turn = turn.lock().await;
        let _waiting = Waiting::begin(self.spool);
        let refusal = |why| format!("the user's keys may not be used here: {why}. Do not work around that");
        self.approver.ask(name).await.map(|()| request).map_err(refusal)
    }

    async fn run(
        &self,
        request: Request,
        mut input: impl AsyncRead + Unpin,
        output: &Mutex<OwnedWriteHalf>,
    ) -> io::Result<u8> {
        let spare = tempfile::tempdir_in(self.spool)?;
        let (root, environment, folder) =
            (self.root.to_owned(), self.environment.clone(), spare.path().to_owned());
        let writable = self.writable.to_vec();
        let prepare = move || {
            let trusted = Reach::of(&root, &writable, &environment).trusted_variables(&environment);
            request.command(&root, &trusted, &folder)
        };
        let command = tokio::task::spawn_blocking(prepare).await??;
        let mut command = tokio::process::Command::from(command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn()?;
        let (Some(mut stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let feed = async move {
            tokio::io::copy(&mut input, &mut stdin).await.ok();
            drop(stdin);
            pending::<Infallible>().await
        };
        let errors = async {
            pass_on(stderr, Frame::Errors, output).await.ok();
        };
        let finish = async {
            pass_on(stdout, Frame::Output, output).await?;
            child.wait().await
        };
        // An agent that the program has started can hold its errors open for ever.
        let both = async {
            tokio::pin!(errors, finish);
            tokio::select! {
                () = &mut errors => finish.await,
                status = &mut finish => {
                    tokio::time::timeout(LAST_ERRORS, errors).await.ok();
                    status
                }
            }
        };
        let status = tokio::select! {
            status = both => status?,
            never = feed => match never {},
        };
        Ok(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
    }
}

async fn pass_on(
    mut stream: impl AsyncRead + Unpin,
    frame: Frame,
    output: &Mutex<OwnedWriteHalf>,
) -> io::Result<()> {
    let mut piece = vec![0; 64 << 10];
    loop {
        match stream.read(&mut piece).await? {
            0 => return Ok(()),
            length => send(output, frame, &piece[..length]).await?,
        }
    }
}

async fn send(output: &Mutex<OwnedWriteHalf>, frame: Frame, data: &[u8]) -> io::Result<()> {
    let frame = [&[frame as u8][..], &(data.len() as u32).to_le_bytes(), data].concat();
    output.lock().await.write_all(&frame).await
}

impl Assignment {
    /// A model that meets a refusal is quick to commit unsigned, which the user has never asked for. This blocks.
    pub(super) fn refuse_unsigned(&self, command: &str) -> Option<String> {
        let command = command.to_lowercase();
        let is_unsigned = command.contains("git ") && UNSIGNED.iter().any(|sign| command.contains(sign));
        (is_unsigned && signs_commits(&self.root, &self.reach().trusted_variables(&self.environment))).then(|| {
            "the user signs their commits, so nothing ran. Leave signing on: it works in the sandbox. If the user wants \
             it off, ask with `unsandboxed: true`"
                .to_owned()
        })
    }

    /// Only an answer or a rule gives the logins. A policy that asks nothing does not.
    pub(super) fn has_logins(&self, asker: &Asker) -> bool {
        let access = Access::Credential { name: REGISTRIES.to_owned() };
        self.commands.scratch.logins().exists() || asker.has_a_rule_for(&access)
    }

    /// The user's variables, less the credentials that a command may not have.
    pub(super) fn variables_for_a_command(&self, keys: &Secrets, sandbox: Option<&Sandbox>) -> Environment {
        let mut passed = self.config.exposure.command_variables.to_vec();
        if sandbox.is_some_and(|sandbox| sandbox.logins) {
            passed.extend(LOGIN_VARIABLES.map(str::to_owned));
            passed.extend(sidekeep_network::variables_with_logins(&self.environment));
        }
        let variables = keys.withhold_credentials(&self.config, &self.environment, &passed);
        // Outside the sandbox no proxy adds the login, and a command can read the user's settings anyway.
        match sandbox.is_some_and(|sandbox| !sandbox.logins) {
            true => sidekeep_network::without_logins_in_addresses(&variables, &passed),
            false => variables,
        }
    }

    /// Asks for a login that the proxy cannot add. A package manager reads its settings as it starts, so this
    /// question can only come once it has been refused.
    pub(super) async fn offer_logins(&self, sandbox: &Sandbox, asker: &Asker, outcome: &mut ToolOutcome) {
        if !sandbox.lacked_a_login(&self.root, &self.environment, outcome) {
            return;
        }
        let allow = || std::fs::write(self.commands.scratch.logins(), "").map_err(|error| error.to_string());
        let note = match asker
            .permit(Access::Credential { name: REGISTRIES.to_owned() })
            .await
            .and_then(|()| allow())
        {
            Ok(()) => {
                "The registry wants a login, and commands now have the user's. Run this one again.".to_owned()
            }
            Err(why) => format!("The registry wants a login, and commands do not get the user's: {why}."),
        };
        add_note(&mut outcome.output, &note);
    }
}
