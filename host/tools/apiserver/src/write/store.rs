//! The steps that every creation and update goes through: system fields, the kind's own rules, and validation.

use davit_contract::{Error, ErrorKind};
use serde_json::Value;

use super::{Outcome, Request, document::Desired, invalid, is_finished, not_found};
use crate::{
    apply::Subresource,
    builtin,
    definition::check_definition,
    json::{copy, equal_except, fill, number, remove, set, text, time},
    kinds::{DEFINITION, Generation, NAMESPACE, Origin},
    metadata::{self, is_deleting},
    names::NameRule,
    schema,
    violation::{Path, Violations},
};

/// The built-in groups that treat finalizers and resourceVersions as custom resources do.
const GENERIC_GROUPS: [&str; 5] =
    ["admissionregistration", "apiextensions", "apiregistration", "coordination", "policy"];

impl Request<'_> {
    pub(super) fn store(&self, desired: Desired) -> Result<Outcome, Error> {
        let Desired { mut object, owners, subresource, is_well_typed } = desired;
        if self.old.is_null() {
            self.check_namespace()?;
            self.start_object(&mut object);
        } else {
            self.check_version(&object)?;
            if subresource == Subresource::Status {
                object = self.only_status_of(object);
            } else if self.kind.has_status {
                copy(&mut object, "status", self.old);
            }
            self.keep_system_fields(&mut object["metadata"]);
        }
        match (self.kind.origin, subresource) {
            _ if !is_well_typed => {}
            (Origin::BuiltIn("Pod"), Subresource::Status) if object["status"].is_object() => {
                fill(&mut object["status"], "qosClass", self.old["status"]["qosClass"].clone());
            }
            (_, Subresource::Status) => {}
            (Origin::BuiltIn(go_type), _) => builtin::prepare(go_type, &mut object, self.old, &self.api.objects),
            (Origin::Defined | Origin::Undefined, _) => {}
        }
        self.api.drop_pruned(&self.target.kind, &mut object);
        if subresource != Subresource::Status && self.starts_generation(&object) {
            let next = number(&object["metadata"]["generation"]) + 1;
            set(&mut object["metadata"], "generation", next);
        }
        if object != *self.old {
            self.validate(&object, subresource).map_err(|cause| invalid(self.target, cause))?;
        }
        let is_gone = is_finished(&object) && !self.awaits_namespace_controller(&object);
        Ok(Outcome { object, is_gone, owners: Some(owners), budget: None })
    }

    fn check_namespace(&self) -> Result<(), Error> {
        let Some(name) = self.target.namespace.as_deref().filter(|_| !self.is_trusted()) else { return Ok(()) };
        let namespace = NAMESPACE.named(name);
        match self.api.objects.get(&namespace) {
            None if self.api.is_strict => Err(not_found(&namespace)),
            Some(object) if is_deleting(object) => Err(ErrorKind::Denied
                .because(format!("unable to create new content in namespace {name} because it is being terminated"))),
            _ => Ok(()),
        }
    }

    fn check_version(&self, object: &Value) -> Result<(), Error> {
        match text(&object["metadata"]["resourceVersion"]) {
            "" if self.needs_version() && !self.is_trusted() => {
                Err(invalid(self.target, "metadata.resourceVersion: must be specified for an update".into()))
            }
            version if version.is_empty() || self.old["metadata"]["resourceVersion"] == version => Ok(()),
            _ => Err(self.conflict("has been modified")),
        }
    }

    fn start_object(&self, object: &mut Value) {
        let metadata = &mut object["metadata"];
        set(metadata, "uid", format!("uid-{}", self.api.version + 1));
        set(metadata, "creationTimestamp", time(self.now));
        remove(metadata, "resourceVersion");
        if self.kind.generation != Generation::None {
            set(metadata, "generation", 1);
        }
        if !self.is_trusted() {
            remove(metadata, "deletionTimestamp");
            remove(metadata, "deletionGracePeriodSeconds");
        }
        // A kubelet registers its Node together with the status.
        if self.kind.has_status && self.kind.origin != Origin::BuiltIn("Node") {
            remove(object, "status");
            self.start_status(object);
        }
    }

    fn start_status(&self, object: &mut Value) {
        let root = &self.kind.schema;
        let Some((default, schema)) =
            root.object().and_then(|it| it.defaults.get("status")).zip(root.declared("status"))
        else {
            return;
        };
        let mut status = default.clone();
        schema::prune(&mut status, schema, &Path::Root, &mut Violations::default());
        schema::fill_defaults(&mut status, schema);
        object["status"] = status;
    }

    /// A test may set these fields in the lenient mode, as a way to age an object.
    fn keep_system_fields(&self, metadata: &mut Value) {
        let old = &self.old["metadata"];
        copy(metadata, "resourceVersion", old);
        fill(metadata, "uid", old["uid"].clone());
        for field in ["generation", "creationTimestamp"] {
            if !self.is_trusted() || metadata[field].is_null() {
                copy(metadata, field, old);
            }
        }
        if !self.is_trusted() && is_deleting(self.old) {
            copy(metadata, "deletionTimestamp", old);
            fill(metadata, "deletionGracePeriodSeconds", old["deletionGracePeriodSeconds"].clone());
        }
    }

    fn starts_generation(&self, new: &Value) -> bool {
        let skipped: &[&str] = if self.kind.has_status { &["metadata", "status"] } else { &["metadata"] };
        match self.kind.generation {
            _ if self.old.is_null() => false,
            Generation::None => false,
            Generation::Spec => new["spec"] != self.old["spec"],
            Generation::ContentAnd(field) if new["metadata"][field] != self.old["metadata"][field] => true,
            Generation::Content | Generation::ContentAnd(_) => !equal_except(new, self.old, skipped),
        }
    }

    fn validate(&self, new: &Value, subresource: Subresource) -> Result<(), String> {
        let mut found = Violations::default();
        if self.old.is_null() {
            self.kind.name_rule.check(&self.target.name, "metadata.name", &mut found);
            self.target.namespace.iter().for_each(|it| NameRule::Label.check(it, "metadata.namespace", &mut found));
        }
        if self.is_trusted() || self.kind.origin == Origin::Undefined {
            return found.into_result();
        }
        self.find_violations(new, self.old, subresource, &mut found);
        if !found.is_empty() && !self.api.is_strict && !self.old.is_null() {
            let mut earlier = Violations::default();
            self.find_violations(self.old, &Value::Null, subresource, &mut earlier);
            found.forgive(&earlier);
        }
        found.into_result()?;
        let is_forgiven = || !self.api.is_strict && !self.old.is_null() && check_definition(self.old).is_err();
        if self.target.kind == DEFINITION && !is_forgiven() { check_definition(new) } else { Ok(()) }
    }

    fn find_violations(&self, new: &Value, old: &Value, subresource: Subresource, found: &mut Violations) {
        metadata::validate(new, self.needs_finalizer_domain(), found);
        if !old.is_null() {
            metadata::validate_update(new, old, found);
        }
        match (self.kind.origin, subresource) {
            (Origin::BuiltIn(go_type), Subresource::Status) => builtin::validate_status(go_type, new, found),
            (Origin::BuiltIn(go_type), _) => builtin::validate(go_type, new, old, found),
            (_, Subresource::Status) => {
                if let Some((status, schema)) = new.get("status").zip(self.kind.schema.declared("status")) {
                    schema::validate(status, &old["status"], schema, &Path::of("status"), found);
                }
            }
            _ => {
                schema::validate(new, old, &self.kind.schema, &Path::Root, found);
                if let Some(schema) = &self.kind.metadata_schema {
                    schema::validate(&new["metadata"], &old["metadata"], schema, &Path::of("metadata"), found);
                }
            }
        }
        if self.kind.origin == Origin::Defined {
            self.validate_replicas(new, found);
        }
    }

    /// Whether a patch is refused if it sets the resourceVersion to null.
    fn needs_version(&self) -> bool {
        let group = self.target.kind.group().trim_end_matches(".k8s.io");
        self.kind.origin == Origin::Defined || GENERIC_GROUPS.contains(&group)
    }

    /// A real server only warns about a finalizer without a domain on the other kinds.
    fn needs_finalizer_domain(&self) -> bool {
        let Origin::BuiltIn(go_type) = self.kind.origin else { return false };
        go_type != "Event" && !GENERIC_GROUPS.contains(&self.target.kind.group().trim_end_matches(".k8s.io"))
    }
}
