//! Which repository of GitHub a submodule is.

use super::regex;
use crate::model::RepoName;

/// What an address in `.gitmodules` names.
#[derive(Debug, PartialEq, Eq)]
pub struct Address {
    /// `None` if it is relative, and so on the host of the repository that has the submodule.
    pub host: Option<String>,
    pub repository: RepoName,
}

/// `home` is the repository that has the submodule. Nothing but the name is ever used of an address.
pub fn parse(url: &str, home: &str) -> Option<Address> {
    let url = url.trim().trim_end_matches('/');
    let url = url.strip_suffix(".git").unwrap_or(url);
    let (host, name) = if let Some(name) = url.strip_prefix("../../") {
        (None, name.to_owned())
    } else if let Some(name) = url.strip_prefix("../") {
        (None, format!("{}/{name}", home.split('/').next()?))
    } else {
        let absolute =
            regex!(r"^(?:\w+://)?(?:[^@/]+@)?(?<host>[\w.-]+)(?::\d+/|[:/])(?<name>.+)$");
        let parts = absolute.captures(url)?;
        (Some(parts["host"].to_lowercase()), parts["name"].to_owned())
    };
    Some(Address { host, repository: name.parse().ok()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_write_an_address_gives_its_host_and_name() {
        for (url, host, name) in [
            ("https://github.com/acme/libs.git", Some("github.com"), "acme/libs"),
            ("git@GitHub.com:acme/libs", Some("github.com"), "acme/libs"),
            ("ssh://git@git.example:22/acme/libs.git/", Some("git.example"), "acme/libs"),
            ("https://github.com@other.example/acme/libs", Some("other.example"), "acme/libs"),
            ("../libs.git", None, "acme/libs"),
            ("../../other/libs", None, "other/libs"),
        ] {
            let found = parse(url, "acme/rock").unwrap();
            assert_eq!((found.host.as_deref(), found.repository.as_str()), (host, name), "{url}");
        }
        for url in ["", "/srv/libs", "https://a.example/b/c/d", "../../../x", "ext::sh -c x"] {
            assert_eq!(parse(url, "acme/rock"), None, "{url}");
        }
    }
}
