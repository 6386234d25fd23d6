//! Keeps the list of requests on a claim, and keeps its owner's approval to the work that it was given for. Pure.

use davit_sdk::{FullRef, Resource, stable_hash};
use metal_api::{
    MaintenancePolicy, MaintenanceState, Power, Server, ServerClaim, ServerMaintenance,
    approval::{Approval, ID_DIGITS, Request, Requests},
    names,
    record::{Record, annotate},
    tenancy::{self, qualified_name},
};

/// On a maintenance that a claim's owner has let in, so that it needs no second approval after a restore.
pub const GRANTED: &str = "davit.dev/granted";

/// What the maintenance would do to the machine.
fn work(maintenance: &ServerMaintenance) -> String {
    let spec = &maintenance.spec;
    let action = match (maintenance.metadata.annotation(names::WORK), &spec.server_power) {
        // Its owner switches the power back and forth as part of that work.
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

/// The value of [`GRANTED`] that stands for this image on this Server's tenant, if it takes their word.
/// The power is left out, since switching it is what a holder is let in for.
pub fn grant(maintenance: &ServerMaintenance, server: &Server) -> Option<String> {
    let tenant = tenancy::tenant(server).filter(|_| maintenance.spec.policy != MaintenancePolicy::Enforced)?;
    Some(digest(&qualified_name(tenant), maintenance))
}

/// Whether a holder has come to name another image than it was let in with.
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

/// Makes the claim list these maintenances, in order. `holder` is the one that has the Server.
pub fn announce(claim: &mut ServerClaim, queue: &[&ServerMaintenance], holder: Option<&ServerMaintenance>) {
    let mut covered = Vec::new();
    let mut request = |maintenance: &&ServerMaintenance| {
        let is_holder = holder.is_some_and(|holder| holder.key() == maintenance.key());
        let is_let_in = is_holder && !exceeds_grant(maintenance, &claim.full_ref());
        let needs_approval = maintenance.spec.policy == MaintenancePolicy::OwnerApproval
            && maintenance.status.state != MaintenanceState::Failed;
        let is_covered = needs_approval && is_approved(maintenance, claim);
        covered.extend(is_covered.then(|| id(maintenance)));
        Request {
            id: id(maintenance),
            maintenance: qualified_name(&maintenance.full_ref()),
            work: reason(maintenance).map_or_else(|| work(maintenance), |why| format!("{} ({why})", work(maintenance))),
            approved: is_covered || is_let_in || maintenance.spec.policy == MaintenancePolicy::Enforced,
            needs_approval,
        }
    };
    let requests = Requests(queue.iter().map(&mut request).collect());
    let has_new_work = requests.0.iter().any(|request| request.needs_approval && !covered.contains(&request.id));
    let (approval, metadata) = (Approval::on(claim), &mut claim.metadata);
    match approval {
        Approval::Listed | Approval::Of(_) if covered.is_empty() => {
            annotate(metadata, names::MAINTENANCE_APPROVAL, None)
        }
        Approval::Listed if has_new_work => annotate(metadata, names::MAINTENANCE_APPROVAL, Some(&covered.join(","))),
        _ => {}
    }
    annotate(metadata, names::MAINTENANCE_NEEDED, (!queue.is_empty()).then_some("true"));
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
        announce(&mut claim, &[&first], None);
        assert!(!is_approved(&first, &claim), "an approval in advance");

        approve(&mut claim, "true");
        announce(&mut claim, &[&first, &second], None);
        assert_eq!([is_approved(&first, &claim), is_approved(&second, &claim)], [true, false]);

        let mut edited = first.clone();
        edited.spec.server_power = Power::Off;
        assert!(!is_approved(&edited, &claim), "other work under the same name");

        announce(&mut claim, &[&second], None);
        assert_eq!(Approval::on(&claim), Approval::None);
        announce(&mut claim, &[], None);
        assert!(claim.metadata.annotations.is_empty());
    }
}
