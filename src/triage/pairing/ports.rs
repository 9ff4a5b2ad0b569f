//! Gives the other module's stage inputs and outputs the ports of the source's.
//!
//! Locations are the interface of GLSL, TGSI, Maxwell and SPIR-V, so they stay. Direct3D links
//! stages by semantic, and each translator has its own way of numbering those.

use std::collections::BTreeSet;

use rspirv::spirv::BuiltIn;

use super::{Match, Paired, Unpaired};
use crate::exec::{Lead, Port, Program, Varying};
use crate::front::{Format, Shader};
use crate::ir::Stage;

/// Added to the location of a variable that stands for nothing, where it would be in the way.
const ASIDE: u32 = 1 << 16;

#[derive(Default)]
pub struct Moves {
    pub moved: Vec<Match>,
    pub ignored: Vec<Port>,
    pub has_views: bool,
}

pub fn pair(shader: &dyn Shader, source: &Program, other: &mut Program) -> Paired<Moves> {
    let mut moves = Moves { has_views: true, ..Moves::default() };
    let size = Port::built_in(BuiltIn::PointSize, 0);
    moves.ignored.extend(source.outputs.iter().all(|lead| lead.port != size).then_some(size));
    if !matches!(shader.format(), Format::Dxbc | Format::Dxil | Format::Hlsl) {
        return Ok(moves);
    }
    let amd = Varying::BuiltIn(BuiltIn::BaryCoordNoPerspAMD)
        ..=Varying::BuiltIn(BuiltIn::BaryCoordPullModelAMD);
    if let Some(lead) = other.inputs.iter().find(|lead| amd.contains(&lead.port.varying)) {
        let built_in = lead.port.varying;
        return Err(Unpaired::new(format_args!(
            "{built_in} cannot be derived from SV_Barycentrics"
        )));
    }
    // Without view instancing in the pipeline, a translator makes `SV_ViewID` a constant.
    let view = Port::built_in(BuiltIn::ViewIndex, 0);
    let reads_view = |program: &Program| program.inputs.iter().any(|lead| lead.port == view);
    if reads_view(source) && !reads_view(other) {
        moves.has_views = false;
        moves.moved.push(Match { source: format!("input {view}"), other: "always 0".into() });
    }
    moves.file("input", &source.inputs, &mut other.inputs)?;
    if source.stage == Stage::Pixel {
        second_source(&source.outputs, &mut other.outputs);
    } else {
        moves.file("output", &source.outputs, &mut other.outputs)?;
    }
    let aside = |port: &Port| location(*port).is_some_and(|location| location >= ASIDE);
    moves.ignored.extend(other.outputs.iter().map(|lead| lead.port).filter(aside));
    Ok(moves)
}

/// Only the pipeline says whether `SV_Target1` is the second source of blending.
fn second_source(own: &[Lead], theirs: &mut [Lead]) {
    let spellings = [Varying::SecondSource(0), Varying::Location(1)];
    let spelling = |lead: &Lead| Some(lead.port.varying).filter(|it| spellings.contains(it));
    if let Some(varying) = own.iter().find_map(spelling) {
        theirs
            .iter_mut()
            .filter(|lead| spelling(lead).is_some())
            .for_each(|it| it.port.varying = varying);
    }
}

fn location(port: Port) -> Option<u32> {
    match port.varying {
        Varying::Location(location) | Varying::Patch(location) => Some(location),
        _ => None,
    }
}

fn is_patch(lead: &Lead) -> bool {
    matches!(lead.port.varying, Varying::Patch(_))
}

fn shifted(port: Port, by: u32) -> Port {
    let varying = match port.varying {
        Varying::Location(location) => Varying::Location(location.wrapping_add(by)),
        Varying::Patch(location) => Varying::Patch(location.wrapping_add(by)),
        varying => varying,
    };
    Port { varying, ..port }
}

/// The semantic and its index in `TEXCOORD1`, dxil-spirv's `TEXCOORD_1` and DXC's
/// `in.var.TEXCOORD1`.
fn semantic(name: &str) -> (String, u32) {
    let name = name.strip_prefix("in.var.").or(name.strip_prefix("out.var.")).unwrap_or(name);
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    (stem.trim_end_matches('_').to_ascii_uppercase(), name[stem.len()..].parse().unwrap_or(0))
}

/// Whether vkd3d or DXVK named a variable after its register.
fn is_register(name: &str) -> bool {
    let rest = ["vpc", "opc", "v", "o"].into_iter().find_map(|letters| name.strip_prefix(letters));
    rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// The leads of each variable.
fn variables(leads: &[Lead]) -> impl Iterator<Item = &[Lead]> {
    leads.chunk_by(|a, b| (a.variable, &a.name) == (b.variable, &b.name))
}

/// The scalars of a variable's first vertex.
fn width(leads: &[Lead]) -> u32 {
    leads.iter().filter(|lead| lead.row == leads[0].row).count() as u32
}

/// The ports of one of the other's located variables, if the source has its semantic.
fn by_semantic(own: &[Lead], all_theirs: &[Lead], theirs: &[Lead]) -> Option<Vec<Port>> {
    let first = &theirs[0];
    let (wanted, start) = (semantic(&first.name), location(first.port)?);
    let is_it = |leads: &&[Lead]| {
        let (lead, found) = (&leads[0], semantic(&leads[0].name));
        let same = match lead.port.varying {
            Varying::BuiltIn(BuiltIn::ClipDistance | BuiltIn::CullDistance) => found.0 == wanted.0,
            Varying::BuiltIn(_) => found == wanted,
            _ => found == wanted && is_patch(lead) == is_patch(first),
        };
        same && lead.stream == first.stream
            && (!is_register(&first.name) || lead.name == first.name)
    };
    let mut found = variables(own).filter(|_| !wanted.0.is_empty()).filter(is_it);
    let home = found.next().filter(|_| found.next().is_none())?[0].port;
    let Some(home_start) = location(home) else {
        // The distances of all semantic indexes follow one another in one array.
        let is_earlier = |leads: &&[Lead]| {
            let other = semantic(&leads[0].name);
            other.0 == wanted.0 && other.1 < wanted.1 && leads[0].stream == first.stream
        };
        let before: u32 = variables(all_theirs).filter(is_earlier).map(width).sum();
        let components = (before..before + width(theirs)).cycle().take(theirs.len());
        return Some(components.map(|component| Port { component, ..home }).collect());
    };
    let moved = |lead: &Lead| {
        let component =
            lead.port.component.wrapping_sub(first.port.component).wrapping_add(home.component);
        Port { component, ..shifted(lead.port, home_start.wrapping_sub(start)) }
    };
    Some(theirs.iter().map(moved).collect())
}

/// What to add to the locations of patch constants that have no names. Translators put them after
/// the control point, but count its registers differently.
fn patch_shift(own: &[Lead], theirs: &[&Lead]) -> Option<u32> {
    let locations = |leads: &mut dyn Iterator<Item = &Lead>| -> BTreeSet<u32> {
        leads.filter(|lead| is_patch(lead)).filter_map(|lead| location(lead.port)).collect()
    };
    let (own, theirs) = (locations(&mut own.iter()), locations(&mut theirs.iter().copied()));
    let Some((own_first, their_first)) = own.first().zip(theirs.first()) else { return Some(0) };
    let shift = own_first.wrapping_sub(*their_first);
    (shift == 0 || theirs.iter().map(|at| at.wrapping_add(shift)).eq(own.iter().copied()))
        .then_some(shift)
}

/// Between tessellation stages a translator may pass a built-in as a plain vector. It is then the
/// one variable of its width that the source has no location for.
fn name_plain(built_in: BuiltIn, own: &[Lead], theirs: &[Lead], named: &mut [Option<Vec<Port>>]) {
    let home = Port::built_in(built_in, 0);
    let has = |leads: &[Lead], port| leads.iter().any(|lead: &Lead| lead.port == port);
    let wanted = variables(own).find(|leads| leads[0].port == home).map(width);
    let mut spare = variables(theirs).zip(named).filter(|(leads, named)| {
        named.is_none()
            && matches!(leads[0].port.varying, Varying::Location(_))
            && leads[0].row.is_some()
            && Some(width(leads)) == wanted
            && leads.iter().all(|lead| !has(own, lead.port))
    });
    if let Some((leads, named)) =
        spare.next().filter(|_| spare.next().is_none() && !has(theirs, home))
    {
        let components = (0..width(leads)).cycle().take(leads.len());
        *named = Some(components.map(|component| Port { component, ..home }).collect());
    }
}

impl Moves {
    /// Pairs all the inputs, or all the outputs.
    fn file(&mut self, file: &str, own: &[Lead], theirs: &mut [Lead]) -> Paired<()> {
        let mut named: Vec<_> =
            variables(theirs).map(|leads| by_semantic(own, theirs, leads)).collect();
        let by_names = named.iter().any(Option::is_some);
        if !by_names {
            for built_in in [BuiltIn::Position, BuiltIn::ClipDistance, BuiltIn::CullDistance] {
                name_plain(built_in, own, theirs, &mut named);
            }
        }
        let unnamed = variables(theirs).zip(&named).filter(|it| it.1.is_none()).flat_map(|it| it.0);
        let unnamed: Vec<_> = unnamed.collect();
        let shift = match by_names {
            true => 0,
            false => patch_shift(own, &unnamed).ok_or_else(|| {
                Unpaired::new(format_args!("the patch constants that the two {file} are not alike"))
            })?,
        };
        let taken: BTreeSet<Port> = named.iter().flatten().flatten().copied().collect();
        let mut ports = Vec::with_capacity(theirs.len());
        for (leads, named) in variables(theirs).zip(named) {
            let own_ports = named.unwrap_or_else(|| {
                let shift = match leads.iter().any(|lead| taken.contains(&lead.port)) {
                    true => ASIDE,
                    false if is_patch(&leads[0]) => shift,
                    false => 0,
                };
                leads.iter().map(|lead| shifted(lead.port, shift)).collect()
            });
            if own_ports[0] != leads[0].port && location(own_ports[0]).is_none_or(|it| it < ASIDE) {
                let (source, other) = (format!("{file} {}", own_ports[0]), &leads[0]);
                self.moved
                    .push(Match { source, other: format!("{} {:?}", other.port, other.name) });
            }
            ports.extend(own_ports);
        }
        theirs.iter_mut().zip(ports).for_each(|(lead, port)| lead.port = port);
        Ok(())
    }
}
