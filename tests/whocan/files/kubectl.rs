//! The loader and the writer beside the real kubectl.

use std::process::Command;

use gatehouse_manifest::{parse, to_yaml};
use gatehouse_testkit::run;
use serde_json::{Value, json};

use super::file;

const HEAD: &str = "apiVersion: example.com/v1\nkind: Probe\nmetadata: {name: a, annotations: {probe: x}}\n";

/// The YAML after `spec:`, and the JSON that it means. `None` is a refusal.
const MEANINGS: &[(&str, Option<&str>)] = &[
    (
        " [y, Yes, ON, n, No, off, yEs, 'yes', True, tRUE]",
        Some(r#"[true,true,true,false,false,false,"yEs","yes",true,"tRUE"]"#),
    ),
    (" [~, null, NULL, nULL, '']", Some(r#"[null,null,null,"nULL",""]"#)),
    (" [0644, 0o17, 0x1F, 0b11, -0b11, 1_000, +5, 089, -0, 0x, 1__]", Some(r#"[420,15,31,3,-3,1000,5,89,0,"0x",1]"#)),
    (
        " [1.0, 1.10, .5, 1e3, 1., 1.2.3, 1e, 12e03, 1e999, 1_0.5]",
        Some(r#"[1,1.1,0.5,1000,1,"1.2.3","1e",12000,"1e999",10.5]"#),
    ),
    (" [9223372036854775807, -9223372036854775808]", Some("[9223372036854775807,-9223372036854775808]")),
    (
        " [2001-01-01, 2001-01-01T10:00:00Z, '1:30', =, +inf, -.x]",
        Some(r#"["2001-01-01","2001-01-01T10:00:00Z","1:30","=","+inf","-.x"]"#),
    ),
    (" 22:22", Some(r#""22:22""#)),
    (" {1: a, on: b, 1.50: c, 0x10: d, 1e7: e}", Some(r#"{"1":"a","true":"b","1.5":"c","16":"d","1e+07":"e"}"#)),
    (" {a: 1, a: 2}", Some(r#"{"a":2}"#)),
    (" [&x {a: 1, b: 1}, {<<: *x, a: 2}, {a: 2, <<: *x}]", Some(r#"[{"a":1,"b":1},{"a":2,"b":1},{"a":1,"b":1}]"#)),
    (" {<<: [{a: 1}, {a: 2, b: 2}], '<<': 3}", Some(r#"{"a":1,"b":2,"<<":3}"#)),
    (" [&x 1, *x, &x 2, *x]", Some("[1,1,2,2]")),
    (" [!!str 1, !!int '2', !!float 3, !!binary aGk=, !other 4, ! 5]", Some(r#"["1",2,3,"hi","4","5"]"#)),
    (" |\n  no final newline", Some(r#""no final newline\n""#)),
    (" >+\n  a\n  b\n\n", Some(r#""a b\n\n""#)),
    (" |\r\n  a\r\n  ---\r\n", Some(r#""a\n---\n""#)),
    (r#" "\x41\u00e9\t\_""#, Some(r#""Aé\t\u00a0""#)),
    ("\n  a: [1,\n2]\n  b: \"x\ny\"", Some(r#"{"a":[1,2],"b":"x y"}"#)),
    ("\n  a:\t1\t# tabs", Some(r#"{"a":1}"#)),
    (" {a, b: , 'c':d, e:f}", Some(r#"{"a":null,"b":null,"c":"d","e:f":null}"#)),
    ("\n  a: |\n  b: >\n  c: 1", Some(r#"{"a":"","b":"","c":1}"#)),
    (" |\n", Some(r#""""#)),
    ("\n  a: x\n  # comment\n\n  b: |\n    x\n    \ty\n  # comment", Some(r#"{"a":"x","b":"x\n\ty\n"}"#)),
    ("\n  a: {b: 1\n  }\n  c: [\n  1\n  ]", Some(r#"{"a":{"b":1},"c":[1]}"#)),
    (" .inf", None),
    (" {~: a}", None),
    (" {<<: 1}", None),
    (" !!int x", None),
    (" *missing", None),
    (" *", None),
    (" a: b", None),
    (" @a", None),
    (" \"\\d\"", None),
    (" a\x1b", None),
    ("\n\ta: b", None),
    (" 1\n----", None),
];

fn ours(text: &str) -> Option<Vec<Value>> {
    Some(parse("", text).ok()?.iter().map(|object| object.json()["spec"].clone()).collect())
}

fn kubectl(text: &str) -> Option<Vec<Value>> {
    let file = file(text);
    let args = ["annotate", "--local", "--overwrite", "probe=x", "-o", "json", "-f"];
    let answer = run(Command::new("kubectl").env("KUBECONFIG", "/dev/null").args(args).arg(file.path()));
    let objects = serde_json::Deserializer::from_str(&answer.stdout).into_iter::<Value>();
    (answer.code == 0).then(|| objects.map(|object| object.unwrap()["spec"].take()).collect())
}

fn assert_meanings(read: fn(&str) -> Option<Vec<Value>>) {
    let mut wrong = Vec::new();
    for (yaml, json) in MEANINGS {
        let found = read(&format!("{HEAD}spec:{yaml}"));
        if found != json.map(|json| vec![serde_json::from_str(json).unwrap()]) {
            wrong.push(format!("{yaml:?} gave {}", json!(found)));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn we_read_yaml_1_1() {
    assert_meanings(ours);
}

#[test]
fn what_only_kubectl_lets_pass_is_refused_at_its_line() {
    for yaml in ["'x'# no space before the comment", "[-, a]"] {
        assert_eq!(parse("", format!("{HEAD}spec: {yaml}\n")).unwrap_err().line, Some(4));
    }
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_reads_it_the_same() {
    assert_meanings(kubectl);
}

fn random_text(random: &mut fastrand::Rng, parts: &[&str]) -> String {
    (0..random.usize(1..5)).map(|_| *random.choice(parts).unwrap()).collect()
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_resolves_random_scalars_as_we_do() {
    let parts = ["0", "1", "7", "9", "_", ".", "e", "E", "+", "-", "x", "o", "b", "F", "n", "y", "0x", "0b"];
    let mut random = fastrand::Rng::with_seed(1);
    let scalars: Vec<_> = (0..5000).map(|_| random_text(&mut random, &parts)).collect();
    let text = format!("{HEAD}spec:\n{}", scalars.iter().map(|scalar| format!("- {scalar}\n")).collect::<String>());
    let (ours, theirs) = (ours(&text).unwrap(), kubectl(&text).unwrap());
    for (index, scalar) in scalars.iter().enumerate() {
        assert_eq!(ours[0][index], theirs[0][index], "{scalar}");
    }
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_reads_back_what_we_write() {
    let parts = [
        "a", "on", "0", "1", "_", ".", "e", "-", "---", " ", "\n", "\r", "\t", ":", "#", "'", "\"", "\\", "<<", "~",
        "é", "\u{85}", "\u{a0}", "\u{2028}", "\u{feff}", "\x7f", "\0", "😀", "{", "[", ",", "&", "*", "!", "|", "%",
        "?", "/",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = || random_text(&mut random, &parts);
    let entries: Vec<_> = (0..3000).map(|_| json!({text(): text(), text(): [[text()], {}, 0.25]})).collect();
    let written = to_yaml(&json!({"spec": entries}));
    for read in [kubectl, ours] {
        let found = read(&format!("{HEAD}{written}")).unwrap();
        entries.iter().enumerate().for_each(|(index, entry)| assert_eq!(found[0][index], *entry));
    }
}
