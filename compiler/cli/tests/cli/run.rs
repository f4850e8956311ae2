//! `dda run`: targets, options and exit statuses.

use insta::assert_snapshot;
use serde_json::Value;

use crate::Folder;

#[test]
fn every_target_and_option_gives_one_result() {
    let folder = Folder::new().with("rows.txt", "5 3 8 1 9 2 7 3\n8 7 6 5 4 3 2 1");
    for flags in [
        "",
        "--target interp",
        "--threads 3 --repeat 2",
        "--embed columns --tile-bits 2 --register-bits 1",
        "--target sim --type f16",
        "--target sim --split blocks --block 3",
    ] {
        let sorted = folder.out(&format!("dda run \"$ROOT/tests/programs/bitonic.dda\" rows.txt {flags}"));
        assert_eq!(sorted, "1 2 3 3 5 7 8 9\n1 2 3 4 5 6 7 8", "{flags}");
    }
}

#[test]
fn the_examples_run() {
    let folder = Folder::new();
    assert_eq!(folder.out("echo 1 0 1 0 | dda run \"$ROOT/examples/hadamard.dda\""), "2 2 0 0");
    let spots = folder.out("dda run std::bitonic -e sort \"$ROOT/examples/sunspots.txt\"");
    let spots: Vec<f64> = spots.split(' ').map(|number| number.parse().unwrap()).collect();
    assert!(spots.is_sorted());
    assert_eq!((spots.len(), spots[255]), (256, 190.2));
}

/// The comment that opens an example gives commands to try from the top of the checkout.
#[test]
fn the_commands_that_the_examples_suggest_succeed() {
    let folder = Folder::new();
    folder.out("ln -s \"$ROOT/examples\" .");
    for name in ["routing", "denoise", "polynomial", "heat", "edit_distance", "shearsort"] {
        let commands = folder.out(&format!("grep -o '  dda .*' examples/{name}.dda"));
        folder
            .out(&format!("set -e; dda test examples/{name}.dda; dda check examples/{name}.dda\n{commands}"));
        folder.out(&format!("grep -F '{}' examples/README.md", commands.lines().next().unwrap().trim()));
    }
}

#[test]
fn stats_are_one_line_of_json() {
    let stats = Folder::new().out("echo 4 3 2 1 | dda run std::bitonic --stats --repeat 3 2>&1 >/dev/null");
    let stats: Value = serde_json::from_str(&stats).unwrap();
    assert_eq!(stats["steps_run"], 3);
    assert!(stats["compile_ms"].is_f64() && stats["run_ms"].is_f64());
}

#[test]
fn arguments_are_expressions() {
    let folder = Folder::new();
    for (arguments, expected) in [
        ("-e scaled --arg by=2", "2 4 6"),
        ("-e scaled --arg by=-0.5", "-0.5 -1 -1.5"),
        ("-e scaled --arg 'by=100 as u8'", "100 200 44"),
        ("-e scaled --arg by=100 --type i8", "100 -56 44"),
        ("-e scaled - <(echo 1.5)", "1.5 3 4.5"),
        ("-e ends --arg op=max", "3"),
        ("-e ends --arg op=add", "4"),
    ] {
        assert_eq!(
            folder.out(&format!("echo 1 2 3 | dda run shapes.dda {arguments}")),
            expected,
            "{arguments}"
        );
    }
}

#[test]
fn an_error_at_run_time_is_the_same_kind_on_every_target() {
    for target in ["interp", "cpu", "sim"] {
        let output = Folder::new()
            .shell(&format!("echo 1 2 | dda run shapes.dda -e pick --arg i=2 --target {target}"));
        assert_eq!(output.status.code(), Some(1));
        assert!(output.stderr.starts_with(b"error[index-out-of-range]"), "{output:?}");
    }
}

#[test]
fn a_missing_target_is_status_3() {
    for target in ["cuda", "mpi"].into_iter().filter(|&target| target != "mpi" || !cfg!(feature = "mpi")) {
        let output = Folder::new().shell(&format!("echo 2 1 | dda run std::bitonic --target {target}"));
        assert_eq!(output.status.code(), Some(3));
    }
}

#[test]
fn wrong_usage() {
    assert_snapshot!(Folder::new().with("x", "2 1").transcript(&[
        "dda run shapes.dda x",
        "dda run shapes.dda -e nope x",
        "dda run std::bitonic x -D n=3",
        "dda run std::bitonic x -D h=1 -D h=2",
        "dda run std::bitonic x --type float",
        "dda run std::bitonic x --type c64",
        "dda run std::bitonic x --arg op=max",
        "dda run std::bitonic x --embed nope",
        "dda run std::bitonic x -o a -o b",
        "dda run std::bitonic - -",
        "dda run std::bitonic x --target sim --block 2048",
        "dda run shapes.dda -e scaled x",
        "dda run shapes.dda -e first x x --type f32",
        "dda run shapes.dda -e first x",
    ]));
}
