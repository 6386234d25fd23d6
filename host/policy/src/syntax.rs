//! Reads the syntax tree of a CEL expression.

use cel::{
    IdedExpr,
    common::ast::{EntryExpr, Expr, LiteralValue, operators},
};

pub const EFFECT: &str = "effect";

/// Returns the node's operands, except those in which a loop's variable hides `effect`.
pub fn operands(node: &mut IdedExpr) -> Vec<&mut IdedExpr> {
    match &mut node.expr {
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Expr::Comprehension(each) => {
            let hides_effect = each.iter_var == EFFECT || each.accu_var == EFFECT;
            let inner = [&mut each.loop_step, &mut each.result].into_iter().filter(|_| !hides_effect);
            [&mut each.iter_range, &mut each.accu_init].into_iter().chain(inner).collect()
        }
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => {
            let entries = map.entries.iter_mut().filter_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => Some([&mut entry.key, &mut entry.value]),
                EntryExpr::StructField(_) => None,
            });
            entries.flatten().collect()
        }
        Expr::Select(select) => vec![&mut select.operand],
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Vec::new(),
    }
}

/// Returns the node's text if it is a string literal.
pub fn text(node: &IdedExpr) -> Option<&str> {
    if let Expr::Literal(LiteralValue::String(text)) = &node.expr { Some(text.inner()) } else { None }
}

/// Returns `x` for `effect.x`, `effect.?x`, `effect['x']` and `has(effect.x)`.
pub fn field_of_effect(node: &IdedExpr) -> Option<&str> {
    const SELECTORS: [&str; 3] = [operators::INDEX, operators::OPT_INDEX, operators::OPT_SELECT];
    let (operand, field) = match &node.expr {
        Expr::Select(select) => (&*select.operand, select.field.as_str()),
        Expr::Call(call) if SELECTORS.contains(&&*call.func_name) => (call.args.first()?, text(call.args.get(1)?)?),
        _ => return None,
    };
    matches!(&operand.expr, Expr::Ident(name) if name == EFFECT).then_some(field)
}
