//! Writes records with random abbreviations, and reads them back.

use super::*;

const ID_WIDTH: u32 = 5;
const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

#[derive(Default)]
struct Writer(Vec<bool>);

#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(u32),
    Vbr(u32),
    Char6,
}

impl Writer {
    fn fixed(&mut self, width: u32, value: u64) {
        self.0.extend((0..width).map(|bit| value >> bit & 1 != 0));
    }

    fn vbr(&mut self, width: u32, value: u64) {
        let (low, rest) = (value & ((1 << (width - 1)) - 1), value >> (width - 1));
        self.fixed(width, low | u64::from(rest != 0) << (width - 1));
        if rest != 0 {
            self.vbr(width, rest);
        }
    }

    fn align(&mut self) {
        self.0.resize(self.0.len().next_multiple_of(32), false);
    }

    fn define(&mut self, encoding: Encoding) {
        let (head, width, operand) = match encoding {
            Encoding::Literal(value) => ((1, 1), 8, Some(value)),
            Encoding::Fixed(bits) => ((4, 0b0010), 5, Some(bits.into())),
            Encoding::Vbr(bits) => ((4, 0b0100), 5, Some(bits.into())),
            Encoding::Char6 => ((4, 0b1000), 0, None),
        };
        self.fixed(head.0, head.1);
        operand.into_iter().for_each(|operand| self.vbr(width, operand));
    }

    /// Writes a random value that suits an encoding, and returns it.
    fn value(&mut self, encoding: Encoding, random: &mut fastrand::Rng) -> u64 {
        let any = random.u64(..) >> random.u32(..64);
        match encoding {
            Encoding::Literal(value) => return value,
            Encoding::Fixed(width) => self.fixed(width, any),
            Encoding::Vbr(width) => self.vbr(width, any),
            Encoding::Char6 => self.fixed(6, any),
        }
        match encoding {
            Encoding::Fixed(width) => any % (1 << width),
            Encoding::Char6 => LETTERS[any as usize % 64].into(),
            _ => any,
        }
    }

    /// A record of random shape with an abbreviation of its own. Returns its code and operands.
    fn record(&mut self, id: u64, random: &mut fastrand::Rng) -> Vec<u64> {
        let encoding = |random: &mut fastrand::Rng, kinds: u32| match random.u32(..kinds) {
            0 => Encoding::Fixed(random.u32(1..=32)),
            1 => Encoding::Fixed(random.u32(6..=8)),
            2 => Encoding::Vbr(random.u32(2..=32)),
            3 => Encoding::Char6,
            _ => Encoding::Literal(random.u64(..4)),
        };
        let scalars: Vec<_> = (0..random.usize(1..4)).map(|_| encoding(random, 7)).collect();
        // No list, a blob or an array: as many fields as that takes.
        let (list, item) = (random.usize(..3), encoding(random, 4));
        self.fixed(ID_WIDTH, DEFINE_ABBREV);
        self.vbr(5, (scalars.len() + list) as u64);
        scalars.iter().for_each(|&scalar| self.define(scalar));
        if list != 0 {
            self.fixed(4, if list == 1 { 0b1010 } else { 0b0110 });
        }
        if list == 2 {
            self.define(item);
        }
        self.fixed(ID_WIDTH, id);
        let mut values: Vec<_> = scalars.iter().map(|&it| self.value(it, random)).collect();
        if list != 0 {
            let length = random.u64(..300) >> random.u32(..6);
            self.vbr(6, length);
            let item = if list == 1 { Encoding::Fixed(8) } else { item };
            let edge = |writer: &mut Self| (list == 1).then(|| writer.align());
            edge(self);
            values.extend((0..length).map(|_| self.value(item, random)));
            edge(self);
        }
        values
    }
}

#[test]
fn records_read_back_whatever_their_abbreviation() {
    for seed in 0..300 {
        let (random, mut writer) = (&mut fastrand::Rng::with_seed(seed), Writer::default());
        let block = [codes::symbols::BLOCK, codes::function::BLOCK][seed as usize % 2];
        writer.fixed(32, 0);
        writer.fixed(2, ENTER_SUBBLOCK);
        writer.vbr(8, block.into());
        writer.vbr(4, ID_WIDTH.into());
        writer.align();
        writer.fixed(32, u32::MAX.into());
        let written: Vec<_> = (4..16).map(|id| writer.record(id, random)).collect();
        let byte =
            |bits: &[bool]| bits.iter().rev().fold(0, |high, &bit| high << 1 | u8::from(bit));
        let bytes: Vec<u8> = writer.0.chunks(8).map(byte).collect();

        let (mut stream, record) = (Stream::new(&bytes), &mut Record::default());
        assert!(matches!(stream.next(record), Ok(Entry::Block(id)) if id == block));
        stream.enter();
        for values in written {
            let (code, operands) = (values[0] as u32, &values[1..]);
            assert_eq!(stream.record(record), Ok(Some(code)), "seed {seed}");
            let again = stream.abbreviations.reread(&bytes, stream.span);
            assert_eq!(again, Some((code, operands.to_vec(), stream.position)), "seed {seed}");
            if block == codes::function::BLOCK {
                assert_eq!(record[..], *operands, "seed {seed}");
                continue;
            }
            let mut text = Vec::new();
            record.text(1, &bytes, &mut text);
            let expected: Vec<u8> = operands.iter().skip(1).map(|&it| it as u8).collect();
            assert_eq!(text, expected, "seed {seed}");
        }
    }
}
