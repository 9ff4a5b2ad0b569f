//! `run`.

use std::io::Write;

use super::Outcome;
use crate::error::error;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: &Args, _out: &mut dyn Write) -> Outcome {
    Err(error!("run is not supported").into())
}
