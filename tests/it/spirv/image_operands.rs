//! The rules of image operands, with spirv-val as the judge.

use rspirv::spirv::ImageOperands as Mask;
use shaderscope::Result;
use shaderscope::front::Listing;
use shaderscope::front::spirv::Spirv;
use shaderscope::ir::{IMAGE_OPERANDS, ImageArgs, ImageForm, Module};
use spirv_tools::TargetEnv;
use spirv_tools::val::Validator;

use super::{Shader, after, assemble, bytes};

/// Each instruction up to its mask, with its image's multisampling and `Sampled` operand.
const ACCESSES: [(&str, &str); 9] = [
    ("%x = OpImageSampleImplicitLod %vec4 %both %uv", "0 1"),
    ("%x = OpImageSampleExplicitLod %vec4 %both %uv", "0 1"),
    ("%x = OpImageSampleDrefExplicitLod %float %both %uv %f1", "0 1"),
    ("%x = OpImageGather %vec4 %both %uv %i0", "0 1"),
    ("%x = OpImageFetch %vec4 %image %at", "0 1"),
    ("%x = OpImageFetch %vec4 %image %at", "1 1"),
    ("%x = OpImageRead %vec4 %image %at", "0 2"),
    ("%x = OpImageRead %vec4 %image %at", "1 2"),
    ("OpImageWrite %image %at %ones", "0 2"),
];
const IMPLICIT: usize = 0;
const GATHER: usize = 3;
const FETCH: usize = 4;
const READ: usize = 6;
const WRITE: usize = 8;

fn arguments(operand: Mask, sampled: bool) -> &'static str {
    match operand {
        Mask::LOD if !sampled => "%i0",
        Mask::BIAS | Mask::LOD => "%f1",
        Mask::MIN_LOD => "%f2",
        Mask::GRAD => "%uv %slope",
        Mask::CONST_OFFSET | Mask::OFFSET => "%at",
        Mask::CONST_OFFSETS | Mask::OFFSETS => "%corners",
        Mask::SAMPLE => "%i1",
        Mask::MAKE_TEXEL_AVAILABLE | Mask::MAKE_TEXEL_VISIBLE => "%queue_family",
        _ => "",
    }
}

fn module(access: usize, mask: Mask, capabilities: &str) -> Vec<u8> {
    let (instruction, image) = ACCESSES[access];
    let sampled = instruction.contains("%both");
    let present = IMAGE_OPERANDS.iter().filter(|row| mask.contains(row.0));
    let args: Vec<_> = present.map(|row| arguments(row.0, sampled)).collect();
    let (both, join) = match sampled {
        true => {
            ("%Both = OpTypeSampledImage %Image", "%both = OpSampledImage %Both %image %sampler")
        }
        false => ("", ""),
    };
    let shader = Shader {
        capabilities: &format!(
            "OpCapability MinLod  OpCapability ImageGatherExtended  OpCapability VulkanMemoryModel
            OpCapability StorageImageMultisample {capabilities}"
        ),
        interface: "%texture %state",
        globals: &format!(
            "%Image = OpTypeImage %float 2D 0 0 {image} Rgba8  %Sampler = OpTypeSampler {both}
            %to_image = OpTypePointer UniformConstant %Image  %texture = OpVariable %to_image UniformConstant
            %to_state = OpTypePointer UniformConstant %Sampler  %state = OpVariable %to_state UniformConstant
            %uv = OpConstantComposite %vec2 %f1 %f1  %slope = OpConstantComposite %vec2 %f1 %f2
            %at = OpConstantComposite %ivec2 %i0 %i1  %queue_family = OpConstant %uint 5
            %Corners = OpTypeArray %ivec2 %i4  %corners = OpConstantComposite %Corners %at %at %at %at"
        ),
        body: &format!(
            "%image = OpLoad %Image %texture  %sampler = OpLoad %Sampler %state {join}
            {instruction} !{} {}",
            mask.bits(),
            args.join(" ")
        ),
        ..Shader::default()
    };
    assemble(&shader.text().replace("GLSL450", "Vulkan"))
}

fn lift(access: usize, mask: Mask) -> Result<Module> {
    after("lift", &module(access, mask, ""))
}

#[test]
fn errors_name_the_operand() {
    let cases = [
        (FETCH, Mask::BIAS, "Bias, which needs implicit sampling"),
        (IMPLICIT, Mask::GRAD, "Grad, which needs explicit sampling"),
        (FETCH, Mask::SAMPLE, "Sample, which needs a multisampled image"),
        (FETCH + 1, Mask::empty(), "needs the image operand Sample"),
        (IMPLICIT, Mask::CONST_OFFSETS, "ConstOffsets, which needs a gather"),
        (
            GATHER,
            Mask::CONST_OFFSET | Mask::OFFSETS,
            "only one of the image operands ConstOffset and Offsets",
        ),
        (WRITE, Mask::MAKE_TEXEL_AVAILABLE, "MakeTexelAvailable, which needs NonPrivateTexel"),
        (READ, Mask::MAKE_TEXEL_VISIBLE, "MakeTexelVisible, which needs NonPrivateTexel"),
    ];
    for (access, mask, text) in cases {
        let fault = lift(access, mask).expect_err(text);
        assert!(fault.message().contains(text), "{fault}");
    }
}

#[test]
fn too_few_words_name_the_operand_that_lacks_them() {
    let listing = Spirv::new(&module(1, Mask::GRAD, "")).unwrap();
    let mut words = listing.binary().words().to_vec();
    let mask = listing.offset(listing.rows() - 2) / 4 - 3;
    words[mask] |= Mask::MIN_LOD.bits();
    let fault = after("lift", &bytes(&words)).unwrap_err();
    assert_eq!(
        fault.message(),
        "OpImageSampleExplicitLod has too few words for the image operand MinLod"
    );
}

#[test]
fn extensions_allow_more() {
    for (access, mask, capability) in [
        (GATHER, Mask::BIAS, "OpCapability ImageGatherBiasLodAMD"),
        (WRITE, Mask::LOD, "OpCapability ImageReadWriteLodAMD"),
    ] {
        assert!(lift(access, mask).is_err());
        after("lift", &module(access, mask, capability)).unwrap();
    }
}

#[test]
fn any_combination_is_judged_as_spirv_val_judges_it() {
    let validator = spirv_tools::val::create(Some(TargetEnv::Universal_1_6));
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(9), 0);
    // spirv-val passes over the rules of these two.
    let unjudged = Mask::OFFSETS | Mask::ZERO_EXTEND;
    for access in (0..ACCESSES.len()).cycle().take(360) {
        let chosen = (0..random.usize(1..=3)).map(|_| IMAGE_OPERANDS[random.usize(..16)].0);
        let mut mask = chosen.collect::<Mask>() - unjudged;
        // Nor does it demand a level of explicit sampling, as the specification does.
        if ACCESSES[access].0.contains("Explicit") && !mask.contains(Mask::GRAD) {
            mask |= Mask::LOD;
        }
        let input = module(access, mask, "");
        let verdict = validator.validate(Spirv::new(&input).unwrap().binary().words(), None);
        let lifted = after("lift", &input);
        assert_eq!(
            lifted.is_ok(),
            verdict.is_ok(),
            "{access} {mask:?}: {:?} {verdict:?}",
            lifted.err()
        );
        let Ok(module) = lifted else { continue };
        accepted += 1;
        let value = module.values().find(|&value| ImageForm::of(module[value].op).is_some());
        let args = ImageArgs::of(&module, value.unwrap());
        for (operand, _, count) in IMAGE_OPERANDS {
            assert_eq!(args.get(operand).len(), if mask.contains(operand) { count } else { 0 });
        }
        let number = |operand| args.get(operand).first().and_then(|&arg| module.constant_bits(arg));
        assert!(number(Mask::MIN_LOD).is_none_or(|bits| bits == u64::from(2f32.to_bits())));
        assert!(number(Mask::SAMPLE).is_none_or(|bits| bits == 1));
    }
    assert!(accepted > 30, "{accepted}");
}
