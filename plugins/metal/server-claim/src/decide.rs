//! A claim's life, as one pure function from what is known to the next step.

use davit_sdk::Resource;
use metal_api::{
    Blocker, BootConfiguration, BootConfigurationSpec, BootState, Power, PowerState, READY, Readiness, Server,
    ServerClaim, ServerState,
    approval::Requests,
    is_for_discovery, names,
    record::Record,
    tenancy::{self, Runs},
};

pub struct Facts<'a> {
    pub claim: &'a ServerClaim,
    /// The Server that the claim holds.
    pub server: Option<&'a Server>,
    /// Another claim holds the Server that this one names.
    pub is_displaced: bool,
    /// Whatever has the claim's namespace and name.
    pub boot: Option<&'a BootConfiguration>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    Leave,
    AddFinalizer,
    Release,
    DeleteBootConfiguration,
    RemoveFinalizer,
    /// Look for a free Server, and take it.
    Bind,
    /// Note that the machine that the claim once had is another's now.
    NoteLoss,
    /// Write the Server's name, its machine's fingerprint and the running image on the claim.
    NoteServer,
    CreateBootConfiguration,
    UpdateBootConfiguration,
    /// Give the Server its boot configuration and its power.
    Instruct,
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
            _ if !has_finalizer => Step::Leave,
            (Some(_), _) => Step::Release,
            (None, Some(boot)) if is_own_boot(claim, boot) && !boot.metadata.is_deleting() => {
                Step::DeleteBootConfiguration
            }
            (None, _) => Step::RemoveFinalizer,
        };
    }
    match (server, invalid_power(claim)) {
        _ if names::is_ignored(claim) => Step::Leave,
        _ if !has_finalizer => Step::AddFinalizer,
        (Some(server), _) => {
            let is_noted = claim.spec.server_ref.is_some()
                && server.metadata.annotation(names::FINGERPRINT).is_none_or(|it| machine == Some(it))
                && metadata.annotation(names::RUNNING_IMAGE) == running_image(claim, server).as_deref();
            if is_noted { hold(claim, server, boot) } else { Step::NoteServer }
        }
        (None, _) if facts.is_displaced && machine.is_some_and(|it| it != names::MACHINE_LOST) => Step::NoteLoss,
        (None, Some(readiness)) => Step::Report { is_bound: false, readiness },
        (None, None) => Step::Bind,
    }
}

/// A restored boot configuration has no owner, or the claim's former UID, until the claim has adopted it.
fn is_own_boot(claim: &ServerClaim, boot: &BootConfiguration) -> bool {
    let has_bound_its_server = claim.metadata.labels.contains_key(names::CLAIMED_MACHINE)
        && claim.spec.server_name() == Some(&boot.spec.server_ref.name);
    claim.controls(boot) || (has_bound_its_server && boot.metadata.is_adoptable_by(claim) && !is_for_discovery(boot))
}

fn hold(claim: &ServerClaim, server: &Server, boot: Option<&BootConfiguration>) -> Step {
    let (name, unbound) = (server.name(), |readiness| Step::Report { is_bound: false, readiness });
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
        return unbound(Readiness::waiting_for("BootConfiguration", "the previous one is still being deleted"));
    }
    let wanted = boot_spec(claim, server);
    // Its `Ready` would speak of the other Server, or of the other image.
    if boot.spec.server_ref != wanted.server_ref || boot.spec.image != wanted.image {
        return Step::DeleteBootConfiguration;
    }
    if !claim.controls(boot) || boot.spec != wanted {
        return Step::UpdateBootConfiguration;
    }
    let is_referenced = server.spec.boot_configuration_ref.as_ref().is_some_and(|reference| reference.identifies(boot));
    if !is_referenced || server.spec.power != claim.spec.power {
        return Step::Instruct;
    }
    Step::Report { is_bound: true, readiness: invalid_power(claim).unwrap_or_else(|| readiness(claim, server, boot)) }
}

/// The value of [`names::RUNNING_IMAGE`]. It stays as it is until the machine has been examined.
pub fn running_image(claim: &ServerClaim, server: &Server) -> Option<String> {
    match tenancy::runs(server) {
        Runs::Unknown | Runs::Stranger => claim.metadata.annotation(names::RUNNING_IMAGE).map(str::to_owned),
        Runs::Maintenance { image } => Some(image),
        runs => Some(runs.image_for(&claim.full_ref()).unwrap_or(names::NO_IMAGE).into()),
    }
}

fn readiness(claim: &ServerClaim, server: &Server, boot: &BootConfiguration) -> Readiness {
    let (name, wanted, actual) = (server.name(), &claim.spec.power, &server.status.power_state);
    let trouble = Blocker::of(&server.status.conditions).and(server.status.conditions.get(READY));
    let runs = tenancy::runs(server);
    // A machine that has not been examined yet is taken over as running for its claim.
    let is_own = runs == Runs::Unknown || runs.image_for(&claim.full_ref()).is_some();
    let is_running = *actual != PowerState::Off;
    let outdated = running_image(claim, server).filter(|image| is_running && is_own && *image != claim.spec.image);
    match (&boot.status.state, trouble, outdated) {
        (BootState::Error, ..) => Readiness::stuck("BootConfigurationFailed", "the boot controller reports an error"),
        (_, Some(trouble), _) => Readiness::stuck(&trouble.reason, format!("Server {name}: {}", trouble.message)),
        (_, _, Some(image)) => {
            let how = format!("annotate the claim with {}=reimage", names::OPERATION);
            let what = if image == names::NO_IMAGE { "an unknown system".into() } else { format!("{image:?}") };
            Readiness::stuck("ImageOutdated", format!("Server {name} runs {what}; to boot spec.image, {how}"))
        }
        (state, ..) if *state != BootState::Ready => {
            Readiness::waiting_for("BootConfiguration", "the boot controller has not marked it Ready")
        }
        _ if *wanted != Power::Unset && wanted.as_str() != actual.as_str() => {
            Readiness::waiting_for("Power", format!("Server {name} is not {wanted} yet"))
        }
        _ if is_running && !is_own => {
            Readiness::waiting_for("Boot", format!("Server {name} has not booted the claim's image yet"))
        }
        _ => match Requests::of(claim).and_then(|requests| requests.question()) {
            Some(question) => Readiness::ready("ApprovalRequested", format!("Server {name} is {actual}; {question}")),
            None => Readiness::ready("Bound", format!("Server {name} is {actual}")),
        },
    }
}

#[cfg(test)]
mod tests {
    use davit_sdk::{Metadata, Timestamp};
    use metal_api::record::annotate;

    use super::*;

    type Change = fn(&mut World);

    struct World {
        claim: ServerClaim,
        server: Option<Server>,
        boot: Option<BootConfiguration>,
    }

    fn own_image(image: &str) -> Runs {
        Runs::Claim { claim: "a/db".into(), image: image.into(), inherited: false }
    }

    /// A claim whose machine runs its image.
    fn running() -> World {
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
        World { claim, server: Some(server), boot: Some(boot) }
    }

    fn server(world: &mut World) -> &mut Server {
        world.server.as_mut().unwrap()
    }

    fn run_instead(world: &mut World, runs: Runs) {
        tenancy::record_boot(server(world), runs);
        let running = running_image(&world.claim.clone(), server(world));
        annotate(&mut world.claim.metadata, names::RUNNING_IMAGE, running.as_deref());
    }

    fn delete(world: &mut World) {
        world.claim.metadata.deletion_timestamp = Some(Timestamp::UNIX_EPOCH);
    }

    #[test]
    fn each_situation_has_its_step() {
        let table: &[(&str, Change)] = &[
            ("Bound", |_| {}),
            ("Bind", |world| world.server = None),
            ("InvalidPower", |world| (world.server, world.claim.spec.power) = (None, "on".into())),
            ("AddFinalizer", |world| world.claim.metadata.finalizers.clear()),
            ("Leave", |world| annotate(&mut world.claim.metadata, names::OPERATION, Some("ignore"))),
            ("NoteServer", |world| world.claim.spec.server_ref = None),
            ("NoteServer", |world| annotate(&mut server(world).metadata, names::FINGERPRINT, Some("f"))),
            ("WaitingForMaintenance", |world| server(world).status.state = ServerState::Maintenance),
            ("CreateBootConfiguration", |world| world.boot = None),
            ("Instruct", |world| world.claim.spec.power = Power::Off),
            ("WaitingForPower", |world| server(world).status.power_state = PowerState::Off),
            ("WaitingForBoot", |world| run_instead(world, Runs::Nothing)),
            ("WaitingForBoot", |world| run_instead(world, Runs::Maintenance { image: "os".into() })),
            ("Bound", |world| server(world).metadata.annotations.clear()),
            ("NoteServer", |world| world.claim.metadata.annotations.clear()),
            ("DeleteBootConfiguration", |world| world.boot.as_mut().unwrap().spec.image = Some("old".into())),
            ("ImageOutdated", |world| run_instead(world, own_image("old"))),
            ("ImageOutdated", |world| run_instead(world, own_image(names::NO_IMAGE))),
            ("Release", delete),
            ("RemoveFinalizer", |world| {
                delete(world);
                (world.server, world.boot) = (None, None);
            }),
        ];
        for (row, (expected, change)) in table.iter().enumerate() {
            let mut world = running();
            change(&mut world);
            let World { claim, server, boot } = &world;
            let step =
                match next_step(&Facts { claim, server: server.as_ref(), is_displaced: false, boot: boot.as_ref() }) {
                    Step::Report { readiness, .. } => readiness.reason().into(),
                    step => format!("{step:?}"),
                };
            assert_eq!(step, *expected, "row {row}");
        }
    }
}
