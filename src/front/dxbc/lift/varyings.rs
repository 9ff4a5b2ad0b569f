//! Input and output registers, which the signatures divide into elements.

use std::ops::Range;

use smallvec::SmallVec;

use super::operands::swizzled;
use super::{Lanes, Lifter, UNSET};
use crate::error::{Result, bail, ensure};
use crate::front::d3d::container::Container;
use crate::front::d3d::io::{self, Evaluation, Row, Slot};
use crate::front::d3d::signature::{
    self, Interpolation, NO_REGISTER, REGISTERS, Record, STREAMS, SystemValue,
};
use crate::front::dxbc::opcode::Opcode;
use crate::front::dxbc::operand::{File, Operand, lanes};
use crate::front::dxbc::program::Instruction;
use crate::ir::{Op, Stage, Type, Value};

/// Where an element is.
#[derive(Clone, Copy)]
struct Place {
    file: io::File,
    stream: u32,
    register: u32,
    mask: u8,
    slot: Slot,
}

fn key(file: io::File, register: u32) -> u64 {
    (file as u64) << 32 | u64::from(register)
}

impl Place {
    fn key(self) -> u64 {
        key(self.file, self.register)
    }

    fn column(self, component: usize) -> u32 {
        component as u32 - self.mask.trailing_zeros()
    }
}

#[derive(Default)]
pub struct Varyings {
    /// Sorted by file and register.
    places: SmallVec<[Place; 8]>,
    /// For each file and component, a bit for each register that may be indexed.
    indexable: [[u32; 4]; 3],
    /// The stream whose outputs are being declared.
    pub stream: u32,
    /// With several streams, what has been written to each component of each output register. Only
    /// an `emit_stream` tells which stream's element that is.
    pending: Option<Vec<Value>>,
}

impl Varyings {
    pub fn forget_ranges(&mut self) {
        self.indexable = Default::default();
    }

    /// Where the elements of a register are in `places`.
    #[inline]
    fn find(&self, file: io::File, register: u32) -> Range<usize> {
        let (key, places) = (key(file, register), &self.places[..]);
        let start = places.iter().take_while(|place| place.key() < key).count();
        start..start + places[start..].iter().take_while(|place| place.key() == key).count()
    }

    /// Signatures list their elements in order, or nearly so.
    #[inline]
    fn add(&mut self, place: Place) {
        match self.places.iter().rev().take_while(|other| other.key() > place.key()).count() {
            0 => self.places.push(place),
            later => self.places.insert(self.places.len() - later, place),
        }
    }
}

fn system_value(file: File) -> Option<(io::File, SystemValue)> {
    use io::File::{Input, Output};
    Some(match file {
        File::PrimitiveId => (Input, SystemValue::PrimitiveId),
        File::OutputControlPointId => (Input, SystemValue::OutputControlPointId),
        File::DomainPoint => (Input, SystemValue::DomainLocation),
        File::ThreadId => (Input, SystemValue::DispatchThreadId),
        File::GroupId => (Input, SystemValue::GroupId),
        File::ThreadIdInGroup => (Input, SystemValue::GroupThreadId),
        File::FlatThreadIdInGroup => (Input, SystemValue::GroupIndex),
        File::InputCoverage => (Input, SystemValue::Coverage),
        File::InnerCoverage => (Input, SystemValue::InnerCoverage),
        File::GsInstanceId => (Input, SystemValue::GsInstanceId),
        File::Depth => (Output, SystemValue::Depth),
        File::DepthGreaterEqual => (Output, SystemValue::DepthGreaterEqual),
        File::DepthLessEqual => (Output, SystemValue::DepthLessEqual),
        File::OutputCoverage => (Output, SystemValue::Coverage),
        File::StencilRef => (Output, SystemValue::StencilRef),
        _ => return None,
    })
}

/// The index that is the register's number. Any before it is the vertex.
fn register_axis(operand: &Operand) -> usize {
    usize::from(operand.dimensions > 1)
}

impl Lifter<'_> {
    #[inline(never)]
    pub(super) fn add_signatures(&mut self, container: &Container) -> Result<()> {
        let files = [
            (io::File::Input, signature::INPUT_TAGS),
            (io::File::Output, signature::OUTPUT_TAGS),
            (io::File::Patch, signature::PATCH_TAGS),
        ];
        let count = match self.program.stage {
            Stage::Compute => 0,
            Stage::Hull | Stage::Domain => 3,
            _ => 2,
        };
        let mut output_streams = 0u32;
        for &(file, tags) in &files[..count] {
            let Some(part) = container.part(tags) else { continue };
            for record in signature::records(part)? {
                let record @ Record { stream, register, mask, .. } = record?;
                output_streams |= u32::from(file == io::File::Output) << stream;
                if register != NO_REGISTER {
                    let slot = self.io.add(file, || record.element())?;
                    self.varyings.add(Place { file, stream, register, mask, slot });
                }
            }
        }
        if self.program.stage == Stage::Geometry && output_streams.count_ones() > 1 {
            self.varyings.pending = Some(vec![UNSET; REGISTERS as usize * 4]);
        }
        Ok(())
    }

    /// The signature that describes a file of registers.
    #[inline]
    fn signature(&self, operand: &Operand) -> Result<io::File> {
        Ok(match operand.file {
            File::Input | File::InputControlPoint => io::File::Input,
            File::Output if self.functions.computes_patch_constants() => io::File::Patch,
            File::Output | File::OutputControlPoint => io::File::Output,
            File::PatchConstant => io::File::Patch,
            file => bail!("{} does not hold a value", file.name()),
        })
    }

    pub(super) fn declare_varying(&mut self, it: &Instruction) -> Result<()> {
        use Opcode::{DclInputPs, DclInputPsSgv, DclInputPsSiv};
        let operand = &it.operands[0];
        if let Some((file, system)) = system_value(operand.file) {
            let slot = self.io.system(file, system)?;
            self.io.describe(&self.b, slot, None);
            return Ok(());
        }
        if matches!(operand.file, File::ForkInstanceId | File::JoinInstanceId | File::CycleCounter)
        {
            return Ok(());
        }
        let interpolates = matches!(it.opcode, DclInputPs | DclInputPsSgv | DclInputPsSiv);
        let mode = interpolates.then(|| Interpolation::from_code(it.field(11, 4)));
        let (file, register) = (self.signature(operand)?, operand.words[register_axis(operand)]);
        for place in &self.varyings.places[self.varyings.find(file, register)] {
            let in_stream = file == io::File::Input || place.stream == self.varyings.stream;
            if in_stream && place.mask & operand.mask != 0 {
                self.io.describe(&self.b, place.slot, mode);
            }
        }
        Ok(())
    }

    pub(super) fn declare_index_range(&mut self, operand: &Operand, count: u32) -> Result<()> {
        let (file, first) = (self.signature(operand)?, operand.words[register_axis(operand)]);
        ensure!(
            first < REGISTERS && count <= REGISTERS - first,
            "the range passes the last register"
        );
        let registers = (((1u64 << count) - 1) << first) as u32;
        lanes(operand.mask)
            .for_each(|lane| self.varyings.indexable[file as usize][lane] |= registers);
        Ok(())
    }

    /// A bit for each register that a dynamic index may mean. Without a declared range, that is all.
    fn candidates(&self, file: io::File, mask: u8) -> u32 {
        let places =
            self.varyings.places.iter().filter(|it| it.file == file && it.mask & mask != 0);
        let present = places.fold(0, |all, place| all | 1 << place.register);
        match lanes(mask).fold(0, |all, lane| all | self.varyings.indexable[file as usize][lane]) {
            0 => present,
            declared => present & declared,
        }
    }

    /// The elements of a register that is not indexed. It must be in the signature.
    #[inline]
    fn fixed_register(&self, file: io::File, operand: &Operand) -> Result<Range<usize>> {
        let register = operand.words[register_axis(operand)];
        let places = self.varyings.find(file, register);
        ensure!(!places.is_empty(), "{}{register} is not in the signature", operand.file.name());
        Ok(places)
    }

    /// The element that takes just the first `count` components of a register, and its type.
    pub(super) fn whole_element(
        &self,
        operand: &Operand,
        count: usize,
    ) -> Result<Option<(Slot, Type)>> {
        let axis = register_axis(operand);
        if operand.relative(axis).is_some() || self.varyings.pending.is_some() {
            return Ok(None);
        }
        let places = self.varyings.find(self.signature(operand)?, operand.words[axis]);
        let mask = (1 << count) - 1;
        let mut touched =
            self.varyings.places[places].iter().filter(|place| place.mask & mask != 0);
        Ok(match (touched.next(), touched.next()) {
            (Some(only), None) if only.mask == mask => {
                self.io.row_type(only.slot).map(|ty| (only.slot, ty))
            }
            _ => None,
        })
    }

    #[inline]
    pub(super) fn row_of(&mut self, operand: &Operand) -> Result<Row> {
        let vertex = (register_axis(operand) == 1).then(|| self.index(operand, 0));
        Ok(Row { vertex: vertex.transpose()?, index: None })
    }

    pub(super) fn read_varying(&mut self, operand: &Operand, needed: u8) -> Result<Lanes> {
        let mut values = [UNSET; 4];
        match operand.file {
            File::ForkInstanceId | File::JoinInstanceId => values = [self.phase_instance()?; 4],
            File::CycleCounter => {
                self.b.assume("vCycleCounter stands still, as Direct3D allows".into());
                values = [self.b.u32(0); 4];
            }
            file if let Some((io::File::Input, system)) = system_value(file) => {
                let slot = self.io.system(io::File::Input, system)?;
                let last = self.io.element(slot).columns as usize - 1;
                let columns =
                    lanes(needed).fold(0, |all, component| all | 1 << last.min(component));
                self.io.load_columns(&mut self.b, slot, Row::default(), columns, &mut values)?;
                values = std::array::from_fn(|component| values[last.min(component)]);
            }
            _ => values = self.read_registers(operand, needed, None)?,
        }
        Ok(values)
    }

    #[inline(always)]
    fn read_registers(
        &mut self,
        operand: &Operand,
        needed: u8,
        at: Option<Evaluation>,
    ) -> Result<Lanes> {
        let (file, axis) = (self.signature(operand)?, register_axis(operand));
        let row = self.row_of(operand)?;
        if operand.relative(axis).is_none() {
            return self.read_register(self.fixed_register(file, operand)?, row, needed, at);
        }
        self.read_indexed_register(operand, file, row, needed, at)
    }

    /// It is chosen among all that it may be, because each has its own variable.
    #[inline(never)]
    fn read_indexed_register(
        &mut self,
        operand: &Operand,
        file: io::File,
        row: Row,
        needed: u8,
        at: Option<Evaluation>,
    ) -> Result<Lanes> {
        let (index, mut chosen) =
            (self.index(operand, register_axis(operand))?, [self.b.u32(0); 4]);
        for register in lanes(self.candidates(file, needed)) {
            let values =
                self.read_register(self.varyings.find(file, register as u32), row, needed, at)?;
            let number = self.b.u32(register as u32);
            let is_meant = self.b.test(Op::IEqual, index, number);
            for component in lanes(needed) {
                let bits = self.b.bitcast(values[component], Type::U32);
                chosen[component] = self.b.select(is_meant, bits, chosen[component]);
            }
        }
        Ok(chosen)
    }

    /// A component that no element holds is zero.
    #[inline(always)]
    fn read_register(
        &mut self,
        places: Range<usize>,
        row: Row,
        needed: u8,
        at: Option<Evaluation>,
    ) -> Result<Lanes> {
        let (mut values, mut missing) = ([UNSET; 4], needed);
        for place in &self.varyings.places[places] {
            missing &= !place.mask;
            let (b, first) = (&mut self.b, place.mask.trailing_zeros() as usize);
            let (columns, values) = ((place.mask & needed) >> first, &mut values[first..]);
            match at {
                None => self.io.load_columns(b, place.slot, row, columns, values)?,
                Some(at) => {
                    for column in lanes(columns) {
                        values[column] = self.io.evaluate(b, place.slot, row, column as u32, at)?;
                    }
                }
            }
        }
        lanes(missing).for_each(|component| values[component] = self.b.u32(0));
        Ok(values)
    }

    pub(super) fn evaluate(&mut self, it: &Instruction) -> Result<()> {
        let at = match it.opcode {
            Opcode::EvalSampleIndex => Evaluation::Sample(self.scalar(&it.operands[2], Type::U32)?),
            Opcode::EvalSnapped => {
                let [x, y, ..] = self.leading(&it.operands[2], 2, Type::U32)?;
                Evaluation::Snapped([x, y])
            }
            _ => Evaluation::Centroid,
        };
        let input = &it.operands[1];
        let needed = input.components(it.operands[0].mask);
        let mut values = self.read_registers(input, needed, Some(at))?;
        for component in lanes(needed) {
            let float = self.b.bitcast(values[component], Type::F32);
            values[component] = self.modified(input, float);
        }
        self.result(it, 0, swizzled(input, values))
    }

    pub(super) fn write_system_value(&mut self, operand: &Operand, values: Lanes) -> Result<()> {
        let Some((file, system)) = system_value(operand.file) else { return Ok(()) };
        let slot = self.io.system(file, system)?;
        let mut written = lanes(operand.mask).take(1);
        written.try_for_each(|lane| {
            self.io.store(&mut self.b, slot, Row::default(), 0, &[values[lane]])
        })
    }

    pub(super) fn write_output(&mut self, operand: &Operand, values: Lanes) -> Result<()> {
        let file = self.signature(operand)?;
        ensure!(operand.dimensions == 1, "an output register has one index");
        if operand.relative(0).is_none() {
            return self.write_register(self.fixed_register(file, operand)?, operand.mask, values);
        }
        let index = self.index(operand, 0)?;
        let registers = lanes(self.candidates(file, operand.mask)).map(|register| register as u32);
        self.dispatch(index, registers, |lifter, register| {
            lifter.write_register(lifter.varyings.find(file, register), operand.mask, values)
        })
    }

    /// `places` are the register's elements, of which there is at least one.
    #[inline(always)]
    fn write_register(&mut self, mut places: Range<usize>, mask: u8, values: Lanes) -> Result<()> {
        if self.varyings.pending.is_none() {
            return places
                .try_for_each(|at| self.write_element(self.varyings.places[at], mask, values));
        }
        let register = self.varyings.places[places.start].register;
        for lane in lanes(mask) {
            let pending = self.pending_output(register, lane);
            self.b.write(pending, values[lane]);
        }
        Ok(())
    }

    #[inline(never)]
    fn pending_output(&mut self, register: u32, component: usize) -> Value {
        let mut pending = self.varyings.pending.take().unwrap_or_default();
        let known = &mut pending[register as usize * 4 + component];
        if *known == UNSET {
            *known = self.new_register('o', register, component);
        }
        let known = *known;
        self.varyings.pending = Some(pending);
        known
    }

    fn write_element(&mut self, place: Place, mask: u8, values: Lanes) -> Result<()> {
        let mut rest = mask & place.mask;
        while rest != 0 {
            let start = rest.trailing_zeros() as usize;
            let end = start + (rest >> start).trailing_ones() as usize;
            self.io.store(
                &mut self.b,
                place.slot,
                Row::default(),
                place.column(start),
                &values[start..end],
            )?;
            rest &= 0xf << end;
        }
        Ok(())
    }

    pub(super) fn select_stream(&mut self, operand: &Operand) -> Result<u32> {
        let stream = operand.words[0];
        ensure!(operand.file == File::Stream && stream < STREAMS, "there is no such stream");
        Ok(stream)
    }

    pub(super) fn emit(&mut self, it: &Instruction) -> Result<()> {
        let stream = it.operands.first().map_or(Ok(0), |operand| self.select_stream(operand))?;
        if !matches!(it.opcode, Opcode::Cut | Opcode::CutStream) {
            if self.varyings.pending.is_some() {
                self.flush_outputs(stream)?;
            }
            self.io.emit_vertex(&mut self.b, stream)?;
        }
        if !matches!(it.opcode, Opcode::Emit | Opcode::EmitStream) {
            self.io.end_primitive(&mut self.b, stream)?;
        }
        Ok(())
    }

    fn flush_outputs(&mut self, stream: u32) -> Result<()> {
        let places = self.varyings.places.iter().copied();
        let places: Vec<_> =
            places.filter(|it| it.file == io::File::Output && it.stream == stream).collect();
        for place in places {
            let mut values = [UNSET; 4];
            for component in lanes(place.mask) {
                let pending = self.pending_output(place.register, component);
                values[component] = self.b.read(pending, Type::U32);
            }
            self.write_element(place, place.mask, values)?;
        }
        Ok(())
    }
}
