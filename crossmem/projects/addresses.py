"""Project keys: `host/owner/name` for a network remote, or else a path or a plain name."""

import re
from collections.abc import Collection

# A URL is known to name an owner only on these hosts, and on hosts named after a forge.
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

# In these three patterns, the first group is the host and the second is the path.
# https://user@host:443/owner/name
_URL = r"(?!file:)[\w+.-]+://(?:[^/]*@)?(\[[^\]]+\]|[^/:]+)(?::\d*)?/(.+)"
# user@host:owner/name, but not a Windows path such as C:\code
_SCP_LIKE = r"(?![A-Za-z]:[/\\])(?:[^/]*@)?([^/:\\]+):(?!//)(.+)"
# codecommit://name, for a git remote helper. The scheme takes the place of the host.
_REMOTE_HELPER = r"(?!file:)([\w+.-]+)://(.+)"

# codecommit::us-east-1://name
_CODECOMMIT_REGION = r"^codecommit::([\w-]+)://"
_SELF_HOSTED_FORGE = (
    r"^https?://.*/(?:scm/[^/]+|_git)/[^/]+/?$"  # .../scm/project/repo or .../_git/repo
    r"|^ssh://[^/]+:7999/"  # Bitbucket Server's ssh port
)

# Some services give one repository differently shaped addresses for ssh and https.
# Each pair is a pattern and its replacement.
_SHAPES = (
    # host/owner/api.git ; remark: a stored key may end in a comment from the git config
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
# A key that contains none of these matches no shape, so the patterns need not be tried.
_SHAPE_HINTS = ("ssh", "www.", "visualstudio", "/_git/", "/scm/", ";")


def normalise_remote(url: str) -> str | None:
    """Return the key for a network address, ignoring its scheme, port and credentials."""
    if ":" not in url:
        return None

    url = url.strip().strip('"')
    url = re.sub(_CODECOMMIT_REGION, r"codecommit://codecommit/\1/", url)
    match = re.match(_URL, url) or re.match(_SCP_LIKE, url) or re.match(_REMOTE_HELPER, url)
    if not match:
        return None

    host, path = match.groups()
    path = path.partition("?")[0].strip("/")
    key = f"{host}/{path}".lower().removesuffix(".git")
    return canonical(key)


def canonical(key: str) -> str:
    """Return a key or a pattern in the one shape that crossmem uses for its service."""
    if not is_remote(key) and "visualstudio.com" not in key:
        return key
    if not any(hint in key for hint in _SHAPE_HINTS):
        return key

    for shape, replacement in _SHAPES:
        key = re.sub(shape, replacement, key)
    return key


def ssh_host(url: str) -> str | None:
    """Return the host as the URL spells it, if git would reach it by ssh."""
    if "://" in url:
        scheme = url.partition("://")[0]
        if "ssh" not in scheme:
            return None
    elif "::" in url:  # `transport::address` goes through a remote helper.
        return None

    match = re.match(_URL, url) or re.match(_SCP_LIKE, url)
    return match[1] if match else None


def shows_forge(url: str) -> bool:
    """Return whether a URL looks like one of Bitbucket Server or Azure DevOps Server."""
    return bool(re.search(_SELF_HOSTED_FORGE, url))


def owner_of(key: str, forges: Collection[str] = ()) -> str | None:
    """Return `host/owner`, if the key is known to name an owner.

    `forges` are further hosts whose keys do.
    """
    if not is_remote(key):
        return None

    host, *path = key.split("/")
    host_words = host.replace("-", ".").split(".")
    is_named_after_forge = any(name in host_words for name in _FORGE_NAMES)
    if not (host in PUBLIC_FORGES or host in forges or is_named_after_forge):
        return None

    has_owner = len(path) > 1 and path[0] not in ("~", "gist", "snippets")
    if not has_owner or "gist" in host_words:
        return None
    return key.rpartition("/")[0]


def project_key(text: str) -> str:
    """Return the key for a path, URL or name that a person typed."""
    if is_path(text):
        return text

    key = normalise_remote(text) or text.lower()
    if is_remote(key):
        return canonical(key.removesuffix(".git"))
    return key


def may_be_same_remote(one: str, other: str) -> bool:
    """Whether two keys differ only in their hosts, or one is the end of the other."""
    if one.endswith(f"/{other}") or other.endswith(f"/{one}"):
        return True
    path = one.partition("/")[2]
    return "/" in path and path == other.partition("/")[2]


def is_full_remote(project: str) -> bool:
    """Whether a key starts with a host's real name, unlike `owner/name` or an ssh alias."""
    return is_remote(project) and "." in project.partition("/")[0]


def is_remote(project: str) -> bool:
    return "/" in project and not is_path(project)


def is_path(project: str) -> bool:
    return project.startswith(("/", "\\")) or project[1:3] in (":\\", ":/")


def short_name(project: str) -> str:
    return project.replace("\\", "/").rpartition("/")[2]
