//! Turns the document of a creation, a merge patch or an apply into the object that the client asks for.

use davit_contract::{Error, ErrorKind, ObjectRef};
use serde_json::{Value, json};

use super::{Outcome, Request, invalid};
use crate::{
    apply::{Manager, Owners, Subresource, check_types},
    builtin,
    json::{fill, remove, set, text},
    kinds::Origin,
    schema,
    violation::{Path, Violations},
};

/// The object that a client asks for, before the kind's own rules have their say.
pub struct Desired {
    pub object: Value,
    pub owners: Owners,
    pub subresource: Subresource,
    /// False if the object has values of the wrong type, which only the lenient mode lets through.
    pub is_well_typed: bool,
}

impl Request<'_> {
    pub(super) fn create(&self, document: &Value) -> Result<Outcome, Error> {
        let mut object = document.clone();
        if !self.old.is_null() {
            // A real server finds that the name is taken only after all other checks.
            Request { old: &Value::Null, ..*self }.create(document)?;
            return Err(self.conflict("already exists"));
        }
        let is_well_typed = self.decode(&mut object)?;
        let has_version = !text(&object["metadata"]["resourceVersion"]).is_empty();
        let owners = self.owners_after_update(&object, Subresource::None);
        let outcome = self.store(Desired { object, owners, subresource: Subresource::None, is_well_typed })?;
        if has_version && !self.is_trusted() && self.kind.origin != Origin::Undefined {
            return Err(server_error("resourceVersion should not be set on objects to be created"));
        }
        Ok(outcome)
    }

    pub(super) fn merge(&self, patch: &Value, subresource: Subresource) -> Result<Outcome, Error> {
        let mut object = self.existing()?.clone();
        json_patch::merge(&mut object, patch);
        self.update(object, subresource)
    }

    pub(super) fn update(&self, mut object: Value, subresource: Subresource) -> Result<Outcome, Error> {
        if object["metadata"]["name"].is_null() {
            return Err(invalid(self.target, "metadata.name: Required value".into()));
        }
        let is_well_typed = self.decode(&mut object)?;
        let owners = self.owners_after_update(&object, subresource);
        self.store(Desired { object, owners, subresource, is_well_typed })
    }

    /// Patches the status of a kind that has no such subresource, which only a test can do.
    pub(super) fn force_status(&self, patch: &Value) -> Result<Outcome, Error> {
        if !self.is_trusted() {
            return Err(self.no_subresource("status"));
        }
        let mut object = self.existing()?.clone();
        if let Some(status) = patch.get("status") {
            json_patch::merge(&mut object, &json!({"status": status}));
        }
        self.api.drop_pruned(&self.target.kind, &mut object);
        Ok(Outcome::of(object))
    }

    pub(super) fn apply(
        &self,
        document: &Value,
        manager: &str,
        is_forced: bool,
        subresource: Subresource,
    ) -> Result<Outcome, Error> {
        if manager.is_empty() || manager.len() > 128 {
            return Err(ErrorKind::Invalid.because("an apply needs a field manager of 1 to 128 characters"));
        }
        let subresource = match subresource {
            // A real server takes an apply to the status of a missing Service for its creation.
            Subresource::Status if self.old.is_null() && self.kind.origin == Origin::BuiltIn("Service") => {
                Subresource::None
            }
            Subresource::Status => self.existing().map(|_| subresource)?,
            _ => subresource,
        };
        let mut configuration = document.clone();
        stamp_identity(&mut configuration, self.target)?;
        if !configuration["metadata"]["managedFields"].is_null() {
            return Err(ErrorKind::Invalid.because("metadata.managedFields must be nil"));
        }
        if !self.is_trusted() && self.kind.origin != Origin::Undefined {
            let mut found = Violations::default();
            check_types(&configuration, &self.kind.schema, &Path::Root, &mut found);
            found
                .into_result()
                .map_err(|cause| server_error(&format!("failed to create typed patch object: {cause}")))?;
        }

        let (empty, tracking) = (builtin::zero_value(&self.kind.schema), self.tracking(subresource));
        let mut owners = self.owners();
        if owners.is_empty() && !self.old.is_null() {
            let unknown = Manager { name: "before-first-apply".into(), applies: false, subresource };
            owners.update(unknown, &empty, self.old, &tracking);
        }
        let manager = Manager { name: manager.into(), applies: true, subresource };
        let live = if self.old.is_null() { &empty } else { self.old };
        let mut object = owners.apply(manager, live, &configuration, is_forced, &tracking)?;
        if self.old.is_null() && !text(&object["metadata"]["uid"]).is_empty() {
            return Err(self.conflict("does not exist, though the apply names a uid"));
        }
        let is_well_typed = self.decode_applied(&mut object)?;
        self.store(Desired { object, owners, subresource, is_well_typed })
    }

    fn decode_applied(&self, object: &mut Value) -> Result<bool, Error> {
        match self.kind.origin {
            Origin::BuiltIn(_) => self.decode(object).map_err(|error| server_error(&error.message)),
            Origin::Defined if !self.is_trusted() => {
                // A real server prunes no nulls from the result of an apply, so they fail its validation.
                let mut common = json!({"metadata": object["metadata"].take()});
                let is_well_typed = self.decode(&mut common)?;
                object["metadata"] = common["metadata"].take();
                schema::fill_defaults(object, &self.kind.schema);
                Ok(is_well_typed)
            }
            Origin::Defined => self.decode(object),
            Origin::Undefined => {
                drop_nulls(object);
                self.decode(object)
            }
        }
    }

    /// Prunes the object and fills in its defaults. Returns whether its values have the right types.
    fn decode(&self, object: &mut Value) -> Result<bool, Error> {
        let is_cluster_scoped = self.kind.is_namespaced == Some(false) && self.target.namespace.is_none();
        if let Some(metadata) = object.get_mut("metadata").filter(|_| is_cluster_scoped) {
            remove(metadata, "namespace");
        }
        stamp_identity(object, self.target)?;
        remove(&mut object["metadata"], "managedFields");
        if self.kind.origin == Origin::Undefined {
            return Ok(true);
        }
        let mut malformed = self.prune(object);
        schema::fill_defaults(object, &self.kind.schema);
        if !self.api.is_strict && !self.kind.has_status && self.kind.schema.declared("status").is_none() {
            // Only `force_status` can have given the stored object a status.
            fill(object, "status", self.old["status"].clone());
        }
        if malformed.is_empty() {
            return Ok(true);
        }
        if !self.is_trusted() {
            if !self.api.is_strict && !self.old.is_null() {
                malformed.forgive(&self.prune(&mut self.old.clone()));
            }
            malformed.into_result().map_err(|cause| invalid(self.target, cause))?;
        }
        Ok(false)
    }

    fn prune(&self, object: &mut Value) -> Violations {
        let mut malformed = Violations::default();
        schema::prune(object, &self.kind.schema, &Path::Root, &mut malformed);
        malformed
    }
}

/// Fills in the kind, name and namespace that a document leaves out, and refuses those that differ from the target's.
pub fn stamp_identity(document: &mut Value, target: &ObjectRef) -> Result<(), Error> {
    if !document.is_object() || !(document["metadata"].is_object() || document["metadata"].is_null()) {
        return Err(ErrorKind::Invalid.because(format!("the document for {target} is not a Kubernetes object")));
    }
    let stamp = |object: &mut Value, field: &str, expected: &str| match &object[field] {
        given if given == expected => Ok(()),
        given if given.is_null() || given == "" => {
            set(object, field, expected);
            Ok(())
        }
        given => Err(ErrorKind::Invalid.because(format!("the {field} {given} does not match that of {target}"))),
    };
    stamp(document, "apiVersion", &target.kind.api_version)?;
    stamp(document, "kind", &target.kind.kind)?;
    stamp(&mut document["metadata"], "name", &target.name)?;
    target.namespace.iter().try_for_each(|namespace| stamp(&mut document["metadata"], "namespace", namespace))
}

/// The operator cannot tell whether a write had an effect if the reply has status 500.
pub fn server_error(message: &str) -> Error {
    ErrorKind::OutcomeUnknown.because(message)
}

fn drop_nulls(value: &mut Value) {
    if let Value::Object(fields) = value {
        fields.retain(|_, value| !value.is_null());
        fields.values_mut().for_each(drop_nulls);
    }
}
