//! Shaders that DXC compiled, by the values that they give and what they declare.

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, StorageClass};
use serde_json::json;
use shaderscope::Options;
use shaderscope::exec::{Port, Settings, Varying};
use shaderscope::ir::{Declared, Flags, Module, Op, Type};

use super::{data, outcomes, sample};
use crate::support;

fn lifted(bytes: &[u8]) -> Module {
    support::valid_spirv(bytes, &Options::default());
    support::snapshot(bytes, &Options::default(), "lift").unwrap().module
}

fn count(module: &Module, op: Op) -> usize {
    module.values().filter(|&value| module[value].op == op).count()
}

fn has_built_in(module: &Module, built_in: BuiltIn) -> bool {
    let mut annotations = module.annotations.iter();
    annotations.any(|it| {
        it.decoration == Decoration::BuiltIn && it.operands[0] == (built_in as u32).into()
    })
}

#[test]
fn wave_operations() {
    let wanted = (0..8u32).flat_map(|lane| {
        let group = (0..8).filter(|other| other % 3 == lane % 3);
        let before = group.clone().filter(|&other| other < lane);
        [
            4,
            -3i32 as u32,
            u32::MAX,
            (1..=lane).product(),
            0xfe,
            0xaa,
            lane / 2,
            70 - 10 * lane,
            group.map(|other| 1 << other).sum(),
            before.clone().sum(),
            before.filter(|&other| other > 0).count() as u32,
            lane ^ 2,
            lane ^ 3,
            1,
            (lane == 0).into(),
            1,
        ]
    });
    let inputs = json!({"dispatch": [1, 1, 1], "resources": {"u0": {"zeros": 128}}});
    for outcome in outcomes(&data("waves"), inputs, &Settings::default()) {
        assert_eq!(outcome.words("u0"), wanted.clone().collect::<Vec<_>>());
    }
}

#[test]
fn helper_lanes_take_no_part_in_waves_whatever_the_driver_does() {
    // Pixel 0 is a helper from the start, and pixel 1 is discarded.
    let wanted = [[7, 7], [12, 12], [2, 2], [1, 0], [1, 1], [1, 1], [1, 1], [0, 1]];
    for helpers_in_waves in [false, true] {
        let settings = Settings { helpers_in_waves, ..Settings::default() };
        for outcome in
            outcomes(&data("helpers"), json!({"pixels": [2, 2], "helpers": [0]}), &settings)
        {
            for (index, wanted) in (0..).zip(wanted) {
                let found = outcome.output(Port::location(index / 4 * 2, index % 4));
                assert_eq!(found, wanted, "component {index}");
            }
        }
    }
}

#[test]
fn numbers_of_16_and_64_bits_in_memory() {
    let constants = [0xfffb_0002u32, 0x3e00, 0x8000_0000, 1, 0, 0x4020_0000];
    let resources = json!({
        "b0": {"u32": constants},
        "t0": {"u32": [0x0002_0001, 0x0004_0003, 0x0006_0005]},
        "u0": {"u32": [0, 0, 0, 0, 0, 0, 0x8000_0000u32, 7, 0]},
    });
    let bytes = data("widths");
    let wanted = [-3i32 as u32, 0x0008_4200, 0x8000_0000, 4, 0, 0x4000_0000, 0, 9, 7];
    for outcome in outcomes(
        &bytes,
        json!({"dispatch": [1, 1, 1], "resources": resources}),
        &Settings::default(),
    ) {
        assert_eq!(outcome.words("u0"), wanted);
    }
    let modes = lifted(&bytes).entry_points.remove(0).modes.into_iter();
    let kept = modes
        .filter(|it| it.mode == ExecutionMode::DenormPreserve)
        .map(|it| it.operands[0].literal());
    assert_eq!(kept.collect::<Vec<_>>(), [Some(16), Some(64)]);
}

#[test]
fn minimum_precision_takes_32_bits_of_memory() {
    let resources = json!({
        "b0": {"i32": [3f32.to_bits(), -6, 0x4002]},
        "u0": {"f32": [1.5, 0]},
        "u1": {"i32": [2, 0]},
        "u2": {"i32": [0, 0], "format": "r32i"},
    });
    let bytes = data("minimum");
    for outcome in outcomes(
        &bytes,
        json!({"dispatch": [1, 1, 1], "resources": resources}),
        &Settings::default(),
    ) {
        assert_eq!(outcome.floats("u0"), [1.5, 4.75]);
        assert_eq!(outcome.words("u1"), [2, -4i32 as u32]);
        assert_eq!(outcome.words("u2"), [-3i32 as u32, 0x2001]);
    }
    let module = lifted(&bytes);
    let product = module.values().find(|&value| module[value].op == Op::FMul).unwrap();
    assert_eq!((module[product].ty, module[product].flags), (Type::F32, Flags::RELAXED));
}

#[test]
fn shared_local_and_constant_memory_and_a_call() {
    let (bytes, inputs) =
        (data("memory"), json!({"dispatch": [1, 1, 1], "resources": {"u0": {"zeros": 4}}}));
    // The cells end up as 1, 0.5, 2 and 5.
    for outcome in outcomes(&bytes, inputs, &Settings::default()) {
        assert_eq!(outcome.floats("u0"), [14.0, 32.0, 24.0, 16.0]);
    }
    let module = lifted(&bytes);
    let precise =
        |op| module.values().any(|it| module[it].op == op && module[it].flags == Flags::PRECISE);
    assert!(precise(Op::FMul) && precise(Op::FAdd) && count(&module, Op::Fma) == 0);
}

#[test]
fn descriptors_have_their_names_ranges_and_members() {
    let module = lifted(&data("descriptors"));
    let rows =
        module.descriptors.iter().map(|it| format!("{} {} {:?}", it.slot(), it.name, it.count));
    let wanted = [
        "b2.space1 Frame Some(1)",
        "t5 tables Some(4)",
        "t0.space2 shadows None",
        "u1 queue Some(1)",
        "s3 nearer Some(1)",
        "heap  None",
        "heap  None",
    ];
    assert_eq!(rows.collect::<Vec<_>>(), wanted);
    assert!(module.descriptors[4].declared.contains(Declared::COMPARISON));
    let members = module.descriptors[0].members.iter().map(|it| (&*it.name, it.offset, it.size));
    assert_eq!(
        members.collect::<Vec<_>>(),
        [("chosen", 0, 4), ("lights", 16, 32), ("jitter", 48, 8)]
    );
    let varying = module.values().filter(|&it| module[it].flags.contains(Flags::NON_UNIFORM));
    assert_eq!(varying.map(|handle| module.literal(handle, 0)).collect::<Vec<_>>(), [1]);
}

#[test]
fn arrays_and_the_heap_are_indexed() {
    let resources = json!({
        "b2.space1": {"u32": [3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0.5f32.to_bits(), 0, 0, 0, 0]},
        "t5[1]": {"u32": [100]},
        "t5[2]": {"u32": [200]},
        "t0.space2[3]": {"f32": [0.75], "size": [1, 1]},
        "s3": {"sampler": {}},
        "heap[3]": {"zeros": 2},
        "heap[4]": {"zeros": 1},
        "heap[7]": {"u32": [1, 2], "format": "r32ui"},
        "u1": {"zeros": 4},
        "u1.counter": {"u32": [1]},
    });
    let inputs = json!({"dispatch": [1, 1, 1], "resources": resources});
    for outcome in outcomes(&data("descriptors"), inputs, &Settings::default()) {
        assert_eq!(outcome.words("heap[3]"), [101, 202]);
        assert_eq!(outcome.floats("heap[4]"), [1.0]);
        assert_eq!(outcome.words("u1"), [0, 9, 9, 0]);
    }
}

#[test]
fn textures_and_sampler_feedback() {
    let texels: Vec<_> = (0..16).chain(100..104).collect();
    let resources = json!({
        "t0": {"f32": texels, "size": [4, 4], "levels": 2},
        "s0": {"sampler": {"mag": "nearest", "min": "nearest", "mip": "nearest"}},
        "u0": {"zeros": 6},
        "u1": {"u32": [0, 0, 0, 0], "size": [2, 2]},
    });
    let inputs = json!({"dispatch": [1, 1, 1], "resources": resources});
    for outcome in outcomes(&data("textures"), inputs, &Settings::default()) {
        assert_eq!(outcome.floats("u0"), [222.0, 2.0, 101.0, 11.0, 5.0, 102.0]);
        assert_eq!(outcome.words("u1"), [0, 2, 3, 0]);
    }
}

#[test]
fn a_hull_shader_computes_its_constants_from_all_points() {
    let inputs = json!({"stage": {"HEIGHT": {"f32": [1, 2, 3]}}});
    for outcome in outcomes(&data("hull"), inputs, &Settings::default()) {
        let floats =
            |port| outcome.output(port).into_iter().map(f32::from_bits).collect::<Vec<_>>();
        assert_eq!(floats(Port::location(0, 0)), [6.0, 4.0, 2.0]);
        let edges = [0, 1, 2].map(|edge| floats(Port::built_in(BuiltIn::TessLevelOuter, edge))[0]);
        assert_eq!(edges, [5.0, 4.0, 2.0]);
        assert_eq!(floats(Port::built_in(BuiltIn::TessLevelInner, 0)), [2.0]);
    }
}

#[test]
fn an_amplification_shader_goes_on_after_its_launch() {
    let inputs = json!({"dispatch": [1, 1, 1], "resources": {"u0": {"zeros": 2}}});
    for outcome in outcomes(&data("amplification"), inputs, &Settings::default()) {
        let word = |varying, component| outcome.output(Port { varying, component })[0];
        assert_eq!([0, 1, 2].map(|axis| word(Varying::Counts, axis)), [3, 2, 1]);
        assert_eq!([0, 1, 3].map(|at| word(Varying::Payload, at)), [5, 6, 2f32.to_bits()]);
        assert_eq!(outcome.words("u0"), [1, 1]);
    }
}

#[test]
fn a_mesh_shader_writes_vertices_and_primitives() {
    let resources = json!({
        "b0": {"f32": [2, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]},
        "t0": {"u32": [0, 3, 0, 2]},
        "t1": {"f32": [0, 0, 0, 1, 0, 0, 0, 1, 0]},
        "t2": {"u32": [0x02_0100, 0x01_0200]},
    });
    let inputs = json!({"dispatch": [1, 1, 1], "resources": resources});
    for outcome in outcomes(&sample("meshlets"), inputs, &Settings::default()) {
        let output = |built_in, component| outcome.output(Port::built_in(built_in, component));
        assert_eq!(output(BuiltIn::Position, 0), [0, 2f32.to_bits(), 0]);
        assert_eq!(output(BuiltIn::PrimitiveTriangleIndicesEXT, 1), [1, 2]);
        assert_eq!(
            output(BuiltIn::CullPrimitiveEXT, 0).iter().map(|&it| it != 0).collect::<Vec<_>>(),
            [false, true]
        );
    }
}

#[test]
fn tangled_exits_give_what_the_source_says() {
    let grid: Vec<u32> = (0..64).map(|cell| cell * 37 % 61 + 1).collect();
    let resources = json!({"b0": {"u32": [8, 8, 44, 0]}, "t0": {"u32": grid}, "u0": {"zeros": 8}});
    let leaves_at = |id: u32, row: usize| {
        let stops = |cell: u32| cell == 44 || !cell.is_multiple_of(4) && cell.is_multiple_of(7);
        (0..8).find(|column| stops(grid[row * 8 + column] ^ id))
    };
    let (mut wanted, mut searching) = ([0x8000_0000u32; 8], (0..8).collect::<Vec<u32>>());
    for row in 0..8 {
        let (cell, all) = (|id: u32, column: usize| grid[row * 8 + column] ^ id, searching.clone());
        searching.retain(|&id| {
            let (end, sum) = (leaves_at(id, row), &mut wanted[id as usize]);
            let cells = (0..end.unwrap_or(8)).map(|column| cell(id, column));
            *sum += cells.filter(|cell| cell % 4 != 0).sum::<u32>();
            let last = cell(id, end.unwrap_or(7));
            if let Some(column) = end {
                let together =
                    |&&other: &&u32| leaves_at(other, row) == end && cell(other, column) != 44;
                *sum += all.iter().filter(together).count() as u32;
                *sum = if last == 44 { (row * 8 + column) as u32 } else { *sum };
            }
            last != 44 && last % 5 != 0
        });
    }
    let inputs = json!({"dispatch": [1, 1, 1], "resources": resources});
    for outcome in outcomes(&sample("tangled_exits"), inputs, &Settings::default()) {
        assert_eq!(outcome.words("u0"), wanted);
    }
}

#[test]
fn a_library_offers_each_entry_point() {
    let bytes = sample("ray_library");
    let module = lifted(&bytes);
    let mut entries: Vec<_> = module.entry_points.iter().map(|it| (&*it.name, it.model)).collect();
    entries.sort_unstable();
    let wanted = [
        ("Holes", ExecutionModel::AnyHitKHR),
        ("Primary", ExecutionModel::RayGenerationKHR),
        ("Shade", ExecutionModel::ClosestHitKHR),
        ("Sky", ExecutionModel::MissKHR),
        ("UnitSphere", ExecutionModel::IntersectionKHR),
    ];
    assert_eq!(entries, wanted);
    assert!(has_built_in(&module, BuiltIn::InstanceCustomIndexKHR));
    for (name, _) in wanted {
        let options = Options { entry: Some(name.into()), ..Options::default() };
        let words = support::valid_spirv(&bytes, &options);
        let entries = rspirv::dr::load_words(words).unwrap().entry_points;
        assert_eq!(
            entries
                .iter()
                .map(|entry| entry.operands[2].unwrap_literal_string())
                .collect::<Vec<_>>(),
            ["main"]
        );
    }
}

#[test]
fn ray_queries_callables_and_unbound_resources() {
    let module = lifted(&data("rays"));
    let once = [
        Op::ExecuteCallableKHR,
        Op::TerminateRayKHR,
        Op::RayQueryGetIntersectionInstanceCustomIndexKHR,
    ];
    assert_eq!(once.map(|op| count(&module, op)), [1; 3]);
    let starts = module.values().filter(|&value| module[value].op == Op::RayQueryInitializeKHR);
    let flags = starts.map(|start| module.constant_bits(module.arg(start, 2)));
    assert_eq!(flags.collect::<Vec<_>>(), [Some(0x100), Some(0x140)]);
    let classes = module.variables.iter().map(|&it| module.pointer_type(it).unwrap().0);
    assert_eq!(classes.filter(|&it| it == StorageClass::IncomingCallableDataKHR).count(), 1);
    let mut slots: Vec<_> = module.descriptors.iter().map(|it| it.slot().to_string()).collect();
    slots.dedup();
    assert_eq!(slots.len(), 4);
}

#[test]
fn barycentrics_view_shading_rate_and_denormals() {
    let module = lifted(&data("barycentrics"));
    let built_ins = [BuiltIn::BaryCoordKHR, BuiltIn::ViewIndex, BuiltIn::ShadingRateKHR];
    assert!(built_ins.into_iter().all(|built_in| has_built_in(&module, built_in)));
    assert!(module.annotations.iter().any(|it| it.decoration == Decoration::PerVertexKHR));
    assert!(module.entry_points[0].mode(ExecutionMode::DenormFlushToZero).is_some());
}
