//! What valid modules become.

use shaderscope::Options;
use shaderscope::front::spirv::Spirv;
use shaderscope::front::{Listing, Shader as _};
use shaderscope::ir::{Class, Flags, Module, Op, ResourceKind};

use super::{Shader, after, count, translated, unusual};
use crate::support::read;

#[test]
fn each_instruction_keeps_its_row() {
    let input = read("samples/spirv/collatz.spv");
    let (listing, module) = (Spirv::new(&input).unwrap(), after("lift", &input).unwrap());
    for value in module.function_ids().flat_map(|function| module.body(function)) {
        let text = listing.text(module[value].origin.index());
        assert!(text.contains(&format!("Op{}", module[value].op.name())), "{text}");
    }
    assert_eq!((count(&module, Op::Phi), count(&module, Op::FunctionCall)), (0, 1));
    assert!(count(&after("ssa", &input).unwrap(), Op::Phi) >= 2);
}

#[test]
fn unusual_instructions_come_back() {
    let output = translated(&unusual(), &Options::default());
    for text in [
        "OpMemoryModel PhysicalStorageBuffer64 Vulkan",
        "OpExtension \"SPV_KHR_shader_clock\"",
        "LocalSizeId",
        "\"second\" %gl_GlobalInvocationID",
        "OpSource GLSL 450",
        "OpModuleProcessed \"by hand\"",
        "OpMemberDecorate %Node 0 Offset 0",
        "UserSemantic \"results\"",
        "OpTypeForwardPointer",
        "OpSpecConstant %char -3",
        "OpSpecConstantOp %uint IMul",
        "OpReadClockKHR",
        "OpFAdd",
        "DebugPrintf",
        "Volatile|Aligned 4",
        "OpSwitch %long_n5000000000",
        "DontInline",
        "Flatten",
    ] {
        assert!(output.contains(text), "{text} is missing from\n{output}");
    }
}

#[test]
fn one_entry_point_can_be_kept() {
    let options = Options { entry: Some("second".into()), ..Options::default() };
    let output = translated(&unusual(), &options);
    assert_eq!(output.matches("OpEntryPoint").count(), 1);
    assert!(!output.contains("OpReadClockKHR"));
}

#[test]
fn a_workgroup_size_constant_stays_unused() {
    let output = translated(&read("samples/spirv/collatz.spv"), &Options::default());
    assert!(output.contains("BuiltIn WorkgroupSize"));
}

#[test]
fn decorations_become_flags_and_volatile_loads_stay() {
    let input = Shader {
        interface: "%helper",
        annotations: "OpDecorate %sum NoContraction  OpDecorate %sum RelaxedPrecision
            OpDecorate %helper BuiltIn HelperInvocation  OpDecorate %helper Volatile",
        globals: "%to_bool = OpTypePointer Input %bool  %helper = OpVariable %to_bool Input",
        body: "%ignored = OpLoad %bool %helper  %sum = OpFAdd %vec4 %ones %ones  OpStore %out %sum",
        ..Shader::default()
    };
    let module = after("simplify", &input.assemble()).unwrap();
    let code = module.function_ids().flat_map(|function| module.body(function));
    let code: Vec<_> = code.map(|value| (module[value].op, module[value].flags)).collect();
    assert_eq!(code[..2], [(Op::Load, Flags::PINNED), (Op::FAdd, Flags::PRECISE | Flags::RELAXED)]);
}

fn table(module: &Module) -> Vec<(String, &str, Class)> {
    module
        .descriptors
        .iter()
        .map(|it| (it.slot().to_string(), it.name.as_str(), it.class))
        .collect()
}

#[test]
fn descriptors_are_classed_by_what_they_are() {
    let module = after("lift", &read("samples/spirv/parallax.spv")).unwrap();
    let mut found = table(&module);
    found.sort();
    let wanted = [
        ("0.0".into(), "heights", Class::Combined),
        ("0.1".into(), "albedo", Class::Srv),
        ("0.2".into(), "linear", Class::Sampler),
        ("1.0".into(), "material", Class::Cbv),
    ];
    assert_eq!(found, wanted);
    let material = module.descriptors.iter().find(|it| it.class == Class::Cbv).unwrap();
    let depth = &material.members[1];
    assert_eq!(
        (material.size, depth.name.as_str(), depth.offset, depth.size),
        (20, "depth", 16, 4)
    );

    let module = after("lift", &read("samples/spirv/collatz.spv")).unwrap();
    let wanted = [("0.1".into(), "Steps", Class::Uav), ("0.0".into(), "Numbers", Class::Srv)];
    assert_eq!(table(&module), wanted);
}

#[test]
fn aliased_buffers_share_a_descriptor() {
    let input = Shader {
        annotations: "OpDecorate %a Binding 3  OpDecorate %b Binding 3  OpDecorate %a NonWritable
            OpDecorate %words ArrayStride 4  OpDecorate %quads ArrayStride 16",
        globals: "%words = OpTypeRuntimeArray %uint  %quads = OpTypeRuntimeArray %vec4
            %A = OpTypeStruct %words  %B = OpTypeStruct %quads
            %to_a = OpTypePointer StorageBuffer %A  %to_b = OpTypePointer StorageBuffer %B
            %a = OpVariable %to_a StorageBuffer  %b = OpVariable %to_b StorageBuffer",
        ..Shader::default()
    };
    let module = after("lift", &input.assemble()).unwrap();
    let [only] = &module.descriptors[..] else { panic!("{:?}", module.descriptors) };
    assert_eq!(
        (only.class, only.kind, module.views.len()),
        (Class::Uav, ResourceKind::RawBuffer, 2)
    );
}

#[test]
fn a_failed_lift_keeps_descriptors_and_blocks() {
    let mut input = read("samples/spirv/parallax.spv");
    input.truncate(input.len() - 8);
    let mut module = Module::default();
    let fault = Spirv::new(&input).unwrap().lift(&Default::default(), &mut module).unwrap_err();
    assert_eq!(fault.message(), "the module lacks an OpFunctionEnd");
    assert_eq!((module.descriptors.len(), module.entry_points.len()), (4, 1));
    assert!(module.functions[0].blocks.len() > 4);
}

#[test]
fn a_local_becomes_a_value_although_its_accesses_are_aligned() {
    let input = Shader {
        globals: "%to_local = OpTypePointer Function %vec4",
        body: "%local = OpVariable %to_local Function  OpStore %local %ones Aligned 16
            %held = OpLoad %vec4 %local Aligned 16  OpStore %out %held",
        ..Shader::default()
    };
    let module = after("ssa", &input.assemble()).unwrap();
    assert_eq!((count(&module, Op::Load), count(&module, Op::Store)), (0, 1));
}
