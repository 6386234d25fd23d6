//! Checks that what was built, written or stored for a release still works. `tests/released` holds the data.

mod components;
mod interfaces;
mod objects;

use davit_tests::run;
use tokio::process::Command;

use crate::DAVIT;

/// Runs a command that needs no cluster, and returns what it printed.
async fn davit<T: AsRef<std::ffi::OsStr>>(arguments: impl IntoIterator<Item = T>) -> String {
    let mut command = Command::new(DAVIT);
    run(command.args(arguments)).await.unwrap_or_else(|printed| panic!("{command:?}: {printed}"))
}
