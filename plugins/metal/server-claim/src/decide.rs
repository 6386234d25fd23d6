//! The next step for a claim. Pure.

use davit_sdk::Resource;
use metal_api::{
    BootConfiguration, BootConfigurationSpec, BootState, Power, READY, Readiness, Server, ServerClaim, ServerState,
    is_for_discovery, names,
};

pub enum Step {
    /// Fill in the claim's `serverRef`.
    NameServer,
    CreateBootConfiguration,
    UpdateBootConfiguration,
    /// Delete one that an earlier claim of the same name left for another Server.
    DiscardBootConfiguration,
    /// Give the Server its boot configuration and its power.
    Instruct,
    Report {
        is_bound: bool,
        readiness: Readiness,
    },
}

/// Whether a Server that names the claim is really its own. After a restore or a move the UID is
/// another, and the claim's own `serverRef` settles it.
pub fn holds(claim: &ServerClaim, server: &Server) -> bool {
    let is_referenced = server.spec.server_claim_ref.as_ref().is_some_and(|holder| holder.identifies(claim));
    !names::is_released(server) && claim.spec.server_name().map_or(is_referenced, |name| name == server.name())
}

pub fn boot_spec(claim: &ServerClaim, server: &Server) -> BootConfigurationSpec {
    BootConfigurationSpec {
        server_ref: server.name().into(),
        image: Some(claim.spec.image.clone()).filter(|image| !image.is_empty()),
        ignition_secret_ref: claim.spec.ignition_secret_ref.clone(),
    }
}

/// For a claim that holds `server`. `boot` is whatever has the claim's namespace and name.
pub fn next_step(claim: &ServerClaim, server: &Server, boot: Option<&BootConfiguration>) -> Step {
    let report = |is_bound, readiness| Step::Report { is_bound, readiness };
    let name = server.name();
    if claim.spec.server_ref.is_none() {
        return Step::NameServer;
    }
    if server.spec.server_maintenance_ref.is_some() || server.status.state == ServerState::Maintenance {
        return report(false, Readiness::waiting_for("Maintenance", format!("Server {name} is in maintenance")));
    }
    if server.status.state != ServerState::Reserved {
        return report(false, Readiness::waiting_for("Server", format!("Server {name} is not Reserved yet")));
    }
    let Some(boot) = boot else { return Step::CreateBootConfiguration };
    if is_for_discovery(boot) || !boot.metadata.is_adoptable_by(claim) {
        let message = format!("ServerBootConfiguration {} exists and belongs to something else", boot.name());
        return report(false, Readiness::stuck("BootConfigurationTaken", message));
    }
    if boot.metadata.is_deleting() {
        return report(false, Readiness::waiting_for("BootConfiguration", "the previous one is still being deleted"));
    }
    if boot.spec.server_ref.name != name {
        // Its `Ready` would speak of the other Server.
        return Step::DiscardBootConfiguration;
    }
    if !claim.controls(boot) || boot.spec != boot_spec(claim, server) {
        return Step::UpdateBootConfiguration;
    }
    let is_referenced = server.spec.boot_configuration_ref.as_ref().is_some_and(|reference| reference.identifies(boot));
    if !is_referenced || server.spec.power != claim.spec.power {
        return Step::Instruct;
    }
    report(true, readiness(claim, server, boot))
}

fn readiness(claim: &ServerClaim, server: &Server, boot: &BootConfiguration) -> Readiness {
    let (name, wanted, actual) = (server.name(), &claim.spec.power, &server.status.power_state);
    let trouble = server.status.conditions.get(READY).filter(|ready| Readiness::is_stuck(ready));
    match (&boot.status.state, trouble) {
        _ if matches!(wanted, Power::Other(_)) => Readiness::stuck(
            "InvalidPower",
            format!("spec.power is {:?}; write \"On\" or \"Off\", in quotes", wanted.as_str()),
        ),
        (BootState::Error, _) => Readiness::stuck("BootConfigurationFailed", "the boot controller reports an error"),
        (_, Some(trouble)) => Readiness::stuck(&trouble.reason, format!("Server {name}: {}", trouble.message)),
        (BootState::Ready, None) if *wanted == Power::Unset || wanted.as_str() == actual.as_str() => {
            Readiness::ready("Bound", format!("Server {name} is {actual}"))
        }
        (BootState::Ready, None) => Readiness::waiting_for("Power", format!("Server {name} is not {wanted} yet")),
        _ => Readiness::waiting_for("BootConfiguration", "the boot controller has not marked it Ready"),
    }
}
