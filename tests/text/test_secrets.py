import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossmem.text import secrets

# Put together here, so that no scanner takes this file for a leak.
BODY = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
SAMPLES = {
    "private key": "-----BEGIN RSA PRIVATE" + f" KEY-----\n{BODY}\n-----END RSA PRIVATE KEY-----",
    "Anthropic or OpenAI key": "sk-" + f"ant-{BODY}",
    "Stripe key": "sk_" + f"live_{BODY}",
    "GitHub token": "ghp" + f"_{BODY}",
    "GitLab token": "glpat" + f"-{BODY}",
    "AWS key id": "AKIA" + BODY.upper()[:16],
    "Google key": "AIza" + BODY,
    "Slack token": "xoxb" + f"-{BODY}",
    "webhook": "https://hooks.slack.com" + f"/services/{BODY}",
    "Hugging Face token": "hf" + f"_{BODY}",
    "npm token": "npm" + f"_{BODY}",
    "PyPI token": "pypi" + f"-Ag{BODY}",
    "SendGrid key": "SG" + f".{BODY}.{BODY}",
    "JSON web token": "eyJ" + f"{BODY}.{BODY}.{BODY}",
    "password in a URL": f"postgres://app:{BODY}@db.example.com/shop",
    "token in a URL": f"https://{BODY}@git.example.com/a/b",
    "signed URL": f"https://example.com/file?sig={BODY}",
    "authorization header": f"Authorization: Bearer {BODY}",
    "assigned password": f"DB_PASSWORD={BODY}",
    "password in a command": f"curl -s -u admin:{BODY} example.com",
    "named password": f"the password is {BODY}",
    "secret in a variable": f"OPENAI_KEY={BODY}",
    "named secret": f"api_key: {BODY}",
}


@pytest.mark.parametrize("rule", [rule.name for rule in secrets.RULES])
@pytest.mark.parametrize("around", ["{}", "Use `{}` for staging.", "键是 {} 。"])
def test_each_rule_masks_its_sample(rule, around):
    masked, found = secrets.mask(around.format(SAMPLES[rule]))

    assert found[0] == rule
    assert BODY[:16].lower() not in masked.lower()


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("**API Key:** {}", "0123456789abcdef0123456789abcdef"),
        ("SECRET_KEY_BASE={}", "0123456789abcdef0123456789abcdef"),
        ("run --token {} now", "0123456789abcdef0123456789abcdef"),
        ("Authorization: Token {}", "0123456789abcdef0123456789abcdef"),
        ("POSTGRES_PASSWORD: {}", "supersecretpass"),
        ("password: {}", "84736251"),
        ("PASSWORD={}", "Xk9&mQ2;zz81"),
        ("Server=db;Password={};Encrypt=yes", "hunter22"),
        ("SECRET_KEY = '{}'", "django-insecure-a8(x#q"),
        ("postgres://app:{}@db/shop", "pa/ss99word"),
    ],
)
def test_the_whole_secret_goes_and_nothing_else(around, secret):
    assert secrets.mask(around.format(secret))[0] == around.format(secrets.MASK)


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in 3f786850e387550fdab836ed7e6dc881de23001b.",
        "Tenant 123e4567-e89b-12d3-a456-426614174000 is the demo.",
        "password = os.environ['DB_PASSWORD'] and API_KEY=${API_KEY}",
        "The token budget is 2000; see task-runner-configuration-notes.",
        "The CSRF token is HMAC-SHA256 signed; design token: gray-500; the token is base64-encoded",
        "existingSecret: postgres-v15-auth, SORT_KEY=created_at, SKIP_FIRST_PASS=true",
        "User(password=None) or login(password=self.password)",
        "Branch sk-1234-fix-login-redirect-bug serves http://localhost:3000?email=a@example.com",
    ],
)
def test_what_is_no_secret_is_left_alone(text):
    assert secrets.mask(text) == (text, [])


@given(
    st.lists(
        st.sampled_from([*SAMPLES.values(), "token", ": ", "=", '"', "\n"]) | st.text(max_size=5)
    )
)
def test_masking_leaves_no_sample_that_stands_apart(pieces):
    assert BODY not in secrets.mask(" \n".join(pieces))[0]


def test_a_secret_reaches_nothing_that_crossmem_writes_or_prints(home, repo):
    home.claude_note(repo, f"Deploy with {SAMPLES['GitHub token']}.")
    printed = home.run("save", f"Staging is {SAMPLES['password in a URL']}", cwd=repo)
    printed += (
        home.recall(repo) + home.run("export", "--include-hosts") + home.attempt("doctor").out
    )

    assert printed.count("[secret]") >= 4
    assert BODY not in printed
    assert not [
        path
        for path, data in home.files(home.state).items()
        if BODY.lower().encode() in data.lower()
    ]
