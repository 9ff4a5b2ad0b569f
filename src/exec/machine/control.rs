//! Takes a wave's lanes through blocks and calls.

use smallvec::SmallVec;

use super::wave::{Frame, Position};
use super::{Machine, Ran};
use crate::exec::program::step::{Action, Control, Edge, Switch};
use crate::exec::{Cause, Lanes, Mark, Results, Stop, StopKind};
use crate::ir::{Block, Function, Stage, Value};

impl Machine<'_, '_> {
    /// Runs the wave to its next barrier or to its end.
    pub(super) fn resume(&mut self) -> Ran {
        while let Some(position) = self.next_position()? {
            self.run_from(position)?;
            if self.wave.paused.is_some() {
                return Ok(());
            }
        }
        self.collect_outputs();
        Ok(())
    }

    /// Makes active the lanes whose turn it is.
    fn next_position(&mut self) -> Ran<Option<Position>> {
        if let Some(position) = self.wave.paused.take() {
            return Ok(Some(position));
        }
        loop {
            let wave = &mut self.wave;
            if let Some(next) = wave.waiting.pop() {
                wave.state.active = next.lanes.without(wave.state.finished);
                if !wave.state.active.is_empty() {
                    return self.enter(next.block).map(Some);
                }
            } else if let Some(frame) = wave.frames.pop() {
                wave.waiting = frame.waiting;
                wave.state.active = frame.lanes.without(wave.state.finished);
                if !wave.state.active.is_empty() {
                    return Ok(Some(frame.resume));
                }
            } else {
                return Ok(None);
            }
        }
    }

    fn enter(&mut self, block: Block) -> Ran<Position> {
        let code = self.program.blocks[block.index()];
        self.steps_left = self.steps_left.checked_sub(code.cost.into()).ok_or_else(|| {
            let limit = self.settings.max_steps;
            Stop::new(StopKind::StepLimit, format_args!("still running after {limit} steps"))
        })?;
        self.run.steps += u64::from(code.cost);
        if let Some(observer) = &mut self.observer {
            if observer.stops(&self.wave.state) {
                return Err(Stop::new(StopKind::Cancelled, "the run was cancelled"));
            }
            observer.block(&self.wave.state, block);
        }
        Ok(Position { block, step: code.first as usize })
    }

    fn run_from(&mut self, Position { block, step: first }: Position) -> Ran {
        let program = self.program;
        for (next, step) in (first + 1..).zip(&program.steps[first..]) {
            self.perform(step)?;
            if self.observer.is_some() && step.completes {
                self.report(step.value);
            }
            match &step.action {
                Action::Control(control) => {
                    return self.transfer(control, step.value, Position { block, step: next });
                }
                Action::Demote if self.wave.state.active.is_empty() => break,
                _ => {}
            }
        }
        Ok(())
    }

    fn report(&mut self, value: Value) {
        let (wave, span) = (&self.wave, self.program.spans[value.index()].unwrap_or_default());
        let cells =
            &wave.cells[span.start as usize * wave.width..][..span.len as usize * wave.width];
        if let Some(observer) = &mut self.observer {
            observer.result(&wave.state, value, Results { cells, width: wave.width });
        }
    }

    fn transfer(&mut self, control: &Control, value: Value, after: Position) -> Ran {
        let active = self.wave.state.active;
        match control {
            Control::Jump(edge) => self.take(after.block, edge, active),
            Control::Switch(switch) => self.switch(after.block, switch),
            Control::Call(callee) => self.call(*callee, after)?,
            Control::Return if self.wave.frames.is_empty() => self.wave.finish(active),
            Control::Return => {}
            Control::Kill => {
                if self.program.stage == Stage::Pixel {
                    self.wave.discard();
                }
                self.wave.finish(active);
            }
            Control::Unreachable => {
                active.iter().for_each(|lane| self.steer(lane, Mark::new(Cause::Operation, value)));
                self.wave.finish(active);
            }
            Control::Barrier => {
                self.wave.paused = Some(after);
                if let Some(observer) = &mut self.observer {
                    observer.barrier(&self.wave.state, value);
                }
            }
        }
        Ok(())
    }

    /// Notes that a lane's course depends on a value with this mark.
    #[inline]
    pub(super) fn steer(&mut self, lane: usize, mark: Mark) {
        if mark.is_undefined() {
            self.wave.steered[lane] = self.wave.steered[lane].or(mark);
            if !self.wave.state.helpers.contains(lane) {
                self.run.steered = self.run.steered.or(mark);
            }
        }
    }

    fn switch(&mut self, from: Block, switch: &Switch) {
        let mut taken = SmallVec::<[(usize, Lanes); 4]>::new();
        for lane in self.wave.active() {
            let selector = self.wave.get(switch.selector, lane);
            if switch.edges.len() > 1 {
                self.steer(lane, selector.mark);
            }
            let at = switch.cases.partition_point(|case| case.0 < selector.bits);
            let edge = switch
                .cases
                .get(at)
                .filter(|case| case.0 == selector.bits)
                .map_or(0, |case| case.1);
            match taken.iter_mut().find(|taken| taken.0 == edge) {
                Some(taken) => taken.1.insert(lane),
                None => taken.push((edge, Lanes(1 << lane))),
            }
        }
        taken.into_iter().for_each(|(edge, lanes)| self.take(from, &switch.edges[edge], lanes));
    }

    fn take(&mut self, from: Block, edge: &Edge, lanes: Lanes) {
        let wave = &mut self.wave;
        if !edge.moves.is_empty() {
            for lane in lanes.iter() {
                self.scratch.clear();
                self.scratch.extend(edge.moves.iter().map(|&(_, from)| wave.get(from, lane)));
                edge.moves
                    .iter()
                    .zip(&self.scratch)
                    .for_each(|(&(to, _), &cell)| wave.set(to, lane, cell));
            }
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.edge(wave, edge, lanes);
        }
        wave.wait(edge.turn, edge.to, lanes);
        if let Some(observer) = &mut self.observer {
            observer.edge(&wave.state, from, edge.to, lanes);
        }
    }

    fn call(&mut self, callee: Function, resume: Position) -> Ran {
        let wave = &mut self.wave;
        let running = wave.frames.iter().any(|frame| frame.callee == callee);
        let Some(entry) = self.program.entries[callee.index()].filter(|_| !running) else {
            return Err(Stop::new(StopKind::CannotRun, "cannot run a function that calls itself"));
        };
        let (lanes, waiting) = (wave.state.active, std::mem::take(&mut wave.waiting));
        wave.frames.push(Frame { callee, resume, lanes, waiting });
        wave.wait(0, entry, lanes);
        Ok(())
    }
}
