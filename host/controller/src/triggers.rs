//! Connects a controller's triggers to the caches, so that each event queues the keys that it concerns.

use std::sync::Arc;

use davit_cluster::{Subscription, keys_for};
use davit_contract::{Controller, Trigger};
use davit_services::Cause;

use crate::{queue::ChangeSource, version::PluginVersion};

/// Events queue keys for as long as the subscriptions are kept.
pub fn subscribe(version: &Arc<PluginVersion>, controller: &Controller) -> Vec<Subscription> {
    let subscribe_one = |trigger: &Trigger| {
        let cache = version.cache(&trigger.kind);
        let (version, trigger, kind) = (version.clone(), trigger.clone(), controller.kind.clone());
        cache.subscribe(move |event| {
            let own = version.cache(&kind);
            let keys = keys_for(&trigger, event, &kind, own.is_namespaced(), &own.store());
            let Some(object) = event.new.as_ref().or(event.old.as_ref()).filter(|_| !keys.is_empty()) else { return };
            let change = match (&event.old, &event.new) {
                (None, _) => "the creation of",
                (_, None) => "the deletion of",
                _ => "a change to",
            };
            let woken_by = format!("{change} {}", object.key.of_kind(&trigger.kind));
            let source = event.new.as_ref().map_or(ChangeSource::Other, |new| ChangeSource::Version(new.version));
            version.queue(&kind).push_from(source, keys, Cause::Change, Some(&woken_by));
        })
    };
    controller.triggers.iter().map(subscribe_one).collect()
}
