//! `SimpleUpdate`: accepting an image, and staging it when its task ends.

use std::time::Duration;

use serde_json::{Map, Value};

use super::Service;
use super::fault::{Fault, Message};
use super::task::Progress;
use super::wire::{Reply, Request};
use crate::{
    Quirk, Vendor,
    firmware::{Component, Image},
    tree::normalize,
};

const REMEMBERED_UPDATES: usize = 64;

/// An update that a BMC accepted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SubmittedUpdate {
    pub image_uri: String,
    /// Whether the request carried the right image credentials. Also true if [`crate::BmcConfig::image_credentials`]
    /// asks for none.
    pub credentials_matched: bool,
    pub force: bool,
    pub at: Duration,
}

#[derive(Default)]
pub(super) struct Updates {
    /// The accepted updates, oldest first, which is also the order in which they end.
    pub all: Vec<Update>,
    pub hang: bool,
    /// If set, `SimpleUpdate` answers with this status and starts no task.
    pub status: Option<u16>,
    tasks_created: u64,
}

pub(super) struct Update {
    pub task_id: String,
    pub image: Image,
    pub started: Duration,
    systems: Vec<usize>,
    credentials_matched: bool,
    force: bool,
    pub state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Working,
    Ended(Progress),
    /// The update has ended and its task is gone (quirk Q31a).
    Forgotten,
}

impl Updates {
    pub fn next_task_id(&mut self, vendor: Vendor) -> String {
        self.tasks_created += 1;
        match vendor {
            Vendor::Dell => format!("JID_{:012}", self.tasks_created),
            // The ids start high, so that they do not collide with the tasks that a capture recorded.
            _ => (10_000 + self.tasks_created).to_string(),
        }
    }

    /// The position of the update that ends next, and when it does.
    pub fn next_end(&self, task_time: Duration) -> Option<(usize, Duration)> {
        let position = self.all.iter().position(|it| it.state == State::Working)?;
        (!self.hang).then(|| (position, self.all[position].started.saturating_add(task_time)))
    }

    fn make_room(&mut self) -> Result<(), Fault> {
        if self.all.len() < REMEMBERED_UPDATES {
            return Ok(());
        }
        if self.all[0].state == State::Working {
            let text = format!("{REMEMBERED_UPDATES} updates are already running.");
            return Err(Message::base("ResourceInUse", text).status(503));
        }
        self.all.remove(0);
        Ok(())
    }
}

impl Update {
    pub fn view(&self) -> SubmittedUpdate {
        SubmittedUpdate {
            image_uri: self.image.uri.clone(),
            credentials_matched: self.credentials_matched,
            force: self.force,
            at: self.started,
        }
    }

    fn outcome(&self) -> Progress {
        if !self.credentials_matched {
            Progress::Failed("The image server refused the credentials.")
        } else if self.image.is_corrupt() {
            Progress::Failed("The image is corrupt.")
        } else {
            Progress::Completed
        }
    }
}

impl Service {
    pub(super) fn simple_update(&mut self, request: &Request) -> Result<Reply, Fault> {
        let vendor = self.config.tree.vendor();
        if let Some(status) = self.updates.status {
            let text = "The update service did not take the image.";
            return Err(Message::base("GeneralError", text).status(status));
        }
        if vendor == Vendor::Dell && request.header(http::header::IF_MATCH).is_some() {
            let text = "SimpleUpdate takes no If-Match header.";
            return Err(Message::base("PreconditionFailed", text).status(412));
        }
        let parameters = request.object()?;
        self.check_parameters(parameters)?;
        let text = |name: &str| parameters.get(name).and_then(Value::as_str);
        let uri = text("ImageURI")
            .filter(|uri| !uri.is_empty())
            .ok_or_else(|| parameter_fault("Missing", "ImageURI", "SimpleUpdate needs the string ImageURI.".into()))?;
        let systems = self.targeted_systems(parameters.get("Targets"))?;
        let credentials_matched = self.config.image_credentials.as_ref().is_none_or(|wanted| {
            text("Username") == Some(&wanted.username) && text("Password") == Some(&wanted.password)
        });

        self.updates.make_room()?;
        let update = Update {
            task_id: self.updates.next_task_id(vendor),
            image: Image::at(uri),
            started: self.now,
            systems,
            credentials_matched,
            force: parameters.get("ForceUpdate").is_some_and(|force| force == true),
            state: State::Working,
        };
        let reply = self.update_accepted_reply(&update);
        self.updates.all.push(update);
        Ok(reply.after_write(&self.config))
    }

    /// Ends the updates that are due by `now`, each after the boots that came before it.
    pub(super) fn end_updates(&mut self, now: Duration) {
        while let Some((position, end)) = self.updates.next_end(self.config.task_time)
            && end <= now
        {
            // A task that hung ends when it is released.
            self.settle_machines(end.max(self.now));
            self.end_update(position);
        }
    }

    fn end_update(&mut self, position: usize) {
        let vanishes = self.has(Quirk::Q31a);
        let update = &mut self.updates.all[position];
        let outcome = update.outcome();
        update.state = if vanishes { State::Forgotten } else { State::Ended(outcome) };
        if outcome != Progress::Completed {
            return;
        }
        let version = Some(update.image.version.clone());
        match update.image.component {
            Component::Bios => {
                for system in &update.systems {
                    self.machines[*system].bios.firmware.staged.clone_from(&version);
                }
            }
            Component::Bmc => {
                self.manager.firmware.staged = version;
                if vanishes {
                    self.activate_manager();
                    self.begin_downtime(self.now);
                }
            }
        }
    }

    /// Validates the parameters of `SimpleUpdate`. No error quotes a value, because it could be a credential.
    fn check_parameters(&self, parameters: &Map<String, Value>) -> Result<(), Fault> {
        for (name, value) in parameters.iter().filter(|(name, _)| !name.contains('@')) {
            let (fits, wanted) = match name.as_str() {
                "ImageURI" | "TransferProtocol" | "Username" | "Password" => (value.is_string(), "a string"),
                "ForceUpdate" => (value.is_boolean(), "a boolean"),
                "Targets" => (value.is_array(), "an array"),
                _ => {
                    let text = format!("SimpleUpdate has no parameter {name}.");
                    return Err(parameter_fault("Unknown", name, text));
                }
            };
            if !fits {
                let text = format!("{name} must be {wanted}.");
                return Err(parameter_fault("ValueTypeError", name, text));
            }
        }
        if let Some(protocol) = parameters.get("TransferProtocol")
            && let Some(offered) = &self.config.tree.update_service().protocols
            && !offered.iter().any(|it| protocol == it)
        {
            let text = format!("TransferProtocol takes {}.", offered.join(", "));
            return Err(parameter_fault("ValueNotInList", "TransferProtocol", text));
        }
        Ok(())
    }

    /// The systems that `Targets` names, or all if it names none.
    fn targeted_systems(&self, targets: Option<&Value>) -> Result<Vec<usize>, Fault> {
        let tree = &self.config.tree;
        let mut systems = Vec::new();
        for target in targets.and_then(Value::as_array).into_iter().flatten() {
            let Some(uri) = target.as_str().map(normalize).filter(|uri| tree.get(uri).is_some()) else {
                let text = format!("The target {target} does not exist.");
                return Err(parameter_fault("ValueError", "Targets", text));
            };
            let named = (tree.systems().iter()).position(|it| it.uri == uri || it.bios_uri.as_deref() == Some(uri));
            let entry = tree.update_service().running.iter().find(|it| it.uri == uri);
            systems.extend(named.or_else(|| entry?.system));
        }
        Ok(if systems.is_empty() { (0..self.machines.len()).collect() } else { systems })
    }
}

fn parameter_fault(problem: &str, name: &str, text: String) -> Fault {
    let message = Message::base(&format!("ActionParameter{problem}"), text);
    message.arg("SimpleUpdate").arg(name).status(400)
}
