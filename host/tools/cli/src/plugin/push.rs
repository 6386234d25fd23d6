//! `davit plugin push`.

use std::io::{Write, stdout};

use anyhow::{Context, Result};
use davit_oci::Repository;
use davit_sandbox::Limits;

use super::{Loader, component};

#[derive(clap::Args)]
#[command(after_help = "The login is that of `docker login`, with its credential helpers.

Example:\n  davit plugin push dist/burn-in.wasm registry.example/burn-in:0.1.0")]
pub struct Args {
    /// A component file, or a bundled plugin's name
    plugin: String,
    /// REGISTRY/NAME:TAG; the tag keeps the registry from discarding it
    reference: String,
    /// The registry has no TLS
    #[arg(long)]
    plain_http: bool,
    /// Print only REGISTRY/NAME@DIGEST, as cosign and `davit plugin manifests` take it
    #[arg(long)]
    print_reference: bool,
    #[command(flatten)]
    loader: Loader,
}

impl Args {
    pub async fn run(self) -> Result<()> {
        let repository = Repository::open_as_user(&self.reference, self.plain_http)?;
        let bytes = component::read(&self.plugin)?;
        self.loader.sandbox()?.load(&bytes, Limits::default()).await.context(self.plugin)?;
        let pinned = repository.push(bytes).await.with_context(|| format!("cannot push to {}", self.reference))?;
        Ok(match self.print_reference {
            true => writeln!(stdout(), "{}@{}", repository.name(), pinned.manifest_digest),
            false => writeln!(stdout(), "{} {}", repository.name(), pinned.component_digest),
        }?)
    }
}
