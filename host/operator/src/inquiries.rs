//! Has the leader answer Inquiries. They pass through the API server, so its RBAC says who may ask.

use std::{collections::BTreeMap, io::Write as _, sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_api::{Inquiry, InquirySpec, InquiryStatus};
use davit_contract::{Change, ErrorKind, ObjectRef, PatchOptions, Preconditions, Query, Resource, Watch, Write};
use flate2::{Compression, write::GzEncoder};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tokio::{sync::Notify, time::timeout};

use crate::{host::Host, roster::Entry};

/// Whoever asked has then read the answer, or gone.
const LIFETIME: SignedDuration = SignedDuration::from_secs(45);
const SWEEP_INTERVAL: Duration = Duration::from_secs(10);
/// etcd takes 1.5 MiB.
const MAX_ANSWER_BYTES: usize = 1 << 20;

pub async fn answer(host: Arc<Host>) {
    host.leadership.acquired().await;
    let (cache, changed) = (host.cluster.watch(&Watch::new(Inquiry::KIND).optional()), Arc::new(Notify::new()));
    let notify = changed.clone();
    let _subscription = cache.subscribe(move |_| notify.notify_one());
    loop {
        let documents = cache.store().find(&Query::all(Inquiry::KIND));
        for inquiry in documents.iter().filter_map(|json| serde_json::from_slice::<Inquiry>(json).ok()) {
            let is_old = inquiry.metadata.creation_timestamp.is_some_and(|made| made + LIFETIME < Timestamp::now());
            let change = match &inquiry.status.replica {
                _ if !host.leadership.holds() => continue,
                None => {
                    let patch = json!({"status": investigate(&host, &inquiry.spec)});
                    Change::Patch(patch, PatchOptions { status: true, apply_as: None })
                }
                Some(_) if is_old => Change::Delete(Preconditions::default()),
                Some(_) => continue,
            };
            match host.cluster.write(&Write { target: inquiry.key(), change }).await {
                Err(error) if error.kind != ErrorKind::NotFound => {
                    tracing::warn!(%error, "an Inquiry could not be answered")
                }
                _ => {}
            }
        }
        timeout(SWEEP_INTERVAL, changed.notified()).await.ok();
    }
}

fn investigate(host: &Host, question: &InquirySpec) -> InquiryStatus {
    let mut status = InquiryStatus { replica: Some(host.identity.clone()), ..InquiryStatus::default() };
    match question.trace.map(|id| packed_trace(host, id)) {
        Some(Ok(trace)) => status.trace = Some(trace),
        Some(Err(error)) => status.error = Some(error),
        None => {
            status.passes = host.supervision.traces.passes(&question.subject());
            while json!(status.passes).to_string().len() > MAX_ANSWER_BYTES {
                status.passes.remove(0);
            }
            status.outlook = outlook(host, &question.subject());
        }
    }
    status
}

fn outlook(host: &Host, object: &ObjectRef) -> BTreeMap<String, String> {
    let of_plugin = |(name, entry): (String, Entry)| {
        let kind = entry.remains.kinds.iter().find(|kind| kind.same_as(&object.kind))?;
        let key = ObjectRef { kind: kind.clone(), ..object.clone() };
        let lane = entry.active().and_then(|version| version.lanes.get(kind).cloned());
        let text = match (lane, host.supervision.traces.history.obstacle(&name, &key)) {
            (None, _) => format!("does not run: {}", entry.standing.message()),
            (Some(lane), None) => lane.outlook(&object.into()),
            (Some(lane), Some(obstacle)) => format!("{}; last time: {obstacle}", lane.outlook(&object.into())),
        };
        Some((name, text))
    };
    host.roster.entries().into_iter().filter_map(of_plugin).collect()
}

fn packed_trace(host: &Host, id: i64) -> Result<String, String> {
    let trace =
        host.supervision.traces.trace(id.unsigned_abs()).ok_or(format!("the trace of pass {id} is no longer kept"))?;
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    let packed =
        writeln!(packer, "{:#}", json!(trace)).and_then(|()| packer.finish()).expect("a vector takes any bytes");
    let too_large =
        || format!("the trace is too large for an object; get /traces/{id} from the leader's metrics address");
    Some(BASE64_STANDARD.encode(packed)).filter(|text| text.len() <= MAX_ANSWER_BYTES).ok_or_else(too_large)
}
