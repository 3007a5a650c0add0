//! The `planward` command: a thin user of the library.

fn main() -> std::process::ExitCode {
    planward::command::main(std::env::args_os()).into()
}
