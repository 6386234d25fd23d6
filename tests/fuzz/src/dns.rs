//! Any packet gets no reply, or one that fits, can be read and answers it.

use std::{net::Ipv4Addr, sync::Arc};

use async_trait::async_trait;
use davit_contract::dns::{Answer, Data, Question, Record};
use davit_dns::{Responder, Transport, Zone, ZoneAnswer};
use futures::FutureExt;
use hickory_proto::op::{Message, MessageType};

/// A zone in which the first label picks the answer, so that the fuzzer can reach each.
struct AnyAnswer;

#[async_trait]
impl Zone for AnyAnswer {
    async fn answer(&self, question: &Question) -> Option<ZoneAnswer> {
        let record = |data| Record { name: None, ttl: 5, data };
        let addresses = |count: usize| vec![record(Data::A(Ipv4Addr::LOCALHOST)); count];
        let found = |answers| Answer::Found { answers, additional: addresses(3) };
        let (first, rest) = question.labels.split_first()?;
        let answer = match first.chars().next()? {
            'a' => found(addresses(first.len() * 5)),
            'c' => found(vec![record(Data::Cname(rest.join(".") + "."))]),
            't' => found(vec![record(Data::Txt(rest.concat().repeat(first.len())))]),
            'f' => Answer::Foreign,
            _ => Answer::NoSuchName { authority: Vec::new() },
        };
        Some(ZoneAnswer { answer, validity: Arc::new(|| true) })
    }

    fn lists_children(&self) -> bool {
        false
    }
}

pub fn check(packet: &[u8]) {
    let responder = Responder::new(AnyAnswer, None);
    let respond = |packet, transport| responder.respond(packet, transport).now_or_never().unwrap();
    let (Some(reply), Some(whole)) = (respond(packet, Transport::Udp), respond(packet, Transport::Tcp)) else {
        return assert!(packet.len() < 12 || packet[2] >= 0x80, "a query has no reply");
    };
    let offered = Message::from_vec(packet).ok().and_then(|query| query.edns).map_or(0, |edns| edns.max_payload());
    assert!(reply.len() <= offered.clamp(512, 4096).into());
    let [message, whole] = [&reply, &whole].map(|reply| Message::from_vec(reply).unwrap());
    assert_eq!((&reply[..2], message.message_type), (&packet[..2], MessageType::Response));
    assert!(message.truncation || message.answers == whole.answers, "answers are missing without a sign of it");
    assert_eq!(respond(&reply, Transport::Udp), None, "two servers could answer each other for ever");
    assert!(responder.known_reply(packet).is_none_or(|cached| cached == reply));
}
