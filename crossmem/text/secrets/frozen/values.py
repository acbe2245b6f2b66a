"""What a value looks like: a secret, or what people and programs write in place of one."""

import os
import re
from functools import cache

_PLACEHOLDER = (
    # Variables, templates and blanks
    r"\[secret\]|\$(?:[{(]|\d$|env:|[A-Z_][A-Z0-9_]*(?![\w$])|[A-Za-z_]+(?![\w$!@#]))"
    r"|%(?:\w+%|[sv]$|\()|[<{]|#\{|\[[A-Za-z _-]+(?:\]|$)|\*{3}|•|\.\.\.|.{0,12}(?:\.\.\.|…)$"
    r"|(?i:.{0,12}x{5}|x{3,}$|your(?:[_ .-]|[a-z]*$))"
    r"|(?i:(?:password|passwd|pass|pwd|pw|secret|token|redacted)$)"
    r"|(?i:none|null|nil|true|false|undefined)$|![A-Za-z]+$|--?[a-z-]+$|ENC[\[(]"
    # Paths and references
    r"|(?:\.{0,2}|~)/[\w.-]+/[a-z]|/[a-z]+$|[a-z][a-z0-9+]*://|(?:arn|vault|env|file|ssm):"
    # Code
    r"|[A-Za-z_][A-Za-z_]+(?:(?:\.|::|->)[A-Za-z_]\w*)*[(\[](?:[a-z_.]*(?:[(),]|$)|\d+$)"
    r"|[a-z]{2,}(?:\d\d)?[_.][\w.]+[(\[]|\w{8,}\($|\w+\.[A-Za-z_][\w.]{3,}\("
    r"|(?:os|process|self|this|settings|config|env|var|secrets|req|request|args)\.[A-Za-z_]"
)
# Names of algorithms, formats and products, which hold digits as secrets do.
_TERM = (
    r"(?:argon2(?:id|i|d)?|[ex]d?25519|ed448|pbkdf2|pkcs#?|sha3?|md|aes|rsa|ecdsa|[hrep]s|p(?:256|384|521|12)"
    r"|secp\d+[kr]|chacha20|poly|base|utf|oauth|uuidv?|fido|x509|1password|bcrypt|scrypt|yescrypt"
    r"|hmac|auth|k8s|varchar|uint|int|tls|ntlmv|wpa|rfc|iso|blake[23][bs]?|2fa|i18n|v)[\d.]{0,6}"
)
_AMOUNT = r"[\d.,+-]{1,7}(?:bits?|bytes?|chars?|characters?|days?|hours?|min|ms|[smhdk%])?"
_NAME_WORDS = (
    "password passwords passwd pass pwd pw secret secrets token key hash hashed env vault var "
    "field input file from required value name credentials creds prompt plain raw encrypted"
)
_TYPES = (
    r"(?i)(?:secret|secure)?(?:str|string)\??|bytes|varchar|charfield|hashed|unset|stdin"
    r"|keychain|keyring|bitwarden|lastpass|keepass\w*"
)
_SHORTEST_UNKNOWN_WORD = 4
_ENDINGS = (
    ("s", ""),
    ("es", ""),
    ("ies", "y"),
    ("ed", ""),
    ("ed", "e"),
    ("ing", ""),
    ("ing", "e"),
    ("ly", ""),
)
_HASH_OR_UUID = r"(?i)[\da-f]{40}|[\da-f]{64}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
_CONSTANT = r"[A-Z]+(?:_[A-Z]+)+"
_IN_GROUPS = r"(?:(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[^\W_]{4,6}(?:-|$)){4,}"  # As a licence key is.
_LETTERS_AND_NUMBER = r"[A-Za-z]{3,}\d{3,}[A-Za-z]*"
# A change between small letters, capitals and digits.
_CHANGE = r"[a-z](?=[A-Z][A-Z\d])|[a-z][A-Z](?=[a-z][A-Z])|[A-Za-z](?=\d)|\d(?=[A-Za-z])"


def is_placeholder(value: str) -> bool:
    return bool(re.match(_PLACEHOLDER, value))


def is_hash_or_uuid(value: str) -> bool:
    return bool(re.fullmatch(_HASH_OR_UUID, value))


def is_term(value: str) -> bool:
    """Whether it is a type, an algorithm or a constant's name."""
    if re.fullmatch(_TYPES, value) or re.fullmatch(_CONSTANT, value):
        return True
    return _is_terms(value)


def is_name(value: str) -> bool:
    """Whether it is a term, or names the variable or the place that holds the secret."""
    if is_term(value):
        return True
    parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", value)
    is_identifier = re.fullmatch(r"[A-Za-z_@:][A-Za-z_./-]*(?:[_-]v\d)?", value) and len(parts) > 1
    is_about_secrets = not {part.lower() for part in parts}.isdisjoint(_NAME_WORDS.split())
    return bool(is_identifier) and is_about_secrets


def is_phrase(value: str) -> bool:
    """Whether it is a form's label or a message, such as "Enter your password"."""
    is_sentence = re.fullmatch(r"[A-Z][a-z]+(?: [a-z\d]+)+[.:]?", value)
    return " " in value and bool(is_sentence or re.search(r"(?i)\bpass(?:word|wort|e)\b", value))


def is_known_word(value: str) -> bool:
    """Whether it is short, a number, an English word, or the name of a tool or a person."""
    word = value.lower()
    if len(word) < _SHORTEST_UNKNOWN_WORD or word.isdigit():
        return True
    if any(f" {word} " in _word_list(name) for name in ("names.txt", "../../english_words.txt")):
        return True

    forms = [word]
    for ending, replacement in _ENDINGS:
        if word.endswith(ending):
            base = word.removesuffix(ending) + replacement
            forms.append(base)
            if base[-2:-1] == base[-1:]:  # As in "logging".
                forms.append(base[:-1])
    return not _common_words().isdisjoint(forms)


@cache
def _common_words() -> frozenset[str]:
    return frozenset(_word_list("common_words.txt").split())


@cache
def _word_list(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as file:
        return f" {file.read()} ".replace("\n", " ")


def is_made_up(value: str) -> bool:
    """Whether it is no ordinary word, nor two of them."""
    parts = re.split(r"[-_./ ]", value)
    is_path = "/" in value or "." in value
    return len(value) > 5 and not is_path and (len(parts) > 2 or not all(map(is_known_word, parts)))


def looks_like_password(value: str) -> bool:
    """Whether it mixes letters with digits or signs, or is a long number."""
    if len(value) < 6 or " " in value or _is_terms(value):
        return False
    is_mixed = re.search(r"[^\W\d_]", value) and re.search(r"\d|[!@#$%^&+?~].|.[!#$]|\w\*\w", value)
    return value.isdigit() or (bool(is_mixed) and not re.search(r"\.[a-z]{2,4}(?::\d+)?$", value))


def looks_like_key(value: str) -> bool:
    """Whether it holds a run of characters that no person would make up as a name."""
    if " " in value or _is_terms(value):
        return False
    runs = re.findall(r"[A-Za-z0-9]{7,}", value)
    if len(re.findall(r"[A-Z][a-z]{3,}", value)) * 9 > len(value) > 15:  # an identifier
        return False
    if re.fullmatch(_IN_GROUPS, value) or re.fullmatch(_LETTERS_AND_NUMBER, value):
        return True
    return is_hash_or_uuid(value) or any(len(re.findall(_CHANGE, run)) > 2 for run in runs)


def _is_terms(value: str) -> bool:
    """Whether it is made of terms and amounts, as `HMAC-SHA256` and `90-day` are."""
    parts = [part for part in re.split(r"[-_/+:=]", value) if part]
    is_plain = all(
        part.isalpha() or re.fullmatch(f"{_TERM}|{_AMOUNT}", part, re.I) for part in parts
    )
    has_term = any(re.fullmatch(_TERM, part, re.I) for part in parts)
    starts_with_amount = bool(
        parts and re.fullmatch(_AMOUNT, parts[0]) and not re.match(r"(?:19|20)\d\d\W", value)
    )
    return is_plain and (has_term or starts_with_amount) and not value.isdigit()
