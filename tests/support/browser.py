"""A headless Firefox that talks to loopback only."""

import contextlib
from pathlib import Path

from selenium import webdriver

from tests.support import tools
from tests.support.processes import clean_environment, free_port

# geckodriver already turns off updates, telemetry and first-run pages; these are what it leaves on.
PREFERENCES = {
    "network.dns.disabled": True,  # Only literal addresses, such as 127.0.0.1, can be reached.
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.prefetch-next": False,
    "app.normandy.enabled": False,
    "app.shield.optoutstudies.enabled": False,
    "nimbus.rollouts.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "toolkit.telemetry.enabled": False,
}


@contextlib.contextmanager
def firefox(home: Path, width: int = 1280, height: int = 900):
    binary = Path(tools.program("firefox"))
    prefix = binary.parent.parent
    env = clean_environment(home, MOZ_CRASHREPORTER_DISABLE="1", MOZ_REMOTE_SETTINGS_DEVTOOLS="1")
    if (prefix / "conda-meta").is_dir():
        env |= {"LD_LIBRARY_PATH": str(prefix / "lib"), "FONTCONFIG_PATH": str(prefix / "etc" / "fonts")}
    options = webdriver.FirefoxOptions()
    options.binary_location = str(binary.resolve())
    options.add_argument("-headless")
    for name, value in PREFERENCES.items():
        options.set_preference(name, value)
    # With the driver's path given, Selenium Manager (downloads, statistics) never runs.
    service = webdriver.FirefoxService(
        tools.program("geckodriver"), port=free_port(), env=env, log_output=str(home / "geckodriver.log")
    )
    with webdriver.Firefox(options, service) as driver:
        driver.set_window_size(width, height)
        yield driver
