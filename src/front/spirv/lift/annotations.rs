//! Entry points, modes, names and decorations, which name ids before these are defined.

use rspirv::spirv::{self, Decoration, ExecutionMode, ExecutionModel};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Entity, GLOBAL, Lifter, known, misuse, wrong_length};
use crate::error::{Result, ensure};
use crate::front::spirv::binary::{Parts, string};
use crate::front::spirv::grammar::Fields;
use crate::ir::{
    Annotation, EntryPoint, Flags, Function, Mode, Name, Op, Operand, Operands, Type, TypeDef,
    Value,
};

#[derive(Default)]
struct Preamble {
    /// The decorations of each group, with no real target.
    groups: FxHashMap<u32, Vec<Annotation>>,
    /// The indexes of each function's entry points.
    entry_points: FxHashMap<Function, SmallVec<[usize; 2]>>,
}

impl Lifter<'_, '_> {
    /// Lifts all that it can, and returns the first fault.
    pub(super) fn preamble(&mut self) -> Result<()> {
        self.b.annotations.reserve(self.preamble.len());
        let mut state = Preamble::default();
        let mut outcome = Ok(());
        for index in 0..self.preamble.len() {
            let row = self.preamble[index] as usize;
            let result = self.in_row(row, |this, parts| this.describe(parts, &mut state));
            outcome = outcome.and(result);
        }
        self.pin_volatile_loads();
        outcome
    }

    fn describe(&mut self, parts: Parts, state: &mut Preamble) -> Result<()> {
        use spirv::Op::*;
        match (parts.syntax.opcode, parts.operands) {
            (Name, [target, text @ ..]) => self.name(*target, None, text),
            (MemberName, [target, member, text @ ..]) => self.name(*target, Some(*member), text),
            (Decorate | DecorateId | DecorateString, [target, ..]) => {
                let annotation = self.annotation(parts, 1)?;
                if self.ids.get(*target) == Entity::Group {
                    state.groups.entry(*target).or_default().push(annotation);
                    return Ok(());
                }
                self.decorate(*target, None, annotation)
            }
            (
                MemberDecorate | MemberDecorateString | MemberDecorateIdEXT,
                &[target, member, ..],
            ) => {
                let annotation = self.annotation(parts, 2)?;
                self.decorate(target, Some(member), annotation)
            }
            (GroupDecorate | GroupMemberDecorate, [group, targets @ ..]) => {
                ensure!(self.ids.get(*group) == Entity::Group, "uses %{group}, which is no group");
                let annotations = state.groups.get(group).map_or(&[][..], Vec::as_slice);
                for target in
                    targets.chunks(if parts.syntax.opcode == GroupDecorate { 1 } else { 2 })
                {
                    for annotation in annotations {
                        self.expand(1 + annotation.operands.len())?;
                        self.decorate(target[0], target.get(1).copied(), annotation.clone())?;
                    }
                }
                Ok(())
            }
            (EntryPoint, _) => self.entry_point(parts, state),
            (ExecutionMode | ExecutionModeId, _) => self.mode(parts, state),
            (TypeForwardPointer, _) => Ok(()),
            _ => Err(wrong_length()),
        }
    }

    /// What a name or decoration is for; `None` if the IR has no such thing.
    fn target(&self, id: u32, member: Option<u32>) -> Result<Option<Operand>> {
        let target: Operand = match self.ids.get(id) {
            Entity::Value { value, .. } => value.into(),
            Entity::Type(ty) => ty.into(),
            Entity::Block(block) => block.into(),
            Entity::Function(function) => function.into(),
            Entity::Unknown => return Err(misuse(id, Entity::Unknown, "")),
            _ => return Ok(None),
        };
        if let Some(member) = member {
            let def = target.ty().map(|ty| &self.b.types[ty]);
            let exists = matches!(def, Some(TypeDef::Struct(all)) if (member as usize) < all.len());
            ensure!(exists, "names member {member} of %{id}, which has none of that number");
        }
        Ok(Some(target))
    }

    fn name(&mut self, id: u32, member: Option<u32>, text: &[u32]) -> Result<()> {
        if let Some(target) = self.target(id, member)? {
            self.b.names.push(Name { target, member, text: string(text).0 });
        }
        Ok(())
    }

    /// The operands after the first `skipped` words. Ids among them must be declarations.
    fn trailing_operands(&self, parts: Parts, skipped: usize) -> Result<Operands> {
        let (mut operands, mut index) = (Operands::new(), 0);
        Fields::walk(parts.syntax.operands, parts.operands, 1, |field| {
            index += 1;
            match (index > skipped, field.is_id().then(|| self.ids.get(field.words[0]))) {
                (false, _) => {}
                (_, None) => operands.extend(field.words.iter().map(|&word| word.into())),
                (_, Some(Entity::Value { value, home: GLOBAL })) => operands.push(value.into()),
                (_, Some(Entity::Type(ty))) => operands.push(ty.into()),
                (_, Some(entity)) => return Err(misuse(field.words[0], entity, "a declaration")),
            }
            Ok(())
        })?;
        Ok(operands)
    }

    /// The decoration whose enumerant is word `at` of the operands, still without its target.
    fn annotation(&self, parts: Parts, at: usize) -> Result<Annotation> {
        use Decoration::*;
        let &word = parts.operands.get(at).ok_or_else(wrong_length)?;
        let decoration = known("decoration", word, Decoration::from_u32)?;
        // The grammar allocates a list for each decoration, so the most frequent go around it.
        let operands = match (decoration, &parts.operands[at + 1..]) {
            (Offset | Binding | DescriptorSet | Location | ArrayStride | MatrixStride, &[word]) => {
                Operands::from_slice(&[word.into()])
            }
            _ => self.trailing_operands(parts, at + 1)?,
        };
        let (target, origin) = (Type::VOID.into(), self.b.origin);
        Ok(Annotation { target, member: None, decoration, operands, origin })
    }

    fn decorate(&mut self, id: u32, member: Option<u32>, annotation: Annotation) -> Result<()> {
        let Some(target) = self.target(id, member)? else { return Ok(()) };
        let flag = match annotation.decoration {
            Decoration::NoContraction => Flags::PRECISE,
            Decoration::RelaxedPrecision => Flags::RELAXED,
            Decoration::NonUniform => Flags::NON_UNIFORM,
            _ => Flags::PINNED,
        };
        match target {
            Operand::Value(value) => {
                let inst = &mut self.b[value];
                let unkept = matches!(inst.op, Op::Constant | Op::ConstantComposite);
                let first = !inst.flags.contains(flag);
                inst.flags |= flag;
                if flag != Flags::PINNED {
                    return Ok(());
                }
                // A constant decorated as `WorkgroupSize` acts without being used.
                if unkept && first {
                    self.b.kept.push(target);
                }
            }
            // The stride is part of the type already.
            Operand::Type(ty)
                if annotation.decoration == Decoration::ArrayStride
                    && matches!(self.b.types[ty], TypeDef::Array { .. }) =>
            {
                return Ok(());
            }
            _ => {}
        }
        self.b.annotations.push(Annotation { target, member, ..annotation });
        Ok(())
    }

    fn function_with_body(&self, id: u32) -> Result<Function> {
        match self.ids.get(id) {
            Entity::Function(function) if !self.b[function].blocks.is_empty() => Ok(function),
            entity => Err(misuse(id, entity, "a function with a body")),
        }
    }

    fn entry_point(&mut self, parts: Parts, state: &mut Preamble) -> Result<()> {
        let &[model, function, ref rest @ ..] = parts.operands else { return Err(wrong_length()) };
        let model = known("execution model", model, ExecutionModel::from_u32)?;
        let function = self.function_with_body(function)?;
        let data = &self.b[function];
        let plain = data.parameters.is_empty() || model == ExecutionModel::Kernel;
        ensure!(plain && data.result == Type::VOID, "names a function with parameters or a result");
        let (name, ids) = string(rest);
        let variable = |&id: &u32| match self.ids.get(id) {
            Entity::Value { value, home: GLOBAL }
                if matches!(self.b[value].op, Op::Variable | Op::Opaque) =>
            {
                Ok(value)
            }
            entity => Err(misuse(id, entity, "a global variable")),
        };
        let interface = ids.iter().map(variable).collect::<Result<_>>()?;
        state.entry_points.entry(function).or_default().push(self.b.entry_points.len());
        let (modes, origin) = (Vec::new(), self.b.origin);
        self.b.entry_points.push(EntryPoint { name, model, function, modes, interface, origin });
        Ok(())
    }

    fn mode(&mut self, parts: Parts, state: &Preamble) -> Result<()> {
        let &[id, mode, ..] = parts.operands else { return Err(wrong_length()) };
        let mode = known("execution mode", mode, ExecutionMode::from_u32)?;
        let mode =
            Mode { mode, operands: self.trailing_operands(parts, 2)?, origin: self.b.origin };
        let entries = state.entry_points.get(&self.function_with_body(id)?);
        let entries = entries.ok_or_else(|| misuse(id, self.ids.get(id), "an entry point"))?;
        self.expand(entries.len())?;
        for &index in entries {
            self.b.entry_points[index].modes.push(mode.clone());
        }
        Ok(())
    }

    /// Pins each load from a variable that is decorated as volatile, or that has such a member.
    fn pin_volatile_loads(&mut self) {
        let annotations = self.b.annotations.iter();
        let volatile =
            annotations.filter(|annotation| annotation.decoration == Decoration::Volatile);
        let mut volatile: FxHashSet<Operand> =
            volatile.map(|annotation| annotation.target).collect();
        if volatile.is_empty() {
            return;
        }
        // Values are numbered in the file's order, so a pointer comes before those made from it.
        for value in self.b.values() {
            let derived = |base: Value| volatile.contains(&base.into());
            let derived = self.b.args(value).next().is_some_and(derived);
            match self.b.pointer_type(value) {
                _ if derived && self.b[value].op == Op::Load => {
                    self.b[value].flags |= Flags::PINNED
                }
                Some((_, pointee)) if derived || volatile.contains(&pointee.into()) => {
                    volatile.insert(value.into());
                }
                _ => {}
            }
        }
    }
}
