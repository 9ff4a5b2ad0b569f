//! Loads the two sides and compares them, as the options say.

use std::path::Path;

use super::report::Report;
use super::{Args, read, translator, usage};
use crate::cli::batch::shown;
use crate::cli::run::Runner;
use crate::cli::{InFile, Input, Outcome, warn};
use crate::exec::file::InputsFile;
use crate::ir::Module;
use crate::pipeline::{Options, Translation};
use crate::triage::compare::{self, Comparison, Reason, Request, Side, Verdict};
use crate::triage::pairing::Hints;
use crate::vulkan::Device;

/// The arguments, with the files that they name read.
pub struct Job<'a> {
    pub args: &'a Args,
    pub options: Options,
    inputs: Option<InputsFile>,
}

/// A job and its driver, which stays on one thread.
#[derive(Clone, Copy)]
pub struct Worker<'a> {
    pub job: &'a Job<'a>,
    pub device: Option<&'a Device>,
}

/// A file at `lift`.
pub struct Loaded {
    pub input: Input,
    pub bytes: Vec<u8>,
    pub module: Module,
    pub options: Options,
}

impl Loaded {
    fn new(path: &Path, bytes: Vec<u8>, options: Options) -> Outcome<Self> {
        let input = Input::decode(path, &bytes, &options)?;
        let module = input.snapshot(&options, Some("lift"))?.module;
        Ok(Self { input, bytes, module, options })
    }

    pub fn side(&self) -> Side<'_> {
        Side { shader: &*self.input.shader, module: &self.module }
    }
}

impl<'a> Job<'a> {
    pub fn new(args: &'a Args) -> Outcome<Self> {
        let inputs = args.execution.inputs.as_ref().map(|_| args.execution.read()).transpose()?;
        Ok(Self { args, options: args.translation.options()?, inputs })
    }

    pub fn open_device(&self) -> Outcome<Option<Device>> {
        let Args { on, device, execution, .. } = self.args;
        match on {
            Runner::Cpu if device.is_some() => usage("--device needs --on vulkan"),
            Runner::Cpu => Ok(None),
            Runner::Vulkan if execution.wave_size.is_some() => {
                usage("a driver has its own wave size; --wave-size needs --on cpu")
            }
            Runner::Vulkan => Ok(Some(Device::open(device.as_deref())?)),
        }
    }
}

impl Worker<'_> {
    /// `entry` is the one that the name of a library's dump gives.
    pub fn source(&self, path: &Path, entry: Option<&str>) -> Outcome<Loaded> {
        let options = &self.job.options;
        let entry = options.entry.clone().or(entry.map(Into::into));
        let source = Loaded::new(path, read(path)?, Options { entry, ..options.clone() })?;
        if let [first, _, ..] = &source.module.entry_points[..] {
            warn(
                path,
                format_args!("comparing {:?}; --entry chooses another entry point", first.name),
            );
        }
        Ok(source)
    }

    fn other(&self, path: &Path, bytes: Vec<u8>) -> Outcome<Loaded> {
        Loaded::new(path, bytes, Options { entry: None, format: None, ..self.job.options.clone() })
    }

    fn compare(&self, source: &Loaded, other: Side, other_path: Option<&Path>) -> Comparison {
        let Job { args, options, inputs } = self.job;
        let hints = Hints {
            binds: &args.execution.bind,
            root_signature: options.root_signature.as_ref(),
            source_path: Some(&source.input.path),
            other_path,
            profile: &options.profile,
        };
        let request = Request {
            inputs: inputs.as_ref(),
            seed: args.execution.seed.unwrap_or(0),
            tries: args.tries,
            wave_size: args.execution.wave_size,
            max_steps: args.execution.max_steps,
            shrink: args.save_inputs.is_some() || args.report.is_some(),
            device: self.device.filter(|_| !std::ptr::addr_eq(other.shader, &*source.input.shader)),
            ..Request::new(hints)
        };
        let comparison = compare::compare(source.side(), other, &request);
        for name in &comparison.unused {
            let path = args.execution.inputs.as_ref().unwrap_or(&args.file);
            warn(path, format_args!("the shader does not use {name:?}"));
        }
        comparison
    }

    fn with_bytes(
        &self,
        source: &Loaded,
        name: &Path,
        bytes: Vec<u8>,
        is_file: bool,
    ) -> Outcome<Report> {
        let other = self.other(name, bytes)?;
        let comparison = self.compare(source, other.side(), is_file.then_some(name));
        let report = Report::new(source, other.side(), shown(name), comparison);
        Ok(report.of_bytes(other.bytes, is_file.then(|| name.into())))
    }

    pub fn with_file(&self, source: &Loaded, path: &Path) -> Outcome<Report> {
        self.with_bytes(source, path, read(path)?, true)
    }

    pub fn with_translator(&self, source: &Loaded, command: &str) -> Outcome<Report> {
        let bytes = translator::run(command, &source.input.path, &source.bytes)
            .in_file(&source.input.path)?;
        self.with_bytes(source, Path::new("the command's output"), bytes, false)
    }

    /// Compares with the emitted module, and if that differs, finds the first step that does.
    pub fn with_own_steps(&self, source: &Loaded) -> Outcome<Report> {
        let (shader, path) = (&*source.input.shader, &source.input.path);
        let mut translation = Translation::new(shader, &source.options);
        let bytes = translation.finish().in_file(path)?.code.bytes().into_owned();
        let emitted = self.with_bytes(source, Path::new("our own translation"), bytes, false)?;
        if emitted.verdict() != Verdict::Differs
            || emitted.comparison.reason == Some(Reason::Driver)
        {
            return Ok(emitted);
        }
        let (mut translation, mut sequence) =
            (Translation::new(shader, &source.options), Vec::new());
        translation.run_through("lift").in_file(path)?;
        while let Some(step) =
            translation.advance().in_file(path)?.filter(|step| step.name != "emit")
        {
            let side = Side { shader, module: &translation.state.module };
            let name = format!("the step {}", step.name);
            let report = Report::new(source, side, name.clone(), self.compare(source, side, None));
            sequence.push((name, report.verdict()));
            if report.verdict() == Verdict::Differs {
                return Ok(report.in_sequence(sequence));
            }
        }
        sequence.push(("the step emit".into(), Verdict::Differs));
        Ok(emitted.in_sequence(sequence))
    }
}
