"""How many planted cases `review` finds in a corpus, and what else it reports there.

    python -m benchmarks.review CORPUS

Each planted case starts from a real note. The other findings are printed, to be judged by reading.
"""

import argparse
import random
import re
import subprocess
import tempfile
from pathlib import Path

from benchmarks import homes
from crossmem.access import PERSON
from crossmem.caller.opening import opened
from crossmem.recall.entries import gist
from crossmem.review.reviewing import review

_EACH = 20
_NUMBER = r"(?<![\w#./-])\d+(?![\w./-])"
_MODAL = r"\b(?:must|should|can|does|is|are)\b(?! not|')"
_FILE = r"(?<=`)(?:[\w-]+/)+[\w-]+\.[a-z]{2,4}(?=`)"


def thinned(text, rng):
    """Restate a text by dropping one word in six."""
    return " ".join(word for word in text.split() if rng.random() > 1 / 6)


def tell_gemini(home, project, text):
    folder = home / ".gemini/tmp" / project
    (folder / "memory").mkdir(parents=True, exist_ok=True)
    (folder / ".project_root").write_text(str(home / "code" / project))
    with open(folder / "memory/notes.md", "a", encoding="utf-8") as file:
        file.write(f"- {text}\n")


def plant_stale(home, project, note, _rng):
    path = home / "code" / project / re.search(_FILE, note.text)[0]
    path.parent.mkdir(parents=True, exist_ok=True)
    git = [
        "git",
        "-C",
        home / "code" / project,
        "-c",
        "user.name=A",
        "-c",
        "user.email=a@example.com",
    ]
    for change in (path.touch, path.unlink):
        change()
        subprocess.run([*git, "add", "-A"], check=True)
        subprocess.run([*git, "commit", "-qm", "Change"], check=True)


def plant_duplicate(home, project, note, rng):
    tell_gemini(home, project, thinned(note.description, rng))


def plant_conflict(home, project, note, _rng):
    changed = re.sub(_NUMBER, lambda number: str(int(number[0]) + 1), note.description, count=1)
    if changed == note.description:
        changed = re.sub(_MODAL, r"\g<0> not", note.description, count=1)
    tell_gemini(home, project, changed)


def plant_recurring(home, _project, note, rng):
    (homes.memory_folder(home, "newcomer") / f"{note.id}.md").write_text(
        f"---\nname: lesson\n---\n{thinned(note.text[: len(note.text) * 2 // 3], rng)}", "utf-8"
    )


PLANTERS = {
    "stale": (plant_stale, lambda note: re.search(_FILE, note.text)),
    "duplicate": (plant_duplicate, lambda note: note.description),
    "conflict": (plant_conflict, lambda note: re.search(f"{_NUMBER}|{_MODAL}", note.description)),
    "recurring": (plant_recurring, lambda note: note.description),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        homes.copy_notes(home, homes.notes_of(parser.parse_args().corpus))
        with opened(homes.machine(home), None, PERSON) as caller:
            caller.indexer.refresh()
            for finding in review(caller):
                print(
                    f"{finding.kind}: {finding.evidence}",
                    *map(gist, finding.memories),
                    sep="\n    ",
                )
            unused = [note for note in caller.index.everything() if note.is_whole_file]
            planted = {}
            for kind, (plant, suits) in PLANTERS.items():
                planted[kind] = rng.sample(list(filter(suits, unused)), _EACH)
                for note in planted[kind]:
                    unused.remove(note)
                    plant(home, note.place.project.rpartition("/")[2], note, rng)
            caller.indexer.refresh()
            found = {(f.kind, memory.id) for f in review(caller) for memory in f.memories}
    for kind, notes in planted.items():
        print(f"planted {kind}: {sum((kind, note.id) in found for note in notes)} of {_EACH} found")


if __name__ == "__main__":
    main()
