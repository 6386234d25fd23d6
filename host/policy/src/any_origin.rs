//! Makes each test of `effect.origin` true if it is true for any name of that origin.
//!
//! A server has a name and an address, and a default port can be left out. Evaluating the whole rule once for each
//! would turn "deny all but this name" into "deny everything", so only the tests themselves are widened.

use cel::{
    IdedExpr,
    common::ast::{CallExpr, Expr, LiteralValue, operators},
};
use davit_address::Origin;

use crate::syntax::{field_of_effect, operands, text};

/// The variables that stand in for `effect`, each with one spelling as its `origin`. No rule can spell these names.
/// They must not start with `@`, since the library leaves such names out of an expression's references.
pub const STAND_INS: [&str; 4] = ["effect#0", "effect#1", "effect#2", "effect#3"];

const COMPARISONS: [&str; 3] = [operators::EQUALS, operators::NOT_EQUALS, operators::IN];
const TEXT_TESTS: [&str; 4] = ["contains", "endsWith", "matches", "startsWith"];

/// Rewrites each innermost test of `effect.origin` into an alternative over the [`STAND_INS`].
pub fn widen(node: &mut IdedExpr) {
    operands(node).into_iter().for_each(widen);
    let mut test = node.clone();
    let Expr::Call(call) = &mut test.expr else { return };
    if COMPARISONS.contains(&&*call.func_name) {
        if call.args.iter().any(|operand| field_of_effect(operand) == Some("origin")) {
            call.args.iter_mut().for_each(normalise_literals);
        }
    } else if !TEXT_TESTS.contains(&&*call.func_name) {
        return;
    }
    let is_negated = call.func_name == operators::NOT_EQUALS;
    if is_negated {
        call.func_name = operators::EQUALS.into();
    }
    let [first, others @ ..] = STAND_INS.map(|name| {
        let mut alternative = test.clone();
        replace_effect(&mut alternative, name);
        alternative
    });
    if first != test {
        // Only the first spelling can make the test fail. An error with another one counts as false.
        let is_true = |test| not(apply(operators::NOT_STRICTLY_FALSE, [not(test)]));
        let any = others.into_iter().fold(first, |any, test| apply(operators::LOGICAL_OR, [any, is_true(test)]));
        *node = if is_negated { not(any) } else { any };
    }
}

/// Gives the origins in a literal or in a list of literals their full spelling.
fn normalise_literals(node: &mut IdedExpr) {
    if let Some(Ok(origin)) = text(node).map(str::parse::<Origin>) {
        let [full, _] = origin.spellings();
        node.expr = Expr::Literal(LiteralValue::String(full.into()));
    } else if let Expr::List(list) = &mut node.expr {
        list.elements.iter_mut().for_each(normalise_literals);
    }
}

fn replace_effect(node: &mut IdedExpr, stand_in: &str) {
    if field_of_effect(node) == Some("origin") {
        operands(node)[0].expr = Expr::Ident(stand_in.into());
    } else {
        operands(node).into_iter().for_each(|operand| replace_effect(operand, stand_in));
    }
}

fn not(operand: IdedExpr) -> IdedExpr {
    apply(operators::LOGICAL_NOT, [operand])
}

fn apply<const N: usize>(operator: &str, args: [IdedExpr; N]) -> IdedExpr {
    IdedExpr { id: 0, expr: Expr::Call(CallExpr { func_name: operator.into(), target: None, args: args.into() }) }
}
