//! Loads the plugin that the command line names, by a bundled plugin's name or by a file.

use std::{fs::File, io::Read, path::PathBuf};

use anyhow::{Context, Result};
use davit_operator::cli::process;
use davit_sandbox::{Limits, MAX_COMPONENT_BYTES, Plugin, Sandbox};

#[derive(clap::Args)]
pub struct Loader {
    /// Keep compiled plugins here
    #[arg(long, value_name = "DIR", env = "DAVIT_COMPILE_CACHE")]
    pub compile_cache: Option<PathBuf>,
}

impl Loader {
    pub fn sandbox(self) -> Result<Sandbox> {
        Ok(Sandbox::new(process::compiler(self.compile_cache)?)?)
    }
}

pub fn read(name: &str) -> Result<Vec<u8>> {
    if let Some(bundled) = davit_bundle::component(name) {
        return Ok(bundled.into());
    }
    let mut bytes = Vec::new();
    let read = File::open(name).and_then(|file| file.take(MAX_COMPONENT_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("{name:?} is neither a bundled plugin nor a file that can be read"))?;
    Ok(bytes)
}

pub async fn load(sandbox: &Sandbox, name: &str) -> Result<Plugin> {
    sandbox.load(&read(name)?, Limits::default()).await.context(name.to_owned())
}
