//! The `davit` command.

mod dev;
mod go_flags;
mod logging;
mod plugin;
mod plugin_flags;
mod run;
mod sim;

use std::{env, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser};
use davit_tools::{console, probe, transfer};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tracing::level_filters::LevelFilter;

/// The argument with which the operator starts itself in order to compile a plugin.
const COMPILE: &str = "compile-from-stdin";

/// A Kubernetes operator whose reconcilers are WebAssembly components
#[derive(Parser)]
#[command(name = "davit", version)]
enum Command {
    /// Run the operator
    Run(Box<run::Args>),
    /// Run a local control plane, a simulated fleet and the operator, until interrupted
    Dev(dev::Args),
    /// Run the BMC simulator alone
    Sim(sim::Args),
    /// Work with plugins
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// Report this machine's addresses to the registry, as the discovery agent
    Probe(probe::Args),
    /// Open a Server's serial console through its BMC
    Console(console::Args),
    /// Copy the metal objects to another cluster
    Move(transfer::Args),
    #[command(name = COMPILE, hide = true)]
    Compile,
}

fn main() -> ExitCode {
    dispatch().unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn dispatch() -> Result<ExitCode> {
    let bundled = davit_bundle::manifests()?;
    let parser = Command::command().mut_subcommand("run", |run| plugin_flags::add_to(run, &bundled));
    let arguments = go_flags::with_two_dashes(&parser, env::args_os());
    let matches = parser.get_matches_from(arguments);
    let command = Command::from_arg_matches(&matches)?;
    if let Command::Compile = command {
        return Ok(davit_sandbox::compile_stdin_to_stdout()?.into());
    }
    allow_many_sockets();
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(async {
        match command {
            Command::Run(args) => {
                run::run(*args, matches.subcommand_matches("run").expect("it was matched"), &bundled).await
            }
            Command::Dev(args) => dev::run(args).await,
            Command::Sim(args) => sim::run(args).await,
            Command::Plugin(command) => plugin::run(command).await,
            Command::Probe(args) => {
                logging::to_console(LevelFilter::INFO);
                probe::run(args).await
            }
            Command::Console(args) => console::run(args).await,
            Command::Move(args) => transfer::run(args).await,
            Command::Compile => unreachable!("handled without a runtime"),
        }
    });
    runtime.shutdown_background();
    result.map(|()| ExitCode::SUCCESS)
}

/// A fleet needs more than the usual soft limit of 1,024. If this fails, a small one still runs.
fn allow_many_sockets() {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).ok();
}
