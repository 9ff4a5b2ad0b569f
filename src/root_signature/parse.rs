//! Reads the `RTS0` payload: a header, then tables of 32-bit fields at offsets from its start.

use super::{
    Parameter, ParameterKind, Range, Registers, RootFlags, RootSignature, StaticSampler, Visibility,
};
use crate::error::{Error, Result, error};
use crate::front::Shader;
use crate::front::d3d::container::{self, Container};
use crate::ir::Class;

/// The count of an unbounded range, and the offset of one that follows the previous range.
const UNSET: u32 = u32::MAX;

struct Reader<'a> {
    payload: &'a [u8],
    /// The payload's offset in its file.
    base: usize,
    at: usize,
    minor_version: u32,
    /// The words that may still be read. Tables that overlap could otherwise multiply the work.
    budget: usize,
}

impl RootSignature {
    /// Whether a file is a root signature and no shader.
    pub fn recognise(bytes: &[u8]) -> bool {
        let alone = |container: Container| {
            container.part(&[b"RTS0"]).is_some()
                && container.part(&[b"SHDR", b"SHEX", b"DXIL"]).is_none()
        };
        // A bare one has no magic, but its parameters always follow its header of 24 bytes.
        matches!(bytes, [1..=3, 0, 0, 0, _, _, 0, 0, 24, 0, 0, 0, ..])
            || bytes.starts_with(container::MAGIC) && Container::parse(bytes).is_ok_and(alone)
    }

    /// From a container that has one, or from the bare payload that vkd3d-proton dumps.
    pub fn from_file(bytes: &[u8]) -> Result<Self> {
        if !bytes.starts_with(container::MAGIC) {
            return Self::from_payload(bytes, 0);
        }
        let container = Container::parse(bytes)?;
        let part = container
            .part(&[b"RTS0"])
            .ok_or_else(|| error!("the container has no root signature"))?;
        Self::from_payload(part.data, part.offset)
    }

    /// The one that a shader carries, if any.
    pub fn embedded(shader: &dyn Shader) -> Result<Option<Self>> {
        shader.root_signature().map(|(payload, base)| Self::from_payload(payload, base)).transpose()
    }

    /// `base` is the payload's offset in its file, for errors.
    pub fn from_payload(payload: &[u8], base: usize) -> Result<Self> {
        let mut reader = Reader { payload, base, at: 0, minor_version: 0, budget: payload.len() };
        reader.minor_version = match reader.word()? {
            version @ 1..=3 => version - 1,
            _ => return Err(reader.fault("not a root signature of version 1.0, 1.1 or 1.2")),
        };
        let parameters = reader.table(Reader::parameter)?;
        let samplers = reader.table(Reader::sampler)?;
        let flags = RootFlags::from_bits_retain(reader.word()?);
        Ok(Self { minor_version: reader.minor_version, flags, parameters, samplers })
    }
}

impl Reader<'_> {
    /// An error about the word that was read last.
    fn fault(&self, message: &str) -> Error {
        Error::new(message).at_byte(self.base + self.at - 4)
    }

    fn word(&mut self) -> Result<u32> {
        let Some(bytes) = self.payload.get(self.at..).and_then(|rest| rest.first_chunk()) else {
            return Err(error!("the root signature is cut short")
                .at_byte(self.base + self.at.min(self.payload.len())));
        };
        self.at += 4;
        self.budget = self
            .budget
            .checked_sub(1)
            .ok_or_else(|| self.fault("the root signature's tables overlap"))?;
        Ok(u32::from_le_bytes(*bytes))
    }

    /// A field that versions before `1.minor` lack.
    fn word_since(&mut self, minor: u32) -> Result<u32> {
        if self.minor_version >= minor { self.word() } else { Ok(0) }
    }

    fn float(&mut self) -> Result<f32> {
        self.word().map(f32::from_bits)
    }

    fn choice<T: Copy>(&mut self, choices: &[T], fault: &str) -> Result<T> {
        let index = self.word()? as usize;
        choices.get(index).copied().ok_or_else(|| self.fault(fault))
    }

    /// Follows an offset, and comes back.
    fn elsewhere<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let offset = self.word()? as usize;
        let back = std::mem::replace(&mut self.at, offset);
        let found = read(self)?;
        self.at = back;
        Ok(found)
    }

    /// A count and an offset.
    fn table<T>(&mut self, mut entry: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let count = self.word()?;
        self.elsewhere(|reader| (0..count).map(|_| entry(reader)).collect())
    }

    fn visibility(&mut self) -> Result<Visibility> {
        use Visibility::*;
        let all = [All, Vertex, Hull, Domain, Geometry, Pixel, Amplification, Mesh];
        self.choice(&all, "unknown shader visibility")
    }

    fn register(&mut self, class: Class) -> Result<Registers> {
        Ok(Registers { class, first: self.word()?, space: self.word()?, count: Some(1) })
    }

    fn parameter(&mut self) -> Result<Parameter> {
        let kind = self.choice(&[0, 1, 2, 3, 4], "unknown root parameter type")?;
        let visibility = self.visibility()?;
        let kind = self.elsewhere(|reader| {
            Ok(match kind {
                0 => {
                    let mut next = Some(0);
                    ParameterKind::Table(reader.table(|reader| reader.range(&mut next))?)
                }
                1 => ParameterKind::Constants {
                    register: reader.register(Class::Cbv)?,
                    words: reader.word()?,
                },
                _ => {
                    let register =
                        reader.register([Class::Cbv, Class::Srv, Class::Uav][kind - 2])?;
                    ParameterKind::Descriptor { register, flags: reader.word_since(1)? }
                }
            })
        })?;
        Ok(Parameter { kind, visibility })
    }

    /// `next` is where an appended range would start; there is no such place after an unbounded one.
    fn range(&mut self, next: &mut Option<u32>) -> Result<Range> {
        let class = self.choice(
            &[Class::Srv, Class::Uav, Class::Cbv, Class::Sampler],
            "unknown descriptor range type",
        )?;
        let count = Some(self.word()?).filter(|&count| count != UNSET);
        let registers = Registers { count, ..self.register(class)? };
        let (flags, stated) = (self.word_since(1)?, self.word()?);
        let appended = stated == UNSET;
        let offset = if appended { *next } else { Some(stated) };
        let offset = offset.ok_or_else(|| self.fault("a range is appended to an unbounded one"))?;
        *next = count.and_then(|count| offset.checked_add(count));
        Ok(Range { registers, offset, appended, flags })
    }

    fn sampler(&mut self) -> Result<StaticSampler> {
        Ok(StaticSampler {
            filter: self.word()?,
            address: [self.word()?, self.word()?, self.word()?],
            mip_lod_bias: self.float()?,
            max_anisotropy: self.word()?,
            comparison: self.word()?,
            border_color: self.word()?,
            min_lod: self.float()?,
            max_lod: self.float()?,
            register: self.register(Class::Sampler)?,
            visibility: self.visibility()?,
            flags: self.word_since(2)?,
        })
    }
}
