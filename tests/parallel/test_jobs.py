import os
import subprocess
import sys
import time

import psutil
import pytest

from gaitpoise import GaitpoiseError
from gaitpoise.parallel import jobs


@pytest.fixture(autouse=True)
def no_delay(monkeypatch):
    monkeypatch.setattr(jobs, "ALONE_S", 0)


def share(tmp_path, in_helper):
    """Three jobs, of which this process holds the first until a helper has begun one."""
    begun = tmp_path / "begun"

    def here(job):
        while not begun.exists():
            time.sleep(0.02)
        return "here"

    def there(job):
        begun.touch()
        return in_helper()

    return dict(jobs.spread(range(3), here, lambda: there, device="cpu", workers=2))


def test_every_job_is_done_once_and_no_helper_stays(tmp_path):
    done = share(tmp_path, os.getpid)
    (helper,) = set(done.values()) - {"here"}
    assert sorted(done) == [0, 1, 2] and helper != os.getpid() and not psutil.pid_exists(helper)


def test_the_job_of_a_helper_that_dies_is_done_again(tmp_path):
    assert share(tmp_path, lambda: os._exit(1)) == dict.fromkeys(range(3), "here")


def test_a_helpers_error_reaches_the_caller(tmp_path):
    def fail():
        raise GaitpoiseError("the cause")

    with pytest.raises(GaitpoiseError, match="the cause"):
        share(tmp_path, fail)


def test_helpers_need_no_main_guard_and_end_with_a_killed_parent(tmp_path):
    (tmp_path / "script.py").write_text("""
import os, time
from gaitpoise.parallel import jobs
jobs.ALONE_S = 0
def there(job):
    print(os.getpid(), flush=True)
    time.sleep(600)
list(jobs.spread(range(2), lambda job: time.sleep(600), lambda: there, device="cpu", workers=2))
""")
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], stdout=subprocess.PIPE) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.kill()
        assert parent.communicate(timeout=60)[0] == b""  # The pipe closes once nobody holds it.
