//! The main function, subroutines, and the phases of a hull shader with the glue that calls them.

use compact_str::format_compact;
use rustc_hash::FxHashMap;

use super::Lifter;
use crate::error::{Result, bail, ensure, error};
use crate::front::common::calls;
use crate::front::dxbc::opcode::Opcode;
use crate::front::dxbc::operand::File;
use crate::front::dxbc::program::Instruction;
use crate::ir::{Builder, Declared, Flags, Function, Op, Origin, Stage, Text, Type, Value};

/// One instance for each component of each patch constant register.
const MAX_PHASE_INSTANCES: u32 = 128;

const MAIN: Text = Text::const_new("main");

/// A fork or join phase.
struct Phase {
    function: Function,
    instances: u32,
    /// The parameter that tells the instances apart, once the code reads it.
    instance: Option<Value>,
}

#[derive(Default)]
pub struct Functions {
    open: bool,
    /// The main function, or a hull shader's control point phase.
    first: Option<Function>,
    phases: Vec<Phase>,
    /// By `l` or `fb`, and number.
    subroutines: FxHashMap<(File, u32), Function>,
    /// Each caller with its callee.
    calls: Vec<(u32, u32)>,
}

impl Functions {
    pub fn is_open(&self) -> bool {
        self.open
    }

    pub fn computes_patch_constants(&self) -> bool {
        !self.phases.is_empty()
    }
}

impl Lifter<'_> {
    /// Starts the function of a program, a phase or a label.
    pub(super) fn begin_function(&mut self, it: &Instruction) -> Result<()> {
        if std::mem::take(&mut self.functions.open) {
            self.flow.finish(&mut self.b)?;
        }
        let function = match it.opcode {
            Opcode::Version if self.program.stage == Stage::Hull => return Ok(()),
            Opcode::Version => {
                *self.functions.first.insert(self.b.declare_function(Type::VOID, true))
            }
            Opcode::Label => {
                let label = &it.operands[0];
                let function = self.subroutine(label.file, label.words[0])?;
                ensure!(self.b[function].blocks.is_empty(), "the label is defined twice");
                self.b[function].origin = self.b.origin;
                function
            }
            _ => self.declare_phase(it)?,
        };
        self.b.begin_function(function);
        self.functions.open = true;
        Ok(())
    }

    fn declare_phase(&mut self, it: &Instruction) -> Result<Function> {
        self.expect_stage(Stage::Hull, it)?;
        if !self.program.has_subroutines {
            self.storage.forget_temporaries();
        }
        self.varyings.forget_ranges();
        let (function, functions) =
            (self.b.declare_function(Type::VOID, true), &mut self.functions);
        let name = it.opcode.name().trim_start_matches("hs_");
        if it.opcode == Opcode::HsControlPointPhase {
            let is_first =
                functions.first.replace(function).is_none() && functions.phases.is_empty();
            ensure!(is_first, "the control point phase must be the first phase");
            self.b.name(function, name);
        } else {
            self.b.name(function, format_compact!("{name}{}", functions.phases.len()));
            functions.phases.push(Phase { function, instances: 1, instance: None });
        }
        Ok(function)
    }

    pub(super) fn declare_phase_instances(&mut self, count: u32) -> Result<()> {
        ensure!(
            count <= MAX_PHASE_INSTANCES,
            "a phase has at most {MAX_PHASE_INSTANCES} instances"
        );
        current_phase(&mut self.functions, &self.b)?.instances = count.max(1);
        Ok(())
    }

    pub(super) fn phase_instance(&mut self) -> Result<Value> {
        let (phase, b) = (current_phase(&mut self.functions, &self.b)?, &mut self.b);
        Ok(*phase.instance.get_or_insert_with(|| {
            let parameter = b.parameter(Type::U32);
            b.name(parameter, "instance");
            parameter
        }))
    }

    fn subroutine(&mut self, file: File, number: u32) -> Result<Function> {
        ensure!(matches!(file, File::Label | File::FunctionBody), "{} is not a label", file.name());
        Ok(*self.functions.subroutines.entry((file, number)).or_insert_with(|| {
            let function = self.b.declare_function(Type::VOID, true);
            self.b.name(function, format_compact!("{}{number}", file.name()));
            function
        }))
    }

    pub(super) fn call_subroutine(&mut self, file: File, number: u32) -> Result<()> {
        let callee = self.subroutine(file, number)?;
        self.functions.calls.push((self.b.function.0, callee.0));
        self.b.inst(Op::FunctionCall, Type::VOID, &[callee.into()]);
        Ok(())
    }

    pub(super) fn call(&mut self, it: &Instruction) -> Result<()> {
        let condition = it.opcode.is_conditional().then(|| self.condition(it)).transpose()?;
        let label = &it.operands[usize::from(condition.is_some())];
        self.only_if(condition, |lifter| lifter.call_subroutine(label.file, label.words[0]))
    }

    fn check_calls(&self) -> Result<()> {
        if self.functions.calls.is_empty() {
            return Ok(());
        }
        if let Some(undefined) = self.b.functions.iter().find(|function| function.blocks.is_empty())
        {
            return Err(error!("this calls a label that is never defined").in_row(undefined.origin));
        }
        let Some(&(_, callee)) = calls::recursive(&self.functions.calls, |&ends| ends) else {
            return Ok(());
        };
        let origin = self.b.functions[callee as usize].origin;
        Err(error!("this subroutine comes to call itself, which Direct3D forbids").in_row(origin))
    }

    /// Ends the last function and adds the entry point.
    pub(super) fn finish(&mut self) -> Result<()> {
        if self.functions.open {
            self.flow.finish(&mut self.b)?;
        }
        (self.b.origin, self.b.flags) = (Origin(0), Flags::empty());
        self.check_modes()?;
        self.check_calls()?;
        let mut entry = match self.functions.first {
            Some(main) if self.program.stage != Stage::Hull => main,
            _ => self.hull_main()?,
        };
        let mut descriptors = self.b.descriptors.iter();
        if let Some(ordered) =
            descriptors.find(|it| it.declared.contains(Declared::RASTERIZER_ORDERED))
        {
            self.b.origin = ordered.origin;
            self.b.name(entry, "ordered");
            let origin = self.b.origin;
            entry =
                self.io.interlocked(&mut self.b, entry).map_err(|error| error.in_row(origin))?;
        }
        self.b.name(entry, MAIN);
        self.io.finish(&mut self.b, MAIN, entry)
    }

    fn hull_main(&mut self) -> Result<Function> {
        let b = &mut self.b;
        let main = b.declare_function(Type::VOID, true);
        b.begin_function(main);
        match self.functions.first {
            Some(control_points) => {
                b.origin = b[control_points].origin;
                b.inst(Op::FunctionCall, Type::VOID, &[control_points.into()]);
            }
            None => self.io.pass_control_point_through(b)?,
        }
        if let Some(first) = self.functions.phases.first() {
            b.origin = b[first.function].origin;
            self.io.once_per_patch(b, |b| {
                self.functions.phases.iter().for_each(|phase| phase.call(b))
            })?;
        }
        b.op(Op::Return, Type::VOID, []);
        Ok(main)
    }
}

impl Phase {
    fn call(&self, b: &mut Builder) {
        b.origin = b[self.function].origin;
        for instance in 0..self.instances {
            let operands = [self.function.into(), b.u32(instance).into()];
            b.inst(
                Op::FunctionCall,
                Type::VOID,
                &operands[..1 + usize::from(self.instance.is_some())],
            );
        }
    }
}

fn current_phase<'f>(functions: &'f mut Functions, b: &Builder) -> Result<&'f mut Phase> {
    match functions.phases.last_mut() {
        Some(phase) if phase.function == b.function => Ok(phase),
        _ => bail!("only a fork or join phase has instances"),
    }
}
