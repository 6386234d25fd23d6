//! Tells which Server a registration is from. The agent sends only a UUID, which boards can share.

use davit_sdk::{Resource, Result, Stored, cache};
use metal_api::{
    PowerState, Server, ServerState, mac_digits, names,
    tenancy::{self, Workload},
};
use metal_machine::uuid;

use super::{REGISTERED_UUID, Registration, servers_with};
use crate::{decide::AgentState, reconcile::Reading, records::ServerConditions, settings::Settings};

/// The state of the Server's agent, and the registrations that may be from it.
pub fn match_registrations(
    server: &Server,
    reading: &Reading,
    settings: &Settings,
) -> Result<(AgentState, Vec<Stored<Registration>>)> {
    let own_uuid = server.spec.system_uuid();
    let search =
        |uuid: String| cache::search().in_namespace(&settings.manager_namespace).field(REGISTERED_UUID, &uuid).all();
    let mut registrations: Vec<Stored<Registration>> =
        uuid::byte_orders(own_uuid).into_iter().map(search).collect::<Result<Vec<_>>>()?.concat();
    let is_discovering = server.status.state == ServerState::Discovery;
    let mut others = if is_discovering || !registrations.is_empty() { servers_with(own_uuid)? } else { Vec::new() };
    others.retain(|other| other.name() != server.name() && other.metadata.annotation(names::DUPLICATE_OF).is_none());
    let mut agent = AgentState::default();
    if !others.is_empty() {
        let macs = reading.machine.host_macs(&reading.system)?;
        if macs.is_empty() {
            agent.takes_turns = true;
            agent.waits_for = others.iter().find(|other| goes_first(other, server)).map(|first| first.name().into());
            registrations.retain(|_| agent.waits_for.is_none());
        } else {
            registrations.retain(|found| found.report().macs().any(|mac| macs.contains(&mac_digits(mac))));
        }
    }
    Ok((AgentState { is_registered: !registrations.is_empty(), ..agent }, registrations))
}

/// Whether `other` is discovered before `server`. A machine keeps its turn for as long as its agent may post, and the
/// rest go in the order of their attempts.
fn goes_first(other: &Server, server: &Server) -> bool {
    let place = |it: &Server| {
        it.status
            .conditions
            .discovery_attempt()
            .map(|attempt| (!attempt.we_powered_on, attempt.started, it.metadata.name.clone()))
    };
    let may_post = tenancy::workload(other) == Workload::Discovery && other.status.power_state != PowerState::Off;
    may_post || place(other).is_some_and(|theirs| place(server).is_none_or(|ours| theirs < ours))
}
