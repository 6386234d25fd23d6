//! Which fields a write to each subresource can change, and who owns them afterwards.

use serde_json::Value;

use super::Request;
use crate::{
    apply::{Manager, Owners, Subresource, Tracking},
    builtin,
    json::{at, copy, set},
    kinds::Origin,
};

impl Request<'_> {
    pub(super) fn owners(&self) -> Owners {
        self.api.owners.get(self.target).filter(|_| !self.old.is_null()).cloned().unwrap_or_default()
    }

    pub(super) fn owners_after_update(&self, new: &Value, subresource: Subresource) -> Owners {
        let (mut owners, tracking) = (self.owners(), self.tracking(subresource));
        let manager = Manager { name: self.client.manager().into(), applies: false, subresource };
        if self.old.is_null() {
            owners.update(manager, &builtin::zero_value(&self.kind.schema), new, &tracking);
            return owners;
        }
        // An object without owners is not tracked until its first apply, and a Scale counts as an object of its own.
        match self.kind.scale.as_ref().filter(|_| subresource == Subresource::Scale).map(|it| &it.spec_replicas) {
            // A Scale omits zero replicas, so nobody owns them afterwards.
            Some(replicas) if *at(new, replicas) == 0 && *at(self.old, replicas) != 0 => {
                owners.disown(replicas, |_| true)
            }
            // A real server loses track of the plain writers of the replicas even if it leaves their number as it is.
            Some(replicas) if at(new, replicas) == at(self.old, replicas) => {
                owners.disown(replicas, |it| !it.applies && it.subresource != Subresource::Scale);
            }
            Some(replicas) if !owners.covers(replicas) => {}
            _ if owners.is_empty() => {}
            _ => owners.update(manager, self.old, new, &tracking),
        }
        owners
    }

    pub(super) fn tracking(&self, subresource: Subresource) -> Tracking<'_> {
        let ignored: &[&[&str]] = match (subresource, self.kind.origin) {
            _ if !self.kind.has_status => &[],
            (Subresource::None | Subresource::Scale, _) => &[&["status"]],
            (_, Origin::BuiltIn("apps.Deployment")) if !self.is_trusted() => &[&["spec"], &["metadata", "labels"]],
            (_, Origin::BuiltIn("Pod")) if !self.is_trusted() => &[&["spec"], &["metadata", "ownerReferences"]],
            (_, Origin::BuiltIn(_) | Origin::Defined) if !self.is_trusted() => &[&["spec"]],
            _ => &[&["spec"], &["metadata"]],
        };
        Tracking { schema: &self.kind.schema, ignored }
    }

    /// Returns the stored object with those changes that a write to the status can make.
    pub(super) fn only_status_of(&self, mut desired: Value) -> Value {
        let mut object = self.old.clone();
        match desired.get_mut("status").map(Value::take) {
            // An apply can leave a null in place of the status, which then fails validation.
            Some(Value::Null) if !self.old["status"].is_null() => object["status"] = Value::Null,
            status => set(&mut object, "status", status),
        }
        if matches!(self.kind.origin, Origin::BuiltIn(_)) && !self.is_trusted() {
            object["metadata"] = desired["metadata"].take();
            for path in self.tracking(Subresource::Status).ignored {
                if let ["metadata", field] = path {
                    copy(&mut object["metadata"], field, &self.old["metadata"]);
                }
            }
        }
        object
    }
}
