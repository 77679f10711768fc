//! Builds a folder with the real kustomize, for `check` and `fix`.
//!
//! kustomize says where each object came from only if the top kustomization asks for that. The
//! user's files are never written, so the top one is a wrapper in a temporary folder:
//!
//! ```yaml
//! resources: [../../home/me/overlays/prod]
//! buildMetadata: [originAnnotations]
//! ```
//!
//! If a file has to change for the build, the wrapper lists a copy of the folder instead.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use pathdiff::diff_paths;
use serde_json::{Value, json};

use super::failure::{self, with_relative_paths};
use super::flux_options;
use super::kustomization_file::KustomizationFile;
use super::kustomize_inputs::kustomization_in;
use super::origins::join;
use super::render_inputs::path_in_copy;
use super::root::{Options, Root, RootInputs, Unavailable, argocd_block};
use super::workspace::{Tool, Workspace};
use crate::kustomize::KUSTOMIZATION_NAMES;
use crate::source::{Origin, Rendered};
use crate::system::io::{cannot, error_at};
use crate::yaml::Stream;

#[derive(Debug)]
pub struct Kustomize {
    /// kustomize, or kubectl.
    pub(super) tool: Tool,
    allow_network: bool,
    /// The Kubernetes version for `helmCharts`.
    kube_version: Option<String>,
}

impl Kustomize {
    /// `kustomize` on `PATH`, or else `kubectl kustomize`. No process is run.
    pub fn find(allow_network: bool, kube_version: Option<String>) -> Option<Self> {
        let mut tools = [Tool::Kustomize, Tool::Kubectl].into_iter();
        let tool = tools.find(|it| it.is_on_path())?;
        Some(Self {
            tool,
            allow_network,
            kube_version,
        })
    }

    pub fn allows_network(&self) -> bool {
        self.allow_network
    }

    /// Builds `root`, whose scan gave `inputs`. Each of `edits` replaces the content of a canonical
    /// file, in a private copy. An edit must not add an entry to a kustomization, which the scan
    /// would not have seen.
    pub fn build(
        &self,
        root: &Root,
        inputs: &RootInputs,
        edits: &[(&Path, &[u8])],
    ) -> Result<Rendered> {
        self.try_build(root, inputs, edits)
            .map_err(|it| with_relative_paths(&it))
    }

    fn try_build(
        &self,
        root: &Root,
        inputs: &RootInputs,
        edits: &[(&Path, &[u8])],
    ) -> Result<Rendered> {
        self.refuse_unavailable(inputs)?;
        let workspace = Workspace::with_time_limit(self.allow_network)?;
        let has_options = !inputs.components.is_empty()
            || match &root.options {
                Options::None => false,
                // Flux accepts an empty kustomization, and kustomize does so once it is rewritten.
                Options::Flux(_) if inputs.resources.is_empty() => true,
                Options::Flux(spec) => flux_options::changes_kustomization(spec)?,
                Options::ArgoCd(options) => options.as_object().is_some_and(|it| !it.is_empty()),
            };
        let rewrites_kustomization = has_options || inputs.generated_resources.is_some();
        // kustomize reports a cycle if a base's folder contains the wrapper.
        let mut folders = inputs.configs.iter().filter_map(|it| it.parent());
        let contains_wrapper = folders.any(|it| workspace.path().starts_with(it));
        let is_copied = rewrites_kustomization
            || contains_wrapper
            || inputs.needs(Unavailable::HelmChart)
            || edits.iter().any(|(file, _)| inputs.may_read(file));

        let mut folder = root.folder.clone();
        if is_copied {
            copy_with_edits(&workspace, inputs, edits)?;
            folder = path_in_copy(&workspace.checkout(), &root.folder);
        }
        if rewrites_kustomization {
            self.apply_options(&workspace, &folder, root, inputs)?;
        }
        save_wrapper(&workspace, &folder, &root.options)?;
        let text = self.run(&workspace, root, inputs)?;

        let absolute = |path: &str| {
            let from_root = diff_paths(join(workspace.path(), path), &folder);
            join(&root.folder, from_root.unwrap_or_default())
        };
        let top =
            kustomization_in(&root.folder).map_or(root.folder.clone(), |it| root.folder.join(it));
        let stream = Stream::parse(&text).context("cannot read the output of kustomize")?;
        let origins = stream.roots().map(|object| {
            let origin = inputs
                .origins
                .origin_of(object, absolute, &inputs.resources);
            origin.unwrap_or_else(|| Origin::Other(top.to_string_lossy().into_owned()))
        });
        let origins = origins.collect();
        drop(stream);
        Ok(Rendered { text, origins })
    }

    fn refuse_unavailable(&self, inputs: &RootInputs) -> Result<()> {
        for (file, entry, why) in &inputs.unavailable {
            let problem = match why {
                Unavailable::Remote | Unavailable::HelmChart if self.allow_network => continue,
                Unavailable::Remote => format!("{entry} needs the network."),
                Unavailable::HelmChart => format!("the chart {entry} needs Helm."),
                Unavailable::Missing => format!("{entry} is neither a file nor a kustomization."),
                Unavailable::Plugin => format!("{entry} needs a plugin, and krm-mend runs none."),
            };
            return Err(error_at(&file.to_string_lossy(), &problem));
        }
        Ok(())
    }

    /// Writes the deployer's options into the kustomization in `copy`.
    fn apply_options(
        &self,
        workspace: &Workspace,
        copy: &Path,
        root: &Root,
        inputs: &RootInputs,
    ) -> Result<()> {
        let name = kustomization_in(copy).unwrap_or(KUSTOMIZATION_NAMES[0]);
        let file = copy.join(name);
        let mut kustomization = KustomizationFile::default();
        if let Some(resources) = &inputs.generated_resources {
            fs::create_dir_all(copy).with_context(|| cannot("create", copy))?;
            *kustomization.field("resources") = json!(resources);
        } else {
            kustomization = KustomizationFile::read(&file, name)?;
        }
        match &root.options {
            Options::None => {}
            Options::Flux(spec) => flux_options::apply(spec, &mut kustomization)?,
            Options::ArgoCd(options) => {
                let block = argocd_block(options)?;
                for command in block.edits(String::clone)? {
                    ensure!(
                        matches!(self.tool, Tool::Kustomize),
                        "the Application's `kustomize` options need `kustomize edit`, which \
                         kubectl does not have. Install kustomize."
                    );
                    workspace.run_quietly(&command, copy)?;
                }
                kustomization = KustomizationFile::read(&file, name)?;
                kustomization.append("patches", block.patches.iter().map(|it| json!(it)))?;
            }
        }
        let components = kustomization.list("components")?;
        for component in inputs.components.iter().map(|it| json!(it)) {
            // Argo CD skips a component that is listed already, and Flux does not.
            if matches!(root.options, Options::Flux(_)) || !components.contains(&component) {
                components.push(component);
            }
        }
        // The file may be a symlink to one that another folder shares.
        fs::remove_file(&file).ok();
        fs::write(&file, kustomization.to_yaml()).with_context(|| cannot("write", &file))
    }

    /// Builds the wrapper.
    fn run(&self, workspace: &Workspace, root: &Root, inputs: &RootInputs) -> Result<String> {
        let verb = if matches!(self.tool, Tool::Kubectl) {
            "kustomize"
        } else {
            "build"
        };
        let mut words = vec![
            verb.to_owned(),
            "--load-restrictor=LoadRestrictionsNone".into(),
        ];
        // A remote base may have charts too.
        if inputs.needs(Unavailable::HelmChart) || inputs.needs(Unavailable::Remote) {
            words.push("--enable-helm".into());
            words.extend(
                self.kube_version
                    .iter()
                    .map(|it| format!("--helm-kube-version={it}")),
            );
        }
        let invocation = self.tool.invoke(words, ["."], "");
        let output = workspace.output(&invocation, workspace.path())?;
        let stderr = output.stderr_if_failed().unwrap_or_default();
        if ["unknown flag: --", r#"unknown field "buildMetadata""#]
            .iter()
            .any(|it| stderr.contains(it))
        {
            bail!(
                "{} is too old to build this. Install kustomize 5.3 or later.",
                self.tool
            );
        }
        if let Some(stderr) = output.stderr_if_failed() {
            bail!(failure::of_kustomize(stderr, &root.folder));
        }
        let stdout = output.into_stdout_quietly()?;
        String::from_utf8(stdout)
            .ok()
            .context("the output of kustomize is not UTF-8.")
    }
}

fn copy_with_edits(
    workspace: &Workspace,
    inputs: &RootInputs,
    edits: &[(&Path, &[u8])],
) -> Result<()> {
    if let Some(home) = inputs.absolute_chart_homes.first() {
        let problem = "kustomize would pull a chart into this folder. Make `chartHome` relative.";
        return Err(error_at(&home.to_string_lossy(), problem));
    }
    let checkout = workspace.checkout();
    inputs.files.copy_to(&checkout)?;
    for (file, bytes) in edits.iter().filter(|(file, _)| inputs.may_read(file)) {
        if inputs.absolute.contains(*file) {
            let problem = "a kustomization lists this file by an absolute path, so an edit cannot \
                           be tried on a copy. Make the path relative.";
            return Err(error_at(&file.to_string_lossy(), problem));
        }
        let copy = path_in_copy(&checkout, file);
        fs::write(&copy, bytes).with_context(|| cannot("write a copy of", file))?;
    }
    Ok(())
}

/// Writes the wrapper of `folder` in the workspace.
fn save_wrapper(workspace: &Workspace, folder: &Path, options: &Options) -> Result<()> {
    let name = kustomization_in(folder).unwrap_or(KUSTOMIZATION_NAMES[0]);
    let mut listed = KustomizationFile::read(&folder.join(name), name)?;
    let entry: PathBuf = diff_paths(folder, workspace.path()).unwrap_or_default();
    let entry = format!("./{}", entry.to_string_lossy());

    let mut wrapper = KustomizationFile::default();
    let is_component = listed.field("kind") == "Component";
    *wrapper.field(if is_component {
        "components"
    } else {
        "resources"
    }) = json!([entry]);
    // kustomize reads these two fields only from the top kustomization.
    for key in ["buildMetadata", "sortOptions"] {
        if !listed.field(key).is_null() {
            *wrapper.field(key) = listed.field(key).take();
        }
    }
    wrapper.append("buildMetadata", [json!("originAnnotations")])?;
    if let Options::Flux(spec) = options {
        let transformers = flux_options::common_metadata(spec);
        wrapper.append("transformers", transformers.into_iter().map(Value::from))?;
    }
    workspace.save(KUSTOMIZATION_NAMES[0], &wrapper.to_yaml())?;
    Ok(())
}
