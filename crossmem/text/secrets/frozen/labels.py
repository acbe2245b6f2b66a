"""Secrets that are known by a label, as in `password: X` or `API_KEY=X`.

The looser the tie between a label and a value, the more the value must look like a secret.
"""

import re
from collections.abc import Iterator
from typing import Literal

from crossmem.text.secrets.frozen import values

Kind = Literal["password", "key"]

_PASSWORDS = (
    "password,passwd,passphrase,passcode,pass,pwd,pw,secret,passwort,kennwort,senha,contrasena,"
    "mot de passe,wachtwoord,haslo,salasana,heslo,parola,adgangskode,passord,kata sandi,psk"
)
_IN_OTHER_LETTERS = (
    "пароль,contraseña,hasło,lösenord,şifre,jelszó,κωδικός,mật khẩu,パスワード,密码,密碼,口令,"
    "비밀번호,암호,รหัสผ่าน,पासवर्ड,סיסמה,كلمة المرور"
)
_KEYS = "key,token,auth,salt,credential,トークン,キー,密钥,令牌,토큰"
_CASES = (str.lower, str.capitalize, str.upper)
LABELS: dict[str, Kind] = {
    **dict.fromkeys(_PASSWORDS.split(","), "password"),
    **{case(label): "password" for label in _IN_OTHER_LETTERS.split(",") for case in _CASES},
    **dict.fromkeys(_KEYS.split(","), "key"),
    **{case(label): "key" for label in ("ключ", "токен", "schlüssel", "clé") for case in _CASES},
}
IN_ASCII = {label: kind for label, kind in LABELS.items() if label.isascii()}

# These also mean other things: a render pass, a secret's name.
_AMBIGUOUS = ("pass", "pwd", "pw", "secret")
_ACCOUNT = (
    r"(?i)(?:db|database|sql|pg|postgres|redis|mongo|rabbitmq|smtp|mail|ftp|ssh|ldap|proxy|admin"
    r"|root|user|auth|login|jwt|session|client|app|api|webhook|cookie|store|key|;)[_.-]?$"
)
_SECRET_KEY = (
    r"(?i)(?:api|access|account|secret|private|encryption|signing|master|license|subscription"
    r"|app|auth|client|service|admin|shared|role|preshared)[ _.-]?$"
)
_PUBLIC = (
    r"(?i)(?:pub|public|publishable|site|cache|sort|partition|primary|foreign|idempotency|object"
    r"|s3|kms|host|gpg|page|next|design|continuation|project|routing)[ _.-]?$"
)
_SUFFIX = r"(?i:si?|[_-]?\d|_(?:base|prod|production|dev|staging|test|old|new)|-data| api)?"
# As in "the password for the admin user".
_QUALIFIER = (
    r"(?: \([^()\n]{1,40}\)"
    r"| (?:for|of|to|on|für|de|du|do|da|del|para|voor|от|для)(?: \S{1,40}){1,4}?)?"
)
_ASSIGNMENTS = (
    r"""["'`\]]{0,2}(?:: ?&?\w{1,12} )?[ \t]{0,20}(?:=>|:=|=(?![=>~]))[ \t]{0,9}"""
    r"""(?:(?:\[\]byte\(|[bru]|ConvertTo-SecureString )(?=["']))?""",
    r"""["'\])]{0,2} (?:\|\||\?\?|or) (?=["'])""",  # a default
    r"""["'], ?(?=["'][^"'\n]{1,200}["'][)\]])""",  # the last argument
    r"""\((?=["'])""",
    r">(?=[^\s<]{1,200}</)",
    r"""["']?\s{1,30}value[:=] ?""",
    r" (?:--type \w{1,20} )?--(?:body|value|secret-string)[ =]",
)
_TIES = {
    "assigned": "|".join(_ASSIGNMENTS),
    "named": rf"""["'`*]{{0,3}}{_QUALIFIER}[ \t*]{{0,3}}[:：](?!:)(?:\*\*)?[ \t]{{0,20}}"""
    r"(?:[>|]-?\n {1,20})?",
    "said": rf"""["'`*]{{0,3}}{_QUALIFIER}(?: (?:is|was|are|to|ist|lautet|est|es|é|è|—|–|-|→|->)"""
    r"(?: now| set to| still)?:? | ?[は是为為는은] ?| {0,20}\| {0,20})",
    # The lookahead spares the judging of every word that follows "key" or "pass" in prose.
    "beside": r"""["'`*]{0,3} {1,9}(?=["'`]|[A-Za-z_-]{0,60}[\d!@#$%^&+]|(?<=-password ))"""
    r"|:?\n{1,2}```\w{0,9}\n(?=\S{1,200}\n```)",
}
_TIE = "|".join(f"(?P<{name}>{pattern})" for name, pattern in _TIES.items())
# An unquoted value ends before the next field of a query or a connection string.
_BARE = (
    r"(?:(?![\"'`<>,)\]}&;])[!-~\u00c0-\u052f]"
    r"|[&;](?![A-Za-z_ ]{2,20}=|\s|$)|[,)\]}](?=[\w!#$%@^*]))"
    r"{3,2000}(?<![.:])"
)
_QUOTED = r"""(?P<quote>["'`])(?P<quoted>(?:(?!(?P=quote)).){3,2000})(?P=quote)"""
_AFTER_LABEL = rf"""{_SUFFIX}(?:{_TIE})(?:{_QUOTED}|["'`「«]?(?P<bare>{_BARE}))"""
_CLAUSE_END = r"""(?m)[ \t]*(?:$|[,;|)}#(`"']|\.(?!\S)|\\n)"""
_NAME_CHARACTERS = 40  # So much of the text before a label may be part of its name.
_LONG_VALUE = 200


def values_after(text: str, lowered: str, label: str, kind: Kind) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each secret that a label introduces."""
    searched = lowered if label.isascii() else text
    start = searched.find(label)
    while start >= 0:
        following = start + 1
        if found := re.compile(_AFTER_LABEL).match(text, start + len(label)):
            group = "quoted" if found["quote"] else "bare"
            before = text[max(start - _NAME_CHARACTERS, 0) : start]
            written = text[start : found.start()]
            if _is_secret(before, written, kind, found[group], found):
                yield found.span(group)
            if len(found[group]) > _LONG_VALUE:  # Judging it for each label in it would be slow.
                following = found.end()
        start = searched.find(label, following)


def _is_secret(before: str, label: str, kind: Kind, value: str, found: re.Match[str]) -> bool:
    if values.is_placeholder(value) or re.search(r":\d{12}:$", before):  # an AWS resource's name
        return False
    if label.lower() == "pass" and (found["said"] or found["beside"]):  # the verb
        return False
    if kind == "key":
        return _is_key(before, label, value, found)
    return values.looks_like_key(value) or _is_password(before, label, value, found)


def _is_key(before: str, label: str, value: str, found: re.Match[str]) -> bool:
    if re.search(_PUBLIC, before) or _is_inside_word(before, label):
        return False
    is_named_secret = label.lower() != "key" or re.search(_SECRET_KEY, before)
    if re.search(r"(?i)secret_$", before) and found["assigned"]:
        return _is_password(before, "PASSWORD", value, found)
    if is_named_secret:
        is_set = found["assigned"] or (found["named"] and found["quote"])
        if is_set and (re.search(_ACCOUNT, before) or re.search(_SECRET_KEY, before)):
            is_password = values.looks_like_password(value) and not values.is_name(value)
            return is_password or values.looks_like_key(value)
        return values.looks_like_key(value) and (len(value) > 15 or not found["beside"])
    # Of a mere "key", only the value can say that it is secret.
    is_variable = label.isupper() and before.endswith("_")
    is_long = len(value) >= 20 and values.looks_like_key(value)
    return is_long and (is_variable or not values.is_hash_or_uuid(value))


def _is_password(before: str, label: str, value: str, found: re.Match[str]) -> bool:
    is_ambiguous = label.lower() in _AMBIGUOUS and not re.search(_ACCOUNT, before)
    is_variable = label.isupper() and bool(re.search("[A-Z_]$", before))
    is_literal = found["quote"] in ("'", '"') or (is_variable and found["assigned"] == "=")
    if values.is_name(value) and (is_ambiguous or not is_literal or values.is_term(value)):
        return False
    if is_ambiguous and _is_inside_word(before, label):
        return False
    if not value.isascii() and not found["quote"]:
        return values.looks_like_password(value)
    if is_ambiguous and label.lower() == "secret" and "-" in value:  # as Kubernetes names one
        return False
    is_option = bool(re.search(r"(?<!\S)--[\w-]*$", before))
    if is_ambiguous or ((found["said"] or found["beside"]) and not is_option):
        is_code = bool(found["quote"] and found["said"]) and not is_ambiguous
        return values.looks_like_password(value) or (is_code and values.is_made_up(value))
    if "," in (found["assigned"] or "") and not label.isupper():  # or else a list of names
        return values.looks_like_password(value)
    if found["quote"] and found["quote"] != "`":
        return not values.is_phrase(value)
    is_setting = label.isupper() or is_option or found["assigned"] == "="
    if values.looks_like_password(value) or (is_setting and not values.is_known_word(value)):
        return True
    is_last = bool(re.compile(_CLAUSE_END).match(found.string, found.end()))
    if is_variable and (found["assigned"] or is_last):
        return True
    return is_last and values.is_made_up(value)


def _is_inside_word(before: str, label: str) -> bool:
    """Whether a label only ends a word, as in `monkey`. Not so in `apikey` or `dbPass`."""
    is_joined = label.isascii() and label.islower() and bool(re.search(r"[A-Za-z]$", before))
    return is_joined and not re.search(_SECRET_KEY, before)
