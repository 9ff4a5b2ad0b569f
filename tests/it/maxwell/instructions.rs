//! Instructions by value. Each lane has four integers in R0 to R3, and gives R4 to R7.

use shaderscope::front;
use shaderscope::ir::Stage;

use super::{EXIT, STORE, awkward, bare, code, compute, one_lane};

const LANES: usize = 128;

/// Leaves a lane's offset in R20 and its address in R22.
const PROLOGUE: [u64; 9] = [
    0xf0c8_0000_0217_0014, // S2R R20, SR_TID.X
    0x3848_0000_0047_1414, // SHL R20, R20, 0x4
    0x4c10_8000_0507_1416, // IADD R22.CC, R20, c[0x0][0x140]
    0x4c10_0800_0517_ff17, // IADD.X R23, RZ, c[0x0][0x144]
    0xeed6_2000_0007_1600, // LDG.E.128 R0, [R22]
    0x5c98_0780_0ff7_0004, // MOV R4, RZ
    0x5c98_0780_0ff7_0005, // MOV R5, RZ
    0x5c98_0780_0ff7_0006, // MOV R6, RZ
    0x5c98_0780_0ff7_0007, // MOV R7, RZ
];

/// The inputs and the results of each lane.
fn lanes(body: &[u64]) -> Vec<([u32; 4], [u32; 4])> {
    let (mut random, mut options) = (fastrand::Rng::with_seed(3), bare(Stage::Compute));
    options.profile.maxwell.workgroup_size = Some([LANES as u32, 1, 1]);
    options.profile.maxwell.shared_bytes = Some(16 * LANES as u32);
    options.profile.maxwell.local_bytes = Some(16);
    let mut words: Vec<_> = (0..4 * LANES).map(|_| awkward(&mut random)).collect();
    words[..8].fill(5);
    let after =
        compute(&code(&[&PROLOGUE, body, &[STORE, EXIT]].concat()), &options, &[("ssbo0", &words)]);
    words.as_chunks().0.iter().copied().zip(after.as_chunks().0.iter().copied()).collect()
}

/// The text beside each word is nvdisasm's.
#[track_caller]
fn check(body: &[(u64, &str)], wanted: impl Fn([u32; 4]) -> Vec<u32>) {
    let words: Vec<_> = body.iter().map(|line| line.0).collect();
    let listing =
        front::decode(&code(&[&words[..], &[EXIT]].concat()), None, &bare(Stage::Compute)).unwrap();
    (1..).zip(body).for_each(|(row, line)| assert_eq!(listing.text(row), line.1));
    for (inputs, found) in lanes(&words) {
        let wanted = wanted(inputs);
        assert_eq!(found[..wanted.len()], wanted, "of {inputs:x?}");
    }
}

fn wide(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

fn pair(wide: u64) -> Vec<u32> {
    vec![wide as u32, (wide >> 32) as u32]
}

fn masks(truths: &[bool]) -> Vec<u32> {
    truths.iter().map(|&truth| u32::from(truth).wrapping_neg()).collect()
}

#[test]
fn additions_carry_and_borrow() {
    let body = [
        (0x5c11_8000_0027_0004, "IADD R4.CC, R0, -R2"),
        (0x5c11_0800_0037_0105, "IADD.X R5, R1, -R3"),
    ];
    check(&body, |[a, b, c, d]| pair(wide(a, b).wrapping_sub(wide(c, d))));
    let body = [
        (0x5c14_0000_0017_0004, "IADD.SAT R4, R0, R1"),
        (0x5c13_0000_0017_0005, "IADD.PO R5, R0, R1"),
    ];
    check(&body, |[a, b, _, _]| {
        vec![(a as i32).saturating_add(b as i32) as u32, a.wrapping_add(b).wrapping_add(1)]
    });
    let body = [
        (0x5cc4_8080_0027_0004, "IADD3 R4.CC, R0, -R2, R1"),
        (0x5cc5_0000_0037_0105, "IADD3.X R5, R1, -R3, R0"),
    ];
    check(&body, |[a, b, c, d]| pair(wide(a, b).wrapping_sub(wide(c, d)).wrapping_add(wide(b, a))));
    let body = [
        (0x5cc8_0100_0017_0004, "IADD3 R4, -R0, R1, R2"),
        (0x39c8_00ff_ffb7_0005, "IADD3 R5, -R0, 0xffffb, R1"),
    ];
    check(&body, |[a, b, c, _]| {
        vec![b.wrapping_sub(a).wrapping_add(c), b.wrapping_sub(a).wrapping_sub(5)]
    });
    let body = [
        (0x5bd7_8280_0027_0004, "LEA R4.CC, R0, R2, 0x5"),
        (0x5bdf_00c0_5037_0005, "LEA.HI.X R5, R0, R3, R1, 0x5"),
    ];
    check(&body, |[a, b, c, d]| pair((wide(a, b) << 5).wrapping_add(wide(c, d))));
    let body = [
        (0x5a00_8100_0017_0004, "IMAD.U32.U32 R4.CC, R0, R1, R2"),
        (0x5a42_0180_0017_0005, "IMAD.U32.U32.HI.X R5, R0, R1, R3"),
    ];
    check(&body, |[a, b, c, d]| pair((u64::from(a) * u64::from(b)).wrapping_add(wide(c, d))));
    let body = [(0x5c38_0180_0017_0004, "IMUL.S32.U32.HI R4, R0, R1")];
    check(&body, |[a, b, _, _]| vec![((i64::from(a as i32) * i64::from(b)) >> 32) as u32]);
}

#[test]
fn condition_codes() {
    let body = [
        (0x5c11_8000_0017_00ff, "IADD RZ.CC, R0, -R1"),
        (0x5098_0380_0007_0104, "CSET.LT.AND R4, CC, PT"),
        (0x5098_0380_0007_0405, "CSET.GT.AND R5, CC, PT"),
        (0x5098_0380_0007_1406, "CSET.HI.AND R6, CC, PT"),
        (0x5098_0380_0007_1107, "CSET.LO.AND R7, CC, PT"),
    ];
    check(&body, |[a, b, _, _]| masks(&[(a as i32) < b as i32, a as i32 > b as i32, a > b, a < b]));
    let body = [
        (0x5c11_8000_0017_00ff, "IADD RZ.CC, R0, -R1"),
        (0x5098_0380_0007_0204, "CSET.EQ.AND R4, CC, PT"),
        (0x5098_0380_0007_0605, "CSET.GE.AND R5, CC, PT"),
        (0x5098_0380_0007_1306, "CSET.LS.AND R6, CC, PT"),
        (0x5098_0380_0007_1707, "CSET.OFT.AND R7, CC, PT"),
    ];
    check(&body, |[a, b, _, _]| {
        masks(&[a == b, a as i32 >= b as i32, a <= b, (a as i32).checked_sub(b as i32).is_none()])
    });
    let body = [
        (0x5c11_8000_0027_00ff, "IADD RZ.CC, R0, -R2"),
        (0x5b53_0b80_0037_0104, "ISET.LT.X.AND R4, R1, R3, PT"),
        (0x5b56_0b80_0017_0105, "ISET.LE.U32.X.AND R5, R1, R1, PT"),
    ];
    check(&body, |[a, b, c, d]| masks(&[(wide(a, b) as i64) < wide(c, d) as i64, a <= c]));
    let body = [
        (0x5c11_8000_0017_00ff, "IADD RZ.CC, R0, -R1"),
        (0xe240_0000_0107_0005, "BRA CC.NE, 0x28"),
        (0x5c98_0780_0027_0004, "MOV R4, R2"),
    ];
    check(&body, |[a, b, c, _]| vec![if a == b { c } else { 0 }]);
    let body = [
        (0x38f0_0000_05b7_0000, "R2P PR, R0, 0x5b"),
        (0x38e8_0200_01b7_0104, "P2R.B1 R4, PR, R1, 0x1b"),
    ];
    check(&body, |[a, b, _, _]| vec![b & !0x1b00 | (a & 0x1b) << 8]);
}

#[test]
fn shifts_and_fields_are_defined_for_every_count() {
    let body = [
        (0x5c48_0000_0017_0004, "SHL R4, R0, R1"),
        (0x5c28_0000_0017_0005, "SHR.U32 R5, R0, R1"),
        (0x5c29_0000_0017_0006, "SHR R6, R0, R1"),
        (0x5c48_0080_0017_0007, "SHL.W R7, R0, R1"),
    ];
    check(&body, |[a, b, _, _]| {
        vec![
            a.unbounded_shl(b),
            a.unbounded_shr(b),
            (a as i32).unbounded_shr(b) as u32,
            a.wrapping_shl(b),
        ]
    });
    let body = [
        (0x5c00_0000_0017_0004, "BFE.U32 R4, R0, R1"),
        (0x5c01_0000_0017_0005, "BFE R5, R0, R1"),
        (0x5bf0_0100_0017_0006, "BFI R6, R0, R1, R2"),
    ];
    check(&body, |[a, b, c, _]| {
        let (at, width) = (b & 255, b >> 8 & 255);
        let ones = !(!0u32).unbounded_shl(width);
        let (unused, mask) = (32 - width.min(32), ones.unbounded_shl(at));
        let signed = (a as i32).unbounded_shr(at).unbounded_shl(unused).unbounded_shr(unused);
        vec![a.unbounded_shr(at) & ones, signed as u32, c & !mask | a.unbounded_shl(at) & mask]
    });
    let body = [
        (0x5c30_0000_0007_0004, "FLO.U32 R4, R0"),
        (0x5c30_0200_0007_0005, "FLO.U32.SH R5, R0"),
        (0x5c08_0100_0007_0006, "POPC R6, ~R0"),
    ];
    check(&body, |[a, _, _, _]| {
        vec![
            a.checked_ilog2().unwrap_or(!0),
            if a == 0 { !0 } else { a.leading_zeros() },
            a.count_zeros(),
        ]
    });
    let body = [(0x5bc0_0100_0017_0004, "PRMT R4, R0, R1, R2")];
    check(&body, |[a, b, c, _]| {
        let pick = |nibble: u32| {
            let byte = (wide(a, c) >> (8 * (nibble & 7))) as u8;
            if nibble & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }
        };
        vec![u32::from_le_bytes([0, 4, 8, 12].map(|at| pick(b >> at)))]
    });
}

#[test]
fn conversions_saturate_and_round() {
    let body = [
        (0x5cb0_0180_0007_1a04, "F2I.S32.F32.TRUNC R4, R0"),
        (0x5cb0_0080_0007_0a05, "F2I.U32.F32.FLOOR R5, R0"),
        (0x5cb0_0000_0007_1906, "F2I.S16.F32 R6, R0"),
    ];
    check(&body, |[a, _, _, _]| {
        let x = f32::from_bits(a);
        vec![x as i32 as u32, x.floor() as u32, x.round_ties_even() as i16 as u32]
    });
    let body = [
        (0x5cb8_0180_0007_0a04, "I2F.F32.U32.RZ R4, R0"),
        (0x5cb8_0400_0007_2205, "I2F.F32.S8 R5, R0.B2"),
    ];
    check(&body, |[a, _, _, _]| {
        let cut = 8u32.saturating_sub(a.leading_zeros());
        vec![((a >> cut << cut) as f32).to_bits(), f32::from((a >> 16) as i8).to_bits()]
    });
    let body = [
        (0x5cb8_2000_0007_2a04, "I2F.F32.S32 R4, -R0"),
        (0x5cba_0000_0007_2a05, "I2F.F32.S32 R5, |R0|"),
        (0x5cb8_2600_0007_2206, "I2F.F32.S8 R6, -R0.B3"),
        (0x5cb8_2000_0007_0a07, "I2F.F32.U32 R7, -R0"),
    ];
    check(&body, |[a, _, _, _]| {
        let (word, byte) = (a as i32, (a >> 24) as i8);
        let floats = [
            word.wrapping_neg() as f32,
            word.wrapping_abs() as f32,
            byte.wrapping_neg().into(),
            0.0 - a as f32,
        ];
        floats.map(f32::to_bits).into()
    });
    let body = [
        (0x5ce4_0000_0007_2804, "I2I.U8.S32.SAT R4, R0"),
        (0x5ce4_0000_0007_1a05, "I2I.S32.U32.SAT R5, R0"),
        (0x5ce0_0400_0007_3606, "I2I.S32.S16 R6, R0.H1"),
    ];
    check(&body, |[a, _, _, _]| {
        vec![(a as i32).clamp(0, 255) as u32, a.min(i32::MAX as u32), (a as i32 >> 16) as u32]
    });
}

#[test]
fn absolute_jumps_count_from_the_code_address() {
    for address in [0, 0x1000, 0xffff_ffc0u32] {
        let to = |offset: u32| u64::from(address.wrapping_add(offset)) << 20;
        let bytes = one_lane(&[
            0x3848_0000_0027_0008,            // SHL R8, R0, 0x2
            0xef94_0010_0007_0808,            // LDC R8, c[0x1][R8]
            0xe200_0000_0007_080f | to(0),    // JMX R8
            0xe220_0000_0000_0040 | to(0x58), // 0x48: JCAL
            0xe210_0000_0007_000f | to(0x70), // 0x50: JMP
            0x3810_0000_0017_0505,            // 0x58: IADD R5, R5, 0x1
            0xe320_0000_0007_000f,            // RET
        ]);
        let mut options = bare(Stage::Compute);
        options.profile.maxwell.workgroup_size = Some([1, 1, 1]);
        options.profile.maxwell.constants = Some(vec![0x48, 0x50]);
        options.profile.maxwell.code_address = Some(address).filter(|&given| given != 0);
        let second = |case| compute(&bytes, &options, &[("ssbo0", &[case, 7, 0, 0])])[1];
        assert_eq!([0, 1].map(second), [8, 7]);
    }
}

#[test]
fn guards_select_or_branch() {
    let body = [
        (0x5b62_0380_0017_0007, "ISETP.LT.U32.AND P0, PT, R0, R1, PT"),
        (0x5c98_0780_0167_0004, "MOV R4, R22"),
        (0x5c98_0780_0177_0005, "MOV R5, R23"),
        (0x5c98_0780_0038_0004, "@!P0 MOV R4, R3"),
        (0xeed4_2000_0080_0404, "@P0 LDG.E R4, [R4+0x8]"),
        (0x5c98_0780_0ff7_0005, "MOV R5, RZ"),
    ];
    check(&body, |[a, b, c, d]| vec![if a < b { c } else { d }]);
    let body = [
        (0x5b62_0380_0017_0007, "ISETP.LT.U32.AND P0, PT, R0, R1, PT"),
        (0x5c98_0780_0020_0004, "@P0 MOV R4, R2"),
        (0x5c10_0000_0030_0404, "@P0 IADD R4, R4, R3"),
        (0x5c98_0780_0020_0005, "@P0 MOV R5, R2"),
        (0x5c98_0780_0038_0005, "@!P0 MOV R5, R3"),
        (0x5b62_0380_0030_0207, "@P0 ISETP.LT.U32.AND P0, PT, R2, R3, PT"),
        (0x5c98_0780_0000_0006, "@P0 MOV R6, R0"),
    ];
    check(&body, |[a, b, c, d]| {
        vec![
            if a < b { c.wrapping_add(d) } else { 0 },
            if a < b { c } else { d },
            if a < b && c < d { a } else { 0 },
        ]
    });
    let body = [
        (0x5b62_0380_0017_0007, "ISETP.LT.U32.AND P0, PT, R0, R1, PT"),
        (0x5c98_0780_0160_0004, "@P0 MOV R4, R22"),
        (0x5c98_0780_0170_0005, "@P0 MOV R5, R23"),
        (0xeed4_2000_0080_0404, "@P0 LDG.E R4, [R4+0x8]"),
        (0x5c98_0780_0ff7_0005, "MOV R5, RZ"),
    ];
    check(&body, |[a, b, c, _]| vec![if a < b { c } else { 0 }]);
}

#[test]
fn parts_of_words_in_memory() {
    let body = [
        (0xef5c_0000_0007_1400, "STS [R20], R0"),
        (0xef58_0000_0017_1401, "STS.U8 [R20+0x1], R1"),
        (0xef4c_0000_0007_1404, "LDS R4, [R20]"),
        (0xef4b_0000_0027_1405, "LDS.S16 R5, [R20+0x2]"),
    ];
    check(&body, |[a, b, _, _]| vec![a & !0xff00 | (b & 255) << 8, (a as i32 >> 16) as u32]);
    let body = [
        (0xef54_0000_0087_ff00, "STL [0x8], R0"),
        (0xef52_0000_00a7_ff01, "STL.U16 [0xa], R1"),
        (0xef44_0000_0087_ff04, "LDL R4, [0x8]"),
        (0xef41_0000_0097_ff05, "LDL.S8 R5, [0x9]"),
    ];
    check(&body, |[a, b, _, _]| vec![a & 0xffff | b << 16, (a >> 8) as i8 as u32]);
    let body = [
        (0xeed8_2000_0027_1601, "STG.E.U8 [R22+0x2], R1"),
        (0xeed4_2000_0007_1604, "LDG.E R4, [R22]"),
    ];
    check(&body, |[a, b, _, _]| vec![a & !0xff_0000 | (b & 255) << 16]);
}

#[test]
fn atomics_that_spirv_lacks() {
    let body = [
        (0xed31_0000_0027_1604, "ATOM.E.INC R4, [R22], R2"),
        (0xed41_0000_4037_16ff, "ATOM.E.DEC RZ, [R22+0x4], R3"),
        (0xeed4_2000_0007_1605, "LDG.E R5, [R22]"),
        (0xeed4_2000_0047_1606, "LDG.E R6, [R22+0x4]"),
    ];
    check(&body, |[a, b, c, d]| {
        vec![a, if a >= c { 0 } else { a + 1 }, if b == 0 || b > d { d } else { b - 1 }]
    });
    let body = [
        (0xef5d_0000_0007_1400, "STS.64 [R20], R0"),
        (0xec00_0000_2027_1404, "ATOMS.ADD.U64 R4, [R20], R2"),
        (0xec20_0000_4037_1406, "ATOMS.MAX R6, [R20+0x4], R3"),
        (0xef4c_0000_0047_1407, "LDS R7, [R20+0x4]"),
    ];
    check(&body, |[a, b, c, d]| {
        let high = (wide(a, b).wrapping_add(wide(c, d)) >> 32) as u32;
        vec![a, b, high, high.max(d)]
    });
}

#[test]
fn every_truth_table() {
    for first in (0..256).step_by(4) {
        // LOP3.LUT R4, R0, R1, R2, first; and so on
        let body = [0, 1, 2, 3].map(|at| 0x5be7_0100_0017_0004 + at + ((first + at) << 28));
        for ([a, b, c, _], found) in lanes(&body).into_iter().skip(2).take(8) {
            let apply = |table: u64| {
                let row = |bit: u32| (a >> bit & 1) << 2 | (b >> bit & 1) << 1 | c >> bit & 1;
                (0..32).map(|bit| (table as u32 >> row(bit) & 1) << bit).sum::<u32>()
            };
            assert_eq!(found, [0, 1, 2, 3].map(|at| apply(first + at)));
        }
    }
}

#[test]
fn lanes_of_a_warp_vote_and_shuffle() {
    let all = lanes(&[
        0x5b62_0380_0017_0007, // ISETP.LT.U32.AND P0, PT, R0, R1, PT
        0x50d9_e000_0007_0004, // VOTE.ANY R4, PT, P0
        0xef17_0000_6017_0005, // SHFL.UP PT, R5, R0, R1, 0x0
        0xef17_407c_2017_0006, // SHFL.IDX PT, R6, R0, R1, 0x101f
        0xf0a8_1802_0007_0000, // BAR.RED.POPC 0x0, P0
        0xf0b8_e001_0007_ff07, // B2R.RESULT R7
    ]);
    let less = all.iter().filter(|(inputs, _)| inputs[0] < inputs[1]).count() as u32;
    for warp in all.chunks(32) {
        let ballot =
            warp.iter().rev().fold(0, |bits, (own, _)| bits << 1 | u32::from(own[0] < own[1]));
        for (lane, (inputs, found)) in warp.iter().enumerate() {
            let above = lane.checked_sub(inputs[1] as usize & 31).unwrap_or(lane);
            let in_half = lane & 16 | inputs[1] as usize & 15;
            assert_eq!(*found, [ballot, warp[above].0[0], warp[in_half].0[0], less]);
        }
    }
}
