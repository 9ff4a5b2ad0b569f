//! `run`: executes a shader and prints what it wrote.

mod json;
mod table;

use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Failure, InFile, Input, Outcome, Status, TranslationArgs, files, message, warn};
use crate::error::{Error, error};
use crate::exec::file::{self, InputsFile};
use crate::exec::{
    Aliases, Inputs, Mark, PUSH_CONSTANTS, Program, ResourceId, Run, Settings, Setup, Stop,
    StopKind,
};
use crate::front::Listing;
use crate::ir::{Module, Naming, Text};
use crate::pipeline::{Options, Snapshot, Translation};
use crate::profile::{Api, Binding};
use crate::triage::check::{self, Hazard};
use crate::vulkan::{Device, Job};

#[derive(clap::Args)]
pub struct Args {
    /// The shader, or - for standard input
    file: PathBuf,
    /// The step whose IR is run [default: the last]
    #[arg(long, value_name = "NAME")]
    step: Option<String>,
    /// Where to run it
    #[arg(long, default_value = "cpu")]
    on: Runner,
    /// The Vulkan device, by its index or a part of its name [default: the first]
    #[arg(long, value_name = "INDEX|NAME")]
    device: Option<String>,
    /// Write all the inputs that were used, generated ones included
    #[arg(long, value_name = "FILE")]
    save_inputs: Option<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    execution: ExecutionArgs,
    #[command(flatten)]
    translation: TranslationArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Runner {
    /// The interpreter
    Cpu,
    /// A driver, for compute and pixel shaders
    Vulkan,
}

// The options of every command that runs a shader. As a doc comment, this would replace their summaries.
#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Running")]
pub struct ExecutionArgs {
    /// A JSON file of resources and stage inputs; what it leaves out is generated
    #[arg(long, value_name = "FILE")]
    pub inputs: Option<PathBuf>,
    /// Give a SPIR-V binding a second name, such as u0=0.32
    #[arg(long, value_name = "NAME=SET.BINDING", value_parser = parse_bind)]
    pub bind: Vec<(Text, Binding)>,
    /// The seed of generated inputs [default: that of the inputs file, or 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Lanes in a wave: 4, 8, 16, 32, 64 or 128 [default: what the shader asks for, or 32]
    #[arg(long, value_name = "N", value_parser = parse_wave_size)]
    pub wave_size: Option<u32>,
    /// Give up when a wave has run this many operations
    #[arg(long, value_name = "N", default_value_t = Settings::default().max_steps)]
    pub max_steps: u64,
}

fn parse_bind(text: &str) -> Result<(Text, Binding), String> {
    let parts = text.split_once('=').filter(|parts| !parts.0.is_empty());
    let (name, binding) = parts.ok_or("it is not NAME=SET.BINDING, such as u0=0.32")?;
    Ok((name.into(), binding.parse()?))
}

fn parse_wave_size(text: &str) -> Result<u32, &'static str> {
    text.parse()
        .ok()
        .filter(|&size| Settings::is_wave_size(size))
        .ok_or("it is not a power of two from 4 to 128")
}

impl ExecutionArgs {
    /// The inputs file, or an empty one, with the chosen seed.
    pub fn read(&self) -> Outcome<InputsFile> {
        let mut file = match &self.inputs {
            Some(path) => {
                let folder = path.parent().unwrap_or(Path::new(""));
                let load = |name: &str| files::read(&Path::new(".").join(folder).join(name));
                InputsFile::parse(&files::read_text(path).in_file(path)?, &load).in_file(path)?
            }
            None => InputsFile::default(),
        };
        file.inputs.seed = self.seed.unwrap_or(file.inputs.seed);
        Ok(file)
    }

    pub fn aliases(&self) -> Aliases {
        let by_slot =
            self.bind.iter().map(|(name, binding)| (binding.to_string().into(), name.clone()));
        Aliases { by_slot: by_slot.collect() }
    }

    pub fn settings<'a>(&self, aliases: &'a Aliases) -> Settings<'a> {
        Settings {
            wave_size: self.wave_size,
            max_steps: self.max_steps,
            binder: aliases,
            ..Settings::default()
        }
    }
}

/// A finished run, with all that it takes to print it.
struct Report<'a> {
    listing: &'a dyn Listing,
    module: &'a Module,
    program: &'a Program,
    inputs: &'a Inputs,
    run: &'a Run,
    /// How many of the resources came from the inputs file. They are the first.
    given: usize,
}

impl Report<'_> {
    /// The resources that the inputs file names, and any others that were written.
    fn resources(&self) -> impl Iterator<Item = ResourceId> {
        let given = self.inputs.resources.ids().take(self.given);
        given.chain(self.run.written().filter(|id| id.index() >= self.given))
    }

    /// Why a value is undefined, and the source row to blame.
    fn blame(&self, mark: Mark) -> Option<(&'static str, Option<usize>)> {
        let (cause, value) = mark.source()?;
        Some((
            cause.text(),
            self.module[value].origin.row().filter(|&row| row < self.listing.rows()),
        ))
    }
}

pub fn run(args: &Args, out: &mut dyn Write) -> Outcome {
    let options = args.translation.options()?;
    let input = Input::open(&args.file, &options)?;
    let file = args.execution.read()?;
    if args.step.as_deref() == Some("decode") {
        return Err(error!("there is nothing to run before the step \"lift\"").into());
    }
    let device = open_device(args, &options)?;
    let state = input.snapshot(&options, args.step.as_deref())?;
    if let Some(stop) = device.as_ref().and_then(|_| broken_structure(&input, &options, &state)) {
        return stopped(&input, &options, stop);
    }
    let Snapshot { module, scan, .. } = state;
    if let [first, _, ..] = &module.entry_points[..]
        && options.entry.is_none()
    {
        warn(
            &args.file,
            format_args!("running {:?}; --entry chooses another entry point", first.name),
        );
    }
    let program = match prepare(&module, &options, &file.inputs) {
        Ok(program) => program,
        Err(stop) => return stopped(&input, &options, stop),
    };
    let (given, pointed_at) = (file.inputs.resources.ids().len(), file.pointed_at.clone());
    let (mut inputs, unused_stage) = file.for_program(&program);
    let aliases = args.execution.aliases();
    let mut settings = args.execution.settings(&aliases);
    settings.wave_size = device.as_ref().map(Device::wave_size).or(settings.wave_size);
    // Generated data suits the use made of it, which each step shows a little differently.
    if args.step.as_deref() != Some("lift")
        && program.may_generate(&inputs, &settings)
        && let Ok(lifted) =
            prepare(&input.snapshot(&options, Some("lift"))?.module, &options, &inputs)
    {
        lifted.run(&mut inputs, &settings);
    }
    let run = match device.as_ref().zip(scan.as_ref()) {
        Some((device, scan)) => {
            device.run(Job { module: &module, scan, program: &program }, &mut inputs, &settings)
        }
        None => program.run(&mut inputs, &settings),
    };
    save_inputs(args, &inputs)?;
    if let Some(stop) = run.stop {
        return stopped(&input, &options, stop);
    }
    let report = Report {
        listing: &*input.shader,
        module: &module,
        program: &program,
        inputs: &inputs,
        run: &run,
        given,
    };
    warn_of_unused(args, &report, &pointed_at, &unused_stage);
    if args.json { json::print(&report, out) } else { table::print(&report, out) }?;
    Ok(Status::Fine)
}

fn open_device(args: &Args, options: &Options) -> Outcome<Option<Device>> {
    let misfit = match args.on {
        Runner::Cpu if args.device.is_none() => return Ok(None),
        Runner::Cpu => "--device needs --on vulkan",
        _ if args.step.as_deref().is_some_and(|step| step != "emit") => {
            "a driver runs the last step; --step needs --on cpu"
        }
        _ if args.execution.wave_size.is_some() => {
            "a driver has its own wave size; --wave-size needs --on cpu"
        }
        _ if options.profile.api != Api::Vulkan => "--on vulkan needs a profile for Vulkan",
        Runner::Vulkan => return Ok(Some(Device::open(args.device.as_deref())?)),
    };
    Err(Error::new(misfit).into())
}

/// A driver may crash on it, and take this process along.
fn broken_structure(input: &Input, options: &Options, state: &Snapshot) -> Option<Stop> {
    state.module.header.as_ref()?;
    let findings = check::examine(&*input.shader, options, state);
    let found = findings.into_iter().find(|found| found.hazard == Hazard::BrokenStructure)?;
    Some(error!("no driver takes this module: {}", found.message).in_row(found.origin).into())
}

fn prepare(module: &Module, options: &Options, inputs: &Inputs) -> Result<Program, Stop> {
    let entry = options.entry.as_deref().filter(|_| module.entry_points.len() > 1);
    Program::new(module, Setup { entry, specialization: Some(&inputs.specialization) })
}

fn save_inputs(args: &Args, inputs: &Inputs) -> Outcome<()> {
    let Some(path) = &args.save_inputs else { return Ok(()) };
    let mut text = Vec::new();
    file::write(inputs, &mut text)?;
    let sources: Vec<_> =
        [&args.file].into_iter().chain(&args.execution.inputs).map(|path| &**path).collect();
    files::write(path, &text, &sources).in_file(path)
}

fn stopped(input: &Input, options: &Options, stop: Stop) -> Outcome {
    let failure = |error: Error| Failure::File {
        path: input.path.clone(),
        error: Translation::new(&*input.shader, options).placed(error),
    };
    let hint = match stop.kind {
        StopKind::Limit => return Err(failure(stop.error)),
        StopKind::StepLimit => "; --max-steps raises the limit",
        StopKind::CannotRun | StopKind::Cancelled => "",
    };
    message(format_args!("inconclusive: {}{hint}", failure(stop.error)));
    Ok(Status::Inconclusive)
}

fn warn_of_unused(args: &Args, report: &Report, pointed_at: &[String], unused_stage: &[String]) {
    let (resources, descriptors) = (&report.inputs.resources, &report.program.descriptors);
    let mut used = vec![false; resources.ids().len()];
    report.run.bound.iter().for_each(|(_, id)| used[id.index()] = true);
    let unbound = resources
        .ids()
        .take(report.given)
        .filter(|id| !used[id.index()])
        .map(|id| resources.name(id));
    // A generated pointer's target is named after its place, as in `push@8`.
    let reached = |name: &str| {
        (name == PUSH_CONSTANTS && report.program.has_push_constants())
            || name.contains('@')
            || pointed_at.iter().any(|target| target == name)
    };
    for name in unbound.filter(|name| !reached(name)).chain(unused_stage.iter().map(String::as_str))
    {
        warn(
            args.execution.inputs.as_ref().unwrap_or(&args.file),
            format_args!("the shader does not use {name:?}"),
        );
    }
    for (name, binding) in &args.execution.bind {
        let place = (Naming::Vulkan, binding.set, binding.binding);
        if descriptors
            .iter()
            .all(|descriptor| (descriptor.naming, descriptor.space, descriptor.register) != place)
        {
            warn(
                &args.file,
                format_args!("--bind {name}={binding}: the shader has no such binding"),
            );
        }
    }
}
