//! Writes the manifest of a plugin's image, and reads the manifests and indexes of others.

use std::collections::BTreeMap;

use davit_contract::blob::is_digest;
use davit_signature::digest_of;
use oci_client::manifest::{
    IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE,
    WASM_LAYER_MEDIA_TYPE,
};
use serde::Deserialize;

pub const MANIFEST_TYPES: [&str; 4] =
    [OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE, IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE];
/// The media types of the CNCF's layout for WebAssembly artifacts.
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
const CREATED: &str = "1970-01-01T00:00:00Z";

/// The documents that `push` stores beside a component.
///
/// Their bytes must never change: signatures are filed under the manifest's digest, and a Plugin that does not give
/// that digest relies on working it out again. So they are spelled out, and owe nothing to a serializer.
pub struct PluginImage {
    pub component_digest: String,
    pub config: String,
    pub manifest: String,
}

impl PluginImage {
    pub fn of(component: &[u8]) -> Self {
        let component_digest = digest_of(component);
        let config = format!(
            r#"{{"architecture":"wasm","created":"{CREATED}","layerDigests":["{component_digest}"],"os":"wasip2"}}"#
        );
        let describe = |digest: &str, media_type: &str, size: usize| {
            format!(r#"{{"digest":"{digest}","mediaType":"{media_type}","size":{size}}}"#)
        };
        let manifest = format!(
            r#"{{"config":{},"layers":[{}],"schemaVersion":2}}"#,
            describe(&digest_of(config.as_bytes()), CONFIG_TYPE, config.len()),
            describe(&component_digest, LAYER_TYPE, component.len())
        );
        Self { component_digest, config, manifest }
    }
}

/// An image's manifest, which has `layers`, or an index, which has `manifests`.
#[derive(Default, Deserialize)]
pub struct Manifest {
    pub layers: Option<Vec<Descriptor>>,
    pub manifests: Option<Vec<Descriptor>>,
    pub annotations: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    #[serde(default)]
    pub media_type: String,
    pub digest: String,
    pub artifact_type: Option<String>,
    pub annotations: Option<BTreeMap<String, String>>,
}

impl Manifest {
    /// Anything that is not a manifest reads as one that lists nothing.
    pub fn parse(json: &[u8]) -> Self {
        serde_json::from_slice(json).unwrap_or_default()
    }

    /// Returns the digest of the one WebAssembly layer, or the reason why the image is not a plugin.
    pub fn component_digest(&self) -> Result<String, &'static str> {
        if self.manifests.is_some() {
            return Err("it is an index of several images");
        }
        let is_wasm = |layer: &&Descriptor| [LAYER_TYPE, WASM_LAYER_MEDIA_TYPE].contains(&layer.media_type.as_str());
        match self.layers.iter().flatten().filter(is_wasm).collect::<Vec<_>>()[..] {
            [layer] if is_digest(&layer.digest) => Ok(layer.digest.clone()),
            [_] => Err("its layer's digest is not a SHA-256"),
            [] => Err("it has no layer of the type application/wasm"),
            _ => Err("it has more than one WebAssembly layer"),
        }
    }
}
