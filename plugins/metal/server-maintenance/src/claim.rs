//! Tells a claim's owner which maintenances want their machine.

use davit_sdk::{Next, ObjectRef, Resource, Result, cache, event, runtime};
use metal_api::{
    Server, ServerClaim, ServerMaintenance,
    approval::{Approval, Requests},
    names,
    record::Record,
    tenancy,
};

use crate::{approval, reconcile::maintenances_for};

/// Requeues the Server's claim. A maintenance names only its Server, so its changes reach the claim through this.
pub fn wake_for_server(name: &str) -> Result<Next> {
    if let Some(claim) = cache::get::<Server>(None, name)?.as_deref().and_then(tenancy::tenant) {
        runtime::wake(&ServerClaim::KIND.object(claim.namespace(), claim.name()));
    }
    Ok(Next::Done)
}

pub fn reconcile(key: &ObjectRef) -> Result<Next> {
    let claim = cache::get::<ServerClaim>(key.namespace.as_deref(), &key.name)?;
    let Some(mut claim) = claim.filter(|claim| !claim.metadata.is_deleting()) else { return Ok(Next::Done) };
    let server = claim.spec.server_name().map(|name| cache::get::<Server>(None, name)).transpose()?.flatten();
    let server = server.filter(|server| tenancy::holds(&claim, server));
    let holder = server.as_ref().and_then(|server| server.spec.server_maintenance_ref.as_ref());
    let is_holder = |maintenance: &ServerMaintenance| holder.is_some_and(|holder| holder.refers_to(maintenance));
    let maintenances = server.as_ref().map(|server| maintenances_for(server.name())).transpose()?.unwrap_or_default();
    let mut queue: Vec<_> = maintenances.iter().map(|it| &**it).collect();
    queue.retain(|maintenance| is_holder(maintenance) || !maintenance.metadata.is_deleting());
    queue.sort_by_key(|maintenance| (maintenance.metadata.creation_timestamp, maintenance.key()));

    // metal-maintenance-operator asks by the label alone, and the approval is then for its work.
    let is_asked_by_another = claim.metadata.labels.contains_key(names::MAINTENANCE_NEEDED)
        && claim.metadata.annotation(names::MAINTENANCE_NEEDED).is_none();
    if is_asked_by_another && queue.is_empty() {
        return Ok(Next::Done);
    }
    let before = Requests::of(&*claim).unwrap_or_default();
    let is_in_advance = before.0.is_empty() && matches!(Approval::on(&claim), Approval::Listed | Approval::Ids(_));
    claim.update(|claim| approval::publish_requests(claim, &queue, queue.iter().copied().find(|it| is_holder(it))))?;
    let after = Requests::of(&*claim).unwrap_or_default();
    for request in after.0.iter().filter(|request| before.0.iter().all(|known| known.id != request.id)) {
        let message = format!("ServerMaintenance {} wants the machine: {}", request.maintenance, request.work);
        let is_open = request.needs_approval && !request.approved;
        let how = format!("; to approve, annotate the claim with {}={}", names::MAINTENANCE_APPROVAL, request.id);
        event::warn(&*claim, "MaintenanceRequested", &if is_open { message + &how } else { message });
    }
    if is_in_advance && Approval::on(&claim) == Approval::None {
        event::warn(&*claim, "ApprovalRemoved", "the claim listed no request, and nothing can be approved in advance");
    }
    if Approval::on(&claim) == Approval::Unreadable {
        let message = format!("{} takes true, false, or the ids of requests", names::MAINTENANCE_APPROVAL);
        event::warn(&*claim, "NotAnApproval", &message);
    }
    queue.iter().for_each(|maintenance| runtime::wake(&maintenance.key()));
    Ok(Next::Done)
}
