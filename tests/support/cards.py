"""Notes with cards, and a stand-in for the `claude` program that writes them."""

import json
import sys

from tests.support.home import write

NOTE = "Push the pack before the tag, or the pipeline builds a stale artefact."
CARD = {
    "kind": "rule",
    "gist": "Push the pack before the tag.",
    "when": ["ship it", "cut a release", "publish the new version", "ship this to customers"],
    "commands": ["git tag"],
    "errors": ["checksum of quarry bundle differs"],
}
ASKING = "cut a release and ship it"

# It answers as `script.json` says, a step for each run, and then with a card for every note.
_STAND_IN = """
import json, os, signal, sys
folder = os.path.dirname(__file__)
notes = [json.loads(line) for line in sys.stdin]
with open(f"{folder}/requests.jsonl", "a+") as log:
    log.seek(0)
    run = len(log.readlines())
    request = {"notes": notes, "argv": sys.argv, "profile": os.environ.get("CLAUDE_CONFIG_DIR")}
    request["key"] = os.environ.get("ANTHROPIC_API_KEY")
    print(json.dumps(request), file=log)

script = json.load(open(f"{folder}/script.json"))
step = script[run] if run < len(script) else {}
if step.get("kill"):
    os.kill(os.getppid(), signal.SIGKILL)
cards = "\\n".join(json.dumps({"id": note["id"], "gist": note["text"][:40]}) for note in notes)
result = step.get("error") or step.get("reply", cards)
print(json.dumps({"is_error": "error" in step, "result": result, "usage": {"output_tokens": 100}}))
"""


def give_card(home, query, card=CARD, **options):
    """Import a card for the note that a search finds first. Returns the note's id."""
    memory_id = home.search(query, **options)[0]["id"]
    path = write(home / "card.jsonl", json.dumps({"id": memory_id, **card}))
    assert "Imported 1 card" in home.run("cards", "import", path, **options)
    path.unlink()
    return memory_id


def cards_of(home, **options):
    records = map(json.loads, home.run("cards", "export", **options).splitlines())
    return {record.pop("id"): record for record in records}


class StandIn:
    def __init__(self, home):
        self._folder = home / "bin"
        write(self._folder / "claude", f"#!{sys.executable}\n{_STAND_IN}").chmod(0o755)
        write(self._folder / "requests.jsonl", "")
        home.env["PATH"] = f"{self._folder}:{home.env['PATH']}"
        self.follow()

    def follow(self, *script):
        write(self._folder / "script.json", json.dumps(script))

    @property
    def requests(self):
        lines = (self._folder / "requests.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]

    @property
    def texts(self):
        return [note["text"] for request in self.requests for note in request["notes"]]
