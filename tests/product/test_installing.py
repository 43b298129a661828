"""Visnyk outside its checkout. Only the project is installed afresh; its libraries are those of this environment."""

import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import requests

pytestmark = pytest.mark.slow

PROJECT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_visnyk_does_the_main_job_and_serves_the_admins_styles(embedded, mailbox, tmp_path, source):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    requirement = f"git+file://{PROJECT}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, PROJECT], check=True)
        [requirement] = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", "--no-deps", "--target", tmp_path / "site", requirement], check=True)
    # -S leaves out the editable install, so that nothing can come from the checkout.
    embedded.command = [sys.executable, "-S", tmp_path / "site/bin/visnyk"]
    embedded.env |= {"PYTHONPATH": f"{tmp_path / 'site'}:{sysconfig.get_path('purelib')}", **mailbox.env}

    embedded.start("up", "--demo")

    id_ = embedded.api.send("welcome", {"id": "ana", "email": "ana@example.test"}, data={"name": "Ana"})
    assert embedded.api.finished(id_) == {"sent": 1, "delivered": 1}
    styles = re.findall(r'href="(/static/[^"]+\.css)"', requests.get(f"{embedded.url}/admin/login/").text)
    assert {requests.get(embedded.url + path).status_code for path in styles} == {200}
