//! Builds a Python project into a component, with componentize-py.

use std::{fs, path::Path, process::Command};

use anyhow::Result;

use crate::{
    contract::{WORLD, Workshop},
    tool,
};

const TOOL: &str = "componentize-py";
/// The SDK's module that implements the exports. It imports the project's `plugin.py`.
const ENTRY: &str = "davit_component";

pub fn build(folder: &Path) -> Result<Vec<u8>> {
    let (workshop, mut command) = (Workshop::new()?, componentize_py(&folder.canonicalize()?));
    command.args(["--quiet", "-w", WORLD, "-d"]).arg(workshop.wit());
    command.args(["componentize", "-p", ".", "-p", "sdk", ENTRY, "-o"]).arg(workshop.output()).current_dir(folder);
    tool::run(&mut command, "run `pip install componentize-py==0.25.1`")?;
    Ok(fs::read(workshop.output())?)
}

/// Prefers the tool in the project's `.venv`, whose packages the plugin can then import.
fn componentize_py(folder: &Path) -> Command {
    let venv = folder.join(".venv");
    let own = venv.join("bin").join(TOOL);
    if !own.is_file() {
        return Command::new(TOOL);
    }
    let mut command = Command::new(own);
    command.env("VIRTUAL_ENV", venv);
    command
}
