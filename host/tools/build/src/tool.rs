//! Runs a language's own build tool.

use std::{
    fmt,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

/// The tool has failed, and has printed why. There is nothing to add to that.
#[derive(Debug)]
pub struct BuildFailed;

impl fmt::Display for BuildFailed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the build failed")
    }
}

impl std::error::Error for BuildFailed {}

/// Returns the tool's standard output. `need` says what to install if the tool cannot be started.
pub fn run(command: &mut Command, need: &str) -> Result<Vec<u8>> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {}; {need}", command.get_program().display()))?;
    ensure!(output.status.success(), BuildFailed);
    Ok(output.stdout)
}
