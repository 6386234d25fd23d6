//! What the commands share in talking to a cluster.

use std::{error::Error, iter, path::PathBuf};

use anyhow::{Result, anyhow};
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
        davit_cluster::configure(self.kubeconfig.as_deref(), self.context.clone())
            .await
            .map_err(|cause| self.unusable(&*cause))
    }

    pub async fn connect(&self) -> Result<Client> {
        Client::try_from(self.configure().await?).map_err(|cause| self.unusable(&cause))
    }

    fn unusable(&self, cause: &dyn Error) -> anyhow::Error {
        let file = self.kubeconfig.as_ref().map(|path| format!(" {}", path.display())).unwrap_or_default();
        // The parser's own report goes on to quote the file, which holds credentials.
        anyhow!("cannot use the kubeconfig{file}: {}", cause.to_string().lines().next().unwrap_or_default())
    }
}

/// Why a request failed, in one line.
pub fn explain(error: kube::Error) -> anyhow::Error {
    anyhow!(printable(match &error {
        kube::Error::Api(status) => status.message.clone(),
        _ => format!("no answer from the API server: {}", root_cause(&error)),
    }))
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a dyn Error {
    iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error)
}
