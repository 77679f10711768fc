//! `krm-mend owners`: finds an operator's owners on a cluster, and prints them as a config.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::args::OwnersArgs;
use super::inputs::Inputs;
use super::options::Options;
use super::skipped_files;
use super::tree::Builds;
use crate::cluster::live::{LiveCluster, group_of};
use crate::finding::Verbosity;
use crate::input::Input;
use crate::k8s::names::is_dns_name;
use crate::k8s::rbac::RbacGraph;
use crate::kubectl;
use crate::owners::{self, Attribution, Child, Controller};
use crate::system::io;
use crate::text::{MOST_LISTED, count, join_truncated, printable};

/// With roles in more namespaces than this, one list of the whole cluster is quicker.
const MOST_NAMESPACES: usize = 8;

const NOT_YET_USED: &str = "An owner that the operator has not used on this cluster is not seen. \
    Try each of the operator's features there first, or keep guessing: remove `inferOwners: none`.";
const NONE_SEEN: &str = "An owner is seen only once the operator has used it. Create one of the \
    operator's custom resources, wait for the objects that the operator makes, and run again.";

/// What the cluster showed.
struct Survey {
    attribution: Attribution,
    /// The server's message for each read that it refused.
    refusals: BTreeSet<String>,
}

/// Returns whether an owner was seen.
pub fn run(args: &OwnersArgs, options: &Options) -> Result<bool> {
    let mut inputs = Inputs::gather_or_stdin(&args.paths, &args.exclude)?;
    let settings = options.settings()?;
    let is_quiet = options.verbosity() == Verbosity::Quiet;
    let live = settings.cluster.live.clone();
    let mut cluster = Arc::unwrap_or_clone(live.expect("`owners` always has a context"));
    let builds = Builds::new(&mut inputs, &settings, args.render, !is_quiet)?;
    let (survey, templates) = builds.with_input(&inputs, |input| survey(input, &mut cluster))?;
    options.print_findings(&builds.unchecked(&inputs))?;
    builds.take_rendered_charts(&mut inputs);
    options.print_findings(&skipped_files::templates(&inputs, &templates, &settings))?;
    options.print_findings(&skipped_files::charts(&inputs, &settings))?;

    let survey = survey?;
    let (owners, context) = (&survey.attribution.owners, &cluster.context);
    let mut lines = warnings(&survey);
    lines.push(if owners.is_empty() {
        format!("error: The cluster of the context {context} shows no owner. {NONE_SEEN}")
    } else {
        let found = count(owners.len(), "owner");
        format!("Found {found} on the cluster of the context {context}. {NOT_YET_USED}")
    });
    if !owners.is_empty() {
        io::print(owners::config(owners))?;
    }
    if !is_quiet || owners.is_empty() {
        io::eprint_lines(lines.iter().map(|it| printable(it)))?;
    }
    Ok(!owners.is_empty())
}

fn survey<'a>(input: &'a Input<'a>, cluster: &mut LiveCluster) -> Result<Survey> {
    let environments = input.environments();
    let graphs = environments.iter().map(RbacGraph::new).collect_vec();
    let pairs = environments.iter().zip(&graphs);
    let mut controllers = pairs
        .flat_map(|(environment, graph)| Controller::all(environment, graph))
        .collect_vec();
    ensure!(
        !controllers.is_empty(),
        "the manifests bind no role to a ServiceAccount. Name the files with the operator's RBAC."
    );
    if cluster.apis.is_none() {
        let reasons = cluster.refusals.iter().map(|it| &it.reason).join("; ");
        bail!("cannot list the cluster's APIs: {}", printable(&reasons));
    }
    if controllers.iter().any(Controller::has_unknown_namespace) {
        let accounts = kubectl::account_namespaces(cluster)?;
        for controller in &mut controllers {
            controller.locate(&accounts);
        }
    }

    kubectl::read_resources(cluster, |group| {
        controllers.iter().any(|it| it.uses_group(group))
    })?;
    let (children, mut refusals) = list_children(cluster, &controllers)?;
    let references = children.iter().flat_map(|it| &it.owner_references);
    let groups: HashSet<_> = references.map(|it| group_of(&it.api_version)).collect();
    kubectl::read_resources(cluster, |group| groups.contains(group))?;
    refusals.extend(cluster.refusals.iter().map(|it| it.reason.clone()));
    let apis = cluster.apis.as_ref().context("the APIs are not known")?;
    Ok(Survey {
        attribution: Attribution::new(&controllers, &children, apis),
        refusals,
    })
}

/// Lists the whole cluster if a controller may write anywhere. Otherwise, or if the user may not do
/// that, lists the controllers' own namespaces.
fn list_children(
    cluster: &LiveCluster,
    controllers: &[Controller],
) -> Result<(Vec<Child>, BTreeSet<String>)> {
    let resources = |with_cluster_scoped| {
        let apis = cluster.apis.iter();
        let written = apis.flat_map(|it| Controller::written_resources(controllers, it));
        let wanted = written.filter(|(_, is_namespaced)| *is_namespaced || with_cluster_scoped);
        wanted.map(|(name, _)| name).collect_vec()
    };
    let namespaces = controllers.iter().flat_map(Controller::namespaces);
    let mut namespaces: BTreeSet<_> = namespaces.filter(|it| is_dns_name(it)).collect();

    let (mut children, mut refusals) = (Vec::new(), Vec::new());
    if namespaces.len() > MOST_NAMESPACES || controllers.iter().any(Controller::may_write_anywhere)
    {
        (children, refusals) = kubectl::children(cluster, &resources(true), None)?;
        if refusals.is_empty() {
            return Ok((children, BTreeSet::new()));
        }
        namespaces.insert(&cluster.default_namespace);
    }
    for namespace in namespaces.into_iter().take(MOST_NAMESPACES + 1) {
        let (more, refused) = kubectl::children(cluster, &resources(false), Some(namespace))?;
        children.extend(more);
        refusals.extend(refused);
    }
    Ok((children, refusals.into_iter().collect()))
}

fn warnings(survey: &Survey) -> Vec<String> {
    let refused = survey.refusals.iter().take(MOST_LISTED);
    let mut lines = refused
        .map(|it| format!("warning: An owner may be missing, because a read was refused: {it}"))
        .collect_vec();
    if let more @ 1.. = survey.refusals.len().saturating_sub(MOST_LISTED) {
        lines.push(format!("warning: {more} more reads were refused."));
    }
    lines.extend(survey.attribution.left_out.iter().map(|(entry, found)| {
        let managers = join_truncated(found.managers.iter().map(|it| format!("{it:?}")));
        let manager = if managers.is_empty() {
            String::new()
        } else {
            format!(" (field manager {managers})")
        };
        format!(
            "note: Left out {entry}, the owner of {}, which another program seems to have made{manager}. \
             If that is this operator, add the entry to `owners`.",
            found.examples()
        )
    }));
    lines
}
