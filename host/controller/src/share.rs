//! Decides which objects are a canary's.

use davit_api::Canary;
use davit_cluster::{Key, Store};
use davit_contract::{Manifest, is_default};
use serde_json::Value;
use sha2::{Digest, Sha256};

/// Whether the key falls into the canary's share. `own` has the objects of the key's kind.
pub fn includes(Canary { percent, selector }: &Canary, key: &Key, own: &Store) -> bool {
    let matches = || {
        let mut object: Value = serde_json::from_slice(&own.get(key)?).ok()?;
        Some(selector.matches(&serde_json::from_value(object["metadata"]["labels"].take()).unwrap_or_default()))
    };
    percent.is_none_or(|percent| percentile(key) < percent) && (is_default(selector) || matches().unwrap_or_default())
}

/// A number below 100 that is the same on every replica, so that a larger share includes a smaller one.
fn percentile(key: &Key) -> u32 {
    let digest = Sha256::digest(format!("{}/{}", key.namespace.as_deref().unwrap_or_default(), key.name));
    u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]) % 100
}

/// Says why two versions cannot share their objects, if they cannot. Each would take an object that only the other
/// watches for a deleted one.
pub fn obstacle(active: &Manifest, canary: &Manifest) -> Option<String> {
    canary.controllers.iter().find_map(|own| {
        let theirs = active.controllers.iter().find(|it| it.kind.same_as(&own.kind))?;
        let [scope, their_scope] = [(canary, own), (active, theirs)]
            .map(|(manifest, it)| manifest.watch(&it.kind).map(|it| (&it.kind, &it.namespace, &it.selector)));
        let is_alike = scope == their_scope && own.standing == theirs.standing && (theirs.serial || !own.serial);
        let obstacle = || {
            format!("its controller for {} has other objects than the active version's, or is newly serial", own.kind)
        };
        (!is_alike).then(obstacle)
    })
}

#[cfg(test)]
mod tests {
    use davit_contract::{Controller, Kind, Watch};

    use super::*;

    #[test]
    fn a_version_that_watches_other_objects_is_no_canary() {
        let manifest = |watch: Watch| Manifest {
            watches: vec![watch],
            controllers: vec![Controller::new(Kind::SECRET)],
            ..Manifest::default()
        };
        let all = Watch::new(Kind::SECRET);
        assert_eq!(obstacle(&manifest(all.clone()), &manifest(all.clone().index(["/type"]))), None);
        assert!(obstacle(&manifest(all.clone()), &manifest(all.in_namespace("a"))).is_some());
    }

    #[test]
    fn a_percentage_takes_about_that_share_of_names_that_differ_in_one_digit() {
        let canary = Canary { percent: Some(10), ..Canary::default() };
        let taken =
            (0..2000).filter(|number| includes(&canary, &Key::new(None, &format!("node-{number}")), &Store::default()));
        assert!((160..240).contains(&taken.count()));
    }
}
