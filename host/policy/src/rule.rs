//! One rule, compiled.

use std::time::Duration;

use davit_api::{Mode, Problem, RuleSpec};
use davit_contract::{Kind, parse_duration};
use parking_lot::Mutex;
use serde_json::Value;

use crate::{
    Effect, EffectTarget,
    census::Census,
    expression::{Expression, Flaw, Scope},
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
    pub(crate) census: Mutex<Census>,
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

/// What a rule asks of an effect that it matches.
pub(crate) enum Demand {
    Nothing,
    Denial,
    /// The rule cannot tell, for this reason.
    Failure(String),
    Seat {
        group: String,
        max: usize,
    },
    Turn {
        max: usize,
        window: Duration,
    },
}

impl Rule {
    pub(crate) fn new(policy: &str, mode: Mode, spec: RuleSpec) -> Self {
        let compiled = compile(&spec).map_err(|(field, Flaw { line, column, message })| Problem {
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
            census: Mutex::default(),
        }
    }

    /// The kind that a limit has to be told about.
    pub fn counted_kind(&self) -> Option<&Kind> {
        self.kind.as_ref().filter(|_| matches!(self.compiled, Ok(Compiled { action: Action::Limit { .. }, .. })))
    }

    pub(crate) fn window(&self) -> Option<Duration> {
        if let Ok(Compiled { action: Action::Rate { window, .. }, .. }) = self.compiled { Some(window) } else { None }
    }

    /// Whether it is worth loading this variable.
    pub fn mentions(&self, variable: &str) -> bool {
        self.compiled.as_ref().is_ok_and(|compiled| compiled.when.as_ref().is_some_and(|when| when.mentions(variable)))
    }

    pub(crate) fn concerns(&self, aim: EffectTarget) -> bool {
        match aim {
            EffectTarget::Objects(kind) => self.kind.as_ref().is_some_and(|own| own.same_as(kind)),
            EffectTarget::Http => self.spec.http.is_some(),
            EffectTarget::Redfish(link) => self.spec.redfish.as_ref().is_some_and(|redfish| {
                redfish
                    .path
                    .as_ref()
                    .is_none_or(|pattern| redfish_path::matches_plain(pattern, &redfish_path::plain(link)))
            }),
        }
    }

    pub(crate) fn demand(&self, effect: &Effect, scope: &Scope) -> Demand {
        let Compiled { when, action } = match &self.compiled {
            Ok(compiled) => compiled,
            Err(problem) => return Demand::Failure(format!("{} is invalid", problem.field)),
        };
        match (when.as_ref().map_or(Ok(true), |when| when.holds(scope)), action, effect) {
            (Err(cause), ..) => Demand::Failure(format!("when failed: {cause}")),
            (Ok(false), ..) | (_, Action::Limit { .. }, Effect::Redfish { .. } | Effect::Http { .. }) => {
                Demand::Nothing
            }
            (_, Action::Deny, _) => Demand::Denial,
            (_, &Action::Rate { max, window }, _) => Demand::Turn { max, window },
            (_, &Action::Limit { max, .. }, Effect::Object { after, .. }) => match self.group_of(after) {
                Ok(group) => group.map_or(Demand::Nothing, |group| Demand::Seat { group, max }),
                Err(cause) => Demand::Failure(cause),
            },
        }
    }

    /// The group that a limit counts the object in, if it does.
    pub(crate) fn group_of(&self, object: &Value) -> Result<Option<String>, String> {
        let (Ok(Compiled { action: Action::Limit { counts, per, .. }, .. }), false) =
            (&self.compiled, object.is_null())
        else {
            return Ok(None);
        };
        let scope = Scope::of([(MEMBER, object)]);
        let is_counted = counts.holds(&scope).map_err(|cause| format!("limit.counts failed: {cause}"))?;
        let group = || {
            per.as_ref()
                .map_or(Ok(String::new()), |per| per.text(&scope))
                .map_err(|cause| format!("limit.per failed: {cause}"))
        };
        is_counted.then(group).transpose()
    }
}

fn compile(spec: &RuleSpec) -> Result<Compiled, (&'static str, Flaw)> {
    let expression = |field, source: &String, variables: &[&str]| {
        Expression::compile(source, variables).map_err(|flaw| (field, flaw))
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
