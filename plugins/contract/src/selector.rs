//! Kubernetes label selectors.

use std::{collections::BTreeMap, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Labels = BTreeMap<String, String>;

/// Selects objects by label. Every part must match, so an empty selector matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct Selector {
    /// Labels that must have exactly these values.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub match_labels: Labels,
    /// Requirements on labels, all of which must be met.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub match_expressions: Vec<Requirement>,
}

/// A requirement on one label.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Requirement {
    /// The label's name.
    pub key: String,
    /// The test that the label must pass: In, NotIn, Exists or DoesNotExist.
    pub operator: String,
    /// The values to compare the label with. In and NotIn need at least one, and the other operators take none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "atomic"))]
    pub values: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SelectorError {
    #[error("the selector's operator {0:?} is not In, NotIn, Exists or DoesNotExist")]
    UnknownOperator(String),
    #[error("the selector's requirement on {0:?} needs at least one value")]
    MissingValues(String),
    #[error("the selector's requirement on {0:?} takes no values")]
    UnexpectedValues(String),
}

impl Requirement {
    fn is_met_by(&self, value: Option<&String>) -> Result<bool, SelectorError> {
        let listed = value.is_some_and(|value| self.values.contains(value));
        match (self.operator.as_str(), self.values.is_empty()) {
            ("In", false) => Ok(listed),
            ("NotIn", false) => Ok(!listed),
            ("Exists", true) => Ok(value.is_some()),
            ("DoesNotExist", true) => Ok(value.is_none()),
            ("In" | "NotIn", true) => Err(SelectorError::MissingValues(self.key.clone())),
            ("Exists" | "DoesNotExist", false) => Err(SelectorError::UnexpectedValues(self.key.clone())),
            _ => Err(SelectorError::UnknownOperator(self.operator.clone())),
        }
    }
}

impl Selector {
    pub fn label(key: &str, value: &str) -> Self {
        Self { match_labels: [(key.into(), value.into())].into(), match_expressions: Vec::new() }
    }

    pub fn validate(&self) -> Result<(), SelectorError> {
        self.match_expressions.iter().try_for_each(|requirement| requirement.is_met_by(None).map(drop))
    }

    /// Whether the labels meet every part of the selector. An invalid selector matches nothing.
    pub fn matches(&self, labels: &Labels) -> bool {
        self.matches_by(|key| labels.get(key))
    }

    /// Like [`Self::matches`], with a function that looks up a label's value by its name.
    pub fn matches_by<'a>(&self, label: impl Fn(&str) -> Option<&'a String>) -> bool {
        self.match_labels.iter().all(|(key, value)| label(key) == Some(value))
            && self.match_expressions.iter().all(|wanted| wanted.is_met_by(label(&wanted.key)) == Ok(true))
    }
}

/// Writes the selector in the syntax of `kubectl --selector`.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels = self.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
        let expressions =
            self.match_expressions.iter().map(|Requirement { key, operator, values }| match operator.as_str() {
                "Exists" => key.clone(),
                "DoesNotExist" => format!("!{key}"),
                _ => format!("{key} {} ({})", operator.to_lowercase(), values.join(",")),
            });
        f.write_str(&labels.chain(expressions).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn requiring(operator: &str, values: &[&str]) -> Selector {
        let values = values.iter().map(|value| value.to_string()).collect();
        let requirement = Requirement { key: "rack".into(), operator: operator.into(), values };
        Selector { match_expressions: vec![requirement], ..Selector::default() }
    }

    #[test]
    fn operators_follow_kubernetes_on_present_other_and_absent_labels() {
        let objects =
            [Selector::label("rack", "a").match_labels, Selector::label("rack", "b").match_labels, Labels::new()];
        for (selector, text, expected) in [
            (Selector::default(), "", [true, true, true]),
            (Selector::label("rack", "a"), "rack=a", [true, false, false]),
            (requiring("In", &["a", "c"]), "rack in (a,c)", [true, false, false]),
            (requiring("NotIn", &["a"]), "rack notin (a)", [false, true, true]),
            (requiring("Exists", &[]), "rack", [true, true, false]),
            (requiring("DoesNotExist", &[]), "!rack", [false, false, true]),
        ] {
            assert_eq!(selector.to_string(), text);
            assert_eq!(objects.each_ref().map(|labels| selector.matches(labels)), expected, "{text}");
        }
    }

    #[test]
    fn an_invalid_selector_matches_nothing_and_says_why() {
        for (selector, error) in [
            (requiring("notin", &["a"]), SelectorError::UnknownOperator("notin".into())),
            (requiring("NotIn", &[]), SelectorError::MissingValues("rack".into())),
            (requiring("DoesNotExist", &["a"]), SelectorError::UnexpectedValues("rack".into())),
        ] {
            assert!(!selector.matches(&Labels::new()));
            assert_eq!(selector.validate(), Err(error));
        }
    }
}
