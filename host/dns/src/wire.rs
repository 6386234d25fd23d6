//! Converts between packets, hickory's messages and the contract's records.

use davit_contract::dns::{self, Answer};
use hickory_proto::{
    ProtoError,
    op::{Edns, Header, Message, MessageType, Metadata, OpCode, Query, ResponseCode},
    rr::{
        DNSClass, Name, RData, Record, RecordType,
        rdata::{CNAME, PTR, SOA, SRV, TXT},
    },
    serialize::binary::BinDecodable,
};

const MIN_RECORD_BYTES: usize = 12;
const MIN_UDP_BYTES: u16 = 512;
pub const MAX_UDP_BYTES: u16 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Udp,
    Tcp,
}

/// One query, and the reply that is being built for it.
pub struct Exchange {
    /// The reply, which starts with only the header, the question and the OPT record.
    pub reply: Message,
    /// The query to look up, or the response code with which it is rejected.
    pub query: Result<Query, ResponseCode>,
    pub transport: Transport,
    max_bytes: u16,
}

impl Exchange {
    /// Parses a query. Returns `None` for a packet that gets no reply: one without a header, or a response.
    pub fn parse(packet: &[u8], transport: Transport) -> Option<Self> {
        let header = Header::from_bytes(packet).ok().filter(|header| header.message_type == MessageType::Query)?;
        let mut reply = Message::response(header.id, header.op_code);
        reply.metadata = Metadata::response_from_request(&header);
        let request = Message::from_vec(packet).ok();
        let edns = request.as_ref().and_then(|request| request.edns.as_ref());
        reply.edns = edns.map(|_| Edns::new().set_max_payload(MAX_UDP_BYTES).clone());
        let query = match request.as_ref().map(|request| &request.queries[..]) {
            _ if header.op_code != OpCode::Query => Err(ResponseCode::NotImp),
            Some([query]) => {
                reply.queries.push(query.clone());
                let is_bulk_query = matches!(query.query_type, RecordType::ANY | RecordType::AXFR | RecordType::IXFR)
                    || u16::from(query.query_type) == dns::types::CHILDREN;
                if edns.is_some_and(|edns| edns.version() > 0) {
                    Err(ResponseCode::BADVERS)
                } else if is_bulk_query || query.query_class != DNSClass::IN {
                    Err(ResponseCode::Refused)
                } else {
                    Ok(query.clone())
                }
            }
            _ => Err(ResponseCode::FormErr),
        };
        let max_bytes = match transport {
            Transport::Udp => edns.map_or(0, Edns::max_payload).clamp(MIN_UDP_BYTES, MAX_UDP_BYTES),
            Transport::Tcp => u16::MAX,
        };
        Some(Self { reply, query, transport, max_bytes })
    }

    /// Puts the zone's answer into the reply, and returns the response code.
    pub fn fill(&mut self, query: &Query, answer: &Answer) -> Result<ResponseCode, ProtoError> {
        let reply = &mut self.reply;
        reply.metadata.authoritative = *answer != Answer::Foreign;
        match answer {
            Answer::Foreign => return Ok(ResponseCode::Refused),
            Answer::NoSuchName { authority } | Answer::NoData { authority } => {
                reply.authorities = records(authority, &query.name)?
            }
            Answer::Found { answers, additional } => {
                reply.answers = records(answers, &query.name)?;
                reply.additionals = records(additional, &query.name)?;
            }
        }
        Ok(if matches!(answer, Answer::NoSuchName { .. }) { ResponseCode::NXDomain } else { ResponseCode::NoError })
    }

    /// Encodes the reply within the size limit. It drops additional records first, and then authority records and
    /// answers. Only that second step sets the truncation flag, and only over UDP.
    pub fn encode_reply(mut self, code: ResponseCode) -> Result<Vec<u8>, ProtoError> {
        self.reply.metadata.response_code = code;
        let (reply, max_bytes) = (&mut self.reply, usize::from(self.max_bytes));
        let encode = |reply: &Message| {
            let packet = reply.to_vec()?;
            // Beyond 65,535 bytes hickory truncates the message itself, and sets the flag.
            let is_whole = Header::from_bytes(&packet)?.truncation == reply.truncation;
            Ok::<_, ProtoError>((is_whole && packet.len() <= max_bytes).then_some(packet))
        };
        if let Some(packet) = encode(reply)? {
            return Ok(packet);
        }
        reply.additionals.clear();
        if let Some(packet) = encode(reply)? {
            return Ok(packet);
        }
        reply.authorities.clear();
        reply.metadata.truncation = self.transport == Transport::Udp;
        let answers = std::mem::take(&mut reply.answers);
        let with_first = |count: usize| Message::clone(reply).add_answers(answers[..count].to_vec()).clone();
        let counts: Vec<_> = (1..=answers.len().min(max_bytes / MIN_RECORD_BYTES)).collect();
        with_first(counts.partition_point(|count| encode(&with_first(*count)).is_ok_and(|packet| packet.is_some())))
            .to_vec()
    }
}

pub fn question(Query { name, query_type, .. }: &Query) -> dns::Question {
    let labels = name.iter().map(|label| String::from_utf8_lossy(label).to_ascii_lowercase()).collect();
    dns::Question { labels, r#type: (*query_type).into() }
}

pub fn records(records: &[dns::Record], asked: &Name) -> Result<Vec<Record>, ProtoError> {
    let convert = |dns::Record { name, ttl, data }: &dns::Record| {
        let owner = name.as_ref().map_or_else(|| Ok(asked.clone()), Name::from_ascii)?;
        Ok(Record::from_rdata(owner, *ttl, rdata(data.clone())?))
    };
    records.iter().map(convert).collect()
}

fn rdata(data: dns::Data) -> Result<RData, ProtoError> {
    let name = Name::from_ascii::<String>;
    Ok(match data {
        dns::Data::A(address) => RData::A(address.into()),
        dns::Data::Aaaa(address) => RData::AAAA(address.into()),
        dns::Data::Cname(target) => RData::CNAME(CNAME(name(target)?)),
        dns::Data::Ptr(target) => RData::PTR(PTR(name(target)?)),
        dns::Data::Txt(text) => {
            RData::TXT(TXT::try_new([text.into_bytes()].into_iter()).map_err(|cause| cause.to_string())?)
        }
        dns::Data::Srv { priority, weight, port, target } => {
            RData::SRV(SRV::new(priority, weight, port, name(target)?))
        }
        dns::Data::Soa { server, mailbox, serial, refresh, retry, expire, minimum } => {
            RData::SOA(SOA::new(name(server)?, name(mailbox)?, serial, refresh, retry, expire, minimum))
        }
    })
}
