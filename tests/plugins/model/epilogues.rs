//! Acts that run only once the site has settled, since what they expect depends on all its objects.

use davit_sim::BootSource;
use davit_tests::objects::*;
use serde_json::{Value, json};

use super::site::{MACHINES, Outcome, POLL_SECONDS, Site};

/// Each Server that runs for a claim, with that claim.
fn running_tenants(site: &Site) -> Vec<(Value, Value)> {
    let running = site.lab.list(&SERVER).into_iter().filter(|server| has(server, &state("Reserved", "On")));
    let with_claim = |server: Value| {
        let claim = site.lab.get(&local(&CLAIM, server["spec"]["serverClaimRef"]["name"].as_str()?));
        (claim["status"]["phase"] == "Bound" && claim["spec"]["power"] == "On").then_some((server, claim))
    };
    running.filter_map(with_claim).collect()
}

/// Erases every claim at once. The grace period would free each Server, so only the release brake protects them.
pub fn lose_every_claim(site: &mut Site) -> Outcome {
    if running_tenants(site).len() < MACHINES {
        let name = site.fresh_name("c");
        site.tell(format!("the claim {name} is made"));
        site.lab.create(claim(&name, json!({"image": format!("{name}:1")})));
    }
    if !site.run(2 * POLL_SECONDS, |site| running_tenants(site).len() == MACHINES)? {
        return Ok(());
    }
    site.tell("every claim vanishes, with a grace period of 15s and a brake of 1");
    site.lab.restart_with(&[("holder-grace-period", "15s"), ("release-brake", "1")]);
    site.lab.list(&CLAIM).iter().for_each(|claim| site.lose(&target_of(claim)));
    site.pass(POLL_SECONDS)?;
    site.lab.restart();
    Ok(())
}

/// Erases a tenant's claim, Server and BMC, and recreates the BMC. Davit then treats the machine as new, and may shut
/// it down only with `--enforce-first-boot`.
pub fn lose_every_trace(site: &mut Site) -> Outcome {
    let Some((server, claim)) = running_tenants(site).pop().filter(|_| !site.lab.variant.enforce_first_boot) else {
        return Ok(());
    };
    let bmc = server["spec"]["bmcRef"]["name"].as_str().unwrap();
    site.tell(format!("BMC {bmc}, its Server and its claim vanish, and the BMC is made from its manifest"));
    site.lose(&target_of(&claim));
    site.lab.erase(&target_of(&server));
    site.lab.erase(&BMC.named(bmc));
    site.lab.create(site.bmcs[bmc].0.clone());
    site.pass(POLL_SECONDS)
}

/// Checks that a released machine boots only from the network, since its disk has the former tenant's system.
pub fn start_a_returned_machine(site: &mut Site) -> Outcome {
    let Some((server, _)) = running_tenants(site).pop() else { return Ok(()) };
    let (server, name) = (target_of(&server), site.fresh_name("w"));
    let machine = site.machine_of(&server.name).unwrap();
    let boots = |site: &Site| site.service(machine, |service| service.boot_log(0));
    site.tell(format!("every claim is deleted, and the maintenance {name} switches {server} on"));
    site.lab.list(&CLAIM).iter().for_each(|claim| site.lab.delete(&target_of(claim)));
    if !site.run(2 * POLL_SECONDS, |site| has(&site.lab.get(&server), &state("Available", "Off")))? {
        return Ok(());
    }
    let earlier = boots(site).len();
    site.lab.create(maintenance(&name, &server, json!({"policy": "Enforced", "serverPower": "On"})));
    site.pass(POLL_SECONDS)?;
    match boots(site)[earlier..].iter().all(|boot| boot.source == BootSource::Network) {
        true => Ok(()),
        false => Err(format!("{server} has booted its former tenant's disk")),
    }
}
