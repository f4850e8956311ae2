//! NumPy's `.npy` format: a magic string, a version, a header that is a Python dictionary, and the data.

use std::io::{self, Write};

use dda_abi::{Scalar, Tensor};
use py_literal::Value;

use crate::Problem;
use crate::binary::Stream;

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's own limit when it loads a file.
const LONGEST_HEADER: usize = 10_000;

pub fn read(mut stream: Stream) -> Result<Tensor, Problem> {
    let Header { scalar, big_endian, column_major, shape } = Header::read(&mut stream)?;
    let mut tensor = stream.into_tensor(scalar, shape)?;
    if big_endian {
        swap_bytes(scalar, tensor.bytes_mut());
    }
    if column_major && tensor.shape().len() > 1 { to_row_major(&tensor) } else { Ok(tensor) }
}

pub fn swap_bytes(scalar: Scalar, elements: &mut [u8]) {
    elements.chunks_exact_mut(scalar.complex_part().unwrap_or(scalar).bytes()).for_each(<[u8]>::reverse);
}

pub fn expect(held: Scalar, needed: Scalar) -> Result<(), Problem> {
    let wrong = || format!("the file holds {held}, but {needed} is needed; a .npy file is never converted");
    if held == needed { Ok(()) } else { Err(Problem::Invalid(wrong())) }
}

pub fn write(tensor: &Tensor, out: &mut dyn Write) -> io::Result<()> {
    write_header(tensor.scalar(), tensor.shape(), out)?;
    out.write_all(tensor.bytes())
}

/// Writes version 1: little-endian, row-major, with the data starting on a multiple of 64 bytes.
pub fn write_header(scalar: Scalar, shape: &[usize], out: &mut dyn Write) -> io::Result<()> {
    let axes: String = shape.iter().map(|axis| format!("{axis},")).collect();
    let header = format!("{{'descr': '<{}', 'fortran_order': False, 'shape': ({axes})}}", code(scalar));
    let before = MAGIC.len() + 4;
    let width = (before + header.len() + 1).next_multiple_of(64) - before - 1;
    let len = u16::try_from(width + 1).map_err(|_| io::Error::other("too many axes for a .npy file"))?;
    out.write_all(&[MAGIC, &[1, 0], &len.to_le_bytes()].concat())?;
    writeln!(out, "{header:width$}")
}

/// NumPy's code for a type. It has none for `bf16`, which the `ml_dtypes` package saves as two opaque bytes.
fn code(scalar: Scalar) -> String {
    let kind = match scalar {
        Scalar::Bool => 'b',
        Scalar::BF16 => 'V',
        _ if scalar.is_signed() => 'i',
        _ if scalar.is_integer() => 'u',
        _ if scalar.is_float() => 'f',
        _ => 'c',
    };
    format!("{kind}{}", scalar.bytes())
}

/// NumPy writes the code, but the format allows a type's letter or its full name too.
fn is_named(scalar: Scalar, name: &str) -> bool {
    let others = match scalar {
        Scalar::Bool => ["?", "bool"],
        Scalar::I8 => ["b", "int8"],
        Scalar::I16 => ["h", "int16"],
        Scalar::I32 => ["i", "int32"],
        Scalar::I64 => ["q", "int64"],
        Scalar::U8 => ["B", "uint8"],
        Scalar::U16 => ["H", "uint16"],
        Scalar::U32 => ["I", "uint32"],
        Scalar::U64 => ["Q", "uint64"],
        Scalar::F16 => ["e", "float16"],
        Scalar::BF16 => ["E", "bfloat16"],
        Scalar::F32 => ["f", "float32"],
        Scalar::F64 => ["d", "float64"],
        Scalar::C64 => ["F", "complex64"],
        Scalar::C128 => ["D", "complex128"],
    };
    name == code(scalar) || others.contains(&name)
}

pub struct Header {
    pub scalar: Scalar,
    pub big_endian: bool,
    pub column_major: bool,
    pub shape: Vec<usize>,
}

impl Header {
    pub fn read(stream: &mut Stream) -> Result<Header, Problem> {
        let invalid = |message: &str| Problem::Invalid(message.into());
        if stream.next(MAGIC.len())? != MAGIC {
            return Err(invalid("this is not a .npy file: it does not start with NumPy's magic string"));
        }
        let mut next = |len| match stream.next(len)? {
            bytes if bytes.len() == len => Ok(bytes),
            _ => Err(invalid("the file is cut short in its header")),
        };
        let len = match next(2)?[0] {
            1 => next(2)?,
            2 | 3 => next(4)?,
            version => {
                return Err(invalid(&format!(".npy version {version} is unknown; 1, 2 and 3 can be read")));
            }
        };
        let len = len.iter().rfold(0, |len, &byte| len << 8 | usize::from(byte));
        if len > LONGEST_HEADER {
            return Err(invalid(&format!(
                "the header claims {len} bytes, and the limit is {LONGEST_HEADER}"
            )));
        }
        let text = next(len)?;
        // Only a record type nests beyond the dictionary and the shape, so the parser never goes deep.
        if text.iter().filter(|byte| b"{[(".contains(byte)).count() > 2 {
            return Err(invalid(
                "the file holds records, not numbers; save each field as an array of its own",
            ));
        }
        let (descr, column_major, shape) = fields(String::from_utf8_lossy(&text).trim())
            .ok_or_else(|| invalid("the .npy header is damaged"))?;
        let name = descr.trim_start_matches(['<', '>', '|', '=']);
        let scalar = Scalar::ALL.into_iter().find(|&scalar| is_named(scalar, name)).ok_or_else(|| {
            let what = match name.chars().next() {
                Some('O') => "Python objects",
                Some('S' | 'U') => "strings",
                Some('M' | 'm') => "dates or times",
                _ if ["f12", "f16", "c24", "c32", "g", "G"].contains(&name) => "extended-precision numbers",
                _ => "values of an unknown type",
            };
            invalid(&format!("the file holds {what} ({descr:?}); convert it with `astype` before saving"))
        })?;
        Ok(Header { scalar, big_endian: descr.starts_with('>'), column_major, shape })
    }
}

/// The header's `descr`, `fortran_order` and `shape`.
fn fields(header: &str) -> Option<(String, bool, Vec<usize>)> {
    // Python 2 wrote a length as `3L`.
    let pieces = header.split_inclusive('L').map(|piece| {
        piece.strip_suffix('L').filter(|rest| rest.ends_with(|c: char| c.is_ascii_digit())).unwrap_or(piece)
    });
    let header: Value = pieces.collect::<String>().parse().ok()?;
    let field = |name: &str| {
        let named = |(key, _): &&(Value, Value)| key.as_string().is_some_and(|key| key == name);
        Some(&header.as_dict()?.iter().find(named)?.1)
    };
    let shape = field("shape")?.as_tuple()?.iter().map(|axis| axis.as_integer()?.try_into().ok());
    Some((
        field("descr")?.as_string()?.clone(),
        field("fortran_order")?.as_boolean()?,
        shape.collect::<Option<_>>()?,
    ))
}

/// Reorders elements whose first axis varies fastest.
pub fn to_row_major(stored: &Tensor) -> Result<Tensor, Problem> {
    let (shape, size) = (stored.shape(), stored.scalar().bytes());
    let mut tensor = Tensor::zeroed(stored.scalar(), shape.to_vec())?;
    if tensor.is_empty() {
        return Ok(tensor);
    }
    let (&row_len, leading) = shape.split_last().expect("a column-major array has axes");
    let rows = tensor.len() / row_len;
    for (row, elements) in tensor.bytes_mut().chunks_exact_mut(row_len * size).enumerate() {
        let (_, first) =
            leading.iter().rfold((row, 0), |(rest, at), &axis| (rest / axis, at * axis + rest % axis));
        let sources = stored.bytes()[first * size..].chunks(rows * size);
        for (element, source) in elements.chunks_exact_mut(size).zip(sources) {
            element.copy_from_slice(&source[..size]);
        }
    }
    Ok(tensor)
}
