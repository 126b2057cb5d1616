"""Times one implementation under several sets of compiler flags, and ranks them."""

import json
import subprocess
import sys

FLAGS = ("-O2", "-Os")
EXCHANGE = ("keygen", "encaps", "decaps")  # code may also have times of batches and prepared keys

command = ["kembench", "run", sys.argv[1], "--json", *(f"--flags={flags}" for flags in FLAGS)]
runs = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["runs"]

ranking = []
for run in runs:
    times = [
        m for m in run["measurements"] if m["metric"] == "cycles" and m["operation"] in EXCHANGE
    ]
    ranking.append((sum(m["value"] for m in times), times[0]["unit"], run["toolchain"]["flags"]))
for total, unit, flags in sorted(ranking):
    print(f"{flags}: an exchange takes {total:,.0f} {unit.replace('_', ' ')}")
