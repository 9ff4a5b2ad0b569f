//! Operands: a register file, up to three indexes, and the components that are meant.

use crate::error::{Error, Result, bail, ensure};

/// How deeply an index may itself be indexed. Compilers go one level down.
const MAX_INDEX_DEPTH: usize = 4;

macro_rules! files {
    ($($variant:ident $name:literal)*) => {
        /// The register files, in the order of their numbers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum File { $($variant,)* }

        static FILES: &[File] = &[$(File::$variant,)*];
        static NAMES: &[&str] = &[$($name,)*];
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
        NAMES[self as usize]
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
    /// The extended token from bit 6 on, or zero.
    extension: u16,
    /// A bit for each index that has a register.
    relative: u8,
    /// An immediate's components, or the constant part of each index. With registers in the indexes,
    /// the last is where those start among the relative operands.
    pub words: [u32; 4],
}

impl Operand {
    /// What [`decode`](Self::decode) starts from.
    pub const BLANK: Self = Self {
        file: File::Null,
        selection: Selection::Scalar,
        mask: 0,
        swizzle: 0,
        dimensions: 0,
        extension: 0,
        words: [0; 4],
        relative: 0,
    };

    /// Reads one operand off the front of `words`. The registers in its indexes go to `relatives`.
    /// It fills in a blank where that is kept, since an operand has too many fields to return fast.
    #[inline(always)]
    pub fn decode(
        &mut self,
        words: &mut &[u32],
        relatives: &mut Vec<Self>,
        depth: usize,
    ) -> Result<()> {
        let token = take(words)?;
        let Some(&file) = FILES.get((token >> 12 & 0xff) as usize) else {
            bail!("there is no operand type {}", token >> 12 & 0xff);
        };
        self.file = file;
        let bits = (token >> 4) as u8;
        match token & 0xf {
            0b0010 => {
                (self.selection, self.mask, self.swizzle) = (Selection::Mask, bits & 0xf, IDENTITY)
            }
            0b0110 => (self.selection, self.mask, self.swizzle) = (Selection::Swizzle, 0xf, bits),
            0b1010 => {
                (self.selection, self.mask, self.swizzle) =
                    (Selection::One, 1 << (bits & 3), (bits & 3) * 0x55)
            }
            _ if token & 2 == 0 => self.mask = u8::from(file != File::Null),
            _ => bail!("operand token {token:#010x} selects its components in no known way"),
        }
        let mut last = token;
        while last >> 31 != 0 {
            last = take(words)?;
            if last & 0x3f == 1 {
                self.extension = (last >> 6) as u16;
            }
        }
        // The number of indexes, and above it how each is given, where 0 is as one word.
        match (file, token >> 20 & 0x7ff) {
            (File::Immediate32 | File::Immediate64, _) => self.decode_immediate(words)?,
            (_, 1) => (self.dimensions, self.words[0]) = (1, take(words)?),
            (_, 2) => {
                (self.dimensions, self.words[0], self.words[1]) = (2, take(words)?, take(words)?)
            }
            _ => *words = self.decode_indexes(token, words, relatives, depth)?,
        }
        Ok(())
    }

    #[inline(always)]
    fn decode_immediate(&mut self, words: &mut &[u32]) -> Result<()> {
        let first = take(words)?;
        if self.selection == Selection::Scalar {
            let second = if self.file == File::Immediate32 { first } else { take(words)? };
            (self.swizzle, self.words) = (IDENTITY, [first, second, first, second]);
        } else {
            let Some((&[y, z, w], rest)) = words.split_first_chunk() else {
                return Err(cut_short());
            };
            (self.words, *words) = ([first, y, z, w], rest);
        }
        Ok(())
    }

    /// Returns the words after the indexes. It is kept out of line, so that the recursion does not
    /// stop `decode` from being inlined.
    #[inline(never)]
    fn decode_indexes<'w>(
        &mut self,
        token: u32,
        mut words: &'w [u32],
        relatives: &mut Vec<Self>,
        depth: usize,
    ) -> Result<&'w [u32]> {
        self.dimensions = (token >> 20 & 3) as u8;
        let (mut registers, mut count) = ([Self::BLANK; 3], 0);
        for axis in 0..(token >> 20 & 3) as usize {
            let form = token >> (22 + 3 * axis) & 7;
            ensure!(
                matches!(form, 0 | 2 | 3),
                "index representation {form} is not in any shader model"
            );
            if form != 2 {
                self.words[axis] = take(&mut words)?;
            }
            if form != 0 {
                ensure!(
                    depth < MAX_INDEX_DEPTH,
                    "indexes nest deeper than the limit of {MAX_INDEX_DEPTH}"
                );
                registers[count].decode(&mut words, relatives, depth + 1)?;
                (self.relative, count) = (self.relative | 1 << axis, count + 1);
            }
        }
        if count != 0 {
            self.words[3] = relatives.len() as u32;
            relatives.extend_from_slice(&registers[..count]);
        }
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

    /// Whether each of the first `count` lanes reads its own component.
    #[inline]
    pub fn is_unswizzled(&self, count: usize) -> bool {
        (self.swizzle ^ IDENTITY).trailing_zeros() as usize >= 2 * count
    }

    /// The components that the lanes in `mask` read.
    #[inline]
    pub fn components(&self, mask: u8) -> u8 {
        COMPONENTS[usize::from(self.swizzle)][usize::from(mask & 0xf)]
    }

    /// The place among the relative operands of the register that is added to an index.
    #[inline]
    pub fn relative(&self, axis: usize) -> Option<usize> {
        let before = (self.relative & ((1 << axis) - 1)).count_ones();
        (self.relative >> axis & 1 != 0).then(|| (self.words[3] + before) as usize)
    }

    #[inline]
    pub fn negates(&self) -> bool {
        self.extension & 1 != 0
    }

    #[inline]
    pub fn is_absolute(&self) -> bool {
        self.extension & 1 << 1 != 0
    }

    #[inline]
    pub fn has_modifier(&self) -> bool {
        self.negates() || self.is_absolute()
    }

    /// The number of its minimum precision; 0 for full precision.
    #[inline]
    pub fn precision(&self) -> u32 {
        u32::from(self.extension >> 8 & 7)
    }

    pub fn is_non_uniform(&self) -> bool {
        self.extension & 1 << 11 != 0
    }
}

/// `.xyzw`
const IDENTITY: u8 = 0xe4;

/// For each swizzle and each mask of lanes, the components that those lanes read.
static COMPONENTS: [[u8; 16]; 256] = {
    let (mut table, mut at) = ([[0; 16]; 256], 0);
    while at < 256 * 16 {
        let (swizzle, mask): (usize, usize) = (at / 16, at % 16);
        if mask != 0 {
            let component = swizzle >> (2 * mask.trailing_zeros()) & 3;
            table[swizzle][mask] = table[swizzle][mask & (mask - 1)] | 1 << component;
        }
        at += 1;
    }
    table
};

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
pub fn cut_short() -> Error {
    Error::new("the instruction ends before its operands do")
}
