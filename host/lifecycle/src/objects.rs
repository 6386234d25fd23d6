//! Reads the Plugin objects from their cache.

use std::collections::BTreeMap;

use davit_api::{Decoded, Plugin, PluginSpec};
use davit_cluster::CacheHandle;
use davit_contract::{Query, Resource};

/// Returns the Plugins by name. A Plugin whose spec cannot be decoded is set aside in the cache, and counts as
/// suspended, since its spec may say so.
pub fn plugin_objects(cache: &CacheHandle) -> BTreeMap<String, Decoded<PluginSpec>> {
    let documents = cache.store().find(&Query::all(Plugin::KIND));
    let named = |mut decoded: Decoded<PluginSpec>| {
        if let Some(error) = &decoded.spec_error {
            cache.set_aside_decoded(&decoded.object.metadata, error);
            decoded.object.spec.suspend = true;
        }
        (decoded.object.name().to_owned(), decoded)
    };
    documents.iter().filter_map(|json| davit_api::decode(json)).map(named).collect()
}
