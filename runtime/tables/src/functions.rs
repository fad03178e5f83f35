//! What analysts expect of SQL, and the bundled SQLite lacks.

use regex::Regex;
use rusqlite::functions::{Aggregate, Context, FunctionFlags};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Error, Result};

const FLAGS: FunctionFlags = FunctionFlags::SQLITE_UTF8.union(FunctionFlags::SQLITE_DETERMINISTIC);

type Unary = fn(f64) -> f64;
type Summary = fn(&mut [Vec<f64>; 2]) -> Option<f64>;

const UNARY: [(&str, Unary); 8] = [
    ("sqrt", f64::sqrt),
    ("exp", f64::exp),
    ("ln", f64::ln),
    ("log10", f64::log10),
    ("log2", f64::log2),
    ("floor", f64::floor),
    ("ceil", f64::ceil),
    ("ceiling", f64::ceil),
];

/// Each with its number of arguments.
const SUMMARIES: [(&str, i32, Summary); 5] = [
    ("median", 1, |[values, _]| quantile(values, 0.5)),
    ("quantile", 2, |[values, shares]| quantile(values, *shares.first()?)),
    ("variance", 1, |[values, _]| covariance(values, values)),
    ("stddev", 1, |[values, _]| covariance(values, values).map(f64::sqrt)),
    ("corr", 2, |[left, right]| {
        Some(covariance(left, right)? / (covariance(left, left)? * covariance(right, right)?).sqrt())
    }),
];

fn quantile(values: &mut [f64], share: f64) -> Option<f64> {
    let rank = values.len().checked_sub(1).filter(|_| (0.0..=1.0).contains(&share))? as f64 * share;
    let [low, high] =
        [rank.floor(), rank.ceil()].map(|rank| *values.select_nth_unstable_by(rank as usize, f64::total_cmp).1);
    Some(if low == high { low } else { low + (high - low) * rank.fract() })
}

/// Of a sample.
fn covariance(left: &[f64], right: &[f64]) -> Option<f64> {
    let count = Some(left.len() as f64).filter(|count| *count > 1.0)?;
    let [left_mean, right_mean] = [left, right].map(|values| values.iter().sum::<f64>() / count);
    Some(
        left.iter().zip(right).map(|(left, right)| (left - left_mean) * (right - right_mean)).sum::<f64>()
            / (count - 1.0),
    )
}

fn number(context: &Context<'_>, place: usize) -> Result<Option<f64>> {
    match context.get_raw(place) {
        ValueRef::Null => Ok(None),
        ValueRef::Integer(number) => Ok(Some(number as f64)),
        ValueRef::Real(number) => Ok(Some(number)),
        _ => Err(Error::UserFunctionError("a function of numbers was given text; use CAST(x AS REAL)".into())),
    }
}

struct Collecting(Summary);

impl Aggregate<[Vec<f64>; 2], Option<f64>> for Collecting {
    fn init(&self, _: &mut Context<'_>) -> Result<[Vec<f64>; 2]> {
        Ok(Default::default())
    }

    fn step(&self, context: &mut Context<'_>, [left, right]: &mut [Vec<f64>; 2]) -> Result<()> {
        let second = (context.len() > 1).then(|| number(context, 1)).transpose()?;
        if let Some(first) = number(context, 0)?.filter(|_| second != Some(None)) {
            left.push(first);
            right.extend(second.flatten());
        }
        Ok(())
    }

    fn finalize(&self, _: &mut Context<'_>, values: Option<[Vec<f64>; 2]>) -> Result<Option<f64>> {
        Ok(values.and_then(|mut values| self.0(&mut values)))
    }
}

pub fn add_to(database: &Connection) -> Result<()> {
    for (name, apply) in UNARY {
        database.create_scalar_function(name, 1, FLAGS, move |context| Ok(number(context, 0)?.map(apply)))?;
    }
    for name in ["pow", "power"] {
        database.create_scalar_function(name, 2, FLAGS, |context| {
            Ok(number(context, 0)?.zip(number(context, 1)?).map(|(base, power)| base.powf(power)))
        })?;
    }
    for (name, arguments, summary) in SUMMARIES {
        database.create_aggregate_function(name, arguments, FLAGS, Collecting(summary))?;
    }
    database.create_scalar_function("regexp", 2, FLAGS, |context| {
        let pattern = context.get_or_create_aux(0, |text| -> Result<_, Box<dyn std::error::Error + Send + Sync>> {
            Ok(Regex::new(text.as_str()?)?)
        })?;
        Ok(crate::query::value(context.get_raw(1)).map(|value| pattern.is_match(&value.spelled())))
    })
}
