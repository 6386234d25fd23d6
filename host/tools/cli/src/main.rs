//! The `davit` command.

mod dev;
mod go_flags;
mod logging;
#[cfg(target_env = "gnu")]
mod memory;
mod plugin;
mod plugin_flags;
mod run;
mod sim;

use std::{
    env,
    io::{Write, stdout},
    process::ExitCode,
};

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser};
use davit_observe::{explain, status, ui};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tracing::level_filters::LevelFilter;

/// The argument with which the operator starts itself in order to compile a plugin.
const COMPILE: &str = "compile-from-stdin";

/// A Kubernetes operator whose reconcilers are WebAssembly components
#[derive(Parser)]
#[command(
    name = "davit",
    version,
    after_help = "Examples:
  davit dev                      try it on a simulated fleet
  davit status                   see what is stuck
  davit explain server/node-1    see why
  davit plugin new burn-in       write a reconciler"
)]
enum Command {
    /// Run the operator
    Run(Box<run::Args>),
    /// Run a local control plane, a simulated fleet and the operator, until interrupted
    Dev(dev::Args),
    /// Run the BMC simulator alone
    Sim(sim::Args),
    /// Show an object's recent history, and what it waits for
    Explain(explain::Args),
    /// Show the fleet, rollouts, plugins, and what is stuck
    Status(status::Args),
    /// Serve a live, read-only page of the same on loopback
    Ui(ui::Args),
    /// Write, test and ship plugins
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// Report this machine's addresses to the registry, as the discovery agent
    Probe(davit_probe::Args),
    /// Open a Server's serial console through its BMC
    Console(davit_console::Args),
    /// Copy the metal objects to another cluster
    Move(davit_move::Args),
    /// Print the completion script for a shell
    #[command(after_help = "Example:\n  source <(davit completion bash)")]
    Completion { shell: clap_complete::Shell },
    #[command(name = COMPILE, hide = true)]
    Compile { memory_mib: u32 },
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
    let matches = parser.clone().get_matches_from(arguments);
    let command = Command::from_arg_matches(&matches)?;
    if let Command::Compile { memory_mib } = command {
        return Ok(davit_sandbox::compile_stdin_to_stdout(memory_mib)?.into());
    }
    allow_many_sockets();
    #[cfg(target_env = "gnu")]
    memory::keep_giving_back();
    #[expect(deprecated, reason = "the project uses ring, which lacks post-quantum key exchange")]
    rustls::crypto::ring::default_provider().install_default().ok();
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
                davit_probe::run(args).await
            }
            Command::Console(args) => davit_console::run(args).await,
            Command::Move(args) => davit_move::run(args).await,
            Command::Explain(args) => explain::run(args).await,
            Command::Status(args) => status::run(args).await,
            Command::Ui(args) => ui::run(args).await,
            Command::Completion { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut parser.clone(), "davit", &mut script);
                Ok(stdout().write_all(&script)?)
            }
            Command::Compile { .. } => unreachable!("handled without a runtime"),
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
