//! Compiles one rule of a Policy, and evaluates it for an effect.

use std::time::Duration;

use davit_api::{Mode, Problem, RuleSpec};
use davit_contract::{Kind, parse_duration};
use parking_lot::Mutex;
use serde_json::Value;

use crate::{
    effect::{Effect, EffectTarget},
    expression::{CompileError, Expression, Scope},
    limit::LimitCounter,
    redfish_path,
};

const VARIABLES: [&str; 5] = ["plugin", "object", "effect", "subjects", "now"];
const MEMBER: &str = "member";
const MAX_WINDOW: Duration = Duration::from_secs(7 * 24 * 3600);

pub struct Rule {
    pub(crate) policy: String,
    pub(crate) mode: Mode,
    pub(crate) spec: RuleSpec,
    pub(crate) compiled: Result<Compiled, Problem>,
    pub(crate) counter: Mutex<LimitCounter>,
    kind: Option<Kind>,
}

pub(crate) struct Compiled {
    when: Option<Expression>,
    action: Action,
}

enum Action {
    Deny,
    Limit { max: usize, counts: Expression, per: Option<Expression> },
    Rate { max: usize, window: Duration },
}

/// What a rule requires of an effect that it matches.
pub(crate) enum Requirement {
    Nothing,
    Deny,
    /// The rule cannot be evaluated, for this reason.
    Failure(String),
    /// The effect needs a slot in this group of a limit.
    Slot {
        group: String,
        max: usize,
    },
    /// The effect needs room in a rate.
    Rate {
        max: usize,
        window: Duration,
    },
}

impl Rule {
    pub(crate) fn new(policy: &str, mode: Mode, spec: RuleSpec) -> Self {
        let compiled = compile(&spec).map_err(|(field, CompileError { line, column, message })| Problem {
            rule: spec.name.clone(),
            field: field.into(),
            line,
            column,
            message,
        });
        Self {
            policy: policy.into(),
            mode,
            kind: spec.objects.as_ref().map(Kind::from),
            compiled,
            spec,
            counter: Mutex::default(),
        }
    }

    /// Returns the kind whose objects this rule counts, if the rule is a valid limit.
    pub fn counted_kind(&self) -> Option<&Kind> {
        self.kind.as_ref().filter(|_| matches!(self.compiled, Ok(Compiled { action: Action::Limit { .. }, .. })))
    }

    pub(crate) fn window(&self) -> Option<Duration> {
        if let Ok(Compiled { action: Action::Rate { window, .. }, .. }) = self.compiled { Some(window) } else { None }
    }

    /// Whether the rule's `when` uses this variable. The caller need not load a variable that no rule uses.
    pub fn mentions(&self, variable: &str) -> bool {
        self.when().is_some_and(|when| when.mentions(variable))
    }

    /// Whether the rule looks at the time or the origin, and so must be asked again when the effect is sent.
    pub fn depends_on_sending(&self) -> bool {
        self.when().is_some_and(Expression::depends_on_sending)
    }

    pub fn is_enforced(&self) -> bool {
        self.mode == Mode::Enforce
    }

    fn when(&self) -> Option<&Expression> {
        self.compiled.as_ref().ok()?.when.as_ref()
    }

    pub(crate) fn matches(&self, target: EffectTarget) -> bool {
        match target {
            EffectTarget::Objects(kind) => self.kind.as_ref().is_some_and(|own| own.same_as(kind)),
            EffectTarget::Http => self.spec.http.is_some(),
            EffectTarget::Redfish(effect) => self.spec.redfish.as_ref().is_some_and(|redfish| {
                redfish.path.as_ref().is_none_or(|pattern| redfish_path::matches_segments(pattern, &effect.path))
            }),
        }
    }

    pub(crate) fn requirement(&self, effect: &Effect, scope: &Scope) -> Requirement {
        let Compiled { when, action } = match &self.compiled {
            Ok(compiled) => compiled,
            Err(problem) => return Requirement::Failure(format!("{} is invalid", problem.field)),
        };
        match (when.as_ref().map_or(Ok(true), |when| when.evaluate_bool(scope)), action, effect) {
            (Err(cause), ..) => Requirement::Failure(format!("when failed: {cause}")),
            (Ok(false), ..) | (_, Action::Limit { .. }, Effect::Redfish(_) | Effect::Http { .. }) => {
                Requirement::Nothing
            }
            (_, Action::Deny, _) => Requirement::Deny,
            (_, &Action::Rate { max, window }, _) => Requirement::Rate { max, window },
            (_, &Action::Limit { max, .. }, Effect::Object { after, .. }) => match self.group_of(after) {
                Ok(group) => group.map_or(Requirement::Nothing, |group| Requirement::Slot { group, max }),
                Err(cause) => Requirement::Failure(cause),
            },
        }
    }

    /// Returns the group in which this limit counts the object, or `None` if it does not count it.
    pub(crate) fn group_of(&self, object: &Value) -> Result<Option<String>, String> {
        let (Ok(Compiled { action: Action::Limit { counts, per, .. }, .. }), false) =
            (&self.compiled, object.is_null())
        else {
            return Ok(None);
        };
        let scope = Scope::of([(MEMBER, object)]);
        let is_counted = counts.evaluate_bool(&scope).map_err(|cause| format!("limit.counts failed: {cause}"))?;
        let group = || {
            per.as_ref()
                .map_or(Ok(String::new()), |per| per.evaluate_string(&scope))
                .map_err(|cause| format!("limit.per failed: {cause}"))
        };
        is_counted.then(group).transpose()
    }
}

fn compile(spec: &RuleSpec) -> Result<Compiled, (&'static str, CompileError)> {
    let expression = |field, source: &String, variables: &[&str]| {
        Expression::compile(source, variables).map_err(|error| (field, error))
    };
    let when = spec.when.as_ref().map(|source| expression("when", source, &VARIABLES)).transpose()?;
    let action = match (&spec.limit, &spec.rate) {
        (Some(limit), _) => Action::Limit {
            max: limit.max as usize,
            counts: expression("limit.counts", &limit.counts, &[MEMBER])?,
            per: limit.per.as_ref().map(|source| expression("limit.per", source, &[MEMBER])).transpose()?,
        },
        (None, Some(rate)) => {
            let in_range = |window: Duration| {
                (!window.is_zero() && window <= MAX_WINDOW)
                    .then_some(window)
                    .ok_or("it is not between zero and 168h".to_owned())
            };
            let window =
                parse_duration(&rate.window).and_then(in_range).map_err(|cause| ("rate.window", cause.into()))?;
            Action::Rate { max: rate.max as usize, window }
        }
        (None, None) => Action::Deny,
    };
    Ok(Compiled { when, action })
}
