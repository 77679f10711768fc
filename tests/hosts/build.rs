//! Runs the commands that compile krm-mend, as documented but without optimisation.

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use crate::sandbox::Sandbox;
use crate::support::{Run, run};

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// Runs a script that compiles krm-mend. All such scripts share their compiled dependencies.
pub fn compile(sandbox: &Sandbox, script: &str) -> Run {
    static TARGET_FOLDER: Mutex<()> = Mutex::new(());
    let _alone = TARGET_FOLDER.lock().unwrap_or_else(PoisonError::into_inner);

    // Cargo would otherwise take the last copy's binary for this one's.
    let script = format!("cargo clean --quiet --release --package krm-mend\n{script}");
    let mut shell = sandbox.shell(&script);
    shell
        .env("CARGO_TARGET_DIR", scratch("hosts"))
        .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0")
        .env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "16")
        .env("CARGO_PROFILE_RELEASE_LTO", "off");
    run(&mut shell, "")
}

/// The archive that `functions/image/build` writes, built once.
pub fn image() -> &'static Path {
    static ARCHIVE: LazyLock<PathBuf> = LazyLock::new(|| {
        let sandbox = Sandbox::new();
        let variables = "KRM_MEND_SOURCE=https://example.com/krm-mend SOURCE_DATE_EPOCH=86400";
        compile(&sandbox, &format!("{variables} functions/image/build")).exits(0);
        let archive = scratch("krm-mend-image.tar");
        std::fs::copy(sandbox.path("target/krm-mend-image.tar"), &archive).unwrap();
        archive
    });
    &ARCHIVE
}

/// Gives the function image to the sandbox's stand-in for a container engine.
pub fn load_image(sandbox: &Sandbox) {
    let mut docker = sandbox.command("docker");
    run(docker.args(["load", "--input"]).arg(image()), "").exits(0);
}
