//! Finds the operator's Deployment, and reads its flags.

use std::collections::BTreeMap;

use davit_cluster::Cluster;
use davit_contract::{Kind, Selector};
use serde_json::Value;

use super::{Verdict, list};

pub struct Deployment {
    object: Value,
    /// The last value of each flag of `davit run`.
    flags: BTreeMap<String, String>,
}

/// Selects what the chart and the plain manifests install.
pub fn own_objects() -> Selector {
    Selector::label("app.kubernetes.io/name", "davit")
}

impl Deployment {
    pub async fn all(cluster: &Cluster) -> Result<Vec<Self>, String> {
        let found = list(cluster, Kind::new("apps/v1", "Deployment"), own_objects()).await?;
        Ok(found.into_iter().map(Self::new).collect())
    }

    fn new(object: Value) -> Self {
        let arguments = object["spec"]["template"]["spec"]["containers"][0]["args"].as_array().into_iter().flatten();
        let (mut arguments, mut flags) = (arguments.filter_map(Value::as_str).peekable(), BTreeMap::new());
        while let Some(argument) = arguments.next() {
            let Some(flag) = argument.strip_prefix('-').map(|flag| flag.trim_start_matches('-')) else { continue };
            let apart = || (flag, arguments.next_if(|next| !next.starts_with('-')).unwrap_or("true"));
            let (name, value) = flag.split_once('=').unwrap_or_else(apart);
            flags.insert(name.to_owned(), value.to_owned());
        }
        Self { object, flags }
    }

    pub fn flag(&self, name: &str) -> Option<&str> {
        self.flags.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn namespace(&self) -> &str {
        self.object["metadata"]["namespace"].as_str().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.object["metadata"]["name"].as_str().unwrap_or_default()
    }

    pub fn service_account(&self) -> &str {
        self.object["spec"]["template"]["spec"]["serviceAccountName"].as_str().unwrap_or("default")
    }

    pub fn has_host_network(&self) -> bool {
        self.object["spec"]["template"]["spec"]["hostNetwork"] == true
    }

    pub fn check(&self) -> Verdict {
        let [ready, wanted] = [&self.object["status"]["readyReplicas"], &self.object["spec"]["replicas"]]
            .map(|count| count.as_u64().unwrap_or_default());
        let state = format!("{}/{} has {ready} of {wanted} replicas ready", self.namespace(), self.name());
        if ready >= wanted.max(1) { Ok(state) } else { Err(format!("{state}; describe its pods")) }
    }
}
