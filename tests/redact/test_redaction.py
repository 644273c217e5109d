import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from git_chimera.ledger.process.excerpt import HEAD_CHARACTERS, TAIL_CHARACTERS, Excerpt
from git_chimera.redact.engine import Redactor

RANDOM = "Zq8Lm3Xv7Tn2Rk9Wd4Hs6Jp1Bc5Fg0YaUe7Ni3Ot"
PEM = "-----BEGIN {0}-----\n{1}\n{1}\n-----END {0}-----".format("RSA PRIVATE KEY", RANDOM)
SECRETS = [
    *(
        f"found {prefix}{RANDOM}."
        for prefix in ("ghp_", "github_pat_", "glpat-", "sk-", "sk-ant-api03-")
    ),
    *(f"({prefix}{RANDOM})" for prefix in ("xoxb-", "AIza", "npm_", "hf_", "sk_live_", "pypi-Ag")),
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{RANDOM}",
    PEM,
    PEM.partition("\n")[2],
    PEM.rpartition("\n")[0],
    f"Authorization: Basic {RANDOM}==",
    f"{{'authorization': 'Bearer {RANDOM}'}}",
    f"curl -H 'X-Api-Key: {RANDOM}'",
    f"Cookie: sid={RANDOM}; theme=dark",
    f"postgres://app:{RANDOM}@db/app",
    f"redis://:p@ss/{RANDOM}@cache:6379",
    f"https://{RANDOM}@example.org/repo.git",
    f"https://example.org/?a=1&access_token={RANDOM}",
    f"export DB_PASSWORD='two {RANDOM}'",
    f"aws_secret_access_key = {RANDOM}",
    f'{{"clientSecret": "a\\"{RANDOM}"}}',
    f'"{{\\"password\\": \\"{RANDOM}\\"}}"',
    f"password: {RANDOM}",
    f"os.environ['API_KEY'] = '{RANDOM}'",
    f"login --password {RANDOM}",
    f"deploy --auth-token={RANDOM}",
    f"curl -s -u me:{RANDOM} example.org",
    f"mysql -u root -p{RANDOM}",
    f"Authorization: SSWS {RANDOM}",
    f"postgres://me@example.org:{RANDOM}@db/app",
    f"https://{RANDOM}:x-oauth-basic@example.org",
    f"root:{RANDOM}@tcp(db:3306)/app",
    f"password: str = '{RANDOM}'",
    f"Uid=sa;Pwd={RANDOM};",
    *(
        f"{name}={RANDOM}"
        for name in ("PASS", "OPENAI_KEY", "SECRET_KEY_PROD", "password1", ":_auth")
    ),
    f"password=SecretStr('{RANDOM}')",
    f'{{"password": "{{{RANDOM}"}}',
    f"[('X-Api-Key', '{RANDOM}')]",
    f"{{'Cookie': 'sessionid={RANDOM}'}}",
    f'{{"name":"DB_PASSWORD","value":"{RANDOM}"}}',
    f"<password>{RANDOM}</password>",
    f"CREATE ROLE app WITH PASSWORD '{RANDOM}'",
    *(f"got {prefix}{RANDOM}" for prefix in ("gloas-", "hvb.", "pscale_pw_", "dp.pt.", "sha256~")),
    *(f"got {prefix}{RANDOM}" for prefix in ("abc8Q~", "123456789:AA", "x.atlasv1.", "PMAK-")),
    *(f"line{escape}ghp_{RANDOM}" for escape in ("\\n", "%20", "\\u003d")),
    f"line\\nsk-{RANDOM}",
    f"ABSK{RANDOM}{RANDOM}",
    base64.b64encode(PEM.partition("\n")[0].encode()).decode()[:40] + RANDOM,
    f"Private-Lines: 2\n{RANDOM}\n{RANDOM}\n",
    f"jdbc:oracle:thin:app/{RANDOM}@db",
    f"https://example.org/maps?key={RANDOM}",
    f"client-key-data: {RANDOM}",
    f"Your access token is: {RANDOM}",
    f"ENV API_TOKEN {RANDOM}",
    f"password: |\n  {RANDOM}",
    f'setPassword("{RANDOM}")',
    *(f"got {prefix}{RANDOM}" for prefix in ("EZAK", "p8e-", f"ZXlK{RANDOM}")),
    f'curl --user "me":"{RANDOM}"',
    f"next=%3Fpassword%3D{RANDOM}",
]
READABLE = [
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    "/srv/project/node_modules/@scope/some-package/dist/very/long/path/index.js",
    "tests/test_token.py::test_password_reset PASSED",
    "src/secret:12:3: unused import",
    "max_tokens=100 tokenizer=bert passed=3",
    "token = lexer.next_token()",
    "def login(password: str, token: Token | None = None):",
    "SyntaxError: Unexpected token: import",
    "http://localhost:8080/users/a@b",
    "ssh://git@example.org/team/repo",
    "task-list-for-the-risk-assessment-module sk-learn-pipeline-for-v2",
    "PWD=/srv/project password=$PASSWORD --no-token file",
    "docker://alpine:3.18@sha256:e3b0c442 http://localhost:3000?email=a@example.org",
    "/etc/passwd: No such file",
    "Unexpected token: 'export'",
    "error: --token is required",
    "Invalid password: too short",
    "tests_pass=12",
    "{'PWD': '/srv/project'} pass: ok",
    "jsonwebtoken: 9.0.2",
    "test_reset_password: ok",
    "a dynamic library identified by 'name'",
    "private_key = ed25519.Ed25519PrivateKey.generate()",
    "Cache restored from key: Linux-pip-9fceb02d0ae598e95dc970b74767f19372d61af8",
    "--- FAIL: TestTokenBucket_RefillsAfter10Seconds",
    "key TestParseHTTP2SettingsFrameV3 is missing",
    f"public key: {RANDOM}",
    f"Good signature with key SHA256:{RANDOM}",
    "the login form password field is empty",
    "docker run -p 8080:80 mongo",
    base64.b64encode(b"-----BEGIN CERTIFICATE-----\n" + RANDOM.encode()).decode(),
    "--- PASS: TestSplit (0.00s)",
    "Signer(secret_key=secret_key, salt=salt)",
    "expected -----BEGIN PRIVATE KEY----- in the file\n1 failed",
]


@pytest.mark.parametrize("text", SECRETS)
def test_secrets_go(text):
    redactor = Redactor({})
    redacted = redactor.text(text)
    assert RANDOM[-12:] not in redacted
    assert redactor.kinds(text)
    assert (redactor.text(redacted), redactor.kinds(redacted)) == (redacted, [])


@pytest.mark.parametrize(
    ("shape", "secret"),
    [
        ('{{"password":"{}"}}', "12345678"),
        ('{{"pwd": "{}"}}', "1234"),
        ('{{"pass": "{}"}}', "swordfish"),
        ("{{'test_password': '{}'}}", "swordfish"),
        ("password:{}", "12345678"),
        ("pass: {}", "hunter22"),
        ("PASS={}", "123456"),
    ],
)
def test_weak_passwords_go_too(shape, secret):
    assert Redactor({}).text(shape.format(secret)) == shape.format("[REDACTED:secret]")


@pytest.mark.parametrize("text", READABLE)
def test_ids_paths_and_code_stay(text):
    assert Redactor({}).text(text) == text


@pytest.mark.parametrize(
    "shape",
    [
        "machine example.org\n  login me\n  password {}",
        '<add key="ClearTextPassword" value="{}" />',
        "- name: DB_PASSWORD\n  value: {}",
        "CREATE USER 'app'@'%' IDENTIFIED BY '{}'",
        "ALTER USER app PASSWORD '{}'",
        "redis-cli -h cache -a {} ping",
        "keytool -list -storepass {}",
        "helm registry login example.org -u me -p {}",
        "get(url, auth=('me', '{}'))",
        "consumer_key: {}",
    ],
)
def test_a_password_is_known_by_its_place(shape):
    before, _, after = shape.partition("{}")
    redacted = Redactor({}).text(shape.format("swordfish"))
    assert redacted in (f"{before}[REDACTED:{kind}]{after}" for kind in ("password", "secret"))


def test_a_variables_value_is_hidden_when_escaped_too():
    text = Redactor({"MY_TOKEN": 'p@ss/w0rd"x'}).text('p@ss/w0rd\\"x p%40ss%2Fw0rd%22x')
    assert text == "[REDACTED:env] [REDACTED:env]"


def test_only_secret_looking_variables_are_hidden(tmp_path):
    environment = {
        "GITHUB_TOKEN": "plainword",
        "STRIPE_KEY": "line-one\nline-two",
        "GIT_AUTHOR_NAME": "Somebody",
        "SSH_AUTH_SOCK": "/run/agent",
        "APP_CREDENTIALS": str(tmp_path),
        "TOKENIZERS_PARALLELISM": "disabled",
    }
    text = f"plainword line-two Somebody /run/agent {tmp_path} disabled"
    assert Redactor(environment).text(text) == text.replace(
        "plainword line-two", "[REDACTED:env] [REDACTED:env]"
    )


@pytest.mark.parametrize(
    "argv",
    [
        ["tool", "--password", "two hunter2"],
        ["tool", "--db-password=two hunter2"],
        ["curl", "-s", "example.org", "-u", "me:hunter2"],
        ["mysql", "-h", "db", "-phunter2"],
        ["env", "API_TOKEN=two hunter2", "make"],
        ["docker", "exec", "db", "mysql", "-uroot", "-phunter2"],
        ["aws", "configure", "set", "aws_secret_access_key", "hunter2"],
    ],
)
def test_arguments(argv):
    redacted = Redactor({}).argv(argv)
    assert "hunter2" not in " ".join(redacted)
    assert redacted[0] == argv[0]
    assert len(redacted) == len(argv)
    assert Redactor({}).argv(redacted) == redacted


@given(st.lists(st.sampled_from([*SECRETS, *READABLE]), max_size=6), st.sampled_from([" ", "\n"]))
def test_redacting_twice_changes_nothing(pieces, separator):
    once = Redactor({}).text(separator.join(pieces))
    assert Redactor({}).text(once) == once


def excerpt_of(data, chunk=4096):
    excerpt = Excerpt()
    for start in range(0, len(data), chunk):
        excerpt.feed(data[start : start + chunk])
    return excerpt.text(Redactor({}))


@pytest.mark.parametrize("size", [5000, 40_000, 3_000_000])
def test_an_excerpt_is_the_head_and_the_tail(size):
    text = excerpt_of(b"first\n" + b"middle\n" * (size // 7) + b"last\n")
    assert text.startswith("first\n")
    assert text.endswith("last\n")
    assert len(text) < HEAD_CHARACTERS + TAIL_CHARACTERS + 50


@pytest.mark.parametrize("filler", [b". ", b"\x1b[0m", b".\n"])
@pytest.mark.parametrize("edge", [HEAD_CHARACTERS, TAIL_CHARACTERS, 16 << 10, 32 << 10])
def test_no_cut_leaves_half_a_secret(filler, edge):
    for offset in range(0, 44, 7):
        pad = filler * ((edge - offset) // len(filler))
        secret = f" ghp_{RANDOM} ".encode()
        text = excerpt_of(pad + secret + filler * 40_000 + secret + pad)
        assert not any(RANDOM[i : i + 5] in text for i in range(len(RANDOM) - 4))


def test_terminal_codes_go_before_secrets_are_looked_for():
    data = f"\x1b]0;title\x07 10%\r100%\r\nghp_\x1b[1m{RANDOM}\x1b[0m\x07\x00\n".encode()
    assert excerpt_of(data, chunk=3) == "100%\n[REDACTED:github-token]\n"
