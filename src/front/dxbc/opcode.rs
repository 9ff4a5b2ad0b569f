//! The opcodes of shader models 4 and 5, in the order of their numbers.

macro_rules! opcodes {
    ($($variant:ident $name:literal $operands:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[repr(u8)]
        pub enum Opcode { $($variant,)* }

        static NAMES: [&str; COUNT] = [$($name,)*];
        static OPERANDS: [&str; COUNT] = [$($operands,)*];
        static NUMBERED: [Option<Opcode>; COUNT] =
            [$(if $name.is_empty() { None } else { Some(Opcode::$variant) },)*];
        static ROLES: [Role; COUNT] = [$(role(Opcode::$variant, $operands.as_bytes()),)*];
        const COUNT: usize = [$(Opcode::$variant,)*].len();
        static COUNTS: [[u8; 2]; COUNT] = [$(counts($operands.as_bytes()),)*];
        static FLOATS: [u8; COUNT] = [$(floats($operands.as_bytes()),)*];
        static DESTINATIONS: [u8; COUNT] = [$(capitals($operands.as_bytes()),)*];
    };
}

/// What an instruction does to the program around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Starts the program, a phase or a subroutine.
    Begins,
    Declares,
    /// Opens, divides or closes a construct.
    Nests,
    /// Gives 32-bit results that depend on the values of its sources alone.
    Computes,
    Other,
}

const fn role(opcode: Opcode, letters: &[u8]) -> Role {
    use Opcode::*;
    const fn within(opcode: Opcode, first: Opcode, last: Opcode) -> bool {
        first as u8 <= opcode as u8 && opcode as u8 <= last as u8
    }
    const fn are_values(letters: &[u8]) -> bool {
        match letters {
            [b'r' | b'D' | b'd' | b'l', ..] => false,
            [_, rest @ ..] => are_values(rest),
            [] => true,
        }
    }
    match opcode {
        Version | HsControlPointPhase | HsForkPhase | HsJoinPhase | Label => Role::Begins,
        If | Else | EndIf | Loop | EndLoop | Switch | Case | Default | EndSwitch => Role::Nests,
        DclGsInstances | CustomData | HsDecls => Role::Declares,
        _ if within(opcode, DclResource, DclGlobalFlags) => Role::Declares,
        _ if within(opcode, DclStream, DclResourceStructured) => Role::Declares,
        EvalSnapped | EvalSampleIndex | EvalCentroid => Role::Other,
        _ if capitals(letters) != 0 && are_values(letters) => Role::Computes,
        _ => Role::Other,
    }
}

const fn counts(letters: &[u8]) -> [u8; 2] {
    let [first, rest @ ..] = letters else { return [0; 2] };
    let mut counts = counts(rest);
    counts[(*first == b'l') as usize] += 1;
    counts
}

const fn floats(letters: &[u8]) -> u8 {
    match letters {
        [b'A'..=b'Z', rest @ ..] => floats(rest),
        [first, rest @ ..] => floats(rest) << 1 | (*first == b'f') as u8,
        [] => 0,
    }
}

const fn capitals(letters: &[u8]) -> u8 {
    match letters {
        [b'A'..=b'Z', rest @ ..] => 1 + capitals(rest),
        _ => 0,
    }
}

opcodes! {
    Add "add" "Fff" And "and" "Ixx" Break "break" "" BreakC "breakc" "b" Call "call" "r"
    CallC "callc" "br" Case "case" "i" Continue "continue" "" ContinueC "continuec" "b" Cut "cut" ""
    Default "default" "" DerivRtx "deriv_rtx" "Ff" DerivRty "deriv_rty" "Ff" Discard "discard" "b"
    Div "div" "Fff" Dp2 "dp2" "Fff" Dp3 "dp3" "Fff" Dp4 "dp4" "Fff" Else "else" "" Emit "emit" ""
    EmitThenCut "emit_then_cut" "" EndIf "endif" "" EndLoop "endloop" "" EndSwitch "endswitch" ""
    Eq "eq" "Iff" Exp "exp" "Ff" Frc "frc" "Ff" FToI "ftoi" "If" FToU "ftou" "If" Ge "ge" "Iff"
    IAdd "iadd" "Iii" If "if" "b" IEq "ieq" "Iii" IGe "ige" "Iii" ILt "ilt" "Iii" IMad "imad" "Iiii"
    IMax "imax" "Iii" IMin "imin" "Iii" IMul "imul" "IIii" INe "ine" "Iii" INeg "ineg" "Ii"
    IShl "ishl" "Iii" IShr "ishr" "Iii" IToF "itof" "Fi" Label "label" "r" Ld "ld" "Fir"
    LdMs "ldms" "Firi" Log "log" "Ff" Loop "loop" "" Lt "lt" "Iff" Mad "mad" "Ffff" Min "min" "Fff"
    Max "max" "Fff" CustomData "customdata" "" Mov "mov" "Fb" MovC "movc" "Fbbb" Mul "mul" "Fff"
    Ne "ne" "Iff" Nop "nop" "" Not "not" "Ix" Or "or" "Ixx" ResInfo "resinfo" "Fir" Ret "ret" ""
    RetC "retc" "b" RoundNe "round_ne" "Ff" RoundNi "round_ni" "Ff" RoundPi "round_pi" "Ff"
    RoundZ "round_z" "Ff" Rsq "rsq" "Ff" Sample "sample" "Ffrr" SampleC "sample_c" "Ffrrf"
    SampleCLz "sample_c_lz" "Ffrrf" SampleL "sample_l" "Ffrrf" SampleD "sample_d" "Ffrrff"
    SampleB "sample_b" "Ffrrf" Sqrt "sqrt" "Ff" Switch "switch" "i" SinCos "sincos" "FFf"
    UDiv "udiv" "IIuu" ULt "ult" "Iuu" UGe "uge" "Iuu" UMul "umul" "IIuu" UMad "umad" "Iuuu"
    UMax "umax" "Iuu" UMin "umin" "Iuu" UShr "ushr" "Iuu" UToF "utof" "Fu" Xor "xor" "Ixx"
    DclResource "dcl_resource" "rl" DclConstantBuffer "dcl_constantbuffer" "r"
    DclSampler "dcl_sampler" "r" DclIndexRange "dcl_indexrange" "rl"
    DclOutputTopology "dcl_outputtopology" "" DclInputPrimitive "dcl_inputprimitive" ""
    DclMaxOut "dcl_maxout" "l" DclInput "dcl_input" "r" DclInputSgv "dcl_input_sgv" "rl"
    DclInputSiv "dcl_input_siv" "rl" DclInputPs "dcl_input_ps" "r"
    DclInputPsSgv "dcl_input_ps_sgv" "rl" DclInputPsSiv "dcl_input_ps_siv" "rl"
    DclOutput "dcl_output" "r" DclOutputSgv "dcl_output_sgv" "rl" DclOutputSiv "dcl_output_siv" "rl"
    DclTemps "dcl_temps" "l" DclIndexableTemp "dcl_indexableTemp" "lll"
    DclGlobalFlags "dcl_globalFlags" "" Reserved107 "" ""

    Lod "lod" "Ffrr" Gather4 "gather4" "Ffrr" SamplePos "samplepos" "Fri"
    SampleInfo "sampleinfo" "Fr" Reserved112 "" ""

    HsDecls "hs_decls" "" HsControlPointPhase "hs_control_point_phase" ""
    HsForkPhase "hs_fork_phase" "" HsJoinPhase "hs_join_phase" "" EmitStream "emit_stream" "r"
    CutStream "cut_stream" "r" EmitThenCutStream "emit_then_cut_stream" "r" FCall "fcall" "lr"
    BufInfo "bufinfo" "Ir" DerivRtxCoarse "deriv_rtx_coarse" "Ff" DerivRtxFine "deriv_rtx_fine" "Ff"
    DerivRtyCoarse "deriv_rty_coarse" "Ff" DerivRtyFine "deriv_rty_fine" "Ff"
    Gather4C "gather4_c" "Ffrrf" Gather4Po "gather4_po" "Ffirr" Gather4PoC "gather4_po_c" "Ffirrf"
    Rcp "rcp" "Ff" F32ToF16 "f32tof16" "If" F16ToF32 "f16tof32" "Fu" UAddC "uaddc" "IIuu"
    USubB "usubb" "IIuu" CountBits "countbits" "Iu" FirstBitHi "firstbit_hi" "Iu"
    FirstBitLo "firstbit_lo" "Iu" FirstBitShi "firstbit_shi" "Ii" UBfe "ubfe" "Iuuu"
    IBfe "ibfe" "Iiii" Bfi "bfi" "Iiiii" BfRev "bfrev" "Iu" SwapC "swapc" "FFbbb"
    DclStream "dcl_stream" "r" DclFunctionBody "dcl_function_body" "l"
    DclFunctionTable "dcl_function_table" "ll" DclInterface "dcl_interface" "lll"
    DclInputControlPoints "dcl_input_control_point_count" ""
    DclOutputControlPoints "dcl_output_control_point_count" ""
    DclDomain "dcl_tessellator_domain" "" DclPartitioning "dcl_tessellator_partitioning" ""
    DclTessellatorOutput "dcl_tessellator_output_primitive" ""
    DclMaxTessFactor "dcl_hs_max_tessfactor" "l"
    DclForkInstances "dcl_hs_fork_phase_instance_count" "l"
    DclJoinInstances "dcl_hs_join_phase_instance_count" "l" DclThreadGroup "dcl_thread_group" "lll"
    DclUavTyped "dcl_uav_typed" "rl" DclUavRaw "dcl_uav_raw" "r"
    DclUavStructured "dcl_uav_structured" "rl" DclTgsmRaw "dcl_tgsm_raw" "rl"
    DclTgsmStructured "dcl_tgsm_structured" "rll" DclResourceRaw "dcl_resource_raw" "r"
    DclResourceStructured "dcl_resource_structured" "rl" LdUavTyped "ld_uav_typed" "Fir"
    StoreUavTyped "store_uav_typed" "rib" LdRaw "ld_raw" "Iir" StoreRaw "store_raw" "rib"
    LdStructured "ld_structured" "Iiir" StoreStructured "store_structured" "riib"
    AtomicAnd "atomic_and" "rix" AtomicOr "atomic_or" "rix" AtomicXor "atomic_xor" "rix"
    AtomicCmpStore "atomic_cmp_store" "riii" AtomicIAdd "atomic_iadd" "rii"
    AtomicIMax "atomic_imax" "rii" AtomicIMin "atomic_imin" "rii" AtomicUMax "atomic_umax" "riu"
    AtomicUMin "atomic_umin" "riu" ImmAtomicAlloc "imm_atomic_alloc" "Ir"
    ImmAtomicConsume "imm_atomic_consume" "Ir" ImmAtomicIAdd "imm_atomic_iadd" "Irii"
    ImmAtomicAnd "imm_atomic_and" "Irix" ImmAtomicOr "imm_atomic_or" "Irix"
    ImmAtomicXor "imm_atomic_xor" "Irix" ImmAtomicExch "imm_atomic_exch" "Irii"
    ImmAtomicCmpExch "imm_atomic_cmp_exch" "Iriii" ImmAtomicIMax "imm_atomic_imax" "Irii"
    ImmAtomicIMin "imm_atomic_imin" "Irii" ImmAtomicUMax "imm_atomic_umax" "Iriu"
    ImmAtomicUMin "imm_atomic_umin" "Iriu" Sync "sync" "" DAdd "dadd" "Ddd" DMax "dmax" "Ddd"
    DMin "dmin" "Ddd" DMul "dmul" "Ddd" DEq "deq" "Idd" DGe "dge" "Idd" DLt "dlt" "Idd"
    DNe "dne" "Idd" DMov "dmov" "Dd" DMovC "dmovc" "Dbdd" DToF "dtof" "Fd" FToD "ftod" "Df"
    EvalSnapped "eval_snapped" "Ffi" EvalSampleIndex "eval_sample_index" "Ffi"
    EvalCentroid "eval_centroid" "Ff" DclGsInstances "dcl_gsinstances" "l" Abort "abort" ""
    DebugBreak "debug_break" "" Reserved209 "" ""

    DDiv "ddiv" "Ddd" DFma "dfma" "Dddd" DRcp "drcp" "Dd" MSad "msad" "Iuuu" DToI "dtoi" "Id"
    DToU "dtou" "Id" IToD "itod" "Di" UToD "utod" "Du" Reserved218 "" ""

    Gather4S "gather4_s" "FIfrr" Gather4CS "gather4_c_s" "FIfrrf" Gather4PoS "gather4_po_s" "FIfirr"
    Gather4PoCS "gather4_po_c_s" "FIfirrf" LdS "ld_s" "FIir" LdMsS "ldms_s" "FIiri"
    LdUavTypedS "ld_uav_typed_s" "FIir" LdRawS "ld_raw_s" "IIir"
    LdStructuredS "ld_structured_s" "IIiir" SampleLS "sample_l_s" "FIfrrf"
    SampleCLzS "sample_c_lz_s" "FIfrrf" SampleClS "sample_cl_s" "FIfrrf"
    SampleBClS "sample_b_cl_s" "FIfrrff" SampleDClS "sample_d_cl_s" "FIfrrfff"
    SampleCClS "sample_c_cl_s" "FIfrrff" CheckAccessFullyMapped "check_access_fully_mapped" "Iu"

    // Rows that no number stands for: the program's first token, and what could not be decoded.
    Version "" "" Invalid "" ""
}

impl Opcode {
    pub fn from_number(number: u32) -> Option<Self> {
        *NUMBERED.get(number as usize)?
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    /// A letter for each operand. A capital is a destination: `F` may saturate, `I` may not, and `D`
    /// holds doubles. A source is `f`loat, `d`ouble, `i`nteger, `u`nsigned, a mask `x`, or untyped
    /// `b`its. `r` is a register that is only named, and `l` a plain word.
    #[inline]
    pub fn operands(self) -> &'static [u8] {
        OPERANDS[self as usize].as_bytes()
    }

    /// How many operands it has, and how many plain words.
    #[inline]
    pub fn counts(self) -> (usize, usize) {
        let [operands, literals] = COUNTS[self as usize];
        (operands.into(), literals.into())
    }

    /// How many of its first operands are destinations.
    pub fn destinations(self) -> usize {
        DESTINATIONS[self as usize].into()
    }

    /// A bit for each source that is read as floats, from the lowest on.
    #[inline]
    pub fn float_sources(self) -> u8 {
        FLOATS[self as usize]
    }

    /// Whether an operand holds doubles.
    #[inline]
    pub fn takes_doubles(self) -> bool {
        matches!(self.operands(), [b'D', ..] | [_, b'd', ..])
    }

    #[inline]
    pub fn role(self) -> Role {
        ROLES[self as usize]
    }

    pub fn is_declaration(self) -> bool {
        self.role() == Role::Declares
    }

    /// Whether it tests an operand for zero or not zero.
    pub fn is_conditional(self) -> bool {
        use Opcode::*;
        matches!(self, If | BreakC | ContinueC | RetC | CallC | Discard)
    }

    /// The same operation without residency feedback and without a clamp.
    pub fn without_feedback(self) -> Self {
        use Opcode::*;
        match self {
            Gather4S => Gather4,
            Gather4CS => Gather4C,
            Gather4PoS => Gather4Po,
            Gather4PoCS => Gather4PoC,
            LdS => Ld,
            LdMsS => LdMs,
            LdUavTypedS => LdUavTyped,
            LdRawS => LdRaw,
            LdStructuredS => LdStructured,
            SampleLS => SampleL,
            SampleCLzS => SampleCLz,
            SampleClS => Sample,
            SampleBClS => SampleB,
            SampleDClS => SampleD,
            SampleCClS => SampleC,
            other => other,
        }
    }
}
