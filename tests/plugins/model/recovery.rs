//! The repairs that a person makes after accidents, and the state in which every story must end.

use davit_contract::Kind;
use davit_sim::{BootSource, PowerState};
use davit_tests::objects::*;
use serde_json::{Value, json};

use super::site::{Outcome, Site, is_live, name_of};

/// The number of rounds of tidying up, and the seconds that each may take.
const ROUNDS: (usize, u64) = (12, 60);

pub fn restore_an_object(site: &mut Site) -> Outcome {
    if !site.lost.is_empty() {
        let object = site.lost.swap_remove(site.rng.usize(..site.lost.len()));
        restore(site, object);
    }
    Ok(())
}

/// Restores a lost object. The backup of a Server or a BMC is stale once the operator has run on without it, so a
/// Server is restored only if its claim still exists.
fn restore(site: &mut Site, object: Value) {
    let target = target_of(&object);
    let is_held = |server: &Value| server["spec"]["serverClaimRef"]["name"].as_str().map(|name| local(&CLAIM, name));
    let has_its_claim = is_held(&object).is_some_and(|claim| is_live(&site.lab.get(&claim)));
    if target.kind != SERVER || has_its_claim {
        site.attempt(format!("{target} is restored"), site.lab.try_create(object));
    }
}

fn misses(site: &Site, server: &Value, field: &str, kind: &Kind) -> bool {
    server["spec"][field]["name"].as_str().is_some_and(|name| site.lab.get(&local(kind, name)).is_null())
}

/// Releases a Server whose claim has vanished, and discards the claim's backup.
pub fn release_a_server(site: &mut Site) -> Outcome {
    let servers = site.lab.list(&SERVER);
    let Some(server) = servers.iter().find(|server| misses(site, server, "serverClaimRef", &CLAIM)) else {
        return Ok(());
    };
    site.lost.retain(|object| object["metadata"]["name"] != server["spec"]["serverClaimRef"]["name"]);
    site.tell(format!("{} is released", target_of(server)));
    site.lab.patch(&target_of(server), annotation(OPERATION, "release"));
    Ok(())
}

/// Restores the lost claims and ends all work. Each tenant must then have its machine as its claim asks.
pub fn tidy_up(site: &mut Site) -> Outcome {
    site.tell("a person tidies up");
    site.lab.marks_boot_ready = true;
    site.lost.retain(|object| object["kind"] == "ServerClaim");
    std::mem::take(&mut site.lost).into_iter().for_each(|claim| restore(site, claim));
    site.catch_up()?;
    for _ in 0..ROUNDS.0 {
        apply_manifests(site);
        end_all_work(site);
        answer_servers(site);
        answer_claims(site);
        if site.run(ROUNDS.1, |site| unrest(site).is_none())? {
            return Ok(());
        }
    }
    unrest(site).map_or(Ok(()), Err)
}

fn apply_manifests(site: &mut Site) {
    let manifests: Vec<_> = site.bmcs.values().map(|(manifest, _)| manifest.clone()).chain([login()]).collect();
    for manifest in manifests {
        let target = target_of(&manifest);
        if site.lab.get(&target).is_null() {
            site.tell(format!("{target} is made from its manifest"));
            site.lab.create(manifest);
        } else if target.kind == BMC {
            site.lab.patch(&target, manifest);
        }
    }
}

fn end_all_work(site: &Site) {
    for kind in [site.flow.set_kind(), site.flow.kind(), MAINTENANCE] {
        for target in site.lab.list(&kind).iter().filter(|object| is_live(object)).map(target_of) {
            site.lab.patch(&target, forced());
            site.lab.delete(&target);
        }
    }
}

/// Sets the `retry` or `release` operation on each Server that waits for a person to do so.
fn answer_servers(site: &mut Site) {
    for server in site.lab.list(&SERVER) {
        let operation = match condition(&server, "Ready")["reason"].as_str() {
            Some("PowerBudgetSpent") => "retry",
            _ if misses(site, &server, "serverMaintenanceRef", &MAINTENANCE) => "release",
            _ => continue,
        };
        site.tell(format!("{} is told to {operation}", target_of(&server)));
        site.lab.patch(&target_of(&server), annotation(OPERATION, operation));
    }
}

/// Reimages claims and accepts changed machines where Davit waits for the tenant. Davit neither reboots a machine whose
/// running image it cannot tell, nor gives a claim back a machine whose identity changed unobserved.
fn answer_claims(site: &mut Site) {
    for claim in site.lab.list(&CLAIM) {
        let Some(server) = claim["spec"]["serverRef"]["name"].as_str() else { continue };
        let (server, target) = (site.lab.get(&SERVER.named(server)), target_of(&claim));
        let running = claim["metadata"]["annotations"][RUNNING_IMAGE].as_str();
        let is_presumed =
            server["metadata"]["annotations"]["davit.dev/booted"].to_string().contains(r#"inherited\":true"#);
        if is_presumed && running.is_some_and(|image| !image.starts_with(&format!("{}:", target.name))) {
            site.tell(format!("{target} is reimaged"));
            let token = site.fresh_name("t");
            site.lab.patch(&target, annotation(OPERATION, "reimage").with(annotation(OPERATION_TOKEN, token)));
        }
        if site.has_changed_a_uuid && condition(&server, "Ready")["reason"] == "ClaimedElsewhere" {
            site.tell(format!("{target} accepts its machine"));
            site.lab.patch(&target, json!({"metadata": {"labels": {"davit.dev/machine": null}}}));
        }
    }
}

/// Describes the first tenant that does not have its machine as its claim asks.
fn unrest(site: &Site) -> Option<String> {
    let is_bound = |claim: &Value| claim["spec"]["serverRef"].is_object() && claim["status"]["phase"] == "Bound";
    let was_bound = |claim: &Value| is_bound(claim) || claim["metadata"]["labels"]["davit.dev/machine"].is_string();
    let mut tenants = site.lab.list(&CLAIM).into_iter().filter(|claim| is_live(claim) && was_bound(claim));
    tenants.find_map(|claim| {
        let (name, server) = (name_of(&claim), claim["spec"]["serverRef"]["name"].as_str()?);
        let spec = site.lab.get(&SERVER.named(server))["spec"].take();
        let (power, log) = site.service(site.machine_of(server)?, |it| (it.machines().remove(0).power, it.boot_log(0)));
        let installed = log.into_iter().rfind(|boot| boot.source == BootSource::Network).and_then(|boot| boot.image);
        let complaint = if spec["serverClaimRef"]["name"] != name || !is_bound(&claim) {
            "does not hold its Server"
        } else if !spec["serverMaintenanceRef"].is_null() {
            "is still in maintenance"
        } else if claim["spec"]["power"] != power.as_str() {
            "does not have the power that it asks for"
        } else if power == PowerState::On && installed.is_none_or(|image| !image.starts_with(&format!("{name}:"))) {
            "does not run its own image"
        } else {
            return None;
        };
        Some(format!("in the end, the claim {name} {complaint}"))
    })
}
