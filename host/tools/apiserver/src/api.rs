//! The stored objects, and the requests that read and change them.

mod mirror;

use std::collections::{BTreeMap, HashMap};

use davit_contract::{Change, Error, ErrorKind, Kind, ListOptions, ObjectRef, Page, Query, Write};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    Remote,
    apply::Owners,
    definition::Definition,
    json::{fill, remove, set, text, time},
    kinds::{DEFINITION, KindInfo, Kinds, NAMESPACE, ScalePaths},
    list,
    write::{self, Outcome, Request},
};

/// The namespaces that a fresh real server has.
const INITIAL_NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

/// An API server. The default one is lenient, as the crate's documentation describes.
#[derive(Default)]
pub struct Api {
    pub objects: BTreeMap<ObjectRef, Value>,
    /// JSON pointers to the fields that each kind cannot store.
    pub pruned: BTreeMap<Kind, Vec<String>>,
    /// The latest resourceVersion. It grows with every write that changes something.
    pub version: u64,
    pub(crate) is_strict: bool,
    pub(crate) owners: HashMap<ObjectRef, Owners>,
    kinds: Kinds,
    remote: Option<Box<dyn Remote>>,
    side_effects: Vec<(ObjectRef, Written)>,
}

/// The object after a write, or its last state if the write removed it.
#[derive(Clone, Debug)]
pub struct Written {
    pub object: Value,
    pub is_gone: bool,
}

/// Who sends a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    Plugin,
    Test,
}

impl Client {
    /// The field manager of the client's writes other than applies.
    pub fn manager(self) -> &'static str {
        match self {
            Self::Plugin => "davit",
            Self::Test => "test",
        }
    }
}

impl Api {
    /// Makes a server with no leniency. Its `objects` start with the namespaces of a fresh real server.
    pub fn strict() -> Self {
        let mut api = Self { is_strict: true, ..Self::default() };
        for name in INITIAL_NAMESPACES {
            let creation = Write { target: NAMESPACE.named(name), change: Change::Create(json!({})) };
            api.write(&creation, Client::Test, Timestamp::UNIX_EPOCH).expect("the namespace is valid and new");
        }
        api
    }

    /// Installs or replaces a CustomResourceDefinition, without listing it in `objects`.
    pub fn define(&mut self, definition: &Value) -> Result<(), Error> {
        let compiled = Definition::compile(definition)
            .map_err(|cause| write::invalid(&DEFINITION.named(text(&definition["metadata"]["name"])), cause))?;
        self.remote.iter().try_for_each(|remote| remote.define(definition))?;
        self.kinds.define(compiled);
        Ok(())
    }

    /// Returns `None` for a kind that is neither built in nor defined.
    pub fn is_namespaced(&self, kind: &Kind) -> Option<bool> {
        self.kind(kind).ok()?.is_namespaced
    }

    pub fn has_status_subresource(&self, kind: &Kind) -> bool {
        self.kind(kind).is_ok_and(|kind| kind.has_status)
    }

    /// Fails as the operator does for a kind that the cluster does not serve.
    pub fn check_served(&self, kind: &Kind) -> Result<(), Error> {
        self.kind(kind).map(drop)
    }

    /// Makes a write. After a write to the scale or an eviction, the result is the object itself.
    pub fn write(&mut self, write: &Write, client: Client, now: Timestamp) -> Result<Written, Error> {
        let written = match &self.remote {
            Some(_) => self.write_remotely(write, now)?,
            None => {
                let outcome = Request::new(self, &write.target, client, now)?.decide(&write.change)?;
                self.commit(&write.target, outcome)
            }
        };
        self.track_definition(&write.target, &written);
        Ok(written)
    }

    /// Returns the object as a write would leave it, except for its resourceVersion.
    pub fn preview(&self, write: &Write, client: Client, now: Timestamp) -> Result<Value, Error> {
        match &self.remote {
            Some(remote) => self.preview_remotely(&**remote, write, now),
            None => Ok(Request::new(self, &write.target, client, now)?.decide(&write.change)?.object),
        }
    }

    /// Returns the other objects that writes have changed since the last call. An eviction changes its Pod's budget.
    pub fn take_side_effects(&mut self) -> Vec<(ObjectRef, Written)> {
        std::mem::take(&mut self.side_effects)
    }

    /// Returns the `autoscaling/v1` Scale of an object.
    pub fn scale_of(&self, object: &Value) -> Value {
        let paths = ObjectRef::of(object).and_then(|target| self.kind(&target.kind).ok()?.scale.as_ref());
        write::scale_of(object, paths.unwrap_or(&ScalePaths::default()))
    }

    pub fn list_page(&self, query: &Query, options: &ListOptions) -> Result<Page, Error> {
        match &self.remote {
            Some(remote) => self.list_remotely(&**remote, query, options),
            None => list::page(&self.objects, self.kind(&query.kind)?, query, options),
        }
    }

    /// Stores an object unchecked. It gets only a new resourceVersion, and the parts of its identity that it lacks.
    pub fn restore(&mut self, target: &ObjectRef, mut object: Value) -> Result<Written, Error> {
        if self.remote.is_some() {
            return Err(ErrorKind::Invalid.because(format!("a real API server cannot store {target} verbatim")));
        }
        write::stamp_identity(&mut object, target)?;
        self.version += 1;
        let metadata = &mut object["metadata"];
        fill(metadata, "uid", format!("uid-{}", self.version));
        fill(metadata, "creationTimestamp", time(Timestamp::UNIX_EPOCH));
        set(metadata, "resourceVersion", self.version.to_string());
        self.owners.remove(target);
        self.objects.insert(target.clone(), object.clone());
        let written = Written { object, is_gone: false };
        self.track_definition(target, &written);
        Ok(written)
    }

    /// Removes an object whatever its finalizers.
    ///
    /// # Panics
    /// If a real server is behind this one and fails to remove the object.
    pub fn erase(&mut self, target: &ObjectRef) -> Option<Written> {
        let object = self.objects.get(target)?.clone();
        if let Some(Err(error)) = self.remote.as_ref().map(|remote| remote.erase(target)) {
            panic!("the API server did not remove {target}: {error}");
        }
        let written = self.remove(target, object);
        self.track_definition(target, &written);
        Some(written)
    }

    pub(crate) fn kind(&self, kind: &Kind) -> Result<&KindInfo, Error> {
        self.kinds.find(kind, !self.is_strict)
    }

    pub(crate) fn drop_pruned(&self, kind: &Kind, object: &mut Value) {
        for (parent, field) in self.pruned.get(kind).into_iter().flatten().filter_map(|at| at.rsplit_once('/')) {
            if let Some(parent) = object.pointer_mut(parent) {
                remove(parent, field);
            }
        }
    }

    fn commit(&mut self, target: &ObjectRef, Outcome { mut object, is_gone, owners, budget }: Outcome) -> Written {
        if let Some((target, budget)) = budget {
            let written = self.commit(&target, Outcome::of(budget));
            self.side_effects.push((target, written));
        }
        if is_gone {
            return self.remove(target, object);
        }
        // A real server stores ownership in the object, so a change of ownership alone makes a new version too.
        let owners = owners.filter(|new| self.owners.get(target).map_or(!new.is_empty(), |old| old != new));
        if owners.is_some() || self.objects.get(target) != Some(&object) {
            self.version += 1;
            set(&mut object["metadata"], "resourceVersion", self.version.to_string());
            self.objects.insert(target.clone(), object.clone());
            self.owners.extend(owners.map(|owners| (target.clone(), owners)));
        }
        Written { object, is_gone }
    }

    fn remove(&mut self, target: &ObjectRef, mut object: Value) -> Written {
        self.objects.remove(target);
        self.owners.remove(target);
        self.version += 1;
        set(&mut object["metadata"], "resourceVersion", self.version.to_string());
        Written { object, is_gone: true }
    }

    /// A partial definition, which a test may write in the lenient mode, defines nothing.
    fn track_definition(&mut self, target: &ObjectRef, written: &Written) {
        if target.kind != DEFINITION {
            return;
        }
        if written.is_gone {
            self.kinds.undefine(&target.name);
        } else if let Ok(definition) = Definition::compile(&written.object) {
            self.kinds.define(definition);
        }
    }
}
