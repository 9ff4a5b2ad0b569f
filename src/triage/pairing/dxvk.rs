//! Pairs DXVK 3's push data: indexes into its sampler heap, and addresses of buffers and counters.
//! Its other descriptors are named after their registers.

use rspirv::spirv::Decoration;

use super::binder::{Resources, Route, Span, Target};
use super::fill::{self, Content, Fill};
use super::{Paired, Problem, Unpaired, plain};
use crate::ir::{Class, TypeDef};

/// The member that caps a hull shader's factors. Direct3D's own cap is 64.
const TESSELLATION_LIMIT: &str = "maxTessFactor";

/// A member of the push data that code reads.
struct Member<'a> {
    name: &'a str,
    offset: u32,
}

fn members<'a>(problem: &Problem<'a>) -> Option<Vec<Member<'a>>> {
    let (other, module) = (&problem.other, problem.other.module);
    let variable = other.push?;
    let block = module.pointer_type(variable)?.1;
    let TypeDef::Struct(_) = module.types[block] else { return None };
    let read = other.chains(variable).map(|chain| module.constant_bits(module.args(chain).nth(1)?));
    let mut read = read.collect::<Option<Vec<_>>>()?;
    read.sort_unstable();
    read.dedup();
    let member = |index: u64| {
        let index = Some(index as u32);
        let name = other.lookup.name(module, block, index).unwrap_or_default();
        let offset = other.lookup.decoration(module, block, index, Decoration::Offset);
        Some(Member { name, offset: offset.filter(|&offset| offset < 4096)? })
    };
    read.into_iter().map(member).collect()
}

/// What a member holds, each with its byte. Where a driver has no 16-bit push constants, two
/// samplers share a word, and a name such as `s0_s1`.
fn targets(problem: &Problem, member: &Member) -> Option<Vec<(u32, Target)>> {
    if let Some(target) = problem.register_named(member.name) {
        return Some(vec![(member.offset, target)]);
    }
    let halves = (member.offset..).step_by(2).zip(member.name.split('_').take(2));
    let sampler = |(offset, name)| {
        let target = problem.register_named(name)?;
        (problem.source.module[target.id].class == Class::Sampler).then_some((offset, target))
    };
    halves.filter(|half| half.1 != "sPad").map(sampler).collect()
}

/// `None` if the module has no such push data.
pub fn pair(problem: &Problem) -> Option<Paired<Resources>> {
    let members = members(problem)?;
    members
        .iter()
        .any(|member| member.name == TESSELLATION_LIMIT || targets(problem, member).is_some())
        .then(|| with_push_data(problem, &members))
}

fn with_push_data(problem: &Problem, members: &[Member]) -> Paired<Resources> {
    let mut resources = Resources::new(problem);
    resources.push_constants = fill::ROOT.into();
    let mut samplers = Vec::new();
    for member in members {
        if member.name == TESSELLATION_LIMIT {
            resources.fills.push(Fill::word(fill::ROOT, member.offset, 64f32.to_bits()));
            continue;
        }
        let Some(targets) = targets(problem, member) else {
            let name = member.name;
            return Err(Unpaired::new(format_args!(
                "its push data {name:?} is state that the source lacks"
            )));
        };
        for (offset, target) in targets {
            let own = &problem.source.module[target.id];
            if own.is_array() {
                return Err(Unpaired::new(format_args!(
                    "the array {} is in push data",
                    own.slot()
                )));
            }
            let (content, what) = if own.class == Class::Sampler {
                let start = samplers.len() as u16 + 1;
                samplers.push(Span { start: start.into(), count: 1, target });
                (Content::Bytes(start.to_le_bytes().into()), "an index")
            } else {
                (Content::Address(target), "an address")
            };
            resources.fills.push(Fill { buffer: fill::ROOT, offset, content });
            resources.places.push((target, format!("{what} at byte {offset} of the push data")));
        }
    }
    for (theirs, _) in problem.other.used().filter(|it| it.1.name == "sampler_heap") {
        resources.routes[theirs.index()] = Route::Heap { base: 0, spans: samplers.clone() };
    }
    let mut resources = plain::pair(problem, resources)?;
    resources.by = "DXVK's register names and push data".into();
    Ok(resources)
}
