//! The part of a Server's pass that involves its machine: observe, ask `decide`, act, repeat.

use std::time::Duration;

use davit_sdk::{
    Cause, Condition, Error, ErrorKind, Next, Resource, Result, Stored, cache, cluster, event,
    redfish::{FRESH, REFUSED},
    runtime::{self, Level},
};
use metal_api::{
    BootConfiguration, HasConditions, Power, PowerState, READY, Readiness, Server, ServerState, ServerStatus,
    is_for_discovery,
};
use metal_machine::{Machine, PowerCommand, System, access::Access, check_identity, inventory::Survey, problem, uuid};

use crate::{
    decide::{self, Boot, Facts, Step},
    discovery, holder, operation,
    records::{Adjustment, Attempt, INVENTORY_PARTIAL, PowerChange, Records, Written},
    registry,
    settings::Settings,
};

/// More than the longest run of steps that can follow each other without waiting.
const MAX_STEPS: usize = 12;

pub struct Pass<'a> {
    server: &'a mut Stored<Server>,
    /// The Server with the status that the next write will give it.
    draft: Server,
    machine: Machine,
    system: System,
    /// A cached reading may show that there is nothing to do, but is never acted on.
    is_fresh: bool,
    cause: Cause,
    settings: &'a Settings,
}

impl<'a> Pass<'a> {
    pub fn run(server: &'a mut Stored<Server>, cause: Cause, settings: &'a Settings) -> Result<Next> {
        let machine = locate(server, settings)?;
        let has_seen_spec = server
            .status
            .conditions
            .get(READY)
            .is_some_and(|ready| ready.observed_generation == server.metadata.generation);
        let is_fresh = !has_seen_spec || operation::is_requested(server);
        let system = machine.read(if is_fresh { FRESH } else { 2 * poll_interval(&server.status, settings) })?;
        check_identity(server, &system)?;
        let was_reset = operation::carry_out(server, &machine, &system)?;
        let mut pass = Self { draft: (**server).clone(), server, machine, system, is_fresh, cause, settings };
        if was_reset {
            pass.read_again()?;
        }
        for _ in 0..MAX_STEPS {
            match decide::next_step(&pass.observe()?) {
                Step::Wait(readiness, wait) => return pass.wait(&readiness, wait),
                _ if !pass.is_fresh => pass.read_again()?,
                step => pass.act(step)?,
            }
        }
        Err(problem("NotSettling", "the pass keeps finding more to do; something may be undoing its writes"))
    }

    fn read_again(&mut self) -> Result<()> {
        (self.system, self.is_fresh) = (self.machine.read(FRESH)?, true);
        check_identity(self.server, &self.system)
    }

    fn observe(&self) -> Result<Facts<'_>> {
        let server = &self.draft;
        let boot = match &server.spec.boot_configuration_ref {
            None => Boot::NoReference,
            Some(reference) => match cache::get::<BootConfiguration>(reference.namespace(), reference.name())? {
                Some(boot) if boot.spec.server_ref.name != server.name() => Boot::Missing,
                Some(boot) if is_for_discovery(&boot) => Boot::Discovery(boot.status.state.clone()),
                Some(boot) => Boot::Other(boot.status.state.clone()),
                None => Boot::Missing,
            },
        };
        Ok(Facts {
            server,
            system: &self.system,
            boot,
            has_discovery_objects: discovery::boot_configuration(server, self.settings)?.is_some(),
            is_registered: !registry::of(server, self.settings)?.is_empty(),
            is_power_outdated: holder::power(server)?.is_some_and(|asked| asked != server.spec.power),
            settings: self.settings,
            now: runtime::now(),
        })
    }

    fn act(&mut self, step: Step) -> Result<()> {
        match step {
            Step::Enter(state) => self.enter(state),
            Step::WantPower(power) => self.edit_spec(|server| server.spec.power = power),
            Step::Send { change, from_network } => self.send(change, from_network),
            Step::Adjust(adjustment) => self.adjust(adjustment),
            Step::BeginDiscovery => {
                // First, since a refusal would otherwise replace the keys at every retry.
                self.machine.boot_once_from_network(&self.system)?;
                let boot = discovery::provision(self.server, self.settings)?;
                self.edit_spec(|server| server.spec.boot_configuration_ref = Some(boot))?;
                self.enter(ServerState::Discovery)
            }
            Step::StartAttempt => {
                self.draft
                    .status
                    .conditions
                    .set_attempt(Some(Attempt { started: runtime::now(), we_powered_on: false }));
                Ok(())
            }
            Step::FinishDiscovery => {
                let registrations = registry::of(self.server, self.settings)?;
                self.draft.status.network_interfaces =
                    registrations.first().map(|found| found.interfaces()).unwrap_or_default();
                self.take_inventory()?;
                self.enter(ServerState::Available)?;
                registrations.iter().try_for_each(Stored::delete)
            }
            Step::AbandonAttempt { power_off } => {
                if power_off {
                    self.edit_spec(|server| server.spec.power = Power::Off)?;
                }
                self.enter(ServerState::Initial)?;
                let timeout = self.settings.discovery_timeout;
                event::warn(
                    &**self.server,
                    "DiscoveryTimedOut",
                    &format!("the machine did not register within {timeout:?}"),
                );
                Ok(())
            }
            Step::RemoveDiscoveryObjects => self.remove_discovery_objects(),
            Step::ClearBootReference => self.edit_spec(|server| server.spec.boot_configuration_ref = None),
            Step::DropRegistration => registry::of(self.server, self.settings)?.iter().try_for_each(Stored::delete),
            Step::Wait(..) => Ok(()),
        }
    }

    fn edit_spec(&mut self, edit: impl FnOnce(&mut Server)) -> Result<()> {
        self.server.update(edit)?;
        self.draft = Server { status: std::mem::take(&mut self.draft.status), ..(**self.server).clone() };
        Ok(())
    }

    fn enter(&mut self, state: ServerState) -> Result<()> {
        if std::mem::replace(&mut self.draft.status.state, state) != self.draft.status.state {
            self.draft.status.conditions.set_attempt(None);
        }
        self.refresh_status();
        self.server.update(|server| server.status = self.draft.status.clone())
    }

    fn remove_discovery_objects(&mut self) -> Result<()> {
        let Some(boot) = discovery::boot_configuration(self.server, self.settings)? else { return Ok(()) };
        // Conditional, and first: if the state that we saw is stale, nothing is deleted.
        self.edit_spec(|server| {
            server.spec.boot_configuration_ref.take_if(|reference| reference.names(&*boot));
            if server.status.state == ServerState::Available {
                server.spec.power = Power::Off;
            }
        })?;
        boot.delete()
    }

    fn send(&mut self, change: PowerChange, from_network: bool) -> Result<()> {
        if from_network {
            self.machine.boot_once_from_network(&self.system)?;
        }
        // A BMC cannot refuse a stale request, so make sure that this one is still wanted.
        let live = self.live_server()?;
        if live.metadata.resource_version != self.server.metadata.resource_version {
            return Err(ErrorKind::Conflict.because("the Server changed before its power did"));
        }
        match self.machine.power(&self.system, change.command) {
            // It may well have worked, so it gets its time like any other.
            Err(error) if error.kind == ErrorKind::OutcomeUnknown => runtime::log(Level::Warn, &error.message),
            other => other?,
        }
        runtime::log(Level::Info, &format!("sent the power command {:?}", change.command));
        let attempt = self.draft.status.conditions.attempt();
        let generation = self.draft.metadata.generation;
        let note = |status: &mut ServerStatus| {
            status.conditions.set_power_change(Some(change));
            if change.command == PowerCommand::On {
                // The time until the first power-on may have been spent held by a Policy.
                let started = |attempt: Attempt| if attempt.we_powered_on { attempt.started } else { change.sent };
                status
                    .conditions
                    .set_attempt(attempt.map(|attempt| Attempt { started: started(attempt), we_powered_on: true }));
                let powering_on =
                    Condition::new("PoweringOn", true, "ServerPowerOn", "Server is powering on", change.sent);
                status.conditions.set(powering_on.of_generation(generation));
            }
        };
        note(&mut self.draft.status);
        match self.server.update(|server| server.status = self.draft.status.clone()) {
            // The command has gone out whatever else has changed, and must not be forgotten.
            Err(error) if error.kind == ErrorKind::Conflict => {
                self.live_server()?.update(|server| note(&mut server.status)).and(Err(error))
            }
            other => other.and_then(|()| self.read_again()),
        }
    }

    fn live_server(&self) -> Result<Stored<Server>> {
        cluster::get(None, self.server.name())?.ok_or_else(|| ErrorKind::Conflict.because("the Server was deleted"))
    }

    /// A refusal is recorded and does not hold up the rest, least of all a power-off.
    fn adjust(&mut self, adjustment: Adjustment) -> Result<()> {
        let wanted = decide::unmet(adjustment, &self.draft, &self.system).unwrap_or_default();
        let written = match adjustment {
            Adjustment::BootOrder => self.machine.set_boot_order(&self.system, &decide::boot_devices(&self.draft)),
            Adjustment::Led => self.machine.set_led(&self.system, &self.draft.spec.indicator_led),
        };
        let refusal = match written {
            Ok(()) => None,
            Err(Error { reason, message, .. }) if reason == REFUSED => Some(message),
            Err(error) => return Err(error),
        };
        if let Some(message) = &refusal {
            event::warn(&**self.server, &format!("{adjustment:?}Refused"), message);
        }
        self.draft.status.conditions.set_written(adjustment, &wanted, refusal.as_deref(), runtime::now());
        self.read_again()
    }

    fn take_inventory(&mut self) -> Result<()> {
        let status = &mut self.draft.status;
        let mut survey = Survey::of(&self.machine, &self.system);
        // What cannot be read now is not thereby gone.
        let processors = survey.processors()?;
        if !processors.is_empty() || survey.unreadable.is_empty() {
            status.processors = processors;
        }
        if status.state == ServerState::Discovery
            && status.conditions.attempt().is_some()
            && self.system.power() == PowerState::On
        {
            status.storages = survey.storages()?;
        }
        if survey.unreadable.is_empty() {
            status.conditions.remove(INVENTORY_PARTIAL);
        } else {
            let message = format!("The BMC does not serve {}", survey.unreadable.join(", "));
            status.conditions.set(Condition::new(INVENTORY_PARTIAL, true, "Unreadable", &message, runtime::now()));
        }
        Ok(())
    }

    /// Copies the reading into the draft, and drops the records that it settles.
    fn refresh_status(&mut self) {
        for adjustment in [Adjustment::BootOrder, Adjustment::Led] {
            if decide::unmet(adjustment, &self.draft, &self.system).is_none() {
                self.draft.status.conditions.clear_written(adjustment);
            }
        }
        let (wanted, status) = (self.draft.spec.power.as_str(), &mut self.draft.status);
        self.system.describe(status);
        let is_pending = |change: &PowerChange| {
            change.command.goal() != status.power_state && change.command.goal().as_str() == wanted
        };
        status.conditions.set_power_change(status.conditions.power_change().filter(is_pending));
        let is_moving = matches!(status.power_state, PowerState::PoweringOn | PowerState::PoweringOff);
        status
            .conditions
            .set_moving_since(is_moving.then(|| status.conditions.moving_since().unwrap_or_else(runtime::now)));
        status.conditions.set_holder_missing(None);
    }

    fn wait(mut self, readiness: &Readiness, wait: Option<Duration>) -> Result<Next> {
        // Hardware changes only while a machine is off, and its BMC learns of it at the next boot.
        let has_booted = self.system.power() == PowerState::On && self.draft.status.power_state != PowerState::On;
        let status = &self.draft.status;
        let lacks_storage = status.conditions.attempt().is_some() && status.storages.is_empty();
        let is_due = has_booted || lacks_storage || self.cause == Cause::Start || status.processors.is_empty();
        let inventory = if is_due { self.take_inventory() } else { Ok(()) };
        self.refresh_status();
        Server::report(self.server, readiness, |server| server.status = self.draft.status.clone())?;
        if self.machine.keep_watching(&self.system, poll_interval(&self.draft.status, self.settings))? {
            return Ok(Next::After(Duration::ZERO));
        }
        let survey_again = inventory.err().map(|error| {
            runtime::log(Level::Warn, &format!("the inventory could not be read: {error}"));
            error.retry_after.unwrap_or(self.settings.server_resync_interval)
        });
        let is_refused = |adjustment| {
            let wanted = decide::unmet(adjustment, &self.draft, &self.system).unwrap_or_default();
            matches!(self.draft.status.conditions.written(adjustment, &wanted), Some(Written::Refused(_)))
        };
        let adjust_again = [Adjustment::BootOrder, Adjustment::Led]
            .into_iter()
            .any(is_refused)
            .then_some(self.settings.server_resync_interval);
        Ok([wait, survey_again, adjust_again].into_iter().flatten().min().map_or(Next::Done, Next::After))
    }
}

fn poll_interval(status: &ServerStatus, settings: &Settings) -> Duration {
    // One that has already run out of time once may well never happen.
    let is_changing = match status.conditions.power_change() {
        Some(change) => !change.is_repeat,
        None => matches!(status.power_state, PowerState::PoweringOn | PowerState::PoweringOff),
    };
    let idle = settings.server_resync_interval;
    if is_changing { settings.power_polling_interval.min(idle) } else { idle }
}

/// Fills in `spec.systemURI` where only the UUID is given.
fn locate(server: &mut Stored<Server>, settings: &Settings) -> Result<Machine> {
    let access = Access::to_server(server, settings.insecure)?;
    if server.spec.system_uri().is_none() {
        let wanted = server.spec.system_uuid();
        let systems = metal_machine::systems(&access.open()?, FRESH)?;
        let system = systems.iter().flatten().find(|system| system.uuid().is_some_and(|own| uuid::same(&own, wanted)));
        let system = system
            .ok_or_else(|| problem("SystemNotFound", format!("the BMC has no system with the UUID {wanted:?}")))?;
        server.update(|server| server.spec.system_uri = Some(system.uri().into()))?;
    }
    Machine::open(&access, server.spec.system_uri().unwrap_or_default(), server.key())
}
