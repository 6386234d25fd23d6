//! Lists objects by labels and fields, page by page.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use davit_contract::{Error, ErrorKind, Kind, Labels, ListOptions, ObjectRef, Page, Query};
use serde_json::Value;

use crate::{
    json::{fields, text},
    kinds::{KindInfo, Origin},
    schema::{Scalar, Shape},
};

const TOKEN_PREFIX: &str = "after:";

pub fn of_kind<'a>(
    objects: &'a BTreeMap<ObjectRef, Value>,
    kind: &'a Kind,
) -> impl Iterator<Item = (&'a ObjectRef, &'a Value)> {
    objects.range(kind.named("")..).take_while(move |(target, _)| target.kind == *kind)
}

pub fn labels_of(object: &Value) -> Labels {
    fields(&object["metadata"]["labels"]).map(|(key, value)| (key.clone(), text(value).into())).collect()
}

pub fn page(
    objects: &BTreeMap<ObjectRef, Value>,
    kind: &KindInfo,
    query: &Query,
    options: &ListOptions,
) -> Result<Page, Error> {
    if query.namespace.is_some() && kind.is_namespaced == Some(false) {
        return Err(ErrorKind::Invalid.because(format!("{} is not namespaced", query.kind)));
    }
    query.selector.validate().map_err(|cause| ErrorKind::Invalid.because(cause.to_string()))?;
    let terms = options.field_selector.split(',').filter(|term| !term.is_empty());
    let terms = terms.map(|term| FieldTerm::parse(term, kind)).collect::<Result<Vec<_>, _>>()?;
    let after = options.r#continue.as_deref().filter(|token| !token.is_empty()).map(read_token).transpose()?;

    let matching = of_kind(objects, &query.kind).filter(|(target, object)| {
        (query.namespace.is_none() || query.namespace == target.namespace)
            && query.selector.matches(&labels_of(object))
            && terms.iter().all(|term| term.matches(object, kind))
    });
    // A real server lists in the order of etcd's keys, in which `a-b/x` comes before `a/x`.
    let key = |target: &ObjectRef| format!("{}/{}", target.namespace.as_deref().unwrap_or_default(), target.name);
    let mut rest: Vec<_> = matching.map(|(target, object)| (key(target), object)).collect();
    rest.retain(|(key, _)| after.as_ref().is_none_or(|after| key > after));
    rest.sort_by(|one, other| one.0.cmp(&other.0));

    let size = options.page_size() as usize;
    let token =
        (rest.len() > size).then(|| BASE64_URL_SAFE_NO_PAD.encode(format!("{TOKEN_PREFIX}{}", rest[size - 1].0)));
    Ok(Page { items: rest.into_iter().take(size).map(|(_, object)| object.clone()).collect(), r#continue: token })
}

fn read_token(token: &str) -> Result<String, Error> {
    let decoded = BASE64_URL_SAFE_NO_PAD.decode(token).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let key = decoded.and_then(|decoded| Some(decoded.strip_prefix(TOKEN_PREFIX)?.to_owned()));
    key.ok_or_else(|| ErrorKind::Invalid.because("invalid continue token"))
}

struct FieldTerm<'a> {
    field: &'a str,
    value: &'a str,
    is_negated: bool,
}

impl<'a> FieldTerm<'a> {
    fn parse(term: &'a str, kind: &KindInfo) -> Result<Self, Error> {
        let split = ["!=", "==", "="].into_iter().find_map(|operator| Some((operator, term.split_once(operator)?)));
        let unreadable = || ErrorKind::Invalid.because(format!("invalid selector: can't understand '{term}'"));
        let (operator, (field, value)) = split.ok_or_else(unreadable)?;
        let is_supported = match field {
            "metadata.name" => true,
            "metadata.namespace" if kind.is_namespaced == Some(false) => {
                kind.origin != Origin::Defined && kind.selectable_fields.is_empty()
            }
            "metadata.namespace" => true,
            _ => kind.selectable_fields.iter().any(|it| it == field),
        };
        if !is_supported {
            return Err(ErrorKind::Invalid.because(format!("field label not supported: {field}")));
        }
        Ok(Self { field, value, is_negated: operator == "!=" })
    }

    fn matches(&self, object: &Value, kind: &KindInfo) -> bool {
        let path = match (kind.origin, self.field) {
            (Origin::BuiltIn("batch.Job"), "status.successful") => "status.succeeded",
            (Origin::BuiltIn("Event"), "source") if object["source"]["component"].is_null() => "reportingComponent",
            (Origin::BuiltIn("Event"), "source") => "source.component",
            (_, field) => field,
        };
        let actual = match path.split('.').fold(object, |value, name| &value[name]) {
            Value::String(text) => text.clone(),
            Value::Null => zero_text(path, kind).into(),
            other => other.to_string(),
        };
        (actual == self.value) != self.is_negated
    }
}

/// An absent field of a built-in kind has Go's zero value.
fn zero_text(path: &str, kind: &KindInfo) -> &'static str {
    let schema = path.split('.').try_fold(&*kind.schema, |schema, name| schema.declared(name));
    match (kind.origin, schema.map(|schema| &schema.shape)) {
        (Origin::BuiltIn(_), Some(Shape::Scalar(Scalar::Boolean))) => "false",
        (Origin::BuiltIn(_), Some(Shape::Scalar(Scalar::Int32))) => "0",
        _ => "",
    }
}
