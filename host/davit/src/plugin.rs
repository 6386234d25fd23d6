//! `davit plugin`.

use std::{
    fs,
    io::{Read, Write, stdout},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use davit_contract::{Setting, SettingType};
use davit_sandbox::{Compiler, Limits, Plugin, Sandbox};
use davit_trace::Trace;

use crate::COMPILE;

/// Several times what the operator keeps of one call, since a saved trace is indented.
const MAX_TRACE_BYTES: u64 = 64 << 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print what plugins ask for, as a JSON list: settings, permissions, watches and listeners
    Inspect {
        /// Component files, or names of bundled plugins; by default all bundled ones
        plugins: Vec<String>,
        #[command(flatten)]
        loader: Loader,
    },
    /// Write each bundled plugin to DIR/NAME.wasm
    Export { dir: PathBuf },
    /// Run a recorded call offline, and print how its effects differ; fails unless they are the same
    Replay {
        /// A file from the operator's /traces/ID
        trace: PathBuf,
        /// A component file, or a bundled plugin's name; by default the bundled one that the trace names
        plugin: Option<String>,
        /// A setting in place of the recorded one; traces hold no files
        #[arg(long, value_name = "KEY=VALUE")]
        set: Vec<String>,
        #[command(flatten)]
        loader: Loader,
    },
}

#[derive(clap::Args)]
pub struct Loader {
    /// Keep compiled plugins here
    #[arg(long, value_name = "DIR", env = "DAVIT_COMPILE_CACHE")]
    compile_cache: Option<PathBuf>,
}

impl Loader {
    fn sandbox(self) -> Result<Sandbox> {
        Ok(Sandbox::new(Compiler::in_child(std::env::current_exe()?, COMPILE, self.compile_cache))?)
    }
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Inspect { plugins, loader } => inspect(plugins, &loader.sandbox()?).await,
        Command::Export { dir } => {
            let write = |(name, bytes): &(&str, &[u8])| fs::write(dir.join(format!("{name}.wasm")), bytes);
            let written = fs::create_dir_all(&dir).and_then(|()| davit_bundle::PLUGINS.iter().try_for_each(write));
            written.with_context(|| format!("cannot write to {}", dir.display()))
        }
        Command::Replay { trace, plugin, set, loader } => {
            let trace = read_trace(&trace).with_context(|| trace.display().to_string())?;
            replay(&trace, &load(&loader.sandbox()?, plugin.as_ref().unwrap_or(&trace.plugin)).await?, &set).await
        }
    }
}

async fn load(sandbox: &Sandbox, name: &str) -> Result<Plugin> {
    let bytes = davit_bundle::component(name).map_or_else(|| fs::read(name), |bytes| Ok(bytes.to_vec()));
    let bytes = bytes.with_context(|| format!("{name:?} is neither a bundled plugin nor a file that can be read"))?;
    sandbox.load(&bytes, Limits::default()).await.context(name.to_owned())
}

async fn inspect(mut plugins: Vec<String>, sandbox: &Sandbox) -> Result<()> {
    if plugins.is_empty() {
        plugins.extend(davit_bundle::PLUGINS.iter().map(|(name, _)| name.to_string()));
    }
    let loaded = futures::future::try_join_all(plugins.iter().map(|name| load(sandbox, name))).await?;
    Ok(writeln!(stdout(), "{}", serde_json::to_string_pretty(&Vec::from_iter(loaded.iter().map(Plugin::manifest)))?)?)
}

fn read_trace(file: &Path) -> Result<Trace> {
    let mut json = Vec::new();
    fs::File::open(file)?.take(MAX_TRACE_BYTES + 1).read_to_end(&mut json)?;
    ensure!(json.len() as u64 <= MAX_TRACE_BYTES, "it is larger than {} MiB", MAX_TRACE_BYTES >> 20);
    Ok(Trace::parse(&json)?)
}

async fn replay(trace: &Trace, plugin: &Plugin, assignments: &[String]) -> Result<()> {
    let mut given = std::collections::HashMap::new();
    for assignment in assignments {
        let (key, value) = assignment.split_once('=').context("--set takes key=value")?;
        ensure!(
            plugin.manifest().settings.iter().any(|setting| setting.name == key),
            "the plugin has no setting {key:?}"
        );
        given.insert(key, value);
    }
    let text_of = |setting: &Setting| match given.get(setting.name.as_str()) {
        Some(path) if setting.r#type == SettingType::File => {
            davit_operator::read_text(path).map(Some).map_err(|cause| format!("{path}: {cause}"))
        }
        text => Ok(text.map(ToString::to_string)),
    };
    let comparison = davit_trace::replay(plugin, trace, text_of).await?;
    // A trace quotes BMCs and users.
    write!(stdout(), "{}", comparison.to_string().replace(|c: char| c.is_control() && c != '\n', " "))?;
    ensure!(comparison.is_same(), "the replay does not match the recording");
    Ok(())
}
