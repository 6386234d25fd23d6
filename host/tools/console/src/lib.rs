//! `davit console`: connects the user's terminal to a Server's serial console, through the SSH service of its BMC.
//!
//! `access` reads the BMC's address and login from the cluster, `login` connects once `host_keys` accepts the host, and
//! `session` relays keys and output.

mod access;
mod host_keys;
mod login;
mod session;
mod terminal;

use std::{fs::File, io, os::fd::AsFd, path::PathBuf};

use anyhow::{Context, Result, anyhow};
use davit_contract::parse_bool;
use tokio::{io::AsyncWrite, signal::unix::SignalKind, time::timeout};

pub use self::access::Access;
use self::{host_keys::HostKeys, session::Session, terminal::Terminal};
use davit_common::{kubernetes, signals, text::printable};

#[derive(clap::Args)]
pub struct Args {
    /// The Server's name
    server: String,
    #[command(flatten)]
    connection: kubernetes::Connection,
    /// The number of the machine's serial port
    #[arg(long, value_name = "NUMBER", default_value_t = 1)]
    serial_console_number: u32,
    /// The BMC's SSH port; by default its consoleProtocol.port if that is for SSH, or else 22
    #[arg(long, value_name = "PORT", value_parser = clap::value_parser!(u16).range(1..))]
    ssh_port: Option<u16>,
    /// The file in which the BMC's host key is recorded
    #[arg(long, value_name = "FILE", default_value = "~/.ssh/known_hosts")]
    known_hosts_file: PathBuf,
    /// Do not check the host key, and send the password to whoever answers at the BMC's address
    #[arg(long, value_name = "BOOL", value_parser = parse_bool, action = clap::ArgAction::Set)]
    #[arg(num_args = 0..=1, require_equals = true, default_value = "false", default_missing_value = "true")]
    skip_host_key_validation: bool,
}

pub async fn run(args: Args) -> Result<()> {
    // These signals are caught, because by default they would end the process with the terminal still in raw mode.
    let fatal = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit()];
    let keyboard = io::stdin().as_fd().try_clone_to_owned()?.into();
    run_on(args, keyboard, tokio::io::stdout(), signals::any_of(&fatal)?).await
}

/// Runs the command with the given input and output, until the console ends or `stop` completes.
pub async fn run_on(
    args: Args,
    keyboard: File,
    screen: impl AsyncWrite + Unpin,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    tokio::select! {
        ended = attach(args, keyboard, screen) => ended.map_err(|error| anyhow!(printable(format!("{error:#}")))),
        () = stop => Ok(()),
    }
}

async fn attach(args: Args, keyboard: File, screen: impl AsyncWrite + Unpin) -> Result<()> {
    let cluster = args.connection.connect().await?;
    let access = Access::resolve(&cluster, &args.server, args.ssh_port).await?;
    let host_keys = if args.skip_host_key_validation {
        HostKeys::Any
    } else {
        HostKeys::recorded_in(&args.known_hosts_file, &access)?
    };
    let terminal = Terminal::from_input(&keyboard)?;
    let open = async {
        let connection = login::connect(&access, host_keys).await?;
        let size = terminal.as_ref().map(Terminal::size).unwrap_or_default();
        Session::open(connection, args.serial_console_number, size).await
    };
    let timed_out = |_| Err(anyhow!("no answer in {:?}", login::TIMEOUT));
    let session = timeout(login::TIMEOUT, open).await.unwrap_or_else(timed_out);
    let session = session.with_context(|| format!("cannot open the console at {access}"))?;
    let _raw = terminal
        .as_ref()
        .map(|terminal| {
            eprintln!("Connected to {}. To leave, type Enter, ~ and a full stop.", printable(&access));
            terminal.make_raw()
        })
        .transpose()?;
    session.relay(tokio::fs::File::from_std(keyboard), screen, terminal.as_ref()).await
}
