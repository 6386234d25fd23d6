//! The part of a Server's pass that needs no BMC: deletion, the finalizer, and who holds it.

use davit_sdk::{Cause, Next, Resource, Result, Stored, cache, cluster, event, runtime};
use metal_api::{
    BiosSettings, Bmc, BootConfiguration, HasConditions, Power, Readiness, ReclaimPolicy, Server, ServerState, names,
};

use crate::{
    discovery,
    holder::{self, Source},
    pass::Pass,
    records::Records,
    settings::Settings,
    state::{self, Step},
};

/// The host's reason for credentials that do not exist.
const SECRET_NOT_FOUND: &str = "SecretNotFound";

pub fn server(name: &str, cause: Cause, settings: &Settings) -> Result<Next> {
    let Some(mut server) = cache::get::<Server>(None, name)? else { return Ok(Next::Done) };
    let is_deleting = server.metadata.is_deleting();
    let is_in_maintenance =
        server.status.state == ServerState::Maintenance && server.spec.server_maintenance_ref.is_some();
    if is_deleting && (!is_in_maintenance || has_lost_its_bmc(&server)?) {
        return finalize(&mut server, settings);
    }
    if names::is_ignored(&*server) {
        return Ok(Next::Done);
    }
    let outcome = settle_state(&mut server, settings).and_then(|waiting| match waiting {
        Some(next) => Ok(next),
        None => Pass::run(&mut server, cause, settings),
    });
    match outcome {
        // An inline login that is gone comes to the same, and only the host can tell.
        Err(error) if is_deleting && server.spec.bmc_ref.is_none() && error.reason == SECRET_NOT_FOUND => {
            finalize(&mut server, settings)
        }
        other => other.map_err(|error| Server::report_failure(&mut server, error)),
    }
}

/// No maintenance can go on without a BMC, so there is then nothing left to wait for.
pub fn has_lost_its_bmc(server: &Server) -> Result<bool> {
    Ok(server
        .spec
        .bmc_ref
        .as_ref()
        .map(|bmc| cache::get::<Bmc>(None, &bmc.name))
        .transpose()?
        .is_some_and(|found| found.is_none()))
}

/// Returns what to wait for, if the pass should go no further.
fn settle_state(server: &mut Stored<Server>, settings: &Settings) -> Result<Option<Next>> {
    if !server.metadata.is_deleting() {
        server.update(|server| server.metadata.add_finalizer(names::SERVER_FINALIZER))?;
    }
    if server.spec.server_claim_ref.is_none() {
        server.update(|server| drop(server.metadata.annotations.remove(names::RELEASED)))?;
    }
    loop {
        let decide = |exists| state::next_step(server, exists, settings.holder_grace_period, runtime::now());
        let step = match decide(holder::exists(server, Source::Cache)?) {
            // These end in a power-off, so the cache's word is not enough.
            Step::DropClaim | Step::DropMaintenance => decide(holder::exists(server, Source::Live)?),
            step => step,
        };
        match step {
            Step::Settled => return Ok(None),
            Step::Enter(state) => server.update(|server| enter(server, state))?,
            Step::Grace { since, left } => {
                let readiness = Readiness::waiting_for(
                    "Holder",
                    format!("{} does not exist, or is for another Server", holder::name(server)),
                );
                Server::report(server, &readiness, |server| server.status.conditions.set_holder_missing(Some(since)))?;
                return Ok(Some(Next::After(left)));
            }
            Step::DropMaintenance | Step::DropClaim => {
                let message = format!("{} does not exist, so it no longer holds the Server", holder::name(server));
                server.update(drop_holder)?;
                event::warn(&**server, "HolderMissing", &message);
            }
        }
    }
}

fn enter(server: &mut Server, state: ServerState) {
    use ServerState::{Maintenance, Released, Reserved};
    let has_tenant = server.spec.server_claim_ref.is_some() && !names::is_released(server);
    let annotations = &mut server.metadata.annotations;
    match (&server.status.state, &state) {
        // The last tenant's system may still be running, and the maintenance now decides on power.
        (Reserved | Released, Maintenance) if !has_tenant => {
            drop(annotations.insert(names::POWER_OFF_AFTER_MAINTENANCE.into(), "true".into()))
        }
        (_, Maintenance) => {}
        _ if annotations.remove(names::POWER_OFF_AFTER_MAINTENANCE).is_some() => server.spec.power = Power::Off,
        // That was the maintenance's wish. Until the claim repeats its own, nothing is switched.
        (Maintenance, Reserved) => server.spec.power = Power::Unset,
        _ => {}
    }
    server.status.conditions.set_attempt(None);
    server.status.conditions.set_holder_missing(None);
    server.status.state = state;
}

fn drop_holder(server: &mut Server) {
    let spec = &mut server.spec;
    if spec.server_maintenance_ref.take().is_some() {
        spec.maintenance_boot_configuration_ref = None;
    } else {
        spec.boot_configuration_ref = None;
        spec.power = Power::Off;
        if spec.server_claim_ref.take_if(|_| spec.reclaim_policy != ReclaimPolicy::Retain).is_none() {
            server.metadata.annotations.insert(names::RELEASED.into(), "true".into());
        }
    }
    server.status.conditions.set_holder_missing(None);
}

fn finalize(server: &mut Stored<Server>, settings: &Settings) -> Result<Next> {
    if server.metadata.has_finalizer(names::SERVER_FINALIZER) {
        let referenced =
            server.spec.boot_configuration_ref.as_ref().map(|boot| Source::Cache.get::<BootConfiguration>(boot));
        let own = referenced.transpose()?.flatten().filter(|boot| boot.spec.server_ref.name == server.name());
        own.as_ref().map(Stored::delete).transpose()?;
        discovery::boot_configuration(server, settings)?.as_ref().map(Stored::delete).transpose()?;
        if let Some(bios) = server.spec.bios_settings_ref.as_ref().filter(|bios| !bios.name.is_empty()) {
            cluster::delete(&BiosSettings::KIND.named(&bios.name))?;
        }
        server.update(|server| server.metadata.remove_finalizer(names::SERVER_FINALIZER))?;
    }
    Ok(Next::Done)
}
