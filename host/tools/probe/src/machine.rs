//! The sources that the agent learns about a machine from.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::interfaces::{self, Interface};

pub struct Machine {
    pub interfaces: Vec<Interface>,
    /// The folder that holds `sys`, `proc`, `run` and `usr`.
    pub root: PathBuf,
    pub lldpctl: PathBuf,
    pub ethtool: PathBuf,
}

impl Machine {
    /// Returns the machine that this process runs on.
    pub fn local() -> Result<Self> {
        let root = PathBuf::from("/");
        let interfaces = interfaces::list(&root).context("cannot list the network interfaces")?;
        Ok(Self { interfaces, root, lldpctl: "lldpctl".into(), ethtool: "ethtool".into() })
    }
}
