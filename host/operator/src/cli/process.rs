//! Sets up the process for a command: its limits, its allocator, its TLS provider and its async runtime.

use std::{env, fs, io, path::PathBuf, process::ExitCode};

use anyhow::Result;
use davit_sandbox::Compiler;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

/// The hidden subcommand with which the binary starts itself in order to compile a plugin.
pub(crate) const COMPILE: &str = "compile-from-stdin";

/// Prepares the process, and runs the command to its end.
pub fn block_on(command: impl Future<Output = Result<()>>) -> Result<ExitCode> {
    allow_many_sockets();
    #[cfg(target_env = "gnu")]
    keep_returning_memory();
    #[expect(deprecated, reason = "the project uses ring, which lacks post-quantum key exchange")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(command);
    runtime.shutdown_background();
    result.map(|()| ExitCode::SUCCESS)
}

/// Makes a compiler that runs this binary as a child, so that a huge component cannot exhaust the process.
pub fn compiler(cache: Option<PathBuf>) -> io::Result<Compiler> {
    // On Linux, this path leads to the running build even after its file has been replaced.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()? };
    Ok(Compiler::in_child(program, COMPILE, cache))
}

/// Returns the memory limit of the container that this process runs in, if it has one.
pub(crate) fn container_memory_limit() -> Option<usize> {
    // Without a limit, cgroup v2 says "max", and v1 gives a number beyond any machine.
    let files = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    let limit: usize = files.into_iter().find_map(|file| fs::read_to_string(file).ok())?.trim().parse().ok()?;
    (limit < 1 << 50).then_some(limit)
}

/// Completes on SIGINT or SIGTERM, which are caught from this call on.
pub(crate) fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Raises the soft limit on open files, usually 1,024, which a fleet exceeds. If that fails, a small fleet still runs.
fn allow_many_sockets() {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).ok();
}

/// Has glibc return free memory every ten seconds. It would otherwise keep a burst's peak, which counts against the pod.
#[cfg(target_env = "gnu")]
fn keep_returning_memory() {
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(std::time::Duration::from_secs(10));
            // SAFETY: `malloc_trim` takes no pointer, and any thread may call it.
            #[allow(unsafe_code)]
            unsafe {
                libc::malloc_trim(0)
            };
        }
    });
}
