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


class Crossmem:
    """Runs crossmem in one of the demo's projects."""

    def __init__(self, project, env):
        self._project = project
        self._env = env

    def show(self, *arguments):
        """Print a command line, and run it."""
        console.print(f"$ crossmem {shlex.join(arguments)}")
        self._run(arguments)

    def output(self, *arguments, stdin=None):
        return self._run(arguments, input=stdin, capture_output=True, encoding="utf-8").stdout

    def context_for(self, host, **event):
        """Return what the hook gives a host's model on an event."""
        reply = self.output("hook", host, stdin=json.dumps(event))
        return json.loads(reply)["hookSpecificOutput"]["additionalContext"]

    def _run(self, arguments, **options):
        command = [sys.executable, "-m", "crossmem", *arguments]
        return subprocess.run(command, check=True, cwd=self._project, env=self._env, **options)


def main():
    with tempfile.TemporaryDirectory(prefix="crossmem-demo-") as folder:
        home = demo_home.build(folder)
        project = home / "code/checkout"
        env = demo_home.environment(home)

        if "--shell" in sys.argv:
            shell = os.environ.get("COMSPEC", "sh")
            subprocess.run([shell], cwd=project, env=env | {"PS1": "checkout $ "})
        else:
            tour(Crossmem(project, env))


def caption(text):
    console.print(f"\n# {text}", style="bold cyan")


def step(text):
    if "--slides" in sys.argv:
        input()
        console.clear()
    caption(text)


def tour(crossmem):
    step("Connect your tools, once.")
    crossmem.show("setup", "--no-semantic", "--host", "claude", "--host", "gemini")

    step("Gemini CLI runs the build in checkout, and it fails:")
    console.print(f"$ pnpm build\n{ERROR}", style="red")
    caption("Claude Code once met this in storefront. Gemini is given:")
    lesson = crossmem.context_for(
        "gemini",
        hook_event_name="AfterTool",
        tool_name="run_shell_command",
        tool_response={"llmContent": f"Output: {ERROR}\nExit Code: 1"},
    )
    console.print(lesson, style="green")

    step("Claude Code stops in mid-task. Say “carry on” in another tool, and it gets:")
    console.print(crossmem.output("handoff"), style="green")

    step("A conversation starts with a map of what all tools know of the project:")
    console.print(crossmem.context_for("codex", hook_event_name="SessionStart"), style="green")

    step("Search every tool's notes, in every project.")
    crossmem.show("search", "stripe", "-n", "3")

    step("See what has gone stale, and where tools disagree.")
    crossmem.show("review", "--list")


if __name__ == "__main__":
    main()
