use super::*;
use crate::subsession::patched;

fn faulty_field(changes: Value) -> Option<String> {
    let refusal = read_brief(&brief(changes)).err()?;
    assert_eq!(refusal.code, ErrorCode::BriefInvalid);
    refusal.details["field"].as_str().map(str::to_owned)
}

#[test]
fn each_field_is_taken_up_to_its_bound_and_named_past_it() {
    let report = |sections: Value, tokens: i64| json!({ "sections": sections, "maxTokens": tokens });
    let globs = |count: usize, bytes: usize| json!(vec!["x".repeat(bytes); count]);
    let cases = [
        ("briefVersion", json!(1), json!(2)),
        ("briefVersion", json!(1), json!("1")),
        ("role", json!("x"), json!(" ")),
        ("mission", json!("x".repeat(65_536)), json!("x".repeat(65_537))),
        ("mission", json!("x"), Value::Null),
        ("scope", globs(1, 1), globs(0, 1)),
        ("scope", globs(50, 1), globs(51, 1)),
        ("scope", globs(1, 512), globs(1, 513)),
        ("scope", globs(16, 512), globs(17, 512)),
        (
            "scope",
            json!(["{a,b}".repeat(5) + &"x".repeat(251)]),
            json!(["{a,b}".repeat(5) + &"x".repeat(252)]),
        ),
        ("scope", json!(["src"]), json!("src")),
        ("tokenCap", json!(1), json!(0)),
        ("tokenCap", json!(u64::MAX), json!(1.5)),
        ("depth", json!(0), json!(-1)),
        ("report", report(json!([]), 1), json!([])),
        ("report.sections", report(json!(["a"]), 1), report(json!([""]), 1)),
        ("report.maxTokens", report(json!([]), 1), report(json!([]), 0)),
        ("report.maxTokens", report(json!([]), 16_000), report(json!([]), 16_001)),
        ("verify", Value::Null, json!("make")),
        ("verify", globs(1, 4096), globs(1, 4097)),
        ("continues", json!("x"), json!(7)),
        ("allowOverlap", json!(false), json!("yes")),
    ];
    for (field, good, bad) in cases {
        let name = field.split('.').next().unwrap();
        assert_eq!(faulty_field(json!({ name: good })), None, "{field}");
        assert_eq!(faulty_field(json!({ name: bad })).as_deref(), Some(field), "{:.80}", bad.to_string());
    }
}

#[test]
fn the_first_faulty_field_is_the_one_named() {
    let order =
        ["briefVersion", "role", "mission", "scope", "tokenCap", "depth", "report", "verify", "model"];
    for first in 0..order.len() {
        let faults = order[first..].iter().map(|name| (*name, json!(-1))).collect();
        assert_eq!(faulty_field(faults).as_deref(), Some(order[first]));
    }
    assert_eq!(read_brief(&json!("Port it")).unwrap_err().details["field"], "brief");
}

#[test]
fn a_patch_replaces_fields_merges_the_report_and_cannot_name_another_predecessor() {
    let old = read_brief(&brief(json!({ "verify": ["make"] }))).unwrap();
    let patch = json!({ "tokenCap": 5, "report": { "maxTokens": 99 }, "verify": null, "continues": "other" });
    let new = read_brief(&patched(&old, &"old".into(), &patch).unwrap()).unwrap();
    let report = json!({ "sections": ["changes"], "maxTokens": 99 });
    assert_eq!(json!(new), brief(json!({ "tokenCap": 5, "report": report, "continues": "old" })));
    assert_eq!(code(patched(&old, &"old".into(), &json!([]))), Some(ErrorCode::BriefInvalid));
}
