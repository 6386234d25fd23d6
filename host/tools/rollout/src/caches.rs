//! The caches that the plugin `firmware-sets` has, filled with the caller's rights.

use std::collections::BTreeMap;

use davit_cluster::{CacheHandle, Cluster};
use davit_common::kubernetes::watch_served;
use davit_contract::Query;
use davit_sdk::{
    ErrorKind, Kind, Resource, Result,
    cache::{Projection, Row},
};
use metal_rollout::{Caches, caches};

/// A kind that the cluster does not serve has no cache, and so no objects.
pub struct ClusterCaches(BTreeMap<Kind, CacheHandle>);

impl ClusterCaches {
    pub async fn load(cluster: &Cluster) -> anyhow::Result<Self> {
        watch_served(cluster, caches::watches()).await.map(Self)
    }
}

fn decode<R: Resource>(json: &[u8]) -> Result<R> {
    serde_json::from_slice(json)
        .map_err(|error| ErrorKind::Invalid.because(format!("a {} cannot be read: {error}", R::KIND)))
}

impl Caches for ClusterCaches {
    fn rows(&self, projection: &Projection) -> Result<Vec<Row>> {
        Ok(self.0.get(&projection.kind).map(|cache| cache.store().rows(projection)).unwrap_or_default())
    }

    fn get<R: Resource>(&self, name: &str) -> Result<Option<R>> {
        let found = self.0.get(&R::KIND).map(|cache| cache.get(&R::KIND.named(name))).transpose()?;
        found.flatten().map(|json| decode(&json)).transpose()
    }

    fn each<R: Resource>(&self, fields: &[(&str, &str)], mut visit: impl FnMut(&R)) -> Result<()> {
        let fields = fields.iter().map(|(field, value)| (field.to_string(), value.to_string())).collect();
        let found = self.0.get(&R::KIND).map(|cache| cache.store().find(&Query { fields, ..Query::all(R::KIND) }));
        found.into_iter().flatten().try_for_each(|json| decode(&json).map(|object| visit(&object)))
    }
}
