use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use davit_contract::{
    BmcTarget, Change, CredentialsRef, Error, ErrorKind, Fetch, Kind, Manifest, Method, ObjectRef, PatchOptions, Query,
    ReadOptions, Settings, Verb, Write,
};
use davit_policy::{Grant, Overstep};
use davit_sandbox::{Answer, Failure, Fault, Fetched, Level, OperandVersion, RedfishWrite, Reply, World};
use davit_trace::Ask;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::oversight::Oversight;

/// Kubernetes allows no longer name, and a bound keeps the work queue small.
const MAX_NAME_BYTES: usize = 253;
/// A Policy may have each of them read.
const MAX_SUBJECTS: usize = 64;

/// A world that lets through only what the grant and the Policies allow.
pub struct Gate<W> {
    pub world: W,
    pub grant: Arc<Grant>,
    pub manifest: Arc<Manifest>,
    pub oversight: Oversight,
}

fn enforce(decision: Result<(), Overstep>) -> Result<(), Fault> {
    decision.map_err(|overstep| Fault::Overstep(overstep.to_string()))
}

impl<W> Gate<W> {
    fn check_cache(&self, kind: &Kind, namespace: Option<&str>) -> Result<&davit_contract::Watch, Fault> {
        let watch = self.manifest.watch(kind);
        let covering =
            watch.filter(|watch| watch.namespace.as_deref().zip(namespace).is_none_or(|(own, asked)| own == asked));
        let watch = covering.ok_or_else(|| {
            let place = namespace.map(|namespace| format!(" in namespace {namespace:?}")).unwrap_or_default();
            Fault::Overstep(format!("it read {kind}{place} from the cache, and declares no such watch"))
        })?;
        enforce(self.grant.check_cache(watch))?;
        Ok(watch)
    }

    fn check_query(&self, query: &Query) -> Answer<()> {
        let watch = self.check_cache(&query.kind, query.namespace.as_deref())?;
        if !query.fields.is_empty() && !watch.has_index(query.fields.keys()) {
            let fields: Vec<_> = query.fields.keys().collect();
            return Err(Fault::Contract(format!("it declares no index of {} on {fields:?}", query.kind)).into());
        }
        Ok(query.selector.validate().map_err(|cause| ErrorKind::Invalid.because(cause.to_string()))?)
    }

    /// BMCs repeat user names in their replies, so no other field may be passed off as one.
    fn check_login(&self, login: &CredentialsRef) -> Result<(), Fault> {
        enforce(self.grant.check(Verb::Use, &login.object))?;
        let is_for_users = |pointer: &str| {
            matches!(&*davit_contract::fold(pointer.rsplit('/').next().unwrap_or_default()), "user" | "username")
        };
        match login.username.iter().find(|field| !is_for_users(&field.pointer)) {
            Some(field) => Err(Fault::Overstep(format!("it may not use {:?} as a user name", field.pointer))),
            None => Ok(()),
        }
    }

    fn check_redfish(&self, bmc: &BmcTarget, method: Method, path: &str) -> Result<(), Fault> {
        match &bmc.credentials {
            Some(login) => self.check_login(login)?,
            None if method == Method::Get && path.trim_end_matches('/') == "/redfish/v1" => {}
            None => return Err(Fault::Contract(format!("it sent {method} {path:?} without a login"))),
        }
        enforce(self.grant.check_redfish(method, path))
    }
}

#[async_trait]
impl<W: World> World for Gate<W> {
    fn cached(&mut self, target: &ObjectRef) -> Answer<Option<Bytes>> {
        self.check_cache(&target.kind, target.namespace.as_deref())?;
        self.world.cached(target)
    }

    fn find(&mut self, query: &Query) -> Answer<Vec<Bytes>> {
        self.check_query(query)?;
        self.world.find(query)
    }

    fn count(&mut self, query: &Query) -> Answer<usize> {
        self.check_query(query)?;
        self.world.count(query)
    }

    async fn live(&mut self, target: &ObjectRef) -> Answer<Option<Bytes>> {
        enforce(self.grant.check_live_read(target))?;
        let answer = self.world.live(target).await;
        self.oversight.caller.audit_denial(&format_args!("get {target}"), &answer);
        answer
    }

    async fn list(&mut self, query: &Query) -> Answer<Vec<Bytes>> {
        enforce(self.grant.check_list(&query.kind, query.namespace.as_deref()))?;
        if !query.fields.is_empty() || query.offset != 0 || query.limit.is_some() {
            return Err(Fault::Contract("a live list takes no fields, offset or limit".into()).into());
        }
        query.selector.validate().map_err(|cause| ErrorKind::Invalid.because(cause.to_string()))?;
        let answer = self.world.list(query).await;
        self.oversight.caller.audit_denial(&format_args!("list {}", query.kind), &answer);
        answer
    }

    async fn write(&mut self, mut write: Write) -> Answer<Bytes> {
        write.change.verbs().iter().try_for_each(|verb| enforce(self.grant.check(*verb, &write.target)))?;
        stamp_identity(&mut write)?;
        let readable = self.grant.check(Verb::Read, &write.target).is_ok();
        let reservations = self.oversight.allow_write(&mut self.world, &mut write).await?;
        let (target, summary) = (write.target.clone(), write.to_string());
        let written = self.world.write(write).await;
        self.oversight.caller.audit_denial(&summary, &written);
        let conclude = |is_certain| {
            reservations.into_iter().for_each(|reservation| reservation.conclude(is_certain, self.world.now()))
        };
        match written {
            Ok(written) => {
                conclude(true);
                Ok(if readable { written } else { identity_of(&written) })
            }
            Err(Failure::Error(error)) if error.kind == ErrorKind::OutcomeUnknown => {
                conclude(false);
                Err(error.into())
            }
            // The API server quotes the object that it finds invalid, and errors get logged.
            Err(Failure::Error(error))
                if error.kind == ErrorKind::Invalid && (!readable || target.kind.holds_secrets()) =>
            {
                Err(Error {
                    message: format!(
                        "the write to {target} is invalid; the reason is withheld, since it may quote the object"
                    ),
                    ..error
                }
                .into())
            }
            failure => failure,
        }
    }

    async fn redfish_read(&mut self, bmc: &BmcTarget, path: &str, options: ReadOptions) -> Answer<Reply> {
        self.check_redfish(bmc, Method::Get, path)?;
        if options.poll.is_some() && (options.members || bmc.credentials.is_none()) {
            return Err(Fault::Contract("only a single resource can be polled, and only with a login".into()).into());
        }
        let answer = self.world.redfish_read(bmc, path, options).await;
        self.oversight.caller.audit_denial(&format_args!("GET {:.200}{path:.200}", bmc.origin), &answer);
        answer
    }

    async fn redfish_write(&mut self, bmc: &BmcTarget, mut write: RedfishWrite) -> Answer<Reply> {
        self.check_redfish(bmc, write.method, &write.path)?;
        if let Some(login) = &write.options.login {
            self.check_login(login)?;
            // Anywhere else it could be stored, and then read back.
            if write.method != Method::Post
                || !write.path.split(['?', '#']).next().is_some_and(|it| it.contains("/Actions/"))
            {
                return Err(Fault::Contract("only the body of an action can take a login".into()).into());
            }
        }
        if write.options.subjects.len() > MAX_SUBJECTS {
            return Err(Fault::Contract(format!("a write has at most {MAX_SUBJECTS} subjects")).into());
        }
        let body = canonicalise(&mut write.body)?;
        let summary = Ask::redfish_write(&bmc.origin, &write).to_string();
        self.oversight.allow_redfish(&mut self.world, &bmc.origin, &write, &body, &summary).await?;
        let reply = self.world.redfish_write(bmc, write).await;
        self.oversight.caller.audit_reply(&summary, &reply, |reply| reply.status);
        reply
    }

    async fn fetch(&mut self, request: Fetch, body: Bytes) -> Answer<Fetched> {
        let (url, summary) = (crate::fetch::check(&request)?, request.to_string());
        enforce(self.grant.check_http(request.method, &url))?;
        request.authorization.iter().try_for_each(|it| enforce(self.grant.check(Verb::Use, &it.secret)))?;
        if request.method == Method::Get {
            let answer = self.world.fetch(request, body).await;
            self.oversight.caller.audit_denial(&summary, &answer);
            return answer;
        }
        self.oversight.allow_http(&mut self.world, request.method, &url, &body, &summary).await?;
        let answer = self.world.fetch(request, body).await;
        self.oversight.caller.audit_reply(&summary, &answer, |reply| reply.status);
        answer
    }

    fn now(&mut self) -> Timestamp {
        self.world.now()
    }

    fn fill_random(&mut self, bytes: &mut [u8]) {
        self.world.fill_random(bytes);
    }

    fn log(&mut self, level: Level, message: &str, source: Option<&str>) {
        self.world.log(level, message, source);
    }

    fn settings(&self) -> &Settings {
        self.world.settings()
    }

    fn wake(&mut self, key: ObjectRef) -> Result<(), Fault> {
        if !self.manifest.controllers.iter().any(|controller| controller.kind == key.kind) {
            return Err(Fault::Contract(format!("it woke a {}, and has no controller for those", key.kind)));
        }
        if key.namespace.iter().chain([&key.name]).any(|name| name.len() > MAX_NAME_BYTES) {
            return Err(Fault::Contract(format!("it woke a key of more than {MAX_NAME_BYTES} bytes")));
        }
        self.world.wake(key)
    }

    fn set_verbosity(&mut self, level: u8) -> Result<Option<u8>, Fault> {
        enforce(self.grant.check_verbosity())?;
        self.world.set_verbosity(level)
    }

    fn set_version(&mut self, operand: String, version: Option<String>) -> Result<(), Fault> {
        self.world.set_version(operand, version)
    }

    fn versions(&mut self) -> Vec<OperandVersion> {
        self.world.versions()
    }
}

/// Encodes the body anew, so that the BMC reads what was judged even if a key was there twice.
fn canonicalise(body: &mut Bytes) -> Result<Value, Error> {
    if body.is_empty() {
        return Ok(json!({}));
    }
    let parsed: Value =
        serde_json::from_slice(body).map_err(|cause| ErrorKind::Invalid.because(format!("malformed body: {cause}")))?;
    *body = parsed.to_string().into();
    Ok(parsed)
}

/// The grant was checked against the target, so the document may not name another object.
pub fn stamp_identity(Write { target, change }: &mut Write) -> Answer<()> {
    let (Change::Create(document) | Change::Patch(document, PatchOptions { apply_as: Some(_), .. })) = change else {
        return Ok(());
    };
    let malformed = || ErrorKind::Invalid.because(format!("the document for {target} is not a Kubernetes object"));
    let fields = document.as_object_mut().ok_or_else(malformed)?;
    fields.insert("apiVersion".into(), json!(target.kind.api_version));
    fields.insert("kind".into(), json!(target.kind.kind));
    let metadata = fields.entry("metadata").or_insert_with(|| json!({})).as_object_mut().ok_or_else(malformed)?;
    metadata.insert("name".into(), json!(target.name));
    match &target.namespace {
        Some(namespace) => metadata.insert("namespace".into(), json!(namespace)),
        None => metadata.remove("namespace"),
    };
    Ok(())
}

/// Otherwise an empty patch would be a way to read.
fn identity_of(object: &[u8]) -> Bytes {
    let object: Value = serde_json::from_slice(object).unwrap_or_default();
    let kept = ["name", "namespace", "uid", "resourceVersion"].into_iter();
    let metadata: Value = kept.filter_map(|field| Some((field, object["metadata"].get(field)?.clone()))).collect();
    json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": metadata}).to_string().into()
}
