//! A root signature in the HLSL root signature language.

use std::fmt::{self, Display, Formatter};

use super::{Parameter, ParameterKind, Range, Registers, RootSignature, StaticSampler, Visibility};
use crate::ir::Class;

const DATA_FLAGS: [(u32, &str); 5] = [
    (1, "DESCRIPTORS_VOLATILE"),
    (2, "DATA_VOLATILE"),
    (4, "DATA_STATIC_WHILE_SET_AT_EXECUTE"),
    (8, "DATA_STATIC"),
    (0x1_0000, "DESCRIPTORS_STATIC_KEEPING_BUFFER_BOUNDS_CHECKS"),
];
const SAMPLER_FLAGS: [(u32, &str); 2] =
    [(1, "UINT_BORDER_COLOR"), (2, "NON_NORMALIZED_COORDINATES")];
const ADDRESS_MODES: [&str; 5] = ["WRAP", "MIRROR", "CLAMP", "BORDER", "MIRROR_ONCE"];
const COMPARISONS: [&str; 8] =
    ["NEVER", "LESS", "EQUAL", "LESS_EQUAL", "GREATER", "NOT_EQUAL", "GREATER_EQUAL", "ALWAYS"];
const BORDER_COLORS: [&str; 5] =
    ["TRANSPARENT_BLACK", "OPAQUE_BLACK", "OPAQUE_WHITE", "OPAQUE_BLACK_UINT", "OPAQUE_WHITE_UINT"];
const FILTERS: [(u32, &str); 10] = [
    (0x00, "MIN_MAG_MIP_POINT"),
    (0x01, "MIN_MAG_POINT_MIP_LINEAR"),
    (0x04, "MIN_POINT_MAG_LINEAR_MIP_POINT"),
    (0x05, "MIN_POINT_MAG_MIP_LINEAR"),
    (0x10, "MIN_LINEAR_MAG_MIP_POINT"),
    (0x11, "MIN_LINEAR_MAG_POINT_MIP_LINEAR"),
    (0x14, "MIN_MAG_LINEAR_MIP_POINT"),
    (0x15, "MIN_MAG_MIP_LINEAR"),
    (0x54, "MIN_MAG_ANISOTROPIC_MIP_POINT"),
    (0x55, "ANISOTROPIC"),
];

/// The name of an enumerant whose values start at `first`, or else its number.
fn enumerant(prefix: &str, names: &[&str], first: u32, value: u32) -> String {
    let name = names.get(value.wrapping_sub(first) as usize);
    name.map_or_else(|| value.to_string(), |name| format!("{prefix}{name}"))
}

fn filter(value: u32) -> String {
    let reduction = ["", "COMPARISON_", "MINIMUM_", "MAXIMUM_"].get(value as usize >> 7);
    match (reduction, FILTERS.iter().find(|known| known.0 == value & 0x7f)) {
        (Some(reduction), Some((_, name))) => format!("FILTER_{reduction}{name}"),
        _ => value.to_string(),
    }
}

fn flags(names: &[(u32, &str)], bits: u32) -> String {
    let mut set: Vec<_> =
        names.iter().filter(|flag| bits & flag.0 != 0).map(|flag| flag.1.to_owned()).collect();
    let unknown = names.iter().fold(bits, |rest, flag| rest & !flag.0);
    if unknown != 0 {
        set.push(unknown.to_string());
    }
    set.join(" | ")
}

fn keyword(class: Class) -> &'static str {
    match class {
        Class::Cbv => "CBV",
        Class::Srv | Class::Combined => "SRV",
        Class::Uav => "UAV",
        Class::Sampler => "Sampler",
    }
}

/// The first register and, unless it is 0, the space.
impl Display for Registers {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.class.letter(), self.first)?;
        match self.count {
            Some(1) => {}
            Some(count) => write!(f, ", numDescriptors={count}")?,
            None => f.write_str(", numDescriptors=unbounded")?,
        }
        if self.space == 0 { Ok(()) } else { write!(f, ", space={}", self.space) }
    }
}

fn visibility(visibility: Visibility) -> String {
    match visibility {
        Visibility::All => String::new(),
        stage => format!(", visibility=SHADER_VISIBILITY_{}", format!("{stage:?}").to_uppercase()),
    }
}

fn data_flags(bits: u32) -> String {
    if bits == 0 { String::new() } else { format!(", flags={}", flags(&DATA_FLAGS, bits)) }
}

fn range_text(range: &Range) -> String {
    let offset = if range.appended { String::new() } else { format!(", offset={}", range.offset) };
    format!(
        "{}({}{offset}{})",
        keyword(range.registers.class),
        range.registers,
        data_flags(range.flags)
    )
}

fn parameter_text(parameter: &Parameter) -> String {
    let seen_by = visibility(parameter.visibility);
    match &parameter.kind {
        ParameterKind::Table(ranges) => {
            let ranges: Vec<_> = ranges.iter().map(range_text).collect();
            format!("DescriptorTable({}{seen_by})", ranges.join(", "))
        }
        ParameterKind::Constants { register, words } => {
            format!("RootConstants(num32BitConstants={words}, {register}{seen_by})")
        }
        ParameterKind::Descriptor { register, flags } => {
            format!("{}({register}{seen_by}{})", keyword(register.class), data_flags(*flags))
        }
    }
}

/// Fields that have the language's default are left out.
fn sampler_text(sampler: &StaticSampler) -> String {
    let address =
        |axis: usize| enumerant("TEXTURE_ADDRESS_", &ADDRESS_MODES, 1, sampler.address[axis]);
    let fields = [
        ("filter", sampler.filter != 0x55, filter(sampler.filter)),
        ("addressU", sampler.address[0] != 1, address(0)),
        ("addressV", sampler.address[1] != 1, address(1)),
        ("addressW", sampler.address[2] != 1, address(2)),
        ("mipLODBias", sampler.mip_lod_bias != 0.0, sampler.mip_lod_bias.to_string()),
        ("maxAnisotropy", sampler.max_anisotropy != 16, sampler.max_anisotropy.to_string()),
        (
            "comparisonFunc",
            sampler.comparison != 4,
            enumerant("COMPARISON_", &COMPARISONS, 1, sampler.comparison),
        ),
        (
            "borderColor",
            sampler.border_color != 2,
            enumerant("STATIC_BORDER_COLOR_", &BORDER_COLORS, 0, sampler.border_color),
        ),
        ("minLOD", sampler.min_lod != 0.0, sampler.min_lod.to_string()),
        ("maxLOD", sampler.max_lod != f32::MAX, sampler.max_lod.to_string()),
        ("flags", sampler.flags != 0, flags(&SAMPLER_FLAGS, sampler.flags)),
    ];
    let stated =
        fields.iter().filter(|field| field.1).map(|(key, _, value)| format!(", {key}={value}"));
    format!(
        "StaticSampler({}{}{})",
        sampler.register,
        stated.collect::<String>(),
        visibility(sampler.visibility)
    )
}

impl Display for RootSignature {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let names: Vec<_> =
            self.flags.iter_names().map(|(name, flag)| (flag.bits(), name)).collect();
        let root_flags = (!self.flags.is_empty())
            .then(|| format!("RootFlags({})", flags(&names, self.flags.bits())));
        let parameters = self.parameters.iter().map(parameter_text);
        let elements =
            root_flags.into_iter().chain(parameters).chain(self.samplers.iter().map(sampler_text));
        f.write_str(&elements.collect::<Vec<_>>().join(",\n"))
    }
}
