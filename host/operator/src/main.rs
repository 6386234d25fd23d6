//! The pod's binary. It takes `run` as `davit` does, and has none of the tools.

use std::process::ExitCode;

use clap::Parser;
use davit_operator::cli;

/// Davit's operator alone; the davit command has the tools
#[derive(Parser)]
#[command(name = "davit", version)]
enum Command {
    #[command(flatten)]
    Operator(cli::Command),
}

fn main() -> ExitCode {
    cli::main(|Command::Operator(command), invocation| command.run(&invocation))
}
