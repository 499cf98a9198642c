"""Add the secrets that an env file lacks, and leave it readable by its owner alone.

Usage: make_env.py compose|kubernetes FILE. It needs only the standard library.
"""

import re
import secrets
import shutil
import sys
from pathlib import Path

SECRETS = ("SEARCH_O1_API_KEY", "SEARCH_O1_MODEL_API_KEY", "POSTGRES_PASSWORD", "REDIS_PASSWORD", "SEARXNG_SECRET")
CPU_ACTIVE_JOBS = "2"


def model_choice(given: dict[str, str]) -> dict[str, str]:
    found = "outside" if given.get("SEARCH_O1_MODEL_URL") else "gpu" if shutil.which("nvidia-smi") else "cpu"
    profile = given.get("COMPOSE_PROFILES") or found
    if profile not in ("gpu", "cpu", "outside"):
        sys.exit("Error: COMPOSE_PROFILES must be gpu, cpu or outside.")
    if profile == "outside" and not given.get("SEARCH_O1_MODEL_URL"):
        sys.exit("Error: COMPOSE_PROFILES=outside needs SEARCH_O1_MODEL_URL in the same file.")
    return {"COMPOSE_PROFILES": profile} | ({"SEARCH_O1_MAX_ACTIVE_JOBS": CPU_ACTIVE_JOBS} if profile == "cpu" else {})


def main(target: str, path: Path) -> None:
    path.touch(0o600)
    path.chmod(0o600)
    text = path.read_text(encoding="utf-8-sig")
    given = dict(re.findall(r"""^[ \t]*(?:export +)?(\w+) *= *["']?([^\s"']*)""", text, re.MULTILINE))
    for name in "POSTGRES_PASSWORD", "REDIS_PASSWORD":
        if not re.fullmatch(r"[\w.~-]*", given.get(name, ""), re.ASCII):
            sys.exit(f"Error: {name} goes into a URL, so it may hold only letters, digits and ._~-")
    wanted = {name: secrets.token_hex(24) for name in SECRETS}
    wanted |= model_choice(given) if target == "compose" else {"SCALER_PASSWORD": secrets.token_hex(24)}
    if missing := [name for name in wanted if not given.get(name)]:
        with path.open("a", encoding="utf-8") as file:
            file.write("\n" if text and not text.endswith("\n") else "")
            file.writelines(f"{name}={wanted[name]}\n" for name in missing)
        print(f"Added {', '.join(missing)} to {path}")


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ("compose", "kubernetes"):
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]))
