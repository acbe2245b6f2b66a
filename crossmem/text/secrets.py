"""Masking of keys, tokens and passwords, by their known shapes.

No rule goes by entropy alone, so commit hashes and UUIDs stay readable.
"""

import re
from typing import NamedTuple

from crossmem.text.words import ascii_lowered

MASK = "[secret]"


class Rule(NamedTuple):
    name: str
    hints: tuple[str, ...]  # lower case; the pattern runs only on text that holds one
    pattern: str  # the group `value`, or else the whole match, is masked


_START = r"(?<![A-Za-z0-9_-])"
_PASSWORD = r"pass(?:word|wd|phrase)"
_SECRET = r"(?:secret|token|(?:api|access|account|secret|private|encryption)[ _-]?key(?:_base)?)"
_IS = r"""["'`*]{0,3}(?:[ \t]{0,9}[:=][ \t*]{0,9}| is:? )["'`]?"""
_QUOTED = r"""(?<=["'])[^"'\n]{4,200}(?=["'])"""
_VALUE = r"""[^\s"'`,;&<>(){}\[\]]"""
# Words joined by dashes, such as base64-encoded or gray-500, name something and are no key.
_NOT_WORDS = (
    r"(?!(?:(?:[a-z]{2,12}|[A-Z]{2,8}|v)\d{0,3}[_.-]){1,6}(?:[a-z]{0,12}|[A-Z]{2,8})\d{0,3}\b)"
)
_KEY_LIKE = (
    rf"{_NOT_WORDS}(?={_VALUE}{{0,60}}\d)(?={_VALUE}{{0,60}}[A-Za-z]){_VALUE}{{7,}}+(?![(\[])"
)

RULES = (
    Rule(
        "private key",
        ("private key",),
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
        r"(?:(?:\s|\\n|>)++(?:[A-Za-z0-9+/=]{16,}+|[A-Za-z0-9+/=]++(?=\s*+-----END)"
        r"|(?:Proc-Type|DEK-Info|Version|Comment): [^\n]{0,100}))++"
        r"(?:(?:\s|\\n)*+-----END [A-Z ]{0,40}-----)?",
    ),
    Rule(
        "Anthropic or OpenAI key",
        ("sk-",),
        _START + r"sk-(?=[\w-]{0,200}(?:[A-Z]|[a-z0-9]{16}))[\w-]{20,}",
    ),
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
    Rule(
        "password in a URL",
        ("://",),
        r"://[^\s:/@]{0,100}:(?!\d+[/?#])(?P<value>[^\s/]{1,200}|[^\s@]{1,60})@",
    ),
    Rule("token in a URL", ("://",), r"://(?P<value>[A-Za-z0-9_-]{20,200})@"),
    Rule(
        "signed URL",
        ("sig=", "signature=", "?key=", "&key="),
        r"(?i)[?&](?:[\w-]{0,10}signature|sig|key)=(?P<value>[\w%+/=-]{16,})",
    ),
    Rule(
        "authorization header",
        ("bearer ", ": basic ", ": token "),
        r"(?i)(?:bearer (?=[\w.~+/-]{0,60}\d)|authorization: (?:basic|token) )"
        r"(?P<value>[\w.~+/=-]{16,})",
    ),
    Rule(
        "password in a command",
        ("curl ", "--pass"),
        rf"""(?:curl [^\n]{{0,200}}?(?:-u|--user) ["']?[\w.@-]{{1,60}}:"""
        rf"""|--password (?={_VALUE}{{0,60}}\d))"""
        r"""(?P<value>[^\s"'`]{4,200})""",
    ),
    Rule(
        "assigned password",
        ("passw", "passphrase", "pwd=", "_pwd", "_pass"),
        rf"""(?:PASSWORD=|[Pp]assword=|;Pwd=|_(?:PASSWORD|PASS|PWD)(?:=|: )["']?"""
        rf"""|(?i:{_PASSWORD})["']?[ ]?[:=][ ]?["'])"""
        rf"""(?P<value>{_QUOTED}|{_VALUE}"""
        rf"""(?:{_VALUE}|[&;(](?![a-z_]{{2,20}}=|[A-Z][a-z]{{2,20}}[ =]|\s)){{3,}})""",
    ),
    Rule(
        "named password",
        ("passw", "passphrase"),
        rf"(?i:{_PASSWORD}{_IS})(?P<value>(?={_VALUE}{{0,60}}\d){_VALUE}{{7,}}+)(?![(\[])",
    ),
    Rule(
        "secret in a variable",
        ("_key",),
        rf"""_KEY(?:(?<=SECRET_KEY) ?= ?["']|[=:] ?["']?(?=[\w+/=-]{{20}}))"""
        rf"""(?P<value>{_QUOTED}|{_KEY_LIKE})""",
    ),
    Rule(
        "named secret",
        ("secret", "token", "key"),
        # The lookahead makes it several times as quick.
        rf"(?=[AEPSTaepst-][CENOPRcenopr-])(?i:{_SECRET}{_IS}|--{_SECRET} )(?P<value>{_KEY_LIKE})",
    ),
)

# What stands where a secret would, in documentation and code.
_PLACEHOLDER = (
    r"[$%<{*]|\[secret\]|\.\.\.|(?i:x{4}|your[_-]|password$|pass$|os\.environ|process\.env)"
    r"|(?:\.{0,2}|~)/[a-z.]+/|[a-z]+://|(?i:none|null|true|false)\b|(?:self|this|settings|config)\."
)


def mask(text: str) -> tuple[str, list[str]]:
    """`text` with its secrets replaced, and the names of the rules that found them."""
    lowered = ascii_lowered(text)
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
