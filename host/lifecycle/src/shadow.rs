//! Replays the active version's calls on a candidate version, and keeps a tally of where the two differ.

use std::{collections::BTreeMap, sync::Arc};

use davit_api::{Difference, ShadowStatus};
use davit_contract::ObjectRef;
use davit_controller::{LiveServices, PluginVersion};
use davit_services::one_line;
use davit_trace::{Comparison, RecordedCall};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

/// The most bytes of recordings that may wait for the shadow. Further calls are skipped, so the active version never waits.
const BACKLOG_BYTES: usize = 32 << 20;
const CONCURRENT_REPLAYS: usize = 2;
/// The most differences that the status lists, and the most fields that it lists for each.
const MAX_LISTED: usize = 20;
const MAX_FIELDS: usize = 8;

/// A version that runs without effects, and what has been found out about it.
pub struct Shadow {
    pub version: Arc<PluginVersion>,
    /// One permit for each byte of the backlog.
    backlog: Arc<Semaphore>,
    replay_permits: Semaphore,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    calls: i64,
    inconclusive: i64,
    skipped: i64,
    /// The objects for which any call differed, even if a later one agreed. Only the listed ones have details.
    differences: BTreeMap<ObjectRef, Option<Difference>>,
}

impl Shadow {
    pub fn new(version: Arc<PluginVersion>) -> Self {
        Self {
            version,
            backlog: Arc::new(Semaphore::new(BACKLOG_BYTES)),
            replay_permits: Semaphore::new(CONCURRENT_REPLAYS),
            tally: Mutex::default(),
        }
    }

    /// Replays one call of the active version in the background.
    pub fn replay(self: Arc<Self>, active: Arc<PluginVersion>, recorded: Arc<RecordedCall>) {
        let room = self.backlog.clone().try_acquire_many_owned(recorded.size() as u32);
        let Some(room) = room.ok().filter(|_| recorded.is_whole()) else { return self.tally.lock().skipped += 1 };
        tokio::spawn(async move {
            let (_room, _permit) = (room, self.replay_permits.acquire().await);
            let caches = LiveServices::for_request(self.version.clone());
            let comparison = self.version.plugin.shadow(active.manifest(), &recorded, caches).await;
            self.tally.lock().add(&recorded.call.key, &comparison);
        });
    }

    pub fn status(&self) -> ShadowStatus {
        let tally = self.tally.lock();
        let mut status = ShadowStatus {
            version: self.version.manifest().version.clone(),
            digest: self.version.plugin.digest().to_string(),
            calls: tally.calls,
            differing: tally.differences.len() as i64,
            inconclusive: tally.inconclusive,
            skipped: tally.skipped,
            differences: tally.differences.values().flatten().cloned().collect(),
        };
        // With no active version to compare with, every effect of the shadow's own dry run is a difference.
        if let Some(report) = self.version.dry_run() {
            let (calls, mut plans) = report.plans();
            let stopped = |(key, fault): (ObjectRef, String)| (key.to_string(), vec![format!("stopped: {fault}")]);
            plans.extend(self.version.faults().into_iter().map(stopped));
            (status.calls, status.differing) = (calls, plans.len() as i64);
            let difference = |(object, effects): (String, Vec<String>)| Difference {
                object,
                active: "nothing".into(),
                candidate: one_line(&effects.join("; ")),
                fields: Vec::new(),
            };
            status.differences = plans.into_iter().take(MAX_LISTED).map(difference).collect();
        }
        status
    }
}

impl Tally {
    fn add(&mut self, key: &ObjectRef, comparison: &Comparison) {
        self.calls += 1;
        self.inconclusive += i64::from(comparison.unanswered.is_some());
        if let Some(difference) = difference(key, comparison) {
            let is_listed = self.differences.len() < MAX_LISTED || matches!(self.differences.get(key), Some(Some(_)));
            self.differences.insert(key.clone(), is_listed.then_some(difference));
        }
    }
}

/// A different outcome counts only if the host stopped the shadow. Other outcomes decide only when the next call comes.
fn difference(key: &ObjectRef, comparison: &Comparison) -> Option<Difference> {
    let Comparison { recorded, replayed, unanswered: None, recorded_outcome, replayed_outcome, .. } = comparison else {
        return None;
    };
    let crash =
        replayed_outcome.clone().filter(|outcome| outcome.starts_with("stopped") && outcome != recorded_outcome);
    let (active, candidate) =
        (recorded.as_ref().map(ToString::to_string), replayed.as_ref().map(ToString::to_string).or(crash));
    (active.is_some() || candidate.is_some()).then(|| Difference {
        object: key.to_string(),
        active: one_line(&active.unwrap_or("nothing".into())),
        candidate: one_line(&candidate.unwrap_or("nothing".into())),
        fields: comparison.fields().iter().take(MAX_FIELDS).map(|field| one_line(&format!("{field:.300}"))).collect(),
    })
}
