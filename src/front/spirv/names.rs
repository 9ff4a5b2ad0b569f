//! Where each id is defined, and the friendly name that spirv-dis would give it.

use std::fmt;

use rspirv::grammar::OperandKind;
use rspirv::spirv::{BuiltIn, Decoration, Op};
use rustc_hash::FxHashMap;

use super::binary::{Binary, Parts, string};
use super::grammar::enumerant_name;
use super::ids::IdMap;
use super::number;

/// A type's name holds those of its parts, so a deep one would grow without bound.
const MAX_NAME_BYTES: usize = 512;

#[derive(Debug)]
pub struct Names {
    rows: IdMap<Option<u32>>,
    names: FxHashMap<u32, String>,
    /// Each name that is taken, with the next suffix to try for it.
    taken: FxHashMap<String, u32>,
    /// The row of the first function.
    pub code_start: usize,
}

impl Names {
    pub fn new(binary: &Binary) -> Self {
        let code_start = binary.instructions().take_while(|inst| !inst.is(Op::Function)).count();
        let (names, taken) = Default::default();
        let mut this = Self { rows: IdMap::new(binary), names, taken, code_start };
        for (row, inst) in (0..).zip(binary.instructions()) {
            let Some(parts) = inst.parts() else { continue };
            if parts.syntax.has_result {
                this.rows.entry(parts.result).get_or_insert(row);
            }
            if let Some((id, name)) = this.suggest(binary, parts) {
                this.save(id, &name);
            }
        }
        this
    }

    pub fn row(&self, id: u32) -> Option<usize> {
        self.rows.get(id).map(|row| row as usize)
    }

    pub fn definition<'a>(&self, binary: &'a Binary, id: u32) -> Option<Parts<'a>> {
        binary.instruction(self.row(id)?).parts()
    }

    /// Without the `%` in front.
    pub fn of(&self, id: u32) -> impl fmt::Display {
        fmt::from_fn(move |f| match self.names.get(&id) {
            Some(name) => f.write_str(name),
            None => write!(f, "{id}"),
        })
    }

    fn save(&mut self, id: u32, suggestion: &str) {
        if self.names.contains_key(&id) {
            return;
        }
        let legal = |byte: u8| if byte.is_ascii_alphanumeric() { char::from(byte) } else { '_' };
        let mut base: String = suggestion.bytes().take(MAX_NAME_BYTES).map(legal).collect();
        // A name of digits alone would read as another instruction's id.
        if base.bytes().all(|byte| byte.is_ascii_digit()) {
            base.push('_');
        }
        let mut name = base.clone();
        while self.taken.contains_key(&name) {
            let suffix = self.taken.entry(base.clone()).or_default();
            name = format!("{base}_{suffix}");
            *suffix += 1;
        }
        self.taken.insert(name.clone(), 0);
        self.names.insert(id, name);
    }

    fn suggest(&self, binary: &Binary, parts: Parts) -> Option<(u32, String)> {
        let class = |word| enumerant_name(OperandKind::StorageClass, word).unwrap_or_default();
        let name = match (parts.syntax.opcode, parts.operands) {
            (Op::Name, [target, text @ ..]) => return Some((*target, string(text).0.into())),
            (Op::Decorate, &[target, kind, which]) if kind == Decoration::BuiltIn as u32 => {
                return Some((target, built_in(BuiltIn::from_u32(which)?)?));
            }
            (Op::TypeVoid, _) => "void".into(),
            (Op::TypeBool, _) => "bool".into(),
            (Op::TypeInt, &[bits, signed]) => integer(bits, signed != 0),
            (Op::TypeFloat, [16]) => "half".into(),
            (Op::TypeFloat, [32]) => "float".into(),
            (Op::TypeFloat, [64]) => "double".into(),
            (Op::TypeFloat, [16, 0]) => "bfloat16".into(),
            (Op::TypeFloat, [bits, ..]) => format!("fp{bits}"),
            (Op::TypeVector, &[part, count]) => format!("v{count}{}", self.of(part)),
            (Op::TypeMatrix, &[part, count]) => format!("mat{count}{}", self.of(part)),
            (Op::TypeArray, &[part, count]) => format!("_arr_{}_{}", self.of(part), self.of(count)),
            (Op::TypeRuntimeArray, &[part]) => format!("_runtimearr_{}", self.of(part)),
            (Op::TypePointer, &[place, to]) => format!("_ptr_{}_{}", class(place), self.of(to)),
            (Op::TypeUntypedPointerKHR, &[place]) => format!("_ptr_{}", class(place)),
            (Op::TypeStruct, _) => format!("_struct_{}", parts.result),
            (Op::ConstantTrue, _) => "true".into(),
            (Op::ConstantFalse, _) => "false".into(),
            (Op::Constant, words) => {
                let number = number::literal(self.definition(binary, parts.ty), words);
                format!("{}_{}", self.of(parts.ty), number.replace('-', "n"))
            }
            _ => return None,
        };
        Some((parts.result, name))
    }
}

fn integer(bits: u32, signed: bool) -> String {
    let sign = if signed { "" } else { "u" };
    match bits {
        8 => format!("{sign}char"),
        16 => format!("{sign}short"),
        32 => format!("{sign}int"),
        64 => format!("{sign}long"),
        _ => format!("{}{bits}", if signed { 'i' } else { 'u' }),
    }
}

fn built_in(which: BuiltIn) -> Option<String> {
    use BuiltIn::*;
    let name = format!("{which:?}");
    match which {
        _ if which <= LocalInvocationIndex => {
            Some(format!("gl_{}", name.replace("Id", "ID").replace("Workgroup", "WorkGroup")))
        }
        _ if which <= SubgroupLocalInvocationId => Some(name),
        VertexIndex | InstanceIndex | BaseInstance => Some(format!("gl_{name}")),
        _ if (SubgroupEqMask..=SubgroupLtMask).contains(&which) => Some(name + "KHR"),
        _ => None,
    }
}
