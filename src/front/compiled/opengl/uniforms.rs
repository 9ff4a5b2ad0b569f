//! Uniforms outside blocks, which become the members of one more block, laid out as std140.

use rspirv::spirv::{Decoration, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{add_buffer, forget, rewrite_code};
use crate::error::{Result, bail, ensure, error};
use crate::ir::{
    BufferMember, Builder, Class, Lookup, Name, Op, Operand, Scalar, Type, TypeDef, Value,
};

/// What arrays, matrices and structs are aligned to at least: a `vec4`.
const VECTOR_BYTES: u32 = 16;
/// An array that must be converted is spelled out element by element.
const MAX_BLOCK_BYTES: u32 = 1 << 20;

/// A type as it is in the block.
#[derive(Clone, Copy)]
struct Laid {
    ty: Type,
    size: u32,
    alignment: u32,
    /// Of a matrix, or an array of them.
    matrix_stride: Option<u32>,
}

#[derive(Default)]
struct Layouts(FxHashMap<Type, Laid>);

pub(super) fn lower(b: &mut Builder) -> Result<()> {
    let bound: FxHashSet<Value> = b.views.iter().map(|view| view.variable).collect();
    let loose = |&variable: &Value| match b.pointer_type(variable)? {
        (StorageClass::UniformConstant, ty) if !bound.contains(&variable) => Some((variable, ty)),
        _ => None,
    };
    let mut uniforms: Vec<_> = b.variables.iter().filter_map(loose).collect();
    let lookup = Lookup::new(b);
    // glslang gives locations in the order of declaration, unless the source has its own.
    uniforms.sort_by_key(|uniform| lookup.decoration(b, uniform.0, None, Decoration::Location));
    let Some(&(first, _)) = uniforms.first() else { return Ok(()) };
    b.origin = b[first].origin;
    let mut layouts = Layouts::default();
    let block =
        declare(b, &uniforms, &lookup, &mut layouts).map_err(|fault| fault.in_row(b.origin))?;
    let members: FxHashMap<Value, u32> =
        uniforms.iter().map(|uniform| uniform.0).zip(0..).collect();
    forget(b, |variable| members.contains_key(&variable));

    let mut moved = FxHashSet::default();
    rewrite_code(b, |b, value| {
        let Some(base) = b.args(value).find(|arg| members.contains_key(arg) || moved.contains(arg))
        else {
            return Ok(());
        };
        let mut path: Vec<_> =
            members.get(&base).map(|&member| b.u32(member)).into_iter().collect();
        let base = if path.is_empty() { base } else { block };
        match b[value].op {
            Op::AccessChain => {
                path.extend(b.args(value).skip(1));
                let pointer = b.chain(base, &path);
                b[value].ty = b.ty(pointer);
                b.rewrite(value, Op::CopyObject, &[pointer.into()]);
                moved.insert(value);
            }
            Op::Load => {
                let pointer = b.chain(base, &path);
                let (stored, ty) = (b.load(pointer), b.ty(value));
                let loaded = convert(b, stored, ty);
                b.rewrite(value, Op::CopyObject, &[loaded.into()]);
            }
            _ => bail!("in Vulkan, a uniform outside a block can only be read"),
        }
        Ok(())
    })
}

fn declare(
    b: &mut Builder,
    uniforms: &[(Value, Type)],
    lookup: &Lookup,
    layouts: &mut Layouts,
) -> Result<Value> {
    let types: Vec<_> = uniforms.iter().map(|uniform| uniform.1).collect();
    let (block, extents) = layouts.structure(b, &types)?;
    let (variable, descriptor) = add_buffer(b, "default_uniforms", Class::Cbv, block.ty);
    b[descriptor].size = block.size;
    for (member, (&(uniform, _), (offset, size))) in (0..).zip(uniforms.iter().zip(extents)) {
        let name = lookup.name(b, uniform, None).unwrap_or_default().to_owned();
        if b.args(uniform).next().is_some() {
            b.origin = b[uniform].origin;
            b.assume(format!("the buffer default_uniforms holds the initial value of {name}"));
        }
        let target = Operand::Type(block.ty);
        b.names.push(Name { target, member: Some(member), text: name.as_str().into() });
        b[descriptor].members.push(BufferMember { name: name.into(), offset, size });
    }
    Ok(variable)
}

fn too_large() -> crate::Error {
    error!("the uniforms outside blocks take more than the limit of {MAX_BLOCK_BYTES} bytes")
}

impl Layouts {
    fn of(&mut self, b: &mut Builder, ty: Type) -> Result<Laid> {
        if let Some(&known) = self.0.get(&ty) {
            return Ok(known);
        }
        let laid = match b.types[ty].clone() {
            TypeDef::Scalar(scalar) | TypeDef::Vector(scalar, _) => {
                let count = ty.components();
                let ty = if scalar == Scalar::Bool { Type::U32.vector(count) } else { ty };
                let [size, alignment] =
                    [count, count.next_power_of_two()].map(|count| count as u32 * ty.bits() / 8);
                Laid { ty, size, alignment, matrix_stride: None }
            }
            TypeDef::Matrix { column, columns } => {
                let stride = self.of(b, column)?.alignment.max(VECTOR_BYTES);
                Laid { ty, size: stride * columns, alignment: stride, matrix_stride: Some(stride) }
            }
            TypeDef::Array { element, length, .. } => {
                let (element, count) = (self.of(b, element)?, array_length(b, ty));
                ensure!(count > 0, "a uniform array outside a block needs a constant length");
                let alignment = element.alignment.max(VECTOR_BYTES);
                let stride = element.size.next_multiple_of(alignment);
                let ty = b.types.distinct(TypeDef::Array { element: element.ty, length, stride });
                Laid { ty, size: stride.saturating_mul(count), alignment, ..element }
            }
            TypeDef::Struct(members) => self.structure(b, &members)?.0,
            _ => bail!("in Vulkan, a uniform struct cannot hold a sampler or an image"),
        };
        if laid.size > MAX_BLOCK_BYTES {
            return Err(too_large());
        }
        self.0.insert(ty, laid);
        Ok(laid)
    }

    /// Also returns each member's offset and size.
    fn structure(&mut self, b: &mut Builder, members: &[Type]) -> Result<(Laid, Vec<(u32, u32)>)> {
        let members = members.iter().map(|&ty| self.of(b, ty)).collect::<Result<Vec<_>>>()?;
        let ty = b.types.distinct(TypeDef::Struct(members.iter().map(|laid| laid.ty).collect()));
        let (mut end, mut alignment, mut extents) = (0u32, VECTOR_BYTES, Vec::new());
        for (index, member) in (0..).zip(members) {
            let offset = end.next_multiple_of(member.alignment);
            (end, alignment) = (offset + member.size, alignment.max(member.alignment));
            if end > MAX_BLOCK_BYTES {
                return Err(too_large());
            }
            extents.push((offset, member.size));
            b.decorate_member(ty, index, Decoration::Offset, &[offset]);
            if let Some(stride) = member.matrix_stride {
                b.decorate_member(ty, index, Decoration::ColMajor, &[]);
                b.decorate_member(ty, index, Decoration::MatrixStride, &[stride]);
            }
        }
        Ok((
            Laid { ty, size: end.next_multiple_of(alignment), alignment, matrix_stride: None },
            extents,
        ))
    }
}

fn array_length(b: &Builder, array: Type) -> u32 {
    super::dimensions(b, array).0[0]
}

/// A value from the block as the type that the source gave it.
fn convert(b: &mut Builder, stored: Value, ty: Type) -> Value {
    let count = match &b.types[ty] {
        _ if b.ty(stored) == ty => return stored,
        TypeDef::Struct(members) => members.len() as u32,
        TypeDef::Array { .. } => array_length(b, ty),
        _ => {
            let zero = b.declare(Op::ConstantNull, b.ty(stored), &[]);
            return b.op(Op::INotEqual, ty, [stored, zero]);
        }
    };
    let part = |index| {
        let (stored, ty) = (b.extract(stored, index), b.types.part(ty, index));
        convert(b, stored, ty.expect("the index is in range"))
    };
    let parts: Vec<_> = (0..count).map(part).collect();
    b.op_n(Op::CompositeConstruct, ty, &parts)
}
