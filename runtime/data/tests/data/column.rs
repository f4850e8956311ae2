use std::path::Path;

use dda_abi::{Scalar, Tensor};
use dda_data::Input;

use crate::{assert_refused, text};

fn open(source: &str, name: &str) -> Result<Input, dda_data::Error> {
    Input::of_bytes(Path::new("table.CSV"), source.into(), Some(name))
}

fn column(source: &str, name: &str) -> Result<Tensor, String> {
    let tensor = open(source, name).and_then(|input| input.into_tensor(Scalar::F64, 1, None));
    tensor.map_err(|error| error.problem.to_string())
}

#[test]
fn tables_as_people_save_them() {
    for source in [
        "price\n3\n-1.5\n",
        "id,price\n1,3\n2,-1.5",
        "\u{feff}price;id\r\n3;1,5\r\n;\r\n\r\n-1.5;2,5\r\n\u{1a}",
        "name\tPrice\tnote\rAda L\t3\t\r\t-1.5\tsold, twice\r",
        "\"name\",\" price \"\n\"Smith, \"\"J\"\"\",\"3\"\n\"two\nlines, 7\",\"\u{2212}1.5\"\n",
        "name, price\n\"a, b\", 3\nc, -1.5  # checked",
        "price\nThe price of tea\nprice,,\n\nday,price,n\n2024-01-02 10:30,3,#N/A\n,-1.5,\n",
        "Mean price\nExported 2024\nsep=;\nday;price\nMon;3\nTue;-1.5",
        "# id price\n1 3\n# a comment, \"unclosed\n2 -1.5\n",
        "  id    price  \n  \"a b\"   3 # checked\n  c  -1.5  \n",
        "#,price\n1,3\n2,-1.5",
        "```csv\nid,price\n1,3\n2,-1.5\n```",
        ",price\n0,3\n1,-1.5",
        "id,price,\n1,3\n2,-1.5",
        "id,price\n1,3,\n2,-1.5,",
        "\"wrapped\nname\",price\n1,3\n2,-1.5",
        "PRICE|price\n1|3\n2|-1.5",
    ] {
        let tensor = column(source, "price").unwrap_or_else(|why| panic!("{source:?}: {why}"));
        assert_eq!((tensor.shape(), text(&tensor).as_str()), (&[2][..], "3 -1.5"), "{source:?}");
    }
}

#[test]
fn names_as_people_write_them() {
    for (header, name) in [
        ("Unit\u{a0}price (€)", "unit price (€)"),
        ("\"a, \"\"b\"\"\"", "a, \"b\""),
        ("TEMPÉRATURE", "Température"),
        ("2024", "2024"),
        ("# sold", "# sold"),
    ] {
        for source in [format!("{header}\n7"), format!("{header},x\n7,8"), format!("x;{header}\n8;7")] {
            assert_eq!(column(&source, name).map(|tensor| text(&tensor)), Ok("7".into()), "{source:?}");
        }
    }
}

#[test]
fn a_doubtful_column_is_refused_with_its_place() {
    for (source, expected) in [
        ("Sales 2024\nid,cost\n1,2", "there is no column `x`; its header has `id`, `cost`"),
        ("1,2\n3,4", "there is no column `x`; it has no header"),
        ("", "it has no header"),
        (&("title\n".repeat(1000) + "x\n1"), "there is no column `x` in the first 1000 lines"),
        ("id,x\n", "line 1, column 4: there are no numbers"),
        ("x,x\n1,2", "line 1, column 3: two columns are called `x`"),
        ("id,x\n1,2\n3,\n", "line 3, column 3: a cell is empty"),
        ("id\tx\ty\n1\t\t2", "line 2, column 3: a cell is empty"),
        ("x,id\n#N/A,1", "line 2, column 1: `#N/A` is not a number"),
        ("id;x\n1;2,5", "line 2, column 3: `2,5` is ambiguous"),
        ("x\n1,5\n2,5", "line 2, column 1: `1,5` is ambiguous"),
        ("id,x\n1,\"1,200\"", "line 2, column 4: `1,200` is ambiguous"),
        ("id,x\n1,2,5", "line 2, column 1: the rows are ragged: this one has length 3, and the header 2"),
        ("id,x,note\n1,2,\n1,200,3,", "line 3, column 1: the rows are ragged"),
        ("id,x\n1,2\n\"3,4\n5,6", "line 3, column 1: the rows are ragged"),
        ("id,x\n1,2\nid,x\n3,4", "line 3, column 4: `x` is not a number"),
        ("x\nNA\n1\nx\n2", "line 2, column 1: `NA` is not a number"),
        ("id,x\na,1\nb,2\nTotal,3\n", "line 4, column 1: this row may be a total"),
    ] {
        assert_refused(column(source, "x"), expected);
    }
}

#[test]
fn what_is_skipped_or_may_be_misread_is_noted() {
    let note = |source| open(source, "x").unwrap().note();
    assert_eq!(note("id;x\n1;7.000\n2;0.125"), None);
    assert_eq!(note("id,x\n# a,1\n#a remark\nb,2"), None);
    assert!(
        note("id,x\n#ff0000,5\nblue,3").unwrap().contains("skipped 1 line for starting with #: `#ff0000,5`")
    );
    assert!(note("x\n5\n\"\"\n3").unwrap().contains("line 3 is an empty cell"));
    assert_eq!(note("x\n5\n3\n\"\"\n"), None);
    assert_eq!(note("Sales\nid,x\n1,2").unwrap(), "table.CSV: skipped 1 line above the header: `Sales`");
    assert_eq!(
        note("id;x\n1;7.000\n2;3").unwrap(),
        "table.CSV: the point in `7.000` is read as a decimal point"
    );
}
