//! `--dry-run`: calls run as usual, but their effects are only reported.
//!
//! Plugins record an intent before they act, so stopping at the first write would hide what
//! matters. A call therefore goes on as if its writes had worked, up to its first action on a BMC.

use std::{collections::HashMap, time::Duration};

use bytes::Bytes;
use davit_address::Origin;
use davit_api::Consequence;
use davit_contract::{Change, Fetch, Method, ObjectRef, SshCommand, Write};
use davit_policy::RedfishEffect;
use davit_services::{Fault, Outcome, RedfishWrite, Reply, ServiceResult};
use davit_trace::HostRequest;
use serde_json::{Value, json};

/// A call is ended at this many effects, in case it loops until it sees one of them happen.
const MAX_EFFECTS: usize = 32;
const MIN_REQUEUE: Duration = Duration::from_secs(60);

/// The most disruptive effect that a call would have, in rising order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    #[default]
    Nothing,
    Kubernetes,
    OtherRequest,
    Power,
    Firmware,
}

impl From<Consequence> for Impact {
    fn from(consequence: Consequence) -> Self {
        match consequence {
            Consequence::BootOverride => Self::OtherRequest,
            Consequence::PowerOn | Consequence::PowerOff | Consequence::Restart | Consequence::PowerCut => Self::Power,
            Consequence::BmcRestart | Consequence::Flash | Consequence::Settings | Consequence::Erase => Self::Firmware,
        }
    }
}

/// The effects that one call would have.
#[derive(Clone, Default, PartialEq)]
pub struct Plan {
    pub effects: Vec<String>,
    pub impact: Impact,
}

/// Takes the effects of one call, and shows the call its objects as they would be after those effects.
#[derive(Default)]
pub struct DryRunCall {
    pub plan: Plan,
    written: HashMap<ObjectRef, Option<Bytes>>,
    /// The Redfish patches by URL. Later reads show them, since plugins read a resource back after changing it.
    patches: Vec<(String, Value)>,
}

impl DryRunCall {
    pub fn has_effects(&self) -> bool {
        !self.plan.effects.is_empty()
    }

    pub fn as_written(&self, target: &ObjectRef) -> Option<Option<Bytes>> {
        self.written.get(target).cloned()
    }

    pub fn write(&mut self, write: Write, before: Option<Bytes>) -> ServiceResult<Bytes> {
        self.note(write.to_string(), Impact::Kubernetes)?;
        let before = before.and_then(|json| serde_json::from_slice(&json).ok());
        let unknown = json!({"metadata": {"name": write.target.name, "uid": "dry-run", "resourceVersion": "0"}});
        let after = Bytes::from(davit_gate::predict(&write.change, &before.unwrap_or(unknown)).to_string());
        self.written.insert(write.target, (!matches!(write.change, Change::Delete(_))).then(|| after.clone()));
        Ok(after)
    }

    pub fn send(&mut self, origin: &Origin, write: &RedfishWrite) -> ServiceResult<Reply> {
        let body: Value = serde_json::from_slice(&write.body).unwrap_or_default();
        let does =
            RedfishEffect::new(write.method, origin, &write.link, body.clone()).with_options(&write.options).does;
        let impact = does.into_iter().map(Impact::from).max().unwrap_or(Impact::OtherRequest);
        self.note(HostRequest::redfish_write(origin, write).to_string(), impact)?;
        // The call goes on past a plain patch such as a boot override, since a power-on usually follows.
        // It ends at a secret, since the plugin might then log in with a password that was never set.
        if (write.method, impact) == (Method::Patch, Impact::OtherRequest) && write.options.secrets.is_empty() {
            self.patches.push((format!("{origin}{}", write.link), body));
            return Ok(Reply { status: 204, ..Reply::default() });
        }
        Err(Fault::DryRun.into())
    }

    /// Reports a command over SSH and ends the call.
    pub fn ssh(&mut self, origin: &Origin, command: &SshCommand) -> Fault {
        let does = RedfishEffect::ssh(origin, &command.command).does;
        let impact = does.into_iter().map(Impact::from).max().unwrap_or(Impact::OtherRequest);
        self.note(HostRequest::ssh(origin, command).to_string(), impact).err().unwrap_or(Fault::DryRun)
    }

    /// Reports an HTTP effect and ends the call, since the server's reply cannot be predicted.
    pub fn fetch(&mut self, request: &Fetch) -> Fault {
        self.note(request.to_string(), Impact::OtherRequest).err().unwrap_or(Fault::DryRun)
    }

    pub fn as_patched(&self, url: &str, mut reply: Reply) -> Reply {
        for (_, patch) in self.patches.iter().filter(|(patched, _)| patched == url) {
            let mut body = serde_json::from_slice(&reply.body).unwrap_or_default();
            json_patch::merge(&mut body, patch);
            reply.body = body.to_string().into();
        }
        reply
    }

    fn note(&mut self, effect: String, impact: Impact) -> Result<(), Fault> {
        self.plan.effects.push(effect);
        self.plan.impact = self.plan.impact.max(impact);
        if self.plan.effects.len() < MAX_EFFECTS { Ok(()) } else { Err(Fault::DryRun) }
    }
}

/// Lengthens a call's requeue. Nothing changes in a dry run, so a plugin that polls for its effect would never stop.
pub fn slow_down(result: Result<Outcome, Fault>) -> Result<Outcome, Fault> {
    match result {
        Err(Fault::DryRun) => Ok(Outcome::AgainAfter(MIN_REQUEUE)),
        Ok(Outcome::AgainAfter(wait)) => Ok(Outcome::AgainAfter(wait.max(MIN_REQUEUE))),
        other => other,
    }
}
