//! Types. Scalars and their vectors have fixed ids, so most code never consults the table.

use rspirv::spirv::{self, Dim, ImageFormat, StorageClass};
use rustc_hash::FxHashMap;

use super::{Operand, Type, Value, push_with};

/// How deeply types may nest. Code may recurse over a type because lifters refuse deeper ones.
pub const MAX_TYPE_DEPTH: usize = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Scalar {
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    F32,
    F64,
}

impl Scalar {
    pub const ALL: [Self; 12] = {
        use Scalar::*;
        [Bool, U8, I8, U16, I16, U32, I32, U64, I64, F16, F32, F64]
    };

    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::U8 | Self::I8 => 8,
            Self::U16 | Self::I16 | Self::F16 => 16,
            Self::U32 | Self::I32 | Self::F32 => 32,
            Self::U64 | Self::I64 | Self::F64 => 64,
        }
    }

    /// All of its bits set.
    #[inline]
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    #[inline]
    pub const fn is_int(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub fn int(bits: u32, signed: bool) -> Option<Self> {
        let fits = |scalar: &Self| scalar.is_int() && scalar.is_signed() == signed;
        Self::ALL.into_iter().filter(fits).find(|scalar| scalar.bits() == bits)
    }

    pub fn float(bits: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|scalar| scalar.is_float() && scalar.bits() == bits)
    }

    #[inline]
    pub const fn ty(self) -> Type {
        Type(self as u32 * 4)
    }

    pub const fn name(self) -> &'static str {
        ["bool", "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "f32", "f64"]
            [self as usize]
    }
}

/// Four ids for each scalar: itself and its vectors of two, three and four.
const NUMERIC_TYPES: u32 = Scalar::ALL.len() as u32 * 4;
const FIXED_TYPES: usize = NUMERIC_TYPES as usize + 4;

impl Type {
    pub const BOOL: Self = Scalar::Bool.ty();
    pub const U8: Self = Scalar::U8.ty();
    pub const U16: Self = Scalar::U16.ty();
    pub const I16: Self = Scalar::I16.ty();
    pub const U32: Self = Scalar::U32.ty();
    pub const I32: Self = Scalar::I32.ty();
    pub const U64: Self = Scalar::U64.ty();
    pub const I64: Self = Scalar::I64.ty();
    pub const F16: Self = Scalar::F16.ty();
    pub const F32: Self = Scalar::F32.ty();
    pub const F64: Self = Scalar::F64.ty();
    /// Also the type of an instruction that has no result.
    pub const VOID: Self = Self(NUMERIC_TYPES);
    pub const SAMPLER: Self = Self(NUMERIC_TYPES + 1);
    pub const BUFFER: Self = Self(NUMERIC_TYPES + 2);
    pub const ACCELERATION_STRUCTURE: Self = Self(NUMERIC_TYPES + 3);

    /// The scalar itself, or a vector's component.
    #[inline]
    pub const fn scalar(self) -> Option<Scalar> {
        use Scalar::*;
        // Unlike a lookup in `Scalar::ALL`, this compiles to a shift.
        Some(match self.0 / 4 {
            0 => Bool,
            1 => U8,
            2 => I8,
            3 => U16,
            4 => I16,
            5 => U32,
            6 => I32,
            7 => U64,
            8 => I64,
            9 => F16,
            10 => F32,
            11 => F64,
            _ => return None,
        })
    }

    /// A vector's length; 1 for any other type.
    #[inline]
    pub const fn components(self) -> usize {
        if self.0 < NUMERIC_TYPES { self.index() % 4 + 1 } else { 1 }
    }

    #[inline]
    pub const fn is_scalar(self) -> bool {
        self.0 < NUMERIC_TYPES && self.0.is_multiple_of(4)
    }

    /// The vector of `count` (1 to 4) of this type's components. One gives the scalar.
    #[inline]
    pub const fn vector(self, count: usize) -> Self {
        debug_assert!(self.0 < NUMERIC_TYPES && count >= 1 && count <= 4);
        Self((self.0 & !3) + count as u32 - 1)
    }

    /// A vector's component type; any other type is returned as it is.
    #[inline]
    pub const fn component(self) -> Self {
        if self.0 < NUMERIC_TYPES { self.vector(1) } else { self }
    }

    /// The width of a scalar or of a vector's component; 0 for any other type.
    #[inline]
    pub fn bits(self) -> u32 {
        self.scalar().map_or(0, Scalar::bits)
    }

    #[inline]
    pub fn is_float(self) -> bool {
        (Self::F16.0..NUMERIC_TYPES).contains(&self.0)
    }

    #[inline]
    pub fn is_int(self) -> bool {
        (Self::U8.0..Self::F16.0).contains(&self.0)
    }
}

/// The operands of `OpTypeImage`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageType {
    /// The scalar type of a texel's components.
    pub texel: Type,
    pub dim: Dim,
    /// 0 no, 1 yes, 2 not known.
    pub depth: u8,
    pub arrayed: bool,
    pub multisampled: bool,
    /// 0 known only at run time, 1 used with a sampler, 2 a storage image.
    pub sampled: u8,
    pub format: ImageFormat,
}

impl ImageType {
    /// A single-sample image for sampling, with no layers, depth or format.
    pub fn new(texel: Type, dim: Dim) -> Self {
        let format = ImageFormat::Unknown;
        Self { texel, dim, depth: 0, arrayed: false, multisampled: false, sampled: 1, format }
    }

    pub fn is_storage(&self) -> bool {
        self.sampled == 2
    }

    /// Whether accesses and size queries name a mip level.
    pub fn has_levels(&self) -> bool {
        !self.is_storage()
            && !self.multisampled
            && !matches!(self.dim, Dim::DimBuffer | Dim::DimRect)
    }

    /// The coordinates of a sample, without the layer. A cube has three.
    pub fn axes(&self) -> usize {
        match self.dim {
            Dim::Dim1D | Dim::DimBuffer => 1,
            Dim::Dim3D | Dim::DimCube => 3,
            _ => 2,
        }
    }

    /// The coordinates of a sample, with the layer.
    pub fn coordinates(&self) -> usize {
        self.axes() + usize::from(self.arrayed)
    }

    /// The components of a size query's result. A cube has two, and one more if arrayed.
    pub fn size_components(&self) -> usize {
        self.coordinates() - usize::from(self.dim == Dim::DimCube)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
// A tag of its own is quicker to test than one that is folded into a vector's capacity.
#[repr(u32)]
pub enum TypeDef {
    Void,
    Scalar(Scalar),
    Vector(Scalar, u8),
    Matrix {
        column: Type,
        columns: u32,
    },
    /// `length` is a constant or a specialisation constant, and `None` for a run-time array.
    /// A `stride` of 0 means that the array has no explicit layout.
    Array {
        element: Type,
        length: Option<Value>,
        stride: u32,
    },
    /// Offsets and other layout are [`Annotation`](super::Annotation)s.
    Struct(Vec<Type>),
    Pointer(StorageClass, Type),
    Image(ImageType),
    Sampler,
    SampledImage(Type),
    /// The handle of a constant, raw or structured buffer, until the `resources` step.
    Buffer,
    AccelerationStructure,
    /// Any other SPIR-V type, by its opcode and the operands after its result id.
    Opaque(spirv::Op, Vec<Operand>),
}

static FIXED: [TypeDef; FIXED_TYPES] = {
    let mut table = [const { TypeDef::Void }; FIXED_TYPES];
    let mut id = 0;
    while id < FIXED_TYPES {
        let def = match Type(id as u32) {
            Type::VOID => TypeDef::Void,
            Type::SAMPLER => TypeDef::Sampler,
            Type::BUFFER => TypeDef::Buffer,
            Type::ACCELERATION_STRUCTURE => TypeDef::AccelerationStructure,
            ty if ty.is_scalar() => TypeDef::Scalar(Scalar::ALL[id / 4]),
            ty => TypeDef::Vector(Scalar::ALL[id / 4], ty.components() as u8),
        };
        // Plain assignment would run a destructor, which constant evaluation forbids.
        std::mem::forget(std::mem::replace(&mut table[id], def));
        id += 1;
    }
    table
};

/// The types of a module.
#[derive(Clone, Debug)]
pub struct Types {
    defs: Vec<Entry>,
    /// All but pointers. Those are asked for on every access, so each is listed under its pointee.
    interned: FxHashMap<TypeDef, Type>,
    /// The last pointer to each fixed type.
    pointers: [Type; FIXED_TYPES],
}

#[derive(Clone, Debug)]
struct Entry {
    def: TypeDef,
    /// The last pointer to it.
    pointer: Type,
    /// For a pointer, the one before it with the same pointee.
    previous: Type,
}

/// Ends a list of pointers.
const NO_POINTER: Type = Type(0);

impl Default for Types {
    fn default() -> Self {
        let pointers = [NO_POINTER; FIXED_TYPES];
        Self { defs: Vec::new(), interned: FxHashMap::default(), pointers }
    }
}

impl Types {
    /// One more than the largest id.
    #[inline]
    pub fn bound(&self) -> usize {
        FIXED_TYPES + self.defs.len()
    }

    pub(super) fn reserve(&mut self, count: usize) {
        self.defs.reserve(count);
    }

    pub(super) fn clear(&mut self) {
        self.defs.clear();
        self.interned.clear();
        self.pointers.fill(NO_POINTER);
    }

    /// The id of `def`, the same for every equal definition.
    pub fn intern(&mut self, def: TypeDef) -> Type {
        match def {
            TypeDef::Void => Type::VOID,
            TypeDef::Sampler => Type::SAMPLER,
            TypeDef::Buffer => Type::BUFFER,
            TypeDef::AccelerationStructure => Type::ACCELERATION_STRUCTURE,
            TypeDef::Scalar(scalar) => scalar.ty(),
            TypeDef::Vector(scalar, count) => scalar.ty().vector(count.into()),
            TypeDef::Pointer(class, pointee) => self.pointer(class, pointee),
            def => *self.interned.entry(def).or_insert_with_key(|def| {
                push_with(&mut self.defs, || Entry {
                    def: def.clone(),
                    pointer: NO_POINTER,
                    previous: NO_POINTER,
                });
                Type::new(FIXED_TYPES + self.defs.len() - 1)
            }),
        }
    }

    /// A new id for `def`, for a type that may get annotations of its own.
    #[inline]
    pub fn distinct(&mut self, def: TypeDef) -> Type {
        push_with(&mut self.defs, || Entry { def, pointer: NO_POINTER, previous: NO_POINTER });
        Type::new(self.bound() - 1)
    }

    /// Completes a [`distinct`](Self::distinct) type that had to be named before it was known.
    pub fn redefine(&mut self, ty: Type, def: TypeDef) {
        self.defs[ty.index() - FIXED_TYPES].def = def;
    }

    #[inline]
    pub fn pointer(&mut self, class: StorageClass, pointee: Type) -> Type {
        let mut ty = *self.last_pointer(pointee);
        while let Some(entry) = self.defs.get(ty.index().wrapping_sub(FIXED_TYPES)) {
            if matches!(entry.def, TypeDef::Pointer(known, _) if known == class) {
                return ty;
            }
            ty = entry.previous;
        }
        self.add_pointer(class, pointee)
    }

    #[inline(never)]
    fn add_pointer(&mut self, class: StorageClass, pointee: Type) -> Type {
        let ty = Type::new(self.bound());
        let previous = std::mem::replace(self.last_pointer(pointee), ty);
        push_with(&mut self.defs, || Entry {
            def: TypeDef::Pointer(class, pointee),
            pointer: NO_POINTER,
            previous,
        });
        ty
    }

    #[inline]
    fn last_pointer(&mut self, pointee: Type) -> &mut Type {
        match pointee.index().checked_sub(FIXED_TYPES) {
            Some(index) => &mut self.defs[index].pointer,
            None => &mut self.pointers[pointee.index()],
        }
    }

    /// The storage class and pointee of a pointer type.
    #[inline]
    pub fn as_pointer(&self, ty: Type) -> Option<(StorageClass, Type)> {
        match self.defs.get(ty.index().wrapping_sub(FIXED_TYPES))?.def {
            TypeDef::Pointer(class, pointee) => Some((class, pointee)),
            _ => None,
        }
    }

    /// The image of an image type or of a sampled image type.
    pub fn as_image(&self, ty: Type) -> Option<ImageType> {
        let image = if let TypeDef::SampledImage(image) = self[ty] { image } else { ty };
        match self[image] {
            TypeDef::Image(image) => Some(image),
            _ => None,
        }
    }

    /// The type of part `index` of a composite. Only a struct checks the index.
    #[inline]
    pub fn part(&self, ty: Type, index: u32) -> Option<Type> {
        if ty.components() > 1 {
            return Some(ty.component());
        }
        match &self.defs.get(ty.index().wrapping_sub(FIXED_TYPES))?.def {
            TypeDef::Vector(scalar, _) => Some(scalar.ty()),
            TypeDef::Matrix { column: part, .. } | TypeDef::Array { element: part, .. } => {
                Some(*part)
            }
            TypeDef::Struct(members) => members.get(index as usize).copied(),
            _ => None,
        }
    }
}

impl std::ops::Index<Type> for Types {
    type Output = TypeDef;

    #[inline]
    fn index(&self, ty: Type) -> &TypeDef {
        FIXED.get(ty.index()).unwrap_or_else(|| &self.defs[ty.index() - FIXED_TYPES].def)
    }
}
