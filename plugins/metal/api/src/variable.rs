//! The variables of a BMCSettings, which take their values from other objects.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A named value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Variable {
    /// The name, by which a setting uses the value as $(KEY).
    #[schemars(length(min = 1, max = 63))]
    pub key: String,
    /// Where the value comes from.
    pub value_from: VariableSource,
}

/// Exactly one source of a value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "[has(self.fieldRef), has(self.objectFieldRef), has(self.configMapKeyRef), has(self.secretKeyRef)].exists_one(given, given)",
    "message": "give exactly one source",
}]))]
pub struct VariableSource {
    /// A field of the BMCSettings itself.
    pub field_ref: Option<FieldRef>,
    /// A field of a BMC.
    pub object_field_ref: Option<ObjectFieldRef>,
    /// An entry of a ConfigMap.
    pub config_map_key_ref: Option<KeyRef>,
    /// An entry of a Secret.
    pub secret_key_ref: Option<KeyRef>,
}

/// A field of the object that has the variable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FieldRef {
    /// JSON names joined by dots, with an optional final `[key]`, such as spec.BMCRef.name.
    #[schemars(length(min = 1, max = 256))]
    pub field_path: String,
}

/// A field of another object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ObjectFieldRef {
    /// The object's kind, which must be BMC.
    #[schemars(length(min = 1, max = 63))]
    pub kind: String,
    /// The object's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    #[serde(flatten)]
    pub field: FieldRef,
}

/// An entry of a ConfigMap's or Secret's data.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeyRef {
    /// The object's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// The object's namespace, which must be the operator's --firmware-source-namespace.
    #[schemars(length(min = 1, max = 63))]
    pub namespace: String,
    /// The entry's key.
    #[schemars(length(min = 1, max = 253))]
    pub key: String,
}
