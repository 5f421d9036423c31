"""A plugin for pytest. The format of a record is `RunRecord` in ../recording.ts."""

import json
import os
import time
import traceback

import pytest

HERE = os.path.dirname(os.path.realpath(__file__))
HERE_NAME = os.path.basename(HERE)
ROOT = os.path.normpath(os.path.join(HERE, "../../.."))


def hide_recorders():
    """Takes the recorders out of the environment, so that a runner which a test starts behaves as it always does."""
    for name, separator in (("PYTEST_PLUGINS", ","), ("PYTHONPATH", ":"), ("PATH", ":")):
        parts = os.environ.pop(name, "").split(separator)
        rest = separator.join(part for part in parts if part != __name__ and HERE_NAME not in part)
        if rest:
            os.environ[name] = rest
    options = os.environ.pop("NODE_OPTIONS", "")
    if HERE_NAME in options:
        options = options[: options.rfind(' --require "', 0, options.index(HERE_NAME))]
    if options:
        os.environ["NODE_OPTIONS"] = options


def pytest_configure(config):
    hide_recorders()
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Recorder(str(config.rootdir)))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call):
    """Names the shared fixture whose teardown failed, since pytest reports it under whichever test ran last."""
    report = (yield).get_result()
    if call.when != "teardown" or not call.excinfo:
        return
    for frame, _ in traceback.walk_tb(call.excinfo.tb):
        request = frame.f_locals.get("request")
        if frame.f_code.co_name == "finish" and isinstance(request, pytest.FixtureRequest):
            name = "%s::%s" % (request.node.nodeid or "session", request.fixturename)
            report.sreview_fixture = None if request.scope == "function" else name


class Recorder:
    def __init__(self, rootdir):
        self.rootdir = os.path.realpath(rootdir)
        self.file = os.path.join(HERE, "results", "record-%d-%d" % (time.monotonic() * 1e9, os.getpid()))
        self.statuses = {}
        self.teardowns = {}
        self.collected = []
        self.finished = set()
        self.failures = 0
        self.gap = None
        self.write([], {"kind": "crash", "where": "pytest"})

    def write(self, tests, gap):
        with open(self.file, "w") as file:
            file.write(json.dumps({"tests": tests, "gap": gap}).replace(ROOT, "."))

    def pytest_collectreport(self, report):
        if report.failed:
            self.gap = {"kind": "load", "where": report.nodeid}

    def pytest_itemcollected(self, item):
        self.collected.append(item.nodeid)

    def pytest_runtest_logreport(self, report):
        if report.when not in ("setup", "call", "teardown"):
            # pytest-xdist reports a worker's crash in this way.
            self.gap = {"kind": "crash", "where": report.nodeid}
        if report.when == "teardown":
            self.finished.add(report.nodeid)
        # A subtest has results of its own, so that one which already failed does not hide the others.
        context = getattr(report, "context", None)
        key = (report.nodeid, "%s %s" % (context.msg or "", dict(context.kwargs)) if context else "")
        if report.failed and not hasattr(report, "wasxfail"):
            self.failures += 1
            if report.when == "teardown":
                fixture = getattr(report, "sreview_fixture", None)
                name = fixture and os.path.relpath(os.path.join(self.rootdir, fixture), ROOT)
                self.teardowns[fixture or key] = (key, "failed", {"isTeardown": True, "fixture": name})
            else:
                self.statuses[key] = "failed"
        elif (report.skipped or report.when == "call") and self.statuses.get(key) != "failed":
            self.statuses[key] = "passed" if report.passed or hasattr(report, "wasxfail") else "skipped"

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self, session):
        yield
        if not self.gap and (session.shouldfail or session.shouldstop):
            self.gap = {"kind": "fail-fast", "where": "pytest"}
        if not self.gap and len(self.finished) < session.testscollected:
            self.gap = {"kind": "crash", "where": "pytest"}
        # Whatever else fails the run, such as a coverage threshold, adds to this count or sets the exit code later.
        if not self.gap:
            session.testsfailed -= self.failures

    def pytest_sessionfinish(self):
        tests = []
        results = [(key, status, {}) for key, status in self.statuses.items()] + list(self.teardowns.values())
        results += [((it, ""), "skipped", {"isDeselected": True}) for it in self.collected if it not in self.finished]
        for (nodeid, subtest), status, details in results:
            name, bracket, parameters = nodeid.partition("[")
            path, *titles = name.split("::")
            titles = titles or [path]
            titles[-1] += bracket + parameters + (" " + subtest.strip() if subtest else "")
            file = os.path.relpath(os.path.join(self.rootdir, path), ROOT)
            tests.append({"file": file, "titles": titles, "status": status, **details})
        self.write(tests, self.gap)
