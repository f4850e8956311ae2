use crate::Folder;

const PROGRAMS: &str = "
use std::machines::Line;
fn across(step: int, i: int) -> int { i ^ 1 }
dda Network(n, partner: fn(int, int) -> int) where n % 2 == 0 {
    points (step in 0..2, i in 0..n);
    branches 0..1;
    request b { guard step > 0; point (0, partner(step, i)); back 0; }
}
compute swap<n>(xs: [i64; n]) -> [i64; n] on Network(n, across) {
    input xs[i];
    value recv(0);
    output [at(1, j) for j in 0..n];
}
dda Chain(n) {
    points (i in 0..n);
    branches 0..1;
    request b { guard i > 0; point i - 1; back 0; }
    supply b { guard i + 1 < min(n, 4); point i + 1; back 0; }
}
compute total<n>(xs: [i64; n]) -> i64 on Chain(n) { input xs[0]; value recv(0) + xs[i]; output at(n - 1); }
compute twice<n>(xs: [i64; n]) -> i64 { 2 * total(xs) }
compute head<n>(xs: [i64; n]) -> i64 on Chain(n + 1) { input xs[0]; value recv(0) + xs[i]; output at(n - 1); }
embed leaping(n): Chain(n) into Line(2 * n) { space 2 * i; time i; }
";

#[test]
fn verdicts() {
    insta::assert_snapshot!(Folder::new().with("programs.dda", PROGRAMS).transcript(&[
        "dda check std::bitonic -D h=28",
        "dda check std::transposition -D n=1..=3",
        "dda check std::butterfly -e Butterfly --embed on_omega -D h=3",
        "dda check std::machines -e Cuda -D threads=256 -D blocks=1..3",
        "dda check programs.dda",
        "dda check programs.dda -e Network",
        "dda check programs.dda -e Network --arg partner=across -D n=1..=4",
        "dda check programs.dda -e swap -D n=3",
        "dda check programs.dda -e nothing",
        "dda check programs.dda -D m=3",
        "dda check std::bitonic -D h=70",
    ]));
}

#[test]
fn the_lesson_of_the_request_guard() {
    let (folder, copy) = (Folder::new(), "cp \"$ROOT/examples/request_guard.dda\" .");
    folder.out(copy);
    insta::assert_snapshot!(folder.transcript(&[
        "dda check request_guard.dda",
        "echo 4 3 2 1 | dda run request_guard.dda",
        "sed 's/sbf == 0/sbf == 1/' request_guard.dda > fixed.dda && dda check fixed.dda -D h=28",
    ]));
}

#[test]
fn an_embedding_is_judged_alone_and_alike_on_every_target() {
    let embeddings = "embed late(n): Chain(n) { space 0; time i * 2**62; }
        embed even(k): Chain(2 * k) { space 0; time i; }";
    let folder = Folder::new().with("programs.dda", &[PROGRAMS, embeddings].concat());
    assert!(!folder.out("dda check programs.dda -e even -D k=2").contains("leaping"));
    for target in ["cpu", "sim", "interp"] {
        for (embed, code) in [("late", "overflow"), ("even", "size")] {
            let run = format!("seq 3 | dda run programs.dda -e total --target {target} --embed {embed}");
            let report = folder.transcript(&[&run]);
            assert!(report.contains(&format!("error[{code}]")), "{report}");
        }
    }
}

#[test]
fn a_run_on_many_keys_stops_at_a_wrong_supply() {
    let folder = Folder::new();
    folder.out("sed 's/sbf == h && row == 0/sbf == h \\&\\& row <= 1/' \"$ROOT/tests/programs/bitonic.dda\" > wrong.dda");
    let report = folder.transcript(&["seq 131072 | dda run wrong.dda"]);
    assert!(report.contains("error[request-unmatched]"), "{report}");
}

#[test]
fn a_run_stops_at_an_unfit_dda_or_embedding_alone() {
    let folder = Folder::new().with("programs.dda", PROGRAMS);
    for target in ["cpu", "interp"] {
        let run = |data: &str, options: &str| {
            format!("seq {data} | dda run programs.dda --target {target} {options}")
        };
        assert_eq!(folder.out(&run("4", "-e total")), "10");
        assert_eq!(folder.out(&run("3", "-e head")), "6");
        for (data, options, code) in [
            ("5", "-e total", "request-unmatched"),
            ("5000", "-e total", "request-unmatched"),
            ("5", "-e twice", "request-unmatched"),
            ("3", "-e total --embed leaping", "no-route"),
        ] {
            let report = folder.transcript(&[&run(data, options)]);
            assert!(report.contains(&format!("error[{code}]")) && report.ends_with("1]\n"), "{report}");
        }
    }
}
