//! The ways in which a host may fail to apply patches that are right for a piped render. With a
//! folder, the real build shows those.

use super::draft::Draft;
use super::host::Host;
use super::operation::Operation;
use super::problem::Problem;
use crate::finding::Finding;
use crate::render::helm;
use crate::yaml::Cursor;

pub fn problems_in_render(drafts: &[Draft], render: &str, host: Host) -> Vec<Finding> {
    let (templates, mut cursor) = (helm::template_starts(render), Cursor::new(render));
    let problems = drafts.iter().filter_map(|draft| {
        let object = draft.object;
        let line = cursor.position(object.node.extent().start).line;
        let crd_file = helm::template_at(&templates, line).filter(|it| helm::is_crd_file(it));
        let problem = match (host, crd_file) {
            (Host::FluxHelmrelease, Some(file)) => Problem::InCrdsFolder(file.to_owned()),
            (Host::FluxHelmrelease, None) if object.annotation("helm.sh/hook").is_some() => {
                Problem::InHelmHook
            }
            (Host::FluxHelmrelease, None) => return None,
            _ if moves_conversion_service(draft) => Problem::MovesService,
            _ => return None,
        };
        Some(problem.into_finding(Some(object)))
    });
    problems.collect()
}

fn moves_conversion_service(draft: &Draft) -> bool {
    let conversion = draft.object.node.get("spec").get("conversion");
    let is_move = |it: &Operation| matches!(it, Operation::Move(it) if it.from.as_str().ends_with("/webhookClientConfig"));
    conversion
        .get("webhookClientConfig")
        .get("service")
        .exists()
        && draft.operations().any(is_move)
}
