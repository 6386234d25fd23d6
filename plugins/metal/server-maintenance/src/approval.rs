//! Lists the maintenance requests on a claim, and limits an approval to the work that it was given for. No I/O.

use davit_sdk::{FullRef, Resource, stable_hash};
use metal_api::{
    MaintenancePolicy, MaintenanceState, Power, Server, ServerClaim, ServerMaintenance,
    approval::{Approval, ID_DIGITS, Request, Requests},
    names,
    record::{Record, annotate},
    tenancy::{self, qualified_name},
};

/// On a maintenance that has taken a claimed Server, so that it needs no second approval after a restore.
pub const GRANTED: &str = "davit.dev/granted";

/// Describes what the maintenance would do to the machine. The text is hashed into the request's id, so rewording it
/// voids approvals.
fn work(maintenance: &ServerMaintenance) -> String {
    let spec = &maintenance.spec;
    let action = match (maintenance.metadata.annotation(names::WORK), &spec.server_power) {
        // `serverPower` is left out, since the maintenance's owner switches it back and forth during this work.
        (Some(work), _) => work.into(),
        (None, Power::Unset) => "take the machine out of service".into(),
        (None, power) => format!("switch the machine {power}"),
    };
    let template = spec.server_boot_configuration_template.as_ref();
    let boot = template.map(|it| format!(", and boot {:?}", it.spec.image.as_deref().unwrap_or_default()));
    action + &boot.unwrap_or_default()
}

fn digest(terms: &str, maintenance: &ServerMaintenance) -> String {
    let template = maintenance.spec.server_boot_configuration_template.as_ref().map(|it| &it.spec);
    let image = template.and_then(|it| it.image.as_deref()).unwrap_or_default();
    let ignition = template.and_then(|it| it.ignition_secret_ref.as_ref()).map_or("", |secret| &secret.name);
    format!("{:016x}", stable_hash(&format!("{terms}\n{image}\n{ignition}")))[..ID_DIGITS].into()
}

fn id(maintenance: &ServerMaintenance) -> String {
    let uid = maintenance.metadata.uid.as_deref().unwrap_or_default();
    digest(&format!("{uid}\n{}\n{}", maintenance.spec.policy, work(maintenance)), maintenance)
}

/// The value of [`GRANTED`] for this maintenance's image and this Server's tenant. `None` without a tenant, or for an
/// Enforced maintenance. The power is left out, since a granted maintenance may switch it freely.
pub fn grant(maintenance: &ServerMaintenance, server: &Server) -> Option<String> {
    let tenant = tenancy::tenant(server).filter(|_| maintenance.spec.policy != MaintenancePolicy::Enforced)?;
    Some(digest(&qualified_name(tenant), maintenance))
}

/// Whether the maintenance that holds the Server names another image or ignition than it was granted.
pub fn exceeds_grant(holder: &ServerMaintenance, tenant: &FullRef) -> bool {
    holder.spec.policy != MaintenancePolicy::Enforced
        && holder.spec.server_boot_configuration_template.is_some()
        && holder.metadata.annotation(GRANTED).is_some_and(|it| it != digest(&qualified_name(tenant), holder))
}

pub fn is_listed(maintenance: &ServerMaintenance, claim: &ServerClaim) -> bool {
    Approval::Listed.covers(&id(maintenance), &Requests::of(claim).unwrap_or_default())
}

pub fn is_approved(maintenance: &ServerMaintenance, claim: &ServerClaim) -> bool {
    Approval::on(claim).covers(&id(maintenance), &Requests::of(claim).unwrap_or_default())
}

/// Lists these maintenances on the claim, in order, and narrows or removes an approval so that it covers no new work.
/// `holder` is the maintenance that holds the Server.
pub fn publish_requests(claim: &mut ServerClaim, queue: &[&ServerMaintenance], holder: Option<&ServerMaintenance>) {
    let mut covered = Vec::new();
    let mut request = |maintenance: &&ServerMaintenance| {
        let is_holder = holder.is_some_and(|holder| holder.key() == maintenance.key());
        let is_granted = is_holder && !exceeds_grant(maintenance, &claim.full_ref());
        let needs_approval = maintenance.spec.policy == MaintenancePolicy::OwnerApproval
            && maintenance.status.state != MaintenanceState::Failed;
        let is_covered = needs_approval && is_approved(maintenance, claim);
        covered.extend(is_covered.then(|| id(maintenance)));
        Request {
            id: id(maintenance),
            maintenance: qualified_name(&maintenance.full_ref()),
            work: reason(maintenance).map_or_else(|| work(maintenance), |why| format!("{} ({why})", work(maintenance))),
            approved: is_covered || is_granted || maintenance.spec.policy == MaintenancePolicy::Enforced,
            needs_approval,
        }
    };
    let requests = Requests(queue.iter().map(&mut request).collect());
    let has_new_work = requests.0.iter().any(|request| request.needs_approval && !covered.contains(&request.id));
    let (approval, metadata) = (Approval::on(claim), &mut claim.metadata);
    match approval {
        Approval::Listed | Approval::Ids(_) if covered.is_empty() => Approval::withdraw(metadata),
        Approval::Listed if has_new_work => {
            Approval::withdraw(metadata);
            annotate(metadata, names::MAINTENANCE_APPROVAL, Some(&covered.join(",")));
        }
        _ => {}
    }
    annotate(metadata, names::MAINTENANCE_NEEDED, (!queue.is_empty()).then_some("true"));
    metadata.labels.remove(names::MAINTENANCE_NEEDED);
    metadata.labels.extend((!queue.is_empty()).then(|| (names::MAINTENANCE_NEEDED.into(), "true".into())));
    annotate(metadata, names::MAINTENANCE_REASON, holder.iter().chain(queue).find_map(|it| reason(it)));
    if queue.is_empty() { annotate(metadata, Requests::ANNOTATION, None) } else { requests.store(metadata) }
}

fn reason(maintenance: &ServerMaintenance) -> Option<&str> {
    maintenance.metadata.annotation(names::MAINTENANCE_REASON).filter(|reason| !reason.is_empty())
}

#[cfg(test)]
pub mod tests {
    use davit_sdk::Metadata;

    use super::*;

    pub fn asking(name: &str) -> ServerMaintenance {
        let mut maintenance = ServerMaintenance { metadata: Metadata::named(Some("ops"), name), ..Default::default() };
        maintenance.metadata.uid = Some(name.into());
        maintenance.metadata.add_finalizer(names::MAINTENANCE_FINALIZER);
        maintenance.spec.policy = MaintenancePolicy::OwnerApproval;
        maintenance
    }

    pub fn approve(claim: &mut ServerClaim, word: &str) {
        annotate(&mut claim.metadata, names::MAINTENANCE_APPROVAL, Some(word));
    }

    #[test]
    fn an_approval_covers_what_was_listed_and_ends_with_it() {
        let (mut claim, first, second) = (ServerClaim::default(), asking("first"), asking("second"));
        approve(&mut claim, "true");
        publish_requests(&mut claim, &[&first], None);
        assert!(!is_approved(&first, &claim), "an approval in advance");

        approve(&mut claim, "true");
        publish_requests(&mut claim, &[&first, &second], None);
        assert_eq!([is_approved(&first, &claim), is_approved(&second, &claim)], [true, false]);

        let mut edited = first.clone();
        edited.spec.server_power = Power::Off;
        assert!(!is_approved(&edited, &claim), "other work under the same name");

        publish_requests(&mut claim, &[&second], None);
        assert_eq!(Approval::on(&claim), Approval::None);
        publish_requests(&mut claim, &[], None);
        assert!(claim.metadata.annotations.is_empty() && claim.metadata.labels.is_empty());
    }
}
