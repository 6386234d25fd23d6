//! `davit plugin`.

use std::{
    fs,
    io::{Write, stdout},
    path::PathBuf,
};

use anyhow::{Context, Result};
use davit_sandbox::{Compiler, Limits, Sandbox};

use crate::COMPILE;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print what plugins ask for, as a JSON list: settings, permissions, watches and listeners
    Inspect {
        /// Component files, or names of bundled plugins; by default all bundled ones
        plugins: Vec<String>,
        /// Keep compiled plugins here
        #[arg(long, value_name = "DIR", env = "DAVIT_COMPILE_CACHE")]
        compile_cache: Option<PathBuf>,
    },
    /// Write each bundled plugin to DIR/NAME.wasm
    Export { dir: PathBuf },
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Inspect { plugins, compile_cache } => inspect(plugins, compile_cache).await,
        Command::Export { dir } => {
            let write = |(name, bytes): &(&str, &[u8])| fs::write(dir.join(format!("{name}.wasm")), bytes);
            let written = fs::create_dir_all(&dir).and_then(|()| davit_bundle::PLUGINS.iter().try_for_each(write));
            written.with_context(|| format!("cannot write to {}", dir.display()))
        }
    }
}

async fn inspect(mut plugins: Vec<String>, compile_cache: Option<PathBuf>) -> Result<()> {
    if plugins.is_empty() {
        plugins.extend(davit_bundle::PLUGINS.iter().map(|(name, _)| name.to_string()));
    }
    let sandbox = Sandbox::new(Compiler::in_child(std::env::current_exe()?, COMPILE, compile_cache))?;
    let mut manifests = Vec::new();
    for name in plugins {
        let bytes = davit_bundle::component(&name).map_or_else(|| fs::read(&name), |bytes| Ok(bytes.to_vec()));
        let bytes = bytes.with_context(|| format!("{name} is neither a bundled plugin nor a file that can be read"))?;
        manifests.push(sandbox.load(&bytes, Limits::default()).await.context(name)?.manifest().clone());
    }
    Ok(writeln!(stdout(), "{}", serde_json::to_string_pretty(&manifests)?)?)
}
