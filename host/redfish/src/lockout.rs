//! The login budget, which keeps failures on an account below the count that locks it.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use crate::target::Credentials;

/// The failed logins allowed for one account within one `login_pause`. The password that last worked may add one more,
/// which makes four. BMCs lock an account at five.
const MAX_FAILURES: usize = 3;

/// What a response says about the password that the request carried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LoginOutcome {
    Accepted,
    Rejected,
    /// The BMC did not count a failed login, but did not confirm the password either.
    NotCounted,
    /// The BMC may have counted a failure.
    Unclear,
}

/// Why a password may not be sent now, and for how much longer.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum LoginRefusal {
    Rejected(Duration),
    BudgetSpent(Duration),
}

/// The recent failed logins of one BMC's accounts. Callers must make only one attempt at a time.
pub(crate) struct LoginBudget {
    pause: Duration,
    accounts: HashMap<String, Account>,
}

#[derive(Default)]
struct Account {
    /// The digest of the password that last worked.
    working: Option<[u8; 32]>,
    /// The failed logins, oldest first.
    failures: Vec<FailedLogin>,
}

struct FailedLogin {
    password: [u8; 32],
    expires: Instant,
    /// Whether the BMC rejected the password. If false, the failure is presumed because no clear response came.
    confirmed: bool,
}

impl LoginBudget {
    pub fn new(pause: Duration) -> Self {
        Self { pause, accounts: HashMap::new() }
    }

    pub fn admit(&mut self, credentials: &Credentials, now: Instant) -> Result<(), LoginRefusal> {
        let password = credentials.digest();
        let account = self.account(credentials);
        account.failures.retain(|failure| failure.expires > now);
        let failures = &account.failures;
        if let Some(failure) = failures.iter().find(|f| f.confirmed && f.password == password) {
            Err(LoginRefusal::Rejected(failure.expires - now))
        } else if failures.len() >= MAX_FAILURES && account.working != Some(password) {
            Err(LoginRefusal::BudgetSpent(failures[failures.len() - MAX_FAILURES].expires - now))
        } else {
            Ok(())
        }
    }

    /// Counts a presumed failure before a password is sent, so that a lost response or a cancelled call still counts.
    pub fn charge(&mut self, credentials: &Credentials, now: Instant) {
        let (password, expires) = (credentials.digest(), now + self.pause);
        let account = self.account(credentials);
        if account.working != Some(password) {
            account.failures.push(FailedLogin { password, expires, confirmed: false });
        }
    }

    /// Replaces the presumed failure of the last [`Self::charge`] with the real outcome.
    pub fn settle(&mut self, credentials: &Credentials, outcome: LoginOutcome, now: Instant) {
        let (password, expires) = (credentials.digest(), now + self.pause);
        let account = self.account(credentials);
        if outcome != LoginOutcome::Unclear && account.working != Some(password) {
            account.failures.pop();
        }
        match outcome {
            LoginOutcome::Accepted => {
                account.working = Some(password);
                // Other passwords' failures stay: not every BMC forgets them on a success.
                account.failures.retain(|failure| failure.password != password);
                account.failures.shrink_to_fit();
            }
            LoginOutcome::Rejected => {
                account.working.take_if(|working| *working == password);
                account.failures.push(FailedLogin { password, expires, confirmed: true });
            }
            LoginOutcome::NotCounted | LoginOutcome::Unclear => {}
        }
    }

    /// Lets a rejected password be tried again, for any account. Its failures still count towards the budget.
    pub fn allow_again(&mut self, credentials: &Credentials) {
        let (password, failures) =
            (credentials.digest(), self.accounts.values_mut().flat_map(|account| &mut account.failures));
        failures.filter(|failure| failure.password == password).for_each(|failure| failure.confirmed = false);
    }

    /// Whether every failure has expired, so that dropping this budget would allow no extra attempt.
    pub fn is_clear(&self, now: Instant) -> bool {
        self.accounts.values().flat_map(|account| &account.failures).all(|f| f.expires <= now)
    }

    fn account(&mut self, credentials: &Credentials) -> &mut Account {
        self.accounts.entry(credentials.username.clone()).or_default()
    }
}
