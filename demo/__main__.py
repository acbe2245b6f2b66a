"""`python -m demo`: a short tour. `python -m demo --shell` leaves you in the demo's home."""

import json
import os
import shlex
import subprocess
import sys
import tempfile

from demo import home as demo_home

QUESTION = "Add a Postgres index on orders in a migration"


def main():
    with tempfile.TemporaryDirectory(prefix="crossmem-demo-") as folder:
        home = demo_home.build(folder)
        options = {"cwd": home / "code/checkout", "env": demo_home.environment(home)}
        if "--shell" in sys.argv:
            options["env"]["PS1"] = "checkout $ "
            subprocess.run([os.environ.get("COMSPEC", "sh")], **options)
        else:
            tour(options)


def tour(options):
    def crossmem(*arguments, **more):
        return subprocess.run(
            [sys.executable, "-m", "crossmem", *arguments], check=True, **options, **more
        )

    def show(caption, *arguments):
        print(f"\n# {caption}\n$ crossmem {shlex.join(arguments)}", flush=True)
        crossmem(*arguments)

    def hook(caption, host, **event):
        print(f"\n# {caption}", flush=True)
        reply = crossmem("hook", host, input=json.dumps(event).encode(), capture_output=True).stdout
        print(json.loads(reply)["hookSpecificOutput"]["additionalContext"], end="")

    tools = [word for host in ("claude", "gemini", "copilot") for word in ("--host", host)]
    show("Connect three tools, once.", "setup", "--no-semantic", *tools)
    hook("Claude Code starts in checkout, and is given:", "claude", hook_event_name="SessionStart")
    hook(
        f"You ask Gemini CLI: “{QUESTION}”. It is given:",
        "gemini",
        hook_event_name="BeforeAgent",
        prompt=QUESTION,
    )
    show("Save something yourself.", "save", "Refunds over 500 euros need a second approval")
    hook(
        "You ask Copilot: “Do refunds need approval?” It is given:",
        "copilot",
        hook_event_name="UserPromptSubmit",
        prompt="Do refunds need approval?",
    )
    show("Search every tool's notes, in every project.", "search", "stripe", "-n", "3")
    show("See what has gone stale, and where tools disagree.", "review", "--list")


if __name__ == "__main__":
    main()
