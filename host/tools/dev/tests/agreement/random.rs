//! Makes random writes from the fragments in `subjects.yaml`.

use davit_apiserver::Api;
use davit_contract::{Change, Kind, ObjectRef, PatchOptions, Preconditions, Propagation, Query, Selector, Write};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::pair::{CURRENT_UID, CURRENT_VERSION};

pub struct Subject {
    kind: Kind,
    source: Value,
    metadata: Value,
}

impl Subject {
    pub fn all() -> Vec<Self> {
        let file: Value = serde_saphyr::from_str(include_str!("subjects.yaml")).unwrap();
        let subject = |source: &Value| Self {
            kind: serde_json::from_value(json!({"apiVersion": source["apiVersion"], "kind": source["kind"]})).unwrap(),
            source: source.clone(),
            metadata: file["metadata"].clone(),
        };
        file["kinds"].as_array().unwrap().iter().map(subject).collect()
    }
}

pub struct Generator<'a> {
    rng: Rng,
    subject: &'a Subject,
}

impl<'a> Generator<'a> {
    /// Each kind has its own sequence, so a change to one kind's fragments leaves the others' writes as they are.
    pub fn new(seed: u64, subject: &'a Subject) -> Self {
        let mixed =
            subject.kind.to_string().bytes().fold(seed, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
        Self { rng: Rng::with_seed(mixed), subject }
    }

    pub fn query(&mut self) -> Query {
        let selector = if self.chance(50) { Selector::label("a", "1") } else { Selector::default() };
        Query { selector, ..Query::all(self.subject.kind.clone()) }
    }

    pub fn write(&mut self, api: &Api) -> Write {
        let target = self.target(api);
        let is_due = !api.objects.contains_key(&target) && self.chance(70);
        let change = match self.rng.u8(if is_due { 0..12 } else { 0..100 }) {
            0..5 => Change::Create(self.document(&target, true)),
            5..42 => {
                let is_whole = is_due || self.chance(70);
                let mut document = self.document(&target, is_whole);
                if !api.objects.contains_key(&target) {
                    // A real server lets an apply create an object that is already being deleted.
                    document["metadata"].as_object_mut().unwrap().remove("deletionTimestamp");
                }
                Change::Patch(document, self.apply_options())
            }
            42..68 => Change::Patch(self.patch(), PatchOptions::default()),
            68..76 => Change::Patch(self.status(), PatchOptions::of_status()),
            76..84 => {
                let mut document = identity(&target);
                overlay(&mut document, &self.status());
                Change::Patch(document, PatchOptions { status: true, ..self.apply_options() })
            }
            84..89 => {
                let mut patch = json!({"spec": {"replicas": self.pick(&[0, 1, 2, 5, -1])}});
                self.add_precondition(&mut patch);
                Change::Patch(patch, PatchOptions { scale: true, ..PatchOptions::default() })
            }
            _ => Change::Delete(self.deletion(api.objects.get(&target).unwrap_or(&Value::Null))),
        };
        Write { target, change }
    }

    fn target(&mut self, api: &Api) -> ObjectRef {
        let mut kind = self.subject.kind.clone();
        let mut namespace = api.is_namespaced(&kind).unwrap().then_some("default");
        let mut name = self.pick(&["one", "one", "two"]).to_owned();
        match self.rng.u8(0..100) {
            0..2 => kind.kind = format!("{}s", kind.kind).into(),
            2 => kind.api_version = format!("{}9", kind.api_version).into(),
            3 => namespace = self.pick(&[None, Some("missing"), Some("kube-system")]),
            4..9 => name = self.pick(&["", "Upper", "a_b", "a.b", "1a", "a/b", "-a", "a:b", &"x".repeat(64)]).into(),
            _ => {}
        }
        kind.object(namespace, &name)
    }

    fn document(&mut self, target: &ObjectRef, is_whole: bool) -> Value {
        let mut document = identity(target);
        if is_whole {
            overlay(&mut document, &self.subject.source["base"]);
        }
        if self.chance(90) {
            overlay(&mut document, &self.patch());
        }
        document
    }

    fn patch(&mut self) -> Value {
        let (source, mut patch) = (&self.subject.source, json!({}));
        for _ in 0..self.rng.u8(1..4) {
            match self.rng.u8(0..10) {
                0..3 => overlay(&mut patch, &json!({"metadata": self.fragment(&self.subject.metadata["good"])})),
                _ => overlay(&mut patch, &self.fragment(&source["good"])),
            }
        }
        match self.rng.u8(0..100) {
            0..4 => overlay(&mut patch, &json!({"metadata": self.fragment(&self.subject.metadata["bad"])})),
            4..16 => overlay(&mut patch, &self.fragment(&source["bad"])),
            16..20 => overlay(&mut patch, &self.fragment(&source["status"])),
            _ => self.add_precondition(&mut patch),
        }
        patch
    }

    fn status(&mut self) -> Value {
        let mut patch = if self.chance(15) { self.patch() } else { json!({}) };
        for _ in 0..self.rng.u8(1..3) {
            overlay(&mut patch, &self.fragment(&self.subject.source["status"]));
        }
        patch
    }

    fn add_precondition(&mut self, patch: &mut Value) {
        if self.chance(12) {
            patch["metadata"]["resourceVersion"] = self.pick(&[CURRENT_VERSION, "3"]).into();
        }
    }

    fn apply_options(&mut self) -> PatchOptions {
        let manager = self.pick(&["first", "first", "second", "davit"]);
        PatchOptions { apply_as: Some(manager.into()), unforced: self.chance(40), ..PatchOptions::default() }
    }

    fn deletion(&mut self, object: &Value) -> Preconditions {
        // A real server fails a deletion's own precondition if it first takes off the garbage collector's finalizer.
        let mut finalizers = object["metadata"]["finalizers"].as_array().into_iter().flatten();
        let current = finalizers.all(|it| it != "orphan" && it != "foregroundDeletion").then_some(CURRENT_VERSION);
        let evict = self.chance(if self.subject.kind.kind == "Pod" { 50 } else { 5 });
        let policies = [None, None, None, Some(Propagation::Foreground), Some(Propagation::Orphan)];
        Preconditions {
            // A real server retries an eviction with the wrong uid for ten seconds.
            uid: self.pick(&[None, None, None, Some(CURRENT_UID), (!evict).then_some("other")]).map(Into::into),
            resource_version: self.pick(&[None, None, None, current, Some("3")]).map(Into::into),
            propagation_policy: self.pick(&policies),
            evict,
        }
    }

    fn fragment(&mut self, list: &Value) -> Value {
        list.as_array().map_or_else(|| json!({}), |list| self.pick(list))
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(0..100) < percent
    }
}

pub fn identity(ObjectRef { kind, namespace, name }: &ObjectRef) -> Value {
    let mut document = json!({"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {"name": name}});
    namespace.iter().for_each(|namespace| document["metadata"]["namespace"] = json!(namespace));
    document
}

/// Merges like a merge patch, but keeps nulls.
pub fn overlay(document: &mut Value, fragment: &Value) {
    match (document, fragment) {
        (Value::Object(fields), Value::Object(others)) => {
            others.iter().for_each(|(name, value)| overlay(fields.entry(name).or_insert(Value::Null), value));
        }
        (document, _) => *document = fragment.clone(),
    }
}
