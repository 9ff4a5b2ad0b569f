//! Image instructions and their optional operands. Readers and writers share one table.

use rspirv::spirv::ImageOperands;
use smallvec::SmallVec;

use super::{Builder, Module, Op, Operand, Type, TypeDef, Value};

/// Every image operand in the order of its bit, with its name and the number of its arguments.
pub const IMAGE_OPERANDS: [(ImageOperands, &str, usize); 16] = [
    (ImageOperands::BIAS, "Bias", 1),
    (ImageOperands::LOD, "Lod", 1),
    (ImageOperands::GRAD, "Grad", 2),
    (ImageOperands::CONST_OFFSET, "ConstOffset", 1),
    (ImageOperands::OFFSET, "Offset", 1),
    (ImageOperands::CONST_OFFSETS, "ConstOffsets", 1),
    (ImageOperands::SAMPLE, "Sample", 1),
    (ImageOperands::MIN_LOD, "MinLod", 1),
    (ImageOperands::MAKE_TEXEL_AVAILABLE, "MakeTexelAvailable", 1),
    (ImageOperands::MAKE_TEXEL_VISIBLE, "MakeTexelVisible", 1),
    (ImageOperands::NON_PRIVATE_TEXEL, "NonPrivateTexel", 0),
    (ImageOperands::VOLATILE_TEXEL, "VolatileTexel", 0),
    (ImageOperands::SIGN_EXTEND, "SignExtend", 0),
    (ImageOperands::ZERO_EXTEND, "ZeroExtend", 0),
    (ImageOperands::NONTEMPORAL, "Nontemporal", 0),
    (ImageOperands::OFFSETS, "Offsets", 1),
];

/// Where the arguments of `operand` stand among those after `mask`; `None` if `mask` lacks it.
pub fn image_operand_range(
    mask: ImageOperands,
    operand: ImageOperands,
) -> Option<std::ops::Range<usize>> {
    let mut start = 0;
    for &(bit, _, count) in IMAGE_OPERANDS.iter().filter(|row| mask.contains(row.0)) {
        if bit == operand {
            return Some(start..start + count);
        }
        start += count;
    }
    None
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageAction {
    SampleImplicit,
    SampleExplicit,
    Gather,
    Fetch,
    Read,
    Write,
}

/// What an instruction that takes image operands does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageForm {
    pub action: ImageAction,
    /// Its third operand is a depth reference.
    pub dref: bool,
    pub projective: bool,
    /// Its result is a struct of the residency code and the texel.
    pub sparse: bool,
}

#[rustfmt::skip]
const FORMS: [(Op, ImageAction, bool, bool, bool); 21] = {
    use ImageAction::*;
    [
        (Op::ImageSampleImplicitLod, SampleImplicit, false, false, false),
        (Op::ImageSampleExplicitLod, SampleExplicit, false, false, false),
        (Op::ImageFetch, Fetch, false, false, false),
        (Op::ImageRead, Read, false, false, false),
        (Op::ImageWrite, Write, false, false, false),
        (Op::ImageGather, Gather, false, false, false),
        (Op::ImageDrefGather, Gather, true, false, false),
        (Op::ImageSampleDrefImplicitLod, SampleImplicit, true, false, false),
        (Op::ImageSampleDrefExplicitLod, SampleExplicit, true, false, false),
        (Op::ImageSampleProjImplicitLod, SampleImplicit, false, true, false),
        (Op::ImageSampleProjExplicitLod, SampleExplicit, false, true, false),
        (Op::ImageSampleProjDrefImplicitLod, SampleImplicit, true, true, false),
        (Op::ImageSampleProjDrefExplicitLod, SampleExplicit, true, true, false),
        (Op::ImageSparseSampleImplicitLod, SampleImplicit, false, false, true),
        (Op::ImageSparseSampleExplicitLod, SampleExplicit, false, false, true),
        (Op::ImageSparseSampleDrefImplicitLod, SampleImplicit, true, false, true),
        (Op::ImageSparseSampleDrefExplicitLod, SampleExplicit, true, false, true),
        (Op::ImageSparseFetch, Fetch, false, false, true),
        (Op::ImageSparseRead, Read, false, false, true),
        (Op::ImageSparseGather, Gather, false, false, true),
        (Op::ImageSparseDrefGather, Gather, true, false, true),
    ]
};

impl ImageForm {
    pub fn new(action: ImageAction) -> Self {
        Self { action, dref: false, projective: false, sparse: false }
    }

    #[inline]
    pub fn of(op: Op) -> Option<Self> {
        if !(Op::ImageSampleImplicitLod..=Op::ImageSparseDrefGather).contains(&op) {
            return None;
        }
        let &(_, action, dref, projective, sparse) = FORMS.iter().find(|row| row.0 == op)?;
        Some(Self { action, dref, projective, sparse })
    }

    /// `None` for a combination that SPIR-V lacks.
    pub fn op(self) -> Option<Op> {
        let wanted = (self.action, self.dref, self.projective, self.sparse);
        FORMS.iter().find(|row| (row.1, row.2, row.3, row.4) == wanted).map(|row| row.0)
    }

    /// The index of the mask: it follows the image, the coordinate, and any depth reference,
    /// gathered component or texel to write.
    pub fn mask_index(self) -> usize {
        let third = self.dref || matches!(self.action, ImageAction::Gather | ImageAction::Write);
        2 + usize::from(third)
    }
}

/// The mask of an image instruction and the arguments that follow it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageArgs {
    pub mask: ImageOperands,
    args: SmallVec<[Value; 4]>,
}

impl Default for ImageArgs {
    fn default() -> Self {
        Self { mask: ImageOperands::empty(), args: SmallVec::new() }
    }
}

impl ImageArgs {
    /// Those of an instruction; empty if it has none or is not an image instruction.
    pub fn of(module: &Module, value: Value) -> Self {
        let form = ImageForm::of(module[value].op);
        match form.and_then(|form| module.operands(value).get(form.mask_index()..)) {
            Some([Operand::Literal(mask), args @ ..]) => Self {
                mask: ImageOperands::from_bits_retain(*mask),
                args: args.iter().filter_map(|arg| arg.value()).collect(),
            },
            _ => Self::default(),
        }
    }

    /// The arguments of `operand`; empty if it is absent.
    pub fn get(&self, operand: ImageOperands) -> &[Value] {
        let range = image_operand_range(self.mask, operand);
        range.and_then(|range| self.args.get(range)).unwrap_or_default()
    }

    /// Adds an operand that is not there yet. Operands may be added in any order.
    pub fn add(&mut self, operand: ImageOperands, args: &[Value]) {
        self.mask |= operand;
        let range = image_operand_range(self.mask, operand).expect("one known operand");
        debug_assert_eq!(range.len(), args.len());
        self.args.insert_from_slice(range.start, args);
    }

    /// The mask and the arguments as operands; nothing for an empty mask.
    pub fn operands(&self) -> impl Iterator<Item = Operand> {
        let mask = (!self.mask.is_empty()).then_some(Operand::Literal(self.mask.bits()));
        mask.into_iter().chain(self.args.iter().map(|&arg| arg.into()))
    }
}

impl Builder<'_> {
    /// An image instruction. `fixed` is the image (sampled, for a sample or gather), the coordinate,
    /// and the depth reference, component or texel if the form has one. The result type follows
    /// from the image: four components, or one for a depth sample.
    pub fn image(&mut self, form: ImageForm, fixed: &[Value], args: &ImageArgs) -> Value {
        debug_assert_eq!(fixed.len(), form.mask_index());
        let texel = self.types.as_image(self.ty(fixed[0])).expect("an image").texel;
        let mut ty = match form.action {
            ImageAction::Write => Type::VOID,
            ImageAction::SampleImplicit | ImageAction::SampleExplicit if form.dref => texel,
            _ => texel.vector(4),
        };
        if form.sparse {
            ty = self.types.intern(TypeDef::Struct(vec![Type::U32, ty]));
        }
        let mut operands = SmallVec::<[Operand; 10]>::new();
        fixed.iter().for_each(|&value| operands.push(value.into()));
        args.operands().for_each(|operand| operands.push(operand));
        self.inst(form.op().expect("a form that SPIR-V has"), ty, &operands)
    }

    /// Joins an image handle and a sampler handle. It belongs in the block that samples.
    pub fn sampled_image(&mut self, image: Value, sampler: Value) -> Value {
        let ty = TypeDef::SampledImage(self.ty(image));
        let ty = self.types.intern(ty);
        self.op(Op::SampledImage, ty, [image, sampler])
    }
}
