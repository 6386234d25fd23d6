//! Collects and logs what the calls of a dry run would do, and what the dry run could not judge.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::atomic::{AtomicI64, Ordering::Relaxed},
    time::Duration,
};

use davit_contract::ObjectRef;
use davit_gate::AUDIT;
use parking_lot::Mutex;

use crate::dry_run::{Impact, Plan};

const TOTALS_INTERVAL: Duration = Duration::from_secs(2);

/// Why a call's plan may not be all that the plugin wants to do.
#[derive(Clone, PartialEq)]
pub enum Obstacle {
    /// A Policy refuses this effect, with this message.
    Held { effect: String, message: String },
    /// The call has failed, for this reason.
    Failed(String),
}

/// What no call of the dry run has looked at.
#[derive(Clone, Copy, PartialEq)]
pub struct BlindSpots {
    pub unreadable_objects: usize,
    pub plugins_not_running: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Totals {
    /// The objects by their highest [`Impact`]. One that has an obstacle does not count as settled.
    by_impact: [usize; 5],
    held: usize,
    failed: usize,
}

/// What a dry run has found: the latest plan and obstacle for each plugin and object.
#[derive(Default)]
pub struct DryRunReport {
    plans: Mutex<BTreeMap<(String, Option<ObjectRef>), Plan>>,
    obstacles: Mutex<BTreeMap<(String, ObjectRef), Obstacle>>,
    calls: AtomicI64,
}

impl DryRunReport {
    /// Keeps the plan of a call that has ended, and logs it if it is new. A key with neither an object nor an effect is
    /// not kept, since it would count as a settled object.
    pub(crate) fn add(&self, plugin: &str, key: Option<ObjectRef>, has_object: bool, plan: Plan) {
        self.calls.fetch_add(1, Relaxed);
        let object = key.as_ref().map(|key| tracing::field::display(key.to_string()));
        let earlier = match (self.plans.lock(), (plugin.into(), key)) {
            (mut plans, caller) if has_object || !plan.effects.is_empty() => plans.insert(caller, plan.clone()),
            (mut plans, caller) => plans.remove(&caller),
        };
        if earlier.unwrap_or_default() != plan {
            let (next, then) =
                plan.effects.split_first().map_or(("nothing", String::new()), |(next, then)| (next, then.join("; ")));
            tracing::info!(target: AUDIT, plugin, object, next, then, weight = ?plan.impact, "dry run");
        }
    }

    /// Returns how many calls there were, and the effects for each object that would have any.
    pub fn plans(&self) -> (i64, BTreeMap<String, Vec<String>>) {
        let plans = self.plans.lock();
        let busy = plans.iter().filter(|(_, plan)| !plan.effects.is_empty());
        let name = |key: &Option<ObjectRef>| key.as_ref().map_or("an informer's event".into(), ToString::to_string);
        (self.calls.load(Relaxed), busy.map(|((_, key), plan)| (name(key), plan.effects.clone())).collect())
    }

    /// Keeps the obstacle that a call has met, if any, and logs it if it is new.
    pub(crate) fn set_obstacle(&self, plugin: &str, object: &ObjectRef, obstacle: Option<Obstacle>) {
        let (mut obstacles, key) = (self.obstacles.lock(), (plugin.to_owned(), object.clone()));
        let Some(obstacle) = obstacle else { return drop(obstacles.remove(&key)) };
        match (obstacles.insert(key, obstacle.clone()), obstacle) {
            (Some(before), now) if before == now => {}
            (_, Obstacle::Held { effect, message: why }) => {
                tracing::info!(target: AUDIT, plugin, %object, effect, why, "dry run held")
            }
            (_, Obstacle::Failed(why)) => tracing::info!(target: AUDIT, plugin, %object, why, "dry run failed"),
        }
    }

    /// Logs the totals whenever they have changed, until it is aborted.
    pub async fn log_totals(&self, blind_spots: impl Fn() -> BlindSpots) {
        let mut logged = None;
        loop {
            tokio::time::sleep(TOTALS_INTERVAL).await;
            let current @ (Totals { by_impact, held, failed }, blind) = (self.totals(), blind_spots());
            let [settled, kubernetes_only, other_requests, power, firmware] = by_impact;
            if logged.replace(current) != Some(current) {
                tracing::info!(
                    target: AUDIT, firmware, power, other_requests, kubernetes_only, settled, held, failed,
                    unreadable = blind.unreadable_objects, plugins_not_running = blind.plugins_not_running,
                    "dry run totals"
                );
            }
        }
    }

    fn totals(&self) -> Totals {
        let (plans, obstacles, mut impacts) = (self.plans.lock(), self.obstacles.lock(), BTreeMap::<_, Impact>::new());
        for ((_, key), plan) in plans.iter() {
            impacts.entry(key).and_modify(|impact| *impact = plan.impact.max(*impact)).or_insert(plan.impact);
        }
        let (mut held, mut failed) = (BTreeSet::new(), BTreeSet::new());
        for ((_, object), obstacle) in obstacles.iter() {
            if matches!(obstacle, Obstacle::Held { .. }) { &mut held } else { &mut failed }.insert(object);
        }
        let mut totals = Totals { held: held.len(), failed: failed.len(), ..Totals::default() };
        for (key, impact) in impacts {
            let has_obstacle = key.as_ref().is_some_and(|key| held.contains(key) || failed.contains(key));
            totals.by_impact[impact as usize] += usize::from(impact != Impact::Nothing || !has_obstacle);
        }
        totals
    }
}
