"""Masking of keys, tokens and passwords, by their known shapes.

No rule goes by entropy alone, so commit hashes and UUIDs stay readable.
"""

import re
from typing import NamedTuple

MASK = "[secret]"


class Rule(NamedTuple):
    name: str
    hints: tuple[str, ...]  # lower case; the pattern runs only on text that holds one
    pattern: str  # the group `value`, or else the whole match, is masked


_START = r"(?<![A-Za-z0-9_-])"
_NAMED = (
    r"(?:password|passwd|passphrase|secret|token|api[_-]?key|(?:access|account|secret)[_-]?key)"
)
_VALUE = r"""[^\s"'`,;&<>(){}\[\]]"""

RULES = (
    Rule(
        "private key",
        ("private key",),
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
        r"(?:(?:\s|\\n|>)++(?:[A-Za-z0-9+/=]{16,}+|[A-Za-z0-9+/=]++(?=\s*+-----END)"
        r"|(?:Proc-Type|DEK-Info|Version|Comment): [^\n]{0,100}))++"
        r"(?:(?:\s|\\n)*+-----END [A-Z ]{0,40}-----)?",
    ),
    Rule("Anthropic or OpenAI key", ("sk-",), _START + r"sk-(?=[\w-]{0,200}[A-Z0-9])[\w-]{20,}"),
    Rule("Stripe key", ("k_live_", "k_test_", "whsec_"), r"(?:[sr]k_(?:live|test)|whsec)_\w{16,}"),
    Rule(
        "GitHub token",
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        r"(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,})",
    ),
    Rule("GitLab token", ("glpat-",), r"glpat-[\w-]{20,}"),
    Rule("AWS key id", ("akia", "asia"), _START + r"(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    Rule("Google key", ("aiza", "ya29.", "gocspx-"), r"(?:AIza|ya29\.|GOCSPX-)[\w-]{24,}"),
    Rule("Slack token", ("xox", "xapp-"), r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}"),
    Rule(
        "webhook",
        ("hooks.slack.com", "/api/webhooks/"),
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<value>[\w/-]{20,})",
    ),
    Rule("Hugging Face token", ("hf_",), _START + r"hf_[A-Za-z0-9]{30,}"),
    Rule("npm token", ("npm_",), _START + r"npm_[A-Za-z0-9]{30,}"),
    Rule("PyPI token", ("pypi-ag",), r"pypi-Ag[\w-]{30,}"),
    Rule("SendGrid key", ("sg.",), _START + r"SG\.[\w-]{16,64}\.[\w-]{16,}"),
    Rule("JSON web token", ("eyj",), _START + r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}"),
    Rule("password in a URL", ("://",), r"://[^\s:/@]{0,100}:(?P<value>[^\s/]{1,200})@"),
    Rule("token in a URL", ("://",), r"://(?P<value>[A-Za-z0-9_-]{20,200})@"),
    Rule(
        "signed URL",
        ("sig=", "signature=", "?key=", "&key="),
        r"(?i)[?&](?:[\w-]{0,10}signature|sig|key)=(?P<value>[\w%+/=-]{16,})",
    ),
    Rule(
        "authorization header",
        ("bearer ", ": basic "),
        r"(?i)(?:bearer (?=[\w.~+/-]{0,60}\d)|authorization: basic )(?P<value>[\w.~+/=-]{16,})",
    ),
    Rule(
        "assigned password",
        ("passw", "passphrase", "pwd=", "_pass"),
        r"""(?:PASSWORD=|_PASS=|[Pp]assword=|;Pwd="""
        r"""|(?i:pass(?:word|wd|phrase))["']?[ ]?[:=][ ]?["'])"""
        rf"""(?P<value>(?<=["'])[^"'\n]{{4,200}}(?=["'])|{_VALUE}{{4,}})""",
    ),
    Rule(
        "named secret",
        ("passw", "passphrase", "secret", "token", "key"),
        # The lookahead makes it several times as quick.
        rf"""(?=[PSTApsta][AEOPCaeopc])(?i:{_NAMED}["'`*]{{0,3}}"""
        rf"""(?:[ \t]{{0,9}}[:=][ \t*]{{0,9}}| is:? ))["'`]?"""
        rf"(?P<value>(?={_VALUE}{{0,60}}\d)(?={_VALUE}{{0,60}}[A-Za-z]){_VALUE}{{7,}}+)(?![(\[])",
    ),
)

# What stands where a secret would, in documentation and code.
_PLACEHOLDER = (
    r"[$%<{*]|\[secret\]|\.\.\.|(?i:x{4}|your[_-]|password$|pass$|os\.environ|process\.env)"
    r"|(?:\.{0,2}|~)/[a-z.]+/|[a-z]+://"
)


def mask(text: str) -> tuple[str, list[str]]:
    """`text` with its secrets replaced, and the names of the rules that found them."""
    lowered = text.lower()
    found = []
    for rule in RULES:
        if any(map(lowered.__contains__, rule.hints)):
            masked = re.sub(rule.pattern, _replacement, text)
            if masked != text:
                text = masked
                found.append(rule.name)
    return text, found


def _replacement(match: re.Match[str]) -> str:
    if "value" not in match.re.groupindex:
        return MASK
    if re.match(_PLACEHOLDER, match["value"]):
        return match[0]
    start, end = (position - match.start() for position in match.span("value"))
    return match[0][:start] + MASK + match[0][end:]
