//! Scalars and vectors as expressions: each operation on one emits its instructions.

use std::ops::{Add, Div, Mul, Neg, Sub};
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::code::{Code, Word, Words};
use crate::front::tgsi::names::File;
use crate::front::tgsi::opcode::{Form, Kind, Opcode};
use crate::front::tgsi::syntax::{Instruction, Operand, first_channels};
use crate::ir::{Op, Typing};

const SIGN: u32 = 1 << 31;

/// The opcode of each operation, by whether its first source and its result are wide.
static OPCODES: LazyLock<FxHashMap<(Op, bool, bool), Opcode>> = LazyLock::new(|| {
    let rows = Opcode::ALL.iter().filter_map(|&opcode| {
        let info = opcode.info();
        let op = match info.form {
            Form::Each(op) | Form::Replicated(op) | Form::Shift(op) | Form::Divide(op) => op,
            Form::Test(op) if info.results[0] == Kind::Bits => op,
            _ => return None,
        };
        Some(((op, info.sources[0].is_wide(), info.results[0].is_wide()), opcode))
    });
    rows.collect()
});

/// One to four components. A scalar beside a vector counts for each component. A boolean is all
/// ones or zero.
#[derive(Clone, Copy)]
pub struct Vector<'c> {
    code: &'c Code,
    words: [Word; 8],
    length: usize,
    /// Each component is two words.
    pub wide: bool,
}

impl<'c> Vector<'c> {
    /// Takes at most eight words.
    pub fn new(code: &'c Code, words: impl IntoIterator<Item = Word>, wide: bool) -> Self {
        let mut vector = Self { code, words: [Word::UNDEFINED; 8], length: 0, wide };
        for (place, word) in vector.words.iter_mut().zip(words) {
            *place = word;
            vector.length += 1;
        }
        vector
    }

    pub fn words(&self) -> &[Word] {
        &self.words[..self.length]
    }

    fn width(&self) -> usize {
        1 + usize::from(self.wide)
    }

    pub fn count(&self) -> usize {
        self.length / self.width()
    }

    /// An index past the end gives the last component.
    pub fn at(self, index: usize) -> Self {
        let part =
            self.words().chunks(self.width()).take(index + 1).next_back().unwrap_or_default();
        Self::new(self.code, part.iter().copied(), self.wide)
    }

    pub fn components(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        (0..self.count()).map(move |index| self.at(index))
    }

    /// A vector of components as wide as this one's.
    pub fn like(self, parts: impl IntoIterator<Item = Self>) -> Self {
        let words = parts.into_iter().flat_map(|part| part.words.into_iter().take(part.length));
        Self::new(self.code, words, self.wide)
    }

    /// A scalar as wide as this one's components.
    pub fn bits(self, bits: u64) -> Self {
        let words = [bits as u32, (bits >> 32) as u32].map(Word::number);
        Self::new(self.code, words.into_iter().take(self.width()), self.wide)
    }

    pub fn float(self, number: f64) -> Self {
        self.bits(if self.wide { number.to_bits() } else { (number as f32).to_bits().into() })
    }

    /// A 32-bit scalar.
    pub fn word(self, bits: u32) -> Self {
        Self::new(self.code, [Word::number(bits)], false)
    }

    /// The bits that every component has, if they are 32 and known.
    pub fn constant(self) -> Option<u32> {
        self.words[0]
            .bits()
            .filter(|_| !self.wide && self.words().iter().all(|&word| word == self.words[0]))
    }

    pub fn is(self, number: f32) -> bool {
        self.constant() == Some(number.to_bits())
    }

    /// Word `half` of each component.
    pub fn half(self, half: usize) -> Self {
        Self::new(self.code, self.words().iter().copied().skip(half).step_by(self.width()), false)
    }

    /// Wide components from their low and high words.
    pub fn join(self, high: Self) -> Self {
        let pairs = (0..self.count().max(high.count()))
            .flat_map(|at| [self.at(at).words[0], high.at(at).words[0]]);
        Self::new(self.code, pairs, true)
    }

    pub fn source(self, kind: Kind) -> Operand {
        match self.words() {
            &[low, high] if self.wide => self.code.source(&[low, high, low, high], kind),
            words => self.code.source(&words[..words.len().min(4)], kind),
        }
    }

    /// An opcode that works on each component, with this as its first source.
    pub fn run(self, opcode: Opcode, rest: &[Self]) -> Self {
        self.run_as(self.code.head(opcode), rest)
    }

    fn run_as(self, inst: Instruction, rest: &[Self]) -> Self {
        let info = inst.opcode.info();
        let args = || [self].into_iter().chain(rest.iter().copied());
        let (count, wide) =
            (args().map(|arg| arg.count()).max().unwrap_or(1), info.results[0].is_wide());
        let scalar = wide
            || self.wide
            || matches!(info.form, Form::Replicated(_))
            || inst.opcode == Opcode::RCP;
        let step = if scalar { 1 } else { count.max(1) };
        let mut words = Words::new();
        for first in (0..count).step_by(step) {
            let part =
                |arg: Self| arg.like((first..first + step.min(arg.count())).map(|at| arg.at(at)));
            let kinds =
                info.sources.iter().map(|&kind| if inst.saturate { Kind::Float } else { kind });
            let sources: SmallVec<[Operand; 4]> =
                args().zip(kinds).map(|(arg, kind)| part(arg).source(kind)).collect();
            words.extend(self.code.compute(
                inst.clone(),
                first_channels(if wide { 2 } else { step }),
                &sources,
            ));
        }
        Self::new(self.code, words, wide)
    }

    /// An operation that TGSI has an opcode for. One that it lacks is noted in the code.
    pub fn convert(self, op: Op, wide: bool, rest: &[Self]) -> Self {
        match OPCODES
            .get(&(op, self.wide, wide))
            .filter(|opcode| opcode.info().sources.len() == rest.len() + 1)
        {
            Some(&opcode) => self.run(opcode, rest),
            None => {
                self.code.missing.set(Some(op));
                self
            }
        }
    }

    pub fn apply(self, op: Op, rest: &[Self]) -> Self {
        let tests = matches!(op.typing(), Typing::IntTest | Typing::FloatTest);
        self.convert(op, self.wide && !tests, rest)
    }

    pub fn map(self, op: Op) -> Self {
        self.apply(op, &[])
    }

    pub fn with(self, op: Op, other: Self) -> Self {
        self.apply(op, &[other])
    }

    /// An operation with a 32-bit number.
    pub fn by(self, op: Op, bits: u32) -> Self {
        self.with(op, self.word(bits))
    }

    pub fn less(self, other: Self) -> Self {
        self.with(Op::FOrdLessThan, other)
    }

    /// This is the condition.
    pub fn select(self, then: Self, otherwise: Self) -> Self {
        if then.wide {
            let [low, high] = [0, 1].map(|half| self.select(then.half(half), otherwise.half(half)));
            return low.join(high);
        }
        self.run(Opcode::UCMP, &[then, otherwise])
    }

    pub fn mad(self, factor: Self, addend: Self) -> Self {
        match self.code.precise.get() {
            true => self * factor + addend,
            false => {
                self.run(if self.wide { Opcode::DMAD } else { Opcode::MAD }, &[factor, addend])
            }
        }
    }

    pub fn saturate(self) -> Self {
        self.run_as(Instruction { saturate: true, ..self.code.head(Opcode::MOV) }, &[])
    }

    pub fn abs(self) -> Self {
        self.modified(
            Op::FAbs,
            |bits| bits & !SIGN,
            |word| Word { absolute: true, negate: false, ..word },
        )
    }

    /// A float's sign costs no instruction, unless it is wide.
    fn modified(
        self,
        op: Op,
        number: impl Fn(u32) -> u32,
        register: impl Fn(Word) -> Word,
    ) -> Self {
        if self.wide {
            return self.map(op);
        }
        let words = self.words().iter().map(|&word| match word.file {
            File::Null => word,
            File::Immediate => Word::number(number(word.index)),
            _ => register(word),
        });
        Self::new(self.code, words, false)
    }

    pub fn dot(self, other: Self) -> Self {
        let opcode = match self.count() {
            2 => Opcode::DP2,
            3 => Opcode::DP3,
            _ => Opcode::DP4,
        };
        if self.wide || self.count() == 1 {
            return (1..self.count())
                .fold(self.at(0) * other.at(0), |sum, at| self.at(at).mad(other.at(at), sum));
        }
        self.reduce(opcode, 1, &[other])
    }

    /// An opcode that reads its sources whole, and gives `count` words.
    pub fn reduce(self, opcode: Opcode, count: usize, rest: &[Self]) -> Self {
        let args = [self].into_iter().chain(rest.iter().copied());
        let sources: SmallVec<[Operand; 2]> =
            args.zip(opcode.info().sources).map(|(arg, &kind)| arg.source(kind)).collect();
        Self::new(
            self.code,
            self.code.compute(self.code.head(opcode), first_channels(count), &sources),
            false,
        )
    }

    /// Joins the components with an operation.
    pub fn fold(self, op: Op) -> Self {
        self.components().reduce(|left, right| left.with(op, right)).unwrap_or(self)
    }
}

impl Neg for Vector<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.modified(Op::FNegate, |bits| bits ^ SIGN, |word| Word { negate: !word.negate, ..word })
    }
}

macro_rules! float_operators {
    ($($trait:ident $method:ident |$left:ident, $right:ident| $body:expr;)*) => {$(
        impl $trait for Vector<'_> {
            type Output = Self;

            fn $method(self, $right: Self) -> Self {
                let $left = self;
                $body
            }
        }

        impl $trait<f64> for Vector<'_> {
            type Output = Self;

            fn $method(self, number: f64) -> Self {
                self.$method(self.float(number))
            }
        }

        impl<'c> $trait<Vector<'c>> for f64 {
            type Output = Vector<'c>;

            fn $method(self, vector: Vector<'c>) -> Vector<'c> {
                vector.float(self).$method(vector)
            }
        }
    )*};
}

float_operators! {
    Add add |left, right| left.with(Op::FAdd, right);
    Sub sub |left, right| left.with(Op::FAdd, right.neg());
    Mul mul |left, right| left.with(Op::FMul, right);
    Div div |left, right| match left.is(1.0) && left.count() == 1 && right.count() == 1 {
        true => right.run(Opcode::RCP, &[]),
        false => left.with(Op::FDiv, right),
    };
}
