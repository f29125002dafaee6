"""A real S3 server, and a client that shares no code with Affordex's."""

import json
import os
import subprocess
import uuid
from pathlib import Path

import pytest
from pyarrow import fs

WEED = Path(__file__).parents[2] / ".tools/seaweedfs/bin/weed"
ENDPOINT, KEY, SECRET = "http://127.0.0.1:8333", "tester", "not-a-secret"


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory, eventually):
    folder = tmp_path_factory.mktemp("seaweed")
    user = {"name": KEY, "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    command = [WEED, "server", "-s3", "-ip=127.0.0.1", "-dir=.", "-s3.config=users.json", "-s3.port.iceberg=0"]
    command += ["-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=16"]
    with (folder / "log").open("w") as log, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        client = fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region="us-east-1",
            endpoint_override=ENDPOINT,
            allow_bucket_creation=True,
        )
        server = subprocess.Popen(command, cwd=folder, env={"HOME": str(folder)}, stdout=log, stderr=log)

    def ready():
        assert server.poll() is None, (folder / "log").read_text()
        try:
            client.create_dir("shed")
            with client.open_output_stream("shed/ready") as file:
                return file.write(b"yes")
        except OSError:
            return False

    try:
        eventually(ready)
        yield client
    finally:
        server.kill()
        server.wait()


@pytest.fixture
def s3(seaweed, monkeypatch, tmp_path):
    """An empty folder on the server, with the settings that a user would have for it."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = {"ENDPOINT_URL": ENDPOINT, "ACCESS_KEY_ID": KEY, "SECRET_ACCESS_KEY": SECRET}
    settings |= {"CONFIG_FILE": tmp_path / "aws-config", "SHARED_CREDENTIALS_FILE": tmp_path / "aws-credentials"}
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", str(value))
    monkeypatch.setattr("affordex.store.bucket.cache_root", lambda: tmp_path / "cache")
    return Folder(seaweed, f"shed/{uuid.uuid4().hex}")


class Folder:
    def __init__(self, client, path):
        self.client, self.path, self.url = client, path, f"s3://{path}"

    def put(self, name, content):
        with self.client.open_output_stream(f"{self.path}/{name}", compression=None) as file:
            file.write(content)

    def delete(self, name):
        self.client.delete_file(f"{self.path}/{name}")

    def names(self):
        found = self.client.get_file_info(fs.FileSelector(self.path, recursive=True, allow_not_found=True))
        return sorted(file.path.removeprefix(f"{self.path}/") for file in found if file.is_file)
