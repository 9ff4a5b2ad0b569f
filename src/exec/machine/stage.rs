//! Gives each lane its stage inputs and built-ins, and collects its outputs.

use compact_str::ToCompactString;
use rspirv::spirv::BuiltIn;

use super::{Machine, Ran, require};
use crate::exec::generate::{Source, Usage};
use crate::exec::program::step::Slot;
use crate::exec::{Cause, Cell, Emitted, Inputs, Lanes, Lead, Mark, Port, Program, Varying, Word};
use crate::ir::{Scalar, Stage, Value, eval};

/// The most components of all the stage inputs, or of all the outputs.
const MAX_STAGE_WORDS: u64 = 1 << 24;

/// What a geometry shader did to a stream.
pub struct Vertex {
    invocation: u32,
    stream: u32,
    /// One for each output lead; `None` for the end of a strip.
    words: Option<Vec<Option<Word>>>,
}

fn unflatten(index: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    let (width, height) = (width.max(1), height.max(1));
    [index % width, index / width % height, index / width / height]
}

impl Program {
    /// Where a lane of the run is: its pixel, its place in its workgroup, or in x its vertex or
    /// invocation. Lanes that take derivatives go quad by quad.
    pub fn position(&self, inputs: &Inputs, lane: u32) -> [u32; 3] {
        let index = (u64::from(lane) % self.work(inputs).1.max(1)) as u32;
        let [width, height, depth] = match self.stage {
            Stage::Vertex | Stage::Domain => return [index, 0, 0],
            Stage::Pixel => [inputs.pixels[0], inputs.pixels[1], 1],
            _ if self.square_quads => self.group_size,
            _ => return unflatten(index, self.group_size),
        };
        let [x, y, z] = unflatten(index / 4, [width / 2, height / 2, depth]);
        [2 * x + index % 2, 2 * y + index / 2 % 2, z]
    }

    /// The row of the stage inputs and outputs that belongs to a lane of the run.
    pub fn row(&self, inputs: &Inputs, lane: u32) -> u32 {
        let [x, y, _] = self.position(inputs, lane);
        if self.stage == Stage::Pixel { y * inputs.pixels[0] + x } else { x }
    }
}

/// OpenGL's vertex id includes the base, just as Vulkan's index does.
fn source_port(lead: &Lead) -> Port {
    match lead.port.varying {
        Varying::BuiltIn(BuiltIn::VertexId) => Port::built_in(BuiltIn::VertexIndex, 0),
        _ => lead.port,
    }
}

/// Puts a port's word into the cell that a lead connects it to.
fn receive(lead: &Lead, word: u32, cell: Cell) -> Cell {
    let word = u64::from(word);
    Cell::defined(match lead.scalar {
        _ if lead.high_half => cell.bits | word << 32,
        Scalar::F16 => eval::from_f64(Scalar::F16, eval::to_f64(Scalar::F32, word)),
        Scalar::Bool => (word != 0).into(),
        scalar => word & scalar.mask(),
    })
}

/// The word that a lead takes from its cell, if that was written.
fn send(lead: &Lead, cell: Cell, steered: Mark) -> Option<Word> {
    let bits = match lead.scalar {
        _ if lead.high_half => cell.bits >> 32,
        Scalar::F16 => eval::from_f64(Scalar::F32, eval::to_f64(Scalar::F16, cell.bits)),
        scalar if scalar.is_signed() => eval::signed(scalar, cell.bits) as u64,
        _ => cell.bits,
    };
    let word = Word { bits: bits as u32, mark: cell.mark.or(steered), writer: cell.writer.value() };
    (word.writer.is_some() || !cell.mark.is_undefined()).then_some(word)
}

impl Machine<'_, '_> {
    pub(super) fn position(&self, lane: usize) -> [u32; 3] {
        self.program.position(self.store.inputs, self.wave.state.first_lane + lane as u32)
    }

    fn row(&self, lane: usize) -> u32 {
        self.program.row(self.store.inputs, self.wave.state.first_lane + lane as u32)
    }

    /// A built-in that follows from where a lane is, so that inputs cannot give it.
    fn placed(&self, port: Port, lane: usize) -> Option<u32> {
        use BuiltIn::*;
        let Varying::BuiltIn(built_in) = port.varying else { return None };
        let (state, size, axis) =
            (&self.wave.state, self.program.group_size, port.component as usize % 3);
        let group = || unflatten(state.group, self.store.inputs.dispatch)[axis];
        let mask = |lanes: u128| {
            (lanes & Lanes::first(self.wave_size as usize).0)
                .unbounded_shr(32 * port.component.min(4)) as u32
        };
        Some(match built_in {
            NumWorkgroups => self.store.inputs.dispatch[axis],
            WorkgroupSize => size[axis],
            WorkgroupId => group(),
            LocalInvocationId | InvocationId => self.position(lane)[axis],
            GlobalInvocationId => {
                group().wrapping_mul(size[axis]).wrapping_add(self.position(lane)[axis])
            }
            LocalInvocationIndex => {
                let [x, y, z] = self.position(lane);
                z.wrapping_mul(size[1]).wrapping_add(y).wrapping_mul(size[0]).wrapping_add(x)
            }
            SubgroupSize => self.wave_size,
            SubgroupLocalInvocationId => lane as u32,
            SubgroupId => state.index,
            NumSubgroups => self.invocations.div_ceil(self.wave_size),
            SubgroupEqMask => mask(1 << lane),
            SubgroupLtMask => mask(Lanes::first(lane).0),
            SubgroupLeMask => mask(Lanes::first(lane + 1).0),
            SubgroupGeMask => mask(!Lanes::first(lane).0),
            SubgroupGtMask => mask(!Lanes::first(lane + 1).0),
            HelperInvocation => state.helpers.contains(lane).into(),
            ViewIndex if !self.store.binder.has_views() => 0,
            _ => return None,
        })
    }

    /// Generates the stage inputs that were left out.
    pub(super) fn provide_stage_inputs(&mut self) -> Ran {
        let program = self.program;
        let leads = program.inputs.len().max(program.outputs.len()) as u64;
        let rows = match program.stage {
            Stage::Mesh | Stage::Amplification => program.work(self.store.inputs).0,
            Stage::Compute => 1,
            _ => self.invocations.into(),
        };
        require(leads * rows <= MAX_STAGE_WORDS, || {
            format!("stage inputs or outputs pass the limit of {MAX_STAGE_WORDS} components")
        })?;
        for lead in &program.inputs {
            let port = source_port(lead);
            if self.placed(port, 0).is_none() && !self.store.inputs.stage.contains_key(&port) {
                let words = self.generated_built_in(port).unwrap_or_else(|| self.generated(lead));
                self.store.inputs.stage.insert(port, words);
            }
        }
        Ok(())
    }

    fn source(&self, port: Port) -> Source {
        Source::new(self.store.inputs, &port.varying.to_compact_string())
    }

    /// The one value that a built-in has for the whole draw.
    fn of_draw(&mut self, built_in: BuiltIn) -> u32 {
        let port = Port::built_in(built_in, 0);
        let random = self.source(port).random(0) as u32;
        let generated = match built_in {
            BuiltIn::InstanceId => random % 4,
            _ if self.store.inputs.edge_percent > 0 => 1 + random % 16,
            _ => 0,
        };
        self.store.inputs.stage.entry(port).or_insert(vec![generated]).first().copied().unwrap_or(0)
    }

    /// The values of a built-in that must agree with others, or lie in a range.
    fn generated_built_in(&mut self, port: Port) -> Option<Vec<u32>> {
        use BuiltIn::*;
        let Varying::BuiltIn(built_in) = port.varying else { return None };
        let (source, rows, width) =
            (self.source(port), 0..self.invocations, self.store.inputs.pixels[0].max(1));
        let floats =
            |each: &dyn Fn(u32) -> f32| rows.clone().map(|row| each(row).to_bits()).collect();
        let unit = |row: u32, component| source.unit(u64::from(row) << 2 | component);
        Some(match (built_in, port.component) {
            (BaseVertex | BaseInstance | InstanceId, _) => vec![self.of_draw(built_in)],
            (VertexIndex, _) => {
                let base = self.of_draw(BaseVertex);
                rows.map(|row| base.wrapping_add(row)).collect()
            }
            (InstanceIndex, _) => {
                vec![self.of_draw(BaseInstance).wrapping_add(self.of_draw(InstanceId))]
            }
            (FragCoord, 0) => floats(&|row| (row % width) as f32 + 0.5),
            (FragCoord, 1) => floats(&|row| (row / width) as f32 + 0.5),
            (FragCoord, component) => vec![unit(0, component.into()).to_bits()],
            (TessCoord, 0) => floats(&|row| unit(row, 0)),
            (TessCoord, 1) if self.program.triangles => {
                floats(&|row| (1.0 - unit(row, 0)) * unit(row, 1))
            }
            (TessCoord, _) if self.program.triangles => {
                floats(&|row| (1.0 - unit(row, 0)) * (1.0 - unit(row, 1)))
            }
            (TessCoord, 1) => floats(&|row| unit(row, 1)),
            (TessCoord | SampleId | DeviceIndex, _) => vec![0],
            (SamplePosition, _) => vec![0.5f32.to_bits()],
            (SampleMask, _) => vec![1],
            (PatchVertices, _) => vec![self.program.patch_vertices.max(1)],
            _ => return None,
        })
    }

    fn generated(&self, lead: &Lead) -> Vec<u32> {
        let (program, source) = (self.program, self.source(lead.port));
        let usage = match (lead.scalar, lead.shared) {
            (Scalar::F32, false) => program.usage[lead.cell as usize].or(Scalar::F32),
            (Scalar::F16, _) => Usage::Float,
            (scalar, _) => Usage::of(scalar),
        };
        let index = |row: u32| u64::from(row) << 32 | u64::from(lead.port.component);
        let word =
            |row| source.word(index(row), usage) & if lead.scalar == Scalar::Bool { 1 } else { !0 };
        let rows = match program.stage {
            _ if lead.row.is_some() => program.patch_vertices,
            Stage::Vertex if !matches!(lead.port.varying, Varying::BuiltIn(_)) => self.invocations,
            Stage::Pixel if usage == Usage::Float && !lead.flat => {
                // A gentle slope, so that derivatives and levels of detail are those of a real draw.
                let ([x, y], width) = (
                    [1, 2].map(|row| (source.unit(index(row)) - 0.5) / 4.0),
                    self.store.inputs.pixels[0].max(1),
                );
                let plane = |row: u32| {
                    source.tame_float(index(0))
                        + x * (row % width) as f32
                        + y * (row / width) as f32
                };
                return (0..self.invocations)
                    .map(|row| source.float_or_edge(index(row), plane(row)).to_bits())
                    .collect();
            }
            _ => 1,
        };
        (0..rows).map(word).collect()
    }

    pub(super) fn load_stage_inputs(&mut self) {
        let program = self.program;
        let rows: smallvec::SmallVec<[u32; 32]> =
            self.wave.active().map(|lane| self.row(lane)).collect();
        if program.stage == Stage::Pixel {
            let helpers = &self.store.inputs.helpers;
            self.wave.state.helpers =
                self.wave.active().filter(|&lane| helpers.contains(&rows[lane])).collect();
        }
        for lead in &program.inputs {
            let words =
                self.store.inputs.stage.get(&source_port(lead)).map_or(&[][..], Vec::as_slice);
            let given =
                |row: u32| words.get(row as usize % words.len().max(1)).copied().unwrap_or(0);
            if !lead.shared {
                for (lane, &row) in rows.iter().enumerate() {
                    let word = self
                        .placed(lead.port, lane)
                        .unwrap_or_else(|| given(lead.row.unwrap_or(row)));
                    self.wave.set(
                        lead.cell,
                        lane,
                        receive(lead, word, self.wave.get(lead.cell, lane)),
                    );
                }
            } else if self.wave.state.index == 0 {
                let cell = &mut self.shared[lead.cell as usize];
                *cell = receive(lead, given(0), *cell);
            }
        }
    }

    fn output(&mut self, port: Port, row: u32, word: Option<Word>) {
        let rows = self.run.outputs.entry(port).or_default();
        rows.resize(rows.len().max(row as usize + 1), None);
        rows[row as usize] = word.or(rows[row as usize]);
    }

    /// Takes the outputs of a wave that has finished.
    pub(super) fn collect_outputs(&mut self) {
        let (program, state) = (self.program, self.wave.state);
        if matches!(program.stage, Stage::Geometry | Stage::Compute) {
            return;
        }
        for lane in 0..state.lanes as usize {
            let (row, live) =
                (self.row(lane), !state.helpers.with(self.wave.discarded).contains(lane));
            self.run.discarded.extend(self.wave.discarded.contains(lane).then_some(row));
            for lead in program.outputs.iter().filter(|lead| !lead.shared) {
                let word = send(lead, self.wave.get(lead.cell, lane), self.wave.steered[lane]);
                self.output(lead.port, row, word.filter(|_| live));
            }
        }
    }

    /// Takes what a workgroup wrote together. Its rows follow those of the groups before it.
    pub(super) fn collect_shared_outputs(&mut self, group: u32) {
        let is_zero = |component| {
            let rows = self.run.outputs.get(&Port { varying: Varying::Counts, component });
            let count = rows.and_then(|rows| *rows.get(group as usize)?);
            count.is_some_and(|count| count.bits == 0)
        };
        // Nothing of a mesh is seen unless it has both vertices and primitives.
        if self.program.stage == Stage::Mesh && (is_zero(0) || is_zero(1)) {
            return;
        }
        let leads = self.program.outputs.iter().filter(|lead| lead.shared);
        for variable in leads.collect::<Vec<_>>().chunk_by(|a, b| a.variable == b.variable) {
            let rows = variable.last().and_then(|lead| lead.row).map_or(1, |last| last + 1);
            for lead in variable {
                let word = send(lead, self.shared[lead.cell as usize], Mark::DEFINED);
                self.output(lead.port, group * rows + lead.row.unwrap_or(0), word);
            }
        }
    }

    pub(super) fn set_counts(&mut self, counts: [Slot; 3], value: Value) {
        let Some(lane) = self.wave.active().next() else { return };
        let len = if self.program.stage == Stage::Mesh { 2 } else { 3 };
        for (component, slot) in (0..len).zip(counts) {
            let cell = self.wave.get(slot, lane).marked(self.wave.steered[lane]);
            let word = Word { bits: cell.bits as u32, mark: cell.mark, writer: Some(value) };
            self.output(
                Port { varying: Varying::Counts, component },
                self.wave.state.group,
                Some(word),
            );
        }
    }

    pub(super) fn emit_vertex(&mut self, stream: u32, value: Value) -> Ran {
        let leads = self.program.outputs.iter().filter(|lead| !lead.shared);
        for lane in self.wave.active() {
            let wave = &mut self.wave;
            let word = |lead: &Lead| {
                send(lead, wave.get(lead.cell, lane), wave.steered[lane])
                    .filter(|_| lead.stream == stream)
            };
            let words = Some(leads.clone().map(word).collect());
            for lead in leads.clone() {
                // Hardware keeps the values, but nothing promises that.
                let cell = wave.get(lead.cell, lane);
                wave.set(lead.cell, lane, cell.marked(Mark::new(Cause::Unwritten, value)));
            }
            self.record(lane, stream, words)?;
        }
        Ok(())
    }

    pub(super) fn end_strip(&mut self, stream: u32) -> Ran {
        for lane in self.wave.active() {
            self.record(lane, stream, None)?;
        }
        Ok(())
    }

    fn record(&mut self, lane: usize, stream: u32, words: Option<Vec<Option<Word>>>) -> Ran {
        self.vertices.push(Vertex { invocation: self.row(lane), stream, words });
        require(
            self.vertices.len() as u64 * (self.program.outputs.len() as u64 + 4) <= MAX_STAGE_WORDS,
            || format!("the emitted vertices pass the limit of {MAX_STAGE_WORDS} components"),
        )
    }

    /// Puts the rows in their order, which for a geometry shader is invocation by invocation.
    pub(super) fn finish_outputs(&mut self) {
        self.run.discarded.sort_unstable();
        let (program, mut vertices) = (self.program, std::mem::take(&mut self.vertices));
        vertices.sort_by_key(|vertex| vertex.invocation);
        for own in vertices.chunk_by(|a, b| a.invocation == b.invocation) {
            let (mut open_strips, mut room) = (Vec::new(), program.max_vertices);
            for &Vertex { invocation, stream, ref words } in own {
                let starts_strip = !open_strips.contains(&stream);
                open_strips.retain(|&open| open != stream);
                let Some(words) = words.as_ref().filter(|_| room > 0) else { continue };
                open_strips.push(stream);
                room -= 1;
                let row = self.run.emitted.len() as u32;
                self.run.emitted.push(Emitted { invocation, stream, starts_strip });
                program
                    .outputs
                    .iter()
                    .zip(words)
                    .for_each(|(lead, &word)| self.output(lead.port, row, word));
            }
        }
    }
}
