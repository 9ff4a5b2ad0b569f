//! Where a root signature binds a descriptor, and which of its ranges collide.

use std::fmt;

use super::{ParameterKind, Registers, RootFlags, RootSignature, Visibility};
use crate::ir::{Class, Declared, Descriptor, Module, Stage};
use crate::scan::Scan;

/// How a descriptor's first element is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum RootPlace {
    /// `offset` counts descriptors from the start of the table.
    Table {
        parameter: usize,
        offset: u32,
    },
    Constants {
        parameter: usize,
        words: u32,
    },
    Descriptor {
        parameter: usize,
    },
    StaticSampler {
        index: usize,
    },
    /// Indexed straight from the heap.
    Heap,
}

impl fmt::Display for RootPlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Table { parameter, offset } => write!(f, "table {parameter} + {offset}"),
            Self::Constants { parameter, words } => {
                write!(f, "constants {parameter} ({words} words)")
            }
            Self::Descriptor { parameter } => write!(f, "root descriptor {parameter}"),
            Self::StaticSampler { index } => write!(f, "static sampler {index}"),
            Self::Heap => f.write_str("heap"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Uncovered {
    #[error("is not covered by the root signature")]
    Missing,
    #[error("runs past the end of its range in {0}")]
    Partly(RootPlace),
    #[error("is in {0}, which the stage cannot see")]
    Invisible(RootPlace),
    #[error("is indexed directly, which the root signature's flags do not allow")]
    HeapNotIndexed,
}

/// Two places that bind one register for one stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overlap {
    /// The first register that they share.
    pub register: Registers,
    pub places: [RootPlace; 2],
}

impl fmt::Display for Overlap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Registers { class, first, space, .. }, [one, other]) = (self.register, self.places);
        write!(f, "{}{first} in space {space} is bound by both {one} and {other}", class.letter())
    }
}

#[derive(Clone, Copy)]
struct Bound {
    registers: Registers,
    visibility: Visibility,
    place: RootPlace,
}

impl Bound {
    /// One past its last register.
    fn end(&self) -> u64 {
        self.registers
            .count
            .map_or(u64::MAX, |count| u64::from(self.registers.first) + u64::from(count))
    }

    fn place_of(&self, register: u32) -> RootPlace {
        match self.place {
            RootPlace::Table { parameter, offset } => RootPlace::Table {
                parameter,
                offset: offset.wrapping_add(register - self.registers.first),
            },
            place => place,
        }
    }
}

impl RootSignature {
    fn bounds(&self) -> Vec<Bound> {
        let mut bounds = Vec::new();
        for (parameter, data) in self.parameters.iter().enumerate() {
            let mut add = |registers, place| {
                bounds.push(Bound { registers, visibility: data.visibility, place })
            };
            match data.kind {
                ParameterKind::Table(ref ranges) => {
                    ranges.iter().for_each(|range| {
                        add(range.registers, RootPlace::Table { parameter, offset: range.offset })
                    });
                }
                ParameterKind::Constants { register, words } => {
                    add(register, RootPlace::Constants { parameter, words })
                }
                ParameterKind::Descriptor { register, .. } => {
                    add(register, RootPlace::Descriptor { parameter })
                }
            }
        }
        for (index, sampler) in self.samplers.iter().enumerate() {
            let place = RootPlace::StaticSampler { index };
            bounds.push(Bound {
                registers: sampler.register,
                visibility: sampler.visibility,
                place,
            });
        }
        bounds.sort_by_key(|bound| {
            (bound.registers.class, bound.registers.space, bound.registers.first)
        });
        bounds
    }

    fn shows(&self, visibility: Visibility, stage: Option<Stage>) -> bool {
        let (own, denial) = match stage {
            Some(Stage::Vertex) => (Visibility::Vertex, RootFlags::DENY_VERTEX_SHADER_ROOT_ACCESS),
            Some(Stage::Hull) => (Visibility::Hull, RootFlags::DENY_HULL_SHADER_ROOT_ACCESS),
            Some(Stage::Domain) => (Visibility::Domain, RootFlags::DENY_DOMAIN_SHADER_ROOT_ACCESS),
            Some(Stage::Geometry) => {
                (Visibility::Geometry, RootFlags::DENY_GEOMETRY_SHADER_ROOT_ACCESS)
            }
            Some(Stage::Pixel) => (Visibility::Pixel, RootFlags::DENY_PIXEL_SHADER_ROOT_ACCESS),
            Some(Stage::Amplification) => {
                (Visibility::Amplification, RootFlags::DENY_AMPLIFICATION_SHADER_ROOT_ACCESS)
            }
            Some(Stage::Mesh) => (Visibility::Mesh, RootFlags::DENY_MESH_SHADER_ROOT_ACCESS),
            _ => (Visibility::All, RootFlags::empty()),
        };
        (visibility == Visibility::All || visibility == own) && !self.flags.intersects(denial)
    }

    /// A function from a descriptor of a shader of this stage to its place.
    pub fn locator(
        &self,
        stage: Option<Stage>,
    ) -> impl Fn(&Descriptor) -> Result<RootPlace, Uncovered> {
        let bounds = self.bounds();
        // For a seen and for an unseen stage: each bound's furthest-reaching one so far in its space.
        let reaches = [true, false].map(|seen| {
            let mut reach: Vec<(u32, Bound)> = Vec::new();
            for &bound in bounds.iter().filter(|bound| self.shows(bound.visibility, stage) == seen)
            {
                let same_space = |last: &Bound| {
                    (last.registers.class, last.registers.space)
                        == (bound.registers.class, bound.registers.space)
                };
                let further = reach
                    .last()
                    .map(|last| last.1)
                    .filter(|last| same_space(last) && last.end() > bound.end());
                reach.push((bound.registers.first, further.unwrap_or(bound)));
            }
            reach
        });
        move |descriptor| {
            let Descriptor { class, space, register, .. } = *descriptor;
            if descriptor.declared.contains(Declared::HEAP) {
                let flag = match class {
                    Class::Sampler => RootFlags::SAMPLER_HEAP_DIRECTLY_INDEXED,
                    _ => RootFlags::CBV_SRV_UAV_HEAP_DIRECTLY_INDEXED,
                };
                return if self.flags.contains(flag) {
                    Ok(RootPlace::Heap)
                } else {
                    Err(Uncovered::HeapNotIndexed)
                };
            }
            let [seen, unseen] = reaches.each_ref().map(|reach| {
                let after = reach.partition_point(|(first, bound)| {
                    (bound.registers.class, bound.registers.space, *first)
                        <= (class, space, register)
                });
                let holds = |bound: &Bound| {
                    (bound.registers.class, bound.registers.space) == (class, space)
                        && bound.end() > register.into()
                };
                reach[..after].last().map(|last| last.1).filter(holds)
            });
            // How much of an unbounded array is used is not known, so its first element decides.
            let end = u64::from(register) + u64::from(descriptor.count.unwrap_or(1));
            match (seen, unseen) {
                (Some(bound), _) if bound.end() >= end => Ok(bound.place_of(register)),
                (Some(bound), _) => Err(Uncovered::Partly(bound.place_of(register))),
                (None, Some(bound)) => Err(Uncovered::Invisible(bound.place_of(register))),
                (None, None) => Err(Uncovered::Missing),
            }
        }
    }

    /// Whether it binds every descriptor that a shader uses.
    pub fn covers(&self, module: &Module, scan: &Scan, stage: Option<Stage>) -> bool {
        let locate = self.locator(stage);
        module.descriptor_ids().all(|id| scan.access(id).is_empty() || locate(&module[id]).is_ok())
    }

    /// Each range that starts inside an earlier one which some stage also sees.
    pub fn overlaps(&self) -> Vec<Overlap> {
        let mut overlaps = Vec::new();
        let space = |bound: &Bound| (bound.registers.class, bound.registers.space);
        for bounds in self.bounds().chunk_by(|one, other| space(one) == space(other)) {
            let mut furthest: [Option<Bound>; 8] = [None; 8];
            for bound in bounds.iter().filter(|bound| bound.registers.count != Some(0)) {
                let first = bound.registers.first;
                let shared = |other: &&Bound| {
                    let stages = [bound.visibility, other.visibility];
                    (stages[0] == stages[1] || stages.contains(&Visibility::All))
                        && other.end() > first.into()
                };
                if let Some(other) = furthest.iter().flatten().find(shared) {
                    overlaps.push(Overlap {
                        register: bound.registers,
                        places: [other.place_of(first), bound.place],
                    });
                }
                let own = &mut furthest[bound.visibility as usize];
                *own = own.filter(|other| other.end() > bound.end()).or(Some(*bound));
            }
        }
        overlaps
    }
}
