//! Comparator-network files: as programs, in `use`, and through `import` and `export`.

use std::path::Path;

use itertools::Itertools;

use crate::{Folder, ROOT, skipped};

const FOUR: &str = "0:1,2:3\n0:2,1:3\n1:2\n";

#[test]
fn files() {
    let user = "use \"four.cn\" as net;\ncompute main(xs: [f32; 2, 4]) -> [f32; 2, 4] { net(xs) }";
    let folder = Folder::new().with("four.cn", FOUR).with("user.dda", user);
    insta::assert_snapshot!(folder.transcript(&[
        "echo 4 1 3 2 | dda run four.cn",
        "printf '4 1 3 2\\n0 nan -1 5' | dda run user.dda",
        "echo 0:1,2:3,0:2,1:3 > wrong.cn; dda verify wrong.cn",
        "echo 4:2,0:1 > back.cn; echo 0 1 2 3 4 | dda run back.cn",
        "dda import back.cn -o back.dda; cat back.dda; dda export back.dda --format cn",
        "echo 0:1,1:2,0:1,1:2 > spare.cn; dda verify spare.cn",
        "dda export four.cn",
        "dda export four.cn --one-based",
        "dda export std::bitonic -D h=2 --one-based -o one.txt; cat one.txt; dda verify one.txt --one-based",
        "dda verify one.txt",
        "dda export four.cn -o four.xml",
        "echo 0:1,2:2 > four.cn; dda run user.dda",
        "dda import four.cn -o four.dda; test -e four.dda",
    ]));
}

#[test]
fn every_format_survives_import_and_export() {
    let folder = Folder::new().with("four.cn", FOUR);
    for format in ["json", "cn", "sn", "tuples", "numbers"] {
        let script = format!(
            "dda export four.cn --format {format} -o a.txt && dda import a.txt -o a.dda \
             && dda export a.dda -o b.cn && cat b.cn"
        );
        assert_eq!(folder.out(&script), FOUR.trim_end());
    }
}

/// Each file with its wires, comparators and layers, and the ranks that it selects if it does not sort.
const PUBLISHED: [(&str, usize, usize, usize, &[usize]); 14] = [
    ("sorterhunter/Sort_16_60_10.json", 16, 60, 10, &[]),
    ("sorterhunter/Sort_32_185_14.json", 32, 185, 14, &[]),
    ("sorterhunter/Sort_64_521_21.json", 64, 521, 21, &[]),
    ("sorterhunter/Median_9_19_7.json", 9, 19, 7, &[4]),
    ("sorterhunter/Median_10_22_8.json", 10, 22, 8, &[4, 5]),
    ("sorterhunter/Median_25_85_16.json", 25, 85, 16, &[12]),
    ("pursley/4-input.cn", 4, 5, 3, &[]),
    ("pursley/8-input-bitonic.cn", 8, 24, 6, &[]),
    ("pursley/24-input.cn", 24, 127, 15, &[]),
    ("parberry/w10d7s31.txt", 10, 31, 7, &[]),
    (BROKEN, 16, 60, 9, &[]),
    ("wang/n28d13.txt", 28, 159, 13, &[]),
    ("libsortnetwork/09i-07s-25c-0.sn", 9, 25, 7, &[]),
    ("libsortnetwork/13i-10s-45c-0.sn", 13, 45, 10, &[]),
];

const BROKEN: &str = "parberry/does-not-sort.txt";

#[test]
fn published_networks_do_what_their_authors_say() {
    let root = Path::new(ROOT).join("../shared/networks");
    if !root.is_dir() {
        return skipped("the published networks", "there is no shared/networks beside the checkout");
    }
    let mut rng = fastrand::Rng::with_seed(0);
    for (name, wires, comparators, depth, ranks) in PUBLISHED {
        let (folder, file) = (Folder::new(), format!("'{}'", root.join(name).display()));
        let verdict = folder.transcript(&[&format!("dda verify {file}")]);
        assert!(verdict.contains(&format!("  {comparators} comparators, depth {depth}")), "{verdict}");
        assert_eq!(verdict.contains("\nproved: "), ranks.is_empty() && name != BROKEN, "{verdict}");
        assert_eq!(verdict.contains("\ncounterexample: "), !verdict.contains("\nproved: "), "{verdict}");
        if name == BROKEN {
            let result = folder.out(&format!("echo 1 1 {}| dda run {file}", "0 ".repeat(14)));
            assert!(result.contains("1 0"), "{result}");
            continue;
        }
        if !ranks.is_empty() {
            folder.out(&format!("dda verify {file} --selects {}", ranks.iter().join(",")));
        }

        let rows = (0..20).map(|_| (0..wires).map(|_| rng.i64(-99..99)).collect_vec()).collect_vec();
        let folder = folder.with("rows.txt", &rows.iter().map(|row| row.iter().join(" ")).join("\n"));
        for target in ["interp", "cpu", "sim"] {
            let printed = folder.out(&format!("dda run {file} rows.txt --target {target}"));
            for (row, line) in rows.iter().zip_eq(printed.lines()) {
                let result = line.split(' ').map(|key| key.parse::<i64>().unwrap()).collect_vec();
                let sorted = row.iter().copied().sorted().collect_vec();
                let chosen = |keys: &[i64]| ranks.iter().map(|&rank| keys[rank]).sorted().collect_vec();
                let is_right =
                    if ranks.is_empty() { result == sorted } else { chosen(&result) == chosen(&sorted) };
                assert!(is_right, "{name} on {target}: {line}");
            }
        }
    }
}
