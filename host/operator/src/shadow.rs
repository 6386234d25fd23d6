//! Runs a candidate on the active version's recordings, and keeps where the two differ.

use std::{collections::BTreeMap, sync::Arc};

use davit_api::{Difference, ShadowStatus};
use davit_cluster::{Cause, first_keys};
use davit_contract::ObjectRef;
use davit_sandbox::one_line;
use davit_trace::{Comparison, Recorded};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::{running::Running, version::Version, world::LiveWorld};

/// Of recordings that wait for the candidate. The active version never does.
const BACKLOG_BYTES: usize = 32 << 20;
const CONCURRENT_REPLAYS: usize = 2;
const MAX_LISTED: usize = 20;
const MAX_FIELDS: usize = 8;

pub struct Findings {
    backlog: Arc<Semaphore>,
    turns: Semaphore,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    calls: i64,
    inconclusive: i64,
    skipped: i64,
    /// A later call that agrees does not take one back. Only those that are listed have details.
    differences: BTreeMap<ObjectRef, Option<Difference>>,
}

impl Default for Findings {
    fn default() -> Self {
        Self {
            backlog: Arc::new(Semaphore::new(BACKLOG_BYTES)),
            turns: Semaphore::new(CONCURRENT_REPLAYS),
            tally: Mutex::default(),
        }
    }
}

/// Has the active version go over all its objects, since a faulty candidate may act on those at rest.
pub fn attach(mut running: Running) -> Running {
    running.start();
    let (host, name) = (&running.version.host, running.version.name());
    host.roster.set_shadow(name, Some(&running.version));
    if let Some(active) = host.roster.active(name) {
        for controller in &active.guarded.manifest().controllers {
            let keys = first_keys(controller, &active.caches[&controller.kind].store());
            active.lanes[&controller.kind].push(keys, Cause::Start, None);
        }
    }
    tracing::info!(plugin = name, digest = %running.version.guarded.plugin().digest(), "plugin shadowing");
    running
}

pub fn follow(active: Arc<Version>, candidate: Arc<Version>, recorded: Arc<Recorded>) {
    let findings = &candidate.findings;
    let room = findings.backlog.clone().try_acquire_many_owned(recorded.size() as u32);
    let Some(room) = room.ok().filter(|_| recorded.is_whole()) else { return findings.tally.lock().skipped += 1 };
    tokio::spawn(async move {
        let (_room, _turn) = (room, candidate.findings.turns.acquire().await);
        let comparison = candidate
            .guarded
            .shadow(active.guarded.manifest(), &recorded, LiveWorld::for_request(candidate.clone()))
            .await;
        let key = &recorded.call.key;
        let mut tally = candidate.findings.tally.lock();
        tally.calls += 1;
        tally.inconclusive += i64::from(comparison.unanswered.is_some());
        if let Some(difference) = difference(key, &comparison) {
            let is_listed = tally.differences.len() < MAX_LISTED || matches!(tally.differences.get(key), Some(Some(_)));
            tally.differences.insert(key.clone(), is_listed.then_some(difference));
        }
    });
}

/// Outcomes count only if the candidate was stopped: the others decide no more than when it is called again.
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

pub fn status(candidate: &Version) -> ShadowStatus {
    let (guarded, tally) = (&candidate.guarded, candidate.findings.tally.lock());
    let mut status = ShadowStatus {
        version: guarded.manifest().version.clone(),
        digest: guarded.plugin().digest().to_string(),
        calls: tally.calls,
        differing: tally.differences.len() as i64,
        inconclusive: tally.inconclusive,
        skipped: tally.skipped,
        differences: tally.differences.values().flatten().cloned().collect(),
    };
    if let Some(preview) = &candidate.preview {
        let (calls, mut plans) = preview.plans();
        plans.extend(
            candidate.crashes.lock().iter().map(|(key, fault)| (key.to_string(), vec![format!("stopped: {fault}")])),
        );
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
