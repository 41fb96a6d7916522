"""Versity's S3 gateway over a folder, built from its Go module."""

import http.client
from pathlib import Path

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from testbed.go import built
from testbed.ports import free_address, split
from testbed.s3 import REGION, ROOT_KEYS, Keys, S3Server, policy
from testbed.topologies import Json
from testbed.waiting import PATIENCE


class VersityGateway(S3Server):
    def __init__(self, folder: Path) -> None:
        program = built(Path(__file__).parent / "versitygw", "github.com/versity/versitygw/cmd/versitygw")
        address = free_address()
        users, metadata, data = folder / "users", folder / "metadata", folder / "data"
        for each in (users, metadata, data):
            each.mkdir(parents=True, exist_ok=True)
        command = [
            program,
            "--quiet",
            "--keep-alive",
            "--port",
            address,
            "--region",
            REGION,
            "--iam-dir",
            users,
        ]
        env = {"ROOT_ACCESS_KEY": ROOT_KEYS.access_key_id, "ROOT_SECRET_KEY": ROOT_KEYS.secret_access_key}
        # With a sidecar folder it needs no extended attributes, which tmpfs may lack.
        super().__init__(
            [*command, "posix", "--sidecar", metadata, data], folder / "versitygw.log", env, address
        )
        self._statements: dict[str, list[Json]] = {}

    def _grant(self, user: str, bucket: str, statements: list[Json]) -> Keys:
        """A new user, whom the bucket's policy names."""
        keys = Keys(user, f"{user}-secret")
        self._administer(
            "/create-user",
            f"<Account><Access>{user}</Access><Secret>{keys.secret_access_key}</Secret>"
            "<Role>user</Role></Account>",
        )
        granted = self._statements.setdefault(bucket, [])
        granted += [{**statement, "Principal": {"AWS": [user]}} for statement in statements]
        self.client.put_bucket_policy(Bucket=bucket, Policy=policy(granted))
        return keys

    def _administer(self, path: str, body: str) -> None:
        request = AWSRequest("PATCH", self.url + path, data=body.encode())
        root = Credentials(ROOT_KEYS.access_key_id, ROOT_KEYS.secret_access_key)
        S3SigV4Auth(root, "s3", REGION).add_auth(request)
        connection = http.client.HTTPConnection(*split(self.address), timeout=PATIENCE)
        try:
            connection.request("PATCH", path, body, dict(request.headers))
            if (response := connection.getresponse()).status >= 300:
                raise RuntimeError(f"the gateway refused {path}: {response.status} {response.read()!r}")
        finally:
            connection.close()
