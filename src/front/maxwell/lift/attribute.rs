//! Inputs and outputs, which the hardware addresses by bytes. Each is declared when first used.

use rspirv::spirv::{BuiltIn, Decoration, StorageClass};
use smallvec::SmallVec;

use super::{Lifter, guess};
use crate::error::{Result, bail, ensure};
use crate::front::common::arithmetic::{offset_index, truth_mask};
use crate::front::common::interface::Base;
use crate::front::maxwell::isa::{Field, Instruction, Opcode, RZ};
use crate::ir::{Op, Stage, Type, Value};
use crate::profile::GeometryInput;

const POSITION: u32 = 0x70;
const POSITION_W: u32 = 0x7c;
const GENERICS: u32 = 0x80;
const COLORS: u32 = 0x280;
const CLIP_DISTANCES: u32 = 0x2c0;
/// In a patch's own addresses.
const PATCH_GENERICS: u32 = 0x20;
/// The locations that an index may reach when no header says.
const ASSUMED_LOCATIONS: u32 = 16;
/// The length that SPIR-V gives the inputs of a tessellation stage.
const MAX_PATCH_VERTICES: u32 = 32;

/// The header's values for how a pixel's input is interpolated.
const FLAT: u32 = 1;
const PERSPECTIVE: u32 = 2;
const LINEAR: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Side {
    pub output: bool,
    pub patch: bool,
}

pub const INPUT: Side = Side { output: false, patch: false };
pub const OUTPUT: Side = Side { output: true, patch: false };

impl Side {
    fn class(self) -> StorageClass {
        if self.output { StorageClass::Output } else { StorageClass::Input }
    }
}

#[derive(Clone, Copy)]
struct Generic {
    side: Side,
    location: u32,
    variable: Value,
    interpolation: u32,
}

#[derive(Default)]
pub struct Attributes {
    generics: SmallVec<[Generic; 8]>,
    /// The lengths of the input and the output array.
    clip_distances: [Option<u32>; 2],
    /// For inputs and for outputs.
    indexable_built_ins: [Option<Vec<u32>>; 2],
    patch_built_ins: SmallVec<[Value; 2]>,
    /// Whether the stage reads other invocations' outputs, and whether it has written some since
    /// the last barrier.
    pub reads_outputs: bool,
    pub wrote_outputs: bool,
    /// Whether a vertex is emitted to another stream than the first.
    pub has_streams: bool,
    pub guessed_primitive: Option<GeometryInput>,
}

/// The addresses that an attribute instruction names.
pub fn addresses(instruction: Instruction) -> impl Iterator<Item = u32> {
    let first = instruction.offset() as u32 & !3;
    (0..=instruction.get(Field::Size)).map(move |word| first + 4 * word)
}

impl Lifter<'_> {
    /// How many vertices a variable has an element for, if it is such an array.
    fn vertices(&mut self, side: Side) -> Option<u32> {
        match (self.shader.stage, side.output) {
            _ if side.patch => None,
            (Stage::Hull, true) => Some(self.invocations()),
            (Stage::Hull | Stage::Domain, false) => Some(MAX_PATCH_VERTICES),
            (Stage::Geometry, false) => Some(self.input_primitive().1),
            _ => None,
        }
    }

    fn for_each_vertex(&mut self, side: Side, ty: Type) -> Type {
        self.vertices(side).map_or(ty, |count| self.b.array_type(ty, count))
    }

    /// How a pixel's input is interpolated: as the header says, or else as this IPA suggests.
    fn interpolation(&mut self, address: u32) -> u32 {
        let word = (address - GENERICS) / 4;
        let header = self.shader.program.header.filter(|_| address < COLORS);
        if let Some(mode @ 1..) = header.map(|header| header.interpolation(word)) {
            return mode;
        }
        let mode = [LINEAR, PERSPECTIVE, FLAT, PERSPECTIVE][self.i.get(Field::Mode) as usize];
        if mode == LINEAR {
            self.assume("inputs that IPA.PASS reads are interpolated without perspective");
        }
        mode
    }

    fn generic(&mut self, side: Side, location: u32, address: u32) -> Generic {
        let same = |known: &&Generic| (known.side, known.location) == (side, location);
        if let Some(&known) = self.attributes.generics.iter().find(same) {
            return known;
        }
        let is_pixel = self.shader.stage == Stage::Pixel;
        let prefix = match side {
            Side { patch: true, .. } => "patch",
            Side { output, .. } => ["in", "out"][usize::from(output)],
        };
        let name = compact_str::format_compact!("{prefix}{location}");
        let given = self.slot_type(format_args!("{name}")).component;
        let component = given.unwrap_or_else(|| self.guess_type(side, &name));
        let ty = self.for_each_vertex(side, component.vector(4));
        let variable = self.b.variable(side.class(), ty, None);
        self.b.name(variable, name);
        self.b.decorate(variable, Decoration::Location, &[location]);
        let interpolation = match is_pixel && side == INPUT {
            true if component.is_int() => FLAT,
            true => self.interpolation(address),
            false => 0,
        };
        let decorations = [
            (Decoration::Patch, side.patch),
            (Decoration::Flat, interpolation == FLAT),
            (Decoration::NoPerspective, interpolation == LINEAR),
            (Decoration::Sample, interpolation > FLAT && self.shader.program.per_sample),
        ];
        for (decoration, _) in decorations.into_iter().filter(|pair| pair.1) {
            self.b.decorate(variable, decoration, &[]);
        }
        let generic = Generic { side, location, variable, interpolation };
        self.attributes.generics.push(generic);
        generic
    }

    /// Between stages only bits are passed, so they are all floats.
    fn guess_type(&mut self, side: Side, name: &str) -> Type {
        let (code, first) = (&self.shader.code, self.i.get(Field::Dest));
        let ty = match (self.shader.stage, side) {
            (Stage::Vertex, INPUT) => {
                guess::read_as(code, self.index, first, 1 + self.i.get(Field::Size))
            }
            _ => Type::F32,
        };
        if ty != Type::F32 {
            let word = guess::word(ty);
            self.assume(format!("{name} holds {word}, going by its use (--type {name}=float)"));
        }
        ty
    }

    /// The location of an address that has no built-in.
    fn location(&mut self, side: Side, address: u32) -> Option<u32> {
        if side.patch {
            return (PATCH_GENERICS..PATCH_GENERICS + 0x200)
                .contains(&address)
                .then(|| (address - PATCH_GENERICS) / 16);
        }
        let location = match address {
            GENERICS..COLORS => return Some((address - GENERICS) / 16),
            COLORS..CLIP_DISTANCES => 17 + (address - COLORS) / 16,
            0x2e8 => 21,
            0x300..0x3a0 => 22 + (address - 0x300) / 16,
            _ => return None,
        };
        self.assume("fixed-function colours, fog and texture coordinates have locations 17 to 31");
        Some(location)
    }

    /// The instructions that name an input, or an output, of a vertex or a pixel.
    fn accesses(&self, output: bool) -> impl Iterator<Item = Instruction> {
        self.reached().filter(move |found| match found.opcode {
            _ if found.is(Field::Patch) => false,
            Opcode::Ast => output,
            Opcode::Ald | Opcode::Ipa | Opcode::Al2p => found.is(Field::Output) == output,
            _ => false,
        })
    }

    /// The words of the position and the clip distances that an index may reach: those that the
    /// header lists, or else the whole of each in which an indexed access starts.
    fn indexable_built_ins(&mut self, output: bool) -> Vec<u32> {
        if let Some(known) = &self.attributes.indexable_built_ins[usize::from(output)] {
            return known.clone();
        }
        let stage = self.shader.stage;
        let header = self.shader.program.header.filter(|_| stage != Stage::Pixel);
        let starts = self
            .accesses(output)
            .filter(|found| found.base() != RZ || found.opcode == Opcode::Al2p)
            .filter(|_| output || stage != Stage::Vertex);
        let starts: Vec<_> = starts.map(|found| found.offset() as u32).collect();
        let mut words = Vec::new();
        for range in [POSITION..GENERICS, CLIP_DISTANCES..0x2e0] {
            let is_named = starts.iter().any(|start| range.contains(start));
            words.extend(range.step_by(4).filter(|&address| match header {
                Some(header) => !starts.is_empty() && header.has_attribute(address, output),
                None => is_named,
            }));
        }
        self.attributes.indexable_built_ins[usize::from(output)].insert(words).clone()
    }

    fn clip_distances(&mut self, side: Side) -> u32 {
        if let Some(length) = self.attributes.clip_distances[usize::from(side.output)] {
            return length;
        }
        let indexed = self.indexable_built_ins(side.output);
        let named = self.accesses(side.output).filter(|found| found.opcode != Opcode::Al2p);
        let all = named.flat_map(addresses).chain(indexed);
        let indexes = all.map(|address| address.wrapping_sub(CLIP_DISTANCES) / 4);
        let length = indexes.filter(|&index| index < 8).max().unwrap_or(7) + 1;
        *self.attributes.clip_distances[usize::from(side.output)].insert(length)
    }

    /// The built-in variable of an address, and the index in it.
    fn built_in_attribute(&mut self, side: Side, address: u32) -> Result<(Value, Option<u32>)> {
        use Stage::*;
        let stage = self.shader.stage;
        let (pixel, routes) =
            (stage == Pixel, if side.output { stage != Hull } else { stage == Pixel });
        let per_vertex = side.output || !matches!(stage, Vertex | Pixel);
        let (built_in, name, ty, first) = match (side.patch, address) {
            (true, 0..0x10) => {
                (BuiltIn::TessLevelOuter, "gl_TessLevelOuter", self.b.array_type(Type::F32, 4), 0)
            }
            (true, 0x10..0x18) => (
                BuiltIn::TessLevelInner,
                "gl_TessLevelInner",
                self.b.array_type(Type::F32, 2),
                0x10,
            ),
            (false, 0x60) if stage == Geometry || stage != Vertex && !side.output => {
                (BuiltIn::PrimitiveId, "gl_PrimitiveID", Type::U32, address)
            }
            (false, 0x64) if routes => (BuiltIn::Layer, "gl_Layer", Type::U32, address),
            (false, 0x68) if routes => {
                (BuiltIn::ViewportIndex, "gl_ViewportIndex", Type::U32, address)
            }
            (false, 0x6c) if per_vertex => {
                (BuiltIn::PointSize, "gl_PointSize", self.for_each_vertex(side, Type::F32), address)
            }
            (false, POSITION..GENERICS) if pixel => {
                (BuiltIn::FragCoord, "gl_FragCoord", Type::F32.vector(4), POSITION)
            }
            (false, POSITION..GENERICS) if per_vertex => (
                BuiltIn::Position,
                "gl_Position",
                self.for_each_vertex(side, Type::F32.vector(4)),
                POSITION,
            ),
            (false, CLIP_DISTANCES..0x2e0) if per_vertex || pixel => {
                let length = self.clip_distances(side);
                let ty = self.b.array_type(Type::F32, length);
                (
                    BuiltIn::ClipDistance,
                    "gl_ClipDistance",
                    self.for_each_vertex(side, ty),
                    CLIP_DISTANCES,
                )
            }
            (false, 0x2e0..0x2e8) if pixel => {
                (BuiltIn::PointCoord, "gl_PointCoord", Type::F32.vector(2), 0x2e0)
            }
            (false, 0x3a0) if side.output && routes => (
                BuiltIn::ViewportMaskNV,
                "gl_ViewportMask",
                self.b.array_type(Type::U32, 1),
                address,
            ),
            _ => {
                let kind = if side.output { "output" } else { "input" };
                bail!("a[{address:#x}] is not supported as an {kind} of a {stage} shader");
            }
        };
        let variable = self.interface.built_in(&mut self.b, side.class(), built_in, ty, name);
        if side.patch && !self.attributes.patch_built_ins.contains(&variable) {
            self.attributes.patch_built_ins.push(variable);
            self.b.decorate(variable, Decoration::Patch, &[]);
        }
        let is_scalar = !side.patch && address < POSITION;
        Ok((variable, (!is_scalar).then_some((address - first) / 4)))
    }

    /// A pointer to one word, and how it is interpolated if it is a pixel's generic input.
    /// The vertex is the one that the instruction names, unless it is given.
    pub(super) fn attribute(
        &mut self,
        side: Side,
        address: u32,
        vertex: Option<Value>,
    ) -> Result<(Value, u32)> {
        let (variable, index, interpolation) = match self.location(side, address) {
            Some(location) => {
                let Generic { variable, interpolation, .. } = self.generic(side, location, address);
                (variable, Some(address / 4 % 4), interpolation)
            }
            None => self.built_in_attribute(side, address).map(|found| (found.0, found.1, 0))?,
        };
        let mut path = SmallVec::<[Value; 2]>::new();
        if self.vertices(side).is_some() && address != 0x60 {
            path.push(match vertex {
                Some(vertex) => vertex,
                // A control shader writes its own vertex alone.
                None if self.i.opcode == Opcode::Ast => self.invocation_id(),
                None => self.read(self.i.get(Field::C), Type::U32),
            });
        }
        path.extend(index.map(|index| self.b.u32(index)));
        Ok((self.b.chain(variable, &path), interpolation))
    }

    /// The address of a component of a colour target, which is declared like a generic output.
    pub(super) fn color(&mut self, component: u32) -> Value {
        let variable = self.generic(OUTPUT, component / 4, 0).variable;
        let index = self.b.u32(component % 4);
        self.b.chain(variable, &[index])
    }

    /// The addresses of the generic attributes and a patch's levels that an index may reach.
    pub(super) fn indexable(&mut self, side: Side) -> Vec<u32> {
        let header = self.shader.program.header;
        if side.patch {
            let words = header.map_or(0, |header| header.patch_words());
            let end = if self.shader.stage == Stage::Hull && header.is_some() {
                4 * words
            } else {
                PATCH_GENERICS + 16 * ASSUMED_LOCATIONS
            };
            return (0..0x18)
                .chain(PATCH_GENERICS..end.min(PATCH_GENERICS + 0x200))
                .step_by(4)
                .collect();
        }
        if header.is_none() {
            self.assume(format!(
                "an indexed generic attribute is in the first {ASSUMED_LOCATIONS} locations"
            ));
        }
        let exists = |&word: &u32| {
            header.map_or(word < 4 * ASSUMED_LOCATIONS, |header| {
                header.has_generic(word, side.output)
            })
        };
        (0..128).filter(exists).map(|word| GENERICS + 4 * word).collect()
    }

    /// Calls `access` with the address, or with each that it may be and the test for that.
    fn at_address(
        &mut self,
        side: Side,
        address: u32,
        mut access: impl FnMut(&mut Self, u32, Option<Value>) -> Result<()>,
    ) -> Result<()> {
        if self.i.base() == RZ {
            return access(self, address, None);
        }
        let base = self.a(Type::U32);
        let wanted = offset_index(&mut self.b, Some(base), address);
        let mut candidates = self.indexable(side);
        if !side.patch {
            candidates.extend(self.indexable_built_ins(side.output));
        }
        candidates.into_iter().try_for_each(|candidate| {
            let chosen = self.test(Op::IEqual, wanted, candidate);
            access(self, candidate, Some(chosen))
        })
    }

    fn read_indexed(
        &mut self,
        side: Side,
        address: u32,
        read: fn(&mut Self, Side, u32) -> Result<Value>,
    ) -> Result<Value> {
        let mut found = None;
        self.at_address(side, address, |this, address, chosen| {
            let mut value = read(this, side, address)?;
            if let Some(chosen) = chosen {
                let (bits, otherwise) =
                    (this.b.bitcast(value, Type::F32), found.unwrap_or_else(|| this.b.f32(0.0)));
                value = this.b.select(chosen, bits, otherwise);
            }
            found = Some(value);
            Ok(())
        })?;
        Ok(found.unwrap_or_else(|| self.b.f32(0.0)))
    }

    fn read_attribute(&mut self, side: Side, address: u32) -> Result<Value> {
        Ok(match (self.shader.stage, address) {
            (Stage::Vertex, 0x2f8) => self.interface.instance_id(&mut self.b),
            (Stage::Vertex, 0x2fc) => self.interface.vertex_id(&mut self.b, Base::Included),
            (Stage::Domain, 0x2f0 | 0x2f4) => {
                let all = self.interface.input(
                    &mut self.b,
                    BuiltIn::TessCoord,
                    Type::F32.vector(3),
                    "gl_TessCoord",
                );
                self.b.extract(all, address / 4 % 4)
            }
            _ => {
                let (pointer, _) = self.attribute(side, address, None)?;
                self.b.load(pointer)
            }
        })
    }

    fn side(&self, output: bool) -> Result<Side> {
        use Stage::*;
        let patch = self.i.is(Field::Patch);
        match (patch, output) {
            (true, true) => self.expect_stage(&[Hull]),
            (true, false) => self.expect_stage(&[Domain]),
            (false, _) => self.expect_stage(&[Vertex, Hull, Domain, Geometry]),
        }?;
        Ok(Side { output, patch })
    }

    pub(super) fn load_attributes(&mut self) -> Result<()> {
        let side = self.side(self.i.is(Field::Output))?;
        let words =
            addresses(self.i).map(|address| self.read_indexed(side, address, Self::read_attribute));
        let words: SmallVec<[Value; 4]> = words.collect::<Result<_>>()?;
        self.results(&words);
        Ok(())
    }

    pub(super) fn store_attributes(&mut self) -> Result<()> {
        let side = self.side(true)?;
        self.attributes.wrote_outputs = true;
        for (register, address) in (self.i.get(Field::Dest)..).zip(addresses(self.i)) {
            self.at_address(side, address, |this, address, chosen| {
                let (pointer, _) = this.attribute(side, address, None)?;
                let value = this.read_for(register, pointer);
                match chosen {
                    Some(chosen) => this.b.when(chosen, |b| b.store(pointer, value)),
                    None => this.b.store(pointer, value),
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// A register as the type that a pointer takes.
    pub(super) fn read_for(&mut self, register: u32, pointer: Value) -> Value {
        let (_, ty) = self.b.pointer_type(pointer).expect("a pointer");
        self.read(register, ty)
    }

    /// An attribute's physical address is taken to be its own, and a vertex's to be its number.
    pub(super) fn attribute_address(&mut self) -> Result<()> {
        let plain = [Field::Mode, Field::Patch].iter().all(|&field| !self.i.is(field));
        ensure!(plain, "only the ISBERD of a vertex is supported");
        let base = self.a(Type::U32);
        let address = offset_index(&mut self.b, Some(base), self.i.offset() as u32);
        self.result(address);
        Ok(())
    }

    /// What the hardware interpolates: a perspective input is still divided by the clip-space w.
    fn interpolated(&mut self, side: Side, address: u32) -> Result<Value> {
        if address == 0x3fc {
            let front = self.interface.input(
                &mut self.b,
                BuiltIn::FrontFacing,
                Type::BOOL,
                "gl_FrontFacing",
            );
            return Ok(truth_mask(&mut self.b, front));
        }
        let (pointer, interpolation) = self.attribute(side, address, None)?;
        let value = match self.i.get(Field::Location) {
            1 if interpolation > FLAT => self.b.op(Op::InterpolateAtCentroid, Type::F32, [pointer]),
            2 if interpolation > FLAT => {
                let packed = self.third(Type::U32);
                // Drivers keep other data in the top four bits of each half.
                let offset = [0, 16].map(|at| {
                    let fixed = self.field(packed, at, 12, true);
                    let fixed = self.b.op(Op::ConvertSToF, Type::F32, [fixed]);
                    self.op(Op::FMul, fixed, 1.0 / 4096.0)
                });
                let offset = self.b.vector(&offset);
                self.b.op(Op::InterpolateAtOffset, Type::F32, [pointer, offset])
            }
            _ => self.b.load(pointer),
        };
        let mut factor = None;
        if interpolation == PERSPECTIVE {
            let (pointer, _) = self.attribute(INPUT, POSITION_W, None)?;
            factor = Some(self.b.load(pointer));
        }
        if self.i.get(Field::Mode) & 1 != 0
            && interpolation != FLAT
            && self.b.ty(value) == Type::F32
        {
            let given = self.second(Type::F32);
            factor = Some(factor.map_or(given, |w| self.op(Op::FMul, w, given)));
        }
        Ok(factor.map_or(value, |factor| self.op(Op::FMul, value, factor)))
    }

    pub(super) fn interpolate(&mut self) -> Result<()> {
        self.expect_stage(&[Stage::Pixel])?;
        let mut value =
            self.read_indexed(INPUT, self.i.offset() as u32 & !3, Self::interpolated)?;
        if self.i.is(Field::Saturate) {
            value = self.b.bitcast(value, Type::F32);
        }
        self.float_result(value);
        Ok(())
    }
}
