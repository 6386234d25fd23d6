//! Generates a CustomResourceDefinition from the type that the plugin itself uses.
//!
//! Doc comments become descriptions. The API server applies a default only where a field has
//! `#[schemars(extend("x-default" = …))]`; serde's defaults stay inside the plugin.

mod structural;

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Value, json};

use crate::resource::Resource;

/// Whether a kind's objects belong to a namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Cluster,
    Namespaced,
}

/// A CustomResourceDefinition with a status subresource and one version, which is both served and stored.
pub struct Definition(Value);

impl Definition {
    pub fn of<R: Resource + JsonSchema>(plural: &str, scope: Scope, description: &str) -> Self {
        let mut settings = SchemaSettings::draft07();
        (settings.inline_subschemas, settings.meta_schema) = (true, None);
        let mut schema = settings.into_generator().into_root_schema_for::<R>().to_value();
        structural::rewrite(&mut schema);
        schema["description"] = json!(description);
        schema["properties"]["apiVersion"] =
            json!({"type": "string", "description": "The group and version of this object."});
        schema["properties"]["kind"] = json!({"type": "string", "description": "The kind of this object."});
        schema["properties"]["metadata"] = json!({"type": "object"});
        let kind = R::KIND;
        Self(json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{}", kind.group())},
            "spec": {
                "group": kind.group(),
                "scope": format!("{scope:?}"),
                "names": {
                    "kind": kind.kind,
                    "listKind": format!("{}List", kind.kind),
                    "plural": plural,
                    "singular": kind.kind.to_lowercase(),
                },
                "versions": [{
                    "name": kind.version(),
                    "served": true,
                    "storage": true,
                    "subresources": {"status": {}},
                    "additionalPrinterColumns": [],
                    "schema": {"openAPIV3Schema": schema},
                }],
            },
        }))
    }

    pub fn short_name(mut self, name: &str) -> Self {
        self.0["spec"]["names"]["shortNames"] = json!([name]);
        self
    }

    /// Adds a text column to `kubectl get`. `path` is a JSONPath, such as `.status.state`.
    pub fn text(self, name: &str, path: &str) -> Self {
        self.column(json!({"name": name, "jsonPath": path, "type": "string"}))
    }

    /// Adds a text column that only `kubectl get -o wide` shows.
    pub fn wide(self, name: &str, path: &str) -> Self {
        self.column(json!({"name": name, "jsonPath": path, "type": "string", "priority": 100}))
    }

    pub fn number(self, name: &str, path: &str) -> Self {
        self.column(json!({"name": name, "jsonPath": path, "type": "integer"}))
    }

    pub fn date(self, name: &str, path: &str) -> Self {
        self.column(json!({"name": name, "jsonPath": path, "type": "date"}))
    }

    pub fn age(self) -> Self {
        self.date("Age", ".metadata.creationTimestamp")
    }

    /// Lets `--field-selector` use these JSONPaths, such as `.status.state`. Kubernetes allows eight, from 1.31 on.
    pub fn selectable(mut self, paths: &[&str]) -> Self {
        self.0["spec"]["versions"][0]["selectableFields"] = paths.iter().map(|it| json!({"jsonPath": it})).collect();
        self
    }

    pub fn into_json(self) -> Value {
        self.0
    }

    fn column(mut self, column: Value) -> Self {
        self.0["spec"]["versions"][0]["additionalPrinterColumns"].as_array_mut().expect("set in `of`").push(column);
        self
    }
}
