//! What the scan finds in a shader, and what that makes of its SPIR-V.

use shaderscope::Options;
use shaderscope::scan::Access;

use super::assembler::assemble;
use super::harness::{compute, decorations, disassemble, options, refusal, run_with, spirv};
use crate::support::{read, snapshot, valid_spirv};

const READ: &str = "ld_uav_typed r0.xyzw, l(0,0,0,0), u1.xyzw; store_raw u0.x, l(0), r0.x";
const WRITE: &str = "store_uav_typed u1.xyzw, l(0,0,0,0), l(1,1,1,1)";
const ATOMIC: &str = "atomic_iadd u1, l(0,0,0,0), l(1)";

fn typed(types: &str, code: &str) -> String {
    spirv(&compute(&format!("dcl_uav_typed{{3}} u1, {types}; {code}")), "")
}

#[test]
fn only_an_unread_uav_is_non_readable() {
    for (code, is_read) in [(WRITE, false), (READ, true), (ATOMIC, true)] {
        assert_eq!(
            decorations(&typed("0x4444", code), "u1").contains(&"NonReadable".into()),
            !is_read,
            "{code}"
        );
    }
}

#[test]
fn a_typed_uav_gets_a_format_where_reading_it_needs_one() {
    let any_format = |code| format!(".features 0x800; {code}");
    let cases = [
        ("0x5555", READ.into(), "R32f", None),
        ("0x3333", READ.into(), "R32i", None),
        ("0x4444", any_format(ATOMIC), "R32ui", None),
        ("0x1111", any_format(READ), "Unknown", Some("StorageImageReadWithoutFormat")),
        ("0x5555", WRITE.into(), "Unknown", Some("StorageImageWriteWithoutFormat")),
    ];
    for (types, code, format, capability) in cases {
        let text = typed(types, &code);
        assert!(
            text.lines().any(|line| line.contains("OpTypeImage") && line.ends_with(format)),
            "{text}"
        );
        let found = text.lines().find(|line| line.contains("WithoutFormat"));
        assert_eq!(found.and_then(|line| line.strip_prefix("OpCapability ")), capability);
    }
}

#[test]
fn the_particle_sample_has_each_kind_of_access() {
    let bytes = read("samples/dxbc/particles.dxbc");
    let state = snapshot(&bytes, &Options::default(), "scan").unwrap();
    let (module, scan) = (state.module, state.scan.unwrap());
    let named = |name| module.descriptor_ids().find(|&id| module[id].name == name).unwrap();
    let both = Access::READ | Access::WRITTEN;
    assert_eq!(scan.access(named("particles")), Access::READ);
    assert_eq!(scan.access(named("survivors")), Access::WRITTEN | Access::COUNTER);
    assert_eq!(scan.access(named("density")), both | Access::ATOMIC);
    assert_eq!(scan.access(named("trails")), Access::WRITTEN);
    assert_eq!(scan.access(named("ages")), both);
    let survivors = scan.layout(named("survivors"));
    assert!(survivors.counter_binding.is_some() && survivors.counter_binding != survivors.binding);
    let members = module[named("Frame")].members.iter().map(|it| (&*it.name, it.offset, it.size));
    assert!(members.eq([("gravity", 0, 8), ("time_step", 8, 4), ("particle_count", 12, 4)]));
    assert!(disassemble(&valid_spirv(&bytes, &Options::default())).contains("\"trails\""));
}

#[test]
fn an_unused_descriptor_has_a_row_but_no_binding() {
    let shader = "cs_5_1; dcl_thread_group 1, 1, 1; dcl_uav_raw u0[70][79], 3; dcl_sampler{1} s0[4000][-1], 9";
    let state = snapshot(&assemble(shader), &Options::default(), "scan").unwrap();
    let rows = state.module.descriptors.iter().map(|it| (it.slot().to_string(), it.count));
    assert!(rows.eq([("u70.space3".into(), Some(10)), ("s4000.space9".into(), None)]));
    let scan = state.scan.unwrap();
    assert!(state.module.descriptor_ids().all(|id| scan.layout(id).binding.is_none()));
}

#[test]
fn opengl_combines_each_texture_with_its_samplers() {
    let shader = assemble(
        "ps_5_0; .out SV_Target 0 0.xyzw float; dcl_resource{3} t0, 0x5555; dcl_resource{3} t1, 0x5555
         dcl_sampler s0; dcl_sampler{1} s1; sample o0.x, l(0.5), t0.x, s0; sample_c o0.y, l(0.5), t0.x, s1, l(0.5)
         ld o0.z, l(0,0,0,0), t1.x",
    );
    let state = snapshot(&shader, &options("api = 'opengl'"), "emit").unwrap();
    let slot =
        |id| state.module.descriptors[shaderscope::ir::DescriptorId::index(id)].slot().to_string();
    let combinations = state.scan.as_ref().unwrap().combinations.iter();
    let found: Vec<_> =
        combinations.map(|it| (slot(it.image), it.sampler.map(slot), it.comparison)).collect();
    let pair = |image: &str, sampler: Option<&str>, compares| {
        (image.into(), sampler.map(Into::into), compares)
    };
    assert_eq!(
        found,
        [pair("t0", Some("s0"), false), pair("t0", Some("s1"), true), pair("t1", None, false)]
    );
    let shaderscope::back::Code::Spirv(words) = &state.output.as_ref().unwrap().code else {
        panic!("not SPIR-V")
    };
    let text = disassemble(words);
    assert!(!text.contains("OpTypeSampler") && text.contains("2D 1 0 0 1"), "{text}");
}

#[test]
fn a_rasterizer_ordered_view_runs_the_shader_in_one_interlock() {
    let shader =
        "ps_5_0; .in A 0 0.x uint; dcl_uav_raw{0x40} u1; retc_z v0.x; store_raw u1.x, l(0), l(1)";
    let text = spirv(shader, "");
    assert_eq!(text.matches("InvocationInterlockEXT").count(), 2);
    assert!(
        text.contains("PixelInterlockOrderedEXT")
            && decorations(&text, "u1").contains(&"Coherent".into())
    );
    assert!(
        spirv(&shader.replace("dcl_uav", ".in B 0 1.x float; dcl_input_ps{6} v1.x; dcl_uav"), "")
            .contains("SampleInterlockOrderedEXT")
    );
}

#[test]
fn opengl_numbers_the_pairs_of_two_arrays() {
    let shader = |last_texture: i32, last_sampler: i32| {
        format!(
            "cs_5_1; dcl_thread_group 1, 1, 1; dcl_uav_raw u0[0][0], 0; ld_raw r1.xy, l(0), u0[0].xyxx
             dcl_resource{{3}} t0[0][{last_texture}], 0x5555, 0; dcl_sampler s0[0][{last_sampler}], 0
             sample_l r0.x, l(1.25), t0[r1.x + 0].x, s0[r1.y + 0], l(0.0); ld r0.y, l(0), t0[r1.x + 0].x
             store_raw u0[0].xy, l(0), r0.xyxx"
        )
    };
    let inputs = r#"{"resources": {"u0": {"u32": [2, 1]}, "t0[2]": {"size": [1, 1], "f32": [5]},
        "s0[1]": {"sampler": {"mag": "nearest"}}}}"#;
    for (last_texture, last_sampler) in [(2, 3), (-1, 3), (2, -1)] {
        let outcome =
            run_with(&shader(last_texture, last_sampler), "combined_samplers = true", inputs);
        assert_eq!(outcome.floats("u0"), [5.0, 5.0]);
        assert!(
            outcome
                .run
                .bound
                .iter()
                .any(|(site, _)| (site.descriptor.index(), site.element) == (2, 1))
        );
    }
    assert!(
        refusal(&assemble(&shader(-1, -1)), "api = 'opengl'").message().contains("too many pairs")
    );
}
