//! The drop-down filters that many lists share.

use std::collections::BTreeSet;

use super::frame::Frame;
use crate::{
    app::LiveLane,
    model::Target,
    web::link::{Choice, Link},
};

impl Link {
    /// Project, branch, target, component and OS.
    pub fn lane_choices(&self, frame: &Frame<'_>, lanes: &[LiveLane]) -> Vec<Choice> {
        let is_in_project =
            |lane: &&LiveLane| self.get("project").is_none_or(|project| project == lane.project);
        let in_project = Vec::from_iter(lanes.iter().filter(is_in_project));
        let mut choices = vec![
            self.choice("project", "Project", lanes.iter().map(|lane| lane.project.as_str())),
            self.choice("branch", "Branch", in_project.iter().map(|lane| lane.branch.as_str())),
        ];
        choices.extend(self.place_choices(frame, &in_project));
        choices
    }

    /// Target, component and OS.
    pub fn place_choices(&self, frame: &Frame<'_>, lanes: &[&LiveLane]) -> Vec<Choice> {
        let targets = frame.in_order(lanes.iter().map(|lane| &lane.target));
        let mut choices = vec![self.choice("target", "Target", targets.iter().map(Target::as_str))];
        choices.extend(self.job_choices(lanes));
        choices
    }

    /// Component and OS. One that has nothing to choose between is left out.
    pub fn job_choices(&self, lanes: &[&LiveLane]) -> Vec<Choice> {
        let components = lanes.iter().flat_map(|lane| &lane.components).map(String::as_str);
        let systems = lanes.iter().map(|lane| lane.os.as_str());
        let choices = [
            self.choice("component", "Component", BTreeSet::from_iter(components)),
            self.choice("os", "OS", BTreeSet::from_iter(systems)),
        ];
        choices
            .into_iter()
            .filter(|choice| choice.options.len() > 1 || !choice.chosen.is_empty())
            .collect()
    }

    /// Repository and pool. The first is left out where each project has only one, and the second
    /// unless a link has set it.
    pub fn origin_choices(&self, lanes: &[LiveLane]) -> Vec<Choice> {
        let is_in_project =
            |lane: &&LiveLane| self.get("project").is_none_or(|project| project == lane.project);
        let places = lanes.iter().filter(is_in_project);
        let places =
            BTreeSet::from_iter(places.map(|lane| (&lane.project, lane.repository_name())));
        let projects = BTreeSet::from_iter(places.iter().map(|(project, _)| project));
        let mut choices = vec![self.choice("pool", "Pool", [])];
        if places.len() > projects.len() || self.get("repository").is_some() {
            let names = places.iter().map(|(_, repository)| *repository);
            choices.insert(0, self.choice("repository", "Repository", names));
        }
        choices
    }
}
