//! Decides a claim's next step, as a pure function of the observed objects.

use davit_sdk::Resource;
use metal_api::{
    Blocker, BootConfiguration, BootConfigurationSpec, BootState, ClaimPhase, Power, PowerState, READY, Readiness,
    Server, ServerClaim, ServerState,
    approval::Requests,
    boot::{self, Phase},
    installation::{INSTALLED_IMAGE, InstallState, Installation},
    is_for_discovery, names, operation, parking,
    record::Record,
    tenancy::{self, Workload},
};

use crate::booting;

pub struct Facts<'a> {
    pub claim: &'a ServerClaim,
    /// The Server that the claim holds.
    pub server: Option<&'a Server>,
    /// Whether another claim holds the Server that this one names.
    pub is_displaced: bool,
    /// The boot configuration with the claim's namespace and name, which may belong to something else.
    pub boot: Option<&'a BootConfiguration>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    /// End the reconcile without a write.
    Skip,
    AddFinalizer,
    /// Give up the Server, because the claim is being deleted.
    Release,
    DeleteBootConfiguration,
    RemoveFinalizer,
    /// Look for a free Server, and take it.
    Bind,
    /// Label the claim to say that its former machine belongs to another claim.
    MarkMachineLost,
    /// Write the Server's name, its machine's fingerprint, and the running and the installed image on the claim.
    RecordBinding,
    CreateBootConfiguration,
    UpdateBootConfiguration,
    /// Write the boot configuration reference and the claim's power into the Server's spec.
    UpdateServerSpec,
    Report {
        is_bound: bool,
        readiness: Readiness,
    },
}

pub fn boot_spec(claim: &ServerClaim, server: &Server) -> BootConfigurationSpec {
    BootConfigurationSpec {
        server_ref: server.name().into(),
        image: Some(claim.spec.image.clone()).filter(|image| !image.is_empty()),
        ignition_secret_ref: claim.spec.ignition_secret_ref.clone(),
    }
}

pub fn invalid_power(claim: &ServerClaim) -> Option<Readiness> {
    let Power::Other(power) = &claim.spec.power else { return None };
    Some(Readiness::stuck("InvalidPower", format!("spec.power is {power:?}; write \"On\" or \"Off\", in quotes")))
}

pub fn next_step(facts: &Facts) -> Step {
    let Facts { claim, server, boot, .. } = *facts;
    let (metadata, machine) = (&claim.metadata, claim.metadata.labels.get(names::CLAIMED_MACHINE).map(String::as_str));
    let has_finalizer = metadata.has_finalizer(names::CLAIM_FINALIZER);
    if metadata.is_deleting() {
        return match (server, boot) {
            _ if !has_finalizer => Step::Skip,
            (Some(_), _) => Step::Release,
            (None, Some(boot)) if is_own_boot(claim, boot) && !boot.metadata.is_deleting() => {
                Step::DeleteBootConfiguration
            }
            (None, _) => Step::RemoveFinalizer,
        };
    }
    match (server, invalid_power(claim)) {
        _ if names::is_ignored(claim) => Step::Skip,
        _ if !has_finalizer => Step::AddFinalizer,
        (Some(server), _) => {
            let is_recorded = claim.spec.server_ref.is_some()
                && server.metadata.annotation(names::FINGERPRINT).is_none_or(|it| machine == Some(it))
                && metadata.annotation(names::RUNNING_IMAGE) == running_image(claim, server).as_deref()
                && metadata.annotation(INSTALLED_IMAGE) == installed_image(claim, server).as_deref()
                && !has_restored_reimage(claim);
            if is_recorded { step_for_bound_claim(claim, server, boot) } else { Step::RecordBinding }
        }
        (None, _) if facts.is_displaced && machine.is_some_and(|it| it != names::MACHINE_LOST) => Step::MarkMachineLost,
        (None, Some(readiness)) => Step::Report { is_bound: false, readiness },
        (None, None) => Step::Bind,
    }
}

/// Whether the boot configuration is the claim's. A restored one has no owner, or the claim's former UID, until the
/// claim has adopted it.
fn is_own_boot(claim: &ServerClaim, boot: &BootConfiguration) -> bool {
    let has_bound_its_server = claim.metadata.labels.contains_key(names::CLAIMED_MACHINE)
        && claim.spec.server_name() == Some(&boot.spec.server_ref.name);
    claim.controls(boot) || (has_bound_its_server && boot.metadata.is_adoptable_by(claim) && !is_for_discovery(boot))
}

fn step_for_bound_claim(claim: &ServerClaim, server: &Server, boot: Option<&BootConfiguration>) -> Step {
    let (name, unbound) = (server.name(), |readiness| Step::Report { is_bound: false, readiness });
    if let Some(why) = parking::obstacle(server) {
        let is_bound = boot.is_some_and(|boot| is_own_boot(claim, boot));
        return Step::Report { is_bound, readiness: Readiness::waiting_for("Unpark", format!("Server {name} {why}")) };
    }
    if server.spec.server_maintenance_ref.is_some() || server.status.state == ServerState::Maintenance {
        return unbound(Readiness::waiting_for("Maintenance", format!("Server {name} is in maintenance")));
    }
    if server.status.state != ServerState::Reserved {
        return unbound(Readiness::waiting_for("Server", format!("Server {name} is not Reserved yet")));
    }
    let Some(boot) = boot else { return Step::CreateBootConfiguration };
    if is_for_discovery(boot) || !boot.metadata.is_adoptable_by(claim) {
        let message = format!("ServerBootConfiguration {} exists and belongs to something else", boot.name());
        return unbound(Readiness::stuck("BootConfigurationTaken", message));
    }
    if boot.metadata.is_deleting() {
        return unbound(Readiness::waiting_for(
            "BootConfiguration",
            "the previous ServerBootConfiguration is still being deleted",
        ));
    }
    let wanted = boot_spec(claim, server);
    // Recreate the boot configuration, since an updated one would keep the `Ready` of the old Server or image.
    if boot.spec.server_ref != wanted.server_ref || boot.spec.image != wanted.image {
        return Step::DeleteBootConfiguration;
    }
    if !claim.controls(boot) || boot.spec != wanted {
        return Step::UpdateBootConfiguration;
    }
    let is_referenced = server.spec.boot_configuration_ref.as_ref().is_some_and(|reference| reference.refers_to(boot));
    if !is_referenced || server.spec.power != claim.spec.power {
        return Step::UpdateServerSpec;
    }
    Step::Report { is_bound: true, readiness: invalid_power(claim).unwrap_or_else(|| readiness(claim, server, boot)) }
}

/// The value for [`names::RUNNING_IMAGE`]. The annotation keeps its value until the machine has been examined.
pub fn running_image(claim: &ServerClaim, server: &Server) -> Option<String> {
    match tenancy::workload(server) {
        Workload::Unknown | Workload::Stranger => claim.metadata.annotation(names::RUNNING_IMAGE).map(str::to_owned),
        Workload::Maintenance { image } => Some(image),
        workload => Some(workload.image_for(&claim.full_ref()).unwrap_or(names::NO_IMAGE).into()),
    }
}

/// Whether a `reimage` has come with a backup, which has no status. It may have been carried out since.
pub fn has_restored_reimage(claim: &ServerClaim) -> bool {
    operation::requested(&claim.metadata) == Some(operation::REIMAGE)
        && claim.metadata.annotation(INSTALLED_IMAGE).is_some()
        && claim.status.phase != ClaimPhase::Bound
}

/// The value for [`INSTALLED_IMAGE`]. The annotation keeps its value where the Server has no record.
pub fn installed_image(claim: &ServerClaim, server: &Server) -> Option<String> {
    match Installation::state(server) {
        Some(InstallState::Done { image }) => Some(image),
        Some(InstallState::Allowed { .. }) => None,
        None => claim.metadata.annotation(INSTALLED_IMAGE).map(str::to_owned),
    }
}

fn readiness(claim: &ServerClaim, server: &Server, boot: &BootConfiguration) -> Readiness {
    let (name, wanted, actual) = (server.name(), &claim.spec.power, &server.status.power_state);
    let server_fault = Blocker::of(&server.status.conditions).zip(server.status.conditions.get(READY));
    let workload = tenancy::workload(server);
    // A machine that has not been examined yet is presumed to run for its claim.
    let is_own = workload == Workload::Unknown || workload.image_for(&claim.full_ref()).is_some();
    let is_running = *actual != PowerState::Off;
    let outdated = running_image(claim, server).filter(|image| is_running && is_own && *image != claim.spec.image);
    // A machine that has its image on its disk no longer needs the boot configuration.
    let is_installed = installed_image(claim, server).as_ref() == Some(&claim.spec.image);
    let unfinished_boot = booting::status(server, boot).filter(|status| status.phase != Phase::Running);
    match (if is_installed { &BootState::Ready } else { &boot.status.state }, server_fault, outdated) {
        (BootState::Error, ..) => Readiness::stuck("BootConfigurationFailed", boot::failure(boot).unwrap_or_default()),
        (_, Some((blocker, fault)), _) => {
            Readiness::stuck(&fault.reason, format!("Server {name}: {}", fault.message)).because_of(blocker)
        }
        (_, _, Some(image)) => {
            let token = installed_image(claim, server).map(|_| format!(" and a new {}", names::OPERATION_TOKEN));
            let how = format!("annotate the claim with {}=reimage{}", names::OPERATION, token.unwrap_or_default());
            let what = if image == names::NO_IMAGE { "an unknown system".into() } else { format!("{image:?}") };
            Readiness::stuck("ImageOutdated", format!("Server {name} runs {what}; to boot spec.image, {how}"))
        }
        (state, ..) if *state != BootState::Ready => Readiness::waiting_for(
            "BootConfiguration",
            "the boot controller has not marked the ServerBootConfiguration Ready",
        ),
        _ if *wanted != Power::Unset && wanted.as_str() != actual.as_str() => {
            Readiness::waiting_for("Power", format!("Server {name} is not {wanted} yet"))
        }
        _ if is_running && !is_own => {
            Readiness::waiting_for("Boot", format!("Server {name} has not booted the claim's image yet"))
        }
        _ => match (unfinished_boot, Requests::of(claim).and_then(|requests| requests.approval_prompt())) {
            (Some(status), _) => Readiness::waiting_for("Boot", format!("Server {name}: {}", status.message)),
            (None, Some(approval_prompt)) => {
                Readiness::ready("ApprovalRequested", format!("Server {name} is {actual}; {approval_prompt}"))
            }
            (None, None) => Readiness::ready("Bound", format!("Server {name} is {actual}")),
        },
    }
}

#[cfg(test)]
mod tests {
    use davit_sdk::{Metadata, Timestamp};
    use metal_api::record::annotate;

    use super::*;

    type Change = fn(&mut Scenario);

    struct Scenario {
        claim: ServerClaim,
        server: Option<Server>,
        boot: Option<BootConfiguration>,
    }

    fn own_image(image: &str) -> Workload {
        Workload::Claim { claim: "a/db".into(), image: image.into(), inherited: false }
    }

    /// A claim whose machine runs its image.
    fn running() -> Scenario {
        let mut claim = ServerClaim { metadata: Metadata::named(Some("a"), "db"), ..ServerClaim::default() };
        (claim.metadata.uid, claim.spec.server_ref) = (Some("1".into()), Some("s".into()));
        (claim.spec.power, claim.spec.image) = (Power::On, "os".into());
        claim.metadata.add_finalizer(names::CLAIM_FINALIZER);
        annotate(&mut claim.metadata, names::RUNNING_IMAGE, Some("os"));
        let mut server = Server { metadata: Metadata::named(None, "s"), ..Server::default() };
        let mut boot =
            BootConfiguration::new(Metadata::named(Some("a"), "db").owned_by(&claim), boot_spec(&claim, &server));
        boot.status.state = BootState::Ready;
        (server.spec.power, server.spec.boot_configuration_ref) = (Power::On, Some(boot.full_ref()));
        (server.status.state, server.status.power_state) = (ServerState::Reserved, PowerState::On);
        tenancy::record_boot(&mut server, own_image("os"));
        Scenario { claim, server: Some(server), boot: Some(boot) }
    }

    fn server(scenario: &mut Scenario) -> &mut Server {
        scenario.server.as_mut().unwrap()
    }

    fn run_instead(scenario: &mut Scenario, workload: Workload) {
        tenancy::record_boot(server(scenario), workload);
        let running = running_image(&scenario.claim.clone(), server(scenario));
        annotate(&mut scenario.claim.metadata, names::RUNNING_IMAGE, running.as_deref());
    }

    fn delete(scenario: &mut Scenario) {
        scenario.claim.metadata.deletion_timestamp = Some(Timestamp::UNIX_EPOCH);
    }

    #[test]
    fn each_situation_has_its_step() {
        let table: &[(&str, Change)] = &[
            ("Bound", |_| {}),
            ("Bind", |scenario| scenario.server = None),
            ("InvalidPower", |scenario| (scenario.server, scenario.claim.spec.power) = (None, "on".into())),
            ("AddFinalizer", |scenario| scenario.claim.metadata.finalizers.clear()),
            ("Skip", |scenario| annotate(&mut scenario.claim.metadata, names::OPERATION, Some("ignore"))),
            ("RecordBinding", |scenario| scenario.claim.spec.server_ref = None),
            ("RecordBinding", |scenario| annotate(&mut server(scenario).metadata, names::FINGERPRINT, Some("f"))),
            ("WaitingForMaintenance", |scenario| server(scenario).status.state = ServerState::Maintenance),
            ("CreateBootConfiguration", |scenario| scenario.boot = None),
            ("WaitingForUnpark", |scenario| annotate(&mut server(scenario).metadata, parking::MARKER, Some(""))),
            ("UpdateServerSpec", |scenario| scenario.claim.spec.power = Power::Off),
            ("WaitingForPower", |scenario| server(scenario).status.power_state = PowerState::Off),
            ("WaitingForBoot", |scenario| run_instead(scenario, Workload::Nothing)),
            ("WaitingForBoot", |scenario| run_instead(scenario, Workload::Maintenance { image: "os".into() })),
            ("Bound", |scenario| server(scenario).metadata.annotations.clear()),
            ("RecordBinding", |scenario| scenario.claim.metadata.annotations.clear()),
            ("DeleteBootConfiguration", |scenario| scenario.boot.as_mut().unwrap().spec.image = Some("old".into())),
            ("ImageOutdated", |scenario| run_instead(scenario, own_image("old"))),
            ("ImageOutdated", |scenario| run_instead(scenario, own_image(names::NO_IMAGE))),
            ("Release", delete),
            ("RemoveFinalizer", |scenario| {
                delete(scenario);
                (scenario.server, scenario.boot) = (None, None);
            }),
        ];
        for (row, (expected, change)) in table.iter().enumerate() {
            let mut scenario = running();
            change(&mut scenario);
            let Scenario { claim, server, boot } = &scenario;
            let step =
                match next_step(&Facts { claim, server: server.as_ref(), is_displaced: false, boot: boot.as_ref() }) {
                    Step::Report { readiness, .. } => readiness.reason().into(),
                    step => format!("{step:?}"),
                };
            assert_eq!(step, *expected, "row {row}");
        }
    }
}
