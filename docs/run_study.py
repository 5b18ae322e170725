"""Run a study through SegPanel's REST API alone.

export SEGPANEL_URL=http://127.0.0.1:8000 SEGPANEL_TOKEN=...
python run_study.py launch cases.zip readers.csv   # prints the study's id and the links
python run_study.py finish STUDY_ID bundle.zip     # once the readers are done
"""

import os
import sys
import time
from pathlib import Path

import requests

API = f"{os.environ['SEGPANEL_URL']}/api"
session = requests.Session()
session.headers["Authorization"] = f"Bearer {os.environ['SEGPANEL_TOKEN']}"


def call(method, path, **options):
    response = session.request(method, f"{API}/{path}", timeout=600, **options)
    if not response.ok:
        sys.exit(f"{method} {path}: {response.status_code} {response.text}")
    return response


def send(method, path, **body):
    return call(method, path, json=body).json()


def upload(path, file):
    with file.open("rb") as content:
        return call("POST", path, files={"file": content}).json()


def wait_for(job):
    while job["state"] in ("queued", "running"):
        time.sleep(0.3)
        job = call("GET", f"jobs/{job['id']}/").json()
    if job["state"] != "done":
        sys.exit(job["error"] or "The job was cancelled.")


def launch(cases, readers):
    number = send("POST", "studies/", name="Outlines of our model")["id"]
    study = f"studies/{number}"

    archive = upload(f"{study}/uploads/zip/", Path(cases))
    import_ = send("POST", f"{study}/imports/", upload=archive["id"])
    wait_for(import_["job"])
    send("PATCH", f"{study}/imports/{import_['id']}/", reference="reference")
    wait_for(send("POST", f"{study}/imports/{import_['id']}/store/"))

    send("PATCH", f"{study}/protocol/", practice_count=2, repeat_count=0)
    send("POST", f"{study}/case-sets/draw/", sets=1, size=10)
    upload(f"{study}/readers/table/", Path(readers))
    send("POST", f"{study}/balance/")
    send("POST", f"{study}/launch/")

    print("Study", number)
    for link in send("POST", f"{study}/invitations/"):
        print(f"{link['name']}: {link['url']}")


def finish(number, output):
    study = f"studies/{number}"
    for reader in call("GET", f"{study}/progress/").json():
        if reader["done"] < reader["total"]:
            sys.exit(f"{reader['pseudonym']} has done {reader['done']} of {reader['total']}.")
    send("POST", f"{study}/close/")
    send("POST", f"{study}/unblind/", reason="All readers have finished.")
    wait_for(send("POST", f"{study}/report/", bundle=True))
    Path(output).write_bytes(call("GET", f"{study}/files/bundle.zip").content)
    print("Alpha", call("GET", f"{study}/files/results.json").json()["alpha"]["value"])


if __name__ == "__main__":
    {"launch": launch, "finish": finish}[sys.argv[1]](*sys.argv[2:])
