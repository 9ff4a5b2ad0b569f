//! Makes the inputs that show a difference as small and plain as they can be.

use super::Reason;
use super::finding::Finding;
use super::trial::{Bench, SOURCE, Trial};
use crate::exec::{Inputs, Kind, ResourceId, Varying};

/// Operations times lanes that may be spent on it.
const BUDGET: u64 = 20_000_000;
const MOST_TRIES: u64 = 400;

/// A word that may be set to zero.
#[derive(Clone, Copy)]
enum Free {
    Resource(ResourceId, u32),
    Stage(crate::exec::Port, usize),
}

struct Shrinker<'a> {
    bench: &'a Bench<'a>,
    reason: Reason,
    best: Inputs,
    /// The words of `best` that either side reads.
    read: Vec<(ResourceId, u32)>,
    max_steps: u64,
    tries_left: u64,
}

impl Bench<'_> {
    pub fn shrink(&self, trial: &Trial, reason: Reason) -> Inputs {
        let work = trial.runs.iter().map(|run| run.steps * 32).sum::<u64>().max(1);
        let mut shrinker = Shrinker {
            bench: self,
            reason,
            best: trial.inputs.clone(),
            read: Vec::new(),
            max_steps: self.patience(trial.runs[SOURCE].steps),
            tries_left: (BUDGET / work).clamp(12, MOST_TRIES),
        };
        shrinker.fewer_lanes();
        shrinker.only_what_is_read();
        shrinker.more_zeros();
        shrinker.only_what_is_read();
        shrinker.best
    }
}

impl Shrinker<'_> {
    /// Takes the changed inputs if they still show a difference of the same kind.
    fn offer(&mut self, change: impl FnOnce(&mut Inputs)) -> bool {
        let (bench, mut inputs) = (self.bench, self.best.clone());
        change(&mut inputs);
        self.tries_left = self.tries_left.saturating_sub(1);
        let mut watches = [bench.watch(), bench.watch()];
        let mut trial = bench.trial(inputs, self.max_steps, &mut watches);
        let shows = match bench.examine(&mut trial, false) {
            Finding::Differs(reason, _) => reason == self.reason,
            Finding::Agrees(..) | Finding::Void(..) => false,
        };
        if shows {
            self.read = watches.into_iter().flat_map(|watch| watch.read).collect();
            self.read.sort_unstable();
            self.read.dedup();
            self.best = trial.inputs;
        }
        shows
    }

    fn fewer_lanes(&mut self) {
        self.offer(|_| {});
        self.offer(|inputs| inputs.dispatch = [1; 3]);
        while self.best.vertices > 1 && self.offer(|inputs| inputs.vertices /= 2) {}
        // Rows are counted along the width, so the first rows stay the same pixels.
        self.offer(|inputs| inputs.pixels[1] = 2);
        let rows = self.bench.programs[SOURCE].work(&self.best).1 as usize;
        self.offer(|inputs| inputs.stage.values_mut().for_each(|words| words.truncate(rows)));
    }

    /// Zeroes the words of buffers that nothing reads, and then cuts each buffer short.
    fn only_what_is_read(&mut self) {
        let read = self.read.clone();
        let is_buffer = |inputs: &Inputs, id| matches!(inputs.resources[id].kind, Kind::Buffer(_));
        let buffers: Vec<_> =
            self.best.resources.ids().filter(|&id| is_buffer(&self.best, id)).collect();
        self.offer(|inputs| {
            for &id in &buffers {
                let words = (0..).zip(inputs.resources[id].bytes.chunks_mut(4));
                let unread = words.filter(|word| read.binary_search(&(id, word.0)).is_err());
                unread.for_each(|word| word.1.fill(0));
            }
        });
        for id in buffers.into_iter().take(16) {
            let bytes = &self.best.resources[id].bytes;
            let (used, whole) =
                (bytes.iter().rposition(|&byte| byte != 0).unwrap_or(0) + 1, bytes.len());
            let lengths = (0..8).map(|doublings| used.next_multiple_of(16) << doublings);
            for length in lengths.take_while(|&length| length < whole) {
                if self.offer(|inputs| inputs.resources[id].bytes.truncate(length)) {
                    break;
                }
            }
        }
    }

    /// Zeroes runs of words, halving those that cannot go whole.
    fn more_zeros(&mut self) {
        let stage =
            self.best.stage.iter().filter(|input| !matches!(input.0.varying, Varying::BuiltIn(_)));
        let stage =
            stage.flat_map(|(&port, rows)| (0..rows.len()).map(move |row| Free::Stage(port, row)));
        let words: Vec<_> =
            self.read.iter().map(|&(id, word)| Free::Resource(id, word)).chain(stage).collect();
        let mut runs = std::collections::VecDeque::from([&words[..]]);
        while let Some(run) = runs.pop_front().filter(|_| self.tries_left > 0) {
            if !self.offer(|inputs| run.iter().for_each(|word| word.clear(inputs))) && run.len() > 1
            {
                runs.extend(<[_; 2]>::from(run.split_at(run.len() / 2)));
            }
        }
    }
}

impl Free {
    fn clear(self, inputs: &mut Inputs) {
        match self {
            Self::Resource(id, word) => {
                let bytes = inputs.resources[id].bytes.chunks_mut(4).nth(word as usize);
                bytes.unwrap_or_default().fill(0);
            }
            Self::Stage(port, row) => {
                let rows = inputs.stage.get_mut(&port).and_then(|rows| rows.get_mut(row));
                rows.into_iter().for_each(|word| *word = 0);
            }
        }
    }
}
