//! How the commands choose a cluster, reach its kinds, and report its errors.

use std::{collections::BTreeMap, error::Error, iter, path::PathBuf};

use anyhow::{Result, anyhow};
use davit_cluster::{CacheHandle, Cluster, KIND_NOT_SERVED, KubeconfigError};
use davit_contract::{Kind, Watch};
use kube::{
    Api, Client, Config,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};

use crate::text::printable;

/// kubectl's flags for choosing a cluster.
#[derive(clap::Args)]
pub struct Connection {
    /// The cluster; by default $KUBECONFIG or ~/.kube/config
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// A context of it; by default the current one
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
}

impl Connection {
    pub async fn configure(&self) -> Result<Config> {
        Ok(davit_cluster::configure(self.kubeconfig.as_deref(), self.context.clone()).await?)
    }

    pub async fn connect(&self) -> Result<Client> {
        let client = Client::try_from(self.configure().await?);
        Ok(client.map_err(|cause| KubeconfigError::new(self.kubeconfig.as_deref(), &cause))?)
    }
}

/// Reaches a kind in all namespaces. Its plural must be the usual English one.
pub fn api(client: &Client, kind: &Kind) -> Api<DynamicObject> {
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(kind.group(), kind.version(), &kind.kind));
    Api::all_with(client.clone(), &resource)
}

/// Starts the watches and waits until they have synced. A kind that the cluster does not serve gets no cache.
pub async fn watch_served(
    cluster: &Cluster,
    watches: impl IntoIterator<Item = Watch>,
) -> Result<BTreeMap<Kind, CacheHandle>> {
    let mut caches = BTreeMap::new();
    for watch in watches {
        match cluster.discover(&watch.kind).await {
            Err(error) if error.reason == KIND_NOT_SERVED => continue,
            found => found.map_err(|error| anyhow!(printable(error)))?,
        }
        caches.insert(watch.kind.clone(), cluster.watch(&watch));
    }
    for cache in caches.values() {
        cache.try_sync().await.map_err(|cause| anyhow!(printable(cause)))?;
    }
    Ok(caches)
}

/// Says in one printable line why a request to the API server failed.
pub fn explain(error: kube::Error) -> anyhow::Error {
    anyhow!(printable(match &error {
        kube::Error::Api(status) => status.message.clone(),
        _ => format!("no answer from the API server: {}", root_cause(&error)),
    }))
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a dyn Error {
    iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error)
}
