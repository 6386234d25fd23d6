//! Demonstrates the plugins that have nothing to do with servers: a CSI driver, and UIDs for namespaces.

use davit_bundle::PLUGINS;
use davit_tests::openshift::*;
use serde_json::json;

use crate::{
    Demo,
    narration::{heading, say},
};

/// Returns flags that name the CSI driver's images and enable every plugin, including those that are off by default.
pub fn operator_flags() -> Vec<String> {
    let plugins = Vec::from_iter(PLUGINS.iter().map(|(name, _)| *name));
    flags(&[&IMAGES[..], &[("plugins", &plugins.join(","))]].concat())
}

pub async fn show(Demo { api, .. }: &Demo) {
    heading("Installing the oVirt CSI driver from a ClusterCSIDriver");
    let at = api.ask_for_ovirt().await;
    api.reach_verdict(&at.driver, "StaticResourcesDegraded", "False").await;
    say(&format!("{} exists, with its roles and accounts", at.class));
    say(&format!("Progressing: {}", api.reach_verdict(&at.driver, "ControllerProgressing", "True").await));
    say("this cluster has no nodes, so the demo reports the pods as running");
    api.finish_rollout(&at.controller).await;
    api.finish_rollout(&at.nodes).await;
    say(&format!("Available: {}", api.reach_verdict(&at.driver, "ControllerAvailable", "True").await));

    heading("Scaling its controller to zero, and deleting one of its bindings");
    api.patch(&at.controller, json!({"spec": {"replicas": 0}})).await;
    api.try_delete(&at.binding).await.unwrap();
    api.reach(&at.controller, json!({"spec": {"replicas": 1}})).await;
    say(&format!("{} has its replica again", at.controller.name));
    api.reach(&at.binding, json!({})).await;
    say(&format!("{} is back", at.binding.name));

    heading("Creating a namespace");
    api.apply(namespace("team-a")).await;
    let [uids, label] = api.reach_share("team-a").await;
    say(&format!("team-a has the UIDs {uids} and the SELinux label {label}"));
}
