//! `davit cordon` and `davit uncordon`, which set a Server's `spec.unclaimable`.

use anyhow::{Result, ensure};
use davit_common::kubernetes::{Connection, api, explain};
use davit_contract::Kind;
use kube::api::{DynamicObject, Patch, PatchParams};
use serde_json::json;

use crate::plugin::print_plain;

#[derive(clap::Args)]
pub struct Args {
    /// The Server's name
    server: String,
    /// Have the API server check the change without storing it
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(Args { server, dry_run, connection }: Args, unclaimable: bool) -> Result<()> {
    let servers = api(&connection.connect().await?, &Kind::new("metal.ironcore.dev/v1alpha1", "Server"));
    let is_as_wanted = |server: DynamicObject| (server.data["spec"]["unclaimable"] == true) == unclaimable;
    let state = if unclaimable { "cordoned" } else { "uncordoned" };
    if is_as_wanted(servers.get(&server).await.map_err(explain)?) {
        return print_plain(&format!("Server {server} is already {state}\n"));
    }
    let (options, patch) =
        (PatchParams { dry_run, ..PatchParams::default() }, json!({"spec": {"unclaimable": unclaimable}}));
    let patched = servers.patch(&server, &options, &Patch::Merge(patch)).await.map_err(explain)?;
    ensure!(is_as_wanted(patched), "the installed CRD has no spec.unclaimable; install Davit's CRDs first");
    print_plain(&format!("Server {server} {state}{}\n", if dry_run { " (dry run)" } else { "" }))
}
