//! Each count that is a link opens a list of just that many, and no page repeats a link.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, stream};
use regex::Regex;
use scraper::{ElementRef, Selector};

use crate::{
    results::pages::crawl,
    support::{
        Sandbox,
        fixtures::{days_ago, junit},
        site::{Page, Site},
    },
};

fn number_in(text: &str) -> usize {
    let digits = text.split([' ', '–']).find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    digits.unwrap().replace(',', "").parse().unwrap()
}

/// Each link whose text is a count, with that count.
fn linked_counts(page: &Page) -> Vec<(String, usize)> {
    let is_count = Regex::new(r"^([Aa]ll )?\d[\d,]*( |$)").unwrap();
    // A commit's short hash may have only digits. A count so long would have commas.
    let is_something_else = Regex::new(r" ago$| shards$|^\d{7}").unwrap();
    let (links, bar_figure) =
        (Selector::parse("main a").unwrap(), Selector::parse("svg + b, .mark > b").unwrap());
    let count = |link: ElementRef<'_>| {
        let words = link.select(&bar_figure).next().unwrap_or(link).text().collect::<String>();
        let words = Vec::from_iter(words.split_whitespace()).join(" ");
        let address = link.attr("href")?.to_owned();
        // That chart counts tests, and says that it leads to their skips.
        if link.parent().and_then(ElementRef::wrap)?.text().any(|text| text.contains("a bar opens"))
        {
            return None;
        }
        (is_count.is_match(&words) && !is_something_else.is_match(&words))
            .then(|| (address, number_in(&words)))
    };
    page.html.select(&links).filter_map(count).collect()
}

/// The links that a page has more than once, with the same words. The subject of a row, or of a
/// sentence of the audit trail, is a link even if another row is about it too. So is each
/// cell of a matrix.
fn repeated_links(page: &Page) -> BTreeSet<(String, String)> {
    let mentions = "main a[href]:not(.test, .cause, #trail a, #matrix .open)";
    let links = page.links(mentions).into_iter().zip(page.texts(mentions));
    let mut seen = BTreeSet::new();
    links.filter(|link| !seen.insert(link.clone())).collect()
}

/// How many rows the list at an address has, on all of its pages.
async fn length_of(site: &Site, link: &str) -> usize {
    let (address, anchor) = link.split_once('#').unwrap_or((link, ""));
    let (path, query) = address.split_once('?').unwrap_or((address, ""));
    let rows = match (&Vec::from_iter(path.split('/'))[1..], anchor) {
        (["targets", _], "partial") => "#partial p",
        (["targets", _], _) if !query.contains("cause=") => {
            return sum_of(site, address, ".split > span a").await;
        }
        (["tickets", _, ..], "causes") => return sum_of(site, address, "#causes li > span").await,
        (["tickets", _, ..], "pulls") => "#pulls li",
        (["inbox"], _) => "a.cause",
        (["causes", _], _) => "#open tbody tr, #matrix .open",
        (["runs", _], _) if query.contains("show=reports") => "#reports tbody tr",
        (["parity"], _) => "#tests tbody tr",
        (["skips", _], _) => "#tests + .panel a.test",
        (["tickets" | "components"] | ["pipelines", _, "jobs"], _) => "tbody tr",
        (
            ["targets" | "runs" | "tickets", _, ..]
            | ["compare" | "skips"]
            | ["reviews", _, "tests"],
            _,
        ) => "td a.test",
        _ => panic!("no list is known at {link}"),
    };
    let last = site.page(&format!("{path}?{query}&page=9999")).await;
    let before = last.texts(".pager span").first().map_or(0, |range| number_in(range) - 1);
    let unnamed = last.texts("#unnamed").first().map_or(0, |text| number_in(text));
    before + last.texts(rows).len() + unnamed
}

/// For a list of groups, each of which has a count of its own.
async fn sum_of(site: &Site, first_page: &str, counts: &str) -> usize {
    let (mut sum, mut next) = (0, Some(first_page.to_owned()));
    while let Some(address) = next {
        let page = site.page(&address).await;
        sum += page.texts(counts).iter().map(|text| number_in(text)).sum::<usize>();
        next = page.links("a[rel=next]").pop();
    }
    sum
}

/// Returns how many counts it has followed.
async fn assert_counts_match_their_lists(site: &Site) -> usize {
    let mut origins = BTreeMap::new();
    let mut repeats = Vec::new();
    crawl(site, |path, page| {
        assert!(!page.texts("main a > code").contains(&String::new()), "{path} has an empty link");
        repeats.extend(repeated_links(page).into_iter().map(|link| format!("{path}: {link:?}")));
        origins.extend(linked_counts(page).into_iter().map(|count| (count, path.to_owned())));
    })
    .await;
    assert!(repeats.is_empty(), "these links are repeated:\n{}", repeats.join("\n"));
    let check = async |((link, count), origin): (&(String, usize), &String)| {
        let length = length_of(site, link).await;
        (length != *count).then(|| format!("{origin} says {count}, and {link} has {length}"))
    };
    let checked: Vec<_> = stream::iter(&origins).map(check).buffered(2).collect().await;
    let wrong = Vec::from_iter(checked.into_iter().flatten());
    assert!(wrong.is_empty(), "{} are wrong:\n{}", wrong.len(), wrong.join("\n"));
    origins.len()
}

#[tokio::test]
#[ignore = "slow"]
async fn every_linked_count_on_the_demo_matches_its_list() {
    let sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "demo --one-night").await;
    assert!(assert_counts_match_their_lists(&site).await > 500);
    site.stop().await;
}

#[tokio::test]
async fn a_chip_its_family_and_two_repositories_each_open_their_own_rows() {
    let sandbox = Sandbox::new().await;
    for (place, tests) in [
        ("--project p --target gfx1100 --repo acme/one", "a!"),
        ("--project p --target gfx110X --repo acme/one", "a! b!"),
        ("--project p --target gfx1100 --repo acme/two", "a! b! c!"),
        ("--project p --target gfx1100", "d!"),
        ("--project q --target gfx1100", "a! e!"),
        ("--project q --target cuda", "a!"),
    ] {
        for (days, tests) in [(2, "a b c d e"), (1, tests)] {
            sandbox.write("r.xml", junit(tests));
            sandbox.ok(&format!("import r.xml {place} --at {}", days_ago(days).to_rfc3339())).await;
        }
    }
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let inbox = site.page("/inbox?order=most-failures").await;
    let causes = inbox.values("[name=id]");
    site.submit("/inbox?target=gfx110X", &[("id", &causes[0]), ("ticket", "QA-1")]).await;
    site.submit("/inbox", &[("id", &causes[1]), ("snooze", "2999-01-01")]).await;
    assert!(assert_counts_match_their_lists(&site).await > 30);

    let overview = site.page("/").await;
    overview.row(&["acme/two", "3 new failures", "1 cause to triage"]);
    let both = site.page("/targets/gfx1100?project=p").await;
    assert_eq!(both.texts("[name=repository] option"), ["All", "acme/one", "acme/two", "imported"]);
    both.row(&["T::b", "acme/two"]);
    assert_eq!(site.page("/tickets?project=q").await.texts("td.number")[0], "1");
}
