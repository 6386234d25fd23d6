//! How the budget is split into pools, and how much of a pool one account may have.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pool {
    /// Plugins' instances, and what the host keeps for their calls.
    Calls,
    /// The replies of BMCs and other servers, until a plugin has them.
    Replies,
    /// The connections, requests and responses of the operator's own servers.
    Listeners,
}

impl Pool {
    pub const ALL: [Self; 3] = [Self::Calls, Self::Replies, Self::Listeners];

    pub fn name(self) -> &'static str {
        match self {
            Self::Calls => "calls",
            Self::Replies => "replies",
            Self::Listeners => "listeners",
        }
    }

    pub(crate) fn size(self, budget: usize) -> usize {
        let eighths = match self {
            Self::Calls => 5,
            Self::Replies => 2,
            Self::Listeners => 1,
        };
        budget / 8 * eighths
    }

    /// Returns the most that one account may have while the others have this much.
    ///
    /// A part of the pool is kept for accounts that need little. Of the rest, an account gets three quarters of what the
    /// others leave, so a lone user has plenty and several greedy ones even out.
    pub(crate) fn share(self, budget: usize, others: usize) -> usize {
        let size = self.size(budget);
        let (little, kept_for) = match self {
            Self::Calls => (size / 32, 4),
            Self::Replies => (size / 512, 128),
            Self::Listeners => (size / 32, 8),
        };
        let ample = (size - little * kept_for).saturating_sub(others) / 4 * 3;
        ample.max(little).min(size.saturating_sub(others))
    }
}
