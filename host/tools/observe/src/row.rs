//! The summary that is shown of an object.

use davit_contract::{Condition, Conditions, Kind, Labels, ObjectRef, Resource, Truth};
use jiff::Timestamp;
use metal_api::{Blocker, Bmc, READY, Server, health::HEALTHY};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    facts::{self, Fact},
    words::{capitalised, spelled_out},
};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    pub labels: Labels,
    pub state: String,
    pub power: String,
    pub claim: Option<String>,
    pub claim_namespace: Option<String>,
    /// The Server or BMC that the object is about, with its kind.
    pub machine: Option<String>,
    /// The status of the Ready condition, from which `reason` and `message` come too.
    pub ready: Option<bool>,
    pub reason: String,
    pub message: String,
    /// Whether the object is not ready because of a fault.
    pub stuck: bool,
    /// Whether it waits for a Policy, an approval or its turn in a rollout, as somebody has meant it to.
    pub waiting: bool,
    pub health: Option<Condition>,
    pub facts: Vec<Fact>,
    #[serde(skip)]
    pub links: Links,
    #[serde(skip)]
    pub created: Option<Timestamp>,
}

/// The objects that an object refers to.
#[derive(Clone, Debug, PartialEq)]
pub struct Links {
    pub machine: Option<ObjectRef>,
    /// The controller, if it is cluster-scoped, as flows and Sets are.
    pub owner: Option<ObjectRef>,
    /// The name of the BMCSecret with which it logs in.
    pub login: Option<String>,
}

impl Links {
    fn of(object: &Value) -> Self {
        let text = |pointer: &str| object.pointer(pointer)?.as_str();
        let machines = [(Server::KIND, "serverRef"), (Bmc::KIND, "bmcRef"), (Bmc::KIND, "BMCRef")];
        let mut owners = object["metadata"]["ownerReferences"].as_array().into_iter().flatten();
        let owner = owners.find(|it| it["controller"] == true).and_then(|it| {
            let [api_version, kind] = ["apiVersion", "kind"].map(|field| it[field].as_str().map(str::to_owned));
            Some(Kind { api_version: api_version?.into(), kind: kind?.into() }.named(it["name"].as_str()?))
        });
        Self {
            machine: machines.iter().find_map(|(kind, field)| Some(kind.named(text(&format!("/spec/{field}/name"))?))),
            owner,
            login: text("/spec/bmcSecretRef/name").or(text("/spec/bmc/bmcSecretRef/name")).map(Into::into),
        }
    }
}

impl Row {
    pub fn new(target: ObjectRef, object: &Value) -> Self {
        let (metadata, status, claim) = (&object["metadata"], &object["status"], &object["spec"]["serverClaimRef"]);
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let conditions = Conditions::deserialize(&status["conditions"]).unwrap_or_default();
        let (ready, links) = (conditions.get(READY), Links::of(object));
        let (reason, message) = ready.map(|it| (it.reason.clone(), it.message.clone())).unwrap_or_default();
        let blocker = Blocker::of(&conditions);
        let waiting = blocker.is_some()
            && (blocker == Some(Blocker::Rollout) || reason == "ApprovalNeeded" || holding_rule(&message).is_some());
        Self {
            facts: facts::of(&target.kind.kind, object),
            api_version: target.kind.api_version.into(),
            kind: target.kind.kind.into(),
            namespace: target.namespace,
            name: target.name,
            labels: Labels::deserialize(&metadata["labels"]).unwrap_or_default(),
            state: text(status.get("state").unwrap_or(&status["phase"])),
            power: text(&status["powerState"]),
            claim: claim["name"].as_str().map(Into::into),
            claim_namespace: claim["namespace"].as_str().map(Into::into),
            machine: links.machine.as_ref().map(ObjectRef::to_string),
            ready: ready.map(Condition::holds),
            reason,
            message,
            stuck: blocker.is_some() && !waiting,
            waiting,
            health: conditions.get(HEALTHY).cloned(),
            links,
            created: Timestamp::deserialize(&metadata["creationTimestamp"]).ok(),
        }
    }

    pub fn key(&self) -> ObjectRef {
        let kind = Kind { api_version: self.api_version.clone().into(), kind: self.kind.clone().into() };
        kind.object(self.namespace.as_deref(), &self.name)
    }

    /// The claim that holds a Server, as `namespace/name`.
    pub fn tenant(&self) -> Option<String> {
        Some(format!("{}/{}", self.claim_namespace.as_deref().unwrap_or_default(), self.claim.as_ref()?))
    }

    /// The state, the power and the tenant, as far as the object has them.
    pub fn headline(&self) -> String {
        let tenant = self.tenant().map(|tenant| format!("claimed by {tenant}")).unwrap_or_default();
        let parts = [self.state.as_str(), &self.power, &tenant];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(", ")
    }

    /// What the Ready condition says. Where all is well and there is no state to explain, the reason says enough.
    pub fn verdict(&self) -> String {
        match self.ready {
            Some(true) if self.state.is_empty() => spelled_out(&self.reason),
            _ => capitalised(&self.message),
        }
    }

    /// The Healthy condition, if it reports a fault.
    pub fn fault(&self) -> Option<&Condition> {
        self.health.as_ref().filter(|it| it.status == Truth::False)
    }
}

/// The words `rule R of Policy P`, if the message says that such a rule holds an effect.
pub fn holding_rule(message: &str) -> Option<&str> {
    let rule = message.split_once("held by ")?.1.split_once(':')?.0;
    rule.starts_with("rule ").then_some(rule)
}
