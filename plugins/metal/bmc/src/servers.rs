//! Pairs a BMC's systems with Servers. A Server is never pointed at another machine.

use davit_sdk::{Error, ErrorKind, Metadata, Resource, Result, Stored, cache, cluster};
use metal_api::{Bmc, Server, ServerSpec, hardware, names, record::annotate};
use metal_machine::{System, persistent_error, same_resource, uuid};

use crate::{BMC_NAME, systems_in_use};

/// On a Server: the keys of the labels copied from its BMC, so that a label removed there is removed here too.
const INHERITED_LABELS: &str = "davit.dev/bmc-labels";

/// Creates or updates a Server for each system that can boot. Returns the errors of single systems, which do not stop
/// the others.
pub fn ensure_all(bmc: &Bmc, systems: &[Result<System, String>], may_create: bool) -> Result<Vec<Error>> {
    let mut errors = Vec::new();
    for (position, system) in systems.iter().enumerate() {
        let result = match system {
            Ok(system) if system.can_boot() => ensure_one(bmc, position, system, systems, may_create),
            Ok(_) => Ok(()),
            Err(link) => {
                Err(persistent_error("SystemUnreadable", format!("the BMC lists {link} and does not serve it")))
            }
        };
        match result {
            Err(error) if error.kind == ErrorKind::Conflict => return Err(error),
            other => errors.extend(other.err()),
        }
    }
    Ok(errors)
}

fn servers_of(bmc: &Bmc) -> Result<Vec<Stored<Server>>> {
    cache::search().strict().field(BMC_NAME, bmc.name()).all()
}

/// Whether some system that can boot has no Server.
pub fn lacks_any(bmc: &Bmc, systems: &[Result<System, String>]) -> Result<bool> {
    let servers = servers_of(bmc)?;
    Ok(systems.iter().flatten().any(|system| system.can_boot() && find_server_for(system, systems, &servers).is_none()))
}

/// A message that names one of the BMC's Servers that is a duplicate, if any is.
pub fn duplicate(bmc: &Bmc) -> Result<Option<String>> {
    Ok(servers_of(bmc)?.iter().find_map(|server| {
        let original = server.metadata.annotation(names::DUPLICATE_OF)?;
        Some(format!("its Server {} stands for the same machine as Server {original}", server.name()))
    }))
}

fn ensure_one(
    bmc: &Bmc,
    position: usize,
    system: &System,
    all: &[Result<System, String>],
    may_create: bool,
) -> Result<()> {
    let mut siblings = servers_of(bmc)?;
    let mut server = match find_server_for(system, all, &siblings) {
        Some(index) => siblings.swap_remove(index),
        None => match find_slot(bmc, position, all)? {
            ServerSlot::Placeholder(server) => *server,
            ServerSlot::Name(_) if !may_create => return Ok(()),
            ServerSlot::Name(name) => {
                let mut server = Server::new(Metadata::named(None, &name), ServerSpec::default());
                attach(&mut server, bmc, system);
                annotate(
                    &mut server.metadata,
                    names::OWNER_UNKNOWN,
                    systems_in_use::owner_unknown_value(bmc, system.uri()),
                );
                return cluster::create(&server).map(drop);
            }
        },
    };
    // A Server that somebody wrote by hand for this system is not adopted or changed.
    let is_ours = server.name().starts_with(&format!("{}-system-", bmc.name())) && server.metadata.is_adoptable_by(bmc);
    if is_ours && !server.metadata.is_deleting() { server.update(|server| attach(server, bmc, system)) } else { Ok(()) }
}

fn has_uuid(server: &Server, system: &System) -> bool {
    system.uuid.as_ref().is_some_and(|own| uuid::same(own, server.spec.system_uuid()))
}

/// The index of the system's Server. It is matched by UUID if that is unique on this BMC, or else by URI.
fn find_server_for(system: &System, all: &[Result<System, String>], servers: &[Stored<Server>]) -> Option<usize> {
    let sharing_uuid = |server: &Server| all.iter().flatten().filter(|system| has_uuid(server, system)).count();
    let by_uuid = servers.iter().position(|server| has_uuid(server, system) && sharing_uuid(server) == 1);
    by_uuid.or_else(|| {
        servers.iter().position(|server| {
            server.spec.system_uri().is_some_and(|uri| same_resource(uri, system.uri()))
                && (has_uuid(server, system) || sharing_uuid(server) != 1)
        })
    })
}

/// Where the Server for a new system goes: under an unused name, or into an existing placeholder.
enum ServerSlot {
    Name(String),
    /// A Server that was created before its BMC, and has no machine yet.
    Placeholder(Box<Stored<Server>>),
}

fn find_slot(bmc: &Bmc, position: usize, all: &[Result<System, String>]) -> Result<ServerSlot> {
    let mut number = position;
    loop {
        let name = format!("{}-system-{number}", bmc.name());
        let Some(server) = cache::get::<Server>(None, &name)? else { return Ok(ServerSlot::Name(name)) };
        let is_attached_elsewhere =
            server.spec.bmc_ref.as_ref().map_or(server.spec.bmc.is_some(), |other| other.name != bmc.name());
        let is_for_another = all
            .iter()
            .enumerate()
            .any(|(other, system)| other != position && system.as_ref().is_ok_and(|system| has_uuid(&server, system)));
        if server.spec.system_uri().is_none()
            && !is_attached_elsewhere
            && !is_for_another
            && server.metadata.is_adoptable_by(bmc)
        {
            return Ok(ServerSlot::Placeholder(Box::new(server)));
        }
        number += 1;
    }
}

fn attach(server: &mut Server, bmc: &Bmc, system: &System) {
    // Once set, the UUID stays. If the BMC reports another, the Server's reconciler says so.
    let is_identified = server.spec.system_uri().is_some() && !server.spec.system_uuid().is_empty();
    let uuid = if is_identified {
        server.spec.system_uuid().to_owned()
    } else {
        system.uuid.clone().unwrap_or_else(|| uuid::derived(bmc.name(), system.uri()))
    };
    server.metadata.set_controller(bmc);
    inherit_labels(&mut server.metadata, bmc);
    server.spec.bmc_ref = Some(bmc.name().into());
    server.spec.system_uri = Some(system.uri().into());
    // Newer CRDs prune `uuid`, so its absence is no reason for a write.
    if !is_identified || !server.spec.uuid.is_empty() {
        server.spec.uuid.clone_from(&uuid);
    }
    server.spec.system_uuid = Some(uuid);
}

fn inherit_labels(server: &mut Metadata, bmc: &Bmc) {
    let inherited = server.annotation(INHERITED_LABELS).unwrap_or_default().to_owned();
    server.labels.retain(|key, _| inherited.split(',').all(|former| former != key));
    // The `server` plugin owns the hardware's labels, and would set them back.
    let mut labels = bmc.metadata.labels.clone();
    labels.retain(|key, _| !hardware::LABELS.contains(&key.as_str()));
    let keys = Vec::from_iter(labels.keys().cloned()).join(",");
    server.labels.extend(labels);
    annotate(server, INHERITED_LABELS, Some(keys.as_str()).filter(|keys| !keys.is_empty()));
}
