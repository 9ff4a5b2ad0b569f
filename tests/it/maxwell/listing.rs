//! The listing, against nvdisasm's in the `.sass` files.

use shaderscope::front;
use shaderscope::ir::Stage;

use super::{EXIT, bare, code, data, maxwell, names, open};

fn squeezed(line: &str) -> String {
    line.split("//").next().unwrap().split_whitespace().collect()
}

#[test]
fn agrees_with_nvdisasm() {
    for name in names(&[".sass"]) {
        let binary = name.replace("sass", if name.starts_with("ptx") { "bin" } else { "dksh" });
        let (shader, wanted) = (open(&binary, &maxwell()).unwrap(), data(&name));
        let wanted: Vec<_> = std::str::from_utf8(&wanted).unwrap().lines().collect();
        assert_eq!(shader.rows(), 1 + wanted.len(), "{name}");
        for (row, line) in (1..).zip(wanted) {
            assert_eq!(squeezed(&shader.text(row)), squeezed(line), "{name}, row {row}");
        }
    }
}

#[test]
fn rows_have_file_offsets_and_fields() {
    let (bytes, shader) = (data("ka_collatz.dksh"), open("ka_collatz.dksh", &maxwell()).unwrap());
    assert!(shader.text(0).starts_with(".program cs, workgroup 32x1x1"), "{}", shader.text(0));
    for row in 1..shader.rows() {
        let word = u64::from_le_bytes(bytes[shader.offset(row)..][..8].try_into().unwrap());
        assert!(shader.detail(row).starts_with(&format!("{word:016x}")));
    }
    assert_eq!(shader.text(4), "ISCADD R2, R0, R1, 0x5");
    for field in ["dest[0-7]=0x2", "b[20-27]=0x1", "scale[39-43]=0x5", "code 0x28"] {
        assert!(shader.detail(4).contains(field), "{}", shader.detail(4));
    }
}

#[test]
fn marks_what_no_block_reaches() {
    const SKIP_ONE: u64 = 0xe240_0000_0087_000f;
    let shader =
        front::decode(&code(&[SKIP_ONE, !0, EXIT, EXIT]), None, &bare(Stage::Compute)).unwrap();
    let unreached: Vec<_> = (1..5).map(|row| shader.text(row).ends_with("// unreached")).collect();
    assert_eq!(unreached, [false, true, false, true]);
    assert_eq!(shader.fault(), None, "an illegal word that never runs is no fault");
}
