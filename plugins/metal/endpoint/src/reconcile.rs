//! Reconciles one Endpoint: creates or corrects the BMC and the BMCSecret for it.

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_sdk::{Metadata, Next, Resource, Result, Stored, cache, cluster, redfish::FRESH};
use metal_api::{
    Bmc, BmcSecret, Endpoint, HasConditions, Readiness,
    login::RotatedLogin,
    names,
    record::{Record, annotate},
    tenancy::SystemsInUse,
};
use metal_machine::{SERVICE_ROOT, access::Access, persistent_error};

use crate::{
    Settings,
    prefixes::{self, Entry},
};

pub fn endpoint(name: &str, settings: &Settings) -> Result<Next> {
    let Some(mut endpoint) = cache::get::<Endpoint>(None, name)? else { return Ok(Next::Done) };
    if endpoint.metadata.is_deleting() {
        endpoint.update(|endpoint| endpoint.metadata.remove_finalizer(names::ENDPOINT_FINALIZER))?;
    } else if !names::is_ignored(&*endpoint) {
        copy_records(&mut endpoint)?;
        let readiness = onboard(&endpoint, settings).map_err(|error| Endpoint::report_failure(&mut endpoint, error))?;
        Endpoint::report(&mut endpoint, &readiness, |_| {})?;
    }
    Ok(Next::Done)
}

/// Copies the BMC's list of systems in use, and the record of its login, to the Endpoint. An Endpoint that is restored
/// before its BMC recreates that BMC, which then needs both.
fn copy_records(endpoint: &mut Stored<Endpoint>) -> Result<()> {
    let bmc =
        cache::get::<Bmc>(None, endpoint.name())?.filter(|bmc| bmc.spec.endpoint_ref == Some(endpoint.name().into()));
    let Some(bmc) = bmc else { return Ok(()) };
    endpoint.update(|endpoint| {
        SystemsInUse::of(&*bmc).iter().for_each(|in_use| in_use.store(&mut endpoint.metadata));
        annotate(&mut endpoint.metadata, RotatedLogin::ANNOTATION, bmc.metadata.annotation(RotatedLogin::ANNOTATION));
    })
}

fn onboard(endpoint: &Endpoint, settings: &Settings) -> Result<Readiness> {
    let entries =
        prefixes::parse(&settings.mac_prefixes_file).map_err(|cause| persistent_error("InvalidPrefixFile", cause))?;
    let entry = match prefixes::find(&entries, endpoint.spec.mac_address.as_deref().unwrap_or_default()) {
        Ok(entry) => entry,
        Err(why) => return Ok(Readiness::ready("NotABMC", why)),
    };
    let no_login = || {
        persistent_error(
            "NoDefaultCredentials",
            format!("the entry for prefix {} has no defaultCredentials", entry.mac_prefix),
        )
    };
    let login = entry.login().ok_or_else(no_login)?;
    let access =
        Access::anonymous(endpoint.spec.ip.as_deref().unwrap_or_default(), &entry.protocol(), settings.insecure)?
            .with_tls_of(&endpoint.metadata);
    let bmc = cache::get::<Bmc>(None, endpoint.name())?;
    // Probe the address only before creating the BMC. Afterwards, the BMC object reports whether it is reachable.
    if bmc.is_none() {
        access.open()?.get(SERVICE_ROOT, FRESH)?.success()?;
    }
    let data = [("username", &login.username), ("password", &login.password)];
    ensure_owned(endpoint, cache::get(None, endpoint.name())?, |secret: &mut BmcSecret| {
        secret.data = data.map(|(key, value)| (key.into(), BASE64_STANDARD.encode(value))).into();
        &mut secret.metadata
    })?;
    ensure_owned(endpoint, bmc, |bmc| configure(bmc, endpoint, entry))?;
    Ok(Readiness::ready("BMCCreated", format!("BMC {} exists for this Endpoint", endpoint.name())))
}

fn configure<'a>(bmc: &'a mut Bmc, endpoint: &Endpoint, entry: &Entry) -> &'a mut Metadata {
    bmc.spec.endpoint_ref = Some(endpoint.name().into());
    // Once the password has been rotated, the one in the prefix file no longer logs in.
    match (RotatedLogin::of(bmc), RotatedLogin::of(endpoint).filter(|_| bmc.metadata.uid.is_none())) {
        (Some(_), _) => {}
        (None, Some(login)) => {
            bmc.spec.bmc_secret_ref = login.secret.as_str().into();
            login.store(&mut bmc.metadata);
        }
        (None, None) => bmc.spec.bmc_secret_ref = endpoint.name().into(),
    }
    bmc.spec.protocol = entry.protocol();
    bmc.spec.console_protocol = entry.console();
    let legacy_tls = endpoint.metadata.annotations.get_key_value(names::LEGACY_TLS);
    bmc.metadata.annotations.extend(legacy_tls.map(|(name, value)| (name.clone(), value.clone())));
    if let Some(in_use) = SystemsInUse::of(endpoint).filter(|_| bmc.metadata.uid.is_none()) {
        in_use.store(&mut bmc.metadata);
    }
    &mut bmc.metadata
}

/// Creates or corrects an object that has the Endpoint's name. One that has no owner gets none, since metal-operator's
/// main branch takes the owner away so that the object outlives the Endpoint.
fn ensure_owned<R: Resource + Default>(
    endpoint: &Endpoint,
    existing: Option<Stored<R>>,
    fill: impl Fn(&mut R) -> &mut Metadata,
) -> Result<()> {
    match existing {
        Some(other) if !other.metadata().is_adoptable_by(endpoint) => {
            Err(persistent_error("NameTaken", format!("{} exists and belongs to something else", other.key())))
        }
        Some(mut object) => object.update(|object| {
            let metadata = fill(object);
            if metadata.controller().is_some() {
                metadata.set_controller(endpoint);
            }
        }),
        None => {
            let mut object = R::default();
            let metadata = fill(&mut object);
            metadata.name = endpoint.name().into();
            metadata.set_controller(endpoint);
            cluster::create(&object).map(drop)
        }
    }
}
