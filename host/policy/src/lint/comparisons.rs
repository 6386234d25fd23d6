//! Finds comparisons of a variable with a literal that the variable can never match.

use std::ops::RangeInclusive;

use cel::{
    IdedExpr,
    common::ast::{CallExpr, Expr, LiteralValue, operators},
};
use davit_address::Origin;
use serde_json::json;

use crate::{
    consequence, redfish_path,
    suggest::did_you_mean,
    syntax::{field_of_effect, text},
};

#[derive(Clone, Copy, PartialEq)]
enum Test {
    Equals,
    StartsWith,
    EndsWith,
    Contains,
    Matches,
}

/// The values that a variable can have.
enum Domain {
    AnyText,
    LowerCase,
    RedfishPath,
    Origin,
    OneOf(Vec<String>),
    Consequences,
    Number(RangeInclusive<i64>),
}

/// Returns each mistake in the call, with the id of its literal.
pub fn mistakes(call: &CallExpr, is_redfish: bool) -> Vec<(u64, String)> {
    let variable = |node| domain(node, is_redfish);
    let comparisons = match (call.func_name.as_str(), call.target.as_deref(), &call.args[..]) {
        (operators::EQUALS | operators::NOT_EQUALS, _, [left, right]) => {
            vec![(variable(left), Test::Equals, right), (variable(right), Test::Equals, left)]
        }
        (operators::IN, _, [item, IdedExpr { expr: Expr::List(list), .. }]) => {
            list.elements.iter().map(|element| (variable(item), Test::Equals, element)).collect()
        }
        (operators::IN, _, [item, list]) if field_of_effect(list) == Some("does") => {
            let names = consequence::ALL.iter().filter_map(|it| json!(it).as_str().map(Into::into)).collect();
            vec![(Some(("an item of effect.does".into(), Domain::OneOf(names))), Test::Equals, item)]
        }
        ("startsWith", Some(target), [part]) => vec![(variable(target), Test::StartsWith, part)],
        ("endsWith", Some(target), [part]) => vec![(variable(target), Test::EndsWith, part)],
        ("contains", Some(target), [part]) => vec![(variable(target), Test::Contains, part)],
        ("matches", Some(target), [pattern]) => vec![(variable(target), Test::Matches, pattern)],
        _ => Vec::new(),
    };
    let mistake = |(variable, test, literal): (Option<(String, Domain)>, Test, &IdedExpr)| {
        let (name, domain) = variable.filter(|_| matches!(literal.expr, Expr::Literal(_)))?;
        Some((literal.id, format!("this never matches, since {name} {}", objection(&domain, test, literal)?)))
    };
    comparisons.into_iter().filter_map(mistake).collect()
}

/// Returns the name and the domain of a variable whose values are known.
fn domain(node: &IdedExpr, is_redfish: bool) -> Option<(String, Domain)> {
    let one_of = |values: &[&str]| Domain::OneOf(values.iter().map(ToString::to_string).collect());
    let is_named = |node: &IdedExpr, wanted: &str| matches!(&node.expr, Expr::Ident(name) if name == wanted);
    match &node.expr {
        _ if is_named(node, "plugin") => Some(("plugin".into(), Domain::LowerCase)),
        Expr::Select(select) if select.test => None,
        Expr::Call(call) if call.target.as_deref().is_some_and(|target| is_named(target, "now")) => {
            let range = match call.func_name.as_str() {
                "getMonth" => 0..=11,
                "getDate" => 1..=31,
                "getDayOfMonth" => 0..=30,
                "getDayOfWeek" => 0..=6,
                "getHours" => 0..=23,
                "getMinutes" => 0..=59,
                _ => return None,
            };
            Some((call.func_name.clone(), Domain::Number(range)))
        }
        _ => {
            let field = field_of_effect(node)?;
            let domain = match field {
                "path" if is_redfish => Domain::RedfishPath,
                "path" | "name" | "namespace" => Domain::AnyText,
                "origin" => Domain::Origin,
                "method" => one_of(&["POST", "PATCH", "PUT", "DELETE"]),
                "verb" => one_of(&["create", "patch", "patch-status", "delete"]),
                "does" => Domain::Consequences,
                _ => return None,
            };
            Some((format!("effect.{field}"), domain))
        }
    }
}

/// Says why no value of the domain passes the test, as the rest of a sentence that starts with the variable.
fn objection(domain: &Domain, test: Test, literal: &IdedExpr) -> Option<String> {
    let corrected =
        |what: &str, own: &str, right: String| (own != right).then(|| format!("{what}; did you mean '{right}'?"));
    match (domain, text(literal)) {
        (Domain::Number(range), _) => match &literal.expr {
            Expr::Literal(LiteralValue::Int(number)) if range.contains(number.inner()) => None,
            Expr::Literal(LiteralValue::Double(_) | LiteralValue::UInt(_)) => None,
            _ => Some(format!("gives a number from {} to {}", range.start(), range.end())),
        },
        (Domain::Consequences, item) => {
            Some(format!("is a list; did you mean '{}' in effect.does?", item.unwrap_or("restart")))
        }
        (_, None) => Some("is text".into()),
        (Domain::AnyText, _) => None,
        (Domain::OneOf(values), Some(own)) => {
            let passes = |value: &String| match test {
                Test::Equals => value == own,
                Test::StartsWith => value.starts_with(own),
                Test::EndsWith => value.ends_with(own),
                Test::Contains => value.contains(own),
                Test::Matches => true,
            };
            let advice = did_you_mean(own, values.iter().map(String::as_str));
            (!values.iter().any(passes)).then(|| format!("is one of {}{advice}", values.join(", ")))
        }
        (_, Some(pattern)) if test == Test::Matches => {
            needs_a_capital(pattern).then(|| "is in lower case; start the pattern with (?i)".into())
        }
        (Domain::Origin, Some(own)) if test == Test::Equals => {
            own.parse::<Origin>().err().map(|_| "is an origin such as https://192.0.2.1:443".into())
        }
        (Domain::Origin, Some(own)) if test == Test::StartsWith && !starts_like_a_url(&own.to_lowercase()) => {
            Some("starts with http:// or https://".into())
        }
        (Domain::Origin, Some(own)) => {
            let bare = own.strip_suffix('/').filter(|rest| !rest.is_empty() && !rest.ends_with(['/', ':']));
            corrected("is in lower case, without a final slash", own, bare.unwrap_or(own).to_lowercase())
        }
        (Domain::LowerCase, Some(own)) => corrected("is in lower case", own, own.to_lowercase()),
        (Domain::RedfishPath, Some(own)) => {
            corrected("is in lower case, without escapes, query or final slash", own, as_in_a_path(own, test))
        }
    }
}

/// Returns the text as a normalised path would have it at the place that is tested.
fn as_in_a_path(text: &str, test: Test) -> String {
    let mut part = redfish_path::normalise(text.split('?').next().unwrap_or_default());
    if text.ends_with('/') && matches!(test, Test::StartsWith | Test::Contains) {
        part.push('/');
    }
    if !part.is_empty() && !text.starts_with('/') && !matches!(test, Test::Equals | Test::StartsWith) {
        part.remove(0);
    }
    part
}

fn starts_like_a_url(text: &str) -> bool {
    ["http://", "https://"].iter().any(|scheme| scheme.starts_with(text) || text.starts_with(scheme))
}

/// Whether a regular expression without flags has a capital outside its escapes and brackets.
fn needs_a_capital(pattern: &str) -> bool {
    let (mut characters, mut is_in_brackets) = (pattern.chars(), false);
    while let Some(character) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '[' | '{' | '<' => is_in_brackets = true,
            ']' | '}' | '>' => is_in_brackets = false,
            'A'..='Z' if !is_in_brackets => return !pattern.contains("(?i"),
            _ => {}
        }
    }
    false
}
