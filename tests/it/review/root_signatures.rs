//! Root signatures. Each `.rts` file is what DXC made of the `.txt` beside it.

use shaderscope::ir::{Class, Declared, Descriptor, ResourceKind, Stage, Type};
use shaderscope::root_signature::{RootPlace, RootSignature, Uncovered};

use crate::support::read;

fn compiled(name: &str) -> RootSignature {
    RootSignature::from_file(&read(&format!("tests/data/root/{name}.rts"))).unwrap()
}

fn bare(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn descriptor(class: Class, register: u32, space: u32, count: Option<u32>) -> Descriptor {
    Descriptor {
        space,
        count,
        ..Descriptor::new(class, ResourceKind::RawBuffer, register, Type::BUFFER)
    }
}

#[test]
fn they_read_back_as_written() {
    for (name, minor_version) in [("everything", 1), ("oldest", 0)] {
        let text = String::from_utf8(read(&format!("tests/data/root/{name}.txt"))).unwrap();
        assert_eq!(compiled(name).to_string(), text.trim_end());
        assert_eq!(compiled(name).minor_version, minor_version);
    }
}

#[test]
fn a_bare_version_1_2_has_sampler_flags() {
    let sampler = |register, flags| {
        [0x55, 1, 1, 1, 0, 16, 4, 2, 0, f32::MAX.to_bits(), register, 0, 0, flags]
    };
    let bytes = bare(&[&[3, 0, 24, 2, 24, 0][..], &sampler(1, 2), &sampler(6, 0)].concat());
    assert!(RootSignature::recognise(&bytes));
    let text = RootSignature::from_file(&bytes).unwrap().to_string();
    assert_eq!(text, "StaticSampler(s1, flags=NON_NORMALIZED_COORDINATES),\nStaticSampler(s6)");
}

#[test]
fn registers_are_located_for_the_stages_that_see_them() {
    let root = compiled("everything");
    let (pixel, vertex) = (root.locator(Some(Stage::Pixel)), root.locator(Some(Stage::Vertex)));
    let table = |offset| RootPlace::Table { parameter: 2, offset };
    assert_eq!(pixel(&descriptor(Class::Srv, 2, 0, Some(2))), Ok(table(2)));
    assert_eq!(pixel(&descriptor(Class::Uav, 3, 1, Some(1))), Ok(table(9)));
    assert_eq!(pixel(&descriptor(Class::Srv, 100, 0, None)), Ok(table(106)));
    assert_eq!(pixel(&descriptor(Class::Srv, 3, 0, Some(2))), Err(Uncovered::Partly(table(3))));
    assert_eq!(pixel(&descriptor(Class::Uav, 4, 1, Some(1))), Err(Uncovered::Missing));
    assert_eq!(vertex(&descriptor(Class::Srv, 0, 0, Some(1))), Err(Uncovered::Invisible(table(0))));
    assert_eq!(
        vertex(&descriptor(Class::Cbv, 1, 2, Some(1))),
        Ok(RootPlace::Constants { parameter: 1, words: 3 })
    );
    assert_eq!(
        vertex(&descriptor(Class::Sampler, 2, 0, Some(1))),
        Ok(RootPlace::StaticSampler { index: 0 })
    );

    let constants = descriptor(Class::Cbv, 0, 0, Some(1));
    let place = RootPlace::Descriptor { parameter: 0 };
    assert_eq!(pixel(&constants), Ok(place));
    assert_eq!(root.locator(Some(Stage::Geometry))(&constants), Err(Uncovered::Invisible(place)));

    let heap = |class| Descriptor { declared: Declared::HEAP, ..descriptor(class, 0, 0, None) };
    assert_eq!(pixel(&heap(Class::Uav)), Ok(RootPlace::Heap));
    assert_eq!(pixel(&heap(Class::Sampler)), Err(Uncovered::HeapNotIndexed));
}

#[test]
fn ranges_overlap_only_for_a_stage_that_sees_both() {
    // A table of t0 to t3 and a root descriptor at t2, each with a visibility.
    let with = |table, single| {
        let words = [1, 2, 24, 0, 0, 0, 0, table, 48, 3, single, 76, 1, 56, 0, 4, 0, 0, 0, 2, 0];
        RootSignature::from_file(&bare(&words)).unwrap().overlaps()
    };
    assert_eq!(
        with(0, 5)[0].to_string(),
        "t2 in space 0 is bound by both table 0 + 2 and root descriptor 1"
    );
    assert_eq!(with(5, 5).len(), 1);
    assert_eq!(with(1, 5), []);
    assert_eq!(compiled("everything").overlaps(), []);
}

#[test]
fn damage_gives_an_error_with_its_offset_or_a_signature() {
    let whole = read("tests/data/root/everything.rts");
    let payload = &whole[44..];
    for length in 0..payload.len() {
        let error = RootSignature::from_file(&payload[..length]).unwrap_err().to_string();
        assert!(error.starts_with("offset 0x") && error.ends_with("cut short"), "{error}");
    }
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let mut damaged = payload.to_vec();
        damaged[random.usize(..payload.len())] = random.u8(..);
        match RootSignature::from_file(&damaged) {
            Ok(root) => assert!(root.overlaps().len() <= root.to_string().len()),
            Err(error) => assert!(error.to_string().starts_with("offset 0x"), "{error}"),
        }
    }
}
