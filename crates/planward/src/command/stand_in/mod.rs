//! Other planners' command lines and output, for the programs that call them.

pub mod fast_downward;
pub mod popf;
mod search_options;

use std::path::PathBuf;

use clap::Args;

use super::{Launcher, output};

#[derive(Args)]
pub struct Arguments {
    /// The folder for `fast-downward.py` and `popf`. No file is overwritten
    folder: PathBuf,
}

/// Writes scripts with the other planners' names that call this program.
pub fn install(arguments: &Arguments, launcher: &Launcher) -> u8 {
    let words: Vec<_> = launcher.0.iter().map(|word| word.to_string_lossy()).collect();
    let quoted: Vec<_> = words.iter().map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect();
    let python = format!(
        "#!/usr/bin/env python3\nimport os\nimport sys\n\ncommand = {}\nos.execv(command[0], [*command, \"fast-downward\", *sys.argv[1:]])\n",
        serde_json::json!(words)
    );
    let shell = format!("#!/bin/sh\nexec {} popf \"$@\"\n", quoted.join(" "));
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o755);
    options.write(true).create_new(true);
    for (name, text) in [("fast-downward.py", python), ("popf", shell)] {
        let path = arguments.folder.join(name);
        let written = std::fs::create_dir_all(&arguments.folder)
            .and_then(|()| options.open(&path))
            .and_then(|mut file| std::io::Write::write_all(&mut file, text.as_bytes()));
        if let Err(error) = written {
            output::remark(&format!("error: cannot write `{}`: {error}", path.display()));
            return output::WRITE_FAILED;
        }
    }
    0
}
