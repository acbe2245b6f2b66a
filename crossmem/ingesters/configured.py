"""A folder of Markdown that `config.toml` names as a source."""

from collections.abc import Iterable

from crossmem.config import SourceSetting
from crossmem.ingesters.notes import read_notes
from crossmem.ingesters.protocol import File, Folder, Item
from crossmem.model import EVERYWHERE
from crossmem.system.machine import Machine


class ConfiguredSource:
    def __init__(self, setting: SourceSetting) -> None:
        self.name = setting.name
        self._setting = setting

    def roots(self, machine: Machine) -> Iterable[str]:
        return [machine.expand(self._setting.path)]

    def folders(self, root: str, machine: Machine) -> Iterable[Folder]:
        project = self._setting.project
        if project is None:
            return [Folder(root, label=self.name)]
        if project == EVERYWHERE:
            return [Folder(root, "everywhere")]
        if project.startswith("~"):
            project = machine.expand(project)
        return [Folder(root, "project", project=project)]

    def read(self, file: File) -> Iterable[Item]:
        return read_notes(file)
