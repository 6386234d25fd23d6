//! Objects for the plugins that exercise informers and version reporting.

use davit_contract::Kind;
use serde_json::{Value, json};

use crate::objects::*;

pub const VOLUME: Kind = Kind::new("v1", "PersistentVolume");
pub const USED_BY: &str = "davit.dev/used-by";

/// A PersistentVolume whose labels tell the `witness` plugin what to do.
pub fn volume(name: &str, labels: Value) -> Value {
    let spec = json!({"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/none"}});
    object(&VOLUME.named(name), spec).with(json!({"metadata": {"labels": labels}}))
}

pub fn mapping(images: Value) -> Value {
    object(&local(&CONFIG_MAP, "version-mapping"), Value::Null).with(json!({"spec": null, "data": images}))
}

/// A volume, its claim, a pod that mounts it, and the pod's node.
pub fn one_volume_in_use() -> [Value; 4] {
    let core = |kind| Kind::new("v1", kind);
    let request = json!({"volumeName": "volume", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let volumes =
        json!([{"name": "a", "emptyDir": {}}, {"name": "b", "persistentVolumeClaim": {"claimName": "claim"}}]);
    [
        volume("volume", json!({})).with(json!({"spec": {"claimRef": {"namespace": "default", "name": "claim"}}})),
        object(&local(&core("PersistentVolumeClaim"), "claim"), request),
        object(
            &local(&core("Pod"), "pod"),
            json!({"nodeName": "node", "volumes": volumes, "containers": [{"name": "c", "image": "i"}]}),
        ),
        object(&core("Node").named("node"), json!({})),
    ]
}
