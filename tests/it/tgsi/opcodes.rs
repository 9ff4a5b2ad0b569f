//! What instructions compute.

use shaderscope::front::tgsi::opcode::{Form, Kind, Opcode};

use super::*;

const ONES: u32 = u32::MAX;
/// What the channels that an instruction does not write hold.
const KEPT: u32 = 77;

fn f(numbers: [f32; 4]) -> [u32; 4] {
    numbers.map(f32::to_bits)
}

fn i(numbers: [i32; 4]) -> [u32; 4] {
    numbers.map(i32::cast_unsigned)
}

fn l([x, y]: [u64; 2]) -> [u32; 4] {
    [x as u32, (x >> 32) as u32, y as u32, (y >> 32) as u32]
}

fn d(numbers: [f64; 2]) -> [u32; 4] {
    l(numbers.map(f64::to_bits))
}

/// `R` is the result and `A` to `D` are the sources, which come from memory so that nothing folds.
#[track_caller]
fn check(code: &str, sources: &[[u32; 4]], expected: [u32; 4]) {
    let registers = ["$A", "$B", "$C", "$D", "$R"].into_iter().zip(0..);
    let code = registers
        .fold(code.to_owned(), |code, (name, at)| code.replace(name, &format!("TEMP[{at}]")));
    let loads: String = "xyzw"
        .chars()
        .zip(0..)
        .map(|(c, at)| format!("LOAD TEMP[{at}], BUFFER[0], IMM[0].{c}{c}{c}{c};"))
        .collect();
    let head = "DCL ADDR[0];IMM[0] UINT32 {0, 16, 32, 48};IMM[1] UINT32 {77, 1, 2, 3}";
    let text = compute(
        1,
        &format!(
            "{head};{loads}MOV TEMP[4], IMM[1].xxxx;{code};STORE BUFFER[0], IMM[0].xxxx, TEMP[4];END"
        ),
    );
    let mut words = sources.concat();
    words.resize(16, 0);
    assert_eq!(result_of(&text, &buffers([("ssbo0", words)]))[..4], expected, "{code}");
}

#[test]
fn floats() {
    let (a, b, c) =
        (f([1.0, -2.0, 3.5, 4.0]), f([2.0, -2.0, 0.5, 8.0]), f([10.0, 20.0, 30.0, 40.0]));
    check("MAD $R, $A, -$B.wzyx, |$C|", &[a, b, c], f([2.0, 21.0, 37.0, 32.0]));
    check("ADD_SAT $R, -|$A|, $B", &[a, b], f([1.0, 0.0, 0.0, 1.0]));
    check("LRP $R, $B.zzzz, $A, $C", &[a, b, c], f([5.5, 9.0, 16.75, 22.0]));
    check("CMP $R, $A, $B, $C", &[a, b, c], f([10.0, -2.0, 30.0, 40.0]));
    check("SGE $R, $A, $B", &[a, b], f([0.0, 1.0, 1.0, 0.0]));
    check("FSNE $R, $A, $A", &[f([1.0, f32::NAN, 0.0, 2.0])], [0, ONES, 0, 0]);
    check("MIN $R, $A, $B", &[f([f32::NAN, 1.0, 0.0, 9.0]), b], f([2.0, -2.0, 0.0, 8.0]));
    check("ROUND $R, $A", &[f([0.5, 1.5, 2.5, -3.75])], f([0.0, 2.0, 2.0, -4.0]));
    check("RCP $R.yz, $A.wxxx", &[a], [KEPT, 0.25f32.to_bits(), 0.25f32.to_bits(), KEPT]);
    check("DP3 $R, $A, $B", &[a, b], f([7.75; 4]));
    check("DPH $R, $A, $B", &[a, b], f([15.75; 4]));
    check("DST $R, $A, $B", &[a, b], f([1.0, 4.0, 3.5, 8.0]));
    check("XPD $R, $A, $B", &[a, b], f([6.0, 6.5, 2.0, 1.0]));
    check("LIT $R, $A", &[f([0.5, 4.0, 0.0, 2.0])], f([1.0, 0.5, 16.0, 1.0]));
    check("EXP $R, $A", &[f([3.0; 4])], f([8.0, 0.0, 8.0, 1.0]));
    check("LOG $R, $A", &[f([-8.0; 4])], f([3.0, 1.0, 3.0, 1.0]));
    check("ARL $R, $A", &[f([1.5, -1.5, 2.0, -0.25])], i([1, -2, 2, -1]));
    check("PK2H $R.x, $A;UP2H $R, $R.xxxx", &[a], f([1.0, -2.0, 1.0, -2.0]));
    check("PK4UB $R, $A", &[f([0.0, 1.0, 2.0, 0.2])], [0x33ff_ff00; 4]);
}

#[test]
fn zero_wins_only_when_asked() {
    let sources = [f([0.0, f32::INFINITY, 2.0, 3.0]), f([f32::INFINITY, 0.0, 2.0, 1.0])];
    check("PROPERTY MUL_ZERO_WINS 1;MUL $R, $A, $B", &sources, f([0.0, 0.0, 4.0, 3.0]));
    check("MUL $R, $A, $B;FSNE $R, $R, $R", &sources, [ONES, ONES, 0, 0]);
}

#[test]
fn integers() {
    let (a, b) = (i([-7, 7, 100, i32::MIN]), i([2, -2, 0, 33]));
    check("UDIV $R, $A, $B", &[a, b], [0x7fff_fffc, 0, ONES, 0x8000_0000 / 33]);
    check("UMOD $R.z, $A, $B", &[a, b], [KEPT, KEPT, ONES, KEPT]);
    check("MOD $R.xy, $A, $B", &[a, b], [ONES, 1, KEPT, KEPT]);
    check("ISHR $R, $A, $B", &[a, b], i([-2, 0, 100, i32::MIN / 2]));
    check("UADD $R, $A, -$B", &[a, b], i([-9, 9, 100, i32::MAX - 32]));
    check("IMUL_HI $R, $A, $B", &[a, b], i([-1, -1, 0, -17]));
    check("UMUL_HI $R, $A, $B", &[a, b], [1, 6, 0, 16]);
    check("IMSB $R, $A", &[i([0, -1, 8, -9])], i([-1, -1, 3, 3]));
    check("IBFE $R, $A, $B, $C", &[[0xf0; 4], [4, 4, 0, 0], [4, 5, 0, 32]], i([-1, 15, 0, 0xf0]));
    check(
        "BFI $R, $A, $B, $C, $D",
        &[[0xff; 4], [0; 4], [0, 4, 0, 2], [4, 4, 32, 0]],
        [0xf0, 0x0f, 0, 0xff],
    );
    check("UCMP $R, $B, $A, -$A", &[a, b], [a[0], a[1], 100 | 1 << 31, a[3]]);
}

#[test]
fn sources_are_read_before_the_result_is_written() {
    check("MOV $A, $A.wzyx;UADD $A.xy, $A.yxxx, $A.xxxx;MOV $R, $A", &[[1, 2, 3, 4]], [7, 8, 2, 1]);
}

#[test]
fn wide_values_take_two_channels() {
    let (a, b) = (d([1.5, -4.0]), d([2.0, -8.0]));
    check("DMAD $R, $A, $B.zwxy, $A", &[a, b], d([-10.5, -12.0]));
    check("DSLT $R.xz, $A, $B", &[a, b], [ONES, KEPT, 0, KEPT]);
    check("DSLT $R.yw, $B, $A", &[a, b], [KEPT, 0, KEPT, ONES]);
    check("D2I $R.yz, $A", &[a], [KEPT, 1, -4i32 as u32, KEPT]);
    check("I2D $R, $A", &[i([3, -5, 9, 9])], d([3.0, -5.0]));
    check("DLDEXP $R, $A, $B", &[a, i([1, 9, -2, 9])], d([3.0, -1.0]));
    check("DFRACEXP $R.xy, $R.z, $A.zwzw", &[a], [0, 0xbfe0_0000, 3, KEPT]);
    check("U64SHL $R, $A, $B", &[l([1, 3]), l([33, 65])], l([1 << 33, 6]));
    check("I2I64 $R, $A", &[i([-1, 2, 9, 9])], l([u64::MAX, 2]));
    check("U64ADD $R, $A, $A", &[l([0xffff_ffff, 1])], l([0x1_ffff_fffe, 2]));
}

#[test]
fn indirect_registers_stay_in_their_array() {
    let array = "DCL TEMP[8..9], ARRAY(1);DCL TEMP[10], ARRAY(2);MOV TEMP[8], $B;MOV TEMP[9], $C;MOV TEMP[10], $C;UARL ADDR[0].x, $A";
    let sources = |index| [[index; 4], [1, 2, 3, 4], [5, 6, 7, 8]];
    check(&format!("{array};MOV $R, TEMP[ADDR[0].x+8](1).wzyx"), &sources(1), [8, 7, 6, 5]);
    check(
        &format!("{array};MOV TEMP[ADDR[0].x+9](1).y, $D;MOV $R, TEMP[8]"),
        &sources(ONES),
        [1, 0, 3, 4],
    );
    check(
        &format!("{array};MOV TEMP[ADDR[0].x+8](1), $D;UADD $R, TEMP[9], TEMP[10]"),
        &sources(2),
        [10, 12, 14, 16],
    );
    check("UARL ADDR[0].x, $A;MOV $R, TEMP[ADDR[0].x+1]", &sources(1), [5, 6, 7, 8]);
    check("UARL ADDR[0].x, $A;MOV $R, IMM[ADDR[0].x]", &sources(1), [77, 1, 2, 3]);
}

#[test]
fn atomics_give_the_old_value() {
    let memory = [[5, 0, 0, 0], i([5, 9, -3, 0])];
    let both =
        |atomic: &str| format!("{atomic};LOAD $C.x, BUFFER[0], IMM[0].xxxx;MOV $R.y, $C.xxxx");
    check(
        &both("ATOMCAS $R.x, BUFFER[0], IMM[0].xxxx, $B.xxxx, $B.yyyy"),
        &memory,
        [5, 9, KEPT, KEPT],
    );
    check(
        &both("ATOMIMIN $R.x, BUFFER[0], IMM[0].xxxx, $B.zzzz"),
        &memory,
        [5, -3i32 as u32, KEPT, KEPT],
    );
    check(&both("ATOMUMIN $R.x, BUFFER[0], IMM[0].xxxx, $B.zzzz"), &memory, [5, 5, KEPT, KEPT]);
    check("RESQ $R.x, BUFFER[0]", &memory, [64, KEPT, KEPT, KEPT]);
}

#[test]
fn subroutines_share_registers_and_return_early() {
    let text = compute(
        1,
        "IMM[0] UINT32 {0, 1, 10, 3};MOV TEMP[0], IMM[0].xxxx;CAL :5;CAL :5;STORE BUFFER[0].x, IMM[0].xxxx, TEMP[0];END;\
         BGNSUB;BGNLOOP;UADD TEMP[0].x, TEMP[0], IMM[0].zzzz;UMOD TEMP[1].x, TEMP[0], IMM[0].wwww;\
         UIF TEMP[1].xxxx;CONT;ENDIF;RET;ENDLOOP;ENDSUB",
    );
    assert_eq!(result_of(&text, &buffers([("ssbo0", vec![0])])), [60]);
}

#[test]
fn lanes_vote_and_share_memory() {
    let text = compute(
        4,
        "DCL SV[0], THREAD_ID;DCL MEMORY[1], SHARED;IMM[0] UINT32 {16, 1, 4, 3};UMUL TEMP[0], SV[0].xxxx, IMM[0].xzzz;\
         STORE MEMORY[1].x, TEMP[0].yyyy, TEMP[0].xxxx;BARRIER;LOAD TEMP[1].x, MEMORY[1], IMM[0].zzzz;\
         AND TEMP[2].x, SV[0], IMM[0].yyyy;BALLOT TEMP[3].xy, TEMP[2].xxxx;MOV TEMP[1].y, TEMP[3].xxxx;\
         VOTE_ALL TEMP[1].z, TEMP[2].xxxx;READ_INVOC TEMP[1].w, TEMP[0].yyyy, IMM[0].wwww;STORE BUFFER[0], TEMP[0].xxxx, TEMP[1];END",
    );
    assert_eq!(result_of(&text, &buffers([("ssbo0", vec![9; 16])])), [16, 0b1010, 0, 12].repeat(4));
}

#[test]
fn constant_buffers_count_from_one() {
    let text = compute(
        1,
        "DCL CONST[0][0];DCL CONST[1][0..1];DCL ADDR[0];IMM[0] UINT32 {0, 20, 0, 0};UARL ADDR[0].x, CONST[0].yyyy;\
         MOV TEMP[0], CONST[1][ADDR[0].x].wzyx;UMUL TEMP[1].x, CONST[0].yyyy, IMM[0].yyyy;LOAD TEMP[0].x, CONSTBUF[1], TEMP[1].xxxx;\
         STORE BUFFER[0], IMM[0].xxxx, TEMP[0];END",
    );
    let inputs = buffers([
        ("ssbo0", vec![0; 4]),
        ("ubo0.space1", vec![0, 1, 0, 0]),
        ("ubo0", (10..18).collect()),
    ]);
    assert_eq!(result_of(&text, &inputs), [15, 16, 15, 14]);
}

/// Every row of the table that takes plain registers, so that none can be added without a lifting.
#[test]
fn all_arithmetic_is_valid_in_both_directions() {
    let mut body = String::new();
    for info in Opcode::ALL.iter().map(|opcode| opcode.info()) {
        let plain = !info.results.iter().chain(info.sources).any(|&kind| kind == Kind::Resource);
        if plain && !matches!(info.form, Form::Control | Form::Refused(_)) {
            let operands =
                [vec!["TEMP[0]"; info.results.len()], vec!["IN[0].yxwz"; info.sources.len()]];
            body += &format!(
                "{} {};XOR OUT[0], OUT[0], TEMP[0];",
                info.name,
                operands.concat().join(", ")
            );
        }
    }
    let text = lines(&format!(
        "FRAG;DCL IN[0], GENERIC[0], PERSPECTIVE;DCL OUT[0], COLOR;DCL TEMP[0];{body}END"
    ));
    support::valid_spirv(text.as_bytes(), &Options::default());
    support::valid_spirv(tgsi_of(text).as_bytes(), &Options::default());
}
