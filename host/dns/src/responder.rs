//! From a query to its reply.

use std::{net::SocketAddr, sync::Arc};

use async_trait::async_trait;
use davit_contract::dns::{Answer, Question};
use hickory_proto::{
    ProtoError,
    op::{Query, ResponseCode},
    rr::{RData, RecordType},
};
use parking_lot::Mutex;

use crate::{
    forward::Forwarder,
    memory::Memory,
    wire::{self, Exchange, Transport},
};

const MAX_CNAMES: usize = 8;

#[async_trait]
pub trait Zone: Send + Sync {
    /// Grows whenever an answer may have.
    fn generation(&self) -> u64;
    /// `None` makes a SERVFAIL.
    async fn answer(&self, question: &Question) -> Option<Answer>;
}

/// The default has no zone yet.
#[derive(Default)]
pub struct Responder {
    zone: Option<Box<dyn Zone>>,
    forwarder: Option<Forwarder>,
    memory: Mutex<Memory>,
}

impl Responder {
    /// Without upstreams, not even an empty list, foreign names are refused.
    pub fn new(zone: impl Zone + 'static, upstreams: Option<Vec<SocketAddr>>) -> Self {
        Self { zone: Some(Box::new(zone)), forwarder: upstreams.map(Forwarder::new), memory: Mutex::default() }
    }

    /// The reply to a datagram that has been answered before, without parsing it.
    pub(crate) fn recall(&self, packet: &[u8]) -> Option<Vec<u8>> {
        self.memory.lock().of(self.zone.as_ref()?.generation())?.reply(packet)
    }

    pub(crate) async fn respond(&self, packet: &[u8], transport: Transport) -> Option<Vec<u8>> {
        let (mut exchange, generation) =
            (Exchange::open(packet, transport)?, self.zone.as_ref().map(|zone| zone.generation()));
        exchange.reply.metadata.recursion_available = self.forwarder.is_some();
        let code = match exchange.query.clone() {
            Ok(query) => self.resolve(query, &mut exchange).await,
            Err(code) => Ok(code),
        };
        // An alias may have led to another server.
        let has_alias = exchange.reply.answers.iter().any(|record| matches!(record.data, RData::CNAME(_)));
        let is_repeatable = transport == Transport::Udp && exchange.reply.metadata.authoritative && !has_alias;
        match code.and_then(|code| exchange.close(code)) {
            Ok(reply) => {
                if is_repeatable && let Some(memory) = self.memory.lock().of(generation?) {
                    memory.keep_reply(packet, &reply);
                }
                Some(reply)
            }
            Err(error) => {
                tracing::debug!(%error, "a DNS answer cannot be encoded");
                Exchange::open(packet, transport)?.close(ResponseCode::ServFail).ok()
            }
        }
    }

    async fn resolve(&self, query: Query, exchange: &mut Exchange) -> Result<ResponseCode, ProtoError> {
        let Some(answer) = self.ask_zone(&query).await else { return Ok(ResponseCode::ServFail) };
        let reply = &mut exchange.reply;
        reply.metadata.authoritative = *answer != Answer::Foreign;
        match &*answer {
            Answer::Foreign => return Ok(self.relay(&query, exchange).await),
            Answer::NoSuchName { authority } | Answer::NoData { authority } => {
                reply.authorities = wire::records(authority, &query.name)?
            }
            Answer::Found { answers, additional } => {
                reply.answers = wire::records(answers, &query.name)?;
                reply.additionals = wire::records(additional, &query.name)?;
                if matches!(query.query_type, RecordType::A | RecordType::AAAA) {
                    self.follow_aliases(query.query_type, exchange).await?;
                }
            }
        }
        Ok(if matches!(*answer, Answer::NoSuchName { .. }) { ResponseCode::NXDomain } else { ResponseCode::NoError })
    }

    async fn relay(&self, query: &Query, exchange: &mut Exchange) -> ResponseCode {
        let Some(forwarder) = &self.forwarder else { return ResponseCode::Refused };
        let Some(theirs) = forwarder.ask(query, exchange.transport).await else { return ResponseCode::ServFail };
        let reply = &mut exchange.reply;
        reply.metadata.truncation = theirs.metadata.truncation;
        (reply.answers, reply.authorities, reply.additionals) =
            (theirs.answers, theirs.authorities, theirs.additionals);
        theirs.metadata.response_code
    }

    /// An alias whose target does not resolve is still an answer.
    async fn follow_aliases(&self, r#type: RecordType, exchange: &mut Exchange) -> Result<(), ProtoError> {
        let reply = &mut exchange.reply;
        while let Some(RData::CNAME(target)) = reply.answers.last().map(|last| &last.data)
            && reply.answers.len() <= MAX_CNAMES
            && reply.answers.iter().all(|earlier| earlier.name != target.0)
        {
            let query = Query::query(target.0.clone(), r#type);
            match (self.ask_zone(&query).await.as_deref(), &self.forwarder) {
                (Some(Answer::Found { answers, .. }), _) if !answers.is_empty() => {
                    reply.answers.extend(wire::records(answers, &query.name)?)
                }
                (Some(Answer::Foreign), Some(forwarder)) => {
                    if let Some(theirs) = forwarder.ask(&query, exchange.transport).await {
                        reply.metadata.truncation = theirs.metadata.truncation;
                        reply.answers.extend(theirs.answers);
                    }
                    break;
                }
                _ => break,
            }
        }
        Ok(())
    }

    async fn ask_zone(&self, query: &Query) -> Option<Arc<Answer>> {
        let (zone, question) = (self.zone.as_ref()?, wire::question(query));
        let generation = zone.generation();
        if let Some(remembered) = self.memory.lock().of(generation).and_then(|memory| memory.answer(&question)) {
            return Some(remembered);
        }
        let answer = Arc::new(zone.answer(&question).await?);
        if let Some(memory) = self.memory.lock().of(generation) {
            memory.keep_answer(question, answer.clone());
        }
        Some(answer)
    }
}
