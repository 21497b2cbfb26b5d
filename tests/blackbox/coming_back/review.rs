//! Keeping and rejecting the agent's changes, a hunk at a time.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::harness::{Gate, Project, Reply, Rpc, assert_contains, brief, reply_done, reply_spawn, with};

const LETTERS: &str = "a\nb\nc\nd\ne\nf\ng\n";

struct Review<'a> {
    project: &'a Project,
    rpc: Rpc,
    session: String,
}

impl<'a> Review<'a> {
    /// A session in which one command has run.
    fn after(project: &'a Project, command: &str) -> Self {
        let mut rpc = project.rpc();
        let mut review = Self { project, session: rpc.create_session(), rpc };
        review.run(command);
        review
    }

    fn run(&mut self, command: &str) {
        let [result] =
            self.project.run_tools_in(&mut self.rpc, &self.session, [("shell", json!({"command": command}))]);
        result.ok();
    }

    #[track_caller]
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.rpc.call(method, with(params, json!({"sessionId": self.session})))
    }

    /// Each hunk as `PATH:LINE OLD>NEW`, without line ends, and each file that has none as `PATH NOTE`.
    fn hunks(&mut self) -> Vec<String> {
        let (page, mut listed) = (self.call("review", json!({})), Vec::new());
        let text = |value: &Value| value.as_str().unwrap().replace(['\r', '\n'], "");
        for file in page["files"].as_array().unwrap() {
            let path = text(&file["path"]);
            let line = |hunk: &Value| {
                format!("{path}:{} {}>{}", hunk["line"], text(&hunk["oldText"]), text(&hunk["newText"]))
            };
            listed.extend(file["hunks"].as_array().unwrap().iter().map(line));
            listed.extend(file.get("note").map(|note| format!("{path} {}", text(note))));
        }
        listed
    }

    /// The params that name a file's hunk.
    fn hunk(&mut self, path: &str, place: usize) -> Value {
        json!({"path": path, "hunk": self.call("review", json!({"paths": [path]}))["files"][0]["hunks"][place]["id"]})
    }

    #[track_caller]
    fn decide(&mut self, method: &str, path: &str, place: usize) -> Value {
        let hunk = self.hunk(path, place);
        self.call(method, hunk)
    }

    /// All that the model hears at the next prompt.
    fn told(&mut self) -> String {
        self.project.model.script([Reply::text("Noted.")]);
        self.rpc.turn(&self.session, "Go on");
        self.project.model.requests().last().unwrap().texts("user").join("\n")
    }
}

#[test]
fn of_five_files_one_hunk_is_rejected_and_the_rest_kept_and_the_model_hears_of_it() {
    let project = Project::new();
    ["edited", "seded", "gone"].iter().for_each(|path| project.write(path, LETTERS));
    project.write(".gitignore", "target\n");
    project.model.script([
        Reply::call("read", json!({"path": "edited"})),
        Reply::call("edit", json!({"path": "edited", "old": "b\n", "new": "B\n"})),
        Reply::call("edit", json!({"path": "edited", "old": "f\n", "new": "F\nF2\n"})),
        Reply::shell("sed -i /d/d seded; rm gone; echo new > made; mkdir target; echo bulk > target/out"),
        reply_spawn([brief("Help", "**")]),
    ]);
    project.model.script_for(
        "Help",
        [Reply::call("write", json!({"path": "child", "content": "c\n"})), reply_done("Ok.")],
    );
    project.model.respond_with(|_| Reply::text("Done."));
    let mut rpc = project.rpc();
    let session = rpc.start_turn("Change five files");
    rpc.answer(&session);
    let mut review = Review { project: &project, rpc, session };
    let all =
        ["child:1 >c", "edited:2 b>B", "edited:6 f>FF2", "gone:1 abcdefg>", "made:1 >new", "seded:4 d>"];
    assert_eq!(review.hunks(), all);
    let page = review.call("review", json!({}));
    assert_eq!(page["summary"], "6 changes in 5 files");
    let turn = review.call("transcript", json!({}))["items"].as_array().unwrap().last().unwrap().clone();
    assert_eq!(turn["files"][0], json!({"path": "child", "status": "added"}));
    assert_eq!(page["files"][1]["hunks"][1]["diff"], "@@ -3,5 +3,6 @@\n c\n d\n e\n-f\n+F\n+F2\n g\n");

    let second = review.hunk("edited", 1);
    review.decide("keep", "edited", 0);
    review.call("keep", json!({"path": project.path("made")}));
    project.stop_service();
    review.rpc = project.rpc();
    assert_eq!(review.hunks(), [all[0], all[2], all[3], all[5]]);
    assert_eq!(project.service_pid(), None);

    let rejection = with(second, json!({"requestId": 1}));
    assert_eq!(review.call("reject", rejection.clone()), review.call("reject", rejection));
    assert_eq!(project.read("edited"), LETTERS.replace('b', "B"));
    assert_eq!(review.hunks(), [all[0], all[3], all[5]]);
    review.call("keep", json!({}));
    assert_eq!(review.call("review", json!({}))["summary"], "Nothing to review");
    let told = review.told();
    assert!(
        told.contains("rejected") && told.contains("In edited:") && told.contains("-f\n+F\n+F2\n"),
        "{told}"
    );
    assert!(!told.contains("+B"), "{told}");

    review.run("sed -i s/B/again/ edited");
    assert_eq!(review.hunks(), ["edited:2 B>again"]);
}

#[test]
fn the_persons_edits_move_the_hunks_and_survive_a_rejection() {
    let project = Project::new();
    project.write("a", LETTERS);
    let mut review = Review::after(&project, "sed -i 's/b/B/; s/d/D/; s/f/F/' a");
    let hunk = review.hunk("a", 1);
    let saved = "top\r\na\r\nB\r\nc\r\nD\r\ne\r\nmine\r\ng\r\n";
    project.write("a", saved);
    assert_eq!(review.hunks(), ["a:3 b>B", "a:5 d>D"]);
    let buffer = json!({"path": "a", "text": format!("unsaved\n{}", saved.replace('\r', ""))});
    let placed = review.call("review", json!({"buffer": buffer}))["files"][0]["hunks"][1].take();
    assert_eq!([&placed["line"], &placed["id"]], [&json!(6), &review.hunk("a", 1)["hunk"]]);

    review.rpc.refused("reject", with(hunk, json!({"sessionId": review.session})), "INVALID_PARAMS");
    review.decide("keep", "a", 0);
    review.run("echo h >> a");
    assert_eq!(review.hunks(), ["a:5 d>D", "a:9 >h"]);
    review.call("reject", json!({}));
    assert_eq!(project.read("a"), saved.replace('D', "d"));
    assert!(review.hunks().is_empty());
}

#[test]
fn rejecting_all_puts_back_every_kind_of_change_and_can_be_undone() {
    let project = Project::new();
    for (path, content) in [("text", LETTERS), ("old", "moved\n"), ("picture", "\0one"), ("script", "true\n")]
    {
        project.write(path, content);
    }
    fs::set_permissions(project.path("script"), fs::Permissions::from_mode(0o644)).unwrap();
    let command = r"printf x >> text; mkdir -p deep/er; mv old deep/er/new; printf '\0two' > picture; chmod 755 script; touch empty";
    let mut review = Review::after(&project, command);
    let all = review.hunks();
    assert_eq!(all.len(), 6, "{all:?}");
    for note in
        ["picture It is a binary file.", "script Its mode changed from 644 to 755.", "empty It is empty."]
    {
        assert!(all.contains(&note.to_owned()), "{all:?}");
    }
    let done = review.call("reject", json!({}));
    assert_eq!(done["conflicts"], json!([]), "{done}");
    assert_eq!(["text", "old", "picture"].map(|path| project.read(path)), [LETTERS, "moved\n", "\0one"]);
    assert_eq!(project.path("script").metadata().unwrap().permissions().mode() & 0o777, 0o644);
    assert!(!project.exists("deep") && !project.exists("empty") && review.hunks().is_empty());

    let note = review.call("transcript", json!({}))["items"].as_array().unwrap().last().unwrap().clone();
    assert_eq!([&note["verb"], &note["subject"]], ["Rejected", "changes in 6 files"]);
    review.call("runCommand", json!({"text": note["actions"][0]["command"]}));
    assert_eq!(review.hunks(), all);
}

#[test]
fn rejecting_all_leaves_a_file_in_whose_hunk_the_person_has_written() {
    let project = Project::new();
    let mut review = Review::after(&project, r"printf 'a\nb\n' > new; echo x > other");
    project.write("new", "a\nmine\nb\n");
    let note = review.call("runCommand", json!({"text": "/reject all"}))["items"][0].take();
    assert_contains(
        note["body"][0]["text"].as_str().unwrap(),
        "new is left as it is: someone else has written",
    );
    assert_eq!(review.hunks(), ["new:1 >amineb"]);
    review.decide("reject", "new", 0);
    assert!(!project.exists("new") && !project.exists("other"));
}

#[test]
fn twin_hunks_are_told_apart_and_an_undo_takes_a_turns_hunks_off_the_list() {
    let project = Project::new();
    project.write("a", "x\n1\nx\n2\nx\n");
    let mut review = Review::after(&project, "sed -i s/x/y/ a");
    let [first, second] = [0, 1].map(|place| review.hunk("a", place));
    review.call("keep", first.clone());
    review.rpc.refused("reject", with(first, json!({"sessionId": review.session})), "INVALID_PARAMS");
    review.call("reject", second);
    assert_eq!(project.read("a"), "y\n1\nx\n2\ny\n");
    review.run("echo z > b; sed -i s/1/one/ a");
    review.call("runCommand", json!({"text": "/undo --include-commands"}));
    assert_eq!(review.hunks(), ["a:5 x>y"]);
}

#[test]
fn comments_go_as_one_prompt_and_neither_they_nor_a_rejection_show_the_model_a_secret() {
    let project = Project::new();
    project.write(".env", "STRIPE_SECRET=zq8Xv2Lm9Rt4Yw7Kp3Nd6Hs1\n");
    project.write("a", LETTERS);
    let mut review = Review::after(&project, "echo DEBUG=1 >> .env; sed -i s/c/C/ a");
    let comments = [
        with(review.hunk("a", 0), json!({"text": "Why upper case?"})),
        with(review.hunk(".env", 0), json!({"text": "Not in production"})),
        json!({"path": "a", "hunk": "stale", "text": "Sort these"}),
    ];
    let gate = Gate::new();
    project.model.script([Reply::gate(&gate).and_text("I see.")]);
    review.call("comment", json!({"comments": comments}));
    assert_contains(review.call("review", json!({}))["cannotReject"].as_str().unwrap(), "at work");
    review.rpc.refused("reject", json!({"sessionId": review.session}), "SESSION_BUSY");
    review.call("keep", json!({"path": "a"}));
    gate.open();
    review.rpc.answer(&review.session);
    let prompt = project.model.requests().last().unwrap().last_text().to_owned();
    for part in ["Why upper case?", "-c", "+C", "Not in production", "+DEBUG=1", "Sort these"] {
        assert_contains(&prompt, part);
    }
    review.call("reject", json!({"path": ".env"}));
    let told = review.told();
    assert!(told.contains("In .env:") && !told.contains("zq8Xv2"), "{told}");
}

#[test]
fn the_persons_line_in_a_hunk_is_safe_also_after_the_file_has_changed_again() {
    let project = Project::new();
    for path in ["later", "partly", "outside"] {
        project.write(path, LETTERS);
    }
    let mut review =
        Review::after(&project, r"sed -i 's/b/B\nB2/; s/f/F/' later partly outside; echo x > new");
    for path in ["later", "partly"] {
        project.write(path, project.read(path).replace("B2", "mine\nB2"));
    }
    project.write("new", "x\nmine\n");
    project.write("outside", project.read("outside").replace('d', "mine"));
    review.run("echo h | tee -a later new outside");
    review.decide("reject", "partly", 1);
    let done = review.call("reject", json!({}));
    assert_eq!(done["conflicts"], json!(["later", "new", "partly"]), "{done}");
    for path in ["later", "new", "partly"] {
        assert_contains(&project.read(path), "mine");
    }
    assert_eq!(project.read("outside"), LETTERS.replace('d', "mine"));
}

#[test]
fn a_hunk_shows_the_model_no_secret_that_its_file_has_since_lost() {
    const SECRETS: [&str; 3] = ["hunter2hunter2x", "Zx81kkqPw02", "Kp3Nd6Hs1zq8Xv2Lm9Rt4Yw7aa"];
    for method in ["comment", "reject", "revertHunk"] {
        let project = Project::new();
        project.write(".env", format!("DB_PASSWORD={}\nSALT={}\n", SECRETS[0], SECRETS[2]));
        project.write(".netrc", format!("machine x login me password {}\n", SECRETS[1]));
        let mut review = Review::after(&project, "mv .netrc logins; echo DEBUG=1 > .env");
        // A new service has never seen the files as they were.
        project.stop_service();
        review.rpc = project.rpc();
        let params = match method {
            "comment" => {
                project.model.script([Reply::text("I see.")]);
                let comments =
                    [".env", "logins"].map(|path| with(review.hunk(path, 0), json!({"text": "Why?"})));
                json!({"comments": comments})
            }
            "reject" => json!({}),
            _ => {
                let diff = review.call("diff", json!({"paths": [".env"]}));
                json!({"path": ".env", "hunk": diff["files"][0]["hunks"][0]})
            }
        };
        review.call(method, params);
        if method == "comment" {
            review.rpc.answer(&review.session);
        }
        let told = review.told();
        assert_contains(&told, "-DB_PASSWORD=[redacted");
        assert!(SECRETS.iter().all(|secret| !told.contains(secret)), "{method}: {told}");
    }
}

#[test]
fn a_hunk_hides_a_commands_key_and_an_mcp_token_also_from_a_service_that_has_just_started() {
    const SECRETS: [&str; 2] = ["plain-words-from-a-command", "h5Nc3Jd8Pq1Ys6Ge"];
    for method in ["comment", "reject", "revertHunk"] {
        let project = Project::new();
        project.set("providers.other.api", "openai-chat");
        project.set("providers.other.base_url", project.model.base_url());
        project.set("providers.other.api_key_command", json!(["echo", SECRETS[0]]));
        project.set("model", "other/m");
        project.write("notes", format!("one {}\ntwo {}\n", SECRETS[0], SECRETS[1]));
        let mut review = Review::after(&project, "echo tidy > notes");
        project.stop_service();
        project.set("mcp.docs.command", json!(["true"]));
        project.set("mcp.docs.env.DOCS_TOKEN", SECRETS[1]);
        review.rpc = project.rpc();
        let params = match method {
            "comment" => {
                project.model.script([Reply::text("I see.")]);
                json!({"comments": [with(review.hunk("notes", 0), json!({"text": format!("Keep {}", SECRETS[1])}))]})
            }
            "reject" => json!({}),
            _ => json!({"path": "notes", "hunk": review.call("diff", json!({}))["files"][0]["hunks"][0]}),
        };
        review.call(method, params);
        if method == "comment" {
            review.rpc.answer(&review.session);
        }
        let told = review.told();
        assert_contains(&told, "-one [redacted: api_key_command]");
        assert_contains(&told, "-two [redacted");
        assert!(SECRETS.iter().all(|secret| !told.contains(secret)), "{method}: {told}");
    }
}
