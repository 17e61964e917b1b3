"""Installs the last commit outside the checkout, from a wheel and from its git URL, and counts with each."""

import subprocess
import sys
import tempfile
from pathlib import Path

from bench import servers
from bench.client import KEY, Client
from tests.support import tiny


def run(*command):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def serves(folder):
    port = servers.free_port()
    settings = {
        "API_KEYS": KEY,
        "BIND": f"127.0.0.1:{port}",
        "MODELS_DIR": "models",
        "CATALOG": "models/tiny.toml",
    }
    variables = {f"TOKENCOUNT_{name}": value for name, value in settings.items()}
    command = [folder / "venv/bin/tokencount", "serve"]
    with servers.running(command, port, "/readyz", variables, folder), Client(port) as client:
        counted = client.post("/v1/tokenize", {"model": "Tiny", "text": "Hello, world"}).json["tokens"]
        assert counted == tiny.reference_count("Hello, world", folder / "models/test/tiny")
        assert client.get("/").status == client.get("/openapi.json").status == 200


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tiny.write_all(folder / "models")
        (folder / "app.py").write_text("raise SystemExit('a stray app.py was imported')")
        run("git", "clone", "--quiet", servers.ROOT, folder / "source")
        run(servers.BIN / "pyproject-build", "--outdir", folder, folder / "source")
        run(sys.executable, "-m", "venv", folder / "venv")
        pip = folder / "venv/bin/pip"
        for source in *folder.glob("*.whl"), f"git+{servers.ROOT.as_uri()}":
            run(pip, "install", "--quiet", "--disable-pip-version-check", source)
            serves(folder)
            run(pip, "uninstall", "--yes", "tokencount")
            print(f"installed from {source}: it counts")
