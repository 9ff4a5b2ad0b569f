//! Files that are damaged, or that break Direct3D's rules.

use shaderscope::error::Place;
use shaderscope::{Options, front};

use super::assembler::{assemble, container};
use super::harness::{compute, refusal};
use crate::support::{read, snapshot, valid_spirv, validate};

const SAMPLES: [&str; 5] = ["collatz", "particles", "shadow", "terrain_hull", "terrain_domain"];

fn sample(name: &str) -> Vec<u8> {
    read(&format!("samples/dxbc/{name}.dxbc"))
}

fn warnings(bytes: &[u8]) -> Vec<String> {
    let shader = front::decode(bytes, None, &Options::default()).unwrap();
    shader.warnings().iter().map(ToString::to_string).collect()
}

#[test]
fn padding_and_a_missing_checksum_change_nothing() {
    for bytes in SAMPLES.map(sample) {
        let mut padded = [&bytes[..], &[0xaa; 13]].concat();
        assert_eq!(warnings(&padded), [""; 0]);
        padded[4..20].fill(0);
        assert_eq!(warnings(&padded), [""; 0]);
        assert_eq!(
            valid_spirv(&padded, &Options::default()),
            valid_spirv(&bytes, &Options::default())
        );
    }
}

#[test]
fn a_wrong_checksum_and_broken_names_are_warnings() {
    let mut bytes = sample("shadow");
    let names = bytes.windows(4).position(|tag| tag == b"RDEF").unwrap();
    bytes[names + 16..][..4].fill(0xff);
    let found = warnings(&bytes);
    assert!(
        found[0].starts_with("offset 0x4: the checksum") && found[1].ends_with("no names"),
        "{found:?}"
    );
    valid_spirv(&bytes, &Options::default());
}

#[test]
fn an_error_names_its_cause_and_points_at_its_instruction() {
    let cases = [
        ("break", "no loop or switch"),
        ("switch r0.x; default; continue", "no loop to continue"),
        ("loop; endif", "no if to end"),
        ("if_z r0.x; else; else", "belongs to no if"),
        ("if_z r0.x", "never ended"),
        ("switch r0.x; case l(1); case l(1); endswitch", "case 1 twice"),
        ("mov r0.x, cb4[0].x", "cb4 is not a declared resource"),
        ("mov r4096.x, l(0)", "no such temporary"),
        ("mov r0.x, v3.x", "v3 is not in the signature"),
        ("mov l(1), r0.x", "cannot be written"),
        ("add r0.x, r0.x", "ends before its operands"),
        ("reserved", "no opcode 107"),
        ("dcl_uav_raw u0", "declared twice"),
        ("dcl_uav_structured u1, 6", "not whole words"),
        ("dcl_indexableTemp 0, 0x7fffffff, 4", "the limit is 4096"),
        ("imm_atomic_alloc r0.x, u0", "only a structured buffer has a counter"),
        ("ld_structured r0.x, l(0), l(0), u0.x", "raw, not structured"),
        ("dcl_resource_raw t0; store_raw t0.x, l(0), l(0)", "t cannot be written"),
        ("deriv_rtx r0.x, r0.x", "belongs in a ps shader"),
        ("call l3", "never defined"),
    ];
    for (code, cause) in cases {
        let bytes = assemble(&compute(code));
        let (error, shader) =
            (refusal(&bytes, ""), front::decode(&bytes, None, &Options::default()).unwrap());
        assert!(error.message().contains(cause), "{code}: {error}");
        let last = shader.rows() - 1;
        assert_eq!(
            (error.origin().row(), error.place()),
            (Some(last), Place::Byte(shader.offset(last))),
            "{code}"
        );
    }
}

#[test]
fn what_is_no_whole_shader_says_what_it_is() {
    let cases = [
        (assemble("cs_5_0; ret"), "lacks dcl_thread_group"),
        (
            assemble(&compute("call l0; ret; label l0; call l1; ret; label l1; call l0")),
            "call itself",
        ),
        (assemble("vs_4_0; .in A 0 0.xy float; .in B 0 0.yz float"), "B and A in the same place"),
        (assemble("vs_6_0"), "shader model 6.0"),
        (container(&[(b"FX10", vec![0; 8])]), "an effect"),
        (sample("shadow")[..100].to_vec(), "but the file has 100"),
    ];
    for (bytes, cause) in cases {
        let error = refusal(&bytes, "");
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn rows_after_a_bad_one_are_still_listed() {
    let shader =
        front::decode(&assemble("vs_4_0; reserved 5; ret"), None, &Options::default()).unwrap();
    assert_eq!([1, 2].map(|row| shader.text(row)), ["invalid 0200006b 00000005", "ret"]);
}

#[test]
fn nesting_stops_at_the_limit_of_spirv() {
    let nest = |depth| {
        let (open, close) = ("if_nz vThreadID.x;".repeat(depth), "endif;".repeat(depth));
        assemble(&compute(&format!("{open} store_raw u0.x, l(0), l(1); {close}")))
    };
    assert!(snapshot(&nest(1023), &Options::default(), "emit").is_ok());
    assert!(refusal(&nest(1024), "").message().contains("limit of 1023"));
}

#[test]
fn a_damaged_file_is_refused_or_gives_valid_spirv() {
    let samples = SAMPLES.map(sample);
    for seed in 0..600 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bytes = samples[random.usize(..samples.len())].clone();
        for _ in 0..random.u32(1..3) {
            let at = random.usize(4..bytes.len());
            bytes[at] ^= 1 << random.u32(..8);
        }
        let Ok(shader) = front::decode(&bytes, None, &Options::default()) else { continue };
        assert!(
            (0..shader.rows())
                .all(|row| !shader.text(row).is_empty() && shader.offset(row) < bytes.len())
        );
        if let Ok(state) = snapshot(&bytes, &Options::default(), "emit")
            && let shaderscope::back::Code::Spirv(words) = state.output.unwrap().code
        {
            assert_eq!(validate(&words), Ok(()), "seed {seed}");
        }
    }
}
