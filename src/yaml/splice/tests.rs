//! Tests of the exact text that each kind of edit produces, including forms that no rule uses yet.

#![expect(
    clippy::needless_raw_string_hashes,
    reason = "`UPDATE_EXPECT=1` writes them"
)]

use expect_test::{Expect, expect};
use serde_json::json;

use crate::internal::splice::{Spliced, is_shared, read, splice, trace};
use crate::yaml::{Edit, Path};

/// Parses a path such as `spec.versions.0.name`.
fn path(text: &'static str) -> Path {
    let step = |path: Path, step: &'static str| match step.parse() {
        Ok(index) => path.index(index),
        Err(_) => path.key(step),
    };
    text.split('.').fold(Path::default(), step)
}

fn set(at: &'static str, value: impl Into<serde_json::Value>) -> Edit {
    Edit::set(path(at), value)
}

fn remove(at: &'static str) -> Edit {
    Edit::remove(path(at))
}

fn rename(at: &'static str, key: &'static str) -> Edit {
    Edit::rename(path(at), key)
}

fn copy(from: &'static str, to: &'static str) -> Edit {
    Edit::copy(path(from), path(to))
}

fn relocate(from: &'static str, to: &'static str) -> Edit {
    Edit::relocate(path(from), path(to))
}

#[track_caller]
fn edited(input: &str, edits: &[Edit]) -> String {
    match splice(input, edits).unwrap() {
        Spliced::Text(output) => output,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
#[expect(clippy::needless_pass_by_value, reason = "`expect!` reads best bare")]
fn check(input: &str, edits: &[Edit], expected: Expect) {
    expected.assert_eq(&edited(input, edits));
}

const CRD: &str = "\
spec:
  # Shown by kubectl get.
  columns:
  - JSONPath: .spec.size # in GiB
    name: Size
  group: example.com
  validation: # generated
    schema:
      description: |2+
         indented

      maximum: 1.0
      title: two
        words
      # minimum: 0
  # The only one.
  version: 'v1' # so far
";

#[test]
fn moved_text_builds_an_item_that_did_not_exist() {
    let edits = [
        relocate("spec.version", "spec.versions.0.name"),
        set("spec.versions.0.served", true),
        relocate("spec.validation", "spec.versions.0.validation"),
        relocate("spec.columns", "spec.versions.0.printed"),
        rename("spec.columns.0.JSONPath", "jsonPath"),
        set("spec.validation.schema.type", "object"),
    ];
    check(
        CRD,
        &edits,
        expect![[r#"
        spec:
          group: example.com
          versions:
          # The only one.
          - name: 'v1' # so far
            # Shown by kubectl get.
            printed:
            - jsonPath: .spec.size # in GiB
              name: Size
            served: true
            validation: # generated
              schema:
                description: |2+
                   indented

                maximum: 1.0
                title: two
                  words
                type: object
                # minimum: 0
    "#]],
    );
    let value = read(&edited(CRD, &edits)).unwrap();
    for empty in ["", " null", " []"] {
        let input = format!("{CRD}  versions:{empty}\n");
        assert_eq!(edited(&input, &edits), edited(CRD, &edits));
    }
    assert_eq!(
        read(&edited(&CRD.replace('\n', "\r\n"), &edits)).unwrap(),
        value
    );
}

#[test]
fn edits_beneath_a_source_are_made_to_every_copy_in_any_style() {
    check(
        "\
old: # why
  # first
  a: [1, 2] # beside
  b: |
    text
  c: x, y
list:
- name: block
- {name: flow}
",
        &[
            copy("old", "list.0.new"),
            copy("old", "list.1.new"),
            remove("old"),
            Edit::append(path("old.a"), 3),
            rename("old.c", "d"),
        ],
        expect![[r#"
            list:
            - name: block
              new: # why
                # first
                a: [1, 2, 3] # beside
                b: |
                  text
                d: x, y
            - {name: flow,
              # why
              new: {
                # first
                # beside
                a: [1, 2, 3],
                b: "text\n",
                d: "x, y"
              }}
        "#]],
    );
}

#[test]
fn json_stays_json() {
    let input = json!({"old": {"a": [1.0, "x"], "b": null}, "list": [{"name": "v1"}]});
    let edits = [
        relocate("old", "list.0.new.inner"),
        rename("old.b", "c"),
        rename("list", "items"),
    ];
    let output = json!({"items": [{"name": "v1", "new": {"inner": {"a": [1.0, "x"], "c": null}}}]});
    assert_eq!(edited(&input.to_string(), &edits), output.to_string());
    assert_eq!(edited(&format!("{input:#}"), &edits), format!("{output:#}"));
    assert_eq!(
        edited(
            "a:\n  b: yes\n  c: d\ne: {\"f\": 1}\n",
            &[relocate("a", "e.g")]
        ),
        "e: {\"f\": 1, \"g\": {\"b\": true, \"c\": \"d\"}}\n"
    );
}

#[test]
fn a_renamed_key_keeps_its_quotes_and_uncovers_no_duplicate() {
    check(
        "a: 0 # hidden\n'b': 1\n\"c\" : 2\na: 3\n<<: {d: 4}\n",
        &[
            rename("a", "b"),
            rename("b", "a"),
            rename("c", "on"),
            rename("d", "e"),
        ],
        expect![[r##"
            # hidden
            'a': 1
            "on" : 2
            b: 3
            e: 4
        "##]],
    );
}

#[test]
fn values_are_wrapped_inside_a_renamed_entry() {
    let edits = [
        rename("backend", "default"),
        relocate("backend.name", "backend.service.name"),
        relocate("backend.port", "backend.service.port.number"),
    ];
    let block = "backend: # last resort\n  name: web # old\n  port: 0x50\n";
    check(
        block,
        &edits,
        expect![[r#"
        default: # last resort
          service:
            name: web # old
            port:
              number: 0x50
    "#]],
    );
    check(
        "backend: {name: web, port: 80}\n",
        &edits,
        expect![[r#"
        default: {service: {name: web, port: {number: 80}}}
    "#]],
    );
}

#[test]
fn a_new_entry_takes_the_name_that_an_old_one_gives_up() {
    check(
        "target: {kind: Service}\nvalue: 10k\n",
        &[
            rename("target", "object"),
            relocate("value", "newTarget.value"),
            rename("newTarget", "target"),
        ],
        expect![[r#"
            object: {kind: Service}
            target:
              value: 10k
        "#]],
    );
}

#[test]
fn one_move_takes_the_anchors_along_and_copies_have_none() {
    check(
        "outer: &o 1\nold: !!map &m\n  a: &x !!str 2\n  b: *x\n  c: *o\nlast: *o\n",
        &[relocate("old", "p"), copy("old", "a")],
        expect![[r#"
            outer: &o 1
            last: *o
            a: !!map
              a: !!str 2
              b: !!str 2
              c: 1
            p: !!map &m
              a: &x !!str 2
              b: *x
              c: 1
        "#]],
    );
    let input = "a: {b: &x 1}\nc: &x 2\nd: {e: 0}\nf: *x\n";
    check(
        input,
        &[relocate("a", "d.g")],
        expect![[r#"
        c: &x 2
        d: {e: 0, g: {b: 1}}
        f: *x
    "#]],
    );
    let used = splice("a: {b: &x 1}\nc: *x\n", &[relocate("a", "d")]);
    assert_eq!(used.unwrap(), Spliced::Shared);
}

#[test]
fn a_copied_block_scalar_takes_in_nothing_that_follows_it() {
    let input =
        "a: |+\n  kept\n\nb: >\n  clipped\nc: 1\n\n    # deep\nd: 2\n\n    # deep too\ne: 3";
    let edits = [copy("a", "c"), copy("b", "d"), copy("b", "f")];
    check(
        input,
        &edits,
        expect![[r#"
        a: |+
          kept

        b: >
          clipped
        c: |+
          kept

        # deep
        d: >
          clipped

        # deep too
        e: 3
        f: >
          clipped
    "#]],
    );
}

#[test]
fn comments_stay_behind() {
    check(
        "\
gone: # a
  # b
  x: | # c
    # text
replaced:
- 1 # d
list:
- first: 1 # e
  second: [1, # f
    2]
flow: {
  x: 1, # g
  w: [ # h
  ], z: 3
}
",
        &[
            remove("gone"),
            set("replaced", "new"),
            remove("list.0.first"),
            set("list.0.second", 0),
            remove("flow.x"),
            remove("flow.w"),
        ],
        expect![[r#"
            # a
            # b
            # c
            # d
            replaced: new
            list:
            - # e
              # f
              second: 0
            flow: {
              # g
              # h
              z: 3
            }
        "#]],
    );
}

#[test]
fn a_comment_after_a_bare_dash_is_no_part_of_the_item() {
    let edits = [set("0", 1), remove("1")];
    assert_eq!(edited("- # a \n-  # b \n", &edits), "- 1 # a \n# b \n");
}

#[test]
fn a_comment_keeps_the_spaces_at_its_end() {
    let edits = [set("a", [1]), remove("b")];
    assert_eq!(
        edited("a: # c \n  0\nb: | # d \n", &edits),
        "a: # c \n- 1\n# d \n"
    );
}

#[test]
fn a_block_scalar_reads_as_if_its_last_line_were_ended() {
    for (text, value) in [
        ("|\n  x", "x\n"),
        (">\n  x", "x\n"),
        ("|-\n  x", "x"),
        ("|+\n  x\n ", "x\n\n"),
        ("|\n  x\n    ", "x\n  \n"),
        ("|+", ""),
    ] {
        assert_eq!(
            read(&format!("a: {text}")).unwrap(),
            Some(json!({"a": value}))
        );
    }
    assert_eq!(edited("a: |\n  x\nb: 1", &[remove("b")]), "a: |\n  x\n");
}

#[test]
fn what_is_absent_is_not_removed_renamed_or_copied() {
    let edits = [
        remove("x.y"),
        rename("b.z", "y"),
        relocate("z", "c.d"),
        copy("z", "a"),
    ];
    assert_eq!(edited("a: 1\nb:\n", &edits), "a: 1\nb:\n");
}

#[test]
fn overlaps_are_refused_in_either_order() {
    let append = Edit::append(path("a"), 1);
    for [first, second] in [
        [set("a", 1), set("a", 2)],
        [set("a", 1), remove("a")],
        [set("a", 1), append.clone()],
        [set("a.b", 1), append],
        [set("a.b", 1), set("a.0", 1)],
        [remove("a"), remove("a.b")],
        [remove("a"), rename("a", "b")],
        [rename("a", "b"), rename("a", "c")],
        [rename("a", "c"), rename("b", "c")],
        [rename("a", "b"), set("b.c", 1)],
        [copy("a", "b"), set("b.c", 1)],
        [relocate("a", "b"), set("a", 1)],
        [copy("a", "b.c"), copy("b", "a.c")],
        [copy("a", "a.b"), set("c", 1)],
    ] {
        for edits in [[first.clone(), second.clone()], [second, first]] {
            let result = splice("a: {}\nb: {}\n", &edits).unwrap();
            assert!(matches!(result, Spliced::Overlap(_)), "{edits:?}");
        }
    }
    let twice = [set("a", 1), remove("b"), rename("c", "d")];
    assert_eq!(
        edited("b: 2\nc: 3\n", &[twice.clone(), twice].concat()),
        "d: 3\na: 1\n"
    );
    let rescue = [remove("a"), relocate("a.b", "c"), set("a.b.d", 2)];
    assert_eq!(edited("a: {b: {d: 1}}\n", &rescue), "c: {d: 2}\n");
}

#[test]
fn a_taken_key_and_a_gap_in_a_list_do_not_fit() {
    for edit in [rename("a", "b"), set("b.2", 0), copy("a", "a2.1")] {
        assert_eq!(
            splice("a: 1\nb: [1]\n", &[edit]).unwrap(),
            Spliced::DoesNotFit
        );
    }
}

#[test]
fn what_is_new_is_traced_to_no_old_value() {
    let edits = [
        remove("a.0"),
        Edit::append(path("a"), 3),
        rename("x", "b"),
        set("c.d", 1),
    ];
    let now = ["a.0", "a.1", "b", "c.d.e"].map(path);
    let before = ["a.1", "a.2", "b", "c.d.e"].map(path);
    assert_eq!(trace("a: [1, 2]\nb: 1\n", &edits, &now).unwrap(), before);
}

#[test]
fn only_a_place_under_an_anchor_in_use_is_shared() {
    let input = "a: &used {b: {c: 1}}\nd: *used\ne: &unused {f: 1}\ng: {<<: *used}\n";
    let shared =
        ["a", "a.b.c", "a.new", "d.b", "e.f", "g.b.c"].map(|it| is_shared(input, &path(it)));
    assert_eq!(shared, [true, true, true, false, false, false]);
}

/// Quadratic time would take minutes.
#[test]
fn tens_of_thousands_of_edits_to_one_line() {
    let count = 20_000;
    let input = json!({"items": vec![json!({"a": [1], "b": 2}); count], "keys": {"z": 0}});
    let edits = (0..count).flat_map(|index| {
        let item = path("items").index(index);
        let key = path("keys").key(index.to_string());
        [
            Edit::relocate(item.key("a"), key),
            Edit::rename(item.key("b"), "c"),
        ]
    });
    let output = edited(&input.to_string(), &edits.collect::<Vec<_>>());
    assert_eq!(output.matches(r#"{"c":2}"#).count(), count);
}
