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
    let longest = rows.iter().map(|(_, count, _)| *count).fold(1, i64::max);
    rows.into_iter()
        .map(|(label, count, url)| Bar {
            label,
            count,
            // Rounded up, so that a small count still shows.
            length: (count * 100 + longest - 1) / longest,
            url,
        })
        .collect()
}

#[derive(Clone, Copy)]
pub struct Reading {
    pub at: Time,
    pub value: i64,
}

/// In a box of 100 by 100, with zero at the bottom.
pub struct Line {
    pub points: String,
    pub first: Reading,
    pub last: Reading,
    pub top: i64,
}

impl Line {
    /// The values are evenly spaced. `None` for fewer than two.
    pub fn through(values: &[(Time, i64)]) -> Option<Self> {
        let readings: Vec<_> = values.iter().map(|&(at, value)| Reading { at, value }).collect();
        let [first, .., last] = readings[..] else { return None };
        let top = readings.iter().map(|reading| reading.value).fold(1, i64::max);
        let steps = (readings.len() - 1) as f64;
        let points = readings.iter().enumerate().map(|(step, reading)| {
            let x = step as f64 * 100.0 / steps;
            let y = 100.0 - reading.value as f64 * 100.0 / top as f64;
            format!("{x:.1},{y:.1}")
        });
        Some(Self { points: points.collect::<Vec<_>>().join(" "), first, last, top })
    }
}
