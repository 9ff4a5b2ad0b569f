//! Writes inputs as a file that gives them back exactly, with a line for each resource.

use std::collections::BTreeMap;
use std::io::{self, Write};

use rspirv::spirv::ImageFormat;
use serde::Serialize;

use super::numbers::{Float, looks_like_float};
use crate::exec::image::{Sampler, format_name};
use crate::exec::{Inputs, Kind, Resource, Varying};

/// Words as floats, if any of them seems to be one.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Words<U, F> {
    U32(Vec<U>),
    F32(Vec<F>),
}

#[derive(Default, Serialize)]
struct Entry {
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<String>,
    #[serde(flatten)]
    extent: Option<Extent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sampler: Option<Sampler>,
    #[serde(flatten)]
    words: Option<Words<u32, Float>>,
}

#[derive(Serialize)]
struct Extent {
    size: [u32; 3],
    layers: u32,
    levels: u32,
    samples: u32,
}

fn entry(resource: &Resource) -> Option<Entry> {
    let words = Some(match resource.words().any(looks_like_float) {
        true => Words::F32(resource.words().map(Float).collect()),
        false => Words::U32(resource.words().collect()),
    });
    let sampler = Some(resource.sampler);
    match resource.kind {
        Kind::Null => None,
        Kind::Sampler => Some(Entry { sampler, ..Entry::default() }),
        Kind::Buffer(format) => {
            let format = (format != ImageFormat::Unknown).then(|| format_name(format));
            Some(Entry { format, words, ..Entry::default() })
        }
        Kind::Image(shape) => {
            let extent = Extent {
                size: shape.size,
                layers: shape.layers,
                levels: shape.levels,
                samples: shape.samples,
            };
            Some(Entry {
                format: Some(format_name(shape.format)),
                extent: Some(extent),
                sampler,
                words,
            })
        }
    }
}

/// The rows of one varying, from the values of each of its components.
fn rows(components: &BTreeMap<u32, &[u32]>) -> Words<Vec<Option<u32>>, Vec<Option<Float>>> {
    let width = components.keys().next_back().map_or(0, |last| last + 1);
    let height = components.values().map(|words| words.len()).max().unwrap_or(0);
    let row =
        |row: usize| (0..width).map(move |component| components.get(&component)?.get(row).copied());
    match components.values().any(|words| words.iter().copied().any(looks_like_float)) {
        true => Words::F32(
            (0..height).map(|at| row(at).map(|word| word.map(Float)).collect()).collect(),
        ),
        false => Words::U32((0..height).map(|at| row(at).collect()).collect()),
    }
}

fn object<T: Serialize>(
    out: &mut dyn Write,
    key: &str,
    entries: impl Iterator<Item = (String, T)>,
) -> io::Result<()> {
    write!(out, ",\n  \"{key}\": {{")?;
    for (index, (name, value)) in entries.enumerate() {
        let (name, value) = (serde_json::to_string(&name)?, serde_json::to_string(&value)?);
        write!(out, "{}\n    {name}: {value}", if index == 0 { "" } else { "," })?;
    }
    write!(out, "\n  }}")
}

pub fn write(inputs: &Inputs, out: &mut dyn Write) -> io::Result<()> {
    let Inputs { seed, edge_percent, dispatch, vertices, pixels, helpers, resources, .. } = inputs;
    write!(
        out,
        "{{\n  \"seed\": {seed},\n  \"edge_percent\": {edge_percent},\n  \"dispatch\": {dispatch:?}"
    )?;
    write!(
        out,
        ",\n  \"vertices\": {vertices},\n  \"pixels\": {pixels:?},\n  \"helpers\": {helpers:?}"
    )?;
    if !inputs.specialization.is_empty() {
        object(
            out,
            "specialization",
            inputs.specialization.iter().map(|(id, bits)| (id.to_string(), bits)),
        )?;
    }
    let mut varyings = BTreeMap::<Varying, BTreeMap<u32, &[u32]>>::new();
    for (port, words) in &inputs.stage {
        varyings.entry(port.varying).or_default().insert(port.component, words);
    }
    if !varyings.is_empty() {
        object(
            out,
            "stage",
            varyings.iter().map(|(varying, components)| (varying.to_string(), rows(components))),
        )?;
    }
    object(
        out,
        "resources",
        resources.ids().map(|id| (resources.name(id).into(), entry(&resources[id]))),
    )?;
    writeln!(out, "\n}}")
}
