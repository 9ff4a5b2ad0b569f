//! Finds the SPIR-V that a translator dumped for a source, by the names that translators use.
//!
//! | Producer | Source | SPIR-V |
//! |---|---|---|
//! | vkd3d-proton, DXVK | `H.dxbc`, `H.dxil`, `fs.H.dxbc`, `VS_H.dxbc` | the same with `.spv` |
//! | vkd3d-proton, libraries | `H.lib.dxil` | `H.lib.EXPORT.spv` |
//! | vkd3d | `vkd3d-shader-H-source.dxbc` | `vkd3d-shader-H-target.spv` |
//! | build scripts | `blur.comp` | `blur.comp.spv` |

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

/// The suffixes of sources, the compiled ones first: that is what a translator was given.
const SOURCES: [&str; 15] = [
    "dxil", "dxbc", "cso", "sm3_dxbc", "d3dbc", "dksh", "tgsi", "hlsl", "glsl", "vert", "tesc",
    "tese", "geom", "frag", "comp",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pair {
    pub source: PathBuf,
    pub spirv: PathBuf,
    /// The library's entry point that this module is of.
    pub entry: Option<String>,
}

/// The pairs among some files.
#[derive(Clone, Debug, Default)]
pub struct Pairs {
    pub all: Vec<Pair>,
    by_path: FxHashMap<PathBuf, usize>,
}

/// A file's folder, and the part of its name that its partner shares.
type Key<'a> = (&'a Path, &'a str);

fn split(path: &Path) -> Option<(&Path, &str, &str)> {
    let (stem, suffix) = path.file_name()?.to_str()?.rsplit_once('.')?;
    Some((path.parent()?, stem, suffix))
}

/// `vkd3d-shader-H` of a name that vkd3d gave; any other as it is.
fn without_role(stem: &str) -> &str {
    const PREFIX: &str = "vkd3d-shader-";
    let hash = stem.strip_prefix(PREFIX).and_then(|rest| rest.find('-'));
    hash.map_or(stem, |length| &stem[..PREFIX.len() + length])
}

impl Pairs {
    pub fn new<'a>(paths: impl Iterator<Item = &'a Path> + Clone) -> Self {
        let mut sources = FxHashMap::<Key, (usize, &Path)>::default();
        for path in paths.clone() {
            let Some((folder, stem, suffix)) = split(path) else { continue };
            let Some(rank) = SOURCES.iter().position(|known| known.eq_ignore_ascii_case(suffix))
            else {
                continue;
            };
            for name in [Some(without_role(stem)), path.file_name().and_then(|name| name.to_str())]
                .into_iter()
                .flatten()
            {
                let best = sources.entry((folder, name)).or_insert((rank, path));
                *best = (*best).min((rank, path));
            }
        }
        let pair = |spirv: &Path| {
            let (folder, stem, _) =
                split(spirv).filter(|(.., suffix)| suffix.eq_ignore_ascii_case("spv"))?;
            let export = stem.find(".lib.").map(|at| (&stem[..at + 4], &stem[at + 5..]));
            let (name, entry) = export.map_or((without_role(stem), None), |(name, export)| {
                (name, Some(export.to_owned()))
            });
            Some(Pair {
                source: sources.get(&(folder, name))?.1.into(),
                spirv: spirv.into(),
                entry,
            })
        };
        let all: Vec<Pair> = paths.filter_map(pair).collect();
        let ends =
            all.iter().enumerate().rev().flat_map(|(index, pair)| {
                [(pair.source.clone(), index), (pair.spirv.clone(), index)]
            });
        Self { by_path: ends.collect(), all }
    }

    /// Those among the files in the same folder as `path`, spelled as `path` spells that folder.
    pub fn beside(path: &Path) -> Self {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let entries =
            std::fs::read_dir(folder.unwrap_or(Path::new("."))).into_iter().flatten().flatten();
        let mut paths: Vec<_> =
            entries.map(|entry| path.with_file_name(entry.file_name())).collect();
        paths.sort();
        Self::new(paths.iter().map(PathBuf::as_path))
    }

    /// The first pair that a file belongs to, at either end.
    pub fn of(&self, path: &Path) -> Option<&Pair> {
        self.by_path.get(path).map(|&index| &self.all[index])
    }

    /// The other end of that pair.
    pub fn partner(&self, path: &Path) -> Option<&Path> {
        self.of(path).map(|pair| if pair.source == path { &*pair.spirv } else { &*pair.source })
    }
}
