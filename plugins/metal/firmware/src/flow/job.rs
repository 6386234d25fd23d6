//! What a flow can do to a machine once it has its maintenance. There is no other way to write.

use davit_sdk::{
    Conditions, Error, ErrorKind, Resource, Result,
    redfish::{CredentialsRef, FRESH, Method, Reply, SendOptions},
};
use metal_api::{Power, hold::Ticket};
use metal_machine::{allowable_values, text};
use serde_json::{Value, json};

use super::{Progress, Run};
use crate::{
    FlowSpec, Site, Target,
    hardware::task,
    journal::{BMC_RETURNED, Journal, Mark},
};

/// Picks the conditions that a step is recorded in.
type Place<S> = fn(&mut <S as davit_sdk::Spec>::Status) -> &mut Conditions;

pub struct Job<'a, S: FlowSpec> {
    pub run: &'a mut Run<S>,
    pub site: &'a Site<S::Target>,
    holds: Vec<Ticket>,
}

#[derive(Debug)]
pub struct Request {
    pub method: Method,
    pub link: String,
    pub body: Value,
    pub login: Option<CredentialsRef>,
}

impl Request {
    pub fn new(method: Method, link: &str, body: Value) -> Self {
        Self { method, link: link.into(), body, login: None }
    }
}

pub enum Sent {
    Accepted,
    /// It had no effect, and would have none the next time.
    Refused(Error),
    /// The intent stays on record.
    Unknown,
}

impl Sent {
    /// For a write of settings, whose effect the next step can see.
    pub fn into_settings_progress(self) -> Progress {
        match self {
            Self::Accepted => Progress::Advanced,
            Self::Refused(refusal) => Progress::failed("SettingsRefused", refusal.message),
            Self::Unknown => Progress::waiting_for("BMC", "the BMC has not confirmed the settings"),
        }
    }
}

impl<'a, S: FlowSpec> Job<'a, S> {
    pub(super) fn new(run: &'a mut Run<S>, site: &'a Site<S::Target>, holds: Vec<Ticket>) -> Self {
        Self { run, site, holds }
    }

    /// Records `intend` with a conditional write, sends the request, and records `accept` if the
    /// BMC takes it. The intent is withdrawn only when the request has certainly had no effect.
    pub fn send(
        &mut self,
        request: Request,
        intend: impl FnOnce(&mut S::Status),
        accept: impl FnOnce(&mut S::Status, &Reply),
    ) -> Result<Sent> {
        let options = SendOptions { subjects: self.confirm_subjects()?, login: request.login };
        let before = self.run.status.clone();
        intend(&mut self.run.status);
        self.run.note_written();
        if let Err(error) = self.run.save() {
            self.run.status = before;
            return if error.kind == ErrorKind::OutcomeUnknown {
                self.run.overwrite().and(Err(error))
            } else {
                Err(error)
            };
        }
        let unsent = match self.site.bmc.send_with(request.method, &request.link, &request.body, &options) {
            Ok(reply) if reply.is_success() => {
                accept(&mut self.run.status, &reply);
                return self.run.save_regardless().map(|()| Sent::Accepted);
            }
            // A BMC that answers with a server error may have acted all the same.
            Ok(reply) if reply.status >= 500 => return Ok(Sent::Unknown),
            Err(error) if error.kind == ErrorKind::OutcomeUnknown => return Ok(Sent::Unknown),
            Ok(reply) if is_busy(&reply) => Err(reply.refusal().with_reason("Busy")),
            Ok(reply) => Ok(Sent::Refused(reply.refusal())),
            Err(error) if matches!(error.kind, ErrorKind::Invalid | ErrorKind::NotFound) => Ok(Sent::Refused(error)),
            Err(error) => Err(error),
        };
        self.run.status = before;
        self.run.save_regardless().and(unsent)
    }

    /// Checks afresh that every machine affected is the one meant, and in our maintenance.
    fn confirm_subjects(&self) -> Result<Vec<davit_sdk::ObjectRef>> {
        let servers: Vec<_> = self.holds.iter().map(|hold| hold.server.clone()).collect();
        self.site.target.check_reach(&servers, &metal_machine::systems(&self.site.bmc, FRESH)?)?;
        for hold in &self.holds {
            let left = || ErrorKind::Conflict.because(format!("Server {} has left maintenance", hold.server.name()));
            hold.confirm()?.ok_or_else(left)?;
        }
        let mut subjects: Vec<_> = servers.iter().map(|server| server.key()).collect();
        subjects.push(self.site.target.key());
        subjects.dedup();
        Ok(subjects)
    }

    /// Asks for this power state through the maintenance. Returns what to wait for, if anything.
    pub fn power(&mut self, wanted: &Power) -> Result<Option<Progress>> {
        if *wanted == Power::Off
            && self.holds.iter().any(|hold| !hold.asks_for(wanted))
            && let Some(wait) = self.await_updates()?
        {
            return Ok(Some(wait));
        }
        for hold in self.holds.iter_mut().filter(|hold| !hold.asks_for(wanted)) {
            // The step before must be on record, or a restart would switch the machine back for it.
            self.run.save()?;
            hold.ask_for(wanted)?;
        }
        Ok(self.holds.iter().find_map(|hold| hold.await_power(wanted)).map(Progress::awaiting))
    }

    /// A restart would cut short whatever the BMC is flashing, for another flow or another machine too.
    pub(crate) fn await_updates(&self) -> Result<Option<Progress>> {
        Ok(task::running_updates(&self.site.bmc)?
            .first()
            .map(|other| Progress::waiting_for("OtherUpdate", format!("the BMC is running the update {}", other.uri))))
    }

    /// Switches the machine as `wanted`, and records that once it is so.
    pub fn switch(&mut self, wanted: &Power, place: Place<S>, mark: Mark) -> Result<Progress> {
        Ok(self.power(wanted)?.unwrap_or_else(|| {
            place(&mut self.run.status).note(mark, &format!("the machine was {wanted}"));
            Progress::Advanced
        }))
    }

    /// Resets the BMC at most once, and waits for it. [`BMC_RETURNED`] marks the end.
    pub fn restart_bmc(&mut self, place: Place<S>, mark: Mark) -> Result<Progress> {
        let delay = self.run.settings.bmc_reset_delay;
        let journal = place(&mut self.run.status);
        if !journal.has_tried(mark) {
            if let Some(wait) = self.await_updates()? {
                return Ok(wait);
            }
            let request = self.reset_request()?;
            let accept = |status: &mut _, _: &_| place(status).note(mark, "the BMC has accepted a reset");
            if let Sent::Refused(refusal) = self.send(request, |status| place(status).intend(mark), accept)? {
                return Ok(Progress::failed("ResetRefused", refusal.message));
            }
        } else if !journal.is_recent(mark, delay) && self.site.manager().is_ok() {
            journal.note(BMC_RETURNED, "the BMC answers again");
            return Ok(Progress::Advanced);
        }
        Ok(Progress::waiting_for("BMC", "the BMC is restarting"))
    }

    fn reset_request(&self) -> Result<Request> {
        let missing = || metal_machine::problem("UnsupportedReset", "the manager has no reset action");
        let action = &self.site.manager()?.reset.ok_or_else(missing)?;
        let offered = allowable_values(&self.site.bmc, action, "ResetType")?;
        let is_only_forced =
            offered.iter().any(|it| it == "ForceRestart") && offered.iter().all(|it| it != "GracefulRestart");
        let body = match (offered.is_empty(), is_only_forced) {
            (true, _) if action["@Redfish.ActionInfo"].is_null() => json!({}),
            (_, true) => json!({"ResetType": "ForceRestart"}),
            (_, false) => json!({"ResetType": "GracefulRestart"}),
        };
        Ok(Request::new(Method::Post, &text(&action["target"]).ok_or_else(missing)?, body))
    }
}

/// `SYS011` is how an iDRAC says that a configuration job is still running.
fn is_busy(reply: &Reply) -> bool {
    matches!(reply.status, 409 | 423) || reply.says("ResourceInUse") || reply.says("SYS011")
}
