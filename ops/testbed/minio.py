"""MinIO, from conda-forge, and the choice of another S3 server where that cannot be had."""

import shutil
import sys
from pathlib import Path

from testbed.places import cached
from testbed.ports import free_address
from testbed.process import run
from testbed.s3 import REGION, ROOT_KEYS, Keys, S3Server, policy
from testbed.topologies import Json
from testbed.versity import VersityGateway

_VERSION = "2025.01.20.14.49.07"


def s3_server(folder: Path) -> S3Server:
    """MinIO if micromamba is on PATH, and otherwise Versity's gateway. It is not started yet."""
    return Minio(folder) if shutil.which("micromamba") else VersityGateway(folder)


class Minio(S3Server):
    def __init__(self, folder: Path) -> None:
        program = cached(f"minio-{_VERSION}", _install) / "minio"
        address = free_address()
        command = [program, "server", "--quiet", "--address", address, "--certs-dir", folder / "certs"]
        env = {
            "HOME": str(folder),
            "MINIO_ROOT_USER": ROOT_KEYS.access_key_id,
            "MINIO_ROOT_PASSWORD": ROOT_KEYS.secret_access_key,
            "MINIO_SITE_REGION": REGION,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            # Without it, MinIO sets aside gigabytes for buffers.
            "MINIO_CI_CD": "on",
        }
        super().__init__([*command, folder / "data"], folder / "minio.log", env, address)
        self._sts = self.connect("sts")

    def _grant(self, user: str, bucket: str, statements: list[Json]) -> Keys:
        """Temporary keys, with a session token."""
        granted = self._sts.assume_role(
            RoleArn=f"arn:aws:iam::000000000000:role/{user}",
            RoleSessionName=user,
            Policy=policy(statements),
            DurationSeconds=12 * 3600,
        )["Credentials"]
        return Keys(granted["AccessKeyId"], granted["SecretAccessKey"], granted["SessionToken"])


def _install(folder: Path) -> None:
    print(f"Installing MinIO {_VERSION} from conda-forge into {folder.parent}", file=sys.stderr)
    prefix = folder / "environment"
    channel = ["--override-channels", "--channel", "conda-forge"]
    run(
        "micromamba", "create", "--yes", "--no-deps", "--prefix", prefix, *channel, f"minio-server={_VERSION}"
    )
    shutil.copy(prefix / "bin/minio", folder)
    shutil.rmtree(prefix)
