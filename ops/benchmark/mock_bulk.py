"""A server for `_bulk` that indexes nothing, and so leaves the CPU to the shipper."""

import json
from collections import Counter
from fnmatch import fnmatchcase
from functools import cache
from typing import Any
from urllib.parse import parse_qs, urlsplit

from testbed.http_front import Front, Request, Response

_JSON = {"Content-Type": "application/json; charset=UTF-8"}
_COMPACT = (",", ":")


class MockBulk(Front):
    """Accepts every `create` for one index. During a run it only decompresses a request and counts its lines.

    Its response is OpenSearch's, after `filter_path`, except that all items have one _id and one _seq_no.
    """

    def __init__(self, index: str) -> None:
        super().__init__(hook=self._accept_documents)
        self._index = index
        # Each request that it took, with the number of its documents.
        self._taken: list[tuple[Request, int]] = []

    def count(self) -> int:
        return sum(count for _, count in self._taken)

    def documents(self) -> Counter[bytes]:
        """How often each has arrived. Raises if one came with an action that the response did not fit."""
        documents: Counter[bytes] = Counter()
        for request, _ in self._taken:
            lines = request.body.split(b"\n")[:-1]
            index_in_path = urlsplit(request.target).path.removesuffix("/_bulk").strip("/")
            for action in set(lines[::2]):
                create = json.loads(action).get("create")
                if create is None or create.get("_index", index_in_path) != self._index:
                    raise RuntimeError(f"expected a create in {self._index}, got {action!r}")
            documents.update(lines[1::2])
        return documents

    def _accept_documents(self, request: Request) -> Response:
        target = urlsplit(request.target)
        if not target.path.endswith("/_bulk"):
            return Response(404)
        count, unpaired = divmod(request.body.count(b"\n"), 2)
        if unpaired or not request.body.endswith(b"\n"):
            return Response(400, body=b"expected an action and a document for each item, each on a line")
        self._taken.append((request, count))
        start, item, end = _response_parts(self._index, parse_qs(target.query).get("filter_path", ["*"])[0])
        return Response(200, _JSON, start + b",".join([item] * count if item else []) + end)


@cache
def _response_parts(index: str, filter_path: str) -> tuple[bytes, bytes, bytes]:
    """The text before the items, one item, and the text after them. The item is empty if none is wanted."""
    created = {
        "_index": index,
        "_id": "kD2mZ4sBq7Xw1c9VtR5e",
        "_version": 1,
        "result": "created",
        "_shards": {"total": 1, "successful": 1, "failed": 0},
        "_seq_no": 100_000,
        "_primary_term": 1,
        "status": 201,
    }
    paths = [path.split(".") for path in filter_path.split(",")]
    response = _filtered({"took": 10, "errors": False, "items": [{"create": created}]}, paths) or {}
    text = json.dumps(response, separators=_COMPACT).encode()
    if "items" not in response:
        return text, b"", b""
    return text.partition(json.dumps(response["items"][0], separators=_COMPACT).encode())


def _filtered(value: Any, paths: list[list[str]]) -> Any:
    """The parts of the value that the paths lead to, or None. A name in a path may have `*` in it."""
    if [] in paths:
        return value
    if isinstance(value, list):
        return [kept for element in value if (kept := _filtered(element, paths)) is not None] or None
    if not isinstance(value, dict):
        return None
    members = {
        key: _filtered(member, [path[1:] for path in paths if fnmatchcase(key, path[0])])
        for key, member in value.items()
    }
    return {key: kept for key, kept in members.items() if kept is not None} or None
