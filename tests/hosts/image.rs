//! The function image: read by crane, and run in its own root by the stand-in `docker`.

use serde_json::json;

use crate::authorizer::items;
use crate::build::{image, load_image};
use crate::sandbox::Sandbox;
use crate::support::{documents, run};
use crate::widgets::assert_repaired;

#[test]
fn the_image_holds_only_the_binary_and_a_name_for_its_user() {
    let sandbox = Sandbox::new();
    let mut export = sandbox.shell(r#"crane export - - < "$0" | tar -tv --numeric-owner"#);
    let list = run(export.arg(image()), "").exits(0);
    let files: Vec<_> = list
        .text()
        .lines()
        .filter(|line| !line.starts_with("drwxr-xr-x 0/0"))
        .map(|line| line.split_whitespace().collect::<Vec<_>>())
        .map(|columns| [columns[0], columns[1], columns[5]])
        .collect();
    assert_eq!(
        files,
        [
            ["-rw-r--r--", "0/0", "etc/passwd"],
            ["-rwxr-xr-x", "0/0", "usr/local/bin/krm-mend"],
        ]
    );
}

#[test]
fn the_image_has_a_date_labels_and_a_history_entry_for_each_layer() {
    let sandbox = Sandbox::new();
    let config = run(
        sandbox.shell(r#"tar -xOf "$0" config.json"#).arg(image()),
        "",
    )
    .exits(0);
    let config = documents(config.text()).remove(0);
    assert_eq!(config["created"], "1970-01-02T00:00:00Z");
    assert_eq!(
        items(&config["history"]).count(),
        items(&config["rootfs"]["diff_ids"]).count()
    );
    let labels = json!({
        "org.opencontainers.image.version": env!("CARGO_PKG_VERSION"),
        "org.opencontainers.image.licenses": "Apache-2.0",
        "org.opencontainers.image.source": "https://example.com/krm-mend",
    });
    assert_eq!(config["config"]["Labels"], labels);
}

#[test]
fn its_root_repairs_a_resource_list_as_nobody() {
    let sandbox = Sandbox::new();
    load_image(&sandbox);
    let config = sandbox.read("../home/images/localhost/krm-mend:dev/config.json");
    assert_eq!(documents(&config)[0]["config"]["User"], "65534:65534");

    let request = json!({
        "apiVersion": "config.kubernetes.io/v1",
        "kind": "ResourceList",
        "items": documents(&sandbox.read("examples/stream/operator.yaml")),
    });
    for user in ["", "--user nobody"] {
        let mut docker = sandbox.shell(&format!("docker run -i {user} localhost/krm-mend:dev"));
        let reply = run(&mut docker, serde_yaml::to_string(&request).unwrap()).exits(0);
        let reply = documents(reply.text()).remove(0);
        let objects: Vec<_> = items(&reply["items"]).map(ToString::to_string).collect();
        assert_repaired(&objects.join("\n---\n"));
        let is_repair = |it: &&serde_json::Value| it["tags"]["status"] == "repaired";
        assert_eq!(items(&reply["results"]).filter(is_repair).count(), 3);
    }
}

#[test]
fn kpt_shows_how_to_configure_it() {
    let sandbox = Sandbox::new();
    load_image(&sandbox);
    let page = sandbox
        .sh("kpt fn doc --image localhost/krm-mend:dev")
        .exits(0);
    assert!(page.text().contains("kind: Mend"), "{}", page.text());
}

/// Runs the workflow's own step. The second archive is the first under another architecture's name.
#[test]
fn a_release_pushes_two_architectures_under_one_name() {
    let sandbox = Sandbox::new();
    let workflow = documents(&sandbox.read(".github/workflows/release.yaml")).remove(0);
    let scripts = items(&workflow["jobs"]["publish"]["steps"]).filter_map(|it| it["run"].as_str());
    let push: String = scripts.filter(|it| it.contains("crane push")).collect();
    let script = format!(
        r#"cp "$0" amd64.tar && mkdir arm && tar -xf amd64.tar -C arm
           sed -i s/amd64/arm64/ arm/config.json && (cd arm && tar -cf ../arm64.tar *)
           crane registry serve --address 127.0.0.1:0 >log 2>&1 &
           trap "kill $!" EXIT
           until grep -qs 'serving on port' log; do kill -0 $! && sleep 0.1 || exit; done
           IMAGE=127.0.0.1:$(grep -o '[0-9]*$' log)/krm-mend:1.2.3
           {{ {push} }} >&2
           crane manifest "$IMAGE""#
    );
    let index = run(sandbox.shell(&script).arg(image()), "").exits(0);
    let index = documents(index.text()).remove(0);
    let platforms: Vec<_> = items(&index["manifests"])
        .map(|it| &it["platform"])
        .collect();
    let expected = ["amd64", "arm64"].map(|it| json!({ "architecture": it, "os": "linux" }));
    assert_eq!(platforms, expected.each_ref());
}

/// No builder runs here, so this checks what a build would: that each source exists.
#[test]
fn the_sidecar_copies_files_that_exist() {
    let sandbox = Sandbox::new();
    load_image(&sandbox);
    let recipe = sandbox.read("functions/argocd/Containerfile");
    let mut destinations = Vec::new();
    for copy in recipe.lines().filter_map(|line| line.strip_prefix("COPY ")) {
        let (source, destination) = copy.rsplit_once(' ').unwrap();
        let source = match source.strip_prefix("--from=") {
            Some(from) => format!("../home/images/{}", from.replace(' ', "/root")),
            None => format!("functions/argocd/{source}"),
        };
        assert!(sandbox.path(&source).is_file(), "{source}");
        destinations.push(destination);
    }
    assert_eq!(
        destinations,
        [
            "/usr/local/bin/krm-mend",
            "/home/argocd/cmp-server/config/plugin.yaml"
        ]
    );
}
