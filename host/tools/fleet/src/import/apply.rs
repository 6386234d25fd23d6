//! Writes the entries of a sheet to a cluster, once the cluster has agreed to all of them.

use std::{collections::HashMap, net::IpAddr};

use anyhow::{Context, Result, anyhow};
use davit_common::kubernetes::explain;
use davit_contract::Resource;
use futures::{StreamExt, TryStreamExt, stream};
use kube::{
    Client,
    api::{Patch, PatchParams},
};
use metal_api::{Bmc, BmcSecret};

use super::{entry::Entry, refuse_if_any};
use crate::cluster;

const FIELD_MANAGER: &str = "davit-import";
const WRITES_AT_ONCE: usize = 16;

/// Returns a sentence that says what was done.
pub async fn apply(client: &Client, entries: &[Entry], overwrites: bool) -> Result<String> {
    let existing = cluster::list::<Bmc>(client, None).await?;
    let addresses: HashMap<_, _> = existing.iter().map(|bmc| (bmc.name(), address(bmc))).collect();
    let names: HashMap<_, _> = existing.iter().filter_map(|bmc| Some((address(bmc)?, bmc.name()))).collect();
    let clash = |Entry { row, name, ip, port, .. }: &Entry| {
        let own = (ip.clone(), i32::from(*port));
        match (addresses.get(name.as_str()), names.get(&own)) {
            // A sheet that was sorted by one column would otherwise point every BMC at another tenant's machine.
            (Some(known), _) if known.as_ref() != Some(&own) => {
                let field = if known.as_ref().is_some_and(|it| it.0 == own.0) { "protocol.port" } else { "access.ip" };
                Some(format!("row {row}: the BMC {name} has another spec.{field}; correct the row or that object"))
            }
            (None, Some(other)) => Some(format!("row {row}: the BMC {other} already has this address")),
            _ => None,
        }
    };
    refuse_if_any(entries.iter().filter_map(clash).collect())?;

    let logins: HashMap<_, _> =
        existing.iter().map(|bmc| (bmc.name(), bmc.spec.bmc_secret_ref.name.as_str())).collect();
    let later_login = |entry: &Entry| logins.get(entry.name.as_str()).copied().filter(|it| *it != entry.secret_name());
    let write_all = |dry_run| {
        let options = PatchParams { dry_run, force: overwrites, ..PatchParams::apply(FIELD_MANAGER) };
        stream::iter(entries)
            .map(move |it| write(client, it, later_login(it), options.clone()))
            .buffered(WRITES_AT_ONCE)
    };
    let trials: Vec<_> = write_all(true).collect().await;
    refuse_if_any(trials.into_iter().filter_map(|trial| Some(format!("{:#}", trial.err()?))).collect())?;
    write_all(false).try_collect::<()>().await.context("the import stopped half-way, and can be run again")?;
    let known = entries.iter().filter(|entry| addresses.contains_key(entry.name.as_str())).count();
    let kept = match entries.iter().filter_map(later_login).count() {
        0 => String::new(),
        count => format!(" Of those, with another BMCSecret that they keep: {count}."),
    };
    Ok(format!("BMCs added: {}. Already there, and updated: {known}.{kept}\n", entries.len() - known))
}

fn address(bmc: &Bmc) -> Option<(String, i32)> {
    let ip = bmc.spec.access.as_ref().and_then(|access| access.ip.as_ref()).or(bmc.status.ip.as_ref())?;
    Some((ip.parse::<IpAddr>().ok()?.to_string(), bmc.spec.protocol.port))
}

/// An old sheet must not undo a rotation of the password. So a BMC keeps `later_login`, the BMCSecret that it has been
/// given since, and the apply is forced only on request.
async fn write(client: &Client, entry: &Entry, later_login: Option<&str>, options: PatchParams) -> Result<()> {
    let mut bmc = entry.bmc();
    let mut objects = Vec::new();
    match later_login {
        Some(secret) => bmc["spec"]["bmcSecretRef"]["name"] = secret.into(),
        None => objects.push((cluster::api::<BmcSecret>(client), entry.secret_name(), entry.secret())),
    }
    objects.push((cluster::api::<Bmc>(client), entry.name.clone(), bmc));
    for (api, name, object) in objects {
        let written = api.patch(&name, &options, &Patch::Apply(&object)).await.map_err(|error| match &error {
            kube::Error::Api(status) if status.code == 409 => {
                anyhow!(
                    "{}; somebody else has set that; correct the row, or pass --overwrite if the row is right",
                    explain(error)
                )
            }
            _ => explain(error),
        });
        written.with_context(|| {
            format!("row {}: its {} {name}", entry.row, object["kind"].as_str().unwrap_or_default())
        })?;
    }
    Ok(())
}
