//! How often something may happen. Each count starts anew when its period ends.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use htx_core::locked;

use crate::reply::Problem;

const MOST_COUNTS: usize = 100_000;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Limit {
    /// Requests without a good token.
    Anonymous(IpAddr),
    Registrations(IpAddr),
    /// From one address, or from all together.
    FailedLogins(Option<IpAddr>),
    /// Of a grant, and how many it may make.
    Requests(String, u32),
}

impl Limit {
    fn allowance(&self) -> (u32, Duration) {
        let (most, minutes) = match self {
            Self::Anonymous(_) => (600, 1),
            Self::Registrations(_) => (60, 60),
            Self::FailedLogins(Some(_)) => (5, 15),
            Self::FailedLogins(None) => (100, 15),
            Self::Requests(_, most) => (*most, 1),
        };
        (most, Duration::from_mins(minutes))
    }
}

#[derive(Default)]
pub struct Limits(Mutex<HashMap<Limit, (u32, Instant)>>);

impl Limits {
    pub fn spend(&self, limit: Limit) -> Result<(), Problem> {
        let (mut counts, (most, period), now) = (locked(&self.0), limit.allowance(), Instant::now());
        if counts.len() >= MOST_COUNTS && !matches!(limit, Limit::Requests(..)) && !counts.contains_key(&limit) {
            return Err(Problem::too_many(period));
        }
        let (count, end) = counts.entry(limit).or_insert((0, now));
        if *end <= now {
            (*count, *end) = (0, now + period);
        }
        if *count >= most {
            return Err(Problem::too_many(*end - now));
        }
        *count += 1;
        Ok(())
    }

    /// An attempt counts before its outcome is known, so that many at once cannot pass the limit.
    pub fn give_back(&self, limit: &Limit) {
        locked(&self.0).get_mut(limit).into_iter().for_each(|(count, _)| *count = count.saturating_sub(1));
    }

    pub fn forget_old(&self) {
        let now = Instant::now();
        locked(&self.0).retain(|_, (_, end)| *end > now);
    }
}
