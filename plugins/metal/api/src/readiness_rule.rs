//! The ServerReadinessRule kind, which taints the Servers that lack some conditions.

use davit_sdk::{Conditions, Metadata, Selector, Truth, is_default, open_enum, stable_hash};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Taint, kind};

kind!(ServerReadinessRule = "ServerReadinessRule", ReadinessRuleSpec, ReadinessRuleStatus);

const BOOTSTRAP_COMPLETED: &str = "readiness.metal.ironcore.dev/bootstrap-completed-";
/// The room that an annotation's key leaves for a rule's name.
const MAX_NAME_BYTES: usize = 43;

/// Which Servers need which conditions. A rule cannot be edited.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadinessRuleSpec {
    /// Selects the Servers. An empty selector selects all.
    #[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "serverSelector cannot be changed"}]))]
    pub server_selector: Selector,
    /// The conditions that a Server must have.
    #[schemars(length(min = 1, max = 32), extend(
        "x-kubernetes-list-type" = "map",
        "x-kubernetes-list-map-keys" = ["type"],
        "x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "conditions cannot be changed"}],
    ))]
    pub conditions: Vec<RequiredCondition>,
    /// The taint for a selected Server that lacks one of the conditions.
    #[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "taint cannot be changed"}]))]
    pub taint: Taint,
    /// Continuous follows the conditions for ever. BootstrapOnly leaves a Server alone once it has met the rule.
    #[schemars(extend(
        "enum" = ["BootstrapOnly", "Continuous"],
        "x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "enforcementMode cannot be changed"}],
    ))]
    pub enforcement_mode: EnforcementMode,
}

open_enum!(EnforcementMode { BootstrapOnly, Continuous });

/// A condition of a Server, and the status that it must have. A missing condition has none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RequiredCondition {
    /// The condition's type.
    #[schemars(length(min = 1, max = 316))]
    pub r#type: String,
    /// True, False or Unknown.
    pub required_status: Truth,
}

/// The rule's observed state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadinessRuleStatus {
    /// Ready tells whether the rule is applied, or why not.
    #[serde(default, skip_serializing_if = "is_default")]
    pub conditions: Conditions,
}

/// What a rule says about one Server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleVerdict {
    /// The rule does not select the Server, or the Server has completed its bootstrap.
    Exempt,
    Met,
    Unmet,
}

impl RuleVerdict {
    /// Judges the Server that has this metadata and these conditions. A rule that is being deleted counts as met.
    pub fn of(rule: &ServerReadinessRule, server: &Metadata, conditions: &Conditions) -> Self {
        let has = |it: &RequiredCondition| {
            conditions.get(&it.r#type).is_some()
                && conditions.iter().all(|own| own.r#type != it.r#type || own.status == it.required_status)
        };
        let has_bootstrapped = rule.spec.enforcement_mode == EnforcementMode::BootstrapOnly
            && server.annotation(&bootstrap_annotation(rule)).is_some();
        let selector = &rule.spec.server_selector;
        if has_bootstrapped || selector.validate().is_err() || !selector.matches(&server.labels) {
            Self::Exempt
        } else if rule.metadata.is_deleting() || rule.spec.conditions.iter().all(has) {
            Self::Met
        } else {
            Self::Unmet
        }
    }
}

/// The annotation on a Server that has once met a `BootstrapOnly` rule. A long name is shortened to fit the key.
pub fn bootstrap_annotation(rule: &ServerReadinessRule) -> String {
    match rule.metadata.name.as_str() {
        name if name.len() <= MAX_NAME_BYTES => format!("{BOOTSTRAP_COMPLETED}{name}"),
        name => format!("{BOOTSTRAP_COMPLETED}{name:.26}-{:016x}", stable_hash(name)),
    }
}
