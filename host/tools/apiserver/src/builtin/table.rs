//! Reads `table.txt`, whose first lines explain its format.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use davit_contract::Kind;

use crate::{
    kinds::{Generation, KindInfo, Origin, ScalePaths},
    names::NameRule,
    schema::{ANY, ListType, Object, Scalar, Schema, Shape},
};

static TABLE: LazyLock<Table> = LazyLock::new(|| Table::parse(include_str!("table.txt")));

struct Table {
    kinds: HashMap<Kind, Arc<KindInfo>>,
    object_meta: Arc<Schema>,
}

pub fn find(kind: &Kind) -> Option<&'static Arc<KindInfo>> {
    TABLE.kinds.get(kind)
}

pub fn has_group(group: &str) -> bool {
    // Few groups pass the first test, which spares most writes the search.
    (!group.contains('.') || group.ends_with(".k8s.io")) && TABLE.kinds.keys().any(|kind| kind.group() == group)
}

pub fn object_meta() -> Arc<Schema> {
    TABLE.object_meta.clone()
}

impl Table {
    fn parse(text: &'static str) -> Self {
        let lines = |prefix| text.lines().filter_map(move |line| line.strip_prefix::<&str>(prefix));
        let name_of = |line: &'static str| line.split(' ').next().unwrap_or_default().trim_start_matches('^');
        let mut types = Types { lines: lines("type ").map(|it| (name_of(it), it)).collect(), built: HashMap::new() };
        let kinds = lines("kind ").map(|line| {
            let words: Vec<_> = line.split(' ').collect();
            let [api_version, name, scope, go_type, ref subresources @ ..] = words[..] else {
                panic!("bad line: {line}")
            };
            let info = KindInfo {
                origin: Origin::BuiltIn(go_type),
                schema: types.get(go_type),
                is_namespaced: Some(scope == "namespaced"),
                has_status: subresources.contains(&"status"),
                scale: subresources.contains(&"scale").then(ScalePaths::default),
                generation: generation(go_type),
                name_rule: name_rule(go_type),
                metadata_schema: None,
                selectable_fields: selectable_fields(go_type).split_whitespace().map(Into::into).collect(),
            };
            (Kind::new(api_version, name), Arc::new(info))
        });
        Self { kinds: kinds.collect(), object_meta: types.get("ObjectMeta") }
    }
}

struct Types {
    lines: HashMap<&'static str, &'static str>,
    built: HashMap<&'static str, Arc<Schema>>,
}

impl Types {
    fn get(&mut self, notation: &'static str) -> Arc<Schema> {
        if let Some(known) = self.built.get(notation) {
            return known.clone();
        }
        let schema = self.build(notation);
        self.built.insert(notation, schema.clone());
        schema
    }

    fn build(&mut self, notation: &'static str) -> Arc<Schema> {
        if let Some((items, suffix)) = notation.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            let list_type = match suffix {
                "" => ListType::Atomic,
                "set" => ListType::Set,
                keys => ListType::Map(keys.split(',').map(Into::into).collect()),
            };
            return Schema::of(Shape::List(self.get(items), list_type));
        }
        if let Some((mark, values)) = notation.strip_suffix('}').and_then(|rest| rest.split_once('{')) {
            let map = Object { others: Some(self.get(values)), is_atomic: mark == "^", ..Object::default() };
            return Schema::of(Shape::Object(map));
        }
        Schema::of(Shape::Scalar(match notation {
            "raw" => return ANY.clone(),
            "bool" => Scalar::Boolean,
            "int32" => Scalar::Int32,
            "int64" => Scalar::Int64,
            "str" => Scalar::String,
            "intorstring" => Scalar::IntOrString,
            "bytes" => Scalar::Bytes,
            "time" => Scalar::Time,
            "microtime" => Scalar::MicroTime,
            "quantity" => Scalar::Quantity,
            name => return self.build_struct(name),
        }))
    }

    fn build_struct(&mut self, name: &'static str) -> Arc<Schema> {
        let line = self.lines[name];
        let mut object = Object { is_atomic: line.starts_with('^'), ..Object::default() };
        for (field, rest) in line.split(' ').filter_map(|word| word.split_once(':')) {
            let (notation, default) = rest.split_once('=').unwrap_or((rest, ""));
            object.fields.insert(field.into(), self.get(notation));
            if !default.is_empty() {
                object.defaults.insert(field.into(), serde_json::from_str(default).expect("a default is JSON"));
            }
        }
        Arc::new(Schema { shape: Shape::Object(object), go_type: Some(name), ..Schema::default() })
    }
}

fn generation(go_type: &str) -> Generation {
    match go_type.split_once('.').unwrap_or(("", go_type)) {
        ("apps", "ControllerRevision") | ("networking", "IPAddress" | "ServiceCIDR") => Generation::None,
        ("apps", "Deployment") => Generation::ContentAnd("annotations"),
        ("discovery", _) => Generation::ContentAnd("labels"),
        ("admissionregistration" | "apiextensions" | "apps" | "batch" | "flowcontrol" | "networking", _)
        | ("policy" | "scheduling", _)
        | ("resource", "DeviceClass" | "ResourceSlice")
        | ("", "Pod" | "PodTemplate" | "ReplicationController") => Generation::Content,
        _ => Generation::None,
    }
}

fn name_rule(go_type: &str) -> NameRule {
    match go_type.split_once('.').unwrap_or(("", go_type)) {
        ("", "Service") => NameRule::Rfc1035Label,
        ("", "Namespace") | ("apps", "StatefulSet") => NameRule::Label,
        ("rbac" | "certificates" | "policy" | "apiregistration", _) | ("", "Event") | ("networking", "IPAddress") => {
            NameRule::PathSegment
        }
        _ => NameRule::Subdomain,
    }
}

/// The fields that a field selector can name, besides the name and the namespace.
fn selectable_fields(go_type: &str) -> &'static str {
    match go_type {
        "Pod" => {
            "spec.nodeName spec.restartPolicy spec.schedulerName spec.serviceAccountName spec.hostNetwork status.phase \
             status.podIP status.nominatedNodeName"
        }
        "Event" => {
            "involvedObject.kind involvedObject.namespace involvedObject.name involvedObject.uid \
             involvedObject.apiVersion involvedObject.resourceVersion involvedObject.fieldPath reason \
             reportingComponent source type"
        }
        "events.Event" => {
            "regarding.kind regarding.namespace regarding.name regarding.uid regarding.apiVersion \
             regarding.resourceVersion regarding.fieldPath reason reportingController type"
        }
        "Secret" => "type",
        "Service" => "spec.clusterIP spec.type",
        "Namespace" => "status.phase",
        "Node" => "spec.unschedulable",
        "ReplicationController" => "status.replicas",
        "batch.Job" => "status.successful",
        "certificates.CertificateSigningRequest" => "spec.signerName",
        "resource.ResourceSlice" => "spec.nodeName spec.driver",
        _ => "",
    }
}
