import os

from hypothesis import settings

pytest_plugins = [
    "tests.support.loopback",
    "tests.support.store",
    "tests.support.stack",
    "tests.support.servers",
    "tests.support.browser",
]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A developer's own settings must not point a test at a real server.
for name in [name for name in os.environ if name.startswith("SEARCH_O1_")]:
    del os.environ[name]
