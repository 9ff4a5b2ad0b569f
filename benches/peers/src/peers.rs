//! Each translator behind one signature: bytes in memory to words in memory.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use dxil_spirv_sys as dxil;
use shaderscope::{Options, front, pipeline};

static OPTIONS: LazyLock<Options> = LazyLock::new(Options::default);

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Translator {
    Shaderscope,
    /// The same steps, without asking for the warnings. Those take the container's checksum.
    Unchecked,
    Vkd3d,
    DxilSpirv,
    Naga,
}

impl Translator {
    /// The number of words in the translation, if there is one.
    pub fn translate(self, bytes: &[u8]) -> Option<usize> {
        match self {
            Self::Shaderscope => {
                shaderscope::translate(bytes, &OPTIONS).ok()?.code.words().map(<[u32]>::len)
            }
            Self::Unchecked => {
                let shader = front::decode(bytes, None, &OPTIONS).ok()?;
                pipeline::output(&*shader, &OPTIONS).ok()?.0.words().map(<[u32]>::len)
            }
            Self::Vkd3d => vkd3d(bytes),
            Self::DxilSpirv => dxil_spirv(bytes),
            Self::Naga => naga(bytes),
        }
    }
}

#[repr(C)]
struct ShaderCode {
    code: *const c_void,
    size: usize,
}

/// `struct vkd3d_shader_compile_info`.
#[repr(C)]
struct CompileInfo {
    structure_type: c_uint,
    next: *const c_void,
    source: ShaderCode,
    source_type: c_uint,
    target_type: c_uint,
    options: *const c_void,
    option_count: c_uint,
    log_level: c_uint,
    source_name: *const c_char,
}

#[link(name = "vkd3d-shader")]
unsafe extern "C" {
    fn vkd3d_shader_compile(
        info: &CompileInfo,
        out: &mut ShaderCode,
        messages: *mut *mut c_char,
    ) -> c_int;
    fn vkd3d_shader_free_shader_code(code: &mut ShaderCode);
}

fn vkd3d(bytes: &[u8]) -> Option<usize> {
    const SOURCE_DXBC_TPF: c_uint = 1;
    const TARGET_SPIRV_BINARY: c_uint = 1;
    let info = CompileInfo {
        structure_type: 0,
        next: null(),
        source: ShaderCode { code: bytes.as_ptr().cast(), size: bytes.len() },
        source_type: SOURCE_DXBC_TPF,
        target_type: TARGET_SPIRV_BINARY,
        options: null(),
        option_count: 0,
        log_level: 0,
        source_name: null(),
    };
    let mut out = ShaderCode { code: null(), size: 0 };
    // SAFETY: `info` points at live memory, messages are optional, and `out` is freed once.
    unsafe {
        (vkd3d_shader_compile(&info, &mut out, null_mut()) >= 0).then(|| {
            let words = out.size / 4;
            vkd3d_shader_free_shader_code(&mut out);
            words
        })
    }
}

/// With its own arena allocator, as vkd3d-proton calls it.
fn dxil_spirv(bytes: &[u8]) -> Option<usize> {
    unsafe extern "C" fn ignore(_: *mut c_void, _: dxil::dxil_spv_log_level, _: *const c_char) {}
    let (mut blob, mut converter) = (null_mut(), null_mut());
    let mut out = dxil::dxil_spv_compiled_spirv { data: null(), size: 0 };
    // SAFETY: each handle is used only after the call that makes it succeeded, and freed once.
    unsafe {
        dxil::dxil_spv_set_thread_log_callback(Some(ignore), null_mut());
        dxil::dxil_spv_begin_thread_allocator_context();
        let done = dxil::dxil_spv_parse_dxil_blob(bytes.as_ptr().cast(), bytes.len(), &mut blob)
            == 0
            && dxil::dxil_spv_create_converter(blob, &mut converter) == 0
            && dxil::dxil_spv_converter_run(converter) == 0
            && dxil::dxil_spv_converter_get_compiled_spirv(converter, &mut out) == 0;
        if !converter.is_null() {
            dxil::dxil_spv_converter_free(converter);
        }
        if !blob.is_null() {
            dxil::dxil_spv_parsed_blob_free(blob);
        }
        dxil::dxil_spv_end_thread_allocator_context();
        done.then_some(out.size / 4)
    }
}

fn naga(bytes: &[u8]) -> Option<usize> {
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    let module = naga::front::spv::parse_u8_slice(bytes, &Default::default()).ok()?;
    let info =
        Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).ok()?;
    let options = naga::back::spv::Options { lang_version: (1, 6), ..Default::default() };
    naga::back::spv::write_vec(&module, &info, &options, None).ok().map(|words| words.len())
}
