//! Parquet. What is nested becomes JSON.

mod columns;

use std::fs::File;

use htx_core::Result;
use htx_isolate::Source;
use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use parquet::basic::{LogicalType, TimeUnit};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::{Type, TypePtr};
use serde_json::Map;

use super::{Format, Take, Wanted};
use crate::row::{Cell, Row};
use crate::value::{Clock, Value};

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

/// Few enough to stay in the processor's cache.
const BATCH_ROWS: usize = 256;

pub struct Parquet {
    source: Source,
    file: SerializedFileReader<File>,
}

/// `None` for what only a text can hold.
fn value<'a>(field: &'a Field, logical: Option<&LogicalType>) -> Option<Value<'a>> {
    let moment = |since: SignedDuration| {
        let is_utc = matches!(logical, Some(LogicalType::Timestamp(own)) if own.is_adjusted_to_u_t_c);
        EPOCH.checked_add(since).ok().map(|at| Value::Moment(at, if is_utc { Clock::Utc } else { Clock::Local }))
    };
    let float = |number: f64| if number.is_nan() { Value::Null } else { Value::Float(number) };
    Some(match (field, logical) {
        (Field::Long(count), Some(LogicalType::Timestamp(own))) => moment(match own.unit {
            TimeUnit::MILLIS => SignedDuration::from_millis(*count),
            TimeUnit::MICROS => SignedDuration::from_micros(*count),
            TimeUnit::NANOS => SignedDuration::from_nanos(*count),
        })?,
        (Field::Long(_), Some(LogicalType::Time(_))) => return None,
        (Field::TimestampMillis(count), _) => moment(SignedDuration::from_millis(*count))?,
        (Field::TimestampMicros(count), _) => moment(SignedDuration::from_micros(*count))?,
        (Field::Date(days), _) => Value::Moment(
            EPOCH.date().checked_add(SignedDuration::from_hours(i64::from(*days) * 24)).ok()?.into(),
            Clock::None,
        ),
        (Field::Null, _) => Value::Null,
        (Field::Bool(truth), _) => Value::Boolean(*truth),
        (Field::Byte(number), _) => Value::Integer((*number).into()),
        (Field::Short(number), _) => Value::Integer((*number).into()),
        (Field::Int(number), _) => Value::Integer((*number).into()),
        (Field::Long(number), _) => Value::Integer(*number),
        (Field::UByte(number), _) => Value::Integer((*number).into()),
        (Field::UShort(number), _) => Value::Integer((*number).into()),
        (Field::UInt(number), _) => Value::Integer((*number).into()),
        (Field::ULong(number), _) => Value::Integer((*number).try_into().ok()?),
        (Field::Float16(number), _) => float((*number).into()),
        // By its shortest spelling, so that 0.1 stays 0.1.
        (Field::Float(number), _) => float(number.to_string().parse().ok()?),
        (Field::Double(number), _) => float(*number),
        (Field::Decimal(number), _) if number.scale() == 0 => {
            Value::Integer(field.to_string().trim_end_matches('.').parse().ok()?)
        }
        (Field::Decimal(_), _) => float(field.to_string().parse().ok()?),
        (Field::Str(text), _) => Value::Text(text),
        _ => return None,
    })
}

fn spelled(field: &Field, logical: Option<&LogicalType>) -> String {
    let time = |since| EPOCH.time().wrapping_add(since).to_string();
    match (field, logical) {
        (Field::Long(nanos), Some(LogicalType::Time(_))) => time(SignedDuration::from_nanos(*nanos)),
        (Field::TimeMicros(micros), _) => time(SignedDuration::from_micros(*micros)),
        (Field::TimeMillis(millis), _) => time(SignedDuration::from_millis((*millis).into())),
        (Field::Bytes(bytes), Some(LogicalType::Uuid)) if bytes.len() == 16 => {
            [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex::encode(&bytes.data()[part])).join("-")
        }
        // Some writers do not mark their texts.
        (Field::Bytes(bytes), _) => {
            bytes.as_utf8().map_or_else(|_| format!("0x{}", hex::encode(bytes.data())), str::to_owned)
        }
        (Field::Decimal(_), _) => field.to_string().trim_end_matches('.').to_owned(),
        _ => field.to_json_value().to_string(),
    }
}

#[inline]
fn set(row: &mut Row, place: usize, field: &Field, column: &Type) {
    let logical = column.get_basic_info().logical_type_ref();
    match value(field, logical) {
        Some(value) => row.set(place, Cell::Known(value)),
        None => row.set(place, Cell::Known(Value::Text(&spelled(field, logical)))),
    }
}

impl Parquet {
    pub fn open(source: &Source) -> Result<Self> {
        let file = SerializedFileReader::new(source.open()?.0).map_err(|error| source.damaged(error))?;
        Ok(Self { source: source.clone(), file })
    }

    fn fields(&self) -> &[TypePtr] {
        self.file.metadata().file_metadata().schema().get_fields()
    }
}

impl Format for Parquet {
    fn each(&mut self, Wanted { columns, skipped }: Wanted<'_>, take: &mut Take<'_>) -> Result<()> {
        let damaged = |error: ParquetError| self.source.damaged(error);
        let is_wanted = |place: &usize| columns.is_none_or(|wanted| wanted.contains(place));
        let places: Vec<usize> = (0..self.fields().len()).filter(is_wanted).collect();
        let name = self.file.metadata().file_metadata().schema().name();
        let (mut batch, mut number) = (vec![Row::default(); BATCH_ROWS], 0);
        for (group, facts) in self.file.metadata().row_groups().iter().enumerate() {
            let end = number + facts.num_rows().unsigned_abs();
            if end <= skipped {
                number = end;
                continue;
            }
            let (group, mut flat, mut nested) =
                (self.file.get_row_group(group).map_err(damaged)?, Vec::new(), Vec::new());
            for place in &places {
                match columns::open(&*group, *place).map_err(damaged)? {
                    Some(filler) => flat.push(filler),
                    None => nested.push(*place),
                }
            }
            let fields = nested.iter().map(|place| self.fields()[*place].clone()).collect();
            let projection = Type::group_type_builder(name).with_fields(fields).build().map_err(damaged)?;
            let mut records =
                (!nested.is_empty()).then(|| group.get_row_iter(Some(projection))).transpose().map_err(damaged)?;
            while number < end {
                let rows = &mut batch[..(end - number).min(BATCH_ROWS as u64) as usize];
                for row in rows.iter_mut() {
                    number += 1;
                    row.restart(number);
                    let record = records.as_mut().and_then(Iterator::next).transpose().map_err(damaged)?;
                    for (place, (_, field)) in
                        nested.iter().zip(record.iter().flat_map(|record| record.get_column_iter()))
                    {
                        set(row, *place, field, &self.fields()[*place]);
                    }
                }
                flat.iter_mut().try_for_each(|fill| fill(rows)).map_err(damaged)?;
                for row in rows.iter_mut().filter(|row| row.number > skipped) {
                    if !take(row)? {
                        return Ok(());
                    }
                }
            }
        }
        Ok(())
    }

    fn facts(&self) -> Map<String, serde_json::Value> {
        super::facts([("format", "parquet")])
    }

    fn names(&self) -> Option<Vec<String>> {
        Some(self.fields().iter().map(|field| field.name().to_owned()).collect())
    }

    fn warnings(&self) -> Vec<String> {
        let notes = self.file.metadata().file_metadata().key_value_metadata().into_iter().flatten();
        let by_pandas =
            notes.filter(|note| note.key == "pandas").find_map(|note| serde_json::from_str(note.value.as_ref()?).ok());
        let facts: serde_json::Value = by_pandas.unwrap_or_default();
        let warning = |column: &serde_json::Value| {
            let kind = column["numpy_type"]
                .as_str()
                .filter(|kind| kind.starts_with("timedelta") || kind.starts_with("period"))?;
            Some(format!("{} is pandas' {kind}, and is shown as a count of that unit.", column["name"]))
        };
        facts["columns"].as_array().into_iter().flatten().filter_map(warning).take(5).collect()
    }

    fn rows(&self) -> Option<u64> {
        Some(self.file.metadata().file_metadata().num_rows().unsigned_abs())
    }
}
