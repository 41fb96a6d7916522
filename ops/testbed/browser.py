"""Headless Chromium, which can reach nothing but loopback."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from testbed.ports import HOST, free_port
from testbed.waiting import wait_until

_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}",
]


def _program(name: str) -> str:
    if not (path := shutil.which(name)):
        raise RuntimeError(f"{name} is not on the PATH; install chromium and chromium-driver")
    return path


class Browser:
    def __init__(self, driver: Any) -> None:
        self.driver = driver

    def texts(self, selector: str) -> list[str]:
        """The text of each element that matches, all read at one moment."""
        script = "return [...document.querySelectorAll(arguments[0])].map((element) => element.textContent)"
        texts: list[str] = self.driver.execute_script(script, selector)
        return texts

    def wait_text(self, selector: str, part: str) -> None:
        wait_until(
            lambda: any(part in text for text in self.texts(selector)),
            f"{part!r} in {selector}",
            explain=lambda: (self.texts(selector)[:10], self.texts(".banner"), self.complaints()),
        )

    def click(self, link_text: str) -> None:
        self.driver.find_element("link text", link_text).click()

    def complaints(self) -> list[str]:
        """The console's errors since the last call: exceptions, failed requests, breaches of the policy."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]

    def emulate(self, width: int, height: int, scheme: str = "light") -> None:
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [feature]})


@contextmanager
def open_browser(folder: Path) -> Iterator[Browser]:
    options = webdriver.ChromeOptions()
    options.binary_location = _program("chromium")
    for flag in [*_FLAGS, f"--user-data-dir={folder}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(flag)
    driver = webdriver.Chrome(options=options, service=Service(_program("chromedriver"), port=free_port()))
    try:
        yield Browser(driver)
    finally:
        driver.quit()
