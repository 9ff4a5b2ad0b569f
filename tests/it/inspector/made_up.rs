//! A shader of no real format, which is any graph, any text and any fault that a test needs.

use std::time::Duration;

use rspirv::spirv::ExecutionModel;
use shaderscope::front::{Format, Listing, Shader};
use shaderscope::ir::{
    Assumption, Block, EntryPoint, Function, FunctionData, Module, Op, Operand, Origin, Stage, Type,
};
use shaderscope::profile::Profile;
use shaderscope::tui::Document;
use shaderscope::{Error, Options, Result};

#[derive(Default)]
pub struct MadeUp {
    /// The successors of each block. Each block is a row.
    pub blocks: Vec<Vec<usize>>,
    /// Goes into every row, name and message.
    pub text: String,
    /// The row at which lifting fails.
    pub fails_at: Option<usize>,
    pub panics: bool,
}

impl MadeUp {
    pub fn document(self) -> Document {
        let (name, options) = (self.text.clone(), Options { links: true, ..Options::default() });
        let (shader, decode_time) = (std::sync::Arc::new(self), Duration::ZERO);
        Document { name, path: None, bytes: [].into(), options, shader, decode_time }
    }
}

impl Listing for MadeUp {
    fn format(&self) -> Format {
        Format::Dxil
    }

    fn rows(&self) -> usize {
        self.blocks.len()
    }

    fn offset(&self, row: usize) -> usize {
        16 * row
    }

    fn text(&self, row: usize) -> String {
        format!("row{row} {}", self.text)
    }

    fn detail(&self, _row: usize) -> String {
        self.text.clone()
    }
}

impl Shader for MadeUp {
    fn model(&self) -> String {
        self.text.clone()
    }

    fn stage(&self) -> Option<Stage> {
        Some(Stage::Vertex)
    }

    fn fault(&self) -> Option<&Error> {
        None
    }

    fn warnings(&self) -> Vec<Error> {
        vec![Error::new(format_args!("odd {}", self.text))]
    }

    fn lift(&self, _profile: &Profile, module: &mut Module) -> Result<()> {
        assert!(!self.panics, "the lifter is broken");
        let (origin, function) = (Origin(0), Function(0));
        let blocks = (0..self.rows()).map(|row| module.add_block(Origin::new(row))).collect();
        let (parameters, locals, modes, interface) = Default::default();
        let (result, name) = (Type::VOID, self.text.as_str().into());
        let data = FunctionData {
            result,
            parameters,
            locals,
            blocks,
            structured: false,
            control: 0,
            origin,
        };
        module.functions.push(data);
        let model = ExecutionModel::Vertex;
        module.entry_points.push(EntryPoint { name, model, function, modes, interface, origin });
        module.assumptions.push(Assumption { text: format!("guessed {}", self.text), origin });
        for (row, targets) in self.blocks.iter().enumerate() {
            if self.fails_at == Some(row) {
                return Err(Error::new("no such opcode").in_row(Origin::new(row)));
            }
            let mut operands: Vec<Operand> =
                targets.iter().map(|&it| Block::new(it).into()).collect();
            let op =
                [Op::Return, Op::Branch, Op::BranchConditional, Op::Switch][targets.len().min(3)];
            for case in (1..targets.len()).rev().filter(|_| op == Op::Switch) {
                operands.insert(case, Operand::Literal(case as u32));
            }
            if targets.len() > 1 {
                operands.insert(
                    0,
                    module.undef(if op == Op::Switch { Type::U32 } else { Type::BOOL }).into(),
                );
            }
            let branch = module.add(op, Type::VOID, &operands, Origin::new(row));
            module[Block::new(row)].insts.push(branch);
        }
        Ok(())
    }
}
