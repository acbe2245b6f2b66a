"""Projects' keys: `host/owner/name` for a network remote, or else a path or a plain name."""

import re
from collections.abc import Collection

# A URL is known to hold an owner only on these, and on hosts that are named after a forge.
PUBLIC_FORGES = (
    "github.com",
    "gitlab.com",
    "bitbucket.org",
    "dev.azure.com",
    "codeberg.org",
    "gitea.com",
    "gitee.com",
    "git.sr.ht",
    "huggingface.co",
)
_FORGE_NAMES = ("github", "gitlab", "bitbucket", "gitea", "forgejo", "gogs", "ghe")

_URL = r"(?!file:)[\w+.-]+://(?:[^/]*@)?(\[[^\]]+\]|[^/:]+)(?::\d*)?/(.+)"
_SCP_LIKE = r"(?![A-Za-z]:[/\\])(?:[^/]*@)?([^/:\\]+):(?!//)(.+)"
_HELPER = r"(?!file:)([\w+.-]+)://(.+)"  # such as codecommit://repo

# Some services give one repository differently shaped addresses for ssh and https.
_SHAPES = (
    # api.git ; remark: release 0.1 took a comment for part of the URL
    (r"(?:\.git)? *;.*", ""),
    # ssh.github.com, www.github.com
    (r"^(?:ssh|altssh|www)\.(?=(?:github\.com|gitlab\.com|bitbucket\.org)\b)", ""),
    # ssh.dev.azure.com/v3/org/project/repo
    (r"^(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.com/v3\b", "dev.azure.com"),
    # org.visualstudio.com/project/_git/repo
    (r"^([\w*-]+)\.visualstudio\.com(?:/defaultcollection\b)?", r"dev.azure.com/\1"),
    # dev.azure.com/org/_git/repo, which is named like its project
    (r"^(dev\.azure\.com/[^/]+)/_git/([^/]+)$", r"\1/\2/\2"),
    (r"/_(?:git|ssh)/", "/"),
    # Bitbucket Server: host/scm/project/repo, perhaps after a context path
    (r"^(?!github|gitlab)([^/]+)/(?:[^/]+/scm(?=/[^/]+/[^/]+$)|scm(?=(?:/[^/]+){1,2}$))", r"\1"),
)
_SHAPE_HINTS = ("ssh", "www.", "visualstudio", "/_git/", "/scm/", ";")


def normalise_remote(url: str) -> str | None:
    """The key for a network address, whatever its scheme, port and credentials."""
    if ":" not in url:
        return None
    url = url.strip().strip('"')
    url = re.sub(r"^codecommit::([\w-]+)://", r"codecommit://codecommit/\1/", url)
    found = re.match(_URL, url) or re.match(_SCP_LIKE, url) or re.match(_HELPER, url)
    if not found:
        return None
    path = found[2].partition("?")[0].strip("/")
    return canonical(f"{found[1]}/{path}".lower().removesuffix(".git"))


def canonical(key: str) -> str:
    """Also for keys and patterns that were stored in another of a service's shapes."""
    if is_remote(key) or "visualstudio.com" in key:
        for shape, replacement in _SHAPES if any(hint in key for hint in _SHAPE_HINTS) else ():
            key = re.sub(shape, replacement, key)
    return key


def ssh_host(url: str) -> str | None:
    """The host as it is written, if git would reach it by ssh."""
    is_ssh = "ssh" in url.partition("://")[0] if "://" in url else "::" not in url
    found = is_ssh and (re.match(_URL, url) or re.match(_SCP_LIKE, url))
    return found[1] if found else None


def shows_forge(url: str) -> bool:
    """Whether a URL has the shape of Bitbucket Server's or Azure DevOps Server's."""
    return bool(re.search(r"^https?://.*/(?:scm/[^/]+|_git)/[^/]+/?$|^ssh://[^/]+:7999/", url))


def owner_of(key: str, forges: Collection[str] = ()) -> str | None:
    """`host/owner`, if the key is known to hold one. `forges` are further hosts where it does."""
    if not is_remote(key):
        return None
    host, *path = key.split("/")
    labels = host.replace("-", ".").split(".")
    is_forge = host in PUBLIC_FORGES or host in forges or any(n in labels for n in _FORGE_NAMES)
    has_owner = len(path) > 1 and path[0] not in ("~", "gist", "snippets") and "gist" not in labels
    return key.rpartition("/")[0] if is_forge and has_owner else None


def project_key(text: str) -> str:
    """A project's key, from what a person may have typed for it."""
    if is_path(text):
        return text
    key = normalise_remote(text) or text.lower()
    return canonical(key.removesuffix(".git")) if is_remote(key) else key


def is_remote(project: str) -> bool:
    return "/" in project and not is_path(project)


def is_path(project: str) -> bool:
    return project.startswith(("/", "\\")) or project[1:3] in (":\\", ":/")


def short_name(project: str) -> str:
    return project.replace("\\", "/").rpartition("/")[2]
