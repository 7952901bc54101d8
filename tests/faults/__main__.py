import argparse
import sys
import tempfile
from pathlib import Path

from lab.driver import connect
from lab.fleetlab.machine import PROFILE_FILE

from .campaign import PROGRAMMES, Campaign


def main():
    profile = PROFILE_FILE.read_text()
    site_type, tours = PROGRAMMES[profile]
    parser = argparse.ArgumentParser(prog="python -m faults")
    parser.add_argument("--seed", type=int, default=1, help="chooses the jobs' lengths, the pauses and the sample")
    parser.add_argument("--sample", action="store_true", help="only one kill in an add and one in a removal")
    every = sorted({tour for _, names in PROGRAMMES.values() for tour in names})
    parser.add_argument("--tours", nargs="+", default=every, choices=every, help="those of these that the profile has")
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="the cases with this in their names")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    tours = ["membership"] if options.sample else [tour for tour in tours if tour in options.tours]
    if not tours:
        print(f"{profile} has none of those tours.")
        return True
    print(f"Faults on {profile}, with seed {options.seed}:")
    site = site_type(connect(Path(tempfile.mkdtemp(prefix="gpufleet-faults-"))), options.seed)
    return Campaign(site, options.only, options.sample).run(tours)


sys.exit(not main())
