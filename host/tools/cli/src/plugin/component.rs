//! Loads the plugin that the command line names, by a bundled plugin's name, a file or a registry reference.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use davit_oci::{Pinned, Repository};
use davit_operator::cli::process;
use davit_sandbox::{Limits, MAX_COMPONENT_BYTES, Plugin, Sandbox};

#[derive(clap::Args)]
pub struct Loader {
    /// Keep compiled plugins here; by default in the user's cache
    #[arg(long, value_name = "DIR", env = "DAVIT_COMPILE_CACHE")]
    pub compile_cache: Option<PathBuf>,
}

impl Loader {
    pub fn sandbox(self) -> Result<Sandbox> {
        Ok(Sandbox::new(process::compiler(self.compile_cache.or_else(davit_testkit::compile_cache))?)?)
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

pub async fn load(sandbox: &Sandbox, name: &str, plain_http: bool) -> Result<Plugin> {
    sandbox.load(&fetch(name, plain_http).await?.bytes, Limits::default()).await.context(name.to_owned())
}

/// A component, and its place in a registry if it has been pulled.
pub struct Fetched {
    pub bytes: Vec<u8>,
    pub origin: Option<(Repository, Pinned)>,
}

/// Like [`read`], and pulls a reference such as `registry.example/name:1.0` unless a file has that name.
pub async fn fetch(name: &str, plain_http: bool) -> Result<Fetched> {
    if !name.contains('/') || !Repository::is_versioned(name) || Path::new(name).exists() {
        return Ok(Fetched { bytes: read(name)?, origin: None });
    }
    let pull = async {
        let repository = Repository::open_as_user(name, plain_http)?;
        let pinned = repository.resolve().await?;
        let bytes = repository.pull(&pinned.component_digest, MAX_COMPONENT_BYTES).await?;
        anyhow::Ok(Fetched { bytes, origin: Some((repository, pinned)) })
    };
    pull.await.with_context(|| format!("cannot pull {name}"))
}
