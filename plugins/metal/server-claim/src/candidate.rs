//! Finds a Server that a claim may bind, or explains why there is none.

use std::collections::BTreeSet;

use davit_sdk::{
    Resource, Result, Selector, Stored,
    cache::{self, Projection, Search},
    runtime, stable_hash,
};
use metal_api::{
    PowerState, Readiness, RuleVerdict, Server, ServerClaim, ServerMaintenance, ServerReadinessRule, ServerState,
    cleaning,
    hardware::{Minimums, SIZE_LABELS, Size},
    names, parking, tenancy,
};

use crate::{CLAIM_NAME, POWER_STATE, SERVER_NAME, STATE, UNCLAIMABLE};

pub enum Candidate {
    Found(Box<Stored<Server>>),
    None(Readiness),
}

/// The fields of a Server that is Available, off and unclaimed. It may still have an obstacle.
const FREE: [(&str, &str); 3] = [(STATE, "Available"), (POWER_STATE, "Off"), (CLAIM_NAME, "")];
/// The values of [`UNCLAIMABLE`] on a Server that is not cordoned. metal-operator's CRDs leave the field out.
const UNCORDONED: [&str; 2] = ["false", ""];

fn free_servers(unclaimable: &str) -> Search<Server> {
    FREE.into_iter()
        .fold(cache::search(), |search, (field, value)| search.field(field, value))
        .field(UNCLAIMABLE, unclaimable)
}

/// Returns a free Server that is not cordoned and that `accept` takes. `seed` picks where the search starts.
pub fn first_free(
    selector: &Selector,
    seed: u64,
    accept: impl Fn(&Server) -> Result<bool>,
) -> Result<Option<Stored<Server>>> {
    let search = |unclaimable| free_servers(unclaimable).matching(selector).first_from(seed, &accept).transpose();
    UNCORDONED.into_iter().find_map(search).transpose()
}

pub fn find(claim: &ServerClaim) -> Result<Candidate> {
    let selector = claim.spec.server_selector.clone().unwrap_or_default();
    let none = |reason, message: String| Ok(Candidate::None(Readiness::stuck(reason, message)));
    if let Err(error) = selector.validate() {
        return none("InvalidSelector", error.to_string());
    }
    if let Some(name) = claim.spec.server_name() {
        let Some(server) = cache::get::<Server>(None, name)? else {
            return none("ServerNotFound", format!("Server {name:?} does not exist"));
        };
        return match obstacle(&server, claim)? {
            Some(_) if is_another_machine(&server, claim) => {
                let advice = format!("to accept it, remove the claim's label {}", names::CLAIMED_MACHINE);
                none("WrongMachine", format!("Server {name} is not the machine that the claim had; {advice}"))
            }
            Some(obstacle) => none("ServerUnavailable", obstacle),
            None => Ok(Candidate::Found(Box::new(server))),
        };
    }
    // The seed spreads concurrent claims over the free Servers, and moves a claim on after it loses a race.
    let seed = stable_hash(&format!("{:?} {}", claim.metadata.uid, runtime::now().as_millisecond()));
    let selectors = match &claim.spec.minimums {
        Some(minimums) => free_sizes(&selector, minimums)?.into_iter().map(|size| size.narrow(&selector)).collect(),
        None => vec![selector.clone()],
    };
    for selector in &selectors {
        let fits = |server: &Server| Ok(obstacle(server, claim)?.is_none());
        if let Some(server) = first_free(selector, seed, fits)? {
            return Ok(Candidate::Found(Box::new(server)));
        }
    }
    // The example is a Server that is as nearly free as any.
    let nearest = UNCORDONED.into_iter().chain(["true"]).map(free_servers).chain([cache::search()]);
    let mut examples = nearest.map(|search| search.matching(&selector).first_from(0, |_| Ok(true)));
    let example = examples.find_map(Result::transpose).transpose()?;
    let scope = if selector == Default::default() { String::new() } else { format!(" that matches {selector}") };
    match example {
        None => none("NoMatchingServer", format!("there is no Server{scope}")),
        Some(example) => {
            let obstacle = obstacle(&example, claim)?.unwrap_or_default();
            none("NoServerAvailable", format!("no Server{scope} can be bound; for example, {obstacle}"))
        }
    }
}

/// The sizes of the free Servers that meet the minimums, from the smallest up. No Server is read for this.
fn free_sizes(selector: &Selector, minimums: &Minimums) -> Result<Vec<Size>> {
    let free =
        Projection::new(Server::KIND, &[STATE, POWER_STATE, CLAIM_NAME, UNCLAIMABLE]).among(UNCLAIMABLE, UNCORDONED);
    let free = FREE.into_iter().fold(free, |projection, (field, value)| projection.among(field, [value]));
    let rows =
        cache::rows(&Projection { labels: SIZE_LABELS.map(Into::into).into(), selector: selector.clone(), ..free })?;
    let sizes = BTreeSet::from_iter(rows.iter().map(|row| Size::from_values(|at| row.labels[at].as_ref())));
    let mut sizes = Vec::from_iter(sizes.into_iter().filter(|size| size.shortfall(minimums).is_none()));
    sizes.sort_by_key(|size| size.figures());
    Ok(sizes)
}

/// Why no claim can bind this Server, as a phrase to follow the Server's name.
pub fn unavailability(server: &Server) -> Result<Option<String>> {
    let (spec, status) = (&server.spec, &server.status);
    let why = if server.metadata.is_deleting() {
        "is being deleted".into()
    } else if spec.server_claim_ref.is_some() {
        "is claimed".into()
    } else if let Some(why) = parking::obstacle(server) {
        why.into()
    } else if status.state != ServerState::Available {
        format!("is in state {:?}, not Available", status.state.as_str())
    } else if cleaning::is_pending(server) {
        "has not been cleaned".into()
    } else if status.power_state != PowerState::Off {
        "is not powered off".into()
    } else if let Some(why) = tenancy::why_possibly_in_use(server) {
        why
    } else if server.metadata.annotation(names::DISCOVERY_DUE).is_some() {
        "is to be discovered again".into()
    } else if spec.unclaimable == Some(true) {
        "is marked unclaimable".into()
    } else if spec.server_maintenance_ref.is_some()
        || cache::search::<ServerMaintenance>().field(SERVER_NAME, server.name()).count()? > 0
    {
        "is wanted for maintenance".into()
    } else {
        return Ok(None);
    };
    Ok(Some::<String>(why))
}

/// Why this claim cannot bind a Server that others could bind, as a phrase to follow the Server's name.
pub fn mismatch(server: &Server, claim: &ServerClaim) -> Option<String> {
    if let Some(selector) =
        claim.spec.server_selector.as_ref().filter(|selector| !selector.matches(&server.metadata.labels))
    {
        return Some(format!("does not match {selector}"));
    }
    let size = Size::from_labels(&server.metadata.labels);
    if let Some(shortfall) = claim.spec.minimums.as_ref().and_then(|minimums| size.shortfall(minimums)) {
        return Some(shortfall);
    }
    if is_another_machine(server, claim) {
        return Some("is not the machine that the claim had".into());
    }
    let taint = tenancy::untolerated_taint(claim, server);
    let tainted = taint.map(|taint| format!("has the taint {:?}, which the claim does not tolerate", taint.key));
    tainted
        .or_else(|| unmet_rule(server, claim).map(|rule| format!("does not meet ServerReadinessRule {}", rule.name())))
}

/// A rule whose taint would keep the claim out. A new Server or a new rule may not have led to the taint yet. Where the
/// rules cannot be read, the taints alone decide.
fn unmet_rule(server: &Server, claim: &ServerClaim) -> Option<Stored<ServerReadinessRule>> {
    cache::search::<ServerReadinessRule>().all().ok()?.into_iter().find(|rule| {
        RuleVerdict::of(rule, &server.metadata, &server.status.conditions) == RuleVerdict::Unmet
            && !names::is_ignored(&**rule)
            && tenancy::keeps_out(&rule.spec.taint, claim)
    })
}

/// Whether the claim was bound to a machine before, and the Server that it names manages a different one.
fn is_another_machine(server: &Server, claim: &ServerClaim) -> bool {
    let had = claim.metadata.labels.get(names::CLAIMED_MACHINE).filter(|it| *it != names::MACHINE_LOST);
    let both = had.zip(server.metadata.annotation(names::FINGERPRINT));
    claim.spec.server_ref.is_some() && both.is_some_and(|(had, is)| had != is)
}

fn obstacle(server: &Server, claim: &ServerClaim) -> Result<Option<String>> {
    Ok(unavailability(server)?.or_else(|| mismatch(server, claim)).map(|why| format!("Server {} {why}", server.name())))
}
