//! A shader in the IR: plain, clonable data in vectors keyed by ids.

mod memory;

use std::mem::take;
use std::ops::{Index, IndexMut};

use memory::Leftovers;
use rspirv::spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryModel,
    StorageClass,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::inst::INLINE;
use super::{
    Block, Descriptor, DescriptorId, Function, Inst, Op, Operand, Origin, Reason, Text, Type,
    TypeDef, Types, Value, View, push_with,
};

/// A short list of operands that is not an instruction's.
pub type Operands = SmallVec<[Operand; 3]>;

/// Plain words as operands.
#[inline(always)]
pub fn literals(words: &[u32]) -> Operands {
    let word = |at: usize| Operand::Literal(words.get(at).copied().unwrap_or(0));
    match words.len() {
        length @ ..=3 => Operands::from_buf_and_len(std::array::from_fn(word), length),
        _ => Operands::from_vec(words.iter().map(|&word| word.into()).collect()),
    }
}

/// What structured control flow says about a block. `control` is the SPIR-V mask and its arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Merge {
    #[default]
    None,
    Selection {
        merge: Block,
        control: u32,
    },
    Loop {
        merge: Block,
        continue_target: Block,
        control: SmallVec<[u32; 2]>,
    },
}

impl Merge {
    pub fn selection(merge: Block) -> Self {
        Self::Selection { merge, control: 0 }
    }

    pub fn looping(merge: Block, continue_target: Block) -> Self {
        Self::Loop { merge, continue_target, control: SmallVec::from_slice(&[0]) }
    }

    pub fn merge_block(&self) -> Option<Block> {
        match *self {
            Self::None => None,
            Self::Selection { merge, .. } | Self::Loop { merge, .. } => Some(merge),
        }
    }

    pub fn continue_target(&self) -> Option<Block> {
        match *self {
            Self::Loop { continue_target, .. } => Some(continue_target),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct BlockData {
    pub phis: Vec<Value>,
    /// The last one, and no other, terminates the block.
    pub insts: Vec<Value>,
    /// In a function that is not yet `structured`, only a hint of where the source's lanes meet.
    pub merge: Merge,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub struct FunctionData {
    pub result: Type,
    pub parameters: Vec<Value>,
    /// Its registers, and its variables of the `Function` class.
    pub locals: Vec<Value>,
    /// The entry block, which has no predecessor, comes first. Once `structured`, every block comes
    /// after its dominators. A function that is only declared has none.
    pub blocks: Vec<Block>,
    /// Whether the blocks' merges obey SPIR-V's rules of structured control flow.
    pub structured: bool,
    /// SPIR-V's function control mask.
    pub control: u32,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub struct Mode {
    pub mode: ExecutionMode,
    pub operands: Operands,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub struct EntryPoint {
    pub name: Text,
    pub model: ExecutionModel,
    pub function: Function,
    pub modes: Vec<Mode>,
    /// Variables to declare even if no code uses them. The emitter adds those that are used.
    pub interface: Vec<Value>,
    pub origin: Origin,
}

impl EntryPoint {
    /// The operands of an execution mode, if it is set.
    pub fn mode(&self, mode: ExecutionMode) -> Option<&[Operand]> {
        self.modes.iter().find(|set| set.mode == mode).map(|set| &set.operands[..])
    }
}

/// A SPIR-V decoration. It is emitted if its target is. A `member` is one of a struct type.
#[derive(Clone, Debug)]
pub struct Annotation {
    pub target: Operand,
    pub member: Option<u32>,
    pub decoration: Decoration,
    pub operands: Operands,
    pub origin: Origin,
}

/// A debug name. Stage inputs and outputs are named by their semantic, where they have one.
#[derive(Clone, Debug)]
pub struct Name {
    pub target: Operand,
    pub member: Option<u32>,
    pub text: Text,
}

/// Why a step added a block or a value, for people to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    /// A phi that joins the values of this register or variable.
    JoinsVariable(Value),
    Because(&'static str),
}

/// Something that the translation needs and the file does not say.
#[derive(Clone, Debug)]
pub struct Assumption {
    /// What was assumed, and the profile key or option that changes it.
    pub text: String,
    pub origin: Origin,
}

/// What SPIR-V input says of itself, to be kept as it is.
#[derive(Clone, Debug)]
pub struct Header {
    /// As in the second word of a module.
    pub version: u32,
    pub addressing: AddressingModel,
    pub memory: MemoryModel,
    pub extensions: Vec<Text>,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub types: Types,
    insts: Vec<Inst>,
    pool: Vec<Operand>,
    /// Scalar constants by their type and bits, and undefined values by their type alone.
    constants: FxHashMap<(Type, u64), Value>,
    undefined: FxHashMap<Type, Value>,
    /// The `u32` constants from -1 to 30, which are most of those asked for. Each is its id plus one.
    small_constants: [u32; 32],
    pub blocks: Vec<BlockData>,
    pub functions: Vec<FunctionData>,
    pub entry_points: Vec<EntryPoint>,
    /// Every variable outside a function.
    pub variables: Vec<Value>,
    /// Types and values to emit, in this order, even if nothing uses them. Everything else outside
    /// a function is emitted when first used.
    pub kept: Vec<Operand>,
    pub descriptors: Vec<Descriptor>,
    pub views: Vec<View>,
    pub annotations: Vec<Annotation>,
    pub names: Vec<Name>,
    pub notes: Vec<(Operand, Note)>,
    pub assumptions: Vec<Assumption>,
    /// With a `header`, all of the capabilities. Without, those that the emitter cannot derive
    /// from operations, types, built-ins, decorations and execution modes.
    pub capabilities: Vec<Capability>,
    pub header: Option<Header>,
    leftovers: Leftovers,
}

impl Module {
    /// One more than the largest value id.
    #[inline]
    pub fn value_bound(&self) -> usize {
        self.insts.len()
    }

    /// Every value ever made, removed ones included.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<> {
        (0..self.insts.len() as u32).map(Value)
    }

    /// As [`values`](Self::values), each with its instruction.
    pub fn instructions(&self) -> impl Iterator<Item = (Value, &Inst)> {
        self.insts.iter().enumerate().map(|(index, inst)| (Value::new(index), inst))
    }

    pub fn function_ids(&self) -> impl ExactSizeIterator<Item = Function> + use<> {
        (0..self.functions.len() as u32).map(Function)
    }

    pub fn descriptor_ids(&self) -> impl ExactSizeIterator<Item = DescriptorId> + use<> {
        (0..self.descriptors.len() as u32).map(DescriptorId)
    }

    /// The phis and instructions of a function, block by block.
    pub fn body(&self, function: Function) -> impl Iterator<Item = Value> {
        let blocks = self[function].blocks.iter().map(|&block| &self[block]);
        blocks.flat_map(|block| block.phis.iter().chain(&block.insts)).copied()
    }

    /// A new value that stands in no block yet.
    #[inline(always)]
    pub fn add(&mut self, op: Op, ty: Type, operands: &[Operand], origin: Origin) -> Value {
        let inst = self.insts.push_mut(Inst::new(op, ty, origin));
        inst.set_operands(operands, &mut self.pool);
        Value::new(self.insts.len() - 1)
    }

    /// Puts a new value last in `block`.
    #[inline(always)]
    pub(super) fn append(&mut self, block: Block, make: impl FnOnce() -> Inst) -> Value {
        let value = Value::new(self.insts.len());
        // With no call but as the last act, the caller has few registers to save.
        if !has_room(&self.insts) {
            return self.append_growing(block, make());
        }
        self.insts.push(make());
        match self.blocks.get_mut(block.index()) {
            Some(BlockData { insts: list, .. }) if has_room(list) => {
                list.push(value);
                value
            }
            _ => self.list_growing(block, value),
        }
    }

    #[cold]
    #[inline(never)]
    fn append_growing(&mut self, block: Block, inst: Inst) -> Value {
        self.insts.push(inst);
        self.list_growing(block, Value::new(self.insts.len() - 1))
    }

    #[cold]
    #[inline(never)]
    fn list_growing(&mut self, block: Block, value: Value) -> Value {
        *self[block].insts.push_mut(value)
    }

    /// A function without blocks.
    pub(super) fn add_function(
        &mut self,
        result: Type,
        structured: bool,
        origin: Origin,
    ) -> Function {
        push_with(&mut self.functions, || {
            let (parameters, locals, blocks) =
                (Vec::new(), self.leftovers.list(), take(&mut self.leftovers.blocks));
            FunctionData { result, parameters, locals, blocks, structured, control: 0, origin }
        });
        Function::new(self.functions.len() - 1)
    }

    /// A new, empty block that belongs to no function yet.
    pub fn add_block(&mut self, origin: Origin) -> Block {
        push_with(&mut self.blocks, || BlockData {
            phis: Vec::new(),
            insts: self.leftovers.list(),
            merge: Merge::None,
            origin,
        });
        Block::new(self.blocks.len() - 1)
    }

    #[inline]
    pub fn operands(&self, value: Value) -> &[Operand] {
        let inst = &self[value];
        inst.inline.get(..inst.count.into()).unwrap_or_else(|| self.pooled_operands(inst))
    }

    #[inline]
    fn pooled_operands(&self, inst: &Inst) -> &[Operand] {
        &self.pool[inst.pooled().unwrap_or_default()]
    }

    #[inline]
    pub fn operands_mut(&mut self, value: Value) -> &mut [Operand] {
        let inst = &mut self.insts[value.index()];
        match inst.pooled() {
            Some(range) => &mut self.pool[range],
            None => &mut inst.inline[..inst.count.into()],
        }
    }

    /// The operands that are values.
    #[inline]
    pub fn args(&self, value: Value) -> impl DoubleEndedIterator<Item = Value> + Clone {
        self.operands(value).iter().filter_map(|operand| operand.value())
    }

    /// As [`args`](Self::args), for the loops that visit every instruction: it needs no loop itself.
    #[inline(always)]
    pub fn for_each_arg(&self, value: Value, mut visit: impl FnMut(Value)) {
        let inst = &self[value];
        match inst.short_operands() {
            Some(operands) => {
                for operand in operands {
                    if let Operand::Value(arg) = *operand {
                        visit(arg);
                    }
                }
            }
            None => self.pooled_operands(inst).iter().filter_map(|it| it.value()).for_each(visit),
        }
    }

    /// Operand `index`, which the opcode table says is a value.
    #[inline]
    pub fn arg(&self, value: Value, index: usize) -> Value {
        match self[value].inline.get(index) {
            Some(&Operand::Value(arg)) => arg,
            _ => self.pooled_arg(value, index),
        }
    }

    #[inline(never)]
    fn pooled_arg(&self, value: Value, index: usize) -> Value {
        self.operands(value)[index].value().expect("the opcode table lists a value here")
    }

    /// Operand `index`, which the opcode table says is a literal.
    #[inline(always)]
    pub fn literal(&self, value: Value, index: usize) -> u32 {
        self.operands(value)[index].literal().expect("the opcode table lists a literal here")
    }

    /// Each value of a phi with the block that it comes from.
    pub fn incoming(&self, phi: Value) -> impl Iterator<Item = (Value, Block)> {
        let pairs = self.operands(phi).chunks_exact(2);
        pairs.filter_map(|pair| Some((pair[0].value()?, pair[1].block()?)))
    }

    /// The targets of a block's last instruction, in its order and with its repeats.
    #[inline]
    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> {
        let operands = self[block].insts.last().map_or(&[][..], |&last| self.operands(last));
        operands.iter().filter_map(|operand| operand.block())
    }

    /// Changes an instruction and keeps its id, type and origin.
    #[inline(always)]
    pub fn rewrite(&mut self, value: Value, op: Op, operands: &[Operand]) {
        let inst = &mut self.insts[value.index()];
        inst.op = op;
        match inst.pooled() {
            Some(range) if range.len() == operands.len() => {
                self.pool[range].copy_from_slice(operands)
            }
            _ => inst.set_operands(operands, &mut self.pool),
        }
    }

    /// Records that `value` is gone. The caller takes it out of its block and, if there is a
    /// replacement, calls [`resolve_operands`](Self::resolve_operands) on its users.
    #[inline]
    pub fn remove(&mut self, value: Value, replacement: Option<Value>, reason: Reason) {
        self[value].remove(replacement, reason);
    }

    /// The last of the replacements of `value`.
    #[inline]
    pub fn resolve(&self, value: Value) -> Value {
        resolve(&self.insts, value)
    }

    #[inline(always)]
    pub fn resolve_operands(&mut self, value: Value) {
        let is_stale = |arg: Operand| arg.value().is_some_and(|arg| self[arg].op == Op::Removed);
        match self[value].short_operands() {
            Some(&[x, y, z]) if !is_stale(x) && !is_stale(y) && !is_stale(z) => {}
            _ => self.replace_operands(value),
        }
    }

    /// Whether two instructions have the same operation, flags, type and operands.
    #[inline(always)]
    pub fn are_alike(&self, one: Value, other: Value) -> bool {
        let (left, right) = (&self[one], &self[other]);
        left.head() == right.head()
            && match left.short_operands() {
                // Where two differ, it is most often in an index, which comes second.
                Some(&[x, y, z]) => {
                    (y, x, z) == (right.inline[1], right.inline[0], right.inline[2])
                }
                None => self.pooled_operands(left) == self.pooled_operands(right),
            }
    }

    /// As [`resolve_operands`](Self::resolve_operands), where one is known to be stale.
    #[inline(never)]
    pub fn replace_operands(&mut self, value: Value) {
        let insts = &mut self.insts[..];
        if let Some(range) = insts[value.index()].pooled() {
            return resolve_all(insts, &mut self.pool[range]);
        }
        for at in 0..INLINE {
            if let Operand::Value(arg) = insts[value.index()].inline[at]
                && let Some(replacement) = insts[arg.index()].replacement()
            {
                insts[value.index()].inline[at] = resolve(insts, replacement).into();
            }
        }
    }

    /// The constant of a scalar type with these bits. Equal constants are one value.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let small = (bits as u32).wrapping_add(1) as usize;
        match self.small_constants.get(small).filter(|_| ty == Type::U32) {
            None => self.intern_constant(ty, bits),
            Some(0) => {
                let value = self.add_constant(ty, bits);
                self.small_constants[small] = value.0 + 1;
                value
            }
            Some(known) => Value(known - 1),
        }
    }

    #[inline(never)]
    fn intern_constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = bits & ty.scalar().map_or(0, |scalar| scalar.mask());
        let next = Value::new(self.insts.len());
        let value = *self.constants.entry((ty, bits)).or_insert(next);
        if value == next { self.add_constant(ty, bits) } else { value }
    }

    #[inline(never)]
    fn add_constant(&mut self, ty: Type, bits: u64) -> Value {
        let [low, high] = [bits, bits >> 32].map(|word| Operand::Literal(word as u32));
        match ty.bits() {
            64 => self.add(Op::Constant, ty, &[low, high], Origin::NONE),
            _ => self.add(Op::Constant, ty, &[low], Origin::NONE),
        }
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        let next = Value::new(self.insts.len());
        let value = *self.undefined.entry(ty).or_insert(next);
        if value == next {
            self.add(Op::Undef, ty, &[], Origin::NONE);
        }
        value
    }

    /// The bits of a scalar constant, zero-extended.
    #[inline]
    pub fn constant_bits(&self, value: Value) -> Option<u64> {
        let inst = &self[value];
        match (inst.op, inst.inline) {
            (Op::Constant, [Operand::Literal(low), Operand::Literal(high), _]) => {
                Some(u64::from(high) << 32 | u64::from(low))
            }
            (Op::ConstantNull, _) if inst.ty.is_scalar() => Some(0),
            _ => None,
        }
    }

    /// An array type without explicit layout.
    pub fn array_type(&mut self, element: Type, length: u32) -> Type {
        let length = Some(self.constant(Type::U32, length.into()));
        self.types.intern(TypeDef::Array { element, length, stride: 0 })
    }

    /// The storage class and pointee of a pointer value.
    #[inline]
    pub fn pointer_type(&self, pointer: Value) -> Option<(StorageClass, Type)> {
        self.types.as_pointer(self[pointer].ty)
    }

    pub fn require(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }
}

#[inline(always)]
fn has_room<T>(items: &Vec<T>) -> bool {
    items.len() != items.capacity()
}

#[inline]
fn resolve(insts: &[Inst], mut value: Value) -> Value {
    while let Some(replacement) = insts[value.index()].replacement() {
        value = replacement;
    }
    value
}

#[inline(never)]
fn resolve_all(insts: &[Inst], operands: &mut [Operand]) {
    for operand in operands {
        if let Operand::Value(value) = operand {
            *value = resolve(insts, *value);
        }
    }
}

macro_rules! index_by {
    ($($id:ty => $field:ident: $data:ty;)*) => {$(
        impl Index<$id> for Module {
            type Output = $data;

            #[inline]
            fn index(&self, id: $id) -> &$data {
                &self.$field[id.index()]
            }
        }

        impl IndexMut<$id> for Module {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $data {
                &mut self.$field[id.index()]
            }
        }
    )*};
}

index_by! {
    Value => insts: Inst;
    Block => blocks: BlockData;
    Function => functions: FunctionData;
    DescriptorId => descriptors: Descriptor;
}
