//! Finds a Server's machine and reads it.

use std::time::Duration;

use davit_sdk::{Resource, Result, redfish::FRESH};
use metal_api::{PowerState, READY, ServerStatus, record::Record};
use metal_machine::{Machine, System, access::Access, identity::Identity, problem, uuid};

use super::Pass;
use crate::{records::Records, settings::Settings};

/// The `bmc` plugin has read the manager just before it makes a Server, and that reading will do.
const JUST_READ: Duration = Duration::from_secs(10);

pub struct Reading {
    pub machine: Machine,
    pub system: System,
    pub identity: Identity,
    /// A cached reading may show that there is nothing to do, but is never acted on.
    pub is_fresh: bool,
}

impl Pass<'_> {
    /// A failure is kept as a fact, since a Server that is being deleted need not wait for its BMC.
    pub(super) fn read(&mut self) -> Result<()> {
        let server = &self.draft;
        let ready = server.status.conditions.get(READY);
        let has_seen_spec = ready.is_some_and(|ready| ready.observed_generation == server.metadata.generation);
        let max_age = if has_seen_spec { 2 * poll_interval(&server.status, self.settings) } else { FRESH };
        self.reading = Some(self.locate().and_then(|machine| self.take_reading(machine, max_age)));
        Ok(())
    }

    pub(super) fn read_again(&mut self) -> Result<()> {
        let earlier = self.reading.take().expect("only a machine that was read is read again");
        self.reading = Some(self.take_reading(earlier?.machine, FRESH));
        Ok(())
    }

    pub(super) fn reading(&self) -> &Reading {
        self.seen().expect("a step that concerns the machine follows a reading")
    }

    pub(super) fn seen(&self) -> Option<&Reading> {
        self.reading.as_ref()?.as_ref().ok()
    }

    fn take_reading(&self, machine: Machine, max_age: Duration) -> Result<Reading> {
        let (system, recorded) = (machine.read(max_age)?, Identity::of(&self.draft));
        let manager_age = if recorded.is_some() { FRESH } else { JUST_READ };
        let identity = machine.identify(&system, recorded.as_ref(), manager_age)?;
        Ok(Reading { machine, system, identity, is_fresh: max_age == FRESH })
    }

    /// Fills in `spec.systemURI` where only the UUID is given.
    fn locate(&mut self) -> Result<Machine> {
        let access = Access::to_server(&self.draft, self.settings.insecure)?;
        if self.draft.spec.system_uri().is_none() {
            let wanted = self.draft.spec.system_uuid();
            let systems = metal_machine::systems(&access.open()?, FRESH)?;
            let system =
                systems.iter().flatten().find(|it| it.uuid.as_ref().is_some_and(|own| uuid::same(own, wanted)));
            let system = system
                .ok_or_else(|| problem("SystemNotFound", format!("the BMC has no system with the UUID {wanted:?}")))?;
            self.edit(|server| server.spec.system_uri = Some(system.uri().into()))?;
        }
        Machine::open(&access, self.draft.spec.system_uri().unwrap_or_default(), self.draft.key())
    }
}

pub fn poll_interval(status: &ServerStatus, settings: &Settings) -> Duration {
    // A change that has already run out of time once may well never happen.
    let is_changing = match status.conditions.power_change() {
        Some(change) => !change.is_repeat,
        None => matches!(status.power_state, PowerState::PoweringOn | PowerState::PoweringOff),
    };
    let idle = settings.server_resync_interval;
    if is_changing { settings.power_polling_interval.min(idle) } else { idle }
}
