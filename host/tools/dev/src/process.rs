//! Child processes and folders that cannot outlive us.
//!
//! Destructors do not run when a process is killed. So each child gets a small shell beside it
//! that reads from a pipe of ours, and cleans up when the kernel closes that pipe.

use std::{
    ffi::OsStr,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    time::Duration,
};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};

/// The program takes the shell's place and id. `kill 0` reaches just the group made for them.
const TETHER: &str = r#"exec 3<&0 </dev/null; (read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-"#;
/// Tries again, since a child that is being killed may still be writing there.
const JANITOR: &str = r#"read -r _; for _ in 1 2 3 4 5; do rm -rf -- "$0" && exit; sleep 1; done"#;
const POLL: Duration = Duration::from_millis(20);

/// A child that is killed, with its own children, when this is dropped or we end.
pub struct Process(Child);

impl Process {
    /// `configure` adds arguments, environment and output.
    pub fn spawn(program: impl AsRef<OsStr>, configure: impl FnOnce(&mut Command) -> &mut Command) -> Result<Self> {
        let mut command = Command::new("/bin/sh");
        configure(command.args(["-c", TETHER, "tether"]).arg(&program)).stdin(Stdio::piped()).process_group(0);
        Ok(Self(command.spawn().with_context(|| format!("cannot start {}", program.as_ref().display()))?))
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn exit_status(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.0.try_wait()?)
    }

    pub fn signal(&mut self, signal: Signal) -> Result<()> {
        // Once it has been reaped, its id may be somebody else's.
        if self.exit_status()?.is_none() {
            kill_process(Pid::from_child(&self.0), signal)?;
        }
        Ok(())
    }

    pub async fn exited(&mut self) -> Result<ExitStatus> {
        loop {
            match self.exit_status()? {
                Some(status) => return Ok(status),
                None => tokio::time::sleep(POLL).await,
            }
        }
    }

    /// Asks it to end, and waits until it has.
    pub async fn terminate(&mut self) -> Result<ExitStatus> {
        self.signal(Signal::TERM)?;
        self.exited().await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// A private temporary folder that is removed when this is dropped or we end.
pub struct Scratch {
    path: PathBuf,
    janitor: Child,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let path = tempfile::Builder::new().prefix("davit-").permissions(private).tempdir()?.keep();
        let mut janitor = Command::new("/bin/sh");
        janitor.args(["-c", JANITOR]).arg(&path).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { janitor: janitor.process_group(0).spawn()?, path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.janitor.wait().ok();
    }
}
