use std::fmt;

use serde::Serialize;

use super::text::shortened;

/// A test's identity within its project: `file::Class::name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, schemars::JsonSchema)]
#[schemars(with = "String")]
pub struct TestName {
    /// The source file, or the suite where a runner names no file.
    pub file: String,
    /// The rest of the id. Empty for the file itself, which fails when it cannot be imported.
    pub name: String,
}

impl TestName {
    /// What the `file` of a job's outcome starts with. The component follows.
    pub const JOB_PREFIX: &str = "(job) ";

    /// The name under which a job's outcome is stored, as if it were a test's.
    pub fn of_job(component: &str, shard: Option<i32>) -> Self {
        let name = match shard {
            Some(shard) => format!("{component} (shard {shard})"),
            None => component.to_owned(),
        };
        Self::new(format!("{}{component}", Self::JOB_PREFIX), name)
    }

    /// `Some` if it stands for a job.
    pub fn component(&self) -> Option<&str> {
        self.file.strip_prefix(Self::JOB_PREFIX)
    }

    pub fn new(file: impl Into<String>, name: impl Into<String>) -> Self {
        Self { file: file.into(), name: name.into() }
    }

    pub fn from_node_id(node_id: &str) -> Self {
        let Self { file, name } = Self::as_written(node_id);
        Self { file: Self::canonical_file(&file), name }
    }

    pub fn as_written(node_id: &str) -> Self {
        let (file, name) = node_id.split_once("::").unwrap_or((node_id, ""));
        Self::new(file, name)
    }

    /// One spelling for a file. PyTorch's tools name the same file with and without `test/`, and
    /// from outside its checkout, so those prefixes are no part of the identity.
    pub fn canonical_file(path: &str) -> String {
        let path = path.replace('\\', "/");
        let path = path.trim_start_matches("./");
        let path = match path.rsplit_once("pytorch/test/") {
            Some((_, inside)) => inside,
            None => path.strip_prefix("test/").unwrap_or(path),
        };
        path.to_owned()
    }

    /// The last part of the id, with its parameters.
    pub fn leaf(&self) -> &str {
        if self.name.is_empty() {
            return &self.file;
        }
        if self.component().is_some() {
            return &self.name;
        }
        // Parameters may hold `::` themselves.
        let bare = self.without_parameters();
        &self.name[bare.rfind("::").map_or(0, |at| at + 2)..]
    }

    /// What stands before [`Self::leaf`] in the full id.
    pub fn parent(&self) -> String {
        let mut full = self.to_string();
        full.truncate(full.len() - self.leaf().len());
        full
    }

    /// For showing it. A test's parameters can hold a whole file.
    pub fn brief(&self) -> Self {
        const MAX_BYTES: usize = 500;
        Self::new(shortened(&self.file, MAX_BYTES), shortened(&self.name, MAX_BYTES))
    }

    /// Whether a person could paste it into a shell or a skip list.
    pub fn can_be_pasted(&self) -> bool {
        const MAX_BYTES: usize = 8192;
        self.file.len() + self.name.len() <= MAX_BYTES
    }

    /// The innermost class, or nothing.
    pub fn class(&self) -> &str {
        self.without_parameters().rsplit("::").nth(1).unwrap_or_default()
    }

    pub fn without_parameters(&self) -> &str {
        self.name.split('[').next().unwrap_or_default()
    }
}

impl fmt::Display for TestName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.component().is_some() {
            return write!(f, "job {}", self.name);
        }
        let separator = if self.file.is_empty() || self.name.is_empty() { "" } else { "::" };
        write!(f, "{}{separator}{}", self.file, self.name)
    }
}

impl Serialize for TestName {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_may_hold_separators() {
        let test = TestName::from_node_id("tests\\a.py::C::test_x[a::b [1]]");
        assert_eq!(test.file, "tests/a.py");
        assert_eq!(test.leaf(), "test_x[a::b [1]]");
        assert_eq!(test.parent(), "tests/a.py::C::");
    }

    #[test]
    fn pytorch_prefixes_are_dropped_but_other_folders_stay() {
        for path in ["test/functorch/t.py", "external-builds/pytorch/pytorch/test/functorch/t.py"] {
            assert_eq!(TestName::canonical_file(path), "functorch/t.py");
        }
        assert_eq!(TestName::canonical_file("tests/t.py"), "tests/t.py");
    }
}
