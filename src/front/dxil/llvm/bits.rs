//! The bits of LLVM's bitstream, lowest first.

/// What one unaligned load gives for certain.
const WINDOW_BITS: u32 = 57;

/// A place in the bitcode. Past the end it gives zeros, so the position is checked once for each
/// record rather than for each field. Use it as a local variable, which stays in registers.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    bytes: &'a [u8],
    /// The next `ahead` bits, which end at `end`. One load serves several fields.
    window: u64,
    ahead: u32,
    end: usize,
}

impl<'a> Bits<'a> {
    #[inline(always)]
    pub fn at(bytes: &'a [u8], position: usize) -> Self {
        let at = position / 8;
        let word = match bytes.get(at..at + 8).and_then(|bytes| bytes.first_chunk()) {
            Some(&bytes) => u64::from_le_bytes(bytes),
            None => {
                std::hint::cold_path();
                last_word(bytes, at)
            }
        };
        Self::loaded(bytes, position, word >> (position % 8))
    }

    /// As [`at`](Self::at), where that was done before and gave `window`.
    #[inline(always)]
    pub fn loaded(bytes: &'a [u8], position: usize, window: u64) -> Self {
        Self { bytes, window, ahead: WINDOW_BITS, end: position + WINDOW_BITS as usize }
    }

    #[inline(always)]
    pub fn position(&self) -> usize {
        self.end - self.ahead as usize
    }

    pub fn left(&self) -> u64 {
        (self.bytes.len() * 8).saturating_sub(self.position()) as u64
    }

    /// The next `width` bits, up to 57, with any bits above them. [`pass`](Self::pass) takes them.
    #[inline(always)]
    pub fn peek(&mut self, width: u32) -> u64 {
        if self.ahead < width {
            *self = Self::at(self.bytes, self.position());
        }
        self.window
    }

    #[inline(always)]
    pub fn pass(&mut self, width: u32) {
        self.window >>= width;
        self.ahead -= width;
    }

    #[inline(always)]
    pub fn fixed(&mut self, width: u32) -> u64 {
        let value = self.peek(width) & ((1 << width) - 1);
        self.pass(width);
        value
    }

    /// A number in chunks whose top bit says that another follows. Bits past the 64th are dropped.
    #[inline(always)]
    pub fn vbr(&mut self, width: u32) -> u64 {
        let more = 1 << (width - 1);
        let mut chunk = self.fixed(width);
        let (mut value, mut shift) = (chunk & (more - 1), width - 1);
        while chunk >= more && shift < 64 {
            chunk = self.fixed(width);
            value |= (chunk & (more - 1)) << shift;
            shift += width - 1;
        }
        value
    }

    /// A number in chunks of six bits, which is what most of a module consists of.
    #[inline(always)]
    pub fn number(&mut self) -> u64 {
        let chunks = self.peek(12);
        if chunks & 0x20 == 0 {
            self.pass(6);
            chunks & 0x1f
        } else if chunks & 0x800 == 0 {
            self.pass(12);
            chunks & 0x1f | chunks >> 1 & 0x3e0
        } else {
            self.vbr(6)
        }
    }

    /// Goes on so many bits later.
    #[inline(always)]
    pub fn skip(&mut self, count: usize) {
        (self.end, self.ahead) = (self.position() + count, 0);
    }

    /// Goes on at the next whole word.
    #[inline(always)]
    pub fn align(&mut self) {
        self.skip(self.position().wrapping_neg() % 32);
    }
}

/// The fewer than eight bytes from `at` on; none of bitcode that is too short for a block. It makes no
/// call, which would cost every reader registers.
#[inline(always)]
fn last_word(bytes: &[u8], at: usize) -> u64 {
    let last = bytes.last_chunk().map_or(0, |&last| u64::from_le_bytes(last));
    let before = (at + 8 - bytes.len()).min(8) as u32;
    last.unbounded_shr(8 * before)
}
