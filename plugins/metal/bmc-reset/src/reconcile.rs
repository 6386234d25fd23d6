//! Reconciles the reset of one BMC: observe, ask `decide`, and act.

use std::time::Duration;

use davit_sdk::{
    Condition, Error, ErrorKind, Next, ObjectRef, Resource, Result, Stored, cache, cluster, event,
    redfish::{Method, SendOptions},
    runtime,
};
use metal_api::{
    Bmc, READY,
    bmc_reset::{self, BY_SSH, RESET},
    names, operation, parking,
    record::annotate,
};

use crate::{
    Settings,
    decide::{self, Facts, Health, Step, Way},
    observe::{self, Reading},
    ssh,
};

/// The condition that is True while the BMC answers with server errors. It is kept only for the automatic reset.
const FAILING: &str = "Failing";
/// The reason of [`FAILING`] once the automatic reset has been tried, which it is only once for each outage.
const RESET_TRIED: &str = "ResetTried";
/// The reasons of a False [`RESET`] that was not sent. The next attempt waits, since each may cost a failed login.
const DENIED: &str = "Denied";
const FAILED: &str = "ResetFailed";

struct Reconciler<'a> {
    bmc: Stored<Bmc>,
    settings: &'a Settings,
}

pub fn bmc(name: &str, settings: &Settings) -> Result<Next> {
    let bmc = cache::get::<Bmc>(None, name)?.filter(|bmc| !bmc.metadata.is_deleting() && !names::is_ignored(&**bmc));
    let Some(bmc) = bmc else { return Ok(Next::Done) };
    Reconciler { bmc, settings }.run()
}

impl Reconciler<'_> {
    fn run(&mut self) -> Result<Next> {
        let (now, resync) = (runtime::now(), self.settings.bmc_reset_resync_interval);
        if let Some(wait) = bmc_reset::waiting_time(&self.bmc, self.settings.bmc_reset_waiting_interval, now) {
            return self.drop_request().map(|()| Next::After(wait));
        }
        let conditions = &self.bmc.status.conditions;
        let request = bmc_reset::requested(&self.bmc).map(|it| if it == BY_SSH { Way::Ssh } else { Way::Redfish });
        let failure = conditions.get(RESET).filter(|reset| [DENIED, FAILED].contains(&reset.reason.as_str()));
        if let Some(wait) = failure.and_then(|failure| runtime::remaining(failure.last_transition_time, resync, now)) {
            return Ok(Next::After(wait));
        }
        let is_unready = conditions.get(READY).is_some_and(|ready| !ready.holds());
        let (was_sent, may_be_failing) =
            (conditions.holds(RESET), is_unready && !self.settings.bmc_failure_reset_delay.is_zero());
        if request.is_none() && !was_sent && !may_be_failing {
            return self.bmc.update(|bmc| bmc.status.conditions.remove(FAILING)).map(|()| Next::Done);
        }
        let reading = observe::read(&self.bmc, self.settings);
        let health = match &reading {
            Ok(_) => Health::Answers,
            Err(error) if observe::is_server_error(error) => Health::Failing,
            Err(error) => Health::Unusable(error.message.clone()),
        };
        let until_auto_reset = self.track_outage(&health)?;
        let is_auto_reset_due = until_auto_reset == Some(Duration::ZERO) && !self.has_held_server()?;
        let may_send = request.is_some() || is_auto_reset_due;
        let update = if may_send { observe::running_update(&self.bmc, reading.as_ref().ok())? } else { None };
        match decide::next_step(Facts { request, was_sent, health, is_auto_reset_due, update }) {
            Step::Complete => {
                self.drop_request()?;
                return self.end(bmc_reset::COMPLETE, "the BMC answers again").map(|()| Next::Done);
            }
            Step::Send { way, is_automatic } => {
                return self.reset(reading.ok().filter(|_| way == Way::Redfish), is_automatic);
            }
            Step::Postpone(reason, message) => self.end(reason, &message)?,
            Step::Rest => {}
        }
        Ok(Next::After(until_auto_reset.filter(|until| !until.is_zero()).map_or(resync, |until| until.min(resync))))
    }

    /// Records since when the BMC has been failing, and returns the time until its automatic reset, if one is to come.
    fn track_outage(&mut self, health: &Health) -> Result<Option<Duration>> {
        let (delay, now) = (self.settings.bmc_failure_reset_delay, runtime::now());
        self.bmc.update(|bmc| {
            let conditions = &mut bmc.status.conditions;
            match (health, conditions.get(FAILING)) {
                (Health::Failing, None) if !delay.is_zero() => conditions.set(Condition::new(
                    FAILING,
                    true,
                    "ServerError",
                    "the BMC answers with server errors",
                    now,
                )),
                (Health::Failing, _) => {}
                // A BMC that is restarting is still in the outage for which it was reset.
                (Health::Unusable(_), Some(outage)) if outage.reason == RESET_TRIED => {}
                (Health::Unusable(_) | Health::Answers, _) => conditions.remove(FAILING),
            }
        })?;
        let outage =
            self.bmc.status.conditions.get(FAILING).filter(|outage| outage.reason != RESET_TRIED && !delay.is_zero());
        Ok(outage.map(|outage| runtime::remaining(outage.last_transition_time, delay, now).unwrap_or_default()))
    }

    /// Whether somebody may be working on one of the BMC's machines, and have made the BMC busy.
    fn has_held_server(&self) -> Result<bool> {
        Ok(observe::servers(&self.bmc)?.iter().any(|server| parking::is_handed_over(server)))
    }

    /// Resets the BMC through Redfish if there is a `reading`, and otherwise over SSH.
    fn reset(&mut self, reading: Option<Reading>, is_automatic: bool) -> Result<Next> {
        let now = runtime::now();
        self.bmc.update(|bmc| {
            let (conditions, reason) =
                (&mut bmc.status.conditions, if is_automatic { "AutoResetting" } else { "UserRequested" });
            conditions.restart(Condition::new(RESET, true, reason, "the BMC is being reset", now));
            if conditions.holds(FAILING) {
                conditions.set(Condition::new(
                    FAILING,
                    true,
                    RESET_TRIED,
                    "the BMC answered with server errors, and a reset was tried",
                    now,
                ));
            }
            bmc.status.state = Some("Pending".into());
        })?;
        // The request goes first, so that no reconcile after a crash takes it for a new one.
        let request = [names::OPERATION, names::OPERATION_DONE]
            .map(|name| (name, self.bmc.metadata.annotation(name).map(str::to_owned)));
        if let Err(error) = self.drop_request() {
            return self
                .reload()
                .and_then(|()| self.end("Retrying", "the reset has not been sent yet"))
                .and(Err(error));
        }
        let sent = self.send(reading);
        self.reload()?;
        match sent {
            Ok(None) => {}
            Ok(Some(host_key)) => self.bmc.update(|bmc| {
                annotate(&mut bmc.metadata, ssh::HOST_KEY, Some(&host_key));
                bmc.status.last_reset_time = Some(now);
            })?,
            Err(Error { kind: ErrorKind::OutcomeUnknown, .. }) => {}
            Err(error) => {
                let is_denied = error.kind == ErrorKind::Denied;
                self.end(if is_denied { DENIED } else { FAILED }, &error.message)?;
                if is_denied {
                    self.bmc.update(|bmc| {
                        request.iter().for_each(|(name, value)| annotate(&mut bmc.metadata, name, value.as_deref()))
                    })?;
                }
                event::warn(&*self.bmc, FAILED, &error.message);
                return Ok(Next::After(self.settings.bmc_reset_resync_interval));
            }
        }
        Ok(Next::After(self.settings.bmc_reset_waiting_interval))
    }

    /// Returns the BMC's host key if SSH was used.
    fn send(&self, reading: Option<Reading>) -> Result<Option<String>> {
        let subjects: Vec<ObjectRef> =
            observe::servers(&self.bmc)?.iter().map(|server| server.key()).chain([self.bmc.key()]).collect();
        if let Some(Reading { connection, manager }) = reading {
            let (link, body) = manager.reset_request(&connection)?;
            let options = SendOptions { subjects: subjects.clone(), ..SendOptions::default() };
            match connection.send_with(Method::Post, &link, &body, &options).and_then(|reply| reply.success()) {
                Err(error) if observe::is_server_error(&error) => {}
                other => return other.map(|_| None),
            }
        }
        ssh::reset(&self.bmc, subjects, self.settings).map(Some)
    }

    /// Reads the BMC object live, since other plugins write to it too.
    fn reload(&mut self) -> Result<()> {
        self.bmc =
            cluster::get(None, self.bmc.name())?.ok_or_else(|| ErrorKind::Conflict.because("the BMC was deleted"))?;
        Ok(())
    }

    fn drop_request(&mut self) -> Result<()> {
        if bmc_reset::requested(&self.bmc).is_none() {
            return Ok(());
        }
        self.bmc.update(|bmc| operation::mark_done(&mut bmc.metadata))
    }

    /// Records that no reset is under way.
    fn end(&mut self, reason: &str, message: &str) -> Result<()> {
        self.bmc.update(|bmc| bmc.status.conditions.set(Condition::new(RESET, false, reason, message, runtime::now())))
    }
}
