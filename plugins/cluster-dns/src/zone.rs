//! Looks up what a name stands for, and makes the answer of it.

use std::net::IpAddr;

use davit_sdk::{
    Resource, Result, cache,
    dns::{Answer, Data, Question, Record, types},
    runtime,
};

use crate::{
    Settings,
    name::{self, Below, Name, Tree},
    objects::{self, Service, Shape},
    records::{self, Node, TTL},
};

const SPECIFICATION_VERSION: &str = "1.1.0";
const SOA_TTL: u32 = 3600;

pub struct Zone {
    /// In lower case, and absolute.
    origin: String,
    has_wildcard: bool,
}

impl Zone {
    pub fn new(settings: &Settings) -> Self {
        Self { origin: absolute(&settings.zone.to_ascii_lowercase()), has_wildcard: settings.has_wildcard }
    }

    pub fn answer(&self, question: &Question) -> Result<Answer> {
        let labels: Vec<_> = question.labels.iter().map(String::as_str).collect();
        let authority = || vec![Record { name: Some(self.origin.clone()), ttl: TTL, data: self.soa() }];
        let node = match name::classify(&labels, &self.origin.split_terminator('.').collect::<Vec<_>>()) {
            Name::Foreign => return Ok(Answer::Foreign),
            Name::Reverse(address) => match self.pointers(address)? {
                node if node.data.is_empty() => return Ok(Answer::Foreign),
                // The zone's SOA has no say over a reverse name.
                _ if question.r#type != types::PTR => return Ok(Answer::NoData { authority: Vec::new() }),
                node => node,
            },
            Name::Branch => return Ok(Answer::NoData { authority: authority() }),
            Name::Namespace(namespace) if objects::has_services(namespace)? => {
                return Ok(Answer::NoData { authority: authority() });
            }
            Name::Namespace(_) | Name::Nothing => Node::default(),
            Name::Apex => Node::from_iter([self.soa()]),
            Name::SpecificationVersion => Node::from_iter([Data::Txt(SPECIFICATION_VERSION.into())]),
            Name::Pod(address) => Node::from_iter([records::address(address)]),
            Name::Service { namespace, name, tree, below } => self.service(namespace, name, tree, below)?,
        };
        let exists = !node.data.is_empty();
        let wanted = node.data.into_iter().filter(|data| [question.r#type, types::CNAME].contains(&data.r#type()));
        let record =
            |data: Data| Record { name: None, ttl: if data.r#type() == types::SOA { SOA_TTL } else { TTL }, data };
        let answers: Vec<_> = wanted.map(record).collect();
        Ok(match (exists, answers.is_empty()) {
            (false, _) => Answer::NoSuchName { authority: authority() },
            (true, true) => Answer::NoData { authority: authority() },
            (true, false) => Answer::Found { answers, additional: node.additional.into_iter().collect() },
        })
    }

    fn service(&self, namespace: &str, name: &str, tree: Tree, below: Below) -> Result<Node> {
        let service = match cache::get::<Service>(Some(namespace), name)? {
            None if (namespace, name) == ("default", "openshift") => cache::get(Some(namespace), "kubernetes")?,
            found => found,
        };
        let Some(service) = service else { return Ok(Node::default()) };
        let own = self.name_of(namespace, name, tree);
        let wants_endpoints = tree == Tree::Endpoints || below == Below::AllEndpoints;
        let or_wildcard =
            if self.has_wildcard && matches!(below, Below::One(_) | Below::Several) { Below::Itself } else { below };
        Ok(match service.shape() {
            Shape::Alias(target) if !wants_endpoints && or_wildcard == Below::Itself => {
                Node::from_iter([Data::Cname(absolute(target))])
            }
            Shape::Alias(_) | Shape::Blank => Node::default(),
            Shape::Addressed(addresses) if !wants_endpoints => {
                records::addressed(&own, &addresses, service.ports(), or_wildcard)
            }
            Shape::Addressed(_) | Shape::Headless => records::headless(&own, &service.endpoints()?, below),
        })
    }

    fn pointers(&self, address: IpAddr) -> Result<Node> {
        let mut targets = Vec::new();
        for service in objects::services_at(address)? {
            let own = self.name_of(service.namespace().unwrap_or_default(), service.name(), Tree::Svc);
            match service.shape() {
                Shape::Addressed(addresses) if addresses.contains(&address) => targets.push(own),
                Shape::Headless => {
                    let there = service.endpoints()?.into_iter().filter(|endpoint| endpoint.address == address);
                    targets.extend(there.map(|endpoint| format!("{}.{own}", endpoint.label())));
                }
                _ => {}
            }
        }
        Ok(targets.into_iter().map(Data::Ptr).collect())
    }

    fn name_of(&self, namespace: &str, service: &str, tree: Tree) -> String {
        format!("{service}.{namespace}.{}.{}", if tree == Tree::Svc { "svc" } else { "endpoints" }, self.origin)
    }

    fn soa(&self) -> Data {
        Data::Soa {
            server: format!("ns.dns.{}", self.origin),
            mailbox: format!("hostmaster.{}", self.origin),
            serial: (runtime::now().as_second() / 3600 * 3600) as u32,
            refresh: 28_800,
            retry: 7200,
            expire: 604_800,
            minimum: TTL,
        }
    }
}

fn absolute(name: &str) -> String {
    format!("{}.", name.trim_end_matches('.'))
}
