//! Applies the kinds whose live spec cannot be compared with the manifest, because the API server adds defaults.
//!
//! A changed manifest is detected by the hash of its spec, and an edit by hand by the object's generation.

use davit_sdk::{Metadata, Result, Stored, cache};
use openshift_api::{Generation, Operand};

use crate::{kinds::UnstructuredKind, pass::Pass, unstructured::Unstructured};

pub fn apply<K: UnstructuredKind>(pass: &mut Pass, mut desired: Unstructured) -> Result<Stored<K>> {
    desired.stamp_spec_hash();
    let Metadata { namespace, name, .. } = desired.metadata.clone();
    let live = cache::get::<K>(namespace.as_deref(), &name)?;
    let resource = format!("{}s", K::KIND.kind.to_ascii_lowercase());
    let object = Operand { group: K::KIND.group().into(), resource, namespace: namespace.unwrap_or_default(), name };
    let applied = match live {
        None => pass.create(desired.inheriting_from(&Metadata::default()))?,
        Some(mut live) => {
            if let Some(revised) = update_for(live.unstructured(), &desired, pass.driver.status.generation(&object)) {
                pass.update(&mut live, revised)?;
            }
            live
        }
    };
    let generation = Generation { object, last_generation: applied.metadata().generation, hash: None };
    pass.edit_driver(|driver| driver.status.set_generation(generation.clone()))?;
    Ok(applied)
}

fn update_for(live: &Unstructured, desired: &Unstructured, recorded_generation: Option<i64>) -> Option<Unstructured> {
    let metadata = desired.metadata_over(&live.metadata);
    (metadata != live.metadata || metadata.generation != recorded_generation).then(|| {
        let mut body = live.body.clone();
        body["spec"] = desired.body["spec"].clone();
        Unstructured { metadata, body }
    })
}
