//! The maintenance requests that are listed on a claim, and its owner's approval of them.

use davit_sdk::Metadata;
use serde::{Deserialize, Serialize};

use crate::{ServerClaim, names, record::Record};

const NAMES: [&str; 2] = [names::MAINTENANCE_APPROVAL, names::MAINTENANCE_APPROVED];
const YES: [&str; 9] = ["", "true", "yes", "y", "approved", "approve", "ok", "on", "1"];
const NO: [&str; 8] = ["false", "no", "n", "denied", "deny", "rejected", "off", "0"];
/// The number of hexadecimal digits in a [`Request`]'s id.
pub const ID_DIGITS: usize = 8;

/// A maintenance that wants a claim's machine, as listed on the claim.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    /// The id changes whenever the work does, so an approval never covers other work.
    pub id: String,
    /// The ServerMaintenance, as `namespace/name`.
    pub maintenance: String,
    pub work: String,
    /// Whether the maintenance may go ahead.
    pub approved: bool,
    /// Whether the maintenance depends on the approval of the claim's owner.
    #[serde(default)]
    pub needs_approval: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requests(pub Vec<Request>);

impl Record for Requests {
    const ANNOTATION: &str = "davit.dev/maintenance-requests";
}

impl Requests {
    /// A message that tells the owner who asks for what, and how to approve. `None` if no request awaits approval.
    pub fn approval_prompt(&self) -> Option<String> {
        let open: Vec<_> = self.0.iter().filter(|it| it.needs_approval && !it.approved).collect();
        let asked = open.iter().map(|it| format!("ServerMaintenance {} (id {}): {}", it.maintenance, it.id, it.work));
        let how = format!(
            "to approve, annotate the claim with {}=true, or with ids of requests",
            names::MAINTENANCE_APPROVAL
        );
        (!open.is_empty()).then(|| format!("{how}. Asked by {}", asked.collect::<Vec<_>>().join("; ")))
    }
}

/// The value of a claim's approval, which is a label or an annotation under either of [`NAMES`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Approval {
    /// The approval is absent, or is a refusal.
    None,
    /// Approves every request that the claim lists.
    Listed,
    /// Approves the requests with these ids.
    Ids(Vec<String>),
    /// The value is neither a yes, a no nor a list of ids, and approves nothing.
    Unreadable,
}

impl Approval {
    /// The widest of the claim's approvals.
    pub fn on(claim: &ServerClaim) -> Self {
        let places = [&claim.metadata.annotations, &claim.metadata.labels];
        let given = places.into_iter().flat_map(|place| NAMES.map(|name| place.get(name))).flatten();
        given.map(|text| Self::parse(text)).fold(Self::None, |first, second| match (first, second) {
            (Self::Listed, _) | (_, Self::Listed) => Self::Listed,
            (Self::Ids(first), Self::Ids(second)) => Self::Ids([first, second].concat()),
            (ids @ Self::Ids(_), _) | (_, ids @ Self::Ids(_)) => ids,
            (Self::None, other) | (other, _) => other,
        })
    }

    /// Removes every label and annotation that approves something.
    pub fn withdraw(claim: &mut Metadata) {
        for place in [&mut claim.annotations, &mut claim.labels] {
            place.retain(|name, text| {
                !NAMES.contains(&name.as_str()) || matches!(Self::parse(text), Self::None | Self::Unreadable)
            });
        }
    }

    fn parse(text: &str) -> Self {
        let text = text.trim().to_lowercase();
        let ids: Vec<_> = text.split([',', ' ']).filter(|id| !id.is_empty()).map(str::to_owned).collect();
        let is_id = |id: &String| id.len() == ID_DIGITS && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        match text.as_str() {
            word if YES.contains(&word) => Self::Listed,
            word if NO.contains(&word) => Self::None,
            _ if ids.iter().all(is_id) => Self::Ids(ids),
            _ => Self::Unreadable,
        }
    }

    /// Whether request `id` is approved. `listed` is the claim's list from the same read as this approval.
    pub fn covers(&self, id: &str, listed: &Requests) -> bool {
        match self {
            Self::Listed => listed.0.iter().any(|request| request.id == id),
            Self::Ids(ids) => ids.iter().any(|approved| approved == id),
            Self::None | Self::Unreadable => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_yes_or_ids_approve() {
        for (text, expected) in [
            (" True ", Approval::Listed),
            ("", Approval::Listed),
            ("FALSE", Approval::None),
            ("no", Approval::None),
            ("not yet", Approval::Unreadable),
            ("ture", Approval::Unreadable),
            ("0123abcd, 4567ABCD", Approval::Ids(vec!["0123abcd".into(), "4567abcd".into()])),
        ] {
            assert_eq!(Approval::parse(text), expected, "{text:?}");
        }
    }
}
