//! Compiles and evaluates CEL expressions, with limits on their size, depth and loops.

use cel::{
    ExecutionError, IdedExpr,
    common::ast::{EntryExpr, Expr},
};

use crate::{
    any_origin::{self, STAND_INS},
    environment::{ENV, NAMESPACES, Scope},
    lint::{self, EffectKind},
    suggest::did_you_mean,
};

const MAX_BYTES: usize = 4096;
const MAX_DEPTH: u16 = 32;
/// Each further level of loops would multiply the cost by the length of a list.
const MAX_NESTED_LOOPS: u8 = 2;
/// The stack size of the parser's thread. The parser takes a dozen frames for each level of nesting.
const PARSER_STACK_BYTES: usize = 32 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct CompileError {
    pub line: i64,
    pub column: i64,
    pub message: String,
}

impl From<String> for CompileError {
    fn from(message: String) -> Self {
        Self { line: 1, column: 1, message }
    }
}

pub struct Expression {
    tree: IdedExpr,
    /// The parts that cannot do what they say. They are only reported, so the expression keeps its meaning.
    pub mistakes: Vec<CompileError>,
}

impl Expression {
    /// `effects` says what the variable `effect` describes, if there is one.
    pub fn compile(source: &str, variables: &[&str], effects: Option<EffectKind>) -> Result<Self, CompileError> {
        if source.len() > MAX_BYTES {
            return Err(format!("it is longer than {MAX_BYTES} bytes").into());
        }
        let compile = || {
            let parsed =
                ENV.parser().max_recursion_depth(MAX_DEPTH).error_recovery_limit(1).parse_with_source_info(source);
            let (mut tree, source_info) = parsed.map_err(|failure| {
                let first = &failure.errors[0];
                let message =
                    if first.msg.to_lowercase().contains("recursion") { too_deep() } else { first.msg.clone() };
                CompileError { line: first.pos.0.max(1) as i64, column: first.pos.1.max(1) as i64, message }
            })?;
            let locate = |(id, message): (u64, String)| {
                let before =
                    source_info.offset_for(id).and_then(|(start, _)| source.get(..start as usize)).unwrap_or_default();
                let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
                CompileError { line: before.split('\n').count() as i64, column: column as i64, message }
            };
            check(&tree, &mut variables.to_vec(), 0, 0).map_err(locate)?;
            let mistakes = lint::mistakes(&mut tree, effects).into_iter().map(locate).collect();
            any_origin::widen(&mut tree);
            Ok(Self { tree, mistakes })
        };
        std::thread::scope(|scope| {
            let parser = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES).spawn_scoped(scope, compile);
            parser
                .ok()
                .and_then(|parser| parser.join().ok())
                .unwrap_or_else(|| Err("the parser failed".to_owned().into()))
        })
    }

    pub fn mentions(&self, variable: &str) -> bool {
        self.tree.references().has_variable(variable)
    }

    /// Whether the value can be another one by the time that the effect is sent.
    pub fn depends_on_sending(&self) -> bool {
        self.mentions("now") || self.mentions(STAND_INS[0])
    }

    pub fn evaluate_bool(&self, scope: &Scope) -> Result<bool, String> {
        match self.evaluate(scope)? {
            cel::Value::Bool(value) => Ok(value),
            _ => Err("it is neither true nor false".into()),
        }
    }

    pub fn evaluate_string(&self, scope: &Scope) -> Result<String, String> {
        match self.evaluate(scope)? {
            cel::Value::String(text) => Ok(text.to_string()),
            _ => Err("it is not a string".into()),
        }
    }

    fn evaluate(&self, scope: &Scope) -> Result<cel::Value, String> {
        scope.resolve(&self.tree).map_err(|error| match error {
            ExecutionError::NoSuchKey(_) | ExecutionError::NoSuchOverload(_) => error.to_string(),
            ExecutionError::UndeclaredReference(name) => format!("there is no function {name}"),
            // The other errors quote their operands, which may be secret.
            ExecutionError::FunctionError { function, .. } if function == "timezone" => {
                "its time zone is unknown".into()
            }
            ExecutionError::FunctionError { function, .. } => format!("the function {function} refuses its arguments"),
            ExecutionError::IndexOutOfBounds(_) => "it reads past the end of a list".into(),
            ExecutionError::DivisionByZero(_) | ExecutionError::RemainderByZero(_) => "it divides by zero".into(),
            _ => "an operator is applied to a value of the wrong type".into(),
        })
    }
}

fn too_deep() -> String {
    format!("it is nested more than {MAX_DEPTH} deep")
}

/// Checks the variable names, depth and loop nesting of an expression. The error has the id of the node at fault.
fn check<'a>(tree: &'a IdedExpr, known: &mut Vec<&'a str>, depth: u16, loops: u8) -> Result<(), (u64, String)> {
    const TYPES: [&str; 10] = ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];
    let parts: Vec<&IdedExpr> = match &tree.expr {
        _ if depth > MAX_DEPTH => return Err((tree.id, too_deep())),
        Expr::Ident(name)
            if name.starts_with('@')
                || NAMESPACES.contains(&&**name)
                || known.contains(&&**name)
                || TYPES.contains(&&**name) =>
        {
            Vec::new()
        }
        Expr::Ident(name) => {
            let advice = did_you_mean(name, known.iter().copied());
            return Err((tree.id, format!("there is no variable {name} here, only {}{advice}", known.join(", "))));
        }
        Expr::Comprehension(_) if loops == MAX_NESTED_LOOPS => {
            return Err((tree.id, format!("it nests more than {MAX_NESTED_LOOPS} loops")));
        }
        Expr::Comprehension(each) => {
            check(&each.iter_range, known, depth + 1, loops)?;
            let outer = known.len();
            known.extend([&each.iter_var].into_iter().chain(&each.iter_var2).map(String::as_str));
            check(&each.loop_step, known, depth + 1, loops + 1)?;
            known.truncate(outer);
            Vec::new()
        }
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).collect(),
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Select(select) => vec![&select.operand],
        Expr::Map(map) => {
            let entries = map
                .entries
                .iter()
                .filter_map(|entry| if let EntryExpr::MapEntry(entry) = &entry.expr { Some(entry) } else { None });
            entries.flat_map(|entry| [&entry.key, &entry.value]).collect()
        }
        Expr::Struct(_) => return Err((tree.id, "protobuf message types are not supported".into())),
        Expr::Literal(_) | Expr::Unspecified => Vec::new(),
    };
    parts.into_iter().try_for_each(|part| check(part, known, depth + 1, loops))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn evaluate(source: &str) -> Result<bool, String> {
        let expression = Expression::compile(source, &["a", "now"], None)
            .map_err(|error| format!("{}:{}: {}", error.line, error.column, error.message))?;
        let a = json!({"n": 1, "list": [1, 2], "password": "hunter2"});
        expression.evaluate_bool(&Scope::of([("a", &a)]).at("2030-01-05T23:30:00Z".parse().unwrap()))
    }

    #[test]
    fn expressions_see_numbers_optional_fields_and_local_time() {
        for source in [
            "a.n + 1 == 2",
            "a.?b.c.orValue('none') == 'none'",
            "a.list.all(x, a.list.exists(y, x == y))",
            "now.getDayOfWeek() == 6 && now.getDayOfWeek('Europe/Berlin') == 0",
            "a.password.matches('^h.*2$')",
            "'A/b'.lowerAscii().split('/') == ['a', 'b'] && strings.quote('a').size() == 3",
            &format!("{}true", "1 == 1 && ".repeat(200)),
            &format!("{}1 == 30", "1 + ".repeat(29)),
        ] {
            assert_eq!(evaluate(source), Ok(true), "{source}");
        }
    }

    #[test]
    fn a_compile_error_has_a_position_and_a_failure_quotes_no_value() {
        for (source, error) in [
            ("a.n ==\n  == 1", "2:3: Syntax error"),
            ("", "1:1: Syntax error"),
            ("true &&\n objet.n == 1", "2:2: there is no variable objet here, only a, now"),
            ("a.list.all(x, true) && x", "1:24: there is no variable x"),
            ("a.list.all(x, a.list.all(y, a.list.all(z, true)))", "it nests more than 2 loops"),
            (&format!("{}true{}", "(".repeat(2000), ")".repeat(2000)), "it is nested more than 32 deep"),
            (&format!("{}1 == 1", "1+".repeat(2000)), "it is nested more than 32 deep"),
            (&" ".repeat(4097), "it is longer than 4096 bytes"),
            ("a.missing", "No such key: missing"),
            ("now.getHours(a.password) == 1", "its time zone is unknown"),
            ("a.n", "it is neither true nor false"),
            ("int(a.password) > 0", ""),
            ("a.password - 1 > 0", ""),
        ] {
            let actual = evaluate(source).unwrap_err();
            assert!(actual.contains(error) && !actual.contains("hunter2"), "{source:.40}: {actual}");
        }
    }
}
