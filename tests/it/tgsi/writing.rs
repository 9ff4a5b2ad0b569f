//! The back end and its steps: inlining, leaving SSA, control flow, layouts, links and refusals.

use shaderscope::ir::Op;
use shaderscope::links::Links;
use spirv_tools::assembler::Assembler;

use super::*;

/// The results of a SPIR-V module, and of the TGSI that is written for it.
fn both_results(name: &str, data: Vec<u32>, results: usize) -> [Vec<u32>; 2] {
    let module = support::read(&format!("tests/data/tgsi/{name}.spv"));
    let (constants, results): (Vec<_>, _) = ((500..564).collect(), vec![0; results]);
    let spirv =
        buffers([("0.0", data.clone()), ("0.1", results.clone()), ("0.2", constants.clone())]);
    let tgsi = buffers([("ssbo0", data), ("ssbo1", results), ("ubo2", constants)]);
    let expected = words_after(&module, &spirv, "0.1");
    let mut inputs = spirv.clone();
    let run = run_at(&module, &to_tgsi(), "unssa", &mut inputs);
    assert!(
        run.words(&inputs, inputs.resources.id("0.1").unwrap())
            .map(|word| word.bits)
            .eq(expected.iter().copied())
    );
    let written = tgsi_of(&module);
    support::valid_spirv(written.as_bytes(), &Options::default());
    [expected, words_after(written, &tgsi, "ssbo1")]
}

#[test]
fn calls_and_phis_keep_their_results() {
    let mut random = fastrand::Rng::with_seed(1);
    let [expected, found] =
        both_results("control", (0..16).map(|_| random.u32(..1000)).collect(), 64);
    assert_eq!(found, expected);
    let module =
        support::snapshot(&support::read("tests/data/tgsi/control.spv"), &to_tgsi(), "unssa")
            .unwrap()
            .module;
    let mut body = module.function_ids().flat_map(|function| module.body(function));
    assert!(body.all(|value| !matches!(module[value].op, Op::Phi | Op::FunctionCall)));
}

#[test]
fn layouts_and_indexes_keep_their_results() {
    let [expected, found] = both_results("layout", (100..140).collect(), 128);
    assert_eq!(found, expected);
}

#[test]
fn expanded_functions_are_close() {
    let mut random = fastrand::Rng::with_seed(2);
    let [expected, found] = both_results(
        "math",
        (0..64).map(|_| (random.f32() * 8.0 - 4.0).to_bits()).collect(),
        8 * 64 * 4,
    );
    for (at, pair) in expected.into_iter().zip(found).enumerate() {
        let [expected, found] = [pair.0, pair.1].map(f32::from_bits);
        assert!(
            (expected - found).abs() <= 2e-5 * expected.abs().max(1.0),
            "result {}: {found} is not {expected}",
            at / 4 % 64
        );
    }
}

/// Nested statements on four registers, each with a counter of its own if it is a loop.
struct Generator {
    random: fastrand::Rng,
    text: String,
}

impl Generator {
    fn source(&mut self) -> String {
        let swizzle: String = (0..4).map(|_| ['x', 'y'][self.random.usize(..2)]).collect();
        format!("TEMP[{}].{swizzle}", self.random.u32(..4))
    }

    fn block(&mut self, depth: u32, jumps: &[&str]) {
        for _ in 0..self.random.u32(1..4) {
            let (a, b) = (self.source(), self.source());
            let result = format!(
                "TEMP[{}].{}",
                self.random.u32(..4),
                ["x", "y", "xy"][self.random.usize(..3)]
            );
            let test = format!("AND TEMP[7].x, {a}, IMM[0].zzzz;");
            match self.random.u32(..if depth < 3 { 9 } else { 5 }) {
                0 | 1 => self.text += &format!("MOV {result}, {a};"),
                2 | 3 => self.text += &format!("UMAD {result}, {a}, IMM[0].wwww, {b};"),
                4 => {
                    self.text += &format!(
                        "{test}UIF TEMP[7].xxxx;ELSE;{};ENDIF;",
                        jumps[self.random.usize(..jumps.len())]
                    )
                }
                5 | 6 => {
                    self.text += &format!("USLT TEMP[7].x, {a}, {b};UIF TEMP[7].xxxx;");
                    self.block(depth + 1, jumps);
                    self.text += "ELSE;";
                    self.block(depth + 1, jumps);
                    self.text += "ENDIF;";
                }
                7 => {
                    let count = format!("TEMP[{}]", 4 + depth);
                    self.text += &format!(
                        "MOV {count}, IMM[0].zzzz;BGNLOOP;UIF {count}.xxxx;ELSE;BRK;ENDIF;UADD {count}.x, {count}, -IMM[0].yyyy;"
                    );
                    self.block(depth + 1, &["BRK", "CONT", jumps[jumps.len() - 1]]);
                    self.text += "ENDLOOP;";
                }
                _ => {
                    self.text += &format!("{test}SWITCH TEMP[7].xxxx;");
                    let mut labels = ["CASE IMM[0].xxxx;", "CASE IMM[0].yyyy;", "DEFAULT;"];
                    self.random.shuffle(&mut labels);
                    for label in &labels[..self.random.usize(2..4)] {
                        self.text += label;
                        self.block(depth + 1, &[&["BRK"], jumps].concat());
                        self.text += ["BRK;", ""][self.random.usize(..2)];
                    }
                    self.text += "ENDSWITCH;";
                }
            }
        }
    }
}

/// Moves that swap and copies that outlive their source are frequent among so few registers.
#[test]
fn random_programs_keep_their_results() {
    for seed in 0..40 {
        let mut generator =
            Generator { random: fastrand::Rng::with_seed(seed), text: String::new() };
        let inputs = buffers([("ssbo0", (0..64).map(|_| generator.random.u32(..)).collect())]);
        (0..2).for_each(|_| generator.block(0, &["RET"]));
        let each = |line: &str| {
            String::from_iter(
                "xyzw"
                    .chars()
                    .zip(0..)
                    .map(|(c, at)| line.replace('#', &at.to_string()).replace('?', &c.to_string())),
            )
        };
        let (loads, stores) = (
            each("LOAD TEMP[#].xy, BUFFER[0], TEMP[8].?;"),
            each("STORE BUFFER[0].xy, TEMP[8].?, TEMP[#];"),
        );
        // As a subroutine, its returns come from any depth, and it has to be structured again.
        let (main, rest) = match seed % 2 {
            0 => (generator.text, String::new()),
            _ => ("CAL :11;".to_owned(), format!(";BGNSUB;{}ENDSUB", generator.text)),
        };
        let head = "DCL SV[0], THREAD_ID;DCL TEMP[8];IMM[0] UINT32 {0, 1, 3, 2654435761};IMM[1] UINT32 {0, 8, 16, 24};IMM[2] UINT32 {32, 0, 0, 0}";
        result_of(
            &compute(
                8,
                &format!(
                    "{head};UMAD TEMP[8], SV[0].xxxx, IMM[2].xxxx, IMM[1];{loads}{main}{stores}END{rest}"
                ),
            ),
            &inputs,
        );
    }
}

fn assembled(declarations: &str, body: &str) -> Vec<u8> {
    let text = lines(&format!(
        "OpCapability Shader;OpMemoryModel Logical GLSL450;OpEntryPoint GLCompute %main \"main\";OpExecutionMode %main LocalSize 4 1 1;\
         OpDecorate %id BuiltIn LocalInvocationIndex;OpDecorate %block BufferBlock;OpMemberDecorate %block 0 Offset 0;\
         OpDecorate %words ArrayStride 4;OpDecorate %out DescriptorSet 0;OpDecorate %out Binding 0;\
         %void = OpTypeVoid;%fn = OpTypeFunction %void;%u = OpTypeInt 32 0;%bool = OpTypeBool;%words = OpTypeRuntimeArray %u;\
         %block = OpTypeStruct %words;%pb = OpTypePointer Uniform %block;%pu = OpTypePointer Uniform %u;%pi = OpTypePointer Input %u;\
         %out = OpVariable %pb Uniform;%id = OpVariable %pi Input;%c0 = OpConstant %u 0;%c1 = OpConstant %u 1;%c3 = OpConstant %u 3;{declarations};\
         %main = OpFunction %void None %fn;%entry = OpLabel;%lane = OpLoad %u %id;{body};\
         %p = OpAccessChain %pu %out %c0 %lane;OpStore %p %result;OpReturn;OpFunctionEnd"
    ));
    let binary = spirv_tools::assembler::create(None)
        .assemble(&text, Default::default())
        .unwrap_or_else(|error| panic!("{error}"));
    binary.as_bytes().to_vec()
}

#[test]
fn a_loop_is_left_from_inside_a_switch() {
    let module = assembled(
        "",
        "OpBranch %head;%head = OpLabel;%i = OpPhi %u %lane %entry %next %latch;OpLoopMerge %after %latch None;OpBranch %body;\
         %body = OpLabel;%low = OpBitwiseAnd %u %i %c3;OpSelectionMerge %rest None;OpSwitch %low %rest 0 %leave;%leave = OpLabel;OpBranch %after;\
         %rest = OpLabel;OpBranch %latch;%latch = OpLabel;%next = OpIAdd %u %i %c3;OpBranch %head;%after = OpLabel;%result = OpCopyObject %u %i",
    );
    assert_eq!(
        words_after(tgsi_of(module), &buffers([("ssbo0", vec![9; 4])]), "ssbo0"),
        [0, 4, 8, 12]
    );
}

#[test]
fn what_tgsi_cannot_say_is_named() {
    let cases = [
        (
            "",
            "%result = OpGroupNonUniformIAdd %u %c3 Reduce %lane",
            "TGSI has no GroupNonUniformIAdd",
        ),
        (
            "%s = OpTypeInt 16 0",
            "%short = OpUConvert %s %lane;%result = OpBitCount %u %short",
            "TGSI has no 16-bit numbers",
        ),
        (
            "%l = OpTypeInt 64 0",
            "%long = OpUConvert %l %lane;%result = OpBitCount %u %long",
            "TGSI has no 64-bit BitCount",
        ),
        ("", "%again = OpFunctionCall %void %main;%result = OpCopyObject %u %lane", "recurs"),
    ];
    for (declarations, body, named) in cases {
        let message = refusal(assembled(declarations, body), &to_tgsi());
        assert!(message.starts_with("offset 0x") && message.contains(named), "{message}");
    }
}

#[test]
fn each_line_links_to_its_source() {
    let source = String::from_utf8(support::read("samples/tgsi/downsample.tgsi")).unwrap();
    let state = support::snapshot(source.as_bytes(), &to_tgsi(), "emit").unwrap();
    let (links, output, source) =
        (Links::new(&state.module), state.output.unwrap(), Vec::from_iter(source.lines()));
    let Code::Tgsi(text) = &output.code else { panic!("the output is not TGSI") };
    assert_eq!(output.links.len(), text.lines().count());
    for (link, line) in output.links.iter().zip(text.lines()) {
        assert!(text[link.offset..].starts_with(line));
        let row = links.sources(link).next().unwrap_or_else(|| panic!("{line} has no source"));
        for word in [
            "DCL IMAGE",
            "LOAD",
            "STORE",
            "RESQ",
            "ATOMCAS",
            "ATOMXCHG",
            "MEMBAR",
            "BGNLOOP",
            "UIF",
        ] {
            assert!(
                !line.contains(word) || source[row].contains(word),
                "{line} links to {}",
                source[row]
            );
        }
    }
}

#[test]
fn registers_are_reused_and_copies_are_dropped() {
    let steps = "UMAD TEMP[0].x, TEMP[0], TEMP[0], IMM[0].yyyy;".repeat(50);
    let written = tgsi_of(compute(
        1,
        &format!(
            "IMM[0] UINT32 {{0, 1, 0, 0}};LOAD TEMP[0].x, BUFFER[0], IMM[0];BGNLOOP;UIF TEMP[0];BRK;ENDIF;{steps}ENDLOOP;STORE BUFFER[0].x, IMM[0], TEMP[0];END"
        ),
    ));
    assert!(written.contains("DCL TEMP[0..1]\n") && !written.contains("MOV"), "{written}");
}

#[test]
#[ignore = "needs glslangValidator"]
fn blocks_uniforms_and_counters_of_opengl_get_registers() {
    let output = support::shaderscope([
        "translate",
        "tests/data/tgsi/interface.geom",
        "--to",
        "tgsi",
        "-o",
        "-",
    ]);
    let (text, said) =
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    support::valid_spirv(text.as_bytes(), &Options::default());
    let wanted = [
        "PROPERTY NUM_CULLDIST_ENABLED 2",
        ".xzw, GENERIC[0]",
        ".xy, GENERIC[6]",
        "CLIPDIST[1]",
        "DCL HWATOMIC[0][0..2]",
        "DCL CONST[0][0..6]",
    ];
    assert!(wanted.iter().all(|part| text.contains(part)), "{text}");
    assert!(
        said.contains("k starts at CONST[0][0]") && said.contains("t starts at CONST[0][1]"),
        "{said}"
    );
}

#[test]
#[ignore = "needs glslangValidator"]
fn glsl_image_calls_are_spelled_as_mesa_spells_them() {
    let written = support::shaderscope([
        "translate",
        "samples/tgsi/downsample.comp",
        "--to",
        "tgsi",
        "-o",
        "-",
    ])
    .stdout;
    let images = |text: Vec<u8>| {
        let text = String::from_utf8(text).unwrap();
        let shape = |line: &str| {
            let words: Vec<_> = line
                .split([' ', ','])
                .filter(|word| !word.is_empty() && !word.ends_with(':'))
                .collect();
            let image = words.iter().find(|word| word.starts_with("IMAGE["))?;
            Some([words[0], image, words[words.len() - 2], words[words.len() - 1]].join(" "))
        };
        Vec::from_iter(text.lines().filter_map(shape))
    };
    assert_eq!(images(written), images(support::read("samples/tgsi/downsample.tgsi")));
}
