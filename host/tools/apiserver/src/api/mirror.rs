//! Passes requests to a real server, and keeps `objects` in step with its replies.

use davit_contract::{Change, Error, ListOptions, ObjectRef, Page, PatchOptions, Preconditions, Query, Write};
use jiff::Timestamp;
use serde_json::Value;

use super::{Api, INITIAL_NAMESPACES, Written};
use crate::{
    Remote,
    json::text,
    kinds::NAMESPACE,
    list::of_kind,
    remote::localize,
    write::{BUDGET, is_finished, mark_deleted, not_found, stamp_identity},
};

impl Api {
    /// Makes a strict server whose every write a real one decides.
    pub fn backed_by(remote: Box<dyn Remote>) -> Self {
        let mut api = Self { is_strict: true, ..Self::default() };
        for target in INITIAL_NAMESPACES.map(|name| NAMESPACE.named(name)) {
            if let Ok(Some(namespace)) = remote.get(&target) {
                api.mirror(&target, namespace, Timestamp::UNIX_EPOCH);
            }
        }
        Self { remote: Some(remote), ..api }
    }

    pub(super) fn write_remotely(&mut self, write: &Write, now: Timestamp) -> Result<Written, Error> {
        let (remote, target) = (self.remote.as_deref().expect("the caller has checked"), &write.target);
        let reply = remote.write(&self.outgoing(write))?;
        // A reply does not show whether the object has gone, so any object that may have is read again.
        let may_be_gone = matches!(write.change, Change::Delete(_)) || reply.as_ref().is_none_or(is_finished);
        let current = if may_be_gone { remote.get(target)? } else { reply.clone() };

        let mut budgets = Vec::new();
        if matches!(write.change, Change::Delete(Preconditions { evict: true, .. })) {
            for (budget, _) in of_kind(&self.objects, &BUDGET).filter(|(it, _)| it.namespace == target.namespace) {
                budgets.extend(remote.get(budget)?.map(|object| (budget.clone(), object)));
            }
        }
        for (target, budget) in budgets {
            if self.objects[&target]["metadata"]["resourceVersion"] != budget["metadata"]["resourceVersion"] {
                let written = self.mirror(&target, budget, now);
                self.side_effects.push((target, written));
            }
        }

        if let Some(object) = current {
            return Ok(self.mirror(target, object, now));
        }
        let mirrored = self.mirrored(target);
        let mut last = reply.map_or_else(|| mirrored.clone(), |reply| localize(reply, mirrored, now));
        if !is_finished(&last) {
            mark_deleted(&mut last, now, 0);
        }
        Ok(self.remove(target, last))
    }

    pub(super) fn preview_remotely(&self, remote: &dyn Remote, write: &Write, now: Timestamp) -> Result<Value, Error> {
        let Write { target, change } = write;
        let Change::Delete(_) = change else {
            return Ok(localize(remote.preview(&self.outgoing(write))?, self.mirrored(target), now));
        };
        // The operator sends no deletion as a dry run.
        let object = remote.get(target)?.ok_or_else(|| not_found(target))?;
        let mut object = localize(object, self.mirrored(target), now);
        mark_deleted(&mut object, now, 0);
        Ok(object)
    }

    pub(super) fn list_remotely(
        &self,
        remote: &dyn Remote,
        query: &Query,
        options: &ListOptions,
    ) -> Result<Page, Error> {
        let Page { items, r#continue } = remote.list_page(query, options)?;
        let items = items.into_iter().map(|item| {
            let mirrored = ObjectRef::of(&item).map_or(&Value::Null, |target| self.mirrored(&target));
            localize(item, mirrored, Timestamp::UNIX_EPOCH)
        });
        Ok(Page { items: items.collect(), r#continue })
    }

    fn mirrored(&self, target: &ObjectRef) -> &Value {
        self.objects.get(target).unwrap_or(&Value::Null)
    }

    fn mirror(&mut self, target: &ObjectRef, object: Value, now: Timestamp) -> Written {
        let object = localize(object, self.mirrored(target), now);
        self.version = self.version.max(text(&object["metadata"]["resourceVersion"]).parse().unwrap_or_default());
        self.objects.insert(target.clone(), object.clone());
        Written { object, is_gone: false }
    }

    /// Completes and prunes a document as the server in memory does.
    fn outgoing(&self, write: &Write) -> Write {
        let mut write = write.clone();
        if let Change::Create(document) | Change::Patch(document, PatchOptions { apply_as: Some(_), .. }) =
            &mut write.change
        {
            // The real server has its own error for a document that contradicts its target.
            stamp_identity(document, &write.target).ok();
        }
        if let Change::Create(document) | Change::Patch(document, _) = &mut write.change {
            self.drop_pruned(&write.target.kind, document);
        }
        write
    }
}
