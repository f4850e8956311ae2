//! `dda lsp`, as an editor sees it.

mod client;
mod names;

use serde_json::{Value, json};

use client::Editor;

const CHAIN: &str = "\
/// Each point needs the one before: 2**h or 2**k of them.
dda Chain(n) {
    points (i in 0..n);
    branches 0..1;
    let odd = i % 2 == 1;
    request b { guard i > 0; point i - 1; }
}
";

/// Each diagnostic as its place, its code and its first line.
fn summary(diagnostics: &Value) -> Vec<String> {
    let line = |it: &Value| {
        let (start, title) = (&it["range"]["start"], it["message"].as_str().unwrap().lines().next().unwrap());
        format!("{}:{} {}: {title}", start["line"], start["character"], it["code"].as_str().unwrap_or("hint"))
    };
    diagnostics.as_array().unwrap().iter().map(line).collect()
}

#[test]
fn diagnostics_follow_the_text() {
    let mut editor = Editor::start();
    let mut check = |text: &str| summary(&editor.write("a.dda", text).diagnostics("a.dda"));
    assert_eq!(check(&CHAIN.replace("0..n)", "0..)")), ["2:20 syntax: expected an expression, found `)`"]);
    assert_eq!(check(&CHAIN.replace("i > 0", "j > 0")), ["5:22 unknown-name: nothing here is called `j`"]);
    assert_eq!(check(&CHAIN.replace("i > 0", "i != 5")), ["5:36 request-outside: a request leaves the DDA"]);
    assert_eq!(check(&format!("{CHAIN}test \"t\" {{ 1 == 2 }}")), ["7:11 test-failed: the test \"t\" fails"]);
    assert_eq!(check(CHAIN), [""; 0]);
    editor.stop();
}

#[test]
fn a_failed_axiom_comes_once_with_its_witness() {
    let mut editor = Editor::start();
    let found =
        editor.write("a.dda", include_str!("../../../../../examples/request_guard.dda")).diagnostics("a.dda");
    insta::assert_snapshot!(format!("{found:#}").replace(&editor.uri("a.dda"), "a.dda"));
    assert_eq!(editor.close("a.dda").diagnostics("a.dda"), json!([]));
}

#[test]
fn positions_count_utf16_units() {
    let mut editor = Editor::start();
    let text = "\u{feff}const A: int = 1;\r\n/* é😀 */ const B: int = ‸A + C;\r\n";
    let place = editor.ask("definition", "a b#é.dda", text);
    assert_eq!(place["range"]["start"], json!({ "line": 0, "character": 7 }));
    assert_eq!(summary(&editor.diagnostics("a b#é.dda")), ["1:29 unknown-name: nothing here is called `C`"]);
    for (line, character) in [(1, 5), (1, 9999), (99, 0), (u32::MAX, u32::MAX)] {
        let at = editor.at("a b#é.dda", line, character);
        assert_eq!(editor.request("textDocument/hover", at), Ok(Value::Null));
    }
}

#[test]
fn imports_are_read_from_the_editor_and_then_from_disk() {
    let mut editor = Editor::start();
    editor.save("lib.dda", "const A: int = true;");
    editor.write("main.dda", "// Uses A.\nuse lib::A;\nconst B: int = A;");
    let found = editor.diagnostics("main.dda");
    assert_eq!(summary(&found), ["1:4 type-mismatch: expected `int`, found `bool`"]);
    assert_eq!(found[0]["relatedInformation"][0]["location"]["uri"], editor.uri("lib.dda"));

    assert_eq!(editor.write("lib.dda", "\nconst A: int = 1;").diagnostics("main.dda"), json!([]));
    let place = editor.request("textDocument/definition", editor.at("main.dda", 2, 15)).unwrap();
    assert_eq!((&place["uri"], &place["range"]["start"]["line"]), (&json!(editor.uri("lib.dda")), &json!(1)));
    assert_eq!(editor.close("lib.dda").diagnostics("main.dda"), found);
}

#[test]
fn an_endless_check_holds_nothing_up() {
    let slow = "dda Slow(n) {
        points (i in 0..n, j in 0..999);
        branches 0..1;
        request b { guard (fold x = j for k in 0..9999999 { (x * x + k) % 1009 }) < 0; point (i, j); }
    }\n";
    let mut editor = Editor::start();
    let text = format!("{slow}{}", CHAIN.replace("i > 0", "true"));
    assert!(editor.ask("hover", "a.dda", &text.replace("guard (", "‸guard (")).is_object());
    let found = summary(&editor.diagnostics("a.dda"));
    assert!(found.iter().any(|line| line.starts_with("0:4 hint: the check was stopped")), "{found:?}");
    assert!(found.iter().any(|line| line.contains("request-outside")), "{found:?}");
}

#[test]
fn hovers() {
    let mut editor = Editor::start();
    let hovers = [
        "compute c<n>() -> int on ‸Chain(n) {",
        "compute c<n>() -> int on Chain(n) { ‸input i; value ",
        "compute c<n>() -> int on Chain(n) { input ‸odd as int; value 0; output 0; }",
        "compute c<n>() -> int on Chain(n) { input ‸i +",
        "compute c<n>() -> int on Chain(n) { value ‸recv(",
        "fn f<T: ord>(x: T) -> T { let pair = [(x, 0.5)]; ‸pair[0].0 }",
        "fn f<T: ‸complex>() -> ",
        "use std::select::top_k as top;\ntest \"t\" { ‸top(",
        "use std::select::top_k as top;\ntest \"t\" { top([1], ‸k = 1",
        "use std::‸fft::fft;",
        "enum Side { Left, Right }\nconst S: Side = Side::‸Left;",
    ];
    let shown = hovers.map(|text| {
        let hover = editor.ask("hover", "a.dda", &format!("{CHAIN}{text}"));
        format!("> {text}\n{}\n", hover["contents"]["value"].as_str().unwrap())
    });
    insta::assert_snapshot!(shown.join("\n"));
}

#[test]
fn completions() {
    let mut editor = Editor::start();
    editor.save("helpers.dda", "fn partner(i: int) -> int { i ^ 1 }");
    let places = [
        "co‸",
        "use ‸",
        "use std::‸",
        "use std::fft::{fft, ‸",
        "use helpers::p‸;",
        "dda D(h) { points (x in 0..h); ‸",
        "dda D(h) { request b { guard true; po‸ } }",
        "dda D(h) { points (x in 0..h); request b { let y = 1; point (x + ‸ } let z = 2; }",
        "compute c<T: ‸",
        "compute c<T: num, n>(xs: ‸",
        "compute c<n>() -> int on ‸",
        "compute c<m>(xs: [int; m]) -> int on Chain(m) { input ‸",
        "use std::machines::Ring as R;\nembed e(n): Chain(n) into ‸",
        "enum Side { Left, Right }\nconst S: Side = Side::‸",
        "const A: u8 = u8::‸",
        "// Cha‸",
    ];
    let shown = places.map(|text| {
        let offers = editor.ask("completion", "a.dda", &format!("{CHAIN}{text}"));
        let labels = offers.as_array().unwrap().iter().map(|offer| offer["label"].as_str().unwrap());
        format!("> {text}\n{}\n", labels.take(10).collect::<Vec<_>>().join(" "))
    });
    insta::assert_snapshot!(shown.join("\n"));
}

#[test]
fn a_definition_in_the_library_is_in_a_file() {
    let mut editor = Editor::start();
    let place =
        editor.ask("definition", "a.dda", "use std::bitonic::Bitonic;\nembed e(h): Bitonic(h) { space ‸col");
    let text =
        std::fs::read_to_string(place["uri"].as_str().unwrap().strip_prefix("file://").unwrap()).unwrap();
    let [line, column] =
        ["line", "character"].map(|key| place["range"]["start"][key].as_u64().unwrap() as usize);
    assert!(text.lines().nth(line).unwrap()[column..].starts_with("col in 0..2**h"));
}

#[test]
fn symbols_and_uses() {
    let mut editor = Editor::start();
    let text = format!("{CHAIN}fn f(i: int) -> int {{ ‸i + sum([i for i in 0..2]) }}");
    let uses = editor.ask("documentHighlight", "a.dda", &text);
    assert_eq!(
        Vec::from_iter(uses.as_array().unwrap().iter().map(|it| &it["range"]["start"]["character"])),
        [5, 22]
    );
    let symbols = editor.ask("documentSymbol", "a.dda", &text);
    assert_eq!(Vec::from_iter(symbols.as_array().unwrap().iter().map(|it| &it["name"])), ["Chain", "f"]);
}

#[test]
fn formatting() {
    let mut editor = Editor::start();
    let whole = json!({ "start": { "line": 0, "character": 0 }, "end": { "line": 1, "character": 6 } });
    let edits = editor.ask("formatting", "a.dda", "‸const A:int\r\n=1;//é");
    assert_eq!(edits, json!([{ "range": whole, "newText": "const A: int = 1; //é\r\n" }]));
    assert_eq!(editor.ask("formatting", "a.dda", &format!("‸{CHAIN}")), json!([]));
    assert_eq!(editor.ask("formatting", "a.dda", "‸const  A:"), Value::Null);
}

#[test]
fn bad_requests_are_answered() {
    let mut editor = Editor::start();
    assert_eq!(editor.request("textDocument/rename", json!({})), Err(-32601));
    assert_eq!(editor.request("textDocument/hover", json!({ "position": 1 })), Err(-32602));
    editor.notify("textDocument/didOpen", json!(7));
    assert_eq!(editor.request("textDocument/hover", editor.at("never-opened.dda", 0, 0)), Ok(Value::Null));
    editor.stop();
}
