//! What a version needs in order to prove itself: a share of the active version's objects, and a track record.

use std::sync::Arc;

use davit_api::Canary;
use davit_cluster::{Key, initial_keys};
use davit_contract::{Controller, Kind, ObjectRef};
use davit_services::{Cause, Fault, Outcome};

use super::PluginVersion;
use crate::{
    share,
    track_record::{Totals, TrackRecord},
};

impl PluginVersion {
    /// Says why another version cannot be this one's canary, if it cannot.
    pub fn obstacle_to_canary(&self, canary: &Self) -> Option<String> {
        share::obstacle(self.manifest(), canary.manifest())
    }

    /// Hands a share of the objects to another version, or takes them back. Those objects are reconciled at once.
    ///
    /// Both versions have the same queues, and a queue gives out a key only once at a time.
    pub fn set_canary(&self, canary: Option<(Arc<Self>, Canary)>) {
        let before = std::mem::replace(&mut *self.canary.lock(), canary.clone());
        for controller in &self.manifest().controllers {
            let queue = self.queue(&controller.kind);
            match (&canary, &before) {
                (Some((_, share)), _) => queue.push(self.keys_in(controller, Some(share)), Cause::Start, None),
                // The canary's failures must not delay this version. An object may have left the share since.
                (None, Some(_)) => {
                    queue.reset_backoff();
                    self.queue_all_keys(controller);
                }
                (None, None) => {}
            }
        }
    }

    /// Returns the version that is to reconcile this key: the canary if the key is in its share, or else this one.
    pub(crate) fn version_for(self: &Arc<Self>, kind: &Kind, key: &Key) -> Arc<Self> {
        let takes_it = |(canary, share): &(Arc<Self>, Canary)| {
            let mut required = canary.manifest().watches.iter().filter(|watch| !watch.optional);
            canary.queues.contains_key(kind)
                && required.all(|watch| canary.cache(&watch.kind).is_synced())
                && share::includes(share, key, &self.cache(kind).store())
        };
        let canary = self.canary.lock().clone();
        canary.filter(takes_it).map_or_else(|| self.clone(), |(canary, _)| canary)
    }

    fn keys_in(&self, controller: &Controller, share: Option<&Canary>) -> Vec<Key> {
        let own = self.cache(&controller.kind).store();
        let mut keys = initial_keys(controller, &own);
        keys.retain(|key| share.is_none_or(|share| share::includes(share, key, &own)));
        keys
    }

    /// Starts or ends the record by which a version proves itself.
    pub fn keep_track_record(&self, keep: bool) {
        *self.track_record.lock() = keep.then(TrackRecord::default);
    }

    pub fn totals(&self) -> Option<Totals> {
        self.track_record.lock().as_ref().map(TrackRecord::totals)
    }

    /// Whether the version has been called for each of its objects. A canary passes the active version and its share.
    pub fn has_seen_all(&self, as_canary_of: Option<(&Self, &Canary)>) -> bool {
        let (dispatcher, share) =
            (as_canary_of.map_or(self, |(active, _)| active), as_canary_of.map(|(_, share)| share));
        let mut shared = self.manifest().controllers.iter().filter(|it| dispatcher.queues.contains_key(&it.kind));
        let has_proved_itself = self.track_record.lock().is_none();
        has_proved_itself
            || shared.all(|controller| {
                let keys = self.keys_in(controller, share);
                let has_seen =
                    |record: &TrackRecord| keys.iter().all(|key| record.has_seen(&key.of_kind(&controller.kind)));
                self.track_record.lock().as_ref().is_none_or(has_seen)
            })
    }

    pub fn note_stopped_request(&self, fault: &Fault) {
        self.track_record.lock().iter_mut().for_each(|record| record.note_stopped_request(fault));
    }

    pub(crate) fn note_call(&self, object: &ObjectRef, result: &Result<Outcome, Fault>, trace: Option<u64>) {
        self.track_record.lock().iter_mut().for_each(|record| record.note_call(object, result, trace));
    }
}
