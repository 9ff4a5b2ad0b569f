//! Differences that are no fault, and cases that allow no verdict.

use std::sync::atomic::AtomicBool;

use shaderscope::exec::file::InputsFile;
use shaderscope::triage::compare::{Reason, Request, Verdict};
use shaderscope::vulkan::Device;

use super::Lifted;

fn reason(source: &str, other: &str) -> Option<Reason> {
    Lifted::compute(source).compare(&Lifted::compute(other)).reason
}

/// Bodies that define the float `%real`, on floats that are not edge cases.
fn float_reason(source: &str, other: &str) -> Option<Reason> {
    let [source, other] = [source, other]
        .map(|body| Lifted::compute(&format!("{body}\n%result = OpBitcast %uint %real")));
    let numbers =
        Vec::from_iter((1..=24).map(|number| (f64::from(number) * 0.37).to_string())).join(",");
    let text = format!(r#"{{"resources": {{"0.0": {{"f32": [{numbers}]}}}}}}"#);
    let inputs = InputsFile::parse(&text, &|_| unreachable!()).unwrap();
    source.compare_as(&other, |request| Request { inputs: Some(&inputs), ..request }).reason
}

const SUM: &str = "%product = OpFMul %float %x %y\n%real = OpFAdd %float %product %z";
const FUSED: &str = "%real = OpExtInst %float %glsl Fma %x %y %z";
const QUOTIENT: &str = "%real = OpFDiv %float %x %y";
const BY_RECIPROCAL: &str = "%inverse = OpFDiv %float %one %y\n%real = OpFMul %float %x %inverse";
const LEFT_FIRST: &str = "%part = OpFMul %float %x %y\n%real = OpFMul %float %part %z";
const RIGHT_FIRST: &str = "%part = OpFMul %float %y %z\n%real = OpFMul %float %x %part";

#[test]
fn rounding_is_tolerated() {
    for (source, other) in
        [(SUM, FUSED), (FUSED, SUM), (QUOTIENT, BY_RECIPROCAL), (LEFT_FIRST, RIGHT_FIRST)]
    {
        assert_eq!(float_reason(source, other), None, "{source}");
    }
    assert_eq!(float_reason(SUM, &SUM.replace("FAdd", "FSub")), Some(Reason::Value));
}

#[test]
fn precise_results_get_no_tolerance() {
    let precise = "\nOpDecorate %real NoContraction\nOpDecorate %part NoContraction";
    assert_eq!(float_reason(&format!("{LEFT_FIRST}{precise}"), RIGHT_FIRST), Some(Reason::Value));
    let precise = precise.replace("%part", "%product");
    assert_eq!(float_reason(&format!("{SUM}{precise}"), FUSED), Some(Reason::Value));
}

#[test]
fn rounding_before_a_choice_raises_no_alarm() {
    let choose = |quotient: &str| {
        let scaled = quotient.replace("%real", "%ratio").replace("%y", "%x");
        format!(
            "{scaled}\n%less = OpFOrdLessThan %bool %ratio %one\n%real = OpSelect %float %less %one %three"
        )
    };
    assert_eq!(float_reason(&choose(QUOTIENT), &choose(BY_RECIPROCAL)), Some(Reason::Unstable));
}

#[test]
fn the_order_of_appends_raises_no_alarm() {
    let append = |name: &str| format!("%{name} = OpAtomicIAdd %uint %counter %u1 %u0 %u1");
    let odd_lanes_first = format!(
        "%bit = OpBitwiseAnd %uint %lane %u1
        %odd = OpIEqual %bool %bit %u1
        OpSelectionMerge %end None
        OpBranchConditional %odd %then %else
        %then = OpLabel\n{}\nOpBranch %end
        %else = OpLabel\n{}\nOpBranch %end
        %end = OpLabel
        %result = OpPhi %uint %early %then %late %else",
        append("early"),
        append("late")
    );
    assert_eq!(reason(&append("result"), &odd_lanes_first), Some(Reason::Unstable));
    assert_eq!(reason(&append("result"), &append("result")), None);
    let subtracts = append("result").replace("IAdd", "ISub");
    assert_eq!(reason(&append("result"), &subtracts), Some(Reason::Value));
}

const MASKED: &str =
    "%count = OpBitwiseAnd %uint %b %u31\n%result = OpShiftLeftLogical %uint %a %count";
const UNMASKED: &str = "%result = OpShiftLeftLogical %uint %a %b";

#[test]
fn what_the_source_leaves_undefined_is_not_compared() {
    let zero_past_31 = "%fits = OpULessThan %bool %b %u32
        %shifted = OpShiftLeftLogical %uint %a %b
        %result = OpSelect %uint %fits %shifted %u0";
    assert_eq!(reason(UNMASKED, zero_past_31), None);
    assert_eq!(reason(MASKED, zero_past_31), Some(Reason::Value));
}

#[test]
fn equal_values_from_given_inputs_are_the_same_even_if_undefined() {
    let text = format!(r#"{{"resources": {{"0.0": {{"u32": {:?}}}}}}}"#, [40; 24]);
    let inputs = InputsFile::parse(&text, &|_| unreachable!()).unwrap();
    let found = Lifted::compute(MASKED).compare_as(&Lifted::compute(UNMASKED), |request| Request {
        inputs: Some(&inputs),
        ..request
    });
    assert_eq!((found.verdict(), found.undefined.len()), (Verdict::Same, 1));
    assert_eq!(reason(MASKED, UNMASKED), Some(Reason::Undefined));
}

#[test]
fn nothing_observed_is_no_verdict() {
    let undefined = "%result = OpUDiv %uint %a %u0";
    assert_eq!(reason(undefined, undefined), Some(Reason::NothingObserved));
}

#[test]
fn what_cannot_run_is_no_verdict() {
    let copy = "%result = OpCopyObject %uint %a";
    let found = Lifted::compute(copy).compare(&Lifted::compute("%result = OpSizeOf %uint %pa"));
    assert_eq!(found.reason, Some(Reason::CannotRun));
    assert!(found.detail.contains("SizeOf"), "{}", found.detail);
}

#[test]
fn it_can_be_cancelled() {
    let cancel = AtomicBool::new(true);
    let found = Lifted::compute(MASKED).compare_as(&Lifted::compute(UNMASKED), |request| Request {
        cancel: Some(&cancel),
        ..request
    });
    assert_eq!(found.reason, Some(Reason::Cancelled));
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn an_offset_that_a_driver_may_wrap_raises_no_alarm() {
    let device = Device::open(None).unwrap();
    let text = r#"{"resources": {"0.0": {"u32": [1, 2, 3, 4, 5, 6, 7, 8]}}}"#;
    let inputs = InputsFile::parse(text, &|_| unreachable!()).unwrap();
    // Word 2^30 is 4 GiB into the buffer, and word 2^25 is merely out of bounds.
    for (divisor, may_wrap) in [("%u1", true), ("%u32", false)] {
        let shader = Lifted::compute(&format!(
            "%top = OpShiftLeftLogical %uint %u1 %u31
            %half = OpShiftRightLogical %uint %top %u1
            %far = OpUDiv %uint %half {divisor}
            %place = OpIAdd %uint %far %lane
            %pointer = OpAccessChain %word %in %u0 %place
            %result = OpLoad %uint %pointer"
        ));
        let (inputs, device) = (Some(&inputs), Some(&device));
        let reason =
            shader.compare_as(&shader, |request| Request { inputs, device, ..request }).reason;
        assert!(reason.is_none() || may_wrap && reason == Some(Reason::Unstable), "{reason:?}");
    }
}
