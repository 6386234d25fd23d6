//! Checks each request of a plugin against the permissions that its manifest declares.

use davit_address::Link;
use davit_api::GROUP;
use davit_contract::{
    HttpRule, Keys, Kind, Listener, Manifest, Method, MetricSource, ObjectRef, ObjectRule, RedfishRule, Verb, Watch,
    Write, blob::RegistryRule,
};
use serde_json::Value;
use url::Url;

use crate::redfish_path;

pub(crate) const ANY: &str = "*";
/// The pattern of every resource on a BMC.
const SERVICE: &str = "/redfish/v1/**";
const DEFINITION: Kind = Kind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition");

/// The permissions of one plugin call. Anything that the grant does not list is refused.
#[derive(Clone, Debug, Default)]
pub struct Grant {
    objects: Vec<ObjectRule>,
    redfish: Vec<RedfishRule>,
    http: Vec<HttpRule>,
    ssh: Vec<String>,
    cached_only: bool,
    sets_verbosity: bool,
    sends_secrets: bool,
    /// Whether the plugin may have BMCs polled early, which any right to read them allows.
    refreshes: bool,
    /// Whether the call answers a listener's request.
    responds: bool,
}

/// An attempt at something that the grant does not list. The "it" in each message is the plugin.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Overstep {
    #[error("it may not {0} {1}")]
    Object(Verb, ObjectRef),
    #[error("it may not read {0} in all that its watch covers")]
    Watch(Kind),
    #[error("it may not read {0} in every namespace, which an admission webhook for that kind requires")]
    Admission(Kind),
    #[error("no plugin may have a mutating webhook for {0}")]
    Mutation(Kind),
    #[error("it may only use {0}, so its watch and triggers cannot look inside one")]
    Peek(Kind),
    #[error("it may read only its caches here, not {0} from the API server")]
    LiveRead(ObjectRef),
    #[error("it may not list {0}")]
    List(Kind),
    #[error("it may not change how much the operator logs")]
    Verbosity,
    #[error("it may not run {0:.200?} on a BMC")]
    Ssh(String),
    #[error("it may not send secrets, since its manifest lacks sendsSecrets")]
    Secrets,
    #[error("it may not have BMCs polled")]
    Refresh,
    #[error("it may not send {0} {1:?} to a BMC")]
    Redfish(Method, String),
    #[error("it may not read {0:.200?}, which the BMC's reply includes")]
    Included(String),
    #[error("it may only read its caches here, and not {0}")]
    HostChange(&'static str),
    #[error("it may not send {0} to {1}")]
    Http(Method, String),
    #[error("{0:?} is not an origin such as https://host:8443")]
    Origin(String),
    #[error("{0:?} is not a registry such as registry.example or http://registry.example:5000")]
    Registry(String),
    #[error("it may attach a blob only to a listener's response")]
    Attachment,
}

impl Grant {
    /// Grants a manifest what it asks for, if its watches stay within that.
    pub fn requested_by(manifest: &Manifest) -> Result<Self, Overstep> {
        let grant = Self {
            objects: manifest.objects.clone(),
            redfish: manifest.redfish.clone(),
            http: manifest.http.clone(),
            cached_only: false,
            sets_verbosity: manifest.sets_verbosity,
            ssh: manifest.ssh.clone(),
            sends_secrets: manifest.sends_secrets,
            refreshes: manifest.redfish.iter().any(|rule| rule.method == Method::Get),
            responds: false,
        };
        if let Some(rule) = manifest.http.iter().find(|rule| parse_origin(&rule.origin).is_none()) {
            return Err(Overstep::Origin(rule.origin.clone()));
        }
        if let Some(rule) = RegistryRule::list(&manifest.registries).find(|rule| !rule.is_well_formed()) {
            return Err(Overstep::Registry(rule.host.into()));
        }
        manifest.watches.iter().try_for_each(|watch| grant.check_watch(manifest, watch))?;
        if let Some(webhook) = manifest.webhooks().find(|it| !grant.allows(Verb::Read, &it.rule.kind, None)) {
            return Err(Overstep::Admission(webhook.rule.kind.clone()));
        }
        // A plugin that changed Plugins, Policies or their definitions could widen its own grant.
        let is_protected = |kind: &Kind| kind.group() == GROUP || kind.same_as(&DEFINITION);
        if let Some(rule) = manifest.mutations.iter().find(|rule| is_protected(&rule.kind)) {
            return Err(Overstep::Mutation(rule.kind.clone()));
        }
        Ok(grant)
    }

    /// Narrows the grant for an HTTP request, which anybody may have sent. Only object reads and the listener's own
    /// writes remain, and no request of its own to a BMC.
    pub fn for_listener(&self, listener: &Listener) -> Self {
        Self {
            objects: self.reads().chain(listener.writes.iter().cloned()).collect(),
            refreshes: self.refreshes,
            responds: true,
            ..Self::default()
        }
    }

    /// Narrows the grant to cached reads, for an admission review or a DNS question, whose sender is waiting.
    pub fn caches_only(&self) -> Self {
        Self { objects: self.reads().collect(), cached_only: true, ..Self::default() }
    }

    pub fn check(&self, verb: Verb, target: &ObjectRef) -> Result<(), Overstep> {
        let is_own_definition = target.kind.same_as(&DEFINITION) && target.name.ends_with(GROUP);
        let is_protected = verb != Verb::Read && (target.kind.group() == GROUP || is_own_definition);
        let mut rules = self.rules_for(verb, &target.kind, target.namespace.as_deref());
        let allowed = rules.any(|rule| !is_protected || rule.kind.same_as(&target.kind));
        allowed.then_some(()).ok_or_else(|| Overstep::Object(verb, target.clone()))
    }

    pub fn check_write(&self, Write { target, change }: &Write) -> Result<(), Overstep> {
        match change.subresource() {
            Some((name, verb)) => {
                self.check(verb, &ObjectRef { kind: target.kind.subresource(name), ..target.clone() })
            }
            None => change.verbs().iter().try_for_each(|verb| self.check(*verb, target)),
        }
    }

    pub fn check_live_read(&self, target: &ObjectRef) -> Result<(), Overstep> {
        if self.cached_only { Err(Overstep::LiveRead(target.clone())) } else { self.check(Verb::Read, target) }
    }

    pub fn check_list(&self, kind: &Kind, namespace: Option<&str>) -> Result<(), Overstep> {
        let allowed = !self.cached_only && self.allows(Verb::Read, kind, namespace);
        allowed.then_some(()).ok_or_else(|| Overstep::List(kind.clone()))
    }

    pub fn check_ssh(&self, command: &str) -> Result<(), Overstep> {
        self.ssh.iter().any(|granted| granted == command).then_some(()).ok_or_else(|| Overstep::Ssh(command.into()))
    }

    /// Checks that the secret in this object may go into a request's body.
    pub fn check_secret(&self, object: &ObjectRef) -> Result<(), Overstep> {
        if self.sends_secrets { self.check(Verb::Use, object) } else { Err(Overstep::Secrets) }
    }

    pub fn check_refresh(&self) -> Result<(), Overstep> {
        self.refreshes.then_some(()).ok_or(Overstep::Refresh)
    }

    pub fn check_attachment(&self) -> Result<(), Overstep> {
        self.responds.then_some(()).ok_or(Overstep::Attachment)
    }

    pub fn check_verbosity(&self) -> Result<(), Overstep> {
        self.sets_verbosity.then_some(()).ok_or(Overstep::Verbosity)
    }

    /// Checks that all of a watch's cache may be read. Partial access would leak hidden objects by counts and offsets.
    pub fn check_cache(&self, watch: &Watch) -> Result<(), Overstep> {
        let allowed = self.allows(Verb::Read, &watch.kind, watch.namespace.as_deref());
        allowed.then_some(()).ok_or_else(|| Overstep::Watch(watch.kind.clone()))
    }

    pub fn check_redfish(&self, method: Method, link: &Link) -> Result<(), Overstep> {
        let allows = |rule: &RedfishRule| rule.method == method && redfish_path::matches(&rule.path, link.path());
        self.redfish.iter().any(allows).then_some(()).ok_or_else(|| Overstep::Redfish(method, link.to_string()))
    }

    /// Checks each resource in a reply that can have other resources than the one that was asked for.
    pub fn check_included(&self, reply: &[u8]) -> Result<(), Overstep> {
        let covers_all = |rule: &RedfishRule| rule.method == Method::Get && redfish_path::covers(&rule.path, SERVICE);
        if self.redfish.iter().any(covers_all) {
            return Ok(());
        }
        self.check_resources(&serde_json::from_slice(reply).unwrap_or_default())
    }

    fn check_resources(&self, json: &Value) -> Result<(), Overstep> {
        match json {
            Value::Array(items) => items.iter().try_for_each(|item| self.check_resources(item)),
            Value::Object(fields) => {
                // An object that has only annotations is a link, and not the resource itself.
                let has_content = fields.keys().any(|name| !name.starts_with('@'));
                if let Some(id) = json["@odata.id"].as_str().filter(|_| has_content)
                    && !id.parse().is_ok_and(|link| self.check_redfish(Method::Get, &link).is_ok())
                {
                    return Err(Overstep::Included(id.into()));
                }
                fields.values().try_for_each(|field| self.check_resources(field))
            }
            _ => Ok(()),
        }
    }

    /// Checks a request that changes the host's own state: a wake-up, a download, or the version of an operand.
    pub fn check_host_change(&self, what: &'static str) -> Result<(), Overstep> {
        if self.cached_only { Err(Overstep::HostChange(what)) } else { Ok(()) }
    }

    pub fn check_http(&self, method: Method, url: &Url) -> Result<(), Overstep> {
        let allows =
            |rule: &HttpRule| rule.methods.contains(&method) && parse_origin(&rule.origin) == Some(url.origin());
        self.http
            .iter()
            .any(allows)
            .then_some(())
            .ok_or_else(|| Overstep::Http(method, url.origin().ascii_serialization()))
    }

    fn allows(&self, verb: Verb, kind: &Kind, namespace: Option<&str>) -> bool {
        self.rules_for(verb, kind, namespace).next().is_some()
    }

    fn rules_for(&self, verb: Verb, kind: &Kind, namespace: Option<&str>) -> impl Iterator<Item = &ObjectRule> {
        // A subresource needs a rule of its own, or the right to create anything would delete Pods by eviction.
        let is_subresource = kind.kind.contains('/');
        self.objects.iter().filter(move |rule| {
            (rule.kind.api_version == ANY || rule.kind.group() == kind.group())
                && ((rule.kind.kind == ANY && !is_subresource) || rule.kind.kind == kind.kind)
                && rule.verbs.contains(&verb)
                && rule.namespace.as_deref().is_none_or(|only| Some(only) == namespace)
        })
    }

    fn reads(&self) -> impl Iterator<Item = ObjectRule> {
        let readable = self.objects.iter().filter(|rule| rule.verbs.contains(&Verb::Read));
        readable.map(|rule| ObjectRule { verbs: vec![Verb::Read], ..rule.clone() })
    }

    fn check_watch(&self, manifest: &Manifest, watch: &Watch) -> Result<(), Overstep> {
        let readable = self.check_cache(watch);
        if readable.is_ok() || !self.allows(Verb::Use, &watch.kind, watch.namespace.as_deref()) {
            return readable;
        }
        // A kind that may only be used can be watched, but nothing may depend on its fields. A queue key made from a
        // field would reveal the secret, and a filter would let the plugin test guesses.
        let triggers = manifest.controllers.iter().flat_map(|controller| &controller.triggers);
        let reads_no_field = triggers
            .filter(|trigger| trigger.kind == watch.kind)
            .all(|trigger| trigger.fields.is_empty() && matches!(trigger.keys, Keys::NamingItAt(_) | Keys::Named(_)));
        let has_informer = manifest.informers.iter().any(|informer| informer.kind == watch.kind);
        let has_no_selector = watch.selector == Default::default();
        let has_metric = manifest
            .metrics
            .iter()
            .any(|it| matches!(&it.source, MetricSource::Objects(from) if from.kind == watch.kind));
        if reads_no_field && has_no_selector && !has_informer && !has_metric && watch.indexes.is_empty() {
            Ok(())
        } else {
            Err(Overstep::Peek(watch.kind.clone()))
        }
    }
}

/// Parses a bare HTTP origin. A path is refused, because it would look like a restriction and not be enforced.
pub(crate) fn parse_origin(text: &str) -> Option<url::Origin> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    (url.as_str() == format!("{}/", url.origin().ascii_serialization())).then(|| url.origin())
}

#[cfg(test)]
mod tests {
    use davit_contract::{AdmissionRule, Controller, Informer, Operation, Trigger};

    use super::*;

    const POD: Kind = Kind::new("v1", "Pod");
    const SECRET: Kind = Kind::SECRET;

    fn manifest() -> Manifest {
        Manifest {
            objects: vec![
                ObjectRule::new(POD, [Verb::Read, Verb::Patch]).in_namespace("a"),
                ObjectRule::new(SECRET, [Verb::Use]),
            ],
            redfish: vec![RedfishRule::new(Method::Get, "/**")],
            ..Manifest::default()
        }
    }

    #[test]
    fn a_wildcard_covers_no_subresource() {
        let objects = vec![ObjectRule::new(Kind::new(ANY, ANY), [Verb::Create])];
        let grant = Grant::requested_by(&Manifest { objects, ..Manifest::default() }).unwrap();
        let may_create = |kind: Kind| grant.check(Verb::Create, &kind.object(Some("a"), "x")).is_ok();
        assert_eq!([may_create(POD), may_create(POD.subresource("eviction"))], [true, false]);
    }

    #[test]
    fn a_rule_covers_only_its_kind_verbs_and_namespace() {
        let grant = Grant::requested_by(&manifest()).unwrap();
        assert_eq!(grant.check(Verb::Patch, &POD.object(Some("a"), "x")), Ok(()));
        for (verb, target) in [
            (Verb::PatchStatus, POD.object(Some("a"), "x")),
            (Verb::Patch, POD.object(Some("b"), "x")),
            (Verb::Patch, POD.named("x")),
            (Verb::Patch, Kind::new("other.io/v1", "Pod").object(Some("a"), "x")),
            (Verb::Read, SECRET.object(Some("a"), "x")),
        ] {
            assert_eq!(grant.check(verb, &target), Err(Overstep::Object(verb, target)));
        }
    }

    #[test]
    fn an_origin_covers_only_its_scheme_host_and_port() {
        let granting =
            |origin| Grant::requested_by(&Manifest { http: vec![HttpRule::new(origin, [Method::Get])], ..manifest() });
        let grant = granting("https://Inventory.example").unwrap();
        let allows = |method, url| grant.check_http(method, &Url::parse(url).unwrap()).is_ok();
        assert!(
            allows(Method::Get, "https://inventory.example:443/a?b")
                && !allows(Method::Put, "https://inventory.example")
        );
        for url in
            ["http://inventory.example", "https://inventory.example:8443", "https://inventory.example@other.example"]
        {
            assert!(!allows(Method::Get, url), "{url}");
        }
        for origin in ["inventory.example", "https://inventory.example/api", "https://a@inventory.example", "file:///"]
        {
            assert_eq!(granting(origin).unwrap_err(), Overstep::Origin(origin.into()));
        }
    }

    #[test]
    fn a_watch_may_not_be_wider_than_the_grant() {
        let wide = Manifest { watches: vec![Watch::new(POD)], ..manifest() };
        assert_eq!(Grant::requested_by(&wide).unwrap_err(), Overstep::Watch(POD));
    }

    #[test]
    fn an_admission_rule_is_no_way_to_read() {
        let admission = vec![AdmissionRule { kind: SECRET, operations: vec![Operation::Update] }];
        assert_eq!(
            Grant::requested_by(&Manifest { admission, ..manifest() }).unwrap_err(),
            Overstep::Admission(SECRET)
        );
    }

    #[test]
    fn a_use_grant_wakes_by_name_and_reveals_no_field() {
        let with = |trigger| {
            let controllers = vec![Controller::new(POD).trigger(trigger)];
            Grant::requested_by(&Manifest { watches: vec![Watch::new(SECRET)], controllers, ..manifest() })
        };
        let by_name = Trigger::new(SECRET, Keys::NamingItAt("/spec/secret".into()));
        assert_eq!(with(by_name.clone()).unwrap().check_cache(&Watch::new(SECRET)), Err(Overstep::Watch(SECRET)));
        for trigger in [by_name.on_fields(["/data/password"]), Trigger::new(SECRET, Keys::ReferencedAt("/data".into()))]
        {
            assert_eq!(with(trigger).unwrap_err(), Overstep::Peek(SECRET));
        }
        let informed =
            Manifest { watches: vec![Watch::new(SECRET)], informers: vec![Informer::new("i", SECRET)], ..manifest() };
        assert_eq!(Grant::requested_by(&informed).unwrap_err(), Overstep::Peek(SECRET));
    }

    #[test]
    fn listeners_and_reviews_keep_reads_and_lose_the_rest() {
        let full = Grant::requested_by(&manifest()).unwrap();
        let writes = vec![ObjectRule::new(POD, [Verb::Create])];
        let listener =
            full.for_listener(&Listener { name: "l".into(), address: ":1".into(), max_body_bytes: 1, writes });
        let pod = POD.object(Some("a"), "x");
        for narrowed in [&listener, &full.caches_only()] {
            assert_eq!(narrowed.check(Verb::Read, &pod), Ok(()));
            assert!(narrowed.check(Verb::Patch, &pod).is_err());
            assert!(narrowed.check_redfish(Method::Get, &Link::service_root()).is_err());
        }
        assert_eq!(listener.check(Verb::Create, &pod), Ok(()));
        assert_eq!(full.caches_only().check_live_read(&pod), Err(Overstep::LiveRead(pod)));
    }
}
