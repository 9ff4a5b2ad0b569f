//! Writes a compute shader of one function as bare bitcode, without abbreviations.
//!
//! The shader reads its inputs from the raw buffer `t0`, and appends its results to `u0`.

use serde_json::json;
use shaderscope::exec::Settings;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ty {
    Void,
    Int(u64),
    Float(u64),
    Pointer(&'static Ty),
    Array(u64, &'static Ty),
    Struct(&'static str, &'static [Ty]),
}

pub const BOOL: Ty = Ty::Int(1);
pub const I8: Ty = Ty::Int(8);
pub const I16: Ty = Ty::Int(16);
pub const I32: Ty = Ty::Int(32);
pub const I64: Ty = Ty::Int(64);
pub const F32: Ty = Ty::Float(32);
pub const F64: Ty = Ty::Float(64);
pub const HANDLE: Ty = Ty::Struct("dx.types.Handle", &[Ty::Pointer(&I8)]);
pub const PAIR: Ty = Ty::Struct("dx.types.twoi32", &[I32, I32]);
const LOADED: Ty = Ty::Struct("dx.types.ResRet.i32", &[I32; 5]);

/// The codes of the records that tests write themselves.
pub const BINOP: u64 = 2;
pub const CAST: u64 = 3;
pub const BR: u64 = 11;
pub const SWITCH: u64 = 12;
pub const PHI: u64 = 16;
pub const ALLOCA: u64 = 19;
pub const LOAD: u64 = 20;
pub const CMP: u64 = 28;
pub const SELECT: u64 = 29;
pub const GEP: u64 = 43;
pub const STORE: u64 = 44;
const RET: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Val {
    /// The entry point is function 0.
    Function(usize),
    Constant(usize),
    Local(usize),
}

/// An operand of a record.
#[derive(Clone, Copy)]
pub enum Field {
    Raw(u64),
    Type(Ty),
    Relative(Val),
    Absolute(Val),
    Signed(Val),
}

use Field::{Absolute, Raw, Relative, Signed, Type};

type Record = (u64, Vec<u64>);

#[derive(Default)]
struct Bits(Vec<bool>);

impl Bits {
    fn fixed(&mut self, value: u64, width: u32) {
        self.0.extend((0..width).map(|bit| value >> bit & 1 != 0));
    }

    fn vbr(&mut self, mut value: u64, width: u32) {
        let more = 1 << (width - 1);
        while value >= more {
            self.fixed((value % more) | more, width);
            value /= more;
        }
        self.fixed(value, width);
    }

    fn records(&mut self, records: &[Record]) {
        for (code, operands) in records {
            self.fixed(3, 2);
            let header = [*code, operands.len() as u64];
            header.iter().chain(operands).for_each(|&number| self.vbr(number, 6));
        }
    }

    fn align(&mut self) {
        self.0.resize(self.0.len().next_multiple_of(32), false);
    }

    fn block(&mut self, id: u64, fill: impl FnOnce(&mut Self)) {
        let mut inner = Self::default();
        fill(&mut inner);
        inner.fixed(0, 2);
        inner.align();
        self.fixed(1, 2);
        self.vbr(id, 8);
        self.vbr(2, 4);
        self.align();
        self.fixed(inner.0.len() as u64 / 32, 32);
        self.0.extend(inner.0);
    }
}

fn characters(text: &str) -> Vec<u64> {
    text.bytes().map(u64::from).collect()
}

fn rotated(number: i64) -> u64 {
    number.unsigned_abs() << 1 | u64::from(number < 0)
}

#[derive(Clone, Default)]
pub struct Shader {
    types: Vec<Ty>,
    /// The name, the result and the parameters.
    functions: Vec<(String, Ty, Vec<Ty>)>,
    /// Without bits, `undef`.
    constants: Vec<(Ty, Option<u64>)>,
    locals: Vec<Ty>,
    /// Each record, with how many values the function has defined before it.
    code: Vec<(u64, Vec<Field>, usize)>,
    inputs: Vec<u32>,
    outputs: u64,
}

/// Code.
impl Shader {
    pub fn new() -> Self {
        Self { functions: vec![("main".into(), Ty::Void, Vec::new())], ..Self::default() }
    }

    fn intern_constant(&mut self, constant: (Ty, Option<u64>)) -> Val {
        Val::Constant(self.constants.iter().position(|&known| known == constant).unwrap_or_else(
            || {
                self.constants.push(constant);
                self.constants.len() - 1
            },
        ))
    }

    pub fn constant(&mut self, ty: Ty, bits: u64) -> Val {
        self.intern_constant((ty, Some(bits)))
    }

    pub fn undef(&mut self, ty: Ty) -> Val {
        self.intern_constant((ty, None))
    }

    fn ty(&self, value: Val) -> Ty {
        match value {
            Val::Function(_) => Ty::Void,
            Val::Constant(index) => self.constants[index].0,
            Val::Local(index) => self.locals[index],
        }
    }

    /// The value that the instruction `after` results from now will give.
    pub fn ahead(&self, after: usize) -> Val {
        Val::Local(self.locals.len() + after)
    }

    pub fn record(&mut self, code: u64, gives: Ty, fields: &[Field]) -> Val {
        let result = self.ahead(0);
        self.code.push((code, fields.to_vec(), self.locals.len()));
        self.locals.extend((gives != Ty::Void).then_some(gives));
        result
    }

    pub fn binary(&mut self, op: u64, left: Val, right: Val) -> Val {
        self.record(BINOP, self.ty(left), &[Relative(left), Relative(right), Raw(op)])
    }

    pub fn cast(&mut self, op: u64, value: Val, to: Ty) -> Val {
        self.record(CAST, to, &[Relative(value), Type(to), Raw(op)])
    }

    pub fn compare(&mut self, predicate: u64, left: Val, right: Val) -> Val {
        self.record(CMP, BOOL, &[Relative(left), Relative(right), Raw(predicate)])
    }

    pub fn extract(&mut self, whole: Val, index: usize) -> Val {
        let Ty::Struct(_, members) = self.ty(whole) else { panic!("not a struct") };
        self.record(26, members[index], &[Relative(whole), Raw(index as u64)])
    }

    pub fn phi(&mut self, ty: Ty, inputs: &[(Val, u64)]) -> Val {
        let pairs = inputs.iter().flat_map(|&(value, block)| [Signed(value), Raw(block)]);
        self.record(PHI, ty, &[Type(ty)].into_iter().chain(pairs).collect::<Vec<_>>())
    }

    pub fn branch(&mut self, target: u64) {
        self.record(BR, Ty::Void, &[Raw(target)]);
    }

    pub fn branch_if(&mut self, condition: Val, then: u64, otherwise: u64) {
        self.record(BR, Ty::Void, &[Raw(then), Raw(otherwise), Relative(condition)]);
    }

    pub fn call(&mut self, function: usize, gives: Ty, arguments: &[Val]) -> Val {
        let values = [Val::Function(function)].into_iter().chain(arguments.iter().copied());
        let fields: Vec<_> = [Raw(0), Raw(0)].into_iter().chain(values.map(Relative)).collect();
        self.record(34, gives, &fields)
    }

    /// Calls a `dx.op` operation.
    pub fn op(&mut self, opcode: u64, gives: Ty, arguments: &[Val]) -> Val {
        let arguments = [&[self.constant(I32, opcode)], arguments].concat();
        let parameters = arguments.iter().map(|&argument| self.ty(argument)).collect();
        self.functions.push((format!("dx.op.test{}", self.functions.len()), gives, parameters));
        self.call(self.functions.len() - 1, gives, &arguments)
    }

    /// The handle of a register. Class 0 has the buffers `t0[4]` and the texture `t4`, class 1 has
    /// `u0`, and class 3 has `s0`.
    pub fn handle(&mut self, class: u64, register: u64) -> Val {
        let arguments = [(I8, class), (I32, register / 4), (I32, register), (BOOL, 0)];
        let arguments = arguments.map(|(ty, bits)| self.constant(ty, bits));
        self.op(57, HANDLE, &arguments)
    }

    pub fn load_word(&mut self, handle: Val, index: u64) -> Val {
        let arguments = [handle, self.constant(I32, 4 * index), self.undef(I32)];
        let loaded = self.op(68, LOADED, &arguments);
        self.extract(loaded, 0)
    }

    /// A value that the translation cannot know.
    pub fn input(&mut self, ty: Ty, bits: u64) -> Val {
        let handle = self.handle(0, 0);
        let [low, high] = [bits as u32, (bits >> 32) as u32].map(|word| {
            self.inputs.push(word);
            let word = self.load_word(handle, self.inputs.len() as u64 - 1);
            self.cast(1, word, I64)
        });
        let count = self.constant(I64, 32);
        let high = self.binary(7, high, count);
        let whole = self.binary(11, high, low);
        let (Ty::Int(width) | Ty::Float(width)) = ty else { panic!("not a number") };
        let narrow = if width == 64 { whole } else { self.cast(0, whole, Ty::Int(width)) };
        self.cast(11, narrow, ty)
    }

    /// Appends the bits of a number to the results.
    pub fn output(&mut self, value: Val) {
        let (Ty::Int(width) | Ty::Float(width)) = self.ty(value) else { panic!("not a number") };
        let bits = self.cast(11, value, Ty::Int(width));
        let bits = if width == 64 { bits } else { self.cast(1, bits, I64) };
        let (handle, offset) = (self.handle(1, 0), self.constant(I32, 8 * self.outputs));
        let (none, rest, mask) = (self.undef(I32), self.undef(I64), self.constant(I8, 1));
        let alignment = self.constant(I32, 8);
        self.op(140, Ty::Void, &[handle, offset, none, bits, rest, rest, rest, mask, alignment]);
        self.outputs += 1;
    }

    /// What it outputs, which must be the same at every step. `t0[1]` counts from 11; the levels of `t4`
    /// count from 0 and from 100.
    #[track_caller]
    pub fn results(&self) -> Vec<u64> {
        let resources = json!({
            "t0[0]": {"u32": self.inputs},
            "t0[1]": {"u32": [11, 12, 13]},
            "t4": {"f32": (0..16).chain(100..104).collect::<Vec<_>>(), "size": [4, 4], "levels": 2},
            "s0": {"sampler": {}},
            "u0": {"zeros": 2 * self.outputs},
        });
        let inputs = json!({"dispatch": [1, 1, 1], "resources": resources});
        let [lifted, emitted] = super::outcomes(&self.bytes(), inputs, &Settings::default());
        let words = lifted.words("u0");
        assert_eq!(words, emitted.words("u0"));
        words.chunks(2).map(|pair| u64::from(pair[0]) | u64::from(pair[1]) << 32).collect()
    }
}

/// Bitcode.
impl Shader {
    fn type_id(&mut self, ty: Ty) -> u64 {
        let parts = match ty {
            Ty::Pointer(part) | Ty::Array(_, part) => std::slice::from_ref(part),
            Ty::Struct(_, members) => members,
            _ => &[],
        };
        for &part in parts {
            self.type_id(part);
        }
        self.types.iter().position(|&known| known == ty).unwrap_or_else(|| {
            self.types.push(ty);
            self.types.len() - 1
        }) as u64
    }

    fn id(&self, value: Val) -> u64 {
        (match value {
            Val::Function(index) => index,
            Val::Constant(index) => self.functions.len() + index,
            Val::Local(index) => self.functions.len() + self.constants.len() + index,
        }) as u64
    }

    fn metadata(&mut self) -> Vec<Record> {
        let mut records: Vec<Record> = Vec::new();
        // Gives the id plus one, as tuples have it.
        let mut add = |code, operands: Vec<u64>| {
            records.push((code, operands));
            records.len() as u64
        };
        let [zero, one, two, four, six, float, raw] = [0, 1, 2, 4, 6, 9, 11].map(|number| {
            let value = self.constant(I32, number);
            add(2, vec![0, self.id(value)])
        });
        let (target, name, main) =
            (add(1, characters("cs")), add(1, characters("main")), add(2, vec![0, 0]));
        let model = add(3, vec![target, six, six]);
        let srv = add(3, vec![zero, 0, 0, zero, zero, four, raw, zero, 0]);
        let uav = add(3, vec![zero, 0, 0, zero, zero, one, raw, zero, zero, zero, 0]);
        let texel = add(3, vec![zero, float]);
        let texture = add(3, vec![one, 0, 0, zero, four, one, two, zero, texel]);
        let sampler = add(3, vec![zero, 0, 0, zero, zero, one, zero, 0]);
        let lists = vec![add(3, vec![srv, texture]), add(3, vec![uav]), 0, add(3, vec![sampler])];
        let (resources, threads) = (add(3, lists), add(3, vec![one; 3]));
        let properties = add(3, vec![four, threads]);
        let entry = add(3, vec![main, name, 0, resources, properties]);
        for (name, node) in
            [("shaderModel", model), ("resources", resources), ("entryPoints", entry)]
        {
            records.extend([(4, characters(&format!("dx.{name}"))), (10, vec![node - 1])]);
        }
        records
    }

    fn body(&mut self) -> Vec<Record> {
        let blocks =
            self.code.iter().filter(|record| [RET, BR, SWITCH].contains(&record.0)).count();
        let mut records = vec![(1, vec![blocks as u64])];
        for (code, fields, before) in self.code.clone() {
            let next = self.id(Val::Local(before)) as i64;
            let operands = fields.into_iter().map(|field| match field {
                Raw(number) => number,
                Type(ty) => self.type_id(ty),
                Relative(value) => u64::from((next - self.id(value) as i64) as u32),
                Absolute(value) => self.id(value),
                Signed(value) => rotated(next - self.id(value) as i64),
            });
            records.push((code, operands.collect()));
        }
        records
    }

    fn constant_records(&mut self) -> Vec<Record> {
        let records = self.constants.clone().into_iter().flat_map(|(ty, bits)| {
            let constant = match (ty, bits) {
                (_, None) => (3, Vec::new()),
                (Ty::Float(_), Some(bits)) => (6, vec![bits]),
                (_, Some(bits)) => (4, vec![rotated(bits as i64)]),
            };
            [(1, vec![self.type_id(ty)]), constant]
        });
        records.collect()
    }

    /// The types, which end with one for each function, and the functions.
    fn declarations(&mut self) -> [Vec<Record>; 2] {
        let signatures = self.functions.clone().into_iter().map(|(_, result, parameters)| {
            let types = [result].into_iter().chain(parameters).map(|ty| self.type_id(ty));
            (21, [0].into_iter().chain(types).collect())
        });
        let (signatures, mut types): (Vec<Record>, Vec<Record>) =
            (signatures.collect(), Vec::new());
        for ty in self.types.clone() {
            let record = match ty {
                Ty::Void => (2, Vec::new()),
                Ty::Int(width) => (7, vec![width]),
                Ty::Float(width) => (if width == 64 { 4 } else { 3 }, Vec::new()),
                Ty::Pointer(&pointee) => (8, vec![self.type_id(pointee), 0]),
                Ty::Array(length, &element) => (11, vec![length, self.type_id(element)]),
                Ty::Struct(name, members) => {
                    types.push((19, characters(name)));
                    (
                        20,
                        [0].into_iter().chain(members.iter().map(|&it| self.type_id(it))).collect(),
                    )
                }
            };
            types.push(record);
        }
        let function =
            |index: u64| (8, vec![self.types.len() as u64 + index, 0, index.min(1), 0, 0]);
        let functions = (0..signatures.len() as u64).map(function).collect();
        [[types, signatures].concat(), functions]
    }

    /// The file, with a return at the end of the code.
    pub fn bytes(&self) -> Vec<u8> {
        let mut shader = self.clone();
        shader.record(RET, Ty::Void, &[]);
        let (metadata, body) = (shader.metadata(), shader.body());
        let (constants, [types, functions]) = (shader.constant_records(), shader.declarations());
        let names = shader.functions.iter().zip(0..);
        let names: Vec<_> =
            names.map(|(it, id)| (1, [vec![id], characters(&it.0)].concat())).collect();
        let mut bits = Bits::default();
        bits.fixed(0xdec0_4342, 32);
        bits.block(8, |module| {
            module.records(&[(1, vec![1])]);
            module.block(17, |block| block.records(&types));
            module.records(&functions);
            for (id, records) in [(11, constants), (15, metadata), (14, names), (12, body)] {
                module.block(id, |block| block.records(&records));
            }
        });
        bits.0
            .chunks(8)
            .map(|byte| byte.iter().rev().fold(0, |high, &bit| high << 1 | u8::from(bit)))
            .collect()
    }
}
