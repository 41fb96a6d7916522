"""Imports a configuration, and tries events on the result."""

import json
import re
from textwrap import dedent

NOW = "2024-05-06T07:08:09.123Z"


class Import:
    """Whatever it prints must be a valid topology."""

    def __init__(self, ctl, folder, tool, text, *flags, expect=0):
        self._ctl = ctl
        self._folder = folder
        source = folder / f"{tool}.conf"
        source.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
        result = ctl("import", tool, source, *flags, expect=expect)
        self.text = result.stdout
        self.said = result.stderr
        self.topology = json.loads(self.text) if self.text else None
        if self.topology:
            ctl("validate", self.topology)

    def findings(self, kind):
        """The messages by line."""
        found = {}
        for line, message in re.findall(rf"^.*?:(\d+): {kind}: (.*)$", self.said, re.MULTILINE):
            found[int(line)] = found.get(int(line), "") + message + "\n"
        return found

    @property
    def errors(self):
        return self.findings("error")

    @property
    def notes(self):
        return self.findings("note")

    def only(self, section):
        """The section's one component, without its wiring and interceptors."""
        (component,) = self.topology[section].values()
        return {k: v for k, v in component.items() if k not in ("channel", "channels", "interceptors")}

    def tried(self, inputs, *flags):
        """What `rollwayctl test` prints. Inputs are all lines, or all events."""
        are_events = isinstance(inputs[0], dict)
        sample = self._folder / "sample.log"
        sample.write_text("".join((json.dumps(item) if are_events else item) + "\n" for item in inputs))
        node = ["--host", "web-1", "--time", NOW, "--path", "/logs/a.log", *["--documents"] * are_events]
        return self._ctl("test", self.topology, "--input", sample, *node, *flags).stdout

    def route(self, *inputs):
        """The channels and the event for each input that is kept."""
        results = [json.loads(line) for line in self.tried(inputs).split("\n") if line]
        return [(sorted(result["channels"]), result["event"]) for result in results]

    def events(self, *inputs):
        return [event for _, event in self.route(*inputs)]


def as_saved(text):
    """The same file from a Windows editor."""
    return b"\xef\xbb\xbf" + dedent(text).replace("\n", "\r\n").encode()
