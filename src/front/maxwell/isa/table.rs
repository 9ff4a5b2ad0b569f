//! The instruction set. A row is one encoding: the mask of its opcode in the top 16 bits, the
//! opcode of each [`Form`], then its suffixes and operands as [pieces](super::piece).
//!
//! `PIECE@n` puts a field at bit `n`, and `PIECE@n+m` its top bit at `m`.

use super::piece::*;
use super::{Encoding, Form};

macro_rules! pieces {
    ($($($piece:ident $(@ $at:literal $(+ $top:literal)?)?)*,)*) => {
        [$($($piece $(.at($at) $(.top($top))?)?,)* BREAK,)*]
    };
}

macro_rules! table {
    ($($opcode:ident $(
        $mnemonic:literal $mask:literal [$($form:ident $bits:literal)*]
        { $($pieces:tt)* }
    )+;)*) => {
        /// An operation, whatever its encoding.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Opcode { Illegal, $($opcode,)* }

        /// The first row stands for every word that is no instruction.
        pub static ENCODINGS: &[Encoding] = &[
            Encoding::new(Opcode::Illegal, "", 0, &[], &[]),
            $($(Encoding::new(
                Opcode::$opcode,
                $mnemonic,
                $mask,
                &[$((Form::$form, $bits),)*],
                &pieces!($($pieces)*,),
            ),)+)*
        ];
    };
}

table! {
    Fadd "FADD" 0xfff8 [R 0x5c58 K 0x4c58 I 0x3858]
        { FTZ@44 ROUND@39 SAT@50, D CC@47, NEG_A@48 ABS_A@46 A, NEG_B@45 ABS_B@49 FB }
        "FADD32I" 0xfc00 [W 0x0800] { FTZ@55, D CC@52, NEG_A@56 ABS_A@54 A, NEG_B@53 ABS_B@57 F32 };
    Fmul "FMUL" 0xfff8 [R 0x5c68 K 0x4c68 I 0x3868]
        { FMZ@44 SCALE@41 ROUND@39 SAT@50, D CC@47, A, NEG_B@48 FB }
        "FMUL32I" 0xff00 [W 0x1e00] { FMZ@53 SAT@55, D CC@52, A, F32 };
    Ffma "FFMA" 0xff80 [R 0x5980 K 0x4980 I 0x3280 RK 0x5180]
        { FMZ@53 ROUND@51 SAT@50, D CC@47, A, NEG_B@48 FB, NEG_C@49 C }
        "FFMA32I" 0xfc00 [W 0x0c00] { FMZ@53 SAT@55, D CC@52, NEG_A@56 A, F32, NEG_C@57 C@0 };
    Fmnmx "FMNMX" 0xfff8 [R 0x5c60 K 0x4c60 I 0x3860]
        { FTZ@44, D CC@47, NEG_A@48 ABS_A@46 A, NEG_B@45 ABS_B@49 FB, P };
    Fset "FSET" 0xff00 [R 0x5800 K 0x4800 I 0x3000] { BF@52 FLOAT_TEST@48 FTZ@55 COMBINE@45,
        D CC@47, NEG_A@43 ABS_A@54 A, NEG_B@53 ABS_B@44 FB, P }
        "FSETP" 0xfff0 [R 0x5bb0 K 0x4bb0 I 0x36b0] { FLOAT_TEST@48 FTZ@47 COMBINE@45,
        PD, PD2, NEG_A@43 ABS_A@7 A, NEG_B@6 ABS_B@44 FB, P };
    Fcmp "FCMP" 0xfff0 [R 0x5ba0 K 0x4ba0 I 0x36a0 RK 0x53a0] { FCMP_TEST@48 FTZ@47, D, A, FB, C };
    Fchk "FCHK.DIVIDE" 0xfff8 [R 0x5c88 K 0x4c88 I 0x3888]
        { , PD, NEG_A@48 ABS_A@46 A, NEG_B@45 ABS_B@49 FB };
    Fswzadd "FSWZADD" 0xfff8 [R 0x50f8] { FTZ@44 ROUND@39 NDV@38, D CC@47, A, RB, LANE_SIGNS };
    Mufu "MUFU" 0xfff8 [R 0x5080] { FUNCTION@20 SAT@50, D, NEG_A@48 ABS_A@46 A };
    Rro "RRO" 0xfff8 [R 0x5c90 K 0x4c90 I 0x3890] { RANGE@39, D, NEG_B@45 ABS_B@49 FB };

    Dadd "DADD" 0xfff8 [R 0x5c70 K 0x4c70 I 0x3870]
        { ROUND@39, D CC@47, NEG_A@48 ABS_A@46 A, NEG_B@45 ABS_B@49 DB };
    Dmul "DMUL" 0xfff8 [R 0x5c80 K 0x4c80 I 0x3880] { ROUND@39, D CC@47, A, NEG_B@48 DB };
    Dfma "DFMA" 0xfff0 [R 0x5b70 K 0x4b70 I 0x3670 RK 0x5370]
        { ROUND@50, D CC@47, A, NEG_B@48 DB, NEG_C@49 C };
    Dmnmx "DMNMX" 0xfff8 [R 0x5c50 K 0x4c50 I 0x3850]
        { , D CC@47, NEG_A@48 ABS_A@46 A, NEG_B@45 ABS_B@49 DB, P };
    Dset "DSET" 0xff80 [R 0x5900 K 0x4900 I 0x3200] { BF@52 FLOAT_TEST@48 COMBINE@45,
        D CC@47, NEG_A@43 ABS_A@54 A, NEG_B@53 ABS_B@44 DB, P }
        "DSETP" 0xfff0 [R 0x5b80 K 0x4b80 I 0x3680] { FLOAT_TEST@48 COMBINE@45,
        PD, PD2, NEG_A@43 ABS_A@7 A, NEG_B@6 ABS_B@44 DB, P };

    Hadd2 "HADD2" 0xfff8 [R 0x5d10] { HALVES_D@49 FTZ@39 SAT@32,
        D, NEG_A@43 ABS_A@44 A HALVES_A@47, NEG_B@31 ABS_B@30 HB HALVES_B@28 }
        "HADD2" 0xfe80 [K 0x7a80] { HALVES_D@49 FTZ@39 SAT@52,
        D, NEG_A@43 ABS_A@44 A HALVES_A@47, NEG_B@56 ABS_B@54 HB }
        "HADD2" 0xfe80 [I 0x7a00]
        { HALVES_D@49 FTZ@39 SAT@52, D, NEG_A@43 ABS_A@44 A HALVES_A@47, HB }
        "HADD2_32I" 0xfe00 [W 0x2c00] { FTZ@55 SAT@52, D, NEG_A@56 A HALVES_A@53, H32 };
    Hmul2 "HMUL2" 0xfff8 [R 0x5d08] { HALVES_D@49 FMZ@39 SAT@32,
        D, ABS_A@44 A HALVES_A@47, NEG_B@31 ABS_B@30 HB HALVES_B@28 }
        "HMUL2" 0xfe80 [K 0x7880] { HALVES_D@49 FMZ@39 SAT@52,
        D, ABS_A@44 A HALVES_A@47, NEG_B@43 ABS_B@54 HB }
        "HMUL2" 0xfe80 [I 0x7800]
        { HALVES_D@49 FMZ@39 SAT@52, D, NEG_A@43 ABS_A@44 A HALVES_A@47, HB }
        "HMUL2_32I" 0xfe00 [W 0x2a00] { FMZ@55 SAT@52, D, A HALVES_A@53, H32 };
    Hfma2 "HFMA2" 0xfff8 [R 0x5d00] { HALVES_D@49 FMZ@37 SAT@32,
        D, A HALVES_A@47, NEG_B@31 HB HALVES_B@28, NEG_C@30 C HALVES_C@35 }
        "HFMA2" 0xf880 [K 0x7080] { HALVES_D@49 FMZ@57 SAT@52,
        D, A HALVES_A@47, NEG_B@56 HB, NEG_C@51 C HALVES_C@53 }
        "HFMA2" 0xf880 [I 0x7000] { HALVES_D@49 FMZ@57 SAT@52,
        D, A HALVES_A@47, HB, NEG_C@51 C HALVES_C@53 }
        "HFMA2" 0xf880 [RK 0x6080] { HALVES_D@49 FMZ@57 SAT@52,
        D, A HALVES_A@47, NEG_B@56 HB HALVES_B@53, NEG_C@51 C }
        "HFMA2_32I" 0xfe00 [W 0x2800] { FMZ@55, D, A HALVES_A@53, H32, NEG_C@52 C@0 };
    Hset2 "HSET2" 0xfff8 [R 0x5d18] { BF@49 FLOAT_TEST@35 FTZ@50 COMBINE@45,
        D, NEG_A@43 ABS_A@44 A HALVES_A@47, NEG_B@31 ABS_B@30 HB HALVES_B@28, P }
        "HSET2" 0xfe80 [K 0x7c80] { BF@53 FLOAT_TEST@49 FTZ@54 COMBINE@45,
        D, NEG_A@43 ABS_A@44 A HALVES_A@47, NEG_B@56 HB, P }
        "HSET2" 0xfe80 [I 0x7c00] { BF@53 FLOAT_TEST@49 FTZ@54 COMBINE@45,
        D, NEG_A@43 ABS_A@44 A HALVES_A@47, HB, P }
        "HSETP2" 0xfff8 [R 0x5d20] { FLOAT_TEST@35 H_AND@49 FTZ@6 COMBINE@45,
        PD, PD2, NEG_A@43 ABS_A@44 A HALVES_A@47, NEG_B@31 ABS_B@30 HB HALVES_B@28, P }
        "HSETP2" 0xfe80 [K 0x7e80] { FLOAT_TEST@49 H_AND@53 FTZ@6 COMBINE@45,
        PD, PD2, NEG_A@43 ABS_A@44 A HALVES_A@47, NEG_B@56 ABS_B@54 HB, P }
        "HSETP2" 0xfe80 [I 0x7e00] { FLOAT_TEST@49 H_AND@53 FTZ@6 COMBINE@45,
        PD, PD2, NEG_A@43 ABS_A@44 A HALVES_A@47, HB, P };

    F2f "F2F" 0xfff8 [R 0x5ca8 K 0x4ca8 I 0x38a8]
        { FTZ@44 TO_FLOAT@8 FROM_FLOAT@10 F2F_ROUND SAT@50, D CC@47, NEG_B@45 ABS_B@49 FB H1_B@41 };
    F2i "F2I" 0xfff8 [R 0x5cb0 K 0x4cb0 I 0x38b0]
        { FTZ@44 TO_INTEGER@8+12 FROM_FLOAT@10 TO_INT@39, D CC@47, NEG_B@45 ABS_B@49 FB H1_B@41 };
    I2f "I2F" 0xfff8 [R 0x5cb8 K 0x4cb8 I 0x38b8]
        { TO_FLOAT@8 FROM_INTEGER@10+13 ROUND@39, D CC@47, NEG_B@45 ABS_B@49 B SOURCE_PART@41 };
    I2i "I2I" 0xfff8 [R 0x5ce0 K 0x4ce0 I 0x38e0]
        { TO_INTEGER@8+12 FROM_INTEGER@10+13 SAT@50, D CC@47, NEG_B@45 ABS_B@49 B SOURCE_PART@41 };

    Iadd "IADD" 0xfff8 [R 0x5c10 K 0x4c10 I 0x3810]
        { PLUS_ONE@48 SAT@50 X@43, D CC@47, MINUS_1ST@48 A, MINUS_2ND@48 B }
        "IADD32I" 0xfe00 [W 0x1c00] { PLUS_ONE@55 SAT@54 X@53, D CC@52, MINUS_1ST@55 A, S32 }
        "ISCADD" 0xfff8 [R 0x5c18 K 0x4c18 I 0x3818]
        { PLUS_ONE@48, D CC@47, MINUS_1ST@48 A, MINUS_2ND@48 B, SHIFT }
        "ISCADD32I" 0xfc00 [W 0x1400] { , D CC@52, A, S32, SHIFT@53 };
    Iadd3 "IADD3" 0xfff0 [R 0x5cc0] { ADD3_SHIFT@37 X@48,
        D CC@47, NEG_A@51 A PART_A@35, NEG_B@50 B PART_B@33, NEG_C@49 C PART_C@31 }
        "IADD3" 0xfff0 [K 0x4cc0 I 0x38c0] { X@48, D CC@47, NEG_A@51 A, NEG_B@50 B, NEG_C@49 C };
    Lea "LEA" 0xfff8 [R 0x5bd0 K 0x4bd0 I 0x36d0]
        { X@46, PD_OPT, D CC@47, NEG_A@45 A, B, SHIFT_OPT }
        "LEA.HI" 0xfff8 [R 0x5bd8] { X@38, PD_OPT, D CC@47, NEG_A@37 A, B, C, SHIFT_OPT@28 }
        "LEA.HI" 0xfc00 [K 0x1800] { X@57, PD_OPT, D CC@47, NEG_A@56 A, B, C, SHIFT_OPT@51 };
    Imad "IMUL" 0xfff8 [R 0x5c38 K 0x4c38 I 0x3838] { SIGNS@40 HI@39, D CC@47, A, B }
        "IMUL32I" 0xff00 [W 0x1f00] { SIGNS@54 HI@53, D CC@52, A, S32 }
        "IMAD" 0xff80 [R 0x5a00 K 0x4a00 I 0x3400 RK 0x5200]
        { SIGNS@48+53 HI@54 PLUS_ONE@51 SAT@50 X@49, D CC@47, MINUS_1ST@51 A, B, MINUS_2ND@51 C }
        "IMAD32I" 0xfc00 [W 0x1000]
        { SIGNS@54+57 HI@53 PLUS_ONE@55, D CC@52, MINUS_1ST@55 A, S32, MINUS_2ND@55 C@0 };
    Xmad "XMAD" 0xffc0 [R 0x5b00]
        { SIGNS16@48 PSL@36 MRG@37 XMAD_C@50 X@38, D CC@47, A H1_A@53, B16 H1_B@35, C }
        "XMAD" 0xffc0 [I 0x3600]
        { SIGNS16@48 PSL@36 MRG@37 XMAD_C@50 X@38, D CC@47, A H1_A@53, B16, C }
        "XMAD" 0xfe00 [K 0x4e00]
        { SIGNS16@48 PSL@55 MRG@56 XMAD_C2@50 X@54, D CC@47, A H1_A@53, B16 H1_B@52, C }
        "XMAD" 0xff80 [RK 0x5100]
        { SIGNS16@48 XMAD_C2@50 X@54, D CC@47, A H1_A@53, B16 H1_B@52, C };
    Imnmx "IMNMX" 0xfff8 [R 0x5c20 K 0x4c20 I 0x3820] { SIGN@48 XMODE@43, D CC@47, A, B, P };
    Iset "ISET" 0xfff0 [R 0x5b50 K 0x4b50 I 0x3650]
        { BF@44 INT_TEST@49 SIGN@48 X@43 COMBINE@45, D CC@47, A, B, P }
        "ISETP" 0xfff0 [R 0x5b60 K 0x4b60 I 0x3660]
        { INT_TEST@49 SIGN@48 X@43 COMBINE@45, PD, PD2, A, B, P };
    Icmp "ICMP" 0xfff0 [R 0x5b40 K 0x4b40 I 0x3640 RK 0x5340] { INT_TEST@49 SIGN@48, D, A, B, C };

    Lop "LOP" 0xfff8 [R 0x5c40 K 0x4c40 I 0x3840]
        { LOGIC@41 X@43 LOGIC_TEST@44, PD_OPT, D CC@47, NOT_A@39 A, NOT_B@40 B }
        "LOP32I" 0xfc00 [W 0x0400] { LOGIC@53 X@57, D CC@52, NOT_A@55 A, NOT_B@56 U32 };
    Lop3 "LOP3.LUT" 0xfff8 [R 0x5be0] { X@38 LOGIC_TEST@36, PD_OPT, D CC@47, A, B, C, LUT }
        "LOP3.LUT" 0xfe00 [I 0x3c00 I 0x3e00] { X@57, D CC@47, A, B, C, LUT@48 }
        "LOP3.LUT" 0xfe00 [K 0x0200] { X@56, D CC@47, A, B, C, LUT@48 };
    Shl "SHL" 0xfff8 [R 0x5c48 K 0x4c48 I 0x3848] { WRAP@39 X@43, D CC@47, A, B };
    Shr "SHR" 0xfff8 [R 0x5c28 K 0x4c28 I 0x3828]
        { SIGN@48 WRAP@39 SHR_X@43 BREV@40, D CC@47, A, B };
    ShfLeft "SHF.L" 0xfff8 [R 0x5bf8 I 0x36f8] { WRAP@50 SHF_SIZE@37 SHF_X@48, D CC@47, A, B6, C };
    ShfRight "SHF.R" 0xfff8 [R 0x5cf8 I 0x38f8] { WRAP@50 SHF_SIZE@37 SHF_X@48, D CC@47, A, B6, C };
    Bfe "BFE" 0xfff8 [R 0x5c00 K 0x4c00 I 0x3800] { SIGN@48 BREV@40, D CC@47, A, B };
    Bfi "BFI" 0xfff8 [R 0x5bf0 K 0x4bf0 I 0x36f0 RK 0x53f0] { , D CC@47, A, B, C };
    Flo "FLO" 0xfff8 [R 0x5c30 K 0x4c30 I 0x3830] { SIGN@48 AS_SHIFT@41, D CC@47, NOT_B@40 B };
    Popc "POPC" 0xfff8 [R 0x5c08 K 0x4c08 I 0x3808] { , D, NOT_B@40 B };
    Prmt "PRMT" 0xfff0 [R 0x5bc0 K 0x4bc0 I 0x36c0 RK 0x53c0] { PERMUTE@48, D, A, B, C };

    Mov "MOV" 0xfff8 [R 0x5c98 K 0x4c98 I 0x3898] { , D, B, LANES }
        "MOV32I" 0xfff0 [W 0x0100] { , D, U32, LANES@12 };
    Sel "SEL" 0xfff8 [R 0x5ca0 K 0x4ca0 I 0x38a0] { , D, A, B, P };
    Pset "PSET" 0xfff8 [R 0x5088] { BF@44 COMBINE_AB@24 COMBINE@45, D CC@47, PA, PB, P }
        "PSETP" 0xfff8 [R 0x5090] { COMBINE_AB@24 COMBINE@45, PD, PD2, PA, PB, P };
    Cset "CSET" 0xfff8 [R 0x5098] { BF@44 CC_TEST@8 COMBINE@45, D CC@47, THE_CC, P }
        "CSETP" 0xfff8 [R 0x50a0] { CC_TEST@8 COMBINE@45, PD, PD2, THE_CC, P };
    P2r "P2R" 0xfff8 [R 0x5ce8 K 0x4ce8 I 0x38e8] { BYTE@41, D, FLAG_SET@40, A, B };
    R2p "R2P" 0xfff8 [R 0x5cf0 K 0x4cf0 I 0x38f0] { , FLAG_SET@40, A BYTE@41, B };

    Vadd "VADD" 0xfc00 [R 0x2000] { VIDEO_FORM UD@54 VIDEO_TYPES PLUS_ONE@56 SAT@55 VIDEO_THEN,
        D CC@47, MINUS_1ST@56 A VIDEO_A, MINUS_2ND@56 VIDEO_B, RC };
    Vabsdiff "VABSDIFF" 0xff00 [R 0x5400]
        { VIDEO_FORM SD@54 VIDEO_TYPES SAT@55 VIDEO_THEN, D CC@47, A VIDEO_A, VIDEO_B, RC };
    Vmnmx "VMNMX" 0xfe00 [R 0x3a00]
        { VIDEO_FORM UD@54 VIDEO_TYPES MX@56 SAT@55 VIDEO_THEN, D CC@47, A VIDEO_A, VIDEO_B, RC };
    Vmad "VMAD" 0xff00 [R 0x5f00] { VIDEO_FORM VIDEO_TYPES PLUS_ONE@53 VIDEO_SCALE@51 SAT@55,
        D CC@47, MINUS_1ST@53 A VIDEO_A, VIDEO_B, MINUS_2ND@53 RC };
    Vshl "VSHL" 0xff00 [R 0x5700]
        { VIDEO_FORM UD@54 VIDEO_A_TYPE WRAP@49 SAT@55 VIDEO_THEN, D CC@47, A VIDEO_A, VIDEO_B,
        RC };
    Vshr "VSHR" 0xff00 [R 0x5600]
        { VIDEO_FORM UD@54 VIDEO_A_TYPE WRAP@49 SAT@55 VIDEO_THEN, D CC@47, A VIDEO_A, VIDEO_B,
        RC };
    Vset "VSET" 0xfe00 [R 0x4000]
        { VIDEO_FORM INT_TEST@54 VIDEO_TYPES VIDEO_THEN, D CC@47, A VIDEO_A, VIDEO_B, RC };
    Vsetp "VSETP" 0xfff8 [R 0x50f0]
        { VIDEO_FORM INT_TEST@43+47 VIDEO_TYPES COMBINE@45, PD, PD2, A VIDEO_A, VIDEO_B, P };
    Vabsdiff4 "VABSDIFF4" 0xff80 [R 0x5000]
        { SD@38 BYTE_TYPES@48 SAT@50 ACC@53 BYTES_ZW@36 BYTES_XY@51,
        D CC@47, A BYTES_A@32, RB BYTES_B@28, RC };

    Ldc "LDC" 0xfff8 [R 0xef90] { CONST_SIZE@48 SEGMENT@44, D, CONSTANT BANK CLOSE AT16 };
    Ldg "LDG" 0xfff8 [R 0xeed0] { E@45 LOAD_CACHE@46 LOAD_SIZE@48, D, AT24 }
        "LD" 0xe000 [R 0x8000] { E@52 LOAD_CACHE@56 LOAD_SIZE@53, D, AT32, P3_OPT };
    Stg "STG" 0xfff8 [R 0xeed8] { E@45 STORE_CACHE@46 SIZE@48, AT24, D }
        "ST" 0xe000 [R 0xa000] { E@52 STORE_CACHE@56 SIZE@53, AT32, D, P3_OPT };
    Ldl "LDL" 0xfff8 [R 0xef40] { LOCAL_CACHE@44 SIZE@48, D, AT24 };
    Stl "STL" 0xfff8 [R 0xef50] { STORE_CACHE@44 SIZE@48, AT24, D };
    Lds "LDS" 0xfff8 [R 0xef48] { UNIFORM@44 SIZE@48, D, AT24 };
    Sts "STS" 0xfff8 [R 0xef58] { SIZE@48, AT24, D };
    Atom "ATOM" 0xff00 [R 0xed00] { E@48 ATOMIC@52 ATOMIC_TYPE@49, D, AT20, RB }
        "RED" 0xfff8 [R 0xebf8] { E@48 REDUCTION@23 ATOMIC_TYPE@20, AT20, RB@0 };
    AtomCas "ATOM" 0xfff0 [R 0xeef0] { E@48 CAS CAS_SIZE@49 CAS_ZERO@50, D, AT20, RB, RB_NEXT };
    Atoms "ATOMS" 0xff00 [R 0xec00] { ATOMIC@52 SHARED_TYPE@28, D, AT22, RB };
    AtomsCas "ATOMS" 0xff80 [R 0xee00]
        { SHARED_CAS@53 CAS_SIZE@52 CAS_ZERO@28, D, AT22, RB, RB_NEXT };
    Membar "MEMBAR" 0xfff8 [R 0xef98] { SCOPE@8 INVALIDATE@0 };

    Ald "ALD" 0xfff8 [R 0xefd8] { OUTPUT@32 PATCH@31 WORDS@47, D, ATTRIBUTE AT10@20, RC_OPT };
    Ast "AST" 0xfff8 [R 0xeff0] { PATCH@31 WORDS@47, ATTRIBUTE AT10@20, D, RC_OPT };
    Al2p "AL2P" 0xfff8 [R 0xefa0] { OUTPUT@32 WORDS@47, PD_OPT@44, D, A, OFFSET11 };
    Ipa "IPA" 0xff00 [R 0xe000]
        { INDEXED@38 INTERPOLATION@54 LOCATION@52 SAT@51, D, ATTRIBUTE AT10, RB, RC_OPT, P_OPT@47 };
    Isberd "ISBERD" 0xfff8 [R 0xefd0] { OUTPUT@32 ENTRY@33 SKEW@31 ENTRY_SIZE@47, D, AT_A };
    Out "OUT" 0xfff8 [R 0xfbe0 K 0xebe0 I 0xf6e0] { EMIT@39, D, A, B };
    Pixld "PIXLD" 0xfff8 [R 0xefe8] { PIXEL@31, D, PD_OPT@45, AT8 };

    Tex "TEX" 0xf800 [R 0xc000] { LOD@55 LC@58 AOFFI@54 DC@50 NDV@35 NODEP PHASE,
        PD_OPT@51, D, A, RB_OPT, HANDLE, SHAPE, MASK }
        "TEX" 0xffc0 [R 0xde80] { BINDLESS LOD@37 LC@40 AOFFI@36 DC@50 NDV@35 NODEP PHASE,
        PD_OPT@51, D, A, RB_OPT, NO_HANDLE, SHAPE, MASK };
    Tld "TLD" 0xff00 [R 0xdc00] { FETCH_LOD@55 AOFFI@35 MS@50 CL@54 NODEP PHASE,
        PD_OPT@51, D, A, RB_OPT, HANDLE, SHAPE, MASK }
        "TLD" 0xff00 [R 0xdd00] { BINDLESS FETCH_LOD@55 AOFFI@35 MS@50 CL@54 NODEP PHASE,
        PD_OPT@51, D, A, RB_OPT, NO_HANDLE, SHAPE, MASK };
    Tld4 "TLD4" 0xf800 [R 0xc800] { CHANNEL@56 LC@58 GATHER_OFFSETS@54 DC@50 NDV@35 NODEP PHASE,
        PD_OPT@51, D, A, RB_OPT, HANDLE, SHAPE, MASK }
        "TLD4" 0xffc0 [R 0xdec0]
        { CHANNEL@38 BINDLESS LC@40 GATHER_OFFSETS@36 DC@50 NDV@35 NODEP PHASE,
        PD_OPT@51, D, A, RB_OPT, NO_HANDLE, SHAPE, MASK };
    Txd "TXD" 0xffc0 [R 0xde00]
        { LC@50 AOFFI@35 NODEP PHASE, PD_OPT@51, D, A, RB_OPT, HANDLE, SHAPE, MASK }
        "TXD" 0xffc0 [R 0xde40]
        { BINDLESS LC@50 AOFFI@35 NODEP PHASE, PD_OPT@51, D, A, RB_OPT, NO_HANDLE, SHAPE, MASK };
    Tmml "TMML.LOD" 0xfff8 [R 0xdf58] { NDV@35 NODEP PHASE, D, A, HANDLE, SHAPE, MASK }
        "TMML" 0xfff8 [R 0xdf60]
        { BINDLESS OF_LOD NDV@35 NODEP PHASE, D, A, RB_OPT, NO_HANDLE, SHAPE, MASK };
    Txq "TXQ" 0xfff8 [R 0xdf48] { NODEP PHASE, D, A, QUERY@22, HANDLE, MASK }
        "TXQ" 0xfff8 [R 0xdf50] { BINDLESS NODEP PHASE, D, A, QUERY@22, NO_HANDLE, MASK };
    Texs "TEXS" 0xf600 [R 0xd000]
        { NOT_F16@59 TEXS_MODE NODEP PHASE, D2, D, A, RB_OPT, HANDLE, TEXS_SHAPE, COMPONENTS };
    Tlds "TLDS" 0xf600 [R 0xd200]
        { NOT_F16@59 TLDS_MODE NODEP PHASE, D2, D, A, RB_OPT, HANDLE, TLDS_SHAPE, COMPONENTS };
    Tld4s "TLD4S" 0xff40 [R 0xdf00]
        { F16@55 CHANNEL@52 AOFFI@51 DC@50 NODEP PHASE, D2, D, A, RB_OPT, HANDLE };

    Suld "SULD" 0xfff0 [R 0xeb00] { RAW SURFACE LOAD_CACHE@24 CHANNELS OUTSIDE,
        RESIDENT, D, AT_A, SURFACE_HANDLE }
        "SULD" 0xfff0 [R 0xeb10]
        { RAW BA@23 SURFACE LOAD_CACHE@24 SIZE@20 OUTSIDE, RESIDENT, D, AT_A, SURFACE_HANDLE };
    Sust "SUST" 0xfff0 [R 0xeb20]
        { RAW SURFACE STORE_CACHE@24 CHANNELS OUTSIDE, AT_A, D, SURFACE_HANDLE }
        "SUST" 0xfff0 [R 0xeb30]
        { RAW BA@23 SURFACE STORE_CACHE@24 SIZE@20 OUTSIDE, AT_A, D, SURFACE_HANDLE };
    Suatom "SURED" 0xfff0 [R 0xeb40]
        { RAW SURFACE REDUCTION@24 OUTSIDE, AT_A, RB@0, SURFACE_HANDLE }
        "SURED" 0xfff0 [R 0xeb50]
        { RAW BA@23 SURFACE REDUCTION@24 SURFACE_TYPE@20 OUTSIDE, AT_A, RB@0, SURFACE_HANDLE }
        "SUATOM" 0xffc0 [R 0xea00]
        { ALWAYS_RAW BA@28 SURFACE ATOMIC@29 SURFACE_TYPE@51 OUTSIDE, D, AT_A, RB, HANDLE }
        "SUATOM" 0xfff8 [R 0xea70]
        { RAW BA@28 SURFACE ATOMIC@29 SURFACE_TYPE@36 OUTSIDE, D, AT_A, RB, RC };
    SuatomCas "SUATOM" 0xffc0 [R 0xea80]
        { ALWAYS_RAW BA@28 SURFACE CAS SURFACE_TYPE@51 OUTSIDE, RESIDENT, D, AT_A, RB, HANDLE }
        "SUATOM" 0xfff8 [R 0xead0]
        { RAW BA@28 SURFACE CAS SURFACE_TYPE@36 OUTSIDE, RESIDENT, D, AT_A, RB, RC };

    S2r "S2R" 0xfff8 [R 0xf0c8] { , D, SPECIAL } "CS2R" 0xfff8 [R 0x50c8] { , D, SPECIAL };
    Vote "VOTE" 0xfff8 [R 0x50d8] { VOTE@48, D_OPT, PD@45, P };
    Shfl "SHFL" 0xfff8 [R 0xef10] { SHUFFLE@30 IS_B@28 IS_C@29, PD@48, D, A, LANE, SEGMENTS };
    Bar "BAR" 0xfff8 [R 0xf0a8]
        { BARRIER@32 BARRIER_RED@35 IS_C@43 IS_B@44, BARRIER_ID, THREADS, P_OPT };
    B2r "B2R" 0xfff8 [R 0xf0b8] { BARRIER_READ@32, D, PD_OPT@45 };

    Bra "BRA" 0xfff0 [R 0xe240] { UNIFORM@7 LMT@6, IF_CC@0, INDIRECT TARGET }
        "JMP" 0xfff0 [R 0xe210] { UNIFORM@7 LMT@6, IF_CC@0, INDIRECT ABSOLUTE };
    Brx "BRX" 0xfff0 [R 0xe250] { LMT@6, IF_CC@0, INDIRECT A SPACE OFFSET24 }
        "JMX" 0xfff0 [R 0xe200] { LMT@6, IF_CC@0, INDIRECT A SPACE ABSOLUTE };
    Cal "CAL" 0xfff0 [U 0xe260] { NOINC@6, INDIRECT TARGET }
        "JCAL" 0xfff0 [U 0xe220] { NOINC@6, INDIRECT ABSOLUTE };
    Pret "PRET" 0xfff0 [U 0xe270] { NOINC@6, INDIRECT TARGET };
    Ssy "SSY" 0xfff0 [U 0xe290] { , INDIRECT TARGET };
    Pbk "PBK" 0xfff0 [U 0xe2a0] { , INDIRECT TARGET };
    Pcnt "PCNT" 0xfff0 [U 0xe2b0] { , INDIRECT TARGET };
    Plongjmp "PLONGJMP" 0xfff0 [U 0xe280] { , INDIRECT TARGET };
    Sync "SYNC" 0xfff8 [R 0xf0f8] { , IF_CC@0 };
    Brk "BRK" 0xfff0 [R 0xe340] { , IF_CC@0 };
    Cont "CONT" 0xfff0 [R 0xe350] { , IF_CC@0 };
    Ret "RET" 0xfff0 [R 0xe320] { , IF_CC@0 };
    Longjmp "LONGJMP" 0xfff0 [R 0xe310] { , IF_CC@0 };
    Exit "EXIT" 0xfff0 [R 0xe300] { KEEP@5, IF_CC@0 };
    Kil "KIL" 0xfff0 [R 0xe330] { , IF_CC@0 };

    // These steer caches, scoreboards, culling and helper lanes, which a host does by itself.
    Nop "NOP" 0xfff8 [R 0x50b0] { TRIG@13, IF_CC@8, CODE }
        "DEPBAR" 0xfff8 [R 0xf0f0] { LE@29, SCOREBOARD@26, PENDING, SCOREBOARDS }
        "CCTL" 0xffe0 [R 0xef60] { E@52 CACHE_KIND@4 CACHE_ACTION@0, AT30 }
        "CCTLL" 0xfff8 [R 0xef80] { CACHE_ACTION@0, AT22@22 }
        "CCTLT" 0xfff8 [R 0xebf0 R 0xebe8] {}
        "VOTE.VTG" 0xfff8 [R 0x50e0] { VTG@48, VTG_MASK }
        "SAM" 0xfff0 [U 0xe370] {}
        "RAM" 0xfff0 [U 0xe380] {};

    Unsupported "PEXIT" 0xfff0 [U 0xe230] { , TARGET }
        "BPT" 0xfff0 [U 0xe3a0] { TRAP@6, CODE }
        "IDE" 0xfff0 [U 0xe390] {} "RTT" 0xfff0 [U 0xe360] {}
        "GETCRSPTR" 0xfff0 [U 0xe2c0] { , D } "SETCRSPTR" 0xfff0 [U 0xe2e0] { , A }
        "GETLMEMBASE" 0xfff0 [U 0xe2d0] { , D } "SETLMEMBASE" 0xfff0 [U 0xe2f0] { , A }
        "LEPC" 0xfff8 [R 0x50d0] { , D } "R2B" 0xfff8 [R 0xf0c0] { , RB } "STP" 0xfff8 [R 0xeea0] {}
        "TXA" 0xfff8 [R 0xdf40] { NDV@35 NODEP, D, A, HANDLE, MASK }
        "IMADSP" 0xff80 [R 0x5a80 K 0x4a80 I 0x3480 RK 0x5280] { , D CC@47, A, B, C };
}
