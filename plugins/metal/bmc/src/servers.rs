//! Pairs a BMC's systems with Servers. A Server is never pointed at another machine.

use davit_sdk::{Error, ErrorKind, Metadata, Resource, Result, Stored, cache, cluster};
use metal_api::{Bmc, Server, ServerSpec};
use metal_machine::{System, problem, same_resource, uuid};

use crate::BMC_NAME;

/// Returns what went wrong with single systems, which does not stop the others.
pub fn keep(bmc: &Bmc, systems: &[Result<System, String>]) -> Result<Vec<Error>> {
    let mut problems = Vec::new();
    for (position, system) in systems.iter().enumerate() {
        let kept = match system {
            Ok(system) if system.can_boot() => keep_one(bmc, position, system, systems),
            Ok(_) => Ok(()),
            Err(link) => Err(problem("SystemUnreadable", format!("the BMC lists {link} and does not serve it"))),
        };
        match kept {
            Err(error) if error.kind == ErrorKind::Conflict => return Err(error),
            other => problems.extend(other.err()),
        }
    }
    Ok(problems)
}

fn keep_one(bmc: &Bmc, position: usize, system: &System, all: &[Result<System, String>]) -> Result<()> {
    let mut siblings = cache::search::<Server>().field(BMC_NAME, bmc.name()).all()?;
    let mut server = match standing_for(system, all, &siblings) {
        Some(index) => siblings.swap_remove(index),
        None => match vacancy(bmc, position, all)? {
            Vacancy::Placeholder(server) => *server,
            Vacancy::Name(name) => {
                let mut server = Server::new(Metadata::named(None, &name), ServerSpec::default());
                attach(&mut server, bmc, system);
                return cluster::create(&server).map(drop);
            }
        },
    };
    // A Server that somebody wrote by hand for this system stays theirs.
    let is_ours = server.name().starts_with(&format!("{}-system-", bmc.name())) && server.metadata.is_adoptable_by(bmc);
    if is_ours && !server.metadata.is_deleting() { server.update(|server| attach(server, bmc, system)) } else { Ok(()) }
}

fn has_uuid(server: &Server, system: &System) -> bool {
    system.uuid().is_some_and(|own| uuid::same(&own, server.spec.system_uuid()))
}

/// The Server with this system's UUID, if that tells it from the others, or else with its URI.
fn standing_for(system: &System, all: &[Result<System, String>], servers: &[Stored<Server>]) -> Option<usize> {
    let sharing_uuid = |server: &Server| all.iter().flatten().filter(|system| has_uuid(server, system)).count();
    let by_uuid = servers.iter().position(|server| has_uuid(server, system) && sharing_uuid(server) == 1);
    by_uuid.or_else(|| {
        servers.iter().position(|server| {
            server.spec.system_uri().is_some_and(|uri| same_resource(uri, system.uri()))
                && (has_uuid(server, system) || sharing_uuid(server) != 1)
        })
    })
}

enum Vacancy {
    Name(String),
    /// A Server made ahead of its BMC, which stands for no machine yet.
    Placeholder(Box<Stored<Server>>),
}

fn vacancy(bmc: &Bmc, position: usize, all: &[Result<System, String>]) -> Result<Vacancy> {
    let mut number = position;
    loop {
        let name = format!("{}-system-{number}", bmc.name());
        let Some(server) = cache::get::<Server>(None, &name)? else { return Ok(Vacancy::Name(name)) };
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
            return Ok(Vacancy::Placeholder(Box::new(server)));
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
        system.uuid().unwrap_or_else(|| uuid::derived(bmc.name(), system.uri()))
    };
    server.metadata.set_controller(bmc);
    server.metadata.labels.extend(bmc.metadata.labels.clone());
    server.spec.bmc_ref = Some(bmc.name().into());
    server.spec.system_uri = Some(system.uri().into());
    server.spec.system_uuid = Some(uuid.clone());
    server.spec.uuid = uuid;
}
