use dda_abi::Scalar::{self, *};
use dda_abi::Tensor;

use crate::{assert_refused, read, text};

fn parse(source: &str, scalar: Option<Scalar>) -> Result<Tensor, String> {
    read("data.txt", source.as_bytes(), scalar, 1)
}

#[test]
fn vectors_as_people_save_them() {
    for source in [
        "3 -1 20",
        "3,-1,20,\n",
        "3; -1; 20",
        "3\t-1\t20\r\n",
        "\u{feff}3\r\n-1\r\n\r\n20\r\n",
        "3\r-1\r20",
        "[3, -1, +20]  # keys",
        "[\n  3,\n  -1,\n  20\n]",
        "\"3\",\"\u{2212}1\",\" 20 \"",
        "Sunspots 1700 to 2008\n\nco2\n3\n-1\n20",
        "Exported 2024-01-02 10:30\n3\n-1\n20",
        "```\n(3, -1, 20)\n```",
        "2024 results\n-----\n3\n-1\n20",
        ",\"keys, unsorted\"\n,3\n,\n,-1\n,20",
    ] {
        let tensor = parse(source, None).unwrap();
        assert_eq!((tensor.shape(), tensor.as_slice::<i64>()), (&[3][..], &[3, -1, 20][..]), "{source:?}");
    }
}

#[test]
fn matrices_as_people_save_them() {
    for source in [
        "1 2\n3 4",
        "1,2\n3,4",
        "# Results\n1,2\n#NOTE: checked!\n3,4",
        "sep=;\nx1;x2\n1;2\n;\n3;4",
        "[[1,2],\n [3,4]]",
        "Sales 2024,\na,b\n1,2\n\"\",\"\"\n3,4",
    ] {
        assert_eq!(text(&parse(source, None).unwrap()), "1 2\n3 4", "{source:?}");
    }
}

#[test]
fn utf16_and_a_latin1_header() {
    let utf16: Vec<u8> = "\u{feff}1\t2\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(text(&read("a.TXT", &utf16, None, 1).unwrap()), "1 2");
    assert_eq!(text(&read("a.csv", b"Temp\xe9rature\n1\n2", None, 1).unwrap()), "1 2");
}

#[test]
fn the_shape_suits_the_parameter() {
    let shape = |source: &str, rank| read("a.txt", source.as_bytes(), None, rank).unwrap().shape().to_vec();
    assert_eq!(shape("1 2 3", 2), [1, 3]);
    assert_eq!(shape("1\n2\n3", 2), [3, 1]);
    assert_eq!(shape("7", 0), [0; 0]);
    assert_eq!(shape("7", 1), [1]);
    assert_eq!(shape("# nothing\n", 1), [0]);
}

#[test]
fn the_spelling_gives_the_type() {
    for (source, scalar, shown) in [
        ("1 2", I64, "1 2"),
        ("1 2.50 -0.0 1e21 1E-7", F64, "1 2.5 -0.0 1e21 1e-7"),
        ("9007199254740993 1.0", I64, "9007199254740993 1"),
        ("9007199254740992 1.0", F64, "9007199254740992 1"),
        ("NaN -INF Infinity", F64, "nan -inf inf"),
        ("1.5-2i 3 (1e-3+2e+2j) 2i 1-i", C128, "1.5-2i 3+0i 0.001+200i 0+2i 1-1i"),
        ("TRUE false", Bool, "true false"),
    ] {
        let tensor = parse(source, None).unwrap();
        assert_eq!((tensor.scalar(), text(&tensor).as_str()), (scalar, shown));
    }
}

#[test]
fn a_declared_type_takes_every_exact_spelling() {
    for (source, scalar, shown) in [
        ("3.0 1.5e+02 -1200e-1 0.0", I16, "3 150 -120 0"),
        ("18446744073709551615 9007199254740993.0", U64, "18446744073709551615 9007199254740993"),
        ("-128 127", I8, "-128 127"),
        ("0.1 16777217", F32, "0.1 16777216"),
        ("0.1 65504 1.00048828126 0.015625", F16, "0.1 65500 1.001 0.01563"),
        ("3.14159 -inf", BF16, "3.14 -inf"),
        ("1 0", Bool, "true false"),
    ] {
        assert_eq!(text(&parse(source, Some(scalar)).unwrap()), shown);
    }
}

#[test]
fn every_half_float_reads_back() {
    for (scalar, infinity) in [(F16, 0x7c00), (BF16, 0x7f80)] {
        let all: Vec<u16> = (0..=u16::MAX).filter(|bits| bits & 0x7fff <= infinity).collect();
        let tensor = Tensor::from_slice(scalar, vec![all.len()], &all).unwrap();
        assert!(parse(&text(&tensor), Some(scalar)).unwrap() == tensor, "{scalar}");
    }
}

#[test]
fn doubtful_text_is_refused_with_its_place() {
    for (source, expected) in [
        ("1,5;2,5", "line 1, column 1: `1,5` is ambiguous"),
        ("a\tb\r\n1\t2,5", "line 2, column 3: `2,5` is ambiguous"),
        ("1,5 2,5", "line 1, column 1: `1,5` is ambiguous"),
        ("\"1,5\",\"2\"", "line 1, column 2: `1,5` is ambiguous"),
        ("1,000\n2,500", "line 1, column 1: `1,000` is ambiguous"),
        ("7;1.234,5", "line 1, column 3: `1.234,5` is ambiguous"),
        ("1 234;5", "line 1, column 1: `1 234` is ambiguous"),
        ("1\u{a0}234", "is ambiguous"),
        ("3,(1.25)", "line 1, column 3: `(1.25)` is ambiguous"),
        ("1 2 3\n4 5", "line 2, column 4: the rows are ragged"),
        ("1 2\n4 5 6", "line 2, column 5: the rows are ragged"),
        ("1,,3", "line 1, column 3: a cell is empty"),
        ("1,2,\n,5,6", "line 2, column 2: a cell before this one is empty"),
        ("1\t\t3\n4\t5\t", "line 1, column 4: a cell before this one is empty"),
        ("[1] 5 3 8", "line 1, column 1: `[1]` may be an index"),
        ("1\n#N/A\n3", "line 2, column 1: `#N/A` is not a number"),
        ("1\n#SPILL!\n3", "line 2, column 1: `#SPILL!` is not a number"),
        ("1\n#NV\n3", "line 2, column 1: `#NV` is not a number"),
        ("1;2\n3;#¿NOMBRE?", "line 2, column 3: `#¿NOMBRE?` is not a number"),
        ("Preis in EUR\n1,5\n12,25", "line 2, column 1: `1,5` is ambiguous"),
        ("1\n2\ntotal", "line 3, column 1: `total` is not a number"),
        ("day,x\nMon,1", "line 2, column 1: `Mon` is not a number"),
        ("9223372036854775808", "out of range for i64"),
        ("1 1e999", "line 1, column 3: `1e999` is out of range for f64"),
    ] {
        assert_refused(parse(source, None), expected);
    }
}

#[test]
fn a_mistyped_first_row_is_no_header() {
    for (source, expected) in [
        ("1 2 x 4", "line 1, column 5: `x`"),
        ("1 x\n3 4", "line 1, column 3: `x`"),
        ("x,2,3\n4,5,6", "line 1, column 1: `x`"),
        ("keys\n1O\n2", "line 2, column 1: `1O`"),
        ("O.5\n2", "line 1, column 1: `O.5`"),
        ("1.2.3\n2", "line 1, column 1: `1.2.3`"),
        ("about 1,2,3\n4,5,6", "line 1, column 1: `about`"),
        ("about 1.5\n2", "line 1, column 1: `about`"),
        ("NA\n2", "line 1, column 1: `NA`"),
    ] {
        assert_refused(parse(source, None), expected);
    }
}

#[test]
fn numbers_outside_the_type_are_refused() {
    for (source, scalar, expected) in [
        ("1 256", U8, "column 3: `256` is out of range for u8, which holds 0 to 255"),
        ("-1", U64, "out of range"),
        ("1e400", I64, "out of range"),
        ("1.5", I32, "not a whole number"),
        ("nan", I32, "not a whole number"),
        ("65520", F16, "out of range for f16"),
        ("1e39", F32, "out of range for f32"),
        ("1+2i", F64, "not a real number"),
        ("2", Bool, "not a bool"),
    ] {
        assert_refused(parse(source, Some(scalar)), expected);
    }
}
