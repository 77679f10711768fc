//! Builds each root once, and runs the engine on the files together with those builds.

use std::collections::HashSet;
use std::mem;

use anyhow::{Result, bail};
use typed_arena::Arena;

use super::charts::{self, ChartRoot};
use super::deployers::{self, Deployer};
use super::roots::{self, KustomizeRoot, NotBuilt};
use super::{outside, proof, unchecked};
use crate::cli::args::Render;
use crate::cli::files::{self, Changes, Template};
use crate::cli::inputs::{Inputs, join_errors, with_slashes};
use crate::engine::{self, Outcome, RunMode};
use crate::finding::Finding;
use crate::input::Input;
use crate::kubectl;
use crate::render::workspace::Workspace;
use crate::render::{Kustomize, Unavailable, in_parallel, is_kustomization};
use crate::settings::Settings;
use crate::source::{FileOrigin, InputFile, Rendered, Tree, paths};

pub struct Builds<'s> {
    settings: &'s Settings,
    render: Render,
    shows_progress: bool,
    /// `None` if it is not on `PATH`, or is not to be used.
    kustomize: Option<Kustomize>,
    kustomizations: Vec<KustomizeRoot>,
    charts: Vec<ChartRoot>,
    deployers: Vec<Deployer>,
}

impl<'s> Builds<'s> {
    /// Builds the roots among the named paths. `inputs` gains the files that those are built from.
    pub fn new(
        inputs: &mut Inputs,
        settings: &'s Settings,
        render: Render,
        shows_progress: bool,
    ) -> Result<Self> {
        // A mistyped time limit would otherwise pass as a build that fails, which is only a note.
        Workspace::time_limit(render == Render::All)?;
        let version = settings.cluster.version.map(|it| it.to_string());
        let mut builds = Self {
            settings,
            render,
            shows_progress,
            kustomize: Kustomize::find(render == Render::All, version)
                .filter(|_| render != Render::None),
            kustomizations: Vec::new(),
            charts: Vec::new(),
            deployers: Vec::new(),
        };
        builds.deployers = builds.read_deployers(&inputs.files, inputs)?;
        let named = inputs.files.iter().filter(|it| it.origin.is_named());
        let roots = roots::find(named, &builds.deployers, inputs, render);
        builds.add(roots, inputs)?;
        // An overlay may patch a HelmRelease's values, or bring one in from outside the paths.
        if builds.count() > 0 {
            let built = builds.read_deployers(&inputs.files, inputs)?;
            builds.deployers = deployers::with_charts_of(mem::take(&mut builds.deployers), built);
        }
        if render == Render::All {
            builds.charts = charts::render_all(
                &builds.deployers,
                &builds.kustomizations,
                inputs,
                settings,
                shows_progress,
            )?;
        }
        Ok(builds)
    }

    /// Runs the engine. Unless `mode` only checks, each edit is proved against the real builds.
    pub fn mend(
        &mut self,
        inputs: &mut Inputs,
        mode: RunMode,
    ) -> Result<(Outcome, Changes, Vec<Template>)> {
        // The second run need not ask a live cluster what the first has learnt.
        let mut settings = self.settings.outside_resource_list()?.clone();
        let first = self.run(inputs, &mut settings, mode, false)?;
        if !first
            .0
            .findings
            .iter()
            .any(|it| it.explanation.action.is_some())
        {
            return Ok(first);
        }
        let edits = !matches!(mode, RunMode::Check { .. });
        let has_more = self.add_outside_roots(inputs, edits)?;
        let is_provable = edits && self.kustomizations.iter().any(|it| it.build.is_ok());
        if has_more || is_provable {
            self.run(inputs, &mut settings, mode, is_provable)
        } else {
            Ok(first)
        }
    }

    /// Calls `read` with the objects that the rules would see. Also returns the skipped templates.
    pub fn with_input<R>(
        &self,
        inputs: &Inputs,
        read: impl for<'a> FnOnce(&'a Input<'a>) -> R,
    ) -> Result<(R, Vec<Template>)> {
        let (tree, builds) = self.tree(inputs);
        let result = files::with_builds(&inputs.files, &builds, |sources, _| {
            Ok(read(&Input::read(sources, &tree, &Arena::new())))
        });
        result.map_err(|errors| join_errors(&errors))
    }

    /// The findings on what is deployed and was not checked, or not proved.
    pub fn unchecked(&self, inputs: &Inputs) -> Vec<Finding> {
        let mut findings = unchecked::roots(&self.kustomizations, inputs, self.settings);
        findings.extend(unchecked::deployers(
            &self.deployers,
            self.render,
            inputs,
            self.settings,
        ));
        findings
    }

    /// How many roots among the named paths were built.
    pub fn count(&self) -> usize {
        self.kustomizations
            .iter()
            .filter(|it| it.root.is_built && it.root.is_named)
            .count()
            + self.charts.len()
    }

    /// Takes the charts that were rendered out of those that `inputs` counts as skipped, and returns
    /// the number of their templates.
    pub fn take_rendered_charts(&self, inputs: &mut Inputs) -> usize {
        let is_rendered = |folder: &_| {
            charts::is_rendered(
                folder,
                self.charts.iter().map(|it| &it.chart),
                &self.kustomizations,
            )
        };
        let rendered = inputs.skipped.charts.extract_if(.., |folder, _| {
            self.render == Render::All && is_rendered(folder)
        });
        rendered.map(|(_, templates)| templates.len()).sum()
    }

    /// `check` must stay quick, so it only looks at the kustomizations above the named paths.
    fn add_outside_roots(&mut self, inputs: &mut Inputs, searches: bool) -> Result<bool> {
        let above = || {
            inputs
                .files
                .iter()
                .filter(|it| it.origin == FileOrigin::Context)
                .cloned()
                .collect()
        };
        let mut files: Vec<_> = if searches {
            outside::files(inputs)
        } else {
            above()
        };
        for file in &mut files {
            file.origin = FileOrigin::InDirectory;
        }
        // Nobody asked about these files, so one that cannot be parsed does not stop the command.
        files.retain(files::is_readable);
        let deployers = Self {
            kustomizations: Vec::new(),
            charts: Vec::new(),
            deployers: Vec::new(),
            kustomize: None,
            ..*self
        }
        .read_deployers(&files, inputs)?;
        // Only a scan shows which of these roots use the named files, so none may be skipped.
        let mut roots = roots::find(files.iter(), &deployers, inputs, Render::Local);
        let known = self.kustomizations.iter().flat_map(|it| &it.reads.configs);
        let known = known.filter(|it| is_kustomization(it));
        let known: HashSet<_> = known.filter_map(|it| it.parent()).collect();
        roots.retain(|it| {
            let is_known = it.root.deployed_by.is_none() && known.contains(&*it.job.folder);
            let mut named = inputs
                .files
                .iter()
                .zip(&inputs.paths)
                .filter(|(file, _)| file.origin.is_named());
            !is_known && named.any(|(_, path)| it.reads.may_read(path))
        });
        for outside in &mut roots {
            outside.root.is_named = false;
        }
        let has_more = !roots.is_empty();
        self.add(roots, inputs)?;
        Ok(has_more)
    }

    fn add(&mut self, mut roots: Vec<KustomizeRoot>, inputs: &mut Inputs) -> Result<()> {
        let builds = in_parallel(
            "Building",
            self.shows_progress && self.kustomize.is_some(),
            &roots,
            |it| self.build(it),
        );
        for (root, build) in roots.iter_mut().zip(builds) {
            if !matches!(root.build, Err(NotBuilt::Failed(_))) {
                root.build = build;
            }
            root.root.is_built = root.build.is_ok();
            let name = &root.root.name;
            match &root.build {
                _ if self.render != Render::All || !root.root.is_named => {}
                Err(NotBuilt::NoKustomize) => bail!(
                    "cannot build {name}: neither kustomize nor kubectl is on PATH. Install one, or leave out `--render all`."
                ),
                Err(NotBuilt::Failed(error)) => bail!("cannot build {name}: {error:#}"),
                _ => {}
            }
            let origin = if root.root.is_built && root.root.is_named {
                FileOrigin::Dependency
            } else {
                FileOrigin::Context
            };
            let deployer = root.root.deployed_by.iter().map(|it| it.path.as_ref());
            for path in root.reads.configs.iter().map(AsRef::as_ref).chain(deployer) {
                inputs.add_listed(path, Some(origin));
            }
            for path in &root.reads.resources {
                inputs.add_listed(path, root.root.is_built.then_some(origin));
            }
        }
        self.kustomizations.extend(roots);
        Ok(())
    }

    fn build(&self, root: &KustomizeRoot) -> Result<Rendered, NotBuilt> {
        let is_unavailable = |(.., why): &(_, _, Unavailable)| {
            self.render != Render::All || *why == Unavailable::Plugin
        };
        match &self.kustomize {
            _ if self.render == Render::None || matches!(root.build, Err(NotBuilt::Failed(_))) => {
                Err(NotBuilt::NotAsked)
            }
            _ if root.reads.unavailable.iter().any(is_unavailable) => Err(NotBuilt::Unavailable),
            Some(kustomize) => kustomize
                .build(&root.job, &root.reads, &[])
                .map_err(NotBuilt::Failed),
            None => Err(NotBuilt::NoKustomize),
        }
    }

    fn run(
        &self,
        inputs: &Inputs,
        settings: &mut Settings,
        mode: RunMode,
        proves: bool,
    ) -> Result<(Outcome, Changes, Vec<Template>)> {
        let (mut tree, builds) = self.tree(inputs);
        let result = files::with_builds(&inputs.files, &builds, |sources, texts| {
            kubectl::read_objects(settings, sources, &tree)?;
            let outcome = match self.kustomize.as_ref().filter(|_| proves) {
                Some(kustomize) => {
                    let (roots, shows_progress) = (&self.kustomizations, self.shows_progress);
                    proof::Proof {
                        kustomize,
                        roots,
                        paths: &inputs.paths,
                        texts,
                        settings,
                        mode,
                        shows_progress,
                    }
                    .run(sources, &mut tree)?
                }
                None => engine::run_on_tree(sources, &tree, settings, mode)?,
            };
            Ok((outcome, files::changes(sources, texts)))
        });
        let ((outcome, changes), templates) = result.map_err(|errors| join_errors(&errors))?;
        Ok((outcome, changes, templates))
    }

    fn read_deployers(&self, files: &[InputFile], inputs: &Inputs) -> Result<Vec<Deployer>> {
        if !files.iter().any(|it| deployers::may_be_in(&it.bytes)) {
            return Ok(Vec::new());
        }
        let (tree, builds) = self.tree(inputs);
        let found = files::with_builds(files, &builds, |sources, _| {
            Ok(deployers::all(sources, &tree, inputs, self.settings))
        });
        Ok(found.map_err(|errors| join_errors(&errors))?.0)
    }

    /// What the engine is told, and the builds, each with the position of its root.
    fn tree(&self, inputs: &Inputs) -> (Tree, Vec<(usize, &Rendered)>) {
        let kustomizations = self
            .kustomizations
            .iter()
            .map(|it| (&it.root, it.build.as_ref().ok()));
        let all = kustomizations.chain(self.charts.iter().map(|it| (&it.root, Some(&it.build))));
        let links = self.kustomizations.iter().flat_map(|it| &it.reads.links);
        let tree = Tree {
            roots: all.clone().map(|(root, _)| root.clone()).collect(),
            current_folder: paths::as_prefix(&with_slashes(&inputs.here)),
            real_paths: links
                .map(|(listed, real)| (with_slashes(listed), with_slashes(real)))
                .collect(),
            ..Tree::default()
        };
        (
            tree,
            all.enumerate()
                .filter_map(|(index, (_, build))| Some((index, build?)))
                .collect(),
        )
    }
}
