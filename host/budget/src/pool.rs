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

    /// Returns the fair share of one account while the others have this much.
    ///
    /// A part of the pool is kept for accounts that need little. Of the rest, an account gets three quarters of what the
    /// others leave, so a lone user has plenty and several greedy ones even out.
    pub(crate) fn share(self, budget: usize, others: usize) -> usize {
        (self.unreserved(budget).saturating_sub(others) / 4 * 3).max(self.reserve(budget).0)
    }

    /// Returns the part of the pool that greedy accounts can have.
    pub(crate) fn unreserved(self, budget: usize) -> usize {
        let (little, kept_for) = self.reserve(budget);
        self.size(budget) - little * kept_for
    }

    /// Returns what an account may have even in a full pool. Ports are few, and a health probe must always get through.
    pub(crate) fn guaranteed(self) -> usize {
        if self == Self::Listeners { 2 << 20 } else { 0 }
    }

    /// Returns how much counts as little, and for how many accounts that much is kept.
    fn reserve(self, budget: usize) -> (usize, usize) {
        let size = self.size(budget);
        match self {
            Self::Calls => (size / 32, 4),
            Self::Replies => (size / 512, 128),
            Self::Listeners => (size / 32, 8),
        }
    }
}
