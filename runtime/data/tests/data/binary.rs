use dda_abi::{Scalar, Tensor};

use crate::{assert_refused, read, text};

fn npy(version: u8, descr: &str, order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}  \n");
    let len = (header.len() as u32).to_le_bytes();
    [b"\x93NUMPY", &[version, 0][..], &len[..if version == 1 { 2 } else { 4 }], header.as_bytes(), data]
        .concat()
}

fn load(bytes: &[u8]) -> Result<Tensor, String> {
    read("data.NPY", bytes, None, 1)
}

#[test]
fn every_version_byte_order_and_memory_order() {
    for version in 1..=3 {
        let file = npy(version, "'>i2'", "True", "(2, 2)", &[0, 1, 0, 3, 0, 2, 1, 0]);
        assert_eq!(text(&load(&file).unwrap()), "1 2\n3 256");
    }
    let cube = npy(1, "'|u1'", "True", "(2, 3, 2)", &[0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11]);
    assert_eq!(load(&cube).unwrap().bytes(), (0..12).collect::<Vec<u8>>());
    let complex = npy(1, "'>c8'", "False", "()", &[1.5f32.to_be_bytes(), (-2f32).to_be_bytes()].concat());
    assert_eq!(text(&load(&complex).unwrap()), "1.5-2i");
}

#[test]
fn headers_of_python_2_and_of_other_writers() {
    for (descr, shape) in [("'<i2'", "(1L, 2L)"), ("'int16'", "(1, 2)"), ("\"<h\"", "(1,2,)")] {
        assert_eq!(text(&load(&npy(1, descr, "False", shape, &[1, 0, 2, 0])).unwrap()), "1 2");
    }
}

#[test]
fn every_type_and_shape_reads_back() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.npy");
    for scalar in Scalar::ALL {
        for shape in [vec![], vec![0], vec![3], vec![0, 3], vec![2, 3, 4]] {
            let mut tensor = Tensor::zeroed(scalar, shape).unwrap();
            tensor.bytes_mut().iter_mut().step_by(3).for_each(|byte| *byte = 1);
            dda_data::write_all([(path.as_path(), &tensor)]).unwrap();
            let bytes = std::fs::read(&path).unwrap();
            assert_eq!((bytes.len() - tensor.bytes().len()) % 64, 0);
            assert_eq!(read("piped", &bytes, None, 1).unwrap(), tensor);
        }
    }
}

#[test]
fn what_is_not_an_array_of_numbers_is_refused() {
    let nested = "[".repeat(4000);
    for (descr, shape, expected) in [
        ("'|O'", "(1,)", "Python objects"),
        ("'<U1'", "(1,)", "strings"),
        ("'<f16'", "(1,)", "extended-precision"),
        ("[('a', '<i4')]", "(1,)", "records"),
        (&nested, "(1,)", "records"),
        ("'<i4'", "(-1,)", "damaged"),
        ("'<i4'", "(2,)", "cut short: 2 i32 values take 8 bytes, and it holds 4"),
        ("'<i2'", "(1,)", "too long"),
        ("'<i4'", "(1000000, 1000000)", "cut short"),
        ("'<i4'", "(4294967296, 4294967296, 0)", "too large"),
        ("'|b1'", "(4,)", "element 1 is a bool that is neither 0 nor 1"),
    ] {
        assert_refused(load(&npy(1, descr, "False", shape, &[1, 2, 3, 4])), expected);
    }
    assert_refused(load(b"1 2 3"), "not a .npy file");
    assert_refused(load(b"\x93NUMPY\x02\x00\xff\xff\xff\xff"), "the header claims 4294967295 bytes");
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let file = npy(2, "'<i2'", "False", "(2,)", &[1, 0, 2, 0]);
    for len in 6..file.len() {
        assert_refused(load(&file[..len]), "cut short");
    }
}

#[test]
fn a_npy_file_is_never_converted() {
    let file = npy(1, "'<i2'", "False", "(1,)", &[1, 0]);
    assert_refused(read("a.npy", &file, Some(Scalar::I32), 1), "holds i16, but i32 is needed");
}

#[test]
fn raw_bytes_are_a_vector() {
    assert_eq!(text(&read("a.BIN", &[1, 0, 255, 255], Some(Scalar::I16), 1).unwrap()), "1 -1");
    assert_refused(read("a.bin", &[1, 0, 255], Some(Scalar::I16), 1), "3 bytes are not a whole number");
}
