//! The rules of typing that the IR's verifier takes for granted in code that a lifter built, and
//! that a file may break. Together they let the interpreter size every result by its type.

use rspirv::spirv::{Dim, ImageOperands};

use crate::ir::{
    IMAGE_OPERANDS, ImageAction, ImageArgs, ImageForm, Module, Op, Type, TypeDef, Typing, Value,
    check_types,
};

#[inline]
pub(super) fn fits(module: &Module, value: Value) -> bool {
    let inst = Typed { module, value, result: module[value].ty };
    check_types(module, value).is_ok()
        && match module[value].op.typing() {
            Typing::Other => inst.is_complete() && inst.particular(),
            Typing::Shift => inst.shift(),
            Typing::Convert => inst.conversion(),
            _ => inst.result.scalar().is_some(),
        }
}

#[derive(Clone, Copy)]
struct Typed<'m> {
    module: &'m Module,
    value: Value,
    result: Type,
}

fn is_index(ty: Type) -> bool {
    ty.is_int() && ty.is_scalar()
}

fn is_number(ty: Type) -> bool {
    ty.is_int() || ty.is_float()
}

fn is_vector(ty: Type) -> bool {
    ty.components() > 1
}

fn is_mask(ty: Type) -> bool {
    ty.is_int() && ty.bits() == 32 && ty.components() == 4
}

impl Typed<'_> {
    fn ty(self, index: usize) -> Type {
        self.module[self.module.arg(self.value, index)].ty
    }

    fn types(self) -> impl Iterator<Item = Type> {
        self.module.args(self.value).map(move |arg| self.module[arg].ty)
    }

    fn literals(self) -> impl Iterator<Item = u32> {
        self.module.operands(self.value).iter().filter_map(|operand| operand.literal())
    }

    fn pointee(self, pointer: Type) -> Option<Type> {
        self.module.types.as_pointer(pointer).map(|(_, pointee)| pointee)
    }

    /// The column type and the number of columns.
    fn matrix(self, ty: Type) -> Option<(Type, usize)> {
        match self.module.types[ty] {
            TypeDef::Matrix { column, columns } => Some((column, columns as usize)),
            _ => None,
        }
    }

    fn pair(self) -> Option<[Type; 2]> {
        match &self.module.types[self.result] {
            TypeDef::Struct(members) => members[..].try_into().ok(),
            _ => None,
        }
    }

    /// Strings and calls without a result have ids, but are no values.
    fn is_complete(self) -> bool {
        self.module[self.value].op == Op::ExtInst || self.types().all(|ty| ty != Type::VOID)
    }

    fn shift(self) -> bool {
        let shifts = self.module.operands(self.value).len() == 2;
        let mut rest = self.types().skip(1);
        let inserts = self.module[self.value].op == Op::BitFieldInsert;
        let length = if shifts { self.result.components() } else { 1 };
        self.result.is_int()
            && (!inserts || rest.next() == Some(self.result))
            && rest.all(|ty| ty.components() == length)
    }

    fn conversion(self) -> bool {
        let (from, to) = (self.ty(0), self.result);
        match self.module[self.value].op {
            Op::ConvertFToU | Op::ConvertFToS => from.is_float() && to.is_int(),
            Op::ConvertSToF | Op::ConvertUToF => from.is_int() && to.is_float(),
            Op::FConvert => from.is_float() && to.is_float(),
            _ => from.is_int() && to.is_int(),
        }
    }

    fn particular(self) -> bool {
        use Op::*;
        let (op, result) = (self.module[self.value].op, self.result);
        match op {
            Load | Store | Branch | BranchConditional | CopyObject | FunctionCall => true,
            AccessChain | InBoundsAccessChain => self.chain(1),
            PtrAccessChain => is_index(self.ty(1)) && self.chain(2),
            CompositeExtract => self.part(self.ty(0)) == Some(result),
            CompositeInsert => self.ty(1) == result && self.part(result) == Some(self.ty(0)),
            CompositeConstruct => result.scalar().is_some() || self.composite(),
            ConstantComposite | SpecConstantComposite => self.composite(),
            ConstantNull => result != Type::VOID,
            Select => self.ty(0) == Type::BOOL || self.ty(0).components() == result.components(),
            Switch => is_index(self.ty(0)),
            _ if op.is_atomic() => self.atomic(op),
            _ if let Some(form) = ImageForm::of(op) => self.image_access(form),
            _ if (GroupNonUniformElect..=GroupNonUniformQuadAnyKHR).contains(&op) => self.group(op),
            _ => None
                .or_else(|| self.vector_or_matrix(op))
                .or_else(|| self.library(op))
                .or_else(|| self.memory(op))
                .or_else(|| self.image_query(op))
                .unwrap_or(true),
        }
    }

    fn chain(self, first_index: usize) -> bool {
        let (module, types) = (self.module, &self.module.types);
        let Some((class, base)) = types.as_pointer(self.ty(0)) else { return false };
        let reached = module.args(self.value).skip(first_index).try_fold(base, |whole, index| {
            let member = match types[whole] {
                TypeDef::Struct(_) => u32::try_from(module.constant_bits(index)?).ok()?,
                _ => 0,
            };
            types.part(whole, member).filter(|_| is_index(module[index].ty))
        });
        reached.is_some_and(|part| types.as_pointer(self.result) == Some((class, part)))
    }

    /// The number of parts; `None` if specialisation decides it.
    fn length(self, ty: Type) -> Option<u64> {
        match &self.module.types[ty] {
            TypeDef::Vector(_, count) => Some((*count).into()),
            TypeDef::Matrix { columns, .. } => Some((*columns).into()),
            TypeDef::Array { length: Some(length), .. } => self.module.constant_bits(*length),
            TypeDef::Struct(members) => Some(members.len() as u64),
            _ => Some(0),
        }
    }

    /// What the literal indexes lead to.
    fn part(self, whole: Type) -> Option<Type> {
        self.literals().try_fold(whole, |whole, index| {
            let inside = self.length(whole).is_none_or(|length| u64::from(index) < length);
            self.module.types.part(whole, index).filter(|_| inside)
        })
    }

    fn composite(self) -> bool {
        let count = self.module.operands(self.value).len() as u64;
        let empty_struct = matches!(self.module.types[self.result], TypeDef::Struct(_));
        (count > 0 || empty_struct)
            && self.length(self.result).is_none_or(|length| length == count)
            && (0..)
                .zip(self.types())
                .all(|(at, ty)| self.module.types.part(self.result, at) == Some(ty))
    }

    fn vector_or_matrix(self, op: Op) -> Option<bool> {
        use Op::*;
        let result = self.result;
        let matrix = |index| self.matrix(self.ty(index));
        let row = |(column, columns): (Type, usize)| column.vector(columns);
        Some(match op {
            VectorShuffle => {
                let count = self.ty(0).components() + self.ty(1).components();
                self.types().all(|ty| is_vector(ty) && ty.component() == result.component())
                    && self.literals().count() == result.components()
                    && self.literals().all(|index| index == u32::MAX || (index as usize) < count)
            }
            VectorExtractDynamic => {
                is_vector(self.ty(0)) && self.ty(0).component() == result && is_index(self.ty(1))
            }
            VectorInsertDynamic => {
                let whole = is_vector(result) && self.ty(0) == result;
                whole && self.ty(1) == result.component() && is_index(self.ty(2))
            }
            Any | All => result == Type::BOOL && self.ty(0).component() == Type::BOOL,
            Dot | Distance | Length => {
                let first = self.ty(0);
                first.is_float()
                    && first.component() == result
                    && self.types().all(|ty| ty == first)
            }
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => {
                let same = self.ty(0).components() == self.ty(1).components();
                is_index(result) && same && self.types().all(Type::is_int)
            }
            VectorTimesScalar => {
                result.is_float() && self.ty(0) == result && self.ty(1) == result.component()
            }
            MatrixTimesScalar => {
                self.ty(0) == result && matrix(0).is_some_and(|m| m.0.component() == self.ty(1))
            }
            VectorTimesMatrix => matrix(1).is_some_and(|m| m.0 == self.ty(0) && row(m) == result),
            MatrixTimesVector => matrix(0).is_some_and(|m| m.0 == result && row(m) == self.ty(1)),
            MatrixTimesMatrix => matrix(0).zip(matrix(1)).is_some_and(|(left, right)| {
                row(left) == right.0 && self.matrix(result) == Some((left.0, right.1))
            }),
            OuterProduct => {
                self.matrix(result).is_some_and(|m| m.0 == self.ty(0) && row(m) == self.ty(1))
            }
            Transpose => {
                matrix(0).is_some_and(|m| self.matrix(result) == Some((row(m), m.0.components())))
            }
            Determinant => matrix(0).is_some_and(|m| row(m) == m.0 && m.0.component() == result),
            MatrixInverse => self.ty(0) == result && matrix(0).is_some_and(|m| row(m) == m.0),
            _ => return None,
        })
    }

    fn library(self, op: Op) -> Option<bool> {
        use Op::*;
        let result = self.result;
        let exponent = |ty: Type| ty.is_int() && ty.components() == self.ty(0).components();
        let keeps_float = || result.is_float() && self.ty(0) == result;
        let packs = |word: Type, vector: Type, count| {
            is_index(word) && word.bits() == 32 && vector == Type::F32.vector(count)
        };
        let halves = |ty: Type| ty.is_int() && ty.bits() == 32 && ty.components() == 2;
        Some(match op {
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => {
                let first = self.ty(0);
                first.is_int() && self.ty(1) == first && self.pair() == Some([first; 2])
            }
            ModfStruct => self.ty(0).is_float() && self.pair() == Some([self.ty(0); 2]),
            FrexpStruct => self.pair().is_some_and(|[mantissa, power]| {
                mantissa.is_float() && mantissa == self.ty(0) && exponent(power)
            }),
            Modf => keeps_float() && self.pointee(self.ty(1)) == Some(result),
            Frexp => keeps_float() && self.pointee(self.ty(1)).is_some_and(exponent),
            Ldexp => keeps_float() && exponent(self.ty(1)),
            Cross => keeps_float() && self.ty(1) == result && result.components() == 3,
            Normalize | Reflect | FaceForward => {
                keeps_float() && self.types().all(|ty| ty == result)
            }
            Refract => keeps_float() && self.ty(1) == result && self.ty(2).is_float(),
            PackSnorm4x8 | PackUnorm4x8 => packs(result, self.ty(0), 4),
            PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 => packs(result, self.ty(0), 2),
            UnpackSnorm4x8 | UnpackUnorm4x8 => packs(self.ty(0), result, 4),
            UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 => packs(self.ty(0), result, 2),
            PackDouble2x32 => result == Type::F64 && halves(self.ty(0)),
            UnpackDouble2x32 => self.ty(0) == Type::F64 && halves(result),
            _ => return None,
        })
    }

    fn memory(self, op: Op) -> Option<bool> {
        use Op::*;
        let result = self.result;
        let is_pointer = |ty| self.pointee(ty).is_some();
        let is_address =
            |ty: Type| is_pointer(ty) || ty.is_int() && ty.bits() as usize * ty.components() == 64;
        Some(match op {
            Bitcast => {
                is_number(result) && is_number(self.ty(0))
                    || is_address(result) && is_address(self.ty(0))
            }
            ConvertPtrToU => is_index(result) && is_pointer(self.ty(0)),
            ConvertUToPtr => is_pointer(result) && is_index(self.ty(0)),
            PtrEqual | PtrNotEqual => result == Type::BOOL && self.types().all(is_pointer),
            CopyLogical => self.matches_logically(result, self.ty(0)),
            CopyMemory => {
                is_pointer(self.ty(0)) && self.pointee(self.ty(0)) == self.pointee(self.ty(1))
            }
            ArrayLength => {
                let member = self.module.literal(self.value, 1);
                let array = self
                    .pointee(self.ty(0))
                    .and_then(|block| self.module.types.part(block, member));
                let def = array.map(|array| &self.module.types[array]);
                is_index(result) && matches!(def, Some(TypeDef::Array { length: None, .. }))
            }
            InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset => {
                result.is_float() && self.pointee(self.ty(0)) == Some(result)
            }
            ControlBarrier | MemoryBarrier | EmitStreamVertex | EndStreamPrimitive
            | SetMeshOutputsEXT => self.types().all(is_index),
            IsHelperInvocationEXT => result == Type::BOOL,
            _ => return None,
        })
    }

    fn matches_logically(self, one: Type, other: Type) -> bool {
        match (&self.module.types[one], &self.module.types[other]) {
            _ if one == other => true,
            (TypeDef::Struct(these), TypeDef::Struct(those)) => {
                these.len() == those.len()
                    && these
                        .iter()
                        .zip(those)
                        .all(|(&this, &that)| self.matches_logically(this, that))
            }
            (&TypeDef::Array { element: this, .. }, &TypeDef::Array { element: that, .. }) => {
                self.length(one) == self.length(other) && self.matches_logically(this, that)
            }
            _ => false,
        }
    }

    fn atomic(self, op: Op) -> bool {
        let Some(held) = self.pointee(self.ty(0)).filter(|&ty| is_number(ty)) else { return false };
        let first_value = if op == Op::AtomicCompareExchange { 4 } else { 3 };
        (op == Op::AtomicStore || self.result == held)
            && self.types().take(first_value).skip(1).all(is_index)
            && self.types().skip(first_value).all(|ty| ty == held)
    }

    fn group(self, op: Op) -> bool {
        use Op::*;
        let result = self.result;
        let last = self.types().last().unwrap_or(Type::VOID);
        match op {
            GroupNonUniformElect => result == Type::BOOL,
            GroupNonUniformAll
            | GroupNonUniformAny
            | GroupNonUniformQuadAllKHR
            | GroupNonUniformQuadAnyKHR => result == Type::BOOL && last == Type::BOOL,
            GroupNonUniformAllEqual => result == Type::BOOL && last.scalar().is_some(),
            GroupNonUniformBallot => is_mask(result) && last == Type::BOOL,
            GroupNonUniformInverseBallot => result == Type::BOOL && is_mask(last),
            GroupNonUniformBallotBitExtract => {
                result == Type::BOOL && is_mask(self.ty(1)) && is_index(last)
            }
            GroupNonUniformBallotFindLSB
            | GroupNonUniformBallotFindMSB
            | GroupNonUniformBallotBitCount => is_index(result) && is_mask(last),
            _ => {
                result.scalar().is_some()
                    && self.types().nth(1) == Some(result)
                    && self.types().skip(2).all(Type::is_int)
            }
        }
    }

    fn image_query(self, op: Op) -> Option<bool> {
        use Op::*;
        let (types, result) = (&self.module.types, self.result);
        let is_image = |ty| matches!(types[ty], TypeDef::Image(_));
        Some(match op {
            SampledImage => {
                let image = types.as_image(result).is_some() && !is_image(result);
                image && is_image(self.ty(0)) && self.ty(1) == Type::SAMPLER
            }
            Image => types[self.ty(0)] == TypeDef::SampledImage(result),
            ImageTexelPointer => {
                self.pointee(self.ty(0)).is_some_and(is_image)
                    && self.pointee(result).is_some_and(is_number)
                    && self.types().skip(1).all(Type::is_int)
            }
            ImageQuerySize | ImageQuerySizeLod | ImageQueryLevels | ImageQuerySamples => {
                is_image(self.ty(0)) && result.is_int() && self.types().skip(1).all(is_index)
            }
            ImageQueryLod => {
                let levels = result.is_float() && result.components() == 2;
                levels && types.as_image(self.ty(0)).is_some() && is_number(self.ty(1))
            }
            ImageSparseTexelsResident => result == Type::BOOL && is_index(self.ty(0)),
            _ => return None,
        })
    }

    fn image_access(self, form: ImageForm) -> bool {
        use ImageAction::*;
        let Some(image) = self.module.types.as_image(self.ty(0)) else { return false };
        let samples = matches!(form.action, SampleImplicit | SampleExplicit | Gather);
        let has_sampler = matches!(self.module.types[self.ty(0)], TypeDef::SampledImage(_));
        let texel = match form.action {
            Write => Some(self.ty(2)),
            _ if form.sparse => self.pair().filter(|pair| is_index(pair[0])).map(|pair| pair[1]),
            _ => Some(self.result),
        };
        // A storage access names a cube's face and layer by one coordinate.
        let cube = !samples && image.dim == Dim::DimCube;
        let coordinates = if cube { 3 } else { image.coordinates() + usize::from(form.projective) };
        let args = ImageArgs::of(self.module, self.value);
        let argument = |operand: ImageOperands, &arg: &Value| {
            let ty = self.module[arg].ty;
            match operand {
                ImageOperands::CONST_OFFSETS | ImageOperands::OFFSETS => {
                    self.length(ty) == Some(4)
                        && self.module.types.part(ty, 0).is_some_and(Type::is_int)
                }
                _ => is_number(ty),
            }
        };
        samples == has_sampler
            && texel.is_some_and(is_number)
            && self.ty(1).components() >= coordinates
            && (1..form.mask_index()).all(|index| is_number(self.ty(index)))
            && (IMAGE_OPERANDS.iter().filter(|row| args.mask.contains(row.0)))
                .all(|row| args.get(row.0).iter().all(|arg| argument(row.0, arg)))
    }
}
