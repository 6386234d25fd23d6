//! Finds calls that always fail, by making each with its literal arguments and with samples for the others.

use cel::{
    ExecutionError, IdedExpr,
    common::ast::{CallExpr, Expr, LiteralValue},
};
use jiff::Timestamp;

use crate::{
    environment::{NAMESPACES, Scope},
    suggest::did_you_mean,
};

/// The functions and macros that a message may suggest. The library has no way to list its own.
const SUGGESTED: &str = "all contains duration endsWith exists exists_one filter getDate getDayOfMonth getDayOfWeek \
    getDayOfYear getFullYear getHours getMinutes getMonth has hasValue indexOf int join lowerAscii map matches orValue \
    replace size split startsWith string substring timestamp trim upperAscii";

pub fn mistake(call: &CallExpr) -> Option<String> {
    let name = call.func_name.as_str();
    if !name.starts_with(char::is_alphabetic) {
        return None;
    }
    let node = |expr| IdedExpr { id: 0, expr };
    let is_literal = |operand: &IdedExpr| matches!(operand.expr, Expr::Literal(_));
    let sample_target = |target: &IdedExpr| match &target.expr {
        Expr::Ident(namespace) if NAMESPACES.contains(&&**namespace) => target.clone(),
        _ if name.starts_with("get") => node(Expr::Ident("now".into())),
        _ if name == "matches" => node(Expr::Literal(LiteralValue::String(String::new().into()))),
        _ => node(Expr::Literal(LiteralValue::Null)),
    };
    let sample = |arg: &IdedExpr| if is_literal(arg) { arg.clone() } else { node(Expr::Literal(LiteralValue::Null)) };
    let trial = CallExpr {
        func_name: name.into(),
        target: call.target.as_deref().map(sample_target).map(Box::new),
        args: call.args.iter().map(sample).collect(),
    };
    match Scope::of([]).at(Timestamp::UNIX_EPOCH).resolve(&node(Expr::Call(trial))).err()? {
        ExecutionError::UndeclaredReference(_) if SUGGESTED.split(' ').any(|known| known == name) => {
            Some(format!("{name} cannot be called in this way"))
        }
        ExecutionError::UndeclaredReference(_) => {
            Some(format!("there is no function {name}{}", did_you_mean(name, SUGGESTED.split(' '))))
        }
        // The message can quote only the rule's own literals, so it has no secret.
        ExecutionError::FunctionError { message, .. } if !call.args.is_empty() && call.args.iter().all(is_literal) => {
            Some(format!("{name} always fails: {}", message.split_whitespace().collect::<Vec<_>>().join(" ")))
        }
        _ => None,
    }
}
