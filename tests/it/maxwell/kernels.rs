//! What ptxas made of the `.ptx` files computes what those say. Each thread has 512 bytes: its
//! inputs, then its results 8 bytes apart from byte 64 on.

use half::f16;
use shaderscope::Options;

use super::{awkward, compute, data, maxwell};

const THREADS: usize = 96;
const WORDS: usize = 128;

fn options(constants: Option<&[u32]>) -> Options {
    let mut options = maxwell();
    options.profile.maxwell.workgroup_size = Some([THREADS as u32, 1, 1]);
    options.profile.maxwell.constants = constants.map(<[u32]>::to_vec);
    options
}

/// Each thread's words after a run. `count` is the kernel's second parameter.
fn launch(
    name: &str,
    options: &Options,
    count: u32,
    table: &[u32],
    words: &[u32],
) -> Vec<Vec<u32>> {
    let mut parameters = [0; 0x58];
    parameters[0x52] = count;
    let after =
        compute(&data(name), options, &[("ssbo0", words), ("ubo0", &parameters), ("ubo2", table)]);
    after.chunks(WORDS).map(<[u32]>::to_vec).collect()
}

fn integers() -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(5);
    (0..THREADS * WORDS).map(|_| awkward(&mut random)).collect()
}

fn wide(words: &[u32], at: usize) -> u64 {
    u64::from(words[at]) | u64::from(words[at + 1]) << 32
}

#[test]
fn integer_arithmetic() {
    for own in launch("ptx_integer.bin", &options(None), 77, &[], &integers()) {
        let [a, b, c, d] = own[..4].try_into().unwrap();
        let ([sa, sb, sc, sd], both) = ([a, b, c, d].map(|word| word as i32), wide(&own, 0));
        let byte = |word: u32, index: u32| word >> (8 * index) & 255;
        let wanted = [
            a & b | a & c | b & c,
            a.wrapping_add(b).wrapping_add(c),
            a.wrapping_add(0x1234_5678),
            a.wrapping_mul(b),
            ((i64::from(sa) * i64::from(sb)) >> 32) as u32,
            (a & 0xff_ffff).wrapping_mul(b & 0xff_ffff).wrapping_add(77),
            byte(a, 0) | byte(b, 0) << 8 | byte(a, 1) << 16 | byte(b, 1) << 24,
            (both >> (8 * (c & 3))) as u32,
            (both << (c & 31) >> 32) as u32,
            (both >> 7) as u32,
            if sc >= 0 { a } else { b },
            sa.abs_diff(sb).wrapping_add(c),
            a.checked_div(b).unwrap_or(!0),
            if sd == 0 { !0 } else { sc.wrapping_rem(sd) as u32 },
            sa.clamp(-128, 127) as u32,
            (byte(a, 1) as i32 + (sb >> 16)) as u32,
            ((a & 0xffff) * byte(b, 2)).wrapping_add(c),
            sa.min(sb).max(sc) as u32,
            u32::from(byte(a, 0) < byte(b, 3)),
            a >> 16 << (b & 31),
            (0..4).fold(c, |sum, at| sum.wrapping_add(byte(a, at).abs_diff(byte(b, at)))),
        ];
        let found: Vec<_> = own[16..].iter().step_by(2).take(wanted.len()).copied().collect();
        assert_eq!(found, wanted, "of {:x?}", &own[..4]);
        let (x, y) = (wide(&own, 8), wide(&own, 10));
        let wanted = [
            x.wrapping_add(y),
            x.wrapping_mul(y),
            (x as i64 >> a.min(63)) as u64,
            (x as i64).min(y as i64) as u64,
        ];
        assert_eq!([58, 60, 62, 64].map(|at| wide(&own, at)), wanted, "of {x:x} and {y:x}");
        assert_eq!(own[66], if (a < b) != (sc > sd) { a } else { c });
    }
}

#[test]
fn halves_and_roundings() {
    const CONSTANTS: [u32; 6] =
        [0x3dcc_cccd, 0x4049_0fdb, 0x3e99_999a, 0x3f80_0000, 0x7fff_ffff, 1 << 31];
    let (mut random, mut words) = (fastrand::Rng::with_seed(7), vec![0; THREADS * WORDS]);
    for own in words.chunks_mut(WORDS) {
        let mut half = || u32::from(f16::from_f32(random.f32() * 4.0 - 2.0).to_bits());
        own[..4].fill_with(|| half() | half() << 16);
        own[4..8].fill_with(|| (random.f32() * 3.0 - 1.5).to_bits());
        own[6] &= !(1 << 31);
        // A quotient of extreme exponents takes the slow path, with its calls and roundings.
        own[7] = own[7] & 0x807f_ffff | random.u32(10..245) << 23;
    }
    let unpack =
        |word: u32| [word as u16, (word >> 16) as u16].map(|bits| f16::from_bits(bits).to_f64());
    let pack = |lane: &dyn Fn(usize) -> f64| {
        (0..2).map(|at| u32::from(f16::from_f64(lane(at)).to_bits()) << (16 * at)).sum::<u32>()
    };
    for own in launch("ptx_half_float.bin", &options(Some(&CONSTANTS)), 0, &[], &words) {
        let ([a, b, c], [x, y, z, w]) =
            ([0, 1, 2].map(|at| unpack(own[at])), [4, 5, 6, 7].map(|at| f32::from_bits(own[at])));
        let (result, float) = (
            |index: usize| own[16 + 2 * index],
            |index: usize| f32::from_bits(own[16 + 2 * index]),
        );
        assert_eq!(result(0), pack(&|at| a[at] + b[at]));
        assert_eq!(result(1), pack(&|at| (a[at] * b[at]).clamp(0.0, 1.0)));
        assert_eq!(result(2), pack(&|at| a[at] * b[at] + c[at]));
        assert_eq!(result(4), pack(&|at| a[at] + [2.0, 1.0][at]));
        assert_eq!(result(5), pack(&|at| a[at] * unpack(0x3555_b801)[at]));
        assert_eq!(result(6), pack(&|at| f64::from(u8::from(a[at] < b[at]))));
        assert_eq!(
            result(7),
            own[if a[1] < b[1] {
                1
            } else if a[0] >= b[0] {
                2
            } else {
                3
            }]
        );
        assert_eq!(float(8), f16::from_f64(a[0] + a[1]).to_f32());
        let (sum, product) =
            (f64::from(x) + f64::from(0.1f32), f64::from(x) * f64::from(std::f32::consts::PI));
        assert!(
            (float(9).abs().into()..float(9).abs().next_up().into()).contains(&sum.abs()),
            "toward zero"
        );
        assert!((float(10).into()..float(10).next_up().into()).contains(&product), "down");
        assert_eq!(
            (float(11), float(12), float(13)),
            (x.mul_add(0.3, y), x, f32::from(u8::from(x > y)))
        );
        for (found, wanted) in [(float(14), x.sin()), (float(15), y.exp2()), (float(16), z.sqrt())]
        {
            assert!((found - wanted).abs() < 1e-5);
        }
        assert_eq!((float(17), result(18) as i32), (x / w, x.ceil() as i32), "{x} and {w}");
    }
}

#[test]
fn a_jump_table_is_followed_with_or_without_its_data() {
    const TABLE: [u32; 8] = [0x90, 0xa0, 0xb0, 0xd8, 0xf0, 0x110, 0x120, 0x138];
    for options in [options(Some(&TABLE)), options(None)] {
        for own in launch("ptx_jump_table.bin", &options, 9, &TABLE, &integers()) {
            let ([program, b, c, d], mut value) = (own[..4].try_into().unwrap(), 0u32);
            for step in 0..9 {
                value = match program >> (3 * step) & 7 {
                    0 => value.wrapping_add(b),
                    1 => (value ^ c).wrapping_mul(d),
                    2 => value.wrapping_mul(d),
                    3 => value << 3 ^ b,
                    4 if value > c => break,
                    5 => value.reverse_bits(),
                    7 => value.count_ones(),
                    _ => value,
                };
            }
            assert_eq!(own[16], value);
        }
    }
}
