"""Drives VS Code, which code-server serves on loopback, in Chromium."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from urllib.parse import urlencode

PATIENCE_MILLISECONDS = 60_000
_ATTEMPT_MILLISECONDS = 15_000
BROWSER_FLAGS = [
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
USER_SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.hover.above": False,
    "editor.inlayHints.maximumLength": 0,
    "editor.minimap.enabled": False,
    "extensions.ignoreRecommendations": True,
    "security.workspace.trust.banner": "never",
    "security.workspace.trust.startupPrompt": "never",
    "terminal.integrated.gpuAcceleration": "off",  # Otherwise its text is drawn on a canvas.
    "workbench.colorTheme": "Dark Modern",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}


@contextlib.contextmanager
def serving(code_server, folder, packages, environment):
    """Install extensions in a new profile, start code-server, and give its address."""
    for name in ("User", "Machine"):
        (folder / "data" / name).mkdir(parents=True)
    (folder / "data/User/settings.json").write_text(json.dumps(USER_SETTINGS))
    command = [code_server, "--user-data-dir", folder / "data", "--extensions-dir", folder / "extensions"]
    # Without VSCODE_CLI, extensions get the PATH of a login shell.
    environment = {**environment, "EXTENSIONS_GALLERY": "{}", "VSCODE_CLI": "1"}
    installs = [f"--install-extension={package}" for package in packages]
    subprocess.run([*command, *installs], env=environment, check=True)
    flags = [f"--disable-{name}" for name in ("proxy", "telemetry", "update-check")]
    # Its sockets need a short path, and a killed server leaves them behind.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as sockets,
        subprocess.Popen(
            [*command, "--bind-addr=127.0.0.1:0", "--auth=none", *flags],
            env={**environment, "TMPDIR": sockets},
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process,
    ):
        try:
            yield next(
                found[1] for line in process.stdout if (found := re.search(r"listening on (http\S+)", line))
            )
        finally:
            os.killpg(process.pid, signal.SIGKILL)


class Window:
    def __init__(self, browser, address, folder):
        self.folder = folder
        self.page = browser.new_page(
            viewport={"width": 1100, "height": 640}, permissions=["clipboard-read", "clipboard-write"]
        )
        self.page.set_default_timeout(PATIENCE_MILLISECONDS)
        self.page.goto(f"{address}?{urlencode({'folder': folder})}")
        self.see(".explorer-folders-view .monaco-list-row")
        # The explorer is drawn first, and until extensions are registered a notebook opens as JSON.
        self.until(
            lambda: self.page.evaluate("performance.getEntriesByName('code/didLoadExtensions').length")
        )

    def screen(self):
        return " ".join(self.page.locator("body").inner_text().split())

    def see(self, selector, text=None):
        found = self.page.locator(selector, has_text=text).locator("visible=true").first
        found.wait_for()
        return found

    def see_no(self, selector, text=None):
        self.page.locator(selector, has_text=text).first.wait_for(state="detached")

    def status(self, text):
        return self.see(".statusbar-item", text)

    def run(self, command):
        self._pick(f">{command}", command)

    def answer(self, prompt, text):
        self.see(".quick-input-widget", prompt).locator(".quick-input-box input").fill(text)
        self.press("Enter")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def open(self, name):
        self.see(".explorer-folders-view .monaco-list-row", name).dblclick()
        self.see(".tab.active", name)

    def go(self, line, column):
        self._pick(f":{line}:{column}", f"line {line}")
        self.status(f"Ln {line}, Col {column}")

    def trust(self):
        self.status("Restricted Mode").click()
        self.page.get_by_role("button", name=re.compile(r"^Trust\b")).first.click()
        self.see_no(".statusbar-item", "Restricted Mode")
        self.run("View: Close All Editors")

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_MILLISECONDS / 1000
        while not condition():
            assert time.monotonic() < deadline, "the condition never held"
            self.page.wait_for_timeout(100)

    def _pick(self, query, entry):
        """Whatever takes the focus closes the palette, so it may have to be opened again."""
        from playwright.sync_api import TimeoutError as Closed

        def attempt():
            with contextlib.suppress(Closed):
                self.press("F1")
                self.page.locator(".quick-input-box input").fill(query, timeout=_ATTEMPT_MILLISECONDS)
                row = self.page.locator(".quick-input-list .monaco-list-row", has_text=entry).first
                row.click(timeout=_ATTEMPT_MILLISECONDS)
                return True

        self.until(attempt)
