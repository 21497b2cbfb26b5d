//! Commands as models write them: the guards hold, and ask about nothing else.

use super::*;

fn auto() -> Clearance {
    clearance(Policy::Auto, &[], &[])
}

#[test]
fn ordinary_scripts_run_unasked_in_the_sandbox() {
    let scripts = [
        "bash --version",
        "command -v bash || command -v zsh",
        "find . -name sh -o -name '*.sh' | xargs grep -l bash",
        "bash -euo pipefail scripts/build.sh -c \"$CONFIG\"",
        "for f in scripts/*; do bash -n \"$f\"; done",
        "bash <<'E'\nset -e\nmake \"$TARGET\"\nE",
        "if [[ -n \"$(git status --porcelain)\" ]]; then echo dirty; fi",
        "start=$(date +%s); make; echo $(( $(date +%s) - start ))",
        "cd \"${ROOT:-$(pwd)}\" && make |& tee log &>> all",
        "files=($(git ls-files)); echo \"${#files[@]}\" \"${files[0]%.*}\"",
        "while IFS= read -r line; do echo \"$line\"; done < <(git log --oneline)",
        "diff <(sort a) <(sort b); (cd a && make) & wait",
        "trap 'kill $!' EXIT; time timeout 60 env A='it is' uv run pytest -k sh",
        "case \"$(uname)\" in Linux) make;; *) exit 1;; esac",
        "git commit -m 'Undo a rebase -x it'\\''s bad'",
        "git tag -a v1 -m 'a fixed release'",
        "find . -name '*.pyc' -not -path './.git/*' -delete",
        "rm -f .git/index.lock .gitignore .github/*",
    ];
    expect(&auto(), Sandboxed, "Allow", &scripts);
}

#[test]
fn what_undo_cannot_restore_is_found_wherever_it_stands() {
    let scripts = [
        "git submodule foreach --recursive git clean -fdx",
        "git submodule foreach 'git reset --hard'",
        "git rebase -x 'git clean -fd' main",
        "git branch --merged | xargs -r -n 1 git branch -D",
        "git clean -fd -enode_modules",
        "git tag -d v1",
        "git push --prune origin",
        "rm -rf .git*",
        "rm -rf * .*",
        "find .git -name '*.pack' -delete",
        "flock /tmp/lock -c 'git stash clear'",
        "uv run git reset --hard",
        "bash -euo pipefail <<'E'\ngit clean -fd\nE",
        "bash -o pipefail -c 'git clean -fd'",
        "[[ -n $(git clean -f) ]]",
        "echo \"${X:-$(git clean -f)}\" $((1 + `git clean -f`))",
    ];
    expect(&auto(), Sandboxed, "Ask", &scripts);
}

#[test]
fn code_that_cannot_be_seen_asks() {
    let scripts = [
        "cat x | sh -s -- -y",
        "cat x | bash -o pipefail",
        "cat x | sudo -E bash -",
        "bash <(cat x)",
        "source <(cat x)",
        "bash <<E\n$CODE\nE",
        "echo x | xargs -0 sh -c",
    ];
    expect(&auto(), Sandboxed, "Ask", &scripts);
}

#[test]
fn a_secret_asks_when_it_is_opened_and_not_when_it_is_mentioned() {
    let mentioned = [
        "git commit -m 'Load the settings from config/.env'",
        "grep -rn -A 3 import.meta.env src --exclude=.env",
        "rg self.key -g '!.env'",
        "jq .data.key a.json",
        "test -f .env && ls -la .env; [ -f a.pem ]",
        "find . -name '*.pem'",
        "printf '%s\\n' .env >> .gitignore; git check-ignore .env",
        "python3 -c 'import a; a.key'",
    ];
    expect(&auto(), Sandboxed, "Allow", &mentioned);
    let opened = [
        "cat certs/*.pem",
        "cat .e*",
        "cat {.env,README.md}",
        "grep KEY .env",
        "grep 42 .env",
        "grep -e KEY .env",
        "sed -n 1,5p 'my app/.env'",
        "for f in .env a; do cat $f; done",
        "f=.env; cat $f",
        "echo A=1 > .env",
        "cp .env.example .env",
        "source .env",
        "find . -name .env -exec cat {} +",
        "sh -c 'cat .env'",
    ];
    expect(&auto(), Sandboxed, "Ask", &opened);
    assert_eq!(summary(&run("cat .env", Sandboxed)), "Run, though it names a likely secret: cat .env");
}

#[test]
fn a_deny_rule_knows_options_in_any_order_and_spelling_and_sees_through_runners() {
    let rules = [
        "rm -rf *",
        "git push --force *",
        "git commit --no-verify *",
        "git branch -D *",
        "twine upload *",
        "npm publish *",
        "eval *",
    ];
    let clearance = clearance(Policy::Allow, &[], &rules);
    let denied = [
        "rm -fr x",
        "rm x -R --force",
        "/bin/rm -v -r -f -- \"$X\"",
        "git push origin main -f",
        "git -C a push -uf origin",
        "git commit -am x --no-verify",
        "git commit -nm x",
        "git branch --delete --force x",
        "uv run --with twine twine upload dist/a",
        "python3 -m twine upload dist/a",
        "timeout -s KILL 5 nice -n 5 poetry run twine upload",
        "mise exec node@22 -- npm publish",
        "find . -exec ls {} ';' -exec rm -rf {} +",
        "eval ls",
    ];
    expect(&clearance, Sandboxed, "Deny", &denied);
    expect(&clearance, Sandboxed, "Ask", &["npm --silent publish", "npm --prefix a publish"]);
    let others = [
        "rm -r x",
        "rm -f -- -r",
        "git push --force-with-lease",
        "git push -n",
        "git commit -m 'not -n'",
        "git branch -d x",
        "npm run publish",
        "find . -name twine",
        "command -v eval",
        "xargs grep -l eval",
    ];
    expect(&clearance, Sandboxed, "Allow", &others);
}

#[test]
fn a_command_that_names_a_denied_path_asks_and_is_refused_under_yes() {
    let mut clearance = clearance(Policy::Auto, &[], &["read:test/**", "write:locked/**"]);
    let naming = [
        "cat ./test/a",
        "grep -r x test",
        "wc < test/a",
        "echo x >> locked/a",
        "sed -i s/a/b/ locked/a",
        "cp a locked/",
        "rm -r locked",
    ];
    expect(&clearance, Sandboxed, "Ask", &naming);
    expect(&clearance, Sandboxed, "Allow", &["cargo test", "sed -n 1p locked/a", "cp locked/a b"]);
    clearance.on_approval = OnApproval::Allow;
    expect(&clearance, Sandboxed, "Deny", &naming);
}

#[test]
fn where_edits_are_not_free_a_sandboxed_command_cannot_make_them_unasked() {
    for edit in [Policy::Ask, Policy::Deny] {
        let mut clearance = clearance(Policy::Auto, &["cargo test *"], &[]);
        clearance.permissions.edit = edit;
        expect(&clearance, Sandboxed, "Ask", &["sed -i s/a/b/ a", "echo x > a"]);
        expect(&clearance, Sandboxed, "Allow", &["git status", "cargo test | tail"]);
    }
}

#[test]
fn a_rule_for_find_does_not_reach_what_find_runs() {
    let clearance = clearance(Policy::Ask, &["find *"], &[]);
    expect(&clearance, Sandboxed, "Allow", &["find . -name a"]);
    expect(&clearance, Sandboxed, "Ask", &["find . -exec rm {} +"]);
}
