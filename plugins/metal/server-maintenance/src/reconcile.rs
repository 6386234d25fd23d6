//! Observes a maintenance and carries out the step that `decide` picks.

use std::time::Duration;

use davit_sdk::{ErrorKind, Metadata, Next, ObjectRef, Resource, Result, Stored, cache, cluster};
use metal_api::{
    BootConfiguration, HasConditions, MaintenancePolicy, MaintenanceState, Readiness, Server, ServerClaim,
    ServerMaintenance, ServerState, names,
    record::annotate,
    tenancy::{self, Workload},
};

use crate::{
    SERVER_NAME,
    approval::{self, GRANTED},
    claim,
    decide::{Facts, Step},
    locator, owner,
};

const REQUEUE_DELAY: Duration = Duration::from_secs(5);

pub fn maintenance(key: &ObjectRef) -> Result<Next> {
    let Some(mut maintenance) = cache::get::<ServerMaintenance>(key.namespace.as_deref(), &key.name)? else {
        return Ok(Next::Done);
    };
    if maintenance.metadata.is_deleting() {
        reconcile_deletion(&mut maintenance).map_err(|error| ServerMaintenance::report_failure(&mut maintenance, error))
    } else if names::is_ignored(&*maintenance) {
        Ok(Next::Done)
    } else {
        advance(&mut maintenance).map_err(|error| ServerMaintenance::report_failure(&mut maintenance, error))
    }
}

pub fn maintenances_for(server: &str) -> Result<Vec<Stored<ServerMaintenance>>> {
    cache::search().strict().field(SERVER_NAME, server).all()
}

/// The objects that [`Facts`] are made of.
struct Observed {
    server: Stored<Server>,
    claim: Option<Stored<ServerClaim>>,
    queue: Vec<Stored<ServerMaintenance>>,
}

impl Observed {
    fn for_server(server: Stored<Server>) -> Result<Self> {
        let claim = tenancy::tenant(&server).map(|it| cache::get(it.namespace(), it.name())).transpose()?.flatten();
        let mut queue = maintenances_for(server.name())?;
        queue.retain(|other| !other.metadata.is_deleting());
        Ok(Self { server, claim, queue })
    }

    fn facts(&self) -> Facts<'_> {
        let claim = self.claim.as_deref().filter(|claim| tenancy::holds(claim, &self.server));
        Facts { server: &self.server, claim, queue: self.queue.iter().map(|it| &**it).collect() }
    }

    /// Reads the claim live, since its owner may just have withdrawn an approval that the cache still shows.
    fn confirm_approval(&mut self, taker: &ServerMaintenance) -> Result<()> {
        if let Some(claim) = self.claim.as_ref().filter(|_| taker.spec.policy != MaintenancePolicy::Enforced) {
            self.claim = cluster::get(claim.namespace(), claim.name())?;
        }
        Ok(())
    }
}

/// Carries out one step. Each write triggers another reconcile, which takes the next step.
fn advance(maintenance: &mut Stored<ServerMaintenance>) -> Result<Next> {
    maintenance.update(|maintenance| maintenance.metadata.add_finalizer(names::MAINTENANCE_FINALIZER))?;
    let server = cache::get::<Server>(None, &maintenance.spec.server_ref.name)?;
    let Some(mut observed) = server.map(Observed::for_server).transpose()? else {
        let why =
            Readiness::stuck("ServerNotFound", format!("Server {:?} does not exist", maintenance.spec.server_ref.name));
        return report(maintenance, MaintenanceState::Pending, &why).map(|()| Next::Done);
    };
    let boot = cache::get::<BootConfiguration>(maintenance.namespace(), maintenance.name())?;
    let template = maintenance.spec.server_boot_configuration_template.clone().map(|template| template.spec);
    if observed.facts().next_step(maintenance, boot.as_deref()) == Step::Take {
        // The cache may still show a deleted maintenance, and a Server that named it would need a person to free it.
        if !is_still_wanted(maintenance)? {
            return Ok(Next::Done);
        }
        observed.confirm_approval(maintenance)?;
    }
    match observed.facts().next_step(maintenance, boot.as_deref()) {
        Step::Take => match observed.server.update(|server| hand_over(server, Some(maintenance))) {
            Err(error) if error.kind == ErrorKind::Denied => {
                return report(maintenance, MaintenanceState::Pending, &Readiness::failed(&error)).and(Err(error));
            }
            other => other?,
        },
        Step::RecordGrant(grant) => maintenance.update(|it| annotate(&mut it.metadata, GRANTED, Some(&grant)))?,
        Step::ShowLocator => observed.server.update(|server| locator::show(server, maintenance))?,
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
        Step::DeleteBootConfiguration => boot.iter().try_for_each(Stored::delete)?,
        Step::UpdateServerSpec { with_power } => observed.server.update(|server| {
            // Without a template, the `server` plugin owns this reference, and uses it for the discovery image.
            if let Some(boot) = template.and(boot) {
                server.spec.maintenance_boot_configuration_ref = Some(boot.full_ref());
            }
            if with_power {
                server.spec.power = maintenance.spec.server_power.clone();
            }
        })?,
        Step::Report(state, readiness) => {
            // List the request on the claim first, since its owner may approve as soon as the status shows it waiting.
            let is_asking = maintenance.spec.policy == MaintenancePolicy::OwnerApproval;
            if let Some(claim) = observed.facts().claim.filter(|it| is_asking && !approval::is_listed(maintenance, it))
            {
                claim::reconcile(&claim.key())?;
            }
            report(maintenance, state, &readiness)?;
        }
        Step::Defer(readiness) => {
            return report(maintenance, MaintenanceState::Pending, &readiness).map(|()| Next::After(REQUEUE_DELAY));
        }
    }
    Ok(Next::Done)
}

fn report(maintenance: &mut Stored<ServerMaintenance>, state: MaintenanceState, readiness: &Readiness) -> Result<()> {
    ServerMaintenance::report(maintenance, readiness, |maintenance| maintenance.status.state = state)
}

/// Gives the Server to `next`, or to nobody. A direct handover keeps the Server from leaving Maintenance in between.
fn hand_over(server: &mut Server, next: Option<&ServerMaintenance>) {
    let former = std::mem::replace(&mut server.spec.server_maintenance_ref, next.map(Resource::full_ref));
    if let Some(next) = next {
        let is_discovered = match former {
            None => server.status.state == ServerState::Available && server.spec.server_claim_ref.is_none(),
            Some(_) => server.metadata.annotation(names::KEEPS_DISCOVERY).is_some(),
        };
        let keeps = next.metadata.annotation(names::KEEPS_DISCOVERY).filter(|it| *it == "true" && is_discovered);
        annotate(&mut server.metadata, names::KEEPS_DISCOVERY, keeps);
        locator::show(server, next);
    }
    // A restored maintenance keeps its boot configuration and its boot record.
    if former.zip(next).is_some_and(|(former, next)| former.names(next)) {
        return;
    }
    server.spec.maintenance_boot_configuration_ref = None;
    // Another maintenance with the same image needs a boot of its own.
    if matches!(tenancy::workload(server), Workload::Maintenance { .. }) {
        tenancy::record_boot(server, Workload::Nothing);
    }
}

/// Finalizes a deleted maintenance, unless it holds the Server for a flow that is still finishing. No watch reports the
/// end of that flow, so this polls.
fn reconcile_deletion(maintenance: &mut Stored<ServerMaintenance>) -> Result<Next> {
    let server = cache::get::<Server>(None, &maintenance.spec.server_ref.name)?;
    let holder = server.as_ref().and_then(|server| server.spec.server_maintenance_ref.as_ref());
    let is_holder = maintenance.metadata.has_finalizer(names::MAINTENANCE_FINALIZER)
        && holder.is_some_and(|holder| holder.refers_to(&**maintenance));
    if is_holder && owner::is_finishing(maintenance)? {
        advance(maintenance).map(|_| Next::After(REQUEUE_DELAY))
    } else {
        finalize(maintenance).map(|()| Next::Done)
    }
}

fn release_server(mut observed: Observed, holder: &ServerMaintenance) -> Result<()> {
    let pass_on = |server: &mut Server, next: Option<&ServerMaintenance>| {
        locator::restore(server, holder);
        hand_over(server, next);
    };
    if let Some(next) = observed.facts().next_in_line().cloned() {
        observed.confirm_approval(&next)?;
    }
    if let Some(next) = observed.facts().next_in_line().cloned()
        && is_still_wanted(&next)?
    {
        match observed.server.update(|server| pass_on(server, Some(&next))) {
            // If `next` was deleted meanwhile, its finalizer may have missed this write, so undo the write below.
            Ok(()) if is_still_wanted(&next)? => return Ok(()),
            // A Policy that keeps the next maintenance from starting must not keep this one from ending.
            Err(error) if error.kind != ErrorKind::Denied => return Err(error),
            _ => {}
        }
    }
    observed.server.update(|server| pass_on(server, None))
}

fn is_still_wanted(maintenance: &ServerMaintenance) -> Result<bool> {
    let live = cluster::get::<ServerMaintenance>(maintenance.namespace(), maintenance.name())?;
    Ok(live.is_some_and(|live| live.metadata.uid == maintenance.metadata.uid && !live.metadata.is_deleting()))
}

fn finalize(maintenance: &mut Stored<ServerMaintenance>) -> Result<()> {
    if !maintenance.metadata.has_finalizer(names::MAINTENANCE_FINALIZER) {
        return Ok(());
    }
    // A Server left naming a deleted maintenance needs a person to free it, so read the Server live.
    let name = Some(&maintenance.spec.server_ref.name).filter(|name| !name.is_empty());
    let server = name.map(|name| cluster::get::<Server>(None, name)).transpose()?.flatten();
    let names_this_maintenance =
        |it: &Stored<Server>| it.spec.server_maintenance_ref.as_ref().is_some_and(|it| it.names(&**maintenance));
    server
        .filter(names_this_maintenance)
        .map_or(Ok(()), |server| release_server(Observed::for_server(server)?, maintenance))?;
    let boot = cache::get::<BootConfiguration>(maintenance.namespace(), maintenance.name())?;
    if let Some(boot) = boot.filter(|boot| maintenance.controls(&**boot)) {
        boot.delete()?;
    }
    maintenance.update(|maintenance| maintenance.metadata.remove_finalizer(names::MAINTENANCE_FINALIZER))
}
