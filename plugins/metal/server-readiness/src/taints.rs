//! Decides which taints the rules put on one Server, and which they take off. No I/O.

use davit_sdk::Stored;
use metal_api::{
    EnforcementMode, RuleVerdict, Server, ServerReadinessRule, Taint, bootstrap_annotation, names,
    record::{Record, annotate},
};
use serde::{Deserialize, Serialize};

/// The taints that rules have put on a Server. They can thus be removed when no rule selects the Server any more.
#[derive(Default, Serialize, Deserialize)]
struct RuleTaints(Vec<Taint>);

impl Record for RuleTaints {
    const ANNOTATION: &str = "davit.dev/readiness-taints";
}

pub fn apply(rules: &[Stored<ServerReadinessRule>], server: &mut Server) {
    if names::is_ignored(server) || server.metadata.is_deleting() {
        return;
    }
    let (mut wanted, RuleTaints(mut unwanted)) = (Vec::new(), RuleTaints::of(server).unwrap_or_default());
    for rule in rules {
        match RuleVerdict::of(rule, &server.metadata, &server.status.conditions) {
            _ if names::is_ignored(&**rule) && !rule.metadata.is_deleting() => {
                if contains(&server.spec.taints, &rule.spec.taint) && contains(&unwanted, &rule.spec.taint) {
                    insert(&mut wanted, &rule.spec.taint);
                }
            }
            RuleVerdict::Exempt => {}
            RuleVerdict::Unmet => insert(&mut wanted, &rule.spec.taint),
            RuleVerdict::Met => {
                unwanted.push(rule.spec.taint.clone());
                if rule.spec.enforcement_mode == EnforcementMode::BootstrapOnly && !rule.metadata.is_deleting() {
                    annotate(&mut server.metadata, &bootstrap_annotation(rule), Some("true"));
                }
            }
        }
    }
    server.spec.taints.retain(|taint| contains(&wanted, taint) || !contains(&unwanted, taint));
    wanted.iter().for_each(|taint| insert(&mut server.spec.taints, taint));
    if wanted.is_empty() {
        annotate(&mut server.metadata, RuleTaints::ANNOTATION, None);
    } else {
        RuleTaints(wanted).store(&mut server.metadata);
    }
}

fn contains(taints: &[Taint], taint: &Taint) -> bool {
    taints.iter().any(|other| other.is_same_as(taint))
}

fn insert(taints: &mut Vec<Taint>, taint: &Taint) {
    if !contains(taints, taint) {
        taints.push(taint.clone());
    }
}
