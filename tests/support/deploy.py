"""The deployment files as their own tools read them. Neither tool needs a container engine."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml
from dotenv import dotenv_values

from search_o1.local import programs

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def output(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def make_env(folder, target="compose", path=""):
    """Run the generator. With the default empty PATH it finds no GPU."""
    return run(sys.executable, ROOT / "deploy/make_env.py", target, folder / ".env", env={"PATH": path})


def write_env(folder, target="compose", **given):
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in given.items()))
    assert make_env(folder, target).returncode == 0
    return dotenv_values(folder / ".env")


def compose_config(folder, *names):
    shutil.copy(ROOT / "docker-compose.yml", folder)
    program = programs.install("docker-compose 5.5.*", "DOCKER_COMPOSE") / "docker-compose"
    return run(program, "config", "--format=json", *names, cwd=folder, env={"PATH": os.defpath, "HOME": str(folder)})


def compose_services(folder, *names):
    result = compose_config(folder, *names)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["services"]


def kustomize(folder):
    program = programs.install("kustomize 5.8.*", "KUSTOMIZE") / "kustomize"
    return list(yaml.safe_load_all(output(program, "build", folder)))
