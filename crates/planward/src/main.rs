//! The `planward` command: a thin user of the library.

fn main() -> std::process::ExitCode {
    let launcher =
        || planward::command::Launcher(vec![std::env::current_exe().map_or("planward".into(), Into::into)]);
    planward::command::main(std::env::args_os(), launcher).into()
}
