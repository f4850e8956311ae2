//! `dda sort`

use crate::Folder;

#[test]
fn text_sorts_in_the_languages_order() {
    insta::assert_snapshot!(Folder::new().with("values.txt", "10 20 30").transcript(&[
        "echo 5 3 8 1 | dda sort",
        "echo inf 2.5 nan -1 0.0 -0.0 | dda sort --descending",
        "echo 2147483647 1 2147483647 | dda sort --type i32 --values values.txt",
        "echo 1 1 0 | dda sort --values values.txt --descending --target sim",
        "printf '3 1 2\\n9 8 7' | dda sort",
        "printf '3 1 2\\n9 8 7' > m.txt; dda sort m.txt --values m.txt --descending",
        "echo true false true | dda sort",
        "echo 4 | dda sort",
        "printf '' > none.bin; dda sort none.bin --type f32 -o none.npy; dda sort none.npy --target sim",
        "echo 0:1,2:3,0:2,1:3,1:2 > four.cn; echo 9 8 7 6 5 4 3 2 1 | dda sort --base four.cn --method merge",
        "echo 9 8 7 6 5 4 3 2 1 | dda sort --base std::odd_even_merge -D n=3",
    ]));
}

#[test]
fn wrong_requests_name_their_cause() {
    let folder = Folder::new().with("three.txt", "3 1 2").with("wrong.cn", "0:1,2:3,0:2,1:3");
    insta::assert_snapshot!(folder.transcript(&[
        "dda sort missing.npy",
        "printf 12345 > raw.bin; dda sort raw.bin",
        "dda sort raw.bin --type i32",
        "echo 1+2i 3 | dda sort",
        "echo 1 2 | dda sort --values three.txt",
        "dda sort three.txt --values three.txt -o keys.npy",
        "dda sort three.txt --values three.txt -o same.npy -o same.npy",
        "dda sort three.txt --threshold 0",
        "dda sort three.txt --pipeline pipedata",
        "dda sort three.txt --target interp",
        "dda sort three.txt --target sim --device-memory lots",
        "dda sort three.txt --target sim --device-memory 8",
        "seq 2000 | dda sort --target sim --pipeline bline --device-memory 4KiB",
        "dda sort three.txt --base std::fft",
        "dda sort three.txt --base shapes.dda -e scaled",
        "seq 9 | dda sort --base wrong.cn --method network",
        "echo 1 3 2 4 | dda sort --base wrong.cn -o out.npy",
        "ls -A",
    ]));
}

#[test]
fn files_of_every_format_sort_alike_and_may_replace_their_input() {
    Folder::new().out(
        "dda gen staggered -n 3000 --type i32 -o keys.npy; dda gen staggered -n 3000 --type i32 -o keys.bin
         dda gen staggered -n 3000 --type i32 -o keys.txt; tr ' ' '\\n' < keys.txt | sort -n | xargs -s 99999 > right.txt
         set -e
         dda sort keys.bin --type i32 -o sorted.npy; dda sort sorted.npy --method merge | cmp - right.txt
         dda sort keys.txt --type i32 -o text.npy; cmp text.npy sorted.npy
         dda sort keys.npy -o sim.npy --target sim --devices 2 --device-memory 16KiB; cmp sim.npy sorted.npy
         dda sort keys.npy --values keys.bin --type V=i32 -o k.npy -o v.npy; cmp k.npy sorted.npy; cmp v.npy sorted.npy
         dda sort keys.npy -o keys.npy; cmp keys.npy sorted.npy",
    );
}

#[test]
fn stats_have_a_line_for_each_choice() {
    let lines = Folder::new().out(
        "seq 900 -1 1 | dda sort -o out.npy --target sim --batch 100 --pipeline pipemerge,ranges --repeat 1 --check \
         --stats 2>&1",
    );
    let lines: Vec<serde_json::Value> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let [merged, parted] = &lines[..] else { panic!("{lines:?}") };
    let number = |line: &serde_json::Value, key: &str| line[key].as_f64().expect(key);
    assert!(
        merged["batches"] == 9 && merged["merged_pairs"] == 4 && number(merged, "merge_ms") > 0.0,
        "{merged}"
    );
    assert!(
        parted["pipeline"] == "ranges" && parted["merge_ms"] == 0.0 && number(parted, "partition_ms") > 0.0,
        "{parted}"
    );
    for key in ["compile_ms", "run_ms", "steps_run", "allocation_ms", "staging_ms", "transfer_ms", "sort_ms"]
    {
        assert!(number(merged, key) > 0.0, "{key} in {merged}");
    }
    assert!(number(merged, "lower_bound_ms") < number(merged, "total_ms"), "{merged}");
}

#[test]
fn a_sort_that_cannot_finish_leaves_the_files_as_they_were() {
    let folder = Folder::new().with("old.npy", "old");
    let state = "cksum *; ls -A";
    let before = folder.out(&format!("dda gen uniform -n 1e6 --type i64 -o keys.npy; {state}"));
    let full = folder.shell("trap '' XFSZ; ulimit -f 1000; dda sort keys.npy -o old.npy");
    assert!(
        full.status.code() == Some(1)
            && String::from_utf8_lossy(&full.stderr).contains("old.npy: File too large")
    );
    // It is killed once it has mapped its output.
    folder.out(
        "\"$DDA\" sort keys.npy -o old.npy --repeat 1000000 &
         until grep -qs \"rw-s.*$PWD\" /proc/$!/maps; do kill -0 $! || exit; sleep 0.02; done; kill -9 $!; ! wait $!",
    );
    assert_eq!(folder.out(state), before);
}
