use serde_json::json;

use super::redactor::Redactor;

#[test]
fn the_redactor_masks_each_encoding_and_leaves_other_words() {
    let mut redactor = Redactor::default();
    redactor.learn_secret(&json!({"data": {"a": "aHVudGVyMg=="}, "stringData": {"b": "al", "c": "x\"y"}}));
    assert_eq!(
        redactor.redact(r#"Invalid value al: hunter2, aHVudGVyMg==, "x\"y""#),
        r#"Invalid value ***: ***, ***, "***""#
    );
}

#[test]
fn a_secret_value_is_found_after_a_template_quotes_or_encodes_it() {
    let mut secrets = Redactor::default();
    secrets.learn("it's a p@ss/word");
    for spelt in ["'it''s a p@ss/word'", "it's a\n    p@ss/word", "it%27s+a+p%40ss%2Fword"] {
        assert_eq!(secrets.redact(spelt).trim_matches('\''), "***", "{spelt}");
    }
    for user in ["u:", "us:", "use:"] {
        let encoded =
            base64::Engine::encode(&base64::prelude::BASE64_STANDARD, format!("{user}it's a p@ss/word@host"));
        assert!(secrets.redact(&encoded).len() <= encoded.len() - 17, "{user}");
    }
}
