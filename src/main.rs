//! The `krm-mend` command. All I/O is here and in [`cli`]; the work is in the library.

mod cli;

use std::process::ExitCode;

use cli::Verdict;

fn main() -> ExitCode {
    match cli::run() {
        Ok(Verdict::Pass) => ExitCode::SUCCESS,
        Ok(Verdict::Fail) => ExitCode::from(1),
        Err(error) => {
            cli::print_error(&error);
            ExitCode::from(2)
        }
    }
}
