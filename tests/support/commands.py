"""Runs `kubectl amvgpu`, through kubectl."""
import contextlib
import json
import os
import subprocess
from pathlib import Path

from observing import eventually


def attempt(*arguments, kubeconfig=None, text=None):
    environment = {**os.environ, "LC_ALL": "C",
                   "KUBECONFIG": kubeconfig or os.environ["KUBECONFIG"]}
    return subprocess.run(["kubectl", "amvgpu", *map(str, arguments)], env=environment, input=text,
                          text=True, capture_output=True, timeout=240)


def amvgpu(*arguments, status=0, **options):
    """Its output, or with a status of 1 or 2 its error."""
    done = attempt(*arguments, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status in (1, 2) else done.stdout


def view(*arguments, **options):
    done = attempt(*arguments, "-o", "json", **options)
    assert done.returncode in (0, 3), done.stderr
    return json.loads(done.stdout)


def explained(name, saying, *flags, **options):
    """Waits for an answer that holds this text."""
    answers = []

    def check():
        answers.append(view("explain", name, *flags, **options))
        return saying in answers[-1]["answer"]
    try:
        eventually(check, f"{name} to be explained by {saying!r}", 40)
    finally:
        print(answers[-1:])
    return answers[-1]


def fixes(answer):
    return [fix["command"] or fix["what"] for fix in answer["fixes"]]


def findings(*flags, **options):
    """What the doctor has found, by check, bar the checks that passed."""
    return {item["check"]: item for item in view("doctor", *flags, **options)["checks"]
            if item["result"] != "Ok"}


def kubeconfig_of(user, namespace):
    """With a certificate of the cluster's own authority, and no rights."""
    folder = Path(os.environ["CLUSTER_DIR"])
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-noenc", "-keyout", f"{user}.key", "-out",
                    f"{user}.crt", "-subj", f"/CN={user}", "-CA", "ca.crt", "-CAkey", "ca.key"],
                   cwd=folder / "pki", check=True, capture_output=True)
    text = (folder / "admin.kubeconfig").read_text().replace("admin", user)
    path = folder / f"{user}.kubeconfig"
    path.write_text(text.replace("{cluster: local,", f"{{cluster: local, namespace: {namespace},"))
    return str(path)


@contextlib.contextmanager
def running(*arguments):
    process = subprocess.Popen(["kubectl", "amvgpu", *arguments], stdout=subprocess.PIPE, text=True)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(30)
