"""The extension that VS Code needs to start `ascdbg dap`. It is a manifest with no code."""

from __future__ import annotations

import io
import json
import sys
import zipfile
from importlib import resources
from pathlib import Path

from emulator import __version__

# Unlike `-m ascdbg`, this keeps the editor's current folder off the module path.
_START = "import sys; sys.path[0] = sys.argv.pop(); from ascdbg.cli import main; main()"
_CONTENT_TYPES = """<?xml version="1.0" encoding="utf-8"?>
<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">
  <Default Extension=".json" ContentType="application/json"/>
  <Default Extension=".vsixmanifest" ContentType="text/xml"/>
</Types>
"""
_VSIX_MANIFEST = """<?xml version="1.0" encoding="utf-8"?>
<PackageManifest Version="2.0.0" xmlns="http://schemas.microsoft.com/developer/vsx-schema/2011">
  <Metadata>
    <Identity Language="en-US" Id="{name}" Version="{version}" Publisher="{publisher}"/>
    <DisplayName>{displayName}</DisplayName>
    <Description>{description}</Description>
  </Metadata>
  <Installation><InstallationTarget Id="Microsoft.VisualStudio.Code"/></Installation>
  <Dependencies/>
  <Assets>
    <Asset Type="Microsoft.VisualStudio.Code.Manifest" Path="extension/package.json"/>
  </Assets>
</PackageManifest>
"""


def extension() -> bytes:
    """A .vsix file, which starts this installation of ascdbg whatever the editor's PATH is."""
    manifest = json.loads((resources.files(__package__) / "package.json").read_text("utf-8"))
    manifest["version"] = __version__
    (debugger,) = manifest["contributes"]["debuggers"]
    debugger["program"] = sys.executable
    debugger["args"] = ["-c", _START, "dap", str(Path(__file__).parents[2])]
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", _CONTENT_TYPES)
        archive.writestr("extension.vsixmanifest", _VSIX_MANIFEST.format_map(manifest))
        archive.writestr("extension/package.json", json.dumps(manifest, indent=2))
    return packed.getvalue()
