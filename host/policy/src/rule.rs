//! Compiles one rule of a Policy, and evaluates it for an effect.

use std::time::Duration;

use davit_api::{Mode, Problem, RuleSpec};
use davit_contract::{Kind, parse_duration};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::Value;

use crate::{
    catalog::Catalog,
    effect::{Effect, EffectTarget},
    environment::Scope,
    expression::{CompileError, Expression},
    limit::LimitCounter,
    lint::EffectKind,
    redfish_path,
};

const VARIABLES: [&str; 5] = ["plugin", "object", "effect", "subjects", "now"];
const MEMBER: &str = "member";
const MAX_WINDOW: Duration = Duration::from_secs(7 * 24 * 3600);
/// How long the status shows that a rule has failed.
const FAILURE_SHOWN_FOR: SignedDuration = SignedDuration::from_hours(1);

pub struct Rule {
    pub(crate) policy: String,
    pub(crate) mode: Mode,
    pub(crate) spec: RuleSpec,
    pub(crate) compiled: Result<Compiled, Problem>,
    pub(crate) counter: Mutex<LimitCounter>,
    kind: Option<Kind>,
    /// Why the rule's kind matches nothing, as of the latest [`Self::check_kind`].
    kind_objection: Mutex<Option<String>>,
    /// When an evaluation last failed, and why.
    last_failure: Mutex<Option<(Timestamp, Problem)>>,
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
    /// The rule's field of this name does not compile.
    Invalid(String),
    /// The expression in this field of the rule has failed, for this reason.
    Failure(&'static str, String),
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
        let compiled = compile(&spec).map_err(|(field, error)| problem(&spec, field, error));
        Self {
            policy: policy.into(),
            mode,
            kind: spec.objects.as_ref().map(Kind::from),
            compiled,
            spec,
            counter: Mutex::default(),
            kind_objection: Mutex::default(),
            last_failure: Mutex::default(),
        }
    }

    pub fn check_kind(&self, catalog: &Catalog) {
        let objection = self.kind.as_ref().and_then(|kind| catalog.objection(kind, self.spec.limit.is_some()));
        *self.kind_objection.lock() = objection;
    }

    /// Returns the parts of the rule that cannot do what they say. The rule is applied as it is written all the same.
    pub(crate) fn mistakes(&self) -> Vec<Problem> {
        let pattern = self.spec.redfish.as_ref().and_then(|redfish| redfish.path.as_deref());
        let matchers = [
            ("objects", self.kind_objection.lock().clone()),
            ("redfish.path", pattern.and_then(redfish_path::objection).map(Into::into)),
        ];
        let mut found: Vec<_> =
            matchers.into_iter().filter_map(|(field, why)| Some(problem(&self.spec, field, why?.into()))).collect();
        let mut expressions = vec![("when", self.when())];
        if let Ok(Compiled { action: Action::Limit { counts, per, .. }, .. }) = &self.compiled {
            expressions.extend([("limit.counts", Some(counts)), ("limit.per", per.as_ref())]);
        }
        for (field, expression) in expressions {
            let mistakes = expression.into_iter().flat_map(|expression| &expression.mistakes);
            found.extend(mistakes.map(|mistake| problem(&self.spec, field, mistake.clone())));
        }
        found
    }

    pub(crate) fn note_failure(&self, field: &str, cause: &str, now: Timestamp) {
        let message = format!("it has failed for an effect in the last hour: {cause}");
        *self.last_failure.lock() = Some((now, problem(&self.spec, field, message.into())));
    }

    pub(crate) fn recent_failure(&self, now: Timestamp) -> Option<Problem> {
        let (time, problem) = self.last_failure.lock().clone()?;
        (now.duration_since(time) < FAILURE_SHOWN_FOR).then_some(problem)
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
                    && redfish.does.as_ref().is_none_or(|any| any.iter().any(|one| effect.does.contains(one)))
            }),
        }
    }

    pub(crate) fn requirement(&self, effect: &Effect, scope: &Scope) -> Requirement {
        let Compiled { when, action } = match &self.compiled {
            Ok(compiled) => compiled,
            Err(problem) => return Requirement::Invalid(problem.field.clone()),
        };
        match (when.as_ref().map_or(Ok(true), |when| when.evaluate_bool(scope)), action, effect) {
            (Err(cause), ..) => Requirement::Failure("when", cause),
            (Ok(false), ..) | (_, Action::Limit { .. }, Effect::Redfish(_) | Effect::Http { .. }) => {
                Requirement::Nothing
            }
            (_, Action::Deny, _) => Requirement::Deny,
            (_, &Action::Rate { max, window }, _) => Requirement::Rate { max, window },
            (_, &Action::Limit { max, .. }, Effect::Object { after, .. }) => match self.group_of(after) {
                Ok(group) => group.map_or(Requirement::Nothing, |group| Requirement::Slot { group, max }),
                Err((field, cause)) => Requirement::Failure(field, cause),
            },
        }
    }

    /// Returns the group in which this limit counts the object, or `None` if it does not count it.
    pub(crate) fn group_of(&self, object: &Value) -> Result<Option<String>, (&'static str, String)> {
        let (Ok(Compiled { action: Action::Limit { counts, per, .. }, .. }), false) =
            (&self.compiled, object.is_null())
        else {
            return Ok(None);
        };
        let scope = Scope::of([(MEMBER, object)]);
        let is_counted = counts.evaluate_bool(&scope).map_err(|cause| ("limit.counts", cause))?;
        let group = || {
            per.as_ref()
                .map_or(Ok(String::new()), |per| per.evaluate_string(&scope))
                .map_err(|cause| ("limit.per", cause))
        };
        is_counted.then(group).transpose()
    }
}

/// Returns all that can be found wrong with a rule without applying it.
pub fn problems_of(spec: &RuleSpec, catalog: &Catalog) -> Vec<Problem> {
    let rule = Rule::new("", Mode::Audit, spec.clone());
    rule.check_kind(catalog);
    rule.compiled.as_ref().err().cloned().into_iter().chain(rule.mistakes()).collect()
}

fn problem(spec: &RuleSpec, field: &str, CompileError { line, column, message }: CompileError) -> Problem {
    Problem { rule: spec.name.clone(), field: field.into(), line, column, message }
}

fn compile(spec: &RuleSpec) -> Result<Compiled, (&'static str, CompileError)> {
    let effects = match (&spec.objects, &spec.redfish) {
        (Some(_), _) => EffectKind::Objects,
        (None, Some(_)) => EffectKind::Redfish,
        (None, None) => EffectKind::Http,
    };
    let expression = |field, source: &String, variables: &[&str]| {
        Expression::compile(source, variables, Some(effects)).map_err(|error| (field, error))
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
