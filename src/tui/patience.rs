//! How long a frame waits for work that has just begun, so that a small shader's appears whole.

use std::time::{Duration, Instant};

const AT_START: Duration = Duration::from_millis(4);
const AFTER_INPUT: Duration = Duration::from_millis(1);
/// After work that took this long, frames do not wait for a while, since it would be in vain.
const SLOW: Duration = Duration::from_millis(8);
const PAUSE: Duration = Duration::from_secs(10);

pub(super) struct Patience {
    deadline: Instant,
    busy_since: Option<Instant>,
    paused_until: Instant,
}

impl Patience {
    pub fn new(now: Instant) -> Self {
        Self { deadline: now + AT_START, busy_since: None, paused_until: now }
    }

    /// Whether work has been slow of late.
    pub fn is_paused(&self, now: Instant) -> bool {
        now < self.paused_until
    }

    pub fn renew(&mut self, now: Instant) {
        if !self.is_paused(now) {
            self.deadline = now + AFTER_INPUT;
        }
    }

    /// How much longer to wait before drawing, if at all.
    pub fn left(&mut self, busy: bool, now: Instant) -> Option<Duration> {
        if self.busy_since.is_some_and(|since| now - since > SLOW) {
            self.paused_until = now + PAUSE;
        }
        self.busy_since = busy.then(|| self.busy_since.unwrap_or(now));
        self.deadline.checked_duration_since(now).filter(|_| busy)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_wait_for_quick_work_but_not_after_slow_work() {
        let start = Instant::now();
        let at = |milliseconds| start + Duration::from_millis(milliseconds);
        let mut patience = Patience::new(start);
        assert_eq!(patience.left(true, at(1)), Some(Duration::from_millis(3)));
        assert_eq!(patience.left(false, at(2)), None);

        patience.renew(at(100));
        assert_eq!(patience.left(true, at(100)), Some(AFTER_INPUT));
        assert_eq!(patience.left(true, at(102)), None);
        assert_eq!(patience.left(false, at(150)), None);

        patience.renew(at(200));
        assert_eq!(patience.left(true, at(200)), None);
        assert_eq!(patience.left(false, at(201)), None);

        patience.renew(at(200) + PAUSE);
        assert_eq!(patience.left(true, at(200) + PAUSE), Some(AFTER_INPUT));
    }
}
