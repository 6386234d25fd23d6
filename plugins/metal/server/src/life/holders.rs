//! The steps that follow from who holds a Server. They need no BMC.

use davit_sdk::{Resource, runtime::remaining};
use metal_api::{
    Readiness, Server, ServerState, names, operation,
    record::Record,
    tenancy::{self, BootRecord, Runs, qualified_name},
};

use super::{Awaited, Facts, Release, Step, Wait};
use crate::{
    brake::{self, BRAKED, PENDING, UNASKED_RELEASE},
    records::{Discovered, Records},
};

/// The maintenance that a Server names, or else its claim.
pub fn holder_name(server: &Server) -> String {
    let holders =
        [("ServerMaintenance", &server.spec.server_maintenance_ref), ("ServerClaim", &server.spec.server_claim_ref)];
    let named = holders.into_iter().find_map(|(kind, holder)| Some((kind, holder.as_ref()?)));
    named.map(|(kind, holder)| format!("{kind} {}", qualified_name(holder))).unwrap_or_default()
}

impl Facts<'_> {
    /// Starts the boot record of a Server that is new, restored, or left by an operator that kept none.
    pub(super) fn adopt(&self) -> Option<Step> {
        use ServerState::{Available, Discovery, Initial, Maintenance, Released, Unset};
        let (server, state) = (self.server, &self.server.status.state);
        let has_finalizer = server.metadata.has_finalizer(names::SERVER_FINALIZER);
        if let Some(record) = BootRecord::current(server) {
            return (!has_finalizer && !server.metadata.is_deleting())
                .then_some(Step::Adopt { record, may_be_owned: false });
        }
        let (tenant, maintenance) = (tenancy::tenant(server), server.spec.server_maintenance_ref.as_ref());
        let earlier = BootRecord::of(server);
        let is_restored =
            earlier.as_ref().map_or(has_finalizer && *state == Unset, |it| it.server != server.metadata.uid);
        let has_agent = server.status.conditions.attempt().is_some_and(|attempt| attempt.we_powered_on);
        let runs = match (earlier, tenant, state) {
            // Somebody has just written the claim's name on a Server that was free.
            (Some(earlier), Some(_), Available | Discovery | Initial) if !is_restored => earlier.runs,
            (Some(earlier), ..) if maintenance.is_some() && earlier.knows_tenant_of(server) => earlier.runs,
            (Some(earlier), Some(tenant), _) if earlier.runs.image_for(tenant).is_some() => earlier.runs,
            (Some(_), ..) | (None, Some(_), _) => Runs::Unknown,
            (None, None, Available | Released) => Runs::Nothing,
            (None, None, Discovery) if has_agent => Runs::Discovery,
            (None, None, _) if self.annotation(names::POWER_OFF_AFTER_MAINTENANCE).is_some() => Runs::Nothing,
            (None, None, _) => Runs::Unknown,
        };
        let earlier_maintenance = maintenance.filter(|_| *state == Maintenance).and_then(|it| it.uid.clone());
        Some(Step::Adopt {
            record: BootRecord::new(server, runs, earlier_maintenance),
            may_be_owned: is_restored && tenant.is_none() && maintenance.is_none(),
        })
    }

    /// Makes the state fit the holder, and waits for a holder that is missing.
    pub(super) fn follow_holders(&self) -> Option<Step> {
        use ServerState::{Available, Initial, Maintenance, Released, Reserved, Unset};
        let (spec, state) = (&self.server.spec, &self.server.status.state);
        let enter = |wanted| (*state != wanted).then_some(Step::Enter(wanted));
        let step = match (&spec.server_maintenance_ref, &spec.server_claim_ref) {
            (_, None) if names::is_released(self.server) => self.mark(names::RELEASED, None),
            (Some(_), _) => enter(Maintenance).or_else(|| self.maintenance.is_none().then(|| self.miss_holder())),
            (None, Some(_)) if names::is_released(self.server) || *state == Released => enter(Released),
            (None, Some(_)) => enter(Reserved).or_else(|| self.tenant().is_none().then(|| self.miss_holder())),
            (None, None) if *state == Unset && Discovered::of(self.server).is_some() => enter(Available),
            (None, None) if *state == Maintenance && self.annotation(names::KEEPS_DISCOVERY).is_some() => {
                enter(Available)
            }
            (None, None) if matches!(state, Unset | Maintenance) => enter(Initial),
            (None, None) => None,
        };
        let is_counted = brake::counts_for(self.server, self.now).is_some();
        step.or_else(|| if is_counted { None } else { self.mark(UNASKED_RELEASE, None) })
    }

    /// A holder that is gone without its finalizer may be about to be restored, so its absence orders nothing.
    fn miss_holder(&self) -> Step {
        let (server, settings) = (self.server, self.settings);
        let references = (&server.spec.server_maintenance_ref, &server.spec.server_claim_ref, &self.claim);
        if matches!(references, (None, Some(reference), Some(claim)) if reference.identifies(claim)) {
            return Step::DropHolder(Release::Stray);
        }
        if operation::requested(server.metadata()) == Some(operation::RELEASE) {
            return Step::DropHolder(Release::Asked);
        }
        let since = server.status.conditions.holder_missing_since().unwrap_or(self.now);
        let wait = |reason, why: &str, timeout| {
            let how = format!("restore it, or annotate the Server with {}={}", names::OPERATION, operation::RELEASE);
            let message = format!("{} does not exist, or is for another Server{why}; {how}", holder_name(server));
            Step::Wait(Wait { readiness: Readiness::stuck(reason, message), timeout, awaited: Awaited::Holder(since) })
        };
        // A claimant may be the machine's real tenant, where the Server is from an older backup.
        let Some(grace) = settings.holder_grace_period.filter(|_| self.entitled_claimants().is_empty()) else {
            return wait("HolderMissing", "", None);
        };
        let is_one_of_many = settings.release_brake > 0 && self.unasked_releases >= settings.release_brake;
        match (self.annotation(UNASKED_RELEASE), remaining(since, grace, self.now)) {
            (Some(BRAKED), _) => wait("ReleaseBraked", ", and too many others are missing for --release-brake", None),
            (Some(PENDING), Some(left)) => wait("HolderMissing", ", and --holder-grace-period is running", Some(left)),
            (Some(PENDING), None) if is_one_of_many => Step::Annotate(UNASKED_RELEASE, Some(BRAKED.into())),
            (Some(PENDING), None) => Step::DropHolder(Release::AfterGrace),
            _ => Step::Annotate(UNASKED_RELEASE, Some(PENDING.into())),
        }
    }
}
