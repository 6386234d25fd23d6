//! The contract as the other languages' tools take it.

use std::{fs, path::PathBuf};

use anyhow::Result;
use tempfile::TempDir;

pub const WIT: &str = include_str!("../../../../wit/operator.wit");
pub const WORLD: &str = "plugin";

/// A temporary folder with the WIT, and room for a tool's output.
pub struct Workshop(TempDir);

impl Workshop {
    pub fn new() -> Result<Self> {
        let workshop = Self(tempfile::tempdir()?);
        fs::create_dir(workshop.wit())?;
        fs::write(workshop.wit().join("operator.wit"), WIT)?;
        Ok(workshop)
    }

    pub fn wit(&self) -> PathBuf {
        self.0.path().join("wit")
    }

    pub fn output(&self) -> PathBuf {
        self.0.path().join("plugin.wasm")
    }
}
