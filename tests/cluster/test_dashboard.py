"""The dashboard, in headless Chromium."""
import http.client
import json
import os
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml
from selenium.webdriver import ActionChains, Keys

import cluster
from browser import Browser
from cluster import NODE, container, create, kubectl, on_card, pod
from commands import amvgpu, kubeconfig_of, running
from observing import eventually

HTML = "<img src=x onerror=document.title='taken'><b>bold</b>"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """Beside the administrator's context are a member's, and one whose server is down."""
    config = yaml.safe_load(Path(os.environ["KUBECONFIG"]).read_text())
    config["users"] += yaml.safe_load(Path(kubeconfig_of("guest", "team")).read_text())["users"]
    config["clusters"].append({"name": "down", "cluster": {"server": "https://127.0.0.1:1"}})
    config["contexts"] += [
        {"name": "guest", "context": {"cluster": "local", "user": "guest", "namespace": "team"}},
        {"name": "down", "context": {"cluster": "down", "user": "guest"}}]
    path = tmp_path_factory.mktemp("dashboard") / "config"
    path.write_text(yaml.safe_dump(config))
    with running("dashboard", "--kubeconfig", path) as dashboard:
        yield dashboard.stdout.readline().strip()


@pytest.fixture(scope="module")
def browser():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def page(browser, url):
    browser.driver.get("about:blank")
    browser.driver.get(url)
    browser.choose(".top select", "local")
    yield browser
    assert browser.complaints() == []


def test_only_the_printed_address_is_served(url):
    address = urlsplit(url)
    token = {"Authorization": "Bearer " + address.fragment.partition("=")[2]}

    def status(method, path, headers, body=None):
        connection = http.client.HTTPConnection(address.netloc)
        connection.request(method, path, body, headers)
        return connection.getresponse().status
    request = json.dumps({"context": "local", "view": "zones"})
    assert address.hostname == "127.0.0.1"
    assert status("POST", "/api/view", token, request) == status("GET", "/", {}) == 200
    for path in ("/api/view", "/api/act", "/api/contexts"):
        assert status("POST", path, {}, request) == 401
        assert status("POST", path, {"Authorization": "Bearer " + "0" * 48}, request) == 401
        assert status("POST", path, {**token, "Host": "rebound.example.com"}, request) == 403
    assert status("GET", "/", {"Host": "127.0.0.1.example.com"}) == 403
    assert status("POST", "/api/view", token, "[" * 1000) == 400


def test_cards_and_workloads_follow_the_cluster(page, fault):
    page.sees("All in service", "Nothing waits")
    assert "token" not in page.driver.current_url and len(page.all(".chart canvas")) == 3
    create(pod("first", container(mib=131072, percent=50, steps="malloc=65536 hold"),
               annotations=on_card(0)))
    cluster.held("first")
    create(pod("second", container(mib=131072, percent=25), annotations=on_card(0)))
    page.sees("128 GiB", "64 GiB used", within="[aria-label='Memory booked']")
    page.press("Explain second")
    page.sees("Other pods hold the room", "default/first on node1", "amd.com/gpumem: 65520")

    page.press("Nodes")
    page.sees("default/first", "64 GiB used", "152 of 304", within=".board")
    strip, piece, used = (page.one(".strip" + " > span" * n).size["width"] for n in range(3))
    assert (round(3 * piece / strip), round(2 * used / piece)) == (2, 1)
    fault("0000:03:00.0", "ecc")
    page.sees("Unhealthy", "uncorrectable", "clear-fault node1",
              within="[aria-label='0000:03:00.0']")
    page.one("[type=search]").send_keys("nothing like it")
    page.sees("No node matches")

    page.press("Workloads")
    page.send("Delete first")
    page.sees("second Pod default Running")
    assert [item["metadata"]["name"] for item in cluster.get("pods")["items"]] == ["second"]


def test_a_project_is_made_and_edited_and_its_text_stays_text(page):
    page.press("Projects")
    page.sees("No projects yet")
    page.fill("New project", name="team", gpus="9")
    page.sees("Ready nodes have 4", within="dialog")
    page.press("Cancel")
    page.send("New project", name="team", gpus="1", description=HTML)
    try:
        page.sees(HTML)
        page.press("team")
        page.sees(HTML, "No members yet")
        assert not page.all("main img, main b") and "taken" not in page.driver.title

        page.send("Edit the quota", gpus="2.5", models="MI300X=1")
        page.sees("gpus 2.5", within="[aria-label=Quota]")
        page.send("Edit the quota", models="")
        assert not cluster.get("project", "team")["spec"].get("models")
        page.send("Edit the quota", parent="nobody", weight="0.5", minRunSeconds="60",
                  **{"limit-gpus": "3"})
        page.sees("gpus 2.5 3", "Parent: nobody", "Weight: 0.5", "60 s",
                  within="[aria-label=Quota]")
        page.send("Edit the quota", parent="", weight="", minRunSeconds="", **{"limit-gpus": ""})
        spec = cluster.get("project", "team")["spec"]
        assert not any(spec.get(key) for key in ("limit", "parent", "minRunSeconds"))
        page.sees("nobody", "does not exist", within="[aria-label=Warnings]")
        page.press("Dismiss")
        page.misses("Warning:")
        page.send("Add a member", name="guest")
        kubectl("create", "secret", "generic", "token", "--from-literal=key=hush")
        page.send("Assign a secret", source="default/token")
        kubectl("delete", "secret", "token")
        page.send("Assign an S3 bucket", bucket="data", endpoint="https://s3.example.com")
        page.sees("guest User edit", "token default/token key", "s3-data")
        assert "hush" not in page.driver.page_source
        page.send("Remove token")
        page.sees("No secret is assigned")

        page.press("Zones")
        page.choose("main select", "team")
        page.press("Reset")
        assert page.one("main select").get_attribute("value") == ""
        page.choose("main select", "team")
        page.press("Save")
        eventually(lambda: cluster.get("project", "team")["spec"].get("nodes") == [NODE], "it")

        page.choose(".top select", "guest")
        page.sees("GPU nodes that may serve it")
        page.press("Projects")
        page.press("team")
        page.sees("Your rights do not show these", within="[aria-label=Members]")
        page.fill("Edit the quota", gpus="4")
        page.sees("forbidden", within="dialog")
    finally:
        amvgpu("project", "delete", "team")
        kubectl("delete", "namespace", "team", "--wait=false")


def test_it_works_by_keyboard_in_the_dark_and_says_when_a_cluster_is_down(page):
    def tab_to(text):
        for _ in range(20):
            ActionChains(page.driver).send_keys(Keys.TAB).perform()
            if page.driver.switch_to.active_element.text == text:
                return ActionChains(page.driver).send_keys(Keys.ENTER).perform()
        pytest.fail(f"Tab never reaches {text}")
    light = page.one("body").value_of_css_property("background-color")
    tab_to("Dark theme")
    eventually(lambda: page.one("body").value_of_css_property("background-color") != light, "dark")
    tab_to("Projects")
    page.sees("A project ensures")
    tab_to("New project")
    assert page.driver.switch_to.active_element.get_attribute("name") == "name"
    ActionChains(page.driver).send_keys(Keys.ESCAPE).perform()
    eventually(lambda: not page.all("dialog"), "the dialog to close")
    assert page.driver.switch_to.active_element.text == "New project"

    page.choose(".top select", "down")
    page.sees("connection refused", within="[role=alert]")
    page.press("Clusters")
    page.sees("local 4 0", "down No answer", within="[aria-label=Clusters]")


def test_a_new_tab_needs_no_token_and_a_pasted_address_replaces_a_stale_one(page, url):
    page.driver.execute_script("localStorage.setItem('token', 'stale')")
    page.driver.refresh()
    page.sees("Each run has a new one", within="[role=alert]")
    page.driver.get(url)
    page.sees("All in service")
    page.driver.switch_to.new_window("tab")
    page.driver.get(url.partition("#")[0] + "#/nodes?search=02:00")
    assert page.one("mark").text == "02:00"
    page.driver.close()
    page.driver.switch_to.window(page.driver.window_handles[0])
