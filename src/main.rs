use std::process::ExitCode;

/// A translation makes many small allocations, and this takes a tenth off its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    shaderscope::cli::main()
}
