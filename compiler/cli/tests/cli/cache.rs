use crate::Folder;

const MAIN: &str =
    "use helpers::step; compute main<n>(xs: [i64; n]) -> [i64; n] { [step(xs[i]) for i in 0..n] }";

fn folder() -> Folder {
    Folder::new().with("main.dda", MAIN).with("helpers.dda", "fn step(x: i64) -> i64 { 60 / x }")
}

/// What a run on 1, 2 and 3 prints, and whether its code was found.
#[track_caller]
fn run(folder: &Folder, command: &str) -> (String, bool) {
    let printed = folder.out(&format!("echo 1 2 3 | {command} --stats 2>&1"));
    let (result, stats) = printed.split_once('\n').unwrap();
    (result.into(), serde_json::from_str::<serde_json::Value>(stats).unwrap()["cached"] == true)
}

#[test]
fn code_is_found_again_until_anything_that_made_it_changes() {
    let folder = folder();
    for flags in ["", "--threads 7", "--register-bits 1"] {
        for cached in [false, true] {
            assert_eq!(run(&folder, &format!("dda run main.dda {flags}")), ("60 30 20".into(), cached));
        }
    }
    assert!(!run(&folder, "dda run main.dda --no-cache").1);
    assert!(!run(&folder, "DDA_CACHE_MB=0 dda run main.dda").1);
    let folder = folder.with("helpers.dda", "fn step(x: i64) -> i64 { 90 / x }");
    assert_eq!(run(&folder, "dda run main.dda"), ("90 45 30".into(), false));
    for (op, expected) in [("min", "1"), ("max", "3")] {
        assert_eq!(
            run(&folder, &format!("dda run shapes.dda -e ends --arg op={op}")),
            (expected.into(), false)
        );
    }
}

#[test]
fn kept_code_explains_its_faults() {
    let folder = folder();
    let [cold, warm] = [(); 2].map(|()| folder.transcript(&["echo 1 0 | dda run main.dda"]));
    assert!(cold.contains("division by zero") && cold.contains("helpers.dda:1"), "{cold}");
    assert_eq!(cold, warm);
}

#[test]
fn damaged_entries_are_rebuilt() {
    let folder = folder();
    run(&folder, "dda run main.dda");
    for damage in ["truncate -s -1 $entry", ": > $entry", "echo | dd of=$entry bs=1 seek=20 conv=notrunc"] {
        folder.out(&format!("for entry in $DDA_CACHE_DIR/code/*/*; do {damage}; done"));
        assert_eq!(run(&folder, "dda run main.dda"), ("60 30 20".into(), false));
        assert!(run(&folder, "dda run main.dda").1);
    }
    folder.out("rm $(ls -S $DDA_CACHE_DIR/code/*/* | head -1)");
    assert_eq!(run(&folder, "dda run main.dda"), ("60 30 20".into(), false));
}

#[test]
fn runs_at_once_share_a_cache() {
    let (shared, alone) = (folder(), folder());
    let printed = shared.out("for i in 1 2 3 4 5 6; do echo 1 2 3 | dda run main.dda & done | uniq -c");
    assert_eq!(printed.trim(), "6 60 30 20");
    assert_eq!(run(&shared, "dda run main.dda"), ("60 30 20".into(), true));
    run(&alone, "dda run main.dda");
    let files = "find $DDA_CACHE_DIR -type f | wc -l";
    assert_eq!(shared.out(files), alone.out(files));
}

#[test]
fn a_folder_that_cannot_be_written_is_harmless() {
    assert_eq!(run(&folder(), "DDA_CACHE_DIR=main.dda/cache dda run main.dda"), ("60 30 20".into(), false));
}

#[test]
fn old_entries_make_room_and_other_files_stay() {
    let folder = folder();
    folder.out(
        "for shard in {0..9} {a..f}; do mkdir -p $DDA_CACHE_DIR/code/$shard; old=$DDA_CACHE_DIR/code/$shard/$(printf %032d 0)
         head -c 64K /dev/zero > $old; touch -d yesterday $old; done; touch $DDA_CACHE_DIR/code/0/notes",
    );
    run(&folder, "DDA_CACHE_MB=1 dda run main.dda");
    assert!(run(&folder, "DDA_CACHE_MB=1 dda run main.dda").1);
    assert!(folder.out("cat $DDA_CACHE_DIR/code/*/* | wc -c").parse::<usize>().unwrap() < 1 << 20);
    assert!(folder.out("dda cache clear").contains("code: 0 entries"));
    assert_eq!(folder.out("cd $DDA_CACHE_DIR; find code -type f"), "code/0/notes");
}

#[test]
fn the_environment_places_and_bounds_the_cache() {
    let printed = folder().transcript(&[
        "DDA_CACHE_DIR= XDG_CACHE_HOME=$PWD/xdg dda cache",
        "DDA_CACHE_DIR= XDG_CACHE_HOME= HOME=$PWD/home DDA_CACHE_MB=3 dda cache",
        "DDA_CACHE_MB=lots dda cache",
    ]);
    for expected in ["/xdg/dda\n", "/home/.cache/dda\n", "at most 3.00 MiB", "DDA_CACHE_MB is \"lots\""] {
        assert!(printed.contains(expected), "{printed}");
    }
}
