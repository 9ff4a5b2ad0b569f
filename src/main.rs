use std::process::ExitCode;

fn main() -> ExitCode {
    shaderscope::cli::main()
}
