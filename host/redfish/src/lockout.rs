//! The login budget, which keeps failures on an account below the count that locks it.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use crate::Credentials;

/// Failures allowed per account and pause. The password last known to work may add one, which
/// makes four: BMCs lock at five.
const MAX_FAILURES: usize = 3;

/// What an answer says about the password that the request carried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Accepted,
    Rejected,
    /// The BMC did not hold it against the account.
    Harmless,
    /// The BMC may have counted a failure.
    Unclear,
}

/// Why a password may not be sent now, and for how much longer.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    Rejected(Duration),
    BudgetSpent(Duration),
}

/// The recent failures of one BMC's accounts. It assumes one attempt at a time.
pub(crate) struct LoginBudget {
    pause: Duration,
    accounts: HashMap<String, Account>,
}

#[derive(Default)]
struct Account {
    working: Option<[u8; 32]>,
    /// Oldest first.
    failures: Vec<FailedLogin>,
}

struct FailedLogin {
    password: [u8; 32],
    expires: Instant,
    /// False while it is only presumed, for want of a clear answer.
    confirmed: bool,
}

impl LoginBudget {
    pub fn new(pause: Duration) -> Self {
        Self { pause, accounts: HashMap::new() }
    }

    pub fn admit(&mut self, credentials: &Credentials, now: Instant) -> Result<(), Refusal> {
        let password = credentials.digest();
        let account = self.account(credentials);
        account.failures.retain(|failure| failure.expires > now);
        let failures = &account.failures;
        if let Some(failure) = failures.iter().find(|f| f.confirmed && f.password == password) {
            Err(Refusal::Rejected(failure.expires - now))
        } else if failures.len() >= MAX_FAILURES && account.working != Some(password) {
            Err(Refusal::BudgetSpent(failures[failures.len() - MAX_FAILURES].expires - now))
        } else {
            Ok(())
        }
    }

    /// Presumes a failure before sending, so that a lost answer or a cancelled call still counts.
    pub fn charge(&mut self, credentials: &Credentials, now: Instant) {
        let (password, expires) = (credentials.digest(), now + self.pause);
        let account = self.account(credentials);
        if account.working != Some(password) {
            account.failures.push(FailedLogin { password, expires, confirmed: false });
        }
    }

    /// Replaces the presumption of the last [`Self::charge`] with what the BMC said.
    pub fn settle(&mut self, credentials: &Credentials, verdict: Verdict, now: Instant) {
        let (password, expires) = (credentials.digest(), now + self.pause);
        let account = self.account(credentials);
        if verdict != Verdict::Unclear && account.working != Some(password) {
            account.failures.pop();
        }
        match verdict {
            Verdict::Accepted => {
                account.working = Some(password);
                // Other passwords' failures stay: not every BMC forgets them on a success.
                account.failures.retain(|failure| failure.password != password);
            }
            Verdict::Rejected => {
                account.working.take_if(|working| *working == password);
                account.failures.push(FailedLogin { password, expires, confirmed: true });
            }
            Verdict::Harmless | Verdict::Unclear => {}
        }
    }

    /// Whether forgetting this budget would allow no extra attempt.
    pub fn is_clear(&self, now: Instant) -> bool {
        self.accounts.values().flat_map(|account| &account.failures).all(|f| f.expires <= now)
    }

    fn account(&mut self, credentials: &Credentials) -> &mut Account {
        self.accounts.entry(credentials.username.clone()).or_default()
    }
}
