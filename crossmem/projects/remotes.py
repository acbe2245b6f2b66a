"""Asking git and ssh about a repository, above all its remotes. The answers are cached."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress

from crossmem.projects import addresses, git, repository
from crossmem.projects.addresses import PUBLIC_FORGES, normalise_remote
from crossmem.projects.repository import Checkout, Remotes
from crossmem.system.machine import Machine

_MOST_HOPS = 4  # from a clone to the folder that it was cloned from


def ask(checkout: Checkout, machine: Machine, *, hops: int = _MOST_HOPS) -> Remotes | None:
    """None if git gives no answer."""
    config = os.path.join(checkout.git_folder, "config")
    before = repository.file_stamp(config)
    try:
        settings = list(_settings(checkout.git_folder, machine))
        written, urls, inputs = _read(settings, checkout.git_folder, machine)
    except (OSError, subprocess.SubprocessError):
        return None
    inputs = [config, *inputs]
    ssh_config = _ssh_config(settings, machine)
    keys = {
        name: [_resolved(url, ssh_config, machine, inputs) for url in own]
        for name, own in urls.items()
    }
    found = Remotes(
        upstream=keys.get("upstream", [None])[0],
        addresses=[key for own in keys.values() for key in own if key],
        forges=[
            key.partition("/")[0]
            for name, own in urls.items()
            if (key := keys[name][0]) and addresses.shows_forge(own[0])
        ],
    )
    if name := "origin" if "origin" in urls else next(iter(urls), None):
        url, origin = urls[name][0], keys[name][0]
        spellings = filter(None, (*map(normalise_remote, (written.get(name, ""), url)), origin))
        found = found._replace(origin=origin, spellings=list(dict.fromkeys(spellings)))
        if _is_mirror(found.spellings):
            found = found._replace(origin=found.spellings[0])
        elif found.origin is None:
            found = _of_local_clone(
                found, os.path.join(checkout.main, url.removeprefix("file://")), machine, hops
            )
    implied = repository.user_configs(machine.home)
    inputs = [path for path in dict.fromkeys([*inputs, *found.inputs]) if path not in implied]
    is_settled = repository.file_stamp(config) == before  # or else git is asked again next time
    stamp = repository.stamp(inputs, machine.home) if is_settled else 0
    return found._replace(inputs=inputs, stamp=stamp)


def worktree_of(git_folder: str, machine: Machine) -> str | None:
    """Where the submodule whose repository is `git_folder` is checked out."""
    with suppress(OSError, subprocess.SubprocessError):
        relative = _git(git_folder, machine, "config", "core.worktree").strip()
        return os.path.normpath(os.path.join(git_folder, relative))
    return None


def _is_mirror(spellings: Sequence[str]) -> bool:
    """Whether a public forge is reached through another host. Teammates know it by the forge."""
    hosts = [key.partition("/")[0] for key in spellings]
    return bool(hosts) and hosts[0] in PUBLIC_FORGES and hosts[-1] not in PUBLIC_FORGES


def _of_local_clone(own: Remotes, folder: str, machine: Machine, hops: int) -> Remotes:
    """A clone of a folder on this machine is the project that the folder is."""
    folder = os.path.realpath(folder).removesuffix(os.sep + ".git")
    source = repository.find(folder, machine.home) if hops else None
    is_repository = source and source.is_git and source.root == folder
    theirs = (source and is_repository and ask(source, machine, hops=hops - 1)) or Remotes()
    return theirs._replace(
        origin=theirs.origin if addresses.is_remote(theirs.origin or "") else folder,
        upstream=own.upstream or theirs.upstream,
        addresses=[*own.addresses, *theirs.addresses],
    )


def _read(
    settings: list[tuple[str, str, str]], git_folder: str, machine: Machine
) -> tuple[dict[str, str], dict[str, list[str]], list[str]]:
    """Each remote's URL as written, its URLs as git uses them, and the files that decide those."""
    written: dict[str, str] = {}
    urls: dict[str, list[str]] = {}
    inputs, is_rewritten = [], False
    for file, key, value in settings:
        inputs.append(file)
        if key.startswith("remote.") and key.endswith((".url", ".pushurl")):
            name = key[len("remote.") :].rpartition(".")[0]
            is_first = key.endswith(".url") and name not in written
            urls.setdefault(name, []).insert(0 if is_first else len(urls[name]), value)
            written |= {name: value} if is_first else {}
        elif key.startswith("include") and key.endswith(".path"):
            inputs.append(machine._replace(cwd=os.path.dirname(file)).expand(value))
        is_rewritten |= key.endswith("insteadof")
    if is_rewritten:
        listed = re.findall(
            r"(?m)^(.+)\t(.+) \((?:fetch|push)\)", _git(git_folder, machine, "remote", "-v")
        )
        urls = {name: [url for own, url in listed if own == name] or urls[name] for name in urls}
    return written, urls, list(filter(os.path.isabs, inputs))


def _settings(git_folder: str, machine: Machine) -> Iterator[tuple[str, str, str]]:
    fields = _git(git_folder, machine, "config", "--list", "--show-origin", "-z").split("\0")
    for origin, setting in zip(fields[::2], fields[1::2], strict=False):
        key, _, value = setting.partition("\n")
        yield origin.removeprefix("file:"), key, value


def _git(git_folder: str, machine: Machine, *arguments: str) -> str:
    # Naming the folder outright also reads a repository that another user owns.
    return os.fsdecode(git.run(["git", f"--git-dir={git_folder}", *arguments], machine).stdout)


def _ssh_config(settings: list[tuple[str, str, str]], machine: Machine) -> str:
    commands = [value for _, key, value in settings if key == "core.sshcommand"]
    chosen = commands and re.search(r"""\s-F\s*(?:"(.+?)"|'(.+?)'|(\S+))""", commands[-1])
    return machine.expand(chosen[chosen.lastindex or 0] if chosen else "~/.ssh/config")


def _is_stand_in(host: str, alias: str) -> bool:
    """A tunnel, an address or a server's ssh endpoint says less than the name that was written."""
    if host == "localhost" or host.startswith(("127.", "::1")):
        return True
    is_own_domain = host.split(".")[-2:] == alias.split(".")[-2:]
    is_endpoint = is_own_domain and "ssh" in host and not host.endswith(PUBLIC_FORGES)
    return "." in alias and bool(is_endpoint or re.fullmatch(r"[\d.]+|.*:.*", host))


def _resolved(url: str, config: str, machine: Machine, inputs: list[str]) -> str | None:
    """The key for a URL, with its ssh alias replaced. ssh's files are added to `inputs`."""
    alias = addresses.ssh_host(url)
    if alias and re.fullmatch(r"\w[\w.-]*", alias) and os.path.isfile(config):
        host, read = _ssh_answer(alias, config, machine)
        inputs += read
        if not _is_stand_in(host, alias):
            before, at, after = (
                url.partition(f"@{alias}") if f"@{alias}" in url else url.partition(alias)
            )
            url = before + at.replace(alias, f"[{host}]" if ":" in host else host) + after
    return normalise_remote(url)


_ssh_answers: dict[tuple[str, str], tuple[str, list[str], int]] = {}


def _ssh_answer(alias: str, config: str, machine: Machine) -> tuple[str, list[str]]:
    """Most repositories share a host, so an answer is kept until its files change."""
    host, read, stamp = _ssh_answers.get((config, alias), (alias, [], 0))
    if stamp != repository.stamp(read, machine.home):
        host, read = _ask_ssh(alias, config, machine)
        _ssh_answers[config, alias] = host, read, repository.stamp(read, machine.home)
    return host, read


def _ask_ssh(alias: str, config: str, machine: Machine) -> tuple[str, list[str]]:
    # -G only prints the settings, and without CanonicalizeHostname it looks no name up.
    command = ["ssh", "-G", "-v", "-F", config, "-o", "CanonicalizeHostname=no", alias]
    with suppress(OSError, subprocess.SubprocessError):
        run = git.run(command, machine)
        host = re.search(r"(?m)^hostname (\S+)", os.fsdecode(run.stdout))
        log = os.fsdecode(run.stderr)
        read = re.findall(r"Reading configuration data ([^\r\n]+)", log)
        for wanted in re.findall(r"include (.+) matched no files", log):
            read.append(machine._replace(cwd=os.path.dirname(config)).expand(wanted))
        folders = [
            os.path.dirname(path)
            for path in read
            if os.path.dirname(path) != os.path.dirname(config)
        ]
        return host[1] if host else alias, [*read, *folders]
    return alias, []
