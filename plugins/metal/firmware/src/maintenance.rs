//! Asks for the maintenances that a flow needs, switches power through them, and gives them back.
//!
//! A flow finds its own by their owner reference. The references in its spec are for people, and
//! for maintenances that people provide, so losing them leaks nothing.

use davit_sdk::{ErrorKind, Object, Resource, Result, Stored, cache, cluster, stable_hash};
use metal_api::{
    Blocker, MaintenancePolicy, Power, Readiness, Server, ServerMaintenance, ServerMaintenanceSpec,
    hold::{self, Ticket, is_granted},
    names,
    record::annotate,
    tenancy,
};

use crate::{FlowSpec, Target};

// Indexed fields of ServerMaintenances.
pub const REASON: &str = "/metadata/annotations/metal.ironcore.dev~1maintenance-reason";
pub const OWNER_UID: &str = "/metadata/ownerReferences/0/uid";

/// On an object whose dependents the garbage collector deletes first.
const FOREGROUND_DELETION: &str = "foregroundDeletion";

type Flow<S> = Stored<Object<S>>;

/// What the claim's owner is asked to approve. It changes whenever the flow's goal does.
pub fn describe_work<S: FlowSpec>(spec: &S) -> String {
    let effect = if S::Target::IS_ONE_SERVER { "which reboots the machine" } else { "which may restart the BMC" };
    format!("apply a {} for the version {:?} (revision {}), {effect}", S::KIND.kind, spec.version(), spec.revision())
}

/// Takes back the maintenances that a restore has parted from the flow by giving it another UID.
pub fn adopt_restored<S: FlowSpec>(flow: &Object<S>) -> Result<()> {
    let mut found = cache::search::<ServerMaintenance>().field(REASON, &flow.key().to_string()).all()?;
    found.retain(|it| it.metadata.is_adoptable_by(flow) && !it.metadata.is_deleting());
    found.iter_mut().try_for_each(|own| own.update(|own| own.metadata.set_controller(flow)))
}

/// Includes those that are being deleted.
fn owned<S: FlowSpec>(flow: &Object<S>) -> Result<Vec<Stored<ServerMaintenance>>> {
    cache::search().field(OWNER_UID, flow.metadata.uid.as_deref().unwrap_or_default()).all()
}

/// Those that the flow owns or refers to, and that are there to stay.
pub fn existing<S: FlowSpec>(flow: &Object<S>, namespace: &str) -> Result<Vec<Stored<ServerMaintenance>>> {
    let mut found = Vec::new();
    for reference in flow.spec.maintenances().iter().filter(|reference| !reference.name().is_empty()) {
        found.extend(match cache::get(Some(namespace), reference.name())? {
            None => cluster::get::<ServerMaintenance>(Some(namespace), reference.name())?,
            cached => cached,
        });
    }
    // A reference that was copied along with the rest of a spec leads to another flow's.
    let is_another_flows = |maintenance: &ServerMaintenance| {
        let owner = maintenance.metadata.controller();
        owner.is_some_and(|owner| owner.api_version == S::KIND.api_version)
    };
    found.retain(|maintenance| !is_another_flows(maintenance));
    found.extend(owned(flow)?);
    // One that is deleted along with its flow goes on serving until the flow has let go.
    let is_collected = flow.metadata.is_deleting() && flow.metadata.has_finalizer(FOREGROUND_DELETION);
    found.retain(|it| !it.metadata.is_deleting() || (is_collected && flow.controls(&**it)));
    Ok(found)
}

/// Whether a maintenance that the flow refers to is gone, or it has written and has none at all.
pub fn has_lost_any<S: FlowSpec>(flow: &Object<S>, has_written: bool, namespace: &str) -> Result<bool> {
    let existing = existing(flow, namespace)?;
    let is_gone = |name: &str| !name.is_empty() && existing.iter().all(|maintenance| maintenance.name() != name);
    Ok((has_written && existing.is_empty()) || flow.spec.maintenances().iter().any(|it| is_gone(it.name())))
}

/// Whether the flow has all of these Servers already.
pub fn holds_all<S: FlowSpec>(flow: &Object<S>, servers: &[Stored<Server>], namespace: &str) -> Result<bool> {
    let existing = existing(flow, namespace)?;
    Ok(servers.iter().all(|server| existing.iter().any(|maintenance| is_granted(server, maintenance))))
}

/// Makes sure that there is a maintenance for each Server, and that the flow's spec lists them.
/// `work` is `None` while the flow is finishing what an earlier spec asked for.
pub fn request<S: FlowSpec>(
    flow: &mut Flow<S>,
    servers: Vec<Stored<Server>>,
    work: Option<&str>,
    namespace: &str,
) -> Result<Vec<Ticket>> {
    let (existing, policy) = (existing(flow, namespace)?, flow.spec.terms().server_maintenance_policy.clone());
    let mut tickets = Vec::new();
    for server in servers {
        let candidates = existing.iter().filter(|maintenance| maintenance.spec.server_ref.name == server.name());
        let mut maintenance = match candidates.min_by_key(|maintenance| !is_granted(&server, maintenance)) {
            Some(found) => found.clone(),
            None => create(flow, &server, work, namespace)?,
        };
        if flow.controls(&*maintenance) {
            let asked = maintenance.metadata.annotation(names::WORK);
            let is_other_work = asked.zip(work).is_some_and(|(asked, work)| asked != work);
            // The tenant's approval was for the former goal.
            if is_other_work && policy != MaintenancePolicy::Enforced && tenancy::tenant(&server).is_some() {
                return maintenance.delete().and(Err(ending(maintenance.name())));
            }
            maintenance.update(|own| {
                own.spec.policy = policy.clone();
                work.into_iter().for_each(|work| annotate(&mut own.metadata, names::WORK, Some(work)));
            })?;
        }
        tickets.push(Ticket { server, maintenance });
    }
    flow.update(|flow| flow.spec.set_maintenances(tickets.iter().map(|it| it.maintenance.full_ref()).collect()))?;
    Ok(tickets)
}

/// The name follows from the flow and the Server, so a repeated request cannot make a second one.
fn create<S: FlowSpec>(
    flow: &Object<S>,
    server: &Server,
    work: Option<&str>,
    namespace: &str,
) -> Result<Stored<ServerMaintenance>> {
    let identity = format!("{} {}", flow.metadata.uid.as_deref().unwrap_or_default(), server.name());
    let unique = format!("{}-{:012x}", S::MAINTENANCE_PREFIX, stable_hash(&identity) >> 16);
    let spec = ServerMaintenanceSpec {
        server_ref: server.name().into(),
        policy: flow.spec.terms().server_maintenance_policy.clone(),
        // A BMC is changed whatever its machines' power.
        server_power: if S::Target::IS_ONE_SERVER { Power::On } else { Power::Unset },
        ..ServerMaintenanceSpec::default()
    };
    let mut annotations = vec![(names::WORK, work.unwrap_or("finish a change that has begun"))];
    annotations.extend((!S::Target::IS_ONE_SERVER).then_some((names::KEEPS_DISCOVERY, "true")));
    for name in S::Target::IS_ONE_SERVER.then(|| flow.name()).into_iter().chain([unique.as_str()]) {
        match hold::create(flow, namespace, name, spec.clone(), &annotations) {
            Err(error) if error.kind == ErrorKind::Conflict => {}
            other => return other,
        }
    }
    Err(ending(&unique))
}

fn ending(name: &str) -> davit_sdk::Error {
    metal_machine::problem("MaintenanceEnding", format!("ServerMaintenance {name} is still being deleted"))
}

/// Takes back the power that the flow has asked for, so that nothing is repeated on its behalf.
pub fn stop_asking<S: FlowSpec>(flow: &Object<S>, namespace: &str) -> Result<()> {
    let mut steered = existing(flow, namespace)?;
    steered.retain(|maintenance| S::Target::IS_ONE_SERVER || flow.controls(&**maintenance));
    steered.iter_mut().try_for_each(|it| it.update(|it| it.spec.server_power = Power::Unset))
}

/// Deletes the flow's own maintenances and forgets the user's. Returns whether its own are gone.
pub fn release<S: FlowSpec>(flow: &mut Flow<S>) -> Result<bool> {
    hold::end(owned(flow)?)?;
    flow.update(|flow| flow.spec.set_maintenances(Vec::new()))?;
    Ok(!owns_any(flow)?)
}

/// What to show while the flow's own maintenances are being deleted.
pub fn await_release<S: FlowSpec>(flow: &Object<S>) -> Result<Readiness> {
    let held = owned(flow)?.into_iter().find(|own| Blocker::of(&own.status.conditions) == Some(Blocker::Policy));
    let conditions = held.map(|held| held.status.conditions.clone()).unwrap_or_default();
    Ok(hold::wait_on(&conditions, "Release", "its maintenance is ending".into()))
}

pub fn owns_any<S: FlowSpec>(flow: &Object<S>) -> Result<bool> {
    Ok(!owned(flow)?.is_empty())
}
