//! What a rig's plugins share, and how a write reaches their caches and queues.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use davit_apiserver::{Api, Written};
use davit_cluster::{DeltaQueue, Event, Key, Object, Store, WorkQueue, initial_keys, keys_for};
use davit_contract::{Error, Kind, ObjectRef, Poll, Sample, Watch, Write};
use davit_gate::{GateContext, GatedPlugin, OperandVersions};
use davit_services::Cause;
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    Author, Effect, LogLine, Mishap, Observer, Step,
    bmcs::{Bmcs, Connection},
    garbage,
    registries::Registries,
};

/// The time at which the simulated clock starts by default: 2030-01-01.
const EPOCH: Timestamp = Timestamp::constant(1_893_456_000, 0);

pub type Saboteur = Box<dyn FnMut(&Effect) -> Option<Mishap> + Send>;

pub struct State {
    pub api: Api,
    pub bmcs: Bmcs,
    pub registries: Registries,
    pub plugins: Vec<Running>,
    pub started: Instant,
    /// The time at which the simulated clock started.
    pub epoch: Timestamp,
    pub elapsed: Duration,
    pub effects: Vec<Effect>,
    pub log: Vec<LogLine>,
    pub saboteur: Saboteur,
    /// The only plugin whose effects are listed and sabotaged, if there is one.
    pub subject: Option<String>,
    /// The watch events that wait while the watches are stalled, or `None` if they are not.
    pub backlog: Option<Vec<(Kind, Written)>>,
    pub random_blocks: u64,
    pub versions: OperandVersions,
    pub samples: VecDeque<Sample>,
    pub gate: GateContext,
    pub verbosity: Option<u8>,
    pub applies_admission: bool,
    pub assumes_logins: bool,
    pub collects_garbage: bool,
    /// Something has changed that the garbage collector has not looked at.
    pub may_have_garbage: bool,
    /// The API's version when a write of the garbage collector was last refused.
    pub collection_refused_at: Option<u64>,
    pub observer: Option<Box<dyn Observer>>,
    /// The first error of the observer or of a stopped admission review, until the rig reports it.
    pub first_error: Option<String>,
}

pub struct Running {
    pub gated: Arc<GatedPlugin>,
    pub stores: HashMap<Kind, Store>,
    pub queues: BTreeMap<Kind, WorkQueue>,
    /// A queue for each of the manifest's informers.
    pub delta_queues: Vec<DeltaQueue>,
    pub polls: BTreeMap<ObjectRef, Vec<Polled>>,
}

pub struct Polled {
    pub connection: Connection,
    pub path: String,
    pub poll: Poll,
    pub due: Duration,
    /// The resource as it was last read, or `None` while the BMC does not answer.
    pub seen: Option<Value>,
}

impl State {
    pub fn new(api: Api) -> Self {
        let gate = GateContext::default();
        gate.policies.load(&[]);
        Self {
            gate,
            registries: Registries::default(),
            api,
            bmcs: Bmcs::default(),
            plugins: Vec::new(),
            started: Instant::now(),
            elapsed: Duration::ZERO,
            effects: Vec::new(),
            log: Vec::new(),
            saboteur: Box::new(|_| None),
            subject: None,
            backlog: None,
            random_blocks: 0,
            versions: OperandVersions::default(),
            verbosity: None,
            samples: VecDeque::new(),
            applies_admission: false,
            assumes_logins: false,
            epoch: EPOCH,
            collects_garbage: false,
            may_have_garbage: false,
            collection_refused_at: None,
            observer: None,
            first_error: None,
        }
    }

    pub fn now(&self) -> Timestamp {
        self.epoch + self.elapsed
    }

    /// Applies a write. As in the operator, the caches show a plugin's own write even while the watches lag.
    pub fn write(&mut self, write: &Write, author: Author) -> Result<Value, Error> {
        let version = self.api.version;
        let owners = self.api.objects.get(&write.target).map(|old| garbage::owners(old).to_vec());
        let written = self.api.write(write, author.client(), self.now())?;
        let object = written.object.clone();
        self.may_have_garbage |=
            garbage::is_deleting(&object) || garbage::owners(&object) != owners.unwrap_or_default();
        if self.api.version != version {
            let object = if written.is_gone { &Value::Null } else { &object };
            self.show(Step::Written { author, target: &write.target, object });
        }
        self.tell_policies(&write.target);
        if author == Author::Plugin {
            self.replied(&write.target.kind, &object);
        }
        self.announce(&write.target.kind, written);
        for (target, written) in self.api.take_side_effects() {
            self.announce(&target.kind, written);
        }
        Ok(object)
    }

    pub fn restore(&mut self, target: &ObjectRef, object: Value) -> Result<(), Error> {
        let written = self.api.restore(target, object)?;
        self.show(Step::Written { author: Author::Test, target, object: &written.object });
        self.tell_policies(target);
        self.announce(&target.kind, written);
        Ok(())
    }

    pub fn erase(&mut self, target: &ObjectRef) {
        let Some(written) = self.api.erase(target) else { return };
        self.may_have_garbage = true;
        self.show(Step::Written { author: Author::Test, target, object: &Value::Null });
        self.tell_policies(target);
        self.announce(&target.kind, written);
    }

    fn announce(&mut self, kind: &Kind, written: Written) {
        match &mut self.backlog {
            Some(backlog) => backlog.push((kind.clone(), written)),
            None => self.deliver(kind, &written),
        }
    }

    pub fn replied(&mut self, kind: &Kind, object: &Value) {
        self.update_caches(kind, object, |store, watch, object| store.replied(object, &watch.selector));
    }

    pub fn deliver(&mut self, kind: &Kind, Written { object, is_gone }: &Written) {
        self.update_caches(kind, object, |store, watch, object| {
            if *is_gone || !selects(watch, &object) {
                store.watch_deleted(&object)
            } else {
                store.watch_applied(object)
            }
        });
    }

    fn update_caches(
        &mut self,
        kind: &Kind,
        object: &Value,
        update: impl Fn(&mut Store, &Watch, Object) -> Option<Event>,
    ) {
        let object = Object::new(object.clone()).expect("a stored object has a name and a version");
        for plugin in &mut self.plugins {
            let gated = plugin.gated.clone();
            let watch = gated.manifest().watch(kind).filter(|watch| is_in_reach(watch, &object));
            if let Some((watch, store)) = watch.zip(plugin.stores.get_mut(kind))
                && let Some(event) = update(store, watch, object.clone())
            {
                plugin.trigger(kind, &event);
            }
        }
    }
}

pub fn covered_by(watch: &Watch, api: &Api) -> impl Iterator<Item = Object> {
    let of_kind = api.objects.iter().filter(|(target, _)| target.kind == watch.kind);
    let objects = of_kind.filter_map(|(_, object)| Object::new(object.clone()));
    objects.filter(|object| is_in_reach(watch, object) && selects(watch, object))
}

fn is_in_reach(watch: &Watch, object: &Object) -> bool {
    watch.namespace.is_none() || watch.namespace.as_deref() == object.key.namespace.as_deref()
}

fn selects(watch: &Watch, object: &Object) -> bool {
    watch.selector.matches(&serde_json::from_value(object.json["metadata"]["labels"].clone()).unwrap_or_default())
}

impl Running {
    /// Fills the caches and queues the first pass.
    pub fn start(gated: Arc<GatedPlugin>, api: &Api) -> Self {
        let mut stores = HashMap::new();
        for watch in &gated.manifest().watches {
            let store: &mut Store = stores.entry(watch.kind.clone()).or_default();
            watch.indexes.iter().for_each(|fields| store.retain_index(fields));
            covered_by(watch, api).for_each(|object| drop(store.listed(object)));
        }
        let mut queues = BTreeMap::new();
        for controller in &gated.manifest().controllers {
            let queue: &mut WorkQueue = queues.entry(controller.kind.clone()).or_default();
            initial_keys(controller, &stores[&controller.kind])
                .into_iter()
                .for_each(|key| queue.push(key, Cause::Start));
        }
        let mut delta_queues = Vec::new();
        for informer in &gated.manifest().informers {
            let deltas: &mut DeltaQueue = delta_queues.push_mut(DeltaQueue::default());
            stores[&informer.kind].additions().for_each(|event| deltas.push(&event));
        }
        Self { gated, stores, queues, delta_queues, polls: BTreeMap::new() }
    }

    pub fn wake(&mut self, key: &ObjectRef) {
        self.queues
            .get_mut(&key.kind)
            .expect("the plugin has a controller for the kind")
            .push(Key::from(key), Cause::Change);
    }

    fn trigger(&mut self, kind: &Kind, event: &Event) {
        let gated = self.gated.clone();
        let delta_queues = gated.manifest().informers.iter().zip(&mut self.delta_queues);
        delta_queues.filter(|(informer, _)| informer.kind == *kind).for_each(|(_, deltas)| deltas.push(event));
        for controller in &gated.manifest().controllers {
            let own = &self.stores[&controller.kind];
            // The rig has no discovery, so a kind counts as namespaced if any of its objects has a namespace.
            let namespaced = own.keys().iter().any(|key| key.namespace.is_some());
            let triggers = controller.triggers.iter().filter(|trigger| trigger.kind == *kind);
            let keys: Vec<_> =
                triggers.flat_map(|trigger| keys_for(trigger, event, &controller.kind, namespaced, own)).collect();
            keys.iter().for_each(|key| self.wake(&key.of_kind(&controller.kind)));
        }
    }
}
