//! Checks each request of a call against the plugin's grant, and each effect against the Policies too.

use std::{collections::BTreeSet, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use davit_address::{Link, Origin};
use davit_contract::{
    CredentialsRef, Error, ErrorKind, Fetch, Kind, ListOptions, Manifest, Method, MetricSource, ObjectRef, Projection,
    Query, ReadOptions, Sample, SecretRef, Settings, SshCommand, Verb, Write,
    blob::{Blob, BlobBody, Repository, Source, WebFile},
};
use davit_policy::{Grant, Overstep};
use davit_services::{
    Backend, BmcHandle, Failure, Fault, Fetched, HostServices, Level, OperandVersion, Ran, RedfishWrite, Reply,
    ServiceResult,
};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{blobs, enforcer::PolicyEnforcer, write};

/// The longest name of a key that a plugin may wake. Kubernetes allows no longer one.
const MAX_NAME_BYTES: usize = 253;
/// The most objects that a Redfish write may name as its subjects, each of which a Policy may need to have read.
const MAX_SUBJECTS: usize = 64;
const MAX_BODY_SECRETS: usize = 64;
const MAX_ROW_LABELS: usize = 8;
/// The most that the values of one sample's labels may take together.
const MAX_LABEL_BYTES: usize = 1024;

/// Services that pass on only what the grant and the Policies allow.
pub struct Gate<S> {
    pub services: S,
    pub grant: Arc<Grant>,
    pub manifest: Arc<Manifest>,
    pub enforcer: PolicyEnforcer,
}

fn enforce(decision: Result<(), Overstep>) -> Result<(), Fault> {
    decision.map_err(|overstep| Fault::Overstep(overstep.to_string()))
}

fn check_subjects(subjects: &[ObjectRef]) -> Result<(), Fault> {
    (subjects.len() <= MAX_SUBJECTS)
        .then_some(())
        .ok_or_else(|| Fault::Contract(format!("a write has at most {MAX_SUBJECTS} subjects")))
}

impl<S> Gate<S> {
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

    fn check_query(&self, query: &Query) -> ServiceResult<()> {
        let watch = self.check_cache(&query.kind, query.namespace.as_deref())?;
        if !query.fields.is_empty() && !watch.has_index(query.fields.keys()) {
            let fields: Vec<_> = query.fields.keys().collect();
            return Err(Fault::Contract(format!("it declares no index of {} on {fields:?}", query.kind)).into());
        }
        Ok(query.selector.validate().map_err(|cause| ErrorKind::Invalid.because(cause.to_string()))?)
    }

    fn check_list(&self, query: &Query) -> ServiceResult<()> {
        enforce(self.grant.check_list(&query.kind, query.namespace.as_deref()))?;
        if !query.fields.is_empty() || query.offset != 0 || query.limit.is_some() {
            return Err(Fault::Contract("the query of a live list takes no fields, offset or limit".into()).into());
        }
        Ok(query.selector.validate().map_err(|cause| ErrorKind::Invalid.because(cause.to_string()))?)
    }

    fn check_projection(&self, Projection { kind, fields, labels, selector, among }: &Projection) -> ServiceResult<()> {
        let distinct = BTreeSet::from_iter(fields);
        let complaint = match self.check_cache(kind, None)?.has_index(distinct.iter().copied()) {
            false => format!("it declares no index of {kind} on {fields:?}"),
            _ if self.manifest.holds_secrets(kind) => format!("{kind} holds secrets, and so has no rows"),
            _ if distinct.len() < fields.len() || labels.len() > MAX_ROW_LABELS => {
                format!("a row has each field once, and at most {MAX_ROW_LABELS} labels")
            }
            _ if among.keys().any(|field| !distinct.contains(field)) => "rows are limited by their own fields".into(),
            _ => return Ok(selector.validate().map_err(|cause| ErrorKind::Invalid.because(cause.to_string()))?),
        };
        Err(Fault::Contract(complaint).into())
    }

    /// Checks a reference to a login. BMCs echo user names, so a password's field may not be used as the user name.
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

    fn check_sample(&self, Sample { metric, labels, value }: &Sample) -> Result<(), Fault> {
        let fits = match self.manifest.metrics.iter().find(|it| it.name == *metric).map(|it| &it.source) {
            Some(MetricSource::Gauge(declared)) => declared.labels.len() == labels.len(),
            Some(MetricSource::Counter(declared)) => declared.labels.len() == labels.len() && *value >= 0.0,
            _ => return Err(Fault::Overstep(format!("it declares no gauge or counter {metric:.100?}"))),
        };
        let misfit = || {
            format!("a sample of {metric} needs each label, within {MAX_LABEL_BYTES} bytes, and cannot lower a counter")
        };
        (fits && labels.iter().map(String::len).sum::<usize>() <= MAX_LABEL_BYTES)
            .then_some(())
            .ok_or_else(|| Fault::Contract(misfit()))
    }

    fn check_repository(&self, repository: &Repository) -> ServiceResult<()> {
        enforce(self.grant.check_host_change("ask a registry"))?;
        if let Some(secret) = &repository.pull_secret {
            enforce(self.grant.check(Verb::Use, secret))?;
            if secret.kind != Kind::SECRET {
                return Err(Fault::Contract("only a Secret can be a pull secret".into()).into());
            }
        }
        let checked = blobs::check_repository(&self.manifest, repository).map_err(Failure::from);
        self.enforcer.caller().audit_denial(&format_args!("pull from {:?}", repository.to_string()), &checked);
        checked
    }

    fn check_file(&self, file: &WebFile) -> ServiceResult<()> {
        enforce(self.grant.check_host_change("ask a web server"))?;
        file.login.iter().try_for_each(|login| self.check_login(login))?;
        let checked = blobs::check_file(&self.manifest, file).map_err(Failure::from);
        self.enforcer.caller().audit_denial(&format_args!("download {:?}", file.to_string()), &checked);
        checked
    }

    fn check_blob(&self, blob: &Blob) -> ServiceResult<()> {
        match &blob.source {
            Source::Repository(repository) => self.check_repository(repository)?,
            Source::File(file) => self.check_file(file)?,
        }
        Ok(blobs::check_digest(blob)?)
    }

    fn check_redfish(&self, bmc: &BmcHandle, method: Method, link: &Link) -> Result<(), Fault> {
        let path = link.as_str();
        match &bmc.target.credentials {
            Some(login) => self.check_login(login)?,
            None if method == Method::Get && path.trim_end_matches('/') == "/redfish/v1" => {}
            None => return Err(Fault::Contract(format!("it sent {method} {path:?} without a login"))),
        }
        enforce(self.grant.check_redfish(method, link))
    }
}

#[async_trait]
impl<S: Backend> HostServices for Gate<S> {
    fn cached(&mut self, target: &ObjectRef) -> ServiceResult<Option<Bytes>> {
        self.check_cache(&target.kind, target.namespace.as_deref())?;
        self.services.cached(target)
    }

    fn find(&mut self, query: &Query) -> ServiceResult<Vec<Bytes>> {
        self.check_query(query)?;
        self.services.find(query)
    }

    fn count(&mut self, query: &Query) -> ServiceResult<usize> {
        self.check_query(query)?;
        self.services.count(query)
    }

    fn rows(&mut self, projection: &Projection) -> ServiceResult<Bytes> {
        self.check_projection(projection)?;
        self.services.rows(projection)
    }

    fn report_unreadable(&mut self, target: &ObjectRef, resource_version: &str, cause: &str) -> Result<(), Fault> {
        self.check_cache(&target.kind, target.namespace.as_deref())?;
        // A decoder's message can quote a value.
        let cause = if self.manifest.holds_secrets(&target.kind) { "it does not fit the plugin's type" } else { cause };
        self.services.report_unreadable(target, resource_version, cause)
    }

    async fn live(&mut self, target: &ObjectRef) -> ServiceResult<Option<Bytes>> {
        enforce(self.grant.check_live_read(target))?;
        let answer = self.services.live(target).await;
        self.enforcer.caller().audit_denial(&format_args!("get {target}"), &answer);
        answer
    }

    async fn list(&mut self, query: &Query) -> ServiceResult<Vec<Bytes>> {
        self.check_list(query)?;
        let answer = self.services.list(query).await;
        self.enforcer.caller().audit_denial(&format_args!("list {}", query.kind), &answer);
        answer
    }

    async fn list_page(&mut self, query: &Query, options: &ListOptions) -> ServiceResult<Bytes> {
        self.check_list(query)?;
        let answer = self.services.list_page(query, options).await;
        self.enforcer.caller().audit_denial(&format_args!("list {}", query.kind), &answer);
        answer
    }

    async fn write(&mut self, mut write: Write) -> ServiceResult<Bytes> {
        write::generate_name(&mut write, || self.services.name_suffix());
        enforce(self.grant.check_write(&write))?;
        write::check_subresource(&write)?;
        write::stamp_identity(&mut write)?;
        let readable = self.grant.check(Verb::Read, &write.target).is_ok();
        let target = write.target.clone();
        match self.enforcer.write(&mut self.services, write).await {
            Ok(written) => Ok(if readable { written } else { write::identity_of(&written) }),
            // The API server quotes the object that it finds invalid, and errors get logged.
            Err(Failure::Error(error))
                if error.kind == ErrorKind::Invalid && (!readable || self.manifest.holds_secrets(&target.kind)) =>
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

    async fn redfish_read(&mut self, bmc: &BmcHandle, link: &Link, options: ReadOptions) -> ServiceResult<Reply> {
        self.check_redfish(bmc, Method::Get, link)?;
        if options.poll.is_some() && (options.members || bmc.target.credentials.is_none()) {
            return Err(Fault::Contract("only a single resource can be polled, and only with a login".into()).into());
        }
        // With a query such as `$expand` or `only`, a reply has other resources than the one that its path names.
        let may_include_others = options.members || link.has_query();
        let answer = self.services.redfish_read(bmc, link, options).await;
        self.enforcer.caller().audit_denial(&format_args!("GET {}{:.200}", bmc.origin, link.as_str()), &answer);
        if let Some(reply) = answer.as_ref().ok().filter(|_| may_include_others) {
            enforce(self.grant.check_included(&reply.body))?;
        }
        answer
    }

    async fn redfish_write(&mut self, bmc: &BmcHandle, mut write: RedfishWrite) -> ServiceResult<Reply> {
        self.check_redfish(bmc, write.method, &write.link)?;
        if let Some(login) = &write.options.login {
            self.check_login(login)?;
            // Outside an action, the BMC could store the login, and the plugin could then read it back.
            if write.method != Method::Post || !write.link.path().contains("/Actions/") {
                return Err(Fault::Contract("only the body of an action can take a login".into()).into());
            }
        }
        let secrets = &write.options.secrets;
        if secrets.len() > MAX_BODY_SECRETS || secrets.iter().any(|it| it.placeholder.is_empty()) {
            return Err(Fault::Contract(format!(
                "a body takes at most {MAX_BODY_SECRETS} secrets, each with a placeholder"
            ))
            .into());
        }
        secrets.iter().try_for_each(|it| enforce(self.grant.check_secret(&it.secret.object)))?;
        check_subjects(&write.options.subjects)?;
        if write.options.if_match.is_some() && !matches!(write.method, Method::Patch | Method::Put) {
            return Err(Fault::Contract("only a PATCH or a PUT can take ifMatch".into()).into());
        }
        let body = canonicalise(&mut write.body)?;
        if let Some(upload) = &write.options.upload {
            self.check_blob(&upload.blob)?;
            blobs::check_upload(&write, upload, &body)?;
        }
        self.enforcer.redfish_write(&mut self.services, bmc, write, body).await
    }

    async fn fetch(&mut self, request: Fetch, body: Bytes) -> ServiceResult<Fetched> {
        let (url, summary) = (crate::fetch::check(&request)?, request.to_string());
        enforce(self.grant.check_http(request.method, &url))?;
        request.authorization.iter().try_for_each(|it| enforce(self.grant.check(Verb::Use, &it.secret)))?;
        if request.method == Method::Get {
            let answer = self.services.fetch(request, body).await;
            self.enforcer.caller().audit_denial(&summary, &answer);
            return answer;
        }
        self.enforcer.fetch(&mut self.services, request, &url, body).await
    }

    async fn ssh(&mut self, bmc: &BmcHandle, command: SshCommand) -> ServiceResult<Ran> {
        enforce(self.grant.check_ssh(&command.command))?;
        self.check_login(
            bmc.target.credentials.as_ref().ok_or(Fault::Contract("it ran a command without a login".into()))?,
        )?;
        check_subjects(&command.subjects)?;
        self.enforcer.ssh(&mut self.services, bmc, command).await
    }

    fn refresh(&mut self, origin: &Origin) -> Result<bool, Fault> {
        enforce(self.grant.check_refresh())?;
        self.services.refresh(origin)
    }

    async fn read_manifest(&mut self, repository: &Repository, reference: &str) -> ServiceResult<Bytes> {
        self.check_repository(repository)?;
        blobs::check_reference(reference)?;
        self.services.read_manifest(repository, reference).await
    }

    async fn measure(&mut self, file: &WebFile) -> ServiceResult<u64> {
        self.check_file(file)?;
        self.services.measure(file).await
    }

    async fn fetch_blob(&mut self, blob: &Blob) -> ServiceResult<bool> {
        self.check_blob(blob)?;
        self.services.fetch_blob(blob).await
    }

    async fn attach_blob(&mut self, body: BlobBody) -> ServiceResult<()> {
        enforce(self.grant.check_attachment())?;
        self.check_blob(&body.blob)?;
        blobs::check_overlay(&body)?;
        self.services.attach_blob(body).await
    }

    async fn fingerprint(&mut self, secret: &SecretRef) -> ServiceResult<String> {
        enforce(self.grant.check_secret(&secret.object))?;
        self.services.fingerprint(secret).await
    }

    async fn user_name(&mut self, credentials: &CredentialsRef) -> ServiceResult<String> {
        self.check_login(credentials)?;
        self.services.user_name(credentials).await
    }

    fn record_metrics(&mut self, samples: Vec<Sample>) -> Result<(), Fault> {
        samples.iter().try_for_each(|sample| self.check_sample(sample))?;
        self.services.record_metrics(samples)
    }

    fn now(&mut self) -> Timestamp {
        self.services.now()
    }

    fn fill_random(&mut self, bytes: &mut [u8]) {
        self.services.fill_random(bytes);
    }

    fn log(&mut self, level: Level, message: &str, source: Option<&str>) {
        self.services.log(level, message, source);
    }

    fn settings(&self) -> &Settings {
        self.services.settings()
    }

    fn wake(&mut self, key: ObjectRef) -> Result<(), Fault> {
        enforce(self.grant.check_host_change("wake a key"))?;
        if !self.manifest.controllers.iter().any(|controller| controller.kind == key.kind) {
            return Err(Fault::Contract(format!("it woke a {}, and has no controller for those", key.kind)));
        }
        if key.namespace.iter().chain([&key.name]).any(|name| name.len() > MAX_NAME_BYTES) {
            return Err(Fault::Contract(format!("it woke a key of more than {MAX_NAME_BYTES} bytes")));
        }
        self.services.wake(key)
    }

    fn set_verbosity(&mut self, level: u8) -> Result<Option<u8>, Fault> {
        enforce(self.grant.check_verbosity())?;
        self.services.set_verbosity(level)
    }

    fn set_version(&mut self, operand: String, version: Option<String>) -> Result<(), Fault> {
        enforce(self.grant.check_host_change("set a version"))?;
        self.services.set_version(operand, version)
    }

    fn versions(&mut self) -> Vec<OperandVersion> {
        self.services.versions()
    }

    fn finish(&mut self) {
        self.services.finish();
        self.enforcer.finish();
    }
}

/// Parses the body and encodes it again, so that the BMC reads what was judged even if the JSON repeats a key.
fn canonicalise(body: &mut Bytes) -> Result<Value, Error> {
    if body.is_empty() {
        return Ok(json!({}));
    }
    let parsed: Value =
        serde_json::from_slice(body).map_err(|cause| ErrorKind::Invalid.because(format!("malformed body: {cause}")))?;
    *body = parsed.to_string().into();
    Ok(parsed)
}
