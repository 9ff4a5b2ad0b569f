//! Appends instructions to a block, and stamps each with the current origin.

use std::ops::{Deref, DerefMut};

use rspirv::spirv::{Decoration, StorageClass};
use smallvec::SmallVec;

use super::inst::INLINE;
use super::{
    Annotation, Assumption, Block, Descriptor, DescriptorId, Flags, Function, Inst, Merge, Module,
    Name, Op, Operand, Operands, Origin, Text, Type, Typing, Value, by_op, literals, push_with,
};

/// It dereferences to its [`Module`]. Nothing is folded here, so a step shows what it really made.
///
/// The methods trust their caller: a lifter checks what it takes from a file before passing it on.
pub struct Builder<'m> {
    module: &'m mut Module,
    /// Stamped on everything made.
    pub origin: Origin,
    /// `PRECISE` and `RELAXED`, stamped on the float arithmetic that is made.
    pub flags: Flags,
    /// Where locals and newly entered blocks go.
    pub function: Function,
    /// Where instructions go. A pass that rebuilds a block takes its list, sets this, and
    /// [`keep`](Self::keep)s the instructions that stay.
    pub block: Block,
}

impl Deref for Builder<'_> {
    type Target = Module;

    #[inline]
    fn deref(&self) -> &Module {
        self.module
    }
}

impl DerefMut for Builder<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Module {
        self.module
    }
}

/// Functions, blocks and control flow.
impl<'m> Builder<'m> {
    pub fn new(module: &'m mut Module) -> Self {
        let (function, block) = (Function(0), Block(0));
        Self { module, origin: Origin::NONE, flags: Flags::empty(), function, block }
    }

    /// A function without blocks, which can be called before its body is built.
    pub fn declare_function(&mut self, result: Type, structured: bool) -> Function {
        self.module.add_function(result, structured, self.origin)
    }

    /// Makes the entry block of `function` and goes on there.
    pub fn begin_function(&mut self, function: Function) {
        self.function = function;
        let entry = self.new_block();
        self.enter(entry);
    }

    pub fn parameter(&mut self, ty: Type) -> Value {
        let value = self.declare(Op::FunctionParameter, ty, &[]);
        self.module[self.function].parameters.push(value);
        value
    }

    /// A block to branch to now and to [`enter`](Self::enter) later.
    pub fn new_block(&mut self) -> Block {
        self.module.add_block(self.origin)
    }

    /// Puts `block` last in the function and goes on there.
    pub fn enter(&mut self, block: Block) {
        self.module[self.function].blocks.push(block);
        self.module[block].origin = self.origin;
        // Growing from nothing would take several steps for all but the shortest blocks.
        let first = self.module.blocks.len() == 1;
        self.module[block].insts.reserve(if first { 128 } else { 14 });
        self.block = block;
    }

    pub fn set_merge(&mut self, merge: Merge) {
        self.module[self.block].merge = merge;
    }

    pub fn branch(&mut self, target: Block) {
        self.inst(Op::Branch, Type::VOID, &[target.into()]);
    }

    pub fn branch_if(&mut self, condition: Value, then: Block, otherwise: Block) {
        let operands = [condition.into(), then.into(), otherwise.into()];
        self.inst(Op::BranchConditional, Type::VOID, &operands);
    }

    /// Builds `if condition { body }` as a structured selection, and goes on after it.
    pub fn when<T>(&mut self, condition: Value, body: impl FnOnce(&mut Self) -> T) -> T {
        let (then, merge) = (self.new_block(), self.new_block());
        self.set_merge(Merge::selection(merge));
        self.branch_if(condition, then, merge);
        self.enter(then);
        let result = body(self);
        self.branch(merge);
        self.enter(merge);
        result
    }

    /// A phi of `block`. To fill it in later, give no inputs and then [`Module::rewrite`] it.
    #[inline]
    pub fn phi(&mut self, block: Block, ty: Type, inputs: &[(Value, Block)]) -> Value {
        let mut operands = SmallVec::<[Operand; 8]>::new();
        for &(value, from) in inputs {
            operands.push(value.into());
            operands.push(from.into());
        }
        let phi = self.declare(Op::Phi, ty, &operands);
        self.module[block].phis.push(phi);
        phi
    }
}

/// Instructions and constants.
impl Builder<'_> {
    /// A value that stands in no block.
    #[inline]
    pub fn declare(&mut self, op: Op, ty: Type, operands: &[Operand]) -> Value {
        self.module.add(op, ty, operands, self.origin)
    }

    /// Appends an instruction that exists already.
    #[inline]
    pub fn keep(&mut self, value: Value) {
        self.module[self.block].insts.push(value);
    }

    #[inline(always)]
    fn append(&mut self, op: Op, ty: Type, operands: &[Operand]) -> Value {
        static STAMPED: [Flags; Op::ALL.len()] = by_op!(|op| match (op, op.typing()) {
            (Op::Dot, _) | (_, Typing::Float) => Flags::all(),
            _ => Flags::empty(),
        });
        let flags = self.flags & STAMPED[op as usize];
        if operands.len() <= INLINE {
            let origin = self.origin;
            return self
                .module
                .append(self.block, || Inst { flags, ..Inst::short(op, ty, operands, origin) });
        }
        let value = self.module.add(op, ty, operands, self.origin);
        self.module[value].flags = flags;
        self.keep(value);
        value
    }

    #[inline(never)]
    pub fn inst(&mut self, op: Op, ty: Type, operands: &[Operand]) -> Value {
        self.append(op, ty, operands)
    }

    /// An instruction whose operands are all values.
    #[inline(never)]
    pub fn op<const N: usize>(&mut self, op: Op, ty: Type, args: [Value; N]) -> Value {
        self.append(op, ty, &args.map(Operand::Value))
    }

    /// As [`op`](Self::op), for a number of values that is not fixed.
    pub fn op_n(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        match *args {
            [first, second] => self.op(op, ty, [first, second]),
            [first, second, third] => self.op(op, ty, [first, second, third]),
            [first, second, third, fourth] => self.op(op, ty, [first, second, third, fourth]),
            _ => {
                self.inst(op, ty, &args.iter().map(|&arg| arg.into()).collect::<SmallVec<[_; 8]>>())
            }
        }
    }

    /// An operation whose result has the type of its first operand.
    #[inline]
    pub fn apply<const N: usize>(&mut self, op: Op, args: [Value; N]) -> Value {
        self.op(op, self.ty(args[0]), args)
    }

    /// A comparison of two scalars.
    #[inline]
    pub fn test(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.op(op, Type::BOOL, [left, right])
    }

    #[inline]
    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.op(Op::Select, self.ty(then), [condition, then, otherwise])
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.module[value].ty
    }

    #[inline]
    pub fn u32(&mut self, number: u32) -> Value {
        self.constant(Type::U32, number.into())
    }

    pub fn i32(&mut self, number: i32) -> Value {
        self.constant(Type::I32, number as u64)
    }

    pub fn f32(&mut self, number: f32) -> Value {
        self.constant(Type::F32, number.to_bits().into())
    }

    /// The nearest constant of a scalar float type.
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        let bits = match ty {
            Type::F16 => half::f16::from_f64(number).to_bits().into(),
            Type::F32 => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        };
        self.constant(ty, bits)
    }

    pub fn bool(&mut self, truth: bool) -> Value {
        self.constant(Type::BOOL, truth.into())
    }

    /// A vector, array or struct of constants.
    pub fn constant_composite(&mut self, ty: Type, parts: &[Value]) -> Value {
        let operands: SmallVec<[Operand; 4]> = parts.iter().map(|&part| part.into()).collect();
        self.module.add(Op::ConstantComposite, ty, &operands, Origin::NONE)
    }

    /// The same bits as another type. A value of that type is returned as it is.
    #[inline]
    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.op(Op::Bitcast, ty, [value]) }
    }

    /// One to four scalars of one type as a vector. One is returned as it is.
    pub fn vector(&mut self, parts: &[Value]) -> Value {
        match *parts {
            [scalar] => scalar,
            _ => self.op_n(Op::CompositeConstruct, self.ty(parts[0]).vector(parts.len()), parts),
        }
    }

    /// Part `index` of a composite. A scalar is returned as it is.
    pub fn extract(&mut self, composite: Value, index: u32) -> Value {
        match self.types.part(self.ty(composite), index) {
            Some(ty) => self.append(Op::CompositeExtract, ty, &[composite.into(), index.into()]),
            None => composite,
        }
    }
}

/// Variables, memory and descriptors.
impl Builder<'_> {
    /// A variable of the current function, or of the module for any class but `Function`.
    pub fn variable(&mut self, class: StorageClass, ty: Type, initial: Option<Value>) -> Value {
        let pointer = self.types.pointer(class, ty);
        let storage = Operand::Literal(class as u32);
        let variable = match initial {
            Some(initial) => self.declare(Op::Variable, pointer, &[storage, initial.into()]),
            None => self.declare(Op::Variable, pointer, &[storage]),
        };
        match class {
            StorageClass::Function => self.module[self.function].locals.push(variable),
            _ => self.variables.push(variable),
        }
        variable
    }

    /// A register of the current function, shown as `r3.y` for `('r', 3, Some(1))`. `bits` is the
    /// type that it has where its values meet: `U32`, or `BOOL` for a predicate.
    pub fn register(
        &mut self,
        bits: Type,
        file: char,
        number: u32,
        component: Option<u32>,
    ) -> Value {
        let name = [u32::from(file), number, component.unwrap_or(4)].map(Operand::Literal);
        let register = self.declare(Op::Register, bits, &name);
        self.module[self.function].locals.push(register);
        register
    }

    /// Loads a register, or a scalar through a pointer, as any type of the same width.
    #[inline]
    pub fn read(&mut self, place: Value, ty: Type) -> Value {
        if self[place].op == Op::Register {
            return self.op(Op::Load, ty, [place]);
        }
        let value = self.load(place);
        self.bitcast(value, ty)
    }

    /// Stores a value of any type of the same width in a register, or through a pointer.
    #[inline(always)]
    pub fn write(&mut self, place: Value, mut value: Value) {
        if self[place].op != Op::Register {
            value = self.bitcast(value, self.pointee(place).1);
        }
        self.store(place, value);
    }

    /// Loads through a pointer. Inputs and constant buffers are taken to be invariant.
    pub fn load(&mut self, pointer: Value) -> Value {
        use StorageClass::{Input, PushConstant, Uniform, UniformConstant};
        let (class, ty) = self.pointee(pointer);
        let is_fixed = matches!(class, Input | Uniform | UniformConstant | PushConstant);
        let (flags, origin) =
            (if is_fixed { Flags::INVARIANT } else { Flags::empty() }, self.origin);
        self.module.append(self.block, || Inst {
            flags,
            ..Inst::short(Op::Load, ty, &[pointer.into()], origin)
        })
    }

    #[inline(always)]
    pub fn store(&mut self, pointer: Value, value: Value) {
        self.append(Op::Store, Type::VOID, &[pointer.into(), value.into()]);
    }

    /// A pointer to a part of what `base` points to. Without indexes it is `base` itself.
    #[inline]
    pub fn chain(&mut self, base: Value, indexes: &[Value]) -> Value {
        match *indexes {
            [] => base,
            [index] => {
                let ty = self.chain_type(base, indexes);
                self.op(Op::AccessChain, ty, [base, index])
            }
            _ => self.long_chain(base, indexes),
        }
    }

    fn long_chain(&mut self, base: Value, indexes: &[Value]) -> Value {
        let (ty, mut args) = (self.chain_type(base, indexes), SmallVec::<[Value; 6]>::new());
        args.push(base);
        indexes.iter().for_each(|&index| args.push(index));
        self.op_n(Op::AccessChain, ty, &args)
    }

    fn chain_type(&mut self, base: Value, indexes: &[Value]) -> Type {
        let (class, mut ty) = self.pointee(base);
        for &index in indexes {
            let member = self.constant_bits(index).unwrap_or(0) as u32;
            ty = self.types.part(ty, member).expect("an index goes into a composite");
        }
        self.types.pointer(class, ty)
    }

    /// The storage class and pointee of a value that is known to be a pointer.
    pub fn pointee(&self, pointer: Value) -> (StorageClass, Type) {
        self.pointer_type(pointer).expect("memory is accessed through a pointer")
    }

    #[inline]
    pub fn descriptor(&mut self, descriptor: Descriptor) -> DescriptorId {
        let origin = self.origin;
        self.descriptors.push(Descriptor { origin, ..descriptor });
        DescriptorId::new(self.descriptors.len() - 1)
    }

    /// The handle of a descriptor. An array's `index` counts from its first element.
    pub fn handle(&mut self, id: DescriptorId, index: Option<Value>, non_uniform: bool) -> Value {
        let ty = self[id].ty;
        let Some(index) = index.filter(|_| self[id].is_array()) else {
            return self.append(Op::Handle, ty, &[id.0.into()]);
        };
        let handle = self.inst(Op::Handle, ty, &[id.0.into(), index.into()]);
        self[handle].flags.set(Flags::NON_UNIFORM, non_uniform);
        handle
    }

    /// A pointer to element `index` of a buffer handle that is seen as an array of `element`, a
    /// scalar or vector type. `class` is `Uniform` for a constant buffer, else `StorageBuffer`.
    pub fn buffer_element(
        &mut self,
        class: StorageClass,
        handle: Value,
        element: Type,
        index: Value,
    ) -> Value {
        let pointer = self.types.pointer(class, element);
        self.op(Op::BufferElement, pointer, [handle, index])
    }

    pub fn name(&mut self, target: impl Into<Operand>, text: impl Into<Text>) {
        push_with(&mut self.names, || Name {
            target: target.into(),
            member: None,
            text: text.into(),
        });
    }

    #[inline]
    pub fn decorate(&mut self, target: impl Into<Operand>, decoration: Decoration, words: &[u32]) {
        self.annotate(target.into(), None, decoration, words);
    }

    pub fn decorate_member(
        &mut self,
        ty: Type,
        member: u32,
        decoration: Decoration,
        words: &[u32],
    ) {
        self.annotate(ty.into(), Some(member), decoration, words);
    }

    #[inline(never)]
    fn annotate(
        &mut self,
        target: Operand,
        member: Option<u32>,
        decoration: Decoration,
        words: &[u32],
    ) {
        let origin = self.origin;
        let blank = Annotation { target, member, decoration, operands: Operands::new(), origin };
        self.annotations.push_mut(blank).operands = literals(words);
    }

    /// Records an assumption, unless the same one is there already.
    pub fn assume(&mut self, text: String) {
        if self.assumptions.iter().all(|assumption| assumption.text != text) {
            self.module.assumptions.push(Assumption { text, origin: self.origin });
        }
    }
}
