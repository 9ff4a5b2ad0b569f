//! The pieces that instructions are made of: a field's role, its width and how it is spelled.

/// What a field means. Encodings of one operation put the same role in different bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Field {
    /// Fixed text, which has no bits.
    None,
    Dest, Dest2, A, B, C, Immediate, Offset, Bank, Handle,
    PredDest, PredDest2, Pred, PredA, PredB,
    NegA, NegB, NegC, AbsA, AbsB, Negate, PartA, PartB, PartC,
    WritesCc, Extended, Signed, High, Wrap, Reverse, Scale, Saturate, Flush, Round, Merge,
    Mode, Test, Combine, AsFloat, Size, Source, Mask, Cache, Wide,
    ConstantB, ConstantC, Output, Patch, Location,
    Shape, Lod, Offsets, Compare, Multisample, Clamp, Half, Bindless, Raw, Bytes,
    /// Shown, but of no account to what the instruction computes.
    Hint,
}

pub const FIELDS: usize = Field::Hint as usize + 1;

/// Where a field is. Its most significant bit may stand apart from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    pub at: u8,
    pub width: u8,
    pub top: u8,
}

impl Bits {
    pub const ABSENT: Self = Self { at: 0, width: 0, top: 0 };

    #[inline]
    pub fn of(self, word: u64) -> u32 {
        let all = (1u64 << self.width) - 1;
        let low = all >> 1;
        ((word >> self.at & low) | ((word >> self.top & 1) * (all - low))) as u32
    }

    #[inline]
    pub fn signed(self, word: u64) -> i32 {
        let unused = 32 - u32::from(self.width);
        (self.of(word).wrapping_shl(unused) as i32).wrapping_shr(unused)
    }
}

/// How an immediate operand fills 32 bits, and how it is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Signed,
    Unsigned,
    /// The top bits of a float.
    Float,
    /// The top bits of a double.
    Double,
    /// The top bits of two halves.
    Halves,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// One spelling for each value, with `|` between them and `?` for an illegal one.
    Names(&'static str),
    /// Ends the suffixes, or an operand.
    Break,
    Register,
    /// Left out if it is RZ.
    RegisterUnlessZero,
    /// The second operand of a compare-and-swap, which follows the first.
    NextRegister,
    /// A predicate, with its negation in the fourth bit if it has one.
    Predicate,
    PredicateUnlessTrue,
    Hex,
    HexUnless(u32),
    /// Left out if it is zero.
    SignedHex,
    /// Bars around the rest of the operand.
    Absolute,
    /// A register, constant or immediate, as the form says.
    SourceB(Number),
    SourceC,
    /// `[A+offset]`.
    Address,
    Target,
    /// A register, or an immediate where this flag is set.
    Either(Field),
    /// As `Either`, for the thread count of a barrier.
    ThreadCount,
    SurfaceHandle,
    SpecialRegister,
    LaneSigns,
    Scoreboards,
    VideoTypes,
    VideoB,
    Rounding,
    /// The components that a scalar texture instruction writes.
    Components,
    /// A texture instruction's scheduling phase.
    Phase,
    /// The bytes that VABSDIFF4 works on.
    ByteLanes,
}

#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub field: Field,
    pub bits: Bits,
    pub style: Style,
    /// A bit for each value that is illegal.
    pub illegal: u32,
}

impl Piece {
    pub const fn at(mut self, at: u8) -> Self {
        self.bits = Bits { at, width: self.bits.width, top: at + self.bits.width - 1 };
        self
    }

    pub const fn top(mut self, top: u8) -> Self {
        self.bits.top = top;
        self
    }
}

const fn piece(field: Field, at: u8, width: u8, style: Style) -> Piece {
    let bits = Bits { at, width, top: (at + width).saturating_sub(1) };
    Piece { field, bits, style, illegal: 0 }
}

/// A field just wide enough for its spellings. Values past the last one are illegal.
const fn names(field: Field, spellings: &'static str) -> Piece {
    let (bytes, mut at, mut last, mut illegal) = (spellings.as_bytes(), 0, 0u32, 0);
    while at < bytes.len() {
        match bytes[at] {
            b'|' => last += 1,
            b'?' => illegal |= 1 << last,
            _ => {}
        }
        at += 1;
    }
    let width = (32 - last.leading_zeros()) as u8;
    illegal |= u32::MAX << last << 1;
    Piece { illegal, ..piece(field, 0, width, Style::Names(spellings)) }
}

const fn wide(mut piece: Piece, width: u8) -> Piece {
    piece.bits.width = width;
    piece
}

macro_rules! pieces {
    ($($name:ident = $piece:expr;)*) => { $(pub const $name: Piece = {
        #[allow(unused_imports)]
        use {Field as F, Style::*};
        $piece
    };)* };
}

pieces! {
    BREAK = piece(F::None, 0, 0, Break);

    D = piece(F::Dest, 0, 8, Register);
    D_OPT = piece(F::Dest, 0, 8, RegisterUnlessZero);
    D2 = piece(F::Dest2, 28, 8, Register);
    A = piece(F::A, 8, 8, Register);
    RB = piece(F::B, 20, 8, Register);
    RB_OPT = piece(F::B, 20, 8, RegisterUnlessZero);
    RB_NEXT = piece(F::B, 20, 8, NextRegister);
    RC = piece(F::C, 39, 8, Register);
    RC_OPT = piece(F::C, 39, 8, RegisterUnlessZero);
    B = piece(F::Immediate, 20, 20, SourceB(Number::Signed)).top(56);
    FB = piece(F::Immediate, 20, 20, SourceB(Number::Float)).top(56);
    DB = piece(F::Immediate, 20, 20, SourceB(Number::Double)).top(56);
    HB = piece(F::Immediate, 20, 20, SourceB(Number::Halves)).top(56);
    B16 = piece(F::Immediate, 20, 16, SourceB(Number::Unsigned));
    B6 = piece(F::Immediate, 20, 6, SourceB(Number::Unsigned));
    S32 = piece(F::Immediate, 20, 32, SourceB(Number::Signed));
    U32 = piece(F::Immediate, 20, 32, SourceB(Number::Unsigned));
    F32 = piece(F::Immediate, 20, 32, SourceB(Number::Float));
    H32 = piece(F::Immediate, 20, 32, SourceB(Number::Halves));
    C = piece(F::C, 39, 8, SourceC);

    PD = piece(F::PredDest, 3, 3, Predicate);
    PD_OPT = piece(F::PredDest, 48, 3, PredicateUnlessTrue);
    PD2 = piece(F::PredDest2, 0, 3, Predicate);
    P = piece(F::Pred, 39, 4, Predicate);
    P_OPT = piece(F::Pred, 39, 4, PredicateUnlessTrue);
    P3_OPT = piece(F::Pred, 58, 3, PredicateUnlessTrue);
    PA = piece(F::PredA, 12, 4, Predicate);
    PB = piece(F::PredB, 29, 4, Predicate);

    NEG_A = names(F::NegA, "|-");
    NEG_B = names(F::NegB, "|-");
    NEG_C = names(F::NegC, "|-");
    NOT_A = names(F::NegA, "|~");
    NOT_B = names(F::NegB, "|~");
    ABS_A = piece(F::AbsA, 0, 1, Absolute);
    ABS_B = piece(F::AbsB, 0, 1, Absolute);
    // Negating both terms of a sum means adding one instead.
    PLUS_ONE = names(F::Negate, "|||.PO");
    MINUS_1ST = names(F::Negate, "||-|");
    MINUS_2ND = names(F::Negate, "|-||");

    CC = names(F::WritesCc, "|.CC");
    X = names(F::Extended, "|.X");
    XMODE = names(F::Extended, "|.XLO|.XMED|.XHI");
    SHR_X = names(F::Extended, "|?|.X|.XHI");
    SHF_X = names(F::Extended, "|.HI|.X|.XHI");
    SIGN = names(F::Signed, ".U32|");
    SIGNS = names(F::Signed, ".U32.U32|.S32.U32|.U32.S32|");
    SIGNS16 = names(F::Signed, "|.S16.U16|.U16.S16|.S16.S16");
    HI = names(F::High, "|.HI");
    WRAP = names(F::Wrap, "|.W");
    BREV = names(F::Reverse, "|.BREV");
    AS_SHIFT = names(F::Reverse, "|.SH");
    SHIFT = piece(F::Scale, 39, 5, Hex);
    SHIFT_OPT = piece(F::Scale, 39, 5, HexUnless(0));
    SHF_SIZE = names(F::Size, "|?|.U64|.S64");
    SAT = names(F::Saturate, "|.SAT");
    ADD3_SHIFT = names(F::Mode, "|.RS|.LS");
    PART_A = names(F::PartA, "|.H0|.H1");
    PART_B = names(F::PartB, "|.H0|.H1");
    PART_C = names(F::PartC, "|.H0|.H1");
    H1_A = names(F::PartA, "|.H1");
    H1_B = names(F::PartB, "|.H1");
    PSL = names(F::Scale, "|.PSL");
    MRG = names(F::Merge, "|.MRG");
    XMAD_C = names(F::Mode, "|.CLO|.CHI|.CSFU|.CBCC");
    XMAD_C2 = names(F::Mode, "|.CLO|.CHI|.CSFU");
    LOGIC = names(F::Mode, ".AND|.OR|.XOR|.PASS_B");
    LOGIC_TEST = names(F::Test, "|.T|.Z|.NZ");
    LUT = piece(F::Mask, 28, 8, Hex);
    PERMUTE = wide(names(F::Mode, "|.F4E|.B4E|.RC8|.ECL|.ECR|.RC16"), 4);
    LANES = piece(F::Mask, 39, 4, HexUnless(15));
    BYTE = names(F::PartA, "|.B1|.B2|.B3");
    FLAG_SET = names(F::Mode, "PR|CC");

    INT_TEST = names(F::Test, ".F|.LT|.EQ|.LE|.GT|.NE|.GE|.T");
    FLOAT_TEST = names(F::Test,
        ".F|.LT|.EQ|.LE|.GT|.NE|.GE|.NUM|.NAN|.LTU|.EQU|.LEU|.GTU|.NEU|.GEU|.T");
    CC_TEST = names(F::Test,
        ".F|.LT|.EQ|.LE|.GT|.NE|.GE|.NUM|.NAN|.LTU|.EQU|.LEU|.GTU|.NEU|.GEU|.T|.OFF|.LO|.SFF|.LS|\
        .HI|.SFT|.HS|.OFT|.CSM_TA|.CSM_TR|.CSM_MX|.FCSM_TA|.FCSM_TR|.FCSM_MX|.RLE|.RGT");
    IF_CC = names(F::Test,
        "CC.F|CC.LT|CC.EQ|CC.LE|CC.GT|CC.NE|CC.GE|CC.NUM|CC.NAN|CC.LTU|CC.EQU|CC.LEU|CC.GTU|CC.NEU|\
        CC.GEU||CC.OFF|CC.LO|CC.SFF|CC.LS|CC.HI|CC.SFT|CC.HS|CC.OFT|CC.CSM_TA|CC.CSM_TR|CC.CSM_MX|\
        CC.FCSM_TA|CC.FCSM_TR|CC.FCSM_MX|CC.RLE|CC.RGT");
    THE_CC = names(F::None, "CC");
    FCMP_TEST = names(F::Test,
        ".F|.LT|.EQ|.LE||.NE|.GE|.NUM|.NAN|.LTU|.EQU|.LEU|.GTU|.NEU|.GEU|.T");
    COMBINE = names(F::Combine, ".AND|.OR|.XOR");
    COMBINE_AB = names(F::Mode, ".AND|.OR|.XOR");
    BF = names(F::AsFloat, "|.BF");

    FTZ = names(F::Flush, "|.FTZ");
    FMZ = names(F::Flush, "|.FTZ|.FMZ");
    ROUND = names(F::Round, "|.RM|.RP|.RZ");
    TO_INT = names(F::Round, "|.FLOOR|.CEIL|.TRUNC");
    F2F_ROUND = piece(F::Round, 39, 3, Rounding).top(42);
    SCALE = names(F::Scale, "|.D2|.D4|.D8|.M8|.M4|.M2");
    FUNCTION = names(F::Mode, ".COS|.SIN|.EX2|.LG2|.RCP|.RSQ|.RCP64H|.RSQ64H|.SQRT");
    RANGE = names(F::Hint, ".SINCOS|.EX2");
    LANE_SIGNS = piece(F::Mask, 28, 8, LaneSigns);
    TO_FLOAT = names(F::Size, "?|.F16|.F32|.F64");
    FROM_FLOAT = names(F::Source, "?|.F16|.F32|.F64");
    TO_INTEGER = names(F::Size, ".U8|.U16|.U32|.U64|.S8|.S16|.S32|.S64");
    FROM_INTEGER = names(F::Source, ".U8|.U16|.U32|.U64|.S8|.S16|.S32|.S64");
    SOURCE_PART = names(F::PartB, "|.B1|.B2|.B3");
    HALVES_A = names(F::PartA, "|.F32|.H0_H0|.H1_H1");
    HALVES_B = names(F::PartB, "|.F32|.H0_H0|.H1_H1");
    HALVES_C = names(F::PartC, "|.F32|.H0_H0|.H1_H1");
    HALVES_D = names(F::Merge, "|.F32|.MRG_H0|.MRG_H1");
    H_AND = names(F::Merge, "|.H_AND");

    VIDEO_TYPES = piece(F::Signed, 48, 2, VideoTypes);
    VIDEO_A_TYPE = piece(F::Signed, 48, 1, VideoTypes);
    VIDEO_A = names(F::PartA, "|.B1|.B2|.B3||.H1|").at(36);
    VIDEO_B = piece(F::PartB, 28, 3, VideoB);
    VIDEO_FORM = names(F::ConstantB, "|").at(50);
    VIDEO_THEN = names(F::Merge, ".MRG_16H|.MRG_16L|.MRG_8B0|.MRG_8B2|.ACC|.MIN|.MAX|").at(51);
    VIDEO_SCALE = names(F::Scale, "|.SHR_7|.SHR_15");
    UD = names(F::Size, ".UD|");
    SD = names(F::Size, "|.SD");
    MX = names(F::Mode, "|.MX");
    BYTE_TYPES = names(F::Signed, ".U8.U8|.S8.U8|.U8.S8|");
    BYTES_A = names(F::PartA,
        ".0000|.1111|.2222|.3333||.4321|.5432|.6543|.3201|.3012|.0213|.3120|.1230|.2310");
    BYTES_B = names(F::PartB, ".4444|.5555|.6666|.7777||.6543|.5432|.4321|.4567|.6745|.5476");
    ACC = names(F::Merge, "|.ACC|?");
    BYTES_ZW = names(F::Mask, "|||");
    BYTES_XY = piece(F::Source, 0, 2, ByteLanes);

    E = names(F::Wide, "|.E");
    SIZE = names(F::Size, ".U8|.S8|.U16|.S16||.64|.128");
    LOAD_SIZE = names(F::Size, ".U8|.S8|.U16|.S16||.64|.128|.U.128");
    CONST_SIZE = names(F::Size, ".U8|.S8|.U16|.S16||.64");
    LOAD_CACHE = names(F::Cache, "|.CG|.CI|.CV");
    STORE_CACHE = names(F::Cache, "|.CG|.CS|.WT");
    LOCAL_CACHE = names(F::Cache, "|.LU|.CI|.CV");
    UNIFORM = names(F::Hint, "|.U");
    SEGMENT = names(F::Mode, "|.IL|.IS|.ISL");
    CONSTANT = names(F::None, "c[");
    BANK = piece(F::Bank, 36, 5, Hex);
    CLOSE = names(F::None, "]");
    AT_A = piece(F::Offset, 0, 0, Address);
    AT8 = piece(F::Offset, 20, 8, Address);
    AT10 = piece(F::Offset, 28, 10, Address);
    AT16 = piece(F::Offset, 20, 16, Address);
    AT20 = piece(F::Offset, 28, 20, Address);
    AT22 = piece(F::Offset, 30, 22, Address);
    AT24 = piece(F::Offset, 20, 24, Address);
    AT30 = piece(F::Offset, 22, 30, Address);
    AT32 = piece(F::Offset, 20, 32, Address);
    ATOMIC = names(F::Mode, ".ADD|.MIN|.MAX|.INC|.DEC|.AND|.OR|.XOR|.EXCH");
    REDUCTION = names(F::Mode, ".ADD|.MIN|.MAX|.INC|.DEC|.AND|.OR|.XOR");
    CAS = names(F::None, ".CAS");
    ATOMIC_TYPE = names(F::Size, "|.S32|.U64|.F32.FTZ.RN|.F16x2.FTZ.RN|.S64");
    SURFACE_TYPE = names(F::Size, "|.S32|.U64|.F32.FTZ.RN|.F16x2.FTZ.RN|.S64|.SD32|.SD64");
    SHARED_TYPE = names(F::Size, "|.S32|.U64|.S64");
    CAS_SIZE = names(F::Size, "|.64");
    CAS_ZERO = names(F::Source, "||");
    SHARED_CAS = names(F::Mode, ".CAST|.CAST.SPIN|.CAS");
    CACHE_KIND = names(F::Cache, "|.U|.C|.I|.CRS");
    CACHE_ACTION = names(F::Hint, ".QRY1|.PF1|.PF1.5|.PF2|.WB|.IV|.IVALL|.RS|?|.RSLB");
    SCOPE = names(F::Mode, ".CTA|.GL|.SYS|.VC");
    INVALIDATE = names(F::Hint, "|.IVALLD|.IVALLT|.IVALLTD");

    ATTRIBUTE = names(F::None, "a");
    WORDS = names(F::Size, "|.64|.96|.128");
    OUTPUT = names(F::Output, "|.O");
    PATCH = names(F::Patch, "|.P");
    SKEW = names(F::Patch, "|.SKEW");
    ENTRY = names(F::Mode, "|.PATCH|.PRIM|.ATTR");
    ENTRY_SIZE = names(F::Size, "|.U16|.32");
    OFFSET11 = piece(F::Offset, 20, 11, SignedHex);
    INDEXED = names(F::Hint, "|.IDX");
    INTERPOLATION = names(F::Mode, ".PASS||.CONSTANT|.SC");
    LOCATION = names(F::Location, "|.CENTROID|.OFFSET");
    EMIT = names(F::Mode, "?|.EMIT|.CUT|.EMIT_THEN_CUT");
    PIXEL = names(F::Mode, "|.COVMASK|.COVERED|.OFFSET|.CENTROID_OFFSET|.MY_INDEX");

    HANDLE = piece(F::Handle, 36, 13, Hex);
    NO_HANDLE = names(F::None, "0x0");
    SHAPE = names(F::Shape, "1D|ARRAY_1D|2D|ARRAY_2D|3D|ARRAY_3D|CUBE|ARRAY_CUBE").at(28);
    MASK = piece(F::Mask, 31, 4, Hex);
    LOD = names(F::Lod, "|.LZ|.LB|.LL|?|?|.LBA|.LLA");
    FETCH_LOD = names(F::Lod, ".LZ|.LL");
    AOFFI = names(F::Offsets, "|.AOFFI");
    GATHER_OFFSETS = names(F::Offsets, "|.AOFFI|.PTP");
    CHANNEL = names(F::Source, ".R|.G|.B|.A");
    DC = names(F::Compare, "|.DC");
    MS = names(F::Multisample, "|.MS");
    LC = names(F::Clamp, "|.LC");
    CL = names(F::Hint, "|.CL");
    NDV = names(F::Hint, "|.NDV");
    NODEP = names(F::Hint, "|.NODEP").at(49);
    OF_LOD = names(F::None, ".LOD");
    PHASE = piece(F::None, 0, 0, Phase);
    // The bit is set in every word of the rows that name it.
    BINDLESS = names(F::Bindless, "?|.B").at(63);
    F16 = names(F::Half, "|.F16");
    NOT_F16 = names(F::Half, ".F16|");
    COMPONENTS = piece(F::Mask, 50, 3, Components);
    TEXS_MODE = names(F::Shape,
        ".LZ||.LZ|.LL|.DC|.LL.DC|.LZ.DC||.LZ|.LZ.DC||.LZ||.LL").at(53);
    TEXS_SHAPE = names(F::Shape,
        "1D|2D|2D|2D|2D|2D|2D|ARRAY_2D|ARRAY_2D|ARRAY_2D|3D|3D|CUBE|CUBE").at(53);
    TLDS_MODE = names(F::Shape,
        ".LZ|.LL|.LZ|?|.LZ.AOFFI|.LL|.LZ.MS|.LZ|.LZ|?|?|?|.LL.AOFFI").at(53);
    TLDS_SHAPE = names(F::Shape, "1D|1D|2D|?|2D|2D|2D|3D|ARRAY_2D|?|?|?|2D").at(53);
    QUERY = names(F::Mode,
        "?|TEX_HEADER_DIMENSION|TEX_HEADER_TEXTURE_TYPE|?|?|TEX_HEADER_SAMPLER_POS|?|?|?|?|?|?|?|?|\
        ?|?|TEX_SAMPLER_FILTER|?|TEX_SAMPLER_LOD|?|TEX_SAMPLER_WRAP|?|TEX_SAMPLER_BORDER_COLOR");

    RAW = names(F::Raw, ".P|.D").at(52);
    // As for BINDLESS.
    ALWAYS_RAW = names(F::Raw, "?|.D").at(63);
    BA = names(F::Bytes, "|.BA");
    SURFACE = names(F::Shape, ".1D|.1D_BUFFER|.1D_ARRAY|.2D|.2D_ARRAY|.3D").at(33);
    CHANNELS = names(F::Mask,
        "?|.R|.G|.RG|.B|.RB|.GB|.RGB|.A|.RA|.GA|.RGA|.BA|.RBA|.GBA|").at(20);
    RESIDENT = names(F::Clamp, "|P6|P5|P4|P3|P2|P1|P0").at(30);
    OUTSIDE = names(F::Hint, ".IGN||.TRAP").at(49);
    SURFACE_HANDLE = piece(F::ConstantC, 51, 1, SurfaceHandle);

    TARGET = piece(F::Offset, 20, 24, Target);
    OFFSET24 = piece(F::Offset, 20, 24, SignedHex);
    ABSOLUTE = piece(F::Offset, 20, 32, Hex);
    INDIRECT = names(F::ConstantB, "|").at(5);
    SPACE = names(F::None, " ");
    LMT = names(F::Hint, "|.LMT");
    NOINC = names(F::Hint, ".NOINC|");
    KEEP = names(F::Hint, "|.KEEPREFCOUNT");
    TRAP = names(F::Hint, ".DRAIN_ILLEGAL|.CAL|.PAUSE|.TRAP|.INT|.DRAIN");
    TRIG = names(F::Hint, "|.TRIG");
    CODE = piece(F::Hint, 20, 16, HexUnless(0));
    SPECIAL = piece(F::Source, 20, 8, SpecialRegister);
    VOTE = names(F::Mode, ".ALL|.ANY|.EQ");
    VTG = names(F::Hint, ".R|.A|.RA");
    VTG_MASK = piece(F::Hint, 20, 28, Hex);
    SHUFFLE = names(F::Mode, ".IDX|.UP|.DOWN|.BFLY");
    IS_B = names(F::ConstantB, "|");
    IS_C = names(F::ConstantC, "|");
    LANE = piece(F::Immediate, 20, 5, Either(F::ConstantB));
    SEGMENTS = piece(F::Mask, 34, 13, Either(F::ConstantC));
    BARRIER = names(F::Mode, ".SYNC|.ARV|.RED|.SCAN");
    BARRIER_RED = names(F::Combine, ".POPC|.AND|.OR");
    BARRIER_ID = piece(F::A, 8, 8, Either(F::ConstantC));
    THREADS = piece(F::Immediate, 20, 12, ThreadCount);
    BARRIER_READ = names(F::Mode, "|.RESULT|.WARP");
    LE = names(F::Hint, "|.LE");
    SCOREBOARD = names(F::Hint, "SB0|SB1|SB2|SB3|SB4|SB5");
    PENDING = piece(F::Hint, 20, 6, Hex);
    SCOREBOARDS = piece(F::Hint, 0, 6, Scoreboards);
}
