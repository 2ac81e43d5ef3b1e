"""The page in Chromium, as an administrator and as a member."""
import copy
import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from selenium.webdriver import ActionChains, Keys

import api
import logins
import scene
from commands import amvgpu, view
from objects import ALLOCATED, deployment, node, pod, project
from observing import eventually
from projects import PROJECTS, add_projects

HTML = "<img src=x onerror=document.title='taken'><b>bold</b>"
LONG = "training-" + "very-" * 14 + "long12"
SECTIONS = ["Overview", "Nodes", "Workloads", "Projects", "Usage", "Users", "Zones"]


def test_an_edit_keeps_anothers_change_or_says_that_it_would_undo_it(log_in):
    page = log_in("root", "#/projects/vision")
    try:
        page.press("Edit the quota")
        amvgpu("project", "set-quota", "vision", "--gpus", "2.5")
        page.sees("gpus 2.5", within="[aria-label=Quota] table")
        page.submit(description=HTML)
        page.sees(HTML)
        assert api.get(f"{PROJECTS}/vision")["spec"]["quota"]["gpus"] == "2.5"
        assert not page.all("main img, main b") and "taken" not in page.driver.title

        page.press("Edit the quota")
        amvgpu("project", "set-quota", "vision", "--gpus", "2")
        page.sees("gpus 2 ", within="[aria-label=Quota] table")
        page.submit(gpus="0.5")
        page.sees('someone else has just set quota.gpus to "2"', within="dialog")
        page.submit(gpus="2.5", memory="8")
        page.sees("would be 8 bytes", within="dialog")
        page.submit(memory="", zones="has space")
        page.sees("cannot be a zone", within="dialog")
    finally:
        amvgpu("project", "set-quota", "vision", "--gpus", 1, "--description", "")


def test_a_new_project_forbids_privileged_pods_and_stands_below_its_parent(log_in):
    page = log_in("root", "#/projects")
    scene.CREATED.append(f"{PROJECTS}/a-child")
    page.send("New project", name="a-child", gpus="0.5", parent="vision")
    labels = api.get("/api/v1/namespaces/a-child")["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "baseline"
    page.sees("└ a-child")
    assert [it.text for it in page.all("tbody th a")] == ["speech", "vision", "a-child"]


def test_a_search_and_an_explanation_outlast_a_reload_and_fit_a_phone(log_in):
    scene.create(deployment(pod("web", gpu=4, namespace="vision"), 1),
                 pod(LONG, gpu=8, namespace="vision"))
    name = eventually(lambda: [it["metadata"]["name"] for it in scene.pods("vision")
                               if it["metadata"]["name"].startswith("web-")], "its pod")[0]
    page = log_in("root", "#/workloads")
    page.one("[type=search]").send_keys(name)
    page.misses("speech-pod")
    page.press("Explain web")
    page.sees("quota", within=".answer")
    page.driver.refresh()
    page.sees("quota", within=".answer")
    assert page.one("[type=search]").get_attribute("value") == name
    page.driver.back()
    eventually(lambda: not page.all(".answer"), "the explanation to close")

    page.driver.get(f"{logins.URL}/#/workloads?search=WaitingForQuota")
    page.sees("web Deployment")
    for width in (390, 1024, 1400):
        with page.narrowed(width):
            for section in SECTIONS:
                page.visit(section)
                assert page.out_of_reach() == [], (width, section)
            page.driver.get(f"{logins.URL}/#/projects/vision?explain=Pod/vision/{LONG}")
            page.one(".answer")
            assert page.out_of_reach() == [], width


def test_a_sent_request_cannot_be_dismissed_and_its_refusal_is_shown(log_in, coordinator):
    page = log_in("root", "#/projects/vision")
    os.kill(coordinator.coordinator.pid, signal.SIGSTOP)
    try:
        page.fill("Edit the quota", gpus="99")
        page.sees("Waiting for the answer", within="dialog")
        for _ in range(2):
            ActionChains(page.driver).send_keys(Keys.ESCAPE).perform()
        assert not page.one("dialog [type=button]").is_enabled()
    finally:
        os.kill(coordinator.coordinator.pid, signal.SIGCONT)
    page.sees("Ready nodes have 4", within="dialog")


def test_old_figures_say_so(log_in):
    page = log_in("root")
    page.sees("All in service")
    page.driver.set_network_conditions(offline=True, latency=0, throughput=0)
    try:
        page.sees("cannot be reached", "What follows is out of date: it is from",
                  within="[role=alert]")
    finally:
        page.driver.delete_network_conditions()
    page.misses("out of date")


def test_a_member_sees_their_project_on_every_page_and_downloads_its_files(log_in, tmp_path):
    eventually(lambda: logins.Person("ann").view("vision", "usage")["projects"], "the report")
    page = log_in("ann")
    page.driver.execute_cdp_cmd("Browser.setDownloadBehavior",
                                {"behavior": "allow", "downloadPath": str(tmp_path)})
    expected = {"Nodes": "48 GiB and 76 CUs booked", "Workloads": "vision-pod",
                "Projects": "vision", "Zones": "east", "Users": "shown to a project's admins",
                "Usage": "AMD Instinct MI300X"}
    for section, text in expected.items():
        page.visit(section)
        page.sees(text)
        assert "speech" not in page.driver.page_source
    page.press("Download CSV")
    csv, = eventually(lambda: list(tmp_path.glob("*.csv")), "the table")
    assert "vision,Project,AMD Instinct MI300X,0." in csv.read_text()

    page.driver.get(f"{logins.URL}/#/projects/vision")
    page.send("Download a kubeconfig")
    config, = eventually(lambda: list(tmp_path.glob("*.kubeconfig")), "the kubeconfig")
    config = json.loads(config.read_text())
    assert config["clusters"][0]["cluster"]["server"] == "https://kubernetes.example.com"
    assert f"--oidc-issuer-url={logins.ISSUER}" in config["users"][0]["user"]["exec"]["args"]


def test_hostile_names_stay_text(log_in):
    amvgpu("project", "add-member", "vision", HTML, "--group")
    try:
        page = log_in("root", "#/users?search=bold")
        page.sees(HTML, "Group", "vision edit")
        assert not page.all("main img, main b") and page.one("mark").text == "bold"
    finally:
        amvgpu("project", "remove-member", "vision", HTML, "--group")


@pytest.mark.slow
def test_each_page_shows_within_two_seconds_on_a_large_cluster(log_in):
    scene.create(*(node(f"large-{number}", 8) for number in range(200)))
    template = scene.past_the_gate(pod("p", 8192, 10, namespace="loose"))

    def add(number):
        item = copy.deepcopy(template)
        item["metadata"]["name"] = f"p{number}"
        host = f"large-{number % 200}"
        item["metadata"]["annotations"][ALLOCATED] = f"{host}-{number // 200 % 8},AMD,8192,30:;"
        item["spec"]["nodeName"] = host
        api.post(scene.collection(item), item)
    with scene.without_policies(), ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(5000)))
    add_projects(project("loose", 100))  # only now, since a Project refuses pods with a nodeName
    logins.bind("dora@example.com", "view", "loose")
    eventually(lambda: view("project", "describe", "loose")["running"] == 5000, "its status")
    for name in ("root", "dora"):
        page = log_in(name)
        page.sees("5,00")
        for section in SECTIONS[1:] + SECTIONS[:1]:
            started = time.monotonic()
            page.visit(section)
            print(f"{name}, {section}: {time.monotonic() - started:.2f} s")
            assert time.monotonic() - started < 2, (name, section)
