//! Built-in variables, declared when they are first used.

use std::mem::take;

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, StorageClass};
use smallvec::SmallVec;

use crate::ir::{Builder, EntryPoint, Function, Mode, Op, Text, Type, Value, literals, push_with};
use crate::profile::Api;

/// Whether a source's vertex id counts from the start of the vertex buffer or of the draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// `gl_VertexID`, TGSI's `VERTEXID` and Maxwell's.
    Included,
    /// `SV_VertexID`.
    Excluded,
}

/// The built-ins and execution modes of one entry point while it is lifted.
#[derive(Clone, Debug)]
pub struct Interface {
    pub model: ExecutionModel,
    api: Api,
    built_ins: SmallVec<[(BuiltIn, StorageClass, Value); 4]>,
    modes: Vec<Mode>,
    always_declared: Vec<Value>,
}

impl Interface {
    pub fn new(model: ExecutionModel, api: Api) -> Self {
        let (modes, always_declared) = (Vec::new(), Vec::new());
        Self { model, api, built_ins: SmallVec::new(), modes, always_declared }
    }

    /// The variable of a built-in. `ty` and `name` count the first time only.
    pub fn built_in(
        &mut self,
        b: &mut Builder,
        class: StorageClass,
        built_in: BuiltIn,
        ty: Type,
        name: &str,
    ) -> Value {
        let known = self.built_ins.iter().find(|known| (known.0, known.1) == (built_in, class));
        if let Some(&(_, _, variable)) = known {
            return variable;
        }
        let variable = b.variable(class, ty, None);
        b.name(variable, name);
        b.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
        if class == StorageClass::Input && self.model == ExecutionModel::Fragment && ty.is_int() {
            b.decorate(variable, Decoration::Flat, &[]);
        }
        self.built_ins.push((built_in, class, variable));
        variable
    }

    /// The value of an input built-in.
    pub fn input(&mut self, b: &mut Builder, built_in: BuiltIn, ty: Type, name: &str) -> Value {
        let variable = self.built_in(b, StorageClass::Input, built_in, ty, name);
        b.load(variable)
    }

    pub fn vertex_id(&mut self, b: &mut Builder, base: Base) -> Value {
        let index = match self.api {
            Api::Vulkan => self.input(b, BuiltIn::VertexIndex, Type::U32, "gl_VertexIndex"),
            Api::OpenGl => self.input(b, BuiltIn::VertexId, Type::U32, "gl_VertexID"),
        };
        if base == Base::Included {
            return index;
        }
        let base = self.input(b, BuiltIn::BaseVertex, Type::U32, "gl_BaseVertex");
        b.apply(Op::ISub, [index, base])
    }

    /// The instance id without the draw's base, which is how every source format has it.
    pub fn instance_id(&mut self, b: &mut Builder) -> Value {
        if self.api == Api::OpenGl {
            return self.input(b, BuiltIn::InstanceId, Type::U32, "gl_InstanceID");
        }
        let index = self.input(b, BuiltIn::InstanceIndex, Type::U32, "gl_InstanceIndex");
        let base = self.input(b, BuiltIn::BaseInstance, Type::U32, "gl_BaseInstance");
        b.apply(Op::ISub, [index, base])
    }

    /// Sets an execution mode, in place of any earlier setting of it.
    pub fn mode(&mut self, b: &Builder, mode: ExecutionMode, words: &[u32]) {
        self.modes.retain(|set| set.mode != mode);
        push_with(&mut self.modes, || Mode { mode, operands: literals(words), origin: b.origin });
    }

    /// Declares a variable even if no code uses it.
    pub fn declare_always(&mut self, variable: Value) {
        self.always_declared.push(variable);
    }

    /// Adds the entry point to the module.
    pub fn finish(&mut self, b: &mut Builder, name: impl Into<Text>, function: Function) {
        let lower_left = self.modes.iter().any(|set| set.mode == ExecutionMode::OriginLowerLeft);
        if self.model == ExecutionModel::Fragment && !lower_left {
            self.mode(b, ExecutionMode::OriginUpperLeft, &[]);
        }
        let (model, origin) = (self.model, b[function].origin);
        push_with(&mut b.entry_points, || {
            let (modes, interface) = (take(&mut self.modes), take(&mut self.always_declared));
            EntryPoint { name: name.into(), model, function, modes, interface, origin }
        });
    }
}
