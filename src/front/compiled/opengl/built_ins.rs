//! The vertex and instance ids and the window's coordinates, where OpenGL and Vulkan differ.

use rspirv::spirv::{BuiltIn, ExecutionMode, ExecutionModel};
use rustc_hash::FxHashMap;

use super::{forget, rewrite_code};
use crate::error::Result;
use crate::front::common::interface::{Base, Interface};
use crate::ir::{Builder, Lookup, Op, Type, Value};
use crate::profile::Api;

pub(super) fn lower(b: &mut Builder) -> Result<()> {
    let lookup = Lookup::new(b);
    let built_in = |&variable: &Value| Some((variable, lookup.built_in(b, variable, None)?));
    let mut built_ins: FxHashMap<_, _> = b.variables.iter().filter_map(built_in).collect();
    match b.entry_points.first().map(|entry| entry.model) {
        Some(ExecutionModel::Vertex) => {
            // The instance id needs the base, and a built-in may be declared only once.
            use BuiltIn::{BaseInstance, InstanceId, VertexId};
            built_ins.retain(|_, which| matches!(which, VertexId | InstanceId | BaseInstance));
            ids(b, &built_ins)
        }
        Some(ExecutionModel::Fragment) => {
            built_ins.retain(|_, which| *which == BuiltIn::FragCoord);
            window(b, built_ins.into_keys().next())
        }
        _ => Ok(()),
    }
}

fn ids(b: &mut Builder, built_ins: &FxHashMap<Value, BuiltIn>) -> Result<()> {
    let mut interface = Interface::new(ExecutionModel::Vertex, Api::Vulkan);
    forget(b, |variable| built_ins.contains_key(&variable));
    rewrite_code(b, |b, value| {
        let loaded = (b[value].op == Op::Load).then(|| built_ins.get(&b.arg(value, 0)));
        let id = match loaded.flatten() {
            None => return Ok(()),
            Some(BuiltIn::VertexId) => interface.vertex_id(b, Base::Included),
            Some(BuiltIn::InstanceId) => interface.instance_id(b),
            Some(&base) => interface.input(b, base, Type::U32, "gl_BaseInstance"),
        };
        b.rewrite(value, Op::Bitcast, &[id.into()]);
        Ok(())
    })
}

fn window(b: &mut Builder, coordinate: Option<Value>) -> Result<()> {
    let entry = &mut b.entry_points[0];
    let integer_centres = entry.mode(ExecutionMode::PixelCenterInteger).is_some();
    entry.modes.retain(|set| set.mode != ExecutionMode::PixelCenterInteger);
    let lower_left = entry.modes.iter_mut().find(|set| set.mode == ExecutionMode::OriginLowerLeft);
    let flipped = lower_left.map(|set| set.mode = ExecutionMode::OriginUpperLeft).is_some();
    let Some(coordinate) = coordinate else { return Ok(()) };
    if flipped {
        b.origin = b[coordinate].origin;
        b.assume(
            "row 0 of the target is OpenGL's bottom row, so gl_FragCoord.y is not flipped".into(),
        );
    }
    if !integer_centres {
        return Ok(());
    }
    let [half, zero] = [0.5, 0.0].map(|number| b.f32(number));
    let centre = b.constant_composite(Type::F32.vector(4), &[half, half, zero, zero]);
    rewrite_code(b, |b, value| {
        let Some(pointer) = b.args(value).next().filter(|_| b[value].op == Op::Load) else {
            return Ok(());
        };
        let offset = match *b.args(pointer).collect::<Vec<_>>() {
            _ if pointer == coordinate => centre,
            [base, index] if base == coordinate => {
                b.op(Op::VectorExtractDynamic, Type::F32, [centre, index])
            }
            _ => return Ok(()),
        };
        let position = b.load(pointer);
        b.rewrite(value, Op::FSub, &[position.into(), offset.into()]);
        Ok(())
    })
}
