//! The rows of a module, and what they link to.

use shaderscope::front::{self, Shader};
use shaderscope::{Options, ir::Stage};

use super::{data, sample};
use crate::support;

fn decode(bytes: &[u8]) -> Box<dyn Shader> {
    front::decode(bytes, None, &Options::default()).unwrap()
}

fn texts(shader: &dyn Shader) -> Vec<String> {
    (0..shader.rows()).map(|row| shader.text(row)).collect()
}

#[track_caller]
fn row_with(shader: &dyn Shader, text: &str) -> usize {
    texts(shader).iter().position(|row| row.contains(text)).unwrap_or_else(|| panic!("no {text}"))
}

#[test]
fn rows_read_as_those_of_dxc() {
    let shader = decode(&sample("tangled_exits"));
    let rows = texts(&*shader);
    let wanted = [
        "%dx.types.Handle = type { i8* }",
        "@dx.break.cond = internal constant [1 x i32] zeroinitializer",
        "declare i32 @dx.op.threadId.i32(i32, i32)",
        "; UAV U0 found : u0 struct stride=4",
        "; compute shader main numthreads(8, 1, 1)",
        "define void @main() {",
        "%1 = load i32, i32* getelementptr inbounds ([1 x i32], [1 x i32]* @dx.break.cond, i32 0, i32 0)",
        "%9 = call i32 @dx.op.binary.i32(i32 40, i32 %8, i32 8)  ; UMin(a,b)",
        "br i1 %10, label %64, label %11",
        "; <label>:12  ; preds = %57, %11",
        "%13 = phi i32 [ %58, %57 ], [ 0, %11 ]",
        "ret void",
        "}",
    ];
    let mut rest = rows.iter();
    for line in wanted {
        assert!(rest.any(|row| row == line), "{line}");
    }
    assert_eq!((&*shader.model(), shader.stage()), ("cs_6_0", Some(Stage::Compute)));
    assert!((0..shader.rows()).map(|row| shader.offset(row)).is_sorted());
    assert_eq!(shader.result_id(row_with(&*shader, "%13 = ")), Some(13));
}

#[test]
fn floats_are_decimal_only_where_that_is_exact() {
    let shader = decode(&sample("ray_library"));
    row_with(&*shader, "float 0x3F50624DE0000000");
    row_with(&*shader, "float 1.000000e+03");
    row_with(&*decode(&data("minimum")), "0xH3400");
}

#[test]
fn a_row_shows_its_own_bits() {
    let bytes = sample("tangled_exits");
    let shader = decode(&bytes);
    let row = row_with(&*shader, "%13 = phi");
    let detail = shader.detail(row);
    let [range, record, bits] = detail.split(" · ").collect::<Vec<_>>()[..] else {
        panic!("{detail}")
    };
    let (first, last) = range.strip_prefix("bits ").unwrap().split_once('-').unwrap();
    let (first, last): (usize, usize) = (first.parse().unwrap(), last.parse().unwrap());
    assert!(record.starts_with("PHI ["), "{detail}");
    assert_eq!((first / 8, (last + 1) / 8), (shader.offset(row), shader.offset(row + 1)));
    let own: String =
        (first..=last).map(|bit| (bytes[bit / 8] >> (bit % 8) & 1).to_string()).collect();
    assert_eq!(bits, own);
}

#[test]
fn instructions_know_their_line_of_hlsl() {
    let shader = decode(&sample("tangled_exits"));
    let line = shader.source_line(row_with(&*shader, "; WaveAllBitCount")).unwrap();
    assert_eq!((line.file.trim_start_matches("./"), line.line), ("tangled_exits.hlsl", 24));
    assert_eq!(line.text.map(str::trim), Some("sum += WaveActiveCountBits(true);"));
    let plain = decode(&sample("meshlets"));
    assert!((0..plain.rows()).all(|row| plain.source_line(row).is_none()));
}

#[test]
fn what_is_lifted_links_to_its_row() {
    let bytes = data("memory");
    let (shader, state) = (decode(&bytes), support::snapshot(&bytes, &Options::default(), "lift"));
    let module = state.unwrap().module;
    let text = |origin: shaderscope::ir::Origin| shader.text(origin.row().unwrap());
    assert_eq!(module.functions.len(), 2);
    for function in module.function_ids() {
        assert!(text(module[function].origin).starts_with("define"));
        for value in module.body(function).filter(|&value| module[value].op.is_atomic()) {
            assert!(
                ["cmpxchg", "atomicrmw"].iter().any(|it| text(module[value].origin).contains(it))
            );
        }
        let last = module[*module[function].blocks.last().unwrap()].insts.last().unwrap();
        assert!(text(module[*last].origin).starts_with("ret"));
    }
    assert!(text(module.descriptors[0].origin).contains("results"));
}

#[test]
fn bare_bitcode_and_padding_change_no_code() {
    let bytes = sample("ray_library");
    let code = |bytes: &[u8]| support::valid_spirv(bytes, &Options::default());
    let start = bytes.windows(4).rposition(|magic| magic == b"BC\xc0\xde").unwrap();
    assert_eq!(code(&bytes[start..]), code(&bytes));
    assert_eq!(code(&[&bytes[..], &[0; 100]].concat()), code(&bytes));
}

#[test]
fn only_a_wrong_digest_gets_a_warning() {
    let mut bytes = sample("bindless");
    assert_eq!((&bytes[4..20], decode(&bytes).warnings()), (&[0; 16][..], Vec::new()));
    bytes[4] = 1;
    assert_eq!(decode(&bytes).warnings().len(), 1);
}
