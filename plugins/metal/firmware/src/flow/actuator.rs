//! Changes a machine on behalf of a flow whose maintenance is granted. All of a flow's writes to a BMC pass here.

use davit_sdk::{
    Conditions, Error, ErrorKind, Resource, Result,
    blobs::Upload,
    redfish::{CredentialsRef, FRESH, Method, Reply, SendOptions},
    runtime,
    secrets::BodySecret,
};
use metal_api::{Bmc, Power, Readiness, bmc_reset, hold::HoldRequest};
use metal_machine::{System, vendor};
use serde_json::Value;

use super::{Progress, Scope};
use crate::{
    Connection, FlowSpec, Target,
    hardware::task,
    journal::{BMC_RETURNED, ConditionName, Journal, RESET_REQUESTED},
};

/// Selects the list of conditions in the status that a step is recorded in.
type ConditionsSelector<S> = fn(&mut <S as davit_sdk::Spec>::Status) -> &mut Conditions;

/// Sends Redfish writes and switches power for a flow. It exists only once all the flow's maintenances are granted.
pub struct Actuator<'a, S: FlowSpec> {
    pub scope: &'a mut Scope<S>,
    pub connection: &'a Connection<S::Target>,
    holds: Vec<HoldRequest>,
}

/// A Redfish write.
#[derive(Clone, Debug)]
pub struct Request {
    pub method: Method,
    pub link: String,
    pub body: Value,
    pub login: Option<CredentialsRef>,
    pub secrets: Vec<BodySecret>,
    pub upload: Option<Upload>,
    /// What the audit log says about the request.
    pub purpose: Option<String>,
    /// A property that some BMCs refuse, or miss. See [`Actuator::send_any`].
    pub disputed: Option<&'static str>,
}

impl Request {
    pub fn new(method: Method, link: &str, body: Value) -> Self {
        Self {
            method,
            link: link.into(),
            body,
            login: None,
            secrets: Vec::new(),
            upload: None,
            purpose: None,
            disputed: None,
        }
    }
}

/// The reason of a refusal that is about the request's path and method, whatever its body.
const NOT_OFFERED: &str = "NotOffered";
/// The reason of a refusal that names the request's disputed property.
const DISPUTED: &str = "Disputed";

pub enum SendOutcome {
    Accepted,
    /// The request had no effect, and repeating it would have none.
    Refused(Error),
    /// The BMC may have acted on the request, so the intent stays in the journal.
    Unknown,
}

impl SendOutcome {
    /// Converts the outcome of a settings write. An unknown outcome only waits, as the next step reads the settings.
    pub fn into_settings_progress(self) -> Progress {
        match self {
            Self::Accepted => Progress::Advanced,
            Self::Refused(refusal) => Progress::failed("SettingsRefused", refusal.message),
            Self::Unknown => Progress::waiting_for("BMC", "the BMC has not confirmed the settings"),
        }
    }
}

impl<'a, S: FlowSpec> Actuator<'a, S> {
    pub(super) fn new(scope: &'a mut Scope<S>, connection: &'a Connection<S::Target>, holds: Vec<HoldRequest>) -> Self {
        Self { scope, connection, holds }
    }

    /// Records `intend` with a conditional write, sends the request, and records `accept` if the
    /// BMC takes it. The intent is withdrawn only when the request has certainly had no effect.
    pub fn send(
        &mut self,
        request: Request,
        intend: impl FnOnce(&mut S::Status),
        accept: impl FnOnce(&mut S::Status, &Reply),
    ) -> Result<SendOutcome> {
        let options = SendOptions {
            subjects: self.confirm_subjects()?,
            login: request.login,
            secrets: request.secrets,
            upload: request.upload,
            purpose: request.purpose,
            ..SendOptions::default()
        };
        let before = self.scope.status.clone();
        intend(&mut self.scope.status);
        self.scope.note_written();
        if let Err(error) = self.scope.save() {
            self.scope.status = before;
            return if error.kind == ErrorKind::OutcomeUnknown {
                self.scope.overwrite().and(Err(error))
            } else {
                Err(error)
            };
        }
        // A reset looks for intents after it was requested, so looking for a request after the intent leaves no gap.
        let sent = self.is_reset_requested().and_then(|is_requested| match is_requested {
            true => Err(ErrorKind::Conflict.because("a reset of the BMC was requested")),
            false => self.connection.bmc.send_with(request.method, &request.link, &request.body, &options),
        });
        let unsent = match sent {
            Ok(reply) if reply.is_success() => {
                accept(&mut self.scope.status, &reply);
                return self.scope.save_despite_conflict().map(|()| SendOutcome::Accepted);
            }
            Ok(reply) if matches!(reply.status, 404 | 405 | 415 | 501) => {
                Ok(SendOutcome::Refused(reply.refusal().with_reason(NOT_OFFERED)))
            }
            // A BMC that answers with a server error may have acted all the same.
            Ok(reply) if reply.status >= 500 => return Ok(SendOutcome::Unknown),
            Err(error) if error.kind == ErrorKind::OutcomeUnknown => return Ok(SendOutcome::Unknown),
            Ok(reply) if is_busy(&reply) => Err(reply.refusal().with_reason("Busy")),
            Ok(reply) if request.disputed.is_some_and(|name| reply.body.to_string().contains(name)) => {
                Ok(SendOutcome::Refused(reply.refusal().with_reason(DISPUTED)))
            }
            Ok(reply) => Ok(SendOutcome::Refused(reply.refusal())),
            Err(error) if matches!(error.kind, ErrorKind::Invalid | ErrorKind::NotFound) => {
                Ok(SendOutcome::Refused(error))
            }
            Err(error) => Err(error),
        };
        self.scope.status = before;
        self.scope.save_despite_conflict().and(unsent)
    }

    /// Like [`Self::send`], for requests that do the same in different ways. The next is sent only after a refusal which
    /// shows that it may fare better: one of the path, or of the request's disputed property.
    pub fn send_any(
        &mut self,
        mut requests: Vec<Request>,
        intend: impl Fn(&mut S::Status),
        accept: impl Fn(&mut S::Status, &Reply),
    ) -> Result<SendOutcome> {
        let mut refusals = Vec::new();
        loop {
            let request = requests.remove(0);
            let link = request.link.clone();
            let refusal = match self.send(request, &intend, &accept)? {
                SendOutcome::Refused(refusal) => refusal,
                other => return Ok(other),
            };
            match refusal.reason.as_str() {
                NOT_OFFERED => requests.retain(|other| other.link != link),
                DISPUTED => {}
                _ => requests.clear(),
            }
            refusals.push(refusal.message.clone());
            if requests.is_empty() {
                return Ok(SendOutcome::Refused(Error { message: refusals.join("; "), ..refusal }));
            }
        }
    }

    /// Checks with live reads that every affected machine is the intended one and is still in this flow's maintenance.
    /// Returns the objects that the request affects.
    fn confirm_subjects(&self) -> Result<Vec<davit_sdk::ObjectRef>> {
        let servers: Vec<_> = self.holds.iter().map(|hold| hold.server.clone()).collect();
        self.connection
            .target
            .check_affected_systems(&servers, &metal_machine::systems(&self.connection.bmc, FRESH)?)?;
        for hold in &self.holds {
            let left = || ErrorKind::Conflict.because(format!("Server {} has left maintenance", hold.server.name()));
            hold.confirm()?.ok_or_else(left)?;
        }
        let mut subjects: Vec<_> = servers.iter().map(|server| server.key()).collect();
        subjects.push(self.connection.target.key());
        subjects.dedup();
        Ok(subjects)
    }

    /// Requests a power state through the ServerMaintenances. Returns what to wait for, or `None` once it is reached.
    pub fn power(&mut self, wanted: &Power) -> Result<Option<Progress>> {
        // A BMC may also begin to write during a shutdown, whose request must not then end in a power cut.
        if *wanted == Power::Off
            && self.holds.iter().any(|hold| !hold.asks_for(wanted) || hold.await_power(wanted).is_some())
            && let Some(wait) = self.await_updates()?
        {
            self.holds
                .iter_mut()
                .filter(|hold| hold.asks_for(wanted))
                .try_for_each(|hold| hold.ask_for(&Power::Unset))?;
            return Ok(Some(wait));
        }
        for hold in self.holds.iter_mut().filter(|hold| !hold.asks_for(wanted)) {
            // Save the previous step first. Otherwise, after a crash, that step would switch the power back.
            self.scope.save()?;
            hold.ask_for(wanted)?;
        }
        match self.holds.iter().find_map(|hold| hold.await_power(wanted)) {
            Some(wait) => Ok(Some(Progress::awaiting(wait))),
            None => self.confirm_power(wanted),
        }
    }

    /// Asks the BMC itself, since a Server's status can still show the state from before the flow's last switch.
    fn confirm_power(&self, wanted: &Power) -> Result<Option<Progress>> {
        for server in self.holds.iter().map(|hold| &hold.server) {
            let system =
                System::from(self.connection.bmc.get(&server.locate(&self.connection.bmc)?, FRESH)?.success()?);
            if system.power.is_none_or(|power| power.as_str() != wanted.as_str()) {
                return Ok(Some(Progress::waiting_for("Power", format!("Server {} is to be {wanted}", server.name()))));
            }
        }
        Ok(None)
    }

    /// Returns a wait while the BMC runs any update, even for another flow or machine: a restart would cut it short.
    pub(crate) fn await_updates(&self) -> Result<Option<Progress>> {
        Ok(task::running_updates(&self.connection.bmc)?
            .first()
            .map(|other| Progress::waiting_for("OtherUpdate", format!("the BMC is running the update {}", other.uri))))
    }

    /// Switches the machine's power to `wanted`, and sets `condition` once the machine has that state.
    pub fn switch_power(
        &mut self,
        wanted: &Power,
        conditions_of: ConditionsSelector<S>,
        condition: ConditionName,
    ) -> Result<Progress> {
        Ok(self.power(wanted)?.unwrap_or_else(|| {
            conditions_of(&mut self.scope.status).set_true(condition, &format!("the machine was {wanted}"));
            Progress::Advanced
        }))
    }

    /// Resets the BMC at most once, and waits for it to answer again. Then sets [`BMC_RETURNED`].
    pub fn restart_bmc(&mut self, conditions_of: ConditionsSelector<S>, condition: ConditionName) -> Result<Progress> {
        let delay = self.scope.settings.bmc_reset_delay;
        let (is_requested, bmc) = (self.is_reset_requested()?, self.connection.target.bmc()?);
        let journal = conditions_of(&mut self.scope.status);
        let is_served = journal
            .get(RESET_REQUESTED.0)
            .zip(bmc)
            .is_some_and(|(seen, bmc)| bmc_reset::was_sent_since(&bmc, seen.last_transition_time));
        if is_requested {
            journal.set_true(RESET_REQUESTED, "a reset is requested on the BMC object, and would serve this flow too");
            return Ok(Progress::Waiting(await_reset()));
        } else if is_served && !journal.has_tried(condition) {
            journal.set_true(condition, "the BMC was reset on request");
        } else if !journal.has_tried(condition) {
            if let Some(wait) = self.await_updates()? {
                return Ok(wait);
            }
            let (link, body) = self.connection.manager()?.reset_request(&self.connection.bmc)?;
            let request = Request::new(Method::Post, &link, body);
            let accept =
                |status: &mut _, _: &_| conditions_of(status).set_true(condition, "the BMC has accepted a reset");
            if let SendOutcome::Refused(refusal) =
                self.send(request, |status| conditions_of(status).set_unconfirmed(condition), accept)?
            {
                return Ok(Progress::failed("ResetRefused", refusal.message));
            }
        } else if !journal.is_recent(condition, delay) && self.connection.manager().is_ok() {
            journal.set_true(BMC_RETURNED, "the BMC answers again");
            return Ok(Progress::Advanced);
        }
        Ok(Progress::waiting_for("BMC", "the BMC is restarting"))
    }

    fn is_reset_requested(&self) -> Result<bool> {
        let is_resetting = |bmc: &Bmc| {
            bmc_reset::waiting_time(bmc, self.scope.settings.bmc_reset_waiting_interval, runtime::now()).is_some()
        };
        Ok(self.connection.target.bmc()?.is_some_and(|bmc| bmc_reset::requested(&bmc).is_some() || is_resetting(&bmc)))
    }
}

pub(super) fn await_reset() -> Readiness {
    Readiness::waiting_for("BMC", "the BMC is restarting, or its operation annotation waits for the plugin bmc-reset")
}

fn is_busy(reply: &Reply) -> bool {
    matches!(reply.status, 409 | 423) || reply.says("ResourceInUse") || vendor::says_not_yet(reply)
}
