//! A selector matches exactly what all of its parts match, and an invalid one matches nothing.

use davit_contract::{Labels, Requirement, Selector};

pub fn check(text: &str) {
    let Ok((selector, labels)) = serde_json::from_str::<(Selector, Labels)>(text) else { return };
    let alone = |requirement: Requirement| Selector { match_expressions: vec![requirement], ..Selector::default() };
    if selector.validate().is_err() {
        return assert!(!selector.matches(&labels));
    }
    let pairs = selector.match_labels.iter().map(|(key, value)| Selector::label(key, value));
    let mut parts = pairs.chain(selector.match_expressions.iter().cloned().map(alone));
    assert_eq!(selector.matches(&labels), parts.all(|part| part.matches(&labels)));

    for requirement in selector.match_expressions {
        let opposites = ["In", "NotIn", "Exists", "DoesNotExist"];
        let position = opposites.iter().position(|operator| *operator == requirement.operator).unwrap();
        let opposite = Requirement { operator: opposites[position ^ 1].into(), ..requirement.clone() };
        assert_ne!(alone(requirement).matches(&labels), alone(opposite).matches(&labels));
    }
}
