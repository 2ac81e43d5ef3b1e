"""Drives the dashboard in headless Chromium, by what a person sees."""
import contextlib

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from observing import eventually


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        for flag in ("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
                     "--disable-background-networking", "--window-size=1400,1000",
                     "--ignore-certificate-errors"):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return eventually(lambda: self.all(selector), selector, 30)[0]

    def text(self, selector="body"):
        with contextlib.suppress(StaleElementReferenceException):
            return " ".join(self.one(selector).text.split())
        return ""

    def sees(self, *texts, within="body"):
        try:
            eventually(lambda: all(text in self.text(within) for text in texts), texts, 30)
        except AssertionError as error:
            raise AssertionError(f"{error} in: {self.text(within)}") from None

    def misses(self, text, within="body"):
        eventually(lambda: text not in self.text(within), f"{text} to go", 30)

    def press(self, label):
        """A link or a button, by its text or its accessible name; in a dialog, if one is open."""
        def find():
            scope = "//dialog" if self.all("dialog") else ""
            return self.driver.find_elements(
                By.XPATH, f"{scope}//*[self::a or self::button]"
                f"[normalize-space()='{label}' or @aria-label='{label}']")
        eventually(find, label, 30)[0].click()

    def visit(self, section):
        """Returns once the section shows what it has read, or why it could not."""
        self.press(section)
        self.sees(section, within="h1")
        self.misses("Reading the cluster", within="main")

    def choose(self, selector, option):
        Select(self.one(selector)).select_by_visible_text(option)

    def fill(self, button, **values):
        """Opens a form, and sends it."""
        self.press(button)
        self.submit(**values)

    def submit(self, **values):
        for name, value in values.items():
            field = self.one(f"dialog [name={name}]")
            if field.tag_name == "input":
                field.clear()
            field.send_keys(value)
        self.one("dialog [type=submit]").click()

    def send(self, button, **values):
        self.fill(button, **values)
        eventually(lambda: not self.all("dialog") or self.all("dialog [role=alert]"), "an answer")
        assert not self.all("dialog"), self.text("dialog")

    @contextlib.contextmanager
    def narrowed(self, width):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False})
        try:
            yield
        finally:
            self.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

    def out_of_reach(self):
        """The texts of whatever sticks out to the right of the window."""
        return self.driver.execute_script("""
            return [...document.querySelectorAll("a, button, select, input, td, th, p, code")]
                .filter((it) => it.getBoundingClientRect().right > innerWidth)
                .map((it) => it.textContent);""")

    def complaints(self):
        """Errors of scripts and of the content policy, since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["source"] != "network"]
