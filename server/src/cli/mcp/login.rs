//! `sidekeep mcp login`: asks for a server's inputs, and sees its OAuth login through.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::{Command, Stdio};

use sidekeep_domain::{Environment, McpInput, McpServer};
use sidekeep_mcp::{PendingLogin, Surroundings};
use tokio::signal::ctrl_c;

use crate::cli::failure::Failure;
use crate::cli::input::silence::Silence;
use crate::cli::output;

pub async fn log_in(
    server: &McpServer,
    root: &Path,
    surroundings: &Surroundings,
    opens_browser: bool,
) -> Result<(), Failure> {
    // Ctrl-C is caught, so that the terminal gets its echo back.
    tokio::select! {
        done = steps(server, root, surroundings, opens_browser) => done,
        _ = ctrl_c() => Err(Failure::interrupted("the login was interrupted")),
    }
}

async fn steps(
    server: &McpServer,
    root: &Path,
    surroundings: &Surroundings,
    opens_browser: bool,
) -> Result<(), Failure> {
    let (name, vault) = (&server.name, &surroundings.vault);
    let mut given = Vec::new();
    for input in server.inputs() {
        given.extend(ask(input, vault.has_input(root, name, &input.id)).await?.map(|value| (input, value)));
    }
    if !given.is_empty() {
        vault.save_inputs(root, name, &given).map_err(Failure::failed)?;
    }

    let begun = PendingLogin::begin(server, root, surroundings).await;
    let Some(login) = begun.map_err(|problem| Failure::failed(format!("the MCP server {name} {problem}")))?
    else {
        output::line(if given.is_empty() {
            format!("{name} takes no login")
        } else {
            format!("Saved the inputs of {name}")
        })?;
        return Ok(());
    };
    output::line(format!("Log in to {name} at this address:"))?;
    // It is written as it is, so that no terminal's width breaks it. A parsed address has no control characters.
    output::write(&format!("{}\n", login.address))?;
    output::line("If the browser is on another machine, paste the address at which it ends up.")?;
    if opens_browser {
        open_browser(login.address.as_str(), &surroundings.inherited);
    }
    let pasted = async {
        loop {
            match read_line().await {
                Some(line) if line.is_empty() => {}
                Some(line) => return line,
                None => std::future::pending().await,
            }
        }
    };
    login
        .finish(pasted)
        .await
        .map_err(|problem| Failure::failed(format!("cannot log in to {name}: {problem}")))?;
    output::line(format!("Logged in to {name}"))?;
    Ok(())
}

/// Gives `None` where an empty answer leaves the input as it is.
async fn ask(input: &McpInput, is_saved: bool) -> Result<Option<String>, Failure> {
    let fallback = match &input.default {
        _ if is_saved => " [Enter keeps the saved one]".to_owned(),
        Some(default) => format!(" [{default}]"),
        None => String::new(),
    };
    let silence = input.is_password.then(Silence::begin);
    output::ask(&format!("{}{fallback}: ", input.description));
    let line = read_line().await.filter(|line| !line.is_empty());
    if silence.is_some() || !io::stdin().is_terminal() {
        output::end_question();
    }
    match line {
        None if fallback.is_empty() => Err(Failure::usage(format!("no value was given for {}", input.id))),
        line => Ok(line),
    }
}

/// Gives `None` at the end of the input.
async fn read_line() -> Option<String> {
    let read = || io::stdin().lines().next()?.ok().map(|line| line.trim().to_owned());
    tokio::task::spawn_blocking(read).await.ok()?
}

/// The address has been printed, so it does not matter if no browser opens.
fn open_browser(address: &str, environment: &Environment) {
    let usual = if cfg!(target_vendor = "apple") { "open" } else { "xdg-open" };
    let mut browser = Command::new(environment.get("BROWSER").unwrap_or(usual));
    browser.arg(address).current_dir(environment.home()).env_clear().envs(environment.iter());
    if let Ok(mut started) = browser.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
    {
        std::thread::spawn(move || started.wait());
    }
}
