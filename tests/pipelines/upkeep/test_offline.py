import ipaddress
import os
import re
import shutil
import sys

import pytest
from affordex.pipelines.build import build
from affordex.pipelines.find import find

JOBS = """
import socket, subprocess, sys
from pathlib import Path

affordex = Path(sys.executable).with_name("affordex")
subprocess.run([affordex, "build", "photos"], check=True)
subprocess.run([affordex, "find", "drink coffee"], check=True)

from affordex.pipelines.flows.build import build_features

assert build_features("photos", store="by-flow", task=["drink coffee"]).built == 1
"""
ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"')
DNS = "53"


def test_a_build_a_find_and_a_flow_run_try_no_address_beyond_loopback(samples, tmp_path, unshared):
    if not (shutil.which("strace") and shutil.which("ip")):
        pytest.skip("needs `strace` and `ip`")
    for name in ("astronaut.png", "chelsea.png"):
        (samples / name).unlink()
    # This caches the models.
    build(samples, store=tmp_path / "first", tasks=["drink coffee"])
    find("drink coffee", store=tmp_path / "first")
    # No proxy may hide a request, and no opt-out may come from the environment.
    theirs = re.compile(r"proxy|^PREFECT_|_OFFLINE|TELEMETRY|DO_NOT_TRACK|^CI$", re.IGNORECASE)
    env = {name: value for name, value in os.environ.items() if not theirs.search(name)}
    script = """
        ip link set lo up
        strace -f --seccomp-bpf -qq -e trace=connect,sendto,sendmsg,sendmmsg -e signal=none -s 0 -o trace "$1" -c "$2"
    """
    env["PREFECT_HOME"] = str(tmp_path / "prefect")
    env["PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS"] = "600"
    assert "coffee.png" in unshared(script, sys.executable, JOBS, cwd=tmp_path, env=env).stdout
    tried = set(ADDRESS.findall((tmp_path / "trace").read_text()))
    assert tried, "the flow's calls to its temporary server show that the trace works"
    assert [(host, port) for port, host in tried if port == DNS or not ipaddress.ip_address(host).is_loopback] == []
