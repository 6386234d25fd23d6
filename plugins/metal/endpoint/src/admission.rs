//! Validates Endpoints and BMCSecrets for the admission webhook.

use davit_sdk::{Operation, Resource, Result, Verdict, admission::Request, cache};
use metal_api::{BmcSecret, Endpoint, mac_digits};

use crate::MAC_ADDRESS;

/// Rejects an Endpoint whose MAC address another Endpoint has.
pub fn endpoint(request: &Request) -> Result<Verdict> {
    let endpoint: Endpoint = request.object()?;
    let mac = endpoint.spec.mac_address.as_deref().unwrap_or_default();
    // Duplicates that were stored earlier must stay editable, or nobody could mend or delete them.
    if request.operation == Operation::Update {
        let old: Endpoint = request.old_object()?;
        if mac_digits(old.spec.mac_address.as_deref().unwrap_or_default()) == mac_digits(mac) {
            return Ok(Verdict::Allow);
        }
    }
    let same_mac = cache::search::<Endpoint>().strict().field(MAC_ADDRESS, mac);
    Ok(match same_mac.first_from(0, |other| Ok(other.name() != endpoint.name()))? {
        None => Verdict::Allow,
        Some(other) => Verdict::Invalid {
            field: "spec.MACAddress".into(),
            reason: "FieldValueDuplicate".into(),
            message: format!("Duplicate value: {mac:?}, which Endpoint {} has", other.name()),
        },
    })
}

/// Rejects a change to the contents of an immutable BMCSecret, or to `immutable` itself.
pub fn secret(request: &Request) -> Result<Verdict> {
    let (old, new): (BmcSecret, BmcSecret) = (request.old_object()?, request.object()?);
    let is_unchanged = (&old.data, &old.string_data, old.immutable) == (&new.data, &new.string_data, new.immutable);
    Ok(if is_unchanged || old.immutable != Some(true) {
        Verdict::Allow
    } else {
        Verdict::Forbid { message: format!("BMCSecret {} is immutable; delete it and create it again", old.name()) }
    })
}
