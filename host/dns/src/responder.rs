//! Turns a query into its reply, from the cache, the zone or an upstream server.

use std::{net::SocketAddr, sync::Arc};

use davit_contract::dns::{Answer, Question, types};
use hickory_proto::{
    ProtoError,
    op::{Query, ResponseCode},
    rr::{RData, RecordType},
};
use parking_lot::Mutex;

use crate::{
    cache::Cache,
    forward::Forwarder,
    wire::{self, Exchange, Transport},
    zone::{Zone, ZoneAnswer},
};

const MAX_CNAMES: usize = 8;

/// Answers queries from a zone. The default responder has no zone, and replies SERVFAIL.
#[derive(Default)]
pub struct Responder {
    zone: Option<Box<dyn Zone>>,
    forwarder: Option<Forwarder>,
    cache: Mutex<Cache>,
}

impl Responder {
    /// Names outside the zone are forwarded to `upstreams`. They get REFUSED if that is `None`, and SERVFAIL if it is
    /// an empty list.
    pub fn new(zone: impl Zone + 'static, upstreams: Option<Vec<SocketAddr>>) -> Self {
        Self { zone: Some(Box::new(zone)), forwarder: upstreams.map(Forwarder::new), cache: Mutex::default() }
    }

    /// Returns the reply to a UDP query that has been answered before, or whose name is known not to exist.
    pub fn known_reply(&self, packet: &[u8]) -> Option<Vec<u8>> {
        if let Some(reply) = self.cache.lock().reply(packet) {
            return Some(reply);
        }
        let mut exchange = self.parse(packet, Transport::Udp)?;
        let query = exchange.query.clone().ok()?;
        let absence = self.cache.lock().listings().absence(&wire::question(&query).labels)?;
        let code = exchange.fill(&query, &absence.answer).ok()?;
        let reply = exchange.encode_reply(code).ok()?;
        self.cache.lock().insert_reply(packet, &reply, absence.validity.clone());
        Some(reply)
    }

    /// Returns `None` for a packet that gets no reply.
    pub async fn respond(&self, packet: &[u8], transport: Transport) -> Option<Vec<u8>> {
        let mut exchange = self.parse(packet, transport)?;
        let answer = match &exchange.query {
            Ok(query) => self.ask_zone(query).await,
            Err(_) => None,
        };
        let code = match (exchange.query.clone(), &answer) {
            (Ok(query), Some(it)) => self.resolve(query, &it.answer, &mut exchange).await,
            (Ok(_), None) => Ok(ResponseCode::ServFail),
            (Err(code), _) => Ok(code),
        };
        // A reply with a CNAME is not cached, because part of it may have come from an upstream server.
        let has_cname = exchange.reply.answers.iter().any(|record| matches!(record.data, RData::CNAME(_)));
        let is_cacheable = transport == Transport::Udp && exchange.reply.metadata.authoritative && !has_cname;
        match code.and_then(|code| exchange.encode_reply(code)) {
            Ok(reply) => {
                if let Some(answer) = answer.filter(|_| is_cacheable) {
                    self.cache.lock().insert_reply(packet, &reply, answer.validity.clone());
                }
                Some(reply)
            }
            Err(error) => {
                tracing::debug!(%error, "a DNS answer cannot be encoded");
                Exchange::parse(packet, transport)?.encode_reply(ResponseCode::ServFail).ok()
            }
        }
    }

    fn parse(&self, packet: &[u8], transport: Transport) -> Option<Exchange> {
        let mut exchange = Exchange::parse(packet, transport)?;
        exchange.reply.metadata.recursion_available = self.forwarder.is_some();
        Some(exchange)
    }

    async fn resolve(
        &self,
        query: Query,
        answer: &Answer,
        exchange: &mut Exchange,
    ) -> Result<ResponseCode, ProtoError> {
        if *answer == Answer::Foreign {
            return Ok(self.forward(&query, exchange).await);
        }
        let code = exchange.fill(&query, answer)?;
        if matches!(query.query_type, RecordType::A | RecordType::AAAA) {
            self.follow_cnames(query.query_type, exchange).await?;
        }
        Ok(code)
    }

    async fn forward(&self, query: &Query, exchange: &mut Exchange) -> ResponseCode {
        let Some(forwarder) = &self.forwarder else { return ResponseCode::Refused };
        let Some(forwarded) = forwarder.ask(query, exchange.transport).await else { return ResponseCode::ServFail };
        let reply = &mut exchange.reply;
        reply.metadata.truncation = forwarded.metadata.truncation;
        (reply.answers, reply.authorities, reply.additionals) =
            (forwarded.answers, forwarded.authorities, forwarded.additionals);
        forwarded.metadata.response_code
    }

    /// Appends the records that a chain of CNAMEs leads to. A CNAME whose target does not resolve is still an answer.
    async fn follow_cnames(&self, r#type: RecordType, exchange: &mut Exchange) -> Result<(), ProtoError> {
        let reply = &mut exchange.reply;
        while let Some(RData::CNAME(target)) = reply.answers.last().map(|last| &last.data)
            && reply.answers.len() <= MAX_CNAMES
            && reply.answers.iter().all(|earlier| earlier.name != target.0)
        {
            let query = Query::query(target.0.clone(), r#type);
            match (self.ask_zone(&query).await.as_ref().map(|it| &it.answer), &self.forwarder) {
                (Some(Answer::Found { answers, .. }), _) if !answers.is_empty() => {
                    reply.answers.extend(wire::records(answers, &query.name)?)
                }
                (Some(Answer::Foreign), Some(forwarder)) => {
                    if let Some(forwarded) = forwarder.ask(&query, exchange.transport).await {
                        reply.metadata.truncation = forwarded.metadata.truncation;
                        reply.answers.extend(forwarded.answers);
                    }
                    break;
                }
                _ => break,
            }
        }
        Ok(())
    }

    async fn ask_zone(&self, query: &Query) -> Option<Arc<ZoneAnswer>> {
        let (zone, question) = (self.zone.as_ref()?, wire::question(query));
        if let Some(cached) = self.cache.lock().answer(&question) {
            return Some(cached);
        }
        let answer = Arc::new(zone.answer(&question).await?);
        if matches!(answer.answer, Answer::NoSuchName { .. }) && zone.lists_children() {
            self.learn_from_miss(zone.as_ref(), &question.labels, &answer.answer).await;
        }
        self.cache.lock().insert_answer(question, answer.clone());
        Some(answer)
    }

    async fn learn_from_miss(&self, zone: &dyn Zone, labels: &[String], absence: &Answer) {
        let Some(parent) = self.cache.lock().listings().note_miss(labels) else { return };
        let question = Question { labels: parent.into(), r#type: types::CHILDREN };
        if let Some(children) = zone.answer(&question).await {
            self.cache.lock().listings().insert(question.labels, children, absence.clone());
        }
    }
}
