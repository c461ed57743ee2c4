//! The one navigation: a few sections, each with the pages that belong together.

pub struct Entry {
    pub path: &'static str,
    pub name: &'static str,
}

/// It opens at its first page, and has that page's name.
pub struct Section {
    pub pages: &'static [Entry],
}

impl Section {
    pub fn first(&self) -> &'static Entry {
        &self.pages[0]
    }

    pub fn has(&self, path: &str) -> bool {
        self.pages.iter().any(|page| page.path == path)
    }
}

const fn entry(path: &'static str, name: &'static str) -> Entry {
    Entry { path, name }
}

/// For the daily work.
pub const MAIN: [Section; 7] = [
    Section {
        pages: &[
            entry("/", "Overview"),
            entry("/targets", "Targets"),
            entry("/components", "Components"),
        ],
    },
    Section {
        pages: &[
            entry("/inbox", "Inbox"),
            entry("/jobs", "Job failures"),
            entry("/tickets", "Tickets"),
        ],
    },
    Section { pages: &[entry("/mine", "Mine")] },
    Section {
        pages: &[
            entry("/pipelines", "Pipelines"),
            entry("/runners", "Machines"),
            entry("/slow", "Slow tests and jobs"),
            entry("/runs", "Runs"),
            entry("/compare", "Compare runs"),
        ],
    },
    Section { pages: &[entry("/pulls", "Pull requests"), entry("/backports", "Backports")] },
    Section { pages: &[entry("/skips", "Skips")] },
    Section { pages: &[entry("/reviews", "Reviews"), entry("/parity", "Parity with CUDA")] },
];

/// About gfxtriage itself.
pub const ASIDE: [Section; 2] = [
    Section { pages: &[entry("/status", "Status"), entry("/audit", "Audit trail")] },
    Section { pages: &[entry("/help", "Help")] },
];

/// The pages of the section that has this one, if there is a choice.
pub fn neighbours(path: &str) -> &'static [Entry] {
    let section = MAIN.iter().chain(&ASIDE).find(|section| section.has(path));
    section.map(|section| section.pages).filter(|pages| pages.len() > 1).unwrap_or_default()
}
