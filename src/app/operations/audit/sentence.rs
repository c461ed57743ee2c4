//! An event as a sentence, with a link to what it was about.

use url::form_urlencoded::byte_serialize;

use crate::{app::Event, model::text::one_line, store::operations::audit::Named};

/// It follows its actor's name. `start`, `thing` and `end` are read one after another.
pub struct Sentence {
    pub start: String,
    pub thing: String,
    /// The page of the thing.
    pub url: Option<String>,
    pub end: String,
}

impl Sentence {
    /// `change` is what it changed, where its detail does not say.
    pub(super) fn of(event: &Event, named: Option<&Named>, change: Option<&String>) -> Self {
        let (thing, url) = thing_of(&event.subject, named);
        let detail = one_line(&event.detail);
        let wording = wording(event, &detail, change.map_or("", String::as_str));
        let (start, end) = wording.split_once('\0').unwrap_or((&wording, ""));
        let end = end.trim_end_matches([' ', ':', '.']);
        Self { start: start.to_owned(), thing, url, end: format!("{end}.") }
    }
}

/// With a NUL where the thing stands, since no stored text has one.
fn wording(event: &Event, detail: &str, change: &str) -> String {
    let kind = event.subject.split(' ').next().unwrap_or_default();
    match (kind, event.action.as_str()) {
        (_, "noted") => format!("noted on \0: “{detail}”"),
        (_, "noted, and took back,") => format!("noted on \0, and took it back: “{detail}”"),
        (_, "linked") => format!("linked {detail} to \0"),
        (_, "unlinked") => format!("unlinked {detail} from \0"),
        (_, "asked for a draft pull request:") => {
            format!("asked for a draft pull request on \0: {detail}")
        }
        (_, "filed") => format!("filed {detail} for \0"),
        (_, "merged in") => format!("merged “{detail}” into \0"),
        (_, "split off") => format!("split “{detail}” off \0"),
        (_, "set the owner" | "set the revisit date") => {
            format!("{} of \0 to {detail}", event.action)
        }
        ("issue", "made a known issue of") => format!("made \0 for {detail}"),
        ("issue", "changed the known issue of") => format!("changed \0 for {detail}: {change}"),
        ("issue", "withdrew the known issue of") => format!("withdrew \0 for {detail}"),
        (_, "made a known issue of") => format!("linked {detail} to \0"),
        (_, "changed the known issue of") => {
            format!("changed how {detail} is linked to \0: {change}")
        }
        (_, "withdrew the known issue of") => format!("unlinked {detail} from \0"),
        (_, "finished the action" | "reopened the action") => {
            format!("{} on \0: {detail}", event.action)
        }
        ("annotations" | "categories", _) => format!("changed \0: {change}"),
        ("run", "imported") => format!("imported {detail} into \0"),
        ("run", "deleted") => format!("deleted \0 of {detail}"),
        ("skips", _) => format!("imported {detail} into \0"),
        ("imports", _) => format!("could not import \0. {detail}"),
        ("token", action) => format!("{action} \0"),
        ("runs", _) => format!("dropped {detail} of \0"),
        ("rules", _) => format!("applied \0, with {detail}"),
        ("database", _) => format!("restored \0 from the backup of {detail}"),
        ("user", _) => "signed in to \0".to_owned(),
        (_, action) => match (action.split_once(" in the review of "), action.split_once(" it")) {
            (Some((verb, week)), _) => format!("{verb} on \0 in the review of {week} {detail}"),
            (_, Some((verb, rest))) => format!("{verb} \0{rest} {detail}"),
            _ => format!("{action} of \0 {detail}"),
        },
    }
}

/// Its name, and its page.
fn thing_of(subject: &str, named: Option<&Named>) -> (String, Option<String>) {
    let (kind, rest) = subject.split_once(' ').unwrap_or((subject, ""));
    let name = named.map(|named| one_line(&named.name.replace('`', "")));
    let of_project = |path: &str, project: &str| {
        Some(format!("{path}?project={}", String::from_iter(byte_serialize(project.as_bytes()))))
    };
    let at = |path: &str| Some(path.to_owned());
    match (kind, name) {
        ("cause", Some(title)) => (format!("the cause “{title}”"), Some(format!("/causes/{rest}"))),
        ("skip", Some(pattern)) => {
            (format!("the skip “{pattern}”"), Some(format!("/skips/{rest}")))
        }
        ("issue", _) => (format!("known issue {rest}"), Some(format!("/known-issues/{rest}"))),
        ("pull", Some(name)) if name.contains('#') && !name.contains(' ') => {
            let url = format!("/pulls/{}", name.replace('#', "/"));
            (name, Some(url))
        }
        ("run", Some(time)) => (format!("the run of {time} UTC"), Some(format!("/runs/{rest}"))),
        ("run", None) => ("a run that is no longer stored".to_owned(), at("/runs")),
        ("token", Some(name)) => (format!("the token “{name}”"), None),
        ("review", _) => match rest.split_once(' ') {
            Some((week, project)) => (
                format!("the review {week} of {project}"),
                of_project(&format!("/reviews/{week}"), project),
            ),
            None => (format!("the review {rest}"), Some(format!("/reviews/{rest}"))),
        },
        ("annotations", _) => {
            (format!("the annotations of {rest}"), of_project("/parity/annotations", rest))
        }
        ("categories", _) => {
            (format!("the category rules of {rest}"), of_project("/parity/categories", rest))
        }
        ("skips", _) => (format!("the skips of {rest}"), of_project("/skips", rest)),
        ("imports", _) => (format!("reports of {rest}"), at("/status")),
        ("runs", _) => ("the stored history".to_owned(), at("/runs")),
        ("rules", _) => ("the rules of the settings".to_owned(), at("/status")),
        ("database", _) => ("the database".to_owned(), at("/status")),
        ("user", _) => ("gfxtriage".to_owned(), None),
        (_, Some(title)) => {
            let week = named.and_then(|named| named.week.as_ref());
            (format!("“{title}”"), week.map(|week| format!("/reviews/{week}")))
        }
        ("topic", None) => ("other business".to_owned(), at("/reviews")),
        (_, None) => ("an item that is no longer stored".to_owned(), None),
    }
}
