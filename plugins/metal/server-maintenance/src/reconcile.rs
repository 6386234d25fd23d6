//! Observes a maintenance and carries out the step that `decide` picks.

use std::time::Duration;

use davit_sdk::{ErrorKind, Metadata, Next, ObjectRef, Resource, Result, Stored, cache, cluster, runtime};
use metal_api::{
    BootConfiguration, HasConditions, MaintenanceState, Readiness, Server, ServerClaim, ServerMaintenance, names,
};

use crate::{
    SERVER_NAME,
    decide::{self, Contest, Step},
    owner,
};

const ASK_AGAIN: Duration = Duration::from_secs(5);

/// An approval concerns every maintenance that waits for the claim's Server.
pub fn claim(key: &ObjectRef) -> Result<Next> {
    let claim = cache::get::<ServerClaim>(key.namespace.as_deref(), &key.name)?;
    if let Some(server) = claim.as_ref().and_then(|claim| claim.spec.server_name()) {
        naming(server)?.iter().for_each(|maintenance| runtime::wake(&maintenance.key()));
    }
    Ok(Next::Done)
}

/// A maintenance can go without its finalizer running, and its approval must not serve a later one.
pub fn server(name: &str) -> Result<Next> {
    let Some(server) = cache::get::<Server>(None, name)? else { return Ok(Next::Done) };
    let is_unwanted = server.spec.server_maintenance_ref.is_none() && naming(name)?.is_empty();
    let is_announced = |claim: &Stored<ServerClaim>| claim.metadata.annotation(names::MAINTENANCE_NEEDED).is_some();
    claim_of(&server)?.filter(|claim| is_unwanted && is_announced(claim)).as_mut().map(withdraw).transpose()?;
    Ok(Next::Done)
}

pub fn maintenance(key: &ObjectRef) -> Result<Next> {
    let Some(mut maintenance) = cache::get::<ServerMaintenance>(key.namespace.as_deref(), &key.name)? else {
        return Ok(Next::Done);
    };
    if maintenance.metadata.is_deleting() {
        wind_down(&mut maintenance).map_err(|error| ServerMaintenance::report_failure(&mut maintenance, error))
    } else if names::is_ignored(&*maintenance) {
        Ok(Next::Done)
    } else {
        advance(&mut maintenance).map_err(|error| ServerMaintenance::report_failure(&mut maintenance, error))
    }
}

fn naming(server: &str) -> Result<Vec<Stored<ServerMaintenance>>> {
    cache::search().field(SERVER_NAME, server).all()
}

fn claim_of(server: &Server) -> Result<Option<Stored<ServerClaim>>> {
    let holder = server.spec.server_claim_ref.as_ref();
    Ok(holder.map(|holder| cache::get(holder.namespace(), holder.name())).transpose()?.flatten())
}

fn observe(maintenance: &ServerMaintenance) -> Result<Option<Contest>> {
    let Some(server) = cache::get::<Server>(None, &maintenance.spec.server_ref.name)? else { return Ok(None) };
    let claim = claim_of(&server)?;
    let mut queue = naming(server.name())?;
    queue.retain(|other| !other.metadata.is_deleting());
    Ok(Some(Contest { server, claim, queue }))
}

/// Each write wakes the maintenance for its next step.
fn advance(maintenance: &mut Stored<ServerMaintenance>) -> Result<Next> {
    maintenance.update(|maintenance| maintenance.metadata.add_finalizer(names::MAINTENANCE_FINALIZER))?;
    let Some(mut contest) = observe(maintenance)? else {
        let why =
            Readiness::stuck("ServerNotFound", format!("Server {:?} does not exist", maintenance.spec.server_ref.name));
        return report(maintenance, MaintenanceState::Pending, &why).map(|()| Next::Done);
    };
    let boot = cache::get::<BootConfiguration>(maintenance.namespace(), maintenance.name())?;
    let template = maintenance.spec.server_boot_configuration_template.clone().map(|template| template.spec);
    match contest.next_step(maintenance, boot.as_deref()) {
        Step::Take => {
            match contest.server.update(|server| server.spec.server_maintenance_ref = Some(maintenance.full_ref())) {
                Err(error) if error.kind == ErrorKind::Denied => {
                    return report(
                        maintenance,
                        MaintenanceState::Pending,
                        &Readiness::stuck(&error.reason, &error.message),
                    )
                    .and(Err(error));
                }
                other => other?,
            }
        }
        Step::ClearStaleReference => contest.server.update(|server| hand_over(server, None))?,
        Step::Announce => contest.claim.iter_mut().try_for_each(|claim| announce(claim, maintenance))?,
        Step::CreateBootConfiguration => {
            let metadata = Metadata::named(maintenance.namespace(), maintenance.name()).owned_by(&**maintenance);
            cluster::create(&BootConfiguration::new(metadata, template.unwrap_or_default()))?;
        }
        Step::UpdateBootConfiguration => boot.zip(template).into_iter().try_for_each(|(mut boot, spec)| {
            boot.update(|boot| {
                boot.metadata.set_controller(&**maintenance);
                boot.spec = spec;
            })
        })?,
        Step::Instruct { with_power } => contest.server.update(|server| {
            server.spec.maintenance_boot_configuration_ref = template.and(boot).map(|boot| boot.full_ref());
            if with_power {
                server.spec.power = maintenance.spec.server_power.clone();
            }
        })?,
        Step::Report(state, readiness) => report(maintenance, state, &readiness)?,
        Step::Defer(readiness) => {
            return report(maintenance, MaintenanceState::Pending, &readiness).map(|()| Next::After(ASK_AGAIN));
        }
    }
    Ok(Next::Done)
}

fn report(maintenance: &mut Stored<ServerMaintenance>, state: MaintenanceState, readiness: &Readiness) -> Result<()> {
    ServerMaintenance::report(maintenance, readiness, |maintenance| maintenance.status.state = state)
}

fn announce(claim: &mut Stored<ServerClaim>, maintenance: &ServerMaintenance) -> Result<()> {
    claim.update(|claim| {
        let annotations = &mut claim.metadata.annotations;
        annotations.insert(names::MAINTENANCE_NEEDED.into(), "true".into());
        annotations.extend(decide::reason(maintenance).map(|reason| (names::MAINTENANCE_REASON.into(), reason.into())));
    })?;
    // The claim's own wake-up follows its serverRef, which may not be set yet.
    runtime::wake(&maintenance.key());
    Ok(())
}

fn withdraw(claim: &mut Stored<ServerClaim>) -> Result<()> {
    let withdrawn = [names::MAINTENANCE_NEEDED, names::MAINTENANCE_REASON, names::MAINTENANCE_APPROVAL];
    claim.update(|claim| claim.metadata.annotations.retain(|name, _| !withdrawn.contains(&name.as_str())))
}

/// Going straight to the next holder keeps the Server from leaving Maintenance in between.
fn hand_over(server: &mut Server, next: Option<&ServerMaintenance>) {
    server.spec.server_maintenance_ref = next.map(Resource::full_ref);
    server.spec.maintenance_boot_configuration_ref = None;
}

/// A holder serves its flow to the end. Nothing wakes it when that comes.
fn wind_down(maintenance: &mut Stored<ServerMaintenance>) -> Result<Next> {
    let server = cache::get::<Server>(None, &maintenance.spec.server_ref.name)?;
    let holder = server.as_ref().and_then(|server| server.spec.server_maintenance_ref.as_ref());
    let is_holder = maintenance.metadata.has_finalizer(names::MAINTENANCE_FINALIZER)
        && holder.is_some_and(|holder| holder.identifies(&**maintenance));
    if is_holder && owner::is_finishing(maintenance)? {
        advance(maintenance).map(|_| Next::After(ASK_AGAIN))
    } else {
        finalize(maintenance).map(|()| Next::Done)
    }
}

fn finalize(maintenance: &mut Stored<ServerMaintenance>) -> Result<()> {
    if !maintenance.metadata.has_finalizer(names::MAINTENANCE_FINALIZER) {
        return Ok(());
    }
    if let Some(mut contest) = observe(maintenance)? {
        if contest.server.spec.server_maintenance_ref.as_ref().is_some_and(|holder| holder.names(&**maintenance)) {
            let next = contest.next_in_line().cloned();
            match contest.server.update(|server| hand_over(server, next.as_ref())) {
                // A Policy that keeps the next one from starting must not keep this one from ending.
                Err(error) if error.kind == ErrorKind::Denied && next.is_some() => {
                    contest.server.update(|server| hand_over(server, None))?
                }
                other => other?,
            }
        }
        contest.claim.as_mut().filter(|_| contest.queue.is_empty()).map(withdraw).transpose()?;
    }
    let boot = cache::get::<BootConfiguration>(maintenance.namespace(), maintenance.name())?;
    if let Some(boot) = boot.filter(|boot| maintenance.controls(&**boot)) {
        boot.delete()?;
    }
    maintenance.update(|maintenance| maintenance.metadata.remove_finalizer(names::MAINTENANCE_FINALIZER))
}
