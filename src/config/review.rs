//! The settings of the weekly review and of parity.

use chrono::{NaiveTime, Weekday};
use chrono_tz::Tz;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReviewSettings {
    pub time_zone: Tz,
    /// When the summary goes to the chat.
    pub post: Option<Weekly>,
    /// Patterns of the ids of tests that parity leaves out.
    pub parity_leaves_out: Vec<String>,
}

impl Default for ReviewSettings {
    fn default() -> Self {
        // As AMD's report does.
        let left_out = [
            "*nvfuser*.py::*",
            "test_jit_cuda_fuser.py::*",
            "inductor/test_cpu_repro.py::*",
            "*::nvfuser_tests::*",
            "*::test_cpp_rpc::*",
            "*::TensorPipe*Cuda*Test::*",
        ];
        Self {
            time_zone: Tz::UTC,
            post: None,
            parity_leaves_out: left_out.map(str::to_owned).into(),
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Weekly(pub Weekday, pub NaiveTime);

impl TryFrom<String> for Weekly {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let parsed = text
            .split_once(' ')
            .and_then(|(day, time)| Some(Self(day.parse().ok()?, time.trim().parse().ok()?)));
        parsed.ok_or("write a day and a time, such as \"Mon 09:00\"")
    }
}
