//! Every public item of `davit_sdk` 0.1.0. Made by public_api.py.

const _: fn(davit_sdk::AdmissionRule) -> davit_contract::AdmissionRule = |it| it;
const _: () = {
    fn fields_(it: &davit_sdk::Cause) {
        match it {
            davit_sdk::Cause::Start => {}
            davit_sdk::Cause::Timer => {}
            davit_sdk::Cause::Change => {}
        }
    }
    fn traits_0(
        it: davit_sdk::Cause,
    ) -> impl Send + Sync + Clone + Copy + Eq + Ord + PartialEq + PartialOrd + std::fmt::Debug {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sdk::Condition) {
        match it {
            davit_sdk::Condition { r#type, status, reason, message, last_transition_time, observed_generation } => {
                let _: &String = r#type;
                let _: &davit_sdk::Truth = status;
                let _: &String = reason;
                let _: &String = message;
                let _: &jiff::Timestamp = last_transition_time;
                let _: &Option<i64> = observed_generation;
            }
        }
    }
    fn new<'a>(p0: &'a str, p1: bool, p2: &'a str, p3: &'a str, p4: jiff::Timestamp) -> davit_sdk::Condition {
        <davit_sdk::Condition>::new(p0, p1, p2, p3, p4)
    }
    fn of_generation(p0: davit_sdk::Condition, p1: Option<i64>) -> davit_sdk::Condition {
        <davit_sdk::Condition>::of_generation(p0, p1)
    }
    fn holds<'a>(p0: &'a davit_sdk::Condition) -> bool {
        <davit_sdk::Condition>::holds(p0)
    }
    fn traits_0(
        it: davit_sdk::Condition,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sdk::Conditions) {
        match it {
            davit_sdk::Conditions { .. } => {}
        }
    }
    fn get<'a>(p0: &'a davit_sdk::Conditions, p1: &'a str) -> Option<&'a davit_sdk::Condition> {
        <davit_sdk::Conditions>::get(p0, p1)
    }
    fn set<'a>(p0: &'a mut davit_sdk::Conditions, p1: davit_sdk::Condition) {
        <davit_sdk::Conditions>::set(p0, p1)
    }
    fn restart<'a>(p0: &'a mut davit_sdk::Conditions, p1: davit_sdk::Condition) {
        <davit_sdk::Conditions>::restart(p0, p1)
    }
    fn remove<'a>(p0: &'a mut davit_sdk::Conditions, p1: &'a str) {
        <davit_sdk::Conditions>::remove(p0, p1)
    }
    fn traits_0(
        it: davit_sdk::Conditions,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: fn(davit_sdk::Controller) -> davit_contract::Controller = |it| it;
const _: fn(davit_sdk::Error) -> davit_contract::Error = |it| it;
const _: fn(davit_sdk::ErrorKind) -> davit_contract::ErrorKind = |it| it;
const _: () = {
    fn fields_<P>(it: &davit_sdk::Exports<P>) {
        match it {
            davit_sdk::Exports { .. } => {}
        }
    }
};
const _: () = {
    fn fields_(it: &davit_sdk::FullRef) {
        match it {
            davit_sdk::FullRef { api_version, kind, namespace, name, uid, resource_version, field_path, .. } => {
                let _: &Option<String> = api_version;
                let _: &Option<String> = kind;
                let _: &Option<String> = namespace;
                let _: &Option<String> = name;
                let _: &Option<String> = uid;
                let _: &Option<String> = resource_version;
                let _: &Option<String> = field_path;
            }
        }
    }
    fn name<'a>(p0: &'a davit_sdk::FullRef) -> &'a str {
        <davit_sdk::FullRef>::name(p0)
    }
    fn namespace<'a>(p0: &'a davit_sdk::FullRef) -> Option<&'a str> {
        <davit_sdk::FullRef>::namespace(p0)
    }
    fn names<'a>(p0: &'a davit_sdk::FullRef, p1: &'a impl davit_sdk::Resource) -> bool {
        <davit_sdk::FullRef>::names(p0, p1)
    }
    fn identifies<'a>(p0: &'a davit_sdk::FullRef, p1: &'a impl davit_sdk::Resource) -> bool {
        <davit_sdk::FullRef>::identifies(p0, p1)
    }
    fn traits_0(
        it: davit_sdk::FullRef,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: fn(davit_sdk::Informer) -> davit_contract::Informer = |it| it;
const _: fn(davit_sdk::Keys) -> davit_contract::Keys = |it| it;
const _: fn(davit_sdk::Kind) -> davit_contract::Kind = |it| it;
const _: () = {
    use davit_sdk::Labels;
};
const _: fn(davit_sdk::Listener) -> davit_contract::Listener = |it| it;
const _: () = {
    fn fields_(it: &davit_sdk::LocalRef) {
        match it {
            davit_sdk::LocalRef { name, .. } => {
                let _: &String = name;
            }
        }
    }
    fn traits_0(
        it: davit_sdk::LocalRef,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema
    + From<&'static str> {
        it
    }
};
const _: fn(davit_sdk::Manifest) -> davit_contract::Manifest = |it| it;
const _: () = {
    fn fields_(it: &davit_sdk::Metadata) {
        match it {
            davit_sdk::Metadata {
                name,
                namespace,
                uid,
                resource_version,
                generation,
                creation_timestamp,
                deletion_timestamp,
                labels,
                annotations,
                finalizers,
                owner_references,
                ..
            } => {
                let _: &String = name;
                let _: &Option<String> = namespace;
                let _: &Option<String> = uid;
                let _: &Option<String> = resource_version;
                let _: &Option<i64> = generation;
                let _: &Option<jiff::Timestamp> = creation_timestamp;
                let _: &Option<jiff::Timestamp> = deletion_timestamp;
                let _: &davit_contract::Labels = labels;
                let _: &std::collections::BTreeMap<String, String> = annotations;
                let _: &Vec<String> = finalizers;
                let _: &Vec<davit_sdk::OwnerReference> = owner_references;
            }
        }
    }
    fn named<'a>(p0: Option<&'a str>, p1: &'a str) -> davit_sdk::Metadata {
        <davit_sdk::Metadata>::named(p0, p1)
    }
    fn owned_by<'a>(p0: davit_sdk::Metadata, p1: &'a impl davit_sdk::Resource) -> davit_sdk::Metadata {
        <davit_sdk::Metadata>::owned_by(p0, p1)
    }
    fn is_deleting<'a>(p0: &'a davit_sdk::Metadata) -> bool {
        <davit_sdk::Metadata>::is_deleting(p0)
    }
    fn annotation<'a>(p0: &'a davit_sdk::Metadata, p1: &'a str) -> Option<&'a str> {
        <davit_sdk::Metadata>::annotation(p0, p1)
    }
    fn has_finalizer<'a>(p0: &'a davit_sdk::Metadata, p1: &'a str) -> bool {
        <davit_sdk::Metadata>::has_finalizer(p0, p1)
    }
    fn add_finalizer<'a>(p0: &'a mut davit_sdk::Metadata, p1: &'a str) {
        <davit_sdk::Metadata>::add_finalizer(p0, p1)
    }
    fn remove_finalizer<'a>(p0: &'a mut davit_sdk::Metadata, p1: &'a str) {
        <davit_sdk::Metadata>::remove_finalizer(p0, p1)
    }
    fn controller<'a>(p0: &'a davit_sdk::Metadata) -> Option<&'a davit_sdk::OwnerReference> {
        <davit_sdk::Metadata>::controller(p0)
    }
    fn is_adoptable_by<'a, R: davit_sdk::Resource>(p0: &'a davit_sdk::Metadata, p1: &'a R) -> bool {
        <davit_sdk::Metadata>::is_adoptable_by::<R>(p0, p1)
    }
    fn set_controller<'a>(p0: &'a mut davit_sdk::Metadata, p1: &'a impl davit_sdk::Resource) {
        <davit_sdk::Metadata>::set_controller(p0, p1)
    }
    fn traits_0(
        it: davit_sdk::Metadata,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + Default + PartialEq + Eq + serde::Serialize {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sdk::Next) {
        match it {
            davit_sdk::Next::Done => {}
            davit_sdk::Next::After { 0: f0 } => {
                let _: &std::time::Duration = f0;
            }
            davit_sdk::Next::GiveUp { 0: f0 } => {
                let _: &davit_contract::Error = f0;
            }
        }
    }
    fn traits_0(it: davit_sdk::Next) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sdk::NoSettings) {
        match it {
            davit_sdk::NoSettings {} => {}
        }
    }
    fn traits_0(it: davit_sdk::NoSettings) -> impl Send + Sync + serde::de::DeserializeOwned {
        it
    }
};
const _: () = {
    fn fields_<S: davit_sdk::Spec>(it: &davit_sdk::Object<S>) {
        match it {
            davit_sdk::Object { metadata, spec, status, .. } => {
                let _: &davit_sdk::Metadata = metadata;
                let _: &S = spec;
                let _: &S::Status = status;
            }
        }
    }
    fn new<S: davit_sdk::Spec>(p0: davit_sdk::Metadata, p1: S) -> davit_sdk::Object<S> {
        <davit_sdk::Object<S>>::new(p0, p1)
    }
    fn traits_0<S: davit_sdk::Spec>(
        it: davit_sdk::Object<S>,
    ) -> impl serde::Serialize + serde::de::DeserializeOwned + davit_sdk::Resource {
        it
    }
};
const _: fn(davit_sdk::ObjectRef) -> davit_contract::ObjectRef = |it| it;
const _: fn(davit_sdk::ObjectRule) -> davit_contract::ObjectRule = |it| it;
const _: fn(davit_sdk::Operation) -> davit_contract::Operation = |it| it;
const _: () = {
    fn fields_(it: &davit_sdk::OwnerReference) {
        match it {
            davit_sdk::OwnerReference { api_version, kind, name, uid, controller, block_owner_deletion } => {
                let _: &String = api_version;
                let _: &String = kind;
                let _: &String = name;
                let _: &String = uid;
                let _: &Option<bool> = controller;
                let _: &Option<bool> = block_owner_deletion;
            }
        }
    }
    fn traits_0(
        it: davit_sdk::OwnerReference,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + serde::Serialize + serde::de::DeserializeOwned
    {
        it
    }
};
const _: () = {
    fn Settings<This: davit_sdk::Plugin>(_: <This as davit_sdk::Plugin>::Settings) {}
    fn manifest<This: davit_sdk::Plugin>() -> davit_contract::Manifest {
        <This as davit_sdk::Plugin>::manifest()
    }
    fn check<'a, This: davit_sdk::Plugin>(p0: &'a This::Settings) -> davit_sdk::Result<(), String> {
        <This as davit_sdk::Plugin>::check(p0)
    }
    fn reconcile<'a, This: davit_sdk::Plugin>(
        p0: &'a davit_contract::ObjectRef,
        p1: davit_sdk::Cause,
    ) -> davit_sdk::Result<davit_sdk::Next> {
        <This as davit_sdk::Plugin>::reconcile(p0, p1)
    }
    fn notify<'a, This: davit_sdk::Plugin>(p0: &'a str, p1: davit_sdk::informer::Event) -> davit_sdk::Result<()> {
        <This as davit_sdk::Plugin>::notify(p0, p1)
    }
    fn answer<'a, This: davit_sdk::Plugin>(
        p0: &'a davit_contract::dns::Question,
    ) -> davit_sdk::Result<davit_contract::dns::Answer> {
        <This as davit_sdk::Plugin>::answer(p0)
    }
    fn handle<This: davit_sdk::Plugin>(p0: davit_sdk::http::Request) -> davit_sdk::http::Response {
        <This as davit_sdk::Plugin>::handle(p0)
    }
    fn review<'a, This: davit_sdk::Plugin>(
        p0: &'a davit_sdk::admission::Request,
    ) -> davit_sdk::Result<davit_contract::Verdict> {
        <This as davit_sdk::Plugin>::review(p0)
    }
};
const _: () = {
    fn KIND<This: davit_sdk::Resource>() -> davit_contract::Kind {
        <This as davit_sdk::Resource>::KIND
    }
    fn metadata<'a, This: davit_sdk::Resource>(p0: &'a This) -> &'a davit_sdk::Metadata {
        <This as davit_sdk::Resource>::metadata(p0)
    }
    fn name<'a, This: davit_sdk::Resource>(p0: &'a This) -> &'a str {
        <This as davit_sdk::Resource>::name(p0)
    }
    fn namespace<'a, This: davit_sdk::Resource>(p0: &'a This) -> Option<&'a str> {
        <This as davit_sdk::Resource>::namespace(p0)
    }
    fn key<'a, This: davit_sdk::Resource>(p0: &'a This) -> davit_contract::ObjectRef {
        <This as davit_sdk::Resource>::key(p0)
    }
    fn full_ref<'a, This: davit_sdk::Resource>(p0: &'a This) -> davit_sdk::FullRef {
        <This as davit_sdk::Resource>::full_ref(p0)
    }
    fn as_owner<'a, This: davit_sdk::Resource>(p0: &'a This) -> davit_sdk::OwnerReference {
        <This as davit_sdk::Resource>::as_owner(p0)
    }
    fn controls<'a, This: davit_sdk::Resource>(p0: &'a This, p1: &'a impl davit_sdk::Resource) -> bool {
        <This as davit_sdk::Resource>::controls(p0, p1)
    }
};
const _: () = {
    use davit_sdk::Result;
};
const _: fn(davit_sdk::Selector) -> davit_contract::Selector = |it| it;
const _: fn(davit_sdk::Setting) -> davit_contract::Setting = |it| it;
const _: fn(davit_sdk::SettingType) -> davit_contract::SettingType = |it| it;
const _: () = {
    fn KIND<This: davit_sdk::Spec>() -> davit_contract::Kind {
        <This as davit_sdk::Spec>::KIND
    }
    fn Status<This: davit_sdk::Spec>(_: <This as davit_sdk::Spec>::Status) {}
};
const _: () = {
    fn fields_<R>(it: &davit_sdk::Stored<R>) {
        match it {
            davit_sdk::Stored { .. } => {}
        }
    }
    fn update<'a, R: davit_sdk::Resource>(
        p0: &'a mut davit_sdk::Stored<R>,
        p1: impl FnOnce(&mut R),
    ) -> davit_sdk::Result<()> {
        <davit_sdk::Stored<R>>::update(p0, p1)
    }
    fn delete<'a, R: davit_sdk::Resource>(p0: &'a davit_sdk::Stored<R>) -> davit_sdk::Result<()> {
        <davit_sdk::Stored<R>>::delete(p0)
    }
    fn traits_0<R: Clone>(it: davit_sdk::Stored<R>) -> impl Clone {
        it
    }
    fn traits_1<R>(it: davit_sdk::Stored<R>) -> impl std::ops::Deref {
        it
    }
};
const _: () = {
    use davit_sdk::Timestamp;
};
const _: fn(davit_sdk::Trigger) -> davit_contract::Trigger = |it| it;
const _: () = {
    fn fields_(it: &davit_sdk::Truth) {
        match it {
            davit_sdk::Truth::True => {}
            davit_sdk::Truth::False => {}
            davit_sdk::Truth::Unknown => {}
        }
    }
    fn traits_0(
        it: davit_sdk::Truth,
    ) -> impl Send
    + Sync
    + Clone
    + Copy
    + std::fmt::Debug
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: fn(davit_sdk::Verb) -> davit_contract::Verb = |it| it;
const _: fn(davit_sdk::Verdict) -> davit_contract::Verdict = |it| it;
const _: fn(davit_sdk::Watch) -> davit_contract::Watch = |it| it;
const _: () = {
    fn fields_(it: &davit_sdk::admission::Request) {
        match it {
            davit_sdk::admission::Request { operation, .. } => {
                let _: &davit_contract::Operation = operation;
            }
        }
    }
    fn concerns<'a, R: davit_sdk::Resource>(p0: &'a davit_sdk::admission::Request) -> bool {
        <davit_sdk::admission::Request>::concerns::<R>(p0)
    }
    fn object<'a, R: davit_sdk::Resource>(p0: &'a davit_sdk::admission::Request) -> davit_sdk::Result<R> {
        <davit_sdk::admission::Request>::object::<R>(p0)
    }
    fn old_object<'a, R: davit_sdk::Resource>(p0: &'a davit_sdk::admission::Request) -> davit_sdk::Result<R> {
        <davit_sdk::admission::Request>::old_object::<R>(p0)
    }
    fn traits_0(it: davit_sdk::admission::Request) -> impl Send + Sync + std::fmt::Debug + serde::de::DeserializeOwned {
        it
    }
};
const _: () = {
    fn fields_<R>(it: &davit_sdk::cache::Search<R>) {
        match it {
            davit_sdk::cache::Search { .. } => {}
        }
    }
    fn in_namespace<'a, R: davit_sdk::Resource>(
        p0: davit_sdk::cache::Search<R>,
        p1: &'a str,
    ) -> davit_sdk::cache::Search<R> {
        <davit_sdk::cache::Search<R>>::in_namespace(p0, p1)
    }
    fn field<'a, R: davit_sdk::Resource>(
        p0: davit_sdk::cache::Search<R>,
        p1: &'a str,
        p2: &'a str,
    ) -> davit_sdk::cache::Search<R> {
        <davit_sdk::cache::Search<R>>::field(p0, p1, p2)
    }
    fn matching<'a, R: davit_sdk::Resource>(
        p0: davit_sdk::cache::Search<R>,
        p1: &'a davit_contract::Selector,
    ) -> davit_sdk::cache::Search<R> {
        <davit_sdk::cache::Search<R>>::matching(p0, p1)
    }
    fn count<'a, R: davit_sdk::Resource>(p0: &'a davit_sdk::cache::Search<R>) -> davit_sdk::Result<u32> {
        <davit_sdk::cache::Search<R>>::count(p0)
    }
    fn all<'a, R: davit_sdk::Resource>(
        p0: &'a davit_sdk::cache::Search<R>,
    ) -> davit_sdk::Result<Vec<davit_sdk::Stored<R>>> {
        <davit_sdk::cache::Search<R>>::all(p0)
    }
    fn first_from<'a, R: davit_sdk::Resource>(
        p0: &'a davit_sdk::cache::Search<R>,
        p1: u64,
        p2: impl FnMut(&R) -> davit_sdk::Result<bool>,
    ) -> davit_sdk::Result<Option<davit_sdk::Stored<R>>> {
        <davit_sdk::cache::Search<R>>::first_from(p0, p1, p2)
    }
    fn traits_0<R: Clone>(it: davit_sdk::cache::Search<R>) -> impl Clone {
        it
    }
};
const _: () = {
    fn get<'a, R: davit_sdk::Resource>(
        p0: Option<&'a str>,
        p1: &'a str,
    ) -> davit_sdk::Result<Option<davit_sdk::Stored<R>>> {
        davit_sdk::cache::get::<R>(p0, p1)
    }
};
const _: () = {
    fn search<R: davit_sdk::Resource>() -> davit_sdk::cache::Search<R> {
        davit_sdk::cache::search::<R>()
    }
};
const _: () = {
    fn apply<'a, R: davit_sdk::Resource>(p0: &'a R, p1: &'a str) -> davit_sdk::Result<()> {
        davit_sdk::cluster::apply::<R>(p0, p1)
    }
};
const _: () = {
    fn create<'a, R: davit_sdk::Resource>(p0: &'a R) -> davit_sdk::Result<davit_sdk::Stored<R>> {
        davit_sdk::cluster::create::<R>(p0)
    }
};
const _: () = {
    fn delete<'a>(p0: &'a davit_contract::ObjectRef) -> davit_sdk::Result<()> {
        davit_sdk::cluster::delete(p0)
    }
};
const _: () = {
    fn get<'a, R: davit_sdk::Resource>(
        p0: Option<&'a str>,
        p1: &'a str,
    ) -> davit_sdk::Result<Option<davit_sdk::Stored<R>>> {
        davit_sdk::cluster::get::<R>(p0, p1)
    }
};
const _: () = {
    fn list<'a, R: davit_sdk::Resource>(p0: Option<&'a str>) -> davit_sdk::Result<Vec<davit_sdk::Stored<R>>> {
        davit_sdk::cluster::list::<R>(p0)
    }
};
const _: () = {
    fn fields_(it: &davit_sdk::crd::Definition) {
        match it {
            davit_sdk::crd::Definition { .. } => {}
        }
    }
    fn of<'a, R: davit_sdk::Resource + schemars::JsonSchema>(
        p0: &'a str,
        p1: davit_sdk::crd::Scope,
        p2: &'a str,
    ) -> davit_sdk::crd::Definition {
        <davit_sdk::crd::Definition>::of::<R>(p0, p1, p2)
    }
    fn short_name<'a>(p0: davit_sdk::crd::Definition, p1: &'a str) -> davit_sdk::crd::Definition {
        <davit_sdk::crd::Definition>::short_name(p0, p1)
    }
    fn text<'a>(p0: davit_sdk::crd::Definition, p1: &'a str, p2: &'a str) -> davit_sdk::crd::Definition {
        <davit_sdk::crd::Definition>::text(p0, p1, p2)
    }
    fn wide<'a>(p0: davit_sdk::crd::Definition, p1: &'a str, p2: &'a str) -> davit_sdk::crd::Definition {
        <davit_sdk::crd::Definition>::wide(p0, p1, p2)
    }
    fn number<'a>(p0: davit_sdk::crd::Definition, p1: &'a str, p2: &'a str) -> davit_sdk::crd::Definition {
        <davit_sdk::crd::Definition>::number(p0, p1, p2)
    }
    fn date<'a>(p0: davit_sdk::crd::Definition, p1: &'a str, p2: &'a str) -> davit_sdk::crd::Definition {
        <davit_sdk::crd::Definition>::date(p0, p1, p2)
    }
    fn age(p0: davit_sdk::crd::Definition) -> davit_sdk::crd::Definition {
        <davit_sdk::crd::Definition>::age(p0)
    }
    fn into_json(p0: davit_sdk::crd::Definition) -> serde_json::Value {
        <davit_sdk::crd::Definition>::into_json(p0)
    }
    fn traits_0(it: davit_sdk::crd::Definition) -> impl Send + Sync {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sdk::crd::Scope) {
        match it {
            davit_sdk::crd::Scope::Cluster => {}
            davit_sdk::crd::Scope::Namespaced => {}
        }
    }
    fn traits_0(it: davit_sdk::crd::Scope) -> impl Send + Sync + Clone + Copy + std::fmt::Debug + PartialEq + Eq {
        it
    }
};
const _: fn(davit_sdk::dns::Answer) -> davit_contract::dns::Answer = |it| it;
const _: fn(davit_sdk::dns::Data) -> davit_contract::dns::Data = |it| it;
const _: fn(davit_sdk::dns::Question) -> davit_contract::dns::Question = |it| it;
const _: fn(davit_sdk::dns::Record) -> davit_contract::dns::Record = |it| it;
const _: fn(davit_sdk::dns::Server) -> davit_contract::dns::Server = |it| it;
const _: () = {
    use davit_sdk::dns::types::A;
};
const _: () = {
    use davit_sdk::dns::types::AAAA;
};
const _: () = {
    use davit_sdk::dns::types::CNAME;
};
const _: () = {
    use davit_sdk::dns::types::PTR;
};
const _: () = {
    use davit_sdk::dns::types::SOA;
};
const _: () = {
    use davit_sdk::dns::types::SRV;
};
const _: () = {
    use davit_sdk::dns::types::TXT;
};
const _: () = {
    fn note<'a>(p0: &'a impl davit_sdk::Resource, p1: &'a str, p2: &'a str) {
        davit_sdk::event::note(p0, p1, p2)
    }
};
const _: () = {
    fn permission() -> davit_contract::ObjectRule {
        davit_sdk::event::permission()
    }
};
const _: () = {
    fn warn<'a>(p0: &'a impl davit_sdk::Resource, p1: &'a str, p2: &'a str) {
        davit_sdk::event::warn(p0, p1, p2)
    }
};
const _: () = {
    use davit_sdk::export;
};
const _: fn(davit_sdk::fetch::HttpRule) -> davit_contract::HttpRule = |it| it;
const _: fn(davit_sdk::fetch::Method) -> davit_contract::Method = |it| it;
const _: () = {
    fn fields_(it: &davit_sdk::fetch::Request) {
        match it {
            davit_sdk::fetch::Request { .. } => {}
        }
    }
    fn new<'a>(p0: davit_contract::Method, p1: &'a str) -> davit_sdk::fetch::Request {
        <davit_sdk::fetch::Request>::new(p0, p1)
    }
    fn header<'a>(p0: davit_sdk::fetch::Request, p1: &'a str, p2: &'a str) -> davit_sdk::fetch::Request {
        <davit_sdk::fetch::Request>::header(p0, p1, p2)
    }
    fn body<'a>(p0: davit_sdk::fetch::Request, p1: &'a str, p2: Vec<u8>) -> davit_sdk::fetch::Request {
        <davit_sdk::fetch::Request>::body(p0, p1, p2)
    }
    fn json<'a>(p0: davit_sdk::fetch::Request, p1: &'a impl serde::Serialize) -> davit_sdk::fetch::Request {
        <davit_sdk::fetch::Request>::json(p0, p1)
    }
    fn authorized<'a>(
        p0: davit_sdk::fetch::Request,
        p1: &'a str,
        p2: &'a str,
        p3: &'a str,
    ) -> davit_sdk::fetch::Request {
        <davit_sdk::fetch::Request>::authorized(p0, p1, p2, p3)
    }
    fn send<'a>(p0: &'a davit_sdk::fetch::Request) -> davit_sdk::Result<davit_sdk::fetch::Response> {
        <davit_sdk::fetch::Request>::send(p0)
    }
    fn traits_0(it: davit_sdk::fetch::Request) -> impl Send + Sync {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sdk::fetch::Response) {
        match it {
            davit_sdk::fetch::Response { status, headers, body, .. } => {
                let _: &u16 = status;
                let _: &Vec<(String, String)> = headers;
                let _: &Vec<u8> = body;
            }
        }
    }
    fn success(p0: davit_sdk::fetch::Response) -> davit_sdk::Result<davit_sdk::fetch::Response> {
        <davit_sdk::fetch::Response>::success(p0)
    }
    fn json<'a, T: serde::de::DeserializeOwned>(p0: &'a davit_sdk::fetch::Response) -> davit_sdk::Result<T> {
        <davit_sdk::fetch::Response>::json::<T>(p0)
    }
    fn traits_0(it: davit_sdk::fetch::Response) -> impl Send + Sync + std::fmt::Debug {
        it
    }
};
const _: davit_contract::Kind = davit_sdk::fetch::SECRET;
const _: () = {
    fn fields_(it: &davit_sdk::http::Request) {
        match it {
            davit_sdk::http::Request { listener, method, target, headers, body } => {
                let _: &String = listener;
                let _: &String = method;
                let _: &String = target;
                let _: &Vec<u8> = body;
            }
        }
    }
    fn traits_0(it: davit_sdk::http::Request) -> impl Send + Sync + Clone + std::fmt::Debug {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sdk::http::Response) {
        match it {
            davit_sdk::http::Response { status, headers, body } => {
                let _: &u16 = status;
                let _: &Vec<u8> = body;
            }
        }
    }
    fn traits_0(it: davit_sdk::http::Response) -> impl Send + Sync + Clone + std::fmt::Debug {
        it
    }
};
const _: () = {
    fn empty(p0: u16) -> davit_sdk::http::Response {
        davit_sdk::http::empty(p0)
    }
};
const _: () = {
    fn json<'a>(p0: u16, p1: &'a impl serde::Serialize) -> davit_sdk::http::Response {
        davit_sdk::http::json(p0, p1)
    }
};
const _: () = {
    fn text<'a>(p0: u16, p1: &'a str) -> davit_sdk::http::Response {
        davit_sdk::http::text(p0, p1)
    }
};
const _: () = {
    fn fields_<R>(it: &davit_sdk::informer::Change<R>) {
        match it {
            davit_sdk::informer::Change::Added { 0: f0 } => {
                let _: &davit_sdk::Stored<R> = f0;
            }
            davit_sdk::informer::Change::Updated { old, new } => {
                let _: &davit_sdk::Stored<R> = old;
                let _: &davit_sdk::Stored<R> = new;
            }
            davit_sdk::informer::Change::Deleted { last, may_be_stale } => {
                let _: &davit_sdk::Stored<R> = last;
                let _: &bool = may_be_stale;
            }
        }
    }
    fn states<'a, R>(p0: &'a davit_sdk::informer::Change<R>) -> Vec<&'a R> {
        <davit_sdk::informer::Change<R>>::states(p0)
    }
};
const _: () = {
    fn fields_(it: &davit_sdk::informer::Event) {
        match it {
            davit_sdk::informer::Event { .. } => {}
        }
    }
    fn parse<R: davit_sdk::Resource>(
        p0: davit_sdk::informer::Event,
    ) -> davit_sdk::Result<davit_sdk::informer::Change<R>> {
        <davit_sdk::informer::Event>::parse::<R>(p0)
    }
    fn traits_0(it: davit_sdk::informer::Event) -> impl Send + Sync {
        it
    }
};
const _: () = {
    fn is_default<'a, T: Default + PartialEq>(p0: &'a T) -> bool {
        davit_sdk::is_default::<T>(p0)
    }
};
const _: () = {
    use davit_sdk::manifest;
};
const _: () = {
    use davit_sdk::open_enum;
};
const _: () = {
    fn fields_(it: &davit_sdk::redfish::Bmc) {
        match it {
            davit_sdk::redfish::Bmc { .. } => {}
        }
    }
    fn open<'a>(p0: &'a davit_contract::BmcTarget) -> davit_sdk::Result<davit_sdk::redfish::Bmc> {
        <davit_sdk::redfish::Bmc>::open(p0)
    }
    fn get<'a>(
        p0: &'a davit_sdk::redfish::Bmc,
        p1: &'a str,
        p2: std::time::Duration,
    ) -> davit_sdk::Result<davit_sdk::redfish::Reply> {
        <davit_sdk::redfish::Bmc>::get(p0, p1, p2)
    }
    fn get_as<'a, T: serde::de::DeserializeOwned>(
        p0: &'a davit_sdk::redfish::Bmc,
        p1: &'a str,
        p2: std::time::Duration,
    ) -> davit_sdk::Result<T> {
        <davit_sdk::redfish::Bmc>::get_as::<T>(p0, p1, p2)
    }
    fn watch<'a>(
        p0: &'a davit_sdk::redfish::Bmc,
        p1: &'a str,
        p2: std::time::Duration,
        p3: std::time::Duration,
        p4: &'a [&'a str],
    ) -> davit_sdk::Result<davit_sdk::redfish::Reply> {
        <davit_sdk::redfish::Bmc>::watch(p0, p1, p2, p3, p4)
    }
    fn members<'a>(
        p0: &'a davit_sdk::redfish::Bmc,
        p1: &'a str,
        p2: std::time::Duration,
    ) -> davit_sdk::Result<davit_sdk::redfish::Members> {
        <davit_sdk::redfish::Bmc>::members(p0, p1, p2)
    }
    fn send<'a>(
        p0: &'a davit_sdk::redfish::Bmc,
        p1: davit_contract::Method,
        p2: &'a str,
        p3: &'a serde_json::Value,
        p4: &'a davit_contract::ObjectRef,
    ) -> davit_sdk::Result<davit_sdk::redfish::Reply> {
        <davit_sdk::redfish::Bmc>::send(p0, p1, p2, p3, p4)
    }
    fn send_with<'a>(
        p0: &'a davit_sdk::redfish::Bmc,
        p1: davit_contract::Method,
        p2: &'a str,
        p3: &'a serde_json::Value,
        p4: &'a davit_contract::SendOptions,
    ) -> davit_sdk::Result<davit_sdk::redfish::Reply> {
        <davit_sdk::redfish::Bmc>::send_with(p0, p1, p2, p3, p4)
    }
    fn traits_0(it: davit_sdk::redfish::Bmc) -> impl Send + Sync {
        it
    }
};
const _: fn(davit_sdk::redfish::BmcTarget) -> davit_contract::BmcTarget = |it| it;
const _: fn(davit_sdk::redfish::CredentialsRef) -> davit_contract::CredentialsRef = |it| it;
const _: fn(davit_sdk::redfish::Encoding) -> davit_contract::Encoding = |it| it;
const _: std::time::Duration = davit_sdk::redfish::FRESH;
const _: () = {
    fn fields_(it: &davit_sdk::redfish::Members) {
        match it {
            davit_sdk::redfish::Members { members, failed, .. } => {
                let _: &Vec<serde_json::Value> = members;
                let _: &Vec<String> = failed;
            }
        }
    }
    fn traits_0(
        it: davit_sdk::redfish::Members,
    ) -> impl Send + Sync + std::fmt::Debug + Default + serde::de::DeserializeOwned {
        it
    }
};
const _: fn(davit_sdk::redfish::Method) -> davit_contract::Method = |it| it;
const _: &'static str = davit_sdk::redfish::REFUSED;
const _: fn(davit_sdk::redfish::RedfishRule) -> davit_contract::RedfishRule = |it| it;
const _: () = {
    fn fields_(it: &davit_sdk::redfish::Reply) {
        match it {
            davit_sdk::redfish::Reply { status, location, body, .. } => {
                let _: &u16 = status;
                let _: &Option<String> = location;
                let _: &serde_json::Value = body;
            }
        }
    }
    fn is_success<'a>(p0: &'a davit_sdk::redfish::Reply) -> bool {
        <davit_sdk::redfish::Reply>::is_success(p0)
    }
    fn success(p0: davit_sdk::redfish::Reply) -> davit_sdk::Result<serde_json::Value> {
        <davit_sdk::redfish::Reply>::success(p0)
    }
    fn refusal<'a>(p0: &'a davit_sdk::redfish::Reply) -> davit_contract::Error {
        <davit_sdk::redfish::Reply>::refusal(p0)
    }
    fn says<'a>(p0: &'a davit_sdk::redfish::Reply, p1: &'a str) -> bool {
        <davit_sdk::redfish::Reply>::says(p0, p1)
    }
    fn messages<'a>(p0: &'a davit_sdk::redfish::Reply) -> impl Iterator<Item = &'a serde_json::Value> {
        <davit_sdk::redfish::Reply>::messages(p0)
    }
    fn traits_0(it: davit_sdk::redfish::Reply) -> impl Send + Sync + std::fmt::Debug {
        it
    }
};
const _: fn(davit_sdk::redfish::SecretField) -> davit_contract::SecretField = |it| it;
const _: fn(davit_sdk::redfish::SendOptions) -> davit_contract::SendOptions = |it| it;
const _: () = {
    fn link<'a>(p0: &'a serde_json::Value) -> Option<&'a str> {
        davit_sdk::redfish::link(p0)
    }
};
const _: () = {
    fn path_of<'a>(p0: &'a str) -> &'a str {
        davit_sdk::redfish::path_of(p0)
    }
};
const _: () = {
    fn fields_(it: &davit_sdk::runtime::Level) {
        match it {
            davit_sdk::runtime::Level::Debug => {}
            davit_sdk::runtime::Level::Info => {}
            davit_sdk::runtime::Level::Warn => {}
            davit_sdk::runtime::Level::Error => {}
        }
    }
    fn traits_0(
        it: davit_sdk::runtime::Level,
    ) -> impl Send + Sync + Clone + Copy + Eq + Ord + PartialEq + PartialOrd + std::fmt::Debug {
        it
    }
};
const _: () = {
    fn duration<'de, D: serde::Deserializer<'de>>(p0: D) -> davit_sdk::Result<std::time::Duration, D::Error> {
        davit_sdk::runtime::duration::<D>(p0)
    }
};
const _: () = {
    fn log<'a>(p0: davit_sdk::runtime::Level, p1: &'a str) {
        davit_sdk::runtime::log(p0, p1)
    }
};
const _: () = {
    fn now() -> jiff::Timestamp {
        davit_sdk::runtime::now()
    }
};
const _: () = {
    fn random<const N: usize>() -> [u8; N] {
        davit_sdk::runtime::random::<N>()
    }
};
const _: () = {
    fn remaining(p0: jiff::Timestamp, p1: std::time::Duration, p2: jiff::Timestamp) -> Option<std::time::Duration> {
        davit_sdk::runtime::remaining(p0, p1, p2)
    }
};
const _: () = {
    fn set_verbosity(p0: u8) -> Option<u8> {
        davit_sdk::runtime::set_verbosity(p0)
    }
};
const _: () = {
    fn settings<S: serde::de::DeserializeOwned>() -> davit_sdk::Result<S> {
        davit_sdk::runtime::settings::<S>()
    }
};
const _: () = {
    fn wake<'a>(p0: &'a davit_contract::ObjectRef) {
        davit_sdk::runtime::wake(p0)
    }
};
const _: () = {
    fn stable_hash<'a>(p0: &'a str) -> u64 {
        davit_sdk::stable_hash(p0)
    }
};
const _: () = {
    fn fields_(it: &davit_sdk::versions::Entry) {
        match it {
            davit_sdk::versions::Entry { plugin, operand, version } => {
                let _: &String = plugin;
                let _: &String = operand;
                let _: &String = version;
            }
        }
    }
    fn traits_0(it: davit_sdk::versions::Entry) -> impl Send + Sync + Clone + std::fmt::Debug {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sdk::versions::ImageVersions) {
        match it {
            davit_sdk::versions::ImageVersions { operand_image_version, operator_image_version, .. } => {
                let _: &String = operand_image_version;
                let _: &String = operator_image_version;
            }
        }
    }
    fn traits_0(it: davit_sdk::versions::ImageVersions) -> impl Send + Sync + Default {
        it
    }
};
const _: () = {
    fn all() -> Vec<davit_sdk::versions::Entry> {
        davit_sdk::versions::all()
    }
};
const _: () = {
    fn mapping_permission<'a>(p0: &'a str) -> davit_contract::ObjectRule {
        davit_sdk::versions::mapping_permission(p0)
    }
};
const _: () = {
    fn of_image<'a>(p0: &'a impl davit_sdk::Resource, p1: &'a str, p2: &'a str) -> String {
        davit_sdk::versions::of_image(p0, p1, p2)
    }
};
const _: () = {
    fn set<'a>(p0: &'a str, p1: &'a str) {
        davit_sdk::versions::set(p0, p1)
    }
};
const _: () = {
    fn settings() -> [davit_contract::Setting; 2] {
        davit_sdk::versions::settings()
    }
};
const _: () = {
    fn unset<'a>(p0: &'a str) {
        davit_sdk::versions::unset(p0)
    }
};
