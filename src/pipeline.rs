//! The one list of steps, and a translation that goes through them one at a time.

use std::borrow::{BorrowMut, Cow};

use crate::back::{self, Code, Output};
use crate::error::{Error, Place, Result, bail, error};
use crate::front::{Format, Shader};
use crate::ir::{self, Module};
use crate::passes;
use crate::profile::{Api, Profile};
use crate::root_signature::RootSignature;
use crate::scan::Scan;
use crate::spare::{self, Spare};

/// What a shader is translated to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    #[default]
    Spirv,
    Tgsi,
}

/// How to translate. The default gives SPIR-V for Vulkan 1.3, with every entry point.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    pub profile: Profile,
    pub target: Target,
    /// The input's format, in place of recognising it.
    pub format: Option<Format>,
    /// The one entry point to keep.
    pub entry: Option<String>,
    /// One to use in place of the shader's own. It does not change the translation.
    pub root_signature: Option<RootSignature>,
    /// Whether the output lists where each instruction came from.
    pub links: bool,
    /// Whether the IR is verified after each step. A debug build always does so.
    pub verify: bool,
}

impl Options {
    /// The profile as the target needs it: TGSI is OpenGL's, whatever the profile says.
    #[inline]
    pub fn target_profile(&self) -> Cow<'_, Profile> {
        match self.target {
            Target::Spirv => Cow::Borrowed(&self.profile),
            Target::Tgsi => Cow::Owned(Profile { api: Api::OpenGl, ..self.profile.clone() }),
        }
    }
}

/// All that exists after some step.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// Empty before `lift`.
    pub module: Module,
    /// From `scan` on.
    pub scan: Option<Scan>,
    /// From `emit` on.
    pub output: Option<Output>,
}

/// The translations that take a step: a bit for each format, in a word for each target.
#[derive(Clone, Copy)]
struct Routes(u64);

impl Routes {
    const ALL: Self = Self(u64::MAX);

    const fn from(formats: &[Format]) -> Self {
        let [first, rest @ ..] = formats else { return Self(0) };
        Self(0x1_0000_0001 << *first as u32).or(Self::from(rest))
    }

    const fn to(target: Target) -> Self {
        Self(0xffff_ffff << (32 * target as u32))
    }

    const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    const fn others(self) -> Self {
        Self(!self.0)
    }

    fn contain(self, format: Format, target: Target) -> bool {
        self.0 >> (32 * target as u32 + format as u32) & 1 != 0
    }
}

pub struct Step {
    pub name: &'static str,
    pub summary: &'static str,
    applies: Routes,
    run: fn(&dyn Shader, &Options, &mut Snapshot) -> Result<()>,
}

static STEPS: &[Step] = &[
    Step {
        name: "decode",
        summary: "reads the file into a listing",
        applies: Routes::ALL,
        run: |shader, _, _| shader.fault().cloned().map_or(Ok(()), Err),
    },
    Step {
        name: "lift",
        summary: "spells out each source instruction in the IR",
        applies: Routes::ALL,
        run: |shader, options, state| {
            shader.lift(&options.target_profile(), &mut state.module)?;
            options
                .entry
                .iter()
                .try_for_each(|name| passes::entry::keep_only(&mut state.module, name))
        },
    },
    Step {
        name: "inline",
        summary: "replaces each call by the body of its function",
        applies: Routes::to(Target::Tgsi),
        run: |_, _, state| passes::inline::run(&mut state.module),
    },
    Step {
        name: "split",
        summary: "accesses small local composites whole, so that they can become values",
        applies: Routes::from(&[Format::Spirv, Format::Glsl, Format::Hlsl]),
        run: |_, _, state| {
            passes::split::run(&mut state.module);
            Ok(())
        },
    },
    Step {
        name: "ssa",
        summary: "replaces registers and variables by values, with phis where paths meet",
        applies: Routes::ALL,
        run: |_, _, state| {
            passes::ssa::run(&mut state.module);
            Ok(())
        },
    },
    Step {
        name: "recover",
        summary: "traces addresses and handles back to the buffers and images that they stand for",
        applies: Routes::from(&[Format::Maxwell]),
        run: |_, _, state| passes::recover::run(&mut state.module),
    },
    Step {
        name: "scan",
        summary: "finds what is done with each descriptor, and chooses its type and binding",
        applies: Routes::ALL,
        run: |_, options, state| {
            let scan = state.scan.get_or_insert_with(Scan::default);
            scan.compute(&state.module, &options.target_profile())
                .inspect_err(|_| state.scan = None)
        },
    },
    Step {
        name: "types",
        summary: "recovers floats from the raw bits of registers",
        applies: Routes::from(&[Format::Dxbc, Format::Maxwell, Format::Tgsi]),
        run: |_, _, state| {
            passes::types::run(&mut state.module);
            Ok(())
        },
    },
    Step {
        name: "simplify",
        summary: "folds constants, merges twins and removes what nothing uses",
        applies: Routes::ALL,
        run: |_, _, state| {
            passes::simplify::run(&mut state.module);
            Ok(())
        },
    },
    Step {
        name: "resources",
        summary: "gives each descriptor its variable, binding and decorations",
        applies: Routes::from(&[Format::Spirv]).others(),
        run: |_, _, state| {
            passes::resources::run(&mut state.module, state.scan.get_or_insert_default())
        },
    },
    Step {
        name: "structure",
        summary: "gives every branch and loop the merge block that SPIR-V demands",
        applies: Routes::to(Target::Tgsi).or(Routes::from(&[
            Format::Dxil,
            Format::Maxwell,
            Format::Hlsl,
        ])),
        run: |_, _, state| passes::structure::run(&mut state.module),
    },
    Step {
        name: "emit",
        summary: "writes SPIR-V",
        applies: Routes::to(Target::Spirv),
        run: |_, options, state| {
            state.output =
                Some(back::spirv::emit(&state.module, options.profile.api, options.links)?);
            Ok(())
        },
    },
    Step {
        name: "unssa",
        summary: "replaces each phi by a variable that its predecessors write",
        applies: Routes::to(Target::Tgsi),
        run: |_, _, state| {
            passes::unssa::run(&mut state.module);
            Ok(())
        },
    },
    Step {
        name: "emit",
        summary: "writes TGSI",
        applies: Routes::to(Target::Tgsi),
        run: |_, options, state| {
            let (output, assumptions) = back::tgsi::emit(&state.module, options.links)?;
            state.module.assumptions.extend(assumptions);
            state.output = Some(output);
            Ok(())
        },
    },
];

/// The steps from a format to a target, in order.
pub fn steps(format: Format, target: Target) -> impl Iterator<Item = &'static Step> + Clone {
    STEPS.iter().filter(move |step| step.applies.contain(format, target))
}

/// The code and the assumptions alone, which leaves the IR's memory to the thread's next shader.
pub fn output(shader: &dyn Shader, options: &Options) -> Result<(Code, Vec<String>)> {
    thread_local!(static SPARE: Spare<Snapshot> = const { Spare::new() });
    let mut state = spare::take(&SPARE);
    let mut translation = Translation::with_state(shader, options, &mut *state);
    let code = std::mem::replace(&mut translation.finish()?.code, Code::Spirv(Vec::new()));
    let assumptions = state.module.assumptions.drain(..).map(|assumed| assumed.text).collect();
    let size = state.module.value_bound().max(shader.rows());
    state.module.clear();
    state.output = None;
    spare::keep(&SPARE, size, state);
    Ok((code, assumptions))
}

/// A shader on its way through the steps.
#[derive(Clone)]
pub struct Translation<'a, State = Snapshot> {
    shader: &'a dyn Shader,
    options: &'a Options,
    format: Format,
    /// The index in `STEPS` after the last one run.
    next: usize,
    verifies: bool,
    /// After a step that failed, as far as that step got.
    pub state: State,
}

impl<'a> Translation<'a> {
    pub fn new(shader: &'a dyn Shader, options: &'a Options) -> Self {
        Self::with_state(shader, options, Snapshot::default())
    }
}

impl<'a, State: BorrowMut<Snapshot>> Translation<'a, State> {
    fn with_state(shader: &'a dyn Shader, options: &'a Options, state: State) -> Self {
        let verifies = options.verify || cfg!(debug_assertions);
        Self { shader, options, format: shader.format(), next: 0, verifies, state }
    }

    /// Runs the next step and returns it, or `None` after the last. An error ends the translation.
    #[inline]
    pub fn advance(&mut self) -> Result<Option<&'static Step>> {
        self.advance_then(|| {})
    }

    /// Like [`advance`](Self::advance), and calls `done` before the step's result is verified, so
    /// that the step can be timed alone.
    #[inline]
    pub fn advance_then(&mut self, done: impl FnOnce()) -> Result<Option<&'static Step>> {
        let (format, target) = (self.format, self.options.target);
        let mut rest = STEPS.iter().enumerate().skip(self.next);
        let Some((index, step)) = rest.find(|(_, step)| step.applies.contain(format, target))
        else {
            return Ok(None);
        };
        self.next = STEPS.len();
        (step.run)(self.shader, self.options, self.state.borrow_mut())
            .map_err(|error| self.placed(error))?;
        done();
        if self.verifies {
            self.verify(step)?;
        }
        self.next = index + 1;
        Ok(Some(step))
    }

    /// Runs up to and including the step of this name.
    pub fn run_through(&mut self, name: &str) -> Result<()> {
        let steps = steps(self.shader.format(), self.options.target);
        if steps.clone().all(|step| step.name != name) {
            let names: Vec<_> = steps.map(|step| step.name).collect();
            bail!("there is no step {name:?}; this shader has {}", names.join(", "));
        }
        while self.advance()?.is_some_and(|step| step.name != name) {}
        Ok(())
    }

    /// Runs all remaining steps.
    pub fn finish(&mut self) -> Result<&mut Output> {
        while self.advance()?.is_some() {}
        self.state.borrow_mut().output.as_mut().ok_or_else(|| Error::new("an earlier step failed"))
    }

    #[inline(never)]
    fn verify(&mut self, step: &Step) -> Result<()> {
        if matches!(step.name, "decode" | "scan" | "emit") {
            return Ok(());
        }
        let Err(fault) = ir::verify(&self.state.borrow().module) else { return Ok(()) };
        if step.name == "lift" && self.shader.format() == Format::Spirv {
            // Invalid modules are what people bring. No later step can be blamed for one.
            self.verifies = false;
            return Ok(());
        }
        let error = error!("the IR is invalid after {}: {}", step.name, fault.message());
        Err(self.placed(error.in_row(fault.origin())))
    }

    /// Gives an error the place in the file of the row that it names.
    pub fn placed(&self, error: Error) -> Error {
        match error.origin().row().filter(|&row| row < self.shader.rows()) {
            Some(row) if self.shader.format().is_text() => {
                let line = self.shader.source_line(row).map_or(row + 1, |line| line.line as usize);
                error.at(Place::Line { line, column: 1 })
            }
            Some(row) => error.at_byte(self.shader.offset(row)),
            None => error,
        }
    }
}
