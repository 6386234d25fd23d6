//! Child processes and temporary folders that cannot outlive this process.
//!
//! Destructors do not run when a process is killed. So each child and each folder gets a small shell that reads from a
//! pipe to this process, and cleans up when the kernel closes that pipe.

use std::{
    ffi::OsStr,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    time::Duration,
};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};

/// Runs a program, and kills it when the pipe on standard input closes. The program replaces the shell and keeps its
/// process id. `kill 0` reaches only the process group that was made for the two.
const KILL_WITH_PARENT: &str =
    r#"exec 3<&0 </dev/null; (read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-"#;
/// Removes a folder when the pipe on standard input closes. The script retries, because a child that is being killed
/// may still be writing there.
const REMOVE_WITH_PARENT: &str = r#"read -r _; for _ in 1 2 3 4 5; do rm -rf -- "$0" && exit; sleep 1; done"#;
const POLL: Duration = Duration::from_millis(20);

/// A child process that is killed, with its own children, when this value is dropped or the parent process ends.
pub struct Process(Child);

impl Process {
    /// Starts the program. `configure` adds arguments, environment and output.
    pub fn spawn(program: impl AsRef<OsStr>, configure: impl FnOnce(&mut Command) -> &mut Command) -> Result<Self> {
        let mut command = Command::new("/bin/sh");
        configure(command.args(["-c", KILL_WITH_PARENT, "tether"]).arg(&program))
            .stdin(Stdio::piped())
            .process_group(0);
        Ok(Self(command.spawn().with_context(|| format!("cannot start {}", program.as_ref().display()))?))
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn exit_status(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.0.try_wait()?)
    }

    pub fn signal(&mut self, signal: Signal) -> Result<()> {
        // A child that has been reaped gets no signal, because its id may belong to another process.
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

    /// Sends SIGTERM, and waits until the child has exited.
    pub async fn terminate(&mut self) -> Result<ExitStatus> {
        self.signal(Signal::TERM)?;
        self.exited().await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // `wait` first closes the pipe, which makes the shell kill the rest of the process group.
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// A private temporary folder that is removed when this value is dropped or the process ends.
pub struct Scratch {
    path: PathBuf,
    cleanup: Child,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let path = tempfile::Builder::new().prefix("davit-").permissions(private).tempdir()?.keep();
        let mut cleanup = Command::new("/bin/sh");
        cleanup
            .args(["-c", REMOVE_WITH_PARENT])
            .arg(&path)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        Ok(Self { cleanup: cleanup.process_group(0).spawn()?, path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.cleanup.wait().ok();
    }
}
