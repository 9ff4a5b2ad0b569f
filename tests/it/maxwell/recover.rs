//! What the `recover` step finds, and what it reports.

use shaderscope::Options;
use shaderscope::front;
use shaderscope::ir::{Op, Stage};
use shaderscope::profile::Driver;

use super::{EXIT, bare, code, compute, data, maxwell, module, open};
use crate::support::{shaderscope, snapshot};

/// The slot of each descriptor that gets a binding, with its length if it is an array.
fn bound(bytes: &[u8], options: &Options) -> Vec<String> {
    let state = snapshot(bytes, options, "scan").unwrap();
    let (scan, module) = (state.scan.unwrap(), state.module);
    let used =
        scan.order.iter().filter(|&&id| scan.layout(id).binding.is_some()).map(|&id| &module[id]);
    let mut slots: Vec<_> = used
        .map(|used| match used.count {
            Some(count @ 2..) => format!("{}[{count}]", used.slot()),
            _ => used.slot().to_string(),
        })
        .collect();
    slots.dedup();
    slots
}

#[test]
fn addresses_become_buffers_and_the_table_goes() {
    let bytes = data("buffer_atomics.dksh");
    let has_pointers = |step| {
        let module = module(&bytes, &maxwell(), step);
        module.values().any(|value| module[value].op == Op::ConvertUToPtr)
    };
    assert_eq!((has_pointers("ssa"), has_pointers("recover")), (true, false));
    assert_eq!(
        bound(&bytes, &maxwell()),
        ["ubo1", "ubo2[2]", "ubo7", "ssbo0", "ssbo3", "ssbo4", "ssbo4[12]"]
    );
}

#[test]
fn what_a_guarded_register_held_before_does_not_hide_a_buffer() {
    assert_eq!(
        bound(&data("int64_vote.dksh"), &maxwell())
            .iter()
            .filter(|slot| slot.contains("space"))
            .count(),
        0
    );
    assert!(
        module(&data("int64_vote.dksh"), &maxwell(), "recover")
            .assumptions
            .iter()
            .all(|own| !own.text.contains("traced"))
    );
}

#[test]
fn an_address_that_a_loop_advances_is_traced() {
    let bytes = code(&[
        0xef95_0000_1407_ff00, // LDC.64 R0, c[0x0][0x140]
        0x5c98_0780_0ff7_0002, // MOV R2, RZ
        0x3810_0000_0017_0202, // IADD R2, R2, 0x1
        0xeedc_2000_0007_0002, // STG.E [R0], R2
        0x3810_8000_0047_0000, // IADD R0.CC, R0, 0x4
        0x5c10_0800_0ff7_0101, // IADD.X R1, R1, RZ
        0x3662_0380_0037_0207, // ISETP.LT.U32.AND P0, PT, R2, 0x3, PT
        0xe240_0fff_fc00_000f, // @P0 BRA 0x18
        EXIT,
    ]);
    let mut options = bare(Stage::Compute);
    options.profile.maxwell.workgroup_size = Some([1, 1, 1]);
    assert_eq!(bound(&bytes, &options), ["ssbo0"]);
    assert_eq!(compute(&bytes, &options, &[("ssbo0", &[9; 4])]), [1, 2, 3, 9]);
}

#[test]
fn handles_become_descriptors() {
    let slots = bound(&data("image_indirect.dksh"), &maxwell());
    assert_eq!(slots, ["ubo0", "img0[8]", "img2", "img3[5]", "img5[3]", "img7"]);
    assert!(bound(&data("tex_fetch_query.dksh"), &maxwell()).contains(&"tex10[22]".into()));
}

#[test]
fn the_layout_of_nvn_is_inferred() {
    let bytes = code(&[
        0xef95_0000_5207_ff00, // LDC.64 R0, c[0x0][0x520]
        0xeed4_2000_0007_0004, // LDG.E R4, [R0]
        0x4c98_078c_0007_0005, // MOV R5, c[0x3][0x0]
        0xd830_00a0_2057_0400, // TEXS R2, R0, R4, R5, 0xa, 2D, RGBA
        EXIT,
    ]);
    let mut options = bare(Stage::Pixel);
    options.profile.maxwell.driver = None;
    assert_eq!(bound(&bytes, &options), ["ubo0", "ssbo1", "tex1"]);
    options.profile.maxwell.driver = Some(Driver::Deko3d);
    assert!(bound(&bytes, &options).contains(&"tex10.space2".into()));
}

#[test]
fn an_untraced_address_is_reported_at_its_instruction() {
    let (name, options) = ("ptx_memory_warp.bin", maxwell());
    let (shader, module) =
        (open(name, &options).unwrap(), module(&data(name), &options, "recover"));
    let untraced = module.assumptions.iter().filter(|own| own.text.contains("cannot be traced"));
    let rows: Vec<_> = untraced.map(|own| own.origin.index()).collect();
    let mnemonics: Vec<_> =
        rows.iter().map(|&row| shader.text(row).split('.').next().unwrap().to_owned()).collect();
    assert_eq!(mnemonics, ["LDG", "LD", "ST", "ATOM", "ATOM", "RED"]);
    let output = shaderscope(["translate", &format!("tests/data/maxwell/{name}"), "-o", "-"]);
    let wanted = format!("offset {:#x}: this address cannot be traced", shader.offset(rows[0]));
    assert!(String::from_utf8_lossy(&output.stderr).contains(&wanted));
}

#[test]
fn an_untraced_handle_is_refused_at_its_instruction() {
    // MOV32I R4, 0x7; TEX.B R0, R0, R4, 0x0, 2D, 0xf
    let bytes = code(&[0x0100_0000_0077_f004, 0xdeb8_0007_a047_0000, EXIT]);
    assert!(front::decode(&bytes, None, &bare(Stage::Pixel)).unwrap().fault().is_none());
    let error = snapshot(&bytes, &bare(Stage::Pixel), "recover").unwrap_err();
    assert_eq!(
        error.to_string(),
        "offset 0x10: this handle cannot be traced to a constant buffer slot"
    );
}
