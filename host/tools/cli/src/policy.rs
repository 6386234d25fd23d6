//! `davit policy`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use davit_author::policy_check::{Report, check};

use crate::plugin::print_plain;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find the mistakes in Policies, with no cluster; fails if there are any
    #[command(after_help = "Example:\n  davit policy check policies/*.yaml crds/my-kind.yaml")]
    Check {
        /// YAML or JSON files with Policies, and with the definitions of any further kinds that they name
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
}

pub fn run(Command::Check { files }: Command) -> Result<()> {
    let reports = check(&files)?;
    ensure!(!reports.is_empty(), "the files have no Policy");
    for Report { file, name, problems, unchecked } in &reports {
        let verdict = if problems.is_empty() { "ok" } else { "FAILED" };
        let notes = unchecked.iter().map(|kind| format!("note: only a cluster can tell whether {kind} exists"));
        let lines: String = problems.iter().cloned().chain(notes).map(|line| format!("        {line}\n")).collect();
        print_plain(&format!("{verdict:8}{}: Policy {name}\n{lines}", file.display()))?;
    }
    let failures = reports.iter().filter(|report| !report.problems.is_empty()).count();
    ensure!(failures == 0, "{failures} of {} Policies have mistakes", reports.len());
    Ok(())
}
