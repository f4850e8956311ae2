//! A reader that has gone away is no error.

use crate::Folder;

#[test]
fn a_closed_pipe_ends_every_command_quietly() {
    let folder = Folder::new().with("x", "2 1").with("two.cn", "0:1");
    for command in [
        "run std::bitonic x",
        "sort x",
        "check std::bitonic -D h=1",
        "test std::bitonic --target interp",
        "eval 1",
        "plan std::bitonic -D h=1",
        "bench std::bitonic x --repeat 1",
        "cache",
        "gen uniform -n 4",
        "build std::bitonic -D h=1 --type i32 --emit llvm",
        "draw two.cn",
        "verify two.cn",
        "import two.cn",
        "export two.cn",
        "fmt - < shapes.dda",
        "explain",
        "doc std::bitonic",
        "completions bash",
        "--help",
    ] {
        // The pipe's reader has ended before the command starts.
        let output = folder.shell(&format!("exec > >(:); wait $!; dda {command}"));
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && message.is_empty(), "{command}: {message}");
    }
}

#[test]
fn a_pipe_that_closes_midway_ends_a_run_quietly() {
    let script = "seq 100000 | dda run shapes.dda -e scaled --arg by=1 2>errors | head -c 3 && cat errors";
    assert_eq!(Folder::new().out(script), "1 2");
}
