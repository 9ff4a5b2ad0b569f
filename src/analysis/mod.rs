//! Facts about a module that several consumers need: loops, post-dominators, uniformity.

mod loops;
mod outline;
mod post_dominators;
mod sources;
mod uniformity;
mod users;

pub use loops::{Loop, LoopData, Loops};
pub use outline::Outline;
pub use post_dominators::PostDominators;
pub use sources::{Sources, ThreadId};
pub use uniformity::{Spread, Uniformity};
pub use users::Users;
