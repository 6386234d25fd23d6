//! Answers a DNS question: classifies the name, looks up its records, and picks those of the requested type.

use std::net::IpAddr;

use davit_sdk::{
    Resource, Result, cache,
    dns::{Answer, Data, Question, Record, types},
    runtime,
};

use crate::{
    Settings,
    name::{self, Name, Prefix, Subdomain},
    objects::{self, Service, ServiceType},
    records::{self, RecordSet, TTL},
};

const SPECIFICATION_VERSION: &str = "1.1.0";
const SOA_TTL: u32 = 3600;
/// The namespace and the name under which OpenShift also serves the Service `kubernetes`.
const ALIAS: (&str, &str) = ("default", "openshift");

pub struct Zone {
    /// The zone's name, in lower case and with a final dot.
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
        let name = name::classify(&labels, &self.origin.split_terminator('.').collect::<Vec<_>>());
        if question.r#type == types::CHILDREN {
            return children(&name);
        }
        let record_set = match name {
            Name::Foreign => return Ok(Answer::Foreign),
            Name::Reverse(address) => match self.ptr_records(address)? {
                record_set if record_set.data.is_empty() => return Ok(Answer::Foreign),
                // A reverse name is outside the zone, so the answer carries no SOA.
                _ if question.r#type != types::PTR => return Ok(Answer::NoData { authority: Vec::new() }),
                record_set => record_set,
            },
            Name::Namespaces | Name::EmptyNonTerminal => return Ok(Answer::NoData { authority: authority() }),
            Name::Namespace(namespace) if objects::has_services(namespace)? => {
                return Ok(Answer::NoData { authority: authority() });
            }
            Name::Namespace(_) | Name::Nonexistent => RecordSet::default(),
            Name::Apex => RecordSet::from_iter([self.soa()]),
            Name::SpecificationVersion => RecordSet::from_iter([Data::Txt(SPECIFICATION_VERSION.into())]),
            Name::Pod(address) => RecordSet::from_iter([records::address(address)]),
            Name::Service { namespace, name, subdomain, prefix } => self.service(namespace, name, subdomain, prefix)?,
        };
        let exists = !record_set.data.is_empty();
        let wanted =
            record_set.data.into_iter().filter(|data| [question.r#type, types::CNAME].contains(&data.r#type()));
        let record =
            |data: Data| Record { name: None, ttl: if data.r#type() == types::SOA { SOA_TTL } else { TTL }, data };
        let answers: Vec<_> = wanted.map(record).collect();
        Ok(match (exists, answers.is_empty()) {
            (false, _) => Answer::NoSuchName { authority: authority() },
            (true, true) => Answer::NoData { authority: authority() },
            (true, false) => Answer::Found { answers, additional: record_set.additional.into_iter().collect() },
        })
    }

    fn service(&self, namespace: &str, name: &str, subdomain: Subdomain, prefix: Prefix) -> Result<RecordSet> {
        let service = match cache::get::<Service>(Some(namespace), name)? {
            None if (namespace, name) == ALIAS => cache::get(Some(namespace), "kubernetes")?,
            found => found,
        };
        let Some(service) = service else { return Ok(RecordSet::default()) };
        let service_name = self.name_of(namespace, name, subdomain);
        let wants_endpoints = subdomain == Subdomain::Endpoints || prefix == Prefix::AllEndpoints;
        let or_wildcard = if self.has_wildcard && matches!(prefix, Prefix::OneLabel(_) | Prefix::SeveralLabels) {
            Prefix::Empty
        } else {
            prefix
        };
        Ok(match service.service_type() {
            ServiceType::ExternalName(target) if !wants_endpoints && or_wildcard == Prefix::Empty => {
                RecordSet::from_iter([Data::Cname(absolute(target))])
            }
            ServiceType::ExternalName(_) | ServiceType::Unallocated => RecordSet::default(),
            ServiceType::ClusterIp(addresses) if !wants_endpoints => {
                records::for_cluster_ip(&service_name, &addresses, service.ports(), or_wildcard)
            }
            ServiceType::ClusterIp(_) | ServiceType::Headless => {
                records::for_headless(&service_name, &service.endpoints()?, prefix)
            }
        })
    }

    fn ptr_records(&self, address: IpAddr) -> Result<RecordSet> {
        let mut targets = Vec::new();
        for service in objects::services_at(address)? {
            let service_name = self.name_of(service.namespace().unwrap_or_default(), service.name(), Subdomain::Svc);
            match service.service_type() {
                ServiceType::ClusterIp(addresses) if addresses.contains(&address) => targets.push(service_name),
                ServiceType::Headless => {
                    let there = service.endpoints()?.into_iter().filter(|endpoint| endpoint.address == address);
                    targets.extend(there.map(|endpoint| format!("{}.{service_name}", endpoint.label())));
                }
                _ => {}
            }
        }
        Ok(targets.into_iter().map(Data::Ptr).collect())
    }

    fn name_of(&self, namespace: &str, service: &str, subdomain: Subdomain) -> String {
        format!(
            "{service}.{namespace}.{}.{}",
            if subdomain == Subdomain::Svc { "svc" } else { "endpoints" },
            self.origin
        )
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

/// Lists the labels below a name. One too many does no harm, since the host then asks about it.
fn children(name: &Name) -> Result<Answer> {
    let labels: Vec<String> = match *name {
        Name::Apex => name::TOP_LABELS.map(Into::into).into(),
        Name::Namespaces => objects::namespaces_with_services()?.into_iter().collect(),
        Name::Namespace(namespace) => {
            let alias = (namespace == ALIAS.0).then(|| ALIAS.1.into());
            objects::service_names(namespace)?.into_iter().chain(alias).collect()
        }
        _ => return Ok(Answer::NoData { authority: Vec::new() }),
    };
    let answers = labels.into_iter().map(|label| Record { name: None, ttl: 0, data: Data::Txt(label) }).collect();
    Ok(Answer::Found { answers, additional: Vec::new() })
}

fn absolute(name: &str) -> String {
    format!("{}.", name.trim_end_matches('.'))
}
