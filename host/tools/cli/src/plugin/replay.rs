//! `davit plugin replay` and `davit plugin case`, which start from a trace.

use std::{
    collections::HashMap,
    fs::File,
    io::{Read, Write, stdout},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use davit_contract::{Setting, SettingType};
use davit_trace::Trace;

use super::{Loader, assignment, component, print_plain};

/// The limit is several times what the operator keeps of one call, since a saved trace is indented.
const MAX_TRACE_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  davit explain server/node-1 --trace 42 > trace.json\n  davit plugin replay trace.json"
)]
pub struct Args {
    /// A file from `davit explain --trace`, or from the operator's /traces/ID
    trace: PathBuf,
    /// A component file, or a bundled plugin's name; by default the bundled one that the trace names
    plugin: Option<String>,
    /// A setting in place of the recorded one; traces hold no files
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    #[command(flatten)]
    loader: Loader,
}

pub async fn run(args: Args) -> Result<()> {
    let trace = read(&args.trace).with_context(|| args.trace.display().to_string())?;
    let plugin = component::load(&args.loader.sandbox()?, args.plugin.as_ref().unwrap_or(&trace.plugin), false).await?;
    let given: HashMap<_, _> = args.set.into_iter().collect();
    for key in given.keys() {
        ensure!(
            plugin.manifest().settings.iter().any(|setting| setting.name == *key),
            "the plugin has no setting {key:?}"
        );
    }
    let text_of = |setting: &Setting| match given.get(&setting.name) {
        Some(path) if setting.r#type == SettingType::File => {
            davit_lifecycle::read_setting_file(path).map(Some).map_err(|cause| format!("{path}: {cause}"))
        }
        text => Ok(text.cloned()),
    };
    let comparison = davit_trace::replay(&plugin, &trace, text_of).await?;
    print_plain(&comparison.to_string())?;
    ensure!(comparison.unanswered.is_none(), "the replay is inconclusive");
    ensure!(comparison.is_same(), "the replay does not match the recording");
    Ok(())
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  davit plugin case trace.json > tests/incident.yaml && davit plugin test")]
pub struct CaseArgs {
    /// A file from `davit explain --trace`, or from the operator's /traces/ID
    trace: PathBuf,
}

pub fn print_case(args: CaseArgs) -> Result<()> {
    let trace = read(&args.trace).with_context(|| args.trace.display().to_string())?;
    Ok(write!(stdout(), "{}", davit_author::incident::to_case(&trace)?)?)
}

fn read(file: &Path) -> Result<Trace> {
    let mut json = Vec::new();
    File::open(file)?.take(MAX_TRACE_BYTES + 1).read_to_end(&mut json)?;
    ensure!(json.len() as u64 <= MAX_TRACE_BYTES, "it is larger than {} MiB", MAX_TRACE_BYTES >> 20);
    Ok(Trace::parse(&json)?)
}
