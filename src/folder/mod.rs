//! A folder of dumps: its files, what each holds, which belong together, and filters over them.

mod entry;
mod filter;
mod pairing;
mod walk;

pub use entry::Entry;
pub use filter::{FILTER_HELP, Filter};
pub use pairing::{Pair, Pairs};
pub use walk::{File, walk};
