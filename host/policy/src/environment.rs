//! The functions that expressions can call, and the variables of one evaluation.

use std::sync::{Arc, LazyLock};

use cel::{Context, Env, ExecutionError, IdedExpr};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::any_origin::STAND_INS;

/// The names that stand before the dot of a function such as `optional.of`.
pub const NAMESPACES: [&str; 2] = ["optional", "strings"];

pub static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    env.add_extension(cel::extensions::strings).expect("the extension declares nothing twice");
    Arc::new(env)
});

/// The variables of an evaluation.
pub struct Scope(Context<'static, 'static>);

impl Scope {
    pub fn of<'a>(variables: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Self {
        let mut context = Context::with_env(ENV.clone());
        variables.into_iter().for_each(|(name, value)| context.add_variable_from_value(name, from_json(value)));
        Self(context)
    }

    pub fn resolve(&self, expression: &IdedExpr) -> Result<cel::Value, ExecutionError> {
        self.0.resolve(expression)
    }

    pub fn with_origins(mut self, origins: Option<[String; 4]>) -> Self {
        for (name, origin) in STAND_INS.into_iter().zip(origins.into_iter().flatten()) {
            self.0.add_variable_from_value(name, from_json(&json!({"origin": origin})));
        }
        self
    }

    pub fn at(mut self, now: Timestamp) -> Self {
        let now = chrono::DateTime::from_timestamp_millis(now.as_millisecond()).unwrap_or_default();
        self.0.add_variable_from_value("now", cel::Value::Timestamp(now.fixed_offset()));
        self
    }
}

/// Converts JSON to CEL. The library's own conversion makes positive numbers unsigned, and then `n + 1` fails.
fn from_json(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(truth) => cel::Value::Bool(*truth),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| cel::Value::Float(number.as_f64().unwrap_or_default()), cel::Value::Int)
        }
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => cel::Value::List(Arc::new(items.iter().map(from_json).collect())),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, field)| (name.clone(), from_json(field)))
            .collect::<std::collections::HashMap<_, _>>()
            .into(),
    }
}
