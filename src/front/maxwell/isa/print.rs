//! An instruction as nvdisasm spells it, and its fields beside its bits.

use std::fmt::Write;

use super::piece::{Number, Piece, Style};
use super::{Field, Form, Instruction, Opcode, PT, RZ, Source};

/// The special registers from 0 on.
const SPECIAL_REGISTERS: &str = "LANEID|CLOCK|VIRTCFG|VIRTID|PM0|PM1|PM2|PM3|PM4|PM5|PM6|PM7||||\
    ORDERING_TICKET|PRIM_TYPE|INVOCATION_ID|Y_DIRECTION|THREAD_KILL||DIRECTCBEWRITEADDRESSLOW|\
    DIRECTCBEWRITEADDRESSHIGH|DIRECTCBEWRITEENABLED|MACHINE_ID_0|MACHINE_ID_1|MACHINE_ID_2|\
    MACHINE_ID_3|AFFINITY|INVOCATION_INFO|WSCALEFACTOR_XY|WSCALEFACTOR_Z|TID|TID.X|TID.Y|TID.Z|\
    CTA_PARAM|CTAID.X|CTAID.Y|CTAID.Z|NTID|CirQueueIncrMinusOne|NLATC||||||SWINLO|SWINSZ|SMEMSZ|\
    SMEMBANKS|LWINLO|LWINSZ|LMEMLOSZ|LMEMHIOFF|EQMASK|LTMASK|LEMASK|GTMASK|GEMASK|REGALLOC|CTXADDR||\
    GLOBALERRORSTATUS||WARPERRORSTATUS|WARPERRORSTATUSCLEAR|||||PM_HI0|PM_HI1|PM_HI2|PM_HI3|PM_HI4|\
    PM_HI5|PM_HI6|PM_HI7|CLOCKLO|CLOCKHI|GLOBALTIMERLO|GLOBALTIMERHI";

fn spelling(names: &'static str, value: u32) -> &'static str {
    names.split('|').nth(value as usize).unwrap_or_default()
}

/// The letters whose bits are set.
fn letters(all: &str, mask: u32) -> String {
    all.char_indices().filter(|(bit, _)| mask >> bit & 1 != 0).map(|(_, letter)| letter).collect()
}

fn register(number: u32) -> String {
    if number == RZ { "RZ".into() } else { format!("R{number}") }
}

fn predicate(code: u32) -> String {
    let not = if code & 8 == 0 { "" } else { "!" };
    if code & 7 == PT { format!("{not}PT") } else { format!("{not}P{}", code & 7) }
}

fn constant(bank: u32, offset: u32) -> String {
    format!("c[{bank:#x}][{}]", signed_hex((offset as i16).into()))
}

fn signed_hex(number: i64) -> String {
    format!("{}{:#x}", if number < 0 { "-" } else { "" }, number.unsigned_abs())
}

/// As C's `%.20g`, but large numbers keep their exponent and their trailing zeros.
fn float(number: f64) -> String {
    let sign = if number.is_sign_negative() { '-' } else { '+' };
    if !number.is_finite() {
        return format!("{sign}{}", if number.is_nan() { "QNAN" } else { "INF" });
    }
    if number == 0.0 && sign == '-' {
        return "-0.0".into();
    }
    let scientific = format!("{number:.*e}", if number.abs() < 1e9 { 19 } else { 20 });
    let (digits, exponent) = scientific.split_once('e').expect("the format has an exponent");
    let exponent: i32 = exponent.parse().expect("the exponent is a number");
    let trimmed = |text: &str| text.trim_end_matches('0').trim_end_matches('.').to_owned();
    match exponent {
        9.. => format!("{digits}e{exponent:+03}"),
        ..-4 => format!("{}e{exponent:+03}", trimmed(digits)),
        _ => trimmed(&format!("{number:.*}", (19 - exponent) as usize)),
    }
}

impl Instruction {
    /// `control` is the instruction's 21 bits of scheduling data.
    pub fn text(self, address: u32, control: u32) -> String {
        if self.opcode == Opcode::Illegal {
            return format!(".illegal {:#018x}", self.word);
        }
        let mut text = String::new();
        if self.guard() != PT {
            text = format!("@{} ", predicate(self.guard()));
        }
        text += self.mnemonic();
        let mut separators = ["", " "].into_iter().chain(std::iter::repeat(", "));
        for (index, group) in self.encoding.pieces.split(|p| p.style == Style::Break).enumerate() {
            let operand = self.operand(group, address, control >> 17);
            if index == 0 || !operand.is_empty() {
                text.extend(separators.next());
                text += operand.trim_end();
            }
        }
        text
    }

    /// Each field as its name, its bits and its value.
    pub fn fields(self) -> String {
        let mut text = String::new();
        let mut add = |name: &dyn std::fmt::Debug, at: u8, width: u8, value: u32| {
            let name = format!("{name:?}").to_lowercase();
            let last = if width == 1 { String::new() } else { format!("-{}", at + width - 1) };
            write!(text, " {name}[{at}{last}]={value:#x}").expect("a string takes any text");
        };
        if self.form != Form::U {
            add(&format_args!("guard"), 16, 4, self.guard());
        }
        let mut shown = Vec::new();
        for &Piece { field, bits, style, .. } in self.encoding.pieces {
            let source = match style {
                Style::SourceB(_) => Some(self.source_b()),
                Style::SourceC => Some(self.source_c()),
                _ => None,
            };
            if style == Style::Address {
                add(&Field::A, 8, 8, self.base());
            }
            match source {
                Some(Source::Constant { bank, offset }) => {
                    add(&Field::Bank, 34, 5, bank);
                    add(&format_args!("word"), 20, 14, offset / 4);
                }
                Some(Source::Register(number)) if field == Field::Immediate => {
                    add(&Field::B, if self.form == Form::RK { 39 } else { 20 }, 8, number);
                }
                _ if bits.width == 0 || shown.contains(&bits) => {}
                _ if bits.top == bits.at + bits.width - 1 => {
                    add(&field, bits.at, bits.width, bits.of(self.word));
                }
                _ => {
                    let (value, low) = (bits.of(self.word), bits.width - 1);
                    add(&field, bits.at, low, value & ((1 << low) - 1));
                    add(&field, bits.top, 1, value >> low);
                }
            }
            shown.push(bits);
        }
        text
    }

    fn operand(self, pieces: &[Piece], address: u32, reuse: u32) -> String {
        let mut text: String = pieces.iter().map(|&p| self.piece(p, address, reuse)).collect();
        let is_source = pieces.iter().any(|piece| matches!(piece.style, Style::SourceB(_)));
        if is_source && let Source::Immediate(_) = self.source_b() {
            // Before a number they would read as part of it.
            text = pieces
                .iter()
                .filter(|piece| !matches!(piece.field, Field::NegB | Field::AbsB | Field::Negate))
                .map(|&piece| self.piece(piece, address, reuse))
                .collect();
            let negation =
                if self.encoding.pieces.iter().any(|piece| piece.style == Style::Names("|~")) {
                    ".INV"
                } else {
                    ".NEG"
                };
            let subtracts =
                self.opcode == Opcode::Iadd && self.form == Form::I && self.get(Field::Negate) == 1;
            text.extend(self.is(Field::AbsB).then_some(".ABS"));
            text.extend((self.is(Field::NegB) || subtracts).then_some(negation));
        } else if text.contains('|') {
            text.push('|');
        }
        if text.contains('R') && pieces.iter().any(|&piece| reuse & self.reuse_bit(piece) != 0) {
            text += ".reuse";
        }
        text
    }

    /// The bit of the scheduling data that keeps an operand in the reuse cache; 0 if none does.
    fn reuse_bit(self, piece: Piece) -> u32 {
        use Opcode::*;
        let uncached =
            matches!(self.opcode, Mufu | Dmnmx | Dset | Imad | F2f | F2i | I2f | I2i | Flo | Popc)
                || matches!(
                    self.opcode,
                    Al2p | Shfl | Atom | Atoms | AtomCas | AtomsCas | Unsupported
                )
                || self.has(Field::Raw)
                || self.encoding.pieces.iter().any(|piece| piece.style == Style::Phase);
        match (piece.field, piece.style) {
            _ if uncached => 0,
            (Field::A, Style::Register) => 1,
            (_, Style::SourceB(_) | Style::VideoB) | (Field::B, Style::Register) => {
                // An adder's second term comes in by the third port.
                if matches!(self.opcode, Fadd | Fswzadd | Dadd | Hadd2) { 4 } else { 2 }
            }
            (Field::C, Style::SourceC | Style::Register) => 4,
            _ => 0,
        }
    }

    fn piece(self, piece: Piece, address: u32, reuse: u32) -> String {
        let value = piece.bits.of(self.word);
        match piece.style {
            _ if self.omits(piece, value) => String::new(),
            Style::Break => String::new(),
            Style::Names(names) => self.name(piece.field, names, value).into(),
            Style::Register
                if self.opcode == Opcode::AtomCas || self.opcode == Opcode::AtomsCas =>
            {
                register(if piece.field == Field::B { self.swap_registers(1)[0] } else { value })
            }
            Style::Register | Style::RegisterUnlessZero => register(value),
            Style::NextRegister => register(self.swap_registers(1 + self.get(Field::Size))[1]),
            Style::Predicate | Style::PredicateUnlessTrue => predicate(value),
            Style::Hex | Style::HexUnless(_) => format!("{value:#x}"),
            Style::SignedHex => signed_hex(self.offset().into()),
            Style::Absolute => if value == 0 { "" } else { "|" }.into(),
            Style::SourceB(number) => self.source(self.source_b(), number),
            Style::SourceC => self.source(self.source_c(), Number::Unsigned),
            Style::Address => self.address(),
            Style::Target if self.is(Field::ConstantB) => {
                constant((self.word >> 36) as u32 & 31, value)
            }
            Style::ByteLanes => match value | self.get(Field::Mask) << 2 {
                0 | 15 => String::new(),
                lanes => letters(".XYZW", lanes << 1 | 1),
            },
            Style::Target => signed_hex(self.target(address)),
            Style::Either(flag) if self.is(flag) => format!("{value:#x}"),
            Style::ThreadCount if self.is(Field::ConstantB) => format!("{value:#x}"),
            Style::Either(_) if piece.field == Field::Mask => {
                register((self.word >> 39) as u32 & 255)
            }
            Style::Either(_) | Style::ThreadCount => {
                register((self.word >> piece.bits.at) as u32 & 255)
            }
            Style::SurfaceHandle => self.source(self.surface_handle(), Number::Unsigned),
            Style::SpecialRegister => match spelling(SPECIAL_REGISTERS, value) {
                "" => format!("SR{value}"),
                name => format!("SR_{name}"),
            },
            Style::LaneSigns => {
                (0..4).rev().map(|lane| spelling("PP|NP|PN|ZP", value >> (2 * lane) & 3)).collect()
            }
            Style::Scoreboards => {
                let set = (0..6).rev().filter(|bit| value >> bit & 1 != 0);
                format!("{{{}}}", set.map(|bit| bit.to_string()).collect::<Vec<_>>().join(","))
            }
            Style::VideoTypes => self.video_types(value),
            Style::VideoB => {
                let (source, part) = self.video_b();
                self.source(source, Number::Unsigned) + spelling("|.B1|.B2|.B3||.H1", part)
            }
            Style::Rounding if self.get(Field::Size) == self.get(Field::Source) => {
                spelling("|.PASS|.PASS|.PASS|.ROUND|.FLOOR|.CEIL|.TRUNC", value).into()
            }
            Style::Rounding => spelling("|.RM|.RP|.RZ", value & 3).into(),
            Style::Components => letters("RGBA", self.components()),
            Style::Phase => spelling("|.T|.P", reuse & 3).into(),
        }
    }

    fn omits(self, piece: Piece, value: u32) -> bool {
        let reduces = self.opcode == Opcode::Bar && self.get(Field::Mode) == 2;
        match piece.style {
            Style::RegisterUnlessZero => value == RZ,
            Style::PredicateUnlessTrue => value == PT && !reduces,
            Style::HexUnless(usual) => value == usual,
            Style::ThreadCount => self.is(Field::ConstantB) && value == 0,
            Style::Scoreboards | Style::SignedHex => value == 0,
            Style::Names(_) | Style::Hex if self.mnemonic() == "DEPBAR" => self.word >> 29 & 1 == 0,
            Style::Names(_) => {
                self.opcode == Opcode::Bar && piece.field == Field::Combine && !reduces
            }
            _ => false,
        }
    }

    fn name(self, field: Field, names: &'static str, value: u32) -> &'static str {
        let converts = matches!(self.opcode, Opcode::I2f | Opcode::I2i);
        let from_half = converts && self.get(Field::Source) & 3 == 1;
        let physical = matches!(self.opcode, Opcode::Ald | Opcode::Ast) && self.base() != RZ;
        match (field, value) {
            (Field::PartB, 2) if from_half => ".H1",
            (Field::Patch, 0) if physical => ".PHYS",
            _ => spelling(names, value),
        }
    }

    fn source(self, source: Source, number: Number) -> String {
        let half = |bits: u32| float(half::f16::from_bits(bits as u16).to_f64());
        match (source, number) {
            (Source::Register(number), _) => register(number),
            (Source::Constant { bank, offset }, _) => constant(bank, offset),
            (Source::Immediate(bits), Number::Unsigned) => format!("{bits:#x}"),
            // Its sign is extended all the same.
            (Source::Immediate(bits), _) if self.opcode == Opcode::Iadd3 => {
                format!("{:#x}", bits & 0xf_ffff)
            }
            (Source::Immediate(bits), Number::Signed) => signed_hex((bits as i32).into()),
            (Source::Immediate(bits), Number::Halves) => {
                format!("{}, {}", half(bits >> 16), half(bits))
            }
            (Source::Immediate(bits), Number::Float) if self.get(Field::Source) != 3 => {
                float(f32::from_bits(bits).into())
            }
            (Source::Immediate(bits), _) => float(f64::from_bits(u64::from(bits) << 32)),
        }
    }

    fn address(self) -> String {
        match (self.base(), self.offset()) {
            (base, 0) => format!("[{}]", register(base)),
            (RZ, offset) => format!("[{}]", signed_hex(offset.into())),
            (base, offset) => format!("[R{base}+{}]", signed_hex(offset.into())),
        }
    }

    fn video_types(self, signs: u32) -> String {
        let name = |part: u32, signed: u32| {
            format!(".{}{}", spelling("U|S", signed), spelling("8|8|8|8|16|16|32", part))
        };
        let types = name(self.get(Field::PartA), signs & 1) + &name(self.video_b().1, signs >> 1);
        if types == ".S32.S32" { String::new() } else { types }
    }
}
