//! Finds the parts of an expression that cannot do what they say, without an effect to try them on.

mod calls;
mod comparisons;

use cel::{IdedExpr, common::ast::Expr};

use crate::{
    suggest::did_you_mean,
    syntax::{field_of_effect, operands},
};

/// The effects that a rule matches.
#[derive(Clone, Copy, PartialEq)]
pub enum EffectKind {
    Objects,
    Redfish,
    Http,
}

impl EffectKind {
    fn fields(self) -> &'static [&'static str] {
        match self {
            Self::Objects => &["verb", "namespace", "name", "before", "after"],
            Self::Redfish => &["method", "origin", "path", "body", "does"],
            Self::Http => &["method", "origin", "path", "body"],
        }
    }
}

/// Returns each mistake, with the id of the node that has it.
pub fn mistakes(node: &mut IdedExpr, effects: Option<EffectKind>) -> Vec<(u64, String)> {
    let mut found: Vec<_> = operands(node).into_iter().flat_map(|operand| mistakes(operand, effects)).collect();
    if let Some((field, known)) = field_of_effect(node).zip(effects.map(EffectKind::fields))
        && !known.contains(&field)
    {
        let advice = did_you_mean(field, known.iter().copied());
        found.push((node.id, format!("effect has no field {field} in this rule, only {}{advice}", known.join(", "))));
    }
    if let Expr::Call(call) = &node.expr {
        found.extend(calls::mistake(call).map(|message| (node.id, message)));
        found.extend(comparisons::mistakes(call, effects == Some(EffectKind::Redfish)));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::EffectKind::{self, *};
    use crate::expression::Expression;

    fn mistakes(source: &str, effects: EffectKind) -> Vec<String> {
        let expression = Expression::compile(source, &["plugin", "object", "effect", "now"], Some(effects)).unwrap();
        expression.mistakes.into_iter().map(|mistake| mistake.message).collect()
    }

    #[test]
    fn each_mistake_is_named_with_its_likely_correction() {
        for (effects, source, advice) in [
            (Redfish, "effect.path.endsWith('ComputerSystem.Reset')", "did you mean 'computersystem.reset'?"),
            (Redfish, "effect.path in ['/redfish/v1/systems/1/']", "did you mean '/redfish/v1/systems/1'?"),
            (Redfish, "effect['path'].startsWith('redfish')", "did you mean '/redfish'?"),
            (Redfish, "effect.path.matches('Reset$')", "(?i)"),
            (Redfish, "'post' != effect.method", "did you mean POST?"),
            (Redfish, "effect.origin == '10.0.0.1'", "such as https://"),
            (Redfish, "effect.origin.endsWith('.Example:443')", "did you mean '.example:443'?"),
            (Redfish, "'poweroff' in effect.does", "did you mean power-off?"),
            (Redfish, "effect.does == 'restart'", "'restart' in effect.does"),
            (Redfish, "has(effect.bdy)", "did you mean body?"),
            (Objects, "effect.path == '/a'", "no field path"),
            (Objects, "effect.verb == 'update'", "create, patch, patch-status, delete"),
            (Objects, "effect.name == 7", "is text"),
            (Objects, "plugin == 'Server'", "did you mean 'server'?"),
            (Objects, "now.getDayOfWeek() == 7", "from 0 to 6"),
            (Objects, "now.getDayOfWeek() in ['Sunday']", "from 0 to 6"),
            (Objects, "now.getHours('Europe/Berln') > 1", "unknown time zone Europe/Berln"),
            (Objects, "plugin.startswith('a')", "did you mean startsWith?"),
            (Objects, "object.a.exist(x, true)", "did you mean exists?"),
            (Objects, "plugin.matches('(')", "matches"),
            (Objects, "now > timestamp('tomorrow')", "timestamp"),
        ] {
            let source = source.replace("(x, ", "(plugin, ");
            let found = mistakes(&source, effects);
            assert!(matches!(&found[..], [only] if only.contains(advice)), "{source}: {found:?}");
        }
    }

    #[test]
    fn a_sound_expression_has_no_mistake() {
        for (effects, source) in [
            (Redfish, "effect.path.matches('(?i)Reset$') && effect.path.matches('^\\\\S+[A-Za-z]')"),
            (Redfish, "effect.path.contains('/actions/') && effect.origin.startsWith('https://10.')"),
            (Redfish, "effect.origin in ['https://bmc.example/', 'http://[::1]:80'] && 'erase' in effect.does"),
            (Redfish, "effect.body.?ResetType.or(optional.of('a')).orValue('') == 'ForceOff'"),
            (Http, "effect.path == '/Items/' && effect.method.startsWith('P')"),
            (Objects, "object.items.exists(effect, effect.colour == 1) && object.?a.optMap(a, a + 1).hasValue()"),
            (Objects, "now.getHours('+02:00') in [0, 23] && now - duration('1h') > timestamp('2030-01-01T00:00:00Z')"),
            (Objects, "size(plugin.split('-')) > int('1') && type(object) == map"),
        ] {
            assert_eq!(mistakes(source, effects), [""; 0], "{source}");
        }
    }
}
