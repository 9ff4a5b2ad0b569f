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
use crate::ir::{Function, Module, Operand, Type, Value};
use crate::profile::Api;

/// The words of an instruction whose operands are being declared.
type Words = SmallVec<[u32; 12]>;

/// Marks, in `Emitter::values`, a variable that an entry point may have to list.
const GLOBAL: u32 = 1 << 31;

/// What a function refers to, from which the entry points' interfaces follow.
#[derive(Clone, Default)]
struct References {
    variables: std::ops::Range<usize>,
    callees: std::ops::Range<usize>,
}

struct Emitter<'m> {
    module: &'m Module,
    /// The last id handed out. In the tables below, 0 is "none yet".
    last_id: u32,
    values: Vec<u32>,
    types: Vec<u32>,
    blocks: Vec<u32>,
    functions: SmallVec<[(u32, References); 2]>,
    glsl_set: u32,
    /// Function types and composite constants by their words, since the IR does not intern those.
    interned: FxHashMap<Words, u32>,
    /// Functions that have an id, in the order in which they are written.
    queue: SmallVec<[Function; 4]>,
    /// The global variables and the functions that each function uses, with repeats.
    used_variables: Vec<Value>,
    used_functions: Vec<Function>,
    /// Physical pointers that were declared forward, and how deeply declarations are nested.
    forward: Vec<Type>,
    depth: usize,
    capabilities: Capabilities,
    imports: Section,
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
    let mut emitter = Emitter::new(module, api, links);
    for &kept in &module.kept {
        emitter.word(kept);
    }
    for entry in &module.entry_points {
        emitter.function_id(entry.function);
    }
    if module.entry_points.is_empty() {
        for function in module.function_ids() {
            emitter.function_id(function);
        }
    }
    let mut written = 0;
    while let Some(&function) = emitter.queue.get(written) {
        emitter.function(function);
        written += 1;
    }
    let (words, links) = emitter.finish()?.into_parts();
    Ok(Output { code: Code::Spirv(words), links })
}

impl<'m> Emitter<'m> {
    fn new(module: &'m Module, api: Api, links: bool) -> Self {
        let instructions: usize =
            module.blocks.iter().map(|block| block.phis.len() + block.insts.len() + 1).sum();
        Self {
            module,
            last_id: 0,
            values: vec![0; module.value_bound()],
            types: vec![0; module.types.bound()],
            blocks: vec![0; module.blocks.len()],
            functions: smallvec::smallvec![(0, References::default()); module.functions.len()],
            glsl_set: 0,
            interned: FxHashMap::default(),
            queue: SmallVec::new(),
            used_variables: Vec::with_capacity(32),
            used_functions: Vec::new(),
            forward: Vec::new(),
            depth: 0,
            capabilities: Capabilities::new(module, api),
            imports: Section::new(0, links),
            debug: Section::new(0, links),
            processes: Section::new(0, links),
            annotations: Section::new(module.annotations.len() * 5 + 16, links),
            globals: Section::new(240 + module.value_bound() / 4, links),
            code: Section::new(instructions * 6 + 16, links),
            fault: None,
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
    fn word(&mut self, operand: Operand) -> u32 {
        match operand {
            Operand::Value(value) => self.value_id(value),
            Operand::Literal(word) => word,
            _ => self.unusual_word(operand),
        }
    }

    /// Apart from [`word`](Self::word), which then needs no table of jumps.
    #[inline(never)]
    fn unusual_word(&mut self, operand: Operand) -> u32 {
        match operand {
            Operand::Block(block) => self.block_id(block),
            Operand::Function(function) => {
                self.used_functions.push(function);
                self.function_id(function)
            }
            Operand::Type(ty) => self.type_id(ty),
            Operand::Value(_) | Operand::Literal(_) => self.word(operand),
        }
    }

    #[inline]
    fn words(&mut self, operands: &[Operand]) -> Words {
        let mut words = Words::new();
        operands.iter().for_each(|&operand| words.push(self.word(operand)));
        words
    }

    #[inline]
    fn value_id(&mut self, value: Value) -> u32 {
        match self.values[value.index()] {
            id @ 1..GLOBAL => id,
            _ => self.unusual_value_id(value),
        }
    }

    #[inline(never)]
    fn unusual_value_id(&mut self, value: Value) -> u32 {
        if self.values[value.index()] == 0 {
            self.declare_value(value);
        }
        let id = self.values[value.index()];
        if id & GLOBAL != 0 {
            self.used_variables.push(value);
        }
        id & !GLOBAL
    }

    #[inline]
    fn type_id(&mut self, ty: Type) -> u32 {
        match self.types[ty.index()] {
            0 => self.declare_type(ty),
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

    #[inline(never)]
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
        let section = self.imports.begin(spirv::Op::ExtInstImport);
        section.word(self.glsl_set).string("GLSL.std.450").end();
        self.glsl_set
    }
}
