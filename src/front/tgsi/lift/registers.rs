//! Reads sources and writes results, whatever their file.

use rspirv::spirv::StorageClass;
use rustc_hash::FxHashMap;

use super::{Channels, Lifter, UNUSED};
use crate::error::{Result, error};
use crate::front::common::arithmetic::{offset_index, saturate};
use crate::front::common::memory::guarded_index;
use crate::front::tgsi::names::File;
use crate::front::tgsi::opcode::Kind;
use crate::front::tgsi::syntax::{Declaration, Index, Indirect, Operand, channels, first_channels};
use crate::ir::{Op, Origin, Type, Value};

const VEC4: Type = Type::U32.vector(4);

/// All of it is made on first use.
#[derive(Default)]
pub struct Registers {
    temporaries: Vec<Channels>,
    addresses: Vec<Channels>,
    /// The variables of indexed TEMP arrays by id.
    arrays: FxHashMap<u16, Array>,
    immediates: Option<Value>,
    read_rounded: bool,
}

/// It has a spare element after its registers, which an index out of range gets.
#[derive(Clone, Copy)]
struct Array {
    variable: Value,
    first: u32,
    length: u32,
}

/// A register whose indexes have been worked out.
#[derive(Clone, Copy)]
enum Place {
    /// Each channel is a register of the IR.
    Scalars(File, u32),
    /// A pointer to four words.
    Element(Value),
    Loaded(Value),
    Immediate([u32; 4]),
    Varying(super::varyings::Access),
}

impl<'a> Lifter<'a> {
    /// The channels of `mask`, swizzled and with their modifiers. A wide value takes two channels
    /// and stands in the first of them.
    pub(super) fn read(&mut self, source: &Operand, mask: u8, kind: Kind) -> Result<Channels> {
        let place = self.place(source)?;
        let modified = source.negate || source.absolute;
        let ty = if kind == Kind::Any && modified { Type::F32 } else { kind.ty() };
        let (mut values, mut by_component) = ([UNUSED; 4], [UNUSED; 4]);
        for channel in channels(mask) {
            let component = usize::from(source.swizzle[channel]);
            values[channel] = if kind.is_wide() {
                let high = source.swizzle[channel | 1].into();
                let halves =
                    [self.fetch(place, component, Type::U32)?, self.fetch(place, high, Type::U32)?];
                let value = self.join(halves, ty);
                self.modified(source, value)
            } else {
                if by_component[component] == UNUSED {
                    let value = self.fetch(place, component, ty)?;
                    let value = self.modified(source, value);
                    by_component[component] = self.b.bitcast(value, kind.ty());
                }
                by_component[component]
            };
        }
        Ok(values)
    }

    pub(super) fn read_channel(
        &mut self,
        source: &Operand,
        channel: usize,
        kind: Kind,
    ) -> Result<Value> {
        Ok(self.read(source, 1 << channel, kind)?[channel])
    }

    /// The first `count` channels as a vector.
    pub(super) fn read_vector(
        &mut self,
        source: &Operand,
        count: usize,
        kind: Kind,
    ) -> Result<Value> {
        let values = self.read(source, first_channels(count), kind)?;
        Ok(self.b.vector(&values[..count]))
    }

    /// Writes the channels of the result's mask that have a value.
    pub(super) fn write(
        &mut self,
        result: &Operand,
        mut values: Channels,
        clamp: bool,
    ) -> Result<()> {
        if result.file == File::Null {
            return Ok(());
        }
        if !matches!(result.file, File::Temporary | File::Address | File::Output) {
            return Err(self.at(result, error!("{} cannot be written", result.file)));
        }
        let place = self.place(result)?;
        for channel in channels(result.mask) {
            let mut value = values[channel];
            if value == UNUSED {
                continue;
            }
            let wide = self.b.ty(value).bits() == 64;
            if clamp {
                value = self.b.bitcast(value, if wide { Type::F64 } else { Type::F32 });
                value = saturate(&mut self.b, value);
            }
            if wide {
                let halves = self.b.bitcast(value, Type::U32.vector(2));
                values[channel | 1] = UNUSED;
                for half in 0..2 {
                    let word = self.b.extract(halves, half as u32);
                    self.put(place, channel | half, word)?;
                }
            } else {
                self.put(place, channel, value)?;
            }
        }
        Ok(())
    }

    fn join(&mut self, halves: [Value; 2], ty: Type) -> Value {
        if let [Some(low), Some(high)] = halves.map(|half| self.b.constant_bits(half)) {
            return self.b.constant(ty, high << 32 | low);
        }
        let halves = self.b.vector(&halves);
        self.b.bitcast(halves, ty)
    }

    pub(super) fn modified(&mut self, source: &Operand, mut value: Value) -> Value {
        let float = self.b.ty(value).is_float();
        if source.absolute {
            value = self.b.apply(if float { Op::FAbs } else { Op::SAbs }, [value]);
        }
        if source.negate {
            value = self.b.apply(if float { Op::FNegate } else { Op::SNegate }, [value]);
        }
        value
    }

    fn fetch(&mut self, place: Place, component: usize, ty: Type) -> Result<Value> {
        Ok(match place {
            Place::Immediate(words) => self.b.constant(ty, words[component].into()),
            Place::Loaded(vector) => {
                let word = self.b.extract(vector, component as u32);
                self.b.bitcast(word, ty)
            }
            Place::Varying(access) => self.read_varying(access, component, ty)?,
            Place::Scalars(file, register) => {
                let scalar = self.scalar(file, register, component);
                self.b.read(scalar, ty)
            }
            Place::Element(element) => {
                let pointer = self.component_of(element, component);
                self.b.read(pointer, ty)
            }
        })
    }

    fn put(&mut self, place: Place, channel: usize, value: Value) -> Result<()> {
        let target = match place {
            Place::Varying(access) => return self.write_varying(access, channel, value),
            Place::Scalars(file, register) => self.scalar(file, register, channel),
            Place::Element(element) => self.component_of(element, channel),
            Place::Loaded(_) | Place::Immediate(_) => return Err(error!("a constant is written")),
        };
        self.b.write(target, value);
        Ok(())
    }

    fn component_of(&mut self, vector: Value, component: usize) -> Value {
        let component = self.b.u32(component as u32);
        self.b.chain(vector, &[component])
    }

    fn place(&mut self, operand: &Operand) -> Result<Place> {
        let (file, register) = (operand.file, operand.index.offset as u32);
        let direct = operand.index.indirect.is_none();
        match file {
            File::Input | File::Output | File::SystemValue => {
                self.locate_varying(operand).map(Place::Varying)
            }
            File::Constant => self.constant_vector(operand).map(Place::Loaded),
            _ if operand.dimension.is_some() => {
                Err(self.at(operand, error!("{file} takes one index")))
            }
            File::Temporary if !self.usage.indexed_arrays.is_empty() => self.temporary(operand),
            File::Temporary | File::Address if direct => {
                self.declaration(operand, register).map(|_| Place::Scalars(file, register))
            }
            File::Immediate if direct => self.immediate(operand),
            File::Immediate => self.indexed_immediate(operand.index),
            _ => Err(self.at(operand, error!("{operand} has no value"))),
        }
    }

    #[inline]
    pub(super) fn declaration(&self, operand: &Operand, register: u32) -> Result<&'a Declaration> {
        let missing = || self.at(operand, error!("{}[{register}] is not declared", operand.file));
        self.declared.get(operand.file, register).ok_or_else(missing)
    }

    /// The declaration with the id that an indirect operand names.
    pub(super) fn declared_array(&self, operand: &Operand) -> Result<&'a Declaration> {
        let is_named =
            |found: &&Declaration| (found.file, found.array) == (operand.file, operand.array);
        let at_offset =
            self.declared.get(operand.file, operand.index.offset as u32).filter(is_named);
        at_offset.or_else(|| self.program.declarations.iter().find(is_named)).ok_or_else(|| {
            self.at(operand, error!("{} has no ARRAY({})", operand.file, operand.array))
        })
    }

    /// The value of an index, less `first`.
    pub(super) fn index(&mut self, index: Index, first: u32) -> Result<Value> {
        let address = match index.indirect {
            Some(Indirect { file, register, component }) => {
                let source = Operand::new(file, u32::from(register));
                Some(self.read_channel(&source, component.into(), Kind::Int)?)
            }
            None => None,
        };
        Ok(offset_index(&mut self.b, address, (index.offset as u32).wrapping_sub(first)))
    }

    fn scalar(&mut self, file: File, register: u32, component: usize) -> Value {
        let (letter, table) = match file {
            File::Address => ('a', &mut self.registers.addresses),
            _ => ('r', &mut self.registers.temporaries),
        };
        if table.is_empty() {
            table.resize(self.declared.count(file) as usize, [UNUSED; 4]);
        }
        let scalar = &mut table[register as usize][component];
        if *scalar == UNUSED {
            let declared =
                self.declared.get(file, register).map_or(Origin::NONE, |found| found.origin);
            let current = std::mem::replace(&mut self.b.origin, declared);
            *scalar = match self.usage.has_subroutines {
                // Subroutines share every register with their callers.
                true => self.b.variable(StorageClass::Private, Type::U32, None),
                false => self.b.register(Type::U32, letter, register, Some(component as u32)),
            };
            self.b.origin = current;
        }
        *scalar
    }

    /// A TEMP of a program that indexes some of them.
    fn temporary(&mut self, operand: &Operand) -> Result<Place> {
        let register = operand.index.offset as u32;
        let declaration = match operand.index.indirect {
            None => self.declaration(operand, register)?,
            Some(_) => self.declared_array(operand).or_else(|error| match operand.array {
                0 => self.declaration(operand, register),
                _ => Err(error),
            })?,
        };
        let (id, first, last) = match self.usage.indexed_arrays.contains(&0) {
            true => (0, 0, self.declared.count(File::Temporary) - 1),
            false => {
                (declaration.array, *declaration.registers.start(), *declaration.registers.end())
            }
        };
        if !self.usage.indexed_arrays.contains(&id) {
            return Ok(Place::Scalars(File::Temporary, register));
        }
        let array = match self.registers.arrays.get(&id) {
            Some(&array) if array.first == first => array,
            Some(_) => return Err(self.at(operand, error!("TEMP has two of ARRAY({id})"))),
            None => {
                self.on_behalf_of(declaration.origin, |lifter| lifter.new_array(id, first, last))
            }
        };
        let index = self.index(operand.index, array.first)?;
        let index = guarded_index(&mut self.b, index, array.length);
        Ok(Place::Element(self.b.chain(array.variable, &[index])))
    }

    fn new_array(&mut self, id: u16, first: u32, last: u32) -> Array {
        let length = last - first + 1;
        let ty = self.b.array_type(VEC4, length + 1);
        let class =
            if self.usage.has_subroutines { StorageClass::Private } else { StorageClass::Function };
        let array = Array { variable: self.b.variable(class, ty, None), first, length };
        self.b.name(array.variable, compact_str::format_compact!("temp{first}_{last}"));
        self.registers.arrays.insert(id, array);
        array
    }

    fn immediate(&mut self, operand: &Operand) -> Result<Place> {
        let Some(immediate) = self.program.immediates.get(operand.index.offset as usize) else {
            return Err(self.at(operand, error!("IMM{} is not declared", operand.index)));
        };
        if immediate.rounded && !std::mem::replace(&mut self.registers.read_rounded, true) {
            let text = "floats in decimals are exact, although Mesa rounds them as it prints";
            self.on_behalf_of(immediate.origin, |lifter| lifter.b.assume(text.to_owned()));
        }
        Ok(Place::Immediate(immediate.words))
    }

    fn indexed_immediate(&mut self, index: Index) -> Result<Place> {
        let immediates = &self.program.immediates;
        let b = &mut self.b;
        let table = *self.registers.immediates.get_or_insert_with(|| {
            let rows = immediates.iter().map(|immediate| immediate.words).chain([[0; 4]]);
            let rows: Vec<_> = rows
                .map(|words| {
                    let words = words.map(|word| b.u32(word));
                    b.constant_composite(VEC4, &words)
                })
                .collect();
            let ty = b.array_type(VEC4, rows.len() as u32);
            let initial = b.constant_composite(ty, &rows);
            let table = b.variable(StorageClass::Private, ty, Some(initial));
            b.name(table, "immediates");
            table
        });
        let index = self.index(index, 0)?;
        let index = guarded_index(&mut self.b, index, immediates.len() as u32);
        Ok(Place::Element(self.b.chain(table, &[index])))
    }

    fn constant_vector(&mut self, operand: &Operand) -> Result<Value> {
        let handle = self.handle(self.slot(None, operand)?, operand)?;
        let index = self.index(operand.index, 0)?;
        let element = self.b.buffer_element(StorageClass::Uniform, handle, VEC4, index);
        Ok(self.b.load(element))
    }
}
