//! The part of a Server's pass that needs no BMC: deletion, the finalizer, and who holds it.

use davit_sdk::{Cause, FullRef, Next, Resource, Result, Stored, cache, cluster, event, runtime};
use metal_api::{
    BiosSettings, BootConfiguration, HasConditions, Power, Readiness, ReclaimPolicy, Server, ServerClaim,
    ServerMaintenance, ServerState, names,
};
use metal_machine::access;

use crate::{
    discovery,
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
    if is_deleting && !is_in_maintenance {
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
        // No maintenance can go on without a BMC, so there is nothing left to wait for.
        Err(error) if is_deleting && has_lost_its_bmc(&server, &error.reason) => finalize(&mut server, settings),
        other => other.map_err(|error| Server::report_failure(&mut server, error)),
    }
}

fn has_lost_its_bmc(server: &Server, reason: &str) -> bool {
    reason == if server.spec.bmc_ref.is_some() { access::BMC_NOT_FOUND } else { SECRET_NOT_FOUND }
}

/// Returns what to wait for, if the pass should go no further.
fn settle_state(server: &mut Stored<Server>, settings: &Settings) -> Result<Option<Next>> {
    if !server.metadata.is_deleting() {
        server.update(|server| server.metadata.add_finalizer(names::SERVER_FINALIZER))?;
    }
    loop {
        let decide = |exists| state::next_step(server, exists, settings.holder_grace_period, runtime::now());
        let step = match decide(holder_exists(server, Source::Cache)?) {
            // These end in a power-off, so the cache's word is not enough.
            Step::DropClaim | Step::DropMaintenance | Step::Enter(ServerState::Released) => {
                decide(holder_exists(server, Source::Live)?)
            }
            step => step,
        };
        match step {
            Step::Settled => return Ok(None),
            Step::Enter(state) => server.update(|server| enter(server, state))?,
            Step::Grace { since, left } => {
                let readiness = Readiness::waiting_for(
                    "Holder",
                    format!("{} does not exist, or is for another Server", holder(server)),
                );
                Server::report(server, &readiness, |server| server.status.conditions.set_holder_missing(Some(since)))?;
                return Ok(Some(Next::After(left)));
            }
            Step::DropMaintenance | Step::DropClaim => {
                let message = format!("{} does not exist, so it no longer holds the Server", holder(server));
                server.update(drop_holder)?;
                event::warn(&**server, "HolderMissing", &message);
            }
        }
    }
}

enum Source {
    Cache,
    Live,
}

impl Source {
    fn get<R: Resource>(&self, reference: &FullRef) -> Result<Option<Stored<R>>> {
        match (self, reference.namespace().filter(|namespace| !namespace.is_empty())) {
            (Self::Live, namespace @ Some(_)) if !reference.name().is_empty() => {
                cluster::get(namespace, reference.name())
            }
            (_, namespace) => cache::get(namespace, reference.name()),
        }
    }
}

fn holder_exists(server: &Server, source: Source) -> Result<bool> {
    Ok(match (&server.spec.server_maintenance_ref, &server.spec.server_claim_ref) {
        (Some(maintenance), _) => source
            .get::<ServerMaintenance>(maintenance)?
            .is_some_and(|found| found.spec.server_ref.name == server.name()),
        (None, Some(claim)) => source.get::<ServerClaim>(claim)?.is_some_and(|claim| state::is_held_by(server, &claim)),
        (None, None) => true,
    })
}

fn holder(server: &Server) -> String {
    let holders =
        [("ServerMaintenance", &server.spec.server_maintenance_ref), ("ServerClaim", &server.spec.server_claim_ref)];
    let named = holders.into_iter().find_map(|(kind, holder)| Some((kind, holder.as_ref()?)));
    named
        .map(|(kind, holder)| format!("{kind} {}/{}", holder.namespace().unwrap_or_default(), holder.name()))
        .unwrap_or_default()
}

fn enter(server: &mut Server, state: ServerState) {
    if state != ServerState::Maintenance
        && server.metadata.annotations.remove(names::POWER_OFF_AFTER_MAINTENANCE).is_some()
    {
        server.spec.power = Power::Off;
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
        spec.server_claim_ref.take_if(|_| spec.reclaim_policy != ReclaimPolicy::Retain);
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
