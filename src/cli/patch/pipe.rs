//! The patches for a render on standard input. With no kustomization to build, krm-mend applies
//! them itself to prove them.

use std::collections::HashMap;

use anyhow::{Result, bail};

use super::Patches;
use super::repairs::{Repairs, finish_all, with_repairs};
use crate::error::Error;
use crate::patch::{self, PatchFile, Selectable, Selectables};
use crate::settings::Settings;
use crate::text::printable;
use crate::yaml::Text;

pub(super) fn patches(input: &[u8], file: &PatchFile, settings: &Settings) -> Result<Patches> {
    let text = Text::decode(input).map_err(Error::in_input(None))?;
    with_repairs(text.as_str(), settings, |repairs| {
        let Repairs {
            objects,
            drafts,
            mut findings,
        } = repairs;
        let names = patch::names_when_patched(&objects, &file.renames()?, &file.earlier);
        let positions: HashMap<_, _> = objects.iter().map(|it| it.id).zip(0..).collect();
        let mut all: Vec<_> = objects
            .iter()
            .zip(names)
            .map(|(it, name)| Selectable::new(it, name))
            .collect();
        for draft in &drafts {
            let position: usize = positions[&draft.object.id];
            all[position].groups.extend(draft.final_group());
        }
        let selectables = Selectables::new(&all);
        let (new, errors) = finish_all(&drafts, |draft| {
            let object = draft.object;
            draft.finish(object.node.to_value(), positions[&object.id], &selectables)
        });

        let written = PatchFile::empty(file.host).with(&new)?.earlier;
        if errors.is_empty()
            && let Some(object) =
                patch::first_wrong_result(&written, &objects, &selectables, &drafts)
        {
            bail!(
                "the patches for {} do not give what the repairs do. That is a bug in krm-mend.",
                printable(&object.to_string())
            );
        }
        findings.extend(errors);
        findings.extend(patch::problems_in_render(&drafts, text.as_str(), file.host));
        let kept = patch::keep_earlier(&file.earlier, &new, &objects, &selectables);
        Ok(Patches {
            findings,
            kept: kept.len(),
            all: [kept, new].concat(),
        })
    })
}
