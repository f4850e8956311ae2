//! The server resolves names without the type checker, so it is compared with that, and tried on wreckage.

use std::fs;
use std::path::Path;

use dda_lang::Root;
use dda_lang::hir::{Definition, Expr, ExprKind, Header, Visit};
use dda_syntax::{FileId, Sources, Span, lex};
use serde_json::{Value, json};

use super::client::Editor;

const TOUR: &str = include_str!("../../../../lang/tests/lang/tour.dda");

#[test]
fn definitions_are_the_type_checkers() {
    let (mut editor, mut compared) = (Editor::start(), 0);
    editor.save("helpers.dda", include_str!("../../../../../tests/programs/language/helpers.dda"));
    let folders =
        ["../../tests/programs/language", "../../stdlib-ddas/std", "../../examples", "../lang/tests/lang"];
    let paths =
        folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap()).map(|file| file.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|it| it == "dda")) {
        let mut sources = Sources::new();
        let read = |path: &Path| fs::read_to_string(path);
        let hir = dda_lang::load(Root::File(path), &[], &read, &mut sources).unwrap().program;
        let position = |span: Span| {
            let before = &sources.text(span.file)[..span.start as usize];
            (before.matches('\n').count() as u32, before.rsplit('\n').next().unwrap().len() as u32)
        };
        editor.write("a.dda", sources.text(FileId(0)));
        let mut compare = |item: &dyn Definition, dda: Option<&Header>| {
            let mut check = |expr: &Expr| {
                let declared = match &expr.kind {
                    ExprKind::Local(id) => item.header().locals[id.0].span,
                    ExprKind::DdaLocal(id) => dda.unwrap().locals[id.0].span,
                    ExprKind::Const(id) => hir[*id].header.span,
                    _ => return,
                };
                // Some expressions are the checker's own, and stand for no name in the text.
                let is_name = lex(sources.slice(expr.span)).0.len() == 1;
                if expr.span.file == FileId(0)
                    && is_name
                    && sources.slice(expr.span) == sources.slice(declared)
                {
                    let ((line, column), wanted) = (position(expr.span), position(declared));
                    let found =
                        editor.request("textDocument/definition", editor.at("a.dda", line, column)).unwrap();
                    let wanted = json!({ "line": wanted.0, "character": wanted.1 });
                    assert_eq!(found["range"]["start"], wanted, "{}", sources.place(expr.span));
                    compared += 1;
                }
            };
            item.visit(&mut |expr| expr.walk(&mut check));
            item.header().lets.visit(&mut |expr| expr.walk(&mut check));
        };
        hir.consts.iter().for_each(|item| compare(item, None));
        hir.fns.iter().for_each(|item| compare(item, None));
        hir.ddas.iter().for_each(|item| compare(item, None));
        hir.stas.iter().for_each(|item| compare(item, None));
        hir.tests.iter().for_each(|item| compare(item, None));
        hir.embeds.iter().for_each(|item| compare(item, Some(&hir[item.dda].header)));
        for item in &hir.computes {
            let dda =
                if let dda_lang::hir::Body::On(on) = &item.body { Some(&hir[on.dda].header) } else { None };
            compare(item, dda);
        }
    }
    assert!(compared > 2000, "{compared}");
}

#[test]
fn every_built_in_has_a_hover_and_a_colour() {
    let grammar = include_str!("../../../../../docs/editors/vscode/dda.tmLanguage.json");
    assert_eq!(serde_json::from_str::<Value>(grammar).unwrap()["scopeName"], "source.dda");
    let is_coloured = |name: &str| grammar.split(['(', '|', ')']).any(|word| word == name);
    let mut editor = Editor::start();
    for name in dda_lang::builtin_names() {
        assert!(editor.ask("hover", "a.dda", &format!("const A: int = ‸{name}(")).is_object(), "{name}");
        assert!(is_coloured(name), "{name}");
    }
    let keywords = lex(TOUR).0.into_iter().filter(|token| token.1 != dda_syntax::Token::Name);
    let words = keywords.map(|(start, _, end)| &TOUR[start as usize..end as usize]);
    for word in words.filter(|word| word.bytes().all(|letter| letter.is_ascii_lowercase())) {
        assert!(is_coloured(word), "{word}");
    }
}

#[test]
fn wrecked_text_is_answered() {
    let (mut editor, mut random) = (Editor::start(), fastrand::Rng::with_seed(1));
    let words: Vec<&str> =
        lex(TOUR).0.iter().map(|&(start, _, end)| &TOUR[start as usize..end as usize]).collect();
    let effort: usize = std::env::var("DDA_TEST_EFFORT").map_or(1, |effort| effort.parse().unwrap());
    for _ in 0..300 * effort {
        let start = random.usize(..words.len()) * random.usize(..2);
        let mut text: Vec<&str> = words[start..].iter().copied().take(random.usize(..150)).collect();
        for _ in 0..random.usize(..8) {
            let place = random.usize(..=text.len());
            text.splice(
                place..text.len().min(place + random.usize(..3)),
                random.choice(words.iter().copied()),
            );
        }
        text.insert(random.usize(..=text.len()), "‸");
        let text = text.join(" ").replace(" ‸", "‸");
        assert!(editor.ask("completion", "a.dda", &text).is_array(), "{text}");
        for method in ["hover", "definition", "documentHighlight", "documentSymbol", "formatting"] {
            editor.ask(method, "a.dda", &text);
        }
    }
    editor.stop();
}
