//! Tries settings on the manifests, so that a verdict is what a run would really do.

use std::collections::HashMap;
use std::rc::Rc;

use typed_arena::Arena;

use crate::engine::{self, RunMode};
use crate::error::Error;
use crate::input::Input;
use crate::rules::SettingOverrides;
use crate::rules::finalizers_rbac::diagnosis::{Controllers, DryRun};
use crate::settings::Settings;
use crate::source::Source;

pub(super) struct DryRuns<'s, 't> {
    sources: &'s mut [Source<'t>],
    pub settings: &'s Settings,
    /// The manifests as they are. `None` if there are none.
    pub suspects: Option<Rc<Controllers>>,
    done: HashMap<SettingOverrides, Rc<DryRun>>,
}

impl<'s, 't> DryRuns<'s, 't> {
    pub fn new(sources: &'s mut [Source<'t>], settings: &'s Settings) -> Self {
        Self {
            suspects: (!sources.is_empty()).then(|| Rc::new(controllers(sources))),
            sources,
            settings,
            done: HashMap::new(),
        }
    }

    pub fn run(&mut self, extra: SettingOverrides) -> Result<Rc<DryRun>, Error> {
        if let Some(dry_run) = self.done.get(&extra) {
            return Ok(Rc::clone(dry_run));
        }
        let settings = engine::amend_settings(self.settings, &extra)?;
        let dry_run = Rc::new(DryRun {
            findings: engine::run(self.sources, &settings, RunMode::Preview)?.findings,
            suspects: controllers(self.sources),
        });
        for source in &mut *self.sources {
            source.stream.revert();
        }
        self.done.insert(extra, Rc::clone(&dry_run));
        Ok(dry_run)
    }
}

fn controllers(sources: &[Source]) -> Controllers {
    let arena = Arena::new();
    let input = Input::read(sources, &arena);
    Controllers::of(&input.environments())
}
