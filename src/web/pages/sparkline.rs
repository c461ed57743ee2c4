//! A trend as the points of a small inline SVG.

use chrono::TimeDelta;

use crate::model::Time;

pub const DAYS: i32 = 28;
const WIDTH: f64 = 84.0;
const HEIGHT: f64 = 20.0;
/// Above and below the line, so that its stroke is not cut off.
const MARGIN: f64 = 1.0;

pub struct Sparkline {
    pub points: String,
    pub label: String,
}

/// The value at the bottom of the picture.
#[derive(Clone, Copy)]
pub enum Floor {
    Zero,
    LowestValue,
}

impl Sparkline {
    /// The sum over lanes of each one's newest count, day by day. `None` for less than two days.
    pub fn of_lanes(lanes: &[&[(Time, i32)]]) -> Option<Self> {
        let end = lanes.iter().filter_map(|runs| runs.last()).map(|&(at, _)| at).max()?;
        let sum_at = |until: Time| {
            let newest = lanes.iter().filter_map(|runs| runs.iter().rfind(|(at, _)| *at <= until));
            newest.map(|&(_, count)| f64::from(count)).reduce(|a, b| a + b)
        };
        let days = (0..DAYS).rev().map(|back| sum_at(end - TimeDelta::days(back.into())));
        let days = Vec::from_iter(days);
        let known = Vec::from_iter(days.iter().flatten());
        let [first, .., last] = known[..] else { return None };
        Some(Self {
            points: points(&days, Floor::Zero),
            label: format!("Failed tests over {} days: from {first} to {last}", known.len()),
        })
    }

    /// `None` for fewer than two values.
    pub fn of_weeks(weeks: &[Option<f64>], floor: Floor) -> Option<Self> {
        let known = Vec::from_iter(weeks.iter().flatten().map(f64::to_string));
        (known.len() > 1).then(|| Self {
            points: points(weeks, floor),
            label: format!("By week: {}", known.join(", ")),
        })
    }
}

/// Evenly spaced. A missing value keeps its place, and has no point.
fn points(values: &[Option<f64>], floor: Floor) -> String {
    let known = || values.iter().flatten().copied();
    let bottom = match floor {
        Floor::Zero => 0.0,
        Floor::LowestValue => known().fold(f64::INFINITY, f64::min),
    };
    let span = (known().fold(bottom, f64::max) - bottom).max(1.0);
    let points = values.iter().enumerate().filter_map(|(place, &value)| {
        let x = place as f64 * WIDTH / (values.len() - 1) as f64;
        let y = HEIGHT - MARGIN - (value? - bottom) / span * (HEIGHT - 2.0 * MARGIN);
        Some(format!("{x:.0},{y:.1}"))
    });
    Vec::from_iter(points).join(" ")
}
