//! The rows of a module, in the order of their records and in DXC's words.

use std::fmt::{self, Write};

use super::Dxil;
use super::debug::DebugInfo;
use super::llvm::{self, Extent, Line, Module, Numbering, Span, codes};
use super::opcode::Opcode;
use super::program::{Element, Entry, Program};
use super::resource::{Resource, Shape, UNBOUND};
use crate::front::d3d::io::File;
use crate::front::d3d::signature::NO_REGISTER;
use crate::front::d3d::texture::Dimension;
use crate::front::{Format, Listing, SourceLine};
use crate::ir::{Class, Declared, Origin};
use crate::spare::{self, SpareVec};

spare::items!((Span, Row));

/// How much of a record [`Listing::detail`] shows.
const MAX_DETAIL_BITS: usize = 256;
const MAX_DETAIL_OPERANDS: usize = 24;

/// What a row shows. Each number is an index into a list of the module or the program.
#[derive(Clone, Copy, Debug)]
enum Row {
    Type(u32),
    Global(u32),
    Declaration(u32),
    Resource(u32),
    Element(u32),
    Entry(u32),
    Definition {
        body: u32,
    },
    /// `block` counts within its function.
    Label {
        body: u32,
        block: u32,
    },
    Instruction {
        body: u32,
        index: u32,
    },
    End {
        body: u32,
    },
}

/// Which row is which. The rows of code are only counted until one of them is shown.
#[derive(Debug)]
pub struct Layout {
    declarations: SpareVec<(Span, Row)>,
    first_global: usize,
}

impl Layout {
    /// Also gives what the program declares its origins.
    pub fn new(module: &Module, program: &mut Program) -> Self {
        let Program { resources, elements, entries, .. } = program;
        let described = resources.len() + elements.len() + entries.len();
        let declared = module.types.named.len() + module.globals.len() + module.functions.len();
        let mut rows = SpareVec::with_capacity(declared + described);
        rows.extend(module.types.named.iter().map(|&(ty, span)| (span, Row::Type(ty))));
        let first_global = rows.len();
        rows.extend(
            module.globals.iter().zip(0..).map(|(it, index)| (it.span, Row::Global(index))),
        );
        let external = module.functions.iter().zip(0..).filter(|(it, _)| it.body.is_none());
        rows.extend(external.map(|(it, index)| (it.span, Row::Declaration(index))));

        let first = rows.len();
        rows.extend(resources.iter().zip(0..).map(|(it, index)| (it.span, Row::Resource(index))));
        rows.extend(elements.iter().zip(0..).map(|(it, index)| (it.span, Row::Element(index))));
        rows.extend(entries.iter().zip(0..).map(|(it, index)| (it.span, Row::Entry(index))));
        rows[first..].sort_by_key(|row| row.0.start);
        for (number, &(_, row)) in rows.iter().enumerate().skip(first) {
            let origin = match row {
                Row::Resource(index) => &mut resources[index as usize].origin,
                Row::Element(index) => &mut elements[index as usize].element.origin,
                Row::Entry(index) => &mut entries[index as usize].origin,
                _ => continue,
            };
            *origin = Origin::new(number);
        }
        Self { declarations: rows, first_global }
    }

    pub fn global(&self, index: u32) -> Origin {
        Origin::new(self.first_global + index as usize)
    }

    /// The row of an instruction, given its body and the module's index of its block. Each body
    /// before it has a last row, and each block up to it a label or the function's first row.
    #[inline]
    pub fn instruction(&self, body: usize, block: usize, index: usize) -> Origin {
        Origin::new(self.declarations.len() + body + block + 1 + index)
    }

    /// The row that starts a block, which for an entry block is the function's first.
    pub fn block(&self, module: &Module, body: usize, block: usize) -> Origin {
        Origin(self.instruction(body, block, module.blocks[block].start as usize).0 - 1)
    }
}

/// What showing rows needs, and translating does not.
#[derive(Debug)]
pub struct Index {
    code: Vec<Row>,
    numbering: Numbering,
    /// For each block, those of its function that branch to it.
    predecessors: Vec<Vec<u32>>,
}

impl Index {
    fn new(module: &Module) -> Self {
        let (mut code, mut predecessors) = (Vec::new(), vec![Vec::new(); module.blocks.len()]);
        for (data, body) in module.bodies.iter().zip(0..).filter(|(data, _)| data.blocks.len != 0) {
            let own = &mut predecessors[data.blocks.range()];
            for (instructions, block) in module.blocks[data.blocks.range()].iter().zip(0..) {
                code.push(if block == 0 {
                    Row::Definition { body }
                } else {
                    Row::Label { body, block }
                });
                let indexes = instructions.range().map(|index| index as u32);
                code.extend(indexes.map(|index| Row::Instruction { body, index }));
                let last = &module.instructions[instructions.range().end - 1];
                for target in last.kind.targets(module.operands(last.operands)) {
                    own.get_mut(target as usize).into_iter().for_each(|list| list.push(block));
                }
            }
            code.push(Row::End { body });
        }
        Self { code, numbering: Numbering::new(module), predecessors }
    }
}

impl Dxil {
    fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::new(&self.module))
    }

    /// A row, and the record that it shows or else the nearest one.
    fn row(&self, row: usize) -> (Span, Row) {
        let (module, declarations) = (&self.module, &self.layout.declarations);
        let Some(code) = row.checked_sub(declarations.len()) else { return declarations[row] };
        let row = self.index().code[code];
        let instruction = match row {
            Row::Instruction { index, .. } => index as usize,
            Row::Label { body, block } => {
                module.blocks[(module.bodies[body as usize].blocks.start + block) as usize].start
                    as usize
            }
            Row::End { body } => module.bodies[body as usize].instructions.range().end - 1,
            Row::Definition { body } => return (module.bodies[body as usize].span, row),
            _ => return (Span::default(), row),
        };
        (module.instructions[instruction].span, row)
    }

    fn write(&self, line: &mut Line, row: Row) -> fmt::Result {
        let Self { module, program, .. } = self;
        if let Row::Label { body, .. } | Row::Instruction { body, .. } = row {
            line.first_block = module.bodies[body as usize].blocks.start;
        }
        match row {
            Row::Type(ty) => line.type_definition(ty),
            Row::Global(index) => line.global(&module.globals[index as usize]),
            Row::Declaration(index) => line.function(&module.functions[index as usize]),
            Row::Resource(index) => resource(line, &program.resources[index as usize]),
            Row::Element(index) => element(line, &program.elements[index as usize]),
            Row::Entry(index) => entry(line, module, &program.entries[index as usize]),
            Row::Definition { body } => {
                line.function(&module.functions[module.bodies[body as usize].function as usize])
            }
            Row::Label { block, .. } => {
                line.heading(block)?;
                let before = &self.index().predecessors[(line.first_block + block) as usize];
                line.write_str(if before.is_empty() {
                    "  ; No predecessors!"
                } else {
                    "  ; preds = "
                })?;
                line.list(before.iter().rev().copied(), Line::block)
            }
            Row::Instruction { index, .. } => {
                let instruction = &module.instructions[index as usize];
                line.instruction(instruction)?;
                let opcode = Opcode::of(module, instruction);
                opcode.map_or(Ok(()), |it| write!(line, "  ; {}({})", it.name(), it.parameters()))
            }
            Row::End { .. } => line.write_char('}'),
        }
    }

    fn debug_info(&self) -> &DebugInfo {
        self.debug.get_or_init(|| match self.parts.debug.clone() {
            Some(part) if part != self.parts.code => {
                let (debug, _) = llvm::read(&self.bytes[part.clone()], part.start, Extent::Whole);
                DebugInfo::new(&self.module, &debug)
            }
            _ => DebugInfo::new(&self.module, &self.module),
        })
    }
}

impl Listing for Dxil {
    fn format(&self) -> Format {
        Format::Dxil
    }

    fn rows(&self) -> usize {
        let Module { bodies, blocks, instructions, .. } = &self.module;
        // Only the body in which reading stopped can be empty.
        let empty = bodies.last().is_some_and(|body| body.blocks.len == 0);
        let code = bodies.len() - usize::from(empty) + blocks.len() + instructions.len();
        self.layout.declarations.len() + code
    }

    fn offset(&self, row: usize) -> usize {
        self.module.offset + self.row(row).0.start as usize / 8
    }

    fn text(&self, row: usize) -> String {
        Line::build(&self.module, &self.index().numbering, |line| self.write(line, self.row(row).1))
    }

    fn detail(&self, row: usize) -> String {
        let (span, row) = self.row(row);
        let block = match row {
            Row::Label { block, .. } => return format!("block {block} of its function"),
            Row::End { .. } => return "the end of a function".into(),
            Row::Type(_) => codes::types::BLOCK,
            Row::Global(_) | Row::Declaration(_) => codes::module::BLOCK,
            Row::Resource(_) | Row::Element(_) | Row::Entry(_) => codes::metadata::BLOCK,
            Row::Definition { .. } | Row::Instruction { .. } => codes::function::BLOCK,
        };
        let bytes = &self.bytes[self.parts.code.clone()];
        let Some((code, operands, end)) = self.module.abbreviations.reread(bytes, span) else {
            return String::new();
        };
        let (start, base) = (span.start as usize, self.module.offset * 8);
        Line::build(&self.module, &Numbering::default(), |line| {
            write!(line, "bits {}-{} · ", base + start, base + end - 1)?;
            write!(line, "{} [", codes::record_name(block, code).unwrap_or("record"))?;
            line.list(operands.iter().take(MAX_DETAIL_OPERANDS), |line, it| write!(line, "{it}"))?;
            line.write_str(if operands.len() > MAX_DETAIL_OPERANDS {
                ", …] · "
            } else {
                "] · "
            })?;
            for bit in (start..end).take(MAX_DETAIL_BITS) {
                write!(line, "{}", bytes[bit / 8] >> (bit % 8) & 1)?;
            }
            line.write_str(if end - start > MAX_DETAIL_BITS { "…" } else { "" })
        })
    }

    fn depth(&self, row: usize) -> usize {
        matches!(self.row(row).1, Row::Instruction { .. }).into()
    }

    fn result_id(&self, row: usize) -> Option<u32> {
        let Row::Instruction { index, .. } = self.row(row).1 else { return None };
        self.index().numbering.number(self.module.instructions[index as usize].result?)
    }

    fn source_line(&self, row: usize) -> Option<SourceLine<'_>> {
        let Row::Instruction { index, .. } = self.row(row).1 else { return None };
        self.debug_info().line(index as usize)
    }
}

fn dimension_name(dimension: Dimension) -> &'static str {
    match dimension {
        Dimension::Buffer => "buf",
        Dimension::Texture1D => "1d",
        Dimension::Texture1DArray => "1darray",
        Dimension::Texture2D => "2d",
        Dimension::Texture2DArray => "2darray",
        Dimension::Texture2DMs => "2dMS",
        Dimension::Texture2DMsArray => "2darrayMS",
        Dimension::Texture3D => "3d",
        Dimension::TextureCube => "cube",
        Dimension::TextureCubeArray => "cubearray",
    }
}

fn resource(line: &mut Line, resource: &Resource) -> fmt::Result {
    let Resource { properties, id, name, space, register, count, .. } = resource;
    let (kind, range, prefix) = match properties.class {
        Class::Cbv => ("cbuffer", "CB", "cb"),
        Class::Uav => ("UAV", "U", "u"),
        Class::Sampler => ("sampler", "S", "s"),
        Class::Srv | Class::Combined => ("texture", "T", "t"),
    };
    write!(line, "; {kind} {range}{id}")?;
    if !name.is_empty() {
        write!(line, " {name}")?;
    }
    match (*register, space) {
        (UNBOUND, _) => line.write_str(" : unbound"),
        (_, 0) => write!(line, " : {prefix}{register}"),
        _ => write!(line, " : {prefix}{register},space{space}"),
    }?;
    match count {
        Some(1) => Ok(()),
        Some(count) => write!(line, " [{count}]"),
        None => line.write_str(" [unbounded]"),
    }?;
    match properties.shape {
        Shape::Image { dimension, component, .. } => {
            write!(line, " {} {}", component.name, dimension_name(dimension))
        }
        Shape::Feedback(dimension) => write!(line, " feedback {}", dimension_name(dimension)),
        Shape::Raw => line.write_str(" byte"),
        Shape::Structured { stride } => write!(line, " struct stride={stride}"),
        Shape::Constants { size } => write!(line, " size={size}"),
        Shape::AccelerationStructure => line.write_str(" ras"),
        Shape::Sampler => Ok(()),
    }?;
    let words = [
        (Declared::COHERENT, " globallycoherent"),
        (Declared::RASTERIZER_ORDERED, " ordered"),
        (Declared::COMPARISON, " comparison"),
    ];
    let mut words = words.iter().filter(|word| properties.declared.contains(word.0));
    words.try_for_each(|word| line.write_str(word.1))
}

fn element(line: &mut Line, Element { file, component, element, .. }: &Element) -> fmt::Result {
    let file = match file {
        File::Input => "input",
        File::Output => "output",
        File::Patch => "patch constant or primitive",
    };
    write!(line, "; {file} {} {} : {}", element.semantic, element.semantic_index, component.name)?;
    if element.register != NO_REGISTER {
        let mask = &"xyzw"[element.first_column as usize..][..element.columns as usize];
        write!(line, " register {}.{mask}", element.register)?;
    }
    if element.rows != 1 {
        write!(line, " [{}]", element.rows)?;
    }
    if element.stream != 0 {
        write!(line, " stream {}", element.stream)?;
    }
    let mode = element.interpolation;
    let words = [
        (mode.flat, " nointerpolation"),
        (mode.no_perspective, " noperspective"),
        (mode.centroid, " centroid"),
        (mode.sample, " sample"),
    ];
    words.iter().filter(|word| word.0).try_for_each(|word| line.write_str(word.1))
}

fn entry(line: &mut Line, module: &Module, entry: &Entry) -> fmt::Result {
    write!(line, "; {} shader {}", entry.kind.name(), entry.name)?;
    entry.threads(module).map_or(Ok(()), |[x, y, z]| write!(line, " numthreads({x}, {y}, {z})"))
}
