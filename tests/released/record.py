"""`python -m tests.released.record PYTHON NAME` records what a release writes, as `NAME.json`.

PYTHON is that of an environment in which the release is installed.
"""

import json
import sys
import tempfile
from pathlib import Path

from crossmem.hosts.claude.notes import folder_name
from tests.support.home import Home, write
from tests.support.transcripts import Talk

SETTINGS = {
    ".claude/settings.json": '{\n    "model": "opus"\n}\n',
    ".gemini/GEMINI.md": "# Mine\n\nAnswer briefly.\n",
    ".gemini/settings.json": '{\n  // mine\n  "theme": "dark"\n}\n',
    ".codex/config.toml": '# mine\nmodel = "o5"\n',
    ".copilot/mcp-config.json": '{"mcpServers": {}}\n',
}
INSTRUCTIONS = """\
# Deploying

Deploy from main only.

# Staging

The staging login is `password: Tr0ub4dor&3x`.

# Old runner

The runner's token is ghp_0123456789abcdefghijABCDEFGHIJ012345.
"""
_CACHES = (".git", "cache", "locks", "index.db", "index.db-wal", "index.db-shm")


def _use_what_0_2_added(home, billing, run):
    """Returns what the upgrade tests look for."""

    def id_of(text):
        return json.loads(run("search", f'"{text}"', "--json"))[0]["id"]

    run("install-hook", "--host", "codex", "--no-tool-recall")
    run("save", "Our services log JSON.", "--group")
    write(billing / "CLAUDE.md", INSTRUCTIONS)
    run("update", id_of("Deploy from main only"), "--importance", "90")
    run("forget", id_of("The runner's token"), "--confirm")
    run("sync")

    client = home.repo("portal", "client")
    assert home.spawn("seal", "github.com/client", cwd=client).status == 0
    assert home.spawn("save", "The portal freezes in June.", cwd=client).status == 0

    conversation = Talk(home, billing, "Rotate the signing keys", "They are rotated.")
    run("forget", conversation.id, "--confirm")
    run("history", "off")
    run("semantic", "off")
    return {"conversation": conversation.id, "masked_section": id_of("The staging login")}


def _use(home, remote, name):
    billing = home.repo("billing")

    def run(*arguments):
        result = home.spawn(*arguments, cwd=billing)
        assert result.status == 0, result
        return result.out

    def save(*arguments):
        return json.loads(run("save", *arguments, "--json"))["id"]

    def note(name, text):
        home.claude_note(billing, text, name)
        return json.loads(run("search", f'"{text}"', "--json"))[0]["id"]

    for path, text in SETTINGS.items():
        write(home / path, text)
    run("setup", "--no-semantic")
    home.git(remote, "init", "-q", "--bare")
    run("store", "join", remote, "--name", "team")
    save("Migrations run with make migrate.\n\nNever → by hand. 茶", "-s", "Database")
    save("I prefer small commits.", "--everywhere", "--importance", "80")
    save("Retries three times.", "--about", "Ledger", "--entity-type", "service")
    run("link", "Checkout", "depends on", "Ledger", "--property", "via=grpc")
    save("Releases are cut on Tuesdays.", "--shared")
    run("promote", note("promoted", "Refunds need a second approval."))
    run("update", note("corrected", "Staging listens on port 5433."), "Staging is on port 6432.")
    run("forget", note("forgotten", "The old queue is slow."), "--confirm")
    run("forget", note("purged", "The office moves in May."), "--purge", "--confirm")
    note("kept", "Invoices go out on the first.")
    home.claude_note(home / "code/gone", "This folder was deleted.")
    forgotten = save("The kiln cools overnight.")
    run("forget", forgotten, "--confirm")
    later = {} if name == "0.1.0" else _use_what_0_2_added(home, billing, run)
    return {
        **later,
        "forgotten": forgotten,
        "memories": json.loads(run("list", "--all", "--json")),
        "recall": run("recall").splitlines(),
        "export": run("export", "--include-hosts").splitlines(),
    }


def main(python, name):
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as remote:
        home = Home(folder)
        home.command = [python, "-EP", "-m", "crossmem"]
        record = _use(home, remote, name)
        record["files"] = {
            str(path.relative_to(home.path)): data.decode().split("\n")
            for path, data in sorted(home.files(home.path).items())
            if set(path.parts).isdisjoint(_CACHES)
        }
    text = json.dumps(record, indent=1, ensure_ascii=False).replace(python, "{python}")
    text = text.replace(str(home.path), "{home}").replace(folder_name(str(home.path)), "{key}")
    Path(__file__).with_name(f"{name}.json").write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
