//! Service accounts and RBAC, for tests that need less than an administrator's rights.

use davit_contract::Kind;
use kube::api::PostParams;
use serde_json::{Value, json};

use crate::{Stage, eventually, objects::*};

const ACCOUNT: Kind = Kind::new("v1", "ServiceAccount");
const REVIEW: Kind = Kind::new("authorization.k8s.io/v1", "SubjectAccessReview");
const RBAC: &str = "rbac.authorization.k8s.io/v1";

impl Stage {
    /// Creates a service account in the namespace `default`, and returns a token for it.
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

    /// Returns the path of a kubeconfig for a proxy that takes plain HTTP.
    pub fn kubeconfig_via(&self, proxy: impl std::fmt::Display) -> String {
        let config = json!({
            "current-context": "proxy",
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy"}}],
            "clusters": [{"name": "proxy", "cluster": {"server": format!("http://{proxy}")}}],
        });
        self.file("proxy.kubeconfig", config.to_string())
    }

    /// Gives a service account exactly these rules in all namespaces, and waits until the last rule takes effect.
    pub async fn allow(&self, account: &str, rules: Value) {
        let named = |kind| json!({"apiVersion": RBAC, "kind": kind, "metadata": {"name": account}});
        self.apply(named("ClusterRole").with(json!({"rules": rules}))).await;
        let subjects = json!([{"kind": "ServiceAccount", "namespace": "default", "name": account}]);
        self.apply(
            named("ClusterRoleBinding")
                .with(json!({"roleRef": {"kind": "ClusterRole", "name": account}, "subjects": subjects})),
        )
        .await;
        self.reach_permission(account, None, rules.as_array().and_then(|rules| rules.last()).unwrap()).await;
    }

    /// Waits until the API server's RBAC cache allows the service account the rule's first verb on its first resource.
    pub async fn reach_permission(&self, account: &str, namespace: Option<&str>, rule: &Value) {
        let (verb, user) = (&rule["verbs"][0], format!("system:serviceaccount:default:{account}"));
        let (group, resource) = (&rule["apiGroups"][0], &rule["resources"][0]);
        let spec = match &rule["nonResourceURLs"][0] {
            Value::Null => {
                json!({"resourceAttributes": {"namespace": namespace, "verb": verb, "group": group, "resource": resource}})
            }
            path => json!({"nonResourceAttributes": {"verb": verb, "path": path}}),
        };
        let review = object(&REVIEW.named(""), spec.with(json!({"user": user})));
        let (reviews, review) = (self.of(&REVIEW, None), serde_json::from_value(review).unwrap());
        eventually(async || {
            let answer = json!(reviews.create(&PostParams::default(), &review).await.unwrap());
            (answer["status"]["allowed"] == true).then_some(()).ok_or(format!("{user} lacks {rule}"))
        })
        .await;
    }
}
