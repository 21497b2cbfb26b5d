use std::sync::Arc;

use super::*;

const RANDOM: &str = "q7Xk2Vd9Rm4Tz8Lp3Wc6Hn5Bf1Gj0YsA";

fn redactor(file: &str) -> Redactor {
    let mut known = Known::default();
    known.learn_file(file);
    Redactor::new([Arc::new(known)])
}

fn redacted(file: &str, text: &str) -> String {
    let mut text = text.to_owned();
    redactor(file).redact(&mut text);
    text
}

#[test]
fn a_variable_is_a_credential_by_its_name_or_its_shape() {
    let token = format!("ghp_{RANDOM}");
    let slashed = format!("/{RANDOM}");
    let credentials = [
        ("GITHUB_TOKEN", "x"),
        ("PGPASSWORD", "postgres"),
        ("MYSQL_PWD", "root"),
        ("AWS_SECRET_ACCESS_KEY", slashed.as_str()),
        ("SECRET_KEY_BASE", RANDOM),
        ("npm_config__authToken", "abc"),
        ("INNOCENT", token.as_str()),
    ];
    credentials.iter().for_each(|(name, value)| assert!(is_credential(name, value), "{name}"));
    let others = [
        ("PWD", "/home/me"),
        ("SSH_AUTH_SOCK", "/tmp/ssh-Xk2Vd9Rm4Tz8/agent.1"),
        ("GIT_AUTHOR_NAME", "A Person"),
        ("GIT_CONFIG_KEY_0", "url.https://example.invalid/.insteadOf"),
        ("TOKENIZERS_PARALLELISM", "false"),
        ("TOKEN_LIFETIME", "3600"),
        ("SORT_KEY", "name"),
        ("DATABASE_URL", "postgres://u:pw@h/d"),
        ("STRIPE_PUBLISHABLE_KEY", RANDOM),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/app/key.json"),
    ];
    others.iter().for_each(|(name, value)| assert!(!is_credential(name, value), "{name}"));
}

#[test]
fn a_weak_value_is_hidden_only_in_its_own_assignment_or_url() {
    let file = "PORT=3000\nDB_PASSWORD=postgres\nDATABASE_URL=postgres://postgres:postgres@db/app\n";
    assert_eq!(
        redacted(file, file),
        "PORT=3000\nDB_PASSWORD=[redacted: DB_PASSWORD]\n\
         DATABASE_URL=postgres://postgres:[redacted: DATABASE_URL]@db/app\n"
    );
    assert_eq!(redacted(file, "{'DB_PASSWORD': 'postgres'}"), "{'DB_PASSWORD': '[redacted: DB_PASSWORD]'}");
    assert_eq!(redacted(file, "-DB_PASSWORD=postgres"), "-DB_PASSWORD=[redacted: DB_PASSWORD]");
    let other = "image: postgres:16 on 3000, DB_PASSWORD=postgresql, postgres://user:password@host";
    assert_eq!(redacted(file, other), other);
}

#[test]
fn ordinary_code_is_left_alone() {
    let code = "let token = parseTheNextTokenOrFail(input);\npassword: process.env.DB_PASSWORD,\n\
        key: \"5f0c1d7e9b5f0c1d7e9b5f0c1d7e9b00\"\ncommit 3f9a1c0e7b2d4f6a8c1e3b5d7f9a0c2e4b6d8f1a\n\
        url = f\"https://{user}:{password_1}@host\"\nclass=\"sk-fading-circle-of-the-page\"\n\
        if line == \"-----BEGIN PRIVATE KEY-----\" { parse_the_key_that_follows() } // é: ü=>";
    assert_eq!(redacted(&format!("API_KEY={RANDOM}"), code), code);
}

#[test]
fn what_a_cut_leaves_of_a_value_is_hidden() {
    let file = format!("API_KEY={RANDOM}");
    for cut in 8..=RANDOM.len() - 8 {
        let (head, tail) = RANDOM.split_at(cut);
        assert_eq!(redacted(&file, &format!("é{head}…{tail}é")), "é[redacted: API_KEY]…[redacted: API_KEY]é");
    }
}

#[test]
fn a_private_key_is_hidden_with_either_end_cut_off() {
    let (begin, end) = ("-----BEGIN RSA PRIVATE KEY-----", "-----END RSA PRIVATE KEY-----");
    let (body, mark) = (format!("{RANDOM}{RANDOM}\n{RANDOM}{RANDOM}\n"), "[redacted: a private key]\n");
    let marks = mark.repeat(2);
    assert_eq!(redacted("", &format!("{begin}\n{body}abc=\n{end}")), format!("{begin}\n{marks}{mark}{end}"));
    assert_eq!(redacted("", &format!("{begin}\n{body}")), format!("{begin}\n{marks}"));
    assert_eq!(redacted("", &format!("{body}{end}")), format!("{marks}{end}"));
    assert_eq!(
        redacted("", &format!("{RANDOM}\n{begin}\n{body}{end}\n{RANDOM}")),
        format!("{RANDOM}\n{begin}\n{marks}{end}\n{RANDOM}")
    );
    assert!(!redacted("", &format!("{begin}\n{body}{end}").replace('\n', "\\n")).contains(RANDOM));
}

#[test]
fn shapes_are_hidden_though_their_values_are_not_known() {
    for form in ["ghp_@", "https://me:@\u{1}host", "Authorization: Bearer @", "apiKey: '@'", "eyJ@.eyJ@.@"] {
        let text = form.replace('@', RANDOM).replace('\u{1}', "@");
        let once = redacted("", &text);
        assert!(!once.contains(RANDOM), "{form}");
        assert_eq!(redacted("", &once), once);
    }
}

#[test]
fn only_marks_that_stand_for_something_are_known_again() {
    let redactor = redactor("DB_PASSWORD=postgres");
    let text = "[redacted: DB_PASSWORD] [redacted: NAME] [redacted: a token] [redacted: ";
    assert_eq!(
        redactor.marks_in(text).collect::<Vec<_>>(),
        ["[redacted: DB_PASSWORD]", "[redacted: a token]"]
    );
}

#[test]
fn settings_keep_their_form_and_lose_their_credentials() {
    for (given, wanted) in [
        (
            "registry=https://r.invalid/\n//r.invalid/:_authToken=abc\n",
            "registry=https://r.invalid/\n//r.invalid/:_authToken=\n",
        ),
        ("index-url = https://me:pw@r.invalid/simple", "index-url = https://r.invalid/simple"),
        ("a = { token = \"abc\", url = \"ssh://git@h\" }", "a = { token = \"\", url = \"ssh://git@h\" }"),
        ("<id>a</id><password>abc</password>", "<id>a</id><password></password>"),
        ("extraheader = Authorization: Basic abc", "extraheader = Authorization: Basic "),
    ] {
        assert_eq!(without_credentials(given), wanted);
    }
    let plain = "[user]\n\tsigningkey = 3AA5C34371567BD2\n[credential]\n\thelper = store\nalways-auth=true\n";
    assert_eq!(without_credentials(plain), plain);
}

#[test]
fn no_cut_of_a_text_makes_it_panic() {
    let text = format!(
        "é\"token\\\": \\\"é{RANDOM}é://é:é%4é@ <key>é -----END PRIVATE KEY----- -----BEGIN PRIVATE KEY-----"
    );
    for (at, _) in text.char_indices() {
        for part in [&text[..at], &text[at..]] {
            assert!(!redacted(&text, part).contains(RANDOM));
            without_credentials(part);
        }
    }
}
