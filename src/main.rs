//! The `krm-mend` command.

fn main() -> std::process::ExitCode {
    krm_mend::cli::main()
}
