use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::HEAD;
use crate::{documents, locate, parse, to_yaml};

const TOKENS: [&str; 40] = [
    "\n",
    "\n  ",
    "\n- ",
    "- ",
    ": ",
    "? ",
    "a",
    "items",
    "kind",
    "<<",
    "&a ",
    "*a",
    "!!int ",
    "!!binary ",
    "! ",
    "[",
    "]",
    "{",
    "}",
    ", ",
    "\"",
    "'",
    "|",
    ">-",
    " #",
    "\n---\n",
    "\n...\n",
    "\r\n",
    "\r",
    "\t",
    "0x",
    "1e",
    "9",
    ".",
    "_",
    "é",
    "\u{feff}",
    "{{ .a }}",
    "\\",
    "%",
];

fn text() -> impl Strategy<Value = String> {
    let words = ["yes", "n", "null", "~", "0644", "1_0", "0o7", ".5", "1e3", "<<", "=", "-", "---", "2001-01-01", ""];
    prop_oneof![
        prop::sample::select(words.to_vec()).prop_map(str::to_owned),
        prop::collection::vec(prop::sample::select(TOKENS.to_vec()), 0..5).prop_map(|tokens| tokens.concat()),
        "(?s).{0,6}",
        "k{1030}",
    ]
}

fn value() -> impl Strategy<Value = Value> {
    let fraction = any::<i16>().prop_map(|whole| json!(f64::from(whole) + 0.5));
    let leaf =
        prop_oneof![Just(Value::Null), any::<i64>().prop_map(Value::from), fraction, text().prop_map(Value::from)];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn what_is_written_reads_back_the_same(value in value()) {
        let value = json!({"a": value});
        for text in [to_yaml(&value), to_yaml(&value).replace('\n', "\r\n"), format!("{value:#}")] {
            prop_assert_eq!(&documents("f", &text).unwrap()[0].value, &value, "{}", text);
        }
    }

    #[test]
    fn any_text_gives_objects_or_a_line_in_the_file(
        head in prop::sample::select(vec!["", HEAD, "{\"items\": ["]),
        tokens in prop::collection::vec(prop::sample::select(TOKENS.to_vec()), 0..12),
    ) {
        let text = head.to_owned() + &tokens.concat();
        let lines = 1..=text.split(['\n', '\r']).count();
        match parse("f", &text) {
            Err(error) => prop_assert!(lines.contains(&error.line.unwrap()), "{}", error),
            Ok(objects) => for object in objects {
                prop_assert!(lines.contains(&locate(object.origin(), "a[0].kind").unwrap()));
                prop_assert!(object.json()["kind"].is_string());
            },
        }
    }
}
