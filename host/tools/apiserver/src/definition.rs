//! Checks CustomResourceDefinitions, and turns them into kinds.

mod structural;

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, PoisonError},
};

use davit_contract::Kind;
use serde_json::Value;

use crate::{
    builtin,
    json::{items, text},
    kinds::{DEFINITION, Generation, KindInfo, Origin, ScalePaths},
    metadata,
    names::NameRule,
    schema::Schema,
    violation::{Path, Violations},
};

const SPEC: Path = Path::of("spec");
const APPROVAL: &str = "api-approved.kubernetes.io";
/// The most definitions that a process keeps compiled.
const CACHE_SIZE: usize = 256;

pub struct Definition {
    pub name: String,
    pub group: String,
    kinds: Vec<(Kind, KindInfo)>,
}

struct Compiled {
    source: Value,
    definition: Arc<Definition>,
}

impl Definition {
    /// Checks and compiles a definition. The result is shared, since each test of a process installs the same ones.
    pub fn compile(source: &Value) -> Result<Arc<Self>, String> {
        static CACHE: Mutex<Vec<Arc<Compiled>>> = Mutex::new(Vec::new());
        let cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        let name = text(&source["metadata"]["name"]);
        let namesakes: Vec<_> = cache().iter().filter(|entry| entry.definition.name == name).cloned().collect();
        if let Some(entry) = namesakes.iter().find(|entry| entry.source == *source) {
            return Ok(entry.definition.clone());
        }
        check_definition(source)?;
        let definition = Arc::new(Self::read(source));
        let mut cache = cache();
        if cache.len() == CACHE_SIZE {
            cache.remove(0);
        }
        cache.push(Arc::new(Compiled { source: source.clone(), definition: definition.clone() }));
        Ok(definition)
    }

    pub fn served(&self, kind: &Kind) -> Option<&KindInfo> {
        self.kinds.iter().find(|(own, _)| own.kind == kind.kind && own == kind).map(|(_, info)| info)
    }

    fn read(source: &Value) -> Self {
        let (spec, group) = (&source["spec"], text(&source["spec"]["group"]));
        let served = items(&spec["versions"]).iter().filter(|version| version["served"] == true);
        let kinds = served.map(|version| {
            let api_version = format!("{group}/{}", text(&version["name"])).into();
            (Kind { api_version, kind: text(&spec["names"]["kind"]).to_owned().into() }, kind_info(spec, version))
        });
        Self { name: text(&source["metadata"]["name"]).into(), group: group.into(), kinds: kinds.collect() }
    }
}

fn kind_info(spec: &Value, version: &Value) -> KindInfo {
    let (schema, scale) = (&version["schema"]["openAPIV3Schema"], &version["subresources"]["scale"]);
    let pointer = |field: &str| Some(scale[field].as_str()?.replace('.', "/"));
    let selectable = items(&version["selectableFields"]).iter();
    KindInfo {
        origin: Origin::Defined,
        schema: Arc::new(Schema::from_openapi(schema).into_resource()),
        is_namespaced: Some(spec["scope"] == "Namespaced"),
        has_status: version["subresources"]["status"].is_object(),
        scale: pointer("specReplicasPath").zip(pointer("statusReplicasPath")).map(
            |(spec_replicas, status_replicas)| ScalePaths {
                spec_replicas,
                status_replicas,
                selector: pointer("labelSelectorPath"),
            },
        ),
        generation: Generation::Content,
        name_rule: NameRule::Subdomain,
        metadata_schema: schema["properties"].get("metadata").map(Schema::from_openapi),
        selectable_fields: selectable.map(|field| text(&field["jsonPath"]).trim_start_matches('.').into()).collect(),
    }
}

/// Refuses what a real server refuses when the definition is applied, and names the path. It does not compile CEL.
pub fn check_definition(definition: &Value) -> Result<(), String> {
    let mut found = Violations::default();
    let own_schema = &builtin::find(&DEFINITION).expect("the table has definitions").schema;
    crate::apply::check_types(definition, own_schema, &Path::Root, &mut found);
    metadata::validate(definition, false, &mut found);
    check_names(definition, &mut found);

    let spec = &definition["spec"];
    found.require(&SPEC, spec, "scope");
    found.one_of(&SPEC, spec, "scope", &["Cluster", "Namespaced"]);
    let message = "must be false; use x-kubernetes-preserve-unknown-fields in the schema";
    found.ensure(spec["preserveUnknownFields"] != true, SPEC.field("preserveUnknownFields"), message);

    let (path, versions, mut names) = (SPEC.field("versions"), items(&spec["versions"]), BTreeSet::new());
    let stored = versions.iter().filter(|version| version["storage"] == true).count();
    found.ensure(stored == 1, path, "must have exactly one version marked as storage version");
    for (index, version) in versions.iter().enumerate() {
        found.ensure(names.insert(text(&version["name"])), path, "must contain unique version names");
        check_version(version, &path.index(index), &mut found);
    }
    found.into_result()
}

fn check_names(definition: &Value, found: &mut Violations) {
    let (name, group) = (&definition["metadata"]["name"], text(&definition["spec"]["group"]));
    let (path, names) = (SPEC.field("names"), &definition["spec"]["names"]);
    let is_derived = *name == format!("{}.{group}", text(&names["plural"]));
    found.check(is_derived, "metadata.name", name, r#"must be spec.names.plural+"."+spec.group"#);
    NameRule::Subdomain.check(group, SPEC.field("group"), found);
    found.check(group.contains('.'), SPEC.field("group"), &group.into(), "should be a domain with at least one dot");

    let is_protected = ["k8s.io", "kubernetes.io"].iter().any(|it| group == *it || group.ends_with(&format!(".{it}")));
    let approval = text(&definition["metadata"]["annotations"][APPROVAL]);
    let is_approved = approval.starts_with("unapproved") || approval.contains("://");
    let message = "protected groups must have a URL here, or a reason that starts with \"unapproved\"";
    found.ensure(!is_protected || is_approved, format_args!("metadata.annotations[{APPROVAL}]"), message);

    ["plural", "kind"].iter().for_each(|field| found.require(&path, names, field));
    for field in ["plural", "singular", "kind", "listKind", "shortNames", "categories"] {
        let all = items(&names[field]).iter().chain([&names[field]]).map(text);
        for name in all.filter(|name| !name.is_empty()) {
            let name = if matches!(field, "kind" | "listKind") { name.to_lowercase() } else { name.into() };
            NameRule::Rfc1035Label.check(&name, path.field(field), found);
        }
    }
    found.ensure(names["kind"] != names["listKind"], path.field("listKind"), "kind and listKind may not be the same");
}

fn check_version(version: &Value, path: &Path, found: &mut Violations) {
    NameRule::Rfc1035Label.check(text(&version["name"]), path.field("name"), found);
    let schema = &version["schema"]["openAPIV3Schema"];
    let has_status = version["subresources"]["status"].is_object();
    structural::check_root(schema, has_status, &path.field("schema.openAPIV3Schema"), found);

    let columns = path.field("additionalPrinterColumns");
    for (index, column) in items(&version["additionalPrinterColumns"]).iter().enumerate() {
        let path = columns.index(index);
        ["name", "type"].iter().for_each(|field| found.require(&path, column, field));
        found.one_of(&path, column, "type", &["boolean", "date", "integer", "number", "string"]);
        check_json_path(column, "jsonPath", ".", &path, found);
    }
    if let scale @ Value::Object(_) = &version["subresources"]["scale"] {
        check_json_path(scale, "specReplicasPath", ".spec.", &path.field("subresources.scale"), found);
        check_json_path(scale, "statusReplicasPath", ".status.", &path.field("subresources.scale"), found);
    }
    let selectable = path.field("selectableFields");
    for (index, field) in items(&version["selectableFields"]).iter().enumerate() {
        let json_path = &field["jsonPath"];
        let target = text(json_path)
            .split('.')
            .skip(1)
            .fold(schema, |schema, name| schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]));
        let is_scalar = ["string", "boolean", "integer"].contains(&text(&target["type"]));
        let rule = "must point to a field of type string, boolean or integer outside the metadata";
        found.check(is_scalar && !text(json_path).starts_with(".metadata."), selectable.index(index), json_path, rule);
    }
}

fn check_json_path(object: &Value, field: &str, prefix: &str, path: &Path, found: &mut Violations) {
    let rule = format_args!("must be a JSON path that starts with {prefix:?}");
    found.check(text(&object[field]).starts_with(prefix), path.field(field), &object[field], rule);
}
