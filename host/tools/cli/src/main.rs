//! The `davit` command, which has the operator and all the tools.

mod cordon;
mod dev;
mod plugin;
mod policy;
mod sim;
mod virtual_machines;

use std::{
    io::{Write, stdout},
    process::ExitCode,
};

use anyhow::Result;
use clap::Parser;
use davit_author::project::BuildFailed;
use davit_observe::{explain, status, ui};
use davit_operator::cli::{self, logging, process};
use tracing::level_filters::LevelFilter;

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
    #[command(flatten)]
    Operator(cli::Command),
    #[command(flatten)]
    Tool(Box<Tool>),
}

#[derive(clap::Subcommand)]
enum Tool {
    /// Run a local control plane, a simulated fleet and the operator, until interrupted
    Dev(dev::Args),
    /// Run the BMC simulator alone
    Sim(sim::Args),
    /// Turn a spreadsheet of BMC addresses and logins into BMCs and their secrets
    Import(davit_fleet::import::Args),
    /// List Servers by their hardware, firmware and health
    Servers(davit_fleet::servers::Args),
    /// Show an object's recent history, and what it waits for
    Explain(explain::Args),
    /// Show the fleet, rollouts, plugins, and what is stuck
    Status(status::Args),
    /// Serve a live, read-only page of the same on loopback
    Ui(ui::Args),
    /// Plan, show, pause, resume or abort the rollout of a firmware Set
    #[command(subcommand)]
    Rollout(davit_rollout::Command),
    /// Check an installation, or say what Davit can and cannot do with one BMC
    Doctor(davit_doctor::Args),
    /// Write, test and ship plugins
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// Check Policies
    #[command(subcommand)]
    Policy(policy::Command),
    /// Report this machine's addresses to the registry, as the discovery agent
    Probe(davit_probe::Args),
    /// Open a Server's serial console through its BMC
    Console(davit_console::Args),
    /// Keep new claims from binding a Server; one that holds it stays
    Cordon(cordon::Args),
    /// Let claims bind a cordoned Server again
    Uncordon(cordon::Args),
    /// Copy the metal objects to another cluster
    Move(davit_move::Args),
    /// Print the completion script for a shell
    #[command(after_help = "Example:\n  source <(davit completion bash)")]
    Completion { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    cli::main(|command, invocation| match command {
        Command::Operator(command) => command.run(&invocation),
        Command::Tool(tool) => match process::block_on(run(*tool, invocation.parser)) {
            // The compiler has said why, and its error is to be the last word.
            Err(error) if error.is::<BuildFailed>() => Ok(ExitCode::FAILURE),
            ended => ended,
        },
    })
}

async fn run(tool: Tool, mut parser: clap::Command) -> Result<()> {
    match tool {
        Tool::Dev(args) => dev::run(args).await,
        Tool::Sim(args) => sim::run(args).await,
        Tool::Plugin(command) => plugin::run(command).await,
        Tool::Policy(command) => policy::run(command),
        Tool::Probe(args) => {
            logging::to_console(LevelFilter::INFO);
            davit_probe::run(args).await
        }
        Tool::Console(args) => davit_console::run(args).await,
        Tool::Cordon(args) => cordon::run(args, true).await,
        Tool::Uncordon(args) => cordon::run(args, false).await,
        Tool::Move(args) => davit_move::run(args).await,
        Tool::Rollout(command) => davit_rollout::run(command).await,
        Tool::Doctor(args) => davit_doctor::run(args).await,
        Tool::Import(args) => davit_fleet::import::run(args).await,
        Tool::Servers(args) => davit_fleet::servers::run(args).await,
        Tool::Explain(args) => explain::run(args).await,
        Tool::Status(args) => status::run(args).await,
        Tool::Ui(args) => ui::run(args).await,
        Tool::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut parser, "davit", &mut script);
            Ok(stdout().write_all(&script)?)
        }
    }
}
