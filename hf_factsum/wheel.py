"""This very version of the package as a wheel. It is on no index, so whatever is published carries one."""

import re
import zipfile
from base64 import urlsafe_b64encode
from hashlib import sha256
from importlib import import_module, metadata, resources
from io import BytesIO
from pathlib import Path

from hf_factsum import __version__

WHEEL = f"hf_factsum-{__version__}-py3-none-any.whl"
# A checkout keeps the last two outside the package's folder.
_SHIPPED = {
    "hf_factsum": (
        "**/*.py",
        "py.typed",
        "analysis/*.html",
        "data/samples/??.jsonl",
        "hub/space/*",
        "metrics/cards/*.md",
    ),
    "hf_factsum.recipes": ("__init__.py", *(f"{name}.yaml" for name in import_module("hf_factsum.recipes").BUNDLED)),
    "hf_factsum.model_cards": ("__init__.py", "*.jinja"),
}


def requirements() -> list[str]:
    return [each for each in metadata.requires("hf_factsum") or () if not re.search(r"\bextra\b", each)]


def build_wheel() -> bytes:
    """From the files that are running, whether installed or in a checkout. The same files give the same bytes."""
    files = {"hf_factsum.pth": b"import hf_factsum\n"}
    for package, patterns in _SHIPPED.items():
        root = Path(str(resources.files(package)))
        for path in sorted(path for pattern in patterns for path in root.glob(pattern)):
            files[f"{package.replace('.', '/')}/{path.relative_to(root).as_posix()}"] = path.read_bytes()
    about, installed = f"hf_factsum-{__version__}.dist-info", metadata.distribution("hf_factsum")
    fields = ["Metadata-Version: 2.1", "Name: hf_factsum", f"Version: {__version__}"]
    fields += [f"{name}: {installed.metadata[name]}" for name in ("License", "Requires-Python")]
    files[f"{about}/METADATA"] = "\n".join([*fields, *(f"Requires-Dist: {r}" for r in requirements()), ""]).encode()
    files[f"{about}/WHEEL"] = b"Wheel-Version: 1.0\nGenerator: hf_factsum\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files[f"{about}/entry_points.txt"] = (installed.read_text("entry_points.txt") or "").encode()
    record = [
        f"{name},sha256={urlsafe_b64encode(sha256(data).digest()).rstrip(b'=').decode()},{len(data)}\n"
        for name, data in files.items()
    ]
    files[f"{about}/RECORD"] = "".join([*record, f"{about}/RECORD,,\n"]).encode()
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
