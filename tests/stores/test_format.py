"""Format 1, exactly as `docs/formats.md` shows it, opens in every later release."""

import re
from pathlib import Path

from tests.support.home import write

GUIDE = Path(__file__).parents[2] / "docs/formats.md"


def test_the_documented_file_is_read_and_is_what_a_save_writes(home, repo):
    documented = re.search(r"```markdown\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]
    write(home.state / "stores/personal/memory/a.md", documented)

    (memory,) = home.json("list", cwd=repo)
    written = home.json("save", "Other.", "-s", memory["section"], "--importance", "80", cwd=repo)

    assert (memory["id"], memory["importance"]) == ("k3v9x0m2ab", 80)
    keys = re.compile(r"(?m)^ *\w+:")
    assert keys.findall(Path(written["path"]).read_text()) == keys.findall(documented)
