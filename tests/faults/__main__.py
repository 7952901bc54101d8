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
    parser.add_argument("--tours", nargs="+", default=tours, metavar="NAME", help=f"here {', '.join(tours)}")
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="the cases with this in their names")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    print(f"Faults on {profile}, with seed {options.seed}:")
    site = site_type(connect(Path(tempfile.mkdtemp(prefix="gpufleet-faults-"))), options.seed)
    return Campaign(site, options.only, options.sample).run(["membership"] if options.sample else options.tours)


sys.exit(not main())
