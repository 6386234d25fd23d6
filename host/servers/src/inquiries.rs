//! Answers the Inquiries of `davit explain`. They pass through the API server, so its RBAC decides who may ask.

use std::{collections::BTreeMap, io::Write as _, sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_api::{Inquiry, InquirySpec, InquiryStatus};
use davit_cluster::{Cluster, Leadership};
use davit_contract::{Change, ErrorKind, ObjectRef, PatchOptions, Preconditions, Query, Resource, Watch, Write};
use davit_trace::TraceStore;
use flate2::{Compression, write::GzEncoder};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tokio::time::timeout;

use crate::plugins::{PluginSummary, Plugins};

/// An answered Inquiry is deleted at this age, by when its author has read the answer or given up.
const LIFETIME: SignedDuration = SignedDuration::from_secs(45);
const SWEEP_INTERVAL: Duration = Duration::from_secs(10);
/// An answer must fit into an object, and etcd takes at most 1.5 MiB.
const MAX_ANSWER_BYTES: usize = 1 << 20;

pub struct Inquiries {
    pub cluster: Arc<Cluster>,
    pub leadership: Leadership,
    /// This replica's name, which goes into each answer.
    pub identity: String,
    pub traces: Arc<TraceStore>,
    pub plugins: Arc<dyn Plugins>,
}

impl Inquiries {
    /// Answers while this replica leads, until it is aborted.
    pub async fn run(self) {
        self.leadership.acquired().await;
        let leads_since = Timestamp::now();
        let cache = self.cluster.watch(&Watch::new(Inquiry::KIND).optional());
        let (changed, _subscription) = cache.signal_changes();
        loop {
            let documents = cache.store().find(&Query::all(Inquiry::KIND));
            for inquiry in documents.iter().filter_map(|json| serde_json::from_slice::<Inquiry>(json).ok()) {
                let is_old = inquiry.metadata.creation_timestamp.is_some_and(|made| made + LIFETIME < Timestamp::now());
                let change = match &inquiry.status.replica {
                    _ if !self.leadership.holds() => continue,
                    None => {
                        let patch = json!({"status": self.answer(&inquiry.spec, leads_since)});
                        Change::Patch(patch, PatchOptions::of_status())
                    }
                    Some(_) if is_old => Change::Delete(Preconditions::default()),
                    Some(_) => continue,
                };
                match self.cluster.write(&Write { target: inquiry.key(), change }).await {
                    Err(error) if error.kind != ErrorKind::NotFound => {
                        tracing::warn!(%error, "an Inquiry could not be answered")
                    }
                    _ => {}
                }
            }
            timeout(SWEEP_INTERVAL, changed.notified()).await.ok();
        }
    }

    fn answer(&self, question: &InquirySpec, leads_since: Timestamp) -> InquiryStatus {
        let mut status = InquiryStatus { replica: Some(self.identity.clone()), ..InquiryStatus::default() };
        match question.trace.map(|id| self.compressed_trace(id)) {
            Some(Ok(trace)) => status.trace = Some(trace),
            Some(Err(error)) => status.error = Some(error),
            None => {
                (status.passes, status.since) = self.traces.passes(&question.subject());
                status.since = status.since.max(Some(leads_since));
                while json!(status.passes).to_string().len() > MAX_ANSWER_BYTES {
                    status.since = status.since.max(Some(status.passes.remove(0).time));
                }
                status.outlook = self.outlook(&question.subject());
            }
        }
        status
    }

    /// Says for each plugin that reconciles the object what it will do about it next.
    fn outlook(&self, object: &ObjectRef) -> BTreeMap<String, String> {
        let of_plugin = |PluginSummary { name, message, active, kinds, .. }| {
            let kind = kinds.iter().find(|kind| kind.same_as(&object.kind))?;
            let key = ObjectRef { kind: kind.clone(), ..object.clone() };
            let queue = active.and_then(|version| version.queues().get(kind).cloned());
            let text = match (queue, self.traces.history.last_error(&name, &key)) {
                (None, _) => format!("does not run: {message}"),
                (Some(queue), None) => queue.outlook(&object.into()),
                (Some(queue), Some(error)) => format!("{}; last time: {error}", queue.outlook(&object.into())),
            };
            Some((name, text))
        };
        self.plugins.summaries().into_iter().filter_map(of_plugin).collect()
    }

    /// Returns the trace as gzip in base64.
    fn compressed_trace(&self, id: i64) -> Result<String, String> {
        let trace = self.traces.trace(id.unsigned_abs()).ok_or(format!("the trace of pass {id} is no longer kept"))?;
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        let compressed =
            writeln!(encoder, "{:#}", json!(trace)).and_then(|()| encoder.finish()).expect("a vector takes any bytes");
        let too_large =
            || format!("the trace is too large for an object; get /traces/{id} from the leader's metrics address");
        Some(BASE64_STANDARD.encode(compressed)).filter(|text| text.len() <= MAX_ANSWER_BYTES).ok_or_else(too_large)
    }
}
