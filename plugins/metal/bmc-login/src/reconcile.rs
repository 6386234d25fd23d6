//! Reconciles the operator's login on one BMC.

use std::time::Duration;

use davit_sdk::{
    Condition, ErrorKind, Metadata, Next, Resource, Result, Stored, cache, cluster, event,
    redfish::{self, Method, PASSWORD_CHANGE_REQUIRED, UNAUTHORIZED},
    runtime, secrets,
};
use metal_api::{
    Bmc, BmcSecret, READY, Server,
    bmc_reset::RESET,
    login::RotatedLogin,
    names, operation, parking,
    record::{Record, annotate},
};
use metal_machine::{
    access::{self, Access},
    account::{self, Accounts},
    password, persistent_error,
};
use serde_json::json;

use crate::{
    BMC_NAME, DUPLICATE_OF, NEXT_LOGIN, NEXT_LOGIN_FIELD, SECRET_NAME, Settings,
    decide::{self, Facts, Login, POSTPONEMENT, Step},
};

const ROTATED: &str = "LoginRotated";
/// The reason of [`ROTATED`] while the new password is known not to log in. It is not tried again until the BMC has taken
/// it, since failures lock the account.
const PASSWORD_REFUSED: &str = "PasswordRefused";
/// A BMC that goes on demanding a new password gets one only this often.
const DEMAND_INTERVAL: Duration = Duration::from_secs(24 * 3600);

pub fn bmc(name: &str, settings: &Settings) -> Result<Next> {
    let bmc = cache::get::<Bmc>(None, name)?.filter(|bmc| !bmc.metadata.is_deleting() && !names::is_ignored(&**bmc));
    let Some(mut bmc) = bmc else { return Ok(Next::Done) };
    act(&mut bmc, settings).inspect_err(|error| {
        if error.kind != ErrorKind::Conflict && report(&mut bmc, false, &error.reason, &error.message) == Ok(true) {
            event::warn(&*bmc, "RotationFailed", &error.message);
        }
    })
}

fn act(bmc: &mut Stored<Bmc>, settings: &Settings) -> Result<Next> {
    delete_former_secret(bmc)?;
    match decide::next_step(observe(bmc, settings)?) {
        Step::Rest(wait) => return Ok(wait.map_or(Next::Done, Next::After)),
        Step::Postpone(cause) => return report(bmc, false, "Postponed", &cause).map(|_| Next::After(POSTPONEMENT)),
        Step::Begin => bmc.update(|bmc| {
            let secret = password::new_secret_name(bmc.name());
            annotate(&mut bmc.metadata, NEXT_LOGIN, Some(&secret));
            if is_requested(bmc) {
                operation::mark_done(&mut bmc.metadata);
            }
        })?,
        Step::Finish(secret) => finish(bmc, &secret, settings)?,
        Step::Restore(secret) => {
            if password::user_name(&secret)?.is_none()
                || !account::logs_in(&Access::to_bmc(bmc, settings.insecure)?.logging_in_with(&secret))?
            {
                return Ok(Next::Done);
            }
            bmc.update(|bmc| bmc.spec.bmc_secret_ref = secret.as_str().into())?;
            let message = format!("bmcSecretRef was changed to a login that fails, and is set back to {secret}");
            event::warn(&**bmc, "LoginRestored", &message);
        }
    }
    Ok(Next::After(Duration::ZERO))
}

fn is_requested(bmc: &Bmc) -> bool {
    operation::requested(&bmc.metadata) == Some(operation::ROTATE_CREDENTIALS)
}

fn refusal(bmc: &Bmc) -> Option<&Condition> {
    bmc.status.conditions.get(ROTATED).filter(|rotated| rotated.reason == PASSWORD_REFUSED)
}

fn observe(bmc: &Bmc, settings: &Settings) -> Result<Facts> {
    let (rotated, now, period) = (RotatedLogin::of(bmc), runtime::now(), settings.login_rotation_period);
    let login = match bmc.status.conditions.get(READY).filter(|_| !bmc.status.conditions.holds(RESET)) {
        Some(ready) if ready.holds() => Login::Works,
        Some(ready) if ready.reason == PASSWORD_CHANGE_REQUIRED => Login::MustChange,
        Some(ready) if ready.reason == UNAUTHORIZED => Login::Rejected,
        _ => Login::Unknown,
    };
    let left =
        |since: Option<_>, span| since.and_then(|since| runtime::remaining(since, span, now)).unwrap_or_default();
    let last = rotated.as_ref().map(|rotated| rotated.time);
    let deadlines = [
        is_requested(bmc).then_some(Duration::ZERO),
        (login == Login::MustChange && settings.change_required_passwords).then(|| left(last, DEMAND_INTERVAL)),
        (!period.is_zero()).then(|| left(last.or(bmc.metadata.creation_timestamp), period)),
    ];
    let servers = cache::search::<Server>().strict().field(BMC_NAME, bmc.name()).all()?;
    let held = servers.iter().find(|server| parking::is_handed_over(server));
    let mut duplicate = None;
    for server in &servers {
        duplicate = duplicate.or(cache::search::<Server>()
            .field(DUPLICATE_OF, server.name())
            .all()?
            .first()
            .map(|it| it.name().to_owned()));
    }
    let bmcs = cache::search::<Bmc>();
    Ok(Facts {
        login,
        next: bmc.metadata.annotation(NEXT_LOGIN).filter(|name| !name.is_empty()).map(Into::into),
        displaced: rotated.map(|rotated| rotated.secret).filter(|secret| *secret != bmc.spec.bmc_secret_ref.name),
        until_due: deadlines.into_iter().flatten().min(),
        until_retry: refusal(bmc).map(|refusal| left(Some(refusal.last_transition_time), account::RETRY_DELAY)),
        held_server: held.map(|server| server.name().into()),
        duplicate,
        unfinished: bmcs.count()?.saturating_sub(bmcs.field(NEXT_LOGIN_FIELD, "").count()?),
    })
}

fn finish(bmc: &mut Stored<Bmc>, secret: &str, settings: &Settings) -> Result<()> {
    let access = Access::to_bmc(bmc, settings.insecure)?;
    let was_refused = refusal(bmc).is_some();
    if was_refused {
        // After a crash, the refusal would hide that this attempt has worked.
        report(bmc, false, "Retrying", "the new password is being sent again")?;
    }
    let (failure, is_worth_trying) = match send_password(bmc, &access, secret) {
        Ok(()) => (format!("the BMC took the password in BMCSecret {secret}, and does not let it log in"), true),
        // The former login fails, or a password history refuses the new one, if a stopped reconcile has already set it.
        Err(error) if error.reason == UNAUTHORIZED || error.kind == ErrorKind::OutcomeUnknown => (error.message, true),
        Err(error) if error.reason == redfish::REFUSED => (error.message, !was_refused),
        Err(error) => return Err(error),
    };
    if !is_worth_trying || password::user_name(secret)?.is_none() || !account::logs_in(&access.logging_in_with(secret))?
    {
        return Err(persistent_error(PASSWORD_REFUSED, failure));
    }
    bmc.update(|bmc| {
        let former = RotatedLogin::of(bmc).map(|former| former.secret).filter(|former| former != secret);
        RotatedLogin { secret: secret.into(), time: runtime::now(), former }.store(&mut bmc.metadata);
        annotate(&mut bmc.metadata, NEXT_LOGIN, None);
        bmc.spec.bmc_secret_ref = secret.into();
    })?;
    report(bmc, true, "Rotated", &format!("the password is in BMCSecret {secret}")).map(drop)
}

/// Creates the BMCSecret if it is missing, and gives its password to the operator's account.
fn send_password(bmc: &Bmc, access: &Access, secret: &str) -> Result<()> {
    let (connection, user_name) = (access.open()?, secrets::user_name(&access::login(&bmc.spec.bmc_secret_ref.name))?);
    let (uri, length) = match Accounts::read(&connection) {
        Ok(accounts) => {
            let missing = || persistent_error("AccountNotFound", format!("the BMC has no local account {user_name:?}"));
            let lengths = &accounts.password_lengths;
            // The console logs in by IPMI with the same password, so it is no longer than it has to be.
            (
                accounts.named(&user_name).ok_or_else(missing)?.uri.clone(),
                password::USUAL_LENGTH.min(*lengths.end()).max(*lengths.start()),
            )
        }
        Err(error) => {
            (redfish::account_to_change(&error).ok_or_else(|| error.clone())?.to_owned(), password::USUAL_LENGTH)
        }
    };
    match password::user_name(secret)? {
        // The secret has no owner, because the BMC keeps the password when its object is deleted.
        None => password::create_secret(Metadata::named(None, secret), &user_name, length)?,
        Some(other) if other == user_name => {}
        Some(_) => {
            return Err(persistent_error(
                "InvalidSecret",
                format!("BMCSecret {secret} is for another account; remove the annotation {NEXT_LOGIN}"),
            ));
        }
    }
    account::write(&connection, Method::Patch, &uri, json!({}), secret, &bmc.key())?.success().map(drop)
}

fn delete_former_secret(bmc: &mut Stored<Bmc>) -> Result<()> {
    let Some(mut rotated) = RotatedLogin::of(&**bmc) else { return Ok(()) };
    let Some(former) = rotated.former.take() else { return Ok(()) };
    if cache::search::<Bmc>().field(SECRET_NAME, &former).count()? == 0 {
        cluster::delete(&BmcSecret::KIND.named(&former))?;
    }
    bmc.update(|bmc| rotated.store(&mut bmc.metadata))
}

/// Sets the condition, and returns whether that changed it.
fn report(bmc: &mut Stored<Bmc>, holds: bool, reason: &str, message: &str) -> Result<bool> {
    let condition = Condition::new(ROTATED, holds, reason, message, runtime::now());
    let is_new = bmc
        .status
        .conditions
        .get(ROTATED)
        .is_none_or(|old| old.reason != condition.reason || old.message != condition.message);
    if is_new {
        // The time is that of this reason, since the next attempt counts from it.
        bmc.update(|bmc| bmc.status.conditions.restart(condition))?;
    }
    Ok(is_new)
}
