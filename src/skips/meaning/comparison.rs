//! What a comparison says of the machine.

use super::{condition::Condition, names, source::Operator, value::Value};
use crate::recognize::{Targets, regex};

/// One side of a comparison.
#[derive(Clone, Copy)]
pub struct Side<'v, 'a> {
    pub value: &'v Value<'a>,
    pub text: &'a str,
}

/// `None` where it stays open.
pub fn compare(
    left: Side<'_, '_>,
    operator: Operator,
    right: Side<'_, '_>,
    targets: &Targets,
) -> Option<Condition> {
    let holds = matches!(operator, Operator::Is | Operator::In);
    let is_among = matches!(operator, Operator::In | Operator::NotIn);
    if !is_among && !matches!(operator, Operator::Is | Operator::IsNot) {
        return version(left, operator, right);
    }
    // Whatever is compared with a chip's name is the machine's chip, however it was found out.
    let by_chips = [(left, right), (right, left)].into_iter().find_map(|(own, other)| {
        chips_in(other.value, targets).filter(|_| own.value.texts().is_empty())
    });
    let condition = by_chips.or_else(|| matches(left.value, right.value, is_among))?;
    Some(condition.holding(holds))
}

/// For a text or a collection that names chips.
pub fn chips_in(value: &Value<'_>, targets: &Targets) -> Option<Condition> {
    let mut texts = value.texts();
    texts.retain(|text| names::is_name_of_chips(text));
    let chips = texts.iter().flat_map(|text| names::chips_named(text, targets));
    (!texts.is_empty()).then(|| Condition::Chips(chips.collect()))
}

/// Whether the two are equal, or with `is_among` whether the first is in the second.
fn matches(left: &Value<'_>, right: &Value<'_>, is_among: bool) -> Option<Condition> {
    let known = |is_so| Some(Condition::Always.holding(is_so));
    match (left, right) {
        (Value::Either(condition, values), _) => {
            let [then, otherwise] = values.each_ref().map(|value| matches(value, right, is_among));
            Some(Condition::If(Box::new([condition.clone(), then?, otherwise?])))
        }
        (_, Value::Items(items)) if is_among => any_of(left, items),
        (_, Value::OneOf(items)) => any_of(left, items),
        (Value::Text(a), Value::Text(b)) => known(if is_among { b.contains(a) } else { a == b }),
        (Value::Nothing, Value::Nothing) => known(true),
        (Value::Nothing, Value::Text(_)) | (Value::Text(_) | Value::Items(_), Value::Nothing) => {
            known(false)
        }
        (Value::OfRocm, other) | (other, Value::OfRocm) => with_rocm_s(other),
        // `amd` also names an organisation, so a search for it in an unknown text, such as a model's
        // name, says nothing of the machine.
        (Value::Text(text), Value::Unknown) if is_among && text.eq_ignore_ascii_case("amd") => None,
        (Value::Unknown, Value::Text(text)) | (Value::Text(text), Value::Unknown) => {
            names::machine_named(text)
        }
        (Value::Unknown, Value::Truth(Condition::Nvidia)) => Some(Condition::Nvidia),
        (Value::Truth(vendor @ Condition::Nvidia), Value::Nothing) => {
            Some(vendor.clone().holding(false))
        }
        _ => None,
    }
}

fn any_of(value: &Value<'_>, items: &[Value<'_>]) -> Option<Condition> {
    let each: Vec<_> = items.iter().map(|item| matches(value, item, false)).collect();
    let names_rocm = each.iter().flatten().any(Condition::names_rocm);
    let has_cuda = items.iter().flat_map(Value::texts).any(|text| text == "cuda");
    // Beside `rocm`, `cuda` is NVIDIA's. What else such a list names is not AMD's either.
    let other = || if has_cuda { Condition::Nvidia } else { Condition::OtherDevice };
    let each = each.into_iter().map(|one| one.or_else(|| names_rocm.then(other)));
    each.collect::<Option<_>>().map(Condition::Any)
}

/// Whether something that only ROCm has equals the other value.
fn with_rocm_s(other: &Value<'_>) -> Option<Condition> {
    let is_blank = |value: &Value<'_>| match value {
        Value::Nothing | Value::Number("0") => true,
        Value::Text(text) => matches!(text.as_str(), "" | "0"),
        _ => false,
    };
    match other {
        Value::Items(items) if items.iter().all(is_blank) => Some(Condition::Rocm.holding(false)),
        _ if is_blank(other) => Some(Condition::Rocm.holding(false)),
        Value::Unknown | Value::Number("1") => Some(Condition::Rocm),
        Value::Text(text) if text == "1" || text.eq_ignore_ascii_case("true") => {
            Some(Condition::Rocm)
        }
        _ => None,
    }
}

fn version(left: Side<'_, '_>, operator: Operator, right: Side<'_, '_>) -> Option<Condition> {
    let is_rocm_s = matches!(left.value, Value::OfRocm)
        || regex!(r"(?i)(rocm|hip)[\w.]*version|version\.hip|rocm_?ver").is_match(left.text);
    let written = match right.value {
        Value::Text(text) => text.clone(),
        Value::Items(items) => Vec::from_iter(items.iter().filter_map(number)).join("."),
        _ => right.text.to_owned(),
    };
    let limit = regex!(r"\b\d+(?:[.,] ?\d+)*").find(&written).filter(|_| is_rocm_s)?;
    let mut numbers: Vec<u64> =
        limit.as_str().split(['.', ',']).filter_map(|part| part.trim().parse().ok()).collect();
    if matches!(operator, Operator::AtMost | Operator::More) {
        let last = numbers.last_mut()?;
        *last = last.saturating_add(1);
    }
    let limit = Vec::from_iter(numbers.iter().map(u64::to_string)).join(".");
    Some(Condition::Below(limit).holding(matches!(operator, Operator::Less | Operator::AtMost)))
}

fn number<'a>(value: &Value<'a>) -> Option<&'a str> {
    if let Value::Number(digits) = value { Some(digits) } else { None }
}
