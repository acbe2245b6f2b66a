"""Secrets that are known by their own form, or by their place in a URL, a command or a file."""

from typing import NamedTuple


class Shape(NamedTuple):
    kind: str
    hints: tuple[str, ...]  # in lower case; the pattern is tried only where one starts
    pattern: str  # the group `value`, or else the whole match, is masked
    is_token: bool = False  # it is one long word


_START = r"(?<![A-Za-z0-9_-])"
_HAS_DIGIT = r"(?=[\w.~+/-]{0,80}\d)"
# One argument of a command, without its quotes.
_ARGUMENT = (
    r"""(?:"(?=[^"\n]{3,200}")|'(?=[^'\n]{3,200}'))?"""
    r"""(?P<value>(?<=")[^"\n]+|(?<=')[^'\n]+|[^\s"'`\\|;-][^\s"'`;]{2,200}(?<![.,)]))"""
)
_LITERAL = r"""["'](?P<value>(?<=")[^"\n]{3,200}|(?<=')[^'\n]{3,200})["']"""


def _prefixed(kind: str, prefixes: str, rest: str) -> Shape:
    each = prefixes.split()
    either = "|".join(prefix.replace(".", r"\.") for prefix in each)
    return Shape(kind, tuple(map(str.lower, each)), f"{_START}(?:{either}){rest}", True)


def _option(programs: str, option: str) -> Shape:
    """An option of a command, which may run over several lines."""
    between = r"(?:[^\n|;&`]|(?<=\\)\n){0,400}?"
    pattern = rf"(?<![\w-]){between}\s(?:{option}){_ARGUMENT}"
    return Shape("password in a command", tuple(programs.split(",")), pattern)


_USER = r"""(?:["'](?=[^\s"']++["']))?[\w.@+\\/${}-]{0,80}"""
_OTHER_VENDORS = (
    "dop_v1_ doo_v1_ shpat_ shpss_ shpca_ hvs. hvb. sbp_ sb_secret_ lin_api_ ntn_ figd_ dp.pt."
    " dp.st. tskey- gsk_ xai- pplx- r8_ dckr_pat_ ATATT ATBB sntrys_ sntryu_ glsa_ glc_ PMAK-"
    " dapi sq0atp- sq0csp- NRAK- pul- rubygems_ nfp_ pscale_pw_ pscale_tkn_ xkeysib- lsv2_ pcsk_"
    " phx_ nvapi- fo1_ fm2_ AGE-SECRET-KEY-"
)

SHAPES = (
    Shape(
        "private key",
        ("-----begin ",),
        r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
        r"(?:(?:\s|\\n|>)++(?:[A-Za-z0-9+/=]{16,}+|[A-Za-z0-9+/=]++(?=(?:\s|\\n)*+-----END)"
        r"|(?:Proc-Type|DEK-Info|Version|Comment): [^\n]{0,100}))++"
        r"(?:(?:\s|\\n)*+-----END [A-Z0-9 ]{0,40}-----)?",
    ),
    _prefixed(
        "Anthropic or OpenAI key", "sk-", r"(?=[\w-]{0,200}(?:[A-Z]|[a-z0-9]{16}))[\w-]{20,}"
    ),
    _prefixed("Stripe key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", r"\w{16,}"),
    _prefixed("crossmem token", "cmem_", r"[0-9a-f]{64}"),
    _prefixed("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"[A-Za-z0-9]{20}\w*"),
    _prefixed("GitLab token", "glpat- glrt- gldt- glptt-", r"[\w-]{20,}"),
    _prefixed("AWS key id", "AKIA ASIA", r"[A-Z0-9]{16}\b"),
    _prefixed("Google key", "AIza ya29. GOCSPX- 1//0", r"[\w-]{24,}"),
    _prefixed(
        "Slack token", "xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp-", r"[A-Za-z0-9-]{10,}"
    ),
    _prefixed("Hugging Face token", "hf_", r"[A-Za-z0-9]{30,}"),
    _prefixed("npm token", "npm_", r"[A-Za-z0-9]{30,}"),
    _prefixed("PyPI token", "pypi-Ag", r"[\w-]{30,}"),
    _prefixed("SendGrid key", "SG.", r"[\w-]{16,64}\.[\w-]{16,}"),
    _prefixed("JSON web token", "eyJ", r"[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}"),
    _prefixed(
        "API token",
        _OTHER_VENDORS,
        rf"{_HAS_DIGIT}(?=[\w.-]{{0,40}}[^\W_]{{16}})[\w.=-]{{19,}}[\w=]",
    ),
    Shape("API token", (":aa",), r"(?<=\d{8}):(?P<value>AA[\w-]{30,})"),  # a Telegram bot's
    Shape(
        "webhook",
        ("hooks.slack.com/", "/api/webhooks/", "/incomingwebhook/"),
        r"(?:hooks\.slack\.com/\w+|/api/webhooks(?=/\d{9})|/IncomingWebhook)/(?P<value>[\w/-]{20,})",
    ),
    Shape(
        "password in a URL",
        ("://",),
        r"://[^\s:/]{0,100}:(?!\d+[/?#])(?P<value>[^\s/]{1,200}|[^\s@]{1,60})@(?!sha256:)",
    ),
    Shape(
        "token in a URL",
        ("://",),
        r"(?<!abfs)(?<!abfss)(?<!wasb)(?<!wasbs)://(?=[\w-]{0,40}[^\W_]{16})(?P<value>[\w-]{20,200})@",
    ),
    Shape(
        "signed URL",
        ("sig=", "signature=", "key="),
        r"(?i)(?:(?<=[?&])(?:sig|key)|(?<=[?&_-])signature)=(?P<value>[\w%+/=-]{16,})",
    ),
    Shape(
        "authorization header",
        ("bearer ",),
        rf"(?i)bearer {_HAS_DIGIT}(?P<value>[\w.~+/=-]{{15,}}[\w=])",
    ),
    Shape(
        "authorization header",
        ("authorization",),
        r"""(?i)authorization["']?[:=] ?["']?(?:(?:basic|token|apikey|bot) |(?=[a-z]{0,20}\d))"""
        r"(?P<value>[\w.~+/=-]{12,})",
    ),
    Shape(
        "session cookie",
        ("cookie:",),
        r"(?i)cookie:[^\n]{0,200}?(?:sess|sid|auth)[\w.-]{0,20}=(?P<value>[\w%.+/=-]{16,})",
    ),
    _option("mysql,mariadb,7z ", r"-p(?!rint|rune|ath\b|erm\b|ort\b|assword\b|\d{4}\b)"),
    _option("sshpass", r"-p ?"),
    _option("redis-cli,valkey-cli", r"-a |--pass "),
    _option(
        "docker login,podman login,az login,az acr login,oc login,cf login,helm registry login,"
        "mongosh ,mongo ,mongodump,mongorestore,mongoexport,cqlsh,twine ",
        r"-p (?![\d.]+:\d)",
    ),
    _option("sqlcmd,bcp ,zip ,unzip ,ipmitool,mosquitto_", r"-P ?"),
    _option("ldapsearch,ldapadd,ldapmodify,ldapwhoami", r"-w "),
    _option("curl ", rf"(?:-u ?|--(?:proxy-)?user[ =]){_USER}:"),
    Shape(
        "password in a command",
        ("-u '", '-u "', "--user '", '--user "'),
        r"""\S+ (["'])[\w.@+-]{1,80}:(?P<value>[^\s"']+ [^"'\n]{1,100})\1""",
    ),
    _option("http ,https ", rf"(?:-a |--auth[ =]){_USER}:"),
    _option("smbclient", rf"-U ?{_USER}%"),
    _option("openssl ", r"-pass(?:in|out|word)? pass:"),
    _option("htpasswd", r"-[A-Za-z]{0,3}b[A-Za-z]{0,3} (?:[./]\S{1,200} )?[\w.@-]{1,60} "),
    _option("rabbitmqctl", r"(?:add_user|change_password) [\w.@-]{1,60} "),
    Shape(
        "password in a command",
        ("-storepass ", "-keypass ", "requirepass ", "masterauth "),
        rf"\S+ (?!in\b|is\b|to\b|and\b|the\b|for\b|was\b){_ARGUMENT}(?![ \t]+[a-z])",
    ),
    Shape(
        "password in a command",
        ("echo ",),
        r"""echo (?:-n )?["']?(?:\w{1,32}:)?(?P<value>[^\s"'|]{3,200})["']? ?\| ?"""
        r"(?:sudo -S|(?:sudo )?chpasswd|[^\n|]{0,200}--password-stdin)",
    ),
    Shape(
        "password in SQL", ("password ",), rf"(?:(?<=[A-Z] )PASSWORD|(?<=with )password) {_LITERAL}"
    ),
    Shape(
        "password in SQL",
        ("identified ",),
        rf"(?:IDENTIFIED|(?<=' )identified)(?i: (?:with \w{{1,40}} )?by) (?!RANDOM){_ARGUMENT}",
    ),
    Shape(
        "password in a URL",
        ('= "', "sqlplus "),  # Go's and Oracle's, which have no scheme
        r"""(?:= "\w{1,40}:(?=\S{1,200}@(?:tcp|unix)\()|sqlplus (?:-\w )?\w{1,40}/)"""
        r"(?P<value>\S{3,200})@",
    ),
    Shape(
        "password of a login",
        ("login", "creds", "credentials"),  # as in "Test login: demo / X"
        r"(?i)[a-z]+\**(?::\**| are| is) `?[\w.@+-]{2,60}(?:`? / `?|[/:](?=\w*[!#$%^&*]))"
        r"(?P<value>(?=[a-z_-]{0,60}[\d!#$%^&*])[^\s`]{6,200}(?<![.,)]))",
    ),
    Shape(
        "password in a file of logins",
        ("machine ", "default login "),  # netrc
        r"(?:machine \S{1,200}|default)\s{1,20}login \S{1,100}\s{1,20}password "
        r"(?P<value>[^\s`]{3,200})",
    ),
    Shape(
        "password in a file of logins",
        (":5432:", ":5433:", ":6432:"),  # pgpass
        r":\d{4}:[A-Za-z*][\w*-]{0,60}:[\w.*-]{1,60}:(?P<value>[^\s`]{4,200})",
    ),
    Shape(
        "password in code",
        ("auth=(", "basicauth(", "basic_auth(", "login(", "credential(", "getconnection("),
        rf"""\w+=?\((?:[^,()\n]{{1,200}}, ?){{1,2}}{_LITERAL}\)""",
    ),
)
