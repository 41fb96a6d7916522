"""Drop health checks from JSON logs, by an expression and by the same condition in JSON form."""

from benchmark import steps, structured
from benchmark.frame import Bench
from benchmark.shipping import EFFICIENCY
from benchmark.structured import HEALTH_CHECK
from testbed.topologies import Json

EXPRESSION, JSON_FORM = "expression", "JSON form"
CONDITIONS: dict[str, Json | str] = {
    EXPRESSION: f"status < 400 && path.startsWith('{HEALTH_CHECK}')",
    JSON_FORM: {"all": [{"field": "status", "below": 400}, {"field": "path", "starts_with": HEALTH_CHECK}]},
}
# Parsing costs far more than one condition, and would hide a difference.
_REPEATS = 20


def run(bench: Bench) -> None:
    records = structured.request_logs(bench.folder, bench.size(1_000_000))
    kept = sum(HEALTH_CHECK not in event or '"status": 500' in event for event in records.kept)
    bench.note(f"{records.describe()} Each is parsed, and meets the condition in {_REPEATS} steps.")
    for _ in bench.runs():
        for subject, condition in CONDITIONS.items():
            chain: list[Json] = [{"type": "parse_json"}, *[{"type": "drop", "when": condition}] * _REPEATS]
            seconds = steps.cpu_seconds(bench, records.path, chain, kept, records.count - kept)
            bench.record(EFFICIENCY, records.count / seconds / 1000, subject)
    bench.target(EFFICIENCY, at_least=1, against=JSON_FORM, subject=EXPRESSION)
