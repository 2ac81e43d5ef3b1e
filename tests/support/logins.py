"""Runs the chart's console pod as plain processes, and logs people in to it."""
import json
import os
import re
import ssl
import subprocess
import urllib.error
import urllib.parse
import urllib.request

import api
import replicas
from observing import eventually
from paths import ROOT

ISSUER = f"https://{api.ADDRESS}:8443"  # scripts/test has the API server trust it
URL = "http://127.0.0.1:4180"
ALL = "(all projects)"
SETTINGS = ("console.enabled=true", f"console.url={URL}", f"console.oidc.issuer={ISSUER}",
            "console.oidc.clientId=amvgpu", "console.oidc.existingSecret=login",
            "console.kubeconfig.server=https://kubernetes.example.com")


def answers(url):
    try:
        return opener().open(url).status == 200
    except OSError:
        return False


def opener():
    context = ssl.create_default_context(cafile=api.folder() / "pki/ca.crt")
    return urllib.request.build_opener(urllib.request.HTTPCookieProcessor(),
                                       urllib.request.HTTPSHandler(context=context))


def start_provider():
    pki = api.folder() / "pki"
    process = replicas.start("provider", "node", ROOT / "tests/console/provider/provider.mjs",
                             ISSUER, pki / "apiserver.crt", pki / "apiserver.key",
                             f"{URL}/oauth2/callback")
    eventually(lambda: answers(f"{ISSUER}/.well-known/openid-configuration"), "the provider")
    return process


def start_console():
    objects = [it for it in replicas.render(*SETTINGS)
               if it["metadata"]["name"] == "amvgpu-console"]
    replicas.apply(*(it for it in objects if it["kind"] != "Deployment"))
    deployment, = (it for it in objects if it["kind"] == "Deployment")
    console, proxy = deployment["spec"]["template"]["spec"]["containers"]
    (api.folder() / "console-token").write_text(
        replicas.run("kubectl", "create", "token", "amvgpu-console", "-n", replicas.SYSTEM))
    kubeconfig = replicas.write_kubeconfig(api.folder() / "console.kubeconfig",
                                           f"https://{api.ADDRESS}", "console-token")
    secrets = {"client-secret": "client-secret", "cookie-secret": os.urandom(16).hex()}
    variables = [f"{it['name']}={secrets[it['valueFrom']['secretKeyRef']['key']]}"
                 for it in proxy["env"]]
    processes = [
        replicas.start("console", *console["command"], *console["args"],
                       "--kubeconfig", kubeconfig),
        replicas.start("login-proxy", "env", *variables,
                       ROOT / "build/tools/oauth2-proxy/bin/oauth2-proxy", *proxy["args"],
                       "--http-address=127.0.0.1:4180",
                       f"--provider-ca-file={api.folder()}/pki/ca.crt")]
    eventually(lambda: answers(URL + proxy["readinessProbe"]["httpGet"]["path"]), "the console")
    return processes


class Person:
    """A browser's cookies, after the provider's two forms. Without a name, nobody logs in."""

    def __init__(self, name=None):
        self.session = opener()
        page = self.session.open(f"{URL}/oauth2/start") if name else None
        login = {"prompt": "login", "login": name, "password": "any"}
        for fields in (login, {"prompt": "consent"}):
            if page:
                action = re.search(r'<form[^>]* action="([^"]+)"', page.read().decode())[1]
                page = self.session.open(urllib.parse.urljoin(ISSUER, action),
                                         urllib.parse.urlencode(fields).encode())

    def send(self, route, headers=None, **request):
        """The status and the text of the answer."""
        headers = {"X-Requested-With": "amvgpu"} if headers is None else headers
        try:
            answer = self.session.open(urllib.request.Request(
                f"{URL}/api/{route}", json.dumps(request).encode(), headers))
        except urllib.error.HTTPError as refusal:
            answer = refusal
        return answer.status, answer.read().decode()

    def view(self, context, view, **more):
        status, text = self.send("view", context=context, view=view, **more)
        assert status == 200, text
        return json.loads(text)


def bind(user, role, namespace=None):
    kind = ["rolebinding", "-n", namespace] if namespace else ["clusterrolebinding"]
    subprocess.run(["kubectl", "create", *kind, user.partition("@")[0], f"--clusterrole={role}",
                    f"--user={user}"], check=True, capture_output=True)
