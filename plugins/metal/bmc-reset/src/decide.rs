//! Decides whether and how a BMC is reset. No I/O.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Redfish,
    Ssh,
}

/// How the BMC's Redfish service answers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    Answers,
    /// It answers with a server error, which a reset may cure.
    Failing,
    /// It cannot be reached or refuses the login, with this message.
    Unusable(String),
}

#[derive(Clone, Debug)]
pub struct Facts {
    pub request: Option<Way>,
    /// Whether a reset has been sent whose waiting interval is over, and which is not recorded as complete.
    pub was_sent: bool,
    pub health: Health,
    /// Whether the BMC has failed for the whole delay, has not been reset for that, and has no Server in maintenance.
    pub is_auto_reset_due: bool,
    /// The update that a reset could cut short.
    pub update: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Complete,
    Send {
        way: Way,
        is_automatic: bool,
    },
    /// The reset is not sent yet, for this reason and with this message.
    Postpone(&'static str, String),
    Rest,
}

pub fn next_step(facts: Facts) -> Step {
    match (facts.request, facts.health) {
        (_, Health::Answers) if facts.was_sent => Step::Complete,
        // A request beside a sent reset may be the one that metal-operator carried out and left in place.
        (Some(Way::Redfish), Health::Unusable(_)) if facts.was_sent => Step::Rest,
        (None, _) if !facts.is_auto_reset_due => Step::Rest,
        _ if let Some(update) = facts.update => {
            Step::Postpone("WaitingForUpdate", format!("{update} may be writing firmware"))
        }
        (None, _) => Step::Send { way: Way::Ssh, is_automatic: true },
        (Some(Way::Ssh), _) | (_, Health::Failing) => Step::Send { way: Way::Ssh, is_automatic: false },
        (_, Health::Unusable(cause)) => Step::Postpone("WaitingForBMC", cause),
        (_, Health::Answers) => Step::Send { way: Way::Redfish, is_automatic: false },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_kind_of_reset_is_sent_during_an_update() {
        for request in [None, Some(Way::Redfish), Some(Way::Ssh)] {
            let facts = Facts {
                request,
                was_sent: false,
                health: Health::Failing,
                is_auto_reset_due: true,
                update: Some("a".into()),
            };
            assert!(matches!(next_step(facts), Step::Postpone("WaitingForUpdate", _)), "{request:?}");
        }
    }
}
