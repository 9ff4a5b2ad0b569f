//! Assembles text that is close to FXC's listings into a container.
//!
//! The first line is the model. `;` separates instructions as a new line does. `name{N}` puts N in
//! the opcode token from bit 11 on, `name(u,v,w)` is a texel offset, and a bare number is a plain
//! word. `.in`, `.out` and `.patch` add a signature element: the semantic, its index, the register
//! with its mask, the type, and optionally the system value and the stream. `.features` sets flags.

use shaderscope::front::d3d::container::checksum;

/// In the order of their numbers.
const OPCODES: &str = "add and break breakc call callc case continue continuec cut default \
    deriv_rtx deriv_rty discard div dp2 dp3 dp4 else emit emit_then_cut endif endloop endswitch eq \
    exp frc ftoi ftou ge iadd if ieq ige ilt imad imax imin imul ine ineg ishl ishr itof label ld \
    ldms log loop lt mad min max customdata mov movc mul ne nop not or resinfo ret retc round_ne \
    round_ni round_pi round_z rsq sample sample_c sample_c_lz sample_l sample_d sample_b sqrt \
    switch sincos udiv ult uge umul umad umax umin ushr utof xor dcl_resource dcl_constantbuffer \
    dcl_sampler dcl_indexrange dcl_outputtopology dcl_inputprimitive dcl_maxout dcl_input \
    dcl_input_sgv dcl_input_siv dcl_input_ps dcl_input_ps_sgv dcl_input_ps_siv dcl_output \
    dcl_output_sgv dcl_output_siv dcl_temps dcl_indexableTemp dcl_globalFlags reserved lod gather4 \
    samplepos sampleinfo - hs_decls hs_control_point_phase hs_fork_phase hs_join_phase emit_stream \
    cut_stream emit_then_cut_stream fcall bufinfo deriv_rtx_coarse deriv_rtx_fine deriv_rty_coarse \
    deriv_rty_fine gather4_c gather4_po gather4_po_c rcp f32tof16 f16tof32 uaddc usubb countbits \
    firstbit_hi firstbit_lo firstbit_shi ubfe ibfe bfi bfrev swapc dcl_stream dcl_function_body \
    dcl_function_table dcl_interface dcl_input_control_point_count dcl_output_control_point_count \
    dcl_tessellator_domain dcl_tessellator_partitioning dcl_tessellator_output_primitive \
    dcl_hs_max_tessfactor dcl_hs_fork_phase_instance_count dcl_hs_join_phase_instance_count \
    dcl_thread_group dcl_uav_typed dcl_uav_raw dcl_uav_structured dcl_tgsm_raw dcl_tgsm_structured \
    dcl_resource_raw dcl_resource_structured ld_uav_typed store_uav_typed ld_raw store_raw \
    ld_structured store_structured atomic_and atomic_or atomic_xor atomic_cmp_store atomic_iadd \
    atomic_imax atomic_imin atomic_umax atomic_umin imm_atomic_alloc imm_atomic_consume \
    imm_atomic_iadd imm_atomic_and imm_atomic_or imm_atomic_xor imm_atomic_exch \
    imm_atomic_cmp_exch imm_atomic_imax imm_atomic_imin imm_atomic_umax imm_atomic_umin sync dadd \
    dmax dmin dmul deq dge dlt dne dmov dmovc dtof ftod eval_snapped eval_sample_index \
    eval_centroid dcl_gsinstances abort debug_break - ddiv dfma drcp msad dtoi dtou itod utod - \
    gather4_s gather4_c_s gather4_po_s gather4_po_c_s ld_s ldms_s ld_uav_typed_s ld_raw_s \
    ld_structured_s sample_l_s sample_c_lz_s sample_cl_s sample_b_cl_s sample_d_cl_s sample_c_cl_s \
    check_access_fully_mapped";

const FILES: &str = "r v o x - - s t cb icb l vPrim oDepth null rasterizer oMask m fb ft fp - - \
    vOutputControlPointID vForkInstanceID vJoinInstanceID vicp vocp vpc vDomain this u g vThreadID \
    vThreadGroupID vThreadIDInGroup vCoverage vThreadIDInGroupFlattened vGSInstanceID oDepthGE \
    oDepthLE vCycleCounter oStencilRef vInnerCoverage";

fn position(names: &str, name: &str) -> Option<u32> {
    names.split_whitespace().position(|known| known == name).map(|index| index as u32)
}

fn number(text: &str) -> u32 {
    match text.trim() {
        text if let Some(digits) = text.strip_prefix("0x") => {
            u32::from_str_radix(digits, 16).unwrap()
        }
        text if text.contains('.') => text.parse::<f32>().unwrap().to_bits(),
        text => text.parse::<i64>().unwrap_or_else(|_| panic!("{text:?} is no number")) as u32,
    }
}

/// Splits at each `separator` that is outside brackets.
fn split(text: &str, separator: char) -> Vec<&str> {
    let mut depth = 0;
    let parts = text.split(move |c| {
        depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
        c == separator && depth == 0
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).collect()
}

fn components(letters: &str) -> impl Iterator<Item = u32> {
    letters.chars().map(|letter| "xyzw".find(letter).unwrap() as u32)
}

fn mask(letters: &str) -> u32 {
    components(letters).map(|component| 1 << component).sum()
}

/// One letter selects, and four in any other order than `xyzw` swizzle. The rest are masks.
fn selection(letters: &str) -> u32 {
    let swizzle = || components(letters).zip(0..).map(|(it, lane)| it << (2 * lane)).sum::<u32>();
    match letters.len() {
        1 => 2 | 2 << 2 | swizzle() << 4,
        4 if letters != "xyzw" => 2 | 1 << 2 | swizzle() << 4,
        _ => 2 | mask(letters) << 4,
    }
}

fn operand(text: &str) -> Vec<u32> {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return vec![number(text)];
    }
    let modifiers = u32::from(text.starts_with('-')) << 6
        | u32::from(text.contains('|')) << 7
        | u32::from(text.ends_with(" {nonuniform}")) << 17;
    let mut words = register(text.trim_end_matches(" {nonuniform}").trim_matches(['-', '|']));
    if modifiers != 0 {
        words[0] |= 1 << 31;
        words.insert(1, 1 | modifiers);
    }
    words
}

fn register(text: &str) -> Vec<u32> {
    if let Some(list) = text.strip_prefix("l(") {
        let values: Vec<_> = list.trim_end_matches(')').split(',').map(number).collect();
        return [vec![4 << 12 | if values.len() == 1 { 1 } else { 2 }], values].concat();
    }
    let parts = split(text, '.');
    let (name, indexes) =
        parts[0].split_at(parts[0].find(|c: char| !c.is_alphabetic()).unwrap_or(parts[0].len()));
    let file = position(FILES, name).unwrap_or_else(|| panic!("there is no file {name:?}"));
    let mut words = vec![file << 12 | parts.get(1).map_or(0, |letters| selection(letters))];
    let indexes = indexes.split(['[', ']']).filter(|index| !index.is_empty());
    for (axis, index) in (0..).zip(indexes) {
        words[0] += 1 << 20;
        let (relative, constant) =
            index.split_once(" + ").map_or((None, index), |it| (Some(it.0), it.1));
        words.push(number(constant));
        if let Some(relative) = relative {
            words[0] |= 3 << (22 + 3 * axis);
            words.extend(register(relative));
        }
    }
    words
}

fn instruction(line: &str) -> Vec<u32> {
    let (head, operands) = line.split_once(' ').unwrap_or((line, ""));
    let (head, offset) = head.split_once('(').map_or((head, None), |it| (it.0, Some(it.1)));
    let (name, controls) = head.split_once('{').unwrap_or((head, "0"));
    let suffixed =
        |(suffix, bits): (&str, u32)| Some(position(OPCODES, name.strip_suffix(suffix)?)? | bits);
    let opcode =
        [("", 0), ("_sat", 1 << 13), ("_nz", 1 << 18), ("_z", 0)].into_iter().find_map(suffixed);
    let opcode = opcode.unwrap_or_else(|| panic!("there is no opcode {name:?}"));
    let mut words = vec![opcode | number(controls.trim_end_matches('}')) << 11];
    if let Some(offset) = offset {
        let fields = offset.trim_end_matches(')').split(',').zip([9, 13, 17]);
        words[0] |= 1 << 31;
        words.push(1 | fields.map(|(texels, bit)| (number(texels) & 0xf) << bit).sum::<u32>());
    }
    words.extend(split(operands, ',').into_iter().flat_map(operand));
    match name {
        "customdata" => words.insert(1, words.len() as u32 + 1),
        _ => words[0] |= (words.len() as u32) << 24,
    }
    words
}

fn bytes(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn signature<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<u8> {
    let elements: Vec<Vec<_>> = lines.map(|line| line.split_whitespace().collect()).collect();
    let (mut words, mut names) = (vec![elements.len() as u32, 8], Vec::new());
    for fields in &elements {
        let (register, letters) = fields[2].split_once('.').unwrap();
        let [system, stream] = [4, 5].map(|at| fields.get(at).map_or(0, |field| number(field)));
        let name = (8 + 32 * elements.len() + names.len()) as u32;
        let ty = position("- uint int float", fields[3]).unwrap();
        words.extend([
            stream,
            name,
            number(fields[1]),
            system,
            ty,
            number(register),
            mask(letters),
            0,
        ]);
        names.extend(fields[0].bytes().chain([0]));
    }
    names.resize(names.len().next_multiple_of(4), 0);
    [bytes(words), names].concat()
}

pub fn container(parts: &[(&[u8; 4], Vec<u8>)]) -> Vec<u8> {
    let (start, mut offsets, mut body) = (32 + 4 * parts.len(), Vec::new(), Vec::new());
    for (tag, data) in parts {
        offsets.push((start + body.len()) as u32);
        body.extend([&tag[..], &bytes([data.len() as u32]), data].concat());
    }
    let header = bytes([0, 0, 0, 0, 1, (start + body.len()) as u32, parts.len() as u32]);
    let mut file = [b"DXBC".to_vec(), header, bytes(offsets), body].concat();
    let digest = checksum(&file);
    file[4..20].copy_from_slice(&digest);
    file
}

pub fn assemble(text: &str) -> Vec<u8> {
    let lines = text.split(['\n', ';']).map(str::trim).filter(|line| !line.is_empty());
    let directive = |name| lines.clone().filter_map(move |line| line.strip_prefix(name));
    let mut code = lines.clone().filter(|line| !line.starts_with('.'));
    let model: Vec<_> = code.next().unwrap().split('_').collect();
    let version = position("ps vs gs hs ds cs", model[0]).unwrap() << 16
        | number(model[1]) << 4
        | number(model[2]);
    let code: Vec<_> = code.flat_map(instruction).collect();
    container(&[
        (b"ISG1", signature(directive(".in "))),
        (b"OSG1", signature(directive(".out "))),
        (b"PSG1", signature(directive(".patch "))),
        (b"SFI0", bytes([directive(".features ").map(number).sum(), 0])),
        (b"SHEX", bytes([version, code.len() as u32 + 2].into_iter().chain(code))),
    ])
}
