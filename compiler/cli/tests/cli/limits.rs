//! Input past a limit is refused.

use crate::Folder;

const LOOPS: &str = "
compute nested(x: i64) -> i64 { fold a = x for i in 0..10**9 { fold b = a for j in 0..10**9 { b * b + 1 } } }
compute given(x: i64) -> i64 { fold a = 3 for i in -2..x as int { a * a + 1 } }
dda Chain() { points (i in 0..10**11); branches 0..1; request b { guard i > 0; point i - 1; } }
compute chain(x: i64, i: int) -> i64 on Chain() { input x; value recv(0); output at(i); }
fn dot<n>(a: [int; n]) -> int { fold sum = 0 for i in 0..n { sum + a[i] * a[i] } }
fn is_prime(n: int) -> bool { n >= 2 && fold all = true for d in 2..n { all && n % d != 0 } }
compute least<n>(xs: [i32; n]) -> [i32; n] { [fold m = xs[i] for j in 0..n { min(m, xs[j]) } for i in 0..n] }
compute stages<count>(xs: [i32; 300]) -> [i32; 300] {
    fold a = xs for s in 0..count { [fold m = a[i] for j in 0..10**8 { min(m, a[(j + s) % 300]) } for i in 0..300] }
}
compute rescaled<n>(xs: [i32; n]) -> [i32; n] {
    fold a = xs for s in 0..10**6 { let first = a[0]; [a[i] - first for i in 0..n] }
}
dda Pair() { points (i in 0..2); branches 0..1; request b { guard i > 0; point i - 1; } }
compute rounds(x: i64, n: int) -> i64 on Pair() {
    input x;
    let first = [recv(0) * e as i64 for e in 0..999];
    value (fold a = first for k in 0..40 { [a[e] - a[(e + 1) % 999] * a[(e + 3) % 999] for e in 0..999] })[n];
    output at(1);
}
";

#[test]
fn each_is_refused_with_its_cause() {
    let folder = Folder::new().with("loops.dda", LOOPS).with("crlf.dda", &"// abc\r\n".repeat(1_100_000));
    for (command, expected) in [
        ("dda check crlf.dda", "error[limit]: cannot read crlf.dda: the file is larger than 8 MiB"),
        ("echo 1 | dda run loops.dda -e nested", "error[limit]"),
        ("echo 1e18 | dda run loops.dda -e given", "error[limit]: a loop has more than 2^40 turns"),
        ("echo 9223372036854775807 | dda run loops.dda -e given --target sim", "more than 2^40 turns"),
        (
            "dda eval 'chain(1, 10**10)' loops.dda --target interp",
            "2**20 points of a DDA that has over 2**24",
        ),
        ("dda eval 'rounds(1, 2)' loops.dda --target cpu", "takes more than 2^17 operations"),
        ("dda verify loops.dda -e least -D n=4096", "has more than 4194304 comparators"),
        ("dda verify loops.dda -e stages -D count=2", "has more than 134217728 operations"),
        ("dda verify loops.dda -e stages -D count=999", "has more than 33554432 operations"),
        ("seq 300 | dda run loops.dda -e rescaled", "follows this pipeline, since a long loop carries more"),
        ("dda eval 'len([[[i]] for i in 0..2**23])'", "more than 2**23 arrays and tuples in it"),
        ("dda run std::bitonic /dev/zero", "the file is not text"),
        ("seq 2000 > big; truncate -s 5G big; dda sort big", "are read up to 4 GiB"),
    ] {
        let output = folder.shell(command);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(expected), "{command}: {message}");
    }
    assert_eq!(folder.out("for x in -9e18 0; do echo $x | dda run loops.dda -e given; done"), "3\n101");
    assert_eq!(folder.out("dda eval 'chain(5, 1000)' loops.dda --target interp"), "5");
}

#[test]
fn nested_loops_are_refused_at_the_outermost_before_they_run() {
    let folder = Folder::new().with("loops.dda", LOOPS);
    for body in [
        "fold b = a for j in 0..i { b + 1 }",
        "a + is_prime(i) as int",
        "a + dot(row)",
        "if i % 2 == 0 { a } else { let half = i / 2; fold b = a for j in 0..half { b + 1 } }",
    ] {
        let expression =
            format!("{{ let row = [j for j in 0..999]; fold a = 0 for i in 0..123456 {{ {body} }} }}");
        let output = folder.shell(&format!("dda eval '{expression}' loops.dda"));
        let message = String::from_utf8_lossy(&output.stderr);
        let place = format!("expression:1:{}\n", expression.find("0..123456").unwrap() + 1);
        assert!(message.contains("too much work") && message.contains(&place), "{message}");
    }
}

#[test]
fn long_first_turns_say_nothing_of_the_rest() {
    let halving = "fold s = 0 for level in 0..17 { s + fold t = 0 for k in 0..2**(16 - level) { t + 1 } }";
    let shrinking = "fold a = 0 for i in 1..2**14 { fold b = a for j in 0..2**17 / i / i { b + 1 } }";
    for (expression, turns) in [
        (
            format!("fold total = 0 for round in 0..70 {{ let nodes = {halving}; total + nodes }}"),
            70 * 131_071,
        ),
        (shrinking.into(), (1..1 << 14).map(|i| (1 << 17) / i / i).sum::<u64>()),
    ] {
        assert_eq!(Folder::new().out(&format!("dda eval '{expression}'")), turns.to_string());
    }
}
