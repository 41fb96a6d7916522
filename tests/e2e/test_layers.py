"""The check of includes and namespaces that ops/lint runs."""

import subprocess
import sys

import pytest

from testbed.places import ROOT


@pytest.mark.parametrize(
    ("path", "line", "fault"),
    [
        ("node/sinks/s3/s3.cc", '#include "node/sinks/s3/upload.h"', None),
        ("node/sinks/s3/s3.cc", '#include "shared/base/error.h"', None),
        ("node/sinks/s3/s3.cc", "namespace rollway::sinks::s3 {", None),
        ("node/sinks/s3/s3.cc", '#include "node/channels/dead_letters.h"', "may not include"),
        ("node/sinks/s3/s3.cc", '#include "node/sinks/file/output_path.h"', "may not include"),
        ("node/sinks/s3/s3.cc", "namespace rollway {", "it must be rollway::sinks::s3"),
        (
            "controller/commands/top/top.cc",
            '#include "controller/commands/status/display.h"',
            "may not include",
        ),
        ("shared/base/file.cc", '#include "shared/json/json.h"', "may not include"),
        ("node/new/file.cc", "", "not in USES"),
    ],
)
def test_layers(tmp_path, path, line, fault):
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text(f"{line}\n")
    command = [sys.executable, ROOT / "ops/scripts/layers.py", path]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == (1 if fault else 0)
    assert fault in result.stdout if fault else result.stdout == ""
