//! What `console` and `move` share in talking to a cluster.

use std::{error::Error, iter, path::Path};

use anyhow::{Result, anyhow};
use kube::Client;

use crate::text::printable;

pub async fn connect(kubeconfig: Option<&Path>) -> Result<Client> {
    davit_cluster::connect(kubeconfig).await.map_err(|cause| {
        let file = kubeconfig.map(|path| format!(" {}", path.display())).unwrap_or_default();
        // The parser's own report goes on to quote the file, which holds credentials.
        let cause = cause.to_string();
        anyhow!("cannot use the kubeconfig{file}: {}", cause.lines().next().unwrap_or_default())
    })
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
