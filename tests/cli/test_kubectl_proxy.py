"""The `kubectl proxy` that a command starts holds the user's login, and must not outlive it."""
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from observing import eventually
from paths import BUILD, HELM
from replicas import kubeconfig_of


def arguments_of(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_text().split("\0")
    except OSError:
        return []


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT, None], ids=str)
def test_the_proxy_and_its_private_folder_go_however_the_command_ends(number, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        config = tmp_path / "config"
        config.write_text(kubeconfig_of({"server": f"http://127.0.0.1:{server.getsockname()[1]}"}))
        command = subprocess.Popen(
            ["env", "--default-signal=INT", BUILD / "bin/kubectl-amvgpu", "gpus"],
            env={"PATH": f"{HELM.parent}:/usr/bin", "KUBECONFIG": config}, start_new_session=True)
        request, _ = server.accept()
        children = Path(f"/proc/{command.pid}/task/{command.pid}/children").read_text().split()
        proxy, = (pid for pid in children if "proxy" in arguments_of(pid))
        folder = Path(arguments_of(proxy)[2].removeprefix("--unix-socket=")).parent
        assert folder.stat().st_mode & 0o777 == 0o700
        if number == signal.SIGINT:
            os.killpg(command.pid, number)  # as a terminal does
        elif number:
            command.send_signal(number)
        request.close()
    assert command.wait(60) == (-number if number else 1)
    eventually(lambda: "proxy" not in arguments_of(proxy) and not folder.exists(),
               "the proxy and its folder to go", 30)
