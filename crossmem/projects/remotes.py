"""Asking git and ssh what a repository's remotes are. The registry caches the answers."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crossmem.git import Git, GitError
from crossmem.projects import addresses, repository
from crossmem.projects.addresses import PUBLIC_FORGES, normalise_remote
from crossmem.projects.repository import Checkout, Remotes
from crossmem.projects.worktree import TIMEOUT_SECONDS
from crossmem.system.machine import Machine

_MOST_HOPS = 4  # From a clone to the folder that it was cloned from.
_ROOT_FOLDER = os.path.abspath(os.sep)
_LISTED_REMOTE = r"(?m)^(.+)\t(.+) \((?:fetch|push)\)"  # A line of `git remote -v`.
_SSH_CONFIG_OPTION = r"""\s-F\s*(?:"(.+?)"|'(.+?)'|(\S+))"""


class _Setting(NamedTuple):
    file: str
    key: str
    value: str


class _SshAnswer(NamedTuple):
    host: str
    inputs: list[str]  # The files that ssh read.
    stamp: int = 0  # Of those files.


# Most repositories share a host, so ssh's answer is kept, by its config file and the alias.
_ssh_answers: dict[tuple[str, str], _SshAnswer] = {}


def ask(checkout: Checkout, machine: Machine, *, hops: int = _MOST_HOPS) -> Remotes | None:
    """Return a checkout's remotes, or None if git gives no answer."""
    config = os.path.join(checkout.git_folder, "config")
    stamp_before = repository.file_stamp(config)
    git = _git(checkout.git_folder, machine)
    try:
        settings = list(_settings(git))
        written, urls = _urls(settings, git)
    except GitError:
        return None

    ssh = _Ssh(settings, machine)
    keys = {name: [ssh.key_of(url) for url in urls[name]] for name in urls}
    found = Remotes(
        upstream=keys.get("upstream", [None])[0],
        addresses=[key for name in keys for key in keys[name] if key],
        forges=list(_forges(urls, keys)),
    )

    name = "origin" if "origin" in urls else next(iter(urls), None)
    if name:
        url = urls[name][0]
        found = _with_origin(found, written.get(name, ""), url, keys[name][0])
        if found.origin is None:
            source = os.path.join(checkout.main, url.removeprefix("file://"))
            found = _of_local_clone(found, source, machine, hops)

    read = dict.fromkeys([config, *_config_files(settings, machine), *ssh.inputs, *found.inputs])
    inputs = [path for path in read if path not in repository.user_configs(machine.home)]
    if repository.file_stamp(config) != stamp_before:
        return found._replace(inputs=inputs, stamp=0)  # So git is asked again next time.
    return found._replace(inputs=inputs, stamp=repository.stamp(inputs, machine.home))


def worktree_of(git_folder: str, machine: Machine) -> str | None:
    """Return where the submodule whose repository is `git_folder` is checked out."""
    relative = _git(git_folder, machine).maybe("config", "core.worktree")
    if relative is None:
        return None
    return os.path.normpath(os.path.join(git_folder, relative))


def _git(git_folder: str, machine: Machine) -> Git:
    # Naming the folder outright also reads a repository that another user owns.
    return Git(
        _ROOT_FOLDER,
        options=[f"--git-dir={git_folder}"],
        environment=machine.environment,
        timeout=TIMEOUT_SECONDS,
    )


def _settings(git: Git) -> Iterator[_Setting]:
    fields = os.fsdecode(git.run("config", "--list", "--show-origin", "-z")).split("\0")
    for origin, setting in zip(fields[::2], fields[1::2], strict=False):
        key, _, value = setting.partition("\n")
        yield _Setting(origin.removeprefix("file:"), key, value)


def _urls(settings: list[_Setting], git: Git) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Return each remote's URL as it is written, and its URLs as git uses them, that one first."""
    written: dict[str, str] = {}
    urls: dict[str, list[str]] = {}
    for _, key, value in settings:
        if not (key.startswith("remote.") and key.endswith((".url", ".pushurl"))):
            continue
        name = key.removeprefix("remote.").rpartition(".")[0]
        urls.setdefault(name, [])
        if key.endswith(".url") and name not in written:
            written[name] = value
            urls[name].insert(0, value)
        else:
            urls[name].append(value)

    if any(setting.key.endswith("insteadof") for setting in settings):
        listed = re.findall(_LISTED_REMOTE, git.text("remote", "-v"))
        for name in urls:
            urls[name] = [url for remote, url in listed if remote == name] or urls[name]
    return written, urls


def _config_files(settings: list[_Setting], machine: Machine) -> list[str]:
    """Return the files that the settings came from, and those that they ask to include."""
    paths = []
    for file, key, value in settings:
        paths.append(file)
        if key.startswith("include") and key.endswith(".path"):
            paths.append(_beside(file, value, machine))
    return [path for path in paths if os.path.isabs(path)]


def _beside(file: str, name: str, machine: Machine) -> str:
    return machine._replace(cwd=os.path.dirname(file)).expand(name)


def _forges(urls: dict[str, list[str]], keys: dict[str, list[str | None]]) -> Iterator[str]:
    """Yield the hosts whose URLs show that they hold owners."""
    for name in urls:
        key = keys[name][0]
        if key and addresses.shows_forge(urls[name][0]):
            yield key.partition("/")[0]


def _with_origin(found: Remotes, written: str, url: str, key: str | None) -> Remotes:
    forms = (normalise_remote(written), normalise_remote(url), key)
    spellings = list(dict.fromkeys(form for form in forms if form))
    origin = spellings[0] if _is_mirror(spellings) else key
    return found._replace(origin=origin, spellings=spellings)


def _is_mirror(spellings: Sequence[str]) -> bool:
    """Whether a public forge is reached through another host. Teammates know it by the forge."""
    hosts = [key.partition("/")[0] for key in spellings]
    return bool(hosts) and hosts[0] in PUBLIC_FORGES and hosts[-1] not in PUBLIC_FORGES


def _of_local_clone(clone: Remotes, folder: str, machine: Machine, hops: int) -> Remotes:
    """Return the remotes for a clone of a local folder, which is the same project as that."""
    folder = os.path.realpath(folder).removesuffix(os.sep + ".git")
    source = repository.find(folder, machine.home) if hops else None
    inherited = Remotes()
    if source and source.is_git and source.root == folder:
        inherited = ask(source, machine, hops=hops - 1) or Remotes()

    has_remote = addresses.is_remote(inherited.origin or "")
    return inherited._replace(
        origin=inherited.origin if has_remote else folder,
        upstream=clone.upstream or inherited.upstream,
        addresses=[*clone.addresses, *inherited.addresses],
    )


class _Ssh:
    """Replaces the aliases of `~/.ssh/config`, or of the file that git tells ssh to read."""

    def __init__(self, settings: list[_Setting], machine: Machine) -> None:
        self.inputs: list[str] = []  # The files that the answers so far rest on.
        self._machine = machine
        self._config = machine.expand("~/.ssh/config")

        commands = [value for _, key, value in settings if key == "core.sshcommand"]
        if commands and (option := re.search(_SSH_CONFIG_OPTION, commands[-1])):
            self._config = machine.expand(option[option.lastindex or 0])

    def key_of(self, url: str) -> str | None:
        alias = addresses.ssh_host(url)
        if not (alias and re.fullmatch(r"\w[\w.-]*", alias) and os.path.isfile(self._config)):
            return normalise_remote(url)

        host = self._host_for(alias)
        if _is_stand_in(host, alias):
            return normalise_remote(url)

        if ":" in host:
            host = f"[{host}]"
        at = "@" if f"@{alias}" in url else ""
        return normalise_remote(url.replace(at + alias, at + host, 1))

    def _host_for(self, alias: str) -> str:
        home = self._machine.home
        answer = _ssh_answers.get((self._config, alias))
        if answer is None or answer.stamp != repository.stamp(answer.inputs, home):
            answer = self._ask(alias)
            answer = answer._replace(stamp=repository.stamp(answer.inputs, home))
            _ssh_answers[self._config, alias] = answer
        self.inputs += answer.inputs
        return answer.host

    def _ask(self, alias: str) -> _SshAnswer:
        # -G only prints the settings, and without CanonicalizeHostname it looks no name up.
        command = ["ssh", "-G", "-v", "-F", self._config, "-o", "CanonicalizeHostname=no", alias]
        try:
            run = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
                env=self._machine.environment,
                cwd=_ROOT_FOLDER,
                timeout=TIMEOUT_SECONDS,
            )
        except (OSError, subprocess.SubprocessError):
            return _SshAnswer(alias, [])

        log = os.fsdecode(run.stderr)
        read = re.findall(r"Reading configuration data ([^\r\n]+)", log)
        for pattern in re.findall(r"include (.+) matched no files", log):
            read.append(_beside(self._config, pattern, self._machine))
        # A new file in an included folder may change the answer too.
        folders = [os.path.dirname(path) for path in read]
        included = [folder for folder in folders if folder != os.path.dirname(self._config)]

        host = re.search(r"(?m)^hostname (\S+)", os.fsdecode(run.stdout))
        return _SshAnswer(host[1] if host else alias, [*read, *included])


def _is_stand_in(host: str, alias: str) -> bool:
    """Whether `host` says less than the alias: a tunnel, an address or a server's ssh endpoint."""
    if host == "localhost" or host.startswith(("127.", "::1")):
        return True
    if "." not in alias:
        return False

    is_same_domain = host.split(".")[-2:] == alias.split(".")[-2:]
    is_endpoint = is_same_domain and "ssh" in host and not host.endswith(PUBLIC_FORGES)
    is_address = bool(re.fullmatch(r"[\d.]+|.*:.*", host))
    return is_endpoint or is_address
