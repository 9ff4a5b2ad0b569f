//! Traces, coverage and the reports behind them.

use shaderscope::exec::{
    Access, AccessKind, Address, Coverage, Observer, Settings, StopKind, Trace, WaveState,
};
use shaderscope::ir::{Module, Op, Value};

use super::{lifted, prepare};

fn first(module: &Module, op: Op) -> Value {
    module.values().find(|&value| module[value].op == op).unwrap()
}

fn observe(module: &Module, inputs: &str, observer: &mut dyn Observer) -> Option<StopKind> {
    let (program, mut inputs) = prepare(module, inputs);
    let settings = Settings { wave_size: Some(4), ..Settings::default() };
    program.observe(&mut inputs, &settings, observer).stop.map(|stop| stop.kind)
}

#[test]
fn a_trace_holds_one_wave_at_every_point() {
    let (module, mut trace) = (lifted("waves.comp"), Trace::new(5, 1 << 20));
    assert_eq!(observe(&module, "{}", &mut trace), None);
    assert_eq!(trace.wave().unwrap().first_lane, 4);
    let (sum, end) = (first(&module, Op::GroupNonUniformIAdd), trace.events().len() - 1);
    let at = trace.positions(sum, 1).next().unwrap();
    assert_eq!(trace.value_at(at - 1, sum, 1), None);
    assert_eq!(trace.value_at(end, sum, 1).unwrap()[0].bits, 22);
    // Lane 2 is invocation 6, which takes the other branch.
    let broadcast = first(&module, Op::GroupNonUniformBroadcastFirst);
    assert_eq!([1, 2].map(|lane| trace.positions(broadcast, lane).count()), [1, 0]);
    assert!(trace.path(end, 1).count() > trace.path(end, 0).count());
    assert_eq!(trace.path(at, 1).count(), 0);
    assert!(!trace.is_truncated());

    let mut short = Trace::new(5, 2000);
    observe(&module, "{}", &mut short);
    assert!(short.is_truncated() && (1..20).contains(&short.events().len()));
}

#[test]
fn a_trace_finds_the_first_nan_and_the_first_undefined_value() {
    let (module, mut trace) = (lifted("rounding.comp"), Trace::new(0, 1 << 20));
    observe(&module, r#"{"resources": {"0.0": {"f32": ["inf", 0, 1]}}}"#, &mut trace);
    assert_eq!(module[trace.events()[trace.next_nan(&module, 0, 0).unwrap()].value].op, Op::FMul);
    assert_eq!(trace.next_undefined(0, 0), None);

    let (module, mut trace) = (lifted("undefined.comp"), Trace::new(0, 1 << 20));
    observe(&module, r#"{"resources": {"0.1": {"u32": [0, 1, 0, 0]}}}"#, &mut trace);
    assert_eq!(module[trace.events()[trace.next_undefined(0, 0).unwrap()].value].op, Op::UDiv);
}

#[test]
fn coverage_grows_only_with_new_paths() {
    let (module, mut coverage) = (lifted("undefined.comp"), Coverage::default());
    let counts = [0, 0, 1].map(|branches| {
        observe(
            &module,
            &format!(r#"{{"resources": {{"0.1": {{"u32": [0, 1, {branches}, 0]}}}}}}"#),
            &mut coverage,
        );
        coverage.block_count()
    });
    assert!(counts[0] == counts[1] && counts[1] < counts[2], "{counts:?}");
}

#[derive(Default)]
struct SharedLog {
    entries: Vec<String>,
    stop_at: Option<usize>,
}

impl Observer for SharedLog {
    fn stops(&self, _: &WaveState) -> bool {
        self.stop_at.is_some_and(|count| self.entries.len() >= count)
    }

    fn access(&mut self, wave: &WaveState, _: Value, access: Access) {
        if let (Address::Shared(cell), 0) = (access.address, access.lane) {
            let verb = if access.kind == AccessKind::Read { "reads" } else { "writes" };
            self.entries.push(format!("{} {verb} {cell}", wave.index));
        }
    }

    fn barrier(&mut self, wave: &WaveState, _: Value) {
        self.entries.push(format!("{} waits", wave.index));
    }
}

#[test]
fn accesses_and_barriers_are_reported_in_order_until_the_observer_stops() {
    let (module, mut log) = (lifted("waves.comp"), SharedLog::default());
    observe(&module, "{}", &mut log);
    assert_eq!(
        log.entries,
        ["0 writes 0", "0 waits", "1 writes 4", "1 waits", "0 reads 7", "1 reads 3"]
    );
    let mut log = SharedLog { stop_at: Some(2), ..SharedLog::default() };
    assert_eq!(observe(&module, "{}", &mut log), Some(StopKind::Cancelled));
    assert_eq!(log.entries.len(), 2);
}
