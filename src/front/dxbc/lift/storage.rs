//! A shader's own memory: temporaries, indexable temporaries, immediate constants and shared memory.

use compact_str::format_compact;
use rspirv::spirv::StorageClass;
use rustc_hash::FxHashMap;

use super::operands::ANY;
use super::{Lanes, Lifter, UNSET};
use crate::error::{Result, bail, ensure};
use crate::front::common::memory::guarded_index;
use crate::front::dxbc::operand::{File, Operand, lanes};
use crate::ir::{Block, Op, Origin, Type, Value, numbered};
use crate::spare::{self, SpareVec};

spare::items!([Temporary; 4]);

/// Direct3D's limit on temporaries, on one indexable temporary, and on immediate constants.
const MAX_ROWS: u32 = 4096;
/// Twice Direct3D's limit on all of shared memory.
const MAX_SHARED_BYTES: u64 = 1 << 16;

/// An indexable temporary or the immediate constants. It has a spare row, which takes every access
/// out of range, and among the constants is zero.
#[derive(Clone, Copy)]
struct Array {
    variable: Value,
    rows: u32,
    mask: u8,
}

/// It has no spare word, which could push it over a device's limit. Direct3D lets an access out of
/// range spoil all of shared memory.
#[derive(Clone, Copy)]
pub struct Shared {
    pub variable: Value,
    pub words: u32,
    pub stride: Option<u32>,
}

/// One component of a temporary.
#[derive(Clone, Copy)]
struct Temporary {
    /// Declared on first use.
    register: Value,
    /// What `block` last loaded from it or stored in it, so that the block need not load it again.
    /// That halves the lifted code, and leaves to `ssa` what crosses blocks.
    known: Value,
    block: Block,
}

const UNUSED: Temporary = Temporary { register: UNSET, known: UNSET, block: Block(u32::MAX) };

#[derive(Default)]
pub struct Storage {
    temporaries: SpareVec<[Temporary; 4]>,
    temporaries_origin: Option<Origin>,
    arrays: FxHashMap<u32, Array>,
    constants: Option<Array>,
    shared: FxHashMap<u32, Shared>,
}

impl Storage {
    /// Each phase of a hull shader has temporaries of its own.
    pub fn forget_temporaries(&mut self) {
        self.temporaries.clear();
        self.arrays.clear();
    }
}

impl Lifter<'_> {
    pub(super) fn declare_temporaries(&mut self, count: u32) -> Result<()> {
        ensure!(count <= MAX_ROWS, "{count} temporaries are more than the limit of {MAX_ROWS}");
        let known = self.storage.temporaries.len();
        self.storage.temporaries.resize(known.max(count.min(64) as usize), [UNUSED; 4]);
        if self.functions.is_open() {
            let function = self.b.function;
            self.b[function].locals.reserve(4 * count.min(16) as usize);
        }
        self.storage.temporaries_origin = Some(self.b.origin);
        Ok(())
    }

    /// The number of the temporary that an operand names.
    #[inline(always)]
    fn temporary(&mut self, operand: &Operand) -> Result<usize> {
        let number = operand.words[0] as usize;
        if number >= self.storage.temporaries.len() || operand.relative(0).is_some() {
            self.add_temporary(operand)?;
        }
        Ok(number)
    }

    #[cold]
    fn add_temporary(&mut self, operand: &Operand) -> Result<()> {
        let number = operand.words[0];
        ensure!(number < MAX_ROWS && operand.relative(0).is_none(), "there is no such temporary");
        self.storage.temporaries.resize(number as usize + 1, [UNUSED; 4]);
        Ok(())
    }

    #[inline(always)]
    fn register(&mut self, number: usize, component: usize) -> Value {
        match self.storage.temporaries[number][component].register {
            UNSET => self.declare_register(number, component),
            register => register,
        }
    }

    #[inline(never)]
    fn declare_register(&mut self, number: usize, component: usize) -> Value {
        let user = self.b.origin;
        self.b.origin = self.storage.temporaries_origin.unwrap_or(user);
        let register = self.new_register('r', number as u32, component);
        (self.storage.temporaries[number][component].register, self.b.origin) = (register, user);
        register
    }

    #[inline(always)]
    fn remember(&mut self, number: usize, component: usize, value: Value) {
        // A call may change any temporary.
        if !self.program.has_subroutines {
            let temporary = &mut self.storage.temporaries[number][component];
            (temporary.block, temporary.known) = (self.b.block, value);
        }
    }

    #[inline(always)]
    pub(super) fn read_temporary(
        &mut self,
        operand: &Operand,
        needed: u8,
        ty: Type,
        values: &mut Lanes,
    ) -> Result<()> {
        let number = self.temporary(operand)?;
        for component in lanes(needed & 0xf).map(|component| component & 3) {
            let Temporary { block, known, .. } = self.storage.temporaries[number][component];
            values[component] = match ty {
                _ if block != self.b.block => self.load_temporary(number, component, ty),
                ANY => known,
                _ => self.b.bitcast(known, ty),
            };
        }
        Ok(())
    }

    #[inline(never)]
    fn load_temporary(&mut self, number: usize, component: usize, ty: Type) -> Value {
        let register = self.register(number, component);
        let value = self.b.read(register, if ty == ANY { Type::U32 } else { ty });
        self.remember(number, component, value);
        value
    }

    #[inline(never)]
    pub(super) fn write_temporary(&mut self, operand: &Operand, values: Lanes) -> Result<()> {
        let number = self.temporary(operand)?;
        for lane in lanes(operand.mask & 0xf).map(|lane| lane & 3) {
            let temporary = &mut self.storage.temporaries[number][lane];
            if temporary.register == UNSET || self.program.has_subroutines {
                self.write_unusual_temporary(number, lane, values[lane]);
            } else {
                (temporary.block, temporary.known) = (self.b.block, values[lane]);
                self.b.store(temporary.register, values[lane]);
            }
        }
        Ok(())
    }

    /// One that is not declared yet, or is a variable.
    #[inline(never)]
    fn write_unusual_temporary(&mut self, number: usize, component: usize, value: Value) {
        let register = self.register(number, component);
        self.b.write(register, value);
        self.remember(number, component, value);
    }

    /// Subroutines share their caller's registers, which must then be variables of the module.
    pub(super) fn new_register(&mut self, file: char, number: u32, component: usize) -> Value {
        if !self.program.has_subroutines {
            return self.b.register(Type::U32, file, number, Some(component as u32));
        }
        let variable = self.b.variable(StorageClass::Private, Type::U32, None);
        self.b
            .name(variable, format_compact!("{file}{number}_{}", ['x', 'y', 'z', 'w'][component]));
        variable
    }

    pub(super) fn declare_array(&mut self, number: u32, rows: u32, columns: u32) -> Result<()> {
        ensure!(self.functions.is_open(), "x{number} is in no phase of the hull shader");
        ensure!(
            rows <= MAX_ROWS && (1..=4).contains(&columns),
            "x{number} has {rows} rows of {columns} components; the limit is {MAX_ROWS} of 4"
        );
        let ty = self.b.array_type(Type::U32.vector(columns as usize), rows + 1);
        let shared = self.program.has_subroutines;
        let class = if shared { StorageClass::Private } else { StorageClass::Function };
        let variable = self.b.variable(class, ty, None);
        self.b.name(variable, numbered("x", number));
        self.storage.arrays.insert(number, Array { variable, rows, mask: (1 << columns) - 1 });
        Ok(())
    }

    pub(super) fn declare_constants(&mut self, words: &[u32]) -> Result<()> {
        let (rows, rest) = words.as_chunks::<4>();
        ensure!(
            rest.is_empty() && rows.len() <= MAX_ROWS as usize,
            "an immediate constant buffer is up to {MAX_ROWS} rows of 4 words, not {} words",
            words.len()
        );
        let (b, row_type) = (&mut self.b, Type::U32.vector(4));
        let values = rows.iter().chain([&[0; 4]]).map(|row| {
            let parts = row.map(|bits| b.u32(bits));
            b.constant_composite(row_type, &parts)
        });
        let values: Vec<_> = values.collect();
        let ty = b.array_type(row_type, values.len() as u32);
        let initial = b.constant_composite(ty, &values);
        let variable = b.variable(StorageClass::Private, ty, Some(initial));
        b.name(variable, "icb");
        self.storage.constants = Some(Array { variable, rows: rows.len() as u32, mask: 0xf });
        Ok(())
    }

    /// The array of an operand, and the row that it means.
    fn array_row(&mut self, operand: &Operand) -> Result<(Array, Value)> {
        let number = operand.words[0];
        let (array, axis) = match (operand.file, self.storage.constants) {
            (File::ImmediateConstantBuffer, Some(constants)) => (constants, 0),
            (File::ImmediateConstantBuffer, None) => bail!("icb is not declared"),
            _ if let Some(&array) = self.storage.arrays.get(&number) => (array, 1),
            _ => bail!("x{number} is not declared"),
        };
        let row = self.index(operand, axis)?;
        Ok((array, guarded_index(&mut self.b, row, array.rows)))
    }

    pub(super) fn read_array(&mut self, operand: &Operand, needed: u8) -> Result<Lanes> {
        let (array, row) = self.array_row(operand)?;
        let pointer = self.b.chain(array.variable, &[row]);
        let whole = self.b.load(pointer);
        Ok(self.split(whole, needed))
    }

    pub(super) fn write_array(&mut self, operand: &Operand, values: Lanes) -> Result<()> {
        let (array, row) = self.array_row(operand)?;
        let b = &mut self.b;
        if operand.mask & array.mask == array.mask {
            let columns = array.mask.count_ones() as usize;
            let mut parts = values;
            parts[..columns].iter_mut().for_each(|part| *part = b.bitcast(*part, Type::U32));
            let (pointer, whole) = (b.chain(array.variable, &[row]), b.vector(&parts[..columns]));
            b.op(Op::Store, Type::VOID, [pointer, whole]);
            return Ok(());
        }
        for lane in lanes(operand.mask & array.mask) {
            let column = b.u32(lane as u32);
            let pointer = b.chain(array.variable, &[row, column]);
            b.write(pointer, values[lane]);
        }
        Ok(())
    }

    /// `count` structures of `stride` bytes, or `count` bytes.
    pub(super) fn declare_shared(
        &mut self,
        number: u32,
        stride: Option<u32>,
        count: u32,
    ) -> Result<()> {
        let bytes = u64::from(stride.unwrap_or(1)) * u64::from(count);
        ensure!(
            (4..=MAX_SHARED_BYTES).contains(&bytes),
            "g{number} has {bytes} bytes, which is not from 4 to the limit of {MAX_SHARED_BYTES}"
        );
        let words = bytes.div_ceil(4) as u32;
        let ty = self.b.array_type(Type::U32, words);
        let variable = self.b.variable(StorageClass::Workgroup, ty, None);
        self.b.name(variable, numbered("g", number));
        self.storage.shared.insert(number, Shared { variable, words, stride });
        Ok(())
    }

    pub(super) fn shared(&self, operand: &Operand) -> Result<Shared> {
        match self.storage.shared.get(&operand.words[0]) {
            Some(&shared) => Ok(shared),
            None => bail!("g{} is not declared", operand.words[0]),
        }
    }
}
