//! Reads the OpenAPI schema of a CustomResourceDefinition.

use std::sync::Arc;

use serde_json::Value;

use super::{ANY, Constraints, ListType, Object, Scalar, Schema, Shape};
use crate::{
    builtin,
    json::{fields, items, text},
};

impl Schema {
    pub fn from_openapi(source: &Value) -> Self {
        let shape = match text(&source["type"]) {
            _ if source["x-kubernetes-int-or-string"] == true => Shape::Scalar(Scalar::IntOrString),
            "boolean" => Shape::Scalar(Scalar::Boolean),
            "integer" if source["format"] == "int32" => Shape::Scalar(Scalar::Int32),
            "integer" => Shape::Scalar(Scalar::Int64),
            "number" => Shape::Scalar(Scalar::Number),
            "string" => Shape::Scalar(Scalar::String),
            "array" => Shape::List(Arc::new(Self::from_openapi(&source["items"])), list_type(source)),
            "object" => Shape::Object(object(source)),
            _ => Shape::Any,
        };
        let is_nullable = source["nullable"] == true;
        let schema = Self { shape, is_nullable, go_type: None, constraints: Constraints::of(source).map(Arc::new) };
        if source["x-kubernetes-embedded-resource"] == true { schema.into_resource() } else { schema }
    }

    /// Adds the fields that every Kubernetes object has.
    pub fn into_resource(mut self) -> Self {
        let mut object = match self.shape {
            Shape::Object(object) => object,
            _ => Object { others: Some(ANY.clone()), ..Object::default() },
        };
        let string = Self::of(Shape::Scalar(Scalar::String));
        let common = [("apiVersion", string.clone()), ("kind", string), ("metadata", builtin::object_meta())];
        object.fields.extend(common.map(|(name, schema)| (name.to_owned(), schema)));
        self.shape = Shape::Object(object);
        self
    }
}

fn list_type(source: &Value) -> ListType {
    match text(&source["x-kubernetes-list-type"]) {
        "set" => ListType::Set,
        "map" => ListType::Map(items(&source["x-kubernetes-list-map-keys"]).iter().map(|it| text(it).into()).collect()),
        _ => ListType::Atomic,
    }
}

fn object(source: &Value) -> Object {
    let (properties, additional) = (|| fields(&source["properties"]), &source["additionalProperties"]);
    let keeps_unknown = source["x-kubernetes-preserve-unknown-fields"] == true || *additional == true;
    let with_default = properties().filter(|(_, property)| !property["default"].is_null());
    Object {
        fields: properties().map(|(name, it)| (name.clone(), Arc::new(Schema::from_openapi(it)))).collect(),
        defaults: with_default.map(|(name, property)| (name.clone(), property["default"].clone())).collect(),
        others: match additional {
            Value::Object(_) => Some(Arc::new(Schema::from_openapi(additional))),
            _ => keeps_unknown.then(|| ANY.clone()),
        },
        is_atomic: source["x-kubernetes-map-type"] == "atomic",
    }
}
