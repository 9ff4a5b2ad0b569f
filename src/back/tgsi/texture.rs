//! Samples, fetches, gathers and queries, and the loads and stores of images.

use rspirv::spirv::{Dim, ImageOperands};

use super::code::{Word, Words};
use super::lower::Lowering;
use super::memory::{Address, Pointer};
use super::vector::Vector;
use crate::error::{Result, bail, ensure};
use crate::front::tgsi::names::{File, Target};
use crate::front::tgsi::opcode::{Kind, Opcode};
use crate::front::tgsi::syntax::{Instruction, Operand, XYZW, first_channels};
use crate::ir::{ImageAction, ImageArgs, ImageForm, ImageType, Op, Value};

const W: u8 = 0b1000;

/// The coordinates of a texel, with the sample or the level in w.
pub fn texel_address(coordinate: Vector, last: Option<Vector>) -> [Word; 4] {
    let mut address = placed(coordinate, 3);
    address[3] = last.map_or(Word::UNDEFINED, |last| last.words()[0]);
    address
}

/// At most `count` components, from x on.
fn placed(vector: Vector, count: usize) -> [Word; 4] {
    std::array::from_fn(|at| {
        vector.words().get(at).copied().filter(|_| at < count).unwrap_or(Word::UNDEFINED)
    })
}

/// A texture instruction but for its result, its sampler and its offsets.
struct Lookup {
    opcode: Opcode,
    sources: Vec<Operand>,
}

impl Lookup {
    fn new(opcode: Opcode, sources: impl Into<Vec<Operand>>) -> Self {
        Self { opcode, sources: sources.into() }
    }
}

impl<'a> Lowering<'a> {
    pub fn image_access(&mut self, value: Value) -> Result<Option<Words>> {
        let (module, op) = (self.module, self.module[value].op);
        let form = ImageForm::of(op);
        ensure!(
            op != Op::ImageSparseTexelsResident && !form.is_some_and(|form| form.sparse),
            "TGSI has no sparse textures"
        );
        let pointer = self.pointer(module.arg(value, 0))?;
        let (unit, image) = self.image_unit(&pointer)?;
        let args = ImageArgs::of(module, value);
        ensure!(
            !args.mask.contains(ImageOperands::MIN_LOD),
            "TGSI has no clamp on the level of detail"
        );
        let whole = first_channels(module[value].ty.components());
        if self.resources.file(unit) == File::Image {
            return self.storage_access(value, &pointer, &args, whole);
        }
        let level_zero = || self.code.source(&[], Kind::Int);
        let (mut lookup, mask) = match (op, form) {
            (Op::ImageQuerySize, _) => (Lookup::new(Opcode::TXQ, [level_zero()]), whole),
            (Op::ImageQuerySizeLod, _) => {
                (Lookup::new(Opcode::TXQ, [self.arg(value, 1)?.source(Kind::Int)]), whole)
            }
            (Op::ImageQueryLevels, _) => (Lookup::new(Opcode::TXQ, [level_zero()]), W),
            (Op::ImageQuerySamples, _) => (Lookup::new(Opcode::TXQS, []), whole),
            (Op::ImageQueryLod, _) => {
                (Lookup::new(Opcode::LODQ, [self.arg(value, 1)?.source(Kind::Float)]), whole)
            }
            (_, Some(ImageForm { action: ImageAction::Fetch, .. })) => {
                let last = self
                    .image_arg(&args, ImageOperands::SAMPLE)?
                    .or(self.image_arg(&args, ImageOperands::LOD)?);
                let coordinate = self.arg(value, 1)?;
                let last = last.or((image.dim != Dim::DimBuffer).then(|| coordinate.word(0)));
                (
                    Lookup::new(
                        Opcode::TXF,
                        [self.code.source(&texel_address(coordinate, last), Kind::Int)],
                    ),
                    whole,
                )
            }
            (_, Some(ImageForm { action: ImageAction::Read | ImageAction::Write, .. }) | None) => {
                bail!("TGSI has no {} of a texture", op.name())
            }
            (_, Some(form)) => (self.filtered(value, form, &image, &args)?, whole),
        };
        let offsets = self.offsets(&args)?;
        let shadow = form.map_or(image.depth == 1, |form| form.dref);
        if shadow {
            self.resources.note_comparison(unit);
        }
        let target =
            Target::of(&image, shadow).or(Target::of(&image, false).filter(|_| form.is_none()));
        ensure!(target.is_some(), "TGSI has no shadow target for this texture");
        lookup.sources.push(Operand::new(
            File::Sampler,
            self.resource_index(Address::Resource, unit, &pointer)?,
        ));
        lookup.sources.extend(offsets);
        Ok(Some(self.code.compute(
            Instruction { target, ..self.code.head(lookup.opcode) },
            mask,
            &lookup.sources,
        )))
    }

    fn image_arg(&self, args: &ImageArgs, operand: ImageOperands) -> Result<Option<Vector<'a>>> {
        args.get(operand).first().map(|&arg| self.vector(arg)).transpose()
    }

    fn offsets(&self, args: &ImageArgs) -> Result<Vec<Operand>> {
        use ImageOperands as Named;
        let mut offsets = Vec::new();
        for (operand, length) in [
            (Named::CONST_OFFSET, 3),
            (Named::OFFSET, 3),
            (Named::CONST_OFFSETS, 2),
            (Named::OFFSETS, 2),
        ] {
            for &arg in args.get(operand) {
                for words in self.words(arg)?.chunks(length) {
                    // An offset's operand has no room for a second index.
                    let plain = words.iter().all(|word| word.dimension.is_none());
                    let offset = Vector::new(self.code, words.iter().copied(), false);
                    offsets.push(
                        if plain { offset } else { offset.by(Op::IAdd, 0) }.source(Kind::Signed),
                    );
                }
            }
        }
        Ok(offsets)
    }

    /// A sample or a gather. What the coordinate has no room for goes into a second source.
    fn filtered(
        &self,
        value: Value,
        form: ImageForm,
        image: &ImageType,
        args: &ImageArgs,
    ) -> Result<Lookup> {
        use Opcode::*;
        let (count, mut coordinate) = (image.coordinates(), self.arg(value, 1)?);
        let mut reference = form.dref.then(|| self.arg(value, 2)).transpose()?;
        let (bias, level) =
            (self.image_arg(args, ImageOperands::BIAS)?, self.image_arg(args, ImageOperands::LOD)?);
        let gradients = args.get(ImageOperands::GRAD);
        let mut divisor = form.projective.then(|| coordinate.at(count));
        if let Some(by) = divisor.take_if(|_| bias.or(level).is_some() || !gradients.is_empty()) {
            coordinate = coordinate.like(coordinate.components().take(count)) / by;
            reference = reference.map(|reference| reference / by);
        }
        let (mut first, mut second) = (placed(coordinate, count), [Word::UNDEFINED; 4]);
        let last = bias.or(level).or(divisor).map(|last| last.words()[0]);
        let reference_channel = count.max(2);
        match reference.map(|reference| reference.words()[0]) {
            Some(word) if reference_channel < 4 => first[reference_channel] = word,
            Some(word) => second[usize::from(last.is_some())] = word,
            None => {}
        }
        let full = count == 4 || form.dref && reference_channel == 3;
        if let Some(word) = last {
            *if full { &mut second[0] } else { &mut first[3] } = word;
        }
        let spills = full && last.is_some() || form.dref && count == 4;
        let opcode = match (form.action, spills) {
            (ImageAction::Gather, _) if bias.or(level).is_some() => {
                bail!("TGSI has no gather with a level of detail")
            }
            (ImageAction::Gather, _) => TG4,
            (_, true) if !gradients.is_empty() || divisor.is_some() => {
                bail!("TGSI has no gradients for a shadow cube array")
            }
            _ if !gradients.is_empty() => TXD,
            _ if divisor.is_some() => TXP,
            (_, false) => bias.map(|_| TXB).or(level.map(|_| TXL)).unwrap_or(TEX),
            (_, true) => bias.map(|_| TXB2).or(level.map(|_| TXL2)).unwrap_or(TEX2),
        };
        let mut lookup = Lookup::new(opcode, [self.code.source(&first, Kind::Float)]);
        if opcode == TG4 && !form.dref {
            second[0] = self.arg(value, 2)?.words()[0];
        }
        if spills || opcode == TG4 {
            lookup
                .sources
                .push(self.code.source(&second, if spills { Kind::Float } else { Kind::Int }));
        }
        for &gradient in gradients {
            lookup.sources.push(self.vector(gradient)?.source(Kind::Float));
        }
        Ok(lookup)
    }

    fn storage_access(
        &self,
        value: Value,
        pointer: &Pointer,
        args: &ImageArgs,
        mask: u8,
    ) -> Result<Option<Words>> {
        let op = self.module[value].op;
        let moves = ImageOperands::LOD | ImageOperands::OFFSET | ImageOperands::CONST_OFFSET;
        ensure!(!args.mask.intersects(moves), "TGSI has no level or offset for an image");
        let address = || {
            let address =
                texel_address(self.arg(value, 1)?, self.image_arg(args, ImageOperands::SAMPLE)?);
            Result::<_>::Ok(self.code.source(&address, Kind::Int))
        };
        let (opcode, mask, mut operands) = match op {
            Op::ImageQuerySize => (Opcode::RESQ, mask, vec![]),
            Op::ImageQuerySamples => (Opcode::RESQ, W, vec![]),
            Op::ImageRead => (Opcode::LOAD, mask, vec![address()?]),
            Op::ImageWrite => {
                (Opcode::STORE, XYZW, vec![address()?, self.arg(value, 2)?.source(Kind::Any)])
            }
            _ => bail!("TGSI has no {} of an image", op.name()),
        };
        let (inst, image) = self.memory_operand(opcode, pointer)?;
        operands.insert(0, image);
        if opcode == Opcode::STORE {
            self.code.push(inst, &operands);
            return Ok(None);
        }
        Ok(Some(self.code.compute(inst, mask, &operands)))
    }
}
