//! Wraps a pixel shader so that its stage inputs and outputs pass through a storage buffer.
//!
//! A rasteriser can only interpolate planes, and rounds as it likes; render targets clamp and lack
//! some outputs. Through a buffer, each pixel gets exactly the words that the interpreter got. The
//! buffer has a record for each pixel: a state, the inputs, and the outputs.

use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionModel, StorageClass};
use rustc_hash::FxHashSet;

use super::bindings::Bindings;
use crate::exec::{Inputs, Lead, Program, Run, Word};
use crate::front::common::interface::{Base, Interface};
use crate::ir::{Builder, Lookup, Module, Op, Operand, Scalar, Type, TypeDef, Value};
use crate::profile::{Api, Binding};

/// The states of a pixel. One that is still `PENDING` after the draw was discarded.
const PENDING: u32 = 0;
const HELPER: u32 = 1;
const FINISHED: u32 = 2;

/// What a 32-bit output holds until it is written: a NaN that no arithmetic makes.
const UNWRITTEN: u32 = 0x7fed_cba9;

pub(super) struct Harness<'a> {
    pub binding: Binding,
    program: &'a Program,
}

/// Builds code that walks through one pixel's record.
struct Cursor<'a, 'm> {
    b: &'a mut Builder<'m>,
    buffer: Value,
    record: Value,
    next: u32,
}

impl<'a> Harness<'a> {
    pub fn wrap(
        module: &mut Module,
        program: &'a Program,
        inputs: &Inputs,
        bindings: &Bindings,
    ) -> Self {
        let taken = bindings.keys().filter(|at| at.set == 0).map(|at| at.binding + 1).max();
        let harness = Self { binding: Binding { set: 0, binding: taken.unwrap_or(0) }, program };
        let (lookup, original) = (Lookup::new(module), module.clone());
        let b = &mut Builder::new(module);
        make_private(b);
        let (shader, wrapper) = (b.entry_points[0].function, b.declare_function(Type::VOID, true));
        b.begin_function(wrapper);
        let mut interface = Interface::new(ExecutionModel::Fragment, Api::Vulkan);
        let mut cursor = harness.open_record(b, &mut interface, inputs);
        let state = cursor.word();
        if !inputs.helpers.is_empty() {
            demote_helpers(cursor.b, state);
        }
        for leads in program.inputs.chunk_by(|a, b| a.variable == b.variable) {
            let (variable, ty) = (leads[0].variable, pointee(cursor.b, leads[0].variable));
            let mut value = cursor.compose(ty, Cursor::read);
            // The inputs have nothing for what follows from a lane's place, such as its index.
            let built_in = lookup.built_in(&original, variable, None);
            if let Some(built_in) = built_in.filter(|_| !inputs.stage.contains_key(&leads[0].port))
            {
                value = interface.input(cursor.b, built_in, ty, "");
            }
            cursor.b.store(variable, value);
        }
        cursor.call(shader, program, state);
        let entry = &mut b.entry_points[0];
        (entry.function, entry.interface) = (wrapper, Vec::new());
        harness
    }

    fn record_words(&self) -> usize {
        1 + self.program.inputs.len() + self.program.outputs.len()
    }

    fn open_record<'b, 'm>(
        &self,
        b: &'b mut Builder<'m>,
        interface: &mut Interface,
        inputs: &Inputs,
    ) -> Cursor<'b, 'm> {
        let words =
            b.types.distinct(TypeDef::Array { element: Type::U32, length: None, stride: 4 });
        let block = b.types.distinct(TypeDef::Struct(vec![words]));
        b.decorate(block, Decoration::Block, &[]);
        b.decorate_member(block, 0, Decoration::Offset, &[0]);
        let buffer = b.variable(StorageClass::StorageBuffer, block, None);
        b.decorate(buffer, Decoration::DescriptorSet, &[self.binding.set]);
        b.decorate(buffer, Decoration::Binding, &[self.binding.binding]);
        require(b, Capability::Shader, "SPV_KHR_storage_buffer_storage_class");

        let position = interface.input(b, BuiltIn::FragCoord, Type::F32.vector(4), "");
        let [x, y] = [0, 1].map(|axis| {
            let centre = b.extract(position, axis);
            b.op(Op::ConvertFToU, Type::U32, [centre])
        });
        let [width, size] =
            [inputs.pixels[0], self.record_words() as u32].map(|number| b.u32(number));
        let row = b.apply(Op::IMul, [y, width]);
        let pixel = b.apply(Op::IAdd, [row, x]);
        let record = b.apply(Op::IMul, [pixel, size]);
        Cursor { b, buffer, record, next: 0 }
    }

    /// The buffer before the draw.
    pub fn input_bytes(&self, inputs: &Inputs) -> Vec<u8> {
        let record = |pixel: u32| {
            let given = move |lead: &Lead| {
                let words = inputs.stage.get(&lead.port).map_or(&[][..], Vec::as_slice);
                let row = lead.row.unwrap_or(pixel) as usize;
                words.get(row % words.len().max(1)).copied().unwrap_or(0)
            };
            let state = if inputs.helpers.contains(&pixel) { HELPER } else { PENDING };
            let outputs = self.program.outputs.iter().map(|_| UNWRITTEN);
            std::iter::once(state).chain(self.program.inputs.iter().map(given)).chain(outputs)
        };
        (0..inputs.pixels[0] * inputs.pixels[1])
            .flat_map(record)
            .flat_map(u32::to_le_bytes)
            .collect()
    }

    /// Takes the outputs from the buffer after the draw.
    pub fn collect(&self, bytes: &[u8], run: &mut Run) {
        let words: Vec<_> =
            bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        for (pixel, record) in words.chunks_exact(self.record_words()).enumerate() {
            if record[0] == PENDING {
                run.discarded.push(pixel as u32);
            }
            for (lead, &bits) in
                self.program.outputs.iter().zip(&record[1 + self.program.inputs.len()..])
            {
                let rows = run.outputs.entry(lead.port).or_default();
                rows.resize(pixel + 1, None);
                if bits != UNWRITTEN {
                    rows[pixel] = Some(Word { bits, ..Word::default() });
                }
            }
        }
    }
}

/// Declares a capability, and in SPIR-V input, which brings its own extensions, one of those.
fn require(module: &mut Module, capability: Capability, extension: &str) {
    module.require(capability);
    if let Some(header) = &mut module.header
        && header.extensions.iter().all(|own| own != extension)
    {
        header.extensions.push(extension.into());
    }
}

fn pointee(module: &Module, variable: Value) -> Type {
    module.pointer_type(variable).map_or(Type::VOID, |(_, ty)| ty)
}

fn demote_helpers(b: &mut Builder, state: Value) {
    require(b, Capability::DemoteToHelperInvocation, "SPV_EXT_demote_to_helper_invocation");
    let (state, helper) = (b.load(state), b.u32(HELPER));
    let is_helper = b.test(Op::IEqual, state, helper);
    b.when(is_helper, |b| b.op(Op::DemoteToHelperInvocation, Type::VOID, []));
}

/// Turns every input and output into a private variable.
fn make_private(b: &mut Builder) {
    let mut moved = FxHashSet::<Operand>::default();
    for value in b.values() {
        let Some((StorageClass::Input | StorageClass::Output, ty)) = b.pointer_type(value) else {
            continue;
        };
        b[value].ty = b.types.pointer(StorageClass::Private, ty);
        if b[value].op == Op::Variable {
            b.operands_mut(value)[0] = Operand::Literal(StorageClass::Private as u32);
            moved.insert(value.into());
            moved.extend(
                std::iter::successors(Some(ty), |&ty| b.types.part(ty, 0)).map(Operand::Type),
            );
        }
    }
    // A struct that is also in a buffer must keep its layout.
    b.annotations.retain(|annotation| {
        use Decoration::{ColMajor, MatrixStride, Offset, RowMajor};
        let layout = annotation.member.is_some()
            && matches!(annotation.decoration, Offset | MatrixStride | ColMajor | RowMajor);
        layout || !moved.contains(&annotation.target)
    });
    // These served inputs and outputs alone, so the device need not have them.
    b.capabilities.retain(|capability| {
        use Capability::*;
        !matches!(
            capability,
            StorageInputOutput16
                | FragmentBarycentricKHR
                | FragmentShadingRateKHR
                | FragmentFullyCoveredEXT
                | FragmentDensityEXT
        )
    });
    for block in 0..b.blocks.len() {
        b.block = crate::ir::Block::new(block);
        for value in std::mem::take(&mut b.blocks[block].insts) {
            interpolate(b, value);
            b.keep(value);
        }
    }
}

/// With one sample, only an offset moves an input, and it does so along the quad's slope.
fn interpolate(b: &mut Builder, value: Value) {
    let (op, ty) = (b[value].op, b.ty(value));
    if !matches!(op, Op::InterpolateAtCentroid | Op::InterpolateAtSample | Op::InterpolateAtOffset)
    {
        return;
    }
    let centre = b.load(b.arg(value, 0));
    let mut sum = centre;
    if op == Op::InterpolateAtOffset {
        b.require(Capability::DerivativeControl);
        for (axis, derivative) in [(0, Op::DPdxFine), (1, Op::DPdyFine)] {
            let (slope, offset) = (b.apply(derivative, [centre]), b.extract(b.arg(value, 1), axis));
            let step = b.op(
                if ty.is_scalar() { Op::FMul } else { Op::VectorTimesScalar },
                ty,
                [slope, offset],
            );
            sum = b.apply(Op::FAdd, [sum, step]);
        }
    }
    b.rewrite(value, Op::CopyObject, &[sum.into()]);
}

fn part_count(module: &Module, ty: Type) -> u32 {
    match &module.types[ty] {
        TypeDef::Vector(_, count) => (*count).into(),
        TypeDef::Matrix { columns, .. } => *columns,
        TypeDef::Array { length: Some(length), .. } => {
            module.operands(*length)[0].literal().unwrap_or(0)
        }
        TypeDef::Struct(members) => members.len() as u32,
        _ => 0,
    }
}

impl Cursor<'_, '_> {
    /// A pointer to the next word of the record.
    fn word(&mut self) -> Value {
        let (zero, offset) = (self.b.u32(0), self.b.u32(self.next));
        self.next += 1;
        let index = self.b.apply(Op::IAdd, [self.record, offset]);
        self.b.chain(self.buffer, &[zero, index])
    }

    /// A value of scalars from `scalar`, in the order of the leads.
    fn compose(&mut self, ty: Type, scalar: fn(&mut Self, Scalar) -> Value) -> Value {
        if let TypeDef::Scalar(own) = self.b.types[ty] {
            return scalar(self, own);
        }
        let types: Vec<_> =
            (0..part_count(self.b, ty)).filter_map(|at| self.b.types.part(ty, at)).collect();
        let parts: Vec<_> = types.into_iter().map(|part| self.compose(part, scalar)).collect();
        self.b.op_n(Op::CompositeConstruct, ty, &parts)
    }

    fn load(&mut self) -> Value {
        let word = self.word();
        self.b.load(word)
    }

    fn read(&mut self, scalar: Scalar) -> Value {
        let (word, ty) = (self.load(), scalar.ty());
        match scalar {
            Scalar::Bool => {
                let zero = self.b.u32(0);
                self.b.test(Op::INotEqual, word, zero)
            }
            _ if scalar.bits() == 64 => {
                let halves = [word, self.load()];
                let halves = self.b.vector(&halves);
                self.b.bitcast(halves, ty)
            }
            _ => {
                let wide = self.b.bitcast(word, widened(scalar));
                self.resize(wide, ty)
            }
        }
    }

    fn unwritten(&mut self, scalar: Scalar) -> Value {
        self.b.constant(scalar.ty(), if scalar.bits() == 32 { UNWRITTEN.into() } else { 0 })
    }

    fn write(&mut self, value: Value) {
        let ty = self.b.ty(value);
        let words = match self.b.types[ty] {
            TypeDef::Scalar(scalar) if scalar.bits() == 64 => {
                self.b.bitcast(value, Type::U32.vector(2))
            }
            TypeDef::Scalar(scalar) if scalar != Scalar::Bool => {
                let (wide, word) = (self.resize(value, widened(scalar)), self.word());
                return self.b.write(word, wide);
            }
            _ => value,
        };
        for index in 0..part_count(self.b, self.b.ty(words)) {
            let part = self.b.extract(words, index);
            self.write(part);
        }
    }

    /// Converts between a narrow number and the 32 bits of its port.
    fn resize(&mut self, value: Value, ty: Type) -> Value {
        if self.b.ty(value) == ty {
            return value;
        }
        let (op, capability) = match ty.scalar() {
            Some(scalar) if scalar.is_float() => (Op::FConvert, Capability::Float16),
            Some(scalar) if scalar.is_signed() => (Op::SConvert, Capability::Int16),
            _ => (Op::UConvert, Capability::Int16),
        };
        self.b.require(capability);
        self.b.op(op, ty, [value])
    }

    /// Calls the shader, and writes its outputs if the pixel is still alive after it.
    fn call(mut self, shader: crate::ir::Function, program: &Program, state: Value) {
        let outputs = program
            .outputs
            .chunk_by(|a, b| a.variable == b.variable)
            .map(|leads| leads[0].variable);
        for variable in outputs.clone() {
            if self.b.args(variable).next().is_none() {
                let unwritten = self.compose(pointee(self.b, variable), Self::unwritten);
                self.b.store(variable, unwritten);
            }
        }
        self.b.inst(Op::FunctionCall, Type::VOID, &[shader.into()]);
        for variable in outputs {
            let value = self.b.load(variable);
            self.write(value);
        }
        let finished = self.b.u32(FINISHED);
        self.b.store(state, finished);
        self.b.op(Op::Return, Type::VOID, []);
    }
}

/// The 32-bit type of the same kind.
fn widened(scalar: Scalar) -> Type {
    match scalar {
        _ if scalar.is_float() => Type::F32,
        _ if scalar.is_signed() => Type::I32,
        _ => Type::U32,
    }
}

/// A vertex shader whose three vertices cover the whole viewport.
pub(super) fn covering_triangle() -> Module {
    let mut module = Module::default();
    let b = &mut Builder::new(&mut module);
    let main = b.declare_function(Type::VOID, true);
    b.begin_function(main);
    let mut interface = Interface::new(ExecutionModel::Vertex, Api::Vulkan);
    let vertex = interface.vertex_id(b, Base::Included);
    let [near, far, zero, one] = [-1.0, 3.0, 0.0, 1.0].map(|number| b.f32(number));
    let [x, y] = [1, 2].map(|corner| {
        let corner = b.u32(corner);
        let is_corner = b.test(Op::IEqual, vertex, corner);
        b.select(is_corner, far, near)
    });
    let position = b.vector(&[x, y, zero, one]);
    let output = interface.built_in(b, StorageClass::Output, BuiltIn::Position, b.ty(position), "");
    b.store(output, position);
    b.op(Op::Return, Type::VOID, []);
    interface.finish(b, "main", main);
    module
}
