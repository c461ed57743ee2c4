//! What a condition in Python or C++ means on each chip. Names are followed to their definitions
//! in the repository. Nothing is run, and whatever cannot be followed stays open.

mod comparison;
mod condition;
mod cpp;
mod evaluator;
mod language;
mod library;
mod marks;
mod names;
mod python;
mod source;
mod value;

pub use self::{
    condition::Condition,
    evaluator::Evaluator,
    library::Library,
    marks::is_skip_call,
    names::chips_named,
    python::guards as python_guards,
    source::{Guard, Language, Module},
    value::{Frame, Mark, MarkKind},
};
