//! Reading flat columns a batch at a time, which is several times as fast as putting records together.

use parquet::basic::{ConvertedType, Repetition};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::RowGroupReader;
use parquet::record::Field;
use parquet::schema::types::ColumnDescPtr;

use super::set;
use crate::row::{Cell, Row};
use crate::value::Value;

/// Fills one place in each of the next rows.
pub type Filler = Box<dyn FnMut(&mut [Row]) -> Result<()>>;

fn filler<T: DataType>(
    mut reader: ColumnReaderImpl<T>,
    column: ColumnDescPtr,
    put: impl Fn(&mut Row, &ColumnDescPtr, T::T) -> Result<()> + 'static,
) -> Filler {
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    Box::new(move |rows| {
        levels.clear();
        if reader.read_records(rows.len(), Some(&mut levels), None, &mut values)?.0 < rows.len() {
            return Err(ParquetError::EOF("a column has too few values".to_owned()));
        }
        let filled = rows.iter_mut().enumerate().filter(|(index, _)| levels.get(*index) != Some(&0));
        filled.zip(values.drain(..)).try_for_each(|((_, row), value)| put(row, &column, value))
    })
}

/// `None` if the field at `place` is nested or repeated.
pub fn open(group: &dyn RowGroupReader, place: usize) -> Result<Option<Filler>> {
    let schema = group.metadata().schema_descr();
    let field = &schema.root_schema().get_fields()[place];
    let is_flat = field.is_primitive() && field.get_basic_info().repetition() != Repetition::REPEATED;
    let Some(leaf) = (0..schema.num_columns()).find(|leaf| is_flat && schema.get_column_root_idx(*leaf) == place)
    else {
        return Ok(None);
    };
    let column = schema.column(leaf);
    let of_bytes = move |row: &mut Row, column: &ColumnDescPtr, bytes: ByteArray| {
        match column.converted_type() {
            ConvertedType::UTF8 => row.set(place, Cell::Known(Value::Text(bytes.as_utf8()?))),
            _ => set(row, place, &Field::convert_byte_array(column, bytes)?, column.self_type()),
        }
        Ok(())
    };
    macro_rules! converting {
        ($reader:ident, $convert:ident) => {
            filler($reader, column, move |row, column, value| {
                set(row, place, &Field::$convert(column, value), column.self_type());
                Ok(())
            })
        };
    }
    Ok(Some(match group.get_column_reader(leaf)? {
        ColumnReader::BoolColumnReader(reader) => converting!(reader, convert_bool),
        ColumnReader::Int32ColumnReader(reader) => converting!(reader, convert_int32),
        ColumnReader::Int64ColumnReader(reader) => converting!(reader, convert_int64),
        ColumnReader::Int96ColumnReader(reader) => converting!(reader, convert_int96),
        ColumnReader::FloatColumnReader(reader) => converting!(reader, convert_float),
        ColumnReader::DoubleColumnReader(reader) => converting!(reader, convert_double),
        ColumnReader::ByteArrayColumnReader(reader) => filler(reader, column, of_bytes),
        ColumnReader::FixedLenByteArrayColumnReader(reader) => {
            filler(reader, column, move |row, column, bytes| of_bytes(row, column, bytes.into()))
        }
    }))
}
