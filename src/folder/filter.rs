//! Filters over the index, such as `stage:cs uav:read,typed !finding:any`.

use std::str::FromStr;

use clap::ValueEnum;

use super::Entry;
use super::entry::{Facts, Ops};
use crate::error::{Error, Result, bail, error};
use crate::front::Format;
use crate::ir::{Class, ImageAction, ImageForm, Op, Stage};

pub const FILTER_HELP: &str = "\
Every term must hold; one that starts with ! must not.
  TEXT             the path contains it
  stage:cs         vs hs ds gs ps cs as ms rt lib
  format:dxil      dxbc dxil spirv maxwell tgsi glsl hlsl
  model:6_6        the model contains it
  uav:read,typed   one cbv, srv, uav, sampler, combined or any descriptor is all of: any read write
                   atomic counter comparison unused typed texture raw structured array unbounded
                   heap ordered
  op:sample        sample gather atomic wave derivative discard barrier ray, or part of an IR name
  finding:any      any, or part of a finding's name
  error:any        any, or part of the message
  root:uncovered   covered or uncovered, by its own root signature or the one given
  pair:any         it has a partner";

#[derive(Clone, Debug)]
enum Term {
    Path(String),
    Stage(Stage),
    Format(Format),
    Model(String),
    Descriptor(Option<Class>, Facts),
    Op(Ops),
    /// For these two, an empty text is any.
    Finding(String),
    Error(String),
    Covered(bool),
    Paired,
}

/// Terms, each with whether it must hold. The empty filter passes everything.
#[derive(Clone, Debug, Default)]
pub struct Filter(Vec<(Term, bool)>);

impl FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let term = |word: &str| {
            let word = word.to_lowercase();
            let negated = word.strip_prefix('!');
            let term = term(negated.unwrap_or(&word))
                .map_err(|fault| error!("filter {word:?}: {}", fault.message()))?;
            Ok((term, negated.is_none()))
        };
        text.split_whitespace().map(term).collect::<Result<_>>().map(Self)
    }
}

fn choice<T: ValueEnum>(value: &str) -> Result<T> {
    T::from_str(value, true).map_err(|_| {
        let values = T::value_variants().iter().filter_map(T::to_possible_value);
        error!(
            "it must be one of {}",
            values.map(|value| value.get_name().to_owned()).collect::<Vec<_>>().join(" ")
        )
    })
}

fn term(word: &str) -> Result<Term> {
    let Some((key, value)) = word.split_once(':') else { return Ok(Term::Path(word.into())) };
    let text = if value == "any" { String::new() } else { value.to_owned() };
    let classes = [Class::Cbv, Class::Srv, Class::Uav, Class::Sampler, Class::Combined];
    let class = classes.into_iter().find(|class| class.name() == key);
    Ok(match (key, value) {
        ("stage", _) => Term::Stage(choice(value)?),
        ("format", _) => Term::Format(choice(value)?),
        ("model", _) => Term::Model(text.replace('.', "_")),
        ("op", _) => Term::Op(ops(value)?),
        ("finding", _) => Term::Finding(text),
        ("error", _) => Term::Error(text),
        ("root", "covered" | "uncovered") => Term::Covered(value == "covered"),
        ("root", _) => bail!("it must be covered or uncovered"),
        ("pair", "any") => Term::Paired,
        ("pair", _) => bail!("it must be pair:any"),
        _ if class.is_some() || key == "any" => {
            Term::Descriptor(class, value.split(',').map(fact).collect::<Result<_>>()?)
        }
        _ => bail!(
            "the keys are stage format model cbv srv uav sampler combined any op finding error root pair"
        ),
    })
}

fn fact(name: &str) -> Result<Facts> {
    match name {
        "any" => Ok(Facts::empty()),
        "written" => Ok(Facts::WRITE),
        _ => Facts::from_name(&name.to_uppercase()).ok_or_else(|| {
            let names: Vec<_> =
                Facts::all().iter_names().map(|(name, _)| name.to_lowercase()).collect();
            error!("a descriptor can be any {}", names.join(" "))
        }),
    }
}

fn ops(name: &str) -> Result<Ops> {
    let action = |op| ImageForm::of(op).map(|form| form.action);
    let belongs = |&op: &Op| match name {
        "sample" => {
            matches!(action(op), Some(ImageAction::SampleImplicit | ImageAction::SampleExplicit))
        }
        "wave" => op.name().starts_with("GroupNonUniform"),
        "derivative" => (Op::DPdx..=Op::FwidthCoarse).contains(&op),
        "discard" => {
            matches!(op, Op::DemoteToHelperInvocation | Op::Kill | Op::TerminateInvocation)
        }
        "ray" => (Op::TraceRayKHR..=Op::RayQueryGetIntersectionWorldToObjectKHR).contains(&op),
        _ => op.name().to_lowercase().contains(name),
    };
    let ops: Ops = Op::ALL.iter().copied().filter(belongs).collect();
    if ops == Ops::default() { Err(error!("no operation has that in its name")) } else { Ok(ops) }
}

impl Filter {
    pub fn passes(&self, entry: &Entry) -> bool {
        self.0.iter().all(|(term, wanted)| holds(term, entry) == *wanted)
    }
}

fn holds(term: &Term, entry: &Entry) -> bool {
    let has = |text: &str, part: &str| text.to_lowercase().contains(part);
    match term {
        Term::Path(part) => has(&entry.path.to_string_lossy(), part),
        Term::Stage(stage) => entry.stage == Some(*stage),
        Term::Format(format) => entry.format == Some(*format),
        Term::Model(part) => {
            entry.model.as_ref().is_some_and(|model| has(&model.replace('.', "_"), part))
        }
        Term::Descriptor(class, wanted) => entry.facts.iter().any(|(found, facts)| {
            class.is_none_or(|class| class == *found) && facts.contains(*wanted)
        }),
        Term::Op(ops) => entry.ops.meets(ops),
        Term::Finding(part) => entry.findings.iter().any(|name| name.contains(part)),
        Term::Error(part) => entry.error.as_ref().is_some_and(|error| has(error, part)),
        Term::Covered(covered) => entry.covered == Some(*covered),
        Term::Paired => entry.partner.is_some(),
    }
}
