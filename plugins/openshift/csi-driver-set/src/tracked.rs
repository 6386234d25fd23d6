//! Applies the kinds whose spec the API server fills with defaults, so that it cannot be compared.
//!
//! A change of the manifest shows in the spec's hash, and an edit by hand in the generation.

use davit_sdk::{Metadata, Result, Stored, cache};
use openshift_api::{Generation, Operand};

use crate::{document::Document, kinds::Untyped, pass::Pass};

pub fn apply<K: Untyped>(pass: &mut Pass, mut desired: Document) -> Result<Stored<K>> {
    desired.stamp_spec_hash();
    let Metadata { namespace, name, .. } = desired.metadata.clone();
    let live = cache::get::<K>(namespace.as_deref(), &name)?;
    let resource = format!("{}s", K::KIND.kind.to_ascii_lowercase());
    let object = Operand { group: K::KIND.group().into(), resource, namespace: namespace.unwrap_or_default(), name };
    let applied = match live {
        None => pass.create(desired.successor_to(&Metadata::default()))?,
        Some(mut live) => {
            if let Some(revised) = revision(live.document(), &desired, pass.driver.status.generation(&object)) {
                pass.update(&mut live, revised)?;
            }
            live
        }
    };
    let generation = Generation { object, last_generation: applied.metadata().generation, hash: None };
    pass.edit_driver(|driver| driver.status.set_generation(generation.clone()))?;
    Ok(applied)
}

fn revision(live: &Document, desired: &Document, recorded_generation: Option<i64>) -> Option<Document> {
    let metadata = desired.metadata_over(&live.metadata);
    (metadata != live.metadata || metadata.generation != recorded_generation).then(|| {
        let mut body = live.body.clone();
        body["spec"] = desired.body["spec"].clone();
        Document { metadata, body }
    })
}
