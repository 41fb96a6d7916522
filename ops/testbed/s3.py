"""What the S3 servers of the tests have in common. They are read with boto3, which is AWS's own client."""

import gzip
import io
import itertools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import boto3
import botocore.session
import zstandard
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from testbed.process import Process
from testbed.topologies import Json
from testbed.waiting import PATIENCE

REGION = "eu-west-1"


@dataclass(frozen=True)
class Keys:
    access_key_id: str
    secret_access_key: str
    session_token: str | None = None

    def options(self) -> Json:
        """As a sink takes them."""
        return {name: value for name, value in vars(self).items() if value}


ROOT_KEYS = Keys("testbed-root", "testbed-root-secret")


def s3_sink(endpoint: str, bucket: str, keys: Keys | None = ROOT_KEYS, **options: object) -> Json:
    """Without keys the node looks for a role, so the test must give it a mock of that service."""
    login = keys.options() if keys else {}
    return {"type": "s3", "endpoint": endpoint, "bucket": bucket, "region": REGION, **login, **options}


def unpack(key: str, content: bytes) -> bytes:
    """Undoes the compression that the key's suffix names."""
    if key.endswith(".gz"):
        return gzip.decompress(content)
    if key.endswith(".zst"):
        reader = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(content), read_across_frames=True)
        return bytes(reader.read())
    return content


class S3Server(Process):
    """Checks signatures, hashes and policies. Keeps its port and its objects from stop to start."""

    def __init__(self, command: Sequence[object], log: Path, env: Mapping[str, str], address: str) -> None:
        super().__init__(command, log, env)
        self.address = address
        self.url = f"http://{address}"
        self.client = self.connect("s3")
        self._numbers = itertools.count(1)
        self._lines: dict[tuple[str, str, str], list[str]] = {}

    def __enter__(self) -> Self:
        return self.start()

    def start(self) -> Self:
        self.spawn().wait_for(self._is_ready, f"S3 to serve on {self.address}")
        return self

    def connect(self, service: str) -> Any:
        """A client with the root keys. It reads none of the user's AWS files, and looks up no role."""
        session = botocore.session.Session(
            session_vars={
                "profile": (None, None, None, None),
                "config_file": (None, None, "/dev/null", None),
                "credentials_file": (None, None, "/dev/null", None),
            }
        )
        config = Config(
            s3={"addressing_style": "path"},
            retries={"total_max_attempts": 1},
            read_timeout=PATIENCE,
            proxies={},
            defaults_mode="legacy",
        )
        return boto3.Session(
            ROOT_KEYS.access_key_id, ROOT_KEYS.secret_access_key, region_name=REGION, botocore_session=session
        ).client(service, endpoint_url=self.url, config=config)

    def create_bucket(self, name: str | None = None, **settings: object) -> str:
        name = name or f"bucket-{next(self._numbers)}"
        self.client.create_bucket(
            Bucket=name, CreateBucketConfiguration={"LocationConstraint": REGION}, **settings
        )
        return name

    def writer(self, bucket: str, allowed: str = "*", denied: str | None = None) -> Keys:
        """New keys that have only s3:PutObject, for the names that match `allowed` and not `denied`."""
        statements = [
            {"Effect": effect, "Action": ["s3:PutObject"], "Resource": [f"arn:aws:s3:::{bucket}/{pattern}"]}
            for effect, pattern in (("Allow", allowed), ("Deny", denied))
            if pattern
        ]
        return self._grant(f"writer-{next(self._numbers)}", bucket, statements)

    def listing(self, bucket: str, prefix: str = "") -> list[Json]:
        """The Key, Size and ETag of each object, in the order of the keys."""
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        return [entry for page in pages for entry in page.get("Contents", [])]

    def keys(self, bucket: str, prefix: str = "") -> list[str]:
        return [entry["Key"] for entry in self.listing(bucket, prefix)]

    def content(self, bucket: str, key: str) -> bytes:
        """As it is stored."""
        return bytes(self.client.get_object(Bucket=bucket, Key=key)["Body"].read())

    def objects(self, bucket: str, prefix: str = "") -> dict[str, list[str]]:
        """The lines of each object, by its key. An object is downloaded again only if it has changed."""
        found = {}
        for entry in self.listing(bucket, prefix):
            key = entry["Key"]
            if (version := (bucket, key, entry["ETag"])) not in self._lines:
                text = unpack(key, self.content(bucket, key)).decode(errors="replace")
                self._lines[version] = text.split("\n")[:-1]
            found[key] = self._lines[version]
        return found

    def lines(self, bucket: str, prefix: str = "") -> list[str]:
        """The lines of all objects, in the order of their keys."""
        return [line for lines in self.objects(bucket, prefix).values() for line in lines]

    def unfinished_uploads(self, bucket: str) -> list[Json]:
        return list(self.client.list_multipart_uploads(Bucket=bucket).get("Uploads", []))

    def _grant(self, user: str, bucket: str, statements: list[Json]) -> Keys:
        raise NotImplementedError

    def _is_ready(self) -> bool:
        try:
            self.client.list_buckets()
        except (BotoCoreError, ClientError):
            return False
        return True


def policy(statements: list[Json]) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": statements})
