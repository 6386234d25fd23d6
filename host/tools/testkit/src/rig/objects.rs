//! A rig's cluster, as a test reads and writes it.

use davit_contract::{Change, Error, Kind, ObjectRef, PatchOptions, Preconditions, Write};
use serde_json::{Value, json};

use crate::{Author, Propagation, Rig, admission::admit, garbage, load::block_on};

impl Rig {
    /// Whether the running plugins' admission rules judge every write. They do not by default.
    pub fn apply_admission(&self, apply: bool) {
        self.state.lock().applies_admission = apply;
    }

    /// Whether objects whose owners are gone are deleted as the rig runs. They are not by default.
    pub fn collect_garbage(&self, collect: bool) {
        self.state.lock().collects_garbage = collect;
    }

    /// Drops the fields at these JSON pointers from every write, as a CRD that lacks them does.
    pub fn prune(&self, kind: &Kind, fields: &[&str]) {
        self.state.lock().api.pruned.insert(kind.clone(), fields.iter().map(ToString::to_string).collect());
    }

    /// Installs a CustomResourceDefinition, whose schema then binds its kind. A plugin's own are installed at its start.
    pub fn define(&self, definition: &Value) -> Result<(), Error> {
        self.state.lock().api.define(definition)
    }

    /// Creates an object, status and all.
    #[track_caller]
    pub fn create(&self, object: Value) -> ObjectRef {
        accepted(self.try_create(object))
    }

    /// Like [`Self::create`], with an error in place of a panic.
    pub fn try_create(&self, object: Value) -> Result<ObjectRef, Error> {
        let target = ObjectRef::of(&object).expect("it has an apiVersion, a kind and a name");
        let status = object["status"].clone();
        self.submit(Write { target: target.clone(), change: Change::Create(object) }, Author::Test)?;
        if !status.is_null() {
            self.try_patch(&target, json!({"status": status}))?;
        }
        Ok(target)
    }

    /// Stores an object exactly as it is given, with its UID and its times, as a restore of etcd would.
    pub fn restore(&self, object: Value) -> Result<ObjectRef, Error> {
        let target = ObjectRef::of(&object).expect("it has an apiVersion, a kind and a name");
        self.state.lock().restore(&target, object).map(|()| target)
    }

    /// Applies a merge patch, which may cover the status too.
    #[track_caller]
    pub fn patch(&self, target: &ObjectRef, patch: Value) {
        accepted(self.try_patch(target, patch));
    }

    /// Like [`Self::patch`], with an error in place of a panic.
    pub fn try_patch(&self, target: &ObjectRef, mut patch: Value) -> Result<(), Error> {
        let has_subresource = self.state.lock().api.has_status_subresource(&target.kind);
        let status = patch.as_object_mut().filter(|_| has_subresource).and_then(|fields| fields.remove("status"));
        let write = |patch, options| Write { target: target.clone(), change: Change::Patch(patch, options) };
        let rest = (patch != json!({}))
            .then(|| block_on(admit(&self.state, write(patch, PatchOptions::default()), Author::Test)));
        // The status goes first, since the rest may remove the object's last finalizer.
        let writes =
            [status.map(|status| write(json!({"status": status}), PatchOptions::of_status())), rest.transpose()?];
        let mut state = self.state.lock();
        writes.iter().flatten().try_for_each(|write| state.write(write, Author::Test).map(drop))
    }

    #[track_caller]
    pub fn delete(&self, target: &ObjectRef) {
        accepted(self.try_delete(target));
    }

    /// Like [`Self::delete`], with an error in place of a panic.
    pub fn try_delete(&self, target: &ObjectRef) -> Result<(), Error> {
        self.delete_with(target, Propagation::Background)
    }

    /// Deletes an object. Only the garbage collector completes a deletion in the foreground, or one that orphans.
    pub fn delete_with(&self, target: &ObjectRef, propagation: Propagation) -> Result<(), Error> {
        let options = Preconditions { propagation_policy: Some(propagation), ..Preconditions::default() };
        self.submit(Write { target: target.clone(), change: Change::Delete(options) }, Author::Test)
    }

    /// Makes an object vanish without regard to admission or finalizers, as the loss of etcd does.
    pub fn erase(&self, target: &ObjectRef) {
        self.state.lock().erase(target);
    }

    /// Returns the object, or null if it does not exist.
    pub fn get(&self, target: &ObjectRef) -> Value {
        self.state.lock().api.objects.get(target).cloned().unwrap_or_default()
    }

    pub fn list(&self, kind: &Kind) -> Vec<Value> {
        let state = self.state.lock();
        let of_kind = state.api.objects.range(kind.named("")..).take_while(|(target, _)| target.kind == *kind);
        of_kind.map(|(_, object)| object.clone()).collect()
    }

    /// The objects of every kind.
    pub fn objects(&self) -> Vec<Value> {
        self.state.lock().api.objects.values().cloned().collect()
    }

    fn submit(&self, write: Write, author: Author) -> Result<(), Error> {
        let admitted = block_on(admit(&self.state, write, author))?;
        self.state.lock().write(&admitted, author).map(drop)
    }

    /// Runs the garbage collector until it has nothing to do. Returns whether it changed anything.
    pub(super) fn collect(&self, retries_refusals: bool) -> bool {
        let mut has_changed = false;
        loop {
            let mut state = self.state.lock();
            let version = state.api.version;
            let is_retry_due = retries_refusals && state.collection_refused_at.is_some_and(|at| at != version);
            if !state.collects_garbage || !(std::mem::take(&mut state.may_have_garbage) || is_retry_due) {
                return has_changed;
            }
            let plan = garbage::plan(&state.api.objects);
            drop(state);
            let refusals = plan.into_iter().filter_map(|write| self.submit(write, Author::GarbageCollector).err());
            let is_refused = refusals.count() > 0;
            let mut state = self.state.lock();
            state.collection_refused_at = is_refused.then_some(state.api.version);
            has_changed |= state.api.version != version;
        }
    }
}

#[track_caller]
fn accepted<T>(result: Result<T, Error>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}
