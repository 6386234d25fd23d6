//! The versions that plugins report for their operands, and the keys that are queued when one is set.

use std::{collections::BTreeMap, sync::Weak};

use davit_contract::ObjectRef;
use davit_gate::OperandVersions;
use davit_services::{Cause, Fault, OperandVersion};
use parking_lot::Mutex;

use crate::queue::ControllerQueue;

/// A key that follows operands' versions, with the queue of its controller.
pub type Follower = (ObjectRef, Weak<ControllerQueue>);

#[derive(Default)]
pub struct Operands {
    versions: Mutex<OperandVersions>,
    /// The followers of each active plugin, by the plugin's name.
    followers: Mutex<BTreeMap<String, Vec<Follower>>>,
}

impl Operands {
    pub fn all(&self) -> Vec<OperandVersion> {
        self.versions.lock().all()
    }

    pub fn set_followers(&self, plugin: &str, followers: Vec<Follower>) {
        self.followers.lock().insert(plugin.into(), followers);
    }

    /// Sets or removes a version, and queues every follower except `setter`, the key whose call sets it.
    pub fn set(
        &self,
        plugin: &str,
        setter: Option<&ObjectRef>,
        operand: String,
        version: Option<String>,
    ) -> Result<(), Fault> {
        if !self.versions.lock().set(plugin, operand, version)? {
            return Ok(());
        }
        for (name, followers) in &*self.followers.lock() {
            for (key, queue) in followers.iter().filter(|(key, _)| name != plugin || setter != Some(key)) {
                if let Some(queue) = queue.upgrade() {
                    queue.push([key.into()], Cause::Change, Some("a new operand version"));
                }
            }
        }
        Ok(())
    }

    pub fn forget(&self, plugin: &str) {
        self.versions.lock().forget(plugin);
        self.followers.lock().remove(plugin);
    }
}
