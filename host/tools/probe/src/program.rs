//! Runs a helper program under a time limit, so that a stuck one cannot hold up the registration.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, ensure};
use tokio::{process::Command, time::timeout};

const TIME_LIMIT: Duration = Duration::from_secs(10);

/// Returns what the program printed. Invalid UTF-8 is replaced, since switches and firmware supply some of the text.
pub async fn output(program: &Path, arguments: &[&str]) -> Result<String> {
    let name = program.display();
    let output = timeout(TIME_LIMIT, Command::new(program).args(arguments).kill_on_drop(true).output())
        .await
        .with_context(|| format!("{name} did not finish in {TIME_LIMIT:?}"))?
        .with_context(|| format!("cannot run {name}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{name} ended with {}: {}", output.status, complaint.trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_failure_quotes_the_program() {
        let error = output("sh".as_ref(), &["-c", "echo no daemon >&2; exit 3"]).await.unwrap_err();
        assert_eq!(error.to_string(), "sh ended with exit status: 3: no daemon");
    }

    #[tokio::test(start_paused = true)]
    async fn a_stuck_program_is_given_up() {
        let error = output("sleep".as_ref(), &["600"]).await.unwrap_err();
        assert_eq!(error.to_string(), "sleep did not finish in 10s");
    }
}
