//! The `DXBC` container: a header with a checksum, and parts that are named by four letters.

use std::borrow::Cow;

use smallvec::SmallVec;

use crate::error::{Error, Result, error};
use crate::ir::Text;

pub const MAGIC: &[u8; 4] = b"DXBC";
/// The most parts that a container may have. Compilers write about ten.
pub const MAX_PARTS: usize = 256;
/// The longest name that is read from a part. Names may overlap, so this bounds the total.
pub const MAX_NAME_BYTES: usize = 1024;

const DIGEST: std::ops::Range<usize> = 4..20;
const VERSION_OFFSET: usize = 20;
const SIZE_OFFSET: usize = 24;
const COUNT_OFFSET: usize = 28;
const HEADER_BYTES: usize = 32;

bitflags::bitflags! {
    /// The flags of the `SFI0` part that change a translation.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Features: u64 {
        const MINIMUM_PRECISION = 1 << 4;
        const TYPED_UAV_LOAD_ADDITIONAL_FORMATS = 1 << 11;
        const NATIVE_16_BIT = 1 << 18;
    }
}

/// Bytes that know their place in the file, so that a read past their end can name it.
#[derive(Clone, Copy, Debug)]
pub struct Part<'a> {
    pub tag: [u8; 4],
    /// Of `data`, from the start of the file.
    pub offset: usize,
    pub data: &'a [u8],
}

impl<'a> Part<'a> {
    /// An error at byte `at` of this part, or at its end.
    #[cold]
    pub fn fault(&self, at: usize, cause: std::fmt::Arguments) -> Error {
        let error = match &self.tag {
            MAGIC => error!("the container {cause}"),
            tag => error!("the {} part {cause}", tag.escape_ascii()),
        };
        error.at_byte(self.offset + at.min(self.data.len()))
    }

    #[inline]
    pub fn bytes(&self, at: usize, length: usize) -> Result<&'a [u8]> {
        self.data.get(at..at.wrapping_add(length)).ok_or_else(|| self.too_short(at, length))
    }

    #[cold]
    #[inline(never)]
    fn too_short(self, at: usize, length: usize) -> Error {
        let size = self.data.len();
        self.fault(at, format_args!("has {size} bytes, too few to hold {length} at {at}"))
    }

    /// `N` little-endian words.
    #[inline]
    pub fn words<const N: usize>(&self, at: usize) -> Result<[u32; N]> {
        let (words, _) = self.bytes(at, N * 4)?.as_chunks();
        Ok(std::array::from_fn(|index| u32::from_le_bytes(words[index])))
    }

    /// Where each of `count` records of `size` bytes starts. All of them lie within the part.
    pub fn table(
        &self,
        start: u32,
        count: u32,
        size: usize,
    ) -> Result<impl ExactSizeIterator<Item = usize> + use<>> {
        if count != 0 {
            self.bytes(start as usize, (count as usize).saturating_mul(size))?;
        }
        Ok((0..count as usize).map(move |index| start as usize + index * size))
    }

    /// The string that ends at the next zero byte.
    #[inline]
    pub fn name(&self, at: u32) -> Result<Text> {
        self.name_bytes(at).map(crate::text::from_bytes)
    }

    pub fn name_bytes(&self, at: u32) -> Result<&'a [u8]> {
        let rest = self.data.get(at as usize..).unwrap_or_default();
        match rest[..rest.len().min(MAX_NAME_BYTES + 1)].iter().position(|&byte| byte == 0) {
            Some(end) => Ok(&rest[..end]),
            None => Err(self.fault(
                at as usize,
                format_args!("has a name that does not end within it or {MAX_NAME_BYTES} bytes"),
            )),
        }
    }
}

/// Where the data of a part is.
#[derive(Clone, Copy, Debug)]
struct Entry {
    tag: [u8; 4],
    offset: u32,
    length: u32,
}

#[derive(Clone, Debug)]
pub struct Container<'a> {
    /// The file without whatever follows the size that its header gives.
    pub bytes: Cow<'a, [u8]>,
    entries: SmallVec<[Entry; 8]>,
}

impl<'a> Container<'a> {
    #[inline(always)]
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        let mut whole = Part { tag: *MAGIC, offset: 0, data: file };
        if !file.starts_with(MAGIC) {
            return Err(whole.fault(0, format_args!("does not start with DXBC")));
        }
        let [version, size, count] = whole.words(VERSION_OFFSET)?;
        if version != 1 {
            let cause = format_args!("has version {version:#x}, and only 1 exists");
            return Err(whole.fault(VERSION_OFFSET, cause));
        }
        if !(HEADER_BYTES..=file.len()).contains(&(size as usize)) {
            let cause = format_args!("claims {size} bytes, but the file has {}", file.len());
            return Err(whole.fault(SIZE_OFFSET, cause));
        }
        if count as usize > MAX_PARTS {
            let cause = format_args!("has {count} parts, more than the limit of {MAX_PARTS}");
            return Err(whole.fault(COUNT_OFFSET, cause));
        }
        whole.data = &file[..size as usize];
        let mut entries = SmallVec::new();
        for entry in whole.table(HEADER_BYTES as u32, count, 4)? {
            let [start] = whole.words(entry)?;
            let [tag, length] = whole.words(start as usize)?;
            whole.bytes(start as usize + 8, length as usize)?;
            entries.push(Entry { tag: tag.to_le_bytes(), offset: start + 8, length });
        }
        Ok(Self { bytes: whole.data.into(), entries })
    }

    #[inline]
    pub fn into_owned(self) -> Container<'static> {
        Container { bytes: self.bytes.into_owned().into(), entries: self.entries }
    }

    /// The first part with the earliest of `tags` that any part has.
    #[inline]
    pub fn part(&self, tags: &[&[u8; 4]]) -> Option<Part<'_>> {
        let entries = &self.entries[..];
        let found = tags.iter().find_map(|&tag| entries.iter().find(|entry| entry.tag == *tag))?;
        let offset = found.offset as usize;
        Some(Part { tag: found.tag, offset, data: &self.bytes[offset..][..found.length as usize] })
    }

    pub fn features(&self) -> Features {
        let bits = self.part(&[b"SFI0"]).and_then(|part| part.data.first_chunk().copied());
        Features::from_bits_truncate(bits.map_or(0, u64::from_le_bytes))
    }
}

/// Says so if the stored checksum is wrong. One of zeros means that the file is unsigned.
pub fn checksum_warning(container: &[u8]) -> Option<Error> {
    let stored = container.get(DIGEST)?;
    (stored != [0; 16] && stored != checksum(container)).then(|| {
        error!("the checksum does not match: the file was changed after it was compiled")
            .at_byte(DIGEST.start)
    })
}

/// The checksum of a whole container: MD5 of what follows the checksum's field, but with the length
/// at both ends of the last block.
pub fn checksum(container: &[u8]) -> [u8; 16] {
    let data = container.get(DIGEST.end..).unwrap_or_default();
    let (blocks, rest) = data.as_chunks();
    let mut state = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476];
    compress(&mut state, blocks);

    let mut tail = [[0; 64]; 2];
    let (first, start) = if rest.len() < 56 { (1, 4) } else { (0, 0) };
    tail[first][start..][..rest.len()].copy_from_slice(rest);
    tail[first][start + rest.len()] = 0x80;
    let bits = (data.len() as u32).wrapping_mul(8);
    tail[1][..4].copy_from_slice(&bits.to_le_bytes());
    tail[1][60..].copy_from_slice(&(bits >> 2 | 1).to_le_bytes());
    compress(&mut state, &tail[first..]);
    std::array::from_fn(|index| state[index / 4].to_le_bytes()[index % 4])
}

#[inline(never)]
fn compress(state: &mut [u32; 4], blocks: &[[u8; 64]]) {
    blocks.iter().for_each(|block| fast_md5::transform(state, block));
}
