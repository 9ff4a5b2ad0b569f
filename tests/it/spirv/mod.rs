//! Tests of the SPIR-V front end and of `split`.

mod image_operands;
mod lift;
mod listing;
mod refusals;
mod split;

use shaderscope::front::Listing;
use shaderscope::front::spirv::Spirv;
use shaderscope::ir::{Module, Op};
use shaderscope::{Options, Result};
use spirv_tools::TargetEnv;
use spirv_tools::assembler::{Assembler, AssemblerOptions};

use crate::support::{read, snapshot, valid_spirv};

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[track_caller]
fn assemble(text: &str) -> Vec<u8> {
    let assembler = spirv_tools::assembler::create(Some(TargetEnv::Vulkan_1_3));
    let binary = assembler.assemble(text, AssemblerOptions::default());
    binary.unwrap_or_else(|error| panic!("{error}")).as_bytes().to_vec()
}

fn unusual() -> Vec<u8> {
    assemble(&String::from_utf8(read("tests/data/spirv/unusual.spvasm")).unwrap())
}

/// The parts of a pixel shader that has the common types and constants, and the output `%out`.
#[derive(Clone, Copy, Default)]
struct Shader<'a> {
    capabilities: &'a str,
    /// Variables that the entry point lists besides `%out`.
    interface: &'a str,
    annotations: &'a str,
    globals: &'a str,
    /// From the label `%entry` to the last `OpReturn`, without either.
    body: &'a str,
    functions: &'a str,
}

impl Shader<'_> {
    #[track_caller]
    fn assemble(self) -> Vec<u8> {
        assemble(&self.text())
    }

    fn text(self) -> String {
        let Self { capabilities, interface, annotations, globals, body, functions } = self;
        format!(
            r#"OpCapability Shader {capabilities}
            OpMemoryModel Logical GLSL450
            OpEntryPoint Fragment %main "main" %out {interface}
            OpExecutionMode %main OriginUpperLeft
            {annotations}
            OpDecorate %out Location 0
            %void = OpTypeVoid  %fn = OpTypeFunction %void  %bool = OpTypeBool
            %int = OpTypeInt 32 1  %uint = OpTypeInt 32 0  %float = OpTypeFloat 32
            %ivec2 = OpTypeVector %int 2  %vec2 = OpTypeVector %float 2  %vec4 = OpTypeVector %float 4
            %to_out = OpTypePointer Output %vec4  %out = OpVariable %to_out Output
            %true = OpConstantTrue %bool  %f1 = OpConstant %float 1  %f2 = OpConstant %float 2
            %i0 = OpConstant %int 0  %i1 = OpConstant %int 1  %i4 = OpConstant %int 4
            %ones = OpConstantComposite %vec4 %f1 %f1 %f1 %f1
            {globals}
            %main = OpFunction %void None %fn
            %entry = OpLabel
            {body}
            OpReturn
            OpFunctionEnd
            {functions}"#
        )
    }
}

fn after(step: &str, bytes: &[u8]) -> Result<Module> {
    Ok(snapshot(bytes, &Options::default(), step)?.module)
}

fn count(module: &Module, op: Op) -> usize {
    let code = module.function_ids().flat_map(|function| module.body(function));
    code.filter(|&value| module[value].op == op).count()
}

fn rows(bytes: &[u8]) -> Vec<String> {
    let listing = Spirv::new(bytes).unwrap();
    (0..listing.rows()).map(|row| listing.text(row)).collect()
}

/// The listing of the translation, which is asserted to be valid.
#[track_caller]
fn translated(input: &[u8], options: &Options) -> String {
    rows(&bytes(&valid_spirv(input, options))).join("\n")
}
