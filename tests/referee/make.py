"""Recomputes the JSON files in R: python tests/referee/make.py [SCRIPT ...]. Tests need no R."""

import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))

import zoo  # noqa: E402

with tempfile.TemporaryDirectory() as folder:
    names = ("crime", "anes", "visits", "thinned", "firms", "schools", "wages")
    frames = {name: getattr(zoo, name) for name in names}
    frames |= {"engel": zoo.load("engel"), "sim": zoo.simulated()}
    for name, frame in (frames | {"mroz": zoo.from_r("wooldridge", "mroz")}).items():
        frame.to_csv(Path(folder, f"{name}.csv"), index=False)
    for script in map(Path, sys.argv[1:] or HERE.glob("*.R")):
        subprocess.run(["Rscript", script, folder, script.with_suffix(".json")], check=True)
