"""Secret-shaped values are built at run time: `<hex32>` in a template stands for 32 random hex digits."""

import json
import random
import re
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ihow_memory.policy.contacts import asks_for_contacts, mask_contacts
from ihow_memory.policy.secrets import find_secret, redact, redact_for_checkpoint

ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "hex": "0123456789abcdef",
    "num": string.digits,
    "upper": string.ascii_uppercase + "234567",
    "alnum": ALNUM,
    "url": ALNUM + "_-",
    "base": ALNUM + "+/",
}
SLOT = re.compile(rf"<({'|'.join(ALPHABETS)})(\d+)>")


def fill(template, seed=0):
    rng = random.Random(f"{seed}{template}")
    return SLOT.sub(lambda slot: "".join(rng.choices(ALPHABETS[slot[1]], k=int(slot[2]))), template)


KEYS = {
    "DeepSeek": ["sk-<hex32>", "sk-proj-<url100>"],
    "Anthropic": ["sk-ant-api03-<url95>"],
    "GitHub": ["ghp_<alnum36>", "github_pat_<alnum22>_<alnum59>"],
    "GitLab": ["glpat-<url20>"],
    "Hugging Face": ["hf_<alnum34>"],
    "npm": ["npm_<alnum36>"],
    "PyPI": ["pypi-AgEIcHlwaS5vcmc<url70>"],
    "Aliyun": ["LTAI5t<alnum18>"],
    "Tencent": ["AKID<alnum32>"],
    "AWS": ["AKIA<upper16>"],
    "Google": ["AIza<url35>", "ya29.<url80>"],
    "Stripe": ["sk_live_<alnum24>", "whsec_<alnum32>"],
    "Slack": ["xoxb-<num12>-<num12>-<alnum24>"],
    "Twilio": ["SK<hex32>"],
    "JSON web token": ["eyJ<url20>.eyJ<url40>.<url43>"],
    "AI service": ["gsk_<alnum52>"],
    "Doppler": ["dp.st.prd.<alnum43>"],
    "commerce": ["sq0atp-<url22>"],
    "monitoring": ["NRAK-<upper27>"],
    "hosting": ["dop_v1_<hex64>"],
}
LABELLED = [
    "DB_PASSWORD={}",
    "export PGPASSWORD='{}' && psql",
    '{{"password": "{}", "port": 5432}}',
    "the db password is {}.",
    "The password for the staging box is `{}`",
    "数据库密码是{}，别外传",
    "密码：{}",
    "The staging login is admin / {}",
    "密钥改为 {}",
    "postgres://app:{}@db.internal/shop",
    "redis://:{}@cache:6379",
    "Server=db;Password={};Encrypt=true",
    "https://api.internal/v1?access_token={}&page=2",
    "Authorization: Bearer {}",
    "| password | {} |",
    "password:\n  {}",
    "mysql -u root -p{} shop",
    "curl -u deploy:{} localhost",
    "<password>{}</password>",
    "client_secret = {}",
    "keytool -storepass {}",
    "ｐａｓｓｗｏｒｄ＝{}",
    "pass\u200bword: {}",
    "https://hooks.slack.com/services/{}",
    # A name and a value as two fields
    '- name: DB_PASSWORD\n  value: "{}"',
    "- name: STRIPE_TOKEN\r\n  value: {}\r\n- name: PORT",
    '{{"name": "API_KEY", "value": "{}"}}',
    '<add key="SmtpPassword" value="{}" />',
    '<property name="connection.password">{}</property>',
    "<name>fs.secret</name>\n<value>{}</value>",
    '<setting name="AdminPassword" serializeAs="String">\n  <value>{}</value>',
    '<meta-data android:name="maps.apikey"\n  android:value="{}" />',
    "<key>Password</key>\n<string>{}</string>",
    'variable "db_password" {{\n  type = string\n  default = "{}"\n}}',
    "ParameterKey=DBPassword,ParameterValue={}",
    "aws ssm put-parameter --name /shop/db/password --value {}",
    'gh secret set NPM_TOKEN --body "{}"',
    # On a later line
    "password: >-\n  {}",
    "password:\n  # rotated in May\n  {}",
    "api_key: |\n    {}\nport: 80",
    "Admin password:\n\n```text\n{}\n```",
    'SECRET_KEY = (\n    "{}"\n)',
    "## Staging password\n\n{}\n",
    "<password>\n  {}\n</password>",
    "staging db password, as promised\n\n{}",
    "数据库密码我改了，新的在下面\n{}\n别外传",
    'expect "Password:"\nsend "{}\\r"',
    # In another language
    "Passwort: {}",
    "Mot de passe : {}",
    "パスワード：{}",
    # Given to something that takes one without saying so
    "smbclient //files/share -U backup%{}",
    "lftp -u deploy,{} ftp.internal",
    "sqlplus scott/{} as sysdba",
    "net user svc_backup {} /add",
    "net use \\\\files\\share {} /user:admin",
    "7z x backup.7z -p{}",
    "snmpwalk -v2c -c {} 10.0.0.1",
    'ConvertTo-SecureString "{}" -AsPlainText',
    'jwt.sign(payload, "{}")',
    "Fernet(b'{}')",
    "rootpw {}",
    "The keystore opens with {}",
    "Both boxes accept {} for sudo",
    '{{"Name":"/prod/db/password","Type":"SecureString","Value":"{}"}}',
    "xfreerdp /u:ops /p:{} /v:10.0.0.9",
    "$pdo = new PDO($dsn, 'shop', '{}');",
    'ldap.simple_bind_s("cn=app,dc=acme", "{}")',
    "mc alias set local http://localhost:9000 minio {}",
    "ssh-keygen -t ed25519 -N '{}' -f deploy",
    "http -a ops:{} localhost/status",
    'new Algolia("APPID", "{}")',
    "> password for the PDF\n> {}",
    "后台登录用 ops 和 {}",
    "机器 10.2.0.7，root，{}",
    "The router's admin page takes {}",
    "SESSION_SALT={}",
    "recovery code: {}",
    # As an argument or a fallback
    "define('DB_PASSWORD', '{}');",
    "define( 'AUTH_KEY', '{}' );",
    'os.environ.get("API_TOKEN", "{}")',
    'source.setPassword("{}");',
    "process.env.DB_PASSWORD || '{}'",
    "${{DB_PASSWORD:-{}}}",
    'getConnection(url, "app", "{}")',
    'page.fill("#password", "{}");',
    "ENV DB_PASSWORD {}",
    'requests.get(url, auth=("deploy", "{}"))',
    # In a column
    "| Host | User | Password |\n|---|---|---|\n| db1 | app | {} |\n| db2 | app | in Vault |",
    "| 环境 | 密码 | 备注 |\n|---|---|---|\n| 测试 | `{}` | 只读 |",
    "| Service | API key (prod) |\n|:--|:--|\n| maps | {} |",
    "user,password,role\r\nana,{},admin\r\n",
    "password,id\n{},7",
    "password\tuser\n{}\tana",
    "USER    PASSWORD    HOST\nana     {}    db1",
    " login | password\n-------+---------\n ana   | {}",
    "INSERT INTO users (name, password) VALUES ('ana', '{}');",
    # Beside a user's name
    "db.internal:5432:shop:app:{}",
    "echo '*:*:*:postgres:{}' >> ~/.pgpass",
    "Log in to staging as qa-admin / {}",
    "Sign in with ana@acme.example / {} and open Settings.",
    "用 admin / {} 登录后台",
    "Checkout works for buyer7@acme.test / {}",
    "The console (minio-ops / {}) is on port 9001.",
    "rabbitmqctl add_user worker {}",
    "mongosh -u admin -p {} shop",
    "Router: admin/{}",
    "ldapsearch -D cn=admin -w {} -b dc=acme",
    "测试账号：qa01 / {}",
    "echo 'deploy:{}' | chpasswd",
    # Elsewhere in the line
    "高德地图的 key 用这个：{}",
    "token 我重新生成了一个，{}，明天过期",
    "The password got rotated on Friday, so use {} from now on.",
    "Here is the key that Ana gave me for the weather API: {}",
    "提交之后用这个密码：{}",
    "I made a new secret today. It is {}",
    "Ana sent the signing secret over chat:\n{}",
    "Passwords:\n- staging: {}",
    "echo {} | docker login -u ci --password-stdin",
    "- value: {}\n  name: DB_PASSWORD",
    "Use {} as the password for the replica.",
    "The zip is encrypted, unlock it with {}",
    "git config sendemail.smtppass {}",
    "百度地图 ak 是 {}",
    "短信平台的密钥如下\n{}",
    "Enter {} when it prompts for the passphrase.",
    "{} 是高德的 Web 服务 key",
    "We rotated the HMAC secret; the current one is {}",
    'builder.username("app").password("{}").build()',
    'client = Client(sid, "{}")  # auth token',
    '<string name="maps_api_key" translatable="false">{}</string>',
    "{} is the staging password",
    "{} 是测试库的密码",
]
HARMLESS = [
    "def login(user: str, password: str)",
    "Pass token=None for anonymous mode.",
    "API_KEY=$MY_ENV_VAR",
    "API_KEY=your-api-key-here",
    "POSTGRES_PASSWORD=postgres",
    "Cookie: SameSite must be Lax.",
    "密码：至少 12 位",
    "密码用 argon2id 哈希",
    "postgres://USER:PASSWORD@localhost/db",
    "postgres://app:${DB_PASSWORD}@localhost/db",
    "git@github.com:acme/api.git",
    "logo@2x.png",
    "each token: one word piece",
    "The password is stored in 1Password.",
    "password = kwargs.pop('password')",
    "credentials = base64.b64encode(raw)",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "max_tokens=4096",
    "password: Joi.string().required()",
    "password: z.string().min(8)",
    "The secret is k8s-db-creds in namespace shop.",
    "Use sk-learn-compatible-estimator-api",
    "Keys look like ghp_" + "x" * 36,
    "The file starts with -----BEGIN RSA PRIVATE KEY----- and is in Vault.",
    "Fixed in <hex40>, ask ana@acme.example",
    "The cache key is <hex32>",
    "memory/scopes/general/20270102T092037Z-<hex8>-<hex4>-<hex4>-<hex4>-<hex12>.md",
    '{"sessionId": "<hex8>-<hex4>-<hex4>-<hex4>-<hex12>", "head": "<hex40>"}',
    "<hex40000>",
    'returns "pass" | "warn" | "fail"',
    'const verdict = ok ? "pass" : "fail"',
    'const label = passed ? "pass" : "needs-work"',
    "Sign in with Google / Microsoft365 is planned.",
    "build.log:1042:warning:unused:variable",
    "The primary key of orders is a ULID such as <upper26>.",
    "The image is ghcr.io/acme/auth:2026.11.3-a81f0c2",
    "git log -S password --since=2026-01-01",
    'click.option("--keyfile-password", type=str)',
    "import { isColonToken, isEndOfFile } from './nodes'",
    "The token leak is GHSA-3f4c-pq79-c39p.",
    "账号注销接口是 DELETE /v3/accounts/{id}",
    "token, value = get_msg_id(value)",
    ">>> tokenize([1, 2])\n'<hex32>'",
    "The token bug is fixed in\n<hex40>",
    "Reset the password with\nResetPasswordV2Command",
    "sqlplus app/$DB_PASSWORD@orcl",
    "The admin page broke in <hex40>; the root cause is in <hex12>.",
    "Pin the image to <hex64>",
    "ssh deploy@build1.internal cat /srv/app/RELEASE_2026",
    'type Field = "password" | "email"',
    "watcher -u https://github.com/acme/app/issues/12",
    "probe -u localhost:8080/v2/health",
    r"re.compile(r'(password|pwd)=([^&\s]+)')",
    r"grep -E 'PASSWORD=\S+|token=[A-Za-z0-9]{32}'",
    "在 [API 密钥](https://platform.acme.cn/api_keys) 页面创建",
    "见[访问令牌](./docs/v2/tokens.md#oauth2)",
    "密钥：console.acme.cn/iam/v2/keys",
    "password: SecretStr",
    "private_key: ed25519.Ed25519PrivateKey",
    "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: {name: pg15-creds, key: password}",
    '- name: PASSWORD_MIN_LENGTH\n  value: "12"',
    "password: >-\n  ${DB_PASSWORD}",
    "define('DB_PASSWORD', getenv('DB_PASSWORD'));",
    'fields = ("password", "password2")',
    "| User | Password | Commit |\n|---|---|---|\n| ana | in 1Password | <hex12> |",
    "| Key | Action |\n|---|---|\n| Ctrl+Shift+F12 | Search |",
    "try:\n    load()\nexcept OSError:\n    pass\n    retries2 = 3",
    "hostname:port:database:username:password",
    "arn:aws:iam::123456789012:role/deploy2 and src/app.py:1204:12:error:E501",
    "Log in to staging as qa-admin / qa-viewer",
    "Fixed the token refresh in <hex40>, see RefreshTokenV2Handler",
    "The password reset failed for request id <alnum20>",
    "The cache key for the session list is <hex32>",
    '{"id":"<hex8>-<hex4>-<hex4>-<hex4>-<hex12>","type":"memory.pinned","path":"scopes/api-key/<hex8>.md",'
    '"metadata":{"title":"Rotate the token","keys":["<hex32>","<hex16>"],"textHash":"<hex32>",'
    '"trace":"<base64>","note":"shop-<hex8>/<hex32>"}}',
    '---\nkeywords: "password token key"\ncandidate_id: "<hex8>-<hex4>-<hex4>-<hex4>-<hex12>"\n'
    'flag_reason: "names a password"\nhead: "<hex40>"\n---\n\n# API key\n\n2027-01-02T09:20:37.189Z',
]


@pytest.mark.parametrize(("vendor", "shape"), [(vendor, shape) for vendor in KEYS for shape in KEYS[vendor]])
@pytest.mark.parametrize("place", ["{}", "用这个{}调用", "notes/a ({}).md"])
def test_vendor_keys_are_named_and_hidden(vendor, shape, place):
    for seed in range(10):
        text = place.format(fill(shape, seed))
        assert vendor in find_secret(text)
        assert redact(text) == place.format("[redacted]")


@pytest.mark.parametrize("template", LABELLED)
def test_only_the_value_after_a_label_is_hidden(template):
    for seed in range(10):
        text = template.format(fill("<alnum20>", seed))
        assert redact(text) == template.format("[redacted]")
        assert find_secret(json.dumps({"note": f"first\n{text}"}))


@pytest.mark.parametrize("password", ["hunter22", "Tr0ub4dor&3", "Summer2024!", "P@ssw0rd"])
def test_passwords_that_people_choose(password):
    assert redact(f"the password is {password}") == "the password is [redacted]"


@pytest.mark.parametrize("password", ["Summer2024!", "Maple4821", "Harbor@2026"])
def test_chosen_passwords_away_from_their_label(password):
    assert redact(f"If it asks for a password, type {password}.").endswith(" type [redacted].")


@pytest.mark.parametrize("template", ["高德地图的 key 用这个：{}", "The maps key that we got today is {}."])
def test_a_key_of_hex_digits(template):
    assert redact(template.format(fill("<hex32>"))) == template.format("[redacted]")


def test_every_row_of_a_password_column_is_hidden():
    table = "name,password,token\nana,{},{}\nbo,{},none\n"
    assert redact(table.format("hunter22", fill("<hex40>"), "Summer2024!")) == table.format(
        *["[redacted]"] * 3
    )


def test_a_quoted_passphrase_is_hidden_whole():
    assert redact('DB_PASSWORD="correct horse battery" run') == 'DB_PASSWORD="[redacted]" run'


@pytest.mark.parametrize("template", HARMLESS)
def test_ordinary_text_is_left_alone(template):
    text = fill(template)
    assert find_secret(text) is None
    assert redact(text) == text


@pytest.mark.parametrize("line", ["DB_PASSWORD=<alnum15>7", "数据库密码：<alnum15>7", "use ghp_<alnum36>"])
def test_a_dump_of_credentials_is_cut_short_and_keeps_its_lines(line):
    lines = [fill(line, seed) for seed in range(5000)]
    hidden = redact("\n".join(["# Accounts", fill("sig token=<alnum24>"), *lines, "the end"]))
    assert hidden.startswith("# Accounts\nsig token=[redacted]\n")
    assert hidden.count("\n") == len(lines) + 2
    assert hidden.rstrip().endswith("[redacted]")
    assert hidden.count("[redacted]") <= 2001
    assert not re.search(r"[A-Za-z\d]{16}", hidden)


def test_text_around_hundreds_of_secrets_stays():
    text = "".join(fill("DB_PASSWORD=<alnum16> is in use\n", seed) for seed in range(500))
    assert redact(text) == "DB_PASSWORD=[redacted] is in use\n" * 500


@pytest.mark.parametrize(
    "words", ["token", "the API key", "Rotate the password:", "密钥是", 'a "secret"', "key |"]
)
def test_ids_and_hashes_beside_a_title_about_credentials_are_no_secrets(words):
    uuid = "<hex8>-<hex4>-<hex4>-<hex4>-<hex12>"
    facts = {
        "keys": [uuid, "<hex32>"],
        "reason": words,
        "textHash": "<hex32>",
        "trace": "<hex60>",
        "title": words,
    }
    event = {
        "id": uuid,
        "path": f"scopes/token/20270102T092037Z-{uuid}.md",
        "actor": words,
        "metadata": facts,
    }
    front_matter = "".join(f"{name}: {json.dumps(value)}\n" for name, value in {**facts, **event}.items())
    for text in (
        json.dumps(event),
        json.dumps(event, separators=(",", ":"), ensure_ascii=False),
        front_matter,
    ):
        assert not any(find_secret(fill(f"{text}\n{text}\n", seed)) for seed in range(50))


def test_disguised_keys_are_hidden_whole():
    key = fill("ghp_<alnum36>")
    for disguised in ("\u200b".join(key), "".join(chr(ord(letter) + 0xFEE0) for letter in key)):
        assert redact(f"\ufeff前 {disguised} 后") == "\ufeff前 [redacted] 后"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("headers", [[], ["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,<hex32>", ""]])
def test_a_private_key_is_hidden_and_keeps_its_lines(headers, newline):
    block = ["-----BEGIN RSA PRIVATE KEY-----", *headers, "<base64>", "<base64>", "<base6>=="]
    block.append("-----END RSA PRIVATE KEY-----")
    text = fill(newline.join(["before", *block, "after"]))
    assert find_secret(text) == find_secret(json.dumps(text)) == "private key"
    assert redact(text) == f"before{newline}[redacted]{newline * len(block)}after"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Ask ana@acme.example or 555-010-0199.", "Ask [redacted] or [redacted]."),
        ("老周13812345678，邮箱ｚｈｏｕ＠acme.example", "老周[redacted]，邮箱[redacted]"),
        ("Call +44 20 7946 0958 or (415) 555-0134", "Call [redacted] or [redacted]"),
        ("She lives at 12 Elm Street, Apt 4 now", "She lives at [redacted] now"),
        ("他家住朝阳区幸福路12号3单元501室。", "他家住[redacted]。"),
    ],
)
def test_contacts_are_masked(text, masked):
    assert mask_contacts(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "port 7421, v10.200.3000, 192.168.100.200, 2027-01-02 09:20:37 +0800, at 1767345637000, id "
        "4155550134",
        "git@github.com:acme/api.git ssh://git@host.example/api deploy@host.example:/srv logo@2x.png "
        "vue@3.4.1",
        "服务地址是 10.0.0.8:8080，订单号 202701021381234567800",
    ],
)
def test_numbers_and_remotes_are_not_contacts(text):
    assert mask_contacts(text) == text


def test_asking_for_contacts():
    asking = ["What is Ana's phone number?", "How do I reach the vendor?", "老周的电话是多少"]
    other = [
        "pumice vendor",
        "Address the review comments",
        "Send the e-mail through Postmark",
        "服务地址是什么",
    ]
    assert [prompt for prompt in asking + other if asks_for_contacts(prompt)] == asking


CHECKPOINT_ALARM = re.compile(
    r"(?i)(password|token|secret|cookie|api[ _-]?key|authorization|密码|账号|邮箱)\s*[:=：]"
    r"|[a-z\d]@[a-z\d]+\.[a-z]{2}|://[^\s/]+:[^\s/]+@|bearer\s+\S|password is",
)


@pytest.mark.parametrize(
    "text",
    [
        "def login(password: str)",
        "each token: one piece",
        "token=",
        "账号：张三",
        "git@github.com:acme/api.git",
        "postgres://USER:PASSWORD@localhost/db",
        "send Bearer abc",
        "the password is in Vault",
    ],
)
def test_checkpoints_lose_false_alarms_too(text):
    assert CHECKPOINT_ALARM.search(text)
    cleaned, count = redact_for_checkpoint(text)
    assert count == 1
    assert not CHECKPOINT_ALARM.search(cleaned)


def test_checkpoints_keep_plain_work_notes():
    text = "Fixed token refresh in src/auth.py: 3 tests added, see http://localhost:3000/login"
    assert redact_for_checkpoint(text) == (text, 0)


PIECES = [
    *["password", "DB_PASSWORD=", "token", "Bearer", "密码", "是", " is ", "a@b.co", "x://u:", "[redacted]"],
    *["value: ", " | ", ",", "log in as a / ", "key "],
    *map(fill, ["<alnum20>", "ghp_<alnum36>", "AKIA<upper16>", "-----BEGIN PRIVATE KEY-----\n<base64>"]),
    *":=： \n\r\"'\\@n.&\u200b\ud800",
]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_redaction_is_complete_and_stable(text):
    hidden = redact(text)
    assert find_secret(hidden) is None
    assert hidden.count("\n") == text.count("\n")
    assert (hidden == text) == (find_secret(text) is None)

    cleaned, count = redact_for_checkpoint(text)
    assert not CHECKPOINT_ALARM.search(cleaned)
    assert (count == 0) == (cleaned == text)
    assert redact_for_checkpoint(cleaned) == (cleaned, 0)
