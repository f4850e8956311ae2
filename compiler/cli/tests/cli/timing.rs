//! `dda bench` and `dda tune`. Nothing here depends on which plan is faster.

use serde_json::{Value, json};

use crate::Folder;

fn parse(text: String) -> Value {
    serde_json::from_str(&text).unwrap()
}

#[test]
fn bench_times_every_combination_on_the_data_of_gen() {
    let folder = Folder::new();
    let report = parse(folder.out(
        "dda bench std::bitonic -D h=3,5 --total 64 --seed 9 --data uniform,sorted --repeat 1 --json \
         --target sim --block 4,4096 --split fused,blocks",
    ));
    folder.out("dda gen uniform --shape 2,32 --seed 9 | dda run std::bitonic --type i32 -o sorted.bin");
    let expected = crc32fast::hash(&std::fs::read(folder.path("sorted.bin")).unwrap());
    let results = report["results"].as_array().unwrap();
    assert_eq!(results.len(), 16);
    for result in results.iter().filter(|result| result["sizes"]["h"] == 5 && result["data"] == "uniform") {
        if result["block"] == 4 {
            assert_eq!([&result["shapes"], &result["crc32"]], [&json!([[2, 32]]), &json!([expected])]);
            assert_eq!(result["steps_run"], 15);
        } else {
            assert!(result["refused"].as_str().unwrap().contains("4096 threads"));
        }
    }
}

#[test]
fn bench_writes_a_table_and_a_plot() {
    let folder = Folder::new().with("keys.txt", "5 3 8 1");
    let table =
        folder.out("dda bench std::bitonic -D h=2..=4 --threads 1,2 --repeat 1 -o plot.svg -o all.json");
    let lines: Vec<Vec<&str>> = table.lines().map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(
        (lines.len(), &lines[1][..3], &lines[7][..3]),
        (8, &["h", "threads", "elements"][..], &["4", "2", "16"][..])
    );
    let plot = folder.out("cat plot.svg");
    assert!(plot.starts_with("<svg") && plot.contains("threads 2"));
    assert_eq!(plot.matches("<circle").count(), 6 + 2);
    assert_eq!(parse(folder.out("cat all.json"))["results"][5]["threads"], 2);
    assert!(
        folder.out("dda bench std::bitonic keys.txt -o one.svg").starts_with("std::bitonic: sort(i64) on ")
    );
}

#[test]
fn the_winner_is_used_until_flags_override_it() {
    let folder = Folder::new();
    // With no time to search, what the flags hold is the winner.
    let tuned = parse(folder.out("dda tune std::bitonic -D h=4 --register-bits 2 --budget 0 --json"));
    assert_eq!(tuned["best"]["flags"], "--register-bits 2");
    let used =
        |flags: &str| parse(folder.out(&format!("dda plan std::bitonic --json {flags}")))["tuned"].clone();
    assert_eq!(used("-D h=4"), "--register-bits 2");
    for other in
        ["-D h=5", "-D h=4 --type f32", "-D h=4 --tile-bits 3", "-D h=4 --untuned", "-D h=4 --target sim"]
    {
        assert_eq!(used(other), Value::Null, "{other}");
    }
    let printed = folder.out("seq 16 -1 1 | dda run std::bitonic --type i32 2>&1");
    assert!(printed.contains("--register-bits 2") && printed.ends_with("14 15 16"), "{printed}");
    assert!(folder.out("dda cache").contains("tuned: sort(i32, h = 4) on "));
    for edit in ["s/\"format\": 1/\"format\": 2/", "s/\"register_bits\": 2/\"register_bits\": 99/", "$d"] {
        folder.out(&format!("sed -i.kept '{edit}' $DDA_CACHE_DIR/tuned/*.json"));
        assert_eq!(used("-D h=4"), Value::Null, "{edit}");
        folder.out("for kept in $DDA_CACHE_DIR/tuned/*.kept; do mv $kept ${kept%.kept}; done");
    }
    folder.out("dda cache clear");
    assert_eq!(used("-D h=4"), Value::Null);
}

#[test]
fn tune_searches_plans_that_agree() {
    let folder = Folder::new();
    let tuned = parse(folder.out("dda tune std::fft -D h=3 --batch 16 --target sim --repeat 1 --json"));
    let trials = tuned["trials"].as_array().unwrap();
    assert!(trials.len() > 3 && trials.contains(&tuned["best"]) && trials.contains(&tuned["default"]));
    let [best, default] = ["best", "default"].map(|trial| tuned[trial]["run_ms"].as_f64().unwrap());
    assert!(best <= default);
}

#[test]
fn refusals() {
    insta::assert_snapshot!(Folder::new().transcript(&[
        "dda bench std::bitonic",
        "dda bench std::bitonic -D h=4 -o plot.png",
        "dda bench std::bitonic -D h=4 --total 8",
        "dda bench std::bitonic -D h=4 --target sim --block 2048",
        "dda bench std::bitonic -D h=1..=3000 --threads 1,2",
        "dda tune std::bitonic -D h=4,5",
        "dda tune std::bitonic -D h=4 --target interp",
        "dda run std::bitonic --block 4,8",
    ]));
}
