//! The stack that Python prints as it dies. Without `-v`, nothing else tells which test was running.

use crate::{model::TestName, recognize::regex};

pub struct Victim {
    pub file: String,
    pub function: String,
}

/// `root` is the folder that pytest's ids start from, if the log has told it.
pub fn victim(output: &str, root: &str) -> Option<Victim> {
    let own_thread = output.rsplit("Current thread ").next()?.split("\n\n").next()?;
    let frame = regex!(r#"(?m)^ +File "(.*test[^/\\]*\.py)", line \d+ in (test\w*)$"#);
    let outermost = frame.captures_iter(own_thread).last()?;
    let path = outermost[1].replace('\\', "/");
    let root = format!("{}/", root.replace('\\', "/"));
    let inside_root = path.strip_prefix(&root).filter(|_| root != "/");
    let from_test_folder = || Some(regex!(r"/(tests?/.*)").captures(&path)?.get(1)?.as_str());
    let file = inside_root.or_else(from_test_folder).or_else(|| path.rsplit('/').next())?;
    Some(Victim { file: TestName::canonical_file(file), function: outermost[2].to_owned() })
}
