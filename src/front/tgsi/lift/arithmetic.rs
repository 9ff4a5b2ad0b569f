//! Arithmetic: on each channel alone, and across channels or lanes.

use rspirv::spirv::{self, Capability, Scope};

use super::{Channels, Lifter, UNUSED};
use crate::error::{Result, bail};
use crate::front::common::arithmetic::{
    division, guarded_division, is_nonzero, masked_shift, reciprocal, truth_mask,
};
use crate::front::common::memory::scope;
use crate::front::tgsi::opcode::{Form, Info, Kind, Opcode};
use crate::front::tgsi::syntax::{IDENTITY, Operand, XYZW, channels, first_channels};
use crate::ir::{Op, Type, TypeDef, Value};

/// The channel of the result that lane `number` goes to, if any. A register has four lanes, or two
/// for an opcode with a wide operand.
fn result_channel(info: &Info, mask: u8, number: usize) -> Option<usize> {
    let pair = mask & (3 << (2 * number)) as u8;
    match (info.results[0].is_wide(), info.sources[0].is_wide()) {
        (false, false) => (mask >> number & 1 != 0).then_some(number),
        _ if number >= 2 => None,
        (true, _) => (pair.count_ones() == 2).then_some(2 * number),
        (false, true) if matches!(info.form, Form::Test(_)) => channels(pair).next(),
        (false, true) => channels(mask).nth(number),
    }
}

impl Lifter<'_> {
    pub(super) fn each_channel(
        &mut self,
        opcode: Opcode,
        mask: u8,
        sources: &[Operand],
    ) -> Result<Channels> {
        let info = opcode.info();
        let targets: [_; 4] = std::array::from_fn(|lane| result_channel(info, mask, lane));
        // The count of a wide shift and the exponent of DLDEXP stand beside their value, in x and z.
        let stride = if info.sources[0].is_wide() { 2 } else { 1 };
        let lanes = (0..4).filter_map(|lane| Some((lane * stride, targets[lane]?)));
        let wanted = lanes.clone().fold(0, |mask, (channel, _)| mask | 1 << channel);
        let mut inputs = [[UNUSED; 4]; 4];
        for ((input, source), &kind) in inputs.iter_mut().zip(sources).zip(info.sources) {
            *input = self.read(source, wanted, kind)?;
        }
        let mut values = [UNUSED; 4];
        for (from, to) in lanes {
            values[to] = self.lane(opcode, inputs.map(|input| input[from]))?;
        }
        Ok(values)
    }

    fn lane(&mut self, opcode: Opcode, args: [Value; 4]) -> Result<Value> {
        let (info, [x, y, ..]) = (opcode.info(), args);
        let ty = info.results[0].ty();
        Ok(match info.form {
            Form::Each(Op::FMul) => self.multiply(x, y),
            Form::Each(Op::Ldexp) => {
                let exponent = self.b.bitcast(y, Type::I32);
                self.b.apply(Op::Ldexp, [x, exponent])
            }
            Form::Each(op @ Op::SRem) => division(&mut self.b, op, x, y),
            Form::Each(op) => self.b.op_n(op, ty, &args[..info.sources.len()]),
            Form::Shift(op) => masked_shift(&mut self.b, op, x, y),
            Form::Divide(op) => guarded_division(&mut self.b, op, x, y),
            Form::Test(op) => {
                let holds = self.b.test(op, x, y);
                if ty != Type::F32 {
                    return Ok(truth_mask(&mut self.b, holds));
                }
                let [one, zero] = [1.0, 0.0].map(|number| self.b.f32(number));
                self.b.select(holds, one, zero)
            }
            _ => self.compound(opcode, args)?,
        })
    }

    fn compound(&mut self, opcode: Opcode, [x, y, z, _]: [Value; 4]) -> Result<Value> {
        use Opcode::*;
        Ok(match opcode {
            MOV | UARL => x,
            MAD | DMAD => {
                let product = self.multiply(x, y);
                self.b.apply(Op::FAdd, [product, z])
            }
            UMAD => {
                let product = self.b.apply(Op::IMul, [x, y]);
                self.b.apply(Op::IAdd, [product, z])
            }
            LRP => self.b.apply(Op::FMix, [z, y, x]),
            UCMP => {
                let holds = is_nonzero(&mut self.b, x);
                self.b.select(holds, y, z)
            }
            CMP => {
                let negative = self.against_zero(Op::FOrdLessThan, x);
                self.b.select(negative, y, z)
            }
            ARL | ARR => {
                let whole =
                    self.b.apply(if opcode == ARL { Op::Floor } else { Op::RoundEven }, [x]);
                self.b.op(Op::ConvertFToS, Type::U32, [whole])
            }
            IMUL_HI | UMUL_HI => {
                let op = if opcode == IMUL_HI { Op::SMulExtended } else { Op::UMulExtended };
                let ty = self.b.types.intern(TypeDef::Struct(vec![Type::U32; 2]));
                let halves = self.b.op(op, ty, [x, y]);
                self.b.extract(halves, 1)
            }
            DRCP => reciprocal(&mut self.b, x),
            _ => bail!("{} is not translated", opcode.name()),
        })
    }

    pub(super) fn against_zero(&mut self, op: Op, value: Value) -> Value {
        let zero = self.b.f32(0.0);
        self.b.test(op, value, zero)
    }

    fn multiply(&mut self, x: Value, y: Value) -> Value {
        let product = self.b.apply(Op::FMul, [x, y]);
        if !self.zero_wins || self.b.ty(x) != Type::F32 {
            return product;
        }
        let zeros = [x, y].map(|factor| self.against_zero(Op::FOrdEqual, factor));
        let (either, zero) = (self.b.apply(Op::LogicalOr, zeros), self.b.f32(0.0));
        self.b.select(either, zero, product)
    }

    pub(super) fn across_channels(
        &mut self,
        opcode: Opcode,
        results: &[Operand],
        sources: &[Operand],
    ) -> Result<Channels> {
        use Opcode::*;
        let mask = results[0].mask;
        let value = match (opcode, opcode.info().form) {
            (_, Form::Replicated(op)) => {
                let args = sources.iter().map(|source| self.read_channel(source, 0, Kind::Float));
                let args: smallvec::SmallVec<[Value; 2]> = args.collect::<Result<_>>()?;
                self.b.op_n(op, Type::F32, &args)
            }
            (RCP, _) => {
                let divisor = self.read_channel(&sources[0], 0, Kind::Float)?;
                reciprocal(&mut self.b, divisor)
            }
            (DP2, _) => self.dot(sources, 2)?,
            (DP3, _) => self.dot(sources, 3)?,
            (DP4, _) => self.dot(sources, 4)?,
            (DPH, _) => {
                let sum = [self.dot(sources, 3)?, self.read_channel(&sources[1], 3, Kind::Float)?];
                self.b.apply(Op::FAdd, sum)
            }
            (PK2H | PK2US | PK4B | PK4UB, _) => {
                let (op, _, count) = packing(opcode);
                let parts = self.read_vector(&sources[0], count, Kind::Float)?;
                self.b.op(op, Type::U32, [parts])
            }
            (UP2H | UP2US | UP4B | UP4UB, _) => {
                let (_, op, count) = packing(opcode);
                let word = self.read_channel(&sources[0], 0, Kind::Int)?;
                let parts = self.b.op(op, Type::F32.vector(count), [word]);
                return Ok(self.spread(parts, mask, IDENTITY.map(|channel| channel % count as u8)));
            }
            (READ_HELPER, _) => {
                let helper = self.b.op(Op::IsHelperInvocationEXT, Type::BOOL, []);
                truth_mask(&mut self.b, helper)
            }
            (CLOCK, _) => {
                self.b.require(Capability::ShaderClockKHR);
                let operands = [
                    (spirv::Op::ReadClockKHR as u32).into(),
                    scope(&mut self.b, Scope::Subgroup).into(),
                ];
                let time = self.b.inst(Op::Opaque, Type::U32.vector(2), &operands);
                return Ok(self.spread(time, mask, IDENTITY));
            }
            (DFRACEXP, _) => return self.split_double(results, &sources[0]),
            (BALLOT | READ_FIRST | READ_INVOC, _) | (_, Form::Vote(_)) => {
                return self.across_lanes(opcode, mask, sources);
            }
            _ => return self.fixed_function(opcode, sources),
        };
        Ok([value; 4])
    }

    fn dot(&mut self, sources: &[Operand], count: usize) -> Result<Value> {
        let left = self.read(&sources[0], first_channels(count), Kind::Float)?;
        let right = self.read(&sources[1], first_channels(count), Kind::Float)?;
        if !self.zero_wins {
            let vectors = [left, right].map(|parts| self.b.vector(&parts[..count]));
            return Ok(self.b.op(Op::Dot, Type::F32, vectors));
        }
        let first = self.multiply(left[0], right[0]);
        Ok((1..count).fold(first, |sum, at| {
            let product = self.multiply(left[at], right[at]);
            self.b.apply(Op::FAdd, [sum, product])
        }))
    }

    /// Writes the exponent, and gives the fraction.
    fn split_double(&mut self, results: &[Operand], source: &Operand) -> Result<Channels> {
        let value = self.read_channel(source, 0, Kind::Double)?;
        let ty = self.b.types.intern(TypeDef::Struct(vec![Type::F64, Type::I32]));
        let parts = self.b.op(Op::FrexpStruct, ty, [value]);
        let [fraction, exponent] = [0, 1].map(|part| self.b.extract(parts, part));
        let fractions = [fraction, UNUSED, fraction, UNUSED];
        // The exponent is written last: Mesa may name one register for both.
        self.write(&results[0], fractions, false)?;
        self.write(&results[1], [exponent; 4], false)?;
        Ok([UNUSED; 4])
    }

    fn across_lanes(&mut self, opcode: Opcode, mask: u8, sources: &[Operand]) -> Result<Channels> {
        let subgroup = scope(&mut self.b, Scope::Subgroup);
        if matches!(opcode, Opcode::READ_FIRST | Opcode::READ_INVOC) {
            let mut values = self.read(&sources[0], mask, Kind::Any)?;
            let lane =
                sources.get(1).map(|lane| self.read_channel(lane, 0, Kind::Int)).transpose()?;
            for channel in channels(mask) {
                values[channel] = match lane {
                    Some(lane) => self.b.op(
                        Op::GroupNonUniformShuffle,
                        Type::U32,
                        [subgroup, values[channel], lane],
                    ),
                    None => self.b.op(
                        Op::GroupNonUniformBroadcastFirst,
                        Type::U32,
                        [subgroup, values[channel]],
                    ),
                };
            }
            return Ok(values);
        }
        let value = self.read_channel(&sources[0], 0, Kind::Bits)?;
        let Form::Vote(op) = opcode.info().form else {
            let holds = is_nonzero(&mut self.b, value);
            let lanes =
                self.b.op(Op::GroupNonUniformBallot, Type::U32.vector(4), [subgroup, holds]);
            return Ok(self.spread(lanes, mask, [0, 1, 0, 1]));
        };
        let value = if opcode == Opcode::VOTE_EQ { value } else { is_nonzero(&mut self.b, value) };
        let vote = self.b.op(op, Type::BOOL, [subgroup, value]);
        Ok([truth_mask(&mut self.b, vote); 4])
    }

    /// The opcodes of ARB programs that give each channel a formula of its own.
    fn fixed_function(&mut self, opcode: Opcode, sources: &[Operand]) -> Result<Channels> {
        let needed =
            if matches!(opcode, Opcode::LIT | Opcode::DST | Opcode::XPD) { XYZW } else { 1 };
        let [x, y, z, w] = self.read(&sources[0], needed, Kind::Float)?;
        let other = sources
            .get(1)
            .map_or(Ok([UNUSED; 4]), |source| self.read(source, XYZW, Kind::Float))?;
        let b = &mut self.b;
        let [zero, one] = [0.0, 1.0].map(|number| b.f32(number));
        Ok(match opcode {
            Opcode::SCS => [b.apply(Op::Cos, [x]), b.apply(Op::Sin, [x]), zero, one],
            Opcode::DST => [one, self.multiply(y, other[1]), z, other[3]],
            Opcode::XPD => {
                let vectors = [b.vector(&[x, y, z]), b.vector(&other[..3])];
                let cross = b.apply(Op::Cross, vectors);
                [b.extract(cross, 0), b.extract(cross, 1), b.extract(cross, 2), one]
            }
            Opcode::EXP => {
                let whole = b.apply(Op::Floor, [x]);
                [
                    b.apply(Op::Exp2, [whole]),
                    b.apply(Op::FSub, [x, whole]),
                    b.apply(Op::Exp2, [x]),
                    one,
                ]
            }
            Opcode::LOG => {
                let size = b.apply(Op::FAbs, [x]);
                let logarithm = b.apply(Op::Log2, [size]);
                let whole = b.apply(Op::Floor, [logarithm]);
                let power = b.apply(Op::Exp2, [whole]);
                [whole, b.apply(Op::FDiv, [size, power]), logarithm, one]
            }
            Opcode::LIT => {
                let [least, most] = [-128.0, 128.0].map(|bound| b.f32(bound));
                let (base, exponent) =
                    (b.apply(Op::NMax, [y, zero]), b.apply(Op::NClamp, [w, least, most]));
                // Zero to the power of zero is one here, and undefined in SPIR-V.
                let flat = b.test(Op::FOrdEqual, exponent, zero);
                let base = b.select(flat, one, base);
                let (lit, power) =
                    (b.test(Op::FOrdGreaterThan, x, zero), b.apply(Op::Pow, [base, exponent]));
                [one, b.apply(Op::NMax, [x, zero]), b.select(lit, power, zero), one]
            }
            _ => bail!("{} is not translated", opcode.name()),
        })
    }
}

/// The operations that pack and unpack, and the number of floats.
fn packing(opcode: Opcode) -> (Op, Op, usize) {
    match opcode {
        Opcode::PK2H | Opcode::UP2H => (Op::PackHalf2x16, Op::UnpackHalf2x16, 2),
        Opcode::PK2US | Opcode::UP2US => (Op::PackUnorm2x16, Op::UnpackUnorm2x16, 2),
        Opcode::PK4B | Opcode::UP4B => (Op::PackSnorm4x8, Op::UnpackSnorm4x8, 4),
        _ => (Op::PackUnorm4x8, Op::UnpackUnorm4x8, 4),
    }
}
