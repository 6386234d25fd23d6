//! How the commands choose a cluster, and how they report its errors.

use std::{error::Error, iter, path::PathBuf};

use anyhow::{Result, anyhow};
use davit_cluster::KubeconfigError;
use kube::{Client, Config};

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
