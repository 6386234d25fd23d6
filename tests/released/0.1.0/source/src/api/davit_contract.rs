//! Every public item of `davit_contract` 0.1.0. Made by public_api.py.

const _: () = {
    fn fields_(it: &davit_contract::AdmissionRule) {
        match it {
            davit_contract::AdmissionRule { kind, operations } => {
                let _: &davit_contract::Kind = kind;
                let _: &Vec<davit_contract::Operation> = operations;
            }
        }
    }
    fn path<'a>(p0: &'a davit_contract::AdmissionRule) -> String {
        <davit_contract::AdmissionRule>::path(p0)
    }
    fn traits_0(
        it: davit_contract::AdmissionRule,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Authorization) {
        match it {
            davit_contract::Authorization { secret, scheme } => {
                let _: &davit_contract::ObjectRef = secret;
                let _: &String = scheme;
            }
        }
    }
    fn traits_0(
        it: davit_contract::Authorization,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::BmcTarget) {
        match it {
            davit_contract::BmcTarget { origin, credentials, certificate_sha256 } => {
                let _: &String = origin;
                let _: &Option<davit_contract::CredentialsRef> = credentials;
                let _: &Option<String> = certificate_sha256;
            }
        }
    }
    fn traits_0(
        it: davit_contract::BmcTarget,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Change) {
        match it {
            davit_contract::Change::Create { 0: f0 } => {
                let _: &serde_json::Value = f0;
            }
            davit_contract::Change::Patch { 0: f0, 1: f1 } => {
                let _: &serde_json::Value = f0;
                let _: &davit_contract::PatchOptions = f1;
            }
            davit_contract::Change::Delete { 0: f0 } => {
                let _: &davit_contract::Preconditions = f0;
            }
        }
    }
    fn verbs<'a>(p0: &'a davit_contract::Change) -> &'static [davit_contract::Verb] {
        <davit_contract::Change>::verbs(p0)
    }
    fn traits_0(
        it: davit_contract::Change,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Controller) {
        match it {
            davit_contract::Controller {
                kind,
                triggers,
                concurrency_setting,
                standing,
                serial,
                on_versions,
                finalizer,
            } => {
                let _: &davit_contract::Kind = kind;
                let _: &Vec<davit_contract::Trigger> = triggers;
                let _: &Option<String> = concurrency_setting;
                let _: &Vec<String> = standing;
                let _: &bool = serial;
                let _: &Option<String> = on_versions;
                let _: &Option<String> = finalizer;
            }
        }
    }
    fn new(p0: davit_contract::Kind) -> davit_contract::Controller {
        <davit_contract::Controller>::new(p0)
    }
    fn on_fields<'a, const N: usize>(p0: davit_contract::Kind, p1: [&'a str; N]) -> davit_contract::Controller {
        <davit_contract::Controller>::on_fields::<N>(p0, p1)
    }
    fn standing<'a, const N: usize>(p0: davit_contract::Kind, p1: [&'a str; N]) -> davit_contract::Controller {
        <davit_contract::Controller>::standing::<N>(p0, p1)
    }
    fn serial(p0: davit_contract::Controller) -> davit_contract::Controller {
        <davit_contract::Controller>::serial(p0)
    }
    fn finalizing<'a>(p0: davit_contract::Controller, p1: &'a str) -> davit_contract::Controller {
        <davit_contract::Controller>::finalizing(p0, p1)
    }
    fn following_versions<'a>(p0: davit_contract::Controller, p1: &'a str) -> davit_contract::Controller {
        <davit_contract::Controller>::following_versions(p0, p1)
    }
    fn trigger(p0: davit_contract::Controller, p1: davit_contract::Trigger) -> davit_contract::Controller {
        <davit_contract::Controller>::trigger(p0, p1)
    }
    fn concurrency_from<'a>(p0: davit_contract::Controller, p1: &'a str) -> davit_contract::Controller {
        <davit_contract::Controller>::concurrency_from(p0, p1)
    }
    fn traits_0(
        it: davit_contract::Controller,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::CredentialsRef) {
        match it {
            davit_contract::CredentialsRef { object, username, password } => {
                let _: &davit_contract::ObjectRef = object;
                let _: &Vec<davit_contract::SecretField> = username;
                let _: &Vec<davit_contract::SecretField> = password;
            }
        }
    }
    fn traits_0(
        it: davit_contract::CredentialsRef,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: &'static str = davit_contract::EACH;
const _: () = {
    fn fields_(it: &davit_contract::Encoding) {
        match it {
            davit_contract::Encoding::Text => {}
            davit_contract::Encoding::Base64 => {}
        }
    }
    fn traits_0(
        it: davit_contract::Encoding,
    ) -> impl Send + Sync + Clone + Copy + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Error) {
        match it {
            davit_contract::Error { kind, reason, message, retry_after } => {
                let _: &davit_contract::ErrorKind = kind;
                let _: &String = reason;
                let _: &String = message;
                let _: &Option<std::time::Duration> = retry_after;
            }
        }
    }
    fn with_reason(p0: davit_contract::Error, p1: impl Into<String>) -> davit_contract::Error {
        <davit_contract::Error>::with_reason(p0, p1)
    }
    fn with_retry_after(p0: davit_contract::Error, p1: std::time::Duration) -> davit_contract::Error {
        <davit_contract::Error>::with_retry_after(p0, p1)
    }
    fn traits_0(
        it: davit_contract::Error,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + std::error::Error
    + std::fmt::Display {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::ErrorKind) {
        match it {
            davit_contract::ErrorKind::NotFound => {}
            davit_contract::ErrorKind::Conflict => {}
            davit_contract::ErrorKind::Invalid => {}
            davit_contract::ErrorKind::Denied => {}
            davit_contract::ErrorKind::Unreachable => {}
            davit_contract::ErrorKind::OutcomeUnknown => {}
        }
    }
    fn because(p0: davit_contract::ErrorKind, p1: impl Into<String>) -> davit_contract::Error {
        <davit_contract::ErrorKind>::because(p0, p1)
    }
    fn traits_0(
        it: davit_contract::ErrorKind,
    ) -> impl Send + Sync + Clone + Copy + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: &'static str = davit_contract::FOLD;
const _: () = {
    fn fields_(it: &davit_contract::Fetch) {
        match it {
            davit_contract::Fetch { method, url, headers, authorization } => {
                let _: &davit_contract::Method = method;
                let _: &String = url;
                let _: &Vec<(String, String)> = headers;
                let _: &Option<davit_contract::Authorization> = authorization;
            }
        }
    }
    fn traits_0(
        it: davit_contract::Fetch,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + std::fmt::Display {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::HttpRule) {
        match it {
            davit_contract::HttpRule { origin, methods } => {
                let _: &String = origin;
                let _: &Vec<davit_contract::Method> = methods;
            }
        }
    }
    fn new<'a>(p0: &'a str, p1: impl Into<Vec<davit_contract::Method>>) -> davit_contract::HttpRule {
        <davit_contract::HttpRule>::new(p0, p1)
    }
    fn traits_0(
        it: davit_contract::HttpRule,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Informer) {
        match it {
            davit_contract::Informer { name, kind } => {
                let _: &String = name;
                let _: &davit_contract::Kind = kind;
            }
        }
    }
    fn new<'a>(p0: &'a str, p1: davit_contract::Kind) -> davit_contract::Informer {
        <davit_contract::Informer>::new(p0, p1)
    }
    fn traits_0(
        it: davit_contract::Informer,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Keys) {
        match it {
            davit_contract::Keys::Itself => {}
            davit_contract::Keys::Owner => {}
            davit_contract::Keys::ReferencedAt { 0: f0 } => {
                let _: &String = f0;
            }
            davit_contract::Keys::NamingItAt { 0: f0 } => {
                let _: &String = f0;
            }
            davit_contract::Keys::Named { 0: f0 } => {
                let _: &String = f0;
            }
        }
    }
    fn traits_0(
        it: davit_contract::Keys,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Kind) {
        match it {
            davit_contract::Kind { api_version, kind } => {
                let _: &std::borrow::Cow<'static, str> = api_version;
                let _: &std::borrow::Cow<'static, str> = kind;
            }
        }
    }
    const fn new(p0: &'static str, p1: &'static str) -> davit_contract::Kind {
        <davit_contract::Kind>::new(p0, p1)
    }
    fn group<'a>(p0: &'a davit_contract::Kind) -> &'a str {
        <davit_contract::Kind>::group(p0)
    }
    fn version<'a>(p0: &'a davit_contract::Kind) -> &'a str {
        <davit_contract::Kind>::version(p0)
    }
    fn same_as<'a>(p0: &'a davit_contract::Kind, p1: &'a davit_contract::Kind) -> bool {
        <davit_contract::Kind>::same_as(p0, p1)
    }
    fn holds_secrets<'a>(p0: &'a davit_contract::Kind) -> bool {
        <davit_contract::Kind>::holds_secrets(p0)
    }
    fn named<'a>(p0: &'a davit_contract::Kind, p1: &'a str) -> davit_contract::ObjectRef {
        <davit_contract::Kind>::named(p0, p1)
    }
    fn object<'a>(p0: &'a davit_contract::Kind, p1: Option<&'a str>, p2: &'a str) -> davit_contract::ObjectRef {
        <davit_contract::Kind>::object(p0, p1, p2)
    }
    fn traits_0(
        it: davit_contract::Kind,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + PartialEq
    + Eq
    + PartialOrd
    + Ord
    + std::hash::Hash
    + serde::Serialize
    + serde::de::DeserializeOwned
    + std::fmt::Display {
        it
    }
};
const _: fn(davit_contract::Labels) -> std::collections::BTreeMap<String, String> = |it| it;
const _: () = {
    fn fields_(it: &davit_contract::Listener) {
        match it {
            davit_contract::Listener { name, address, max_body_bytes, writes } => {
                let _: &String = name;
                let _: &String = address;
                let _: &u32 = max_body_bytes;
                let _: &Vec<davit_contract::ObjectRule> = writes;
            }
        }
    }
    fn traits_0(
        it: davit_contract::Listener,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: u32 = davit_contract::MANIFEST_FORMAT;
const _: () = {
    fn fields_(it: &davit_contract::Manifest) {
        match it {
            davit_contract::Manifest {
                format,
                name,
                version,
                description,
                settings,
                objects,
                redfish,
                http,
                watches,
                controllers,
                listeners,
                admission,
                informers,
                dns,
                sets_verbosity,
                definitions,
                ..
            } => {
                let _: &u32 = format;
                let _: &String = name;
                let _: &String = version;
                let _: &String = description;
                let _: &Vec<davit_contract::Setting> = settings;
                let _: &Vec<davit_contract::ObjectRule> = objects;
                let _: &Vec<davit_contract::RedfishRule> = redfish;
                let _: &Vec<davit_contract::HttpRule> = http;
                let _: &Vec<davit_contract::Watch> = watches;
                let _: &Vec<davit_contract::Controller> = controllers;
                let _: &Vec<davit_contract::Listener> = listeners;
                let _: &Vec<davit_contract::AdmissionRule> = admission;
                let _: &Vec<davit_contract::Informer> = informers;
                let _: &Option<davit_contract::dns::Server> = dns;
                let _: &bool = sets_verbosity;
                let _: &Vec<serde_json::Value> = definitions;
            }
        }
    }
    fn parse<'a>(p0: &'a [u8]) -> Result<davit_contract::Manifest, davit_contract::ManifestError> {
        <davit_contract::Manifest>::parse(p0)
    }
    fn expand<'a>(
        p0: davit_contract::Manifest,
        p1: &'a davit_contract::Settings,
    ) -> Result<davit_contract::Manifest, davit_contract::ManifestError> {
        <davit_contract::Manifest>::expand(p0, p1)
    }
    fn object_rules<'a>(p0: &'a davit_contract::Manifest) -> impl Iterator<Item = &'a davit_contract::ObjectRule> {
        <davit_contract::Manifest>::object_rules(p0)
    }
    fn watch<'a>(p0: &'a davit_contract::Manifest, p1: &'a davit_contract::Kind) -> Option<&'a davit_contract::Watch> {
        <davit_contract::Manifest>::watch(p0, p1)
    }
    fn traits_0(
        it: davit_contract::Manifest,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + Default + PartialEq + Eq + serde::Serialize {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::ManifestError) {
        match it {
            davit_contract::ManifestError::TooLarge => {}
            davit_contract::ManifestError::TooMany { 0: f0 } => {
                let _: &&'static str = f0;
            }
            davit_contract::ManifestError::Format { 0: f0 } => {
                let _: &u32 = f0;
            }
            davit_contract::ManifestError::Json { 0: f0 } => {
                let _: &serde_json::Error = f0;
            }
            davit_contract::ManifestError::Name { 0: f0 } => {
                let _: &String = f0;
            }
            davit_contract::ManifestError::Pointer { 0: f0 } => {
                let _: &String = f0;
            }
            davit_contract::ManifestError::Repeated { 0: f0, 1: f1 } => {
                let _: &&'static str = f0;
                let _: &davit_contract::Kind = f1;
            }
            davit_contract::ManifestError::Unwatched { 0: f0 } => {
                let _: &davit_contract::Kind = f0;
            }
            davit_contract::ManifestError::Unindexed { 0: f0, 1: f1 } => {
                let _: &davit_contract::Kind = f0;
                let _: &String = f1;
            }
            davit_contract::ManifestError::ForeignKey { 0: f0, 1: f1 } => {
                let _: &davit_contract::Kind = f0;
                let _: &davit_contract::Kind = f1;
            }
            davit_contract::ManifestError::Wildcards { 0: f0 } => {
                let _: &davit_contract::Kind = f0;
            }
            davit_contract::ManifestError::NotStanding { 0: f0 } => {
                let _: &String = f0;
            }
            davit_contract::ManifestError::RepeatedInformer { 0: f0 } => {
                let _: &String = f0;
            }
            davit_contract::ManifestError::Selector { 0: f0 } => {
                let _: &davit_contract::SelectorError = f0;
            }
            davit_contract::ManifestError::Unset { 0: f0 } => {
                let _: &String = f0;
            }
            _ => {}
        }
    }
    fn traits_0(
        it: davit_contract::ManifestError,
    ) -> impl Send
    + Sync
    + std::fmt::Debug
    + std::error::Error
    + std::fmt::Display
    + From<serde_json::Error>
    + From<davit_contract::SelectorError> {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Method) {
        match it {
            davit_contract::Method::Get => {}
            davit_contract::Method::Post => {}
            davit_contract::Method::Patch => {}
            davit_contract::Method::Put => {}
            davit_contract::Method::Delete => {}
        }
    }
    fn traits_0(
        it: davit_contract::Method,
    ) -> impl Send
    + Sync
    + Clone
    + Copy
    + std::fmt::Debug
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema
    + std::fmt::Display {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::ObjectRef) {
        match it {
            davit_contract::ObjectRef { kind, namespace, name } => {
                let _: &davit_contract::Kind = kind;
                let _: &Option<String> = namespace;
                let _: &String = name;
            }
        }
    }
    fn of<'a>(p0: &'a serde_json::Value) -> Option<davit_contract::ObjectRef> {
        <davit_contract::ObjectRef>::of(p0)
    }
    fn traits_0(
        it: davit_contract::ObjectRef,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + PartialEq
    + Eq
    + PartialOrd
    + Ord
    + std::hash::Hash
    + serde::Serialize
    + serde::de::DeserializeOwned
    + std::fmt::Display {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::ObjectRule) {
        match it {
            davit_contract::ObjectRule { kind, verbs, namespace } => {
                let _: &davit_contract::Kind = kind;
                let _: &Vec<davit_contract::Verb> = verbs;
                let _: &Option<String> = namespace;
            }
        }
    }
    fn new(p0: davit_contract::Kind, p1: impl Into<Vec<davit_contract::Verb>>) -> davit_contract::ObjectRule {
        <davit_contract::ObjectRule>::new(p0, p1)
    }
    fn in_namespace<'a>(p0: davit_contract::ObjectRule, p1: &'a str) -> davit_contract::ObjectRule {
        <davit_contract::ObjectRule>::in_namespace(p0, p1)
    }
    fn traits_0(
        it: davit_contract::ObjectRule,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Operation) {
        match it {
            davit_contract::Operation::Create => {}
            davit_contract::Operation::Update => {}
            davit_contract::Operation::Delete => {}
        }
    }
    fn traits_0(
        it: davit_contract::Operation,
    ) -> impl Send + Sync + Clone + Copy + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::PatchOptions) {
        match it {
            davit_contract::PatchOptions { status, apply_as, .. } => {
                let _: &bool = status;
                let _: &Option<String> = apply_as;
            }
        }
    }
    fn traits_0(
        it: davit_contract::PatchOptions,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + Default + PartialEq + Eq + serde::Serialize {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Poll) {
        match it {
            davit_contract::Poll { interval_ms, fields } => {
                let _: &u64 = interval_ms;
                let _: &Vec<String> = fields;
            }
        }
    }
    fn traits_0(
        it: davit_contract::Poll,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Preconditions) {
        match it {
            davit_contract::Preconditions { uid, resource_version, .. } => {
                let _: &Option<String> = uid;
                let _: &Option<String> = resource_version;
            }
        }
    }
    fn traits_0(
        it: davit_contract::Preconditions,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + Default + PartialEq + Eq + serde::Serialize {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Query) {
        match it {
            davit_contract::Query { kind, namespace, selector, fields, offset, limit } => {
                let _: &davit_contract::Kind = kind;
                let _: &Option<String> = namespace;
                let _: &davit_contract::Selector = selector;
                let _: &std::collections::BTreeMap<String, String> = fields;
                let _: &u32 = offset;
                let _: &Option<u32> = limit;
            }
        }
    }
    fn all(p0: davit_contract::Kind) -> davit_contract::Query {
        <davit_contract::Query>::all(p0)
    }
    fn traits_0(
        it: davit_contract::Query,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::ReadOptions) {
        match it {
            davit_contract::ReadOptions { max_age_ms, members, poll, .. } => {
                let _: &u64 = max_age_ms;
                let _: &bool = members;
                let _: &Option<davit_contract::Poll> = poll;
            }
        }
    }
    fn traits_0(
        it: davit_contract::ReadOptions,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + Default + PartialEq + Eq + serde::Serialize {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::RedfishRule) {
        match it {
            davit_contract::RedfishRule { method, path } => {
                let _: &davit_contract::Method = method;
                let _: &String = path;
            }
        }
    }
    fn new<'a>(p0: davit_contract::Method, p1: &'a str) -> davit_contract::RedfishRule {
        <davit_contract::RedfishRule>::new(p0, p1)
    }
    fn traits_0(
        it: davit_contract::RedfishRule,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Requirement) {
        match it {
            davit_contract::Requirement { key, operator, values } => {
                let _: &String = key;
                let _: &String = operator;
                let _: &Vec<String> = values;
            }
        }
    }
    fn traits_0(
        it: davit_contract::Requirement,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + PartialEq
    + Eq
    + std::hash::Hash
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::SecretField) {
        match it {
            davit_contract::SecretField { pointer, encoding } => {
                let _: &String = pointer;
                let _: &davit_contract::Encoding = encoding;
            }
        }
    }
    fn traits_0(
        it: davit_contract::SecretField,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Selector) {
        match it {
            davit_contract::Selector { match_labels, match_expressions, .. } => {
                let _: &davit_contract::Labels = match_labels;
                let _: &Vec<davit_contract::Requirement> = match_expressions;
            }
        }
    }
    fn label<'a>(p0: &'a str, p1: &'a str) -> davit_contract::Selector {
        <davit_contract::Selector>::label(p0, p1)
    }
    fn validate<'a>(p0: &'a davit_contract::Selector) -> Result<(), davit_contract::SelectorError> {
        <davit_contract::Selector>::validate(p0)
    }
    fn matches<'a>(p0: &'a davit_contract::Selector, p1: &'a davit_contract::Labels) -> bool {
        <davit_contract::Selector>::matches(p0, p1)
    }
    fn matches_by<'a>(p0: &'a davit_contract::Selector, p1: impl Fn(&str) -> Option<&'a String>) -> bool {
        <davit_contract::Selector>::matches_by(p0, p1)
    }
    fn traits_0(
        it: davit_contract::Selector,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + std::hash::Hash
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema
    + std::fmt::Display {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::SelectorError) {
        match it {
            davit_contract::SelectorError::UnknownOperator { 0: f0 } => {
                let _: &String = f0;
            }
            davit_contract::SelectorError::MissingValues { 0: f0 } => {
                let _: &String = f0;
            }
            davit_contract::SelectorError::UnexpectedValues { 0: f0 } => {
                let _: &String = f0;
            }
        }
    }
    fn traits_0(
        it: davit_contract::SelectorError,
    ) -> impl Send + Sync + std::fmt::Debug + PartialEq + Eq + std::error::Error + std::fmt::Display {
        it
    }
    fn traits_1(it: davit_contract::ManifestError) -> impl From<davit_contract::SelectorError> {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::SendOptions) {
        match it {
            davit_contract::SendOptions { subjects, login, .. } => {
                let _: &Vec<davit_contract::ObjectRef> = subjects;
                let _: &Option<davit_contract::CredentialsRef> = login;
            }
        }
    }
    fn traits_0(
        it: davit_contract::SendOptions,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + Default + PartialEq + Eq + serde::Serialize {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Setting) {
        match it {
            davit_contract::Setting { name, r#type, help, default, env, required } => {
                let _: &String = name;
                let _: &davit_contract::SettingType = r#type;
                let _: &String = help;
                let _: &Option<String> = default;
                let _: &Option<String> = env;
                let _: &bool = required;
            }
        }
    }
    fn new<'a>(p0: &'a str, p1: davit_contract::SettingType, p2: &'a str) -> davit_contract::Setting {
        <davit_contract::Setting>::new(p0, p1, p2)
    }
    fn or<'a>(p0: davit_contract::Setting, p1: &'a str) -> davit_contract::Setting {
        <davit_contract::Setting>::or(p0, p1)
    }
    fn or_env<'a>(p0: davit_contract::Setting, p1: &'a str) -> davit_contract::Setting {
        <davit_contract::Setting>::or_env(p0, p1)
    }
    fn required(p0: davit_contract::Setting) -> davit_contract::Setting {
        <davit_contract::Setting>::required(p0)
    }
    fn traits_0(
        it: davit_contract::Setting,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::SettingError) {
        match it {
            davit_contract::SettingError::Missing { name, help } => {
                let _: &String = name;
                let _: &String = help;
            }
            davit_contract::SettingError::Malformed { name, cause } => {
                let _: &String = name;
                let _: &String = cause;
            }
        }
    }
    fn traits_0(
        it: davit_contract::SettingError,
    ) -> impl Send + Sync + std::fmt::Debug + PartialEq + Eq + std::error::Error + std::fmt::Display {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::SettingType) {
        match it {
            davit_contract::SettingType::Text => {}
            davit_contract::SettingType::Boolean => {}
            davit_contract::SettingType::Number => {}
            davit_contract::SettingType::Duration => {}
            davit_contract::SettingType::File => {}
        }
    }
    fn traits_0(
        it: davit_contract::SettingType,
    ) -> impl Send + Sync + Clone + Copy + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Settings) {
        match it {
            davit_contract::Settings { .. } => {}
        }
    }
    fn resolve<'a>(
        p0: &'a [davit_contract::Setting],
        p1: impl Fn(&davit_contract::Setting) -> Result<Option<String>, String>,
    ) -> Result<davit_contract::Settings, davit_contract::SettingError> {
        <davit_contract::Settings>::resolve(p0, p1)
    }
    fn get<'a>(p0: &'a davit_contract::Settings, p1: &'a str) -> Option<&'a serde_json::Value> {
        <davit_contract::Settings>::get(p0, p1)
    }
    fn expand<'a>(p0: &'a davit_contract::Settings, p1: &'a str) -> Result<String, String> {
        <davit_contract::Settings>::expand(p0, p1)
    }
    fn traits_0(
        it: davit_contract::Settings,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + Default + PartialEq + serde::Serialize {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Trigger) {
        match it {
            davit_contract::Trigger { kind, keys, fields } => {
                let _: &davit_contract::Kind = kind;
                let _: &davit_contract::Keys = keys;
                let _: &Vec<String> = fields;
            }
        }
    }
    fn new(p0: davit_contract::Kind, p1: davit_contract::Keys) -> davit_contract::Trigger {
        <davit_contract::Trigger>::new(p0, p1)
    }
    fn on_fields<'a, const N: usize>(p0: davit_contract::Trigger, p1: [&'a str; N]) -> davit_contract::Trigger {
        <davit_contract::Trigger>::on_fields::<N>(p0, p1)
    }
    fn traits_0(
        it: davit_contract::Trigger,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Verb) {
        match it {
            davit_contract::Verb::Read => {}
            davit_contract::Verb::Create => {}
            davit_contract::Verb::Patch => {}
            davit_contract::Verb::PatchStatus => {}
            davit_contract::Verb::Delete => {}
            davit_contract::Verb::Use => {}
        }
    }
    fn traits_0(
        it: davit_contract::Verb,
    ) -> impl Send
    + Sync
    + Clone
    + Copy
    + std::fmt::Debug
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema
    + std::fmt::Display {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Verdict) {
        match it {
            davit_contract::Verdict::Allow => {}
            davit_contract::Verdict::BadRequest { message } => {
                let _: &String = message;
            }
            davit_contract::Verdict::Forbid { message } => {
                let _: &String = message;
            }
            davit_contract::Verdict::Invalid { field, reason, message } => {
                let _: &String = field;
                let _: &String = reason;
                let _: &String = message;
            }
        }
    }
    fn traits_0(
        it: davit_contract::Verdict,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Watch) {
        match it {
            davit_contract::Watch { kind, namespace, selector, indexes, optional, tallies } => {
                let _: &davit_contract::Kind = kind;
                let _: &Option<String> = namespace;
                let _: &davit_contract::Selector = selector;
                let _: &Vec<std::collections::BTreeSet<String>> = indexes;
                let _: &bool = optional;
                let _: &Vec<String> = tallies;
            }
        }
    }
    fn new(p0: davit_contract::Kind) -> davit_contract::Watch {
        <davit_contract::Watch>::new(p0)
    }
    fn optional(p0: davit_contract::Watch) -> davit_contract::Watch {
        <davit_contract::Watch>::optional(p0)
    }
    fn in_namespace<'a>(p0: davit_contract::Watch, p1: &'a str) -> davit_contract::Watch {
        <davit_contract::Watch>::in_namespace(p0, p1)
    }
    fn matching(p0: davit_contract::Watch, p1: davit_contract::Selector) -> davit_contract::Watch {
        <davit_contract::Watch>::matching(p0, p1)
    }
    fn index<'a, const N: usize>(p0: davit_contract::Watch, p1: [&'a str; N]) -> davit_contract::Watch {
        <davit_contract::Watch>::index::<N>(p0, p1)
    }
    fn tally<'a>(p0: davit_contract::Watch, p1: &'a str) -> davit_contract::Watch {
        <davit_contract::Watch>::tally(p0, p1)
    }
    fn has_index<'a>(p0: &'a davit_contract::Watch, p1: impl Iterator<Item = &'a String> + Clone) -> bool {
        <davit_contract::Watch>::has_index(p0, p1)
    }
    fn traits_0(
        it: davit_contract::Watch,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::Write) {
        match it {
            davit_contract::Write { target, change } => {
                let _: &davit_contract::ObjectRef = target;
                let _: &davit_contract::Change = change;
            }
        }
    }
    fn verb<'a>(p0: &'a davit_contract::Write) -> davit_contract::Verb {
        <davit_contract::Write>::verb(p0)
    }
    fn traits_0(
        it: davit_contract::Write,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + std::fmt::Display {
        it
    }
};
const _: () = {
    fn check_name<'a>(p0: &'a str) -> Result<(), davit_contract::ManifestError> {
        davit_contract::check_name(p0)
    }
};
const _: () = {
    fn fields_(it: &davit_contract::dns::Answer) {
        match it {
            davit_contract::dns::Answer::Foreign => {}
            davit_contract::dns::Answer::NoSuchName { authority } => {
                let _: &Vec<davit_contract::dns::Record> = authority;
            }
            davit_contract::dns::Answer::NoData { authority } => {
                let _: &Vec<davit_contract::dns::Record> = authority;
            }
            davit_contract::dns::Answer::Found { answers, additional } => {
                let _: &Vec<davit_contract::dns::Record> = answers;
                let _: &Vec<davit_contract::dns::Record> = additional;
            }
        }
    }
    fn traits_0(
        it: davit_contract::dns::Answer,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::dns::Data) {
        match it {
            davit_contract::dns::Data::A { 0: f0 } => {
                let _: &std::net::Ipv4Addr = f0;
            }
            davit_contract::dns::Data::Aaaa { 0: f0 } => {
                let _: &std::net::Ipv6Addr = f0;
            }
            davit_contract::dns::Data::Cname { 0: f0 } => {
                let _: &String = f0;
            }
            davit_contract::dns::Data::Ptr { 0: f0 } => {
                let _: &String = f0;
            }
            davit_contract::dns::Data::Txt { 0: f0 } => {
                let _: &String = f0;
            }
            davit_contract::dns::Data::Srv { priority, weight, port, target } => {
                let _: &u16 = priority;
                let _: &u16 = weight;
                let _: &u16 = port;
                let _: &String = target;
            }
            davit_contract::dns::Data::Soa { server, mailbox, serial, refresh, retry, expire, minimum } => {
                let _: &String = server;
                let _: &String = mailbox;
                let _: &u32 = serial;
                let _: &i32 = refresh;
                let _: &i32 = retry;
                let _: &i32 = expire;
                let _: &u32 = minimum;
            }
        }
    }
    fn r#type<'a>(p0: &'a davit_contract::dns::Data) -> u16 {
        <davit_contract::dns::Data>::r#type(p0)
    }
    fn traits_0(
        it: davit_contract::dns::Data,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + PartialEq
    + Eq
    + PartialOrd
    + Ord
    + serde::Serialize
    + serde::de::DeserializeOwned {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::dns::Question) {
        match it {
            davit_contract::dns::Question { labels, r#type } => {
                let _: &Vec<String> = labels;
                let _: &u16 = r#type;
            }
        }
    }
    fn traits_0(
        it: davit_contract::dns::Question,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + PartialEq
    + Eq
    + std::hash::Hash
    + serde::Serialize
    + serde::de::DeserializeOwned {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::dns::Record) {
        match it {
            davit_contract::dns::Record { name, ttl, data } => {
                let _: &Option<String> = name;
                let _: &u32 = ttl;
                let _: &davit_contract::dns::Data = data;
            }
        }
    }
    fn traits_0(
        it: davit_contract::dns::Record,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + PartialEq
    + Eq
    + PartialOrd
    + Ord
    + serde::Serialize
    + serde::de::DeserializeOwned {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_contract::dns::Server) {
        match it {
            davit_contract::dns::Server { address, network, recursion, upstreams } => {
                let _: &String = address;
                let _: &String = network;
                let _: &String = recursion;
                let _: &String = upstreams;
            }
        }
    }
    fn traits_0(
        it: davit_contract::dns::Server,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: u16 = davit_contract::dns::types::A;
const _: u16 = davit_contract::dns::types::AAAA;
const _: u16 = davit_contract::dns::types::CNAME;
const _: u16 = davit_contract::dns::types::PTR;
const _: u16 = davit_contract::dns::types::SOA;
const _: u16 = davit_contract::dns::types::SRV;
const _: u16 = davit_contract::dns::types::TXT;
const _: () = {
    fn fold<'a>(p0: &'a str) -> String {
        davit_contract::fold(p0)
    }
};
const _: () = {
    fn parse_bool<'a>(p0: &'a str) -> Result<bool, String> {
        davit_contract::parse_bool(p0)
    }
};
const _: () = {
    fn parse_duration<'a>(p0: &'a str) -> Result<std::time::Duration, String> {
        davit_contract::parse_duration(p0)
    }
};
