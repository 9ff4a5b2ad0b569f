//! Damaged files and code that makes no sense.

use shaderscope::back::Code;
use shaderscope::front;
use shaderscope::ir::Stage;

use super::{EXIT, bare, code, data, maxwell, names};
use crate::support::{shaderscope, snapshot, validate};

fn refusal(words: &[u64], stage: Stage) -> String {
    snapshot(&code(words), &bare(stage), "emit").unwrap_err().to_string()
}

#[test]
fn an_illegal_word_is_shown_in_place_and_the_rest_is_listed() {
    let file = "tests/data/maxwell/image_counter_bad_suatom.dksh";
    let output = shaderscope(["dump", file, "--view", "source"]);
    let (listing, message) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let mut rest = listing.lines().skip_while(|line| !line.contains(".illegal 0xea"));
    let offset = rest.next().unwrap().split_whitespace().next().unwrap();
    assert!(rest.any(|line| line.ends_with("EXIT")));
    assert!(
        message.contains(&format!("offset 0x{offset}: "))
            && message.contains("is not an instruction")
    );
    assert_eq!(output.status.code(), Some(2));
}

#[test]
fn control_flow_that_leads_nowhere_is_refused() {
    const NOP: u64 = 0x50b0_0000_0007_0f00;
    let cases: [(&[u64], &str); 5] = [
        (&[NOP, NOP], "offset 0x10: control runs past the end"),
        (&[0xf0f8_0000_0007_000f, EXIT], "offset 0x8: nothing pushed a target for this SYNC"),
        (&[0xe240_0001_0007_000f, EXIT], "offset 0x8: the target of this BRA is not in the code"),
        (&[0xe260_0fff_ff80_0040, EXIT], "a call recurses"),
        (&[0xe210_0001_0007_000f, EXIT], "this JMP is not in the code (maxwell.code_address)"),
    ];
    for (words, wanted) in cases {
        let found = refusal(words, Stage::Compute);
        assert!(found.contains(wanted), "{found}");
    }
}

#[test]
fn calls_that_double_the_program_again_and_again_are_refused() {
    // Each group calls the next twice, and returns.
    let group = [0xe260_0000_0180_0040, 0xe260_0000_0100_0040, 0xe320_0000_0007_000f];
    let words = [&group.repeat(60)[..], &group[2..]].concat();
    assert!(refusal(&words, Stage::Compute).contains("times longer"));
}

#[test]
fn an_instruction_of_another_stage_is_refused() {
    let found = refusal(&[0xe003_ff87_0ff7_ff04, EXIT], Stage::Vertex);
    assert_eq!(found, "offset 0x8: this IPA has no meaning in a vs shader");
}

#[test]
fn a_cut_dksh_is_refused_with_an_offset() {
    let bytes = data("triangle.dksh");
    for length in 4..bytes.len() {
        let error = front::decode(&bytes[..length], None, &maxwell()).err().unwrap();
        assert!(error.to_string().starts_with("offset 0x"), "{error}");
    }
}

/// Any word has a text, and is refused or gives a valid module.
#[test]
fn mutated_instructions_are_refused_or_translate_to_valid_spirv() {
    let (mut random, mut translated) = (fastrand::Rng::with_seed(11), 0);
    let rounds = 30;
    for name in names(&[".dksh", "float.bin", "integer.bin", "warp.bin"]) {
        let (bytes, shader) = (data(&name), super::open(&name, &maxwell()).unwrap());
        let options = bare(shader.stage().unwrap());
        for _ in 0..rounds {
            let at = shader.offset(random.usize(1..shader.rows()));
            let word = u64::from_le_bytes(bytes[at..][..8].try_into().unwrap());
            let word = (0..random.u8(1..8)).fold(word, |word, _| word ^ 1 << random.u8(..64));
            let program = code(&[word, EXIT]);
            let listing = front::decode(&program, None, &options).unwrap();
            let text = format!("{} ({})", listing.text(1), listing.detail(1));
            match snapshot(&program, &options, "emit").map(|state| state.output.unwrap().code) {
                Ok(Code::Spirv(words)) => {
                    validate(&words).unwrap_or_else(|error| panic!("{text}: {error}"));
                    translated += 1;
                }
                Ok(_) => panic!("the output is not SPIR-V"),
                Err(error) => assert!(
                    error.to_string().starts_with("offset") && !error.message().contains("IR"),
                    "{text}: {error}"
                ),
            }
        }
    }
    assert!(translated > 10 * rounds);
}
