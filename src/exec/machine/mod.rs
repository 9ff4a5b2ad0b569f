//! Runs a program: workgroup by workgroup, and in each the waves in turn from barrier to barrier.

mod arithmetic;
mod control;
mod image;
mod memory;
mod recorder;
mod stage;
mod store;
mod subgroup;
mod wave;

use self::recorder::Recorder;
use self::stage::Vertex;
use self::store::Store;
use self::wave::Wave;
use super::program::step::{Action, Step};
use super::{Cell, Inputs, Observer, Program, Record, Run, Settings, Stop, StopKind};
use crate::ir::{Stage, Value};

const DEFAULT_WAVE_SIZE: u32 = 32;
const MAX_GROUP_INVOCATIONS: u64 = 1 << 12;
const MAX_DRAW_INVOCATIONS: u64 = 1 << 20;
const MAX_INVOCATIONS: u64 = 1 << 24;
/// The most cells of all the waves that exist at once, at 16 bytes each.
const MAX_CELLS: usize = 1 << 25;

type Ran<T = ()> = Result<T, Stop>;

struct Machine<'a, 'o> {
    program: &'a Program,
    settings: &'a Settings<'a>,
    observer: Option<&'o mut dyn Observer>,
    recorder: Option<&'a mut Recorder>,
    store: Store<'a>,
    run: Run,
    wave_size: u32,
    /// The invocations of one workgroup.
    invocations: u32,
    shared: Vec<Cell>,
    /// The wave that is running, and its instruction.
    wave: Wave,
    value: Option<Value>,
    steps_left: u64,
    vertices: Vec<Vertex>,
    scratch: Vec<Cell>,
}

impl Program {
    /// Runs the whole dispatch or draw. Whatever it needs and `inputs` lack is added to them.
    pub fn run(&self, inputs: &mut Inputs, settings: &Settings) -> Run {
        self.execute(inputs, settings, None, None)
    }

    /// As [`run`](Self::run), with a report of each thing that happens.
    pub fn observe(
        &self,
        inputs: &mut Inputs,
        settings: &Settings,
        observer: &mut dyn Observer,
    ) -> Run {
        self.execute(inputs, settings, Some(observer), None)
    }

    /// As [`observe`](Self::observe), with a record of about `bytes` at most.
    pub fn record(
        &self,
        inputs: &mut Inputs,
        settings: &Settings,
        observer: &mut dyn Observer,
        bytes: usize,
    ) -> (Run, Record) {
        let mut recorder = Recorder::new(self, bytes);
        (self.execute(inputs, settings, Some(observer), Some(&mut recorder)), recorder.record)
    }

    /// Whether a run might add to these inputs.
    pub fn may_generate(&self, inputs: &Inputs, settings: &Settings) -> bool {
        let mut after = inputs.clone();
        self.run(&mut after, &Settings { max_steps: 0, ..*settings });
        let count = |inputs: &Inputs| inputs.resources.ids().len() + inputs.stage.len();
        count(&after) > count(inputs)
            || self.descriptors.iter().any(|descriptor| descriptor.is_array())
    }

    fn execute(
        &self,
        inputs: &mut Inputs,
        settings: &Settings,
        observer: Option<&mut dyn Observer>,
        recorder: Option<&mut Recorder>,
    ) -> Run {
        let mut machine = Machine {
            program: self,
            settings,
            observer,
            recorder,
            store: Store::new(self, inputs, settings.binder),
            run: Run::default(),
            wave_size: settings.wave_size.or(self.wave_size).unwrap_or(DEFAULT_WAVE_SIZE),
            invocations: 0,
            shared: Vec::new(),
            wave: Wave::default(),
            value: None,
            steps_left: 0,
            vertices: Vec::new(),
            scratch: Vec::new(),
        };
        let stop = machine.dispatch().err().map(|stop| match machine.value {
            Some(value) => {
                let error = stop.error.in_row(self.origins[value.index()]);
                Stop { error, value: Some(value), ..stop }
            }
            None => stop,
        });
        machine.finish_outputs();
        let Machine { store, mut run, .. } = machine;
        store.finish(&mut run);
        Run { stop, ..run }
    }

    /// The number of workgroups, and of invocations in each. Other stages run as one group.
    pub fn work(&self, inputs: &Inputs) -> (u64, u64) {
        let product =
            |sides: &[u32]| sides.iter().map(|&side| side.into()).fold(1, u64::saturating_mul);
        match self.stage {
            Stage::Vertex | Stage::Domain => (1, inputs.vertices.into()),
            Stage::Pixel => (1, product(&inputs.pixels)),
            Stage::Hull | Stage::Geometry => (1, product(&self.group_size)),
            _ => (product(&inputs.dispatch), product(&self.group_size)),
        }
    }
}

fn require(holds: bool, message: impl FnOnce() -> String) -> Ran {
    if holds { Ok(()) } else { Err(Stop::new(StopKind::Limit, message())) }
}

impl Machine<'_, '_> {
    fn dispatch(&mut self) -> Ran {
        let (program, size) = (self.program, self.wave_size);
        let (groups, invocations) = program.work(self.store.inputs);
        require(Settings::is_wave_size(size), || {
            format!("the wave size {size} is not a power of two from 4 to 128")
        })?;
        let is_draw = matches!(program.stage, Stage::Vertex | Stage::Domain | Stage::Pixel);
        let most = if is_draw { MAX_DRAW_INVOCATIONS } else { MAX_GROUP_INVOCATIONS };
        require(invocations <= most, || {
            format!("a workgroup or draw passes the limit of {most} invocations")
        })?;
        require(groups.saturating_mul(invocations.max(1)) <= MAX_INVOCATIONS, || {
            format!("the dispatch passes the limit of {MAX_INVOCATIONS} invocations")
        })?;
        let whole_quads = self.store.inputs.pixels.iter().all(|side| side.is_multiple_of(2));
        require(whole_quads, || "the width and height in pixels must be even".into())?;
        self.invocations = invocations as u32;
        let width = size.min(self.invocations.next_multiple_of(4)) as usize;
        let count = self.invocations.div_ceil(size);
        let at_once = if program.has_barrier { count } else { count.min(1) } as usize;
        require(program.initial.len().saturating_mul(width * at_once) <= MAX_CELLS, || {
            format!(
                "the values of a workgroup pass the limit of {} MiB",
                (MAX_CELLS * size_of::<Cell>()) >> 20
            )
        })?;
        self.store.provide()?;
        self.provide_stage_inputs()?;
        let mut waves: Vec<_> = (0..at_once).map(|_| Wave::new(&program.initial, width)).collect();
        for group in (0..groups as u32).take_while(|_| at_once > 0) {
            self.shared.clone_from(&program.shared);
            for first in (0..count).step_by(at_once) {
                self.run_together(&mut waves, group, first)?;
            }
            self.collect_shared_outputs(group);
        }
        Ok(())
    }

    /// Runs waves that wait for each other at barriers, until all have finished.
    fn run_together(&mut self, waves: &mut [Wave], group: u32, first: u32) -> Ran {
        self.steps_left = self.settings.max_steps;
        for (index, wave) in (first..).zip(waves.iter_mut()) {
            self.in_wave(wave, |this| this.start(group, index))?;
        }
        while waves.iter().any(|wave| !wave.is_finished()) {
            for wave in waves.iter_mut().filter(|wave| !wave.is_finished()) {
                self.in_wave(wave, Self::resume)?;
            }
        }
        Ok(())
    }

    fn in_wave(&mut self, wave: &mut Wave, work: impl FnOnce(&mut Self) -> Ran) -> Ran {
        std::mem::swap(&mut self.wave, wave);
        let result = work(self);
        std::mem::swap(&mut self.wave, wave);
        result
    }

    fn start(&mut self, group: u32, index: u32) -> Ran {
        let first = index * self.wave_size;
        let lanes = self.wave_size.min(self.invocations - first);
        self.wave.restart(group, index, group * self.invocations + first, lanes);
        let program = self.program;
        program.prologue.iter().try_for_each(|step| self.perform(step))?;
        self.load_stage_inputs();
        self.wave.wait(0, program.entry, self.wave.state.active);
        Ok(())
    }

    /// Runs a step that does not move lanes to another block.
    #[inline]
    fn perform(&mut self, step: &Step) -> Ran {
        let (out, value, wave) = (step.out, step.value, &mut self.wave);
        self.value = Some(value);
        match step.action {
            Action::Nothing | Action::Control(_) => {}
            Action::Arithmetic(ref arithmetic) => {
                arithmetic::run(wave, arithmetic, step, self.settings)
            }
            Action::Special { op, scalar, args } => {
                arithmetic::special(wave, op, scalar, args, step)
            }
            Action::Copy(from) => wave.copy(from.., out),
            Action::Assign(from) => wave.assign(from, out, value),
            Action::Gather(ref slots) => wave.copy(slots.iter().copied(), out),
            Action::Fill(cell) => out.slots().for_each(|slot| wave.compute(slot, |_, _| cell)),
            Action::Select { condition, then, otherwise } => {
                arithmetic::select(wave, condition, [otherwise, then], out.start)
            }
            Action::Repack { from, from_bits, to_bits } => {
                arithmetic::repack(wave, from, from_bits, to_bits, out)
            }
            Action::Chain(ref chain) => memory::chain(wave, chain, step),
            Action::Resolve { handle, counter } => self.resolve(handle, counter, step)?,
            Action::Length { pointer, offset, stride } => {
                self.length(pointer, offset, stride, out.start)
            }
            Action::Load { pointer, ref memory } => self.load(pointer, memory, step),
            Action::Store { pointer, from, ref memory } => self.store(pointer, from, memory, value),
            Action::Atomic(ref atomic) => self.atomic(atomic, step),
            Action::Interpolate { pointer, offset, scalar } => {
                subgroup::interpolate(wave, pointer, offset, scalar, out)
            }
            Action::Derivative { from, scalar, along_y, fine } => {
                subgroup::derivative(wave, from, scalar, along_y, fine, step)
            }
            Action::Subgroup(ref subgroup) => {
                subgroup::run(wave, subgroup, step, self.wave_size, self.settings)
            }
            Action::Image(ref image) => self.image(image, step)?,
            Action::IsHelper => wave.compute(out.start, |wave, lane| {
                Cell::defined(wave.state.helpers.contains(lane).into())
            }),
            Action::Demote => wave.demote(),
            Action::Emit { stream } => self.emit_vertex(stream, value)?,
            Action::EndStrip { stream } => self.end_strip(stream)?,
            Action::Counts(counts) => self.set_counts(counts, value),
            Action::Refuse(ref reason) => return Err(Stop::new(StopKind::CannotRun, reason)),
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.step(&self.wave, step);
        }
        Ok(())
    }
}
