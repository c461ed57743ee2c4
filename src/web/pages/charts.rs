//! Small charts, as the numbers that their inline SVG needs.

use crate::model::Time;

pub struct Bar {
    pub label: String,
    pub count: i64,
    /// Percent of the longest.
    pub length: i64,
    pub url: String,
}

/// From labels, counts and links.
pub fn bars(rows: Vec<(String, i64, String)>) -> Vec<Bar> {
    let longest = rows.iter().map(|row| row.1).max().unwrap_or(0).max(1);
    rows.into_iter()
        .map(|(label, count, url)| Bar {
            label,
            count,
            length: (count * 100 + longest - 1) / longest,
            url,
        })
        .collect()
}

/// In a box of 100 by 100, with zero at the bottom.
pub struct Line {
    pub points: String,
    pub first: (Time, i64),
    pub last: (Time, i64),
    pub top: i64,
}

impl Line {
    pub fn through(values: &[(Time, i64)]) -> Option<Self> {
        let [first, .., last] = *values else { return None };
        let top = values.iter().map(|value| value.1).max()?.max(1);
        let point = |(index, (_, value)): (usize, &(Time, i64))| {
            format!(
                "{:.1},{:.1}",
                index as f64 * 100.0 / (values.len() - 1) as f64,
                100.0 - *value as f64 * 100.0 / top as f64
            )
        };
        Some(Self {
            points: values.iter().enumerate().map(point).collect::<Vec<_>>().join(" "),
            first,
            last,
            top,
        })
    }
}
