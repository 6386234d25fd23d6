//! The command line that `davit-operator` and `davit` share.

mod go_flags;
pub mod logging;
mod plugin_flags;
pub mod process;
mod run;

use std::{env, process::ExitCode};

use anyhow::Result;
use clap::{ArgMatches, Parser};
use davit_contract::Manifest;

/// The operator's subcommands, which a binary flattens into its own.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the operator
    Run(Box<run::Args>),
    #[command(name = process::COMPILE, hide = true)]
    Compile { memory_mib: u32 },
}

/// A parsed command line. The bundled plugins' settings are flags that no `derive` knows, so they stay in `matches`.
pub struct Invocation {
    pub parser: clap::Command,
    matches: ArgMatches,
    bundled: Vec<Manifest>,
}

/// Parses the arguments as `C`, which must include [`Command`], calls `run`, and prints its error.
pub fn main<C: Parser>(run: impl FnOnce(C, Invocation) -> Result<ExitCode>) -> ExitCode {
    let parse_and_run = || {
        let bundled = davit_bundle::manifests()?;
        let parser = C::command().mut_subcommand("run", |run| plugin_flags::add_to(run, &bundled));
        let matches = parser.clone().get_matches_from(go_flags::with_two_dashes(&parser, env::args_os()));
        run(C::from_arg_matches(&matches)?, Invocation { parser, matches, bundled })
    };
    parse_and_run().unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

impl Command {
    pub fn run(self, Invocation { matches, bundled, .. }: &Invocation) -> Result<ExitCode> {
        match self {
            Self::Run(args) => {
                process::block_on(run::run(*args, matches.subcommand_matches("run").expect("it was matched"), bundled))
            }
            // The child that compiles only reads and writes its pipes, so it needs no async runtime.
            Self::Compile { memory_mib } => Ok(davit_sandbox::compile_stdin_to_stdout(memory_mib)?.into()),
        }
    }
}
