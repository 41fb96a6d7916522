"""Where a sink gets its AWS credentials. Mocks hand out keys that a real S3 server then checks."""

import json
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs

import pytest

from s3_cases import is_upload, quick_sink, s3_error, shown_by, uploads, wait_trouble
from testbed.http_front import Response
from testbed.s3 import ROOT_KEYS
from testbed.topologies import pipeline, tail

ROLE = "arn:aws:iam::000000000000:role/shipper"
ROLES_PATH = "/latest/meta-data/iam/security-credentials/"
METADATA_TOKEN = "the-metadata-token"


class Roles:
    """STS, a container's agent and the instance metadata service, at one address. Each grant has new keys."""

    def __init__(self, front, make_keys, token_file):
        self.token_file = token_file
        self.lifetime = timedelta(hours=1)
        self.granted = []
        # The identity token that came with each request for keys.
        self.tokens = []
        self.server = front(hook=self.answer)
        self._make_keys = make_keys
        self.set_token("first-identity-token")

    def set_token(self, token):
        new = self.token_file.with_suffix(".new")
        new.write_text(f"{token}\n")
        new.replace(self.token_file)

    def environment(self, source):
        """What the platform would set. Every service leads to this mock."""
        url = self.server.url
        common = {
            "AWS_ENDPOINT_URL_STS": url,
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": url,
            "AWS_EC2_METADATA_DISABLED": "false",
        }
        return (
            common
            | {
                "web identity": {"AWS_ROLE_ARN": ROLE, "AWS_WEB_IDENTITY_TOKEN_FILE": str(self.token_file)},
                "container": {
                    "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{url}/v1/credentials",
                    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": str(self.token_file),
                },
                "instance": {},
            }[source]
        )

    def answer(self, request):
        has_session = request.headers["X-aws-ec2-metadata-token"] == METADATA_TOKEN
        match request.method, request.target.removeprefix(ROLES_PATH):
            case "POST", "/":
                form = {name: value for name, [value] in parse_qs(request.body.decode()).items()}
                assert (form["Action"], form["RoleArn"]) == ("AssumeRoleWithWebIdentity", ROLE)
                assert re.fullmatch(r"[\w+=,.@-]{2,64}", form["RoleSessionName"])
                self.tokens.append(form["WebIdentityToken"])
                elements = "".join(
                    f"<{name}>{text}</{name}>" for name, text in self._grant("SessionToken").items()
                )
                return Response(body=f"<Result><Credentials>{elements}</Credentials></Result>".encode())
            case "GET", "/v1/credentials":
                self.tokens.append(request.headers["Authorization"])
                return Response(body=json.dumps(self._grant("Token")).encode())
            case "PUT", "/latest/api/token" if request.headers["X-aws-ec2-metadata-token-ttl-seconds"]:
                return Response(body=METADATA_TOKEN.encode())
            case "GET", "" if has_session:
                return Response(body=b"shipper")
            case "GET", "shipper" if has_session:
                return Response(body=json.dumps({"Code": "Success", **self._grant("Token")}).encode())
        return Response(401)

    def _grant(self, token_name):
        keys = self._make_keys()
        self.granted.append(keys)
        return {
            "AccessKeyId": keys.access_key_id,
            "SecretAccessKey": keys.secret_access_key,
            token_name: keys.session_token or "",
            "Expiration": (datetime.now(UTC) + self.lifetime).isoformat().replace("+00:00", "Z"),
        }


@pytest.fixture
def roles(front, s3, bucket, tmp_path):
    return Roles(front, lambda: s3.writer(bucket), tmp_path / "token")


@pytest.fixture
def gate(front, s3):
    return front(s3.address)


@pytest.fixture
def topology(log, gate, bucket):
    """topology(**options) sends `log` through a sink that has no keys."""
    return lambda **options: pipeline(tail(log.path), quick_sink(gate.url, bucket, None, **options))


@pytest.fixture
def deliver(log, s3, bucket):
    """deliver() writes some lines, and waits until the bucket has each once."""

    def run():
        log.write(10)
        assert log.wait_delivered(lambda: s3.lines(bucket)).once

    return run


def key_id(request):
    return re.search(r"Credential=([^/]+)/", request.headers["Authorization"])[1]


@pytest.mark.parametrize("source", ["web identity", "container", "instance"])
def test_keys_are_refreshed_without_traffic(nodes, topology, roles, gate, deliver, source):
    roles.lifetime = timedelta(seconds=2)
    node = nodes.run(topology(), env=roles.environment(source))
    deliver()

    roles.set_token("second-identity-token")
    before = len(roles.granted)
    node.wait_for(lambda: len(roles.granted) >= before + 2, "two refreshes")
    deliver()
    assert key_id(uploads(gate)[-1]) in [keys.access_key_id for keys in roles.granted[before:]]
    if source != "instance":
        assert (roles.tokens[0], roles.tokens[-1]) == ("first-identity-token", "second-identity-token")
    secrets = [
        each for keys in roles.granted for each in (keys.secret_access_key, keys.session_token) if each
    ]
    assert not [secret for secret in [*secrets, "identity-token", METADATA_TOKEN] if secret in shown_by(node)]


def test_expired_keys_are_renewed_at_once(nodes, topology, roles, gate, deliver):
    def expire_the_first(request):
        is_expired = is_upload(request) and key_id(request) == roles.granted[0].access_key_id
        return s3_error(400, "ExpiredToken") if is_expired else None

    gate.hook = expire_the_first
    nodes.run(topology(), env=roles.environment("instance"))
    deliver()
    assert len(roles.granted) == 2


def test_sinks_and_versions_share_one_fetch(nodes, topology, roles, deliver):
    node = nodes.run(topology(roll_count=1), env=roles.environment("web identity"))
    deliver()
    node.reload(topology(prefix="new/"))
    deliver()
    assert len(roles.server.requests) == 1


def test_events_wait_while_there_are_no_keys(nodes, topology, roles, log, deliver):
    refusal = "<Error><Code>InvalidIdentityToken</Code><Message>Not first-identity-token</Message></Error>"
    roles.server.hook = lambda _: Response(400, body=refusal.encode())
    log.write(10)
    node = nodes.run(topology(), env=roles.environment("web identity"))
    assert ROLE in wait_trouble(node, "400 InvalidIdentityToken (Not ***)")
    roles.server.hook = roles.answer
    deliver()


@pytest.mark.parametrize("source", ["web identity", "container", "instance"])
def test_the_sinks_proxy_sees_no_request_for_keys(
    nodes, topology, roles, gate, deliver, forward_proxy, source
):
    nodes.run(topology(proxy=forward_proxy.url), env=roles.environment(source))
    deliver()
    assert {target.split("/")[2] for _, target in forward_proxy.requests()} == {gate.address}


def test_the_topology_can_name_the_services(nodes, topology, roles, front, deliver, authority):
    sts, metadata = front(hook=roles.answer), front(hook=roles.answer)
    node = nodes.run(topology(metadata_endpoint=metadata.url), env=roles.environment("instance"))
    deliver()
    node.reload(topology(role_arn=ROLE, web_identity_token_file=roles.token_file, sts_endpoint=sts.url))
    deliver()
    assert (len(metadata.requests), len(sts.requests), roles.server.requests) == (3, 1, [])


def test_a_confined_topology_cannot_redirect_the_nodes_token(nodes, topology, roles, front, log, deliver):
    node = nodes.run(topology(), "--allow-path", log.path.parent, env=roles.environment("web identity"))
    deliver()

    other = front()
    named = topology(sts_endpoint=other.url, web_identity_token_file=roles.token_file)
    assert "--allow-read" in node.try_reload(named)
    node.reload(topology(sts_endpoint=other.url))
    log.write(10)
    wait_trouble(node, "--allow-read")
    assert other.accepted == 0


def test_the_sinks_authority_does_not_vouch_for_the_nodes_sts(nodes, log, bucket, roles, front, authority):
    secure = front(tls=authority.issue("sts"), hook=roles.answer)
    log.write(10)
    sink = quick_sink(secure.url, bucket, None, tls={"ca": authority.cert})
    environment = roles.environment("web identity") | {"AWS_ENDPOINT_URL_STS": secure.url}
    node = nodes.run(pipeline(tail(log.path), sink), env=environment)
    assert ROLE in wait_trouble(node, "not trusted")
    assert secure.requests == []


def test_the_environments_keys_need_allow_env(nodes, topology, roles, gate, log, deliver):
    roles.server.hook = lambda _: Response(404)
    keys = {f"AWS_{name.upper()}": value for name, value in ROOT_KEYS.options().items()}
    log.write(10)
    node = nodes.run(topology(), env=roles.environment("instance") | keys)
    wait_trouble(node, "--allow-env AWS_ACCESS_KEY_ID")
    assert node.stop() == 0 and gate.requests == []

    node.command += ["--allow-env", "AWS_*"]
    node.start()
    deliver()
