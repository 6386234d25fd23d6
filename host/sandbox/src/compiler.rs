//! Compiles components, and keeps the machine code by digest.

use std::{
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Read, Write},
    path::PathBuf,
    process::Stdio,
};

use davit_budget::Budget;
use davit_services::{Digest, one_line};
use rustix::process::{Resource, Rlimit, setrlimit};
use tokio::{io::AsyncWriteExt, process::Command, sync::Semaphore};
use wasmtime::{Config, Engine, component::Component};

use crate::{
    LoadError,
    code_file::{self, Code},
    disk_cache,
    limits::MAX_COMPONENT_BYTES,
};

const MAX_CPU_SECONDS: u64 = 300;
const DEFAULT_MEMORY_MIB: u32 = 2048;
const CONCURRENT_COMPILES: usize = 2;

/// Turns components into machine code, in this process or in a child with limits of its own.
pub struct Compiler {
    child: Option<(PathBuf, &'static str)>,
    cache: Option<PathBuf>,
    /// A second cache, which is only read.
    precompiled: Option<PathBuf>,
    memory_mib: u32,
    permits: Semaphore,
}

impl Compiler {
    /// Compiles in this process. That suits only trusted components, since a compile can take all its memory.
    pub fn in_process(cache: Option<PathBuf>) -> Self {
        Self {
            child: None,
            cache,
            precompiled: None,
            memory_mib: DEFAULT_MEMORY_MIB,
            permits: Semaphore::new(CONCURRENT_COMPILES),
        }
    }

    /// Compiles by running `program argument MIB`, which must be this same build calling [`compile_stdin_to_stdout`].
    pub fn in_child(program: PathBuf, argument: &'static str, cache: Option<PathBuf>) -> Self {
        Self { child: Some((program, argument)), ..Self::in_process(cache) }
    }

    /// Keeps all compiles together within this much memory, by running one at a time.
    pub fn within(self, memory_mib: u32) -> Self {
        Self { memory_mib, permits: Semaphore::new(1), ..self }
    }

    pub fn with_precompiled(self, precompiled: Option<PathBuf>) -> Self {
        Self { precompiled, ..self }
    }

    pub(crate) async fn compile(
        &self,
        engine: &Engine,
        bytes: &[u8],
        digest: Digest,
        budget: &Budget,
    ) -> Result<Code, LoadError> {
        let name = entry_name(engine, digest);
        let entry = self.cache.as_ref().map(|folder| folder.join(&name));
        let mut folders = self.precompiled.iter().chain(&self.cache);
        if let Some(code) = folders.find_map(|folder| code_file::load(engine, &folder.join(&name), digest)) {
            entry.iter().for_each(|entry| disk_cache::mark_used(entry));
            return Ok(code);
        }
        check_header(bytes)?;
        let code = self.machine_code(engine, bytes, budget).await?;
        if let Some(entry) = &entry {
            match code_file::store(entry, digest, &code).map(|()| code_file::load(engine, entry, digest)) {
                Ok(Some(code)) => return Ok(code),
                Ok(None) => {}
                Err(error) => tracing::warn!(?entry, %error, "compiled code could not be cached"),
            }
        }
        // SAFETY: the code comes from this engine, or from a child of the same build.
        #[allow(unsafe_code)]
        let component = unsafe { Component::deserialize(engine, code) };
        component.map(Code::Copied).map_err(compiler_error)
    }

    async fn machine_code(&self, engine: &Engine, bytes: &[u8], budget: &Budget) -> Result<Vec<u8>, LoadError> {
        let _permit = self.permits.acquire().await;
        let _room = budget.make_room((self.memory_mib as usize) << 20).await;
        match &self.child {
            Some((program, argument)) => {
                compile_in_child(Command::new(program).arg(argument), self.memory_mib, bytes).await
            }
            None => engine.precompile_component(bytes).map_err(|cause| LoadError::Damaged(explain(&cause))),
        }
    }
}

pub(crate) fn engine() -> Result<Engine, LoadError> {
    Engine::new(&config()?).map_err(compiler_error)
}

pub(crate) fn config() -> Result<Config, LoadError> {
    let mut config = Config::new();
    if cfg!(target_os = "linux") {
        // Naming the target turns off this CPU's optional instructions, so the machine code runs on every node.
        config.target(&format!("{}-unknown-linux-gnu", std::env::consts::ARCH)).map_err(compiler_error)?;
    }
    // Plugins report the place of a panic themselves, so address maps and unwind tables would only waste memory.
    config.generate_address_map(false).native_unwind_info(false).epoch_interruption(true);
    Ok(config)
}

/// Does the whole job of the child process that compiles a component, and returns its exit code.
pub fn compile_stdin_to_stdout(memory_mib: u32) -> io::Result<u8> {
    let memory = u64::from(memory_mib) << 20;
    for (resource, limit) in [(Resource::Cpu, MAX_CPU_SECONDS), (Resource::Data, memory), (Resource::Core, 0)] {
        let limit = rustix::process::getrlimit(resource).current.map_or(limit, |inherited| inherited.min(limit));
        setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) })?;
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    match engine().map_err(io::Error::other)?.precompile_component(&bytes) {
        Ok(code) => io::stdout().write_all(&code).map(|()| 0),
        Err(cause) => write!(io::stderr(), "{}", explain(&cause)).map(|()| EXIT_DAMAGED),
    }
}

const EXIT_DAMAGED: u8 = 3;

async fn compile_in_child(command: &mut Command, memory_mib: u32, bytes: &[u8]) -> Result<Vec<u8>, LoadError> {
    let piped = command.arg(memory_mib.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.kill_on_drop(true).spawn().map_err(compiler_error)?;
    // A write fails if the child ends early, and then its exit status says why.
    child.stdin.take().expect("stdin is piped").write_all(bytes).await.ok();
    let output = child.wait_with_output().await.map_err(compiler_error)?;
    let complaint = one_line(&String::from_utf8_lossy(&output.stderr));
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(code) if code == i32::from(EXIT_DAMAGED) => Err(LoadError::Damaged(complaint)),
        _ => Err(LoadError::Compiler(format!(
            "the compiler, which may use {memory_mib} MiB and {MAX_CPU_SECONDS} s, ended with {}: {complaint}",
            output.status
        ))),
    }
}

fn check_header(bytes: &[u8]) -> Result<(), LoadError> {
    match bytes {
        _ if bytes.len() > MAX_COMPONENT_BYTES => Err(LoadError::TooLarge),
        [] => Err(LoadError::Damaged("it is empty".into())),
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => Err(LoadError::CoreModule),
        [0, b'a', b's', b'm', ..] => Ok(()),
        _ => Err(LoadError::NotWasm),
    }
}

fn explain(cause: &wasmtime::Error) -> String {
    cause.root_cause().to_string()
}

pub(crate) fn compiler_error(cause: impl fmt::Display) -> LoadError {
    LoadError::Compiler(cause.to_string())
}

fn entry_name(engine: &Engine, digest: Digest) -> String {
    let mut build = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut build);
    format!("{}-{:016x}.code", hex::encode(digest.as_bytes()), build.finish())
}
