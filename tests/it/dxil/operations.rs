//! Arithmetic against its definition, at the edges where SPIR-V's differs.

use super::refusal;
use super::writer::*;

const NONE: u64 = 0xffff_ffff;

fn mask(width: u64) -> u64 {
    u64::MAX >> (64 - width)
}

fn signed(bits: u64, width: u64) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

fn float(number: f32) -> u64 {
    number.to_bits().into()
}

/// Integers of a width: the edges, and a few from a seed.
fn integers(width: u64) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(width);
    let edges = [0, 1, mask(width), 1 << (width - 1)];
    edges
        .into_iter()
        .chain([0, width / 2].map(|shift| (random.u64(..) & mask(width)) >> shift))
        .collect()
}

/// Collects values with what they should be, and runs them all at once.
struct Checks {
    shader: Shader,
    wanted: Vec<(String, u64)>,
}

impl Checks {
    fn new() -> Self {
        Self { shader: Shader::new(), wanted: Vec::new() }
    }

    fn expect(&mut self, value: Val, wanted: u64, what: std::fmt::Arguments) {
        self.shader.output(value);
        self.wanted.push((what.to_string(), wanted));
    }

    fn call(&mut self, opcode: u64, gives: Ty, ty: Ty, arguments: &[u64]) -> Val {
        let arguments: Vec<_> = arguments.iter().map(|&bits| self.shader.input(ty, bits)).collect();
        self.shader.op(opcode, gives, &arguments)
    }

    fn op(&mut self, opcode: u64, gives: Ty, ty: Ty, arguments: &[u64], wanted: u64) {
        let value = self.call(opcode, gives, ty, arguments);
        self.expect(value, wanted, format_args!("operation {opcode} of {ty:?} {arguments:x?}"));
    }

    #[track_caller]
    fn run(self) {
        for ((what, wanted), found) in self.wanted.iter().zip(self.shader.results()) {
            assert_eq!(found, *wanted, "{what}");
        }
    }
}

#[test]
fn integers_of_every_width_wrap_shift_and_divide() {
    for width in [5, 16, 32, 33, 64] {
        let (mut checks, all) = (Checks::new(), integers(width));
        for (&x, &y) in all.iter().zip(all.iter().cycle().skip(5)).chain([(&all[3], &all[2])]) {
            let (sx, sy) = (signed(x, width), signed(y, width));
            let [left, right] = [x, y].map(|bits| checks.shader.input(Ty::Int(width), bits));
            let unless_zero = |divide: &dyn Fn() -> u64| if y == 0 { u64::MAX } else { divide() };
            let mut wanted = vec![
                x.wrapping_add(y),
                x.wrapping_sub(y),
                x.wrapping_mul(y),
                unless_zero(&|| x / y),
                unless_zero(&|| sx.wrapping_div(sy) as u64),
                unless_zero(&|| x % y),
                unless_zero(&|| sx.wrapping_rem(sy) as u64),
            ];
            if width.is_power_of_two() || y < width {
                wanted.extend([x << (y % width), x >> (y % width), (sx >> (y % width)) as u64]);
            }
            for (op, wanted) in (0..).zip(wanted) {
                let value = checks.shader.binary(op, left, right);
                checks.expect(
                    value,
                    wanted & mask(width),
                    format_args!("i{width}: {x} op{op} {y}"),
                );
            }
            for (predicate, wanted) in [(36, x < y), (38, sx > sy), (41, sx <= sy)] {
                let value = checks.shader.compare(predicate, left, right);
                checks.expect(
                    value,
                    wanted.into(),
                    format_args!("i{width}: {x} cmp{predicate} {y}"),
                );
            }
        }
        checks.run();
    }
}

#[test]
fn casts_extend_and_saturate() {
    let minus_three = float(-3.0);
    let cases = [
        (2, BOOL, 1, I32, NONE),
        (2, Ty::Int(5), 0x1d, I64, -3i64 as u64),
        (2, I16, 0x8000, Ty::Int(20), 0xf_8000),
        (0, I32, 2, BOOL, 0),
        (6, Ty::Int(5), 0x1d, F32, minus_three),
        (6, BOOL, 1, F32, float(-1.0)),
        (3, F32, minus_three, I32, 0),
        (3, F32, float(1e10), I32, NONE),
        (4, F32, float(f32::NAN), I32, 0),
        (4, F32, float(-1e10), I16, 0x8000),
        (4, F64, (-3.9f64).to_bits(), I64, -3i64 as u64),
        (8, F32, minus_three, F64, (-3f64).to_bits()),
    ];
    let mut checks = Checks::new();
    for (op, from, bits, to, wanted) in cases {
        let value = checks.shader.input(from, bits);
        let value = checks.shader.cast(op, value, to);
        checks.expect(value, wanted, format_args!("cast {op} of {bits:x} from {from:?} to {to:?}"));
    }
    checks.run();
}

#[test]
fn float_comparisons_are_ordered_or_not() {
    let mut checks = Checks::new();
    for (x, y) in [(1.0, 1.0), (2.0, 1.0), (-0.5, 0.0), (f32::NAN, 1.0)] {
        let [left, right] = [x, y].map(|number| checks.shader.input(F32, float(number)));
        // A predicate's bits say whether equal, greater, less and unordered make it true.
        let relation = [x == y, x > y, x < y, true].iter().position(|&holds| holds).unwrap();
        for predicate in 0..16 {
            let value = checks.shader.compare(predicate, left, right);
            checks.expect(value, predicate >> relation & 1, format_args!("{x} cmp{predicate} {y}"));
        }
    }
    checks.run();
}

#[test]
fn bits_are_counted_and_found_at_every_width() {
    let mut checks = Checks::new();
    for width in [16, 32, 64] {
        let ty = Ty::Int(width);
        let from_top =
            |bits: u64| if bits == 0 { NONE } else { width - 1 - u64::from(bits.ilog2()) };
        for bits in integers(width) {
            let from_sign = if signed(bits, width) < 0 { !bits & mask(width) } else { bits };
            checks.op(30, ty, ty, &[bits], bits.reverse_bits() >> (64 - width));
            checks.op(31, I32, ty, &[bits], bits.count_ones().into());
            checks.op(
                32,
                I32,
                ty,
                &[bits],
                if bits == 0 { NONE } else { bits.trailing_zeros().into() },
            );
            checks.op(33, I32, ty, &[bits], from_top(bits));
            checks.op(34, I32, ty, &[bits], from_top(from_sign));
        }
    }
    checks.run();
}

#[test]
fn float_operations() {
    let cases: [(u64, &[f32], f32); 17] = [
        (6, &[-2.0], 2.0),
        (7, &[f32::NAN], 0.0),
        (7, &[1.5], 1.0),
        (21, &[3.0], 8.0),
        (22, &[-0.25], 0.75),
        (23, &[8.0], 3.0),
        (24, &[9.0], 3.0),
        (25, &[4.0], 0.5),
        (26, &[2.5], 2.0),
        (27, &[-1.5], -2.0),
        (28, &[1.25], 2.0),
        (29, &[-1.75], -1.0),
        (35, &[f32::NAN, -1.0], -1.0),
        (36, &[3.0, f32::NAN], 3.0),
        (46, &[2.0, 3.0, 4.0], 10.0),
        (54, &[1.0, 2.0, 10.0, 100.0], 210.0),
        (55, &[1.0, 2.0, 3.0, 1.0, 10.0, 100.0], 321.0),
    ];
    let mut checks = Checks::new();
    for (opcode, arguments, wanted) in cases {
        let arguments: Vec<_> = arguments.iter().copied().map(float).collect();
        checks.op(opcode, F32, F32, &arguments, float(wanted));
    }
    for number in [0.0, 1e-40, -1.0, f32::NEG_INFINITY, f32::NAN] {
        let classes =
            [number.is_nan(), number.is_infinite(), number.is_finite(), number.is_normal()];
        for (opcode, wanted) in (8..).zip(classes) {
            checks.op(opcode, BOOL, F32, &[float(number)], wanted.into());
        }
    }
    checks.op(130, I32, F32, &[float(1e6)], 0x7bff);
    checks.op(131, F32, I32, &[0xffff_c000], float(-2.0));
    checks.op(101, F64, I32, &[1, 0x4000_0000], 0x4000_0000_0000_0001);
    checks.op(133, I32, F64, &[(-1e20f64).to_bits()], 0x8000_0000);
    checks.run();
}

#[test]
fn trigonometry_is_in_the_order_of_its_opcodes() {
    let functions = [
        f32::cos,
        f32::sin,
        f32::tan,
        f32::acos,
        f32::asin,
        f32::atan,
        f32::cosh,
        f32::sinh,
        f32::tanh,
    ];
    let mut checks = Checks::new();
    for opcode in 12..=20 {
        let value = checks.call(opcode, F32, F32, &[float(0.6)]);
        checks.shader.output(value);
    }
    for (function, found) in functions.into_iter().zip(checks.shader.results()) {
        assert!((function(0.6) - f32::from_bits(found as u32)).abs() < 1e-5);
    }
}

#[test]
fn integer_operations() {
    let cases: [(u64, &[u64], u64); 12] = [
        (37, &[NONE, 1], 1),
        (38, &[NONE, 1], NONE),
        (39, &[NONE, 1], NONE),
        (40, &[NONE, 1], 1),
        (48, &[NONE, 5, 7], 2),
        (50, &[0x0010_2005, 0xff20_1001, 100], 136),
        (51, &[4, 4, 0xe0], 0xffff_fffe),
        (52, &[36, 30, 0xc000_0000], 3),
        (52, &[0, 3, NONE], 0),
        (53, &[8, 28, 0xab, 0x1111_1111], 0xb111_1111),
        (163, &[10, 0x01ff_0280, 0x0203_0401], -111i32 as u32 as u64),
        (164, &[10, 0x01ff_0280, 0x0203_0401], 913),
    ];
    let mut checks = Checks::new();
    for (opcode, arguments, wanted) in cases {
        checks.op(opcode, I32, I32, arguments, wanted);
    }
    let pairs = [
        (41, [NONE, 2], [NONE, NONE - 1]),
        (42, [NONE, 2], [1, NONE - 1]),
        (43, [7, 2], [3, 1]),
        (43, [7, 0], [NONE, NONE]),
        (44, [NONE, 3], [2, 1]),
        (45, [1, 3], [NONE - 1, 1]),
    ];
    for (opcode, arguments, wanted) in pairs {
        let both = checks.call(opcode, PAIR, I32, &arguments);
        for (index, wanted) in wanted.into_iter().enumerate() {
            let member = checks.shader.extract(both, index);
            checks.expect(member, wanted, format_args!("member {index} of operation {opcode}"));
        }
    }
    checks.run();
}

#[test]
fn bytes_are_packed_and_unpacked() {
    const FOUR: Ty = Ty::Struct("dx.types.fouri16", &[I16; 4]);
    let mut checks = Checks::new();
    let parts = [0x1ff, 0xfffe, 0x90, 0x8000].map(|bits| checks.shader.input(I16, bits));
    for (mode, wanted) in (0..).zip([0x0090_feff, 0x0090_00ff, 0x807f_fe7f]) {
        let arguments = [&[checks.shader.constant(I8, mode)], &parts[..]].concat();
        let packed = checks.shader.op(220, I32, &arguments);
        checks.expect(packed, wanted, format_args!("packing in mode {mode}"));
    }
    for (mode, wanted) in [(0, 0x90), (1, 0xff90)] {
        let arguments = [checks.shader.constant(I8, mode), checks.shader.input(I32, 0x0190_0203)];
        let bytes = checks.shader.op(219, FOUR, &arguments);
        let third = checks.shader.extract(bytes, 2);
        checks.expect(third, wanted, format_args!("unpacking in mode {mode}"));
    }
    checks.run();
}

#[test]
fn an_offset_that_varies_counts_texels_of_each_level() {
    const SAMPLED: Ty = Ty::Struct("dx.types.ResRet.f32", &[F32, F32, F32, F32, I32]);
    let mut checks = Checks::new();
    // The corner of four texels of level 0 is the centre of one of level 1.
    for (offset, level, wanted) in [([2, NONE], 0.0, 8.5), ([17, 0], 0.5, (3.5 + 101.0) / 2.0)] {
        let shader = &mut checks.shader;
        let (quarter, none) = (shader.constant(F32, float(0.25)), shader.undef(I32));
        let mut arguments = vec![shader.handle(0, 4), shader.handle(3, 0)];
        arguments.extend([quarter; 4]);
        arguments.extend(offset.map(|bits| shader.input(I32, bits)));
        arguments.extend([none, shader.constant(F32, float(level))]);
        let sampled = shader.op(62, SAMPLED, &arguments);
        let red = shader.extract(sampled, 0);
        checks.expect(red, float(wanted), format_args!("the sample at {offset:?}"));
    }
    checks.run();
}

#[test]
fn what_is_refused_is_named() {
    let cases = [
        (5000, "CALL record: unknown operation 5000, called as dx.op.test1"),
        (238, "AllocateNodeOutputRecords: it belongs to work graphs, which Vulkan does not have"),
        (266, "HitObject_MakeNop: it belongs to a shader model after 6.8"),
        (82, "Discard: it cannot be used in this stage"),
        (13, "Sin: it has too few arguments"),
    ];
    for (opcode, cause) in cases {
        let mut shader = Shader::new();
        shader.op(opcode, Ty::Void, &[]);
        let message = refusal(&shader.bytes());
        assert!(message.contains("(bit ") && message.ends_with(cause), "{message}");
    }
    let mut shader = Shader::new();
    shader.call(0, Ty::Void, &[]);
    assert!(refusal(&shader.bytes()).ends_with("function main is recursive"));
}
