//! Reconciles one BMCUser: observe, ask `decide`, act, and repeat until the account is as wanted.

use std::time::Duration;

use davit_sdk::{
    Metadata, Next, Resource, Result, Stored, cache, cluster, parse_duration,
    redfish::{Method, Reply},
    runtime, secrets,
};
use metal_api::{Bmc, BmcSecret, BmcUser, HasConditions, Readiness, bmc_reset, names, operation, record::Record};
use metal_machine::{
    access::Access,
    account::{self, Accounts},
    password, persistent_error,
};
use serde_json::json;

use crate::{
    BMC_NAME, FINALIZER, SECRET_NAME, Settings,
    decide::{self, Facts, Secret, Step},
    ledger::{Ledger, Outcome},
};

/// `lastRotation` counts whole seconds, so a shorter period would never rest.
const MIN_PERIOD: Duration = Duration::from_secs(1);
/// A first password and one rotation take eight steps.
const MAX_STEPS: usize = 10;

struct Reconciler<'a> {
    user: &'a mut Stored<BmcUser>,
    ledger: Ledger,
    bmc: Stored<Bmc>,
    access: Access,
    accounts: Accounts,
}

pub fn user(name: &str, settings: &Settings) -> Result<Next> {
    let Some(mut user) = cache::get::<BmcUser>(None, name)? else { return Ok(Next::Done) };
    let result = match user.metadata.is_deleting() {
        true if user.metadata.has_finalizer(FINALIZER) => finalize(&mut user, settings),
        false if !names::is_ignored(&*user) => converge(&mut user, settings),
        _ => Ok(Next::Done),
    };
    result.map_err(|error| BmcUser::report_failure(&mut user, error))
}

/// The ledger, or else a new one for the account in the spec.
fn ledger_of(user: &BmcUser) -> Ledger {
    Ledger::of(user).unwrap_or_else(|| Ledger {
        bmc: bmc_name(user).into(),
        user_name: user.spec.user_name.clone(),
        ..Ledger::default()
    })
}

fn bmc_name(user: &BmcUser) -> &str {
    user.spec.bmc_ref.as_ref().map_or("", |bmc| &bmc.name)
}

fn is_operators_login(bmc: &Bmc, user_name: &str) -> Result<bool> {
    Ok(password::user_name(&bmc.spec.bmc_secret_ref.name)?.is_some_and(|own| own.eq_ignore_ascii_case(user_name)))
}

fn is_generated_for(user: &BmcUser, secret: &str) -> bool {
    let is_named = [&user.spec.bmc_secret_ref, &user.status.effective_bmc_secret_ref].contains(&&Some(secret.into()));
    (is_named && secret.strip_prefix(user.name()).is_some_and(|suffix| !suffix.is_empty()))
        || ledger_of(user).generated.iter().any(|own| own == secret)
}

/// The other BMCUsers that name the same account, and are not being deleted.
fn rivals(user: &BmcUser, ledger: &Ledger) -> Result<Vec<Stored<BmcUser>>> {
    let mut others = cache::search::<BmcUser>().strict().field(BMC_NAME, &ledger.bmc).all()?;
    others.retain(|other| {
        other.name() != user.name() && other.spec.user_name == ledger.user_name && !other.metadata.is_deleting()
    });
    Ok(others)
}

fn finalize(user: &mut Stored<BmcUser>, settings: &Settings) -> Result<Next> {
    let (ledger, id) = (ledger_of(user), user.status.id.clone().filter(|id| !id.is_empty()));
    let bmc = cache::get::<Bmc>(None, &ledger.bmc)?;
    // Both operators name a generated secret after its BMCUser, and the garbage collector deletes it with that.
    if let Some(secret) =
        bmc.as_ref().map(|bmc| &bmc.spec.bmc_secret_ref.name).filter(|secret| is_generated_for(user, secret))
    {
        let message = format!(
            "BMC {} logs in with BMCSecret {secret}, which would be deleted too; give the BMC a copy of it",
            ledger.bmc
        );
        return Err(persistent_error("OperatorsLogin", message));
    }
    if (id.is_some() || Ledger::of(&**user).is_some())
        && !names::is_ignored(&**user)
        && let Some(bmc) = bmc
        && !is_operators_login(&bmc, &ledger.user_name)?
        && rivals(user, &ledger)?.iter().all(|other| Ledger::of(&**other).is_none())
    {
        let connection = Access::to_bmc(&bmc, settings.insecure)?.open()?;
        let accounts = Accounts::read(&connection)?;
        let own = accounts.named(&ledger.user_name).filter(|account| id.is_none_or(|id| id == account.id));
        own.into_iter().try_for_each(|account| account.remove(&connection, &bmc.key()))?;
    }
    user.update(|user| user.metadata.remove_finalizer(FINALIZER)).map(|()| Next::Done)
}

fn converge(user: &mut Stored<BmcUser>, settings: &Settings) -> Result<Next> {
    let (ledger, period) = (ledger_of(user), period(user)?);
    let bmc = check(user, &ledger)?;
    if let Some(wait) = bmc_reset::waiting_time(&bmc, settings.bmc_reset_waiting_interval, runtime::now()) {
        return Ok(Next::After(wait));
    }
    let access = Access::to_bmc(&bmc, settings.insecure)?;
    let accounts = Accounts::read(&access.open()?)?;
    let mut reconciler = Reconciler { user, ledger, bmc, access, accounts };
    reconciler.adopt()?;
    for _ in 0..MAX_STEPS {
        match decide::next_step(&reconciler.observe(period)?) {
            Step::NameSecret => reconciler.name_secret()?,
            Step::CreateSecret => reconciler.create_secret()?,
            Step::WriteAccount => reconciler.write_account()?,
            Step::Verify => reconciler.verify()?,
            Step::Rest(wait) => return reconciler.rest().map(|()| Next::After(wait)),
        }
    }
    Err(persistent_error("NotSettling", "the BMC accepts the account and does not show it as it was sent"))
}

fn period(user: &BmcUser) -> Result<Option<Duration>> {
    let invalid = |cause| persistent_error("InvalidPeriod", format!("rotationPeriod: {cause}"));
    match user.spec.rotation_period.as_deref().map(parse_duration).transpose().map_err(invalid)? {
        Some(period) if period < MIN_PERIOD => {
            Err(invalid("it is below one second; to turn rotation off, leave it out".into()))
        }
        period => Ok(period),
    }
}

/// Returns the BMC, unless the account is one that this BMCUser must leave alone.
fn check(user: &BmcUser, ledger: &Ledger) -> Result<Stored<Bmc>> {
    let (name, account) = (&ledger.bmc, &ledger.user_name);
    let rank = |user: &BmcUser| (Ledger::of(user).is_none(), user.metadata.creation_timestamp, user.name().to_owned());
    let (reason, message) =
        match (cache::get::<Bmc>(None, name)?, rivals(user, ledger)?.iter().find(|other| rank(other) < rank(user))) {
            _ if name != bmc_name(user) || *account != user.spec.user_name => (
                "AccountChanged",
                format!("this BMCUser manages {account:?} on BMC {name}; for another account, create another BMCUser"),
            ),
            _ if name.is_empty() || account.is_empty() => ("Incomplete", "the spec needs bmcRef and userName".into()),
            (None, _) => ("BMCNotFound", format!("BMC {name:?} does not exist")),
            (_, Some(other)) => ("Duplicate", format!("BMCUser {} manages the same account", other.name())),
            (Some(bmc), None) if is_operators_login(&bmc, account)? => (
                "OperatorsLogin",
                format!(
                    "the operator logs in as {account:?}; to change that password, put rotate-credentials on the BMC"
                ),
            ),
            (Some(bmc), None) => return Ok(bmc),
        };
    Err(persistent_error(reason, message))
}

impl Reconciler<'_> {
    fn secret(&self) -> String {
        self.user.spec.bmc_secret_ref.clone().unwrap_or_default().name
    }

    fn is_effective(&self, secret: &str) -> bool {
        self.user.status.effective_bmc_secret_ref == Some(secret.into())
    }

    fn fingerprint(&self) -> Result<String> {
        secrets::fingerprint(&password::in_secret(&self.secret()))
    }

    fn save(&mut self, edit: impl FnOnce(&mut BmcUser)) -> Result<()> {
        self.user.update(|user| {
            self.ledger.store(&mut user.metadata);
            edit(user);
        })
    }

    fn record(&mut self, fingerprint: String, outcome: Outcome) -> Result<()> {
        self.ledger.written = Some((fingerprint, outcome));
        self.save(|_| {})
    }

    /// Starts the ledger. A secret that metal-operator has made effective is not written again.
    fn adopt(&mut self) -> Result<()> {
        let secret = self.secret();
        if Ledger::of(&**self.user).is_none() && self.is_effective(&secret) && password::user_name(&secret)?.is_some() {
            self.ledger.written = Some((self.fingerprint()?, Outcome::Verified));
        }
        self.save(|user| user.metadata.add_finalizer(FINALIZER))
    }

    fn observe(&mut self, period: Option<Duration>) -> Result<Facts> {
        let account = self.accounts.named(&self.ledger.user_name);
        self.user.update(|user| {
            user.status.id = account.map(|account| account.id.clone());
            user.status.password_expiration = account.and_then(|account| account.expiration);
        })?;
        Ok(Facts {
            secret: self.observe_secret()?,
            is_account_as_wanted: account.is_some_and(|it| it.is_enabled && it.role == self.user.spec.role_id),
            is_rotation_requested: operation::requested(&self.user.metadata) == Some(operation::ROTATE_CREDENTIALS),
            until_rotation: decide::until_rotation(&self.user.status, period, runtime::now()),
        })
    }

    fn observe_secret(&self) -> Result<Secret> {
        let secret = self.secret();
        if secret.is_empty() {
            return Ok(Secret::Absent);
        }
        match password::user_name(&secret)? {
            None if !self.ledger.generated.contains(&secret) => {
                Err(persistent_error(secrets::NOT_FOUND, format!("BMCSecret {secret} does not exist")))
            }
            None => Ok(if self.is_effective(&secret) { Secret::Absent } else { Secret::Planned }),
            Some(name) if name != self.ledger.user_name => Err(persistent_error(
                "InvalidSecret",
                format!("the username in BMCSecret {secret} is not spec.userName"),
            )),
            Some(_) => {
                let fingerprint = self.fingerprint()?;
                Ok(Secret::Stored(match self.ledger.written.as_ref().filter(|(sent, _)| *sent == fingerprint) {
                    // The status has been lost.
                    Some((_, Outcome::Verified)) if !self.is_effective(&secret) => Some(Outcome::Accepted),
                    written => written.map(|(_, outcome)| *outcome),
                }))
            }
        }
    }

    fn name_secret(&mut self) -> Result<()> {
        let secret = password::new_secret_name(self.user.name());
        self.ledger.generated.push(secret.clone());
        self.save(|user| {
            user.spec.bmc_secret_ref = Some(secret.as_str().into());
            if operation::requested(&user.metadata) == Some(operation::ROTATE_CREDENTIALS) {
                operation::mark_done(&mut user.metadata);
            }
        })
    }

    fn create_secret(&self) -> Result<()> {
        let (metadata, lengths) =
            (Metadata::named(None, &self.secret()).owned_by(&**self.user), &self.accounts.password_lengths);
        password::create_secret(metadata, &self.ledger.user_name, *lengths.end().max(lengths.start()))
    }

    fn write_account(&mut self) -> Result<()> {
        let (fingerprint, exists) = (self.fingerprint()?, self.user.status.id.is_some());
        let before = self.ledger.written.clone().filter(|(sent, _)| *sent == fingerprint).map(|(_, outcome)| outcome);
        if before == Some(Outcome::Refused) {
            // After a crash, the refusal would hide that this attempt has worked.
            self.ledger.written = None;
            self.save(|_| {})?;
        }
        let reply = self.send()?;
        self.accounts = Accounts::read(&self.access.open()?)?;
        // A BMC with a password history refuses the password that a stopped reconcile has already set. A password that is
        // known to be wrong is not tried, since failures lock the account.
        if reply.is_success() || (exists && before.is_none() && self.logs_in()?) {
            return self.record(fingerprint, Outcome::Accepted);
        }
        if before != Some(Outcome::Verified) {
            self.record(fingerprint, Outcome::Refused)?;
        }
        Err(reply.refusal().with_retry_after(account::RETRY_DELAY))
    }

    fn send(&self) -> Result<Reply> {
        let (connection, secret, subject, role) =
            (self.access.open()?, self.secret(), self.bmc.key(), &self.user.spec.role_id);
        let Some(account) = self.accounts.named(&self.ledger.user_name) else {
            return self.accounts.create(&connection, &self.ledger.user_name, role, &secret, &subject);
        };
        let changes = [
            (account.role != *role).then(|| ("RoleId", json!(role))),
            (!account.is_enabled).then_some(("Enabled", json!(true))),
        ];
        account::write(
            &connection,
            Method::Patch,
            &account.uri,
            changes.into_iter().flatten().collect(),
            &secret,
            &subject,
        )
    }

    fn logs_in(&self) -> Result<bool> {
        account::logs_in(&self.access.logging_in_with(&self.secret()))
    }

    fn verify(&mut self) -> Result<()> {
        let (secret, fingerprint) = (self.secret(), self.fingerprint()?);
        if !self.logs_in()? {
            self.record(fingerprint, Outcome::Refused)?;
            return Err(persistent_error(
                "LoginRejected",
                format!("the BMC took the password in BMCSecret {secret}, and does not let it log in"),
            )
            .with_retry_after(account::RETRY_DELAY));
        }
        self.user.update(|user| {
            user.status.effective_bmc_secret_ref = Some(secret.as_str().into());
            user.status.last_rotation = Some(runtime::now());
        })?;
        self.record(fingerprint, Outcome::Verified)
    }

    /// Deletes the generated secrets that are out of use, and reports the account as ready.
    fn rest(&mut self) -> Result<()> {
        let secret = self.secret();
        for former in self.ledger.generated.iter().filter(|name| **name != secret) {
            if cache::search::<Bmc>().field(SECRET_NAME, former).count()? == 0 {
                cluster::delete(&BmcSecret::KIND.named(former))?;
            }
        }
        self.ledger.generated.retain(|name| *name == secret);
        let readiness = Readiness::ready("LoggedIn", format!("the password in BMCSecret {secret} has logged in"));
        BmcUser::report(self.user, &readiness, |user| self.ledger.store(&mut user.metadata))
    }
}
