//! Inputs files: JSON that gives any part of a run's [`Inputs`].

mod numbers;
mod resource;
mod write;

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

pub use numbers::looks_like_float;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, Visitor};
pub use write::write;

use self::numbers::{Bits, Float, Row, Signed, Unsigned};
use self::resource::ResourceEntry;
use super::{Inputs, MAX_RESOURCE_BYTES, Port, Program, Varying};
use crate::error::{Error, Place, Result, error};

/// Reads a file that an inputs file names.
pub type Load<'a> = &'a dyn Fn(&str) -> std::io::Result<Vec<u8>>;

/// An inputs file that has yet to meet its shader.
#[derive(Clone, Debug, Default)]
pub struct InputsFile {
    /// All but the stage inputs, whose names only a shader can explain.
    pub inputs: Inputs,
    /// The resources whose addresses the file puts in other resources.
    pub pointed_at: Vec<String>,
    stage: Vec<(String, Vec<Vec<Option<u32>>>)>,
}

impl InputsFile {
    pub fn parse(text: &str, load: Load) -> Result<Self> {
        let mut json = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
        let file =
            json.deserialize_map(FileVisitor(load)).and_then(|file| json.end().map(|()| file));
        file.map_err(|fault| {
            let (line, column, text) = (fault.line(), fault.column().max(1), fault.to_string());
            let message = text.rsplit_once(" at line ").map_or(&*text, |parts| parts.0);
            Error::new(message).at(Place::Line { line, column })
        })
    }

    /// The inputs, and the names of the stage inputs that the shader lacks.
    pub fn for_program(self, program: &Program) -> (Inputs, Vec<String>) {
        let (mut inputs, mut unused) = (self.inputs, Vec::new());
        for (name, rows) in self.stage {
            let width = rows.iter().map(Vec::len).max().unwrap_or(0);
            let ports = ports_named(program, &name, width);
            let is_read = |port: &Port| {
                matches!(port.varying, Varying::BuiltIn(_))
                    || program.inputs.iter().any(|lead| lead.port == *port)
            };
            for (component, &port) in ports.iter().enumerate().take(width) {
                let words: Vec<_> = rows.iter().filter_map(|row| *row.get(component)?).collect();
                inputs.stage.extend((!words.is_empty()).then_some((port, words)));
            }
            unused.extend((!ports.iter().any(is_read)).then_some(name));
        }
        (inputs, unused)
    }
}

/// The ports of the variable with this semantic or name, or else those of the varying.
fn ports_named(program: &Program, name: &str, width: usize) -> Vec<Port> {
    // A semantic's index may be left out if it is 0.
    let bare = |name: &'_ str| {
        name.strip_suffix('0')
            .filter(|rest| !rest.ends_with(|c: char| c.is_ascii_digit()))
            .unwrap_or(name)
            .to_ascii_lowercase()
    };
    let wanted = bare(name);
    let leads = program.inputs.iter().filter(|lead| lead.row.unwrap_or(0) == 0);
    let named: Vec<_> =
        leads.filter(|lead| bare(&lead.name) == wanted).map(|lead| lead.port).collect();
    match Varying::parse(name) {
        Some(varying) => (0..width as u32).map(|component| Port { varying, component }).collect(),
        None => named,
    }
}

/// The value of the key just read, with the key in front of any fault.
fn keyed<'de, M: MapAccess<'de>, S: DeserializeSeed<'de>>(
    map: &mut M,
    key: &str,
    seed: S,
) -> Result<S::Value, M::Error> {
    map.next_value_seed(seed).map_err(|fault| de::Error::custom(format_args!("{key}: {fault}")))
}

/// An object's entries in their order, each turned into something as soon as it is read, so that a
/// fault gets its line.
struct Entries<T, F>(F, PhantomData<T>);

fn entries<T, F: FnMut(String, T) -> Result<()>>(each: F) -> Entries<T, F> {
    Entries(each, PhantomData)
}

impl<'de, T: Deserialize<'de>, F: FnMut(String, T) -> Result<()>> DeserializeSeed<'de>
    for Entries<T, F>
{
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de, T: Deserialize<'de>, F: FnMut(String, T) -> Result<()>> Visitor<'de> for Entries<T, F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<(), M::Error> {
        while let Some(key) = map.next_key::<String>()? {
            let value = keyed(&mut map, &key, PhantomData)?;
            let blame =
                |fault: Error| de::Error::custom(format_args!("{key}: {}", fault.message()));
            (self.0)(key.clone(), value).map_err(blame)?;
        }
        Ok(())
    }
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum StageEntry {
    U32(Vec<Row<Unsigned>>),
    I32(Vec<Row<Signed>>),
    F32(Vec<Row<Float>>),
}

impl StageEntry {
    fn rows(self) -> Vec<Vec<Option<u32>>> {
        match self {
            Self::U32(rows) => rows.into_iter().map(Row::words).collect(),
            Self::I32(rows) => rows.into_iter().map(Row::words).collect(),
            Self::F32(rows) => rows.into_iter().map(Row::words).collect(),
        }
    }
}

const KEYS: &[&str] = &[
    "seed",
    "edge_percent",
    "dispatch",
    "vertices",
    "pixels",
    "helpers",
    "specialization",
    "resources",
    "stage",
];

struct FileVisitor<'a>(Load<'a>);

impl<'de> Visitor<'de> for FileVisitor<'_> {
    type Value = InputsFile;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<InputsFile, M::Error> {
        let (mut file, map) = (InputsFile::default(), &mut map);
        while let Some(key) = map.next_key::<String>()? {
            let (inputs, key) = (&mut file.inputs, &*key);
            match key {
                "seed" => inputs.seed = keyed(map, key, PhantomData)?,
                "edge_percent" => inputs.edge_percent = keyed(map, key, PhantomData)?,
                "dispatch" => inputs.dispatch = keyed(map, key, PhantomData)?,
                "vertices" => inputs.vertices = keyed(map, key, PhantomData)?,
                "pixels" => inputs.pixels = keyed(map, key, PhantomData)?,
                "helpers" => inputs.helpers = keyed(map, key, PhantomData)?,
                "specialization" => {
                    let given: BTreeMap<u32, Bits> = keyed(map, key, PhantomData)?;
                    inputs.specialization.extend(given.into_iter().map(|(id, bits)| (id, bits.0)));
                }
                "stage" => keyed(
                    map,
                    key,
                    entries(|name, entry: StageEntry| {
                        file.stage.push((name, entry.rows()));
                        Ok(())
                    }),
                )?,
                "resources" => self.resources(map, &mut file)?,
                _ => return Err(de::Error::unknown_field(key, KEYS)),
            }
        }
        Ok(file)
    }
}

impl FileVisitor<'_> {
    fn resources<'de, M: MapAccess<'de>>(
        &self,
        map: &mut M,
        file: &mut InputsFile,
    ) -> Result<(), M::Error> {
        let (resources, mut room, mut addresses) =
            (&mut file.inputs.resources, MAX_RESOURCE_BYTES, Vec::new());
        let each = entries(|name, entry: Option<ResourceEntry>| {
            if resources.id(&name).is_some() {
                return Err(error!("it is given twice"));
            }
            let (resource, wanted) = resource::build(entry, self.0, room)?;
            room -= resource.bytes.len();
            let holder = resources.insert(name, resource);
            addresses.extend(wanted.into_iter().map(|(offset, target)| (holder, offset, target)));
            Ok(())
        });
        keyed(map, "resources", each)?;
        for (holder, offset, name) in addresses {
            let missing = || {
                de::Error::custom(format_args!(
                    "resources: {}: there is no resource {name:?}",
                    resources.name(holder)
                ))
            };
            let target = resources.id(&name).ok_or_else(missing)?;
            resources.write_address(holder, offset, target, false);
            file.pointed_at.push(name);
        }
        Ok(())
    }
}
