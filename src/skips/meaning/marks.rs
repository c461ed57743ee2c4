//! The decorators of pytest and unittest, and those that PyTorch, JAX and their forks share.

use super::{
    comparison,
    condition::Condition,
    value::{Arguments, Mark, MarkKind, Value},
};
use crate::recognize::{Targets, regex};

/// Whether a call of this function ends its test as skipped or as an expected failure.
pub fn is_skip_call(function: &str) -> Option<MarkKind> {
    if function == "pytest.xfail" {
        return Some(MarkKind::ExpectFailure);
    }
    regex!(r"(^|\.)([sS]kipTest|pytest\.skip)$").is_match(function).then_some(MarkKind::Skip)
}

/// `function` is the decorator's name as it is written. `None` for one that has to be followed.
pub fn known(function: &str, arguments: &Arguments<'_>, targets: &Targets) -> Option<Mark> {
    let last = function.rsplit('.').next()?;
    if !regex!(r"(?i-u)^(skip|run_?on|xfail$)").is_match(last) || is_skip_call(function).is_some() {
        return None;
    }
    let first = || arguments.get(0, "condition").map(|(value, text)| value.truth(text));
    let name = last.to_lowercase().replace('_', "").replace("skipcudaif", "skipif");
    let condition = match name.trim_end_matches("multiprocess") {
        "skipif" | "skipbutpassinsandcastleif" => first()?,
        "skipunless" => first()?.holding(false),
        "skip" => Condition::Always,
        "xfail" if function.contains("mark.") => first().unwrap_or(Condition::Always),
        "skipondevices" => Condition::of_tags(&arguments.texts.join(", ")),
        name => Condition::All(vec![Condition::Rocm, limit_of(name, arguments, targets)?]),
    };
    let kind = if name == "xfail" { MarkKind::ExpectFailure } else { MarkKind::Skip };
    let takes_text = !regex!(r"devices|arch").is_match(&name);
    let message = if takes_text { arguments.message() } else { String::new() };
    Some(Mark { kind, condition, message })
}

/// What a decorator that is named for ROCm asks besides.
fn limit_of(name: &str, arguments: &Arguments<'_>, targets: &Targets) -> Option<Condition> {
    let below = |place, keyword| {
        let (_, text) = arguments.get(place, keyword)?;
        let numbers = Vec::from_iter(regex!(r"\d+").find_iter(text).map(|number| number.as_str()));
        (!numbers.is_empty()).then(|| Condition::Below(numbers.join(".")))
    };
    let from = || below(0, "").map(|limit| limit.holding(false));
    let chips = || comparison::chips_in(arguments.by_place.first()?, targets);
    let limit = match name {
        "skipifrocm" | "skipifhip" => return Some(by_keywords(arguments, targets)),
        "skipifrocmarch" => chips(),
        "runonrocmarch" => chips().map(|chips| chips.holding(false)),
        "skipifrocmversionlessthan" | "skipifrocmverlessthan" => below(0, ""),
        "skipifrocmversionatleast" | "skipifrocmveratleast" => from(),
        "skipifrocmversioninrange" => {
            from().zip(below(1, "first_good")).map(|ends| Condition::All(vec![ends.0, ends.1]))
        }
        "skiprocmiftorchinductor" => Some(Condition::open("it runs under Inductor")),
        _ => return None,
    };
    Some(limit.unwrap_or_else(|| Condition::open(&format!("({})", arguments.texts.join(", ")))))
}

/// Forks narrow `skipIfRocm` by keywords such as `arch`. Any one that fits makes it skip.
fn by_keywords(arguments: &Arguments<'_>, targets: &Targets) -> Condition {
    let limit = |(keyword, value): &(String, Value<'_>)| {
        let (_, text) = arguments.get(usize::MAX, keyword)?;
        let is_limit = regex!(r"^(arch|gfx|rocm_|os_)").is_match(keyword);
        let open = || is_limit.then(|| Condition::open(&format!("{keyword}={text}")));
        comparison::chips_in(value, targets).filter(|_| is_limit).or_else(open)
    };
    let limits: Vec<Condition> = arguments.by_keyword.iter().filter_map(limit).collect();
    if limits.is_empty() { Condition::Always } else { Condition::Any(limits) }
}

impl Arguments<'_> {
    /// For a call that enters a file in AMD's CI: the skip that its `disabled=` makes.
    pub fn disabling(&self) -> Option<Mark> {
        let message = match self.keyword("disabled")? {
            Value::Nothing => return None,
            Value::Text(text) => text.clone(),
            _ => String::new(),
        };
        Some(Mark { kind: MarkKind::Skip, condition: Condition::Rocm, message })
    }

    /// The reason that a skip is given.
    pub fn message(&self) -> String {
        let named = ["reason", "msg"].into_iter().find_map(|keyword| self.keyword(keyword));
        match named.or(self.by_place.last()) {
            Some(Value::Text(text)) => text.clone(),
            _ => String::new(),
        }
    }
}
