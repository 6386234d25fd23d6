//! `davit rollout`. It talks only to the API server, with the caller's own rights.

mod caches;
mod report;
mod set;

use std::{
    io::{Write, stdout},
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};
use davit_cluster::Cluster;
use davit_common::{
    kubernetes::Connection,
    text::{Output, printable_lines},
};
use metal_api::names;
use serde_json::{Value, json};

pub use crate::{
    caches::ClusterCaches,
    report::{Machine, Report},
    set::Set,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List what a Set would change on each machine, whose tenant would reboot, and in which wave; changes nothing
    #[command(after_help = "Examples:\n  davit rollout plan -f bios.yaml\n  davit rollout plan biosversionset/bios")]
    Plan {
        /// A Set in the cluster, as NAME or KIND/NAME
        #[arg(required_unless_present = "filename")]
        set: Option<String>,
        /// A file with Sets that have not been applied
        #[arg(short, long, value_name = "FILE", conflicts_with = "set")]
        filename: Option<PathBuf>,
        #[command(flatten)]
        view: View,
    },
    /// Show how far Sets are, which machines are under way, and which are left over
    Status {
        /// A Set, as NAME or KIND/NAME; by default all
        set: Option<String>,
        #[command(flatten)]
        view: View,
    },
    /// Start no further machine; those that have started finish
    Pause(Target),
    /// Go on after a pause
    Resume(Target),
    /// Pause, and stop the machines that have started as soon as that is safe
    Abort(Target),
}

#[derive(clap::Args)]
pub struct View {
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub struct Target {
    /// A Set, as NAME or KIND/NAME
    set: String,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(command: Command) -> Result<()> {
    let pausing = |is_paused: Option<bool>| json!({"spec": {"rollout": {"paused": is_paused}}});
    let text = match command {
        Command::Plan { set, filename, view } => show(set, filename, view, Report::plan_lines).await?,
        Command::Status { set, view } => show(set, None, view, Report::status_lines).await?,
        Command::Pause(target) => {
            steer(target, pausing(Some(true)), "is paused; machines that have started will finish").await?
        }
        Command::Resume(target) => steer(target, pausing(None), "is resumed").await?,
        Command::Abort(target) => {
            let mut patch = pausing(Some(true));
            patch["metadata"] = json!({"annotations": {names::OPERATION: "abort", names::OPERATION_TOKEN: null}});
            steer(target, patch, "is paused, and its machines stop as soon as that is safe").await?
        }
    };
    Ok(stdout().write_all(text.as_bytes())?)
}

async fn show(
    name: Option<String>,
    file: Option<PathBuf>,
    view: View,
    lines: fn(&Report) -> Vec<String>,
) -> Result<String> {
    let client = view.connection.connect().await?;
    let sets = match (name, file) {
        (Some(name), _) => vec![Set::find(&client, &name).await?],
        (_, Some(file)) => Set::read(&client, &file).await.with_context(|| file.display().to_string())?,
        _ => Set::all(&client).await?,
    };
    let cluster = Cluster::new(client);
    let caches = ClusterCaches::load(&cluster).await?;
    let reports = sets.iter().map(|set| Report::of(set, &caches)).collect::<Result<Vec<_>>>()?;
    Ok(match view.output {
        Output::Json => serde_json::to_string(&reports)? + "\n",
        Output::Text if reports.is_empty() => "The cluster has no Sets.\n".into(),
        Output::Text => Vec::from_iter(reports.iter().map(lines).map(printable_lines)).join("\n"),
    })
}

async fn steer(Target { set, connection }: Target, patch: Value, outcome: &str) -> Result<String> {
    let client = connection.connect().await?;
    let set = Set::find(&client, &set).await?;
    // A Set whose CRD drops the pause would start further machines after an abort.
    let paused = |object: &Value| object["spec"]["rollout"]["paused"].clone();
    let is_kept = paused(&set.patch(&client, &patch, true).await?) == paused(&patch);
    ensure!(is_kept, "the installed CRD has no spec.rollout; install Davit's CRDs first");
    set.patch(&client, &patch, false).await?;
    Ok(printable_lines([format!("{set} {outcome}")]))
}
