//! What a rig's plugins share, and how a write reaches their caches and queues.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use davit_cluster::{Cause, Event, Feed, Key, Object, Queue, Store, first_keys, keys_for};
use davit_contract::{Error, Kind, ObjectRef, Poll, Watch, Write};
use davit_gate::{Guarded, Supervision, Versions};
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    Author, Effect, LogLine, Mishap, Observer, Step,
    api::{Api, Written},
    bmcs::{Bmcs, Connection},
    garbage,
};

/// Where the clock starts: 2030-01-01.
const EPOCH: Timestamp = Timestamp::constant(1_893_456_000, 0);

pub type Saboteur = Box<dyn FnMut(&Effect) -> Option<Mishap> + Send>;

pub struct State {
    pub api: Api,
    pub bmcs: Bmcs,
    pub plugins: Vec<Running>,
    pub started: Instant,
    pub elapsed: Duration,
    pub effects: Vec<Effect>,
    pub log: Vec<LogLine>,
    pub saboteur: Saboteur,
    /// The only plugin whose effects are listed and sabotaged, if there is one.
    pub subject: Option<String>,
    /// Watch events that are being held back, if they are.
    pub backlog: Option<Vec<(Kind, Written)>>,
    pub random_blocks: u64,
    pub versions: Versions,
    pub supervision: Supervision,
    pub verbosity: Option<u8>,
    pub applies_admission: bool,
    pub collects_garbage: bool,
    /// Something has changed that the garbage collector has not looked at.
    pub may_have_garbage: bool,
    /// The API's version when a write of the garbage collector was last refused.
    pub collection_refused_at: Option<u64>,
    pub observer: Option<Box<dyn Observer>>,
    /// What the observer or a stopped reviewer has to say, until the rig reports it.
    pub objection: Option<String>,
}

pub struct Running {
    pub guarded: Arc<Guarded>,
    pub stores: HashMap<Kind, Store>,
    pub queues: BTreeMap<Kind, Queue>,
    /// One for each of the manifest's informers.
    pub feeds: Vec<Feed>,
    pub polls: BTreeMap<ObjectRef, Vec<Polled>>,
}

pub struct Polled {
    pub connection: Connection,
    pub path: String,
    pub poll: Poll,
    pub due: Duration,
    /// `None` while the BMC does not answer.
    pub seen: Option<Value>,
}

impl State {
    pub fn new() -> Self {
        let supervision = Supervision::default();
        supervision.policies.load(&[]);
        Self {
            supervision,
            api: Api::default(),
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
            versions: Versions::default(),
            verbosity: None,
            applies_admission: false,
            collects_garbage: false,
            may_have_garbage: false,
            collection_refused_at: None,
            observer: None,
            objection: None,
        }
    }

    pub fn now(&self) -> Timestamp {
        EPOCH + self.elapsed
    }

    /// As in the operator, the caches show a plugin's own write even while the watches lag.
    pub fn write(&mut self, write: &Write, author: Author) -> Result<Value, Error> {
        let version = self.api.version;
        let owners = self.api.objects.get(&write.target).map(|old| garbage::owners(old).to_vec());
        let written = self.api.write(write, self.now())?;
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
        Ok(object)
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
            let guarded = plugin.guarded.clone();
            let watch = guarded.manifest().watch(kind).filter(|watch| is_in_reach(watch, &object));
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
    pub fn start(guarded: Arc<Guarded>, api: &Api) -> Self {
        let mut stores = HashMap::new();
        for watch in &guarded.manifest().watches {
            let store: &mut Store = stores.entry(watch.kind.clone()).or_default();
            watch.indexes.iter().for_each(|fields| store.retain_index(fields));
            covered_by(watch, api).for_each(|object| drop(store.listed(object)));
        }
        let mut queues = BTreeMap::new();
        for controller in &guarded.manifest().controllers {
            let queue: &mut Queue = queues.entry(controller.kind.clone()).or_default();
            first_keys(controller, &stores[&controller.kind]).into_iter().for_each(|key| queue.push(key, Cause::Start));
        }
        let mut feeds = Vec::new();
        for informer in &guarded.manifest().informers {
            let feed: &mut Feed = feeds.push_mut(Feed::default());
            stores[&informer.kind].additions().for_each(|event| feed.push(&event));
        }
        Self { guarded, stores, queues, feeds, polls: BTreeMap::new() }
    }

    pub fn wake(&mut self, key: &ObjectRef) {
        self.queues
            .get_mut(&key.kind)
            .expect("the plugin has a controller for the kind")
            .push(Key::from(key), Cause::Change);
    }

    fn trigger(&mut self, kind: &Kind, event: &Event) {
        let guarded = self.guarded.clone();
        let feeds = guarded.manifest().informers.iter().zip(&mut self.feeds);
        feeds.filter(|(informer, _)| informer.kind == *kind).for_each(|(_, feed)| feed.push(event));
        for controller in &guarded.manifest().controllers {
            let own = &self.stores[&controller.kind];
            // With no discovery to ask, the objects themselves tell.
            let namespaced = own.keys().iter().any(|key| key.namespace.is_some());
            let triggers = controller.triggers.iter().filter(|trigger| trigger.kind == *kind);
            let keys: Vec<_> =
                triggers.flat_map(|trigger| keys_for(trigger, event, &controller.kind, namespaced, own)).collect();
            keys.iter().for_each(|key| self.wake(&key.of_kind(&controller.kind)));
        }
    }
}
