//! Identities with less than an administrator's rights.

use davit_contract::Kind;
use kube::api::PostParams;
use serde_json::{Value, json};

use crate::{Stage, objects::*};

const ACCOUNT: Kind = Kind::new("v1", "ServiceAccount");
const RBAC: &str = "rbac.authorization.k8s.io/v1";

impl Stage {
    /// Makes one in the namespace `default`, and returns a token for it.
    pub async fn service_account(&self, name: &str) -> String {
        self.apply(
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": "default", "name": name}}),
        )
        .await;
        self.token_of("default", name).await
    }

    pub async fn token_of(&self, namespace: &str, name: &str) -> String {
        let (accounts, request) = (self.of(&ACCOUNT, Some(namespace)), json!({"spec": {"expirationSeconds": 86_400}}));
        let issued: Value = accounts.create_subresource("token", name, &PostParams::default(), &request).await.unwrap();
        issued["status"]["token"].as_str().unwrap().into()
    }

    /// Makes a service account, and returns the path of a kubeconfig for it.
    pub async fn kubeconfig_of(&self, account: &str) -> String {
        self.kubeconfig_with(account, &self.service_account(account).await)
    }

    pub fn kubeconfig_with(&self, account: &str, token: &str) -> String {
        let config: Value = serde_json::from_slice(&std::fs::read(self.kubeconfig()).unwrap()).unwrap();
        let users = json!({"users": [{"name": "admin", "user": {"token": token}}]});
        self.file(&format!("{account}.kubeconfig"), config.with(users).to_string())
    }

    /// Gives a service account exactly these rules, in all namespaces.
    pub async fn allow(&self, account: &str, rules: Value) {
        let named = |kind| json!({"apiVersion": RBAC, "kind": kind, "metadata": {"name": account}});
        self.apply(named("ClusterRole").with(json!({"rules": rules}))).await;
        let subjects = json!([{"kind": "ServiceAccount", "namespace": "default", "name": account}]);
        self.apply(
            named("ClusterRoleBinding")
                .with(json!({"roleRef": {"kind": "ClusterRole", "name": account}, "subjects": subjects})),
        )
        .await;
    }
}
