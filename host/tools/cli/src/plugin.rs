//! `davit plugin`.

mod component;
mod manifests;
mod push;
mod replay;
mod test;

use std::{
    fs,
    io::{Write, stdout},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use davit_author::project::{self, Language};
use davit_common::text::Output;
use davit_sandbox::{Digest, Plugin};

pub use self::component::Loader;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a project in the folder NAME, with a kind of its own and a test
    #[command(after_help = "Example:\n  davit plugin new burn-in && cd burn-in && davit plugin test")]
    New {
        name: String,
        /// The API group of its kind
        #[arg(long, default_value = "example.com")]
        group: String,
        /// The language to write it in
        #[arg(long, default_value = "rust")]
        language: Language,
    },
    /// Build the project in this folder into dist/NAME.wasm
    Build {
        /// First replace the folder sdk with this release's
        #[arg(long)]
        update_sdk: bool,
    },
    /// Print what plugins ask for: permissions, watches and settings
    #[command(
        after_help = "Examples:\n  davit plugin inspect server\n  davit plugin inspect dist/burn-in.wasm -o json\n  davit plugin inspect registry.example/burn-in:0.1.0"
    )]
    Inspect {
        /// Component files, references with a tag or a digest, or names of bundled plugins; by default all bundled ones
        plugins: Vec<String>,
        #[arg(short, long, value_name = "FORMAT", default_value = "text")]
        output: Output,
        /// The registry has no TLS
        #[arg(long)]
        plain_http: bool,
        #[command(flatten)]
        loader: Loader,
    },
    /// Run YAML test cases, against a cluster in memory and simulated BMCs
    Test(test::Args),
    /// Print the CRDs, RBAC, webhook configuration and Plugin that put a component on a cluster
    Manifests(Box<manifests::Args>),
    /// Put a component into an OCI registry
    Push(push::Args),
    /// Write each bundled plugin to DIR/NAME.wasm
    Export { dir: PathBuf },
    /// Run a recorded call offline, and print how its effects differ; fails unless they are the same
    Replay(replay::Args),
    /// Print a test case that repeats a recorded call
    Case(replay::CaseArgs),
}

pub async fn run(command: Command) -> Result<()> {
    let here = Path::new("");
    match command {
        Command::New { name, group, language } => {
            let folder = project::create(here, &name, &group, language)?;
            Ok(writeln!(
                stdout(),
                "Made {0}. Next: cd {0} && {1}davit plugin test",
                folder.display(),
                language.preparation()
            )?)
        }
        Command::Build { update_sdk } => {
            if update_sdk {
                project::update_sdk(here)?;
            }
            let component = tokio::task::spawn_blocking(|| project::build(Path::new("."))).await??;
            Ok(writeln!(stdout(), "{} {}", component.display(), Digest::of(&fs::read(&component)?))?)
        }
        Command::Inspect { plugins, output, plain_http, loader } => inspect(plugins, output, plain_http, loader).await,
        Command::Test(args) => tokio::task::spawn_blocking(|| test::run(args)).await?,
        Command::Manifests(args) => args.print().await,
        Command::Push(args) => args.run().await,
        Command::Export { dir } => {
            let write = |(name, bytes): &(&str, &[u8])| fs::write(dir.join(format!("{name}.wasm")), bytes);
            let written = fs::create_dir_all(&dir).and_then(|()| davit_bundle::PLUGINS.iter().try_for_each(write));
            written.with_context(|| format!("cannot write to {}", dir.display()))
        }
        Command::Replay(args) => replay::run(args).await,
        Command::Case(args) => replay::print_case(args),
    }
}

async fn inspect(mut plugins: Vec<String>, output: Output, plain_http: bool, loader: Loader) -> Result<()> {
    if plugins.is_empty() {
        plugins.extend(davit_bundle::PLUGINS.iter().map(|(name, _)| name.to_string()));
    }
    let sandbox = loader.sandbox()?;
    let loaded =
        futures::future::try_join_all(plugins.iter().map(|name| component::load(&sandbox, name, plain_http))).await?;
    let text = match output {
        Output::Text => loaded.iter().map(davit_author::describe).collect::<Vec<_>>().join("\n"),
        Output::Json => serde_json::to_string_pretty(&Vec::from_iter(loaded.iter().map(Plugin::manifest)))? + "\n",
    };
    Ok(write!(stdout(), "{text}")?)
}

/// Parses a value of `--set`.
fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("expected KEY=VALUE")
}

/// Prints text that quotes plugins, BMCs or users, without the control characters that could drive a terminal.
pub fn print_plain(text: &str) -> Result<()> {
    Ok(write!(stdout(), "{}", text.replace(|c: char| c.is_control() && c != '\n', " "))?)
}
