//! Shaders of the shapes that make translators quadratic, in any size.

/// A file name, and what makes that file at a scale of 1 or 10.
pub type Shape = (&'static str, fn(u32) -> Vec<u8>);

pub const SHAPES: [Shape; 5] = [
    ("nesting.dxbc", |scale| nesting(100 * scale)),
    ("switch.dxbc", |scale| switch(1000 * scale)),
    ("phis.dxbc", |scale| phis(400 * scale)),
    ("descriptors.dxbc", |scale| descriptors(1000 * scale)),
    ("irreducible_CS_0.ash", |scale| irreducible(500 * scale)),
];

/// The tokens of a compute shader that starts with its thread's index in every component of r0 and
/// ends by storing r0.
struct Dxbc(Vec<u32>);

const NONZERO: u32 = 1 << 18;
const IADD: u32 = 30;
const MOV: u32 = 54;

fn written(register: u32) -> [u32; 2] {
    [0x0010_00f2, register]
}

fn read(register: u32) -> [u32; 2] {
    [0x0010_0e46, register]
}

fn x_of(register: u32) -> [u32; 2] {
    [0x0010_000a, register]
}

fn literal(number: u32) -> [u32; 2] {
    [0x4001, number]
}

impl Dxbc {
    fn new(registers: u32, buffers: u32) -> Self {
        let mut code = Self(vec![0x5_0050, 0]);
        code.push(157, &[[0x0011_e000, 0]]);
        (0..buffers).for_each(|buffer| code.push(161, &[[0x0010_7000, buffer]]));
        code.0.extend([0x0200_005f, 0x2_4000, 0x0200_0068, registers, 0x0400_009b, 4, 1, 1]);
        code.0.extend([4 << 24 | MOV, written(0)[0], 0, 0x2_4001]);
        code
    }

    fn push(&mut self, opcode: u32, operands: &[[u32; 2]]) {
        self.0.push(opcode | (1 + 2 * operands.len() as u32) << 24);
        self.0.extend(operands.as_flattened());
    }

    fn finish(mut self) -> Vec<u8> {
        self.push(166, &[[0x0010_e0f2 | 1 << 16, 0], literal(0), read(0)]);
        self.push(62, &[]);
        self.0[1] = self.0.len() as u32;
        let bytes = 4 * self.0[1];
        let [magic, part] = [b"DXBC", b"SHEX"].map(|&tag| u32::from_le_bytes(tag));
        let header = [magic, 0, 0, 0, 0, 1, 44 + bytes, 1, 36, part, bytes];
        header.iter().chain(&self.0).flat_map(|word| word.to_le_bytes()).collect()
    }
}

/// Conditions and loops by turns, each inside the last. Every loop runs once.
fn nesting(depth: u32) -> Vec<u8> {
    let mut code = Dxbc::new(1, 0);
    for level in 0..depth {
        code.push(IADD, &[written(0), read(0), literal(level + 1)]);
        if level % 2 == 0 { code.push(31 | NONZERO, &[x_of(0)]) } else { code.push(48, &[]) }
    }
    for level in (0..depth).rev() {
        code.push(IADD, &[written(0), read(0), literal(3)]);
        if level % 2 == 0 {
            code.push(21, &[]);
        } else {
            code.push(3 | NONZERO, &[x_of(0)]);
            code.push(22, &[]);
        }
    }
    code.finish()
}

fn switch(cases: u32) -> Vec<u8> {
    let mut code = Dxbc::new(1, 0);
    code.push(76, &[x_of(0)]);
    for case in 0..cases {
        code.push(6, &[literal(case)]);
        code.push(IADD, &[written(0), read(0), literal(case + 1)]);
        code.push(2, &[]);
    }
    code.push(23, &[]);
    code.finish()
}

/// Each component of each register is changed under one condition, and used after it.
fn phis(registers: u32) -> Vec<u8> {
    let mut code = Dxbc::new(registers, 0);
    let distinct = |register| [0x0010_0396, register];
    (1..registers)
        .for_each(|register| code.push(IADD, &[written(register), read(0), literal(register)]));
    code.push(31 | NONZERO, &[x_of(0)]);
    (1..registers).for_each(|register| {
        code.push(IADD, &[written(register), read(register), distinct(register - 1)])
    });
    code.push(21, &[]);
    (1..registers).for_each(|register| code.push(IADD, &[written(0), read(0), read(register)]));
    code.finish()
}

fn descriptors(count: u32) -> Vec<u8> {
    let mut code = Dxbc::new(2, count);
    for buffer in 0..count {
        code.push(165, &[written(1), literal(0), [0x0010_7006, buffer]]);
        code.push(IADD, &[written(0), read(0), read(1)]);
    }
    code.finish()
}

/// Maxwell code with one loop after another, each of which can be entered at two places.
fn irreducible(loops: u32) -> Vec<u8> {
    const READ_THREAD_ID: u64 = 0xf0c8_0000_0217_0000;
    const INCREMENT: u64 = 0x1c00_0000_0017_0000;
    const STORE_SHARED: u64 = 0xef5c_0000_0007_ff00;
    const EXIT: u64 = 0xe300_0000_0007_000f;
    const SCHEDULE: u64 = 0x001f_8000_fc00_07e0;
    let is_below = |bound: u32| 0x3662_0380_0007_0007 | u64::from(bound) << 20;
    // Every fourth word is scheduling data.
    let address = |index: usize| (index + index / 3 + 1) as i64 * 8;
    let branch = |from: usize, to: usize| {
        0xe240_0000_0000_000f | ((address(to) - address(from) - 8) as u64 & 0xff_ffff) << 20
    };
    let mut code = vec![READ_THREAD_ID];
    for round in 0..loops {
        let at = code.len();
        code.extend([is_below(4 * round + 1), branch(at + 1, at + 3), INCREMENT, INCREMENT]);
        code.extend([is_below(4 * round + 4), branch(at + 5, at + 2)]);
    }
    code.extend([STORE_SHARED, EXIT, 0xe240_0fff_ff87_000f]);
    code.chunks(3)
        .flat_map(|group| [&[SCHEDULE], group].concat())
        .flat_map(u64::to_le_bytes)
        .collect()
}
