//! Finds a Server's machine and reads it.

use std::time::Duration;

use davit_sdk::{Resource, Result, redfish::FRESH};
use metal_api::{PowerState, READY, ServerStatus, record::Record};
use metal_machine::{
    Machine, System,
    access::Access,
    identity::{Identity, IdentityMatch},
    persistent_error, uuid,
};

use super::Reconciler;
use crate::{records::ServerConditions, settings::Settings, story};

/// The cache age to accept for a new Server's manager, which the `bmc` plugin read just before it created the Server.
const NEW_MANAGER_MAX_AGE: Duration = Duration::from_secs(10);

pub struct Reading {
    pub machine: Machine,
    pub system: System,
    pub identity: Identity,
    /// Whether the cache was bypassed. A cached reading may show that there is nothing to do, but is never acted on.
    pub is_fresh: bool,
}

impl Reconciler<'_> {
    /// Reads the machine. A failure is stored and not returned, since a terminating Server need not wait for its BMC.
    pub(super) fn read(&mut self) -> Result<()> {
        let server = &self.draft;
        let ready = server.status.conditions.get(READY);
        let has_seen_spec = ready.is_some_and(|ready| ready.observed_generation == server.metadata.generation);
        let max_age = if has_seen_spec { 2 * poll_interval(&server.status, self.settings) } else { FRESH };
        self.reading = Some(self.locate().and_then(|machine| self.take_reading(machine, max_age)));
        Ok(())
    }

    /// Tells of a change of power that came from outside. The first reading of a reconcile that is acted on shows it.
    pub(super) fn tell_of_found_power(&mut self) {
        let Some(Ok(Reading { system, identity, .. })) = &self.reading else { return };
        let is_own = !matches!(identity.compare_with_server(&self.draft, system), IdentityMatch::Wrong(_));
        if !std::mem::replace(&mut self.has_compared_power, true) && is_own {
            story::tell(&self.server, system.power.as_ref().and_then(|found| story::found_power(&self.draft, found)));
        }
    }

    pub(super) fn read_again(&mut self) -> Result<()> {
        let earlier = self.reading.take().expect("only a machine that was read is read again");
        self.reading = Some(self.take_reading(earlier?.machine, FRESH));
        Ok(())
    }

    pub(super) fn reading(&self) -> &Reading {
        self.successful_reading().expect("a step that concerns the machine follows a reading")
    }

    pub(super) fn successful_reading(&self) -> Option<&Reading> {
        self.reading.as_ref()?.as_ref().ok()
    }

    fn take_reading(&self, machine: Machine, max_age: Duration) -> Result<Reading> {
        let (system, recorded) = (machine.read(max_age)?, Identity::of(&self.draft));
        let manager_age = if recorded.is_some() { FRESH } else { NEW_MANAGER_MAX_AGE };
        let identity = machine.identify(&system, recorded.as_ref(), manager_age)?;
        Ok(Reading { machine, system, identity, is_fresh: max_age == FRESH })
    }

    /// Connects to the Server's system, and fills in `spec.systemURI` where only the UUID is given.
    fn locate(&mut self) -> Result<Machine> {
        let access = Access::to_server(&self.draft, self.settings.insecure)?;
        if self.draft.spec.system_uri().is_none() {
            let wanted = self.draft.spec.system_uuid();
            let systems = metal_machine::systems(&access.open()?, FRESH)?;
            let system =
                systems.iter().flatten().find(|it| it.uuid.as_ref().is_some_and(|own| uuid::same(own, wanted)));
            let system = system.ok_or_else(|| {
                persistent_error("SystemNotFound", format!("the BMC has no system with the UUID {wanted:?}"))
            })?;
            self.edit(|server| server.spec.system_uri = Some(system.uri().into()))?;
        }
        Machine::open(&access, self.draft.spec.system_uri().unwrap_or_default(), self.draft.key())
    }
}

pub fn poll_interval(status: &ServerStatus, settings: &Settings) -> Duration {
    // A repeated command has timed out once and may never work, so it is polled at the idle rate.
    let is_changing = match status.conditions.power_change() {
        Some(change) => !change.is_repeat,
        None => matches!(status.power_state, PowerState::PoweringOn | PowerState::PoweringOff),
    };
    let idle = settings.server_resync_interval;
    if is_changing { settings.power_polling_interval.min(idle) } else { idle }
}
