//! Formats that people may bring and that are not read, so that the message can name them.

use crate::root_signature::RootSignature;

pub const ROOT_SIGNATURE: &str =
    "a root signature; `descriptors` lists it, and --root-signature applies it";

/// What the file is and what to do about it, if it is a shader of some other kind.
pub fn shader(bytes: &[u8]) -> Option<&'static str> {
    Some(match bytes {
        [0..=1 | 0xff, 2..=3, 0xfe | 0xff, 0xff, ..] | [0..=4, 1, 0xfe | 0xff, 0xff, ..] => {
            "Direct3D 9 bytecode, which is not supported"
        }
        [1, 9, 0xff, 0xfe, ..] => "a Direct3D 9 effect, which is not supported",
        [0x10, 0x2a, 0x11, 0..=1, ..] => "Xbox 360 microcode, which is not supported",
        [b'M', b'T', b'L', b'B', ..] => "a Metal library, which is not supported",
        [b'B', b'N', b'S', b'H', ..] => "a BNSH archive; take the Maxwell code out of it first",
        [b'D', b'V', b'L', b'B', ..] => "a PICA200 shader, which is not supported",
        [b'G', b'X', b'P', 0, ..] => "a PlayStation Vita shader, which is not supported",
        [b'G', b'f', b'x', b'2', ..] => "a Wii U shader, which is not supported",
        [b'!', b'!', b'A', b'R', b'B', ..] | [b'!', b'!', b'N', b'V', ..] => {
            "OpenGL assembly, which is not supported"
        }
        [0x7f, b'E', b'L', b'F', _, _, _, _, _, _, _, _, _, _, _, _, _, _, 190, 0, ..] => {
            "a CUDA binary; take out its .text section, and open that with --format maxwell"
        }
        [0x7f, b'E', b'L', b'F', _, _, _, _, _, _, _, _, _, _, _, _, _, _, 224, 0, ..] => {
            "AMD machine code, which is not supported"
        }
        _ => return None,
    })
}

/// What the file is and what to do about it, if it is no shader but something near one.
pub fn other(bytes: &[u8]) -> Option<&'static str> {
    Some(match bytes {
        _ if RootSignature::recognise(bytes) => ROOT_SIGNATURE,
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "UTF-16 text; save it as UTF-8",
        [b'P', b'K', 3, 4, ..]
        | [0x1f, 0x8b, ..]
        | [0x28, 0xb5, 0x2f, 0xfd, ..]
        | [b'7', b'z', 0xbc, 0xaf, ..] => "a compressed file; unpack it first",
        [b'R', b'D', b'O', b'C', ..] => "a RenderDoc capture; save the shader from it first",
        [0x81, b'F', b'O', b'S', b'S', b'I', b'L', ..] => {
            "a Fossilize archive; take the SPIR-V out with fossilize-disasm first"
        }
        [b'D', b'X', b'V', b'K', ..] => {
            "a DXVK cache; set DXVK_SHADER_DUMP_PATH to get the shaders"
        }
        _ if bytes.starts_with(b"version https://git-lfs") => {
            "a Git LFS pointer; fetch the file itself with `git lfs pull`"
        }
        _ => return None,
    })
}
