//! Watches a run for shared memory that one thread writes and another reads between two barriers.

use rspirv::spirv::Scope;
use rustc_hash::FxHashMap;

use super::{Finding, Hazard};
use crate::exec::{Access, AccessKind, Address, Observer, WaveState};
use crate::ir::{Module, Op, Value};

#[derive(Clone, Copy)]
struct Touch {
    value: Value,
    wave: u32,
    thread: u32,
}

/// What has happened to one scalar since the last barrier.
#[derive(Clone, Copy, Default)]
struct History {
    phase: u32,
    bits: Option<u64>,
    /// The accesses of each kind by the first thread, and by the last of any other.
    reads: [Option<Touch>; 2],
    writes: [Option<Touch>; 2],
    atomics: [Option<Touch>; 2],
}

pub(super) struct Races<'m> {
    module: &'m Module,
    /// Whether the shader has barriers within a wave, which a run does not report.
    waves_wait: bool,
    group: u32,
    /// The number of the group's first thread in the whole run.
    first_thread: u32,
    /// How many barriers each wave of the group has passed.
    phases: FxHashMap<u32, u32>,
    scalars: FxHashMap<u32, History>,
    /// The first race of each reading instruction, with the write.
    found: FxHashMap<Value, (Touch, Touch)>,
}

impl<'m> Races<'m> {
    pub fn new(module: &'m Module) -> Self {
        let waves_wait = module.values().any(|value| {
            module[value].op == Op::ControlBarrier
                && module.constant_bits(module.arg(value, 0)) == Some(Scope::Subgroup as u64)
        });
        let (phases, scalars, found) = Default::default();
        Self { module, waves_wait, group: u32::MAX, first_thread: 0, phases, scalars, found }
    }

    pub fn findings(self) -> impl Iterator<Item = (Value, Finding)> {
        let mut found: Vec<_> = self.found.into_values().collect();
        found.sort_unstable_by_key(|(read, _)| read.value);
        found.into_iter().map(|(read, write)| {
            let message = format!(
                "thread {} uses shared memory that thread {} writes, with no barrier between them",
                read.thread, write.thread
            );
            let finding = Finding::at(self.module, Hazard::SharedRace, read.value, message);
            (write.value, finding.with(self.module, write.value, "the write"))
        })
    }

    fn enter(&mut self, wave: &WaveState) {
        if std::mem::replace(&mut self.group, wave.group) != wave.group {
            self.first_thread = wave.first_lane;
            self.phases.clear();
            self.scalars.clear();
        }
    }
}

impl Observer for Races<'_> {
    fn block(&mut self, wave: &WaveState, _: crate::ir::Block) {
        self.enter(wave);
    }

    fn barrier(&mut self, wave: &WaveState, _: Value) {
        *self.phases.entry(wave.index).or_default() += 1;
    }

    fn access(&mut self, wave: &WaveState, value: Value, access: Access) {
        let (Address::Shared(scalar), true) = (access.address, access.in_bounds) else { return };
        let phase = self.phases.get(&wave.index).copied().unwrap_or(0);
        let history = self.scalars.entry(scalar).or_default();
        if history.phase != phase {
            *history = History { phase, bits: history.bits, ..History::default() };
        }
        let thread = (wave.first_lane + access.lane as u32).saturating_sub(self.first_thread);
        let own = Touch { value, wave: wave.index, thread };
        let rival = |touches: [Option<Touch>; 2]| {
            let apart =
                |it: &Touch| it.thread != thread && !(self.waves_wait && it.wave == own.wave);
            touches.into_iter().flatten().find(apart)
        };
        let (race, touches) = match access.kind {
            AccessKind::Read => {
                let write = rival(history.writes).or(rival(history.atomics));
                (write.map(|write| (own, write)), &mut history.reads)
            }
            // Whichever comes first, a reader gets the same.
            AccessKind::Write if history.bits.replace(access.bits) == Some(access.bits) => return,
            AccessKind::Write => {
                let read = rival(history.reads).or(rival(history.atomics));
                (read.map(|read| (read, own)), &mut history.writes)
            }
            AccessKind::Atomic => {
                history.bits = None;
                let write = rival(history.writes).map(|write| (own, write));
                (write.or(rival(history.reads).map(|read| (read, own))), &mut history.atomics)
            }
        };
        touches[usize::from(touches[0].is_some_and(|first| first.thread != thread))] = Some(own);
        if let Some(race) = race {
            self.found.entry(race.0.value).or_insert(race);
        }
    }
}
