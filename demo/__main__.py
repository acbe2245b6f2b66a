"""`python -m demo`: a short tour in a temporary home.

With `--slides` it waits for Enter after each step, and with `--shell` it leaves you in that home.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile

from rich.console import Console

from demo import home as demo_home

ERROR = """\
Error: error:0308010C:digital envelope routines::unsupported
    at new Hash (node:internal/crypto/hash:71:19)
  code: 'ERR_OSSL_EVP_UNSUPPORTED'"""

console = Console(highlight=False, markup=False)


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
        command = [sys.executable, "-m", "crossmem", *arguments]
        return subprocess.run(command, check=True, **options, **more).stdout

    def step(caption):
        if "--slides" in sys.argv:
            input()
            console.clear()
        console.print(f"\n# {caption}", style="bold cyan")

    def show(*arguments):
        console.print(f"$ crossmem {shlex.join(arguments)}")
        crossmem(*arguments)

    def given(host, **event):
        reply = crossmem(
            "hook", host, input=json.dumps(event), capture_output=True, encoding="utf-8"
        )
        console.print(json.loads(reply)["hookSpecificOutput"]["additionalContext"], style="green")

    step("Connect your tools, once.")
    show("setup", "--no-semantic", "--host", "claude", "--host", "gemini")

    step("Gemini CLI runs the build in checkout, and it fails:")
    console.print(f"$ pnpm build\n{ERROR}", style="red")
    console.print(
        "\n# Claude Code once met this in storefront. Gemini is given:", style="bold cyan"
    )
    output = {"llmContent": f"Output: {ERROR}\nExit Code: 1"}
    given(
        "gemini", hook_event_name="AfterTool", tool_name="run_shell_command", tool_response=output
    )

    step("Claude Code stops in mid-task. Say “carry on” in another tool, and it gets:")
    console.print(crossmem("handoff", capture_output=True, encoding="utf-8"), style="green")

    step("A conversation starts with a map of what all tools know of the project:")
    given("codex", hook_event_name="SessionStart")

    step("Search every tool's notes, in every project.")
    show("search", "stripe", "-n", "3")

    step("See what has gone stale, and where tools disagree.")
    show("review", "--list")


if __name__ == "__main__":
    main()
