//! Builds a Go module into a component, with the stock toolchain and no other tool.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};
use wit_parser::Resolve;

use crate::{
    contract::{WIT, WORLD, Workshop},
    tool,
};

/// The SDK's allocator calls `runtime.sbrk`, which the linker allows only without its check of linknames.
const LINKER_FLAGS: &str = "-ldflags=-s -w -checklinkname=0";

pub fn build(folder: &Path) -> Result<Vec<u8>> {
    let (workshop, mut go) = (Workshop::new()?, Command::new("go"));
    go.args(["build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", LINKER_FLAGS, "-o"])
        .arg(workshop.output());
    tool::run(go.current_dir(folder).envs([("GOOS", "wasip1"), ("GOARCH", "wasm")]), "Go 1.26 or later is needed")?;
    componentize(fs::read(workshop.output())?).context("the module is not a valid plugin; does it import the SDK?")
}

/// Go makes a module for WASI preview 1, which the adapter turns into calls of WASI 0.2.
fn componentize(mut module: Vec<u8>) -> Result<Vec<u8>> {
    let mut resolve = Resolve::default();
    let package = resolve.push_str("operator.wit", WIT)?;
    let world = resolve.select_world(&[package], Some(WORLD))?;
    embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)?;
    let encoder = ComponentEncoder::default().module(&module)?;
    encoder.adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?.encode()
}
