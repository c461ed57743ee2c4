//! Jenkins sites, and the jobs and builds that addresses on them stand for.

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::{Secret, web_address};
use crate::recognize::regex;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JenkinsSite {
    /// It ends in a slash.
    pub url: String,
    pub user: Option<String>,
    /// The variable that holds the token.
    token_env: Option<String>,
    #[serde(skip)]
    pub token: Option<Secret>,
}

/// A job of a site, or one of its builds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct JenkinsAddress {
    /// That of the job. It is under the site's, and ends in a slash.
    pub job_url: String,
    /// The job's name after those of its folders.
    pub names: Vec<String>,
    pub build: Option<i64>,
}

impl JenkinsAddress {
    pub fn build_url(&self) -> Option<String> {
        Some(format!("{}{}/", self.job_url, self.build?))
    }
}

impl JenkinsSite {
    pub fn token_variable(&self) -> &str {
        self.token_env.as_deref().unwrap_or("JENKINS_TOKEN")
    }

    /// What a link to any page of a job or a build is about. `None` if it leads elsewhere.
    pub fn address_of(&self, link: &str) -> Option<JenkinsAddress> {
        let link = web_address(link).ok()?;
        let link = format!("{}/", link[..url::Position::AfterPath].trim_end_matches('/'));
        let path = link.strip_prefix(&self.url)?;
        let path = of_blue_ocean(path).unwrap_or_else(|| path.to_owned());
        let shape = regex!(r"^(?:view/[^/]+/)*((?:job/[^/]+/)+(?:[^/=]+=[^/]+/)?)(?:(\d{1,15})/)?");
        let parts = shape.captures(&path)?;
        let names = regex!(r"(?:job/)?([^/]+)/").captures_iter(&parts[1]);
        // A branch's slash is encoded in its job's name, and once more in the address.
        let names = Vec::from_iter(names.map(|name| decoded(&decoded(&name[1]))));
        let is_plain = |name: &String| !name.contains(char::is_control) && !name.contains("..");
        names.iter().all(is_plain).then(|| JenkinsAddress {
            job_url: format!("{}{}", self.url, &parts[1]),
            names,
            build: parts.get(2).and_then(|number| number.as_str().parse().ok()),
        })
    }
}

/// The classic path for one of Blue Ocean's.
fn of_blue_ocean(path: &str) -> Option<String> {
    let parts =
        regex!(r"^blue/organizations/[^/]+/([^/]+)/detail/([^/]+)/(\d+)/").captures(path)?;
    let mut names = Vec::from_iter(parts[1].split("%2F").map(str::to_owned));
    // A job without branches has its own name in the branch's place.
    if names.last().is_none_or(|last| *last != parts[2]) {
        names.push(parts[2].replace("%2F", "%252F"));
    }
    Some(format!("job/{}/{}/", names.join("/job/"), &parts[3]))
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Checks the sites, and gives each its token. `JENKINS_TOKEN` serves only a lone site, so that it
/// never goes to another.
pub(super) fn with_tokens(
    mut sites: Vec<JenkinsSite>,
    variable: &impl Fn(&str) -> Option<String>,
) -> Result<Vec<JenkinsSite>> {
    let is_alone = sites.len() == 1;
    for site in &mut sites {
        let url = web_address(&site.url).context("the url of a [[jenkins]] site")?;
        ensure!(
            url.username().is_empty() && url.password().is_none(),
            "the url of a [[jenkins]] site must hold no user or password; use user and token_env"
        );
        site.url = format!("{}/", url[..url::Position::AfterPath].trim_end_matches('/'));
        ensure!(
            site.user.is_some() || site.token_env.is_none(),
            "the [[jenkins]] site {} has a token_env, but no user",
            site.url
        );
        ensure!(
            is_alone || site.user.is_none() || site.token_env.is_some(),
            "with several [[jenkins]] sites, {} needs a token_env of its own",
            site.url
        );
        site.token =
            site.user.as_ref().and_then(|_| variable(site.token_variable())).map(Secret::new);
    }
    Ok(sites)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_url(link: &str) -> Option<String> {
        let url = "https://ci.test/j/".to_owned();
        let site = JenkinsSite { url, user: None, token_env: None, token: None };
        Some(site.address_of(link)?.build_url()?.replace("https://ci.test/j/", ""))
    }

    #[test]
    fn each_page_of_a_build_leads_to_it() {
        for (path, expected) in [
            ("job/a/job/PR-3/12/display/redirect?page=tests", "job/a/job/PR-3/12/"),
            ("view/all/job/a/7", "job/a/7/"),
            ("job/a/label=gfx90a/7/console", "job/a/label=gfx90a/7/"),
            (
                "blue/organizations/jenkins/f%2Fa/detail/release%2F2/5/tests",
                "job/f/job/a/job/release%252F2/5/",
            ),
            ("blue/organizations/jenkins/a/detail/a/5/pipeline", "job/a/5/"),
        ] {
            assert_eq!(build_url(&format!("https://ci.test/j/{path}")).as_deref(), Some(expected));
        }
    }

    #[test]
    fn a_link_cannot_lead_off_the_site() {
        for link in [
            "https://ci.test.example/j/job/a/1/",
            "https://ci.test/jx/job/a/1/",
            "https://ci.test/j/job/../../job/a/1/",
            "https://ci.test/j/job/..%2F..%2Fscript/1/",
            "https://ci.test@other.test/j/job/a/1/",
            "http://ci.test/j/job/a/1/",
        ] {
            assert_eq!(build_url(link), None, "{link}");
        }
    }
}
