//! Decides what one trial shows.

use super::Reason;
use super::mismatch::{Mismatch, Tally};
use super::trial::{Bench, Manner, OTHER, SOURCE, Trial, describe};
use crate::exec::StopKind;
use crate::ir::Value;
use crate::profile::Profile;
use crate::scan::Scan;
use crate::vulkan::Job;

pub enum Finding {
    /// How many words agree, and those of them that the other side leaves undefined.
    Agrees(u64, Vec<Mismatch>),
    Differs(Reason, Vec<Mismatch>),
    /// These inputs show nothing, for this reason.
    Void(Reason, String),
}

impl Bench<'_> {
    /// Whether the source was still running at the limit, as generated loop counts often make it.
    pub fn is_too_long(&self, trial: &Trial) -> bool {
        trial.runs[SOURCE].stop.as_ref().is_some_and(|stop| stop.kind != StopKind::CannotRun)
    }

    /// `drives` says whether the driver, if there is one, runs these inputs too.
    pub fn examine(&self, trial: &mut Trial, drives: bool) -> Finding {
        let stopped = |who: usize, trial: &Trial| {
            let why = describe(who, self.sides[who], trial.runs[who].stop.as_ref()?);
            Some(Finding::Void(Reason::CannotRun, why))
        };
        if let Some(void) = stopped(SOURCE, trial) {
            return void;
        }
        if let Some((_, value)) = trial.runs[SOURCE].steered.source() {
            return self.examine_steered(trial, value);
        }
        let other = &trial.runs[OTHER];
        if other.stop.as_ref().is_some_and(|stop| stop.kind == StopKind::StepLimit) {
            let reason =
                if other.steered.is_undefined() { Reason::Undefined } else { Reason::Endless };
            if !self.may_spin(trial) && self.always_ends_alike(trial) {
                return Finding::Differs(reason, Vec::new());
            }
        }
        if let Some(void) = stopped(OTHER, trial) {
            return void;
        }
        let tally = Tally::new(self, &trial.inputs, trial.runs.each_ref());
        if !(tally.wrong.is_empty() && tally.lucky.is_empty()) && self.leaves_descriptors(trial) {
            let why = "the source indexes past the end of an array of descriptors";
            return Finding::Void(Reason::NothingObserved, why.into());
        }
        match self.weigh(trial, tally, false) {
            Finding::Agrees(words, lucky) if drives && words > 0 && lucky.is_empty() => {
                self.drive(trial).unwrap_or(Finding::Agrees(words, lucky))
            }
            finding => finding,
        }
    }

    /// The source might have written elsewhere, so no difference counts. Agreement still does.
    fn examine_steered(&self, trial: &Trial, undefined: Value) -> Finding {
        let tally = Tally::new(self, &trial.inputs, trial.runs.each_ref());
        if trial.runs[OTHER].stop.is_none() && tally.wrong.is_empty() && tally.words > 0 {
            return Finding::Agrees(tally.words, Vec::new());
        }
        let offset = self.row(SOURCE, undefined).map(|row| self.sides[SOURCE].shader.offset(row));
        let place = offset.map(|offset| format!(", at offset {offset:#x}")).unwrap_or_default();
        let why = format!("an undefined value decides what the source does{place}");
        Finding::Void(Reason::NothingObserved, why)
    }

    /// Whether rounding has no say in how long the source runs.
    fn always_ends_alike(&self, trial: &mut Trial) -> bool {
        let nudged = (0..4).map(|seed| Manner { nudge: Some(seed), ..Manner::UNFUSED });
        nudged.into_iter().all(|manner| {
            self.rerun(SOURCE, trial, manner, &mut self.watch()).steps == trial.runs[SOURCE].steps
        })
    }

    fn weigh(&self, trial: &mut Trial, tally: Tally, driven: bool) -> Finding {
        if let Some(missing) = tally.wrong.iter().find(|wrong| self.lacks(wrong.spot)) {
            let place = self.place(missing.spot, &trial.inputs);
            return Finding::Void(
                Reason::Unpaired,
                format!("the translation has no output for {place}"),
            );
        }
        let judged = self.judge(trial, &tally, driven);
        let (undefined, wrong): (Vec<_>, Vec<_>) =
            judged.wrong.into_iter().partition(|wrong| wrong.mark().is_undefined());
        match (wrong.is_empty(), undefined.is_empty()) {
            (false, _) if driven => Finding::Differs(Reason::Driver, wrong),
            (false, _) => Finding::Differs(Reason::Value, [wrong, undefined].concat()),
            (_, false) => Finding::Differs(Reason::Undefined, undefined),
            _ if judged.unstable > 0 => Finding::Void(Reason::Unstable, judged.cause.into()),
            _ => Finding::Agrees(tally.words, tally.lucky),
        }
    }

    /// Runs the other side on the driver, if there is one.
    fn drive(&self, trial: &mut Trial) -> Option<Finding> {
        let (device, side) = (self.request.device?, self.sides[OTHER]);
        let run =
            Scan::new(side.module, &Profile::default()).map_err(Into::into).and_then(|scan| {
                let job = Job { module: side.module, scan: &scan, program: &self.programs[OTHER] };
                let mut run = self.with_settings(
                    OTHER,
                    Manner::default(),
                    self.request.max_steps,
                    |settings| device.run(job, &mut trial.inputs, settings),
                );
                run.stop.take().map_or(Ok(run), Err)
            });
        Some(match run {
            Ok(run) => {
                let tally = Tally::new(self, &trial.inputs, [&trial.runs[SOURCE], &run]);
                self.weigh(trial, tally, true)
            }
            Err(stop) => Finding::Void(
                Reason::CannotRun,
                format!("on the driver, {}", describe(OTHER, side, &stop)),
            ),
        })
    }
}
