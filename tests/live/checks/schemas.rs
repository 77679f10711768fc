//! Our judgement of a schema against the server's, and our cures against both.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Check, Needs};
use crate::harness::discovery::STRICT_DRY_RUN;
use crate::harness::mend::{Mended, mend, yaml};
use crate::harness::outcome::Outcome;
use crate::harness::server::Server;
use crate::harness::widgets::Widgets;
use crate::harness::{api, schemas};
use crate::support;

pub const CHECKS: &[Check] = &[
    Check {
        name: "schemas",
        claim: "A v1 schema gets a warning exactly when it is refused, before and after the repair, and \
            a migrated one is never refused",
        minors: &[34],
        needs: Needs::AnyServer,
        run: agree,
    },
    Check {
        name: "patterns",
        claim: "A generated `pattern` gets a warning exactly when Go cannot compile it",
        minors: &[34],
        needs: Needs::AnyServer,
        run: patterns,
    },
];

/// The pieces of generated patterns, between spaces.
const SYNTAX: &str = r"a b z 0 7 é . ^ $ | | ( ( ) ) ) [ [ ] ] ] [^ - - * + ? { } , {2} {0} {40} {30,} {3,2} {1,1000} (? (?: (?i) (?P<a> (?< > = : i \ \d \b \z \Q \E \p \pL \p{Han} \x \x4 \x{41} \1 \n [: :] [:alpha:]";

/// The server names every pattern of a CRD that it refuses.
fn patterns(server: &Server) {
    let (pieces, mut rng): (Vec<_>, _) = (SYNTAX.split(' ').collect(), Rng::with_seed(0));
    let mut refused = 0;
    for _ in 0..40 {
        let mut pattern = || {
            (0..rng.usize(1..8))
                .map(|_| pieces[rng.usize(..pieces.len())])
                .collect()
        };
        let patterns: Vec<String> = (0..100).map(|_| pattern()).collect();
        let fields = patterns.iter().enumerate().map(|(index, it)| {
            (
                format!("p{index}"),
                json!({"type": "string", "pattern": it}),
            )
        });
        let root = json!({"type": "object", "properties": fields.collect::<Value>()});
        let crd = Widgets::v1("patterns").with("/spec/versions/0/schema/openAPIV3Schema", root);
        let said = dry_run(server, &crd.0).unwrap_err();
        let mended = Mended::targeting(server.version, &[], &crd.yaml());
        for (index, pattern) in patterns.iter().enumerate() {
            let is_refused = said.contains(&format!("[p{index}].pattern"));
            let field = format!(".p{index}.pattern");
            let is_reported = mended
                .findings
                .iter()
                .flat_map(|it| &it.field)
                .any(|it| it.ends_with(&field));
            assert_eq!(is_reported, is_refused, "{pattern}");
            refused += usize::from(is_refused);
        }
    }
    assert!((1000..3000).contains(&refused), "{refused} of 4000");
}

fn agree(server: &Server) {
    let listed = support::documents(include_str!("keywords.yaml")).remove(0);
    let list = |key| listed[key].as_array().unwrap().iter().cloned();
    let patterns = list("patterns").map(|it| json!({"type": "string", "pattern": it}));
    let fields = list("fields").chain(patterns);
    let roots = fields.map(|it| json!({"type": "object", "properties": {"spec": it}}));
    let generated = (0..50).map(|seed| schemas::old_root(&mut Rng::with_seed(seed)));
    let roots: Vec<_> = roots.chain(list("roots")).chain(generated).collect();

    let crds = |make: fn(&str) -> Widgets, pointer: &str, preserves: bool| {
        let crds = roots.iter().enumerate().flat_map(|(index, root)| {
            let crd = make(&format!("schema{index}")).with(pointer, root.clone());
            let crd = crd.with("/spec/preserveUnknownFields", preserves);
            let status = crd.clone().with(
                "/metadata/name",
                format!("widgets.status{index}.example.com"),
            );
            let status = status.with("/spec/group", format!("status{index}.example.com"));
            [
                crd.0,
                status
                    .with("/spec/versions/0/subresources/status", json!({}))
                    .0,
            ]
        });
        yaml(&crds.collect::<Vec<_>>())
    };
    let mut disagreements = Vec::new();
    for (preserves, flags) in [
        (false, &[][..]),
        (true, &[]),
        (true, &["--unknown-fields=prune"]),
    ] {
        let v1 = crds(
            Widgets::v1,
            "/spec/versions/0/schema/openAPIV3Schema",
            preserves,
        );
        let mended = Mended::targeting(server.version, flags, &v1);
        for crd in support::documents(&mended.text) {
            let mut own = mended
                .findings
                .iter()
                .filter(|it| it.object["name"] == crd["metadata"]["name"]);
            let verdict = dry_run(server, &crd);
            if verdict.is_err() != own.any(|it| it.code == "schema-refused") {
                disagreements.push(format!("{}: {verdict:?}", crd["spec"]["versions"][0]));
            }
        }
        let v1beta1 = crds(
            Widgets::v1beta1,
            "/spec/validation/openAPIV3Schema",
            preserves,
        );
        for crd in support::documents(&mend(server.version, flags, &v1beta1)) {
            let refusal = dry_run(server, &crd).err();
            disagreements
                .extend(refusal.map(|it| format!("migrated {}: {it}", crd["spec"]["versions"][0])));
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

fn dry_run(server: &Server, crd: &Value) -> Outcome {
    let path = format!("{}{STRICT_DRY_RUN}", api::collection(crd));
    server.api.post(&path, crd).map(drop)
}
