//! Takes and restores backups as Velero does, and simulates the losses that call for a restore.

use std::collections::BTreeSet;

use davit_contract::{Kind, ObjectRef};
use serde_json::{Value, json};

use super::Lab;
use crate::objects::*;

/// Objects without their status, and without the metadata that the API server makes.
#[derive(Clone, Debug)]
pub struct Backup {
    pub objects: Vec<Value>,
}

impl Backup {
    /// Returns the kinds in the backup, in alphabetical order.
    pub fn kinds(&self) -> Vec<Kind> {
        let kinds: BTreeSet<_> = self.objects.iter().map(|object| target_of(object).kind).collect();
        let mut kinds = Vec::from_iter(kinds);
        kinds.sort_by_key(|kind| kind.kind.to_lowercase());
        kinds
    }
}

impl Lab {
    /// Takes a backup without Events, owner references, and objects that are being deleted.
    pub fn backup(&self) -> Backup {
        let disown = |object: Value| object.with(json!({"metadata": {"ownerReferences": null}}));
        Backup { objects: self.backup_with_owners().objects.into_iter().map(disown).collect() }
    }

    /// Takes a backup that keeps the owner references, whose UIDs match no object after a restore.
    pub fn backup_with_owners(&self) -> Backup {
        let made = json!({"uid": null, "resourceVersion": null, "generation": null, "creationTimestamp": null});
        let is_kept = |object: &Value| object["kind"] != "Event" && object["metadata"]["deletionTimestamp"].is_null();
        let kept = self.objects().into_iter().filter(is_kept);
        Backup { objects: kept.map(|object| object.with(json!({"metadata": made, "status": null}))).collect() }
    }

    /// Erases every object while the machines keep running. A running operator restarts with empty caches.
    pub fn lose_everything(&self) {
        let was_running = self.has_plugins();
        self.stop_plugins();
        self.objects().iter().for_each(|object| self.erase(&target_of(object)));
        if was_running {
            self.restart();
        }
    }

    pub fn lose_status(&self, target: &ObjectRef) {
        self.patch(target, json!({"status": null}));
    }

    /// Restores the kinds in this order, and lets `pause_seconds` pass after each.
    pub fn restore(&self, backup: &Backup, kinds: &[Kind], pause_seconds: u64) {
        for kind in kinds {
            self.restore_kind(backup, kind);
            self.pass_seconds(pause_seconds);
        }
    }

    /// Restores one kind without running any plugin. Skips an object that exists or that a webhook refuses.
    pub fn restore_kind(&self, backup: &Backup, kind: &Kind) {
        for object in backup.objects.iter().filter(|object| target_of(object).kind == *kind) {
            if let Err(refusal) = self.try_create(object.clone()) {
                println!("not restored: {refusal}");
            }
        }
    }
}
