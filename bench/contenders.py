"""Who is measured. To add one, write a function and add it to CONTENDERS.

Each function writes its settings and returns the words that go before the command, or None if it
cannot express the row's boundary: all readable, the workspace and /tmp writable, .git read-only,
no network unless the row turns it on, and the row's deny globs.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rows import NO_NAMESPACES, Row


@dataclass(frozen=True)
class Scene:
    row: Row
    home: Path
    workspace: Path
    ultari: Path
    peers: Path  # A node_modules folder.


def write_codex_config(scene: Scene) -> None:
    lines = ['default_permissions = "bench"', "[permissions.bench]", 'extends = ":workspace"']
    if scene.row.deny_globs:
        lines.append('[permissions.bench.filesystem.":workspace_roots"]')
        lines += [f'"{glob}" = "deny"' for glob in scene.row.deny_globs]
    if scene.row.network:
        lines += ["[permissions.bench.network]", "enabled = true"]
    (scene.home / ".codex").mkdir(exist_ok=True)
    (scene.home / ".codex/config.toml").write_text("\n".join(lines) + "\n")


def write_json_policy(scene: Scene, name: str, network: dict[str, object]) -> str:
    path = scene.home / f"{name}.json"
    path.write_text(json.dumps({"network": network, "filesystem": {
        "allowWrite": [str(scene.workspace), "/tmp", "/dev/null"],
        "denyWrite": [f"{scene.workspace}/.git"],
        "denyRead": [f"{scene.workspace}/{glob}" for glob in scene.row.deny_globs]}}))
    return str(path)


def bare(_: Scene) -> list[str]:
    return []


def floor(scene: Scene) -> list[str]:
    """No sandbox: see floor.c."""
    watched = "reads" if scene.row.deny_globs else "datagrams" if scene.row.network else "writes"
    return [str(scene.ultari.with_name("bench-floor")), watched]


def ultari(scene: Scene) -> list[str]:
    write_codex_config(scene)
    return [str(scene.ultari), "run", "--"]


def bubblewrap(scene: Scene) -> list[str] | None:
    if scene.row.deny_globs:
        return None
    workspace, git = str(scene.workspace), f"{scene.workspace}/.git"
    return ["bwrap", "--unshare-user", "--unshare-pid", "--unshare-ipc",
            *["--unshare-net"] * (not scene.row.network),
            "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--ro-bind", "/", "/",
            "--dev", "/dev", "--proc", "/proc", "--bind", "/tmp", "/tmp",
            "--bind", workspace, workspace, "--ro-bind", git, git, "--"]


def codex(scene: Scene) -> list[str]:
    write_codex_config(scene)
    # The native program: its launcher would add Node's start-up time.
    native = scene.peers.glob("@openai/codex-linux-*/vendor/*/bin/codex")
    return [str(next(native, scene.peers / "codex")), "sandbox", "-P", "bench", "--"]


def sandbox_runtime(scene: Scene) -> list[str] | None:
    if scene.row.network:
        return None
    policy = write_json_policy(scene, "srt", {"allowedDomains": [], "deniedDomains": []})
    return [str(scene.peers / ".bin/srt"), "--settings", policy, "--"]


def landstrip(scene: Scene) -> list[str]:
    policy = write_json_policy(scene, "landstrip", {"allowNetwork": scene.row.network})
    program = scene.peers / "@landstrip/landstrip-linux-x64/bin/landstrip"
    return [str(program), "run", "--policy", policy, "--"]


CONTENDERS: dict[str, Callable[[Scene], list[str] | None]] = {
    "bare": bare,
    "floor": floor,
    "ultari": ultari,
    NO_NAMESPACES: ultari,
    "bubblewrap": bubblewrap,
    "codex": codex,
    "sandbox-runtime": sandbox_runtime,
    "landstrip": landstrip,
}
