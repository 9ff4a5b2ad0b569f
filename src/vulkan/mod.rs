//! Runs a compute or pixel shader on a Vulkan driver, with the interpreter's inputs.
//!
//! The loader is opened at run time, so nothing else needs Vulkan. This is the only module with
//! `unsafe` code. Its calls are sound as long as Vulkan's rules of valid usage hold: each handle is
//! owned by a [`Device`] or a `Session` that outlives its uses, and whatever comes from a file is
//! checked against the device's features and limits first. The driver trusts the SPIR-V itself.
#![allow(unsafe_code)]

mod bindings;
mod device;
mod features;
mod formats;
mod images;
mod pipeline;
mod pixel;
mod residency;
mod samples;
mod session;
mod sets;
mod uploads;

use ash::vk;
use rspirv::spirv::ExecutionModel;

pub use device::Device;

use crate::back::{self, Code};
use crate::error::{Error, Result, ensure, error};
use crate::exec::{Cause, Inputs, Observer, Program, Results, Run, Settings, StopKind, WaveState};
use crate::ir::{Module, Stage, Value};
use crate::profile::Api;
use crate::scan::Scan;
use pipeline::Work;
use pixel::Harness;
use session::Session;
use uploads::Uploads;

/// A shader that is ready to be emitted, and the same one prepared for the interpreter.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// After the last step; for SPIR-V input, after any.
    pub module: &'a Module,
    pub scan: &'a Scan,
    /// Made from `module`, for its first entry point.
    pub program: &'a Program,
}

impl Device {
    /// Runs the whole dispatch or draw. The interpreter runs it first, because that is what
    /// generates the inputs that are left out and finds the elements of arrays that are in use.
    ///
    /// Nothing in the result is marked as undefined, or has a writer.
    pub fn run(&self, job: Job, inputs: &mut Inputs, settings: &Settings) -> Run {
        let settings = Settings { wave_size: Some(self.wave_size()), ..*settings };
        let outcome = admit(job).and_then(|()| {
            let mut stray = StrayDescriptor(None);
            let rehearsal = job.program.observe(inputs, &settings, &mut stray);
            // A driver has no step limit: an endless loop would hang the GPU.
            if rehearsal.stop.as_ref().is_some_and(|stop| stop.kind != StopKind::CannotRun) {
                return Ok(rehearsal);
            }
            if let Some(value) = stray.0 {
                let fault = error!("these inputs lead to no descriptor of the right kind, on which a driver may crash");
                return Err(fault.in_row(job.module[value].origin));
            }
            self.execute(job, inputs, &settings, &rehearsal)
        });
        outcome.unwrap_or_else(|fault| {
            let mut run = Run::default();
            run.stop = Some(fault.into());
            run
        })
    }

    fn execute(
        &self,
        job: Job,
        inputs: &Inputs,
        settings: &Settings,
        rehearsal: &Run,
    ) -> Result<Run> {
        let mut module = job.module.clone();
        module.entry_points.truncate(1);
        residency::assume_resident(&mut module);
        let bindings = bindings::plan(job, inputs, settings.binder, rehearsal)?;
        let is_pixel = module.entry_points[0].model == ExecutionModel::Fragment;
        let harness = is_pixel.then(|| Harness::wrap(&mut module, job.program, inputs, &bindings));
        let code = emit(&module)?;
        self.features.check(&code, is_pixel)?;

        let mut session = Session::new(self)?;
        let stage_words =
            harness.as_ref().map(|harness| (harness.binding, harness.input_bytes(inputs)));
        let uploads = Uploads::new(&mut session, inputs, &bindings, stage_words)?;
        let push = inputs.resources.get(&settings.binder.push_constants());
        let push = push.map_or(&[][..], |push| &push.bytes);
        Work { module: &module, code: &code, inputs, push, group_size: job.program.group_size }
            .record(&mut session, &uploads.sets)?;
        uploads.record_downloads(&mut session)?;
        session.submit()?;

        let mut run = Run::default();
        run.bound.clone_from(&rehearsal.bound);
        for (id, bytes) in uploads.results(&session) {
            if bytes != inputs.resources[id].bytes || rehearsal.written().any(|own| own == id) {
                run.set_bytes(id, bytes);
            }
        }
        if let Some((harness, bytes)) = harness.zip(uploads.stage_results(&session)) {
            harness.collect(&bytes, &mut run);
        }
        Ok(run)
    }
}

/// The first access through an index past an array of descriptors, which robustness does not cover.
struct StrayDescriptor(Option<Value>);

impl Observer for StrayDescriptor {
    fn result(&mut self, wave: &WaveState, _: Value, results: Results) {
        let cells = wave.active.iter().flat_map(|lane| results.lane(lane));
        let mut causes = cells.filter_map(|cell| cell.mark.source());
        self.0 = self.0.or_else(|| Some(causes.find(|found| found.0 == Cause::Descriptor)?.1));
    }
}

fn admit(job: Job) -> Result<()> {
    let stage = job.program.stage;
    let runs = matches!(stage, Stage::Compute | Stage::Pixel);
    ensure!(runs, "only compute and pixel shaders run on a driver, and this one is {stage}");
    Ok(())
}

fn emit(module: &Module) -> Result<Vec<u32>> {
    match back::spirv::emit(module, Api::Vulkan, false)?.code {
        Code::Spirv(words) => Ok(words),
        Code::Tgsi(_) => unreachable!("the SPIR-V emitter writes SPIR-V"),
    }
}

/// Turns a driver's refusal into an error that says what was asked of it.
fn failed(action: &'static str) -> impl Fn(vk::Result) -> Error {
    move |code| error!("the driver cannot {action}: {code:?}")
}
