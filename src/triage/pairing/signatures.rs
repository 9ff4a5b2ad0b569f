//! Finds the root signatures that a module from vkd3d-proton may have been made with.

use std::path::Path;

use super::{Paired, Problem, Unpaired};
use crate::ir::{Module, Op, Value};
use crate::root_signature::RootSignature;

/// Far more than the largest real root signature, so that a stray Rust file costs nothing.
const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct Candidate {
    pub signature: RootSignature,
    /// For messages.
    pub name: String,
    /// The module itself says that this was the one.
    pub is_recorded: bool,
}

/// The text of a string or an import.
fn text(module: &Module, value: Value) -> Vec<u8> {
    let words = module.operands(value).iter().filter_map(|operand| operand.literal());
    words.flat_map(u32::to_le_bytes).take_while(|&byte| byte != 0).collect()
}

fn globals(module: &Module, op: Op) -> impl Iterator<Item = Value> {
    module.kept.iter().filter_map(|kept| kept.value()).filter(move |&value| module[value].op == op)
}

/// The bytes of the module's own record of its root signature; empty if it has none.
fn record(module: &Module) -> Vec<u8> {
    let is_part = |&value: &Value| {
        let mut names = module.args(value).map(|arg| text(module, arg));
        module.operands(value).get(1).and_then(|number| number.literal()) == Some(1)
            && names.next().is_some_and(|set| set == b"NonSemantic.dxil-spirv.signature")
            && names.next().is_some_and(|tag| tag == b"RootSignature")
    };
    let constants =
        globals(module, Op::ExtInst).filter(is_part).flat_map(|it| module.args(it).skip(2));
    let bytes = |constant: Value| {
        let bits = module.constant_bits(constant).unwrap_or(0);
        bits.to_le_bytes().into_iter().take(module[constant].ty.bits() as usize / 8)
    };
    constants.flat_map(bytes).collect()
}

/// Whether anything says that the module comes from vkd3d-proton, which names the source by its
/// hash both in the module and on disk.
pub fn is_dump(problem: &Problem) -> bool {
    let is_hashed =
        |name: &[u8]| name.get(16) == Some(&b'.') && name[..16].iter().all(u8::is_ascii_hexdigit);
    let module = problem.other.module;
    let file = problem.hints.other_path.and_then(Path::file_name);
    problem.hints.root_signature.is_some()
        || file.is_some_and(|name| is_hashed(name.as_encoded_bytes()))
        || globals(module, Op::String).any(|string| is_hashed(&text(module, string)))
        || !record(module).is_empty()
}

/// The candidates of each source in turn, the most trusted first. A record, or else the option,
/// leaves no other.
pub fn candidates(problem: &Problem) -> impl Iterator<Item = Paired<Vec<Candidate>>> {
    let one = |signature, name: &str, is_recorded| {
        vec![Candidate { signature, name: name.into(), is_recorded }]
    };
    let record = record(problem.other.module);
    let (first, is_final) = match problem.hints.root_signature {
        _ if !record.is_empty() => {
            let name = "the root signature that the module records";
            (RootSignature::from_file(&record).map(|it| one(it, name, true)), true)
        }
        Some(given) => (Ok(one(given.clone(), "the given root signature", false)), true),
        None => {
            let own = RootSignature::embedded(problem.shader);
            (
                own.map(|own| {
                    own.map_or(Vec::new(), |it| one(it, "the source's root signature", false))
                }),
                false,
            )
        }
    };
    let first =
        first.map_err(|error| Unpaired::new(format_args!("a root signature is damaged: {error}")));
    let folders = std::iter::once_with(|| Ok(in_folders(problem))).take(usize::from(!is_final));
    [first].into_iter().chain(folders)
}

/// The `.rs` files beside either file that cover the source, by name.
fn in_folders(problem: &Problem) -> Vec<Candidate> {
    let Problem { source, hints, .. } = problem;
    let folders =
        [hints.other_path, hints.source_path].into_iter().flatten().filter_map(Path::parent);
    let mut folders: Vec<_> = folders.map(|folder| Path::new(".").join(folder)).collect();
    folders.dedup();
    let entries = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let is_signature = |path: &Path| {
        path.extension().is_some_and(|suffix| suffix == "rs")
            && path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)
    };
    let mut paths: Vec<_> =
        entries.map(|entry| entry.path()).filter(|path| is_signature(path)).collect();
    paths.sort();
    let candidate = |path: &Path| {
        let signature = RootSignature::from_file(&std::fs::read(path).ok()?).ok()?;
        let name = path.file_name()?.to_string_lossy().into();
        let covers = signature.covers(source.module, source.scan.as_ref()?, Some(source.stage));
        covers.then_some(Candidate { signature, name, is_recorded: false })
    };
    paths.iter().filter_map(|path| candidate(path)).collect()
}
