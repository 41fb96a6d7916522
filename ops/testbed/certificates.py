"""A throwaway certificate authority."""

from dataclasses import dataclass
from pathlib import Path

from testbed.process import run

_NEW_CERTIFICATE = (
    "openssl",
    "req",
    "-x509",
    "-newkey",
    "ec",
    "-pkeyopt",
    "ec_paramgen_curve:P-256",
    "-nodes",
)


@dataclass(frozen=True)
class Identity:
    ca: Path
    cert: Path
    key: Path

    def tls(self) -> dict[str, str]:
        """As a topology's `tls` option."""
        return {"ca": str(self.ca), "cert": str(self.cert), "key": str(self.key)}


class Authority:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.cert = folder / "ca.pem"
        self._key = folder / "ca.key"
        run(*_NEW_CERTIFICATE, "-subj", f"/CN={folder.name}", "-keyout", self._key, "-out", self.cert)

    def issue(self, name: str, hosts: str = "DNS:localhost,IP:127.0.0.1", days: int = 30) -> Identity:
        """A certificate for CN=name, good for a server and for a client. Issuing again replaces its files."""
        identity = Identity(self.cert, self.cert.with_name(f"{name}.pem"), self.cert.with_name(f"{name}.key"))
        run(
            *_NEW_CERTIFICATE,
            *("-CA", self.cert, "-CAkey", self._key, "-subj", f"/CN={name}", "-days", days),
            *("-addext", f"subjectAltName={hosts}", "-addext", "basicConstraints=critical,CA:FALSE"),
            *("-keyout", identity.key, "-out", identity.cert),
        )
        return identity
