"""What the S3 tests share."""

import json

from testbed.http_front import Response
from testbed.s3 import ROOT_KEYS, s3_sink


def quick_sink(endpoint, bucket, keys=ROOT_KEYS, **options):
    """One that ends its objects and retries without delay."""
    return s3_sink(endpoint, bucket, keys, **{"roll_interval": "100ms", "max_backoff": "100ms"} | options)


def s3_error(status, code, headers=None, more=""):
    body = f"<Error><Code>{code}</Code><Message>Refused.</Message>{more}</Error>"
    return Response(status, headers or {}, body.encode())


def is_upload(request):
    """Whether it carries events, and is not the sink's check."""
    return request.method == "PUT"


def uploads(server):
    return [request for request in server.requests if is_upload(request)]


def wait_trouble(node, part):
    def trouble(status):
        return status["sinks"]["out"].get("trouble", "")

    return trouble(node.wait_topology(lambda status: part in trouble(status), f"trouble with {part!r}"))


def wait_no_trouble(node):
    node.wait_topology(lambda status: "trouble" not in status["sinks"]["out"], "the trouble to end")


def dead_letters(node):
    """How many there are for each reason."""
    return node.status().get("dead_letters", {}).get("reasons", {})


def shown_by(node):
    """All that an operator can see of a running node."""
    return json.dumps(node.status()) + node.log()
