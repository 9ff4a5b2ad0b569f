//! Declarations as FXC prints them.

use std::fmt::{self, Display, Formatter};

use super::operands::{file, number, operand, register};
use super::{joined, shown, write_flags};
use crate::front::dxbc::opcode::Opcode;
use crate::front::dxbc::program::{IMMEDIATE_CONSTANT_BUFFER, Instruction, Program};

const DIMENSIONS: &str = "unknown,buffer,texture1d,texture2d,texture2dms,texture3d,texturecube,\
    texture1darray,texture2darray,texture2dmsarray,texturecubearray,raw_buffer,structured_buffer";
const RETURN_TYPES: &str = ",unorm,snorm,sint,uint,float,mixed,double,<continued>,<unused>";
const INTERPOLATIONS: &str = "undefined,constant,linear,linear centroid,linear noperspective,\
    linear noperspective centroid,linear sample,linear noperspective sample";
const SYSTEM_VALUES: &str = "undefined,position,clip_distance,cull_distance,\
    rendertarget_array_index,viewport_array_index,vertex_id,primitive_id,instance_id,is_front_face,\
    sampleIndex,finalQuadUeq0EdgeTessFactor,finalQuadVeq0EdgeTessFactor,\
    finalQuadUeq1EdgeTessFactor,finalQuadVeq1EdgeTessFactor,finalQuadUInsideTessFactor,\
    finalQuadVInsideTessFactor,finalTriUeq0EdgeTessFactor,finalTriVeq0EdgeTessFactor,\
    finalTriWeq0EdgeTessFactor,finalTriInsideTessFactor,finalLineDetailTessFactor,\
    finalLineDensityTessFactor,barycentrics,shading_rate,cull_primitive";
const TOPOLOGIES: &str = ",pointlist,linelist,linestrip,trianglelist,trianglestrip";
const PRIMITIVES: &str = ",point,line,triangle,,,lineadj,triangleadj";
const GLOBAL_FLAGS: [(u32, &str); 9] = [
    (11, "refactoringAllowed"),
    (12, "enableDoublePrecisionFloatOps"),
    (13, "forceEarlyDepthStencil"),
    (14, "enableRawAndStructuredBuffers"),
    (15, "skipOptimization"),
    (16, "enableMinimumPrecision"),
    (17, "enable11_1DoubleExtensions"),
    (18, "enable11_1ShaderExtensions"),
    (19, "allResourcesBound"),
];

/// Entry `code` of a list with commas, or the number itself if the list has no name for it.
fn named(names: &'static str, code: u32) -> impl Display + Clone {
    let name = names.split(',').nth(code as usize).filter(|name| !name.is_empty());
    name.map_or_else(|| code.to_string(), str::to_owned)
}

pub fn dimension(code: u32) -> impl Display {
    named(DIMENSIONS, code)
}

pub fn return_types(types: u32) -> String {
    format!("({})", joined((0..4).map(|lane| named(RETURN_TYPES, types >> (4 * lane) & 0xf)), ","))
}

pub fn write(f: &mut Formatter, program: &Program, it: &Instruction) -> fmt::Result {
    use Opcode::*;
    if it.opcode == CustomData {
        return write_custom_data(f, it);
    }
    f.write_str(it.opcode.name())?;
    let words = it.literals();
    match it.opcode {
        DclResource
        | DclResourceRaw
        | DclResourceStructured
        | DclUavTyped
        | DclUavRaw
        | DclUavStructured
        | DclSampler
        | DclConstantBuffer => write_descriptor(f, program, it),
        DclInputPs | DclInputPsSgv | DclInputPsSiv if it.field(11, 4) != 0 => {
            write!(f, " {}", named(INTERPOLATIONS, it.field(11, 4)))?;
            write_register(f, program, it)
        }
        DclGlobalFlags => f.write_str(" ").and_then(|()| write_flags(f, it, &GLOBAL_FLAGS, " | ")),
        DclIndexableTemp => write!(f, " x{}[{}], {}", words[0], words[1], words[2]),
        DclOutputTopology => write!(f, " {}", named(TOPOLOGIES, it.field(11, 6))),
        DclInputPrimitive => match it.field(11, 6) {
            code @ 8..=39 => write!(f, " patch{}", code - 7),
            code => write!(f, " {}", named(PRIMITIVES, code)),
        },
        DclInputControlPoints | DclOutputControlPoints => write!(f, " {}", it.field(11, 6)),
        DclDomain => write!(f, " domain_{}", named(",isoline,tri,quad", it.field(11, 2))),
        DclPartitioning => {
            let names = ",integer,pow2,fractional_odd,fractional_even";
            write!(f, " partitioning_{}", named(names, it.field(11, 3)))
        }
        DclTessellatorOutput => {
            write!(f, " output_{}", named(",point,line,triangle_cw,triangle_ccw", it.field(11, 3)))
        }
        DclMaxTessFactor => write!(f, " l({})", number(words[0], b'f')),
        DclFunctionBody => write!(f, " fb{}", words[0]),
        DclFunctionTable => write!(f, " ft{} = {}", words[0], set("fb", &words[2..])),
        DclInterface => {
            f.write_str(if it.flag(11) { "_dynamicindexed" } else { "" })?;
            write!(
                f,
                " fp{}[{}][{}] = {}",
                words[0],
                words[2] >> 16,
                words[1],
                set("ft", &words[3..])
            )
        }
        HsDecls => Ok(()),
        _ if it.operands.is_empty() => write!(f, " {}", joined(words.iter(), ", ")),
        _ => write_register(f, program, it),
    }
}

fn write_register(f: &mut Formatter, program: &Program, it: &Instruction) -> fmt::Result {
    write!(f, " {}", operand(program, &it.operands[0], b'r'))?;
    it.literals().iter().try_for_each(|&word| match it.opcode {
        Opcode::DclIndexRange => write!(f, " {word}"),
        Opcode::DclTgsmRaw | Opcode::DclTgsmStructured => write!(f, ", {word}"),
        _ => write!(f, ", {}", named(SYSTEM_VALUES, word)),
    })
}

fn set(prefix: &str, members: &[u32]) -> String {
    let (members, rest) = shown(members);
    format!("{{{}{rest}}}", joined(members.iter().map(|member| format!("{prefix}{member}")), ", "))
}

fn write_descriptor(f: &mut Formatter, program: &Program, it: &Instruction) -> fmt::Result {
    use Opcode::*;
    let is_typed = matches!(it.opcode, DclResource | DclUavTyped);
    if is_typed {
        write!(f, "_{}", dimension(it.field(11, 5)))?;
    }
    match it.opcode {
        DclResource if matches!(it.field(11, 5), 4 | 9) => write!(f, "({})", it.field(16, 7))?,
        DclUavTyped | DclUavRaw | DclUavStructured => {
            write_flags(f, it, &[(16, "_glc"), (17, "_rov"), (23, "_opc")], "")?;
        }
        _ => {}
    }
    if is_typed {
        write!(f, " {}", return_types(it.literals()[0]))?;
    }
    let declared = &it.operands[0];
    match declared.words {
        _ if !program.has_ranges() => write!(f, " {}", register(program, declared))?,
        [id, first, u32::MAX, _] => write!(f, " {}{id}[{first}:*]", file(program, declared))?,
        [id, first, last, _] => write!(f, " {}{id}[{first}:{last}]", file(program, declared))?,
    }
    match it.opcode {
        DclConstantBuffer => {
            if let (true, [rows, ..]) = (program.has_ranges(), it.literals()) {
                write!(f, "[{rows}]")?;
            }
            f.write_str(if it.flag(11) { ", dynamicIndexed" } else { ", immediateIndexed" })?;
        }
        DclSampler => write!(f, ", mode_{}", named("default,comparison,mono", it.field(11, 4)))?,
        DclResourceStructured | DclUavStructured => write!(f, ", {}", it.literals()[0])?,
        _ => {}
    }
    match it.literals().last() {
        Some(space) if program.has_ranges() => write!(f, ", space={space}"),
        _ => Ok(()),
    }
}

fn write_custom_data(f: &mut Formatter, it: &Instruction) -> fmt::Result {
    match (it.token >> 11, it.literals()) {
        (IMMEDIATE_CONSTANT_BUFFER, words) => {
            let (words, rest) = shown(words);
            let row = |row: &[u32]| {
                format!("{{ {}}}", joined(row.iter().map(|&bits| number(bits, b'b')), ", "))
            };
            write!(
                f,
                "dcl_immediateConstantBuffer {{ {}{rest} }}",
                joined(words.chunks(4).map(row), ", ")
            )
        }
        // A message: its kind, its format, the length of its text, and its arguments' count and size.
        (4, [kind, _, length, _, argument_words, rest @ ..]) => {
            let (words, _) = shown(rest.get(*argument_words as usize..).unwrap_or_default());
            let text = words.iter().flat_map(|word| word.to_le_bytes()).take(*length as usize);
            let name = if kind & 1 == 0 { "printf" } else { "errorf" };
            write!(f, "{name} \"{}\"", text.collect::<Vec<_>>().escape_ascii())
        }
        (class, words) => {
            let classes = "comment,debug_info,opaque,,message,clip_planes";
            write!(f, "customdata {}, {} words", named(classes, class), words.len())
        }
    }
}
