//! Writes the IR as SPIR-V.
//!
//! It starts from the entry points and declares each type, constant and variable when it is first
//! used, so what nothing uses is never written. Ids count up in the order of first use.

mod capabilities;
mod declarations;
mod functions;
mod preamble;
mod section;

use capabilities::Capabilities;
use rspirv::spirv;
use rustc_hash::FxHashMap;
use section::Section;
use smallvec::SmallVec;

use super::{Code, Output};
use crate::error::{Error, Result};
use crate::ir::{BlockData, Function, Module, Operand, Origin, Type, Value};
use crate::profile::Api;
use crate::spare::{self, Spare};

/// The words of an instruction whose operands are being declared.
type Words = SmallVec<[u32; 12]>;

/// Marks, in `Emitter::values`, a variable that an entry point may have to list, until the function
/// that is being written has used it.
const GLOBAL: u32 = 1 << 31;

/// What a function refers to, from which the entry points' interfaces follow.
#[derive(Clone, Default)]
struct References {
    variables: std::ops::Range<usize>,
    callees: std::ops::Range<usize>,
}

/// It borrows no module, so that its memory can serve the next one.
#[derive(Default)]
struct Emitter {
    /// The last id handed out. In the tables below, 0 is "none yet".
    last_id: u32,
    values: Vec<u32>,
    types: Vec<u32>,
    blocks: Vec<u32>,
    functions: Vec<(u32, References)>,
    glsl_set: u32,
    /// Function types and composite constants by their words, since the IR does not intern those.
    interned: FxHashMap<Words, u32>,
    /// Functions that have an id, in the order in which they are written.
    queue: Vec<Function>,
    /// The global variables and the functions that each function uses.
    used_variables: Vec<Value>,
    used_functions: Vec<Function>,
    /// The variables of the entry point that is being written.
    interface: Vec<Value>,
    /// Physical pointers that were declared forward, and how deeply declarations are nested.
    forward: Vec<Type>,
    depth: usize,
    capabilities: Capabilities,
    imports: Section,
    modes: Section,
    debug: Section,
    processes: Section,
    annotations: Section,
    globals: Section,
    code: Section,
    /// The first fault. Writing goes on after it, which keeps results out of the inner loops.
    fault: Option<Error>,
}

/// With `links`, the output also says where each instruction came from.
#[inline(never)]
pub fn emit(module: &Module, api: Api, links: bool) -> Result<Output> {
    thread_local!(static SPARE: Spare<Emitter> = const { Spare::new() });
    let size = module.value_bound() + module.annotations.len() + module.names.len();
    spare::with(&SPARE, size, |emitter| {
        emitter.reset(module, api, links);
        emitter.write_code(module);
        let (words, links) = emitter.finish(module)?.into_parts();
        Ok(Output { code: Code::Spirv(words), links })
    })
}

impl Emitter {
    fn reset(&mut self, module: &Module, api: Api, links: bool) {
        let Self {
            last_id,
            values,
            types,
            blocks,
            functions,
            glsl_set,
            interned,
            queue,
            used_variables,
            used_functions,
            interface: _,
            forward,
            depth,
            capabilities,
            imports,
            modes,
            debug,
            processes,
            annotations,
            globals,
            code,
            fault,
        } = self;
        (*last_id, *glsl_set, *depth, *fault) = (0, 0, 0, None);
        spare::clear!(values, types, blocks, functions, interned, queue);
        spare::clear!(used_variables, used_functions, forward);
        values.resize(module.value_bound(), 0);
        types.resize(module.types.bound(), 0);
        blocks.resize(module.blocks.len(), 0);
        functions.resize(module.functions.len(), Default::default());
        capabilities.reset(module, api);
        let length = |block: &BlockData| block.phis.len() + block.insts.len() + 1;
        code.reset(module.blocks.iter().map(length).sum::<usize>() * 6 + 16, links);
        globals.reset(240 + module.value_bound() / 4, links);
        annotations.reset(module.annotations.len() * 5 + 16, links);
        [imports, modes, debug, processes].into_iter().for_each(|section| section.reset(0, links));
    }

    fn write_code(&mut self, module: &Module) {
        for &kept in &module.kept {
            self.word(module, kept);
        }
        self.forget_uses(0);
        for entry in &module.entry_points {
            self.function_id(entry.function);
        }
        if module.entry_points.is_empty() {
            for function in module.function_ids() {
                self.function_id(function);
            }
        }
        let mut written = 0;
        while let Some(&function) = self.queue.get(written) {
            self.function(module, function);
            written += 1;
        }
    }

    /// Has the variables from `first` on in `used_variables` recorded again at their next use.
    fn forget_uses(&mut self, first: usize) {
        for variable in &self.used_variables[first..] {
            self.values[variable.index()] |= GLOBAL;
        }
    }

    #[inline]
    fn new_id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    #[cold]
    fn fail(&mut self, error: Error) {
        self.fault.get_or_insert(error);
    }

    /// An operand as it is written, after declaring what it refers to.
    #[inline(always)]
    fn word(&mut self, module: &Module, operand: Operand) -> u32 {
        match operand {
            Operand::Value(value) => self.value_id(module, value),
            Operand::Literal(word) => word,
            _ => self.unusual_word(module, operand),
        }
    }

    /// Apart from [`word`](Self::word), which then needs no table of jumps.
    #[inline(never)]
    fn unusual_word(&mut self, module: &Module, operand: Operand) -> u32 {
        match operand {
            Operand::Block(block) => self.block_id(block),
            Operand::Function(function) => {
                self.used_functions.push(function);
                self.function_id(function)
            }
            Operand::Type(ty) => self.type_id(module, ty),
            Operand::Value(_) | Operand::Literal(_) => self.word(module, operand),
        }
    }

    #[inline]
    fn words(&mut self, module: &Module, operands: &[Operand]) -> Words {
        let mut words = Words::new();
        operands.iter().for_each(|&operand| words.push(self.word(module, operand)));
        words
    }

    #[inline]
    fn value_id(&mut self, module: &Module, value: Value) -> u32 {
        match self.values[value.index()] {
            id @ 1..GLOBAL => id,
            _ => self.unusual_value_id(module, value),
        }
    }

    #[inline(never)]
    fn unusual_value_id(&mut self, module: &Module, value: Value) -> u32 {
        let id = match self.values[value.index()] {
            0 => self.declare_value(module, value),
            known => known,
        };
        if id & GLOBAL != 0 {
            self.used_variables.push(value);
        }
        self.values[value.index()] = id & !GLOBAL;
        id & !GLOBAL
    }

    #[inline(always)]
    fn type_id(&mut self, module: &Module, ty: Type) -> u32 {
        match self.types[ty.index()] {
            0 => self.declare_type(module, ty),
            id => id,
        }
    }

    #[inline]
    fn block_id(&mut self, block: crate::ir::Block) -> u32 {
        if self.blocks[block.index()] == 0 {
            self.blocks[block.index()] = self.new_id();
        }
        self.blocks[block.index()]
    }

    #[inline]
    fn function_id(&mut self, function: Function) -> u32 {
        if self.functions[function.index()].0 == 0 {
            self.functions[function.index()].0 = self.new_id();
            self.queue.push(function);
        }
        self.functions[function.index()].0
    }

    /// The id of something that has been written; `None` if it has not.
    #[inline]
    fn written_id(&self, target: Operand) -> Option<u32> {
        let id = match target {
            Operand::Value(value) => self.values[value.index()] & !GLOBAL,
            Operand::Block(block) => self.blocks[block.index()],
            Operand::Function(function) => self.functions[function.index()].0,
            Operand::Type(ty) => self.types[ty.index()],
            Operand::Literal(_) => 0,
        };
        (id != 0).then_some(id)
    }

    #[inline]
    fn glsl_set(&mut self) -> u32 {
        if self.glsl_set == 0 { self.import_glsl_set() } else { self.glsl_set }
    }

    #[cold]
    fn import_glsl_set(&mut self) -> u32 {
        self.glsl_set = self.new_id();
        let [x, y, z] = [*b"GLSL", *b".std", *b".450"].map(u32::from_le_bytes);
        let words = [self.glsl_set, x, y, z, 0];
        self.imports.write(spirv::Op::ExtInstImport, words, None, Origin::NONE);
        self.glsl_set
    }
}
