//! The one intermediate representation, in which all formats meet.
//!
//! It is SPIR-V's model of a shader (basic blocks with phis, typed values, logical pointers and
//! decorations) plus registers and descriptor handles, which the passes turn into that model.

mod builder;
mod cfg;
mod descriptor;
pub mod eval;
mod id;
mod image;
mod inst;
mod lookup;
mod module;
mod op;
mod print;
mod stage;
mod types;
mod verify;

pub use builder::Builder;
pub use cfg::Cfg;
pub use descriptor::{
    BufferMember, Class, Declared, Descriptor, Holds, Naming, Pairing, ResourceKind, Table, View,
    ViewPart,
};
pub use id::{Block, DescriptorId, Function, Operand, Origin, Type, Value};
pub use image::{IMAGE_OPERANDS, ImageAction, ImageArgs, ImageForm, image_operand_range};
pub use inst::{Fate, Flags, Inst, Reason};
pub use lookup::Lookup;
pub use module::{
    Annotation, Assumption, BlockData, EntryPoint, FunctionData, Header, Merge, Mode, Module, Name,
    Note, Operands, literals,
};
pub(crate) use op::by_op;
pub use op::{Effect, Encoding, Op, OpInfo, Typing};
pub use print::Printer;
pub use stage::Stage;
pub use types::{ImageType, MAX_TYPE_DEPTH, Scalar, TypeDef, Types};
pub use verify::{check_types, verify};

/// A name. Short ones need no allocation.
pub type Text = compact_str::CompactString;

/// Appends what `make` gives. Unlike `push`, it makes room first, so the item is built in its place.
/// Copying a large one that was only just written stalls the processor.
#[inline(always)]
pub(crate) fn push_with<T>(items: &mut Vec<T>, make: impl FnOnce() -> T) {
    items.extend(std::iter::once_with(make));
}

/// `name` followed by `number`. For names as short as these, `format!` takes five times as long.
#[inline]
pub fn numbered(name: &str, number: u32) -> Text {
    let mut text = Text::new(name);
    match char::from_digit(number, 10) {
        Some(digit) => text.push(digit),
        None => text += &compact_str::ToCompactString::to_compact_string(&number),
    }
    text
}
