//! Operands: a register file, up to three indexes, and the components that are meant.

use crate::error::{Error, Result, bail, ensure};

/// How deeply an index may itself be indexed. Compilers go one level down.
const MAX_INDEX_DEPTH: usize = 4;

macro_rules! files {
    ($($variant:ident $name:literal)*) => {
        /// The register files, in the order of their numbers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum File { $($variant,)* }

        static FILES: &[(File, &str)] = &[$((File::$variant, $name),)*];
    };
}

files! {
    Temp "r" Input "v" Output "o" IndexableTemp "x" Immediate32 "l" Immediate64 "d" Sampler "s"
    Resource "t" ConstantBuffer "cb" ImmediateConstantBuffer "icb" Label "l" PrimitiveId "vPrim"
    Depth "oDepth" Null "null" Rasterizer "rasterizer" OutputCoverage "oMask" Stream "m"
    FunctionBody "fb" FunctionTable "ft" Interface "fp" FunctionInput "fi" FunctionOutput "fo"
    OutputControlPointId "vOutputControlPointID" ForkInstanceId "vForkInstanceID"
    JoinInstanceId "vJoinInstanceID" InputControlPoint "vicp" OutputControlPoint "vocp"
    PatchConstant "vpc" DomainPoint "vDomain" This "this" Uav "u" Shared "g" ThreadId "vThreadID"
    GroupId "vThreadGroupID" ThreadIdInGroup "vThreadIDInGroup" InputCoverage "vCoverage"
    FlatThreadIdInGroup "vThreadIDInGroupFlattened" GsInstanceId "vGSInstanceID"
    DepthGreaterEqual "oDepthGE" DepthLessEqual "oDepthLE" CycleCounter "vCycleCounter"
    StencilRef "oStencilRef" InnerCoverage "vInnerCoverage"
}

impl File {
    pub fn name(self) -> &'static str {
        FILES[self as usize].1
    }
}

/// How an operand names its components.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// It has one component or none.
    Scalar,
    Mask,
    Swizzle,
    One,
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub file: File,
    pub selection: Selection,
    /// The components that it writes as a destination, with bit 0 for x.
    pub mask: u8,
    /// The component that each lane reads as a source, in two bits each.
    swizzle: u8,
    pub dimensions: u8,
    /// The extended token, or zero.
    extension: u32,
    /// An immediate's components, or the constant part of each index.
    pub words: [u32; 4],
    /// For each index, one more than the place of its register among the relative operands.
    relative: [u32; 3],
}

impl Operand {
    /// Reads one operand off the front of `words`. The registers in its indexes go to `relatives`.
    #[inline(always)]
    pub fn decode(words: &mut &[u32], relatives: &mut Vec<Self>, depth: usize) -> Result<Self> {
        let token = take(words)?;
        let Some(&(file, _)) = FILES.get((token >> 12 & 0xff) as usize) else {
            bail!("there is no operand type {}", token >> 12 & 0xff);
        };
        let bits = (token >> 4) as u8;
        let (selection, mask, swizzle) = match (token & 3, token >> 2 & 3) {
            (0 | 1, _) => (Selection::Scalar, u8::from(file != File::Null), 0),
            (2, 0) => (Selection::Mask, bits & 0xf, IDENTITY),
            (2, 1) => (Selection::Swizzle, 0xf, bits),
            (2, 2) => (Selection::One, 1 << (bits & 3), (bits & 3) * 0x55),
            _ => bail!("operand token {token:#010x} selects its components in no known way"),
        };
        let (mut last, mut extension) = (token, 0);
        while last >> 31 != 0 {
            last = take(words)?;
            if last & 0x3f == 1 {
                extension = last;
            }
        }
        let (dimensions, relative) = (0, [0; 3]);
        let operand =
            Self { file, selection, mask, swizzle, dimensions, extension, words: [0; 4], relative };
        match file {
            File::Immediate32 | File::Immediate64 => operand.with_immediate(words),
            _ => operand.with_indexes(token, words, relatives, depth),
        }
    }

    #[inline(always)]
    fn with_immediate(self, words: &mut &[u32]) -> Result<Self> {
        let first = take(words)?;
        let (swizzle, words) = match (self.selection, self.file) {
            (Selection::Scalar, File::Immediate32) => (IDENTITY, [first; 4]),
            (Selection::Scalar, _) => {
                let second = take(words)?;
                (IDENTITY, [first, second, first, second])
            }
            _ => (self.swizzle, [first, take(words)?, take(words)?, take(words)?]),
        };
        Ok(Self { swizzle, words, ..self })
    }

    /// Written out for each axis, so that the operand stays in registers until it is stored.
    #[inline(always)]
    fn with_indexes(
        mut self,
        token: u32,
        words: &mut &[u32],
        relatives: &mut Vec<Self>,
        depth: usize,
    ) -> Result<Self> {
        self.dimensions = (token >> 20 & 3) as u8;
        if self.dimensions > 0 {
            (self.words[0], self.relative[0]) = Self::index(token >> 22, words, relatives, depth)?;
        }
        if self.dimensions > 1 {
            (self.words[1], self.relative[1]) = Self::index(token >> 25, words, relatives, depth)?;
        }
        if self.dimensions > 2 {
            (self.words[2], self.relative[2]) = Self::index(token >> 28, words, relatives, depth)?;
        }
        Ok(self)
    }

    /// The constant part of an index of this form, and one more than the place of its register.
    #[inline(always)]
    fn index(
        form: u32,
        words: &mut &[u32],
        relatives: &mut Vec<Self>,
        depth: usize,
    ) -> Result<(u32, u32)> {
        let constant = match form & 7 {
            0 => return Ok((take(words)?, 0)),
            2 => 0,
            3 => take(words)?,
            form => bail!("index representation {form} is not in any shader model"),
        };
        *words = Self::decode_relative(words, relatives, depth + 1)?;
        Ok((constant, relatives.len() as u32))
    }

    /// Returns the words after the register. It is kept out of line, so that the recursion does not
    /// stop `decode` from being inlined.
    #[inline(never)]
    fn decode_relative<'w>(
        mut words: &'w [u32],
        relatives: &mut Vec<Self>,
        depth: usize,
    ) -> Result<&'w [u32]> {
        ensure!(
            depth <= MAX_INDEX_DEPTH,
            "indexes nest deeper than the limit of {MAX_INDEX_DEPTH}"
        );
        let register = Self::decode(&mut words, relatives, depth)?;
        relatives.push(register);
        Ok(words)
    }

    /// The component that a lane reads.
    #[inline]
    pub fn component(&self, lane: usize) -> usize {
        usize::from(self.swizzle >> (2 * lane) & 3)
    }

    /// Turns a value for each component into one for each lane.
    #[inline]
    pub fn swizzle<T: Copy>(&self, values: &mut [T; 4]) {
        if self.swizzle != IDENTITY {
            *values = std::array::from_fn(|lane| values[self.component(lane)]);
        }
    }

    /// The components that the lanes in `mask` read.
    #[inline]
    pub fn components(&self, mask: u8) -> u8 {
        match self.swizzle {
            IDENTITY => mask,
            _ => lanes(mask).fold(0, |all, lane| all | 1 << self.component(lane)),
        }
    }

    /// The place among the relative operands of the register that is added to an index.
    #[inline]
    pub fn relative(&self, axis: usize) -> Option<usize> {
        (self.relative[axis] as usize).checked_sub(1)
    }

    #[inline]
    pub fn negates(&self) -> bool {
        self.extension & 1 << 6 != 0
    }

    #[inline]
    pub fn is_absolute(&self) -> bool {
        self.extension & 1 << 7 != 0
    }

    #[inline]
    pub fn has_modifier(&self) -> bool {
        self.negates() || self.is_absolute()
    }

    /// The number of its minimum precision; 0 for full precision.
    #[inline]
    pub fn precision(&self) -> u32 {
        self.extension >> 14 & 7
    }

    pub fn is_non_uniform(&self) -> bool {
        self.extension & 1 << 17 != 0
    }
}

/// `.xyzw`
const IDENTITY: u8 = 0xe4;

/// The numbers of the bits of a mask, from the lowest.
#[inline]
pub fn lanes(mask: impl Into<u32>) -> impl Iterator<Item = usize> + Clone {
    let mut rest = mask.into();
    std::iter::from_fn(move || {
        let lane = (rest != 0).then(|| rest.trailing_zeros() as usize);
        rest &= rest.wrapping_sub(1);
        lane
    })
}

#[inline]
pub fn take(words: &mut &[u32]) -> Result<u32> {
    match words.split_off_first() {
        Some(&word) => Ok(word),
        None => Err(cut_short()),
    }
}

#[cold]
fn cut_short() -> Error {
    Error::new("the instruction ends before its operands do")
}
